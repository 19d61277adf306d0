"""The scripts behind `make build` and `make run`, on a mock of macOS without GNU's tools."""

import shutil

import pytest
from support.program import ROOT, run

MOCKS = {
    "uname": "echo Darwin",
    "sysctl": "case $2 in hw.logicalcpu) echo 10 ;; hw.memsize) echo 6442450944 ;; esac",
    "cmake": 'echo "cmake $*" >>"$HOME/calls"',
    "brew": """
        [ "$1" = --prefix ] && echo "$HOME/homebrew" && exit
        echo "brew $*" >>"$HOME/calls"
        [ "$BREW_FAILS" ] && exit 1
        shift 2
        for formula; do : >"$HOME/homebrew/opt/$formula"; done
    """,
}


@pytest.fixture
def mac(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "sprat" / "scripts")
    shutil.copy(ROOT / "Makefile", tmp_path / "sprat")
    (tmp_path / "shared" / "data").mkdir(parents=True)
    (tmp_path / "homebrew" / "opt").mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "grep", "make"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    for name, text in MOCKS.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    (tmp_path / "old_bash").write_text("enable -n mapfile readarray\n")
    return tmp_path


def make(mac, target, **variables):
    """Returns the process, and what it asked of brew and cmake."""
    calls = mac / "calls"
    calls.write_text("")
    env = {"HOME": mac, "PATH": mac / "bin", "BASH_ENV": mac / "old_bash", **variables}
    unset = dict.fromkeys(("CI", "MAKEFLAGS", "SPRAT_TEST_DATA"), "")
    process = run(target, program=mac / "bin" / "make", cwd=mac / "sprat", env=env | unset)
    return process, calls.read_text().splitlines()


def test_only_what_is_missing_is_installed(mac):
    (mac / "homebrew" / "opt" / "cmake").touch()
    process, calls = make(mac, "build")
    assert process.returncode == 0, process.stderr
    installs = [call for call in calls if call.startswith("brew install --quiet ")]
    formulae = [formula for call in installs for formula in call.split()[3:]]
    assert {"ninja", "openssl@3", "molten-vk", "shaderc", "vulkan-loader"} <= set(formulae)
    assert "cmake" not in formulae
    # Six gigabytes allow fewer compilers than there are cores.
    assert "cmake --build build --parallel 7 --target sprat_lab" in calls

    process, again = make(mac, "build")
    assert (process.stderr, again) == ("", [call for call in calls if call not in installs])


def test_make_run_reaches_the_program(mac):
    program = mac / "sprat" / "build" / "sprat"
    program.parent.mkdir()
    program.symlink_to(shutil.which("echo"))
    process, _ = make(mac, "run", MODEL="tiny", PROMPT="Hello", SPRAT_BUILD="")
    assert b"run tiny Hello" in process.stdout, process.stderr
    assert "not found" not in process.stderr


def test_a_failure_of_homebrew_stops_the_build(mac):
    process, calls = make(mac, "build", BREW_FAILS=1)
    assert process.returncode != 0
    assert [call.split()[0] for call in calls] == ["brew"]


def test_refusals_say_what_to_do(mac):
    process, calls = make(mac, "test")
    assert (process.returncode, calls) == (2, [])
    assert "'test' needs Linux" in process.stderr

    (mac / "bin" / "brew").unlink()
    process, calls = make(mac, "build")
    assert (process.returncode, calls) == (2, [])
    assert "install Homebrew" in process.stderr
