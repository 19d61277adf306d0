"""Walks the lab's list, so a new experiment needs no test of its own."""

import re
import shutil

import pytest
from support.lab import assert_passes, events, experiments, findings
from support.program import TEST_DEVICE, output, refusal, run

SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 4, 5, 42))]
QUICK = [
    "gated-network",
    "simple-xor",
    "network-visualisation",
    "backend-demo",
    "backend-training",
    "optimizer-lab",
    "tokenizer-lab",
    "padding-masks",
    "sequence-tagging",
    "decoding-lab",
    "machine-translation",
    "semantic-search",
    "ann-search",
    "ctc-alignment",
    "time-series",
    "node-classification",
    "gpu",
    "turboquant",
    "tiny-gpt",
]


def names(*devices):
    return [name for name, each in experiments().items() if each["devices"] in devices]


def endings(*flags):
    status, all_events = events(*flags)
    kinds = ("run_completed", "run_skipped", "run_failed")
    return status, {each["experiment"]: each for each in all_events if each["type"] in kinds}


def test_the_list():
    assert len(experiments()) == 37
    assert sorted(name for name, each in experiments().items() if each["quick"]) == sorted(QUICK)
    assert all(each["evidence"] and "?" in each["question"] for each in experiments().values())
    listed = output("lab", "list", "control")
    assert "dqn" in listed
    assert "cnn" not in listed


@pytest.mark.parametrize("seed", SEEDS)
def test_all_pass_or_are_skipped_by_name(seed, tmp_path, monkeypatch):
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path))
    status, ended = endings("all", "--seed", seed)
    assert list(ended) == list(experiments())
    skipped = [name for name, last in ended.items() if last["type"] == "run_skipped"]
    assert sorted(skipped) == ["gpu-benchmark", "mnist", "speech-commands"]
    assert [
        x for name, x in ended.items() if name not in skipped and not x["data"].get("passed")
    ] == []
    assert status == 0


def test_one_step_of_training_is_not_enough():
    status, ended = endings("quick", "--steps", 1)
    assert sorted(ended) == sorted(QUICK)
    for name, last in ended.items():
        trains = any(each["name"] == "steps" for each in experiments()[name]["parameters"])
        assert last["data"]["passed"] != trains, name
    assert status == 1


@pytest.mark.slow
def test_nor_is_it_for_the_others():
    for name, last in endings("all", "--steps", 1)[1].items():
        trains = any(each["name"] == "steps" for each in experiments()[name]["parameters"])
        if trains and experiments()[name]["topic"] != "serving":
            assert not last["data"].get("passed"), name


def test_on_a_gpu_a_step_reads_nothing_back():
    assert len(names("resident")) >= 10
    for name in names("resident"):
        last = events(name, "--device", TEST_DEVICE, "--steps", 2)[1][-1]["data"]
        reads = [x["value"] for x in last["evidence"] if x["name"].startswith("reads from")]
        assert reads == [0], name
        assert last["counters"]["launches"] > 0 < last["counters"]["copies_out"]


@pytest.mark.parametrize(
    "name",
    [
        *("sequence-tagging", "ctc-alignment", "dqn", "time-series", "cnn", "spectral-learning"),
        *("node-classification", pytest.param("machine-translation", marks=pytest.mark.slow)),
    ],
)
def test_the_pieces_give_the_same_losses_on_a_gpu(name):
    def losses(device):
        *found, last = events(name, "--device", device, "--steps", 2)[1]
        assert (last["data"]["counters"]["launches"] > 0) == (device != "cpu")
        return [each["data"]["value"] for each in found if each["data"].get("name") == "loss"]

    assert losses(TEST_DEVICE) == pytest.approx(losses("cpu"), rel=1e-3)


def test_the_experiments_about_gpus():
    assert_passes("gpu", "--device", TEST_DEVICE)
    assert_passes("ann-search", "--device", TEST_DEVICE)
    assert_passes("backend-training", "--device", TEST_DEVICE)
    assert_passes("gpu-benchmark", "--device", TEST_DEVICE, "--largest", 128)


@pytest.mark.slow
def test_the_whole_benchmark():
    assert_passes("gpu-benchmark", "--device", TEST_DEVICE)


@pytest.mark.parametrize("seed", SEEDS)
def test_cora(test_data, seed):
    found = assert_passes("node-classification", "--data", test_data / "cora", "--seed", seed)
    assert found["accuracy with edges"] >= 0.79
    assert found["accuracy without"] < 0.62


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("edges.tsv", "0\t633", "0\t2708", "line 2: to has '2708'"),
        ("nodes.tsv", "\n1\t4", "\n0\t4", "line 3: node 0 was listed before"),
        ("nodes.tsv", "\t19 81", "\t19 x", "line 2: words has 'x'"),
        ("nodes.tsv", "train", "trian", "line 2: split should be"),
        ("nodes.tsv", "label", "class", "no column 'label'"),
    ],
)
def test_a_damaged_graph_is_refused(test_data, tmp_path, file, old, new, message):
    for name in ("nodes.tsv", "edges.tsv"):
        shutil.copyfile(test_data / "cora" / name, tmp_path / name)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new, 1))
    assert message in run("lab", "run", "node-classification", "--data", tmp_path).stderr


def test_a_seed_decides_everything_and_events_keep_their_cadence():
    _, (started, *middle, _) = events("cnn", "--epochs", 200, "--seed", 3, "--threads", 1)
    assert started["data"]["config"] == {"seed": 3, "steps": 200, "rate": 0.08}
    assert middle == events("cnn", "--steps", 200, "--seed", 3, "--threads", 2)[1][1:-1]
    assert [x["step"] for x in middle if x["type"] == "metric"] == [1, *range(2, 201, 2)]
    assert [x["step"] for x in middle if x["type"] == "snapshot"] == [*range(0, 201, 10)]
    assert findings("dqn", "--seed", 3) != findings("dqn", "--seed", 4)


def test_a_person_is_shown_what_failed():
    process = run("lab", "run", "time-series", "--steps", 3)
    assert process.returncode == 1
    assert re.search("below 0.05 +FAILED", process.stdout.decode())
    assert "the evidence failed in time-series" in process.stderr
    assert "try a lower --rate" in run("lab", "run", "time-series", "--rate", 2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nothing"], "no experiment 'nothing'"),
        (["cnn", "--steps", 0], "from 1 to 500"),
        (["cnn", "--rate", "nan"], "--rate takes a number"),
        (["cnn", "--bands", 3], "'--bands' was not expected"),
        (["decoding-lab", "--device", "emulated"], "only on the CPU"),
        (["gpu-benchmark"], "needs a GPU"),
        (["all", "--data", "/no/such/folder"], "not a folder"),
    ],
)
def test_misuse_is_named(words, message):
    assert message in refusal("lab", "run", *words)
