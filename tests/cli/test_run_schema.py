"""`sprat run --schema`."""

import json

import pytest
import torch
from support.grammar import is_valid
from support.models import (
    END,
    EXACT,
    continuation,
    llama_config,
    load_reference,
    reference_logits,
    save_random,
    save_scripted,
)
from support.program import output, refusal, run
from support.schemas import SCHEMAS, Person


@pytest.fixture(scope="module")
def babbler(tmp_path_factory):
    """A random model, which has no idea of JSON, with more logits than tokens."""
    config = llama_config(vocab_size=288, max_position_embeddings=8192, num_hidden_layers=1)
    return save_random(tmp_path_factory.mktemp("babbler"), config)


@pytest.fixture
def schema_file(tmp_path):
    def write(schema):
        (tmp_path / "schema.json").write_text(json.dumps(schema))
        return tmp_path / "schema.json"

    return write


@pytest.mark.parametrize("name", SCHEMAS)
def test_sampled_outputs_all_validate(babbler, schema_file, name):
    # The penalty brings round the tokens that close a string.
    options = ["--schema", schema_file(SCHEMAS[name]), "--threads", 1, "--frequency-penalty", 0.1]
    texts = set()
    for seed in range(10):
        filters = ["--top-k", 5 * (seed % 2), "--top-p", 1 - seed / 50, "--temperature", 1.5]
        result = continuation(babbler, f"{seed}", *options, *filters, "--seed", seed)
        assert result["finish_reason"] == "stop"
        assert is_valid(SCHEMAS[name], json.loads(result["text"])), result["text"]
        texts.add(result["text"])
    assert len(texts) > 1


def test_log_probabilities_are_the_models_own(babbler, schema_file):
    schema = schema_file(SCHEMAS["enum behind a reference"])
    result = continuation(babbler, "a", "--schema", schema, "--temperature", 0, *EXACT)
    assert result["text"] in ('"u"', '"v"')
    rows = reference_logits(
        load_reference(babbler), result["prompt_tokens"] + result["tokens"][:-1]
    )
    expected = torch.tensor(rows).log_softmax(-1)[range(4), result["tokens"]]
    assert result["logprobs"] == pytest.approx(expected.tolist(), abs=1e-3)


def test_without_end_tokens_it_stops_when_nothing_may_follow(babbler, schema_file):
    options = ["--schema", schema_file({"const": [True]})]
    result = continuation(babbler, "a", *options, "--ignore-eos")
    assert (json.loads(result["text"]), result["finish_reason"]) == ([True], "stop")
    assert 257 not in result["tokens"]


def test_thinking_comes_first_and_stays_out_of_the_output(tmp_path, schema_file):
    model = save_scripted(
        tmp_path, ["]", "<think>", "h", "</think>", "7", END], ["<think>", "</think>"]
    )
    options = ["--schema", schema_file({"type": "integer"}), "--temperature", 0]
    process = run("run", model, "a", *options)
    assert process.stdout == b"7\n"
    assert "<think>h</think>" in process.stderr


def test_a_real_model_fills_a_pydantic_model(smollm2, schema_file):
    options = ["--schema", schema_file(Person.model_json_schema()), "--temperature", 0]
    text = output("run", smollm2, "Write JSON for Tom, whose age is 36.", *options)
    person = Person.model_validate_json(text)
    assert (person.name, person.age) == ("Tom", 36)


def test_a_bad_schema_is_refused_before_the_model_is_opened(schema_file, tmp_path):
    path = schema_file({"pattern": "("})
    assert f"{path}: /pattern is not a regular" in refusal("run", tmp_path, "a", "--schema", path)
    assert "absent.json" in refusal("run", tmp_path, "a", "--schema", tmp_path / "absent.json")
