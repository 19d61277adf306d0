"""sprat.ops against PyTorch, through DLPack."""

import gc
import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support.program import ROOT

from sprat import ops


def contiguous(x):
    return x


def reordered(x):
    return x.permute(*reversed(range(x.dim()))).contiguous().permute(*reversed(range(x.dim())))


def spaced(x):
    return torch.stack([x + 1, x], -1)[..., 1]


def negated(x):
    return torch.complex(x, -x).conj().imag if x.dtype == torch.float32 else x


def backwards(x):
    return np.flip(np.flip(x.numpy()).copy())


def read_only(x):
    return np.broadcast_to(x.numpy(), x.shape)


@pytest.fixture(
    params=[contiguous, reordered, spaced, negated, torch.Tensor.numpy, backwards, read_only]
)
def lay(request):
    """Gives a tensor another layout or library."""
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def expect(lay):
    def check(found, expected):
        assert type(found) is type(lay(expected.detach()))
        torch.testing.assert_close(torch.as_tensor(found), expected, rtol=1e-4, atol=1e-4)

    return check


@pytest.mark.parametrize("algorithm", [None, *ops.algorithms("attention")])
def test_attention(lay, expect, algorithm):
    q, k, v = torch.randn(2, 4, 70, 24), torch.randn(2, 2, 90, 24), torch.randn(2, 2, 90, 16)
    added, shown = torch.randn(4, 70, 90), torch.rand(70, 90) > 0.3
    for ours, theirs in [
        ({}, {}),
        ({"causal": True, "scale": 0.3}, {"is_causal": True, "scale": 0.3}),
        ({"mask": lay(added)}, {"attn_mask": added}),
        ({"mask": shown}, {"attn_mask": shown}),
    ]:
        leaves = [x.clone().requires_grad_() for x in (q, k, v)]
        expected = F.scaled_dot_product_attention(*leaves, enable_gqa=True, **theirs)
        inputs, ours = [lay(x) for x in (q, k, v)], ours | {"algorithm": algorithm}
        expect(ops.attention(*inputs, **ours), expected)
        result = ops.attention(*inputs, return_log_sum_exp=True, **ours)
        gradient = torch.randn_like(expected)
        found = ops.attention_backward(*inputs, *result, lay(gradient), **ours)
        for pair in zip(found, torch.autograd.grad(expected, leaves, gradient), strict=True):
            expect(*pair)


def test_attention_over_packed_sequences_and_mapped_heads(lay, expect):
    q, k, v = torch.randn(3, 1, 2, 10, 8)
    mask = torch.block_diag(torch.ones(3, 3), torch.ones(7, 7)).bool()
    expected = F.scaled_dot_product_attention(q, k.flip(1), v.flip(1), mask)
    found = ops.attention(lay(q), lay(k), lay(v), starts=[0, 3, 10], head_map=torch.tensor([1, 0]))
    expect(found, expected)


@pytest.mark.parametrize("algorithm", ops.algorithms("gemm"))
def test_gemm(lay, expect, algorithm):
    a, b, c, bias = torch.randn(3, 17, 33), torch.randn(33, 9), torch.randn(17, 9), torch.randn(9)
    options = {"alpha": 0.5, "beta": 2, "c": lay(c), "bias": lay(bias), "algorithm": algorithm}
    expect(ops.gemm(lay(a), lay(b), **options), 0.5 * a @ b + 2 * c + bias)
    out = spaced(c)
    assert ops.gemm(lay(a[0]), lay(b), c=out, out=out) is out
    torch.testing.assert_close(out, a[0] @ b + c)


def test_rows(lay, expect):
    x, residual, weight = torch.randn(2, 5, 77), torch.randn(2, 5, 77), torch.randn(77)
    expect(ops.add(lay(x), lay(residual)), x + residual)
    expect(ops.rms_norm(lay(x), lay(weight), 0.1), F.rms_norm(x, [77], weight, 0.1))
    normalised, total = ops.add_rms_norm(lay(x), lay(residual), lay(weight))
    expect(normalised, F.rms_norm(x + residual, [77], weight, 1e-6))
    expect(total, x + residual)
    for dtype in (torch.float16, np.float16, np.dtype("float16"), "float16"):
        expect(ops.to(lay(x), dtype), x.half())
    target = spaced(residual)
    ops.copy(lay(x), target)
    assert torch.equal(target, x)


def test_reorders(lay, expect):
    x, lengths = torch.randn(3, 8, 12), torch.tensor([1, 8, 5])
    grid = x.reshape(3, 2, 4, 3, 4)
    for segmented, tiles in [
        (False, grid.permute(0, 3, 1, 2, 4).flatten(0, 2)),
        (True, grid.permute(3, 0, 1, 2, 4).flatten(1, 2)),
    ]:
        cuts = {"bands": 2, "slices": 3, "segmented": segmented}
        expect(ops.fold(lay(x), **cuts), tiles)
        expect(ops.unfold(lay(tiles), x.shape, dtype="float16", **cuts), x.half())
        expect(ops.last_token(lay(tiles), x.shape, lengths, **cuts), x[range(3), lengths - 1])


def test_experts(lay, expect):
    x, (weights, experts) = torch.randn(9, 20), torch.rand(9, 4).topk(2)
    rows, starts, places = ops.permute_to_experts(lay(x), lay(experts), 4)
    order = experts.flatten().argsort(stable=True)
    expect(rows, x[order // 2])
    expect(starts, F.pad(experts.flatten().bincount().cumsum(0), (1, 0)).int())
    expect(ops.unpermute_from_experts(rows, places, lay(weights)), x * weights.sum(1, keepdim=True))


def test_bfloat16_parameters_and_lifetimes():
    x = torch.randn(4, 8).bfloat16()
    weight = torch.nn.Parameter(torch.ones(8))
    with torch.no_grad():
        results = [ops.rms_norm(x + step, weight) for step in range(3)]
    gc.collect()
    for step, found in enumerate(results):
        torch.testing.assert_close(found, F.rms_norm(x + step, [8]))
    result = ops.add(np.ones(3, "f"), np.ones(3, "f"))
    result += 1
    assert result.tolist() == [3, 3, 3]
    assert ops.add(np.ones((0, 3), "f"), np.ones((0, 3), "f")).shape == (0, 3)


ONES = np.ones((2, 2), np.float32)
MISTAKES = [
    (lambda: ops.add([1.0], [1.0]), TypeError, "a should be an array"),
    (lambda: ops.gemm(ONES, np.eye(2)), TypeError, "b should be float32, .* not float64"),
    (lambda: ops.gemm(ONES, np.ones((3, 2), "f")), ValueError, r"\[3, 2\]"),
    (lambda: ops.gemm(ONES, ONES, algorithm="magic"), ValueError, "blocked"),
    (lambda: ops.gemm(ONES, ONES, out=np.broadcast_to(ONES, (2, 2))), ValueError, "writable"),
    (lambda: ops.copy(ONES, ONES.copy()[::-1]), ValueError, "negative stride"),
    (lambda: ops.attention(ONES, ONES, ONES), ValueError, r"\[batch, heads, length, size\]"),
    (lambda: ops.to(ONES, "bfloat16"), TypeError, "NumPy has no bfloat16"),
    (lambda: ops.to(ONES, "int8"), TypeError, "dtype should be"),
    (lambda: ops.to(torch.ones(1, requires_grad=True)), ValueError, "requires a gradient"),
    (lambda: ops.permute_to_experts(ONES, [[0], [2**32]], 2), ValueError, "32 bits"),
    (lambda: ops.permute_to_experts(ONES, [[0], [2]], 2), ValueError, "expert"),
    (lambda: ops.algorithms("magic"), ValueError, "no operator 'magic'"),
]


@pytest.mark.parametrize(("mistake", "kind", "words"), MISTAKES)
def test_a_mistake_is_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()


def test_every_public_operator_is_there():
    declared = re.findall(
        r"^\w+ (\w+)\(const Tensor&", (ROOT / "src/sprat/sprat.h").read_text(), re.M
    )
    assert set(declared) == set(ops.__all__) - {"algorithms"}
    assert all("reference" in ops.algorithms(name) for name in declared)
