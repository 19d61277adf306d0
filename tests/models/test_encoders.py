"""Tiny encoders against sentence-transformers, from folders and from llama.cpp's converter."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from support.encoders import (
    CONTEXT,
    TEXTS,
    TOKENIZERS,
    embed,
    least_cosine,
    reference_embeddings,
    reference_scores,
    rerank,
    save_cross_encoder,
    save_encoder,
    sentence_files,
    unit,
    write_files,
)
from support.gguf_files import matrices_as, rewrite
from support.peer import convert_all
from support.program import output, refusal

QUERY = "What is a sprat?"
LONG = "The small fish swims in cold water. " * 12
POOLINGS = {"bert": "mean", "roberta": "cls", "xlm-roberta": "lasttoken"}
SENTENCE = "sentence_bert_config.json"
MODEL = "config_sentence_transformers.json"


def assert_close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=3e-5, rtol=0)


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    for family in TOKENIZERS:
        settings = sentence_files(pooling={"pooling_mode": POOLINGS[family]})
        write_files(save_encoder(root / family, family), settings)
        save_cross_encoder(root / f"{family}-cross", family)
    return root


@pytest.fixture(scope="module")
def converted(encoders, peer_source):
    convert_all(peer_source, sorted(encoders.iterdir()))
    return encoders


@pytest.fixture
def bert(encoders, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(encoders / "bert", tmp_path / "bert")


@pytest.mark.parametrize("family", TOKENIZERS)
def test_embeddings(encoders, family):
    texts = [*TEXTS, "a <pad> b [PAD] <s>", LONG]
    ours = embed(encoders / family, "--truncate", texts=texts)
    assert_close(ours, reference_embeddings(encoders / family, texts))


@pytest.mark.parametrize("family", TOKENIZERS)
@pytest.mark.parametrize("query", [QUERY, LONG[:150]], ids=["short", "long"])
def test_scores(encoders, family, query):
    model, texts = encoders / f"{family}-cross", [*TEXTS[2:], LONG[:150], LONG[:100], LONG]
    ours = rerank(model, query, "--truncate", texts=texts)
    assert_close(ours, reference_scores(model, query, texts))


@pytest.mark.parametrize("family", TOKENIZERS)
def test_embeddings_from_gguf(converted, family):
    texts = [*TEXTS, LONG]
    ours = embed(converted / f"{family}.gguf", "--truncate", texts=texts)
    assert_close(ours, unit(reference_embeddings(converted / family, texts)))


@pytest.mark.parametrize("family", ["roberta", "xlm-roberta"])
def test_scores_from_gguf(converted, family):
    model, texts = converted / f"{family}-cross", TEXTS[2:5]
    assert_close(rerank(f"{model}.gguf", QUERY, texts=texts), reference_scores(model, QUERY, texts))


def test_a_converted_bert_classifier_has_lost_its_pooler(converted):
    assert "without the pooler" in refusal("rerank", converted / "bert-cross.gguf", QUERY)


def test_quantised_weights(converted, tmp_path):
    exact = embed(converted / "bert")
    stored = rewrite(converted / "bert.gguf", tmp_path / "q.gguf", matrices_as("q8_0"))
    for rounded in embed(stored), embed(converted / "bert", "--quant", "q8_0"):
        assert least_cosine(rounded, exact) > 0.999
        assert np.abs(unit(rounded) - unit(exact)).max() > 1e-4


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"bert.pooling_type": 0}, "bert.pooling_type is 0"),
        ({"bert.attention.causal": True}, "bert.attention.causal is a setting"),
        ({"bert.rope.freq_base": 1000.0}, "bert.rope.freq_base is a setting"),
        ({"bert.block_count": 1}, "holds blk.1."),
        ({"general.architecture": "nomic-bert"}, "'nomic-bert'"),
    ],
)
def test_bad_gguf_settings(converted, tmp_path, metadata, message):
    path = rewrite(converted / "bert.gguf", tmp_path / "m.gguf", metadata=metadata)
    assert message in refusal("embed", path)


@pytest.mark.parametrize("quant", ["none", "q8_0"])
def test_no_bit_depends_on_the_other_texts_or_the_threads(encoders, quant):
    texts = [LONG[:length] for length in range(0, 100)] * 3
    model, options = encoders / "bert", ["--truncate", "--quant", quant]
    together = embed(model, *options, "--threads", 3, texts=texts)
    assert (together[::-1] == embed(model, *options, "--threads", 1, texts=texts[::-1])).all()
    assert (together[57] == embed(model, *options, "--threads", 2, texts=texts[57:58])).all()


FLAGS = ["cls_token", "max_tokens", "mean_tokens", "mean_sqrt_len_tokens", "weightedmean_tokens"]


@pytest.mark.parametrize(
    "files",
    [
        sentence_files("Normalize"),
        sentence_files(pooling={f"pooling_mode_{flag}": True for flag in [*FLAGS, "lasttoken"]}),
        sentence_files("Normalize", pooling={"pooling_mode": ["max", "cls"]}),
        {SENTENCE: {"max_seq_length": 9}},
        {"tokenizer_config.json": {"model_max_length": 12, "truncation_side": "left"}},
        {"tokenizer_config.json": {"model_max_length": 1e30}},
        {MODEL: {"prompts": {"query": "query: "}, "default_prompt_name": "query"}},
        {**sentence_files("Normalize"), MODEL: {"truncate_dim": 10}},
    ],
)
def test_sentence_settings(bert, files):
    write_files(bert, files)
    texts = [*TEXTS, LONG]
    assert_close(embed(bert, "--truncate", texts=texts), reference_embeddings(bert, texts))


def test_lowering_for_a_cased_tokenizer(encoders, tmp_path):
    model = shutil.copytree(encoders / "roberta", tmp_path / "model")
    write_files(model, {SENTENCE: {"do_lower_case": True}})
    assert_close(embed(model), reference_embeddings(model))


def test_what_the_library_saves_today(bert, encoders, tmp_path):
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    model = SentenceTransformer(str(write_files(bert, sentence_files("Normalize"))))
    model.max_seq_length = 10
    model.save(str(tmp_path / "saved"), create_model_card=False)
    assert_close(embed(tmp_path / "saved", "--truncate"), model.encode(TEXTS))

    cross = CrossEncoder(str(encoders / "bert-cross"), activation_fn=torch.nn.Identity())
    cross.save(str(tmp_path / "cross"), create_model_card=False)
    expected = cross.predict([(QUERY, text) for text in TEXTS])
    assert_close(rerank(tmp_path / "cross", QUERY), expected)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_pretrained_model_with_its_head_and_old_names(tmp_path, family):
    model = save_encoder(tmp_path, family, "AutoModelForMaskedLM", hidden_act="gelu_new")
    expected = reference_embeddings(model)
    tensors = safetensors.numpy.load_file(model / "model.safetensors")
    old = {
        name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"): tensor
        for name, tensor in tensors.items()
    }
    old[f"{family}.embeddings.position_ids"] = np.arange(CONTEXT)
    safetensors.numpy.save_file(old, model / "model.safetensors")
    assert_close(embed(model), expected)


def modules_with(index, **changes):
    modules = sentence_files()["modules.json"]
    modules[index] |= changes
    return {"modules.json": modules}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (sentence_files("Dense"), '[2].type is "sentence_transformers.models.Dense"'),
        (sentence_files("Normalize", "Pooling"), "[3].type"),
        (modules_with(0, type="custom.Transformer"), '"custom.Transformer"'),
        (modules_with(0, path="0_Transformer"), '"0_Transformer"'),
        (modules_with(1, path="../other"), "a folder inside"),
        (modules_with(1, path="absent"), "absent/config.json"),
        ({"modules.json": sentence_files()["modules.json"][:1]}, "no Pooling"),
        (sentence_files(pooling={"pooling_mode": "median"}), '"median"'),
        (
            {
                **sentence_files(pooling={"include_prompt": False}),
                MODEL: {"prompts": {"a": "b"}, "default_prompt_name": "a"},
            },
            "include_prompt",
        ),
        ({SENTENCE: {"max_seq_length": 0}}, "max_seq_length"),
        ({SENTENCE: {"transformer_task": "fill-mask"}}, '"fill-mask"'),
        ({SENTENCE: {"processing_kwargs": {"text": {"max_length": 8}}}}, "processing_kwargs"),
        ({"config.json": {"position_embedding_type": "relative_key"}}, '"relative_key"'),
        ({"config.json": {"is_decoder": True}}, "is_decoder"),
        ({"config.json": {"hidden_act": "mish"}}, '"mish"'),
        ({"config.json": {"num_attention_heads": 5}}, "a divisor of hidden_size"),
        ({"config.json": {"num_hidden_layers": 1}}, "holds encoder.layer.1."),
        ({"config.json": {"num_hidden_layers": 3}}, "lacks the tensor encoder.layer.2."),
    ],
)
def test_what_is_not_applied_is_refused_by_name(bert, files, message):
    write_files(bert, files)
    assert message in refusal("embed", bert, stdin="a")
    assert message in " ".join(json.loads(output("inspect", bert, "--json"))["unsupported"])


def test_damaged_weights_give_no_vector(bert):
    tensors = safetensors.numpy.load_file(bert / "model.safetensors")
    tensors["encoder.layer.0.output.dense.bias"][3] = np.nan
    safetensors.numpy.save_file(tensors, bert / "model.safetensors")
    assert "NaN" in refusal("embed", bert, stdin="a")


def test_a_tokenizer_with_more_tokens_than_the_model(tmp_path):
    message = refusal("embed", save_encoder(tmp_path, "bert", vocab_size=8), stdin="fish\nz")
    assert 'line 2: the tokenizer gives "z" the id' in message
    assert "--truncate" not in message
