"""Measures masking to a schema and drawing from the mask, against the time to decode a token."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from models import SMOLLM2, SPRAT, hub_folder
from tokenizers import Tokenizer, decoders, models

ROUNDS = 5
LARGE = 262_144
PEOPLE = [
    {"name": name, "born": f"19{n}7-0{n}-1{n}", "height": 1.5 + n / 16, "about": about}
    for n, (name, about) in enumerate(
        [
            ("Ada Moreau", "Keeps the harbour's accounts, and sails on Sundays if the wind allows"),
            ("Jon Okafor", "Mends nets for the herring boats, as his mother did before him"),
            ("Mei Lindqvist", "Runs the auction on the quay, and is home again by breakfast"),
        ],
        start=1,
    )
]


def people(**strings: Any) -> dict[str, Any]:
    text = {"type": "string", **strings}
    born, height = {"type": "string", "format": "date"}, {"type": "number", "maximum": 3}
    properties = {"name": text, "born": born, "height": height, "about": text}
    person = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "object", "properties": {"people": {"type": "array", "items": person}}}


SCHEMAS = {
    "Any object": {"type": "object"},
    "Records": people(),
    "With `maxLength`": people(maxLength=80),
    "With `pattern` too": people(maxLength=80, pattern="^[A-Z][a-zA-Z ,']*$"),
}


def write_large_tokenizer(small: Path, folder: Path) -> None:
    """Every token of the small one, and then its words with common endings."""
    vocabulary = Tokenizer.from_file(str(small / "tokenizer.json")).get_vocab()
    names = sorted(vocabulary, key=vocabulary.__getitem__)
    for ending in ["s", "ed", "ing", "er", ".", "ly", "Ã©", "tion"]:
        for name in names:
            if len(vocabulary) < LARGE and name[-1].isalpha():
                vocabulary.setdefault(name + ending, len(vocabulary))
    merges = json.loads((small / "tokenizer.json").read_text())["model"]["merges"]
    tokenizer = Tokenizer(models.BPE(vocabulary, [tuple(pair.split(" ")) for pair in merges]))
    tokenizer.pre_tokenizer = Tokenizer.from_file(str(small / "tokenizer.json")).pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))


def masking_seconds(tokenizer: Path, schema: dict[str, Any]) -> float:
    """For each token, with nothing remembered from an earlier round."""
    follow = {"follow": json.dumps({"people": PEOPLE}, indent=2)}
    requests = [{"load": str(tokenizer)}, {"schema": json.dumps(schema)}, *[follow] * ROUNDS]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    output = subprocess.check_output(SPRAT.parent / "tests/grammar_driver", input=lines, text=True)
    if '"error"' in output:
        sys.exit(output)
    rounds = map(json.loads, output.splitlines()[2:])
    return float(statistics.median(one["seconds"] / one["tokens"] for one in rounds))


def decode_seconds() -> float:
    command = [str(SPRAT), "run", SMOLLM2, "Tell a story.", "-n", "150", "--ignore-eos"]
    process = subprocess.run([*command, "--no-speculate"], capture_output=True, text=True, input="")
    if not (speed := re.search(r"tokens at (\S+) tokens/s", process.stderr)):
        sys.exit(process.stderr)
    return 1 / float(speed[1])


def main() -> None:
    subprocess.run([SPRAT.parents[1] / "scripts/build", "release", "grammar_driver"], check=True)
    small = hub_folder(SMOLLM2)
    decode = statistics.median(decode_seconds() for _ in range(ROUNDS))
    print(f"SmolLM2-135M decodes a token in {decode * 1e3:.2f} ms.\n")
    print(f"| Schema | Masking, µs a token | Share of decode | µs with {LARGE:,} tokens |")
    print("|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as large:
        write_large_tokenizer(small, Path(large))
        for name, schema in SCHEMAS.items():
            own, scaled = (masking_seconds(Path(folder), schema) for folder in (small, large))
            print(f"| {name} | {own * 1e6:.0f} | {own / decode:.1%} | {scaled * 1e6:.0f} |")


if __name__ == "__main__":
    main()
