"""The input, output and messages of embed and rerank, and other commands on an encoder."""

import json

import pytest
from support.encoders import (
    CONTEXT,
    WIDTH,
    save_cross_encoder,
    save_encoder,
    sentence_files,
    write_files,
)
from support.program import output, refusal, run


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Its tokenizer keeps every byte, so that a stray one shows."""
    folder = save_encoder(tmp_path_factory.mktemp("encoder"), "roberta")
    return write_files(folder, sentence_files("Normalize"))


@pytest.fixture(scope="module")
def cross_encoder(tmp_path_factory):
    return save_cross_encoder(tmp_path_factory.mktemp("cross"), "bert")


@pytest.mark.parametrize("text", ["a\n\nb", "\ufeffa\r\n\r\nb\r\n", "a\r\rb\r", "a\r\n\nb\n"])
def test_each_line_gets_a_line_however_it_was_saved(encoder, text):
    alone = [output("embed", encoder, stdin=line) for line in ("a\n", "\n", "b\n")]
    assert [len(json.loads(line)) for line in alone] == [WIDTH] * 3
    assert len(set(alone)) == 3
    assert output("embed", encoder, stdin=text) == "".join(alone)


def test_no_input_gives_no_output(encoder, cross_encoder):
    assert output("embed", encoder) == output("rerank", cross_encoder, "a") == ""


def test_a_long_input_keeps_its_order(encoder):
    lines = [f"{number:050}\n" for number in range(700)]
    printed = output("embed", encoder, "--threads", 1, stdin="".join(lines)).splitlines(True)
    assert len(set(printed)) == len(printed) == len(lines)
    assert printed[-1] == output("embed", encoder, stdin=lines[-1])


def test_text_that_is_not_utf8(encoder, cross_encoder):
    assert "byte 0xE9 on line 2" in refusal("embed", encoder, stdin=b"a\ncaf\xe9")
    assert "the query is not UTF-8" in refusal("rerank", cross_encoder, b"caf\xe9", stdin="a")


def test_a_long_text_is_cut_only_on_request(encoder):
    fits = "x" * (CONTEXT - 2)
    text = f"{fits}\n{fits}y\n{fits}zz\n"
    assert refusal("embed", encoder, stdin=text) == (
        "sprat: line 2: 65 tokens are more than the model's limit of 64; shorten it, or give "
        "--truncate"
    )
    process = run("embed", encoder, "--truncate", stdin=text)
    assert process.stdout.decode() == output("embed", encoder, stdin=fits) * 3
    assert "Cut 2 lines" in process.stderr


def test_the_limit_of_a_pair_counts_the_query(cross_encoder):
    assert float(output("rerank", cross_encoder, "a " * 30, stdin="b " * 31)) > 0
    assert "line 1: 65 tokens" in refusal("rerank", cross_encoder, "a " * 31, stdin="b " * 31)


def test_the_status_says_how_the_vectors_were_made(encoder):
    status = run("embed", encoder, stdin="a").stderr
    assert "in f32; 64 dimensions by mean pooling, normalised; up to 64 tokens" in status
    assert "1 text of 3 tokens" in status
    assert "in q8_0;" in run("embed", encoder, "--quant", "q8_0").stderr


def test_each_kind_of_model_is_sent_to_its_command(encoder, cross_encoder, tiny_llama, tmp_path):
    assert "'sprat embed'" in refusal("run", encoder, "hi")
    assert "'sprat embed'" in refusal("quantize", encoder, tmp_path / "out.gguf")
    assert "'sprat rerank'" in refusal("embed", cross_encoder)
    assert "choose a cross-encoder" in refusal("rerank", encoder, "a")
    assert "gives 3 scores" in refusal("rerank", save_cross_encoder(tmp_path, "bert", 3), "a")
    for arguments in ["embed", tiny_llama], ["rerank", tiny_llama, "a"]:
        assert "'llama', and this command takes only an encoder" in refusal(*arguments)


def test_inspect(encoder, cross_encoder):
    facts = json.loads(output("inspect", encoder, "--json"))
    expected = {
        "architecture": "roberta",
        "layers": 2,
        "width": WIDTH,
        "context": CONTEXT,
        "attention": {"heads": 4, "kv_heads": 4, "head_size": 16},
        "encoder": {"labels": 0, "dimensions": WIDTH, "pooling": ["mean"], "normalised": True},
        "unsupported": [],
    }
    assert {key: facts[key] for key in expected} == expected
    assert "for 'sprat embed'" in output("inspect", encoder)
    assert "for 'sprat rerank'" in output("inspect", cross_encoder)
