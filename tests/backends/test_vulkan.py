"""The Vulkan back end on lavapipe, Mesa's driver for CPUs, under Khronos's validation layer."""

import json
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest
from conftest import missing
from support.models import continuation, edit_json
from support.package import FOLDER, python_output
from support.program import BUILD, ROOT, SPRAT, cmake_entry, output, refusal, run

VULKAN = ["--device", "vulkan"]
GREEDY = ["abc", "--raw", "-n", 6, "--temperature", 0, "--ignore-eos"]
PROGRAMS = ["gpu_algorithms_test", "gpu_operators_test", "gpu_decoder_test", "gpu_training_test"]
OUT_OF_MEMORY, DEVICE_LOST = -2, -4


@pytest.fixture(autouse=True)
def lavapipe(tmp_path, monkeypatch):
    drivers = list(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"))
    if "vulkan" not in cmake_entry("SPRAT_BACKENDS"):
        pytest.skip("this build leaves Vulkan out")
    if not drivers:
        missing("lavapipe is not installed")
    monkeypatch.setenv("VK_ICD_FILENAMES", ":".join(map(str, drivers)))
    monkeypatch.setenv("NODEVICE_SELECT", "1")  # a layer of Mesa's, which looks for a screen
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", "256")
    monkeypatch.setenv("SPRAT_TEST_DEVICE", "vulkan")
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def validated(tmp_path, monkeypatch):
    """Fails the test unless the layer watched its last program, and had nothing to say."""
    log = tmp_path / "validation.log"
    settings = {
        "debug_action": "VK_DBG_LAYER_ACTION_LOG_MSG",
        "log_filename": log,
        "report_flags": "error,warn,perf,info",
        "enables": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
    }
    lines = [f"khronos_validation.{name} = {value}\n" for name, value in settings.items()]
    (tmp_path / "vk_layer_settings.txt").write_text("".join(lines))
    monkeypatch.setenv("VK_LAYER_SETTINGS_PATH", str(tmp_path))
    monkeypatch.setenv("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation")
    yield
    said = log.read_text()
    assert "Khronos Validation Layer Active" in said
    assert re.findall(r"Validation (?:Error|Warning|Performance).*", said) == []


def description():
    rows = json.loads(output("devices", "--json"))
    return next(row["description"] for row in rows if row["name"] == "vulkan:0")


def assert_passes(program):
    process = run("--gtest_brief=1", program=BUILD / "tests" / program)
    assert process.returncode == 0, process.stdout.decode()


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize(
    ("lanes", "plain"), [(8, False), slow(4, False), slow(16, False), slow(8, True)]
)
def test_the_tests_of_gpus_pass(validated, monkeypatch, program, lanes, plain):
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", str(32 * lanes))
    if plain:
        monkeypatch.setenv("SPRAT_VULKAN_PLAIN", "1")
    assert description().endswith(f"subgroups of {lanes}{'' if plain else ', int8 dots, f16'}")
    assert_passes(program)


@pytest.mark.parametrize(
    ("lanes", "quant"), [(8, "q8_0"), slow(4, "q8_0"), slow(16, "q8_0"), slow(8, "bf16")]
)
def test_a_real_model_gives_the_greedy_tokens_of_the_cpu(
    validated, monkeypatch, smollm2, lanes, quant
):
    monkeypatch.setenv("LP_NATIVE_VECTOR_WIDTH", str(32 * lanes))
    prompt = "Fish live in water, and the history of fishing"  # long enough for tiles
    flags = ["-n", 6, "--temperature", 0, "--context", 64, "--quant", quant]
    expected = continuation(smollm2, prompt, *flags)["tokens"]
    assert len(set(expected)) > 4
    assert continuation(smollm2, prompt, *flags, *VULKAN)["tokens"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "tests",
    [
        "models/test_gpu_families.py",
        "cli/test_finetune.py",
        "cli/test_train.py",
        "lab/test_experiments.py",
    ],
)
def test_the_families_training_and_the_lab_run_on_it(validated, tests):
    process = run(
        "-m", "pytest", "-q", tests, "-k", "gpu", program=sys.executable, cwd=ROOT / "tests"
    )
    assert process.returncode == 0, process.stdout.decode()


def test_every_plain_shader_converts_to_metal(tmp_path):
    shaders = sorted((ROOT / "src/sprat/backends/vulkan/shaders").glob("*.comp"))
    assert shaders
    for shader in shaders:
        listing = (BUILD / "vulkan" / f"{shader.stem}.none.inc").read_text()
        words = [int(word, 16) for word in re.findall(r"0x\w+", listing)]
        (tmp_path / "shader.spv").write_bytes(struct.pack(f"={len(words)}I", *words))
        flags = ["--msl", "--msl-version", 30000]
        source = output(*flags, tmp_path / "shader.spv", program="spirv-cross")
        assert "kernel void main0" in source, shader.name
        # MoltenVK cannot specialise a constant that has become a macro.
        assert "SPIRV_CROSS_CONSTANT_ID" not in source, shader.name
        assert "unimplemented" not in source, shader.name
        # `precise` becomes a call that is never optimised.
        assert "optnone" not in source or "dots" not in shader.name


def test_metal_is_another_name_and_auto_passes_over_software(tiny_llama, tmp_path):
    said = run("run", tiny_llama, *GREEDY, "--device", "metal").stderr
    assert "vulkan:0 (llvmpipe" in said
    assert "vulkan:0 is a CPU that imitates a GPU" in said
    assert "is vulkan:0" in refusal("run", tiny_llama, "hi", "--device", "metal:1")

    # Under this name, `auto` asks it even on a machine that shows no sign of a card.
    shutil.copy(BUILD / "libsprat-vulkan.so", tmp_path / "libsprat-cuda.so")
    shutil.copy(BUILD / "libsprat.so", tmp_path)
    options = {"program": shutil.copy(SPRAT, tmp_path), "env": {"SPRAT_DEVICE": "auto"}}
    assert "llvmpipe" in output("devices", **options)
    assert "; cpu, " in run("run", tiny_llama, *GREEDY, **options).stderr


def test_without_a_driver_it_says_so(tiny_llama):
    message = refusal("run", tiny_llama, "hi", *VULKAN, env={"VK_ICD_FILENAMES": "/absent.json"})
    assert message.endswith("cannot use vulkan: vulkan cannot start: no driver is installed")


@pytest.mark.parametrize(
    ("function", "failure", "message"),
    [
        ("vkCreateDevice", DEVICE_LOST, "cannot open the card: the device was lost"),
        slow("vkQueueSubmit", DEVICE_LOST, "cannot start its work: the device was lost"),
        ("vkWaitForFences", DEVICE_LOST, "cannot finish its work: the device was lost"),
        slow("vkQueueSubmit", OUT_OF_MEMORY, "cannot start its work: the card is out of memory"),
        ("vkAllocateMemory", OUT_OF_MEMORY, "has no room for|more is needed"),
        slow("vkCreateComputePipelines", OUT_OF_MEMORY, r"cannot compile the shader \w+: the card"),
    ],
)
def test_a_failure_at_any_call_is_an_error_and_no_crash(tiny_llama, function, failure, message):
    """It moves through loading, the prompt, recording and replay, until all of them succeed."""
    expected = output("run", tiny_llama, *GREEDY)
    env = {"LD_PRELOAD": BUILD / "tests" / "libfailing_driver.so", "FAILURE": failure}
    for calls in range(100):
        process = run("run", tiny_llama, *GREEDY, *VULKAN, env=env | {f"FAIL_{function}": calls})
        if process.returncode == 0:
            break
        assert process.returncode == 1, process.stderr
        assert re.search(f"^sprat: .*({message})", process.stderr.splitlines()[-1])
    assert calls > 0
    assert process.stdout.decode() == expected


def test_a_model_that_does_not_fit_is_refused_with_the_numbers(llama_copy):
    edit_json(llama_copy / "config.json", max_position_embeddings=2**24)
    message = refusal("run", llama_copy, *GREEDY, *VULKAN, "--context", 2**24)
    assert re.search(r"needs .* on vulkan:0 .* is free", message)


def test_the_cache_of_pipelines_is_kept_and_a_damaged_one_replaced(validated, tiny_llama, tmp_path):
    expected = output("run", tiny_llama, *GREEDY)
    assert output("run", tiny_llama, *GREEDY, *VULKAN) == expected
    [cache] = (tmp_path / "cache" / "vulkan").iterdir()
    whole, written = cache.read_bytes(), cache.stat().st_ino
    assert whole.startswith(b"sprat pipelines 1 ")
    assert output("run", tiny_llama, *GREEDY, *VULKAN) == expected
    assert cache.stat().st_ino == written

    for damaged in (b"", whole[:-5], whole[:-1] + b"?"):
        cache.write_bytes(damaged)
        assert output("run", tiny_llama, *GREEDY, *VULKAN) == expected
        assert cache.read_bytes() == whole
    assert output("run", tiny_llama, *GREEDY, *VULKAN, env={"SPRAT_CACHE": cache}) == expected


@pytest.mark.slow
def test_a_small_tensor_does_not_keep_the_memory_of_a_large_one():
    code = """
import sprat
large, small = [], []
for _ in range(3):
    large.append(sprat.zeros(2**27, device="vulkan"))
    small.append(sprat.zeros(1, device="vulkan"))
large.clear()
sprat.zeros(2**28, device="vulkan")
"""
    python_output(code)


def test_a_forked_child_is_refused_and_leaves_the_parent_its_work():
    code = """
import os, sys, sprat
x = sprat.ones(3, device="vulkan")
y = x + x
if os.fork() == 0:
    try:
        (y + y).tolist()
    except sprat.UnsupportedError as error:
        sys.exit("before a fork" not in str(error))
    sys.exit(1)
print(os.wait()[1], y.tolist())
"""
    assert python_output(code).strip() == "0 [2.0, 2.0, 2.0]"


APPLE_NAMES = """
import copy, torch, sprat.torch as ai3
from torch import nn
assert not ai3.using_mps_and_metal()  # lavapipe is no GPU
net = nn.Sequential(nn.Conv2d(4, 6, 3, padding=1, groups=2), nn.ReLU(), nn.Conv2d(6, 3, 2, 2))
x = torch.randn(2, 4, 9, 18)[..., ::2].requires_grad_()
converted = ai3.convert(net.eval(), {"conv2d": "mps"})
swapped = copy.deepcopy(net)
ai3.swap_conv2d(swapped, ["metal", "mps"])
torch.testing.assert_close(converted(x.detach()), net(x))
torch.testing.assert_close(swapped(x), net(x))
torch.testing.assert_close(*(torch.autograd.grad(m(x).square().sum(), x) for m in (swapped, net)))
"""


def test_the_names_that_ai3_has_for_apple_choose_its_convolution(validated, tmp_path):
    python_output(APPLE_NAMES)
    assert (tmp_path / "cache" / "vulkan").is_dir()  # so a shader ran


@pytest.mark.slow
def test_those_names_say_why_they_cannot_run():
    env = {"PYTHONPATH": FOLDER, "VK_ICD_FILENAMES": "/absent.json"}
    error = run("-c", APPLE_NAMES, program=sys.executable, env=env).stderr.splitlines()[-1]
    assert re.search("SelectorError: .*'mps' cannot use metal: .*no driver is installed", error)
