"""Runs tests and benchmarks on a GPU, whichever of them fail, and ends with one table."""

import argparse
import importlib.util
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

import gpu_model
import gpu_tests
from gpu_jobs import Part, description_of, is_rehearsal, is_vulkan
from gpu_report import FAILED, UNFINISHED, Row, failed, table

GROUPS = ["attention", "backward", "sparse", "gemm", "cublaslt", "norm", "unpermute", "add"]
GROUPS += ["conv", "cudnn", "streams"]
DEFAULT = ["registry", "decoders", "families", "operators", "peer", "memcheck", "racecheck"]
FOR_VULKAN = ["registry", "decoders", "families", "against-cuda"]
NEEDS_NVIDIA = ["cublaslt", "memcheck", "racecheck"]
USAGE = f"""parts: {" ".join(DEFAULT)} (all by default)
  {" ".join(FOR_VULKAN)}
             the default for vulkan; the last times it in turns with the CUDA back end
  model      `peer` without transformers
  synccheck  another of compute-sanitizer's tools
  {" ".join(GROUPS)}
             some of `operators`"""


def operators(groups: list[str], part: Part) -> list[Row]:
    """One process runs all the groups. If it dies, another takes those after its last."""
    rows, waiting, current = [], list(groups), ""

    def note(line: str) -> None:
        nonlocal current
        if row := Row.parse(line):
            rows.append(row)
            print(f"  {line}")
        elif line.startswith("# ") and line[2:] in waiting:
            waiting.remove(current := line[2:])

    command = [sys.executable, "bench/gpu_operators.py", "--device", part.device]
    while before := len(waiting):
        [job] = part.run([*command, "--only", part.only, *waiting], on_line=note)
        if job.status is None or (job.status != 0 and len(waiting) == before):
            return [*rows, failed(f"Operators: {' '.join([current, *waiting])}", job.last_line())]
        if job.status != 0:
            rows.append(failed(f"The rest of {current}", job.last_line()))
    return rows


def parts_of(names: list[str]) -> list[tuple[str, Callable[[Part], list[Row]], int]]:
    """Each has the seconds that it may take, so that one that hangs leaves time for the others."""
    groups = [group for group in GROUPS if group in names or "operators" in names]
    known: list[tuple[str, Callable[[Part], list[Row]], int]] = [
        ("registry", gpu_tests.registry, 90),
        ("decoders", gpu_tests.decoders, 60),
        ("families", gpu_tests.families, 120),
        ("operators", partial(operators, groups), 140),
        ("model", gpu_model.model, 90),
        ("peer", gpu_model.model, 150),
        ("against-cuda", gpu_model.against_cuda, 200),
        *((tool, gpu_tests.sanitizer, 90) for tool in ("memcheck", "racecheck", "synccheck")),
    ]
    if unknown := set(names) - {name for name, _, _ in known} - set(GROUPS):
        sys.exit(f"gpu-check: there is no part '{unknown.pop()}'\n{USAGE}")
    return [part for part in known if part[0] in names or (part[0] == "operators" and groups)]


def default_parts(device: str) -> list[str]:
    if is_vulkan(device):
        return FOR_VULKAN
    if is_rehearsal(device):
        return [name for name in DEFAULT + GROUPS if name not in [*NEEDS_NVIDIA, "operators"]]
    return DEFAULT


def offer_pytorchs_libraries() -> None:
    """The machine may have no other cuBLASLt or cuDNN than those in PyTorch's packages."""
    package = importlib.util.find_spec("nvidia")
    folders = package.submodule_search_locations or [] if package else []
    patterns = ["*/lib/libcublasLt.*", "*/lib/libcudnn.*"]
    found = [str(x.parent) for folder in folders for p in patterns for x in Path(folder).glob(p)]
    paths = [os.environ.get("LD_LIBRARY_PATH", ""), *found]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, paths))


def main() -> int:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser("gpu-check", None, __doc__, USAGE, formatter_class=style)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--device", default="cuda", help="cuda[:N], vulkan[:N] or emulated")
    parser.add_argument("--only", default="", help="what the name of a test or row must contain")
    parser.add_argument("--seconds", type=int, default=470, help="for all parts (default: 470)")
    parser.add_argument("--logs", type=Path, help="a folder for everything that the parts print")
    arguments = parser.parse_intermixed_args()
    parts = parts_of(arguments.parts or default_parts(arguments.device))
    logs = arguments.logs or Path(tempfile.mkdtemp(prefix="sprat-gpu-check-"))
    logs.mkdir(parents=True, exist_ok=True)
    os.environ["SPRAT_TEST_DEVICE"] = arguments.device
    offer_pytorchs_libraries()

    end = time.monotonic() + arguments.seconds
    card = f"{arguments.device} {description_of(arguments.device)}"
    rows, spent = [], []
    for name, run, limit in parts:
        print(f"== {name}")
        start = time.monotonic()
        deadline = end if name == parts[-1][0] else min(end, start + limit)
        part = Part(name, arguments.device, arguments.only, logs, deadline)
        try:
            rows += run(part) if start < end else [Row(name, "out of time", verdict=UNFINISHED)]
        except Exception as error:
            traceback.print_exc()
            rows.append(failed(name, error))
        spent.append(f"{name} {time.monotonic() - start:.0f} s")
    print(f"\n{card}\nLogs are in {logs}; {', '.join(spent)}\n\n{table(rows)}")
    return any(row.verdict in (FAILED, UNFINISHED) for row in rows)


if __name__ == "__main__":
    sys.exit(main())
