"""From a name to a Model."""

import atexit
import os
import weakref

from sprat import _checks, _native, _reporting
from sprat._model import Model

_loaded: weakref.WeakSet[_native.Model] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    # No engine may be computing while the library's own objects are destroyed.
    for model in list(_loaded):
        model.close()


def thread_count() -> int:
    """How many threads compute. By default, the usable physical cores."""
    return _native.thread_count()


def set_thread_count(count: int) -> None:
    """Changes that for the whole process. No result depends on it."""
    _native.set_thread_count(_checks.integer(count, "the number of threads", bits=31))


def locator(model_type: str | None = None, offline: bool = False) -> _native.Locator:
    model_type = _checks.optional_text(model_type, "model_type")
    return _native.Locator(
        model_type or "", bool(offline), _reporting.notice, _reporting.Progress()
    )


def load_native(checkpoint: _native.Checkpoint, options: _native.ModelOptions) -> _native.Model:
    model = _native.Model(checkpoint, options)
    _loaded.add(model)
    return model


def load(
    model: str | os.PathLike[str],
    *,
    quant: str | None = None,
    device: str | None = None,
    model_type: str | None = None,
    context: int | None = None,
    kv: str | None = None,
    gpu_layers: int | None = None,
    cpu_experts: bool = False,
    template: str | os.PathLike[str] | None = None,
    lora: str | os.PathLike[str] | None = None,
    parallel: int = 16,
    mapped: bool = False,
    mlock: bool = False,
    threads: int | None = None,
    offline: bool = False,
) -> Model:
    """Loads a model that generates text, an embedding model or a reranker.

    Args:
        model: A folder, a file, an alias, or a Hub id such as "org/name", which is downloaded.
        quant: What to round a float safetensors model to, such as "q4_k_m", or "none". By
            default "q8_0", or "none" for an encoder. A GGUF file is used as stored.
        device: "auto", "cpu", "cuda", "rocm", "sycl", "vulkan" or "metal", with ":N" for one of
            several. By default SPRAT_DEVICE, or else "auto".
        model_type: The family of an old GGML file that does not say, such as "gpt2".
        context: The most tokens in a sequence. By default the model's full length, if it fits.
        kv: The type of the cache: "f16", "f32", "q8_0" or, on the CPU, "tq4". By default
            the family's.
        gpu_layers: The most layers to put on a GPU.
        cpu_experts: Keeps routed experts on the CPU.
        template: A Jinja file to use instead of the model's chat template.
        lora: The folder of a LoRA adapter to apply, in PEFT's layout.
        parallel: The most answers that are generated at once. Others wait.
        mapped: Keeps the packed weights in a cache file, and maps it.
        mlock: Locks the weights in memory.
        threads: Calls `set_thread_count`.
        offline: Uses only what has been downloaded already.
    """
    name = os.fsdecode(model)
    options = _native.ModelOptions(
        quant=_checks.optional_text(quant, "quant"),
        kv=_checks.optional_text(kv, "kv"),
        context=_checks.optional_integer(context, "context"),
        device=_checks.optional_text(device, "device"),
        gpu_layers=_checks.optional_integer(gpu_layers, "gpu_layers"),
        cpu_experts=bool(cpu_experts),
        template=None if template is None else os.fsdecode(template),
        lora=None if lora is None else os.fsdecode(lora),
        parallel=_checks.integer(parallel, "parallel"),
        mapped=bool(mapped),
        mlock=bool(mlock),
        notice=_reporting.notice,
        progress=_reporting.Progress(),
    )
    options.check()
    if threads is not None:
        set_thread_count(threads)
    return Model(load_native(locator(model_type, offline).open(name), options), name)
