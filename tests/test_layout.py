"""The checks of includes between folders, and of what only Linux has, can fail."""

import sys

import pytest
from support.program import ROOT, run


def check(root, file, line):
    path = root / file
    path.parent.mkdir(parents=True)
    path.write_text(line + "\n")
    return run(ROOT / "scripts" / "check_layout.py", root, program=sys.executable)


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
    process = check(tmp_path, f"src/sprat/{file}", f'#include "{header}"')
    assert process.returncode == (0 if allowed else 1)
    assert (header in process.stderr) != allowed


@pytest.mark.parametrize(
    ("file", "line", "refused"),
    [
        ("src/sprat/io/a.cpp", 'read_file("/proc/meminfo");', "/proc/meminfo"),
        ("src/sprat/base/a.cpp", 'read_file("/proc/meminfo");', None),
        ("src/sprat/tensor/a.h", "madvise(start, bytes, MADV_HUGEPAGE);", "MADV_HUGEPAGE"),
        ("src/cli/a.cpp", "#include <sys/prctl.h>", "sys/prctl.h"),
        ("src/cli/a.cpp", "status.st_mtime;", None),
        ("python/native/a.cpp", "pipe2(ends, 0);", "pipe2"),
        ("lab/kit/a.cpp", 'asm(".pushsection .rodata");', ".pushsection"),
        ("lab/kit/a.cpp", '{"libogg.so.0", "libopus.0.dylib"}', "libogg.so.0"),
        ("lab/kit/a.cpp", '{"libogg.so.0", "libogg.0.dylib"}', None),
    ],
)
def test_names_that_only_linux_has(tmp_path, file, line, refused):
    process = check(tmp_path, file, line)
    assert process.returncode == (1 if refused else 0)
    assert (refused or "") in process.stderr
