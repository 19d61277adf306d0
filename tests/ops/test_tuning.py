"""`sprat ops tune`, and the order of choice."""

import json

import pytest
from support.docs import printed_rows
from support.program import output, refusal, run

ONE_THREAD = ["--threads", "1"]


@pytest.fixture
def norms(plugin, tiny_llama):
    """A function that runs the tiny model, and returns what computed its norms and its output."""

    def ran(*arguments, env=None):
        command = ["run", tiny_llama, "abc", "--raw", "-n", "2", "--seed", "1", "--json"]
        command += ["--explain", "--plugin", plugin("dawdling"), *ONE_THREAD]
        process = run(*command, *arguments, env=env)
        rows = [row for row in printed_rows(process.stderr) if row["operator"] == "norm"]
        return {(row["algorithm"], row["chosen by"]) for row in rows}, json.loads(process.stdout)

    return ran


def test_a_model_is_tuned_only_among_equal_bits(plugin, tiny_llama, norms, cache):
    untuned = {("slow", "default")}
    ran, expected = norms()
    assert ran == untuned
    assert not cache.exists()

    tune = ["ops", "tune", tiny_llama, "--plugin", plugin("dawdling"), *ONE_THREAD]
    rows = printed_rows(output(*tune, "--batch", "4"))
    assert {(row["operator"], row["algorithm"]) for row in rows} == {("norm", "quick")}
    assert norms() == ({("quick", "tuning")}, expected)
    assert norms("--algorithm", "norm=slow")[0] == {("slow", "name")}
    assert norms("--threads", "2")[0] == untuned

    (file,) = (cache / "tuning").iterdir()
    if not file.stem.endswith("portable"):
        assert norms(env={"SPRAT_ISA": "portable"})[0] == untuned
    text = file.read_text()
    for changed in (
        text.replace("\tquick\n", "\tquickest\n"),
        text.replace("\tquick\n", "\tgone\n"),
        text.replace("sprat tuning 1", "sprat tuning 2"),
        text.replace("build ", "build 0"),
        text[:70],
        "",
    ):
        file.write_text(changed)
        assert norms() == (untuned, expected)


def test_the_benchmarks_are_tuned_and_earlier_choices_are_kept(plugin, cache):
    tune = ["ops", "tune", "scaled_sum", "--plugin", plugin("flawed")]
    rows = printed_rows(output(*tune, *ONE_THREAD, env={"FLAW": "true_twin"}))
    assert "[512, 2048]" in [row["case"] for row in rows]
    output(*tune, "--threads", "2", env={"FLAW": "true_twin"})
    (file,) = (cache / "tuning").iterdir()
    version, build, *choices = file.read_text().splitlines()
    assert version == "sprat tuning 1"
    assert len(build.split()[1]) >= 16
    assert [choice.split("\t")[1] for choice in choices] == ["1"] * len(rows) + ["2"] * len(rows)


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [("false_twin", "scaled_sum=mine is wrong"), ("twin_but_at_2048", "promise the same bits")],
)
def test_nothing_is_stored_if_an_algorithm_is_wrong(plugin, cache, flaw, cause):
    assert cause in refusal(
        "ops", "tune", "scaled_sum", "--plugin", plugin("flawed"), env={"FLAW": flaw}
    )
    assert not cache.exists()


def test_tune_says_when_there_is_no_choice(cache):
    process = run("ops", "tune", "soft_cap")
    assert process.returncode == 0
    assert "Nothing to tune" in process.stderr
    assert not cache.exists()
