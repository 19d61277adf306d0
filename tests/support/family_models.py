"""Builds the random models that families.py describes, and takes transformers' logits of them."""

import copy
import dataclasses
import functools
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import transformers
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

from support.families import LENGTH
from support.models import (
    edit_json,
    load_tensors,
    mean_kl_divergence,
    reference_logits,
    save_byte_tokenizer,
    save_tensors,
)

TOKENS = np.random.default_rng(0).integers(0, 258, LENGTH).tolist()
# Scores closer than this could change places when sums are taken in another order.
LEAST_ROUTING_GAP = 2e-5


def spread(model_type, name, tensor):
    """A tensor's mean and deviation: products keep their input's size, and factors are near 1."""
    if "embed_tokens" in name or "lm_head" in name:
        return 0, 0.15
    if name.endswith("A_log"):
        return -2, 1  # memories of one token to dozens
    if name.endswith("sinks"):
        return 2, 1
    if name.endswith(("e_score_correction_bias", "expert_bias")):
        return 0, 0.1
    if name.endswith("bias"):
        return 0, 0.3
    if model_type == "gpt_oss" and ".experts." in name:  # loud enough to reach the clamp
        return 0, 0.35 if "gate_up" in name else 0.02
    if model_type.startswith("gemma4") and "q_norm" in name:  # nothing else scales its scores
        return 0.3, 0.1
    if name.endswith(("model.norm.weight", "ln_f.weight", "norm_f.weight")):
        # Mixed signs, or a tied model repeats its input.
        return tensor.mean().item() - 1, 1
    if tensor.dim() > 1:
        return 0, tensor.shape[-1] ** -0.5
    return tensor.mean().item(), 0.25  # a norm starts at 0 where the model adds 1 to it


def follow_mpt_config(model):
    """Applies two settings that transformers reads and then ignores."""
    config, decoder = model.config, model.transformer
    decoder.build_mpt_alibi_tensor = functools.partial(
        decoder.build_mpt_alibi_tensor, alibi_bias_max=config.attn_config.alibi_bias_max
    )
    hidden = config.expansion_ratio * config.d_model
    for block in decoder.blocks:
        block.ffn.up_proj = torch.nn.Linear(config.d_model, hidden, bias=False)
        block.ffn.down_proj = torch.nn.Linear(hidden, config.d_model, bias=False)


def random_model(family, **changes):
    settings = copy.deepcopy(family.settings | changes)
    settings.pop("quantization_config", None)
    if family.wrapper is None:
        maker = transformers.AutoModelForCausalLM
    else:
        maker = transformers.AutoModelForImageTextToText
        settings = {"text_config": settings, **copy.deepcopy(family.wrapper)}
    config = transformers.AutoConfig.for_model(family.model_type, **settings)
    # The fused attention leaves out Gemma 2's soft cap.
    model = maker.from_config(config, attn_implementation="eager").eval()
    if family.model_type == "mpt":
        follow_mpt_config(model)
    for name, tensor in model.state_dict().items():
        if tensor.dim() > 0:
            tensor.normal_(*spread(family.model_type, name, tensor))
    return model


def pack_experts(model):
    """Gives gpt-oss random MXFP4 experts; returns the tensors that stand for the float ones."""
    packed = {}
    for name, tensor in model.state_dict().items():
        if name.endswith(("experts.gate_up_proj", "experts.down_proj")):
            experts, inputs, outputs = tensor.shape
            shape = (experts, outputs, inputs // 32)
            least = 122 if "gate_up" in name else 118
            blocks = torch.randint(256, (*shape, 16), dtype=torch.uint8)
            scales = torch.randint(least, least + 4, shape, dtype=torch.uint8)
            tensor.copy_(convert_moe_packed_tensors(blocks, scales, dtype=torch.float32))
            packed |= {name: None, f"{name}_blocks": blocks, f"{name}_scales": scales}
    return packed


def draft_head(family):
    """Qwen3.5's mtp.* tensors, which transformers lacks: a model of one layer lends them."""
    lender = random_model(family, num_hidden_layers=1, layer_types=["full_attention"])
    with tempfile.TemporaryDirectory() as folder:
        lender.save_pretrained(folder)
        lent = load_tensors(Path(folder) / "model.safetensors")
    prefix = "model.language_model."
    kept = (f"{prefix}layers.", f"{prefix}norm.")
    head = {name.replace(prefix, "mtp."): lent[name] for name in lent if name.startswith(kept)}
    width = family.settings["hidden_size"]
    head["mtp.fc.weight"] = torch.randn(width, 2 * width) * (2 * width) ** -0.5
    for name in ("embedding", "hidden"):
        head[f"mtp.pre_fc_norm_{name}.weight"] = torch.randn(width) * 0.25
    return head


def draft_logits(folder, family):
    """The head's guesses after each of TOKENS but the first, from transformers' own layers."""
    tensors = load_tensors(folder / "model.safetensors")
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder).eval()
    decoder = model.model.language_model
    lender = random_model(family, num_hidden_layers=1, layer_types=["full_attention"])
    with tempfile.TemporaryDirectory() as scratch:
        lender.save_pretrained(scratch)
        path = Path(scratch) / "model.safetensors"
        lent = load_tensors(path)
        for name in lent:
            lent[name] = tensors.get(name.replace("model.language_model.", "mtp."), lent[name])
        save_tensors(path, lent)
        head = type(lender).from_pretrained(scratch).eval().model.language_model

    def normed(values, name):
        scale = 1 + tensors[f"mtp.pre_fc_norm_{name}.weight"]
        return torch.nn.functional.rms_norm(values, scale.shape, scale, decoder.config.rms_norm_eps)

    with torch.no_grad():
        tokens = torch.tensor([TOKENS])
        embedding = normed(decoder.embed_tokens(tokens[:, 1:]), "embedding")
        hidden = normed(decoder(tokens[:, :-1]).last_hidden_state, "hidden")
        inputs = torch.cat([embedding, hidden], -1) @ tensors["mtp.fc.weight"].T
        return model.lm_head(head(inputs_embeds=inputs).last_hidden_state)[0].numpy()


def logits_and_routing_gap(model):
    """Also returns how narrowly any expert, or group of experts, was chosen over the next."""
    gaps = [np.inf]
    topk = torch.topk

    def watched(scores, k, dim=-1, **options):
        ranked = scores.sort(dim, descending=True).values
        if k < ranked.shape[dim]:
            gaps.append((ranked.select(dim, k - 1) - ranked.select(dim, k)).min().item())
        return topk(scores, k, dim, **options)

    with mock.patch("torch.topk", watched):
        return reference_logits(model, TOKENS), min(gaps)


def choosing_every_expert(family):
    """Otherwise rounding would now and then tip a router's choice, and change all that follows."""
    settings = family.settings
    kinds = ("num_experts", "num_local_experts", "n_routed_experts")
    count = sum(settings.get(key, 0) for key in kinds)
    every = {"num_experts_per_tok": count, "top_k_experts": count}
    every["topk_group"] = settings.get("n_group")
    changed = {key: every.get(key, value) for key, value in settings.items()}
    return dataclasses.replace(family, settings=changed)


def save_family(folder, family):
    """Returns transformers' logits for TOKENS."""
    return save_and_keep_family(folder, family)[1]


def save_and_keep_family(folder, family):
    """Returns the model too."""
    for seed in range(20):
        torch.manual_seed(seed)
        model = random_model(family)
        changes = pack_experts(model) if family.is_mxfp4 else {}
        expected, gap = logits_and_routing_gap(model)
        if gap > LEAST_ROUTING_GAP:
            break
    assert gap > LEAST_ROUTING_GAP

    model.save_pretrained(folder, save_original_format=not family.stacked)
    save_byte_tokenizer(folder)
    edit_json(folder / "config.json", **family.published)
    if family.has_draft_head:
        changes |= draft_head(family)
    if family.is_mxfp4:
        method = family.settings["quantization_config"]
        edit_json(folder / "config.json", quantization_config=method)
    if changes:
        path = folder / "model.safetensors"
        tensors = load_tensors(path) | changes
        tensors = {name: tensor for name, tensor in tensors.items() if tensor is not None}
        save_tensors(path, tensors)
    return model, expected


def assert_matches(family, found, expected):
    if family.is_mxfp4:  # products with quantised weights round their activations
        assert mean_kl_divergence(expected, found) < 1e-3
    else:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-3)
