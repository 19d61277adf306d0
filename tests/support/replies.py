"""Drives a ReplyFormat, and finds what a model would write by rendering its template."""

import functools
import json
import re
import subprocess
from typing import NamedTuple

import pytest
import tokenizers

from support.program import BUILD, exchange

NEVER, ALLOWED, REQUIRED = range(3)
REASONING, CONTENT, CALL, ARGUMENTS = range(4)
QUESTION = [{"role": "user", "content": "Go on."}]

END_TOKENS = [
    "</s>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<｜end▁of▁sentence｜>",
    "<|call|>",
    "<|return|>",
    "<|tool_response>",
    "<turn|>",
    "<seed:eos>",
    "<|eot|>",
    "<|end_of_text|>",
    "<|assistant_end|>",
]
MARKERS = [
    "<think>",
    "</think>",
    "<seed:think>",
    "</seed:think>",
    "<tool_call>",
    "</tool_call>",
    "<|channel|>",
    "<|message|>",
    "<|start|>",
    "<|end|>",
    "<|constrain|>",
    "<|eom|>",
    "<|channel>",
    "<channel|>",
    "<|tool_call>",
    "<tool_call|>",
    '<|"|>',
    "[TOOL_CALLS]",
    "[CALL_ID]",
    "[ARGS]",
    "<|python_tag|>",
    "<|tool_call_start|>",
    "<|tool_call_end|>",
    "<｜tool▁sep｜>",
    "<|im_start|>",
]
CLOSERS = ["</parameter>", "\n</parameter>", "</atem:parameter>", "</arg_value>", "</function>"]

# No real template writes these two, so they follow the families' descriptions.
MUSE = """
{%- if tools %}<|start|>system<|message|>{{ tools | tojson }}<|eot|>{% endif %}
{%- for m in messages if m.role == 'user' %}<|start|>user<|message|>{{ m.content }}<|eot|>
{%- endfor %}
{%- for m in messages if m.role == 'assistant' %}
  {%- set start = '<|start|>assistant to=' %}
  {%- if m.reasoning_content %}{{ start }}self<|message|>{{ m.reasoning_content }}<|eom|>{% endif %}
  {%- if m.content %}{{ start }}user<|message|>{{ m.content }}
    {{- '<|eom|>' if m.tool_calls else '<|eot|>' }}{% endif %}
  {%- for call in m.tool_calls or [] %}
    {{- start ~ call.function.name }}<|message|><atem:function_calls>
    {{- '\\n<atem:invoke name="' ~ call.function.name ~ '">\\n' }}
    {%- for key, value in call.function.arguments.items() %}<atem:parameter name="{{ key }}">
      {{- (value if value is string else value | tojson) ~ '</atem:parameter>\\n' }}
    {%- endfor %}
    {{- '</atem:invoke>\\n</atem:function_calls>' ~ ('<|eot|>' if loop.last else '<|eom|>') }}
  {%- endfor %}
{%- endfor %}
{%- if add_generation_prompt %}<|start|>assistant{% endif %}"""
LFM2 = """
{%- if tools %}{{ tools | tojson }}{% endif %}
{%- for m in messages %}{{ '<|im_start|>' ~ m.role ~ '\\n' }}
  {%- if m.thinking %}<think>{{ m.thinking }}</think>{% endif %}{{ m.content }}
  {%- if m.tool_calls %}<|tool_call_start|>[
    {%- for call in m.tool_calls %}{{ call.function.name }}(
      {%- for key, value in call.function.arguments.items() %}
        {{- key }}={{ value | tojson }}{{ '' if loop.last else ', ' }}
      {%- endfor %}){{ '' if loop.last else ', ' }}
    {%- endfor %}]<|tool_call_end|>
  {%- endif %}<|im_end|>
{%- endfor %}
{%- if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""


class Family(NamedTuple):
    """What a template keeps of a turn that has calls."""

    template: str
    syntax: str
    reasoning: bool = False
    content: bool = False
    parallel: bool = True


FAMILIES = {
    "hermes": Family("NousResearch-Hermes-3-Llama-3.1-8B-tool_use", "Hermes"),
    "qwen2.5": Family("Qwen-Qwen2.5-7B-Instruct", "Hermes", content=True),
    "qwq": Family("Qwen-QwQ-32B", "Hermes", content=True),
    "qwen3": Family("Qwen-Qwen3-0.6B", "Hermes", True, True),
    "qwen3-coder": Family("Qwen3-Coder", "Qwen XML", content=True),
    "qwen3.5": Family("Qwen3.5-4B", "Qwen XML", True, True),
    "nemotron": Family("NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", "Qwen XML", True, True),
    "seed": Family("ByteDance-Seed-OSS", "Seed", True, True),
    "glm": Family("GLM-4.6", "GLM", True, True),
    "gemma4": Family("google-gemma-4-31B-it", "Gemma 4", True, True),
    "lfm2": Family("LFM2", "LFM2", True, True),
    "lfm2.5": Family("LFM2.5-Instruct", "LFM2", content=True),
    "granite": Family("ibm-granite-granite-3.3-2B-Instruct", "Granite", content=True),
    "apertus": Family("Apertus-8B-Instruct", "Apertus", content=True),
    "harmony": Family("openai-gpt-oss-120b", "Harmony", True, parallel=False),
    "muse": Family("MUSE", "Muse Glimmer", True, True),
    "deepseek-v3.1": Family("deepseek-ai-DeepSeek-V3.1", "DeepSeek V3.1", content=True),
    "deepseek-r1": Family("deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", "DeepSeek R1"),
    "llama3.1": Family("meta-llama-Llama-3.1-8B-Instruct", "Llama 3", parallel=False),
    "llama3.2": Family("meta-llama-Llama-3.2-3B-Instruct", "Llama 3", parallel=False),
    "mistral": Family("Mistral-Small-3.2-24B-Instruct-2506", "Mistral"),
    "nemo": Family("mistralai-Mistral-Nemo-Instruct-2407", "Mistral Nemo"),
}


def tool(name, parameters):
    function = {"name": name, "description": "A tool.", "parameters": parameters}
    return {"type": "function", "function": function}


def record(required=None, **properties):
    required = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": required}


def typed(name, **keywords):
    return {"type": name, "description": "A value.", **keywords}


TEXT, INTEGER = typed("string"), typed("integer")
WRITE = {
    "path": "123",
    "text": "  é🦉 \"a\" 'b' \\n\n\tif a < b: {[(,\n</b> None\n",
    "count": -12,
    "ratio": 1.5e-07,
    "force": True,
    "note": None,
    "edits": [{"at": 1, "with": 'x"}]\n'}, {"at": 20, "with": ""}],
}
TOOLS = [
    tool(
        "write_file",
        record(
            ["path"],
            path=TEXT,
            text=TEXT,
            count=INTEGER,
            ratio=typed("number"),
            force=typed("boolean"),
            note={"anyOf": [TEXT, {"type": "null"}], "description": "A note."},
            edits=typed("array", items=record(at=INTEGER, **{"with": TEXT})),
        ),
    ),
    tool("get-time", record()),
]


class Reply(NamedTuple):
    reasoning: str = ""
    content: str = ""
    calls: tuple = ()  # of names and arguments, which stay text if they are not JSON


def gathered(events):
    calls = []
    for kind, text in events:
        if kind == CALL:
            calls.append([text, ""])
        elif kind == ARGUMENTS:
            calls[-1][1] += text

    def decoded(text):
        try:
            return json.loads(text)
        except ValueError:
            return text

    texts = ("".join(text for kind, text in events if kind == k) for k in (REASONING, CONTENT))
    return Reply(*texts, tuple((name, decoded(text)) for name, text in calls))


class Refused(Exception):
    pass


class Format:
    def __init__(self, folder, template):
        self.process = subprocess.Popen(
            [BUILD / "tests" / "reply_driver", folder, template],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, action, tools=TOOLS, calls=ALLOWED, schema=None, **fields):
        schema = None if schema is None else json.dumps(schema)
        fields.update(action=action, tools=json.dumps(tools), calls=calls, schema=schema)
        answer = exchange(self.process, fields)
        if isinstance(answer, dict) and "error" in answer:
            raise Refused(answer["error"])
        return answer

    def parse(self, text, every_cut=True, **rules):
        """Also checks that the result is the same byte by byte, and wherever the text is cut."""
        return gathered(self.ask("parse", text=text, every_cut=every_cut, **rules))

    def render(self, messages, **variables):
        variables = {"messages": messages, "tools": TOOLS, "enable_thinking": True, **variables}
        return self.ask("render", text=json.dumps(variables))

    def prompt(self, **variables):
        return self.render(QUESTION, add_generation_prompt=True, **variables)

    def written(self, reply):
        """A prompt, and the text with which a model would give `reply` to it."""
        turn = {"role": "assistant", "content": reply.content}
        if reply.reasoning:
            turn["reasoning_content"] = reply.reasoning
        for index, (name, arguments) in enumerate(reply.calls):
            function = {"name": name, "arguments": arguments}
            call = {"id": f"call{index:05}", "type": "function", "function": function}
            turn.setdefault("tool_calls", []).append(call)
        turn["content"] += self.ask("write", text=json.dumps(turn.get("tool_calls", [])))
        prompt, whole = self.prompt(), self.render([*QUESTION, turn])
        if not whole.startswith(prompt):  # the template drops the thinking that its prompt opens
            prompt = prompt[: prompt.rindex("<think>")]
        assert whole.startswith(prompt)
        return prompt, re.split("|".join(map(re.escape, END_TOKENS)), whole[len(prompt) :])[0]


def save_tokenizer(folder, special):
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({piece: index for index, piece in enumerate(alphabet)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    tokenizer.add_tokens(CLOSERS)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"eos_token": "</s>"}')
    return folder


@pytest.fixture(scope="module")
def formats(request, tmp_path_factory):
    """A function from the name of a family or of a real template, or a source, to its Format."""
    started = []

    @functools.cache
    def load(name, special=(*END_TOKENS, *MARKERS)):
        folder = save_tokenizer(tmp_path_factory.mktemp("format"), list(special))
        name = FAMILIES[name].template if name in FAMILIES else name
        source = {"MUSE": MUSE, "LFM2": LFM2}.get(name, name)
        path = folder / "chat_template.jinja"
        if "{" in source:
            path.write_text(source)
        else:
            path = request.getfixturevalue("test_data") / "chat-templates" / f"{name}.jinja"
        started.append(Format(folder, path))
        return started[-1]

    yield load
    for one in started:
        one.process.communicate()
    assert not any(one.process.returncode for one in started)


def fullest_reply(name):
    """As much of a turn as the family's template can write."""
    family = FAMILIES[name]
    calls = (("write_file", WRITE), ("get-time", {}))
    return Reply(
        "Is 1 < 2?\n\nYes, é." if family.reasoning else "",
        "On it [now] <b>.\n\nWait." if family.content else "",
        calls if family.parallel else calls[:1],
    )
