"""Every family on a GPU, against transformers: the emulated one, or SPRAT_TEST_DEVICE."""

import numpy as np
import pytest
import transformers
from support.families import FAMILIES, LENGTH, WINDOW
from support.family_models import (
    TOKENS,
    assert_matches,
    choosing_every_expert,
    draft_logits,
    save_family,
)
from support.models import load_reference, logits, reference_logits, save_random
from support.program import TEST_DEVICE
from support.tiers import tiered

# The emulator is too slow for all of them in the quick tier.
QUICK = {"gemma4_shared", "deepseek_v3"} if TEST_DEVICE == "emulated" else set(FAMILIES)
# Steps this small round nothing, given float weights and an f32 cache.
EXACT = {"device": TEST_DEVICE, "batch": 7}
COUNT = WINDOW + 5 if TEST_DEVICE == "emulated" else LENGTH


@pytest.mark.parametrize("name", tiered(FAMILIES, QUICK))
def test_small_steps_give_the_logits_of_transformers(saved, name):
    folder, expected = saved(name)
    assert_matches(FAMILIES[name], logits(folder, TOKENS[:COUNT], **EXACT), expected[:COUNT])


@pytest.mark.parametrize("name", tiered(FAMILIES, QUICK))
def test_a_whole_prompt_on_the_matrix_units_comes_close(tmp_path, name):
    expected = save_family(tmp_path, choosing_every_expert(FAMILIES[name]))
    found = logits(tmp_path, TOKENS[:COUNT], quant="f16", kv="f16", device=TEST_DEVICE)
    errors = np.abs(found - expected[:COUNT]).max(-1)
    assert np.median(errors) < 0.04
    assert errors.max() < 0.15


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("gemma4_shared", {"gpu_layers": 2}),  # they borrow caches that are on the CPU
        ("gemma4_moe", {"gpu_layers": 2, "cpu_experts": True, "mapped": True}),
    ],
)
def test_a_split_model_gives_them_too(saved, tmp_path, name, split):
    folder, expected = saved(name)
    found = logits(folder, TOKENS[:COUNT], env={"SPRAT_CACHE": tmp_path}, **EXACT, **split)
    assert_matches(FAMILIES[name], found, expected[:COUNT])


@pytest.mark.parametrize("split", [{}, {"gpu_layers": 1}])
def test_learned_positions_and_a_tied_output(tmp_path, split):
    config = transformers.GPT2Config(vocab_size=258, n_embd=48, n_head=4, n_layer=2)
    expected = reference_logits(load_reference(save_random(tmp_path, config)), TOKENS[:10])
    found = logits(tmp_path, TOKENS[:10], **EXACT, **split)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)


def test_mapped_weights_give_the_same_bits(saved, tmp_path):
    request = {"model": saved("gemma4_shared")[0], "tokens": TOKENS[:4], "quant": "q8_0", **EXACT}
    mapped = logits(**request, mapped=True, env={"SPRAT_CACHE": tmp_path})
    assert list(tmp_path.iterdir())
    np.testing.assert_array_equal(mapped, logits(**request))


@pytest.mark.parametrize("split", [{}, {"gpu_layers": 1}])
def test_the_draft_head_follows_its_formula(saved, split):
    name, length = "qwen3_5_multimodal", 8
    folder = saved(name)[0]
    found = logits(folder, TOKENS[:length], draft_head=True, rows=length - 1, **EXACT, **split)
    assert_matches(FAMILIES[name], found, draft_logits(folder, FAMILIES[name])[: length - 1])
