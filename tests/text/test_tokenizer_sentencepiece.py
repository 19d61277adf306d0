"""tokenizer.model against the sentencepiece package, and the space after an added token."""

import io
import random
import struct

import gguf
import pytest
import sentencepiece
from support.tokenizer import (
    AWKWARD,
    TokenizerError,
    character_map,
    driver_fixture,  # noqa: F401
    write_json,
)
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

LIKE_LLAMA = {
    "byte_fallback": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "split_digits": True,
    "allow_whitespace_only_pieces": True,
}
WORDS = [
    "the",
    "a",
    "sprat",
    "",
    "small",
    "fish",
    "swims",
    "in",
    "cold",
    "salt",
    "water",
    "12",
    "345",
    ",",
    ".",
    "Ｆｕｌｌ",
    "ﬁn",
    "é",
    "字",
    "<sep>",
    "▁",
]


def sentences(count, seed):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randrange(1, 12))) for _ in range(count)]


def train(folder, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences(300, seed=0)),
        model_writer=model,
        **{"model_type": "bpe", "vocab_size": 400, "hard_vocab_limit": False, **options},
        minloglevel=2,
    )
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    return sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())


@pytest.mark.parametrize(
    "options",
    [
        {},
        LIKE_LLAMA,
        {**LIKE_LLAMA, "add_dummy_prefix": False, "user_defined_symbols": ["<sep>", "\n", "▁▁"]},
        {"user_defined_symbols": ["<sep>", "ﬁ"], "normalization_rule_name": "nmt_nfkc_cf"},
        {"split_by_whitespace": False, "byte_fallback": True, "bos_id": -1},
    ],
)
def test_ids_equal_sentencepiece(driver, tmp_path, options):
    oracle = train(tmp_path, **options)
    loaded = driver.load(tmp_path)
    bos = [oracle.bos_id()] if oracle.bos_id() >= 0 else []
    assert (loaded["size"], loaded["eos"]) == (oracle.vocab_size(), oracle.eos_id())
    assert driver.encode("fish") == [*bos, *oracle.encode("fish")]
    for text in [*AWKWARD, *sentences(200, seed=1)]:
        ids = oracle.encode(text)
        assert driver.encode(text, special=False) == ids, text
        if oracle.unk_id() not in ids and not text.startswith("▁"):
            assert driver.decode(ids) == driver.stream(ids) == oracle.decode(ids), text


def test_added_tokens_and_flags_come_from_the_config(driver, tmp_path):
    oracle = train(tmp_path, **LIKE_LLAMA)
    size = oracle.vocab_size()
    added = {str(size): {"content": "<|end|>", "special": True, "rstrip": True}}
    config = {
        "added_tokens_decoder": added,
        "eos_token": {"content": "<|end|>"},
        "add_bos_token": False,
        "add_eos_token": True,
        "legacy": True,
        "pad_token": None,
    }
    write_json(tmp_path, config, "tokenizer_config.json")
    write_json(tmp_path, {"<tool>": size + 1}, "added_tokens.json")
    assert driver.load(tmp_path)["eos"] == size
    fish = oracle.encode("fish")
    assert driver.encode("<|end|>\n fish<tool>") == [size, *fish, size + 1, size]


def test_precompiled_normalizer_equals_the_library(driver, tmp_path):
    train(tmp_path)
    stored = character_map((tmp_path / "tokenizer.model").read_bytes())
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    oracle = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    oracle.normalizer = normalizers.Precompiled(stored)
    oracle.save(str(tmp_path / "tokenizer.json"))
    driver.load(tmp_path)
    assert bytes(driver.encode("Ｆ\tﬁ")) == b"F fi"
    for text in [*AWKWARD, "ｶﾞ ª\u0301 Ａ\u0301\u0323 ㈱"]:
        assert driver.encode(text) == oracle.encode(text).ids, text


@pytest.mark.parametrize(
    ("options", "named"),
    [({"model_type": "unigram"}, "Unigram"), ({"treat_whitespace_as_suffix": True}, "as_suffix")],
)
def test_other_kinds_are_refused_by_name(driver, tmp_path, options, named):
    train(tmp_path, **options)
    with pytest.raises(TokenizerError, match=named):
        driver.load(tmp_path)


def test_a_damaged_model_is_an_error_and_never_a_crash(driver, tmp_path):
    train(tmp_path)
    path = tmp_path / "tokenizer.model"
    whole = path.read_bytes()
    for length in (0, 1, 15, 700, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(TokenizerError, match="is damaged"):
            driver.load(tmp_path)
    rng = random.Random(0)
    survivors = 0
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[rng.randrange(8000)] = rng.randrange(256)
        path.write_bytes(damaged)
        try:
            driver.load(tmp_path)
            survivors += bool(driver.decode(driver.encode("".join(AWKWARD))))
        except TokenizerError:
            pass
    assert 0 < survivors < 100


@pytest.fixture(scope="module")
def llama2(test_data):
    """The name, score and type of each of Llama 2's tokens."""
    fields = gguf.GGUFReader(test_data / "vocab" / "llama-spm.gguf").fields
    keys = ("tokens", "scores", "token_type")
    return list(zip(*(fields[f"tokenizer.ggml.{key}"].contents() for key in keys), strict=True))


def nested(number, payload):
    assert len(payload) < 128
    return bytes([number << 3 | 2, len(payload)]) + payload


@pytest.mark.parametrize(("legacy", "after"), [(True, 6324), (False, 18567), (None, 18567)])
def test_legacy_decides_the_space_after_an_added_token(driver, llama2, tmp_path, legacy, after):
    pieces = b"".join(
        nested(1, nested(1, name.encode()) + b"\x15" + struct.pack("<f", score) + bytes([24, kind]))
        for name, score, kind in llama2
    )
    bpe_with_byte_fallback, keeping_spaces = b"\x18\x02\x98\x02\x01", b"\x20\x00"
    model = pieces + nested(2, bpe_with_byte_fallback) + nested(3, keeping_spaces)
    (tmp_path / "tokenizer.model").write_bytes(model)
    config = {"add_bos_token": False} | ({} if legacy is None else {"legacy": legacy})
    driver.load(write_json(tmp_path, config, "tokenizer_config.json"))
    assert driver.encode("<s>Hi") == [1, after]
    assert driver.encode(" Hi") == [29871, 6324]
    oracle = sentencepiece.SentencePieceProcessor(model_proto=model)
    for text in AWKWARD:
        assert driver.encode(text, special=False) == oracle.encode(text), text


@pytest.mark.parametrize(("scheme", "after"), [(None, 6324), ("always", 6324), ("first", 18567)])
def test_the_description_decides_that_space(driver, llama2, tmp_path, scheme, after):
    vocabulary = {name: number for number, (name, _, _) in enumerate(llama2)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [("▁", "H"), ("▁H", "i"), ("H", "i")]))
    tokenizer.add_special_tokens(["<s>"])
    if scheme:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=False)
    else:
        tokenizer.normalizer = normalizers.Prepend("▁")
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    driver.load(tmp_path)
    assert driver.encode("<s>Hi") == [1, after]
