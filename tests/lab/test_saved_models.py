"""The experiments that write a model's file, or are given one."""

import json

import numpy as np
import pytest
from safetensors import safe_open
from support.lab import assert_passes, events
from support.program import output, refusal, run
from support.zig_nn import TinyGpt, dense_outputs, random_layers, znn_bytes


def test_a_trained_xor_predicts_and_has_the_documented_format(tmp_path):
    path = tmp_path / "xor.safetensors"
    assert_passes("xor-training", "--epochs", 3000, "--output", path)
    found = json.loads(output("predict", path, stdin="0,0\n0,1\n1,0\n1,1\n"))
    assert np.round(found).tolist() == [[0], [1], [1], [0]]
    with safe_open(path, "numpy") as file:
        assert file.metadata()["sprat.dense_network"] == "1"
        layers = [
            (name, file.get_tensor(f"layers.{i}.weight").T, file.get_tensor(f"layers.{i}.bias"))
            for i, name in enumerate(file.metadata()["activations"].split(","))
        ]
    x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    np.testing.assert_allclose(found, dense_outputs(layers, x), atol=1e-6)


def test_a_given_network_is_used(tmp_path):
    layers = random_layers([3, 4, 2], ["glu", "linear"])
    path = tmp_path / "net.znn"
    path.write_bytes(znn_bytes(layers))
    assert_passes("serving", "--model", path)
    flags = "--model", path, "--input", "[1, 2, 3, 4, 5, 6]"
    status, all_events = events("inference-predict", *flags)
    (snapshot,) = [event["data"] for event in all_events if event["type"] == "snapshot"]
    printed = json.loads(snapshot["panels"][0]["text"])
    assert (status, printed["batch_size"], printed["output_size"]) == (0, 2, 2)
    expected = dense_outputs(layers, np.arange(1, 7).reshape(2, 3)).ravel()
    np.testing.assert_allclose(printed["predictions"], expected, atol=1e-5)
    process = run("lab", "run", "inference-predict", *flags, "--batch-size", 3)
    assert process.returncode == 1
    assert "3 numbers for each of 3 rows" in process.stderr


def test_a_given_gpt_is_served(tmp_path):
    (tmp_path / "m.tgpt").write_bytes(TinyGpt().bytes())
    assert_passes("tiny-gpt-openai", "--model", tmp_path / "m.tgpt")


@pytest.mark.slow
def test_a_gpt_learns_a_corpus_and_is_saved(tmp_path):
    line = "the quick brown fox jumps over the lazy dog\n"
    (tmp_path / "text").write_text(line * 20, newline="\r\n")
    assert_passes("tiny-gpt", "--corpus", tmp_path / "text", "--output", tmp_path / "m.tgpt")
    text = output("run", tmp_path / "m.tgpt", line[:9], "-n", 79, "--temperature", 0)
    assert line[:9] + text == line * 2
    assert "'sprat run'" in refusal("predict", tmp_path / "m.tgpt")
