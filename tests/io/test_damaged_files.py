"""A damaged, foreign or unsupported model file gives one line, and never a crash."""

import json
import struct

import gguf
import pytest
from support.gguf_files import write_blank_llama
from support.program import refusal, run

QUICK = ["--prompt", "2", "--generate", "0", "--repetitions", "1", "--threads", "1"]


def refused(path):
    return refusal("bench", path, *QUICK)


@pytest.fixture
def model(tmp_path):
    path = write_blank_llama(tmp_path / "m.gguf")
    assert run("bench", path, *QUICK).returncode == 0
    return path


def test_a_truncated_gguf(model):
    whole = model.read_bytes()
    for length in [*range(4, 1200, 23), len(whole) - 1]:
        model.write_bytes(whole[:length])
        assert "is truncated" in refused(model)


def test_any_huge_number_in_a_gguf_header(model):
    whole = model.read_bytes()
    for offset in range(4, gguf.GGUFReader(model).data_offset, 3):
        huge = (b"\xff" * 8, b"\xff\xff\xff\x7f", b"\x00\x40")[offset // 3 % 3]
        model.write_bytes(whole[:offset] + huge + whole[offset + len(huge) :])
        process = run("bench", model, *QUICK)
        assert process.returncode in (0, 1), (offset, process.stderr)
        assert process.returncode == 0 or process.stderr.splitlines()[-1].startswith("sprat: ")


@pytest.mark.parametrize(
    ("version", "message"), [(b"\4\0\0\0", "version 4"), (b"\0\0\0\3", "big-endian")]
)
def test_other_versions_of_gguf(model, version, message):
    model.write_bytes(b"GGUF" + version + model.read_bytes()[8:])
    assert message in refused(model)


def test_a_type_that_cannot_be_read_is_named(tmp_path):
    assert "is stored as i32" in refused(write_blank_llama(tmp_path / "m.gguf", "i32"))


@pytest.mark.parametrize("content", [b"", b"<!DOCTYPE html>", b"\x7fELF" + bytes(99)])
def test_a_foreign_file(tmp_path, content):
    (tmp_path / "m.gguf").write_bytes(content)
    assert "m.gguf" in refused(tmp_path / "m.gguf")


def edit_header(path, change):
    content = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", content)[0]
    header = json.loads(content[8:end])
    change(header["model.norm.weight"])
    text = b" " + json.dumps(header).encode()
    text += b" " * (1 - len(text) % 2)  # an odd length leaves every tensor misaligned
    path.write_bytes(struct.pack("<Q", len(text)) + text + content[end:])


def test_safetensors_need_no_alignment(tiny_llama, llama_copy):
    edit_header(llama_copy / "model.safetensors", lambda entry: None)
    arguments = ["hi", "--raw", "--json", "--seed", "1", "-n", "5"]
    process = run("run", llama_copy, *arguments)
    assert (process.returncode, process.stdout) == (0, run("run", tiny_llama, *arguments).stdout)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"shape": [65]}, "260 bytes apart"),
        ({"shape": [2**62, 8]}, "a possible shape"),
        ({"shape": [-64]}, "a possible shape"),
        ({"data_offsets": [0, 256]}, "is damaged"),
        ({"data_offsets": [2**62, 2**62 + 256]}, "is damaged"),
        ({"data_offsets": [0]}, "two offsets"),
        ({"dtype": "I32"}, "is stored as i32"),
        ({"dtype": "text"}, "a safetensors type"),
    ],
    ids=str,
)
def test_a_wrong_safetensors_header(llama_copy, changes, message):
    edit_header(llama_copy / "model.safetensors", lambda entry: entry.update(changes))
    assert message in refused(llama_copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-1], "is truncated"),
        (lambda content: content[:100], "is truncated"),
        (lambda content: content[:3], "is not a safetensors file"),
        (lambda content: content + b"!!", "2 bytes follow"),
        (lambda content: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_a_safetensors_file_of_the_wrong_length(llama_copy, change, message):
    path = llama_copy / "model.safetensors"
    path.write_bytes(change(path.read_bytes()))
    assert message in refused(llama_copy)


def test_an_index_cannot_lead_out_of_its_folder(llama_copy):
    (llama_copy / "model.safetensors").rename(llama_copy.parent / "outside.safetensors")
    index = {"weight_map": {"lm_head.weight": "../outside.safetensors"}}
    (llama_copy / "model.safetensors.index.json").write_text(json.dumps(index))
    assert "inside the model's folder" in refused(llama_copy)


def test_quantising_reads_nothing_beyond_a_file(tiny_llama, llama_copy, tmp_path):
    assert run("quantize", tiny_llama, tmp_path / "f16.gguf", "--type", "f16").returncode == 0
    for source, path in [
        (tmp_path / "f16.gguf", tmp_path / "f16.gguf"),
        (llama_copy, llama_copy / "model.safetensors"),
    ]:
        path.write_bytes(path.read_bytes()[:-64])
        assert "truncated" in refusal("quantize", source, tmp_path / "out.gguf")
        assert not (tmp_path / "out.gguf").exists()


def test_a_token_that_the_model_lacks_is_never_looked_up(llama_copy):
    description = json.loads((llama_copy / "tokenizer.json").read_text())
    description["model"]["vocab"]["zq"] = 70_000
    (llama_copy / "tokenizer.json").write_text(json.dumps(description))
    assert "70000" in refusal("run", llama_copy, "zq", "--raw")
