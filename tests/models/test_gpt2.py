"""Tiny random GPT-2 folders against transformers."""

import numpy as np
import pytest
import torch
import transformers
from support.models import edit_json, load_reference, logits, reference_logits, save_random
from support.program import refusal

TOKENS = np.random.default_rng(0).integers(0, 258, 100).tolist()


def save(folder, dtype=torch.float32, **changes):
    settings = {"vocab_size": 258, "n_embd": 48, "n_head": 4, "n_layer": 2, "n_positions": 100}
    settings |= {"bos_token_id": 257, "eos_token_id": 257}
    return save_random(folder, transformers.GPT2Config(**settings, **changes), dtype)


@pytest.mark.parametrize(
    "changes",
    [{}, {"n_inner": 50, "tie_word_embeddings": False}, {"dtype": torch.float16}],
    ids=str,
)
def test_matches_transformers(tmp_path, changes):
    save(tmp_path, **changes)
    expected = reference_logits(load_reference(tmp_path), TOKENS)
    np.testing.assert_allclose(logits(tmp_path, TOKENS), expected, atol=1e-4)


def test_a_mechanism_that_is_not_implemented_is_refused(tmp_path):
    edit_json(save(tmp_path) / "config.json", scale_attn_by_inverse_layer_idx=True)
    assert "scale_attn_by_inverse_layer_idx is true" in refusal("run", tmp_path, "hi", "--raw")
