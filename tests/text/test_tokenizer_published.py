"""Published tokenizers, against the tokenizers library and the ids that llama.cpp expects."""

import gzip
import json
import shutil

import pytest
from conftest import MINILM, SMOLLM2
from support.tokenizer import (
    AWKWARD,
    driver_fixture,  # noqa: F401
    published_cases,
    write_gguf,
    write_json,
)
from tokenizers import Tokenizer

SHARED_SETS = ["deepseek-coder", "falcon", "gpt-2", "llama-spm", "mpt", "starcoder"]
PEER_SETS = ["command-r", "deepseek-llm", "gemma-4", "llama-bpe", "phi-3", "qwen2", "qwen35"]


@pytest.fixture(scope="module")
def llama3(test_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama3")
    packed = (test_data / "vocab" / "llama3.tokenizer.json.gz").read_bytes()
    (folder / "tokenizer.json").write_bytes(gzip.decompress(packed))
    return folder


@pytest.fixture(scope="module")
def smollm2_files(hub_folder):
    return hub_folder(SMOLLM2, weights=False)


@pytest.fixture(scope="module")
def gpt2_files(hub_folder):
    return hub_folder("openai-community/gpt2", weights=False)


def check_against_library(driver, folder, texts):
    oracle = Tokenizer.from_file(str(folder / "tokenizer.json"))
    oracle.no_truncation()
    oracle.no_padding()
    for text in texts:
        ids = oracle.encode(text).ids
        assert driver.encode(text) == ids, text[:80]
        decoded = driver.ask(decode=ids)
        expected = oracle.decode(ids, skip_special_tokens=False)
        assert decoded["text"] == decoded["streamed"] == expected, text[:80]


def check_set(driver, stem, lossless=True):
    for text, ids in published_cases(stem):
        assert driver.encode(text, special=False) == ids, text
        assert driver.decode(ids) == driver.stream(ids)
        assert not lossless or driver.decode(ids) == text


@pytest.mark.parametrize("name", ["smollm2_files", "llama3"])
def test_ids_equal_the_library(driver, name, wikitext, request):
    folder = request.getfixturevalue(name)
    driver.load(folder)
    check_against_library(driver, folder, [*AWKWARD, wikitext])


@pytest.mark.parametrize("name", SHARED_SETS)
def test_gguf_vocabularies(driver, name, test_data):
    path = test_data / "vocab" / f"{name}.gguf"
    driver.load(path)
    check_set(driver, path)


def test_wordpiece_vocabulary(driver, test_data):
    path = test_data / "vocab" / "bert-bge.gguf"
    driver.load(path)
    check_set(driver, path, lossless=False)
    assert driver.decode(driver.encode("Hellö, sprats!")) == "[CLS] hello, sprats! [SEP]"


@pytest.mark.parametrize(
    "name", [MINILM, pytest.param("FacebookAI/xlm-roberta-base", marks=pytest.mark.slow)]
)
def test_encoders_ids_equal_the_library(driver, name, hub_folder, wikitext):
    folder = hub_folder(name, weights=False)
    driver.load(folder)
    check_against_library(driver, folder, [*AWKWARD, "q" * 101, wikitext[:200_000]])


@pytest.mark.parametrize("name", PEER_SETS)
def test_gguf_vocabularies_of_the_peer(driver, name, peer_source):
    path = peer_source / "models" / f"ggml-vocab-{name}.gguf"
    driver.load(path)
    check_set(driver, path)


def test_llama3_has_its_own_split_and_one_bos(driver, llama3, test_data):
    driver.load(llama3)
    check_set(driver, test_data / "vocab" / "llama3")
    assert driver.encode("1234567", special=False) == [4513, 10961, 22]
    assert driver.encode("1234567") == [128000, 4513, 10961, 22]


def test_llama2_keeps_leading_spaces_and_falls_back_to_bytes(driver, test_data):
    driver.load(test_data / "vocab" / "llama-spm.gguf")
    assert driver.encode("Hi 🦉", special=False) == [6324, 29871, 243, 162, 169, 140]
    assert driver.encode(" Hi", special=False) == [29871, 6324]
    assert driver.encode("<s>Hi") == [1, 1, 6324]
    assert driver.stream([6324, 6324]) == "Hi Hi"


def test_phi3_markers_swallow_the_space_after_them(driver, peer_source):
    loaded = driver.load(peer_source / "models" / "ggml-vocab-phi-3.gguf")
    assert driver.encode("<|user|>\nHi<|end|>\n") == [1, 32010, 6324, 32007]
    assert loaded["ends"] == [32000, 32007]


@pytest.mark.parametrize("name", ["llama3", "llama-spm.gguf", "deepseek-coder.gguf"])
def test_long_runs_round_trip_on_a_small_stack(driver, name, test_data, llama3):
    driver.load(llama3 if name == "llama3" else test_data / "vocab" / name)
    for character in "q .字":
        text = character * 200_000 + "x"
        assert driver.decode(driver.encode(text, special=False)) == text


@pytest.mark.parametrize("name", ["gpt2_files", "smollm2_files"])
def test_roles_come_from_the_configs(driver, name, request):
    loaded = driver.load(request.getfixturevalue(name))
    expected = {"gpt2_files": (50256, 50256, 50257), "smollm2_files": (1, 2, 49152)}[name]
    assert (loaded["bos"], loaded["eos"], loaded["size"]) == expected
    assert loaded["ends"] == [loaded["eos"]]


@pytest.mark.parametrize(("start", "newline"), [(b"", b"\n"), ("\ufeff".encode(), b"\r\n")])
def test_vocabulary_with_merges(driver, gpt2_files, wikitext, tmp_path, start, newline):
    for name in ("vocab.json", "merges.txt"):
        saved = start + (gpt2_files / name).read_bytes().replace(b"\n", newline)
        (tmp_path / name).write_bytes(saved)
    assert driver.load(tmp_path)["eos"] == 50256
    check_against_library(driver, gpt2_files, [*AWKWARD, wikitext[:100_000]])


def test_vocabulary_with_merges_follows_its_class(driver, gpt2_files, tmp_path):
    from transformers import Qwen2Tokenizer

    for name in ("vocab.json", "merges.txt"):
        shutil.copy(gpt2_files / name, tmp_path)
    added = {"50257": {"content": "<|im_start|>", "special": True}}
    config = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
    write_json(tmp_path, config, "tokenizer_config.json")
    oracle = Qwen2Tokenizer.from_pretrained(tmp_path)
    driver.load(tmp_path)
    for text in AWKWARD:
        assert driver.encode(text) == oracle.encode(text), text


def test_an_edited_tokenizer_follows_its_own_description(driver, smollm2_files, tmp_path):
    description = json.loads((smollm2_files / "tokenizer.json").read_text(encoding="utf-8"))
    model = description["model"]
    model["merges"].remove("Ġt he")
    texts = [*AWKWARD, "in the theatre"]
    driver.load(smollm2_files)
    unedited = driver.encode(texts[-1])

    driver.load(write_json(tmp_path, description))
    assert driver.encode(texts[-1]) != unedited
    check_against_library(driver, tmp_path, texts)

    names = sorted(model["vocab"], key=model["vocab"].get)
    special = {token["content"] for token in description["added_tokens"]}
    types = [3 if name in special else 1 for name in names]
    metadata = {"tokens": names, "token_type": types, "merges": model["merges"]}
    driver.load(write_gguf(tmp_path / "edited.gguf", model="gpt2", pre="smollm", **metadata))
    check_against_library(driver, tmp_path, texts)


@pytest.mark.parametrize(
    ("config", "start", "newline"),
    [
        ({}, "", "\n"),
        ({"do_lower_case": False, "tokenize_chinese_chars": False}, "\ufeff", "\r\n"),
        ({"strip_accents": False, "tokenizer_class": "BertTokenizerFast"}, "", "\r"),
    ],
)
def test_vocab_txt(driver, hub_folder, tmp_path, config, start, newline):
    from transformers import BertTokenizer

    described = Tokenizer.from_file(str(hub_folder(MINILM, weights=False) / "tokenizer.json"))
    names = sorted(ids := described.get_vocab(), key=ids.get)
    oracle = BertTokenizer(ids, **config)
    (tmp_path / "vocab.txt").write_bytes((start + newline.join(names)).encode())
    driver.load(write_json(tmp_path, config, "tokenizer_config.json"))
    for text in [*AWKWARD, "[PAD] Crème [MASK] brûlée"]:
        assert driver.encode(text) == oracle.encode(text), text
    pair = oracle("One text", "and another")
    expected = {"ids": pair.input_ids, "types": pair.token_type_ids}
    assert driver.ask(pair=["One text", "and another"]) == expected
