"""Measures the time from starting `sprat run` to its first text, with the files in memory."""

import statistics
import subprocess
import sys
import time

from models import SMOLLM2, SPRAT

ROUNDS = 9


def seconds_to_first_token() -> float:
    command = [str(SPRAT), "run", SMOLLM2, "Why is the sky blue?", "--temperature", "0", "-n", "4"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout is not None
        process.stdout.read(1)
        seconds = time.perf_counter() - start
        _, errors = process.communicate()
    if process.returncode != 0:
        sys.exit(errors.decode())
    return seconds


def main() -> None:
    seconds_to_first_token()  # downloads the model, or brings it into memory
    median = statistics.median(seconds_to_first_token() for _ in range(ROUNDS))
    print(f"A warm `sprat run` of the 135M model prints its first token after {median:.2f} s.")


if __name__ == "__main__":
    main()
