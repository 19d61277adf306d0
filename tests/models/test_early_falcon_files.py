"""Falcon in GGUF as it was written in 2023: tokens as bytes, and no word of RoPE or splitting."""

import json

import gguf
import numpy as np
import torch
from support.families import FAMILIES
from support.family_models import random_model
from support.gguf_files import finish
from support.models import logits, reference_logits
from support.old_peer import ask_ctransformers
from support.old_vocabularies import real_vocabulary
from support.program import output, run

PROMPT = "In 1984, `sprats` cost 12345 øre"


def with_heads_apart(fused, config):
    groups = fused.view(config.num_kv_heads, -1, config.head_dim, config.hidden_size)
    parts = groups.split([groups.shape[1] - 2, 1, 1], dim=1)
    return torch.cat([part.reshape(-1, config.hidden_size) for part in parts])


def write_early_falcon(path, model, vocabulary):
    config = model.config
    writer = gguf.GGUFWriter(path, "falcon")
    writer.add_context_length(2048)
    writer.add_tensor_data_layout("jploski")
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.ffn_hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_kv_heads)
    writer.add_layer_norm_eps(config.layer_norm_epsilon)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_merges(vocabulary.merges)
    writer.add_token_list(vocabulary.tokens)
    writer.add_token_scores([0.0] * config.vocab_size)
    writer.add_token_types([gguf.TokenType.NORMAL.value] * config.vocab_size)
    writer.add_eos_token_id(11)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.FALCON, config.num_hidden_layers)
    for name, tensor in model.state_dict().items():
        stored = with_heads_apart(tensor, config) if "query_key_value" in name else tensor
        writer.add_tensor(names.get_name(name, (".weight", ".bias")), stored.numpy())
    finish(writer)
    with path.open("r+b") as file:  # version 3 changed nothing for little-endian files
        file.write(b"GGUF" + (2).to_bytes(4, "little"))
    return path


def test_it_runs_as_in_transformers_and_ctransformers(test_data, tmp_path):
    torch.manual_seed(0)
    model = random_model(FAMILIES["falcon_40b"], vocab_size=65024)
    path = write_early_falcon(tmp_path / "falcon.gguf", model, real_vocabulary(test_data, "falcon"))

    process = run("run", path, PROMPT, "--raw", "--json", "-n", "1")
    assert process.returncode == 0, process.stderr
    assert "pre-tokenizer" not in process.stderr
    tokens = json.loads(process.stdout)["prompt_tokens"]
    todays = test_data / "vocab" / "falcon.gguf"
    assert tokens == json.loads(output("tokenize", todays, stdin=PROMPT))
    np.testing.assert_allclose(logits(path, tokens), reference_logits(model, tokens), atol=1e-3)

    job = {"path": path, "type": "falcon", "prompts": ["Sprats swim in shoals"], "count": 1}
    ((theirs,),) = ask_ctransformers([job])
    ours = logits(path, theirs["prompt_tokens"])[-1]
    np.testing.assert_allclose(ours, theirs["logits"], atol=0.01)  # its GELU is a table of halves
