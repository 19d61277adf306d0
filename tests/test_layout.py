"""The check of includes between folders can fail."""

import sys

import pytest
from support.program import ROOT, run


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("nn/a.cpp", "sprat/ops/call.h", True),
        ("nn/a.cpp", "sprat/backends/builtins.h", True),
        ("nn/a.cpp", "sprat/backends/cpu/algorithms.h", False),
        ("ops/deep/a.h", "sprat/nn/mlp.h", False),
        ("train/a.cpp", "sprat/generate/engine.h", False),
        ("base/a.cpp", "../nn/mlp.h", False),
    ],
)
def test_includes(tmp_path, file, header, allowed):
    path = tmp_path / "src" / "sprat" / file
    path.parent.mkdir(parents=True)
    path.write_text(f'#include "{header}"\n')
    process = run(ROOT / "scripts" / "check_layout.py", tmp_path, program=sys.executable)
    assert process.returncode == (0 if allowed else 1)
    assert (header in process.stderr) != allowed
