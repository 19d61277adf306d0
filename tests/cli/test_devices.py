"""--device and `sprat devices`, with the emulator standing in for a card."""

import json
import re
import shutil
from functools import partial

import numpy as np
import pytest
from support.docs import printed_rows
from support.encoders import embed, rerank, save_cross_encoder, save_encoder
from support.models import END, EXACT, edit_json, save_scripted
from support.plugins import EXAMPLE, build_plugin
from support.program import BUILD, SPRAT, output, refusal, run

EMULATED = ["--device", "emulated"]
GREEDY = ["abc", "--raw", "-n", 4, "--temperature", 0]
SMALL = ["--context", 32, "--batch", 4]


def installed(folder, **back_ends):
    """A copy of the program, beside these files under the names of back ends."""
    shutil.copy(BUILD / "libsprat.so", folder)
    for kind, path in back_ends.items():
        shutil.copy(path, folder / f"libsprat-{kind}.so")
    return {"program": shutil.copy(SPRAT, folder), "env": {"SPRAT_DEVICE": ""}}


@pytest.fixture(scope="module")
def no_card(tmp_path_factory):
    return installed(tmp_path_factory.mktemp("no-card"))


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """Gives the options that run a program whose `auto` finds a card with so many free bytes."""
    options = installed(tmp_path_factory.mktemp("card"), cuda=BUILD / "libsprat-emulated.so")
    return lambda free=10**9: options | {"env": options["env"] | {"SPRAT_EMULATED_BYTES": free}}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return save_encoder(tmp_path_factory.mktemp("encoder"), "bert")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text("Sprats swim in shoals. " * 6)
    return tmp_path / "text.txt"


def notes(*arguments, **options):
    process = run(*arguments, **options)
    assert process.returncode == 0, process.stderr
    return process.stderr


def test_devices_lists_what_was_found_and_why_a_kind_is_missing(card):
    cpu, found, rocm, sycl, vulkan = json.loads(output("devices", "--json", **card(3_000_000)))
    assert (cpu["name"], cpu["problem"]) == ("cpu", None)
    assert cpu["free_bytes"] > 0
    assert (found["name"], found["free_bytes"], found["problem"]) == ("emulated:0", 3_000_000, None)
    assert (rocm["name"], rocm["description"], rocm["free_bytes"]) == ("rocm", None, None)
    assert "this build has no sycl back end" in sycl["problem"]
    assert "this build has no vulkan back end; install glslc" in vulkan["problem"]
    table = output("devices", **card(3_000_000))
    assert re.search(r"^emulated:0 +3(\.0)? MB  emulator", table, re.M)
    assert re.search(r"^rocm +-  none: this build has no rocm back end; install hipcc", table, re.M)


@pytest.mark.parametrize(
    "command",
    [
        ["run", "absent", "a"],
        ["bench", "absent"],
        ["perplexity", "absent", "a.txt"],
        ["quantize", "absent", "a.gguf", "--check", "a.txt"],
        ["embed", "absent"],
        ["rerank", "absent", "a"],
        ["ops", "check"],
    ],
    ids=lambda command: command[0],
)
def test_a_named_device_that_is_missing_is_the_first_error(no_card, command):
    error = refusal(*command, "--device", "cuda:1", **no_card)
    assert "cannot use cuda:1: this build has no cuda back end; install nvcc" in error


def test_names_that_are_no_device(tiny_llama):
    for name in ("gpu", "cuda:", "cuda:-1", "cuda:0x", ""):
        assert f"with an optional :N, not '{name}'" in refusal("ops", "list", "--device", name)
    assert "card of that kind is emulated:0" in refusal("ops", "list", "--device", "emulated:1")
    assert "sprat: SPRAT_DEVICE: a device is" in refusal("ops", "list", env={"SPRAT_DEVICE": "gpu"})
    assert "--gpu-layers takes a whole number" in refusal("bench", tiny_llama, "--gpu-layers=-1")


def test_a_back_end_that_does_not_load_is_named_and_auto_passes_it_by(tiny_llama, tmp_path, text):
    broken = installed(tmp_path, cuda=text)
    assert "its back end does not load" in refusal("ops", "list", "--device", "cuda", **broken)
    assert "; cpu, " in notes("run", tiny_llama, *GREEDY, **broken)


def test_the_flag_comes_before_the_variable_and_that_before_auto(tiny_llama, card):
    assert "; emulated:0 (emulator, " in notes("run", tiny_llama, *GREEDY, **card())
    pinned = card() | {"env": {"SPRAT_DEVICE": "cpu"}}
    assert "; cpu, " in notes("run", tiny_llama, *GREEDY, **pinned)
    assert "; emulated:0" in notes("run", tiny_llama, *GREEDY, "--device", "auto", **pinned)


@pytest.mark.parametrize(
    ("flags", "place"),
    [
        ([], "; emulated:0 (emulator"),
        (["--gpu-layers", 99], "; emulated:0 (emulator"),
        (["--gpu-layers", 0], "; cpu, "),
        (["--gpu-layers", 1], "; 1 of 2 layers ("),
        (["--cpu-experts", "--mapped"], "mapped; 2 of 2 layers without their experts ("),
    ],
)
def test_run_gives_the_tokens_of_the_cpu_wherever_the_layers_are(saved, tmp_path, flags, place):
    arguments = ["run", saved("qwen3_moe")[0], *GREEDY, *EXACT]
    process = run(*arguments, *EMULATED, *flags, env={"SPRAT_CACHE": tmp_path})
    assert place in process.stderr
    assert process.stdout.decode() == output(*arguments)


def test_a_draft_model_goes_whole_to_the_same_device(tiny_llama):
    arguments = ["run", tiny_llama, *GREEDY, *EXACT]
    process = run(*arguments, *EMULATED, "--gpu-layers", 1, "--draft", tiny_llama)
    assert re.search(r"; emulated:0 .*\n.*; 1 of 2 layers", process.stderr)
    assert process.stdout.decode() == output(*arguments)


def test_a_chat_keeps_its_turns_in_the_cache(terminal, tmp_path):
    terminal.start(save_scripted(tmp_path, ["]", "o", "k", END]), *EMULATED)
    assert terminal.enter("one").startswith("ok\n")
    assert re.match(r"ok\n.* 23 cached", terminal.enter("two"))


def test_flags_that_cannot_apply_are_mentioned(tiny_llama, tmp_path):
    assert "--gpu-layers was not applied" in notes("run", tiny_llama, *GREEDY, "--gpu-layers", 1)
    assert "only --check uses it" in notes("quantize", tiny_llama, tmp_path / "m.gguf", *EMULATED)


@pytest.mark.parametrize(
    ("free", "remedy"),
    [
        (400_000, "--cpu-experts"),
        (190_000, "--cpu-experts --gpu-layers 1"),
        (50_000, "--device cpu"),
    ],
)
def test_auto_fits_what_it_can_and_a_named_device_says_what_would(saved, card, free, remedy):
    arguments = ["run", saved("qwen3_moe")[0], *GREEDY, *SMALL]
    shortage = (
        r"needs \S+ kB on emulated:0 \(\S+ kB of weights, \S+ kB of cache for 32 tokens, "
        rf"\S+ kB to work in\), and {free // 1000} kB is free"
    )
    assert re.search(f"{shortage}, so it runs as with {remedy}\n", notes(*arguments, **card(free)))
    named = [*arguments, "--device", "cuda"]
    assert re.search(f"{shortage}; use {remedy}, or a smaller", refusal(*named, **card(free)))
    assert "needs" not in notes(*named, *remedy.split(), **card(free))
    assert "is free; use" in refusal(*arguments, "--gpu-layers", 2, **card(50_000))


def test_a_shorter_context_is_mentioned(llama_copy, card):
    edit_json(llama_copy / "config.json", max_position_embeddings=1 << 20)
    said = notes("run", llama_copy, *GREEDY, "--batch", 4, **card(20_000_000))
    assert "The context is 32768 of the model's 1048576 tokens; --context sets another" in said


def test_bench_names_the_device_and_measures_its_copies(tiny_llama, card):
    arguments = ["bench", tiny_llama, "--prompt", 4, "--generate", 2, "--repetitions", 1, "--json"]
    result = json.loads(output(*arguments, **card(8_000_000)))
    assert result["device"] == "emulated:0"
    assert min(result[key] for key in ("prefill_tps", "decode_tps", "read_gbps")) > 0
    split = json.loads(output(*arguments, "--gpu-layers", 1, **card()))
    assert (split["read_gbps"], split["bandwidth_share"]) == (None, None)


def test_explain_sees_every_step(tiny_llama):
    flags = ["-n", 5, "--ignore-eos", "--no-speculate", "--explain"]
    rows = printed_rows(notes("run", tiny_llama, *GREEDY, *EMULATED, *flags))
    assert {row["device"] for row in rows} == {"emulated"}
    assert [row["calls"] for row in rows if row["operator"] == "top_token"] == ["5"]


def test_perplexity_and_the_check_of_quantize_agree_with_the_cpu(tiny_llama, text, tmp_path):
    arguments = ["perplexity", tiny_llama, text, "--context", 16, "--chunks", 2, "--json"]
    process = run(*arguments, *EMULATED, "--against", tiny_llama)
    assert process.stderr.count(": emulated:0 (emulator") == 2
    expected = json.loads(output(*arguments))["perplexity"]
    assert json.loads(process.stdout)["perplexity"] == pytest.approx(expected, rel=5e-3)
    check = ["quantize", tiny_llama, tmp_path / "m.gguf", "--type", "q8_0", "--check", text]
    assert notes(*check, *EMULATED).count(": emulated:0 (emulator") == 2


@pytest.mark.parametrize(("quant", "tolerance"), [("none", 1e-4), ("f16", 1e-2), ("q8_0", 1e-1)])
def test_encoders_agree_with_the_cpu(encoder, tmp_path, quant, tolerance):
    ranker = save_cross_encoder(tmp_path, "roberta")
    for answer in (partial(embed, encoder), partial(rerank, ranker, "fish")):
        found, expected = answer("--quant", quant, *EMULATED), answer("--quant", quant)
        assert not np.array_equal(found, expected)
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def test_an_encoder_that_does_not_fit(encoder, card):
    shortage = r"needs \S+ MB on emulated:0, and 50 kB is free"
    said = notes("embed", encoder, stdin="a", **card(50_000))
    assert re.search(f"Using the CPU, not emulated:0: .*{shortage}\n.*; cpu, ", said)
    error = refusal("embed", encoder, "--device", "cuda", **card(50_000))
    assert re.search(f"{shortage}; use --device cpu", error)
    assert "; emulated:0 (emulator" in notes("embed", encoder, stdin="a", **card())


def test_ops_lists_checks_times_and_tunes_on_the_device(tmp_path):
    def devices(*flags):
        return {entry["device"] for entry in json.loads(output("ops", "list", "--json", *flags))}

    assert (devices(), devices(*EMULATED)) == ({"cpu"}, {"cpu", "emulated"})
    (row,) = printed_rows(output("ops", "check", "soft_cap", *EMULATED))
    assert (row["algorithm"], row["result"]) == ("simt", "ok")
    times = output("ops", "bench", "rotations", "--csv", *EMULATED).splitlines()[1:]
    assert {tuple(line.split(",")[1:3]) for line in times} == {("simt", "emulated")}
    tuned = notes("ops", "tune", "norm", *EMULATED, env={"SPRAT_CACHE": tmp_path})
    assert "Nothing to tune" in tuned


def test_an_algorithm_of_the_cpu_alone_moves_auto_and_stops_a_named_gpu(tiny_llama, card):
    arguments = ["run", tiny_llama, *GREEDY, "--algorithm", "norm=reference"]
    assert re.search(r"Using the CPU, .*norm=reference .*\n.*; cpu, ", notes(*arguments, **card()))
    error = refusal(*arguments, *EMULATED)
    assert "norm=reference does not run on emulated:0; use --device cpu" in error
    assert "; emulated:0" in notes("run", tiny_llama, *GREEDY, "--algorithm", "norm=simt", **card())


def test_a_plugin_is_never_silently_unused(tiny_llama, card, tmp_path):
    arguments = ["run", tiny_llama, *GREEDY, "--plugin", build_plugin(EXAMPLE, tmp_path)]
    assert re.search(r"Using the CPU, .*plug-ins .*\n.*; cpu, ", notes(*arguments, **card()))
    assert "--plugin does not apply to what runs on emulated:0" in notes(*arguments, *EMULATED)
