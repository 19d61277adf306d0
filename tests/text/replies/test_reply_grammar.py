"""Forced calls and formats: the grammar takes what templates write, and writes what parses."""

import json

import jsonschema
import pytest
from support.replies import (
    ALLOWED,
    CLOSERS,
    FAMILIES,
    INTEGER,
    MARKERS,
    NEVER,
    REQUIRED,
    TEXT,
    TOOLS,
    WRITE,
    Refused,
    Reply,
    fullest_reply,
    record,
    tool,
    typed,
)

ONE_OF_EACH_SPELLING = ["qwen3", "qwen3.5", "gemma4", "lfm2"]
TREE = record(["label"], label={"enum": ["a", 2]}, kids=typed("array", items={"$ref": "#/$defs/t"}))
VARIED = [
    tool(
        "plan",
        {
            **record(
                ["level", "code", "tree", "pair"],
                level=typed("integer", minimum=3, maximum=40),
                code=typed("string", pattern="^[A-Z]{2}-[0-9]+$"),
                tree={"$ref": "#/$defs/t", "description": "A tree."},
                pair=typed("array", items=typed("boolean"), minItems=2, maxItems=3),
                short={"anyOf": [typed("string", maxLength=3), {"type": "null"}]},
                counts=typed("object", additionalProperties=INTEGER),
                **{"odd key:": {"const": {"b": [1, "x"]}}},
            ),
            "$defs": {"t": TREE},
            "additionalProperties": False,
        },
    ),
    tool("tally", {"type": "object", "additionalProperties": INTEGER}),
    {"type": "function", "function": {"name": "bare"}},
]


def replies(format, count, **rules):
    """What random texts of the grammar parse to."""
    rules["prompt"] = format.prompt()
    favourites = [*CLOSERS, *MARKERS, *'"]}),']
    for text in format.ask("sample", seeds=list(range(count)), favourites=favourites, **rules):
        yield format.parse(text, every_cut=False, **rules), text


@pytest.mark.parametrize("name", FAMILIES)
def test_what_the_template_writes_is_accepted(formats, name):
    def accepts(reply, calls=REQUIRED, **rules):
        prompt, text = formats(name).written(reply)
        return formats(name).ask("accepts", text=text, prompt=prompt, calls=calls, **rules)

    fullest = fullest_reply(name)._replace(content="")
    if name == "seed":  # its template prints lists as Python does, and a forced list is JSON
        fullest = fullest._replace(calls=(("write_file", {**WRITE, "edits": []}), ("get-time", {})))
    first = fullest._replace(calls=fullest.calls[:1])
    assert accepts(fullest)
    assert accepts(first, parallel=False, function="write_file")
    assert accepts(fullest, parallel=False) == (fullest == first)
    assert not accepts(first, function="get-time")
    assert not accepts(Reply(content="No."))
    for wrong in ({}, {"path": "a", "count": 1.5}, {"path": "a", "edits": [{"at": 1}]}):
        assert not accepts(Reply(calls=(("write_file", wrong),)))

    answer = Reply(content='{"n": 1}')
    assert accepts(answer, ALLOWED) is None
    assert accepts(answer, NEVER, schema=record(n=INTEGER))
    assert not accepts(answer, NEVER, schema=record(n=TEXT))
    assert accepts(first, ALLOWED, schema=record(n=TEXT))
    assert not accepts(first, NEVER, schema=record(n=TEXT))


@pytest.mark.parametrize("name", FAMILIES)
def test_forced_calls_are_valid(formats, name):
    tools = [*TOOLS, *VARIED]
    schemas = {one["function"]["name"]: one["function"].get("parameters") for one in tools}
    called = set()
    for reply, text in replies(formats(name), 60, tools=tools, calls=REQUIRED):
        assert reply.calls, text
        assert reply.content == "", text
        for function, arguments in reply.calls:
            jsonschema.validate(arguments, schemas[function] or {"const": {}})
            called.add(function)
    assert called == set(schemas)


@pytest.mark.parametrize("name", ["qwen3", "qwen3.5", "gemma4", "harmony", "muse", "llama3.1"])
def test_a_schema_with_tools_gives_calls_or_valid_content(formats, name):
    schema = record(word=TEXT)
    kinds = set()
    for reply, text in replies(formats(name), 40, schema=schema, calls=ALLOWED, parallel=False):
        assert len(reply.calls) + bool(reply.content) == 1, text
        if reply.content:
            jsonschema.validate(json.loads(reply.content), schema)
        kinds.add(bool(reply.content))
    assert kinds == {True, False}


def test_thinking_may_open_only_where_the_model_can_close_it(formats):
    def accepts(format, text, **variables):
        prompt = format.prompt(**variables)
        return format.ask("accepts", text=text, prompt=prompt, calls=NEVER, schema=INTEGER)

    thought = "<think>a</think>\n\n1"
    assert accepts(formats("qwen3"), thought)
    assert not accepts(formats("qwen3"), thought, enable_thinking=False)
    assert not accepts(formats("qwen3", ("</s>",)), thought)
    assert accepts(formats("qwen3.5", ("</s>",)), "a</think>1")
    assert not accepts(formats("qwen3.5"), "1")


@pytest.mark.parametrize("name", ONE_OF_EACH_SPELLING)
@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"tools": []}, "no tools"),
        ({"tools": [{}]}, "should have a function.name"),
        ({"tools": [{}] * 9000}, "more than 4096 members"),
        ({"function": "absent"}, '"absent" is not among'),
        ({"tools": [tool("a b", record())]}, '"a b" cannot be called'),
        ({"tools": [tool("f", TEXT)]}, '"f" should be a schema whose "type" is "object"'),
        ({"tools": [tool("f", record(a=typed("string", pattern="(")))]}, '"f".*pattern'),
    ],
)
def test_what_is_wrong_is_refused_by_name(formats, name, rules, message):
    with pytest.raises(Refused, match=message):
        formats(name).ask("accepts", calls=REQUIRED, **rules)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("qwen3.5", {"anyOf": [record(a=TEXT), record(b=TEXT)]}, '"f": "anyOf" cannot'),
        ("qwen3.5", record(**{"a>b": TEXT}), '"f": the property "a>b" cannot'),
        ("gemma4", record(a=typed("array", prefixItems=[TEXT])), '"f": "prefixItems" cannot'),
        ("google-gemma-2-2b-it", record(), "no known syntax"),
    ],
)
def test_what_a_syntax_cannot_enforce_is_refused_by_name(formats, name, parameters, message):
    with pytest.raises(Refused, match=message):
        formats(name).ask("accepts", calls=REQUIRED, tools=[tool("f", parameters)])
