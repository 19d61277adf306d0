"""Tiny random Llama folders against transformers."""

import json

import numpy as np
import pytest
import torch
from support.models import (
    edit_json,
    llama_config,
    load_reference,
    load_tensors,
    logits,
    mean_kl_divergence,
    reference_logits,
    save_random,
    save_tensors,
)
from support.program import refusal

TOKENS = np.random.default_rng(0).integers(0, 258, 100).tolist()
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}


def assert_matches_transformers(folder):
    expected = reference_logits(load_reference(folder), TOKENS)
    np.testing.assert_allclose(logits(folder, TOKENS), expected, atol=1e-4)


def edit_tensors(folder, change):
    path = folder / "model.safetensors"
    tensors = load_tensors(path)
    change(tensors)
    save_tensors(path, tensors)


def refused(folder):
    return refusal("run", folder, "hi", "--raw")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"tie_word_embeddings": True, "num_key_value_heads": 1, "rms_norm_eps": 0.01},
        {"attention_bias": True, "mlp_bias": True, "hidden_act": "gelu_pytorch_tanh"},
        {"hidden_size": 36, "intermediate_size": 50, "head_dim": 22},
        {"rope_parameters": {"rope_type": "default", "rope_theta": 123456}},
        {"rope_parameters": {"rope_type": "linear", "rope_theta": 500, "factor": 3.0}},
        {"rope_parameters": {**LLAMA3, "rope_theta": 500}},
    ],
    ids=str,
)
def test_each_setting(tmp_path, changes):
    assert_matches_transformers(save_random(tmp_path, llama_config(**changes)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_shards_in_half_precision(tmp_path, dtype):
    save_random(tmp_path, llama_config(), dtype, max_shard_size="60KB")
    shards = sorted(tmp_path.glob("model-*.safetensors"))
    assert len(shards) > 2
    assert_matches_transformers(tmp_path)
    shards[1].unlink()
    assert f"{shards[1].name} is missing" in refused(tmp_path)


@pytest.mark.parametrize(("quant", "least", "most"), [("q8_0", 1e-6, 2e-3), ("q4_0", 2e-3, 0.2)])
def test_quantising_while_loading(tiny_llama, quant, least, most):
    exact = logits(tiny_llama, TOKENS)
    assert least < mean_kl_divergence(exact, logits(tiny_llama, TOKENS, quant)) < most


def test_a_quantised_cache_stays_close(tmp_path):
    save_random(tmp_path, llama_config(head_dim=80))
    exact = logits(tmp_path, TOKENS)
    assert 1e-7 < mean_kl_divergence(exact, logits(tmp_path, TOKENS, kv="q8_0")) < 1e-4


def test_rows_that_are_no_whole_blocks_stay_as_stored(tmp_path):
    save_random(tmp_path, llama_config(hidden_size=36, intermediate_size=50, head_dim=22))
    np.testing.assert_array_equal(logits(tmp_path, TOKENS, "q4_0"), logits(tmp_path, TOKENS))


def test_spellings_of_rope(llama_copy):
    def under(**settings):
        blank = {"rope_parameters": None, "rope_scaling": None, "rope_theta": None}
        edit_json(llama_copy / "config.json", **{**blank, **settings})
        return logits(llama_copy, TOKENS).tobytes()

    plain = {"rope_type": "default", "rope_theta": 123456}
    assert under() != under(rope_theta=123456) == under(rope_parameters=plain)
    assert under(rope_parameters=plain) == under(rope_parameters={"full_attention": plain})
    assert (
        under()
        != under(rope_scaling={"type": "linear", "factor": 2})
        == under(rope_scaling={"rope_type": "linear", "factor": 2.0})
        == under(rope_parameters={"rope_type": "linear", "factor": 2, "rope_theta": 1e4})
    )


def test_a_config_as_people_save_it(tiny_llama, llama_copy):
    path = llama_copy / "config.json"
    edit_json(path, hidden_size=64.0, head_dim=None, limits=[0.0, float("inf")], z=float("nan"))
    text = json.dumps(json.loads(path.read_text()), indent=2)
    path.write_bytes(("\ufeff" + text).replace("\n", "\r\n").encode())
    np.testing.assert_array_equal(logits(llama_copy, TOKENS), logits(tiny_llama, TOKENS))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "mamba"}, "'mamba', which sprat cannot run; choose one of deepseek_v2,"),
        ({"rope_parameters": {"rope_type": "zzz"}}, 'rope_parameters.rope_type is "zzz"'),
        ({"partial_rotary_factor": 0.5}, "partial_rotary_factor is 0.5"),
        ({"hidden_act": "relu2"}, 'hidden_act is "relu2"'),
        ({"quantization_config": {"quant_method": "fp8"}}, "fp8 weights"),
        ({"hidden_size": "64"}, 'hidden_size should be a whole number, not "64"'),
        ({"hidden_size": None}, "hidden_size should be a whole number, not null"),
        ({"num_attention_heads": 0}, "num_attention_heads should be from 1"),
        ({"num_key_value_heads": 3}, "cannot share 3 key heads"),
        ({"num_hidden_layers": 2**40}, "num_hidden_layers should be from 1"),
        ({"num_hidden_layers": 3}, "lacks the tensor model.layers.2.input_layernorm.weight"),
        ({"num_hidden_layers": 1}, "holds model.layers.1.input_layernorm.weight and 8 other"),
        ({"vocab_size": 300}, "embed_tokens.weight has the shape [258, 64], but"),
    ],
    ids=str,
)
def test_a_config_that_cannot_be_followed_is_refused_by_name(llama_copy, changes, message):
    edit_json(llama_copy / "config.json", **changes)
    assert message in refused(llama_copy)


def test_tying(llama_copy):
    edit_json(llama_copy / "config.json", tie_word_embeddings=True)
    assert_matches_transformers(llama_copy)  # a stored output matrix that differs wins

    def copy_embedding(tensors):
        tensors["lm_head.weight"] = tensors["model.embed_tokens.weight"].clone()

    edit_tensors(llama_copy, copy_embedding)
    with_copy = logits(llama_copy, TOKENS)
    edit_tensors(llama_copy, lambda tensors: tensors.pop("lm_head.weight"))
    np.testing.assert_array_equal(logits(llama_copy, TOKENS), with_copy)

    edit_json(llama_copy / "config.json", tie_word_embeddings=False)
    assert "lacks the tensor lm_head.weight" in refused(llama_copy)


@pytest.mark.parametrize("quant", ["none", "q8_0", "q4_0"])
def test_a_nan_in_the_weights_is_reported(llama_copy, quant):
    def spoil(tensors):
        tensors["model.layers.0.self_attn.k_proj.weight"][3, 5] = float("nan")

    edit_tensors(llama_copy, spoil)
    assert "nan" in refusal("run", llama_copy, "hi", "--raw", "--quant", quant)
