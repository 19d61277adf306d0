"""Estimates how far Ray's stages scale, from what one CPU does with a batch without Ray."""

import json
import os
import time
from pathlib import Path

from cluster import GIGABITS
from models import SMOLLM2

import sprat

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def generated_bytes(model: sprat.Model, texts: list[str]) -> int:
    """Of the columns that the stage adds: the text, an int32 a token, and two short ones."""
    answers = model.generate(texts, max_tokens=64, ignore_eos=True, temperature=0)
    return sum(len(each.text.encode()) + 4 * len(each.tokens) + 10 for each in answers)


def embedded_bytes(model: sprat.Model, texts: list[str]) -> int:
    return int(model.embed(texts).nbytes)


def main() -> None:
    data = Path(os.environ["SPRAT_TEST_DATA"], "finetune", "wikisql-train.jsonl")
    texts = [json.loads(line)["text"] for line in data.read_bytes().splitlines()]
    links = " | ".join(f"Estimated cores that fill {gigabits} Gbit/s" for gigabits in GIGABITS)
    print(f"| Stage | Compute a row | Bytes a row | {links} |")
    print("|---|--:|--:|" + "--:|" * len(GIGABITS))
    for name, model_name, count, work in (
        ("`generate`, 64 tokens of SmolLM2-135M", SMOLLM2, 16, generated_bytes),
        ("`embed`, all-MiniLM-L6-v2", MINILM, 128, embedded_bytes),
    ):
        rows = texts[:count]
        with sprat.load(model_name, threads=1) as model:
            start = time.perf_counter()
            added = work(model, rows)
            seconds = (time.perf_counter() - start) / count
        # The text comes in, and leaves again with the new columns.
        size = (2 * sum(len(row.encode()) for row in rows) + added) / count
        cores = (float(f"{gigabits * 1e9 / 8 / size * seconds:.2g}") for gigabits in GIGABITS)
        cells = " | ".join(f"{each:,.0f}" for each in cores)
        print(f"| {name} | {seconds * 1000:,.0f} ms | {size:,.0f} | {cells} |")


if __name__ == "__main__":
    main()
