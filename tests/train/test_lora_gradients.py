"""The loss of packed rows, and its gradient for an adapter, against PyTorch with PEFT."""

import functools
import json
import re

import pytest
import safetensors.torch
import torch
from support.adapters import linear_modules, with_adapter
from support.families import FAMILIES, GPT, Family
from support.family_models import TOKENS, save_and_keep_family
from support.models import load_reference
from support.program import BUILD, TEST_DEVICE, output
from support.tiers import tiered

EVERY = FAMILIES | {"gpt2": Family("gpt2", GPT)}
# Between them they have every mixer, and caps, windows, sinks, ALiBi and borrowed keys.
QUICK = {"gemma2", "gpt_oss", "mpt", "lfm2", "deepseek_v3", "qwen3_5_moe", "gemma4_shared"}


def row(tokens, unlearned):
    return {"tokens": tokens, "labels": [-100] * unlearned + tokens[unlearned:]}


# transformers picks LongRoPE's factors by the length, so none is short. They fill several pieces.
ROWS = [row(TOKENS, 1), row(TOKENS[::-1][:-3], 40), row(TOKENS[7:], 5), row(TOKENS[2:-9], 1)]


def peft_gradients(adapted, rows):
    learned = sum(label >= 0 for each in rows for label in each["labels"])
    total = 0
    for each in rows:
        logits = adapted(input_ids=torch.tensor([each["tokens"]]), use_cache=False).logits[0]
        labels = torch.tensor(each["labels"][1:])
        loss = torch.nn.functional.cross_entropy(logits[:-1], labels, reduction="sum") / learned
        loss.backward()
        total += loss.item()
    named = adapted.named_parameters()
    return total, {name.replace(".default", ""): p.grad for name, p in named if p.requires_grad}


def our_gradients(model, adapter, rows, **request):
    out = adapter.with_name("gradients")
    out.mkdir(exist_ok=True)
    request |= {"model": str(model), "adapter": str(adapter), "out": str(out), "rows": rows}
    loss = output(program=BUILD / "tests" / "lora_gradients", stdin=json.dumps(request))
    return float(loss), safetensors.torch.load((out / "adapter_model.safetensors").read_bytes())


def assert_close(found, expected):
    """Each tensor is within a thousandth of its largest element."""
    assert found[0] == pytest.approx(expected[0], rel=1e-5)
    assert found[1].keys() == expected[1].keys()
    for name, wanted in expected[1].items():
        assert (found[1][name] - wanted).abs().max() < 1e-3 * wanted.abs().max(), name


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name) / "model"
        model, _ = save_and_keep_family(folder, EVERY[name])
        modules = [path for path in linear_modules(model) if not re.search("vis|modal", path)]
        adapter = folder.with_name("adapter")
        adapted = with_adapter(model, adapter, target_modules=modules or "all-linear")
        return folder, adapter, peft_gradients(adapted, ROWS)

    return make


@pytest.mark.parametrize("name", tiered(EVERY, QUICK))
def test_every_family_has_the_gradients_of_peft(cases, name):
    folder, adapter, expected = cases(name)
    assert_close(our_gradients(folder, adapter, ROWS), expected)


@pytest.mark.parametrize("name", tiered(EVERY, QUICK))
def test_neither_threads_nor_recomputing_change_a_bit(cases, name):
    folder, adapter, _ = cases(name)
    plain = our_gradients(folder, adapter, ROWS, quant="q4_k_m", threads=1)
    other = our_gradients(folder, adapter, ROWS, quant="q4_k_m", threads=3, recomputes=True)
    torch.testing.assert_close(other, plain, rtol=0, atol=0)


@pytest.mark.parametrize("name", tiered(EVERY, {"gemma2"}))
def test_so_has_a_gpu(cases, name):
    folder, adapter, _ = cases(name)
    rows = [row(TOKENS[:20], 3), row(TOKENS[30:37], 1)]
    expected = our_gradients(folder, adapter, rows)
    assert_close(our_gradients(folder, adapter, rows, device=TEST_DEVICE), expected)


@pytest.mark.slow
def test_smollm2_has_the_gradients_of_peft(smollm2, test_data, tmp_path):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(smollm2)
    lines = (test_data / "finetune" / "wikisql-train.jsonl").read_text().splitlines()[:4]
    rows = [row(tokenizer(json.loads(line)["text"]).input_ids, 1) for line in lines]
    adapted = with_adapter(load_reference(smollm2), tmp_path / "adapter", r=8, lora_alpha=2)
    expected = peft_gradients(adapted, rows)
    output("quantize", smollm2, tmp_path / "f32.gguf", "--type", "f32")
    for model in (smollm2, tmp_path / "f32.gguf"):
        assert_close(our_gradients(model, tmp_path / "adapter", rows), expected)
