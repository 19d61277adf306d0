"""Published encoders, fetched by sprat itself, against sentence-transformers."""

import numpy as np
import pytest
from conftest import MINILM
from support.encoders import embed, least_cosine, reference_embeddings, reference_scores, rerank
from support.models import convert_to_gguf

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MS_MARCO = "cross-encoder/ms-marco-MiniLM-L6-v2"
LANGUAGES = [
    "Die Sprotte ist ein kleiner Fisch.",
    "Шпроты водятся в Балтийском море.",
    "小さな魚が冷たい海を泳いでいる。",
    "السمك الصغير يسبح في الماء البارد",
    "Crème brûlée 🦉 ﬁ",
    "",
]


@pytest.fixture(scope="module")
def texts(wikitext):
    paragraphs = [line.strip() for line in wikitext.splitlines() if len(line) > 300]
    return [*LANGUAGES, *(text[:120] for text in paragraphs[::80]), " ".join(paragraphs[:5])]


@pytest.mark.parametrize("name", [MINILM, pytest.param(MULTILINGUAL, marks=pytest.mark.slow)])
def test_embeddings(name, hub_folder, texts):
    hub_folder(name, weights=False)  # skips if the Hub refuses
    exact = embed(name, "--truncate", texts=texts)
    expected = reference_embeddings(name, texts)
    np.testing.assert_allclose(exact, expected, atol=1e-4)
    assert least_cosine(exact, expected) > 0.9999
    assert least_cosine(embed(name, "--truncate", "--quant", "q8_0", texts=texts), expected) > 0.999


def test_quantising_costs_single_words_little_more(hub_folder):
    hub_folder(MINILM, weights=False)
    words = ["ok", "yes", "thanks!", "42", "你好"]
    rounded = embed(MINILM, "--quant", "q8_0", texts=words)
    assert least_cosine(rounded, embed(MINILM, texts=words)) > 0.9985


def test_ranking(hub_folder, texts):
    hub_folder(MS_MARCO, weights=False)
    query = "Which actor appeared in a television series?"
    scores = rerank(MS_MARCO, query, "--truncate", texts=texts[len(LANGUAGES) :])
    expected = reference_scores(MS_MARCO, query, texts[len(LANGUAGES) :])
    np.testing.assert_allclose(scores, expected, atol=1e-3)
    assert list(scores.argsort()) == list(expected.argsort())


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "least"), [("f16", 0.9999), ("q8_0", 0.999)])
def test_a_converted_model(peer_source, hub_folder, texts, tmp_path, kind, least):
    folder = hub_folder(MINILM)
    expected = reference_embeddings(MINILM, texts[:-1])  # which also fetches the pooling's folder
    path = convert_to_gguf(peer_source, folder, tmp_path / "model.gguf", kind)
    assert least_cosine(embed(path, texts=texts[:-1]), expected) > least
