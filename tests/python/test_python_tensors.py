"""sprat.Tensor and its functions against PyTorch: values, types and gradients."""

import copy
import gc
import math
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from support.twins import assert_same, check_function

import sprat


def ties(lib, x):
    return lib.cat([x, x], 1)


# Each takes the library, and then matrices a and b [4, 6] and a vector v [6].
FUNCTIONS = [
    "a + b - v * 2 + (1 - a) / (b * b + 1) + 3 / (v.abs() + 1) - -a",
    "a[:, None] * b[None, :, :] / v.exp()",
    "a.T[::2, 1:] + b.T[1::2, :3]",
    "a.sin() + b.cos() + a.abs().sqrt() + b.abs().log() + a.tanh() + b.sigmoid() + a.relu()",
    "a**2 + b**3 + a.abs() ** -0.5 + b**0 + a**1",
    "(a - a.detach()).abs() + (b - b.detach()).relu() + lib.maximum(a, a.detach())",
    "lib.maximum(a, b) + lib.minimum(a, v) + a.clamp(-0.5, 0.3) + b.clamp(min=0)",
    "(a - a.detach()).clamp(0, 1)",
    "lib.where(a > b, a * v, 2.0) + b.masked_fill((a <= 0) & ~(b >= 1) | (v < -1), 0.5)",
    "a.masked_fill(a < a.mean(1, True), -math.inf).softmax(1)",
    "a @ b.T",
    "v @ a.T + b @ v + v @ v",
    "a.reshape(2, 1, 2, 6) @ b.reshape(2, 6, 2)",
    "a.sum() + a.mean() + b.max() + b.min()",
    "a.sum(0) + b.mean(-2) + a.amax(0) + b.amin(0)",
    "a.reshape(2, 3, 4).sum((0, 2), True) * b.reshape(2, 3, 4).mean((-1, 0), True)",
    "ties(lib, a).amax(1) + ties(lib, b).max(1).values + a.min(1, True)[0]",
    "ties(lib, a).argmax(1) + b.argmin(-1) + a.argmax()",
    "(a * 50).softmax(0) + (b * 50).log_softmax(-1) + (a * 50).logsumexp(1, True)",
    "(a.detach() - math.inf).logsumexp(1)",
    "a.reshape(2, -1, 3).permute(2, 0, 1).flatten(1).transpose(0, 1).unsqueeze(-1).squeeze()",
    "v.expand(3, -1) * a[1:]",
    "lib.cat([a, b[:, :2], a.T[:4]], 1)",
    "lib.cat([a[:0], b]) + lib.stack([v, *a[1:]], 0)",
    "lib.stack(a.split(2, 1), -1)",
    "a[-1, 2] * a[..., 0] + b[None, 1:3, -2].sum() + a[3:1].sum()",
    "a[[3, 3, -4]] + b[lib.tensor([[0], [1]])]",
    "a[lib.arange(4), b.argmax(1)]",
    "a.reshape(2, 3, 4)[:, [[0], [2]], [1, 3]]",
    "a.reshape(2, 3, 4)[[0, 1, 1], :, [1, 3, 0]]",
    "a[b > 0].sum() + a[:, v > 0] + a[a > 99].sum()",
    "(a[a[:, 0] > 99] @ b.T).tanh().sum() + (a[:, :0] @ b[:0]).sum()",
    "a.gather(1, lib.tensor([[5, 0], [1, 1], [2, 3]])) + b.gather(0, lib.tensor([[3, 1]]))",
    "a.to(lib.bfloat16).float().detach() * b",
    "(a * 3).long() * 2 - lib.arange(6) + lib.where(a > 0, 1, -100) + -lib.full((1,), 2**24 + 1)",
    "lib.arange(7, -3, -3) / 2 + lib.linspace(-1, 1, 4) + lib.eye(4) + lib.ones(4) + lib.zeros(1)",
    "lib.cat([lib.arange(3), lib.tensor([2**30 + 1])])",
    "(a.argmax(1) == b.argmax(1)) | (a != a)[:, 0] | (b * 0.4).bool()[:, 1]",
    "lib.maximum(a.detach().log(), b.detach()).amax(0)",
    "a.tril() + lib.triu(b, 2) + a.reshape(2, 3, 4).tril(-1).reshape(4, 6) + (v * v).rsqrt()",
    "(a > 0).tril() | (a > 1).any(0) & (b > -1).all(1, True) | (a > 99).any()",
    "a.var(0) + b.std(-1, keepdim=True) + a.var() + lib.std(b, (0, 1), correction=0)",
    "a.topk(2).values * a.topk(2).indices + lib.topk(b, 4, 0)[0][:, :2] + a.chunk(4, 1)[2]",
    "(a > 0).sum(0) + a.argmax(1).sum() + a.argmax(1).max() * b.argmax(0).min() + a.dim()",
    "lib.arange(6, dtype=lib.long).clamp(1, 4) + lib.arange(6).reshape(2, 3).max(1).values[1]",
    "lib.arange(6).clamp(max=2.5)",
    "10 ** a.t() + lib.max(b, 1)[0] + lib.min(b)",
]


@pytest.mark.parametrize("source", FUNCTIONS)
def test_a_function_matches_pytorch(source):
    def function(lib, a, b, v):
        return eval(source, {"lib": lib, "a": a, "b": b, "v": v, "math": math, "ties": ties})

    check_function(function, (4, 6), (4, 6), (6,))


def test_writes_in_place_match_pytorch():
    def function(lib, a, b):
        constant = lib.zeros(4, 6)
        alias = constant[1:]
        constant += 2
        constant[:, ::2] = b.detach()[0, :3]
        constant[2] *= 3
        with lib.no_grad():
            a -= 0.5 * constant
        y = a * b
        y += a
        return y[1:] * alias

    check_function(function, (4, 6), (4, 6))


def test_random_numbers_have_their_distributions_and_follow_the_seed():
    sprat.manual_seed(5)
    normal, uniform = sprat.randn(200_000).numpy(), sprat.rand(200_000).numpy()
    points = np.linspace(0.01, 0.99, 99)
    quantiles = torch.distributions.Normal(0, 1).icdf(torch.tensor(points))
    np.testing.assert_allclose(np.quantile(normal, points), quantiles, atol=0.03)
    np.testing.assert_allclose(np.quantile(uniform, points), points, atol=0.005)
    assert abs(np.corrcoef(normal[1:], normal[:-1])[0, 1]) < 0.01
    assert set(sprat.randint(-2, 3, (200,)).tolist()) == {-2, -1, 0, 1, 2}
    for drawn in (sprat.randint(3, (99,)), sprat.randint(3, size=(99,))):
        assert set(drawn.tolist()) == {0, 1, 2}
    assert len({tuple(sprat.randperm(3).tolist()) for _ in range(100)}) == 6
    for seed, same in (((5,), True), ((5, 1), False), ((6,), False)):
        sprat.manual_seed(*seed)
        assert np.array_equal(sprat.randn(9).numpy(), normal[:9]) == same


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_follows_its_weights(replacement):
    sprat.manual_seed(0)
    drawn = sprat.multinomial(sprat.tensor([1, 0, 3, 6.0]).expand(20_000, 4), 2, replacement)
    first, second = drawn.numpy().T
    np.testing.assert_allclose(np.bincount(first) / 20_000, [0.1, 0, 0.3, 0.6], atol=0.015)
    assert 1 not in drawn.numpy()
    assert (first == second).mean() == pytest.approx(0.46 * replacement, abs=0.015)


def test_memory_is_shared_with_numpy_and_pytorch_and_kept_alive():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    shared, copied = sprat.from_numpy(array.T), sprat.tensor(array)
    back = torch.from_dlpack(shared)
    array[0, 1] = 9
    assert (shared[1, 0].item(), back[1, 0].item(), copied[0, 1].item()) == (9, 9, 1)
    row = shared[2]
    del array, shared, back
    gc.collect()
    assert row.tolist() == [2, 5]
    for dtype in (torch.bfloat16, torch.float16, torch.int32, torch.bool):
        original = torch.arange(4).to(dtype)
        back = torch.from_dlpack(sprat.from_dlpack(original))
        assert (back.dtype, back.data_ptr()) == (dtype, original.data_ptr())
    frozen = np.frombuffer(bytes(8), np.float32)
    sprat.from_numpy(frozen).copy_(1)
    assert not frozen.any()
    assert sprat.from_numpy(np.arange(3.0)[::-1]).tolist() == [2, 1, 0]
    assert isinstance(np.float32(2) * copied, sprat.Tensor)
    assert sprat.ops.gemm(copied, copied.T).tolist() == [[5, 14], [14, 50]]


def test_tensors_are_copied_pickled_and_printed():
    x = sprat.tensor([[1.5, 2]], requires_grad=True)
    for twin in (copy.deepcopy(x), pickle.loads(pickle.dumps(x))):
        assert repr(twin) == "tensor([[1.5, 2. ]], requires_grad=True)"
        twin.zero_().sum().backward()
    assert x.grad is None
    assert f"{x.sum():.2f}" == "3.50"


def test_files_go_to_pytorch_and_come_from_it(tmp_path):
    types = (torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.int8, torch.bool)
    theirs = {str(dtype): torch.arange(-2, 4).reshape(2, 3).to(dtype) for dtype in types}
    theirs["scalar"] = torch.tensor(1.5)
    safetensors.torch.save_file(theirs, tmp_path / "theirs")
    ours = sprat.load_file(tmp_path / "theirs")
    sprat.save_file({name: each.T for name, each in ours.items()}, tmp_path / "ours")
    for name, each in safetensors.torch.load_file(tmp_path / "ours").items():
        assert ours[name].tolist() == theirs[name].tolist() == each.t().tolist()
    (tmp_path / "cut").write_bytes((tmp_path / "ours").read_bytes()[:-3])
    with pytest.raises(sprat.FileError, match="truncated"):
        sprat.load_file(tmp_path / "cut")


def test_no_grad_nests_decorates_and_ends_with_an_error():
    x = sprat.ones(2, requires_grad=True)
    with sprat.no_grad():
        assert not sprat.no_grad()(lambda: x * 2)().requires_grad
        assert not (x * 2).requires_grad
    with pytest.raises(IndexError), sprat.no_grad():
        x[2]
    (x * 2).sum().backward()
    x.grad *= 3
    assert_same(x.grad, torch.full((2,), 6.0))


X = sprat.ones(2, 3)
LEAF = sprat.ones(3, requires_grad=True)
MISTAKES = [
    (lambda: X + X.T, ValueError, r"\[2, 3\] and \[3, 2\] do not broadcast"),
    (lambda: X @ X, ValueError, "cannot multiply"),
    (lambda: X + "1", TypeError, "a sprat.Tensor or a number"),
    (lambda: sprat.exp([1]), TypeError, "should be a sprat.Tensor"),
    (lambda: X.reshape(-1, 4), ValueError, r"cannot reshape \[2, 3\] to \[-1, 4\]"),
    (lambda: X.reshape(-1, -1), ValueError, "cannot reshape"),
    (lambda: X.sum(2), ValueError, "has no dimension 2"),
    (lambda: X.sum((0, 0)), ValueError, "each dimension"),
    (lambda: X[:0].max(), ValueError, "largest of 0 elements"),
    (lambda: X.item(), ValueError, "expected one element"),
    (lambda: X[0, 0, 0], IndexError, "too many indices"),
    (lambda: X[[2]], IndexError, "index 2 is out of range"),
    (lambda: X[X], TypeError, "an index should be"),
    (lambda: X[::-1], ValueError, "step should be at least 1"),
    (lambda: X.gather(1, sprat.tensor([[3]])), ValueError, "index 3 is out of range"),
    (lambda: X.topk(4), ValueError, "k should be from 0 to 3"),
    (lambda: sprat.multinomial(-X, 1), ValueError, "none negative"),
    (lambda: sprat.multinomial(X.tril(), 2), ValueError, "at least 2 above 0"),
    (lambda: X.to("tpu"), ValueError, "a device is"),
    (lambda: sprat.cat([X, X.T]), ValueError, "cannot join"),
    (lambda: sprat.cat([]), ValueError, "no tensors"),
    (lambda: sprat.zeros(-1), ValueError, "no tensor can have the shape"),
    (lambda: sprat.zeros(1, 1, 1, 1, 1, 1), ValueError, "no tensor can have the shape"),
    (lambda: sprat.tensor([[1], [2, 3]]), ValueError, "equal lengths"),
    (lambda: sprat.tensor([2**31]), ValueError, "does not fit in 32 bits"),
    (lambda: sprat.tensor([2**30]) * 2, ValueError, "does not fit in i32"),
    (lambda: sprat.arange(2).__itruediv__(2), ValueError, "cannot store float32 in int32"),
    (lambda: sprat.tensor([LEAF.sum()]), ValueError, "detach it"),
    (lambda: LEAF.numpy(), ValueError, "detach it"),
    (lambda: sprat.ops.add(LEAF, LEAF), ValueError, "detach it"),
    (lambda: LEAF.__isub__(1), ValueError, "only under no_grad"),
    (lambda: X.clone().copy_(LEAF), ValueError, "needs a gradient"),
    (lambda: sprat.tensor(torch.ones(1, requires_grad=True)), ValueError, "detach it"),
]


@pytest.mark.parametrize(("mistake", "kind", "words"), MISTAKES)
def test_a_mistake_is_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()
