"""What the built files promise: they run on any CPU, and export only our own names."""

import re
import subprocess

import numpy as np
import pytest
from support.binaries import is_ours, symbols
from support.models import logits
from support.program import BUILD, SANITIZED, refusal, run

TOKENS = list(range(100))


def test_kernels_share_no_symbol_with_other_code():
    """The linker keeps one copy of a weak symbol, which might be the one that needs AVX-512."""
    objects = list(BUILD.glob("CMakeFiles/kernels_*.dir/**/*.o"))
    assert objects
    for path in objects:
        build = path.relative_to(BUILD).parts[1].removeprefix("kernels_").removesuffix(".dir")
        namespace = f"5sprat3cpu{len(build)}{build}"
        names = [name for _, name in symbols(path, "--extern-only") if name.startswith("_Z")]
        if SANITIZED:  # which keeps structs given as template arguments, as constant data
            names = [name for name in names if not name.startswith("_ZTA")]
        assert names
        if build != "portable":
            assert [name for name in names if namespace not in name] == []


def test_the_library_exports_only_its_own_namespace():
    names = [name for _, name in symbols(BUILD / "libsprat.so", "--dynamic")]
    assert len(names) > 100
    assert [name for name in names if not is_ours(name)] == []


def test_no_library_is_looked_for_in_the_working_directory():
    for path in (BUILD / "sprat", BUILD / "libsprat-emulated.so"):
        section = subprocess.check_output(["readelf", "--dynamic", path], text=True)
        [folders] = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", section)
        assert all(folder.startswith(("$ORIGIN", "/")) for folder in folders.split(":"))


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx2_vnni", "avx512", "avx512_vnni"])
def test_each_instruction_set_can_be_forced(tiny_llama, isa):
    env = {"SPRAT_ISA": isa}
    process = run("run", tiny_llama, "hi", "--raw", "-n", "1", env=env)
    if isa != "portable" and "which this CPU cannot run" in process.stderr:
        pytest.skip(f"this CPU has no {isa}; its kernels were tested over SIMDe")
    assert process.stderr.splitlines()[0].endswith(f", {isa}")
    expected = logits(tiny_llama, TOKENS)
    tolerance = 1e-4 if isa == "portable" else 0
    np.testing.assert_allclose(logits(tiny_llama, TOKENS, env=env), expected, 0, tolerance)


def test_an_unknown_instruction_set_is_refused(tiny_llama):
    assert "portable" in refusal("run", tiny_llama, "hi", "--raw", env={"SPRAT_ISA": "mmx"})
