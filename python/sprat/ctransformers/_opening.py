"""Loads a model as ctransformers' settings ask, and knows its habits for each family."""

import os
from dataclasses import dataclass
from pathlib import Path

from sprat import _loading, _native, _reporting
from sprat._errors import Error

_GPT_FAMILIES = {"gpt2", "gptj", "gptneox", "gpt_neox", "starcoder", "gpt_bigcode", "mpt"}
# In old files of these, it took the context from the file whatever was asked for.
_FIXED_CONTEXTS = _GPT_FAMILIES - {"mpt"}


@dataclass(frozen=True)
class Opened:
    model: _native.Model
    model_type: str
    temperature_last: bool
    is_plain: bool
    """Whether it never gets BOS, and shows its special tokens in a text."""
    adds_bos: bool
    parses_special: bool


def _is_gguf(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4) == b"GGUF"


def _check_lib(lib: str | None) -> None:
    if lib in (None, "avx2", "avx", "basic", "cuda"):
        return
    if not os.path.isfile(str(lib)):
        raise FileNotFoundError(f"lib should be 'avx2', 'avx', 'basic' or a file, not {lib!r}")
    _reporting.notice(f"{lib} is not loaded: sprat chooses its own kernels for this machine")


def open_model(
    path: str, model_type: str | None, lib: str | None, context: int, gpu_layers: int, mlock: bool
) -> Opened:
    """A negative `context` is the model's full length."""
    if not os.path.exists(path):
        raise ValueError(f"there is no model at '{path}'")
    is_old = Path(path).is_file() and not _is_gguf(path)
    if is_old and not model_type:
        raise ValueError(f"'{path}' is not GGUF, so give its model_type, such as 'gpt2' or 'llama'")
    _check_lib(lib)

    try:
        # An absolute path cannot be taken for an alias.
        checkpoint = _loading.locator(model_type if is_old else None).open(os.path.abspath(path))
        family = checkpoint.architecture
        takes_context = context > 0 and not (is_old and family in _FIXED_CONTEXTS)
        if takes_context and context > checkpoint.context:
            _reporting.notice(f"context_length is cut to the model's {checkpoint.context} tokens")
        options = _native.ModelOptions(
            quant=None,
            kv=None,
            context=min(context, checkpoint.context) if takes_context else None,
            device=None if gpu_layers > 0 else "cpu",
            gpu_layers=gpu_layers if gpu_layers > 0 else None,
            cpu_experts=False,
            template=None,
            parallel=16,
            mapped=False,
            mlock=mlock,
            notice=_reporting.notice,
            progress=_reporting.Progress(),
        )
        model = _loading.load_native(checkpoint, options)
    except Error as error:
        raise RuntimeError(f"cannot load '{path}': {error}") from error

    has_byte_pieces = model.find_token("<0x0A>") is not None
    is_gguf = not is_old and Path(path).is_file()
    return Opened(
        model,
        model_type=model_type if model_type and not is_gguf else family,
        temperature_last=family not in _GPT_FAMILIES,
        is_plain=family in _GPT_FAMILIES or (is_old and family == "falcon"),
        # It knew no other family, so for those the tokenizer says.
        adds_bos=family == "llama" or model.tokenize("", True, True)[:1] == [model.bos],
        parses_special=not (
            is_gguf and (family == "falcon" or family == "llama" and has_byte_pieces)
        ),
    )
