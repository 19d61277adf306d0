"""Fixtures that point the command at a mock Hub and an empty cache, and at nothing else."""

import os

import pytest
from support.mock_hub import MockHub
from support.repositories import CLUTTER, GGUF_FILES, MODEL_FILES, QUANTS, TINY


@pytest.fixture
def hub(tmp_path, monkeypatch):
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
