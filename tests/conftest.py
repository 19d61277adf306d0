"""Fixtures for what tests need from outside the checkout, and the rules for skipping them."""

import functools
import os
import shutil
from pathlib import Path

import pytest

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"

# What the scripted model says to any chat, a token at a time.
SCRIPT = [
    "<think>",
    "\nTwo cities, ",
    "so two calls.\n",
    "</think>",
    "\n\nLet me look.\n",
    '<tool_call>\n{"name": "weather", "arguments": {"city": "Zü',
    'rich"}}\n</tool_call>',
    '\n<tool_call>\n{"name": "weather", "argu',
    'ments": {"city": "Oslo", "days": 2}}\n</tool_call>',
]

# Tests that are about a GPU name it. The others must not find a card by chance.
os.environ["SPRAT_DEVICE"] = "cpu"


def missing(what):
    """CI must provide everything but the Hub, so there a missing input is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(what)
    pytest.skip(what)


@pytest.fixture(scope="session")
def test_data():
    folder = os.environ.get("SPRAT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("SPRAT_TEST_DATA names no folder")
    return Path(folder)


@pytest.fixture(scope="session")
def peer_source():
    folder = os.environ.get("SPRAT_PEER_SOURCE")
    if not folder or not Path(folder).is_dir():
        missing("llama.cpp's source is not set up")
    return Path(folder)


@pytest.fixture(scope="session")
def peer_library():
    found = sorted(Path(os.environ.get("SPRAT_PEER_BUILD", "")).glob("bin/libllama.*"))
    if not found:
        missing("llama.cpp is not built; run scripts/setup bench")
    return found[0]


@pytest.fixture(scope="session")
def lm_eval_packages():
    folder = os.environ.get("SPRAT_LM_EVAL")
    if not folder or not Path(folder).is_dir():
        missing("lm-eval is not installed; run scripts/setup slow")
    return Path(folder)


@pytest.fixture(scope="session")
def ray_packages():
    folder = os.environ.get("SPRAT_RAY")
    if not folder or not Path(folder).is_dir():
        missing("Ray is not installed; run scripts/setup slow")
    return Path(folder)


@pytest.fixture(scope="session")
def mpirun_of():
    """A function from "openmpi" or "mpich" to its launcher, by Debian's name for it."""

    def find(kind):
        launcher = shutil.which(f"mpirun.{kind}")
        return launcher or missing(f"{kind} is not installed; run scripts/setup slow")

    return find


@pytest.fixture(scope="session")
def hub_folder():
    """A function that downloads a repository with the official client and returns its folder."""
    from huggingface_hub import snapshot_download

    def download(repository, weights=True):
        patterns = ["*.json", "*.jinja", "merges.txt", *(["model.safetensors"] if weights else [])]
        try:
            return Path(
                snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["*/*"])
            )
        except OSError as error:
            pytest.skip(f"the Hub did not give {repository} ({type(error).__name__})")

    return download


@pytest.fixture(scope="session")
def smollm2(hub_folder):
    return hub_folder(SMOLLM2)


@pytest.fixture(scope="session")
def wikitext(test_data):
    return (test_data / "text" / "wikitext-2-test.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    from support.models import llama_config, save_random

    return save_random(tmp_path_factory.mktemp("tiny-llama"), llama_config())


@pytest.fixture(scope="session")
def templates(test_data):
    return test_data / "chat-templates"


@pytest.fixture(scope="session")
def roomy_llama(tiny_llama, tmp_path_factory):
    """Its context is long enough for an answer to be still running when a test looks."""
    from support.models import edit_json

    folder = shutil.copytree(tiny_llama, tmp_path_factory.mktemp("roomy") / "roomy")
    edit_json(folder / "config.json", max_position_embeddings=100_000)
    return folder


@pytest.fixture(scope="session")
def calling_model(tmp_path_factory):
    """With Qwen3's template, it says SCRIPT."""
    from support.models import END, edit_json, save_scripted

    folder = save_scripted(tmp_path_factory.mktemp("scripted"), ["Ċ", *SCRIPT, END], SCRIPT)
    edit_json(folder / "config.json", max_position_embeddings=8192)
    return folder


@pytest.fixture
def llama_copy(tiny_llama, tmp_path):
    """A copy of the tiny model that a test may change."""
    return Path(shutil.copytree(tiny_llama, tmp_path / "model"))


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A function from a family's name to its tiny model's folder and transformers' logits."""
    from support.families import FAMILIES
    from support.family_models import save_family

    @functools.cache
    def save(name):
        folder = tmp_path_factory.mktemp(name) / "model"
        return folder, save_family(folder, FAMILIES[name])

    return save


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Points sprat at a mock Hub and an empty cache, and at nothing else."""
    from support.mock_hub import MockHub
    from support.repositories import CLUTTER, GGUF_FILES, MODEL_FILES, QUANTS, TINY

    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("HF_", "HUGGING", "TRANSFORMERS_")):
            monkeypatch.delenv(name)
    hub = MockHub()
    hub.cache = tmp_path / "home" / "hub"
    hub.commit = hub.publish(TINY, {**CLUTTER, **MODEL_FILES})
    hub.publish(QUANTS, GGUF_FILES)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "sprat"))
    yield hub
    hub.close()


@pytest.fixture
def terminal(tmp_path_factory):
    from support.terminal import Terminal

    terminal = Terminal(tmp_path_factory.mktemp("tty"))
    yield terminal
    terminal.tmux("kill-server")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.stats.get("skipped", []):
        terminalreporter.line(f"SKIPPED {report.nodeid}: {report.longrepr[2]}")
