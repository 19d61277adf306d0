"""Runs language models, embedding models and rerankers on your own machine.

>>> import sprat
>>> model = sprat.load("HuggingFaceTB/SmolLM2-135M-Instruct")
>>> reply = model.chat([{"role": "user", "content": "Hi"}], max_tokens=32)

`sprat.Tensor`, `sprat.nn` and `sprat.optim` train networks, with PyTorch's names. `sprat.ops` has
the fused operators, and `sprat.torch` puts them inside PyTorch's models. `sprat.ctransformers` is
the interface of that library, and `sprat.ray` has stages for Ray Data.
"""

import importlib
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
    from sprat import nn as nn
    from sprat import ops as ops
    from sprat import optim as optim
    from sprat import ray as ray
    from sprat import torch as torch
    from sprat._functions import *  # noqa: F403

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
    # These import NumPy, which the command should not have to wait for.
    _PACKAGES = ("ctransformers", "nn", "ops", "optim", "ray", "torch")

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return importlib.import_module(f"{__name__}.{name}")
        if not name.startswith("_"):
            functions = importlib.import_module(f"{__name__}._functions")
            if name in functions.__all__:
                return globals().setdefault(name, getattr(functions, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        functions = importlib.import_module(f"{__name__}._functions")
        return sorted({*globals(), *_PACKAGES, *functions.__all__})
