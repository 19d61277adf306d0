"""What cannot run is refused before its weights are downloaded."""

import gguf
import numpy as np
from support.gguf_files import finish
from support.program import refusal
from support.repositories import MODEL_FILES, TEXT_FILES, locate


def test_a_folder_of_an_unknown_family(hub):
    hub.publish("acme/new", {**MODEL_FILES, "config.json": b'{"model_type": "mamba"}'})
    message = refusal("run", "acme/new", "hi")
    assert "acme/new is of the family 'mamba'" in message
    assert "acme/new is of the family 'mamba'" in refusal("embed", "acme/new", stdin=b"hi")
    assert "qwen3_5_moe" in message
    assert not hub.downloads(".safetensors")


def test_a_gguf_file_of_an_unknown_family(hub, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "mamba")
    writer.add_tensor("weight", np.zeros(1 << 21, np.float32))
    finish(writer)
    hub.publish("acme/new", {"m-Q4_K_M.gguf": (tmp_path / "m.gguf").read_bytes()})
    message = refusal("run", "acme/new", "hi")
    assert "acme/new is of the family 'mamba'" in message
    assert "qwen35moe" in message
    assert sum(request.sent for request in hub.downloads(".gguf")) <= 1 << 20


def test_a_cached_file_of_an_unknown_family(hub, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "mamba")
    writer.add_tensor("weight", np.zeros(32, np.float32))
    finish(writer)
    hub.publish("acme/new", {"m-Q4_K_M.gguf": (tmp_path / "m.gguf").read_bytes()})
    locate("acme/new")
    for command in ("run", "embed"):
        assert "acme/new is of the family 'mamba'" in refusal(command, "acme/new", stdin=b"hi")


def test_pickled_weights(hub):
    hub.publish("acme/old", {**TEXT_FILES, "pytorch_model.bin": b"pickle"})
    assert "save_pretrained" in refusal("run", "acme/old", "hi")
    assert not hub.downloads(".bin")
