"""What the built GPU back ends promise, which needs no card to see."""

import re
import shutil

import pytest
from support.program import BUILD, cmake_entry, output, refusal


@pytest.fixture(scope="module")
def ptxas_reports():
    """What ptxas said of each file of kernels while it was built for sm_90."""
    if not shutil.which("nvcc") or "cuda" not in cmake_entry("SPRAT_BACKENDS"):
        pytest.skip("nvcc is not installed, or this build leaves CUDA out")
    objects = re.findall(r"^build (cuda/\w+\.o)", (BUILD / "build.ninja").read_text(), re.M)
    assert len(objects) > 1
    reports = {name: (BUILD / f"{name}.txt").read_text() for name in objects}
    assert all("Compiling entry function" in report for report in reports.values())
    if not any("for 'sm_90a'" in report for report in reports.values()):
        pytest.skip("this build is for another card than sm_90")
    return reports


def test_no_kernel_spills_registers(ptxas_reports):
    kernel = r"entry function '(\w+)' for 'sm_90a'.*?(\d+) bytes spill stores"
    for report in ptxas_reports.values():
        spills = dict(re.findall(kernel, report, re.S))
        assert spills
        assert {name: count for name, count in spills.items() if count != "0"} == {}


def test_no_kernel_waits_for_each_tile_product(ptxas_reports):
    """ptxas does that where it cannot prove that a kernel leaves running sums alone."""
    lines = "\n".join(ptxas_reports.values()).splitlines()
    assert [line for line in lines if re.search("wgmma|Performance Loss", line)] == []


def test_a_back_end_exports_only_its_entry_point():
    libraries = list(BUILD.glob("libsprat-*.so"))
    assert BUILD / "libsprat-emulated.so" in libraries
    for library in libraries:
        listing = output("--defined-only", "--dynamic", "--just-symbols", library, program="nm")
        assert listing.split() == ["sprat_backend"], library


def test_a_back_end_of_another_build_is_refused(tiny_llama, tmp_path):
    for name in ("sprat", "libsprat.so", "libsprat-emulated.so"):
        shutil.copy(BUILD / name, tmp_path)
    command = ("run", tiny_llama, "hi", "--raw", "-n", "1", "--device", "emulated")
    output(*command, program=tmp_path / "sprat")

    notes = output("-n", tmp_path / "libsprat.so", program="readelf", env={"LC_ALL": "C"})
    build = re.search(r"Build ID: (\w+)", notes)[1].encode()
    backend = tmp_path / "libsprat-emulated.so"
    backend.write_bytes(backend.read_bytes().replace(build, build[::-1]))
    message = refusal(*command, program=tmp_path / "sprat")
    assert f"{backend} belongs to another build of sprat; build it again" in message


@pytest.mark.parametrize("operator", ["paged_attention", "linear", "gated_linear"])
def test_work_is_split_rightly_for_a_large_card(operator):
    env = {"SPRAT_EMULATED_MULTIPROCESSORS": 132}
    table = output("ops", "check", operator, "--device", "emulated", env=env)
    assert re.search(rf"{operator} +tiles +(emulated +)?ok", table)
