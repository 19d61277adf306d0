"""Files of fine-tuning data as people save them, and what is said of bad ones."""

import csv
import io
import json

import pytest
from support.datasets import assistant, call, user
from support.replies import TEXT, record, save_tokenizer, tool

TEMPLATE = """
{%- for t in tools or [] %}[can {{ t.function.name }} {{ t.function.parameters | tojson }}]
{%- endfor %}
{%- for m in messages %}[{{ m.role }}{{ ' ' ~ m.name if m.name }}]{{ m.content }}
  {%- for c in m.tool_calls %}{{ '<tool_call>\\n' ~ c.function | tojson ~ '\\n</tool_call>' }}
  {%- endfor %}</s>
{%- endfor %}{{ '[assistant]' if add_generation_prompt }}"""

PAIRS = [
    {"prompt": 'Say "é", twice;\tplease', "completion": "é\né"},
    {"prompt": "{2} + [2]?", "completion": "4"},
]
PAIR_ROWS = [
    '[user]Say "é", twice;\tplease</s>[assistant]⟦é\né</s>⟧',
    "[user]{2} + [2]?</s>[assistant]⟦4</s>⟧",
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = save_tokenizer(tmp_path_factory.mktemp("model"), ["</s>"])
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


def lines(records, ending="\n"):
    return "".join(json.dumps(one) + ending for one in records)


def table(records, header=None, **dialect):
    text = io.StringIO()
    cells = [[c if isinstance(c, str) else json.dumps(c) for c in r.values()] for r in records]
    csv.writer(text, **dialect).writerows([header or records[0], *cells])
    return text.getvalue()


SAVED = {
    "lines.jsonl": (lines(PAIRS), [1, 2]),
    "windows.jsonl": ("\ufeff\r\n" + lines(PAIRS, "\r\n\r\n"), [2, 4]),
    "unended.txt": (lines(PAIRS).strip(), [1, 2]),
    "lines.json": (lines(PAIRS), [1, 2]),
    "array.json": (json.dumps(PAIRS, indent=1), [2, 6]),
    "array.jsonl": (json.dumps(PAIRS), [1, 1]),
    "indented.jsonl": ("\n".join(json.dumps(pair, indent=1) for pair in PAIRS), [1, 5]),
    "pandas.jsonl": (lines({"id": 1, "system": float("nan"), **p} for p in PAIRS), [1, 2]),
    "number.jsonl": (lines([PAIRS[0], {**PAIRS[1], "completion": 4}]), [1, 2]),
    "commas.csv": (table(PAIRS), [2, 4]),
    "tabs.tsv": (table(PAIRS, delimiter="\t", lineterminator="\n"), [2, 4]),
    "quoted.CSV": (table(PAIRS, quoting=csv.QUOTE_ALL).replace('","', '", "'), [2, 4]),
    "excel.csv": (
        "\ufeffsep=;\r\n" + table(PAIRS, [" Prompt", "COMPLETION "], delimiter=";") + ";\r\n",
        [3, 5],
    ),
    "mac.csv": (table(PAIRS).replace("\r\n", "\r"), [2, 4]),
    "spaced.csv": (table(PAIRS).replace(",c", ", c").replace(",4", ", 4"), [2, 4]),
    "titled.csv": ("My data,\n\n" + table([{"": "0", **pair} for pair in PAIRS]), [4, 6]),
    "joined.csv": (table(PAIRS[:1]) + table(PAIRS[1:]), [2, 5]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(reader, model, name):
    text, numbers = SAVED[name]
    rows = reader.rows(text, model, name)
    assert [row["shown"] for row in rows] == PAIR_ROWS
    assert [row["line"] for row in rows] == numbers


def test_a_table_of_one_column_has_no_separator(reader, model):
    shown = reader.shown('text\na, b; c\n"d\r\n""e"""\n', model, "one.csv")
    assert shown == ["a⟦, b; c</s>⟧", 'd⟦\n"e"</s>⟧']


WEATHER = tool("weather", record(city=TEXT))
OSLO = {"city": "Oslo", "a": 1}
CALLING = [
    {"role": "system", "content": "Be brief."},
    user("Cold?"),
    assistant("I look.", tool_calls=[call("weather", OSLO, id="x")]),
    {"role": "tool", "tool_call_id": "x", "content": '{"c":3}'},
    assistant("Yes."),
]
SHARED = [
    {"from": "human", "value": "Cold?"},
    {"from": "gpt", "value": "I look."},
    {"from": "function_call", "value": json.dumps({"name": "weather", "arguments": OSLO})},
    {"from": "observation", "value": '{"c":3}'},
    {"from": "gpt", "value": "Yes."},
]


def with_turn(index, **changes):
    messages = [{**m, **changes} if i == index else m for i, m in enumerate(CALLING)]
    return {"messages": messages, "tools": [WEATHER]}


DIALOGUES = {
    "messages": with_turn(0),
    "developer": with_turn(0, role="developer"),
    "parts": with_turn(1, content=[{"type": "text", "text": "Cold?"}], tool_calls=None),
    "arguments as text": with_turn(2, tool_calls=[call("weather", json.dumps(OSLO), id="x")]),
    "result as an object": with_turn(3, content={"c": 3}, tool_call_id=None),
    "beside its sources": {**with_turn(0), "prompt": "Cold?", "text": "All", "system": "Be brief."},
    "functions": {
        "messages": [
            *CALLING[:2],
            assistant("I look.", function_call={"name": "weather", "arguments": json.dumps(OSLO)}),
            {"role": "function", "name": "weather", "content": '{"c":3}'},
            CALLING[4],
        ],
        "functions": [WEATHER["function"]],
    },
    "conversations": {
        "conversations": SHARED,
        "system": "Be brief.",
        "tools": json.dumps([WEATHER["function"]]),
    },
    "user for human": {
        "conversations": [{"from": "system", "value": "Be brief."}, user("Cold?"), *SHARED[1:]],
        "tools": [WEATHER],
    },
    "lists": {"prompt": CALLING[:2], "completion": CALLING[2:], "tools": [WEATHER]},
}


@pytest.mark.parametrize("name", DIALOGUES)
def test_every_spelling_of_a_dialogue_gives_the_same_row(reader, model, name):
    parameters = json.dumps(WEATHER["function"]["parameters"])
    expected = (
        f"[can weather {parameters}][system]Be brief.</s>[user]Cold?</s>[assistant]⟦I look."
        '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo", "a": 1}}\n</tool_call></s>⟧'
        '[tool weather]{"c":3}</s>[assistant]⟦Yes.</s>⟧'
    )
    assert reader.shown([DIALOGUES[name]], model) == [expected]
    assert reader.shown(table([DIALOGUES[name]]), model, "cells.csv") == [expected]


TWICE = [user("A"), assistant("B"), user("C"), assistant("D")]
ONLY_LAST = "[user]A</s>[assistant]B</s>[user]C</s>[assistant]⟦D</s>⟧"
ANSWERED = ["[user]Add.</s>[assistant]⟦3</s>⟧", "Add.⟦\n3</s>⟧"]
WITH_INPUT = ["[user]Add.\n\n1 2</s>[assistant]⟦3</s>⟧", "Add.\n\n1 2⟦\n3</s>⟧"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"text": "Hi "}, ["H⟦i </s>⟧"] * 2),
        ({"text": "Hi</s>\n"}, ["H⟦i</s>⟧"] * 2),
        ({"prompt": "Add.", "completion": "3"}, [ANSWERED[0], "Add.⟦3</s>⟧"]),
        ({"prompt": "Add.", "completion": "3</s>"}, [ANSWERED[0], "Add.⟦3</s>⟧"]),
        ({"instruction": "Add.", "output": "3"}, ANSWERED),
        ({"instruction": "Add.", "input": None, "output": "3", "text": "All"}, ANSWERED),
        ({"instruction": "Add.", "input": " ", "output": "3"}, ANSWERED),
        ({"input": "Add.", "output": "3"}, ANSWERED),
        ({"instruction": "Add.", "input": "1 2", "output": "3"}, WITH_INPUT),
        ({"instruction": "Add.", "context": "1 2", "response": "3"}, WITH_INPUT),
        ({"instruction": "Add.", "input": "", "context": "1 2", "output": "3"}, WITH_INPUT),
        ({"prompt": "Add.", "input": "1 2", "output": "3"}, WITH_INPUT),
        ({"prompt": "Add.", "context": "1 2", "response": "3"}, WITH_INPUT),
        ({"prompt": "Add.\n\n1 2", "context": "1 2", "response": "3"}, WITH_INPUT),
        (
            {"system": "S", "prompt": "A", "completion": "<s>x</s>y"},
            ["[system]S</s>[user]A</s>[assistant]⟦<s>x</s>y</s>⟧", "S\n\nA⟦<s>x</s>y</s>⟧"],
        ),
        ({"messages": [user("A"), assistant("B", weight=0), *TWICE[2:], user("E")]}, [ONLY_LAST]),
        ({"prompt": TWICE[:3], "completion": TWICE[3:]}, [ONLY_LAST]),
        ({"history": [["A", "B"]], "instruction": "C", "output": "D"}, [ONLY_LAST]),
    ],
)
def test_rows_with_a_template_and_without(reader, model, given, expected):
    assert reader.shown([given], model) == expected[:1]
    if expected[1:]:
        assert reader.shown([given], model, raw=True) == expected[1:]
    else:
        assert "line 1: a chat needs a chat template" in reader.error([given], model, raw=True)


def test_long_rows_are_cut_and_empty_ones_dropped(reader, model):
    records = [
        {"prompt": "p" * 20, "completion": "lost"},
        {"prompt": "p" * 12, "completion": "is cut"},
        {"prompt": "p" * 12, "completion": "fit"},
        {"prompt": "p", "completion": ""},
        {"text": " "},
    ]
    answer = reader.answer(records, model, raw=True, max_length=16)
    assert [row["shown"][12:] for row in answer["rows"]] == ["⟦is c⟧", "⟦fit</s>⟧"]
    assert (answer["truncated"], answer["dropped"]) == (1, 3)
    assert reader.shown([{"messages": TWICE}], model, max_length=30) == [
        "[user]A</s>[assistant]⟦B</s>⟧"
    ]
    assert reader.error(records[:1], model, max_length=16) == (
        "data.jsonl has nothing to learn: no reply begins within 16 tokens; allow longer rows"
    )
    assert "nothing to learn: every text" in reader.error([{"messages": [user("A")]}], model)


def chat(*messages, **more):
    return json.dumps({"messages": messages, **more})


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": "a" "b": 1}', "the record is not valid JSON"),
        ('{"text": "a\nb"}', "a string is not closed"),
        ('{"text": "a"', "the record has no closing }"),
        ("words", "a record should be a JSON object"),
        ('{"question": "a"}', 'or conversations, and this one has "question"'),
        ('{"prompt": "a", "completion": null}', "completion is missing"),
        ('{"prompt": "a", "completion": {}}', "completion should be a string, not {}"),
        ('{"instruction": null, "input": "", "output": "b"}', "the record has no instruction"),
        ('{"text": "a", "Text": "b"}', "two columns are named text"),
        ('{"prompt": "a", "completion": "b", "response": "c"}', "both completion and response"),
        ('{"messages": "[{\'role\': 1}]"}', "messages is as Python prints a list"),
        ('{"messages": "[{role: 1}]"}', "messages is not valid JSON"),
        (chat(user("a"), {"role": "robot"}), "messages[1].role should be system, user,"),
        (chat(user("a"), {"role": "assistant", "text": "b"}), "messages[1].content is missing"),
        (chat(user([{"type": "image_url"}])), "messages[0].content[0].type should be text"),
        (chat(user("a"), assistant("b", weight=0.5)), "weight should be 0 or 1, not 0.5"),
        (chat(assistant("", tool_calls=[call("f", "{")])), "function.arguments is not valid JSON"),
        (chat(*CALLING, system="Other"), "the system column and the first message differ"),
        (chat(*TWICE, tools=[{}]), "tools[0].name is missing"),
        ('{"text":' * 100 + "1" + "}" * 100, "nested at most 64 deep"),
    ],
)
def test_the_first_bad_record_is_named_by_its_line(reader, model, bad, cause):
    message = reader.error(lines(PAIRS) + f"\n{bad}\n{{}}\n", model)
    assert message.startswith("data.jsonl, line 4: ")
    assert cause in message


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        ("a.csv", table(PAIRS) + "a,b,c\n", ", line 5: the header has 2 cells, and this row 3"),
        ("a.csv", table(PAIRS) + "a\n", ", line 5: the header has 2 cells, and this row 1"),
        ("a.csv", table(PAIRS) + 'a,"b\n', ', line 5: a cell that starts with "'),
        ("a.csv", table(PAIRS) + '"a" b,c\n', ', line 5: a cell that starts with "'),
        ("a.csv", "q,a\n1,2\n", ", line 1: the header should have text, prompt and completion"),
        ("a.csv", "text,Text\n1,2\n", ", line 1: two columns are named text"),
        ("a.csv", "text\n", " has no records"),
        ("a.csv", "text\né\n".encode("latin-1"), " is not UTF-8 (byte 0xE9 on line 2)"),
        ("a.json", json.dumps(PAIRS)[:-1], ", line 1: the array has no closing ]"),
        ("a.json", "", " has no records"),
        ("a.parquet", b"PAR1\xff", " is a Parquet file"),
    ],
)
def test_bad_files(reader, model, name, content, start):
    assert reader.error(content, model, name).startswith(name + start)
