"""The public norms, reorders, permutations and sums against PyTorch."""

import itertools

import pytest
import torch

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def slow_if_large(shapes, size):
    return [
        pytest.param(
            shape, marks=[pytest.mark.slow] if size(*shape) > 2 * 10**6 else [], id=str(shape)
        )
        for shape in shapes
    ]


NORMS = [(1, rows, 4096) for rows in (1, 32, 64, 128, 256, 3328, 4774)]
NORMS += [(8, 256, 4096), (3, 512, 4096), (1, 717, 5120), (1, 3200, 5120), (1, 3800, 5120)]
NORMS += [(1, 767, 6144), (3, 2048, 6144), (1, 4096, 7168), (1, 4212, 7168), (1, 787, 8192)]
NORMS += [(2, 1536, 8192), (2, 3328, 8192), (2, 3, 77)]


@pytest.mark.parametrize("shape", slow_if_large(NORMS, lambda n, h, w: n * h * w))
def test_rms_norm(call, each_algorithm, shape):
    x, residual, weight = *torch.randn(2, *shape).bfloat16(), torch.randn(shape[2])
    expected = torch.nn.functional.rms_norm(x.float(), weight.shape, weight, 1e-6)
    for found in each_algorithm("norm", "rms_norm", x, weight, reference=x.numel() < 10**6):
        assert found.dtype == torch.bfloat16
        torch.testing.assert_close(found.float(), expected, rtol=2**-7.9, atol=1e-6)
    normalised, total = call("add_rms_norm", x, residual, weight)
    assert torch.equal(total, x + residual)
    assert torch.equal(normalised, call("rms_norm", total, weight))


def tiles_of(x, bands, slices, segmented):
    items, height, width = x.shape
    padded = torch.nn.functional.pad(x, (0, -width % slices, 0, -height % bands))
    grid = padded.unflatten(2, (slices, -1)).unflatten(1, (bands, -1))
    if segmented:
        return grid.permute(3, 0, 1, 2, 4).flatten(1, 2)
    return grid.permute(0, 3, 1, 2, 4).flatten(0, 2)


FOLDS = [((1, 2, 16), 1, 1), ((1, 8, 32), 1, 2), ((2, 32, 8), 4, 1), ((1, 256, 64), 4, 16)]
FOLDS += [((1, 128, 256), *cuts) for cuts in itertools.product((1, 2), repeat=2)]
FOLDS += [((2, 64, 128), 2, 2), ((4, 32, 512), 4, 1), ((1, 1024, 64), 4, 2), ((3, 10, 37), 4, 3)]


@pytest.mark.parametrize("segmented", [False, True])
@pytest.mark.parametrize(("shape", "bands", "slices"), FOLDS, ids=str)
def test_reorders(each_algorithm, shape, bands, slices, segmented):
    x = torch.rand(shape) * 99.9
    rounded = x.bfloat16()
    tiles = tiles_of(rounded, bands, slices, segmented)
    lengths = torch.randint(1, shape[1] + 1, shape[:1], dtype=torch.int32)
    cuts = {"bands": bands, "slices": slices, "segmented": segmented, "shape": shape}
    for found in each_algorithm("fold", "fold", x, type=torch.bfloat16, **cuts):
        assert torch.equal(found, tiles)
    for found in each_algorithm("unfold", "unfold", tiles, type=torch.float32, **cuts):
        assert torch.equal(found, rounded.float())
    for found in each_algorithm("last_token", "last_token", tiles, lengths, **cuts):
        assert torch.equal(found, rounded[torch.arange(shape[0]), lengths - 1])


EXPERTS = [(t, w, e, 8) for t, w in [(8193, 64), (12, 7168), (7179, 7168)] for e in (256, 64)]
EXPERTS += [(tokens, 7168, 8, 2) for tokens in (512, 7179, 18197)]
EXPERTS += [(1, 64, 4, 2), (16, 128, 4, 2), (128, 300, 8, 2), (256, 512, 8, 1), (1024, 1024, 16, 4)]


@pytest.mark.parametrize("sizes", slow_if_large(EXPERTS, lambda t, w, e, k: t * w * k))
def test_to_experts_and_back(call, each_algorithm, sizes):
    tokens, width, experts, chosen = sizes
    scores, choices = torch.rand(tokens, experts).topk(chosen)
    x, weights = torch.rand(tokens, width).bfloat16(), scores.softmax(-1)
    rows, starts, places = call("permute", x, choices.int(), experts=experts)
    order = choices.flatten().argsort(stable=True)
    assert torch.equal(rows, x[order // chosen])
    assert torch.equal(places.flatten(), order.argsort().int())
    assert torch.equal(starts.diff(), choices.flatten().bincount(minlength=experts).int())

    rows.uniform_()
    places[::3, 0] = -1
    terms = (
        weights[:, j, None] * (places[:, j, None] >= 0) * rows[places[:, j]] for j in range(chosen)
    )
    expected = sum(terms)
    inputs = [rows, places, weights]
    for found in each_algorithm("unpermute", "unpermute", *inputs, reference=rows.numel() < 10**6):
        torch.testing.assert_close(found.float(), expected, rtol=2**-7.9, atol=1e-6)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_sums_are_exact(each_algorithm, dtype):
    for length in (0, 1, 3, 7, 255, 256, 257, 1023, 1024, 1025, 4096):
        a, b = (torch.rand(2, 2 * length) * 20 - 10).to(dtype)
        for found in each_algorithm("scaled_sum", "add", a[:length], b[::2]):
            assert torch.equal(found, a[:length] + b[::2])


@pytest.mark.parametrize("dtype", FLOATS[1:], ids=str)
def test_conversions_round_as_pytorch_does(each_algorithm, dtype):
    x = torch.randint(-(2**31), 2**31, (300, 200), dtype=torch.int32).view(torch.float32).mT
    x[:3, 0] = torch.tensor([torch.inf, 1 + 2**-8, 1 + 3 * 2**-11])
    for found in each_algorithm("copy", "to", x, type=dtype):
        torch.testing.assert_close(found, x.to(dtype), rtol=0, atol=0, equal_nan=True)


def test_bad_calls_are_named(call):
    x, indices = torch.rand(1, 4, 4), torch.tensor([5], dtype=torch.int32)
    cuts = {"bands": 1, "slices": 1, "shape": [1, 4, 4]}
    for message, arguments, options in [
        ("one type and shape", ["add", x, x.half()], {}),
        (r"weight should be f32 \[4\]", ["rms_norm", x, torch.rand(5)], {}),
        ("at least one band", ["fold", x], cuts | {"bands": 0}),
        (r"should be \[2, 2, 4\]", ["unfold", x], cuts | {"bands": 2}),
        ("length should be from 1 to 4, not 5", ["last_token", x, indices], cuts),
        ("expert 5 is out", ["permute", x[0, :1], indices[None]], {"experts": 5}),
        ("row 5 is out", ["unpermute", x[0], indices[None], torch.ones(1, 1)], {}),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments, **options)
