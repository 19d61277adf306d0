"""One model under several names, each with its own adapter, through OpenAI's client."""

import numpy as np
import openai
import pytest
import torch
from support.adapters import adapt_folder
from support.encoders import save_encoder
from support.models import EXACT, load_reference, reference_logits
from support.program import TEST_DEVICE, refusal
from support.server import Server, user

PROMPT = list(range(30, 110))  # more than two pages
NAMES = ("roomy", "sql", "poems")

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")


@pytest.fixture(scope="module")
def adapters(roomy_llama, tmp_path_factory):
    """The command's arguments, and the model that each name should reach."""
    folder = tmp_path_factory.mktemp("adapters")
    references = {
        "roomy": load_reference(roomy_llama),
        "sql": adapt_folder(roomy_llama, folder / "a"),
        "poems": adapt_folder(roomy_llama, folder / "b", seed=1, target_modules=["k_proj"]),
    }
    loras = ["--lora", f"sql={folder / 'a'}", "--lora", f"poems={folder / 'b'}"]
    return [roomy_llama, *EXACT, *loras], references


def client_of(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)


def complete(client, name, prompt=PROMPT, count=4):
    return client.completions.create(
        model=name,
        prompt=prompt,
        max_tokens=count,
        temperature=0,
        logprobs=0,
        extra_body={"ignore_eos": True},
    )


def logprobs(completion):
    return completion.choices[0].logprobs.token_logprobs


def greedy_logprobs(model, prompt, count=4):
    tokens, chosen = list(prompt), []
    for _ in range(count):
        best = torch.tensor(reference_logits(model, tokens)[-1]).log_softmax(-1).max(-1)
        tokens.append(best.indices.item())
        chosen.append(best.values.item())
    return chosen


def test_each_name_has_its_adapter_and_its_own_cache(adapters):
    arguments, references = adapters
    with Server(*arguments) as server, client_of(server) as client:
        listed = [(model.id, model.to_dict().get("parent")) for model in client.models.list()]
        assert listed == [("roomy", None), ("sql", "roomy"), ("poems", "roomy")]
        for cached in (0, len(PROMPT) - 1):
            for name in NAMES:
                completion = complete(client, name)
                assert completion.model == name
                assert completion.usage.prompt_tokens_details.cached_tokens == cached
                expected = greedy_logprobs(references[name], PROMPT)
                np.testing.assert_allclose(logprobs(completion), expected, atol=1e-4)
        assert server.metrics()["generated_tokens_total"] <= 24  # counted once, not for each name

        chats = [
            client.chat.completions.create(
                model=name, messages=user("Hi"), max_tokens=1, temperature=0, logprobs=True
            )
            for name in NAMES
        ]
        assert len({chat.choices[0].logprobs.content[0].logprob for chat in chats}) == 3
        with pytest.raises(openai.NotFoundError, match="roomy, sql, poems"):
            complete(client, "prose")


def test_different_adapters_share_steps_and_keep_their_bits(adapters):
    with Server(*adapters[0], "--no-speculate", "--context", 100_000) as server:
        with client_of(server) as client:
            alone = [logprobs(complete(client, name, PROMPT[::-1])) for name in NAMES[1:]]
            endless = {"prompt": PROMPT, "max_tokens": 99_000, "ignore_eos": True}
            with (
                server.begin("/v1/completions", model="roomy", **endless),
                server.begin("/v1/completions", model="sql", **endless),
            ):
                server.wait_until(choices_running=2)
                assert [
                    logprobs(complete(client, name, PROMPT[::-1])) for name in NAMES[1:]
                ] == alone
                # Neither of those that run lends its pages to a third adapter.
                assert complete(client, "poems").usage.prompt_tokens_details.cached_tokens == 0
                # A reply can arrive before the counts of its last step are published.
                before = server.wait_until(choices_running=2)
                complete(client, "poems", [1], count=20)
                after = server.wait_until(choices_running=2)
        steps = after["steps_total"] - before["steps_total"]
        assert after["evaluated_tokens_total"] - before["evaluated_tokens_total"] == 2 * steps + 20


def test_a_gpu_replays_no_step_for_the_wrong_adapter(adapters):
    arguments, references = adapters
    with Server(*arguments, "--device", TEST_DEVICE) as server, client_of(server) as client:
        for name in NAMES:
            found = logprobs(complete(client, name, PROMPT[:2]))
            np.testing.assert_allclose(
                found, greedy_logprobs(references[name], PROMPT[:2]), atol=1e-4
            )


def test_bad_arguments(roomy_llama, tmp_path):
    def error(*arguments):
        return refusal("serve", *arguments, "--port", 0)

    for value in ("folder", "=folder", "name="):
        assert "NAME=DIR" in error(roomy_llama, "--lora", value)
    assert "both be called roomy" in error(roomy_llama, "--lora", "roomy=a")
    assert "both be called x" in error(roomy_llama, "--lora", "x=a", "--lora", "x=b")
    assert "generates text" in error(save_encoder(tmp_path, "bert"), "--lora", "x=a")
