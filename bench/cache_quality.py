"""What each type of cache costs in perplexity, beside plain 4-bit rounding in transformers."""

import argparse
import json
import os
import sys
from pathlib import Path

import torch
from models import SMOLLM2, SPRAT, hub_folder, output_of
from support.rounded_cache import CONTEXT, PLAIN_ROUNDINGS, perplexities


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chunks", type=int, default=8)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    folder = hub_folder(SMOLLM2)
    text = Path(os.environ["SPRAT_TEST_DATA"], "text", "wikitext-2-test.txt")

    rows = {}
    flags = f"--context {CONTEXT} --chunks {arguments.chunks} --threads {arguments.threads} --json"
    for kind in ("q8_0", "tq4"):
        words = ["--against", str(folder), "--kv", kind, *flags.split()]
        score = json.loads(output_of(SPRAT, "perplexity", folder, text, *words))
        rows["`f16`"] = score["against_perplexity"], 0.0
        rows[f"`{kind}`"] = score["perplexity"], score["kl_divergence"]
    plain = perplexities(folder, text, arguments.chunks, {"none": None, **PLAIN_ROUNDINGS})
    rows |= {f"Plain rounding: {name}": figures for name, figures in plain.items()}

    exact = rows["`f16`"][0]
    print("| Cache | Perplexity | Loss | KL divergence |\n|---|--:|--:|--:|")
    for name, (perplexity, divergence) in rows.items():
        print(f"| {name} | {perplexity:.3f} | {perplexity / exact - 1:+.1%} | {divergence:.4f} |")
    if abs(plain["none"][0] / exact - 1) > 0.002:
        sys.exit("with no rounding, the two engines should agree")
    if rows["`tq4`"][0] >= min(plain[name][0] for name in PLAIN_ROUNDINGS):
        sys.exit("tq4 should lose less than plain rounding")


if __name__ == "__main__":
    main()
