"""Ids and masks against transformers, and against what is served."""

import json

import pytest
import transformers
from support.datasets import assistant, call, exchanges, user
from support.program import output
from support.replies import (
    END_TOKENS,
    FAMILIES,
    MARKERS,
    TEXT,
    Format,
    Reply,
    gathered,
    record,
    save_tokenizer,
    tool,
)
from support.templates import CLOCK, transformers_renders

CALLING = sorted({family.template for family in FAMILIES.values()} - {"MUSE", "LFM2"})
OTHERS = [
    "CohereForAI-c4ai-command-r-plus-tool_use",
    "HuggingFaceTB-SmolLM3-3B",
    "google-gemma-2-2b-it",
    "microsoft-Phi-3.5-mini-instruct",
]
ENDS = [*END_TOKENS, "<end_of_turn>", "<|end|>", "<|END_OF_TURN_TOKEN|>", "<|tools_suffix|>"]
ROLE_ENDS = ["<|user|>", "<|observation|>"]
TOOLS = [tool("weather", record(city=TEXT))]


def asking(city, identity, **more):
    return assistant("", tool_calls=[call("weather", {"city": city}, id=identity)], **more)


def result(identity):
    return {"role": "tool", "content": "RESULT", "tool_call_id": identity, "name": "weather"}


CHATS = {
    "plain": [user("One?"), assistant("First."), user("Two?"), assistant("Second.")],
    "thinking": [
        user("One?"),
        assistant("First.", reasoning_content="So, one."),
        user("Two?"),
        assistant("Second."),
        user("Three?"),
        assistant("Third.", reasoning_content="So, three."),
    ],
    "calls": [
        user("One?"),
        asking("Oslo", "abcdefgh1"),
        result("abcdefgh1"),
        assistant("First."),
        user("Two?"),
        assistant("Second."),
    ],
    "thinking calls": [
        user("One?"),
        asking("Oslo", "abcdefgh1", reasoning_content="So, ask."),
        result("abcdefgh1"),
        assistant("First.", reasoning_content="So, one."),
    ],
}


@pytest.fixture(scope="module")
def every_token(tmp_path_factory):
    special = [*dict.fromkeys([*ENDS, *ROLE_ENDS, *MARKERS, "<s>"])]
    folder = save_tokenizer(tmp_path_factory.mktemp("tokens"), special)
    (folder / "tokenizer_config.json").write_text('{"eos_token": "</s>", "bos_token": "<s>"}')
    return folder


def meaning(message):
    calls = tuple(tuple(one["function"].values()) for one in message.get("tool_calls", []))
    return Reply(message.get("reasoning_content", ""), message["content"], calls)


def as_served(served, messages, tools):
    """What a server adds for templates that leave out the tools or the calls."""
    instructions = served.ask("describe", tools, ends=[])["instructions"] if tools else ""
    instructions = instructions.replace(json.dumps(tools), json.dumps(tools, separators=",:"))
    spelt = [{"role": "system", "content": instructions}] if instructions else []
    for message in messages:
        spelt.append({**message})
        if "tool_calls" in message:
            spelt[-1]["content"] += served.ask("write", text=json.dumps(message["tool_calls"]))
        if "reasoning_content" in message:
            spelt[-1]["thinking"] = message["reasoning_content"]
    return spelt


@pytest.mark.parametrize("name", [*CALLING, *OTHERS])
def test_each_reply_follows_its_served_prompt_and_reads_back(reader, templates, every_token, name):
    path = templates / f"{name}.jinja"
    served = Format(every_token, path)
    options = {"template": str(path), "ends": ENDS}
    for kind, messages in CHATS.items():
        tools = TOOLS if "calls" in kind or "tool_use" in name else None
        records = [{"messages": messages, "tools": tools}]
        if "calls" in kind and name in OTHERS:
            assert "line 1: the chat template has no tool calls" in reader.error(
                records, every_token, **options
            )
            continue
        found = list(exchanges(reader.shown(records, every_token, **options)))
        places = [i for i, message in enumerate(messages) if message["role"] == "assistant"]
        variables = {"tools": tools, "bos_token": "<s>", "eos_token": "</s>"}
        variables |= {"enable_thinking": True} if "thinking" in kind else {}
        for at, (prompt, reply) in zip(places, found, strict=True):
            history = as_served(served, messages[:at], tools)
            theirs = {**variables, "messages": history, "add_generation_prompt": True}
            assert {"text": prompt} == transformers_renders(path.read_text(), theirs)

            [end] = [end for end in ENDS + ROLE_ENDS if reply.endswith(end)]
            assert end != "</s>" or "istral" in name, "that is no end of this template"
            text = reply if end == "<|tools_suffix|>" else reply.removesuffix(end)
            events = served.ask("parse", tools, prompt=prompt, text=text, every_cut=False)
            assert gathered(events) == meaning(messages[at]), (kind, reply)
    served.process.communicate()


@pytest.fixture(autouse=True, scope="module")
def _stopped_clock():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", str(CLOCK["SOURCE_DATE_EPOCH"]))
        yield


def test_all_published_templates_are_tried(templates):
    assert {path.stem for path in templates.iterdir()} == {*CALLING, *OTHERS}


def test_a_chat_is_one_row_unless_the_template_rewrites_it(reader, templates, every_token):
    def shown(name, messages):
        path = str(templates / f"{name}.jinja")
        return reader.shown([{"messages": messages}], every_token, template=path, ends=ENDS)

    assert len(shown("Qwen-Qwen2.5-7B-Instruct", CHATS["plain"])) == 1
    start = "<|im_start|>user\nOne?<|im_end|>\n<|im_start|>assistant\n"
    inline = [user("One?"), assistant("<think>So.</think>First."), *CHATS["plain"][2:]]
    assert shown("Qwen-Qwen3-0.6B", inline) == [
        f"{start}⟦<think>\nSo.\n</think>\n\nFirst.<|im_end|>⟧",
        f"{start}First.<|im_end|>\n{start.replace('One', 'Two')}"
        "⟦<think>\n\n</think>\n\nSecond.<|im_end|>⟧",
    ]


def test_what_a_template_refuses_or_drops_is_an_error(reader, templates, every_token):
    def error(name, messages):
        path = str(templates / f"{name}.jinja")
        return reader.error([{"messages": messages}], every_token, template=path)

    message = error("google-gemma-2-2b-it", [user("A"), user("B"), assistant("C")])
    assert message.startswith("data.jsonl, line 1: ")
    assert "roles must alternate" in message
    both = assistant("", tool_calls=[call("one", {}), call("two", {})])
    assert "leaves out the call of two" in error("openai-gpt-oss-120b", [user("A"), both])


MARKED = """
{%- for m in messages %}{{ '<|im_start|>' ~ m.role ~ '\\n' }}
  {%- if m.role == 'assistant' %}{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}
  {%- else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}
{%- endfor %}{{ '<|im_start|>assistant\\n' if add_generation_prompt }}"""


def records_in(test_data, name):
    path = test_data / "finetune" / name
    return path, [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def as_chat(one):
    question = "\n\n".join(filter(None, [one["instruction"], one["input"]]))
    return [user(question), assistant(one["output"])]


def test_masks_match_transformers(reader, smollm2, test_data, tmp_path):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(smollm2)
    (tmp_path / "marked.jinja").write_text(MARKED)
    _, records = records_in(test_data, "self-instruct.jsonl")
    records = [one for one in records if one["output"] == one["output"].lstrip()]
    chats = [as_chat(a) + as_chat(b) for a, b in zip(records, records[1:], strict=False)]
    theirs = tokenizer.apply_chat_template(
        chats, chat_template=MARKED, return_dict=True, return_assistant_tokens_mask=True
    )
    rows = reader.rows(
        [{"messages": chat} for chat in chats], smollm2, template=str(tmp_path / "marked.jinja")
    )
    assert len(rows) > 100
    # The last line end comes after the end token.
    assert [row["tokens"] for row in rows] == [ids[:-1] for ids in theirs["input_ids"]]
    assert [row["learned"] for row in rows] == [mask[:-1] for mask in theirs["assistant_masks"]]


def test_published_sets_match_transformers(reader, smollm2, test_data):
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(smollm2)
    path, records = records_in(test_data, "wikisql-train.jsonl")
    for row, one in zip(reader.rows(path, smollm2), records, strict=True):
        assert row["tokens"] == [*tokenizer.encode(one["text"]), tokenizer.eos_token_id]
        assert row["learned"] == [False] + [True] * (len(row["tokens"]) - 1)

    path, records = records_in(test_data, "self-instruct.jsonl")
    for row, one in zip(reader.rows(path, smollm2), records, strict=True):
        chat = as_chat(one)
        prompt = tokenizer.apply_chat_template(chat[:1], add_generation_prompt=True)["input_ids"]
        assert row["tokens"][: row["learned"].index(True)] == prompt
        assert tokenizer.decode(row["tokens"][len(prompt) :]) == one["output"] + "<|im_end|>"


@pytest.mark.parametrize("raw", [False, True])
def test_run_sees_the_prompt_that_was_trained(reader, tiny_llama, raw):
    # The tokenizer's one merge would span the join.
    [row] = reader.rows([{"prompt": "a z", "completion": "q"}], tiny_llama, raw=raw)
    answer = output("run", tiny_llama, "a z", "--json", "-n", 1, *(["--raw"] if raw else []))
    assert row["tokens"][:-2] == json.loads(answer)["prompt_tokens"]
    assert row["shown"].endswith("⟦q<|end|>⟧")


@pytest.fixture(scope="module")
def spaced(tmp_path_factory):
    """Like Llama 2's, it adds BOS and a space to the start of a text."""
    letters = ["<unk>", "<s>", "</s>", "<0x0A>", "▁", "a", "b", "▁a", "▁b"]
    tokenizer = transformers.LlamaTokenizer(
        vocab={piece: index for index, piece in enumerate(letters)},
        merges=[("▁", "a"), ("▁", "b")],
        add_bos_token=True,
    )
    tokenizer.chat_template = "{{ bos_token }}{% for m in messages %}{{ m.content }}\n{% endfor %}"
    folder = tmp_path_factory.mktemp("spaced")
    tokenizer.save_pretrained(folder)
    return folder, tokenizer


@pytest.mark.parametrize(
    ("given", "raw", "expected"),
    [
        ({"text": "a"}, True, "<s> ▁a </s>"),
        ({"text": "<s> a</s>"}, True, "<s> ▁a </s>"),
        ({"prompt": "a", "completion": "b"}, True, "<s> ▁a b </s>"),
        ({"prompt": "a", "completion": " b"}, True, "<s> ▁a ▁b </s>"),
        ({"prompt": "a ", "completion": "b"}, True, "<s> ▁a ▁ b </s>"),
        ({"prompt": " a", "completion": "b"}, False, "<s> ▁a <0x0A> b </s>"),
    ],
)
def test_no_start_token_or_space_is_doubled(reader, spaced, given, raw, expected):
    folder, tokenizer = spaced
    [row] = reader.rows([given], folder, raw=raw)
    assert " ".join(tokenizer.convert_ids_to_tokens(row["tokens"])) == expected
