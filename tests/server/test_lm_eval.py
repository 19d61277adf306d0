"""lm-eval scores a model through the server as it does through transformers."""

import json
import os
import subprocess
import sys

import pytest
from support.server import Server

pytestmark = pytest.mark.slow

# A question, its choices, and the right one.
ITEMS = [
    ("What is the capital of France?", ["Rome", "The capital of France is Paris", "Oslo"], 1),
    ("How many legs has a spider?", ["8", "six", "a dozen or so"], 0),
    ("What do bees make?", ["milk", "glass", "honey"], 2),
    ("Which city lies on the Limmat?", ["Zürich", "東京", "São Paulo"], 0),
    ("What is 17 + 25?", ["32", "42", "1725"], 1),
    ("Which bird hunts at night?", ["the owl 🦉", "the hen", "the swan"], 0),
]


@pytest.fixture
def task_folder(tmp_path):
    rows = [dict(zip(("question", "choices", "right"), item, strict=True)) for item in ITEMS]
    (tmp_path / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    task = {
        "task": "local",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "items.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "Question: {{question}}\nAnswer:",
        "doc_to_choice": "choices",
        "doc_to_target": "right",
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
    }
    (tmp_path / "local.yaml").write_text(json.dumps(task))
    return tmp_path


def score(packages, folder, model, arguments):
    """For each choice, its log-likelihood and whether it is the greedy one; and the accuracy."""
    command = [sys.executable, "-m", "lm_eval", "--model", model, "--model_args", arguments]
    command += ["--tasks", folder / "local.yaml", "--batch_size", "4", "--device", "cpu"]
    command += ["--log_samples", "--output_path", folder / model]
    settings = {"PYTHONPATH": str(packages), "HF_HOME": str(folder), "HF_HUB_OFFLINE": "1"}
    process = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-4000:]
    [samples] = (folder / model).rglob("samples_*.jsonl")
    [results] = (folder / model).rglob("results_*.json")
    with samples.open(encoding="utf-8") as lines:
        choices = [choice for line in lines for choice in json.loads(line)["filtered_resps"]]
    accuracy = json.loads(results.read_text())["results"]["local"]["acc,none"]
    return [float(value) for value, _ in choices], [greedy for _, greedy in choices], accuracy


def test_real_model_scores_as_under_transformers(lm_eval_packages, smollm2, task_folder):
    with Server(smollm2, "--quant", "none", "--kv", "f32") as server:
        served = f"model={smollm2},base_url={server.url}/v1/completions"
        ours = score(lm_eval_packages, task_folder, "local-completions", served)
    theirs = score(lm_eval_packages, task_folder, "hf", f"pretrained={smollm2},dtype=float32")
    assert len(ours[0]) == 3 * len(ITEMS)
    assert ours[0] == pytest.approx(theirs[0], abs=1e-3)
    assert ours[1:] == theirs[1:]
    assert set(ours[1]) == {"True", "False"}
