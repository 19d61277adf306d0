"""--kv tq4: its size, what it loses, and where it runs."""

import json

import numpy as np
import pytest
from support.models import llama_config, logits, mean_kl_divergence, save_random
from support.program import TEST_DEVICE, output, refusal
from support.rounded_cache import PLAIN_ROUNDINGS, perplexities

TOKENS = list(range(7, 103))


@pytest.mark.parametrize(("head_size", "share"), [(32, 18 / 64), (64, 34 / 128), (80, 42 / 160)])
def test_it_takes_under_three_tenths_of_f16_and_stays_near_it(tmp_path, head_size, share):
    model = save_random(tmp_path / "model", llama_config(head_dim=head_size))
    found, sizes = {}, {}
    for kv in ("f16", "tq4"):
        found[kv] = logits(model, TOKENS, kv=kv, report=str(tmp_path / "report"))
        sizes[kv] = json.loads((tmp_path / "report").read_text())["cache_bytes"]
    assert sizes["tq4"] / sizes["f16"] == share
    unrelated = mean_kl_divergence(found["f16"], np.roll(found["f16"], 1, 0))
    assert 0 < mean_kl_divergence(found["f16"], found["tq4"]) < unrelated / 15


def test_a_gpu_refuses_it_by_name(tiny_llama):
    command = ["run", tiny_llama, "Hi", "--raw", "-n", 4, "--kv", "tq4", "--json"]
    assert json.loads(output(*command))["tokens"]
    assert "tq4 cache runs only on the CPU" in refusal(*command, "--device", TEST_DEVICE)


@pytest.mark.slow
def test_it_loses_less_than_plain_rounding(smollm2, test_data):
    text = test_data / "text" / "wikitext-2-test.txt"
    plain = perplexities(smollm2, text, 4, PLAIN_ROUNDINGS)
    flags = ["--context", 512, "--chunks", 4, "--kv", "tq4", "--json"]
    ours = json.loads(output("perplexity", smollm2, text, *flags))
    assert ours["perplexity"] < min(perplexity for perplexity, _ in plain.values())
