"""sprat::gemm against PyTorch in float64."""

import random

import pytest
import torch

FLOATS = [torch.float32, torch.float16, torch.bfloat16]
TOLERANCES = dict(zip(FLOATS, [1e-5, 5e-3, 5e-2], strict=True))
# Around the edges of tiles and strips.
SIZES = [edge + offset for edge in (8, 16, 24, 32, 48, 64, 96, 128, 152) for offset in (-1, 0, 1)]
SIZES += [10, 12, 18, 20, 40, 56, 72, 103, 104, 112, 126, 130, 136]


def matrix(*shape, depth=1, dtype=torch.float32, transposed=False, gap=0):
    *batch, rows, columns = shape
    if transposed:
        return matrix(*batch, columns, rows, depth=depth, dtype=dtype, gap=gap).mT
    return (torch.rand(*batch, rows, columns + gap) / depth**0.5).to(dtype)[..., :columns]


def skewed_size():
    return max(1, int(999 * random.random() ** 3))


def assert_close(found, expected):
    tolerance = TOLERANCES[found.dtype]
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("transposes", [(False, False), (False, True), (True, False)], ids=str)
def test_squares(each_algorithm, dtype, transposes):
    for size in SIZES:
        a, b = (matrix(size, size, depth=size, dtype=dtype, transposed=t) for t in transposes)
        for found in each_algorithm("gemm", "gemm", a, b, reference=size < 50):
            assert found.dtype == dtype
            assert_close(found, a.double() @ b.double())


def test_mixed_types_leading_dimensions_and_accumulation_in_place(call):
    def any_matrix(rows, columns, depth):
        layout = {"transposed": random.random() < 0.5, "gap": random.randrange(64)}
        return matrix(rows, columns, depth=depth, dtype=random.choice(FLOATS), **layout)

    for _ in range(20):
        rows, columns, depth = skewed_size(), skewed_size(), skewed_size()
        a, b = any_matrix(rows, depth, depth), any_matrix(depth, columns, depth)
        c = any_matrix(rows, columns, 1)
        expected = a.double() @ b.double() + c.double()
        call("gemm", a, b, c, None, c)
        assert_close(c, expected)


def test_batches_broadcasts_and_biases(each_algorithm):
    for case in range(91):
        rows, columns, depth = skewed_size(), skewed_size(), skewed_size()
        work = rows * columns * depth
        batch = random.randint(2, 16 if work < 10**7 else 2)
        a_batch, b_batch = random.choice([([batch], [batch]), ([batch], []), ([1], [batch])])
        a = matrix(*a_batch, rows, depth, depth=depth, transposed=random.random() < 0.5)
        b = matrix(*b_batch, depth, columns, depth=depth, transposed=random.random() < 0.5)
        c = matrix(rows, columns)
        bias = torch.rand(random.choice([[columns], [rows, 1]])) if case % 3 == 0 else None
        expected = -1.5 * a.double() @ b.double() + 0.25 * c + (0 if bias is None else bias)
        options = {"alpha": -1.5, "beta": 0.25, "reference": work < 10**5}
        for found in each_algorithm("gemm", "gemm", a, b, c, bias, **options):
            assert_close(found, expected)


def test_threads_and_strides_change_no_bit(call):
    a, b = torch.randn(300, 270), torch.randn(270, 600)
    plain = call("gemm", a, b, threads=1)
    assert torch.equal(call("gemm", a.mT.contiguous().mT, b.mT.contiguous().mT, threads=3), plain)
    assert torch.equal(call("gemm", a[7:8], b), plain[7:8])


@pytest.mark.parametrize(("depth", "columns"), [(1, 1), (8, 577), (16, 64), (301, 8), (37, 21)])
def test_a_few_rows_have_the_bits_that_they_have_among_many(each_algorithm, depth, columns):
    a, c, bias = torch.randn(40, depth), torch.randn(40, columns), torch.randn(columns)
    b = torch.full((columns, depth + 3), torch.nan)[:, :depth].normal_().mT

    def products(rows):
        return each_algorithm("gemm", "gemm", a[:rows], b, c[:rows], bias, alpha=0.3, beta=0.7)

    many = list(products(40))
    for rows in range(1, 8):
        for found, expected in zip(products(rows), many, strict=True):
            assert torch.equal(found, expected[:rows])


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        ([(2, 3), (4, 5)], {}, r"not \[2, 3\] and \[4, 5\]"),
        ([(3,), (3, 5)], {}, r"not \[3\] and"),
        ([(2, 2, 3), (3, 3, 5)], {}, "that broadcast"),
        ([(2, 3), (3, 5), (2, 4)], {}, r"c should broadcast to \[2, 5\]"),
        ([(2, 3), (3, 5)], {"beta": 0.5}, "beta scales c, which was not given"),
        ([(2, 3), (3, 5)], {"type": torch.int32}, "not i32"),
        ([(2, 3), (3, 5)], {"algorithm": "magic"}, "no algorithm named magic; choose from ref"),
    ],
)
def test_bad_calls_are_named(call, shapes, options, message):
    with pytest.raises(ValueError, match=message):
        call("gemm", *map(torch.rand, shapes), **options)
