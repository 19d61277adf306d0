"""The Python package, installed in each way into a new environment outside the checkout."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.binaries import is_ours, needed_libraries, symbols
from support.package import documented_python
from support.program import BUILD, ROOT, output

pytestmark = pytest.mark.slow

# Every Debian has these, since apt needs them.
PLAIN_LIBRARIES = r"(libc|libm|libgcc_s|libstdc\+\+|ld-linux.*|libsprat)\.so.*"
GREEDY = ("Once upon a time", "--raw", "-n", 32, "--temperature", 0)


def must_run(*command, **options):
    subprocess.run(command, check=True, **options)


def instruction_sets(library):
    listing = output("--dynamic", "--demangle", library, program="nm")
    return set(re.findall(r"sprat::cpu::(\w+)::integers", listing))


@pytest.fixture(scope="module")
def wheel():
    must_run("make", "wheel", cwd=ROOT)
    return max((ROOT / "dist").glob("sprat-*.whl"), key=lambda path: path.stat().st_mtime)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_package_runs(request, source, smollm2, tmp_path, monkeypatch):
    """From git it is the last commit that is built, and not the work tree."""
    package = request.getfixturevalue("wheel") if source == "wheel" else f"git+file://{ROOT}"
    # The clone then lies where the compiler cache can serve it.
    for name in ("TMPDIR", "CCACHE_BASEDIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    programs = tmp_path / "new environment" / "bin"
    must_run("python3", "-m", "venv", programs.parent)
    must_run(programs / "pip", "install", "--quiet", package)
    installed = output("freeze", program=programs / "pip")
    assert re.findall(r"^\w+", installed, re.M) == ["numpy", "sprat"]

    expected = output("run", smollm2, *GREEDY)
    assert output("run", smollm2, *GREEDY, program=programs / "sprat") == expected
    assert output("run", "builtin", *GREEDY, program=programs / "sprat").strip()
    assert "Passed" in output("lab", "run", "simple-xor", program=programs / "sprat")
    examples = "\n".join(documented_python("python.md"))
    assert output("-c", examples, program=programs / "python").startswith(expected)
    maps = output(
        "-c", "import sprat; print(open('/proc/self/maps').read())", program=programs / "python"
    )
    [library] = set(re.findall(r"/.*libsprat\.so", maps))
    assert Path(library).is_relative_to(programs.parent)


def test_what_the_wheel_holds(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    package = tmp_path / "sprat"
    library, [module] = package / "lib/libsprat.so", package.glob("_native.*.so")
    assert (package / "py.typed").exists()
    assert (package / "include/sprat/c_api.h").exists()
    assert not (package / "lib/libsprat-emulated.so").exists()

    names = [name for _, name in symbols(library, "--dynamic")]
    assert [name for name in names if not is_ours(name)] == []
    assert [name for _, name in symbols(module, "--dynamic")] == ["PyInit__native"]
    for path in (library, module, package / "bin/sprat", *package.glob("lib/libsprat-cuda.so")):
        assert [n for n in needed_libraries(path) if not re.fullmatch(PLAIN_LIBRARIES, n)] == []

    assert instruction_sets(library) == instruction_sets(BUILD / "libsprat.so")
    assert len(instruction_sets(library)) >= 3
