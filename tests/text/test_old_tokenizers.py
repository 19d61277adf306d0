"""The tokenizers of files from before GGUF against ctransformers, and once they are converted."""

import dataclasses
import json
import random

import pytest
from support.old_files import Vocabulary, write_old_file
from support.old_models import old_model
from support.old_peer import ask_ctransformers
from support.old_vocabularies import gguf_arrays, real_vocabulary, unigram_vocabulary
from support.program import output, refusal, run
from support.tokenizer import AWKWARD, driver_fixture, published_cases  # noqa: F401

STARCHAT = [b"<|system|>", b"<|user|>", b"<|assistant|>", b"<|end|>", b"<fim-prefix>"]
DOLLY = [b"### End", b"### Instruction:", b"### Response:"]
# The model, the vocabulary, the tokens added to that, and the container.
TYPES = {
    "gpt2": ("gpt2", "gpt-2", STARCHAT, "ggml"),
    "starcoder": ("starcoder", "starcoder", STARCHAT, "ggml"),
    "gpt_neox": ("neox", "mpt", DOLLY, "ggml"),
    "dolly-v2": ("neox", "mpt", DOLLY, "ggml"),
    "mpt": ("mpt", "mpt", [], "ggml"),
    "replit": ("replit", None, [], "ggml"),
    "llama": ("llama", "llama-spm", [], "ggjt3"),
    "falcon": ("falcon_7b", "falcon", [b"<|prompter|>"], "ggcc10"),
}
SCRAPS = [
    *"aelrstv'''    \n\n\t\r.,!-<>#019é字▁🦉",
    *["the", " of", "'ll", "'re", "2024", "    ", "Привет", "<s>", "</s>", "<|endoftext|>"],
    *[">>TITLE<<", "<|prompter|>", *(token.decode() for token in STARCHAT + DOLLY)],
]


def write_narrow(path, model, vocabulary, container="ggml"):
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    if model.startswith(("neox", "llama")):
        sizes["intermediate_size"] = 128
    model = old_model(model, len(vocabulary.tokens), **sizes)
    return write_old_file(path, model, vocabulary, container)


@pytest.fixture(scope="module")
def files(tmp_path_factory, test_data):
    folder = tmp_path_factory.mktemp("old-tokenizers")
    paths = {}
    for name, (model, source, added, container) in TYPES.items():
        whole = real_vocabulary(test_data, source) if source else unigram_vocabulary(test_data)
        vocabulary = dataclasses.replace(whole, tokens=whole.tokens + added)
        paths[name] = write_narrow(folder / f"{name}.bin", model, vocabulary, container)
    return paths


@pytest.fixture(scope="module")
def texts(test_data, wikitext):
    chance = random.Random(0)
    scrambles = ["".join(chance.choices(SCRAPS, k=chance.randint(1, 12))) for _ in range(400)]
    published = [text for text, _ in published_cases(test_data / "vocab" / "gpt-2.gguf")]
    prose = [line[:300] for line in wikitext[:10000].splitlines()]
    # ctransformers gives an empty text no BOS, stops at a NUL, and crashes on a byte with no token.
    shared = set(real_vocabulary(test_data, "falcon").tokens) - {b"\0"}
    return [
        text
        for text in AWKWARD + published + prose + scrambles
        if text and all(bytes([byte]) in shared for byte in text.encode())
    ]


@pytest.fixture(scope="module")
def answers(files, texts):
    jobs = [{"path": path, "type": name, "texts": texts} for name, path in files.items()]
    return dict(zip(files, ask_ctransformers(jobs), strict=True))


@pytest.mark.parametrize("name", TYPES)
def test_ids_equal_those_of_ctransformers(driver, files, texts, answers, name):
    loaded, expected = driver.load(files[name], name), answers[name]
    if name == "replit":  # ctransformers overlooks its <|endoftext|>
        expected |= {"bos": 1, "eos": 1, "ends": [1]}
    assert (loaded["bos"], loaded["eos"]) == (expected["bos"], expected["eos"])
    assert sorted(loaded["ends"]) == expected["ends"]
    for text, ids in zip(texts, expected["ids"], strict=True):
        if name == "replit" and ids == [0]:  # one unknown character costs it the whole text
            assert 0 in driver.encode(text)
            continue
        assert driver.encode(text) == ids, text
        assert name == "replit" or driver.decode(ids) == driver.stream(ids) == text


@pytest.mark.parametrize("name", ["gpt2", "starcoder", "mpt", "falcon"])
def test_a_converted_file_has_the_tokenizer_of_training(driver, files, test_data, tmp_path, name):
    converted, source = tmp_path / "new.gguf", TYPES[name][1]
    process = run("quantize", files[name], converted, "--type", "f16", "--model-type", name)
    assert process.returncode == 0, process.stderr
    assert "other tokens" in process.stderr
    driver.load(converted)
    for text, ids in published_cases(test_data / "vocab" / f"{source}.gguf"):
        assert driver.encode(text, special=False) == ids, text
    ours, theirs = gguf_arrays(converted), gguf_arrays(test_data / "vocab" / f"{source}.gguf")
    assert ours["tokens"][: len(theirs["tokens"])] == theirs["tokens"]
    assert ours["merges"] == theirs["merges"]


@pytest.mark.parametrize("name", ["llama", "replit"])
def test_a_converted_file_keeps_scored_tokens(driver, files, wikitext, tmp_path, name):
    text = wikitext[:3000].replace("<unk>", "") + "\n\tПривет" + "🦉" * (name == "llama")
    output("quantize", files[name], tmp_path / "new.gguf", "--type", "f16")
    driver.load(files[name])
    expected = driver.encode(text)
    driver.load(tmp_path / "new.gguf")
    assert driver.encode(text) == expected


def test_dolly_is_known_by_its_tokens_and_keeps_them(driver, files, tmp_path):
    output("quantize", files["dolly-v2"], tmp_path / "new.gguf", "--type", "f16")
    for path in (files["dolly-v2"], tmp_path / "new.gguf"):
        loaded = driver.load(path)
        end = loaded["size"] - 3
        assert end in loaded["ends"]
        assert driver.encode("### Response:### End") == [end + 2, end]


@pytest.mark.parametrize("source", ["gpt-2", "mpt"])
def test_bytes_that_a_converter_lost(driver, test_data, tmp_path, source):
    tokens = real_vocabulary(test_data, source).tokens[:1000]
    lossy = Vocabulary([token.decode(errors="replace").encode() for token in tokens])
    path = write_narrow(tmp_path / "lossy.bin", "neox", lossy)
    process = run("tokenize", path, stdin="a字b")
    assert json.loads(process.stdout) == [tokens.index(b"a"), tokens.index(b"b")]
    assert "dropped" in process.stderr

    output("quantize", path, tmp_path / "new.gguf", "--type", "f16")
    assert len(set(gguf_arrays(tmp_path / "new.gguf")["tokens"])) == 1000  # or llama.cpp aborts
    driver.load(tmp_path / "new.gguf")
    assert driver.decode(driver.encode("a字b")) == "a字b"


def test_llama_without_scores_merges_in_the_order_of_its_tokens(driver, files, test_data, tmp_path):
    unscored = Vocabulary(real_vocabulary(test_data, "llama-spm").tokens)
    text = "Unbelievably, the first files had nothing but their tokens."
    driver.load(files["llama"])
    expected = driver.encode(text)
    driver.load(write_narrow(tmp_path / "first.bin", "llama", unscored))
    assert driver.encode(text) == expected


def test_falcon_before_ggcc_needs_its_merges(test_data, tmp_path):
    vocabulary = Vocabulary(real_vocabulary(test_data, "falcon").tokens[:300])
    path = write_narrow(tmp_path / "falcon.bin", "falcon_7b", vocabulary, "ggjt3")
    assert "put the model's tokenizer.json beside it" in refusal("tokenize", path)


def test_a_template_can_name_the_tokens_that_a_text_cannot(files, tmp_path):
    template = tmp_path / "chat.jinja"
    template.write_text("{{ bos_token }}{{ messages[0].content }}{{ eos_token }}")
    arguments = ["--template", template, "--json", "-n", 1]
    result = json.loads(output("run", files["llama"], "<s>", *arguments))
    assert result["prompt_tokens"] == [1, 29966, 29879, 29958, 2]
