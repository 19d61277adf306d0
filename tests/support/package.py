"""Finds the Python package that was built, for this process and for others."""

import os
import subprocess
import sys

from support.docs import documented_blocks
from support.program import BUILD, output

FOLDER = BUILD / "python"


def make_importable():
    sys.path.insert(0, str(FOLDER))


def python_output(code, *arguments, program=sys.executable, **options):
    return output("-c", code, *arguments, program=program, env={"PYTHONPATH": FOLDER}, **options)


def start_python(code, *arguments):
    """With pipes from it, as text."""
    return subprocess.Popen(
        [sys.executable, "-u", "-c", code, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": str(FOLDER)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def documented_python(page):
    return documented_blocks(page, "python")
