"""OpenAI's own client, against the real program."""

import json
from typing import Literal

import numpy as np
import openai
import pydantic
import pytest
import torch
import transformers
from support.models import load_reference
from support.program import output
from support.server import Server, user

CAPITAL = user("What is the capital of France? Answer in one sentence.")
PARAMETERS = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 20}, "days": {"enum": [1, 2, 3]}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = {"name": "weather", "description": "The forecast", "parameters": PARAMETERS}
CHAT_TOOLS = [{"type": "function", "function": WEATHER}]
RESPONSE_TOOLS = [{"type": "function", **WEATHER}]
USAGE = {"include_usage": True}
CALLS = [{"city": "Zürich"}, {"city": "Oslo", "days": 2}]


class City(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=20)
    size: Literal["small", "large"]
    rivers: int = pydantic.Field(ge=0, le=9)


def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)


def chat(server, messages=CAPITAL, **options):
    options = {"model": "any", "temperature": 0, "max_tokens": 24} | options
    return client(server).chat.completions.create(messages=messages, **options)


def test_real_model_chats_as_the_run_command_does(real, smollm2):
    expected = output("run", smollm2, CAPITAL[0]["content"], "--temperature", 0, "--json")
    expected = json.loads(expected)
    reply = chat(real, max_tokens=100)
    assert "Paris" in reply.choices[0].message.content == expected["text"]
    assert reply.choices[0].finish_reason == "stop"
    assert reply.usage.completion_tokens == len(expected["tokens"])


def test_real_model_streams_what_it_answers_whole(real):
    options = {"model": "any", "messages": CAPITAL, "seed": 3, "n": 2, "max_tokens": 12}
    options |= {"logprobs": True, "top_logprobs": 2, "temperature": 1.5}
    whole = client(real).chat.completions.create(**options)
    with client(real).chat.completions.stream(**options, stream_options=USAGE) as stream:
        streamed = stream.until_done().current_completion_snapshot
    for one, other in zip(whole.choices, streamed.choices, strict=True):
        assert (one.message.content, one.logprobs) == (other.message.content, other.logprobs)
        assert (
            b"".join(bytes(x.bytes) for x in one.logprobs.content) == one.message.content.encode()
        )
    assert whole.choices[0].message.content != whole.choices[1].message.content
    assert streamed.usage.total_tokens == whole.usage.total_tokens
    assert streamed.usage.prompt_tokens_details.cached_tokens == whole.usage.prompt_tokens - 1


def test_real_model_obeys_stop_and_logit_bias(real):
    assert chat(real, stop=" is").choices[0].message.content == "The capital of France"
    [token] = real.answer("/tokenize", prompt=" fish", add_special_tokens=False)["tokens"]
    biased = chat(real, logit_bias={token: 100}, max_tokens=3).choices[0]
    assert (biased.message.content, biased.finish_reason) == (" fish" * 3, "length")


def test_real_model_fills_a_pydantic_model(real):
    messages = user("Describe Paris as JSON.")
    reply = client(real).chat.completions.parse(
        model="any", messages=messages, response_format=City
    )
    assert isinstance(reply.choices[0].message.parsed, City)
    response = client(real).responses.parse(model="any", input=messages, text_format=City)
    assert isinstance(response.output_parsed, City)


@pytest.mark.parametrize(
    "choice", ["required", {"type": "function", "function": {"name": "weather"}}]
)
def test_real_model_makes_a_required_call(real_with_tools, choice):
    options = {"tools": CHAT_TOOLS, "tool_choice": choice, "parallel_tool_calls": False}
    [reply] = chat(
        real_with_tools, user("Is it raining in Oslo?"), max_tokens=200, **options
    ).choices
    [call] = reply.message.tool_calls
    assert (reply.finish_reason, call.function.name) == ("tool_calls", "weather")
    arguments = json.loads(call.function.arguments)
    assert isinstance(arguments.pop("city"), str)
    assert arguments in ({}, {"days": 1}, {"days": 2}, {"days": 3})


def test_real_model_answers_a_response_whole_and_streamed(real):
    options = {"model": "any", "input": CAPITAL, "instructions": "Be brief.", "temperature": 0}
    whole = client(real).responses.create(**options)
    with client(real).responses.stream(**options) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        assert stream.get_final_response().output_text == "".join(deltas) == whole.output_text
    assert "Paris" in whole.output_text
    cut = client(real).responses.create(**options, max_output_tokens=2)
    assert (cut.status, cut.incomplete_details.reason) == ("incomplete", "max_output_tokens")


def test_calls_and_reasoning_stream_and_can_be_sent_back(scripted):
    options = {"model": "any", "messages": CAPITAL, "tools": CHAT_TOOLS, "temperature": 0}
    with client(scripted).chat.completions.stream(**options, stream_options=USAGE) as stream:
        streamed = stream.get_final_completion()
    for reply in (streamed, client(scripted).chat.completions.create(**options)):
        message = reply.choices[0].message
        assert reply.choices[0].finish_reason == "tool_calls"
        assert (message.reasoning_content, message.content) == (
            "Two cities, so two calls.",
            "Let me look.",
        )
        assert [json.loads(call.function.arguments) for call in message.tool_calls] == CALLS
        assert len({call.id for call in message.tool_calls}) == 2
        results = [
            {"role": "tool", "tool_call_id": x.id, "content": "Dry"} for x in message.tool_calls
        ]
        again = chat(scripted, [*CAPITAL, message, *results], tools=CHAT_TOOLS)
        assert again.usage.prompt_tokens_details.cached_tokens >= reply.usage.prompt_tokens


def test_a_response_has_items_that_can_be_sent_back(scripted):
    options = {"model": "any", "tools": RESPONSE_TOOLS, "temperature": 0}
    with client(scripted).responses.stream(input=CAPITAL, **options) as stream:
        response = stream.get_final_response()
    assert [x.type for x in response.output] == ["reasoning", "message", *["function_call"] * 2]
    assert response.output[0].content[0].text == "Two cities, so two calls."
    assert [json.loads(item.arguments) for item in response.output[2:]] == CALLS

    results = [
        {"type": "function_call_output", "call_id": x.call_id, "output": "Dry"}
        for x in response.output[2:]
    ]
    again = client(scripted).responses.create(
        input=[*CAPITAL, *response.output, *results], **options
    )
    first = chat(scripted, tools=CHAT_TOOLS).choices[0].message
    results = [{"role": "tool", "tool_call_id": x.id, "content": "Dry"} for x in first.tool_calls]
    same = chat(scripted, [*CAPITAL, first, *results], tools=CHAT_TOOLS).usage
    assert (
        same.prompt_tokens
        == again.usage.input_tokens
        == same.prompt_tokens_details.cached_tokens + 1
    )


def test_hosted_tools_are_left_out_and_namespaces_flattened(scripted):
    tools = [
        {"type": "web_search"},
        {"type": "namespace", "name": "sky", "description": "", "tools": RESPONSE_TOOLS},
    ]
    raw = client(scripted).responses.with_raw_response.create(
        model="any",
        input="Hi",
        tools=tools,
        tool_choice="required",
        parallel_tool_calls=False,
        temperature=0,
        reasoning={"effort": "none"},
        max_output_tokens=500,
    )
    assert raw.headers["X-Sprat-Ignored-Tools"] == "web_search"
    assert "left out the tools web_search" in scripted.log()
    call = raw.parse().output[-1]
    assert (call.namespace, call.name) == ("sky", "weather")


@pytest.mark.filterwarnings("ignore:deprecated")
def test_echoed_log_probabilities_are_those_of_transformers(tiny_llama):
    text = "Sprats swim in shoals."
    tokens = transformers.AutoTokenizer.from_pretrained(tiny_llama).encode(text)
    with torch.no_grad():
        expected = load_reference(tiny_llama)(torch.tensor([tokens])).logits[0].log_softmax(-1)
    with Server(tiny_llama, "--quant", "none", "--kv", "f32", "--batch", 8) as server:
        options = {"model": "any", "echo": True, "logprobs": 1, "max_tokens": 0}
        reply = client(server).completions.create(prompt=[tokens, tokens[:1]], **options)
        chunks = list(client(server).completions.create(prompt=text, stream=True, **options))
    scores = reply.choices[0].logprobs
    assert reply.choices[0].text == "".join(scores.tokens) == chunks[0].choices[0].text == text
    assert scores == chunks[0].choices[0].logprobs
    assert scores.text_offset == list(range(len(text)))
    assert scores.token_logprobs[0] is None
    np.testing.assert_allclose(
        scores.token_logprobs[1:], expected[range(len(tokens) - 1), tokens[1:]], atol=1e-4
    )
    best = [max(row.values()) for row in scores.top_logprobs[1:]]
    np.testing.assert_allclose(best, expected[:-1].max(-1).values, atol=1e-4)
    assert reply.choices[1].logprobs.token_logprobs == [None]


def test_mistakes_raise_the_client_s_own_errors(tiny):
    with pytest.raises(openai.BadRequestError) as overflow:
        chat(tiny, user("x" * 200), stream=True)
    assert (overflow.value.code, overflow.value.param) == ("context_length_exceeded", "messages")
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        client(tiny).responses.create(model="any", input="Hi", previous_response_id="resp_1")
    assert client(tiny).models.retrieve("any/name").id == client(tiny).models.list().data[0].id
