"""Makes the same calls on ctransformers and on sprat.ctransformers, and times them."""

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from models import hub_folder, kept_file
from turns import medians, seconds_of

import sprat

PROMPT_TOKENS = 256
NEW_TOKENS = 64


def old_gpt2(kind: str) -> Path:
    def write(path: Path) -> None:
        # The tests' helpers have no types.
        old_files: Any = importlib.import_module("support.old_files")
        folder = hub_folder("openai-community/gpt2")
        model = importlib.import_module("support.models").load_reference(folder)
        old_files.write_old_file(path, model, old_files.folder_vocabulary(folder), kind=kind)

    return kept_file(f"gpt2-{kind}.bin", write)


def random_llama(kind: str) -> Path:
    def write(path: Path) -> None:
        vocabulary = Path(os.environ["SPRAT_TEST_DATA"], "vocab", "llama-spm.gguf")
        writer = importlib.import_module("support.spm_llama").write_spm_llama
        writer(path, vocabulary, kind, width=1024, layers=12, heads=16)

    return kept_file(f"untied-llama-{kind}.gguf", write)


def timer(module: str, path: Path, model_type: str) -> Callable[[], float]:
    """Each prompt begins differently, so that neither library can reuse any of it."""
    library = importlib.import_module(module)
    llm = library.AutoModelForCausalLM.from_pretrained(str(path), model_type=model_type)
    firsts = iter(range(1000, 2000))

    def work() -> None:
        prompt = [next(firsts), *range(2001, 2000 + PROMPT_TOKENS)]
        tokens = llm.prepare_inputs_for_generation(prompt)
        for _ in range(1 + NEW_TOKENS):  # as `generate` does, but past any end token
            llm.eval(tokens, threads=sprat.thread_count())
            tokens = [llm.sample()]

    return lambda: seconds_of(work)


def main() -> None:
    print("| Model | ctransformers, s | sprat, s | Ratio | Aim |\n|---|--:|--:|--:|--:|")
    for name, path, model_type in [
        *((f"GPT-2, GGML {kind}", old_gpt2(kind), "gpt2") for kind in ("f16", "q4_0")),
        *(
            (f"Llama of 200M, GGUF {kind}", random_llama(kind), "llama")
            for kind in ("q8_0", "q4_0")
        ),
    ]:
        timers = [
            timer(module, path, model_type) for module in ("ctransformers", "sprat.ctransformers")
        ]
        theirs, ours = medians(timers, rounds=5)
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.2f}x | 2x |", flush=True)


if __name__ == "__main__":
    main()
