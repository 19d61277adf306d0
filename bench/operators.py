"""Compares GEMM and flash attention with PyTorch's, on the same tensors and threads."""

import argparse
import os
import time
from collections.abc import Callable

import torch
from support.operators import call_in_place
from torch.nn.functional import scaled_dot_product_attention
from turns import medians

Work = Callable[[], object]
HEADS = (1, 8, 2048, 64)


def seconds(work: Work) -> float:
    time.sleep(0.1)  # for the other side's threads to stop spinning
    work()
    start = time.perf_counter()
    for _ in range(3):
        work()
    return (time.perf_counter() - start) / 3


def compare(name: str, ours: Work, theirs: Work, rounds: int) -> None:
    own, other = medians([lambda: seconds(ours), lambda: seconds(theirs)], rounds)
    print(f"| {name} | {own * 1e3:.1f} | {other * 1e3:.1f} | {other / own:.2f}x |", flush=True)


def compare_gemm(dtype: torch.dtype, name: str, rounds: int) -> None:
    a, b = torch.randn(2, 1024, 1024).to(dtype)
    compare(f"GEMM 1024³, {name}", lambda: call_in_place("gemm", a, b), lambda: a @ b, rounds)


def compare_attention(name: str, causal: bool, rounds: int) -> None:
    q, k, v, gradient = torch.randn(4, *HEADS)
    leaves = [tensor.clone().requires_grad_() for tensor in (q, k, v)]

    def ours(*rest: torch.Tensor | None) -> object:
        return call_in_place("attention", q, k, v, *rest, causal=causal)

    def theirs(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        return scaled_dot_product_attention(q, k, v, is_causal=causal)

    compare(name, ours, lambda: theirs(q, k, v), rounds)
    compare(
        f"{name} with backward",
        lambda: ours(None, None, None, gradient),
        lambda: torch.autograd.grad(theirs(*leaves), leaves, gradient),
        rounds,
    )


def compare_sparse(rounds: int) -> None:
    q, k, v = torch.randn(3, *HEADS)
    length, side = HEADS[2], 64
    tiles = (length // side) ** 2
    hidden = (torch.randperm(tiles) < 0.9 * tiles).reshape(length // side, -1)
    mask = torch.zeros(length, length)
    mask.masked_fill_(hidden.repeat_interleave(side, 0).repeat_interleave(side, 1), -torch.inf)
    compare(
        "Attention with 90% of tiles hidden, against its own with no mask",
        lambda: call_in_place("attention", q, k, v, mask),
        lambda: call_in_place("attention", q, k, v),
        rounds,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(arguments.threads)
    call_in_place("to", torch.zeros(1), threads=arguments.threads)

    print(f"{arguments.threads} threads; milliseconds, medians of {arguments.rounds}\n")
    print("| Work | sprat | PyTorch | Ratio |\n|---|--:|--:|--:|")
    compare_gemm(torch.float32, "f32", arguments.rounds)
    compare_gemm(torch.bfloat16, "bf16", arguments.rounds)
    compare_attention("Attention", False, arguments.rounds)
    compare_attention("Causal attention", True, arguments.rounds)
    compare_sparse(arguments.rounds)


if __name__ == "__main__":
    main()
