"""`sprat ops list`, `check` and `bench`, and choosing algorithms for a model."""

import csv
import io
import json

import numpy as np
import pytest
from support.docs import documented_rows, printed_rows, quoted
from support.program import output, refusal, run

HEADER = "operator,algorithm,device,case,nanoseconds\n"
SHORT = ["hello there", "--raw", "-n", "3", "--temperature", "0", "--ignore-eos", "--no-speculate"]


def listed(*arguments):
    objects = json.loads(output("ops", "list", "--json", *arguments))
    return [(each["operator"], each["algorithm"], each["device"]) for each in objects]


def names(rows):
    return [(row["operator"], row["algorithm"], row["device"]) for row in rows]


def test_the_documented_table_is_the_registry():
    documented = [
        (quoted(operator)[0], algorithm, device)
        for operator, _, device, algorithms in documented_rows("| Operator | Computes |")
        for algorithm in quoted(algorithms)
    ]
    assert sorted(documented, key=lambda row: row[0]) == listed()
    assert names(printed_rows(output("ops", "list"))) == listed()


def test_check_covers_every_algorithm_of_an_operator():
    rows = printed_rows(output("ops", "check", "norm"))
    assert [(row["operator"], row["algorithm"], "cpu") for row in rows] == listed("norm")
    assert all(row["result"] == "ok" and int(row["checked"]) > 10 for row in rows)


@pytest.mark.slow
def test_every_operator_has_benchmarks_with_names_of_their_own():
    rows = list(csv.DictReader(io.StringIO(output("ops", "bench", "--csv"))))
    assert {row["operator"] for row in rows} == {operator for operator, _, _ in listed()}
    assert len({(row["operator"], row["algorithm"], row["case"]) for row in rows}) == len(rows)


def test_bench_compares_with_its_own_csv(tmp_path):
    text = output("ops", "bench", "headwise_linear", "--csv", "--threads", "1")
    before = list(csv.DictReader(io.StringIO(text)))
    assert [row["algorithm"] for row in before] == ["panels", "panels"]
    flops = float(before[1]["gflops"]) * int(before[1]["nanoseconds"])
    assert flops == pytest.approx(
        2 * 512 * 16 * 512 * 128, abs=0.06 * int(before[1]["nanoseconds"])
    )

    (tmp_path / "before.csv").write_text(text)
    again = ["--csv", "--threads", "2", "--compare", tmp_path / "before.csv"]
    process = run("ops", "bench", "headwise_linear", *again)
    assert "another number of threads" in process.stderr
    text = process.stdout.decode()
    for old, new in zip(before, csv.DictReader(io.StringIO(text)), strict=True):
        ratio = int(old["nanoseconds"]) / int(new["nanoseconds"])
        assert float(new["speedup"]) == pytest.approx(ratio, abs=0.006)


def test_bench_reads_a_file_that_a_spreadsheet_has_saved(tmp_path):
    saved = "\ufeffMonday;;\r\n;;\r\nCase;Nanoseconds;Operator;Algorithm;Device\r\n"
    saved += "[1, 2048];9000000000;soft_cap;simd;cpu"
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    rows = printed_rows(output("ops", "bench", "soft_cap", "--compare", tmp_path / "saved.csv"))
    assert float(rows[0]["speedup"]) > 100
    assert rows[1]["speedup"] == "-"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks the columns operator, algorithm, device, case, nanoseconds"),
        (HEADER, "has no times"),
        (HEADER + 'norm,simd,cpu,x,"1,234"', "line 2: nanoseconds should be a whole number"),
        (HEADER + "norm,simd,cpu", "line 2: nanoseconds should be a whole number"),
    ],
)
def test_a_file_that_cannot_be_compared_is_refused_before_timing(tmp_path, text, cause):
    (tmp_path / "bad.csv").write_text(text)
    assert cause in refusal("ops", "bench", "--compare", tmp_path / "bad.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ops"], "ACTION is required"),
        (["ops", "time"], "takes one of list, check, bench, tune"),
        (["ops", "check", "nrom"], "no operator named nrom; choose from activate,"),
        (["ops", "list", "--model-type", "gpt2"], "--model-type goes only with ops tune MODEL"),
        (["ops", "check", "--csv"], "--csv goes only with ops bench"),
        (["ops", "tune", "gemm", "--batch", "4"], "goes only with ops tune MODEL"),
        (["run", "none", "hi", "--algorithm", "norm"], "takes OP=NAME"),
        (["run", "none", "hi", "--algorithm", "norm=fast"], "choose from reference, simd"),
        (["bench", "none", "--algorithm", "nrom=simd"], "no operator named nrom; choose from"),
    ],
)
def test_mistakes_are_named_before_any_work(arguments, cause):
    assert cause in refusal(*arguments)


def test_explain_shows_what_a_choice_changes(tiny_llama):
    plain = run("run", tiny_llama, *SHORT, "--json", "--quant", "none")
    assert "OPERATOR" not in plain.stderr
    choices = ["--algorithm", "norm=reference", "--algorithm", "linear=reference"]
    chosen = run("run", tiny_llama, *SHORT, "--json", "--quant", "none", "--explain", *choices)
    logprobs = [json.loads(process.stdout)["logprobs"] for process in (plain, chosen)]
    assert logprobs[0] != logprobs[1]
    np.testing.assert_allclose(*logprobs, atol=1e-2)

    rows = {row["operator"]: row for row in printed_rows(chosen.stderr)}
    ran = {operator: (row["algorithm"], row["chosen by"]) for operator, row in rows.items()}
    assert ran["norm"] == ran["linear"] == ("reference", "name")
    assert ran["gated_linear"] == ("panels", "default")
    layers = json.loads((tiny_llama / "config.json").read_text())["num_hidden_layers"]
    assert int(rows["gated_linear"]["calls"]) == 3 * layers
    assert sum(float(row["share"][:-1]) for row in rows.values()) == pytest.approx(100, abs=0.6)


def test_bench_explains_only_what_it_measures(tiny_llama):
    work = ["--prompt", "8", "--generate", "5", "--depth", "9", "--repetitions", "2"]
    process = run("bench", tiny_llama, *work, "--explain", "--json")
    assert json.loads(process.stdout)["decode_tps"] > 0
    rows = printed_rows(process.stderr)
    assert [int(row["calls"]) for row in rows if row["operator"] == "rotations"] == [2, 10]
