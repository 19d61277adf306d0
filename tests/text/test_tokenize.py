"""The tokenize command, what GGUF metadata can say, and the messages for bad files."""

import json

import pytest
from support.program import output, refusal, run
from support.tokenizer import (
    AWKWARD,
    driver_fixture,  # noqa: F401
    small_description,
    write_gguf,
    write_json,
)
from tokenizers import Regex, Tokenizer, models, pre_tokenizers
from tokenizers.trainers import BpeTrainer

BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())
BOS = 257


def byte_level_gguf(folder, added=("<bos>", "<eos>"), **changes):
    """The bytes, then "ab", then control tokens."""
    metadata = {
        "model": "gpt2",
        "pre": "llama-bpe",
        "tokens": [*BYTES, "ab", *added],
        "token_type": [1] * BOS + [3] * len(added),
        "merges": ["a b"],
        "bos_token_id": BOS,
        "eos_token_id": BOS + 1,
        **changes,
    }
    given = {key: value for key, value in metadata.items() if value is not None}
    return write_gguf(folder / "vocabulary.gguf", **given)


@pytest.fixture
def model(tmp_path):
    return byte_level_gguf(tmp_path)


def test_special_tokens_are_added_and_parsed_unless_told_not_to(model):
    assert output("tokenize", model, stdin="ab<eos>") == "[257, 256, 258]\n"
    plain = json.loads(output("tokenize", model, "--no-special", stdin="ab<eos>"))
    assert plain == [256, *map(BYTES.index, "<eos>")]
    assert output("tokenize", model, "--no-special") == "[]\n"
    assert output("tokenize", model, "--decode", stdin="[257, 256]") == "<bos>ab"
    assert output("tokenize", model, "--decode", "--no-special", stdin="[257, 256]") == "ab"


def test_every_byte_of_the_input_is_text(model):
    text = "".join(["\ufeff", *AWKWARD])
    ids = output("tokenize", model, "--no-special", stdin=text)
    assert output("tokenize", model, "--decode", stdin=ids) == text
    assert output("tokenize", model, "--decode", stdin=f"\ufeff{ids}\r\n") == text


def test_a_folder_needs_only_its_tokenizer(tmp_path):
    text = "\ufeff" + json.dumps(small_description(), indent=1).replace("\n", "\r\n")
    (tmp_path / "tokenizer.json").write_bytes(text.encode())
    assert output("tokenize", tmp_path, stdin="ab a") == "[3, 2, 0]\n"


def test_input_that_is_not_utf8(model):
    assert "not UTF-8 (byte 0xE9 at offset 3)" in refusal("tokenize", model, stdin=b"caf\xe9")


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ("1 2", "not valid JSON"),
        ("[1]\0[2]", "NUL byte"),
        ("null", "a JSON array of token ids"),
        ("[1, 259]", "[1] should be a token id from 0 to 258"),
        ("[-1]", "from 0 to 258"),
        ("[1.5]", "a whole number"),
    ],
)
def test_bad_ids(model, ids, message):
    assert message in refusal("tokenize", model, "--decode", stdin=ids)


def split(regex):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated"}


DOUBLING = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": {"type": "WordLevel"}}, 'model has the type "WordLevel"'),
        ({"model": {"type": "WordPiece", "unk_token": "?"}}, "a token of the vocabulary"),
        ({"model": {"type": "Unigram"}}, "an array of names and scores"),
        ({"model": {"type": "Unigram", "vocab": [["a", -1.5]]}}, 'no token for "b"'),
        ({"model": {"type": "Unigram", "vocab": [["a", 0]], "unk_id": 1}}, "a token's id"),
        ({"model": {"type": "Unigram", "vocab": [["a", 0], ["b"]]}}, "token 1 should be a name"),
        ({"model": {"type": "Unigram", "vocab": [["a", 0, 0]]}}, "token 0 should be a name"),
        ({"model": {"type": "Unigram", "vocab": ["a"]}}, "token 0 should be a name"),
        ({"normalizer": {"type": "Zzz"}}, 'normalizer has the type "Zzz"'),
        ({"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Zzz"}]}}, "[0] has"),
        ({"post_processor": {"type": "Zzz"}}, 'post_processor has the type "Zzz"'),
        ({"decoder": {"type": "CTC"}}, 'decoder has the type "CTC"'),
        ({"model": {"dropout": 0.1}}, "model.dropout"),
        ({"model": {"vocab": {"a": -1}}}, 'the id of the token "a"'),
        ({"model": {"vocab": {"a": 2**40}}}, "ids run from 0"),
        ({"model": {"vocab": None}}, "model.vocab"),
        ({"model": {"merges": [["a", "z"]]}}, 'merge 1 needs the token "z"'),
        ({"model": {"merges": ["a b", ["a"]]}}, "merge 2 should be a pair"),
        ({"model": {"merges": [["a", "b", "a"]]}}, "merge 1 should be a pair"),
        ({"model": {"merges": ["ab"]}}, "two tokens with a space"),
        ({"post_processor": {"type": "BertProcessing", "cls": ["x", 99]}}, "a token's id"),
        ({"pre_tokenizer": split("(a")}, 'pattern "(a" cannot be used'),
        ({"pre_tokenizer": split("[a")}, "ends too early"),
        ({"pre_tokenizer": split("[" * 9999)}, "nest too deeply"),
        ({"pre_tokenizer": split(r"(a|aa)+\1$")}, "too much work"),
        ({"normalizer": {"type": "Sequence", "normalizers": [DOUBLING] * 60}}, "is damaged"),
        ({"normalizer": {"type": "Sequence", "normalizers": [DOUBLING] * 99}}, "64 steps"),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAB"}}, "damaged"),
    ],
)
def test_bad_descriptions(tmp_path, changes, message):
    write_json(tmp_path, small_description(**changes))
    assert message in refusal("tokenize", tmp_path, stdin="a" * 80 + "b")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"config.json": "{}"}, "tokenizer"),
        ({"tokenizer.json": ""}, "not valid JSON"),
        ({"tokenizer.json": '{"model": {"vocab": {"a": 0,'}, "not valid JSON"),
        ({"tokenizer.json": "{}\0{}"}, "it has a NUL byte, so it is damaged"),
        ({"tokenizer.json": "{\0}\0"}, "UTF-16"),
        ({"tokenizer.json": "[" * 100_000 + "]" * 100_000}, "levels deep"),
        ({"tokenizer.json": "{}"}, "model is missing"),
        ({"tokenizer.model": "IQ== 0\nIg== 1\n"}, "not a SentencePiece model"),
        ({"config.json": "{}", "vocab.txt": "[PAD]\n"}, 'lacks the token "[UNK]"'),
        ({"vocab.txt": "", "tokenizer_config.json": '{"tokenizer_class":"Y"}'}, 'class is "Y"'),
        ({"vocab.json": "[]", "merges.txt": "a b"}, "an object from tokens to ids"),
        ({"vocab.json": "{}", "merges.txt": ""}, "no merges"),
        (
            {
                "vocab.json": "",
                "merges.txt": "",
                "tokenizer_config.json": '{"tokenizer_class":"Z"}',
            },
            'tokenizer_class is "Z"',
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "+".join(value),
)
def test_bad_folders(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert message in refusal("tokenize", tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "rwkv"}, 'model is "rwkv"'),
        ({"model": "bert"}, "lacks the token [UNK]"),
        ({"model": "t5"}, "tokenizer.ggml.scores"),
        ({"pre": "zzz"}, 'pre is "zzz"'),
        ({"tokens": None}, "tokenizer.ggml.tokens"),
        ({"merges": None}, "tokenizer.ggml.merges"),
        ({"token_type": [1]}, "1 entries for 259 tokens"),
        ({"model": "llama", "scores": [0.0]}, "1 entries for 259 tokens"),
        ({"eos_token_id": 259}, "the vocabulary has 259 tokens"),
    ],
)
def test_bad_gguf_metadata(tmp_path, changes, message):
    assert message in refusal("tokenize", byte_level_gguf(tmp_path, **changes))


def test_a_guessed_pre_tokenizer_is_reported(tmp_path):
    process = run("tokenize", byte_level_gguf(tmp_path, pre=None), stdin="ab")
    assert process.stdout == b"[256]\n"
    assert "does not name its pre-tokenizer" in process.stderr


def test_gguf_flags(driver, tmp_path):
    flags = {"add_bos_token": False, "add_eos_token": True, "normalizer.lowercase": True}
    driver.load(byte_level_gguf(tmp_path, **flags))
    assert driver.encode("AB") == [256, 258]


def test_sentencepiece_metadata_with_only_the_essentials(driver, tmp_path):
    tokens = ["<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁a"]
    metadata = {"tokens": tokens, "token_type": [2, 3, 3, 1, 1, 1, 1, 1]}
    for scores, ids in ([-1.0, -2.0], [3, 6]), ([-2.0, -1.0], [7, 5]), ([0.0, -0.0], [7, 5]):
        path = write_gguf(tmp_path / "v.gguf", model="llama", scores=[0.0] * 6 + scores, **metadata)
        assert driver.load(path)["ends"] == [2]
        assert driver.encode("ab??") == [1, *ids, 0]


def test_an_embedded_description_wins(driver, tmp_path):
    embedded = {"tokenizer.huggingface.json": json.dumps(small_description())}
    loaded = driver.load(byte_level_gguf(tmp_path, bos_token_id=1, eos_token_id=2, **embedded))
    assert (driver.encode("ab a"), loaded["eos"]) == ([3, 2, 0], 2)


@pytest.mark.parametrize(
    ("added", "ends"),
    [
        (["<|im_end|>", "<|im_start|>", "<stop>", "<|end|>"], [258, 261, 259, 262]),
        (["<|end|>", "<|return|>", "<stop>", "<|call|>"], [258, 261, 260, 262]),
    ],
)
def test_end_tokens(driver, tmp_path, added, ends):
    path = byte_level_gguf(tmp_path, ["<bos>", "<eos>", *added], eot_token_id=261)
    assert driver.load(path)["ends"] == ends


UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD, SPACES = r"[^\r\n\p{L}\p{N}]?", r"\s*[\r\n]+|\s+(?!\S)|\s+"
ENDING = "(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
CASED = (f"{LEAD}{UPPER}*{LOWER}+", f"{LEAD}{UPPER}+{LOWER}*")
SYMBOLS = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
PUBLISHED_SPLITS = {
    "tekken": ["|".join([*CASED, r"\p{N}", SYMBOLS, SPACES])],
    "gpt-4o": ["|".join([*(word + ENDING for word in CASED), r"\p{N}{1,3}", SYMBOLS, SPACES])],
    "deepseek-v3": [
        r"\p{N}{1,3}",
        "[一-龥぀-ゟ゠-ヿ]+",
        r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
        r"| ?[\p{P}\p{S}]+[\r\n]*|" + SPACES,
    ],
    "bloom": [r" ?[^(\s|[.,!?…。，、।۔،])]+"],
}


@pytest.mark.parametrize("family", PUBLISHED_SPLITS)
def test_families_that_have_no_vocabulary_to_test_with(driver, tmp_path, family):
    """A vocabulary trained with no splitting has tokens across every boundary that matters."""
    texts = [*AWKWARD, "camelCaseHTTP's //\n/ x.y_z (a|b) 漢字abc"]
    oracle = Tokenizer(models.BPE(ignore_merges=family == "tekken"))
    oracle.pre_tokenizer = spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    oracle.train_from_iterator(texts, BpeTrainer(initial_alphabet=BYTES, show_progress=False))
    splits = [pre_tokenizers.Split(Regex(regex), "isolated") for regex in PUBLISHED_SPLITS[family]]
    oracle.pre_tokenizer = pre_tokenizers.Sequence([*splits, spell])
    trained = json.loads(oracle.to_str())["model"]
    names = sorted(trained["vocab"], key=trained["vocab"].get)
    merges = [" ".join(pair) for pair in trained["merges"]]
    driver.load(
        write_gguf(tmp_path / "v.gguf", model="gpt2", pre=family, tokens=names, merges=merges)
    )
    for text in texts:
        assert driver.encode(text, special=False) == oracle.encode(text).ids, text
