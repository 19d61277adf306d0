import pytest
from support.old_files import folder_vocabulary, write_old_file
from support.package import make_importable
from support.program import SANITIZED
from support.spm_llama import write_spm_llama

make_importable()
# Python cannot load a library that was built with a sanitizer.
collect_ignore_glob = ["*"] if SANITIZED else []


@pytest.fixture(scope="session")
def model(tiny_llama):
    import sprat

    with sprat.load(tiny_llama, quant="none", kv="f32") as loaded:
        yield loaded


@pytest.fixture(scope="session")
def old_gpt2(hub_folder, tmp_path_factory):
    """The real GPT-2, in a GGML file."""
    from support.models import load_reference

    folder = hub_folder("openai-community/gpt2")
    path = tmp_path_factory.mktemp("gpt2") / "gpt2.bin"
    yield write_old_file(path, load_reference(folder), folder_vocabulary(folder))
    path.unlink()


@pytest.fixture(scope="session")
def spm_llama(test_data, tmp_path_factory):
    path = tmp_path_factory.mktemp("llama") / "llama.gguf"
    return write_spm_llama(path, test_data / "vocab" / "llama-spm.gguf")


@pytest.fixture
def seeded():
    import torch

    torch.manual_seed(0)


@pytest.fixture
def untuned(tmp_path, monkeypatch):
    """So that "auto" remembers nothing, and writes to no real cache."""
    from sprat.torch import _auto

    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "cache"))
    _auto._winners.cache_clear()
