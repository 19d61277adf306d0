"""Runs the same code on sprat's tensors and on PyTorch's, and compares all that comes out."""

import numpy as np
import torch

import sprat


def assert_same(ours, theirs, tolerance=2e-5):
    """Within a tolerance that is relative to the largest element."""
    assert (ours is None) == (theirs is None)
    if ours is None:
        return
    actual, expected = ours.detach().numpy(), theirs.detach().numpy()
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind)
    if actual.dtype.kind != "f":
        return np.testing.assert_array_equal(actual, expected)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0.1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * largest)


def check_function(function, *shapes):
    """Of `function(library, *leaves)`: the result, and the gradient of each leaf."""
    random = np.random.default_rng(0)
    arrays = [random.standard_normal(shape, np.float32) for shape in shapes]
    ours, theirs = ([lib.tensor(x, requires_grad=True) for x in arrays] for lib in (sprat, torch))
    result, expected = function(sprat, *ours), function(torch, *theirs)
    assert_same(result, expected)
    assert result.requires_grad == expected.requires_grad
    if expected.requires_grad:
        upstream = random.standard_normal(result.shape, np.float32)
        result.backward(sprat.tensor(upstream))
        expected.backward(torch.tensor(upstream))
    for leaf, twin in zip(ours, theirs, strict=True):
        assert_same(leaf.grad, twin.grad)
