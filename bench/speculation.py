"""Measures decoding with speculation and without, where it can help and where it cannot."""

import re
import statistics
import subprocess
import sys

from models import SPRAT

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
ROUNDS = 5
PARAGRAPH = (
    "The harbour wakes before the town does. By five the first boats are back from the banks, low "
    "in the water, and the crews pass crates of herring up to the quay from hand to hand. Buyers "
    "walk along the rows with their collars turned up, lifting a gill here and there and saying "
    "very little. By seven the auction is over, the vans have gone, and a man with a hose is "
    "washing the scales off the stones while the gulls argue over what is left."
)
PROMPTS = {
    "Rewriting a paragraph": f"{PARAGRAPH}\n\nRewrite this, changing 'herring' to 'mackerel'.",
    "Writing new text": "Describe a walk through a forest in autumn.",
}


def decode(prompt: str, *options: str) -> tuple[float, str]:
    command = [str(SPRAT), "run", MODEL, prompt, "--temperature", "0", "-n", "100", *options]
    process = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if not (speed := re.search(r"tokens at (\S+) tokens/s", process.stderr)):
        sys.exit(process.stderr)
    return float(speed[1]), process.stdout


def main() -> None:
    print("| Work | Speculating | `--no-speculate` | Ratio |\n|---|--:|--:|--:|")
    for name, prompt in PROMPTS.items():
        rounds = [(decode(prompt), decode(prompt, "--no-speculate")) for _ in range(ROUNDS)]
        if any(guessing[1] != plain[1] for guessing, plain in rounds):
            sys.exit(f"{name}: speculation changed the text")
        sides = zip(*rounds, strict=True)
        guessing, plain = (statistics.median(rate for rate, _ in side) for side in sides)
        print(f"| {name} | {guessing:.1f} | {plain:.1f} | {guessing / plain:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
