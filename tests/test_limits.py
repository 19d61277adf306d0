"""Input past each limit of docs/limits.md is refused, in a second of CPU and 2 GiB of addresses."""

import json
import re
import resource
import struct
from pathlib import Path

import gguf
import numpy as np
import pytest
from support.gguf_files import finish
from support.models import edit_json
from support.program import SANITIZED, SPRAT, refusal
from support.server import Server
from text.test_jinja import RUNAWAYS
from text.test_schemas import EXCESSIVE

ADDRESSES = 2 << 30
capped = pytest.mark.skipif(SANITIZED, reason="a sanitizer takes terabytes of addresses")


def refused(*arguments, **options):
    """The system kills a program that spends its second."""
    script = f'ulimit -t 1 && ulimit -v {ADDRESSES >> 10} && exec "$@"'
    return refusal("-c", script, "sh", SPRAT, *arguments, program="sh", **options)


def run_refused(model, *flags):
    return refused("run", model, "hi", "--raw", "--threads", 1, *flags)


@capped
@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("config.json", {"num_hidden_layers": 1025}, "1024"),
        ("config.json", {"head_dim": 4098}, "4096"),
        ("config.json", {"model_type": "mixtral", "num_local_experts": 16385}, "16384"),
        ("config.json", {"notes": json.loads("[" * 128 + "]" * 128)}, "128 levels"),
        (
            "tokenizer.json",
            {"model": {"type": "BPE", "vocab": {"a": 2**22}, "merges": []}},
            "4194304",
        ),
        (
            "tokenizer.json",
            {"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFC"}] * 65}},
            "64 steps",
        ),
        (
            "tokenizer.json",
            {"normalizer": {"type": "Replace", "pattern": {"Regex": "a" * 65537}, "content": ""}},
            "too long",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_models_folder(llama_copy, file, changes, message):
    edit_json(llama_copy / file, **changes)
    assert message in run_refused(llama_copy)


@capped
@pytest.mark.slow
def test_files_of_weights(llama_copy, tmp_path):
    with open(llama_copy / "model.safetensors", "wb") as file:
        file.write(struct.pack("<Q", 100_000_001) + b"{")
        file.truncate(200_000_000)
    assert "is not a safetensors file" in run_refused(llama_copy)

    writer = gguf.GGUFWriter(tmp_path / "five.gguf", "llama")
    writer.add_tensor("a", np.ones((1,) * 5, "f4"))
    finish(writer)
    assert "5 dimensions" in run_refused(tmp_path / "five.gguf")

    def znn(*sizes, rest=b""):
        with open(tmp_path / "a.znn", "wb") as file:
            file.write(b"ZNN\0" + struct.pack("<Iq3I", 1, 0, *sizes) + rest)
            file.truncate(200_000_000)
        return refused("predict", tmp_path / "a.znn", stdin="1")

    assert "1048576" in znn(2**20 + 1, 1, 1)
    assert "4096" in znn(1, 1, 4097)
    assert "16777216" in znn(4097, 4096, 1, rest=struct.pack("<BIIB", 0, 4097, 4096, 0))


TEMPLATES = {name: source for name, (source, _) in RUNAWAYS.items()} | {
    "source": "a" * (2**24 + 1),
    "tokens": "{{ 1 }}" * 170_000,
    "brackets": "{{ " + "[" * 201 + "]" * 201 + " }}",
    "operators": "{{ 1" + " + 1" * 501 + " }}",
    "range": "{{ range(100001)|length }}",
}


@capped
@pytest.mark.slow
@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template(tmp_path, name):
    (tmp_path / "t.jinja").write_text(TEMPLATES[name])
    message = refused("template", tmp_path / "t.jinja", stdin="{}")
    assert re.search("limit|more than|at most|too ", message)


@capped
@pytest.mark.slow
@pytest.mark.parametrize("name", EXCESSIVE)
def test_a_schema(tiny_llama, tmp_path, name):
    schema = EXCESSIVE[name]()
    (tmp_path / "s.json").write_text(schema if isinstance(schema, str) else json.dumps(schema))
    message = run_refused(tiny_llama, "--schema", tmp_path / "s.json")
    assert re.search("too complex|more than|may have", message)


@capped
@pytest.mark.slow
def test_a_request(tiny_llama):
    scored = {"prompt": [[1] * 120] * 2048, "echo": True, "logprobs": 20, "max_tokens": 0}
    requests = [
        (413, {"prompt": "x" * 2**24}),
        (413, {"metadata": json.loads("[" * 64 + "]" * 64)}),
        (413, {"metadata": dict.fromkeys(range(4097))}),
        (413, {"prompt": [1] * 2**21}),
        (400, {"prompt": ["a"] * 2049}),
        (400, {"n": 129}),
        (400, {"metadata": [dict.fromkeys(range(4096))] * 100, "n": 129}),
        (400, {"stop": list(map(str, range(33)))}),
        (400, {"stop": "x" * 1025}),
        (400, {"cache_salt": "x" * 1025}),
        (400, {"prompt": ["a"] * 2048, "suffix": "a " * 5000}),
        (400, scored),
    ]
    with Server(tiny_llama, "--threads", 1) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (ADDRESSES, ADDRESSES))

        def ticks():  # of a hundredth of a second
            return sum(
                map(int, Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15])
            )

        for status, fields in requests:
            before = ticks()
            assert server.post("/v1/completions", **{"prompt": "a", **fields}).status == status
            assert ticks() - before < 100, str(fields)[:80]
