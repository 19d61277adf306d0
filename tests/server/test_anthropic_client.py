"""Anthropic's own client, against the real program."""

import anthropic
import pytest
from support.server import user

CAPITAL = user("What is the capital of France? Answer in one sentence.")
SCHEMA = {"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}}
SCHEMA |= {"required": ["city"], "additionalProperties": False}
TOOLS = [{"name": "weather", "description": "The forecast", "input_schema": SCHEMA}]
GREEDY = {"model": "any", "max_tokens": 100, "extra_body": {"temperature": 0}}


def messages(server):
    return anthropic.Anthropic(base_url=server.url, api_key="unused", max_retries=0).messages


def prompt_tokens(message):
    return message.usage.input_tokens + message.usage.cache_read_input_tokens


def test_real_model_answers_whole_and_streamed(real):
    asked = {"messages": CAPITAL, "system": "Be brief."}
    whole = messages(real).create(**asked, **GREEDY)
    with messages(real).stream(**asked, **GREEDY) as stream:
        assert "Paris" in "".join(stream.text_stream) == whole.content[0].text
        streamed = stream.get_final_message()
    assert (whole.stop_reason, streamed.stop_reason) == ("end_turn", "end_turn")
    assert (streamed.usage.input_tokens, streamed.usage.output_tokens) == (
        1,
        whole.usage.output_tokens,
    )
    assert messages(real).count_tokens(model="any", **asked).input_tokens == prompt_tokens(whole)


def test_real_model_says_why_it_stopped_and_continues_a_prefill(real):
    stopped = messages(real).create(messages=CAPITAL, stop_sequences=["xyz", " is"], **GREEDY)
    assert (stopped.stop_reason, stopped.stop_sequence) == ("stop_sequence", " is")
    begun = [*CAPITAL, {"role": "assistant", "content": "The capital of France is"}]
    rest = messages(real).create(messages=begun, **GREEDY | {"max_tokens": 1})
    assert (rest.content[0].text, rest.stop_reason) == (" Paris", "max_tokens")


def test_real_model_makes_a_required_call(real_with_tools):
    choice = {"type": "any", "disable_parallel_tool_use": True}
    asked = user("Is it raining in Oslo?")
    reply = messages(real_with_tools).create(
        messages=asked, tools=TOOLS, tool_choice=choice, **GREEDY
    )
    assert (reply.stop_reason, reply.content[-1].name) == ("tool_use", "weather")
    assert list(reply.content[-1].input) == ["city"]


def test_blocks_stream_and_can_be_sent_back(scripted):
    with messages(scripted).stream(messages=CAPITAL, tools=TOOLS, **GREEDY) as stream:
        streamed = stream.get_final_message()
    for reply in (streamed, messages(scripted).create(messages=CAPITAL, tools=TOOLS, **GREEDY)):
        thinking, text, *calls = reply.content
        assert (thinking.thinking, text.text) == ("Two cities, so two calls.", "Let me look.")
        assert [call.input for call in calls] == [{"city": "Zürich"}, {"city": "Oslo", "days": 2}]
        results = [{"type": "tool_result", "tool_use_id": x.id, "content": "Dry"} for x in calls]
        history = [*CAPITAL, {"role": "assistant", "content": reply.content}, *user(results)]
        again = messages(scripted).create(messages=history, tools=TOOLS, **GREEDY)
        assert again.usage.cache_read_input_tokens >= prompt_tokens(reply)


def test_a_billing_line_does_not_defeat_the_cache(scripted):
    for serial in (1, 2):
        lines = [f"x-anthropic-billing-header: cch={serial};", "You are an agent."]
        system = [
            {"type": "text", "text": x, "cache_control": {"type": "ephemeral"}} for x in lines
        ]
        reply = messages(scripted).create(messages=CAPITAL, system=system, **GREEDY)
    assert reply.usage.input_tokens == 1


def test_mistakes_have_the_protocol_s_shape(tiny):
    image = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
    with pytest.raises(anthropic.BadRequestError) as raised:
        messages(tiny).create(messages=user([image]), **GREEDY)
    assert raised.value.body["type"] == "error"
    assert raised.value.body["error"]["type"] == "invalid_request_error"
    assert "messages[0].content[0].type" in raised.value.body["error"]["message"]
