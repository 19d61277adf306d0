"""sprat finetune, from a data file to an adapter that sprat and PEFT both apply."""

import json
import subprocess
import time

import numpy as np
import pytest
import torch
from support.adapters import load_adapter
from support.families import FAMILIES, GPT, WINDOW, Family
from support.family_models import TOKENS, choosing_every_expert, save_and_keep_family
from support.models import load_reference, logits, mean_kl_divergence, reference_logits
from support.program import SPRAT, TEST_DEVICE, output, refusal, run
from support.repositories import contents

EVERY = FAMILIES | {"gpt2": Family("gpt2", GPT)}
QUICK = {"gpt2", "qwen3_5_moe"}
CAPITALS = {"Peru": "Lima", "Mali": "Bamako", "Laos": "Vientiane", "Cuba": "Havana", "Fiji": "Suva"}
ADAPTER = "adapter_model.safetensors"


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def texts(tmp_path):
    rows = [{"text": f"{city} is in {land}."} for land, city in CAPITALS.items()]
    return write_rows(tmp_path / "texts.jsonl", rows)


def finetune(model, data, out, *options, **process):
    output("finetune", model, data, "--out", out, *options, **process)
    return json.loads((out / "summary.json").read_text())


def assert_peft_agrees(model, served, adapter, tolerance=1e-4):
    expected = reference_logits(load_adapter(model, adapter), TOKENS)[:WINDOW]
    assert np.abs(expected - reference_logits(model, TOKENS)[:WINDOW]).max() > 100 * tolerance
    found = logits(served, TOKENS[:WINDOW], adapters=[str(adapter)])
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in EVERY]
)
def test_every_family_learns_an_adapter_that_peft_loads(name, texts, tmp_path):
    folder, out = tmp_path / "model", tmp_path / "out"
    model, _ = save_and_keep_family(folder, choosing_every_expert(EVERY[name]))
    summary = finetune(folder, texts, out, "--valid", texts, "--steps", 12)
    assert summary["valid_loss_after"] < summary["valid_loss_before"] - 0.1
    if not EVERY[name].is_mxfp4:
        return assert_peft_agrees(model, folder, out, 3e-4)
    # Products with quantised weights round their activations.
    expected = reference_logits(load_adapter(model, out), TOKENS)[:WINDOW]
    found = logits(folder, TOKENS[:WINDOW], adapters=[str(out)])
    unadapted = mean_kl_divergence(expected, reference_logits(model, TOKENS)[:WINDOW])
    assert mean_kl_divergence(expected, found) < 1e-3 < unadapted / 10


def test_a_gguf_file_trains_the_adapter_of_its_folder(tiny_llama, texts, tmp_path):
    file, out = tmp_path / "f32.gguf", tmp_path / "out"
    output("quantize", tiny_llama, file, "--type", "f32")
    finetune(file, texts, out, "--steps", 8)
    assert_peft_agrees(load_reference(tiny_llama), file, out)
    finetune(tiny_llama, texts, tmp_path / "twin", "--steps", 8)
    assert (tmp_path / "twin" / ADAPTER).read_bytes() == (out / ADAPTER).read_bytes()


def test_the_validation_loss_is_that_of_transformers(tiny_llama, texts, tmp_path):
    summary = finetune(tiny_llama, texts, tmp_path / "out", "--valid", texts, "--steps", 5)
    model = load_reference(tiny_llama)
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(tiny_llama)
    rows = [tokenizer(json.loads(line)["text"]).input_ids for line in texts.open()]
    rows = [torch.tensor([[*row, tokenizer.eos_token_id]]) for row in rows]
    counts = [row.numel() - 1 for row in rows]
    for key, judge in (("before", model), ("after", load_adapter(model, tmp_path / "out"))):
        losses = [judge(input_ids=row, labels=row).loss.item() for row in rows]
        assert summary[f"valid_loss_{key}"] == pytest.approx(
            np.average(losses, weights=counts), 1e-4
        )
    assert summary["tokens_per_second"] > 0


def test_a_quantised_model_learns_its_replies_and_when_to_stop(tiny_llama, tmp_path):
    rows = [{"prompt": land, "completion": city} for land, city in CAPITALS.items()]
    data, file = write_rows(tmp_path / "pairs.jsonl", rows), tmp_path / "q4_0.gguf"
    output("quantize", tiny_llama, file, "--type", "q4_0")
    finetune(file, data, tmp_path / "out", "--epochs", 150, "--batch", 5, "--lr", 0.01)
    for land, city in CAPITALS.items():
        answer = output("run", file, land, "--lora", tmp_path / "out", "--temperature", 0)
        assert answer.strip() == city


def test_a_killed_run_resumes_to_the_same_bits(tiny_llama, texts, tmp_path):
    options = ["--steps", "150", "--batch", "2", "--quant", "q4_0", "--seed", "3"]
    finetune(tiny_llama, texts, tmp_path / "whole", *options, "--threads", 1)
    out = tmp_path / "broken"
    command = [SPRAT, "finetune", tiny_llama, texts, "--out", out, *options, "--resume"]
    for threads in ("2", "3"):
        saved = [(file, file.stat().st_mtime_ns) for file in out.glob("training.checkpoint")]
        with subprocess.Popen([*command, "--save-every", "1", "--threads", threads]) as process:
            while saved == [
                (file, file.stat().st_mtime_ns) for file in out.glob("training.checkpoint")
            ]:
                assert process.poll() is None
                time.sleep(0.002)
            process.kill()
    assert not (out / ADAPTER).exists()
    assert "--rank" in refusal(*command[1:], "--rank", 4)
    finetune(tiny_llama, texts, out, *options, "--resume", "--recompute", "always")
    assert (out / ADAPTER).read_bytes() == (tmp_path / "whole" / ADAPTER).read_bytes()


def test_other_data_or_weights_do_not_resume(tiny_llama, texts, tmp_path):
    out = tmp_path / "out"
    finetune(tiny_llama, texts, out, "--steps", 1)
    again = ["finetune", tiny_llama, texts, "--out", out, "--steps", 1, "--resume"]
    assert "the model" in refusal(*again, "--quant", "q8_0")
    texts.write_text(texts.read_text().replace("Lima", "Lime"))
    assert "the training data" in refusal(*again)


def test_overwrite_replaces_its_own_kind_and_never_mixes_two(tiny_llama, texts, tmp_path):
    adapting = ["finetune", tiny_llama, texts, "--steps", 1, "--overwrite", "--out"]
    training = ["train", texts, "--context", 4, "--steps", 1, "--overwrite", "--out"]
    for own, other, leftover in (adapting, training, ADAPTER), (training, adapting, "config.json"):
        out = tmp_path / own[0]
        output(*own, out)
        (out / "notes_config.json").write_text("{}")
        output(*own, out)
        before = contents(out)
        assert "notes_config.json" in before
        message = refusal(*other, out)
        assert leftover in message
        assert "this run would not replace" in message
        assert contents(out) == before
    (out / "chat_template.jinja").write_text("of another model")
    assert "holds chat_template.jinja, which" in refusal(*training, out)


def test_a_stale_template_is_not_left_beside_a_new_model(texts, tmp_path):
    (tmp_path / "out/additional_chat_templates").mkdir(parents=True)
    message = refusal("train", texts, "--context", 4, "--steps", 1, "--out", tmp_path / "out")
    assert "holds additional_chat_templates, which" in message


def test_a_failed_overwrite_does_not_unguard_the_earlier_model(texts, tmp_path):
    training = ["train", texts, "--context", 4, "--out", tmp_path / "out", "--steps", 9]
    output(*training)
    assert "NaN" in refusal(*training, "--lr", 1e30, "--overwrite")
    before = contents(tmp_path / "out")
    assert "already; add --overwrite" in refusal(*training)
    assert contents(tmp_path / "out") == before


def test_epochs_targets_and_seeds(tiny_llama, texts, tmp_path):
    options = ["--epochs", 2, "--batch", 2, "--rank", 3, "--targets", "q_proj, 1.mlp.up_proj"]
    assert finetune(tiny_llama, texts, tmp_path / "a", *options)["steps"] == 6
    config = json.loads((tmp_path / "a" / "adapter_config.json").read_text())
    assert (config["r"], config["lora_alpha"]) == (3, 6)
    paths = ["0.self_attn.q_proj", "1.mlp.up_proj", "1.self_attn.q_proj"]
    assert config["target_modules"] == [f"model.layers.{path}" for path in paths]
    finetune(tiny_llama, texts, tmp_path / "b", *options, "--seed", 1)
    assert (tmp_path / "a" / ADAPTER).read_bytes() != (tmp_path / "b" / ADAPTER).read_bytes()


def test_what_a_run_advises(tiny_llama, texts, tmp_path):
    options = ["--out", tmp_path / "out", "--steps", 1, "--warmup", 5, "--targets", "all-linear"]
    said = run("finetune", tiny_llama, texts, *options, "--quant", "q8_0").stderr
    assert "will never reach --lr" in said
    assert said.endswith(f"--lora {tmp_path / 'out'} --raw --quant q8_0\n")


def test_a_gpu_trains_as_the_cpu_does(tiny_llama, texts, tmp_path):
    options = ["--steps", 2, "--batch", 1, "--valid", texts, "--warmup", 0]
    expected = finetune(tiny_llama, texts, tmp_path / "cpu", *options)
    found = finetune(tiny_llama, texts, tmp_path / "gpu", *options, "--device", TEST_DEVICE)
    assert expected["valid_loss_after"] < expected["valid_loss_before"] - 0.01
    assert found["valid_loss_after"] == pytest.approx(expected["valid_loss_after"], abs=1e-3)


def test_show_marks_what_is_learned_and_writes_nothing(tiny_llama, tmp_path):
    data = write_rows(tmp_path / "pairs.jsonl", [{"prompt": "Peru", "completion": "Lima"}] * 3)
    shown = output("finetune", tiny_llama, data, "--show", 2)
    assert shown.count("⟦Lima<|end|>⟧") == 2
    assert "⟦Peru" not in shown


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--steps", 2, "--epochs", 1], "--steps or --epochs"),
        (["--epochs", 0], "above 0"),
        (["--valid-every", 5], "--valid-every needs --valid"),
        (["--targets", "c_attn"], "no module 'c_attn' to adapt; choose from down_proj, gate_proj"),
        (["--max-length", 100_000], "--max-length 100000 is more than"),
        (["--valid", "absent.jsonl"], "absent.jsonl"),
    ],
)
def test_bad_arguments(tiny_llama, texts, tmp_path, options, cause):
    assert cause in refusal("finetune", tiny_llama, texts, "--out", tmp_path / "out", *options)


def test_a_bad_row_is_named_by_its_line(tiny_llama, texts, tmp_path):
    texts.write_text(texts.read_text() + '{"text": "cut off\n')
    assert "texts.jsonl, line 6" in refusal("finetune", tiny_llama, texts, "--out", tmp_path / "o")


def test_a_run_that_diverges_saves_no_adapter(tiny_llama, texts, tmp_path):
    out = tmp_path / "out"
    process = run("finetune", tiny_llama, texts, "--out", out, "--steps", 9, "--lr", 1e38)
    assert process.returncode == 1
    assert "the loss is NaN" in process.stderr
    assert not (out / ADAPTER).exists()


@pytest.mark.slow
def test_smollm2_in_q4_0_learns_wikisql(smollm2, test_data, tmp_path):
    data, file = test_data / "finetune", tmp_path / "q4_0.gguf"
    output("quantize", smollm2, file, "--type", "q4_0")
    options = ["--valid", data / "wikisql-valid.jsonl", "--steps", 100]
    # An old CPU that also runs other tests needs more than the usual ten minutes.
    summary = finetune(file, data / "wikisql-train.jsonl", tmp_path / "out", *options, timeout=2400)
    assert summary["valid_loss_after"] <= 0.6 * summary["valid_loss_before"]


@pytest.mark.slow
def test_what_smollm2_learns_as_gguf_holds_in_peft(smollm2, test_data, tmp_path):
    file, out = tmp_path / "f32.gguf", tmp_path / "out"
    output("quantize", smollm2, file, "--type", "f32")
    finetune(file, test_data / "finetune" / "self-instruct.jsonl", out, "--steps", 4)
    assert_peft_agrees(load_reference(smollm2), file, out, 1e-3)
