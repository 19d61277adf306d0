import functools
import json
import random
from pathlib import Path

import pytest
import torch
from support.operators import call_in_place
from support.plugins import EXAMPLE, build_plugin
from support.program import SANITIZED, output


@functools.cache
def algorithms_of(operator):
    listed = json.loads(output("ops", "list", "--json"))
    return [entry["algorithm"] for entry in listed if entry["operator"] == operator]


@pytest.fixture
def call():
    if SANITIZED:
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


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache, so that nobody's tuning is read or replaced."""
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "new" / "cache"))
    return tmp_path / "new" / "cache"


@pytest.fixture(scope="session")
def plugin(tmp_path_factory):
    """A function from a name in plugins/ here, or "example", to the built library."""

    @functools.cache
    def build(name):
        source = EXAMPLE if name == "example" else Path(__file__).parent / "plugins" / f"{name}.c"
        return build_plugin(source, tmp_path_factory.mktemp(name))

    return build
