"""sprat.load and its Model, against transformers and the command."""

import copy
import json
import logging
import pickle
import sys

import jsonschema
import numpy as np
import pydantic
import pytest
import torch
from support import encoders
from support.models import END, EXACT, continuation, edit_json, load_reference, reference_logits
from support.package import documented_python, python_output
from support.program import output

import sprat

PROMPTS = ["Once upon", "a", "Zürich is a city by a lake, and it has a long name in some tongues"]
HI = [{"role": "user", "content": "Hi"}]
GREEDY = {"max_tokens": 12, "temperature": 0}


@pytest.fixture(scope="module")
def reference(tiny_llama):
    return load_reference(tiny_llama)


def test_logits_are_those_of_transformers(model, reference):
    tokens = list(range(128))
    found = model.logits(tokens)
    assert (found.dtype, found.shape) == (np.float32, (model.context, model.vocabulary_size))
    np.testing.assert_allclose(found, reference_logits(reference, tokens), atol=1e-4)
    for same in (np.arange(40), torch.arange(40), range(40)):
        assert np.array_equal(model.logits(same), found[:40])
    assert np.array_equal(model.logits("Hi"), model.logits(model.tokenize("Hi")))


def test_greedy_tokens_are_those_of_transformers(model, reference):
    for prompt, found in zip(
        PROMPTS, model.generate(PROMPTS, logprobs=True, **GREEDY), strict=True
    ):
        ids = model.tokenize(prompt)
        whole = reference.generate(torch.tensor([ids]), max_new_tokens=12, do_sample=False)[0]
        assert found.tokens == whole[len(ids) :].tolist()
        assert found.text == model.detokenize(found.tokens) == str(found)
        assert (found.finish_reason, found.prompt_tokens) == ("length", len(ids))
        rows = torch.tensor(reference_logits(reference, whole.tolist()))[len(ids) - 1 : -1]
        expected = rows.log_softmax(-1)[range(12), found.tokens]
        np.testing.assert_allclose(found.logprobs, expected, atol=1e-4)


def test_sampling_is_the_commands(model, tiny_llama):
    settings = {"max_tokens": 20, "seed": 7, "temperature": 1.3, "top_k": 30, "top_p": 0.9}
    settings |= {"min_p": 0.01, "repetition_penalty": 1.2, "presence_penalty": 0.3}
    settings |= {"frequency_penalty": 0.2}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    expected = continuation(tiny_llama, "Once", *EXACT, *flags)
    assert model.generate("Once", **settings).tokens == expected["tokens"]
    printed = json.loads(output("run", tiny_llama, "Hi", "--json", *EXACT, *flags))
    assert model.chat(HI, **settings).tokens == printed["tokens"]
    assert model.chat("Hi", **settings) == model.chat(HI, **settings)


def test_each_of_a_batch_gets_its_own_result(model):
    options = {"max_tokens": 9, "seed": 3}
    alone = [model.generate(prompt, **options) for prompt in PROMPTS]
    assert model.generate(PROMPTS, **options) == alone
    assert model.generate(map(model.tokenize, PROMPTS), **options) == alone
    assert model.generate(np.array(model.tokenize(PROMPTS[0])), **options) == alone[0]
    assert model.generate([]) == []
    chats = [[{"role": "user", "content": prompt}] for prompt in PROMPTS]
    assert model.chat(chats, **options) == [model.chat(chat, **options) for chat in chats]
    unseeded = model.generate(["a"] * 4, max_tokens=9, ignore_eos=True)
    assert len({tuple(each.tokens) for each in unseeded}) == 4


def test_a_stream_is_the_whole_in_pieces(model):
    whole = model.chat(HI, **GREEDY)
    stream = model.chat(HI, stream=True, **GREEDY)
    assert stream.completion is None
    pieces = list(stream)
    assert all(type(piece) is str and piece for piece in pieces)
    assert "".join(pieces) == whole.text
    assert stream.completion == whole
    letters = model.generate("a", stream=True, logit_bias={65: 100}, max_tokens=50)
    assert list(letters) == ["b"] * 50
    assert list(stream) == []


def test_stops_biases_and_end_tokens(model):
    [a], [b] = model.tokenize("a"), model.tokenize("b")
    pair = {"logit_bias": {a: 100, b: 100}, "seed": 1, "max_tokens": 40}
    text = model.generate("x", **pair).text
    assert set(text) == {"a", "b"}
    stopped = model.generate("x", stop="bb", **pair)
    assert (stopped.text, stopped.finish_reason) == (text.split("bb")[0], "stop")
    ending = {"logit_bias": {257: 100}, "max_tokens": 3}
    assert model.generate("x", **ending).tokens == [257]
    assert model.generate("x", ignore_eos=True, **ending).tokens == [257] * 3
    assert model.generate("x", max_tokens=0).text == ""


def test_a_prompt_is_not_evaluated_twice(roomy_llama):
    model = sprat.load(roomy_llama)
    prompt = "The herring and the sprat swim together in the cold North Sea"
    first = model.generate(prompt, **GREEDY)
    model.embed([str(number) for number in range(20)])
    second = model.generate(prompt, **GREEDY)
    assert first == second
    assert first.cached_tokens < 5 < second.cached_tokens == second.prompt_tokens - 1


def test_tokens_of_sentencepiece(spm_llama):
    model = sprat.load(spm_llama)
    tokens = model.tokenize("Hi 🦉")
    assert tokens == [model.bos, 6324, 29871, 243, 162, 169, 140]
    assert model.detokenize([*tokens, model.eos], skip_special=True) == "Hi 🦉"
    assert model.detokenize(tokens).startswith("<s>")
    assert b"".join(map(model.token_bytes, tokens[1:])) == " Hi 🦉".encode()


def test_a_schema_in_each_form(model):
    class Catch(pydantic.BaseModel, extra="forbid"):
        fresh: bool

    schema = Catch.model_json_schema()
    for ask in (model.generate, model.chat):
        [text] = {
            ask("Hi", schema=form, seed=2).text for form in (Catch, schema, json.dumps(schema))
        }
        jsonschema.validate(json.loads(text), schema)


def test_tool_calls_go_round(calling_model, templates):
    model = sprat.load(calling_model, template=templates / "Qwen-Qwen3-0.6B.jinja")
    parameters = {"properties": {"city": {"enum": ["Oslo"]}}, "required": ["city"]}
    parameters |= {"type": "object", "additionalProperties": False}
    tools = [{"type": "function", "function": {"name": "weather", "parameters": parameters}}]
    stream = model.chat(HI, tools=tools, temperature=0, stream=True)
    assert "".join(stream) == "Let me look."
    reply = stream.completion
    assert (reply.reasoning, reply.finish_reason) == ("Two cities, so two calls.", "tool_calls")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [
        ("weather", {"city": "Zürich"}),
        ("weather", {"city": "Oslo", "days": 2}),
    ]

    from transformers import AutoTokenizer

    results = [{"role": "tool", "tool_call_id": c.id, "content": "Rain"} for c in reply.tool_calls]
    messages = [*HI, reply.message, *results]
    with_dicts = copy.deepcopy(messages)
    for entry, call in zip(with_dicts[1]["tool_calls"], reply.tool_calls, strict=True):
        entry["function"]["arguments"] = call.arguments
    tools[0]["function"] = {"name": "weather", "description": "", "parameters": parameters}
    expected = AutoTokenizer.from_pretrained(calling_model).apply_chat_template(
        with_dicts,
        tools=tools,
        chat_template=(templates / "Qwen-Qwen3-0.6B.jinja").read_text(),
        add_generation_prompt=True,
        tokenize=False,
    )
    second = model.chat(messages, tools=tools, max_tokens=1)
    assert second.prompt_tokens == len(model.tokenize(expected))
    assert model.generate(expected, max_tokens=1).cached_tokens == second.prompt_tokens - 1

    assert model.chat(HI, tools=tools, tool_choice="none", temperature=0).tool_calls == []
    forced = {"tool_choice": "weather", "parallel_tool_calls": False, "seed": 1}
    unthinking = {"chat_template_kwargs": {"enable_thinking": False}}
    [call] = model.chat(HI, tools=tools, **forced, **unthinking).tool_calls
    assert call.arguments == {"city": "Oslo"}
    cut = model.chat(HI, tools=tools, temperature=0, max_tokens=6)
    assert (cut.finish_reason, cut.tool_calls[0].arguments) == ("length", None)

    examples = {}
    exec(next(code for code in documented_python("python.md") if "tools=" in code), examples)
    assert examples["answer_with_weather"](model, "Hi").prompt_tokens > second.prompt_tokens


def test_a_decoder_embeds_by_its_last_token(model, reference):
    with torch.no_grad():
        inputs = (torch.tensor([model.tokenize(text)]) for text in PROMPTS)
        states = [reference.model(ids).last_hidden_state[0, -1].numpy() for ids in inputs]
    found = model.embed(PROMPTS)
    np.testing.assert_allclose(found, encoders.unit(np.array(states)), atol=1e-5)
    assert np.array_equal(model.embed(PROMPTS[2]), found[2])
    assert np.array_equal(model.embed(""), model.embed(END))
    assert model.embed([]).shape == (0, 64)
    assert np.array_equal(model.embed("a" * 200, truncate=True), model.embed("a" * 128))


def test_encoders_are_those_of_sentence_transformers(tmp_path):
    folder = encoders.save_encoder(tmp_path / "embedder", "bert")
    embedder = sprat.load(encoders.write_files(folder, encoders.sentence_files("Normalize")))
    expected = encoders.reference_embeddings(folder)
    many = embedder.embed(encoders.TEXTS * 200)
    np.testing.assert_allclose(many, np.tile(expected, (200, 1)), atol=1e-4)
    with pytest.raises(ValueError, match="item 1: "):
        embedder.embed(["a", "a " * 1000])
    assert embedder.embed(["a " * 1000], truncate=True).shape == (1, encoders.WIDTH)
    with pytest.raises(ValueError, match="the model is an embedding model"):
        embedder.generate("a")

    cross = encoders.save_cross_encoder(tmp_path / "reranker", "bert")
    scores = sprat.load(cross).rerank("fish", encoders.TEXTS)
    np.testing.assert_allclose(scores, encoders.reference_scores(cross, "fish"), atol=1e-4)


@pytest.mark.parametrize("name", ["qwen3_5", "gemma3"])
def test_models_with_a_state_or_a_window_reuse_what_they_can(saved, name):
    folder, _ = saved(name)
    model, tokens = sprat.load(folder, quant="none"), list(range(3, 103))
    whole = model.logits(tokens)
    for length in (60, 61, 100, 40):
        assert model.generate(tokens[:length], **GREEDY).tokens[0] == whole[length - 1].argmax()
        assert np.array_equal(model.logits(tokens[:length]), whole[:length])


def test_on_a_gpu(tiny_llama, model):
    on_gpu = sprat.load(tiny_llama, quant="None", kv="F32", device="emulated")
    assert (model.device, on_gpu.device) == ("cpu", "emulated:0")
    assert on_gpu.generate("a", **GREEDY) == model.generate("a", **GREEDY)
    np.testing.assert_allclose(on_gpu.embed("abc"), model.embed("abc"), atol=1e-4)


MISTAKES = [
    (lambda m: m.generate(""), sprat.ArgumentError, "the prompt is empty"),
    (lambda m: m.generate(["a", "b" * 128]), ValueError, "item 1: the prompt has 128 tokens"),
    (lambda m: m.generate(["a", None]), TypeError, r"prompt\[1\] should be a string or"),
    (lambda m: m.generate(b"a"), TypeError, "prompt should be"),
    (lambda m: m.generate([258]), ValueError, "from 0 to 257, not 258"),
    (lambda m: m.generate([1.5]), TypeError, "should be an integer"),
    (lambda m: m.generate([2**40]), ValueError, "out of range"),
    (lambda m: m.generate("a\ud800"), ValueError, "lone surrogate at index 1"),
    (lambda m: m.generate("a", max_new_tokens=1), TypeError, "did you mean max_tokens"),
    (lambda m: m.generate("a", tools=[]), TypeError, "a keyword of chat"),
    (lambda m: m.generate("a", max_tokens=-1), ValueError, "max_tokens must be at least 0"),
    (lambda m: m.generate("a", temperature="1"), TypeError, "temperature should be a number"),
    (lambda m: m.generate("a", top_p=float("nan")), ValueError, "top_p must be from 0 to 1"),
    (lambda m: m.generate("a", logit_bias={999: 1}), ValueError, "not 999"),
    (lambda m: m.generate("a", stop=[""]), ValueError, "stop string"),
    (lambda m: m.generate("a", schema={"type": "fish"}), ValueError, "type"),
    (lambda m: m.generate(["a", "b"], stream=True), ValueError, "a stream has one answer"),
    (lambda m: m.chat([]), ValueError, "at least one message"),
    (lambda m: m.chat(HI[0]), TypeError, "a list of messages"),
    (lambda m: m.chat([{"role": "robot"}]), ValueError, r"messages\[0\]\['role'\] should be"),
    (lambda m: m.chat([{"role": "user"}]), TypeError, r"messages\[0\]\['content'\] should be"),
    (
        lambda m: m.chat([{"role": "user", "content": [{"type": "image_url"}]}]),
        sprat.UnsupportedError,
        "only 'text'",
    ),
    (lambda m: m.chat(HI, tools=[{"name": "f"}]), NotImplementedError, "has no tool calls"),
    (lambda m: m.chat(HI, tool_choice="f"), ValueError, "tool_choice should be"),
    (lambda m: m.logits([]), ValueError, "no tokens"),
    (lambda m: m.logits([1] * 129), ValueError, "129 tokens do not fit"),
    (lambda m: m.detokenize([-1]), ValueError, "not -1"),
    (lambda m: m.rerank("a", ["b"]), ValueError, "this needs a reranker"),
    (pickle.dumps, TypeError, "cannot be pickled"),
    (lambda _: sprat.load("./absent.gguf"), sprat.Error, "absent.gguf"),
    (lambda _: sprat.load("./absent.gguf", quant="q9"), ValueError, "q4_k_m"),
    (lambda _: sprat.load("./absent.gguf", device="tpu"), ValueError, "tpu"),
    (lambda _: sprat.set_thread_count(0), ValueError, "from 1 to"),
]


@pytest.mark.parametrize(("mistake", "kind", "words"), MISTAKES)
def test_a_mistake_is_named(model, mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake(model)


def test_faults_of_a_model(llama_copy, caplog):
    from safetensors.torch import load_file, save_file

    with caplog.at_level(logging.WARNING, "sprat"):
        sprat.load(llama_copy, gpu_layers=1)
    assert "the device is the CPU" in caplog.text
    weights = load_file(llama_copy / "model.safetensors")
    weights["model.norm.weight"][0] = torch.inf
    save_file(weights, llama_copy / "changed")
    (llama_copy / "changed").replace(llama_copy / "model.safetensors")
    with pytest.raises(sprat.NumericError):
        list(sprat.load(llama_copy, quant="none").generate("a", stream=True))
    with pytest.raises(sprat.NumericError, match="an embedding that holds NaN"):
        sprat.load(llama_copy, quant="none").embed("a")
    (llama_copy / "model.safetensors").write_bytes(b"short")
    with pytest.raises(OSError, match="model.safetensors") as caught:
        sprat.load(llama_copy)
    assert type(pickle.loads(pickle.dumps(caught.value))) is sprat.FileError
    edit_json(llama_copy / "config.json", model_type="herring")
    with pytest.raises(sprat.UnsupportedError, match="herring"):
        sprat.load(llama_copy)


def test_the_examples_of_the_docs_run(smollm2):
    blocks = documented_python("python.md") + documented_python("../README.md")
    printed = python_output("\n".join(blocks))
    greedy = ("Once upon a time", "--raw", "-n", 32, "--temperature", 0)
    assert printed.startswith(output("run", smollm2, *greedy))


def test_the_package_runs_the_command_and_needs_only_numpy():
    assert python_output("from sprat.__main__ import main; main()", "--version") == output(
        "--version"
    )
    listing = "import sys; a = set(sys.modules); import {}; print(*set(sys.modules) - a)"
    for modules, expected in (
        ("sprat", {"sprat"}),
        ("sprat.ops, sprat.ctransformers", {"sprat", "numpy"}),
    ):
        roots = {name.partition(".")[0] for name in python_output(listing.format(modules)).split()}
        assert roots - sys.stdlib_module_names == expected
    assert output("--version").split()[1] == sprat.__version__
