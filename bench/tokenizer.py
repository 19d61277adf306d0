"""Compares sprat's tokenizer with the tokenizers library, on one thread, over WikiText.

Usage: SPRAT_TEST_DATA=FOLDER ONLY=tokenizer scripts/bench [FOLDER-WITH-TOKENIZER-JSON...]
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

ROOT = Path(__file__).resolve().parents[1]
DRIVER = ROOT / "build" / "tests" / "tokenizer_driver"
ROUNDS = 5


@dataclass
class Round:
    load_seconds: float
    encode_seconds: float
    ids: list[int]


def run_sprat(folder: Path, text: str) -> Round:
    requests = [{"load": str(folder)}, {"encode": text, "special": True}]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.run([DRIVER], input=lines.encode(), stdout=subprocess.PIPE, check=True)
    loaded, encoded = map(json.loads, output.stdout.splitlines())
    if error := loaded.get("error") or encoded.get("error"):
        sys.exit(error)
    return Round(loaded["seconds"], encoded["seconds"], encoded["ids"])


def run_library(folder: Path, text: str) -> Round:
    start = time.perf_counter()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    loaded = time.perf_counter()
    # Its fastest call, which like sprat does not work out offsets.
    (encoding,) = tokenizer.encode_batch_fast([text])
    return Round(loaded - start, time.perf_counter() - loaded, encoding.ids)


def compare(name: str, folder: Path, text: str) -> str:
    pairs = [(run_sprat(folder, text), run_library(folder, text)) for _ in range(ROUNDS)]
    if any(ours.ids != theirs.ids for ours, theirs in pairs):
        sys.exit(f"{name}: the ids differ")
    sides = list(zip(*pairs, strict=True))
    megabytes = len(text.encode()) / 1e6
    load = [1000 * statistics.median(one.load_seconds for one in side) for side in sides]
    rate = [megabytes / statistics.median(one.encode_seconds for one in side) for side in sides]
    return (
        f"| {name} | {load[0]:.0f} | {load[1]:.0f} "
        f"| {rate[0]:.1f} | {rate[1]:.1f} | {rate[0] / rate[1]:.1f}x |"
    )


def usual_folders(data: Path, scratch: Path) -> dict[str, Path]:
    packed = (data / "vocab" / "llama3.tokenizer.json.gz").read_bytes()
    (scratch / "tokenizer.json").write_bytes(gzip.decompress(packed))
    smollm2 = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    return {"SmolLM2": Path(smollm2).parent, "Llama 3": scratch}


def main(arguments: list[str]) -> None:
    if not os.environ.get("SPRAT_TEST_DATA"):
        sys.exit("set SPRAT_TEST_DATA to the folder that has text/wikitext-2-test.txt")
    data = Path(os.environ["SPRAT_TEST_DATA"])
    text = (data / "text" / "wikitext-2-test.txt").read_text(encoding="utf-8")
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    subprocess.run([ROOT / "scripts" / "build", "release", DRIVER.name], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        given = {Path(argument).name: Path(argument) for argument in arguments}
        folders = given or usual_folders(data, Path(scratch))
        print("| Tokenizer | Load, ms | tokenizers | Encode, MB/s | tokenizers | Speed-up |")
        print("|---|--:|--:|--:|--:|--:|")
        for name, folder in folders.items():
            print(compare(name, folder, text), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
