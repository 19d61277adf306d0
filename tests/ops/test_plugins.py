"""Plug-ins that are built outside the tree: sound ones, wrong ones, and files that are none."""

import json
import re
import shutil

import numpy as np
import pytest
from support.docs import documented_code, documented_rows, printed_rows, quoted
from support.plugins import EXAMPLE, build_plugin
from support.program import BUILD, ROOT, output, refusal, run


def checked(operator, library):
    rows = printed_rows(output("ops", "check", operator, "--plugin", library))
    return {row["algorithm"]: row for row in rows}


def test_the_example_is_listed_first_and_passes(plugin):
    example = plugin("example")
    twice = ["--plugin", example.name, "--plugin", example]
    listed = json.loads(output("ops", "list", "linear", "--json", *twice, cwd=example.parent))
    assert [each["algorithm"] for each in listed[:3]] == ["floats_16", "floats_256", "panels"]
    assert [each["plugin"] for each in listed[:3]] == [example.name, example.name, None]
    row = checked("linear", example)["floats_16"]
    assert row["result"] == "ok"
    assert int(row["checked"]) > 100
    assert int(row["declined"]) > 0


def test_the_documented_plugin_passes(tmp_path_factory):
    source = tmp_path_factory.mktemp("source") / "mine.c"
    source.write_text(documented_code("operators.md", "c"))
    library = build_plugin(source, tmp_path_factory.mktemp("built"))
    assert checked("scaled_sum", library)["mine"]["result"] == "ok"


def test_the_example_runs_a_real_model(plugin, smollm2):
    command = ["run", smollm2, "The capital of France is", "--raw", "--json", "-n", "6"]
    command += ["--temperature", "0", "--quant", "none", "--kv", "f32"]
    expected = json.loads(output(*command))
    process = run(*command, "--plugin", plugin("example"), "--explain")
    actual = json.loads(process.stdout)
    assert "Paris" in actual["text"]
    assert actual["tokens"] == expected["tokens"]
    np.testing.assert_allclose(actual["logprobs"], expected["logprobs"], atol=1e-3)
    ran = [row["algorithm"] for row in printed_rows(process.stderr) if row["operator"] == "linear"]
    assert ran == ["floats_16"]


def test_the_tensor_is_laid_out_as_dlpack_has_it(tmp_path):
    library = build_plugin(EXAMPLE, tmp_path, "-include", "dlpack/dlpack.h")
    assert checked("linear", library)["floats_16"]["result"] == "ok"

    members = "data device.device_type device.device_id ndim dtype.code dtype.bits dtype.lanes"
    members += " shape strides byte_offset"
    source = "#include <stddef.h>\n#include <sprat/plugin.h>\n#include <dlpack/dlpack.h>\n"
    facts = [f"offsetof(SpratTensor, {m}) == offsetof(DLTensor, {m})" for m in members.split()]
    facts += ["sizeof(SpratTensor) == sizeof(DLTensor)", "kDLCPU == 1", "+SPRAT_INT == +kDLInt"]
    facts += ["+SPRAT_FLOAT == +kDLFloat", "+SPRAT_BFLOAT == +kDLBfloat"]
    facts += ["+SPRAT_WEIGHT == +kDLOpaqueHandle"]
    source += "".join(f"static_assert({fact});\n" for fact in facts)
    output("-fsyntax-only", "-I", ROOT / "src", "-xc++", "-", stdin=source, program="c++")


def test_strides_types_and_weight_ids_arrive_as_promised(plugin):
    rows = {**checked("gemm", plugin("plain")), **checked("linear", plugin("plain"))}
    for name in ("row_major", "strided", "keeping"):
        assert rows[name]["result"] == "ok"
        assert int(rows[name]["checked"]) > 5
    process = run("ops", "check", "linear", "--plugin", plugin("plain"), env={"FLAW": "row"})
    assert "asked for row 5 of a weight that has 5" in process.stdout.decode()


def test_the_documented_operators_and_settings_are_the_open_ones(plugin):
    rows = documented_rows("| Operator | Inputs, in order |")
    closed = refusal("ops", "list", "--plugin", plugin("curious"), env={"OP": "route"})
    assert sorted(quoted(row[0])[0] for row in rows) == closed.split("only ")[1].split(", ")

    activations = {quoted(row[0])[0] for row in documented_rows("| `activation` | Of x |")}
    for operator, inputs, _, settings in rows:
        names = quoted(settings)
        texts = {"activation", "kind", "padding_mode"}.intersection(names)
        env = {"OP": quoted(operator)[0], "TEXTS": " ".join(texts)}
        env["NUMBERS"] = " ".join(name for name in names if name not in texts)
        command = ["ops", "check", env["OP"], "--plugin", plugin("curious")]
        # Its first line is all that is needed, and the other algorithms take long.
        process = run(
            "-c", '"$@" | head -n 3', "sh", BUILD / "sprat", *command, program="sh", env=env
        )
        assert "it accepts no example: it only looks" in process.stdout.decode()
        assert min(map(int, re.findall(r"inputs=(\d+)", process.stderr))) == len(quoted(inputs))
        assert set(re.findall(r"activation=(\w+)", process.stderr)) <= activations


@pytest.mark.parametrize(
    ("flaw", "finding"),
    [
        ("inexact", r"element \d+ of output 0 is [-\d.]+, not [-\d.]+ within"),
        ("unwritten", "element 2 of output 0 is unwritten or NaN"),
        ("overrun", "it wrote outside an output"),
        ("scribbles", "it changed input 0"),
        ("batch", "token 0 has other bits alone than in its batch"),
        ("threads", "three threads give other bits than one"),
        ("only_one", "promises batch invariance, but declines a batch: it takes only one token"),
        ("never_one", "promises batch invariance, but declines one token: it takes only batches"),
        ("false_twin", "its bits differ from those of simd"),
        ("declines", "it accepts no example: it is a holiday"),
        ("fails", "failed: the licence has expired"),
        ("task", "failed: task 5 gave up"),
        ("setting", "asked for the number 'gain', but its operator has the number scale"),
        ("no_weight", "took something for a weight"),
    ],
)
def test_check_finds_a_flaw(plugin, flaw, finding):
    process = run("ops", "check", "scaled_sum", "--plugin", plugin("flawed"), env={"FLAW": flaw})
    assert process.returncode == 1
    assert process.stderr == "sprat: scaled_sum=mine is wrong\n"
    assert re.search(finding, process.stdout.decode())


def test_check_passes_the_same_plugin_without_a_flaw(plugin):
    assert checked("scaled_sum", plugin("flawed"))["mine"]["result"] == "ok"


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ("version", "is a plug-in of version 2, and this sprat takes version 1"),
        ("refuses", "cannot be used: it needs a quantum computer"),
        ("null", "sprat_plugin returned NULL"),
        ("empty", "has no algorithms"),
        ("closed", "cannot compute 'paged_attention', only conv2d, flash_attention,"),
        ("taken", "scaled_sum already has an algorithm named simd"),
        ("spaces", "unlike 'my own'"),
        ("flags", "has flags that this sprat does not know"),
        ("no_twin", "promises the bits of 'nobody'"),
        ("no_run", "needs an op, a name and a function to run"),
    ],
)
def test_a_plugin_that_does_not_fit_is_refused(plugin, flaw, cause):
    error = refusal("ops", "list", "--plugin", plugin("flawed"), env={"FLAW": flaw})
    assert cause in error
    assert str(plugin("flawed")) in error


def test_a_file_that_is_no_plugin_is_refused(plugin, tmp_path):
    def error(path):
        return refusal("run", "no-model", "hi", "--plugin", path)

    assert "No such file" in error(tmp_path / "absent.so")
    assert str(tmp_path) in error(tmp_path)
    assert "is not a plug-in: it is no shared library" in error(EXAMPLE)
    assert "exports no function sprat_plugin" in error(BUILD / "libsprat.so")
    assert "cannot load the plug-in" in error(shutil.which("sh"))
    (tmp_path / "cut.so").write_bytes(plugin("example").read_bytes()[:5000])
    assert "is cut short" in error(tmp_path / "cut.so")


def test_a_declined_call_falls_through_unless_the_algorithm_is_named(plugin, tiny_llama):
    command = ["run", tiny_llama, "hi", "--raw", "-n", "2", "--plugin", plugin("curious")]
    env = {"OP": "norm", "NUMBERS": "", "TEXTS": ""}
    rows = printed_rows(run(*command, "--explain", env=env).stderr)
    assert [row["algorithm"] for row in rows if row["operator"] == "norm"] == ["simd"]
    error = refusal(*command, "--algorithm", "norm=curious", env=env)
    assert error == "sprat: norm cannot be run by curious: it only looks"
