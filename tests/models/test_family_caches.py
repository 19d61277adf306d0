"""On every family: the same bits however the work is divided, and no work done twice."""

import functools
import json
import re
import shutil

import numpy as np
import pytest
from support.families import FAMILIES
from support.family_models import TOKENS
from support.models import EXACT, logits
from support.program import run

# A reply begins with <think>, which is gone once it is an earlier turn.
DROPS_REASONING = (
    "{% for m in messages %}[{{ m.role[0] }}]{{ m.content }}<|end|>{% endfor %}[a]<think>"
)


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(
    ("quant", "kv"),
    [("none", "f32"), ("q8_0", "f16"), pytest.param("none", "tq4", marks=pytest.mark.slow)],
)
def test_threads_batches_and_mates_change_no_bit(saved, name, quant, kv):
    under = functools.partial(logits, saved(name)[0], TOKENS, quant, kv)
    plain = under(threads=1)
    assert np.isfinite(plain).all()
    mates = [TOKENS[::-1], TOKENS[:70], TOKENS[5:8]]
    for request in ({"threads": 3}, {"batch": 1}, {"batch": 7}, {"batch": 33, "mates": mates}):
        np.testing.assert_array_equal(under(**{"threads": 1} | request), plain, str(request))


@pytest.mark.parametrize("name", FAMILIES)
def test_speculation_changes_no_token(saved, tiny_llama, name):
    folder = saved(name)[0]

    def generate(*source):
        prompt = "sprats swim, sprats swim, sprats"
        greedy = ["--temperature", "0", "--ignore-eos", "-n", "60"]
        process = run("run", folder, prompt, "--raw", "--json", *EXACT, *greedy, *source)
        assert process.returncode == 0, process.stderr
        guessed = re.search(r"(\d+) guessed ahead", process.stderr)
        return json.loads(process.stdout)["tokens"], int(guessed[1]) if guessed else 0

    plain, _ = generate("--no-speculate")
    assert len(plain) == 60
    assert generate()[0] == plain  # from repeated text, or the model's own draft head
    assert generate("--draft", tiny_llama)[0] == plain  # nearly every guess is rolled back
    tokens, guessed = generate("--draft", folder)
    assert tokens == plain
    assert guessed >= 20


@pytest.mark.parametrize("name", FAMILIES)
def test_a_cache_hit_changes_no_bit(saved, tmp_path, name):
    folder, shared, report = saved(name)[0], 23, tmp_path / "report.json"
    earlier = TOKENS[:shared] + [(token + 1) % 258 for token in TOKENS[shared:]]
    request = {"earlier": earlier, "rows": len(TOKENS) - shared, "batch": 16, "report": str(report)}
    expected = logits(folder, TOKENS)[shared:]
    np.testing.assert_array_equal(logits(folder, TOKENS, **request), expected)
    np.testing.assert_array_equal(logits(folder, TOKENS, marked=True, **request), expected)
    assert json.loads(report.read_text())["evaluated"] == 2 * len(TOKENS) - shared


@pytest.mark.parametrize("name", FAMILIES)
def test_a_third_turn_evaluates_only_what_is_new(saved, terminal, tmp_path, name):
    folder = shutil.copytree(saved(name)[0], tmp_path / "model")
    (folder / "chat_template.jinja").write_text(DROPS_REASONING)
    terminal.start(folder, "--temperature", "0", "--ignore-eos", "-n", "45")

    def read_and_cached(message):
        terminal.enter(message)
        found = terminal.wait_for(r"read (\d+) at \d+ tokens/s(?:, (\d+) cached)?.*\s+>>>\Z")
        return int(found[1]), int(found[2] or 0)

    first, second, third = map(read_and_cached, ["how do sprats swim?", "and herring?", "thanks"])
    assert second[1] == sum(first) - len("<think>")
    assert third[1] == sum(second) - len("<think>")


# How many numbers the layers that see everything keep for a token: heads, their size, K and V.
@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("mistral", 0),
        ("phi3_short", 0),
        ("gemma2", 2 * 32 * 2),
        ("gemma3", 2 * 32 * 2),
        ("gpt_oss", 2 * 32 * 2),
        ("qwen2_window", 2 * 16 * 2),
        ("gemma4_shared", 2 * (2 * 64 * 2)),
        ("qwen3_5", 2 * 64 * 2),
        ("lfm2", 2 * 16 * 2),
        ("falcon_7b", 2 * (1 * 16 * 2)),
        ("deepseek_v3", 3 * (64 + 16)),
    ],
)
def test_memory_grows_only_in_layers_that_see_everything(saved, tmp_path, name, numbers):
    def cache_bytes(length):
        report = tmp_path / "report.json"
        logits(saved(name)[0], (TOKENS * 3)[:length], batch=16, report=str(report))
        return json.loads(report.read_text())["cache_bytes"]

    assert cache_bytes(256) - cache_bytes(128) == 128 * numbers * 4
