"""`sprat quantize`: its files as the gguf package reads them, and against their sources."""

import collections
import gzip
import json
import shutil

import gguf
import numpy as np
import pytest
import sentencepiece
import tokenizers
import torch
import transformers
from safetensors.torch import load_file, save_file
from support.gguf_files import finish, rewrite
from support.models import CHAT_TEMPLATE, edit_json, llama_config, logits, save_random
from support.program import output, refusal, run
from support.tokenizer import AWKWARD, driver_fixture  # noqa: F401

TOKENS = np.random.default_rng(0).integers(0, 258, 40).tolist()
LLAMA3_ROPE = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 32}
LLAMA3_ROPE |= {"rope_theta": 500, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 500, "factor": 3.0}


def quantize(model, path, kind, warning=None):
    process = run("quantize", model, path, "--type", kind, "--overwrite")
    assert process.returncode == 0, process.stderr
    warnings = process.stderr.splitlines()[1:]
    assert len(warnings) == (1 if warning else 0), warnings
    assert all(warning in line for line in warnings)
    return path


def metadata(path):
    fields = gguf.GGUFReader(path).fields
    return {key: (fields[key].types, fields[key].contents()) for key in fields if "GGUF" not in key}


def matrix_types(path):
    tensors = [tensor for tensor in gguf.GGUFReader(path).tensors if len(tensor.shape) == 2]
    return collections.Counter(tensor.tensor_type.name.lower() for tensor in tensors)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """Wide enough for blocks of 256, and deep enough for the mixes to differ by layer."""
    shape = {"hidden_size": 256, "intermediate_size": 256, "num_hidden_layers": 8}
    return save_random(
        tmp_path_factory.mktemp("wide"), llama_config(num_key_value_heads=1, **shape)
    )


@pytest.mark.parametrize(
    "config",
    [
        llama_config(attention_bias=True, mlp_bias=True, rope_parameters=LLAMA3_ROPE),
        llama_config(tie_word_embeddings=True, head_dim=24, rope_parameters=LINEAR_ROPE),
        transformers.GPT2Config(vocab_size=270, n_embd=48, n_head=4, n_layer=2, eos_token_id=257),
    ],
    ids=["llama3", "linear", "gpt2"],
)
def test_floats_give_the_logits_of_their_folder(tmp_path, config):
    folder = save_random(tmp_path / "model", config)
    path = quantize(folder, tmp_path / "m.gguf", "f32")
    np.testing.assert_allclose(logits(path, TOKENS), logits(folder, TOKENS), atol=1e-4)


# How many matrices llama-quantize gives each format, for the same model.
MIXES = {
    "f16": {"f16": 58},
    "bf16": {"bf16": 58},
    "q8_0": {"q8_0": 58},
    "q6_k": {"q6_k": 58},
    "q5_k_m": {"q6_k": 9, "q5_k": 49},
    "q5_k_s": {"q6_k": 1, "q5_k": 57},
    "q5_1": {"q6_k": 1, "q5_1": 57},
    "q5_0": {"q6_k": 1, "q5_0": 57},
    "q4_k_m": {"q6_k": 9, "q4_k": 49},
    "q4_k_s": {"q6_k": 1, "q4_k": 52, "q5_k": 5},
    "q4_1": {"q6_k": 1, "q4_1": 57},
    "q4_0": {"q6_k": 1, "q4_0": 57},
    "iq4_nl": {"q6_k": 1, "iq4_nl": 48, "q5_k": 9},
    "iq4_xs": {"q6_k": 1, "iq4_xs": 48, "q5_k": 9},
    "q3_k_m": {"q6_k": 1, "q3_k": 33, "q4_k": 22, "q5_k": 2},
    "q3_k_s": {"q6_k": 1, "q3_k": 57},
    "q2_k": {"q6_k": 1, "q2_k": 33, "q3_k": 16, "q4_k": 8},
}


@pytest.mark.parametrize("kind", MIXES)
def test_each_type_is_the_usual_mix_and_what_quant_gives(wide, tmp_path, kind):
    path = quantize(wide, tmp_path / "m.gguf", kind)
    assert matrix_types(path) == MIXES[kind]
    assert metadata(path)["general.file_type"][1] == gguf.LlamaFileType[f"MOSTLY_{kind.upper()}"]
    np.testing.assert_array_equal(logits(path, TOKENS), logits(wide, TOKENS, kind))


def test_rows_that_are_no_whole_blocks_fall_back(tmp_path):
    folder = save_random(tmp_path / "model", llama_config(intermediate_size=40))
    path = quantize(folder, tmp_path / "m.gguf", "q4_k")
    assert matrix_types(path) == {"q5_0": 12, "q8_0": 2, "f16": 2}


def test_a_gguf_source_keeps_its_metadata(tiny_llama, tmp_path):
    floats = quantize(tiny_llama, tmp_path / "f32.gguf", "f32")
    extra = {"general.license": "mit", "custom.list": [1.5, 2.5], "custom.count": -3}
    whole = rewrite(floats, tmp_path / "whole.gguf", metadata=extra)
    rewrite(whole, tmp_path / "split.gguf", split_max_tensors=12)
    path = quantize(tmp_path / "split-00002-of-00002.gguf", tmp_path / "m.gguf", "q8_0")
    assert metadata(path) == metadata(whole) | {
        "general.file_type": ([gguf.GGUFValueType.UINT32], 7)
    }
    np.testing.assert_array_equal(logits(path, TOKENS), logits(tiny_llama, TOKENS, "q8_0"))
    quantize(path, tmp_path / "again.gguf", "q4_0", warning="rounded a second time")


def test_templates_end_tokens_and_sampling_are_kept(llama_copy, tmp_path):
    (llama_copy / "additional_chat_templates").mkdir()
    (llama_copy / "additional_chat_templates" / "tool_use.jinja").write_text("tools")
    edit_json(llama_copy / "generation_config.json", eos_token_id=[257, 256], top_k=7, top_p=0.5)
    found = metadata(quantize(llama_copy, tmp_path / "m.gguf", "f16"))
    expected = {
        "tokenizer.chat_template": CHAT_TEMPLATE,
        "tokenizer.chat_template.tool_use": "tools",
        "tokenizer.ggml.eos_token_id": 257,
        "tokenizer.ggml.eot_token_id": 256,
        "general.sampling.top_k": 7,
        "general.sampling.top_p": 0.5,
    }
    assert {key: found[key][1] for key in expected} == expected


def test_a_file_for_another_purpose_leaves_the_configs_template(llama_copy, tmp_path):
    (llama_copy / "chat_template.jinja").unlink(missing_ok=True)
    edit_json(llama_copy / "tokenizer_config.json", chat_template="usual")
    (llama_copy / "additional_chat_templates").mkdir()
    (llama_copy / "additional_chat_templates" / "rag.jinja").write_text("documents")
    found = metadata(quantize(llama_copy, tmp_path / "m.gguf", "f16"))
    assert found["tokenizer.chat_template"][1] == "usual"
    assert found["tokenizer.chat_template.rag"][1] == "documents"


def without_tokenizer(folder, size):
    save_random(folder, llama_config(vocab_size=size, hidden_size=8, eos_token_id=None))
    for path in folder.glob("tokenizer*"):
        path.unlink()
    return folder


def check_tokens(driver, folder, encode, warning=None):
    driver.load(quantize(folder, folder / "m.gguf", "f16", warning))
    for text in AWKWARD:
        assert driver.encode(text) == encode(text), text


def check_against_library(driver, folder, warning=None):
    oracle = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    check_tokens(driver, folder, lambda text: oracle.encode(text).ids, warning)


def test_llama3s_tokenizer(driver, test_data, tmp_path):
    folder = without_tokenizer(tmp_path, 128256)
    packed = (test_data / "vocab" / "llama3.tokenizer.json.gz").read_bytes()
    (folder / "tokenizer.json").write_bytes(gzip.decompress(packed))
    check_against_library(driver, folder)


def test_a_vocabulary_with_merges(driver, hub_folder, tmp_path):
    source = hub_folder("openai-community/gpt2", weights=False)
    folder = without_tokenizer(tmp_path, 50304)
    for name in ("vocab.json", "merges.txt"):
        shutil.copyfile(source / name, folder / name)
    oracle = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json"))
    check_tokens(driver, folder, lambda text: oracle.encode(text).ids)


def test_sentencepiece_in_both_forms(driver, tmp_path):
    folder = without_tokenizer(tmp_path, 500)
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(AWKWARD * 5),
            model_writer=file,
            model_type="bpe",
            vocab_size=500,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            minloglevel=2,
        )
    oracle = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    scores = metadata(quantize(folder, folder / "m.gguf", "f16"))["tokenizer.ggml.scores"][1]
    assert scores == [oracle.get_score(token) for token in range(500)]

    ids = {oracle.id_to_piece(token): token for token in range(500)}
    pairs = [(piece[:cut], piece[cut:]) for piece in ids for cut in range(1, len(piece))]
    merges = [pair for pair in pairs if pair[0] in ids and pair[1] in ids]
    model = tokenizers.models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True)
    described = tokenizers.Tokenizer(model)
    described.add_special_tokens(["<unk>", "<s>", "</s>"])
    steps = tokenizers.normalizers
    described.normalizer = steps.Sequence([steps.Prepend("▁"), steps.Replace(" ", "▁")])
    described.save(str(folder / "tokenizer.json"))
    check_against_library(driver, folder)
    assert metadata(folder / "m.gguf")["tokenizer.ggml.model"][1] == "llama"


def test_a_tokenizer_that_gguf_cannot_describe_goes_in_whole(driver, llama_copy):
    edit_json(llama_copy / "tokenizer.json", normalizer={"type": "NFKD"})
    check_against_library(driver, llama_copy, warning="also holds tokenizer.json")


def test_check_prints_what_perplexity_does(tiny_llama, tmp_path):
    text, path = tmp_path / "text.txt", tmp_path / "m.gguf"
    text.write_text("Sprats swim in shoals. " * 20)
    printed = output("quantize", tiny_llama, path, "--type", "q4_0", "--check", text)
    assert "KL divergence" in printed
    assert printed.endswith(output("perplexity", path, text, "--against", tiny_llama))


def test_a_file_is_replaced_on_request(tiny_llama, tmp_path):
    (tmp_path / "old.gguf").write_text("old")
    output("quantize", tiny_llama, tmp_path / "old.gguf", "--quant", "q8_0", "--overwrite")
    expected = quantize(tiny_llama, tmp_path / "new.gguf", "q8_0")
    assert (tmp_path / "old.gguf").read_bytes() == expected.read_bytes()


def test_a_failure_leaves_the_old_file(llama_copy, tmp_path):
    path = quantize(llama_copy, tmp_path / "m.gguf", "q8_0")
    before = path.read_bytes()
    assert "is the model itself" in refusal("quantize", path, path)
    assert "ends in .gguf" in refusal("quantize", llama_copy, tmp_path / "notes.txt")
    assert "cannot create" in refusal("quantize", llama_copy, tmp_path / "absent" / "m.gguf")
    assert "q4_k_m" in refusal("quantize", llama_copy, path, "--type", "iq1_s")
    assert "exists; add --overwrite" in refusal("quantize", llama_copy, path)
    again = ["quantize", llama_copy, path, "--overwrite"]
    assert "absent.txt" in refusal(*again, "--check", tmp_path / "absent.txt")

    tensors = load_file(llama_copy / "model.safetensors")
    tensors["lm_head.weight"][3, 3] = torch.nan
    save_file(tensors, llama_copy / "model.safetensors")
    assert "lm_head.weight holds a NaN" in refusal(*again)
    edit_json(llama_copy / "config.json", hidden_act="gelu_new")
    assert "activation" in refusal(*again)
    assert path.read_bytes() == before
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["m.gguf", "model"]


def test_inspect_says_what_is_widened(tmp_path):
    def widened(kind):
        path = tmp_path / f"{kind}.gguf"
        writer = gguf.GGUFWriter(path, "llama")
        kind = gguf.GGMLQuantizationType[kind.upper()]
        blocks = np.zeros(gguf.quant_shape_to_byte_shape((1, 256), kind), np.uint8)
        writer.add_tensor("token_embd.weight", blocks, raw_dtype=kind)
        finish(writer)
        return json.loads(output("inspect", path, "--json"))["widened"]

    assert widened("q4_k") == widened("q3_k") == widened("f16") == {}
    assert widened("nvfp4") == {"nvfp4": {"stored_bits": 4.5, "held_bits": 16}}
    assert widened("tq1_0") == {"tq1_0": {"stored_bits": 1.6875, "held_bits": 2.5}}
