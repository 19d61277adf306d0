"""TGPT files, and their sliding window."""

import json
import struct

import numpy as np
import pytest
from support.program import output, refusal, run
from support.zig_nn import CHARACTERS, TinyGpt, softmax

MODEL = TinyGpt()


def greedy(path, prompt, count, *flags):
    flags = "-n", count, "--temperature", 0, "--json", *flags
    return json.loads(output("run", path, *flags, stdin=prompt))


@pytest.fixture
def path(tmp_path):
    (tmp_path / "m.tgpt").write_bytes(MODEL.bytes())
    return tmp_path / "m.tgpt"


def test_zig_nn_file_gives_its_answers(test_data):
    folder = test_data / "zig-nn"
    for case in json.loads((folder / "expected.json").read_text())["tiny.tgpt"]:
        answer = greedy(folder / "tiny.tgpt", case["prompt"], case["max_tokens"])
        assert (answer["text"], answer["finish_reason"]) == (case["text"], "length")
        if "logits" in case:
            top = softmax(np.array(case["logits"])).max()
            assert answer["logprobs"][0] == pytest.approx(np.log(top), abs=1e-5)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_opens(path, version):
    path.write_bytes(MODEL.bytes(version, notes=b" " * 5000) + b"ignored")
    assert greedy(path, "Hi", 5)["text"] == MODEL.greedy("Hi", 5)[0]
    facts = json.loads(output("inspect", path, "--json"))
    assert (facts["container"], facts["architecture"]) == (f"tgpt v{version}", "tiny_gpt")
    assert (facts["context"], facts["slides_context"], facts["unsupported"]) == (10, True, [])
    assert facts["parameters"] == sum(tensor.size for tensor in MODEL.tensors)


@pytest.mark.parametrize("prompt", ["", "nine long", "just ten!\n", "eleven long", "é\t~" * 20])
@pytest.mark.parametrize("flags", [[], ["--batch", 3]])
def test_the_window_slides_as_in_numpy(path, prompt, flags):
    text, logprobs = MODEL.greedy(prompt, 25)
    answer = greedy(path, prompt, 25, *flags)
    assert answer["text"] == text
    np.testing.assert_allclose(answer["logprobs"], logprobs, atol=2e-4)


def test_it_says_so_and_ends_by_itself(path):
    process = run("run", path, "a", "--json", "--seed", 1, "--temperature", 100, "--top-k", 0)
    assert "slides" in process.stderr
    assert "slides" in output("inspect", path)
    text = json.loads(process.stdout)["text"]
    assert len(text) == 80
    assert set(text) <= set(CHARACTERS)
    assert len(set(text[10:])) > 30  # each position of the text has its own random number


def test_it_survives_conversion(path, tmp_path):
    output("quantize", path, tmp_path / "m.gguf", "--type", "f32")
    assert greedy(tmp_path / "m.gguf", "Hi", 25) == greedy(path, "Hi", 25)


def test_no_other_model_slides():
    assert not json.loads(output("inspect", "builtin", "--json"))["slides_context"]
    assert "no room" in refusal(
        "run", "builtin", "--raw", "--context", 4, "one two three four five"
    )


@pytest.mark.parametrize("size", [4, 10, 30, 40, 5000, -7, -6, -1])
def test_a_cut_file_is_refused(path, size):
    path.write_bytes(MODEL.bytes()[:size])
    assert "truncated" in refusal("run", path, "a")


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (4, 4, "tgpt v4"),
        (8, 0, "the context should be from 1"),
        (8, 11, "position_embd.weight should be [11, 18], not [10, 18]"),
        (12, 2**32 - 1, "the number of layers"),
        (16, 4, "4 heads do not divide"),
        (24, 97, "vocabulary"),
        (28, 0, "vocabulary"),
        (-6, 2**20 + 1, "1048577 bytes"),
    ],
)
def test_a_damaged_file_is_refused(path, offset, value, cause):
    data = bytearray(MODEL.bytes())
    struct.pack_into("<I", data, offset, value)
    path.write_bytes(data)
    assert cause in refusal("inspect", path)
