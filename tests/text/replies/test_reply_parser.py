"""Replies come apart as they were put together. Every `parse` also tries the text in pieces."""

import random
import re

import pytest
from support.replies import (
    FAMILIES,
    MARKERS,
    NEVER,
    TEXT,
    Reply,
    fullest_reply,
    gathered,
    record,
    tool,
)


def call(arguments, name="f"):
    return Reply(calls=((name, arguments),))


def hermes(arguments):
    return f'<tool_call>\n{{"name": "f", "arguments": {arguments}}}\n</tool_call>'


def qwen_xml(value):
    tags = f"<parameter=a>\n{value}\n</parameter>"
    return f"<tool_call>\n<function=f>\n{tags}\n</function>\n</tool_call>"


@pytest.mark.parametrize("name", FAMILIES)
def test_a_turn_round_trips_through_its_template(formats, name):
    fullest = fullest_reply(name)
    replies = [fullest, call({}, "get-time"), Reply(content="Plain {text}, to=you.")]
    if name in ("qwen3", "qwen3.5", "seed", "glm", "harmony", "muse"):
        replies.append(Reply("Hm.", "Yes."))
    for reply in replies:
        prompt, text = formats(name).written(reply)
        assert formats(name).parse(text, prompt=prompt) == reply, text


@pytest.mark.parametrize("name", FAMILIES)
def test_a_reply_cut_short_loses_no_text(formats, name):
    reply = call({"path": "ЖЗИ", "count": 7777, "edits": [{"with": "КЛ"}]}, "write_file")
    prompt, text = formats(name).written(reply)
    for length in range(len(text)):
        parsed = formats(name).parse(text[:length], every_cut=False, prompt=prompt)
        assert sorted(re.findall("[Ж-Л7]", str(parsed))) == sorted(
            re.findall("[Ж-Л7]", text[:length])
        )
        for _, arguments in parsed.calls:  # a part must never pass for the whole
            assert isinstance(arguments, str) or arguments == reply.calls[0][1]


@pytest.mark.parametrize("name", FAMILIES)
def test_damaged_replies_lose_no_text_however_they_are_cut(formats, name):
    prompt, text = formats(name).written(fullest_reply(name))
    pieces = re.findall(r"(?s)<[^<>]*>|\w+|.", text)
    noise = [*pieces, *MARKERS, "\\u", "\\ud83e", "'''"]
    draw = random.Random(name)
    for _ in range(150):
        damaged = list(pieces)
        for _ in range(draw.randint(1, 4)):
            at = draw.randrange(len(damaged))
            damaged[at : at + draw.randint(0, 2)] = draw.choices(noise, k=draw.randint(0, 2))
        parsed = formats(name).parse("".join(damaged), every_cut=False, prompt=prompt)
        assert str(parsed).count("🦉") == "".join(damaged).count("🦉")


@pytest.mark.parametrize("name", FAMILIES)
def test_arguments_stream_before_the_call_ends(formats, name):
    prompt, text = formats(name).written(call({"text": "one two three"}, "write_file"))
    events = formats(name).ask("stream", text=text[: text.index(" three")], prompt=prompt)
    assert gathered(events) == call('{"text":"one two', "write_file")


@pytest.mark.parametrize("name", FAMILIES)
def test_calls_that_are_not_allowed_are_content(formats, name):
    calls = (("write_file", {"path": "first"}), ("write_file", {"path": "second"}))
    prompt, text = formats(name).written(Reply(calls=calls[:1]))
    parsed = formats(name).parse(text, prompt=prompt, calls=NEVER)
    assert not parsed.calls
    assert re.search("(?s)write_file.*path.*first", parsed.content)
    if FAMILIES[name].parallel:
        prompt, text = formats(name).written(Reply(calls=calls))
        parsed = formats(name).parse(text, prompt=prompt, parallel=False)
        assert parsed.calls == calls[:1]
        assert re.search("(?s)write_file.*path.*second", parsed.content)


@pytest.mark.parametrize(
    ("prompt", "text", "reply"),
    [
        ("hi", "\n<think>\na < b\n</think>\n\nyes ", Reply("a < b", "yes ")),
        ("hi <think>\n", "hm</think>no", Reply("hm", "no")),
        ("hi <think>\n", "<think>hm</think>\n  indented", Reply("hm", "  indented")),
        ("hi <think></think>", "\n\nno", Reply("", "no")),
        ("hi", "<think>cut </th", Reply("cut </th")),
        ("hi", " use <think> tags</think>", Reply("", " use <think> tags</think>")),
        ("hi", "<th", Reply("", "<th")),
        ("hi", f"<think>{hermes({})}</think>", Reply(hermes({}))),
    ],
)
def test_thinking(formats, prompt, text, reply):
    assert formats("qwen3").parse(text, prompt=prompt) == reply


ONE = call({"a": 1})
TIME = call({}, "get-time")
INVOKE = '<atem:invoke name="f">\n<atem:parameter name="a">1</atem:parameter>\n</atem:invoke>\n'
HARMONY_NEXT = "<|end|><|start|>assistant<|channel|>"


@pytest.mark.parametrize(
    ("name", "text", "reply"),
    [
        ("qwen3", '<tool_call>{ "name":"f","arguments" : {"a": 1}}', ONE),
        ("qwen3", '<tool_call>{"arguments": {"a": 1}, "name": "f"}</tool_call>', ONE),
        ("qwen3", hermes('"{\\"a\\": 1}"'), ONE),
        ("qwen3", '<tool_call>{"name": "f"}</tool_call>', call({})),
        ("qwen3", hermes('{"a": "x\ny\\d", "b": [1,],}'), call({"a": "x\ny\\d", "b": [1]})),
        ("qwen3", hermes('{"a": "\\ud83e\\udd89\\ud83e\\u0000"}'), call({"a": "🦉\ufffd\0"})),
        ("qwen3", hermes('{"a": "</tool_call>"}'), call({"a": "</tool_call>"})),
        ("qwen3", "A" + hermes('{"a": 1}') + "B", ONE._replace(content="A\nB")),
        (
            "qwen3",
            hermes('{"a": 1, "b": oops}'),
            Reply("", "oops}}\n</tool_call>", (("f", '{"a":1,"b":'),)),
        ),
        ("qwen3-coder", qwen_xml(1).removeprefix("<tool_call>\n"), ONE),
        ("qwen3-coder", qwen_xml(1).replace("\n", ""), ONE),
        ("qwen3-coder", qwen_xml("x\n</parameter>\ny"), call({"a": "x\n</parameter>\ny"})),
        (
            "lfm2",
            "<|tool_call_start|>[f(a='\\'\\xe9\\U0001F989', b=(True, None), c={'d': \"\"},"
            ' e="""x"y""")]<|tool_call_end|>',
            call({"a": "'é🦉", "b": [True, None], "c": {"d": ""}, "e": 'x"y'}),
        ),
        (
            "harmony",
            '<|channel|>commentary to=functions.f <|constrain|>json<|message|>{"a":1}',
            ONE,
        ),
        ("harmony", '<|channel|>analysis to=functions.f<|message|>{"a":1}', ONE),
        ("harmony", ' to=functions.f<|channel|>commentary<|constrain|>json<|message|>{"a":1}', ONE),
        (
            "harmony",
            f"<|channel|>analysis<|message|>A{HARMONY_NEXT}commentary<|message|>B"
            f"{HARMONY_NEXT}analysis<|message|>C{HARMONY_NEXT}final<|message|>D",
            Reply("A\nC", "B\nD"),
        ),
        (
            "muse",
            f" to=tools<|message|><atem:function_calls>\n{INVOKE * 2}</atem:function_calls>",
            Reply(calls=ONE.calls * 2),
        ),
        ("mistral", '[TOOL_CALLS]f[ARGS]{"a": 1}', ONE),
        ("nemo", '[TOOL_CALLS] [{"name": "f", "arguments": {"a": 1}}]', ONE),
        ("llama3.1", '<|python_tag|>{"name": "get-time", "parameters": {}}', TIME),
        ("llama3.1", '{"type": "function", "name": "get-time", "parameters": {}}', TIME),
    ],
)
def test_what_models_write_beside_their_templates_form(formats, name, text, reply):
    assert formats(name).parse(text) == reply


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qwen3", "Write <tool_call> and then JSON. "),
        ("qwen3", '<tool_call>\n{"name": 5}\n</tool_call>'),
        ("qwen3", '<tool_call>\n{"name": "f", "args": {"a": 1}}\n</tool_call>'),
        ("glm", "The <tool_call>tag starts a call."),
        ("llama3.1", '{"name": "Ann", "parameters": {"age": 3}}'),
        ("llama3.1", 'Say {"name": "get-time", "parameters": {}}'),
        ("harmony", "<|channel|>analysis to=browser.search<|message|>{}"),
    ],
)
def test_what_is_no_call_is_content(formats, name, text):
    assert formats(name).parse(text) == Reply(content=text)


def test_content_under_a_schema_may_hold_markers(formats):
    text = '["<tool_call><function=f><parameter=a>"]'
    assert formats("qwen3.5").parse(f"<think>a</think>{text}", schema={}) == Reply("a", text)


OPTIONAL_TEXT = {"anyOf": [TEXT, {"type": "null"}]}


@pytest.mark.parametrize(
    ("schema", "written", "value"),
    [
        (TEXT, "true", "true"),
        (TEXT, '"quoted"', '"quoted"'),
        ({"$ref": "#/$defs/text"}, "5", "5"),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"type": "boolean"}, " False ", False),
        ({"type": "integer"}, "five", "five"),
        ({"type": "array"}, "['</parameter></function>']", ["</parameter></function>"]),
        (OPTIONAL_TEXT, "None", None),
        (OPTIONAL_TEXT, "None of them", "None of them"),
        (OPTIONAL_TEXT, "12", "12"),
        ({"type": ["integer", "string"]}, "1.5", "1.5"),
        ({"$ref": "#/properties/a"}, '{"b": 2}', {"b": 2}),
        ({}, "[1] is first", "[1] is first"),
        ({}, "", ""),
    ],
)
def test_the_schema_types_a_raw_value(formats, schema, written, value):
    tools = [tool("f", {**record(a=schema), "$defs": {"text": TEXT}})]
    assert formats("qwen3.5").parse(qwen_xml(written), tools=tools) == call({"a": value})


@pytest.mark.parametrize("name", ["qwen3", "qwen3.5", "gemma4", "harmony", "llama3.1"])
@pytest.mark.parametrize("filler", [" ", "[", "7", "<"])
def test_long_runs_need_no_stack_and_are_read_once(formats, name, filler):
    prompt, text = formats(name).written(call({"count": 4242}, "write_file"))
    run = filler * 300_000
    parsed = formats(name).parse(
        text.replace("4242", run + "x") + run, every_cut=False, prompt=prompt
    )
    assert parsed.calls[0][0] == "write_file"
    assert filler == " " or str(parsed).count(filler) >= 2 * len(run)
