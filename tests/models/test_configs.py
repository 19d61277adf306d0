"""config.json as people really have it, for every family."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from support.families import FAMILIES
from support.family_models import TOKENS
from support.models import edit_json, load_reference, logits, reference_logits
from support.program import output, refusal


def as_floats(value):
    if isinstance(value, dict):
        return {key: as_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_floats(item) for item in value]
    return float(value) if type(value) is int else value


def as_neox_first_had_it(settings):
    settings["rotary_pct"] = settings.pop("partial_rotary_factor")
    settings["rotary_emb_base"] = settings.pop("rope_theta")


def as_falcon_first_had_it(settings):
    settings["n_layer"] = settings.pop("num_hidden_layers")
    settings["n_head"] = settings.pop("num_attention_heads")
    settings["model_type"] = "RefinedWebModel"
    groups = settings.pop("num_kv_heads")
    if settings.pop("new_decoder_architecture"):
        settings |= {"model_type": "RefinedWeb", "n_head_kv": groups}


def as_transformers_4_wrote_it(settings, family):
    """Gemma 4 came after it, and has only the new spelling. GPT-J's RoPE never had another."""
    settings = dict(settings)
    settings["torch_dtype"] = settings.pop("dtype", None)
    if settings["model_type"].startswith("gemma4") or "rope_parameters" not in settings:
        return settings
    rope = settings.pop("rope_parameters")
    if "full_attention" in rope:
        settings["rope_local_base_freq"] = rope["sliding_attention"]["rope_theta"]
        rope = rope["full_attention"]
    for key in ("rope_theta", "partial_rotary_factor"):
        if key in rope:
            settings[key] = rope.pop(key)
    rope["type"] = rope.pop("rope_type").replace("longrope", "su")
    settings["rope_scaling"] = None if rope["type"] == "default" else rope
    if "layer_types" not in family.settings:
        settings.pop("layer_types", None)  # the family's own rule gives the same
    if settings["model_type"] == "qwen3_moe":
        settings["num_experts"] = settings.pop("num_local_experts")
    if settings["model_type"] == "gpt_neox":
        as_neox_first_had_it(settings)
    if settings["model_type"] == "falcon":
        as_falcon_first_had_it(settings)
    return settings


@pytest.mark.parametrize("name", FAMILIES)
def test_an_old_and_untidy_config_gives_the_same_bits(saved, tmp_path, name):
    folder = shutil.copytree(saved(name)[0], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    text = as_transformers_4_wrote_it(config.get("text_config", config), FAMILIES[name])
    text = {"quantization_config": None, "mlp_bias": None, "head_dim": None} | text
    config = config | {"text_config": text} if "text_config" in config else text
    written = "\ufeff" + json.dumps(as_floats(config), indent="\t") + "\n"
    (folder / "config.json").write_bytes(written.replace("\n", "\r\n").encode())
    np.testing.assert_array_equal(logits(folder, TOKENS), logits(saved(name)[0], TOKENS))


def test_yarn_as_a_model_card_adds_it_lengthens_the_context(llama_copy):
    asked = ["run", llama_copy, "hi", "--raw", "-n", "1", "--context"]
    yarn = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
    edit_json(llama_copy / "config.json", rope_scaling=yarn)
    output(*asked, "512")
    assert "longer than the model's 512" in refusal(*asked, "513")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("deepseek_v2", "scoring_func", "sigmoid"),
        ("deepseek_v3", "scoring_func", "softmax"),
        ("deepseek_v3", "topk_method", "greedy"),
        ("falcon_7b", "activation", "relu"),
        ("falcon_7b", "apply_residual_connection_post_layernorm", True),
        ("falcon_7b", "num_ln_in_parallel_attn", 2),
        ("falcon_40b", "parallel_attn", False),
        ("gpt_bigcode", "scale_attn_weights", False),
        ("gpt_neox", "rope_scaling.type", "dynamic"),
        ("gptj", "rotary_dim", 18),
        ("mpt", "attn_config.alibi", False),
        ("mpt", "attn_config.attn_type", "sparse"),
        ("mpt", "attn_config.prefix_lm", True),
        ("mpt", "attn_config.qk_ln", True),
        ("mpt", "attn_config.sliding_window_size", 16),
        ("mpt", "ffn_config.ffn_type", "mptglu"),
        ("mpt", "logit_scale", "inv_sqrt_d_model"),
        ("mpt", "no_bias", False),
        ("mpt", "norm_type", "rmsnorm"),
    ],
)
def test_a_setting_that_is_not_applied_is_refused(saved, tmp_path, name, key, value):
    folder = shutil.copytree(saved(name)[0], tmp_path / "model")
    outer, _, inner = key.partition(".")
    edit_json(folder / "config.json", **{outer: {inner: value} if inner else value})
    assert key in refusal("run", folder, "hi")


@pytest.mark.parametrize(
    ("groups", "attention"),
    [
        (1, {"attn_type": "multiquery_attention"}),
        (2, {"attn_type": "grouped_query_attention", "kv_n_heads": 2}),
    ],
)
def test_mosaics_config_may_share_heads(saved, tmp_path, groups, attention):
    """transformers cannot, so it gets the same model with each key and value head repeated."""
    folder = shutil.copytree(saved("replit")[0], tmp_path / "model")
    model = load_reference(folder)
    tensors = load_file(folder / "model.safetensors")
    for index, block in enumerate(model.transformer.blocks):
        queries, keys_and_values = block.attn.Wqkv.weight.data.split([96, 192])
        heads = keys_and_values.view(2, groups, -1, 24, 96)
        heads.copy_(heads[:, :, :1].clone())
        shared = torch.cat([queries, heads[:, :, 0].reshape(-1, 96)])
        tensors[f"transformer.blocks.{index}.attn.Wqkv.weight"] = shared
    save_file(tensors, folder / "model.safetensors")
    edit_json(
        folder / "config.json",
        drop=["layer_norm_epsilon", "tie_word_embeddings"],
        attn_config={"alibi": True, "attn_impl": "triton", "sliding_window_size": -1, **attention},
        ffn_config={"ffn_type": "mptmlp"},
        init_config={"name": "kaiming_normal_"},
    )
    output("quantize", folder, tmp_path / "m.gguf", "--type", "f32")
    for path in (folder, tmp_path / "m.gguf"):
        np.testing.assert_allclose(logits(path, TOKENS), reference_logits(model, TOKENS), atol=1e-3)


def test_inspect_says_how_to_convert_a_pickle(llama_copy):
    (llama_copy / "model.safetensors").rename(llama_copy / "pytorch_model.bin")
    assert "save_pretrained" in refusal("inspect", llama_copy)


def test_suppressed_tokens_are_never_chosen(llama_copy):
    def chosen(model):
        greedy = ["--temperature", "0", "--ignore-eos", "-n", "30"]
        return set(json.loads(output("run", model, "hi", "--raw", "--json", *greedy))["tokens"])

    favourites = chosen(llama_copy)
    edit_json(llama_copy / "generation_config.json", suppress_tokens=sorted(favourites))
    output("quantize", llama_copy, llama_copy / "m.gguf", "--type", "f32")
    assert not favourites & (chosen(llama_copy) | chosen(llama_copy / "m.gguf"))
