"""Finding old files and their model types, and refusing those that are obsolete or damaged."""

import json
import re
import struct

import pytest
import torch
from support.old_files import Vocabulary, write_old_file
from support.old_models import old_model
from support.program import output, refusal, run
from support.repositories import GGUF_FILES, MODEL_FILES, TEXT_FILES, TINY, contents, locate

QUICK = ["--prompt", "2", "--generate", "0", "--repetitions", "1", "--threads", "1"]
TOKENS = [bytes([letter]) for letter in b"abcdefghijklmnop"]
OLD = "acme/tiny-GGML"


def write(path, name="llama", container="ggml", kind="f16"):
    scores = [0.0] * len(TOKENS) if name in ("llama", "replit") else None
    vocabulary = Vocabulary(TOKENS, scores, ["a b"])
    model = old_model(name, len(TOKENS), num_hidden_layers=1)
    return write_old_file(path, model, vocabulary, container, kind)


def architecture(*arguments):
    return json.loads(output("inspect", *arguments, "--json"))["architecture"]


@pytest.mark.parametrize(
    ("name", "container", "expected"),
    [
        ("gptj", "ggml", "gptj"),
        ("neox", "ggml", "gptneox"),
        ("mpt", "ggml", "mpt"),
        ("replit", "ggml", "mpt"),
        ("llama", "ggml", "llama"),
        ("llama", "ggjt3", "llama"),
        ("falcon_7b", "ggml", "falcon"),
        ("falcon_7b", "ggmf1", "falcon"),
        ("falcon_40b", "ggcc10", "falcon"),
    ],
)
def test_a_layout_that_fits_one_family_needs_no_type(tmp_path, name, container, expected):
    assert architecture(write(tmp_path / "m.bin", name, container)) == expected


def test_an_ambiguous_file_needs_a_type_or_a_config(tmp_path):
    path = write(tmp_path / "m.bin", "starcoder")
    assert re.search("give the model type .*: gpt2 or starcoder$", refusal("inspect", path))
    assert architecture(path, "--model-type", "GPT-BigCode") == "starcoder"
    (tmp_path / "config.json").write_text('{"model_type": "gpt_bigcode"}')
    assert architecture(tmp_path) == "starcoder"
    assert architecture(tmp_path, "--model-type", "GPT-2") == "gpt2"


@pytest.mark.parametrize(
    ("name", "container", "model_type", "message"),
    [
        ("gpt2", "ggml", "gptj", "does not fit the model type gptj; it holds a gpt2 or starcoder"),
        ("mpt", "ggml", "replit", "does not fit the model type replit; it holds a mpt"),
        ("llama", "ggjt3", "gpt2", "does not fit the model type gpt2; it holds a llama"),
        ("falcon_7b", "ggjt3", "llama", "does not fit the model type llama; it holds a falcon"),
        ("llama", "ggjt3", "bloom", "choose from gpt2, starcoder, gptj, gpt_neox, dolly-v2, mpt"),
    ],
)
def test_a_wrong_type(tmp_path, name, container, model_type, message):
    path = write(tmp_path / "m.bin", name, container)
    assert message in refusal("inspect", path, "--model-type", model_type)


def test_every_command_takes_the_type(tmp_path):
    path, typed = write(tmp_path / "m.bin", "gpt2"), ["--model-type", "gpt2"]
    (tmp_path / "text").write_text("abcdefgh" * 8)
    assert output("tokenize", path, *typed, stdin="cab") == "[2, 0, 1]\n"
    output("run", path, "abc", "--raw", "-n", 2, "--draft", path, *typed)
    output("bench", path, *QUICK, *typed)
    output("perplexity", path, tmp_path / "text", "--context", 16, "--against", path, *typed)
    assert "has no chat template" in refusal("template", path)
    assert "does not fit the model type mpt" in refusal("serve", path, "--model-type", "mpt")


@pytest.mark.parametrize(
    ("container", "kind", "message"),
    [
        ("ggmf1", "q5_1", "q5_1 of quantisation version 0"),
        ("ggjt1", "q4_0", "q4_0 of quantisation version 0"),
        ("ggjt2", "q4_1", "q4_1 of quantisation version 1"),
        ("ggjt2", "q8_0", "q8_0 of quantisation version 1"),
        ("ggjt4", "f16", "ggjt v4"),
    ],
)
def test_obsolete_and_unknown_versions(tmp_path, container, kind, message):
    assert message in refusal("inspect", write(tmp_path / "m.bin", "llama", container, kind))


def test_obsolete_types_in_ggml(tmp_path):
    path = write(tmp_path / "m.bin", "gptj", kind="q4_0")
    whole = path.read_bytes()
    path.write_bytes(whole.replace(struct.pack("<i", 2002), struct.pack("<i", 1002), 1))
    assert "q4_0 of quantisation version 1, which is obsolete" in refusal("inspect", path)
    type_offset = whole.index(b"transformer.wte") - 12
    path.write_bytes(whole[:type_offset] + b"\4" + whole[type_offset + 1 :])
    assert "q4_2, which is obsolete" in refusal("inspect", path)


@pytest.mark.parametrize(("name", "container"), [("neox", "ggml"), ("falcon_7b", "ggcc10")])
def test_a_truncated_file(tmp_path, name, container):
    path = write(tmp_path / "m.bin", name, container)
    whole = path.read_bytes()
    last_record = whole.rindex(b"embed_out" if name == "neox" else b"lm_head") - 20
    for length in [*range(4, 300, 7), len(whole) // 2, last_record, len(whole) - 1]:
        path.write_bytes(whole[:length])
        assert "is truncated" in refusal("bench", path, *QUICK)


@pytest.mark.parametrize(
    ("name", "container", "model_type"),
    [
        ("starcoder", "ggml", "starcoder"),
        ("neox", "ggml", "gpt_neox"),
        ("gptj", "ggml", "gptj"),
        ("mpt", "ggml", "mpt"),
        ("llama", "ggjt3", "llama"),
        ("falcon_40b", "ggcc10", "falcon"),
    ],
)
def test_any_wild_number_in_a_header_or_a_record(tmp_path, name, container, model_type):
    path = write(tmp_path / "m.bin", name, container)
    whole = path.read_bytes()
    record = min(at for at in map(whole.find, [b"model/", b"gpt_", b"trans", b"tok_"]) if at > 0)
    for offset in [*range(4, 48, 4), *range(record - 20, record, 4)]:
        for number in (-1, 0, 1, 2**31 - 1):
            path.write_bytes(whole[:offset] + struct.pack("<i", number) + whole[offset + 4 :])
            process = run("bench", path, *QUICK, "--model-type", model_type)
            assert process.returncode in (0, 1), (offset, number, process.stderr)
            last_line = process.stderr.splitlines()[-1]
            assert process.returncode == 0 or last_line.startswith("sprat: "), (offset, number)
            assert "out of memory" not in last_line, (offset, number)


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_weights(hub, tmp_path, zipped):
    path = tmp_path / "model.bin"
    torch.save({"weight": torch.zeros(1000)}, path, _use_new_zipfile_serialization=zipped)
    hub.publish(OLD, {"model.bin": path.read_bytes(), "pytorch_model.bin": path.read_bytes()})
    for name in (path, tmp_path, OLD, f"{OLD}:model.bin", f"{OLD}:pytorch_model.bin"):
        assert "pickled weights" in refusal("run", name, "Hi", "--model-type", "gpt2")
    assert {request.sent for request in hub.downloads(".bin")} == {4}


def test_a_folder_of_old_files(tmp_path):
    (tmp_path / "training_args.bin").write_bytes(b"\x80")
    (tmp_path / "other.bin").write_bytes(b"other")
    path = write(tmp_path / "a.bin")
    assert locate(tmp_path) == locate(path) | {"name": str(tmp_path)}
    write(tmp_path / "b.bin")
    assert "several GGML models; name one of them: a.bin, b.bin" in refusal("inspect", tmp_path)
    (tmp_path / "c.gguf").write_bytes(GGUF_FILES["tiny-F16.gguf"])
    assert locate(tmp_path)["path"].name == "c.gguf"


def test_a_repository_of_old_files(hub, tmp_path):
    kinds = ["f16", "q4_0", "q8_0"]
    paths = [write(tmp_path / f"tiny.ggmlv3.{kind}.bin", "gpt2", kind=kind) for kind in kinds]
    files = {path.name: path.read_bytes() for path in paths}
    hub.publish(OLD, files | {"config.json": b'{"model_type": "gpt2"}', "README.md": b"Old"})
    assert architecture(OLD) == "gpt2"
    assert set(contents(locate(OLD)["path"].parent)) == {"config.json", "tiny.ggmlv3.q4_0.bin"}
    for selector in ("tiny.ggmlv3.f16.bin", "Q8_0"):
        location = locate(f"{OLD}:{selector}")
        assert location["is_gguf"]
        assert selector.lower() in location["path"].name
        assert location["path"].read_bytes() == files[location["path"].name]
    assert "f16, q4_0, q8_0" in output("list")
    output("rm", f"{OLD}:q8_0")
    assert "q8_0" not in output("list")

    hub.requests.clear()
    output("run", f"{OLD}:tiny.ggmlv3.f16.bin", "abc", "--raw", "-n", 1)
    assert not hub.requests


def test_an_old_file_among_newer_ones_must_be_named(hub, tmp_path):
    old = {"ggml-model-q4_k_m.bin": write(tmp_path / "m.bin").read_bytes()}
    hub.publish(OLD, old | {"tiny-F16.gguf": GGUF_FILES["tiny-F16.gguf"]})
    hub.publish(TINY, old | MODEL_FILES)
    assert locate(OLD)["path"].name == "tiny-F16.gguf"
    assert not locate(TINY)["is_gguf"]
    for repository in (OLD, TINY):
        assert architecture(f"{repository}:ggml-model-q4_k_m.bin") == "llama"


def test_a_foreign_file_with_an_old_name(hub):
    hub.publish(OLD, TEXT_FILES | {"model.bin": bytes(100)})
    assert contents(locate(OLD, "tokenizer")["path"]) == TEXT_FILES
    assert "neither a GGML nor a GGUF file" in refusal("run", OLD, "Hi")
