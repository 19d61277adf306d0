"""Every step of tokenizer.json, alone and in random pipelines, against the tokenizers library."""

import itertools
import json
import random
import unicodedata

import pytest
from support.tokenizer import (
    AWKWARD,
    driver_fixture,  # noqa: F401
    small_description,
    write_json,
)
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as splitters
from tokenizers.trainers import BpeTrainer

FRAGMENTS = [
    *"aabbcAB  \n\t\r12٣.,-_'▁é字🦉ﬁİ²\u0301\u0323\u00a0\u200b\u200d\x01$",
    *["ab", "abc", " a", "  ", "'s", "<s>", "</s>", "[X]", "ab!", "1234"],
]
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
SCHEMES = ["always", "first", "never"]
REGEXES = [
    *[r"\s+", r"\S+", r"\w+", r"\W", r"[\w-]+", r"[^\W\d]+", r"[\s\S]", r"[^\S\n]+", r"\h{2}"],
    *[r"\b", r"\B.", r"a*", r"^.", r".$", r"\s+$", r"(?m:.{2})", r"\A.|.\z", r"(?i:'s|b)+"],
    *[r"\d{1,3}+", r"(ab){1,2}+", r"a{2}?b", r"a{,2}b", r"a++b?+", r"\d{1,3}(?=(?:\d{3})*\b)"],
    *[r"\p{Han}+", r"\P{L}+", r"\p{^N}", r"\p{Letter}+", r"[[:alpha:]]+", r"[[:punct:][:^word:]]"],
    *[r"[\p{L}&&[^\p{Han}a]]+", r" ?[^(\s|[.,!?…。])]+", r"[a[^\p{L}]]+", r"[^a[^\p{L}]]+"],
    *[r"[\u0300-\u036F\x41-\x{42}]", r"[]a]", r"[$^.-]+", r"[a-c-1]", r"\v|{|\."],
]


def random_text(rng):
    return "".join(rng.choices(FRAGMENTS, k=rng.randrange(14)))


def random_pattern(rng):
    return rng.choice([" ", "ab", "▁", "."]) if rng.random() < 0.5 else Regex(rng.choice(REGEXES))


def coin(rng):
    return rng.random() < 0.5


def random_normalizer(rng):
    return rng.choice(
        [
            *(form() for form in (normalizers.NFC, normalizers.NFD)),
            *(form() for form in (normalizers.NFKC, normalizers.NFKD)),
            normalizers.Lowercase(),
            normalizers.StripAccents(),
            normalizers.Nmt(),
            normalizers.ByteLevel(),
            normalizers.Strip(coin(rng), coin(rng)),
            normalizers.Prepend("▁"),
            normalizers.Replace(rng.choice([" ", "ab", Regex(" {2,}")]), rng.choice(["▁", "c"])),
            normalizers.BertNormalizer(coin(rng), coin(rng), coin(rng), coin(rng)),
        ]
    )


def random_splitter(rng, schemes):
    return rng.choice(
        [
            splitters.Split(random_pattern(rng), rng.choice(BEHAVIORS), coin(rng)),
            splitters.Split(random_pattern(rng), rng.choice(BEHAVIORS), coin(rng)),
            splitters.ByteLevel(add_prefix_space=coin(rng), use_regex=coin(rng)),
            splitters.Metaspace(prepend_scheme=rng.choice(schemes), split=coin(rng)),
            splitters.Metaspace(prepend_scheme=rng.choice(schemes), split=coin(rng)),
            splitters.Digits(coin(rng)),
            splitters.Punctuation(rng.choice(BEHAVIORS)),
            splitters.Whitespace(),
            splitters.WhitespaceSplit(),
            splitters.BertPreTokenizer(),
            splitters.CharDelimiterSplit("b"),
            splitters.FixedLength(3),
        ]
    )


def random_decoder(rng):
    return rng.choice(
        [
            decoders.ByteLevel(),
            decoders.ByteFallback(),
            decoders.Fuse(),
            decoders.Replace(random_pattern(rng), rng.choice([" ", ""])),
            decoders.Strip(rng.choice(" a▁"), rng.randrange(3), 0),
            decoders.Metaspace(prepend_scheme=rng.choice(SCHEMES)),
            decoders.BPEDecoder("</w>"),
            decoders.WordPiece("##", coin(rng)),
        ]
    )


def random_processor(rng):
    special = [("<s>", 1), ("</s>", 2)]
    template = processors.TemplateProcessing(
        single=rng.choice(["<s> $A", "$A </s>", "</s> <s> $A </s>"]),
        pair=rng.choice(["<s> $A </s> $B:1 </s>:1", "$B:2 <s>:1 <s> $A"]),
        special_tokens=special,
    )
    return rng.choice(
        [
            None,
            template,
            processors.Sequence([processors.ByteLevel(), template]),
            processors.RobertaProcessing(*special),
            processors.BertProcessing(*special),
        ]
    )


def random_model(rng, bpe):
    """That, or a model of another kind over its vocabulary."""
    scored = [
        [name, -rng.randrange(1, 9) / 2] for name in sorted(bpe["vocab"], key=bpe["vocab"].get)
    ]
    wordpiece = {
        "type": "WordPiece",
        "vocab": bpe["vocab"],
        "unk_token": "<unk>",
        "continuing_subword_prefix": bpe["continuing_subword_prefix"] or "",
        "max_input_chars_per_word": rng.choice([4, 100]),
    }
    unigram = {"type": "Unigram", "vocab": scored, "unk_id": 0, "byte_fallback": coin(rng)}
    return rng.choice([bpe, bpe, wordpiece, unigram])


def random_tokenizer(rng):
    marks = rng.choice(
        [{}, {}, {"continuing_subword_prefix": "##"}, {"end_of_word_suffix": "</w>"}]
    )
    tokenizer = Tokenizer(models.BPE())
    steps = [random_normalizer(rng) for _ in range(rng.randrange(3))]
    tokenizer.normalizer = normalizers.Sequence(steps)
    # Where one character has become several, the library counts each as the start of the text.
    count = rng.randrange(4)
    schemes = SCHEMES if count == 1 else ["always", "never"]
    steps = [random_splitter(rng, schemes) for _ in range(count)]
    tokenizer.pre_tokenizer = splitters.Sequence(steps)
    corpus = [random_text(rng).replace("🦉", "").replace("$", "") for _ in range(40)]
    trainer = BpeTrainer(
        vocab_size=150, special_tokens=["<unk>", "<s>", "</s>"], show_progress=False, **marks
    )
    tokenizer.train_from_iterator(corpus, trainer)

    description = json.loads(tokenizer.to_str())
    model = description["model"]
    model.update({flag: coin(rng) for flag in ("fuse_unk", "byte_fallback", "ignore_merges")})
    model["unk_token"] = rng.choice(["<unk>", None])
    if coin(rng):
        first = len(model["vocab"])
        model["vocab"].update({f"<0x{byte:02X}>": first + byte for byte in range(256)})
    description["model"] = random_model(rng, model)
    tokenizer = Tokenizer.from_str(json.dumps(description))

    for content in rng.sample(["[X]", "ab", "abc", "é", "Bc", "12", "b!"], 3):
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        tokenizer.add_tokens([AddedToken(content, **{flag: coin(rng) for flag in flags})])
    if processor := random_processor(rng):
        tokenizer.post_processor = processor
    if count := rng.randrange(4):
        tokenizer.decoder = decoders.Sequence([random_decoder(rng) for _ in range(count)])
    return tokenizer


@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 5000), marks=pytest.mark.slow)]
)
def test_random_pipelines(driver, tmp_path, seeds):
    path = str(tmp_path / "tokenizer.json")
    for seed in seeds:
        rng = random.Random(seed)
        random_tokenizer(rng).save(path)
        oracle = Tokenizer.from_file(path)
        assert driver.load(tmp_path)["size"] == oracle.get_vocab_size()
        for _ in range(12):
            text, special = random_text(rng), rng.random() < 0.7
            oracle.encode_special_tokens = not special
            ids = oracle.encode(text, add_special_tokens=special).ids
            assert driver.encode(text, special) == ids, (seed, text)
            ids += rng.choices(range(oracle.get_vocab_size()), k=rng.randrange(4))
            assert driver.decode(ids) == oracle.decode(ids, skip_special_tokens=False), (seed, ids)
        oracle.encode_special_tokens = False
        texts = [random_text(rng), random_text(rng)]
        pair = oracle.encode(*texts)
        assert driver.ask(pair=texts) == {"ids": pair.ids, "types": pair.type_ids}, (seed, texts)


def byte_tokenizer(folder, normalizer):
    """Its ids are the bytes of the normalised text."""
    vocabulary = {f"<0x{byte:02X}>": byte for byte in range(256)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    tokenizer.normalizer = normalizer
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.mark.parametrize("regex", REGEXES)
def test_regexes_mean_what_they_do_to_oniguruma(driver, tmp_path, regex):
    normalizer = normalizers.Replace(Regex(regex), "<>")
    driver.load(byte_tokenizer(tmp_path, normalizer))
    rng = random.Random(0)
    for text in [*AWKWARD, "ababab aab 1234567 {]", *(random_text(rng) for _ in range(30))]:
        expected = decoders.Replace(Regex(regex), "<>").decode([text])
        assert bytes(driver.encode(text)).decode() == expected, text


def every_character():
    codes = itertools.chain(range(0xD800), range(0xE000, 0x33000), range(0xE0000, 0xE0200))
    return "".join(map(chr, codes))


@pytest.mark.parametrize("name", ["Lu", "Ll", "Lm", "Lo", "M", "N", "P", "S", "Space", "Han"])
def test_classes_hold_the_same_characters(driver, tmp_path, name):
    normalizer = normalizers.Replace(Regex(rf"\P{{{name}}}+"), "")
    driver.load(byte_tokenizer(tmp_path, normalizer))
    text = every_character()
    assert set(bytes(driver.encode(text)).decode()) == set(normalizer.normalize_str(text))


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms_are_unicodes(driver, tmp_path, form):
    driver.load(byte_tokenizer(tmp_path, getattr(normalizers, form)()))
    old = "".join(c for c in every_character() if unicodedata.ucd_3_2_0.category(c) != "Cn")
    text = old + unicodedata.normalize("NFD", old) + "a" + "\u0301\u0323" * 500 + "\uac00\u11a7"
    assert bytes(driver.encode(text)).decode() == unicodedata.normalize(form, text)


def test_only_a_declared_normalizer_applies(driver, tmp_path):
    def ids(normalizer, text):
        step = normalizer and {"type": normalizer}
        driver.load(write_json(tmp_path, small_description(normalizer=step)))
        return driver.encode(text)

    assert ids("NFC", "e\u0301") == ids(None, "é") != ids(None, "e\u0301")
    assert ids("NFKC", "ﬁ") == ids(None, "fi") != ids(None, "ﬁ") == ids("NFC", "ﬁ")


@pytest.mark.parametrize(
    ("merges", "expected"),
    [([["a", "b"]], [3, 2, 0]), (["a b"], [3, 2, 0]), ([["a", "b"], [" ", "a"]], [3, 4])],
)
def test_merges_as_pairs_or_lines(driver, tmp_path, merges, expected):
    driver.load(write_json(tmp_path, small_description(model={"merges": merges})))
    assert driver.encode("ab a") == expected


def test_names_special_tokens_and_ids_beyond_the_vocabulary(driver, tmp_path):
    added = [{"content": "<s>", "special": True}, {"content": "<think>", "special": False}]
    driver.load(write_json(tmp_path, small_description(added_tokens=added)))
    assert driver.ask(decode=[11, 3, 12, 13, -1]) == {
        "text": "<s>ab<think>",
        "streamed": "<s>ab<think>",
        "names": ["<s>", "ab", "<think>", "", ""],
        "special": [11],
    }


def test_strip_decoder_trims_the_end(driver, tmp_path):
    strip = {"type": "Strip", "content": "a", "start": 0, "stop": 1}
    steps = {"type": "Sequence", "decoders": [{"type": "Fuse"}, strip]}
    driver.load(write_json(tmp_path, small_description(decoder=steps)))
    assert driver.decode([0, 1, 0, 0]) == "aba"
