"""Checks and times the public operators on a GPU, against PyTorch and against a plain copy."""

import argparse
import itertools
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import gpu_images
import torch
from gpu_report import Benchmarks, Row, failed, measured
from gpu_timing import Rig
from support.operators import Inputs
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import rms_norm, scaled_dot_product_attention

# Below this, a call is some ten microseconds on an H100, of which starting it is a large part.
LAUNCH_BOUND_BYTES = 32 << 20
NORM_SHAPES = [
    *itertools.product((1, 32, 64, 128, 256, 3328, 4774, 8 * 256, 3 * 512), [4096]),
    *itertools.product((717, 3200, 3800), [5120]),
    *[(767, 6144), (3 * 2048, 6144), (4096, 7168), (4212, 7168)],
    *itertools.product((787, 2 * 1536, 2 * 3328), [8192]),
    *itertools.product(
        [1 << i for i in range(16)] + [3 << i for i in range(8, 14)], range(4096, 8193, 1024)
    ),
]
UNPERMUTE_SHAPES = [(8192, 4096, 8, 2), (65536, 4096, 8, 2), (8192, 4096, 256, 8)]
UNPERMUTE_SHAPES += [(4096, 7168, 256, 8)]
GEMM_SHAPES = [(4096, 4096, 4096), (8192, 8192, 8192), (512, 4096, 14336)]


class Flow(NamedTuple):
    """A call that memory bounds."""

    share: float
    shape: str
    moved: int
    seconds: float
    copy_rate: float

    def row(self, name: str, aim: float | None) -> Row:
        ours = f"{self.moved / self.seconds / 1e9:.0f} GB/s, {self.seconds * 1e6:.1f} µs"
        aim = aim if self.moved >= LAUNCH_BOUND_BYTES else None
        return measured(name, ours, f"{self.copy_rate / 1e9:.0f} GB/s", self.share, aim)


def arithmetic_row(name: str, flops: float, times: Sequence[float], aim: float | None) -> Row:
    ours, theirs = (f"{flops / seconds / 1e12:.0f} TFLOP/s" for seconds in times)
    return measured(name, ours, theirs, times[1] / times[0], aim)


def heads(rig: Rig, size: int) -> list[torch.Tensor]:
    """Q, K, V and a gradient, laid out as a projection gives them."""
    batch, length, count = (1, 256, 1) if rig.rehearses else (4, 4096, 2048 // size)
    return [rig.random(batch, length, count, size).transpose(1, 2) for _ in range(4)]


def flash(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return scaled_dot_product_attention(q, k, v, is_causal=causal)


def attention(rig: Rig, backward: bool) -> Benchmarks:
    def run(size: int, causal: bool, name: str) -> list[Row]:
        q, k, v, gradient = heads(rig, size)
        flops = (2 if causal else 4) * q.numel() * q.shape[2]
        result = rig.record("attention", [(q, k, v)], causal=causal)
        rig.check(result[:1], [flash(q, k, v, causal)])
        if not backward:
            return [arithmetic_row(name, flops, rig.race(lambda: flash(q, k, v, causal)), 0.6)]

        leaves = [x.detach().requires_grad_() for x in (q, k, v)]
        output = flash(leaves[0], leaves[1], leaves[2], causal)
        peer = partial(torch.autograd.grad, output, leaves, gradient, retain_graph=True)
        inputs = (q, k, v, None, None, None, gradient, *result)
        rig.check(rig.record("attention", [inputs], causal=causal)[2:], peer())
        return [arithmetic_row(name, 2.5 * flops, rig.race(peer), 0.6)]

    for size, causal in itertools.product((64, 128), (False, True)):
        name = f"Attention{' backward' * backward}, size {size}{', causal' * causal}"
        yield name, partial(run, size, causal)


def sparse(rig: Rig) -> Benchmarks:
    def run(name: str) -> list[Row]:
        q, k, v, _ = heads(rig, 128)
        tiles = q.shape[2] // 64
        kept = (torch.rand(tiles, tiles) < 0.1) | torch.eye(tiles, dtype=torch.bool)
        mask = torch.where(kept, 0, -torch.inf).to(q)
        mask = mask.repeat_interleave(64, 0).repeat_interleave(64, 1)
        found = rig.record("attention", [(q, k, v, mask)])[0]
        rig.check([found[:1]], [scaled_dot_product_attention(q[:1], k[:1], v[:1], mask)])
        ours, theirs = rig.race(lambda: flash(q, k, v))
        return [measured(name, f"{ours * 1e3:.2f} ms", f"{theirs * 1e3:.2f} ms", theirs / ours)]

    yield "Attention, 9 of 10 tiles hidden, against no mask", run


def gemm(rig: Rig, algorithm: str) -> Benchmarks:
    def run(rows: int, depth: int, columns: int, transposed: bool, name: str) -> list[Row]:
        a = rig.random(rows, depth)
        b = rig.random(columns, depth).T if transposed else rig.random(depth, columns)
        rig.check(rig.record("gemm", [(a, b)], algorithm=algorithm), [a @ b])
        return [arithmetic_row(name, 2 * rows * depth * columns, rig.race(lambda: a @ b), None)]

    shapes = [(64, 128, 192)] if rig.rehearses else GEMM_SHAPES
    for (rows, depth, columns), transposed in [(shapes[0], False), *((s, True) for s in shapes)]:
        name = f"GEMM {algorithm} {rows} x {depth} x {columns}{', B transposed' * transposed}"
        yield name, partial(run, rows, depth, columns, transposed)


def flow(
    rig: Rig,
    function: str,
    shape: object,
    moved: int,
    make: Callable[[], Inputs],
    expected: Callable[..., torch.Tensor],
) -> Flow:
    sets = rig.rotation(moved, make)
    rig.check(rig.record(function, sets), [expected(*sets[0])])
    seconds, copy_rate = rig.race_a_copy(len(sets))
    return Flow(moved / seconds / copy_rate, str(shape), moved, seconds, copy_rate)


def norm(rig: Rig) -> Benchmarks:
    def expected(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
        return rms_norm(x.float(), weight.shape, weight, 1e-6)

    def one(rows: int, width: int) -> Flow:
        weight = rig.random(width, dtype=torch.float32)
        make = lambda: (rig.random(rows, width), weight)  # noqa: E731
        found = flow(rig, "rms_norm", (rows, width), 4 * rows * width, make, expected)
        print(f"RMSNorm {found.shape}: {found.seconds * 1e6:.1f} µs, {found.share:.2f} of a copy")
        return found

    def run(shapes: list[tuple[int, int]], name: str) -> list[Row]:
        flows = sorted(one(*shape) for shape in shapes)
        picked = {"worst": flows[0], "median": statistics.median_low(flows), "best": flows[-1]}
        return [
            f.row(f"{name}, {rank} of {len(flows)}: {f.shape}", 0.85) for rank, f in picked.items()
        ]

    shapes = sorted({(2, 256), (9, 512)} if rig.rehearses else set(NORM_SHAPES))
    for name, small in ("RMSNorm, large", False), ("RMSNorm, launch-bound", True):
        if chosen := [s for s in shapes if (4 * s[0] * s[1] < LAUNCH_BOUND_BYTES) == small]:
            yield name, partial(run, chosen)


def unpermute(rig: Rig) -> Benchmarks:
    def expected(rows: torch.Tensor, places: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        return (rows[places.long()].float() * weights[..., None]).sum(1)

    def run(tokens: int, width: int, experts: int, k: int, name: str) -> list[Row]:
        def make() -> Inputs:
            scores, chosen = rig.random(tokens, experts, dtype=torch.float32).topk(k)
            places = chosen.flatten().argsort(stable=True).argsort().reshape(tokens, k)
            return rig.random(tokens * k, width), places.int(), scores.softmax(-1)

        moved = 2 * tokens * width * (k + 1)
        return [flow(rig, "unpermute", name, moved, make, expected).row(name, 0.85)]

    for shape in [(8, 256, 4, 2)] if rig.rehearses else UNPERMUTE_SHAPES:
        yield f"Un-permutation {shape}", partial(run, *shape)


def add(rig: Rig) -> Benchmarks:
    def run(count: int, dtype: torch.dtype, name: str) -> list[Row]:
        def make() -> Inputs:
            return [rig.random(count, dtype=dtype) for _ in range(2)]

        return [flow(rig, "add", name, 3 * count * dtype.itemsize, make, torch.add).row(name, None)]

    for power in [10] if rig.rehearses else [20, 22, 24]:
        for label, dtype in ("f32", torch.float32), ("f16", torch.float16):
            small = 3 * dtype.itemsize << power < LAUNCH_BOUND_BYTES
            yield (
                f"Add 2^{power} {label}{', launch-bound' * small}",
                partial(run, 1 << power, dtype),
            )


GROUPS: dict[str, Callable[[Rig], Benchmarks]] = {
    "attention": partial(attention, backward=False),
    "backward": partial(attention, backward=True),
    "sparse": sparse,
    "gemm": partial(gemm, algorithm=""),
    "cublaslt": partial(gemm, algorithm="cublaslt"),
    "norm": norm,
    "unpermute": unpermute,
    "add": add,
    "conv": gpu_images.own_kernels,
    "cudnn": gpu_images.cudnn,
    "streams": gpu_images.streams,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS))
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    rig = Rig(arguments.device)
    torch.manual_seed(0)
    for group in arguments.groups:
        print(f"# {group}")
        for name, run in GROUPS[group](rig):
            try:
                rows = run(name) if arguments.only in name else []
            except (ValueError, RuntimeError) as error:
                print(error)
                rows = [failed(name, error)]
            for row in rows:
                print(row.line())
            rig.wait()  # a kernel's fault spoils the process, and this then ends it


if __name__ == "__main__":
    main()
