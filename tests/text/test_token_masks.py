"""Random walks through real vocabularies. The driver checks each mask against every token."""

import json
import random

import pytest
from support.grammar import GrammarError, grammar_fixture, is_valid  # noqa: F401
from support.schemas import SCHEMAS, text
from support.tokenizer import write_gguf


@pytest.mark.parametrize("vocabulary", ["llama-spm", "gpt-2"])
def test_masks_equal_their_slow_twin_and_lead_to_valid_json(grammar, test_data, vocabulary):
    grammar.ask(load=str(test_data / "vocab" / f"{vocabulary}.gguf"))
    ended = 0
    for seed, schema in enumerate(SCHEMAS.values()):
        grammar.compile(schema)
        walk = grammar.ask(wander=seed, steps=60)
        ended += walk["ended"]
        assert not walk["ended"] or is_valid(schema, json.loads(walk["text"])), walk
    assert ended >= len(SCHEMAS) / 2


def random_schema(draw, depth):
    """Keywords in any combination, whether or not they make sense together."""

    def part():
        return random_schema(draw, depth - 1) if depth else draw.choice([True, False, {"const": 1}])

    def some(items):
        return draw.sample(items, draw.randint(1, 3))

    values = [None, True, 0, 1, 2.5, -3, "", "a", "ab", [], [1], ["a", 1], {}, {"a": 1}]
    kinds = ["null", "boolean", "integer", "number", "string", "array", "object"]
    counted = ["Length", "Items", "Properties"]
    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    keywords = [
        *[("type", lambda: some(kinds))] * 4,
        ("enum", lambda: some(values) + some(values)),
        ("const", lambda: draw.choice(values)),
        *[(end + name, lambda: draw.randrange(3)) for end in ("min", "max") for name in counted],
        *[(name, lambda: draw.choice([-3, 0, 1, 2.5, 10])) for name in bounds],
        ("multipleOf", lambda: draw.choice([0.5, 2, 3])),
        ("pattern", lambda: draw.choice(["^a", "b$", "^(?!a).?$"])),
        ("uniqueItems", lambda: True),
        *[(name, part) for name in ("items", "additionalProperties", "propertyNames")],
        ("items", lambda: {"$ref": "#"}),
        *[(name, lambda: [part(), part()]) for name in ("prefixItems", "allOf", "anyOf", "oneOf")],
        *[("properties", lambda: {name: part() for name in some(["a", "b", "ab"])})] * 3,
        ("patternProperties", lambda: {name: part() for name in some(["^a", "b", "^.$"])}),
        ("required", lambda: some(["a", "b", "ab"])),
    ]
    return {name: make() for name, make in draw.sample(keywords, draw.randint(1, 5))}


def test_random_schemas_give_only_valid_json(grammar, tmp_path):
    tokens = ["<unk>", "<s>", "</s>", *'{}[],:"ab-.0123456789nulltrefs', '":', "null", "true"]
    tokens = list(dict.fromkeys(tokens))
    metadata = {"scores": [0.0] * len(tokens), "token_type": [2, 3, 3] + [1] * (len(tokens) - 3)}
    grammar.ask(load=str(write_gguf(tmp_path / "v.gguf", model="llama", tokens=tokens, **metadata)))
    draw, ended = random.Random(0), 0
    for _ in range(1000):
        schema = random_schema(draw, 2)
        try:
            grammar.compile(schema)
        except GrammarError as error:
            if "cannot be enforced" in str(error) or "no value" in str(error):
                continue
            raise
        for seed in range(8):
            walk = grammar.ask(wander=seed, steps=100)
            ended += walk["ended"]
            assert not walk["ended"] or is_valid(schema, json.loads(walk["text"])), (schema, walk)
    assert ended > 4000


def test_a_text_that_outgrows_the_tables_is_still_followed(grammar, test_data):
    grammar.ask(load=str(test_data / "vocab" / "llama-spm.gguf"))
    grammar.compile({"items": text(maxLength=3000)})
    assert grammar.ask(follow=json.dumps(["words " * 500]))["tokens"] > 500
    with pytest.raises(GrammarError, match="is masked"):
        grammar.ask(follow=json.dumps(["words " * 500 + "x"]))


def test_a_schema_that_would_stall_the_engine_fails_instead(grammar, test_data):
    grammar.ask(load=str(test_data / "vocab" / "gpt-2.gguf"))
    grammar.compile({"anyOf": [text(maxLength=100 + n) for n in range(5000)]})
    with pytest.raises(GrammarError, match="unsupported: .* too many alternatives"):
        grammar.ask(follow=json.dumps("many words " * 8))
