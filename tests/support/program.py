"""Runs the built command as a user would."""

import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("SPRAT_BUILD", ROOT / "build"))
SPRAT = BUILD / "sprat"
TEST_DEVICE = os.environ.get("SPRAT_TEST_DEVICE", "emulated")
CMAKE_CACHE = (BUILD / "CMakeCache.txt").read_text()
SANITIZED = "-fsanitize" in CMAKE_CACHE


def cmake_entry(name):
    """A setting of the build, as NAME:TYPE=VALUE."""
    return re.search(f"^{name}:.*", CMAKE_CACHE, re.M)[0]


def run(*arguments, stdin=b"", env=None, program=SPRAT, cwd=None, timeout=600):
    """Returns the finished process, with bytes on stdout and text on stderr."""
    process = subprocess.run(
        [program, *(a if isinstance(a, bytes) else str(a) for a in arguments)],
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        env={name: str(value) for name, value in {**os.environ, **(env or {})}.items()},
        capture_output=True,
        cwd=cwd,
        timeout=timeout,
    )
    process.stderr = process.stderr.decode()
    return process


def output(*arguments, **options):
    """Returns what a command that must succeed prints."""
    process = run(*arguments, **options)
    assert process.returncode == 0, process.stderr
    return process.stdout.decode()


def refusal(*arguments, **options):
    """Returns the one line of error from a command that must fail, and not by a signal."""
    process = run(*arguments, **options)
    assert process.returncode in (1, 2), (process.returncode, process.stderr)
    assert process.stdout == b""
    lines = process.stderr.splitlines()
    assert [line for line in lines if line.startswith("sprat: ")] == lines[-1:], process.stderr
    return lines[-1]


def start_on_small_stack(tool, kilobytes=256):
    """Starts a program of tests/tools with pipes to and from it. Deep recursion would kill it."""
    command = ["sh", "-c", f'ulimit -s {kilobytes} && exec "$0"', BUILD / "tests" / tool]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def exchange(process, request):
    """Sends such a program a line of JSON, and returns the one that it answers with."""
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())
