"""Drives sprat's tokenizer, and writes the files that describe one."""

import json

import gguf
import pytest

from support.program import exchange, start_on_small_stack

AWKWARD = [
    "",
    " ",
    "a  1",
    " Hi",
    "Hi 🦉",
    "\ufeffmarked\r\nlines\r\n\r\n",
    "nul\0in the\x04middle\x7f",
    "e\u0301 é ﬁ ſ İ ẞ ǅ 한글 \u1112\u1161\u11ab",
    "x\u180e y\u00a0\u2028\u3000z\u0085 \u200b\t\v\f",
    "👩‍👩‍👧‍👦🏳️‍🌈🇫🇮 \U0001fae9\U0001fae8",
    "IT'S it'ſ they'Re ''ll 1234567 ٣٤٥ ½² Ⅷ",
    "नमस्ते สวัสดี مرحبا 漢字かなカナ、。",
    "a\U00031350b \U0002ebf0 \U00011f04\U00011f50\u1c89 \U0010ffff\ue000\ufffd",
    "<|im_start|>user\n<|endoftext|> <|im_end|<|begin_of_text|>  <s>",
    "trailing   \n\n  \n ",
]


class TokenizerError(Exception):
    pass


class Driver:
    """The tokenizer that was loaded last, in a process with a small stack."""

    def __init__(self, process):
        self.process = process

    def ask(self, **request):
        answer = exchange(self.process, request)
        if "error" in answer:
            raise TokenizerError(answer["error"])
        return answer

    def load(self, path, model_type=None):
        return self.ask(load=str(path), type=model_type)

    def encode(self, text, special=True):
        return self.ask(encode=text, special=special)["ids"]

    def decode(self, ids):
        return self.ask(decode=ids)["text"]

    def stream(self, ids):
        """The pieces of the tokens, joined."""
        return self.ask(decode=ids)["streamed"]


@pytest.fixture(name="driver")
def driver_fixture():
    with start_on_small_stack("tokenizer_driver") as process:
        yield Driver(process)


def write_json(folder, value, name="tokenizer.json"):
    (folder / name).write_text(json.dumps(value))
    return folder


def write_gguf(path, architecture="llama", **metadata):
    """Writes a file with only metadata, each key of which goes under tokenizer.ggml."""
    writer = gguf.GGUFWriter(path, architecture)
    for name, value in metadata.items():
        key = name if name.startswith("tokenizer.") else f"tokenizer.ggml.{name}"
        writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def small_description(**changes):
    """A tokenizer.json over a few letters and the space."""
    vocabulary = ["a", "b", " ", "ab", " a", "e", "\u0301", "é", "f", "i", "ﬁ"]
    model = {
        "type": "BPE",
        "vocab": {name: number for number, name in enumerate(vocabulary)},
        "merges": [["a", "b"]],
        **changes.pop("model", {}),
    }
    return {"model": model, "decoder": {"type": "Fuse"}, **changes}


def character_map(model):
    """In a SentencePiece model it follows the normaliser's name and a three-byte length."""
    stored = model.rpartition(b"nmt_nfkc\x12")[2]
    length = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(stored[:3]))
    return stored[3 : 3 + length]


def published_cases(stem):
    """The texts and ids that llama.cpp keeps beside a vocabulary, in STEM.inp and STEM.out."""
    separator = "\n__ggml_vocab_test__\n"
    texts = stem.with_name(stem.name + ".inp").read_bytes().decode()
    lines = stem.with_name(stem.name + ".out").read_text().splitlines()
    ids = [list(map(int, line.split())) for line in lines]
    assert len(ids) >= 40
    return list(zip(texts.removesuffix(separator).split(separator), ids, strict=True))
