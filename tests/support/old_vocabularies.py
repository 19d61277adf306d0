"""Real vocabularies, as old files hold them."""

import functools
import io
import struct

from support.old_files import Vocabulary, unspelled


def gguf_arrays(path):
    """The arrays among a file's keys. The gguf package takes seconds over a vocabulary."""
    file = io.BytesIO(path.read_bytes())

    def read(code):
        return struct.unpack("<" + code, file.read(struct.calcsize(code)))[0]

    def value(kind):
        if kind == 8:
            return file.read(read("Q")).decode()
        if kind == 9:
            element = read("I")
            return [value(element) for _ in range(read("Q"))]
        return read("BbHhIif?..Qqd"[kind])

    file.seek(16)
    keys = {value(8).removeprefix("tokenizer.ggml."): value(read("I")) for _ in range(read("Q"))}
    return {key: items for key, items in keys.items() if isinstance(items, list)}


@functools.cache
def real_vocabulary(test_data, name):
    """One of llama.cpp's vocabularies, as an old file has it."""
    arrays = gguf_arrays(test_data / "vocab" / f"{name}.gguf")
    if "merges" in arrays:
        return Vocabulary(list(map(unspelled, arrays["tokens"])), merges=arrays["merges"])
    pieces = [piece.replace("▁", " ").encode() for piece in arrays["tokens"][259:]]
    tokens = [" ⁇ ".encode(), b"", b"", *(bytes([byte]) for byte in range(256)), *pieces]
    return Vocabulary(tokens, arrays["scores"])


def unigram_vocabulary(test_data):
    """Llama's pieces, with scores that fall slowly, as log-probabilities do."""
    pieces = [t.replace(b" ", "▁".encode()) for t in real_vocabulary(test_data, "llama-spm").tokens]
    tokens = [b"<unk>", b"<|endoftext|>", b"\n", b"\t", *pieces[259:]]
    return Vocabulary(tokens, [-3 - number**0.5 / 17 for number in range(len(tokens))])


def small_vocabulary(test_data, model):
    """The start of a vocabulary that suits one of the old models, with its special tokens."""
    if model.startswith(("llama", "replit")):
        is_llama = model.startswith("llama")
        whole = (
            real_vocabulary(test_data, "llama-spm") if is_llama else unigram_vocabulary(test_data)
        )
        letters = [n for n, t in enumerate(whole.tokens) if n > 500 and len(t.decode()) == 1][:100]
        kept = [*range(500), *letters]
        return Vocabulary([whole.tokens[n] for n in kept], [whole.scores[n] for n in kept])
    if model.startswith("falcon"):
        whole = real_vocabulary(test_data, "falcon")
        tokens = whole.tokens[:600]
        merges = [m for m in whole.merges[:600] if unspelled(m.replace(" ", "")) in tokens]
        return Vocabulary(tokens, merges=merges)
    return Vocabulary([*real_vocabulary(test_data, "gpt-2").tokens[:600], b"<|endoftext|>"])
