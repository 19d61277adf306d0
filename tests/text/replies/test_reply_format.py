"""What is learnt from a template and a tokenizer."""

import json

import pytest
from support.replies import FAMILIES, Reply


@pytest.mark.parametrize("name", FAMILIES)
def test_the_syntax_is_found(formats, name):
    found = formats(name).ask("describe")
    assert found["syntax"] == FAMILIES[name].syntax
    assert found["knows_calls"] == (not name.startswith("deepseek"))
    assert bool(found["instructions"]) != found["knows_calls"]


@pytest.mark.parametrize(
    ("template", "syntax"),
    [
        ('{{ tools }} Write <tool_call>\n{"name": ...', "Hermes"),
        ("HuggingFaceTB-SmolLM3-3B", "none"),
        ("google-gemma-2-2b-it", "none"),
        ("microsoft-Phi-3.5-mini-instruct", "none"),
        ("CohereForAI-c4ai-command-r-plus-tool_use", "none"),
        ("{{ raise_exception('never') }}", "none"),
        ("{{ tools }} <tool_call> {{ messages }}", "none"),
    ],
)
def test_templates_that_write_no_call_of_ours(formats, template, syntax):
    found = formats(template).ask("describe")
    assert (found["syntax"], found["knows_calls"]) == (syntax, syntax != "none")
    assert formats(template).parse("<think>a</think>b") == Reply("a", "b")


def test_dropped_calls_are_written_as_the_model_writes_them(formats):
    calls = [
        {"function": {"name": "f", "arguments": '{"z": "x", "a": [1]}'}},
        {"function": {"name": "g", "arguments": ""}},
    ]
    written = '<|tool_call_start|>[f(z="x", a=[1]), g()]<|tool_call_end|>'
    assert formats("lfm2.5").ask("write", text=json.dumps(calls)) == written
    assert formats("lfm2").ask("write", text=json.dumps(calls)) == ""


@pytest.mark.parametrize("name", ["deepseek-v3.1", "deepseek-r1"])
def test_instructions_show_the_tools_and_a_call_that_parses(formats, name):
    instructions = formats(name).ask("describe")["instructions"]
    assert '"write_file"' in instructions
    example = instructions[instructions.index("<｜") :].replace("ARGUMENTS", '{"a": 1}')
    assert formats(name).parse(example) == Reply(calls=(("NAME", {"a": 1}),))


@pytest.mark.parametrize(
    ("name", "markers"),
    [
        ("qwen3", "<think> </think> <tool_call> </tool_call>"),
        ("harmony", "<|channel|> <|message|> <|start|> <|end|> <|constrain|>"),
        ("gemma4", '<|channel> <channel|> <|tool_call> <tool_call|> <|"|>'),
        ("llama3.1", "<think> </think> <|python_tag|>"),
    ],
)
def test_only_a_syntaxs_own_special_tokens_are_markers(formats, name, markers):
    assert formats(name).ask("describe")["markers"] == markers.split()


@pytest.mark.parametrize(
    ("name", "given", "ends"),
    [
        ("qwen3", "<|im_end|> <|end|>", "<|im_end|> <|end|>"),
        ("harmony", "<|return|> <|end|>", "<|return|> <|call|>"),
        ("muse", "</s> <|eom|>", "</s> <|eot|>"),
        ("gemma4", "</s>", "</s> <turn|> <|tool_response>"),
        ("llama3.1", "<|eot_id|>", "<|eot_id|> <|eom_id|>"),
    ],
)
def test_end_tokens(formats, name, given, ends):
    assert formats(name).ask("describe", ends=given.split())["ends"] == ends.split()
