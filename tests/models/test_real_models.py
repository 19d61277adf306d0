"""Published weights against transformers in float32."""

import numpy as np
import pytest
import tokenizers
import torch
from conftest import SMOLLM2
from support.models import (
    EXACT,
    continuation,
    convert_to_gguf,
    load_reference,
    logits,
    mean_kl_divergence,
    reference_logits,
)
from support.program import output

GPT2 = "openai-community/gpt2"
PYTHIA = "EleutherAI/pythia-70m"
PROMPT = "The history of the printing press begins"
STEPS = 64


class Reference:
    def __init__(self, folder):
        self.folder = folder
        self.model = load_reference(folder)
        self.tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))

    def check_greedy_run(self, path, options=EXACT):
        arguments = [*options, "--temperature", "0", "--ignore-eos", "-n", STEPS]
        result = continuation(path, PROMPT, *arguments)
        assert result["prompt_tokens"] == self.tokenizer.encode(PROMPT).ids
        assert len(result["tokens"]) == STEPS

        # If each token is the likeliest after those before it, they are the greedy run.
        rows = reference_logits(self.model, result["prompt_tokens"] + result["tokens"][:-1])
        best = torch.tensor(rows[-STEPS:]).log_softmax(-1).max(-1)
        assert result["tokens"] == best.indices.tolist()
        assert result["text"] == self.tokenizer.decode(result["tokens"])
        error = np.abs(result["logprobs"] - best.values.numpy()).max()
        print(f"largest error of a log-probability: {error:.1e}")
        assert error < 0.002

    def default_divergence(self, text, kv="f16"):
        tokens = self.tokenizer.encode(text[:5000]).ids[:512]
        assert len(tokens) == 512
        actual = logits(self.folder, tokens, quant="q8_0", kv=kv)
        divergence = mean_kl_divergence(reference_logits(self.model, tokens), actual)
        print(f"mean KL divergence: {divergence:.4f}")
        return divergence


class TestSmolLm2:
    @pytest.fixture(scope="class")
    @staticmethod
    def reference(smollm2):
        return Reference(smollm2)

    def test_greedy_run_by_hub_id(self, reference):
        reference.check_greedy_run(SMOLLM2)

    def test_greedy_run_from_gguf(self, reference, peer_source, tmp_path):
        path = convert_to_gguf(peer_source, reference.folder, tmp_path / "f32.gguf")
        reference.check_greedy_run(path)
        path.unlink()

    def test_default_settings_stay_close(self, reference, wikitext):
        assert reference.default_divergence(wikitext) < 0.006

    def test_same_bits_whatever_the_threads_batch_and_mates(self, reference):
        tokens = np.random.default_rng(0).integers(0, 49152, 270).tolist()

        def bits(**request):
            return logits(reference.folder, tokens, "q8_0", "f16", **request).tobytes()

        expected = bits(threads=2)
        assert bits(threads=1, batch=37, mates=[tokens[9:60], tokens[:1]]) == expected
        assert bits(threads=3, batch=2) == expected


class TestGpt2:
    @pytest.fixture(scope="class")
    @staticmethod
    def reference(hub_folder):
        return Reference(hub_folder(GPT2))

    def test_greedy_run_by_hub_id(self, reference):
        reference.check_greedy_run(GPT2)

    @pytest.mark.slow
    def test_greedy_run_from_gguf(self, reference, peer_source, tmp_path):
        # The converter does not know the published file's names, only those saved today.
        reference.model.save_pretrained(tmp_path)
        for name in ("tokenizer.json", "tokenizer_config.json", "vocab.json", "merges.txt"):
            (tmp_path / name).write_bytes((reference.folder / name).read_bytes())
        reference.check_greedy_run(convert_to_gguf(peer_source, tmp_path, tmp_path / "f32.gguf"))

    def test_default_settings_stay_close(self, reference, wikitext):
        assert reference.default_divergence(wikitext) < 0.012


class TestPythia:
    @pytest.fixture(scope="class")
    @staticmethod
    def reference(hub_folder):
        return Reference(hub_folder(PYTHIA))

    def test_greedy_run_by_hub_id_with_the_familys_cache(self, reference):
        reference.check_greedy_run(PYTHIA, ["--quant", "none"])

    def test_greedy_run_from_an_exported_file(self, reference, tmp_path):
        output("quantize", reference.folder, tmp_path / "f16.gguf", "--type", "f16")
        reference.check_greedy_run(tmp_path / "f16.gguf", [])

    def test_default_settings_stay_close(self, reference, wikitext):
        assert reference.default_divergence(wikitext, kv="f32") < 0.02
