"""For the tests that hold the public operators to PyTorch."""

import functools
import json
import random

import pytest
import torch
from support.operators import call_in_place
from support.program import BUILD, output


@functools.cache
def algorithms_of(operator):
    listed = json.loads(output("ops", "list", "--json"))
    return [entry["algorithm"] for entry in listed if entry["operator"] == operator]


@pytest.fixture
def call():
    if "-fsanitize" in (BUILD / "CMakeCache.txt").read_text():
        pytest.skip("Python cannot load a library that was built with a sanitizer")
    torch.manual_seed(0)
    random.seed(0)

    def copying(*arguments, **options):
        results = [tensor.clone() for tensor in call_in_place(*arguments, **options)]
        return results[0] if len(results) == 1 else results

    return copying


@pytest.fixture
def each_algorithm(call):
    """Yields the result of every algorithm of an operator; of the slow reference, only if asked."""

    def results(operator, *arguments, reference=True, **options):
        names = [name for name in algorithms_of(operator) if reference or name != "reference"]
        assert names
        return (call(*arguments, algorithm=name, **options) for name in names)

    return results
