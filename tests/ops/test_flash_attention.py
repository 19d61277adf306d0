"""sprat::attention and its gradient against PyTorch's autograd in float64."""

import itertools
import random
import sys

import pytest
import torch
from support.program import ROOT, output

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
SQUARES = [(4, 1), (4, 2), (8, 2), (9, 2), (10, 3), (10, 80), (23, 2), (24, 2), (25, 2), (32, 64)]
SQUARES += [(64, 32), (64, 34), (64, 36), (64, 40), (93, 32), (99, 35), (192, 77), (192, 80)]
SQUARES += [(384, 95), (777, 199)]


def expected_results(q, k, v, gradient, addend, scale, key_heads):
    """The output, the log-sum-exp, and the three gradients."""
    inputs = [tensor.double().requires_grad_() for tensor in (q, k, v)]
    scores = scale * inputs[0] @ inputs[1][:, key_heads].mT + addend
    blind = scores.isneginf().all(-1, keepdim=True)
    result = (scores.masked_fill(blind, 0).softmax(-1) * ~blind) @ inputs[2][:, key_heads]
    gradients = torch.autograd.grad(result, inputs, gradient.double())
    return [result.detach(), scores.detach().logsumexp(-1), *gradients]


@pytest.fixture
def check(each_algorithm):
    def compare(q, k, v, mask=None, starts=None, head_map=None, causal=False, scale=None, rtol=0):
        batch, heads, queries, size = q.shape
        addend = torch.zeros(batch, heads, queries, k.shape[2], dtype=torch.float64)
        if mask is not None:
            addend += mask.double().masked_fill(mask == torch.finfo(mask.dtype).min, -torch.inf)
        if causal:
            addend += torch.full_like(addend, -torch.inf).triu(1)
        if starts is not None:
            owner = torch.bucketize(torch.arange(queries), starts, right=True)
            addend.masked_fill_(owner[:, None] != owner, -torch.inf)
        key_heads = torch.arange(heads) // (heads // k.shape[1]) if head_map is None else head_map
        gradient = torch.randn(batch, heads, queries, v.shape[3]).to(q.dtype)
        expected = expected_results(q, k, v, gradient, addend, scale or size**-0.5, key_heads)

        exact = {q.dtype, k.dtype, v.dtype} == {torch.float32}
        inputs = [q, k, v, mask, starts, head_map, gradient]
        options = {"causal": causal, "scale": scale, "reference": addend.numel() * size < 10**6}
        for found in each_algorithm("flash_attention", "attention", *inputs, **options):
            for ours, theirs in zip(found, expected, strict=True):
                tolerance = 2e-5 if exact or ours is found[1] else 5e-2
                torch.testing.assert_close(ours.double(), theirs, rtol=rtol, atol=tolerance)

    return compare


def any_layout(*shape, dtype=torch.float32):
    order = random.sample(range(4), 4)
    stored = torch.randn([shape[i] for i in order]).to(dtype)
    return stored.permute([order.index(i) for i in range(4)])


def block_mask(*shape, side, density):
    *leading, rows, columns = shape
    shown = torch.rand(*leading, rows // side + 1, columns // side + 1) < density
    shown = shown.repeat_interleave(side, -1).repeat_interleave(side, -2)[..., :rows, :columns]
    return torch.zeros(shape).masked_fill(~shown, torch.finfo(torch.float32).min)


@pytest.mark.parametrize(("length", "size"), SQUARES)
def test_one_head(check, length, size):
    check(*(torch.randn(1, 1, length, size) for _ in range(3)))


def test_any_sizes_layouts_and_types(check):
    for _ in range(15):
        queries, keys, size = (random.randint(1, 128) for _ in range(3))
        lengths = (queries, keys, keys)
        check(*(any_layout(1, 1, n, size, dtype=random.choice(FLOATS)) for n in lengths))
        check(*(any_layout(2, 2, n, size) for n in lengths), scale=0.1)


def test_batches_grouped_heads_and_masks(check):
    for case in range(30):
        queries, keys = (max(1, int(515 * random.random() ** 3)) for _ in range(2))
        batch, heads, size = random.randint(2, 8), random.randint(1, 8), random.randint(1, 40)
        key_heads = random.choice([n for n in range(1, 9) if heads % n == 0])
        leading = random.choice([[], [batch, 1], [batch, heads]])
        pattern = {"side": random.randint(1, 100), "density": random.uniform(0.1, 0.9)}
        mask = block_mask(*leading, queries, keys, **pattern) if case % 3 else None
        k, v = (any_layout(batch, key_heads, keys, size) for _ in range(2))
        # Thousands of queries may share a key, whose gradient is then a large sum.
        check(any_layout(batch, heads, queries, size), k, v, mask, causal=case % 3 != 1, rtol=1e-5)


def test_biases_sequences_and_a_table_of_heads(check):
    q, k, v = torch.randn(1, 3, 150, 16), torch.randn(1, 3, 150, 16), torch.randn(1, 3, 150, 7)
    starts = torch.tensor([0, 5, 5, 140, 150], dtype=torch.int32)
    head_map = torch.tensor([2, 0, 2], dtype=torch.int32)
    for mask, causal in itertools.product([None, torch.randn(3, 150, 150).mT], [False, True]):
        check(q, k, v, mask, starts, head_map, causal)
    check(q, k, v, block_mask(1, 150, side=70, density=0.5).clamp(min=-65504).half())


def test_a_mask_of_more_keys_than_are_surveyed_at_once(check):
    q, (k, v) = torch.randn(1, 1, 70, 8), torch.randn(2, 1, 1, 2300, 8)
    mask = block_mask(70, 2300, side=64, density=0.3)
    for layout in (mask, mask.mT.contiguous().mT):
        check(q, k, v, layout)


def test_hidden_tiles_are_not_read(call):
    q, k, v = (torch.randn(1, 1, 128, 8) for _ in range(3))
    seen = call("attention", q, k[:, :, :64], v[:, :, :64])[0]
    k[:, :, 64:] = v[:, :, 64:] = torch.nan
    mask = torch.zeros(128).masked_fill(torch.arange(128) >= 64, -torch.inf)
    assert torch.equal(call("attention", q, k, v, mask)[0], seen)


def test_threads_change_no_bit_of_a_gradient(call):
    q, gradient = torch.randn(2, 1, 4, 600, 20)
    k, v = torch.randn(2, 1, 1, 600, 20)
    inputs = [q, k, v, None, None, None, gradient]
    one, five = (call("attention", *inputs, causal=True, threads=count) for count in (1, 5))
    assert all(map(torch.equal, one, five))


# getrusage() would begin at the peak of pytest, which may be above any that this reaches.
GROWTH = """
import pathlib, torch
from support.operators import call_in_place
def peak():
    return int(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
x = torch.randn(1, 1, 16384, 4)
before = peak()
call_in_place("attention", x, x, x, None, None, None, x, threads=2)
print(peak() - before)
"""


@pytest.mark.slow
def test_the_scores_are_never_held(call):
    kilobytes = int(output("-c", GROWTH, program=sys.executable, cwd=ROOT / "tests"))
    assert kilobytes < 32_000  # they would take a million


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 3, 4), (1, 2, 3, 4), (1, 2, 3, 4)], r"q as \[batch, heads, length, size\]"),
        ([(1, 2, 3, 4), (1, 2, 3, 5), (1, 2, 3, 4)], "head sizes of q and k differ: 4 and 5"),
        ([(1, 3, 3, 4), (1, 2, 3, 4), (1, 2, 3, 4)], "3 heads cannot share 2"),
        ([(1, 2, 3, 4), (1, 2, 5, 4), (1, 2, 5, 4), (5, 3)], r"broadcast to \[1, 2, 3, 5\]"),
    ],
)
def test_bad_calls_are_named(call, shapes, message):
    with pytest.raises(ValueError, match=message):
        call("attention", *map(torch.rand, shapes))


def test_indices_are_checked(call):
    x, indices = torch.rand(1, 2, 3, 4), torch.tensor([0, 4], dtype=torch.int32)
    with pytest.raises(ValueError, match="starts should rise from 0 to 3"):
        call("attention", x, x, x, None, indices)
    with pytest.raises(ValueError, match="key head 4 is out of range"):
        call("attention", x, x, x, None, None, indices)
