"""Measures what Python adds to the command's cost."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from models import SMOLLM2, SPRAT, output_of
from turns import medians, seconds_of

import sprat

TOKENS = 192
THREADS = 8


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


def main() -> None:
    with sprat.load(SMOLLM2) as model:
        report_overhead(model)
        report_threads(model)


if __name__ == "__main__":
    main()
