"""Runs language models, embedding models and rerankers on your own machine.

>>> import sprat
>>> model = sprat.load("HuggingFaceTB/SmolLM2-135M-Instruct")
>>> reply = model.chat([{"role": "user", "content": "Hi"}], max_tokens=32)

`sprat.ops` has the operators, and `sprat.ctransformers` the interface of that library.
"""

import importlib
import types
import typing

from sprat import _native
from sprat._errors import (
    ArgumentError,
    Error,
    FileError,
    NetworkError,
    NumericError,
    ResourceError,
    UnsupportedError,
)
from sprat._loading import load, set_thread_count, thread_count
from sprat._model import Model
from sprat._options import ChatOptions, GenerationOptions
from sprat._results import AsyncStream, Completion, Stream, ToolCall

if typing.TYPE_CHECKING:
    from sprat import ctransformers as ctransformers
    from sprat import ops as ops

__version__ = _native.version()

__all__ = [
    "ArgumentError",
    "AsyncStream",
    "ChatOptions",
    "Completion",
    "Error",
    "FileError",
    "GenerationOptions",
    "Model",
    "NetworkError",
    "NumericError",
    "ResourceError",
    "Stream",
    "ToolCall",
    "UnsupportedError",
    "load",
    "set_thread_count",
    "thread_count",
]

# Tracebacks and pickles then name them as programs do.
for _class in (Error, *Error.__subclasses__(), Completion, ToolCall):
    _class.__module__ = __name__

if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> types.ModuleType:
        # These import NumPy, which the command should not have to wait for.
        if name in ("ctransformers", "ops"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
