"""`sprat perplexity` against the same sums done with transformers."""

import json

import pytest
import tokenizers
import torch
from safetensors.torch import load_file, save_file
from support.models import END, llama_config, load_reference, save_random
from support.program import output, refusal

TEXT = f"Sprats swim in shoals,\nand {END} is only text here.\n" * 20


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT)
    return tmp_path / "text.txt"


def scored(*arguments):
    return json.loads(output("perplexity", *arguments, "--json"))


def expected_scores(folder, context, chunks, bos=None):
    """The log-probabilities at each scored position, and those of the tokens that follow."""
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    rows = torch.tensor(tokenizer.encode(TEXT).ids[: context * chunks]).view(chunks, context)
    if bos is not None:
        rows[:, 0] = bos
    with torch.no_grad():
        logits = load_reference(folder)(rows).logits[:, context // 2 : -1]
    every = logits.double().log_softmax(-1)
    return every, every.gather(-1, rows[:, context // 2 + 1 :, None])


def change_weight(folder, change):
    tensors = load_file(folder / "model.safetensors")
    change(tensors["lm_head.weight"])
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


@pytest.mark.parametrize(("context", "chunks"), [(3, 40), (33, 5), (500, 2)])
def test_scores_the_second_half_of_each_chunk(tmp_path, text, context, chunks):
    folder = save_random(tmp_path / "model", llama_config(max_position_embeddings=512))
    _, chosen = expected_scores(folder, context, chunks)
    found = scored(folder, text, "--context", context, "--chunks", chunks)
    assert found["scored_tokens"] == chosen.numel()
    perplexity = (-chosen.mean()).exp().item()
    assert found["perplexity"] == pytest.approx(perplexity, rel=1e-3)
    error = perplexity * chosen.std().item() / chosen.numel() ** 0.5
    assert found["standard_error"] == pytest.approx(error, rel=1e-2)


def test_each_chunk_starts_with_bos(llama_copy, text):
    tokenizer = tokenizers.Tokenizer.from_file(str(llama_copy / "tokenizer.json"))
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        f"{END} $A", special_tokens=[(END, 257)]
    )
    tokenizer.save(str(llama_copy / "tokenizer.json"))
    _, chosen = expected_scores(llama_copy, 4, 30, bos=257)
    found = scored(llama_copy, text, "--context", 4, "--chunks", 30)
    assert found["perplexity"] == pytest.approx((-chosen.mean()).exp().item(), rel=1e-3)


def test_against_another_model(tiny_llama, llama_copy, text):
    change_weight(llama_copy, lambda weight: weight[::3].mul_(2))
    (p, chosen), (q, _) = (expected_scores(folder, 64, 4) for folder in (tiny_llama, llama_copy))
    found = scored(llama_copy, text, "--context", 64, "--chunks", 4, "--against", tiny_llama)
    divergence = (p.exp() * (p - q)).sum(-1).mean().item()
    assert found["kl_divergence"] == pytest.approx(divergence, rel=2e-3)
    agreement = (p.argmax(-1) == q.argmax(-1)).double().mean().item()
    assert 0 < agreement < 1
    assert found["top_agreement"] == pytest.approx(agreement, abs=0.01)
    assert found["against_perplexity"] == pytest.approx((-chosen.mean()).exp().item(), rel=1e-3)


@pytest.mark.parametrize("option", ["--kv", "--quant"])
def test_what_an_option_of_run_costs(tiny_llama, text, option):
    against_itself = [text, "--context", 64, "--chunks", 2, "--against", tiny_llama, "--threads", 1]
    assert scored(tiny_llama, *against_itself)["kl_divergence"] == 0
    assert 0 < scored(tiny_llama, *against_itself, option, "q8_0")["kl_divergence"] < 0.1


def test_a_text_saved_on_windows_scores_the_same(tiny_llama, text):
    expected = scored(tiny_llama, text)
    assert (expected["context"], expected["chunks"]) == (128, len(TEXT) // 128)
    text.write_text(TEXT, encoding="utf-8-sig", newline="\r\n")
    assert scored(tiny_llama, text) == expected


def test_refusals(tiny_llama, llama_copy, text, tmp_path):
    assert "lower --context" in refusal("perplexity", tiny_llama, text, "--context", 129)
    assert "absent.txt" in refusal("perplexity", tiny_llama, tmp_path / "absent.txt")
    other = save_random(tmp_path / "other", llama_config(vocab_size=300))
    assert "different tokens" in refusal("perplexity", tiny_llama, text, "--against", other)
    change_weight(llama_copy, lambda weight: weight[5].fill_(torch.nan))
    assert "NaN" in refusal("perplexity", llama_copy, text)
    text.write_text("Too short.")
    assert "shorter than one chunk" in refusal("perplexity", tiny_llama, text)
    text.write_text(TEXT, encoding="utf-16")
    assert "UTF-8" in refusal("perplexity", tiny_llama, text)
