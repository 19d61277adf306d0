"""The shapes of replies and refusals, and what becomes of a request's fields."""

import base64
import json

import numpy as np
import openai
import pytest
import tokenizers
from support.encoders import TEXTS, embed, rerank, save_cross_encoder, save_encoder
from support.models import llama_config, save_random
from support.server import Server, user

CHAT, TEXT, RESPONSES = "/v1/chat/completions", "/v1/completions", "/v1/responses"
FUNCTION = {"name": "weather", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": FUNCTION}]
HELLO = {CHAT: {"messages": user("Hi")}, TEXT: {"prompt": "Hi"}, RESPONSES: {"input": "Hi"}}


def test_chats_conform_to_the_description(scripted, conforms):
    asked = {"messages": user("Hi"), "tools": TOOLS, "temperature": 0, "n": 2}
    asked |= {"logprobs": True, "top_logprobs": 3, "stop": None}
    conforms("CreateChatCompletionResponse", scripted.answer(CHAT, **asked))
    usage = {"include_usage": True}
    *chunks, last, done = scripted.answer(CHAT, **asked, stream=True, stream_options=usage)
    assert (last["choices"], last["usage"]["completion_tokens"], done) == ([], 20, "[DONE]")
    assert all(chunk["usage"] is None for chunk in chunks)
    choices = [
        conforms("CreateChatCompletionStreamResponse", x)["choices"] for x in [*chunks, last]
    ]
    calls = [x["delta"]["tool_calls"][0] for [x] in choices[:-1] if "tool_calls" in x["delta"]]
    assert sorted(call["index"] for call in calls if "id" in call) == [0, 0, 1, 1]


@pytest.mark.parametrize("limit", [3, 7, 100])
def test_responses_conform_to_the_description(scripted, conforms, limit):
    asked = {"input": "Hi", "tools": [{"type": "function", **FUNCTION}], "temperature": 0}
    asked |= {"max_output_tokens": limit, "store": False}
    whole = conforms("Response", scripted.answer(RESPONSES, **asked))
    events = [
        conforms("ResponseStreamEvent", x) for x in scripted.answer(RESPONSES, **asked, stream=True)
    ]
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert events[-1]["type"] == f"response.{whole['status']}"
    done = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    assert done == events[-1]["response"]["output"]


def test_completions_and_models_conform_to_the_description(tiny, conforms):
    reply = conforms(
        "CreateCompletionResponse",
        tiny.answer(TEXT, prompt=["a", "b"], n=2, logprobs=2, ignore_eos=True),
    )
    assert [len(choice["logprobs"]["tokens"]) for choice in reply["choices"]] == [16] * 4
    conforms("ListModelsResponse", tiny.get("/v1/models").json())


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}


@pytest.mark.parametrize(
    ("path", "fields", "blamed"),
    [
        (CHAT, {"messages": []}, "messages"),
        (CHAT, {"messages": [{"role": "robot", "content": "x"}]}, "messages[0].role"),
        (CHAT, {"messages": [{"role": "user"}]}, "messages[0].content"),
        (CHAT, {"messages": user([{"type": "image_url"}])}, "messages[0].content[0].type"),
        (CHAT, {"temperature": 2.5}, "temperature"),
        (CHAT, {"temperature": "hot"}, "temperature"),
        (CHAT, {"n": 10**9}, "n"),
        (CHAT, {"max_tokens": -1}, "max_tokens"),
        (CHAT, {"seed": 2**63}, "seed"),
        (CHAT, {"stop": [""]}, "stop"),
        (CHAT, {"top_logprobs": 2}, "top_logprobs"),
        (CHAT, {"logit_bias": {"258": 1}}, "logit_bias.258"),
        (CHAT, {"logit_bias": {"": 1}}, "logit_bias."),
        (CHAT, {"mirostat": 2}, "mirostat"),
        (CHAT, {"modalities": ["audio"]}, "modalities"),
        (CHAT, {"functions": [FUNCTION]}, "functions"),
        (CHAT, {"tools": TOOLS}, "tools"),
        (CHAT, {"tool_choice": "required"}, "tool_choice"),
        (CHAT, {"chat_template_kwargs": {"messages": []}}, "chat_template_kwargs.messages"),
        (CHAT, {"response_format": schema_format({"type": "string", "pattern": "("})}, "pattern"),
        (TEXT, {"prompt": ""}, "prompt"),
        (TEXT, {"prompt": []}, "prompt"),
        (TEXT, {"prompt": [[1], [258]]}, "prompt[1][0]"),
        (TEXT, {"suffix": "!"}, "suffix"),
        (TEXT, {"best_of": 3}, "best_of"),
        (RESPONSES, {"background": True}, "background"),
        (RESPONSES, {"input": [{"type": "item_reference"}]}, "input[0].type"),
        ("/v1/embeddings", {"input": "Hi"}, "model"),
        ("/detokenize", {"tokens": [-1]}, "tokens[0]"),
    ],
)
def test_a_mistake_is_refused_by_name(tiny, conforms, path, fields, blamed):
    response = tiny.post(path, **HELLO.get(path, {}) | fields)
    assert response.status == 400
    assert blamed in conforms("ErrorResponse", response.json())["error"]["message"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b'{"prompt": NaN}',
        b'{"prompt": "a"}\0{"prompt": "b"}',
        b'{"prompt": "\xff"}',
        b'{"prompt": "\\ud800"}',
        b'{"n": 1e999}',
    ],
)
def test_a_body_must_be_a_strict_json_object(tiny, conforms, body):
    response = tiny.request("POST", TEXT, body)
    assert response.status == 400
    conforms("ErrorResponse", response.json())


def test_what_a_template_is_given(tiny_llama, tmp_path):
    template = tmp_path / "telling.jinja"
    template.write_text(
        "{% for m in messages %}"
        "{% if m.role == 'system' and not loop.first %}{{ raise_exception('too late') }}{% endif %}"
        "{{ m.role }}={{ m.content }};{% endfor %}"
        "{{ enable_thinking }} {{ reasoning_effort }} {{ x }}"
    )
    parts = [{"type": "text", "text": "c"}, {"type": "text", "text": "d"}]
    turns = [
        ("system", "a"),
        ("developer", "b"),
        ("user", parts),
        ("assistant", None),
        ("system", "e"),
        ("user", "f"),
    ]
    messages = [{"role": role, "content": content} for role, content in turns]
    with Server(tiny_llama, "--template", template) as server:
        server.answer(
            CHAT, messages=messages, reasoning_effort="none", chat_template_kwargs={"x": 5}
        )
        expected = "system=a\n\nb;user=c\nd;assistant=;user=e\n\nf;False low 5"
        usage = server.answer(TEXT, prompt=expected + "!")["usage"]
    assert usage["prompt_tokens_details"]["cached_tokens"] == len(expected)


@pytest.mark.parametrize(
    "name",
    [
        "LFM2.5-Instruct",
        "Qwen3.5-4B",
        "deepseek-ai-DeepSeek-V3.1",
        "google-gemma-4-31B-it",
        "meta-llama-Llama-3.2-3B-Instruct",
        "mistralai-Mistral-Nemo-Instruct-2407",
        "openai-gpt-oss-120b",
    ],
)
def test_tools_calls_and_results_all_reach_the_prompt(roomy_llama, templates, name):
    def length(tool="", city="", result="", late=""):
        function = {"name": "weather", "arguments": json.dumps({"city": f"Oslo{city}"})}
        call = {"id": "call_from_elsewhere", "type": "function", "function": function}
        messages = [
            *user("Hi"),
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": f"Dry{result}"},
            {"role": "assistant", "content": "Dry."},
            {"role": "system", "content": f"Be brief{late}"},
            *user("Thanks"),
        ]
        tools = [{"type": "function", "function": FUNCTION | {"description": f"The sky{tool}"}}]
        reply = server.answer(CHAT, messages=messages, tools=tools, max_tokens=0)
        return reply["usage"]["prompt_tokens"]

    with Server(roomy_llama, "--template", templates / f"{name}.jinja") as server:
        added = [length(**{part: "xxx"}) - length() for part in ("tool", "city", "result", "late")]
    assert added == [3] * 4


@pytest.mark.parametrize(("text", "reason"), [("no", "unwelcome"), ("deep", "which is the limit")])
def test_a_conversation_that_the_template_fails_on_is_a_mistake(tiny_llama, tmp_path, text, reason):
    (template := tmp_path / "picky.jinja").write_text(
        "{% macro again() %}{{ again() }}{% endmacro %}"
        "{% if messages[0].content == 'deep' %}{{ again() }}{% endif %}"
        "{% if messages[0].content == 'no' %}{{ raise_exception('unwelcome') }}{% endif %}Hi"
    )
    with Server(tiny_llama, "--template", template) as server:
        response = server.post(CHAT, messages=user(text))
    assert response.status == 400
    assert reason in response.text
    assert tmp_path.name not in response.text


def test_other_servers_spellings_are_applied(tiny):
    wanted = {"type": "json_object", "schema": {"const": {"a": 1}}}
    reply = tiny.answer(CHAT, messages=user("Hi"), response_format=wanted, functions=[], seed=1)
    assert json.loads(reply["choices"][0]["message"]["content"]) == {"a": 1}


def test_a_suffix_goes_between_the_infill_markers(llama_copy):
    tokenizer = tokenizers.Tokenizer.from_file(str(llama_copy / "tokenizer.json"))
    spec = json.loads(tokenizer.to_str())
    vocabulary = spec["model"]["vocab"]
    for letter, part in zip("PSM", ("prefix", "suffix", "middle"), strict=True):
        vocabulary[f"<|fim_{part}|>"] = vocabulary.pop(letter)
    (llama_copy / "tokenizer.json").write_text(json.dumps(spec))
    with Server(llama_copy) as server:
        filled = server.answer(TEXT, prompt="a", suffix="b", seed=1, logprobs=0)
        spelled = server.answer(TEXT, prompt=tokenizer.encode("PaSbM").ids, seed=1, logprobs=0)
    assert filled["choices"] == spelled["choices"]


def test_tokenize_and_detokenize_invert_each_other(tiny):
    tokens = tiny.answer("/tokenize", prompt="zq é<|end|>")["tokens"]
    assert (tokens[0], tokens[-1], len(tokens)) == (256, 257, 5)
    assert tiny.answer("/detokenize", tokens=tokens)["prompt"] == "zq é<|end|>"


def test_detokenize_takes_the_ids_that_pad_a_vocabulary(tmp_path):
    with Server(save_random(tmp_path, llama_config(vocab_size=288))) as server:
        tokens = server.answer("/tokenize", prompt="zq", add_special_tokens=False)["tokens"]
        assert server.answer("/detokenize", tokens=[*tokens, 287])["prompt"] == "zq"
        assert server.post("/detokenize", tokens=[288]).status == 400


def test_several_models_are_told_apart_by_name(tiny_llama, tmp_path, conforms):
    embedder = save_encoder(tmp_path / "embedder", "bert")
    reranker = save_cross_encoder(tmp_path / "reranker", "bert")
    with Server(embedder, tiny_llama, reranker) as server:
        client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused")
        assert [model.id for model in client.models.list()] == [
            "embedder",
            tiny_llama.name,
            "reranker",
        ]
        expected = np.float32(embed(embedder))
        found = client.embeddings.create(model="embedder", input=TEXTS)
        assert np.array_equal(np.float32([entry.embedding for entry in found.data]), expected)
        plain = conforms("CreateEmbeddingResponse", server.answer("/v1/embeddings", input=TEXTS[0]))
        assert np.array_equal(np.float32(plain["data"][0]["embedding"]), expected[0])
        [short] = server.answer(
            "/v1/embeddings", input=TEXTS[0], encoding_format="base64", dimensions=5
        )["data"]
        assert np.array_equal(
            np.frombuffer(base64.b64decode(short["embedding"]), "<f4"), expected[0, :5]
        )

        scores = np.float32(rerank(reranker, "fish")).ravel()
        ranked = server.answer(
            "/v1/rerank", query="fish", documents=TEXTS, top_n=2, return_documents=True
        )
        assert ranked["results"] == [
            {"index": i, "relevance_score": scores[i], "document": {"text": TEXTS[i]}}
            for i in np.argsort(-scores, kind="stable")[:2]
        ]

        assert "input[1]" in server.post("/v1/embeddings", input=["a", "a " * 999]).text
        assert server.post("/v1/embeddings", input="a " * 999, truncate=True).status == 200
        assert server.post(TEXT, prompt="Hi", model="embedder").status == 400
        assert server.answer(TEXT, prompt="Hi")["model"] == tiny_llama.name
        unknown = server.post(TEXT, prompt="Hi", model="gpt-4")
        assert (unknown.status, unknown.json()["error"]["code"]) == (404, "model_not_found")
