"""The batches, schedule and validation of `sprat train`, for a model in PyTorch."""

import math

import torch


def batch_of(tokens, step, batch, context):
    """The windows of a step with seed 0, each with its last target: [batch, context + 1]."""
    turns = (n * 0x9E3779B97F4A7C15 % 2**64 for n in range(step * batch, (step + 1) * batch))
    starts = (turn * (len(tokens) - context) >> 64 for turn in turns)
    return torch.stack([tokens[start : start + context + 1] for start in starts])


def mean_loss(logits_of, windows):
    logits = logits_of(windows[:, :-1])
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten())


def train(parameters, logits_of, tokens, steps, batch, context, rate):
    """Returns each step's loss."""
    parameters = list(parameters)
    groups = [
        {"params": [p for p in parameters if p.dim() > 1], "weight_decay": 0.1},
        {"params": [p for p in parameters if p.dim() == 1], "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.99), fused=True)
    warm = steps // 20

    def share(step):
        if step < warm:
            return step / warm
        return 0.1 + 0.45 * (1 + math.cos(math.pi * (step - warm) / (steps - warm)))

    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, share)
    losses = []
    for step in range(steps):
        loss = mean_loss(logits_of, batch_of(tokens, step, batch, context))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
        losses.append(loss.item())
    return losses


@torch.no_grad()
def validation_loss(logits_of, tokens, context):
    """Every token but the first is predicted once."""
    whole = tokens.unfold(0, context + 1, context)
    parts = [*whole.split(256), tokens[None, len(whole) * context :]]
    total = sum(
        mean_loss(logits_of, part).item() * part[:, 1:].numel()
        for part in parts
        if part.shape[1] > 1
    )
    return total / (len(tokens) - 1)
