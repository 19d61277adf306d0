"""Measures what Python adds to the command's cost, and sprat.ctransformers against the original."""

import importlib
import json
import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from models import FOLDER, SMOLLM2, SPRAT, hub_folder, output_of
from support.package import make_importable

if TYPE_CHECKING:
    import sprat
else:
    make_importable()
    sprat = importlib.import_module("sprat")

TOKENS = 192
THREADS = 8
PROMPT_TOKENS = 256
NEW_TOKENS = 64


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(measures: list[Callable[[], float]], rounds: int) -> list[float]:
    """They take turns, after one round that does not count."""
    results = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*results[1:], strict=True)]


def report_overhead(model: sprat.Model) -> None:
    """The text is the same on both sides. The command times only the steps after the first."""
    settings: sprat.GenerationOptions = {"max_tokens": TOKENS, "seed": 1, "ignore_eos": True}

    def command() -> float:
        flags = ["--raw", "-n", str(TOKENS), "--seed", "1", "--ignore-eos"]
        process = subprocess.run(
            [SPRAT, "run", SMOLLM2, "Once", *flags], capture_output=True, text=True, check=True
        )
        return float(re.findall(r"tokens at ([\d.]+) tokens/s", process.stderr)[0])

    def whole() -> float:
        return TOKENS / seconds_of(lambda: model.generate("Once", **settings))

    def streamed() -> float:
        return TOKENS / seconds_of(lambda: list(model.generate("Once", stream=True, **settings)))

    base, *rates = medians([command, whole, streamed], rounds=31)
    print("| One answer | Tokens/s | Added time | Aim |\n|---|--:|--:|--:|")
    print(f"| `sprat run` | {base:.1f} | | |")
    for name, rate in zip(("`generate`", "The same, streamed"), rates, strict=True):
        print(f"| {name} | {rate:.1f} | {base / rate - 1:.1%} | 3% |")
    print(flush=True)


def report_threads(model: sprat.Model) -> None:
    def engine() -> float:
        work = ["--prompt", "0", "--generate", str(TOKENS), "--sequences", str(THREADS)]
        printed = output_of(SPRAT, "bench", SMOLLM2, *work, "--repetitions", "1", "--json")
        return float(json.loads(printed)["decode_tps"])

    def answer(number: int) -> object:
        return model.generate([1000 + number], max_tokens=TOKENS, temperature=0, ignore_eos=True)

    def threads() -> float:
        with ThreadPoolExecutor(THREADS) as pool:
            return THREADS * TOKENS / seconds_of(lambda: list(pool.map(answer, range(THREADS))))

    base, rate = medians([engine, threads], rounds=9)
    print(f"| {THREADS} answers | Tokens/s | Share | Aim |\n|---|--:|--:|--:|")
    print(f"| `sprat bench --sequences {THREADS}` | {base:.0f} | | |")
    print(
        f"| {THREADS} threads on one model | {rate:.0f} | {rate / base:.0%} | 85% |\n", flush=True
    )


def kept_file(name: str, write: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)
    return path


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


def report_ctransformers() -> None:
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


def main() -> None:
    with sprat.load(SMOLLM2) as model:
        report_overhead(model)
        report_threads(model)
    report_ctransformers()


if __name__ == "__main__":
    main()
