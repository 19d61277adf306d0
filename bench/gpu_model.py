"""The parts of gpu-check that time a model of Llama 3 8B's shape."""

import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gpu_jobs import BUILD, Command, Part, description_of, is_rehearsal, show
from gpu_report import Row, failed, measured


@dataclass(frozen=True)
class Workload:
    name: str
    sizes: tuple[int, int, int, int, int]
    """The vocabulary, width, hidden width, layers and heads."""
    prompts: tuple[int, int]
    generate: int


def workload_for(device: str) -> Workload:
    if is_rehearsal(device):
        return Workload("tiny", (512, 512, 512, 2, 4), prompts=(8, 16), generate=2)
    return Workload("8B", (128256, 4096, 14336, 32, 32), prompts=(512, 2048), generate=64)


def model_file(workload: Workload) -> Path:
    """Kept, so that a later run or `sprat bench` finds it."""
    path = Path(tempfile.gettempdir(), f"sprat-{workload.name}-Q4_K_M.gguf")
    if not path.exists():
        import random_models  # NumPy and gguf are slow to import

        shape = random_models.llama(*workload.sizes)
        shape.matrices["output.weight"] = shape.matrices["token_embd.weight"]
        with tempfile.TemporaryDirectory() as folder:
            random_models.write_q4_k_m(Path(folder, path.name), shape)
            Path(folder, path.name).rename(path)
        print(f"  wrote {path}")
    return path


def figures_of(part: Part, command: Command) -> dict[str, float] | str:
    """What a program printed as JSON, or why it failed."""
    [job] = part.run(command)
    found = [line for line in job.output.splitlines() if line.startswith('{"')]
    if job.status == 0 and found:
        return dict(json.loads(found[-1]))
    show("\n".join(job.output.splitlines()[-8:]))
    return job.last_line()


def works_of(part: Part, workload: Workload) -> list[tuple[str, int, int]]:
    """The name of each, and how many tokens it reads and generates."""
    works = [("decode", 0, workload.generate), *((f"prefill {n}", n, 0) for n in workload.prompts)]
    return [work for work in works if part.only in work[0]]


def bench_command(workload: Workload, device: str, prompt: int, generate: int) -> Command:
    sizes: Command = ["--prompt", prompt, "--generate", generate]
    return [BUILD / "sprat", "bench", model_file(workload), "--device", device, "--json", *sizes]


def own_rates(part: Part, workload: Workload) -> tuple[dict[str, float], list[Row]]:
    """The rates by the name of the work, and rows for all else."""
    rates, rows = {}, []
    for work, prompt, generate in works_of(part, workload):
        found = figures_of(part, bench_command(workload, part.device, prompt, generate))
        if isinstance(found, str):
            rows.append(failed(f"{workload.name} Q4_K_M, {work}", found))
            continue
        rates[work] = found["decode_tps" if generate else "prefill_tps"]
        print(f"  {work}: {rates[work]:.1f} tokens/s")
        if generate:
            copy, share = found["read_gbps"], found["bandwidth_share"]
            name = f"{workload.name} Q4_K_M, decode against a copy"
            rows.append(measured(name, f"{copy * share:.0f} GB/s", f"{copy:.0f} GB/s", share, 0.6))
    return rates, rows


def model(part: Part) -> list[Row]:
    """The part `peer` also times transformers."""
    workload = workload_for(part.device)
    rates, rows = own_rates(part, workload)
    peer: dict[str, float] = {}
    if part.name == "peer":
        found = figures_of(part, [sys.executable, "bench/gpu_peer.py", part.device])
        if isinstance(found, str):
            rows.append(failed("transformers in bf16", found))
        else:
            peer = found
    for work in rates | peer:
        name = f"{workload.name} Q4_K_M, {work}{', against transformers in bf16' if peer else ''}"
        ours, theirs = (
            f"{side[work]:.1f} tokens/s" if work in side else "" for side in (rates, peer)
        )
        if ours and theirs:
            aim = 3 if work == "decode" else 0.7
            rows.append(measured(name, ours, theirs, rates[work] / peer[work], aim))
        else:
            rows.append(Row(name, ours, theirs))
    return rows


def against_cuda(part: Part) -> list[Row]:
    """In a rehearsal the emulator stands in for CUDA. With neither, the device is timed alone."""
    workload = workload_for(part.device)
    peer = "emulated" if is_rehearsal(part.device) else "cuda"
    if peer == "cuda" and not description_of(peer):
        return model(part)
    rows = []
    for work, prompt, generate in works_of(part, workload)[:2]:
        name = f"{workload.name} Q4_K_M, {work}, against {peer}"
        rates = []
        for device in [part.device, peer] * (3 if generate else 1):
            found = figures_of(part, bench_command(workload, device, prompt, generate))
            if isinstance(found, str):
                rows.append(failed(name, f"{device}: {found}"))
                return rows
            rates.append(found["decode_tps" if generate else "prefill_tps"])
        ours, theirs = statistics.median(rates[::2]), statistics.median(rates[1::2])
        cells = f"{ours:.1f} tokens/s", f"{theirs:.1f} tokens/s"
        rows.append(measured(name, *cells, ours / theirs, 0.7 if generate else None))
    return rows
