"""Real chat templates, where models keep them, and the command `sprat template`."""

import itertools
import json

import gguf
import pytest
from support.gguf_files import finish
from support.program import output, refusal
from support.templates import CLOCK, agree, sprat_renders, transformers_renders


def turn(role, content, **fields):
    return {"role": role, "content": content, **fields}


def tool(name, properties, **fields):
    parameters = {"type": "object", "properties": properties, "required": list(properties)[:1]}
    function = {"name": name, "description": f"Calls <{name}>.", "parameters": parameters}
    return {"type": "function", "function": function | fields}


def call(number, name, arguments):
    function = {"name": name, "arguments": arguments}
    return {"id": f"call0000{number}", "type": "function", "function": function}


def answer(number, name, content):
    return turn("tool", content, tool_call_id=f"call0000{number}", name=name)


def parts(text):
    return [{"type": "text", "text": text}]


CITY = {"type": "string", "description": 'A city\'s name, such as "Zürich"'}
UNIT = {"type": "string", "enum": ["°C", "°F"], "default": "°C", "description": "The unit"}
WEATHER = tool("weather", {"city": CITY, "unit": UNIT})
SEARCH = tool(
    "search",
    {
        "terms": {"type": "array", "items": {"type": "string"}, "description": "Words"},
        "limit": {"type": "integer", "minimum": 1, "maximum": 2**64, "description": "How many"},
        "ratio": {"type": ["number", "null"], "default": 0.5, "nullable": True},
        "place": {"type": "object", "properties": {"city": CITY}, "required": ["city"]},
        "pages": {"type": "array", "items": {"type": "object", "properties": {"unit": UNIT}}},
        "either": {"oneOf": [{"type": "boolean"}, CITY], "description": "One of two"},
    },
    strict=True,
)
ARGUMENTS = {"terms": ["a", "é\n"], "limit": 3, "ratio": 1.0, "place": {"city": None}, "x": True}
SYSTEM, QUESTION = turn("system", "Be brief."), turn("user", "What is 2 + 2?")
ONE_CALL = [call(1, "weather", {"city": "Zürich"})]
RESULT = answer(1, "weather", '{"degrees": 21}')
CONVERSATIONS = [
    [QUESTION],
    [SYSTEM, QUESTION, turn("assistant", "4"), turn("user", "  字 🦉 <b>&'\"{{ x }}\\\r\n")],
    [turn("system", ""), turn("user", ""), turn("assistant", "")],
    [SYSTEM],
    [QUESTION, QUESTION],
    [turn("assistant", "Hello"), QUESTION, SYSTEM, turn("narrator", "Later")],
    [turn("developer", "Be kind. /no_think"), QUESTION],
    [QUESTION, turn("assistant", "<think>\nSum.\n</think>\n\n4"), QUESTION],
    [QUESTION, turn("assistant", "4", reasoning="Sum.", tool_calls=None)],
    [QUESTION, turn("assistant", "4", thinking="Sum."), QUESTION],
    [QUESTION, turn("assistant", "", tool_calls=ONE_CALL), RESULT, turn("assistant", "Warm.")],
    [
        SYSTEM,
        QUESTION,
        turn("assistant", "Wait.", tool_calls=[*ONE_CALL, call(2, "search", ARGUMENTS)]),
        RESULT,
        answer(2, "search", "Nothing"),
    ],
    [QUESTION, turn("assistant", None, tool_calls=ONE_CALL, reasoning_content="Ask."), RESULT],
    [QUESTION, turn("assistant", "", tool_calls=[call(1, "weather", '{"city":"Bern"}')]), RESULT],
    [turn(role, parts("hi")) for role in ("system", "user", "assistant", "user")],
    [turn("user", [{"type": "image"}, *parts("What is this?")])],
]
SETTINGS = [
    {"add_generation_prompt": True},
    {"add_generation_prompt": True, "tools": [WEATHER, SEARCH], "enable_thinking": False},
    {"tools": [WEATHER], "enable_thinking": True, "thinking": True, "reasoning_effort": "high"},
    {"tools": [], "documents": [{"title": "Sums", "text": "2 + 2 = 4", "doc_id": 1}]},
]
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
HI = json.dumps({"messages": [turn("user", "Hi")]})


def respellings(messages):
    """The messages as they are, then in each form that sprat falls back on."""
    for fill, join, decode in itertools.product((False, True), repeat=3):
        copy = json.loads(json.dumps(messages))
        for message in copy:
            content = message["content"]
            if fill and content is None:
                message["content"] = ""
            if join and isinstance(content, list) and all("text" in part for part in content):
                message["content"] = "\n".join(part["text"] for part in content)
            for function in (each["function"] for each in message.get("tool_calls") or []):
                if decode and isinstance(function["arguments"], str):
                    function["arguments"] = json.loads(function["arguments"])
        yield copy


def compare(paths, stride=1):
    """Returns how many of the conversations each template renders."""
    inputs = [
        {"messages": messages, **settings, **TOKENS}
        for messages in CONVERSATIONS
        for settings in SETTINGS
    ]
    requests = list(itertools.product(paths, inputs))[::stride]
    rendered = dict.fromkeys(paths, 0)
    for (path, variables), ours in zip(requests, sprat_renders(requests), strict=True):
        source = path.read_text("utf-8")
        for messages in respellings(variables["messages"]):
            theirs = transformers_renders(source, variables | {"messages": messages})
            if "text" in theirs:
                rendered[path] += 1
                break
        assert agree(ours, theirs), (path.name, variables, ours, theirs)
    return rendered


def test_real_templates_render_as_in_transformers(test_data):
    rendered = compare(sorted((test_data / "chat-templates").glob("*.jinja")))
    assert len(rendered) == 24
    assert min(rendered.values()) >= 10


@pytest.mark.parametrize("stride", [9, pytest.param(1, marks=pytest.mark.slow)])
def test_the_templates_that_llama_cpp_collects_do_too(peer_source, stride):
    rendered = compare(sorted((peer_source / "models" / "templates").glob("*.jinja")), stride)
    assert sum(count > 0 for count in rendered.values()) >= 70


def test_a_long_conversation_stays_within_the_limits(test_data):
    messages = [turn(role, "word " * 200) for _ in range(300) for role in ("user", "assistant")]
    variables = {"messages": messages, "tools": [WEATHER], **TOKENS}
    paths = sorted((test_data / "chat-templates").glob("*.jinja"))
    for path, ours in zip(paths, sprat_renders((path, variables) for path in paths), strict=True):
        assert ours == transformers_renders(path.read_text("utf-8"), variables), path.name


@pytest.fixture
def jinja_file(tmp_path):
    def write(source, name="t.jinja"):
        (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
        return tmp_path / name

    return write


def render(model, *messages, **variables):
    return output(
        "template", model, stdin=json.dumps({"messages": messages, **variables}), env=CLOCK
    )


def test_transformers_extensions(jinja_file):
    path = jinja_file("{% generation %}A{% endgeneration %}{{ strftime_now('%d %b %Y') }}")
    assert render(path) == "A04 Mar 2025"
    assert "SOURCE_DATE_EPOCH" in refusal(
        "template", path, stdin=HI, env={"SOURCE_DATE_EPOCH": "x"}
    )


def test_the_clock_is_otherwise_local(jinja_file):
    path = jinja_file("{{ strftime_now('%H') }}")
    east, west, east_again = (
        int(output("template", path, stdin=HI, env={"TZ": zone, "SOURCE_DATE_EPOCH": ""}))
        for zone in ("EAST-3", "WEST+3", "EAST-3")
    )
    assert (west + 6) % 24 in (east, east_again)


def test_arguments_are_decoded_only_for_a_template_that_needs_it(jinja_file):
    message = turn("assistant", None, tool_calls=[call(1, "f", '{"k":1,"a":2}')])
    arguments = "messages[0].tool_calls[0].function.arguments"
    assert render(jinja_file("{{ " + arguments + " }}"), message) == '{"k":1,"a":2}'
    path = jinja_file("{{ messages[0].content + " + arguments + "|items|list|string }}")
    assert render(path, message) == "[('k', 1), ('a', 2)]"
    broken = turn("assistant", "", tool_calls=[call(1, "f", '{"k":')])
    assert "mapping" in refusal("template", path, stdin=json.dumps({"messages": [broken]}))


def test_text_parts_give_the_same_prompt_as_text(jinja_file):
    path = jinja_file("{% for m in messages %}{{ m.role + ':' + m.content }};{% endfor %}")
    roles = ("system", "user", "assistant", "tool")
    assert render(path, *(turn(r, parts("hi")) for r in roles)) == ":hi;".join([*roles, ""])
    assert render(path, turn("user", parts("a") + parts("b"))) == "user:a\nb;"
    for lossy in (turn("user", [{"type": "image"}]), {"role": "user", "contents": "hi"}):
        assert "line 1" in refusal("template", path, stdin=json.dumps({"messages": [lossy]}))


def test_a_refusal_carries_the_templates_message(test_data):
    path = test_data / "chat-templates" / "google-gemma-2-2b-it.jinja"
    message = refusal("template", path, stdin=json.dumps({"messages": [QUESTION, QUESTION]}))
    assert "roles must alternate" in message


def test_files_may_have_any_name_a_byte_order_mark_and_crlf(jinja_file):
    source = "{% for m in messages %}\n  {{ m.content ~ 'a\nb' }}\n{% endfor %}\nend\n"
    saved = jinja_file("\ufeff" + source.replace("\n", "\r\n"), "prompt.txt")
    assert output("template", saved, stdin="\ufeff" + HI + "\r\n") == "  Hia\nb\nend"
    assert "UTF-8" in refusal("template", jinja_file(source.encode("utf-16")), stdin=HI)
    assert "absent.jinja" in refusal("template", saved.with_name("absent.jinja"), stdin=HI)


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"a": 1} {}', "not valid JSON"),
        (b"{}\0{}", "not valid JSON"),
        (b'{"a": "\\ud800"}', "not valid JSON"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (b"[" * 100000, "nests"),
        (b"[]", "should be a JSON object"),
        (b'{"messages": "Hi"}', "messages should be an array"),
        (b'{"tools": [{}, 1]}', "tools[1] should be an object"),
        (b'{"continue_final_message": true}', "continue_final_message"),
    ],
    ids=range(10),
)
def test_bad_input_is_refused(jinja_file, stdin, cause):
    message = refusal("template", jinja_file("a"), stdin=stdin)
    assert "standard input" in message
    assert cause in message


def test_a_published_model(hub_folder):
    from transformers import PreTrainedTokenizerFast

    folder = hub_folder("HuggingFaceTB/SmolLM2-135M-Instruct", weights=False)
    variables = {"messages": [QUESTION], "add_generation_prompt": True}
    tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
    expected = transformers_renders(None, variables, tokenizer)
    assert output("template", folder, stdin=json.dumps(variables)) == expected["text"]


SHOWS_TOKENS = "{{ bos_token }}|{{ eos_token }}|{{ unk_token }}|{{ image_token }}|{{ pad_token }}"
NAMED = [{"name": name, "template": name} for name in ("rag", "tool_use", "default")]
FOLDERS = {
    "a null among the named": {
        "tokenizer_config.json": {"chat_template": {"default": "default", "rag": None}}
    },
    "tokens": {
        "tokenizer_config.json": {
            "chat_template": SHOWS_TOKENS,
            "bos_token": {"__type": "AddedToken", "content": "<s>"},
            "eos_token": "</s>",
            "pad_token": None,
            "add_bos_token": True,
            "extra_special_tokens": {"image_token": "<i>"},
        }
    },
    "older token file": {
        "tokenizer_config.json": {"chat_template": SHOWS_TOKENS, "eos_token": "</s>"},
        "special_tokens_map.json": {"eos_token": {"content": "<e>"}, "unk_token": "<u>"},
    },
    "ignored token file": {
        "tokenizer_config.json": {"chat_template": SHOWS_TOKENS, "added_tokens_decoder": {}},
        "special_tokens_map.json": {"unk_token": "<u>"},
    },
    "list": {"tokenizer_config.json": {"chat_template": NAMED}},
    "file": {"tokenizer_config.json": {"chat_template": NAMED}, "chat_template.jinja": "file"},
    "files": {"chat_template.jinja": "file", "additional_chat_templates/tool_use.jinja": "tools"},
}


@pytest.mark.parametrize("layout", FOLDERS)
def test_a_folder_is_read_as_transformers_reads_it(tmp_path, layout):
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    for name, content in FOLDERS[layout].items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
    Tokenizer(models.BPE()).save(str(tmp_path / "tokenizer.json"))
    tokenizer = PreTrainedTokenizerFast.from_pretrained(tmp_path)
    (tmp_path / "tokenizer.json").unlink()
    for extra in ({}, {"tools": [WEATHER]}, {"tools": []}, {"eos_token": "mine"}):
        expected = transformers_renders(None, {"messages": [QUESTION], **extra}, tokenizer)
        assert render(tmp_path, QUESTION, **extra) == expected["text"]


@pytest.mark.parametrize("name", ["GPT2Tokenizer", "LlamaTokenizer"])
def test_tokens_that_a_tokenizer_class_implies(tmp_path, name):
    import transformers

    config = {"tokenizer_class": name, "chat_template": SHOWS_TOKENS, "bos_token": None}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tokenizer = getattr(transformers, name)(bos_token=None)
    expected = transformers_renders(SHOWS_TOKENS, {"messages": [QUESTION]}, tokenizer)
    assert render(tmp_path, QUESTION) == expected["text"]


def write_gguf(path, template, eos=2):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list(["<u>", "<s>", "</s>"])
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(eos)
    if template:
        writer.add_chat_template(template)
    finish(writer)
    return path


def test_gguf_metadata(tmp_path):
    assert render(write_gguf(tmp_path / "blob", SHOWS_TOKENS)) == "<s>|</s>|<u>||"
    several = write_gguf(tmp_path / "several.gguf", NAMED)
    assert (render(several), render(several, tools=[WEATHER])) == ("default", "tool_use")
    for name, template, eos, cause in [
        ("none", None, 2, "has no chat template"),
        ("tools", NAMED[:2], 2, "only for conversations with tools"),
        ("broken", "{% if %}", 2, "tokenizer.chat_template, line 1"),
        ("outside", "a", 3, "eos_token_id is 3"),
    ]:
        path = write_gguf(tmp_path / f"{name}.gguf", template, eos)
        assert cause in refusal("template", path, stdin=HI)
