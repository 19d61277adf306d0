"""Trains a GPT on Tiny Shakespeare with `sprat train`, and the same model in PyTorch.

Usage: SPRAT_TEST_DATA=DIR ONLY=pretraining scripts/bench [--threads N] [--steps N] [--rounds N]

The model is the preset `tiny`. Both start from the same weights, and see the same batches. PyTorch
has fused attention and a fused AdamW; --compile adds torch.compile, whose own time is left out.
They take turns, and each speed is a median over the time in training steps.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from models import SPRAT, output_of
from safetensors.torch import load_file
from support.pretraining import train, validation_loss
from tokenizers import Tokenizer
from torch import Tensor, nn

LAYERS, HEADS, WIDTH, CONTEXT, BATCH, RATE = 4, 4, 128, 64, 12, 3e-3

Result = tuple[float, float]  # tokens a second, and the validation loss


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attn_c_attn, self.attn_c_proj = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp_c_fc, self.mlp_c_proj = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.attn_c_attn(self.ln_1(x)).split(WIDTH, -1)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.attn_c_proj(mixed.transpose(1, 2).flatten(2))
        hidden = nn.functional.gelu(self.mlp_c_fc(self.ln_2(x)), approximate="tanh")
        return torch.add(x, self.mlp_c_proj(hidden))


class Gpt(nn.Module):
    def __init__(self, saved: dict[str, Tensor]) -> None:
        super().__init__()
        self.wte = nn.Embedding(len(saved["transformer.wte.weight"]), WIDTH)
        self.wpe = nn.Embedding(CONTEXT, WIDTH)
        self.h = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.ln_f = nn.LayerNorm(WIDTH)
        self.load_state_dict(
            {
                name.removeprefix("transformer.").replace(".c_", "_c_"): (
                    value.t() if ".c_" in name else value
                )
                for name, value in saved.items()
            }
        )

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.h(self.wte(tokens) + self.wpe.weight[: tokens.shape[1]])
        return nn.functional.linear(self.ln_f(x), self.wte.weight)


def ours(text: Path, out: Path, *options: str | int) -> Result:
    output_of(SPRAT, "train", text, "--out", out, "--overwrite", "--valid-every", 0, *options)
    summary = json.loads((out / "summary.json").read_text())
    return summary["tokens_per_second"], summary["valid_loss_after"]


def theirs(saved: dict[str, Tensor], tokens: Tensor, steps: int, compiles: bool) -> Result:
    cut = len(tokens) * 9 // 10
    for count in (3, steps):  # the first pass warms up
        model = Gpt(saved)
        forward = torch.compile(model) if compiles else model
        start = time.perf_counter()
        train(model.parameters(), forward, tokens[:cut], count, BATCH, CONTEXT, RATE)
        seconds = time.perf_counter() - start
    loss = validation_loss(model, tokens[cut:], CONTEXT)
    time.sleep(0.2)  # until its threads have stopped spinning
    return steps * BATCH * CONTEXT / seconds, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--compile", action="store_true")
    arguments, _ = parser.parse_known_args()
    threads, steps = arguments.threads, arguments.steps
    torch.set_num_threads(threads)
    text = Path(os.environ["SPRAT_TEST_DATA"], "text", "tiny-shakespeare.txt")

    with tempfile.TemporaryDirectory() as scratch:
        first, out = Path(scratch, "first"), Path(scratch, "out")
        ours(text, first, "--steps", 1, "--lr", 0)
        saved = load_file(first / "model.safetensors")
        tokenizer = Tokenizer.from_file(str(first / "tokenizer.json"))
        tokens = torch.tensor(tokenizer.encode(text.read_text(encoding="utf-8")).ids)
        runs: dict[str, Callable[[], Result]] = {
            "PyTorch": partial(theirs, saved, tokens, steps, False),
            "sprat": partial(ours, text, out, "--steps", steps, "--threads", threads),
        }
        if arguments.compile:
            runs["PyTorch, compiled"] = partial(theirs, saved, tokens, steps, True)
        rounds = [{name: run() for name, run in runs.items()} for _ in range(arguments.rounds)]

    print(f"| {steps} steps on {threads} threads | Tokens/s | Ratio | Range | Validation loss |")
    print("|---|--:|--:|--:|--:|")
    for name in runs:
        speed = statistics.median(one[name][0] for one in rounds)
        ratios = [one[name][0] / one["PyTorch"][0] for one in rounds]
        print(
            f"| {name} | {speed:.0f} | {statistics.median(ratios):.2f}x "
            f"| {min(ratios):.2f} to {max(ratios):.2f} | {rounds[0][name][1]:.4f} |"
        )


if __name__ == "__main__":
    main()
