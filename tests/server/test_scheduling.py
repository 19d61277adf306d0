"""Batching, the prefix cache, preemption and cancellation."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.encoders import embed, save_encoder
from support.server import Server, response_of, user

TEXT = "/v1/completions"
ENDLESS = {"max_tokens": 99_000, "ignore_eos": True}


def cached(reply):
    return reply["usage"]["prompt_tokens_details"]["cached_tokens"]


def check_same_bits(model, length):
    seeded = {"prompt": list(range(40, 80)), "seed": 7, "logprobs": 3, "temperature": 1}
    seeded |= {"max_tokens": length, "ignore_eos": True}
    others = [seeded | {"prompt": [i + 1] * (20 + i), "seed": i} for i in range(15)]

    def among_others(server):
        connections = [server.begin(TEXT, **asked) for asked in [*others, seeded]]
        replies = [response_of(connection).json() for connection in connections]
        for connection in connections:
            connection.close()
        return replies[-1]

    with Server(model, "--context", 100, "--cached-contexts", 32) as server:
        alone, again = (server.answer(TEXT, **seeded) for _ in range(2))
        seeded["cache_salt"] = "another tenant"
        before = server.wait_until(choices_running=0)["steps_total"]
        crowded = among_others(server)
        counts = server.wait_until(choices_running=0)
        assert counts["steps_total"] - before < 12 * length
        assert counts["preemptions_total"] == 0
    with Server(model, "--context", 100, "--cached-contexts", 2, "--batch", 24) as server:
        # They start together, and the last is the first to lose its pages.
        prompts = [[1] * 40, [2] * 20, [3] * 8, seeded["prompt"]]
        squeezed = server.answer(TEXT, **seeded | {"prompt": prompts})
        assert server.wait_until(choices_running=0)["preemptions_total"] > 0
    assert [cached(reply) for reply in (alone, again, crowded)] == [0, 39, 0]
    assert (
        alone["choices"]
        == again["choices"]
        == crowded["choices"]
        == [squeezed["choices"][3] | {"index": 0}]
    )


@pytest.mark.parametrize("family", ["llama", "gemma3", "qwen3_5"])
def test_a_seeded_answer_is_the_same_however_it_is_scheduled(saved, family):
    check_same_bits(saved(family)[0], 55)


def test_real_model_answers_the_same_however_it_is_scheduled(smollm2):
    check_same_bits(smollm2, 30)


@pytest.mark.parametrize("family", ["llama", "gemma3", "qwen3_5"])
def test_later_turns_and_other_chats_reuse_the_cache(saved, family):
    folder = saved(family)[0]
    system = [{"role": "system", "content": "s" * 45}]
    with Server(folder, "--context", 100) as server:

        def ask(messages):
            return server.answer("/v1/chat/completions", messages=messages, max_tokens=8)

        first = ask([*system, *user("a")])
        second = ask([*system, *user("a"), {"role": "assistant", "content": "b"}, *user("c")])
        assert cached(second) >= first["usage"]["prompt_tokens"] - 1
        assert cached(ask([*system, *user("other")])) >= 45


def test_choices_and_simultaneous_requests_share_one_prefill(roomy_llama):
    with Server(roomy_llama, "--no-speculate") as server, ThreadPoolExecutor(4) as pool:
        asked = {"prompt": "x" * 3000, "n": 4, "max_tokens": 1}
        list(pool.map(lambda _: server.answer(TEXT, **asked), range(4)))
        assert server.wait_until(choices_running=0)["evaluated_tokens_total"] < 3000 + 16 * 33


def test_a_long_prompt_does_not_hold_up_an_answer(roomy_llama):
    with Server(roomy_llama, "--batch", 16) as server, server.begin(TEXT, prompt="x" * 90_000):
        server.wait_until(choices_running=1)
        with server.begin(TEXT, prompt="Hi", max_tokens=5) as short:
            assert response_of(short).status == 200
        assert server.metrics()["evaluated_tokens_total"] < 90_000


def test_a_request_with_many_choices_does_not_hold_up_a_later_one(roomy_llama):
    many = {"prompt": "Hi", "n": 128, "max_tokens": 500, "ignore_eos": True}
    with Server(roomy_llama, "--parallel", 2) as server, server.begin(TEXT, **many):
        server.wait_until(choices_running=2)
        server.answer(TEXT, prompt="Hi", max_tokens=1)
        assert server.metrics()["choices_waiting"] > 0


def test_many_texts_to_embed_do_not_hold_up_a_later_one(tmp_path):
    slow = save_encoder(tmp_path / "slow", "bert", intermediate_size=2048, num_hidden_layers=12)
    many = {"input": ["a " * 64] * 2048, "truncate": True}
    with Server(slow) as server, server.begin("/v1/embeddings", **many):
        server.wait_until(requests_open=1)
        # It is longer than all of those, so that it does not overtake them in the tokenizer.
        server.answer("/v1/embeddings", input="a " * 200_000, truncate=True)
        assert server.log().count("200 /v1/embeddings") == 1


def test_texts_that_take_several_turns_are_embedded_in_order(tmp_path):
    texts = [f"{'a ' * (i % 23)}the {'fish ' * (i % 19)}" for i in range(900)]
    with Server(embedder := save_encoder(tmp_path / "embedder", "bert")) as server:
        reply = server.answer("/v1/embeddings", input=texts)
    assert reply["usage"]["total_tokens"] > 2 * 8192
    found = np.float32([entry["embedding"] for entry in reply["data"]])
    assert np.array_equal(found, embed(embedder, texts=texts))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("prompt", ["decodes", "prefills " * 10_000], ids=["decode", "prefill"])
def test_a_client_that_leaves_stops_costing(roomy_llama, stream, prompt):
    with Server(roomy_llama, "--parallel", 1, "--cached-prompts", 0) as server:
        running = server.begin(TEXT, prompt=prompt, stream=stream, **ENDLESS)
        server.wait_until(choices_running=1)
        with server.begin(TEXT, prompt="queued", stream=stream, **ENDLESS):
            server.wait_until(choices_waiting=1)
        assert server.wait_until(choices_waiting=0, cancellations_total=1)["choices_running"] == 1
        running.close()
        steps = server.metrics()["steps_total"]
        counts = server.wait_until(choices_running=0, requests_open=0)
    assert counts["steps_total"] <= steps + 2  # the one under way may not have been counted
    assert counts["prompt_tokens_total"] == len(prompt)
    assert counts["cache_pages_free"] == counts["cache_pages"]


def test_speculation_changes_no_answer(tiny_llama):
    asked = {
        "prompt": "abcabcabcabc",
        "temperature": 0,
        "max_tokens": 100,
        "logprobs": 1,
        "ignore_eos": True,
    }
    answers, steps = [], []
    for options in (["--no-speculate"], [], ["--draft", tiny_llama]):
        with Server(tiny_llama, *options) as server:
            answers.append(server.answer(TEXT, **asked)["choices"])
            steps.append(server.wait_until(generated_tokens_total=100)["steps_total"])
    assert answers[0] == answers[1] == answers[2]
    assert steps[2] < steps[0] == 100
