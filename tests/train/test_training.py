"""A few steps of training on support/tiny_transformer.h, against PyTorch in double precision."""

import json

import pytest
import torch
import torch.nn.functional as F
import transformers
from support.program import BUILD, output

STEPS = 6


def trained_by_sprat(*arguments):
    lines = output(*arguments, program=BUILD / "tests" / "training").splitlines()
    return {
        name: torch.tensor(elements, dtype=torch.float64).reshape(shape)
        for name, shape, elements in map(json.loads, lines)
    }


def attend(x, p, given):
    angles = given["positions"][:, None, None] * given["frequencies"]
    q, k, v = (part.unflatten(1, (-1, 16)) for part in F.linear(x, p["qkv"]).split([64, 32, 32], 1))

    def turned(heads):
        a, b = heads.chunk(2, -1)
        return torch.cat(
            [a * angles.cos() - b * angles.sin(), b * angles.cos() + a * angles.sin()], -1
        )

    lengths = given["starts"].diff().long().tolist()
    parts = (each.transpose(0, 1).split(lengths, 1) for each in (turned(q), turned(k), v))
    mixed = [
        F.scaled_dot_product_attention(*sequence, is_causal=True, enable_gqa=True)
        for sequence in zip(*parts, strict=True)
    ]
    return F.linear(
        torch.cat(mixed, 1).transpose(0, 1).flatten(1), given["out"] + p["lora_b"] @ p["lora_a"]
    )


def losses(p, given):
    x = F.embedding(given["tokens"].long(), p["embedding"])
    for _ in range(2):
        x = x + attend(F.layer_norm(x, [64], p["norm_weight"], p["norm_bias"]), p, given)
        normal = F.rms_norm(x, [64], p["rms_weight"], 1e-6)
        gated = F.silu(F.linear(normal, given["gate"])) * F.linear(
            normal, given["up"], p["up_bias"]
        )
        x = x + F.linear(gated, p["down"], p["down_bias"])
    targets = given["targets"].long()
    logits = F.linear(x, p["embedding"])
    return [
        F.cross_entropy(3 * torch.tanh(logits / 3), targets),
        F.cross_entropy(logits, targets),
        F.cross_entropy(F.linear(x, given["gate"]), targets, reduction="sum") / 99,
        F.cross_entropy(x, targets),
        F.mse_loss(x, given["labels"]),
        F.binary_cross_entropy_with_logits(x, given["labels"]),
    ]


def assert_near(actual, expected, tolerance, name):
    assert (actual - expected).norm() <= tolerance * expected.norm(), name


@pytest.mark.parametrize(("kind", "decay"), [("adamw", "cosine"), ("sgd", "linear")])
def test_losses_gradients_and_updates_match_pytorch(kind, decay):
    given = trained_by_sprat(kind, decay)
    p = {
        name.removeprefix("start."): value.clone().requires_grad_()
        for name, value in given.items()
        if name.startswith("start.")
    }
    if kind == "adamw":
        optimiser = torch.optim.AdamW(p.values(), 0.01, (0.9, 0.95), weight_decay=0.1)
    else:
        optimiser = torch.optim.SGD(p.values(), 0.01, momentum=0.9, weight_decay=0.1)
    schedule = transformers.get_scheduler(decay, optimiser, 2, STEPS)

    for step in range(STEPS):
        optimiser.zero_grad()
        parts = losses(p, given)
        sum(parts).backward()
        for index, part in enumerate(parts):
            assert_near(given[f"loss.{step}.{index}"], part, 1e-5, (step, index))
        for name, parameter in p.items():
            assert_near(given[f"gradient.{step}.{name}"], parameter.grad, 1e-4, (step, name))
        norm = torch.nn.utils.clip_grad_norm_(p.values(), 1000 if step % 2 else 1)
        assert 1 < norm < 1000, "every other step should clip"
        assert_near(given[f"norm.{step}"], norm, 1e-5, step)
        optimiser.step()
        schedule.step()

    for name, parameter in p.items():
        start = given[f"start.{name}"]
        assert_near(given[f"end.{name}"] - start, parameter - start, 1e-3, name)
