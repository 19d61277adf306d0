"""Prefill and decoding far into a text, with each type of cache in turn."""

import json
import statistics

from models import SMOLLM2, SPRAT, hub_folder, output_of

KINDS = ["f16", "q8_0", "tq4"]
ROUNDS = 3
WORK = "--depth 2048 --prompt 256 --generate 64 --repetitions 1 --json"


def main() -> None:
    folder = hub_folder(SMOLLM2)
    results: dict[str, list[dict[str, float]]] = {kind: [] for kind in KINDS}
    for kind in KINDS * ROUNDS:
        text = output_of(SPRAT, "bench", folder, "--kv", kind, *WORK.split())
        results[kind].append(json.loads(text))

    def cells(kind: str, work: str) -> str:
        own, usual = (statistics.median(r[work] for r in results[each]) for each in (kind, "f16"))
        return f"{own:.1f} | {own / usual:.2f}x"

    print("| Cache | Prefill 256 | Of f16 | Decode 64 | Of f16 |\n|---|--:|--:|--:|--:|")
    for kind in KINDS:
        print(f"| `{kind}` | {cells(kind, 'prefill_tps')} | {cells(kind, 'decode_tps')} |")


if __name__ == "__main__":
    main()
