"""sprat/c_api.h as a foreign caller meets it, against transformers and the command."""

import ctypes as C
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from support import encoders
from support.models import EXACT, continuation, load_reference, reference_logits
from support.program import BUILD, SANITIZED, output

OK, ARGUMENT, FILE, CAPACITY = 0, 1, 2, 7
STOP, LENGTH, CANCELLED = range(3)
Size, Text, Whole, Real = C.c_size_t, C.c_char_p, C.c_int64, C.c_double
OnText = C.CFUNCTYPE(C.c_bool, Text, Size, C.c_void_p)


def sized(**members):
    kind = type("Struct", (C.Structure,), {"_fields_": [("size", Size), *members.items()]})
    return lambda **values: C.pointer(kind(C.sizeof(kind), **values))


LoadOptions = sized(
    **dict.fromkeys(["quant", "device", "model_type", "kv", "template_path"], Text),
    **dict.fromkeys(["context", "gpu_layers", "notice", "user"], Whole),
)
Info = sized(context=Whole, vocabulary=Whole, dimensions=Whole, bos=C.c_int32, eos=C.c_int32)
Sampling = sized(temperature=Real, top_k=Whole, top_p=Real, min_p=Real, penalty=Real, seed=Whole)
Options = sized(
    sampling=C.c_void_p, max_tokens=Whole, stops=C.POINTER(Text), stop_count=Size, schema=Text
)


class Library:
    """Its attributes are the functions, which take integers as size_t, and arrays."""

    def __init__(self):
        self.raw = C.CDLL(BUILD / "libsprat.so")
        self.raw.sprat_error_message.restype = Text

    def __getattr__(self, name):
        def converted(value):
            if isinstance(value, np.ndarray):
                return value.ctypes
            return Size(value) if isinstance(value, int) else value

        return lambda *arguments: self.raw[f"sprat_{name}"](*map(converted, arguments))

    def message(self):
        return self.raw.sprat_error_message().decode()

    def made(self, name, *arguments):
        handle = C.c_void_p()
        assert getattr(self, name)(*arguments, C.byref(handle)) == OK, self.message()
        return handle

    def filled(self, name, dtype, *arguments):
        """Asks for the size, tries a buffer that is one short, and then one that fits."""
        function, count = getattr(self, name), Size()
        assert function(*arguments, None, 0, C.byref(count)) == CAPACITY, self.message()
        buffer = np.full(count.value + 1, 99, dtype)
        assert function(*arguments, buffer, count.value - 1, C.byref(count)) == CAPACITY
        assert (buffer == 99).all()
        assert function(*arguments, buffer, count.value, C.byref(count)) == OK, self.message()
        assert buffer[-1] == 99
        return buffer[:-1]

    def streamed(self, name, *arguments, goes_on=True):
        pieces, finish = [], C.c_int(-1)
        on_text = OnText(lambda text, length, _: pieces.append(text[:length].decode()) or goes_on)
        assert getattr(self, name)(*arguments, on_text, None, C.byref(finish)) == OK, self.message()
        return pieces, finish.value


@pytest.fixture(scope="module")
def c():
    if SANITIZED:
        pytest.skip("Python cannot load a library that was built with a sanitizer")
    return Library()


@pytest.fixture(scope="module")
def model(c, tiny_llama):
    handle = c.made("model_load", bytes(tiny_llama), LoadOptions(quant=b"none", kv=b"f32"))
    yield handle
    c.model_free(handle)


def ids(*tokens):
    return np.array(tokens, np.int32), len(tokens)


def options(sampling, **values):
    return Options(sampling=C.cast(sampling, C.c_void_p), **values)


def test_tokens(c, model, tiny_llama):
    from transformers import AutoTokenizer

    text = "Zürich\0zq 🦉"
    tokens = c.filled("tokenize", np.int32, model, text.encode(), len(text.encode()), True)
    assert tokens.tolist() == AutoTokenizer.from_pretrained(tiny_llama).encode(text)
    assert c.filled("detokenize", np.uint8, model, *ids(*tokens)).tobytes() == text.encode() + b"\0"
    assert [c.is_end_token(model, token) & 1 for token in (256, 257)] == [0, 1]
    info = Info()
    assert c.model_info(model, info) == OK
    assert (info[0].context, info[0].vocabulary, info[0].dimensions) == (128, 258, 64)
    assert (info[0].bos, info[0].eos) == (-1, 257)
    pieces = (c.filled("token_bytes", np.uint8, model, token) for token in tokens.tolist())
    assert b"".join(map(bytes, pieces)) == text.encode()


def test_a_sequence_grows_and_is_cut_back(c, model, tiny_llama):
    reference, sequence = load_reference(tiny_llama), c.made("sequence_new", model)
    tokens = []
    for kept, added in [(0, range(50)), (50, [7]), (40, [8, 9]), (30, [])]:
        tokens = [*tokens[:kept], *added]
        assert c.evaluate(sequence, kept, *ids(*added)) == OK
        expected = reference_logits(reference, tokens)[-1]
        np.testing.assert_allclose(c.filled("logits", np.float32, sequence), expected, atol=1e-4)
    for kept, added in [(31, [1]), (30, [258]), (30, [1] * 99)]:
        assert c.evaluate(sequence, kept, *ids(*added)) == ARGUMENT
        assert c.sequence_length(sequence) == 30

    token, greedy = C.c_int32(), Sampling(top_p=1, penalty=1)
    expected[expected.argmax()] = -np.inf
    assert c.sample(sequence, greedy, expected, 258, C.byref(token)) == OK
    assert token.value == expected.argmax()
    assert c.sample(sequence, greedy, expected, 257, C.byref(token)) == ARGUMENT
    c.sequence_free(sequence)


def test_sampling_and_streaming_are_the_commands(c, model, tiny_llama):
    flags = (*EXACT, "-n", 15, "--seed", 4, "--temperature", 1.5, "--repetition-penalty", 1.3)
    expected = continuation(tiny_llama, "Once", *flags)
    sampling = Sampling()
    assert c.default_sampling(model, sampling) == OK
    sampling[0].temperature, sampling[0].penalty, sampling[0].seed = 1.5, 1.3, 4

    sequence, token, tokens = c.made("sequence_new", model), C.c_int32(), expected["prompt_tokens"]
    for wanted in expected["tokens"]:
        assert c.evaluate(sequence, 0, *ids(*tokens)) == OK
        assert c.sample(sequence, sampling, None, 0, C.byref(token)) == OK
        assert token.value == wanted
        tokens = [*tokens, wanted]
    c.sequence_free(sequence)

    def generate(_):
        pieces, finish = c.streamed("generate", model, b"Once", options(sampling, max_tokens=15))
        return "".join(pieces), finish

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(generate, range(8))) == {(expected["text"], LENGTH)}
    reply = json.loads(output("run", tiny_llama, "Hi", "--json", *flags))["text"]
    asked = (Text * 2)(b"user", b"Hi"), 1, options(sampling, max_tokens=15)
    assert "".join(c.streamed("chat", model, *asked)[0]) == reply


def test_each_way_for_a_stream_to_end(c, model):
    schema = b'{"const": "herring and sprat"}'
    assert c.streamed("generate", model, b"a", Options(schema=schema))[1] == STOP
    stopping = Options(schema=schema, stops=(Text * 2)(b"cod", b" and"), stop_count=2)
    pieces, finish = c.streamed("generate", model, b"a", stopping)
    assert ("".join(pieces), finish) == ('"herring', STOP)
    pieces, finish = c.streamed("generate", model, b"a", Options(schema=schema), goes_on=False)
    assert (len(pieces), finish) == (1, CANCELLED)


def test_embeddings(c, model, tiny_llama, tmp_path):
    folder = encoders.save_encoder(tmp_path, "bert")
    encoder = c.made("model_load", bytes(folder), None)
    texts = (Text * len(encoders.TEXTS))(*(text.encode() for text in encoders.TEXTS))
    found = c.filled("embed", np.float32, encoder, texts, len(texts), False)
    np.testing.assert_allclose(found, encoders.reference_embeddings(folder).ravel(), atol=1e-4)
    assert c.sequence_new(encoder, C.byref(C.c_void_p())) == ARGUMENT
    c.model_free(encoder)

    state = load_reference(tiny_llama).model(torch.tensor([[64, 65]])).last_hidden_state[0, -1]
    found = c.filled("embed", np.float32, model, (Text * 1)(b"ab"), 1, False)
    np.testing.assert_allclose(found, encoders.unit(state.detach().numpy()), atol=1e-5)


def test_a_sequence_outlives_its_model(c, tiny_llama):
    model = c.made("model_load", bytes(tiny_llama), None)
    sequence = c.made("sequence_new", model)
    c.model_free(model)
    assert c.evaluate(sequence, 0, *ids(1, 2)) == OK
    c.sequence_free(sequence)


def test_a_failure_is_a_status_and_a_message(c, model, llama_copy):
    out, empty, wrong_size = C.byref(C.c_void_p()), c.made("sequence_new", model), Info()
    wrong_size[0].size = 0
    (llama_copy / "model.safetensors").write_bytes(b"short")
    on_text = OnText(lambda *_: True)
    for call, status, words in [
        (lambda: c.model_load(bytes(llama_copy), None, out), FILE, "model.safetensors"),
        (lambda: c.model_load(None, None, out), ARGUMENT, "name must not be null"),
        (lambda: c.model_load(b"x", LoadOptions(quant=b"q9"), out), ARGUMENT, "q9"),
        (lambda: c.model_info(model, wrong_size), ARGUMENT, "info.size should be 40"),
        (lambda: c.model_info(None, Info()), ARGUMENT, "model must not be null"),
        (lambda: c.tokenize(model, b"\xff", 1, True, None, 0, out), ARGUMENT, "UTF-8"),
        (lambda: c.tokenize(model, b"a", 1, True, None, 9, out), ARGUMENT, "buffer must not"),
        (lambda: c.logits(empty, None, 0, out), ARGUMENT, "evaluate some tokens first"),
        (lambda: c.generate(model, b"", None, on_text, None, None), ARGUMENT, "empty"),
        (lambda: c.generate(model, b"a", None, None, None, None), ARGUMENT, "on_text"),
        (
            lambda: c.chat(model, (Text * 2)(b"robot", b""), 1, None, on_text, None, None),
            ARGUMENT,
            "robot",
        ),
        (lambda: c.set_thread_count(0), ARGUMENT, "threads"),
    ]:
        assert call() == status, c.message()
        assert words in c.message()
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(c.message).result() == ""
    c.sequence_free(empty)
