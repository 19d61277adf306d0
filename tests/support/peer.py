"""llama.cpp as an oracle for tiny models: its converter, and the logits of its library."""

import sys
from pathlib import Path

import numpy as np

from support.program import run


def run_script(name, *arguments):
    process = run(Path(__file__).with_name(name), *arguments, program=sys.executable)
    assert process.returncode == 0, process.stderr[-2000:]
    return process.stdout


def convert_all(peer_source, folders):
    """Writes FOLDER.gguf beside each folder, where a decoder's tokenizer must be the tiny one."""
    run_script("peer_convert.py", peer_source, *folders)


def peer_logits(peer_library, path, tokens):
    written = run_script("peer_logits.py", peer_library, path, *tokens)
    return np.frombuffer(written, np.float32).reshape(len(tokens), -1)
