"""Whichever allocation or write fails, there is an error, no leak, and the old file or the new."""

import pytest
from support.program import BUILD, SANITIZED, output

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer has an allocator of its own")


@pytest.fixture(scope="module")
def models(tiny_llama, tmp_path_factory):
    path = tmp_path_factory.mktemp("failures") / "tiny.gguf"
    output("quantize", tiny_llama, path, "--type", "q8_0")
    return {"folder": tiny_llama, "gguf": path}


def failures_tried(*arguments):
    *faults, count = output(*arguments, program=BUILD / "tests" / "failures").splitlines()
    assert faults == []
    return int(count)


@pytest.mark.parametrize("stride", [211, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("job", "model"),
    [("load", "folder"), ("load", "gguf"), ("map", "gguf"), ("quantise", "folder")],
)
def test_any_allocation_may_fail(models, tmp_path, job, model, stride):
    assert failures_tried("allocation", stride, job, models[model], tmp_path) * stride > 1000


def test_any_allocation_of_a_checkpoint_may_fail(tmp_path):
    assert failures_tried("allocation", 1, "save", "", tmp_path) > 20


@pytest.mark.parametrize("job", ["map", "quantise", "save"])
def test_any_write_may_fail(models, tmp_path, job):
    assert failures_tried("write", 1, job, models["folder"], tmp_path) >= 3
