"""The parts of gpu-check that run tests, spread over the cores."""

import importlib.util
import os
import re
import shutil
import sys

from gpu_jobs import BUILD, CORES, Command, Ended, Part, show
from gpu_report import FAILED, UNFINISHED, Row, failed

# compute-sanitizer allows ten at once.
MOST_SANITIZERS = 8
# The tests of algorithms that NVIDIA's libraries compute.
VENDORS = "*cublas*:*cudnn*:*conv2d_fft*:*conv2d_gemm:*_precomp_gemm:*_winograd*:*_guess"
FAMILIES = "tests/models/test_gpu_families.py"
# A test that began, what it printed, and how it ended if it did.
GTEST = re.compile(r"^\[ RUN +\] (\S+)\n(.*?)(?:^\[ +(OK|FAILED|SKIPPED) +\] |\Z)", re.M | re.S)
SANITIZER_FINDING = re.compile(r"^=+ (?!COMPUTE-SANITIZER|\w+ SUMMARY: 0 )\S.*", re.M)


def tally(work: str, outcomes: list[str], ended: list[Ended], faults: int = 0) -> Row:
    counts = ", ".join(f"{outcomes.count(kind)} {kind}" for kind in sorted(set(outcomes)))
    if faults or "failed" in outcomes or any(job.status for job in ended):
        return failed(work, counts or ended[0].last_line())
    if any(job.status is None for job in ended):
        return Row(work, counts, verdict=UNFINISHED)
    return Row(work, counts, verdict="passed" if "passed" in outcomes else FAILED)


def run_gtest(part: Part, work: str, program: str, tool: Command = (), skip: str = "") -> Row:
    command = [str(BUILD / "tests" / program), f"--gtest_filter=*{part.only}*-{skip}"]
    [listing] = part.run([*command, "--gtest_list_tests"])
    total = len(re.findall(r"^  \S", listing.output, re.M))
    if listing.status != 0 or total == 0:
        return failed(work, listing.last_line() if listing.status != 0 else "no test matches")

    shards = min(CORES, total, MOST_SANITIZERS if tool else total)
    start = ["env", f"GTEST_TOTAL_SHARDS={shards}"]
    ended = part.run(*([*start, f"GTEST_SHARD_INDEX={i}", *tool, *command] for i in range(shards)))
    outcomes, faults = [], 0
    for job in ended:
        for name, report, end in GTEST.findall(job.output):
            cut_short = "unfinished" if job.status is None else "failed"
            outcomes.append("passed" if end == "OK" else end.lower() or cut_short)
            if outcomes[-1] != "passed":
                print(f"  {outcomes[-1]}: {name}")
                show(report, 4)
        if findings := SANITIZER_FINDING.findall(job.output) if tool else []:
            faults += 1
            show("\n".join(findings), 1)
            show(job.output[job.output.index(findings[0]) + len(findings[0]) :], 3)
    outcomes += ["not run"] * (total - len(outcomes))
    return tally(f"{work}, with findings" if faults else work, outcomes, ended, faults)


def registry(part: Part) -> list[Row]:
    rows = [run_gtest(part, "Every algorithm against its reference", "gpu_algorithms_test")]
    if not part.only:
        rows.append(
            run_gtest(part, "Bad indices, hidden tiles, borrowed memory", "gpu_operators_test")
        )
    return rows


def decoders(part: Part) -> list[Row]:
    rows = [run_gtest(part, "Decoders against the CPU", "gpu_decoder_test")]
    if not part.only:
        rows.append(run_gtest(part, "Gradients and training against the CPU", "gpu_training_test"))
    return rows


def sanitizer(part: Part) -> list[Row]:
    """The registry's examples under the tool that the part is named after."""
    work = f"Our kernels under {part.name}"
    program = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
    if program is None:
        return [failed(work, "compute-sanitizer is not installed")]
    tool = ["SPRAT_GPU_UNPOOLED=1", program, "--tool", part.name, "--error-exitcode", "1"]
    return [run_gtest(part, work, "gpu_algorithms_test", [*tool, "--print-limit", "4"], VENDORS)]


def families(part: Part) -> list[Row]:
    command = ["env", "OMP_NUM_THREADS=1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1", sys.executable]
    command += ["-m", "pytest", "-v", "-rfE", "--tb=short", "-p", "no:cacheprovider"]
    if importlib.util.find_spec("xdist"):
        command += ["-p", "xdist.plugin", "-n", str(min(CORES, 8))]
    [job] = part.run(["env", "COLUMNS=240", *command, "-k", part.only, FAMILIES])
    progress, _, summary = job.output.partition("short test summary info")
    show(summary.partition("\n")[2], 12)
    words = re.findall(r"\b(PASSED|FAILED|ERROR|SKIPPED)\b", progress.partition("\n\n=====")[0])
    outcomes = [word.lower().replace("error", "failed") for word in words]
    return [tally("Families against transformers", outcomes, [job])]
