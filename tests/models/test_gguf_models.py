"""GGUF files that llama.cpp's converter and the gguf package wrote, against their sources."""

import shutil

import gguf
import numpy as np
import pytest
from support.gguf_files import matrices_as, rewrite
from support.models import (
    convert_to_gguf,
    llama_config,
    logits,
    mean_kl_divergence,
    save_random,
)
from support.program import refusal, run

TOKENS = np.random.default_rng(0).integers(0, 49152, 70).tolist()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, smollm2):
    """Biases, an own output matrix and Llama 3's RoPE. The converter needs a known tokenizer."""
    rope = {"rope_type": "llama3", "rope_theta": 500, "factor": 8.0}
    rope |= {"low_freq_factor": 1.0, "high_freq_factor": 4.0}
    rope |= {"original_max_position_embeddings": 32}
    config = llama_config(vocab_size=49152, attention_bias=True, rope_parameters=rope)
    path = save_random(tmp_path_factory.mktemp("llama"), config)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(smollm2 / name, path / name)
    return path


@pytest.fixture(scope="module")
def converted(folder, peer_source):
    return convert_to_gguf(peer_source, folder, folder.parent / "llama.gguf")


@pytest.fixture(scope="module")
def small(converted):
    """Without the vocabulary's strings, which make rewriting slow."""
    keys = {f"tokenizer.ggml.{name}": 0 for name in ("tokens", "merges", "token_type")}
    return rewrite(converted, converted.with_name("small.gguf"), metadata=keys)


def refused(path):
    return refusal("bench", path, "--prompt", "1", "--generate", "0")


def test_gives_the_logits_of_its_folder(folder, converted):
    np.testing.assert_allclose(logits(converted, TOKENS), logits(folder, TOKENS), atol=1e-4)


def test_is_used_as_stored(converted):
    process = run("run", converted, "hi", "--raw", "-n", "1", "--quant", "q4_0")
    assert process.returncode == 0
    assert "in f32, as stored" in process.stderr
    assert "--quant was not applied" in process.stderr


@pytest.mark.parametrize("kind", ["f16", "bf16", "q8_0", "q4_0"])
def test_each_type_gives_the_logits_of_its_decoded_weights(small, tmp_path, kind):
    stored = rewrite(small, tmp_path / "stored.gguf", matrices_as(kind))
    expected = logits(rewrite(stored, tmp_path / "decoded.gguf"), TOKENS)
    limit = 1e-3 if kind.startswith("q") else 1e-9  # rounded activations are all that differs
    assert mean_kl_divergence(expected, logits(stored, TOKENS)) < limit


def test_split_files(small, tmp_path):
    count = len(gguf.GGUFReader(small).tensors)
    rewrite(small, tmp_path / "m.gguf", split_max_tensors=count // 3 + 1)
    parts = sorted(tmp_path.iterdir())
    assert [part.name for part in parts] == [f"m-0000{n}-of-00003.gguf" for n in (1, 2, 3)]
    for part in (parts[0], parts[2]):
        np.testing.assert_array_equal(logits(part, TOKENS), logits(small, TOKENS))
    parts[1].unlink()
    assert "m-00002-of-00003.gguf is missing" in refused(parts[0])


def test_linear_scaling(small, tmp_path):
    old = rewrite(small, tmp_path / "old.gguf", metadata={"llama.rope.scale_linear": 2.0})
    keys = {"llama.rope.scaling.type": "linear", "llama.rope.scaling.factor": 2.0}
    scaled = logits(rewrite(small, tmp_path / "new.gguf", metadata=keys), TOKENS)
    np.testing.assert_array_equal(logits(old, TOKENS), scaled)
    assert np.abs(scaled - logits(small, TOKENS)).max() > 0.01


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"general.architecture": "rwkv7"}, "'rwkv7', which sprat cannot run"),
        ({"llama.attention.clamp_kqv": 8.0}, "clamp_kqv is a setting that sprat cannot apply"),
        ({"llama.expert_count": 8}, "lacks the tensor blk.0.ffn_gate_inp.weight"),
        ({"llama.rope.scaling.type": "dynamic"}, '"dynamic"'),
        ({"llama.block_count": "two"}, "llama.block_count should be a number"),
        ({"llama.block_count": 3}, "lacks the tensor blk.2.attn_norm.weight"),
    ],
    ids=str,
)
def test_metadata_that_cannot_be_followed_is_refused_by_name(small, tmp_path, metadata, message):
    assert message in refused(rewrite(small, tmp_path / "m.gguf", metadata=metadata))
