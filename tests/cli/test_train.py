"""`sprat train` and the model `builtin`, against transformers, tokenizers and PyTorch."""

import json
import math
import random
import re
import signal
import subprocess
import time
from xml.etree import ElementTree

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support.models import continuation, load_reference, logits, reference_logits
from support.pretraining import train, validation_loss
from support.program import ROOT, SPRAT, TEST_DEVICE, output, refusal, run
from support.server import Server
from support.tokenizer import AWKWARD

SHAPE = ("--layers", 2, "--heads", 2, "--width", 32, "--context", 24, "--batch", 5)
WORDS = [
    *re.findall(r"\S+", "the a king queen isn't naïve 漢字 🦉 aaaaa 12 345 . , !"),
    "\n",
    "\n\n",
]
END = "<|endoftext|>"
RESULTS = ("model.safetensors", "config.json", "tokenizer.json", "loss.svg")


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    """Long enough to be tokenised in several pieces."""
    path = tmp_path_factory.mktemp("text") / "text.txt"
    path.write_text(" ".join(random.Random(1).choices([*WORDS, END], k=16000)), encoding="utf-8")
    return path


def command(text, out, *options):
    return ("train", text, "--out", out, *SHAPE, *options)


def trained(text, out, *options):
    """Returns the summary."""
    output(*command(text, out, *options))
    return json.loads((out / "summary.json").read_text())


def results(out):
    return [(out / name).read_bytes() for name in RESULTS]


def encode(model, text):
    return json.loads(output("tokenize", model, stdin=text))


@pytest.fixture(scope="module", params=["char", "bpe"])
def model(request, text, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / request.param
    trained(text, out, "--tokenizer", request.param, "--steps", 40, "--valid", text)
    return out


def test_transformers_has_the_same_tokens_logits_and_loss(model, text):
    theirs = transformers.AutoTokenizer.from_pretrained(model)
    sample = "the 漢字 isn't  a 🦉<|endoftext|>\n\nking"
    assert theirs.decode(encode(model, sample)) == sample
    for case in (sample, "|".join(AWKWARD)):
        assert encode(model, case) == theirs(case).input_ids
    reference, tokens = load_reference(model), theirs(sample).input_ids[:24]
    np.testing.assert_allclose(
        logits(model, tokens), reference_logits(reference, tokens), atol=1e-4
    )

    summary = json.loads((model / "summary.json").read_text())
    whole = torch.tensor(theirs(text.read_text(encoding="utf-8")).input_ids)
    assert summary["train_tokens"] == len(whole)
    assert summary["trained_parameters"] == reference.num_parameters()
    expected = validation_loss(lambda batch: reference(batch).logits, whole, 24)
    assert summary["valid_loss_after"] == pytest.approx(expected, rel=1e-5)
    assert summary["valid_loss_after"] < 0.7 * summary["valid_loss_before"]
    curve = ElementTree.parse(model / "loss.svg")
    assert len(curve.findall("{*}circle")) == len(summary["valid_losses"])


def test_what_a_new_character_becomes(model):
    theirs = transformers.AutoTokenizer.from_pretrained(model)
    expected = {"char": "a<|unknown|> a", "bpe": "aЖЖ a"}[model.name]
    assert theirs.decode(encode(model, "aЖЖ a")) == expected


def test_the_other_commands_take_it(model, text, tmp_path):
    greedy = ("--temperature", 0, "-n", 8, "--quant", "none")
    answer = continuation(model, "the king", *greedy)
    with Server(model, "--quant", "none") as server:
        served = server.answer("/v1/completions", prompt="the king", max_tokens=8, temperature=0)
    assert served["choices"][0]["text"] == answer["text"]
    small = tmp_path / "small.gguf"
    assert "tokenizer" not in run("quantize", model, small, "--type", "q8_0").stderr
    assert encode(small, " aЖЖ  king\n🦉") == encode(model, " aЖЖ  king\n🦉")
    exact, rounded = (
        json.loads(output("perplexity", each, text, "--chunks", 20, "--json"))["perplexity"]
        for each in (model, small)
    )
    assert rounded == pytest.approx(exact, rel=0.02)


def test_each_step_is_that_of_pytorch(text, tmp_path):
    trained(text, tmp_path / "first", "--steps", 1, "--lr", 0, "--hold-out", 0)
    summary = trained(text, tmp_path / "out", "--steps", 20, "--lr", 0.01, "--hold-out", 0)
    assert summary["valid_loss_after"] is None
    reference = load_reference(tmp_path / "first")
    tokens = torch.tensor(encode(tmp_path / "first", text.read_bytes()))
    losses = train(reference.parameters(), lambda x: reference(x).logits, tokens, 20, 5, 24, 0.01)
    assert summary["train_losses"] == pytest.approx(losses, rel=1e-4)


def check_merges(path, out, size):
    trained(path, out, "--vocab", size, "--hold-out", 0, "--steps", 1)
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size - 1,
        min_frequency=2,
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    theirs.train_from_iterator(path.read_text(encoding="utf-8").split(END), trainer)
    ours = tokenizers.Tokenizer.from_file(str(out / "tokenizer.json"))
    expected = json.loads(theirs.to_str())["model"]["merges"]
    assert json.loads(ours.to_str())["model"]["merges"] == expected
    assert ours.get_vocab_size() == theirs.get_vocab_size() + 1


def test_a_gpu_trains_as_the_cpu_does(text, tmp_path):
    options = ["--steps", 3, "--dropout", 0.1, "--hold-out", 0.002, "--save-as", "bf16"]
    expected = trained(text, tmp_path / "cpu", *options)
    process = run(*command(text, tmp_path / "gpu", *options, "--device", TEST_DEVICE))
    assert process.returncode == 0, process.stderr
    assert f"tokens a step; {TEST_DEVICE}" in process.stderr
    found = json.loads((tmp_path / "gpu" / "summary.json").read_text())
    assert expected["valid_loss_after"] < expected["valid_loss_before"] - 0.01
    assert found["valid_loss_after"] == pytest.approx(expected["valid_loss_after"], abs=1e-4)
    tokens = [3, 1, 4, 1, 5]
    np.testing.assert_allclose(*(logits(tmp_path / x, tokens) for x in ("gpu", "cpu")), atol=0.02)


def test_bpe_learns_what_tokenizers_does(text, test_data, tmp_path):
    check_merges(text, tmp_path / "exhausted", 1000)
    path = tmp_path / "mixed.txt"
    letters = "".join(random.Random(2).choices("ab", k=3000))
    path.write_bytes(shakespeare_of(test_data).read_bytes()[:100_000] + letters.encode())
    check_merges(path, tmp_path / "mixed", 2000)


def start(*arguments):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    words = [SPRAT, *map(str, arguments)]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)


def test_ctrl_c_and_kills_change_no_bit(text, tmp_path):
    options = ("--steps", 300, "--dropout", 0.1, "--batch", 24, "--seed", 7, "--valid-every", 70)
    trained(text, tmp_path / "unbroken", *options, "--threads", 1)
    broken = command(text, tmp_path / "broken", *options, "--resume")
    with start(*broken, "--threads", 2) as process:
        next(line for line in process.stderr if "tokens/s" in line)
        process.send_signal(signal.SIGSTOP)
        assert "another run is using" in refusal(*broken)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGCONT)
        said = process.stderr.read()
    assert process.returncode == -signal.SIGINT
    stopped = re.search(r"stopped after step (\d+) of 300.*--resume", said)[1]
    assert "--seed was 7 and is now 8;" in refusal(*broken, "--seed", 8)
    assert "the training text has changed" in refusal(*broken, "--hold-out", 0.2)

    # With a checkpoint at every step, most moments are inside one.
    for threads, pause in ((3, 0.002), (1, 0.02), (2, 0.05)):
        with start(*broken, "--threads", threads, "--save-every", 1) as process:
            resumed = next(line for line in process.stderr if "resuming" in line)
            time.sleep(pause)
            process.kill()
        assert threads != 3 or f"after step {stopped} of" in resumed
    output(*broken, "--threads", 3)
    assert results(tmp_path / "broken") == results(tmp_path / "unbroken")
    assert not list((tmp_path / "broken").glob(".*"))


def test_an_epoch_is_as_many_tokens_as_the_text_has(text, tmp_path):
    summary = trained(text, tmp_path, "--epochs", 0.02)
    assert summary["steps"] > 1
    assert abs(summary["tokens"] - 0.02 * summary["train_tokens"]) <= 5 * 24 / 2


def test_a_text_is_the_same_however_it_was_saved(tmp_path):
    plain = "naïve line one\n\nand line two\n".encode() * 9
    forms = [plain, b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n"), plain.replace(b"\n", b"\r")]
    for index, form in enumerate(forms):
        output(*command("/dev/stdin", tmp_path / str(index), "--steps", 2), stdin=form)
        assert results(tmp_path / str(index)) == results(tmp_path / "0")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", (), "is empty"),
        (b"too short", (), "8 tokens to train on, and --context 24 needs 25"),
        (b"one\ncaf\xe9\n" * 9, (), "is not UTF-8 (byte 0xE9 on line 2)"),
        (("text " * 9).encode("utf-16-le"), (), "UTF-16"),
        (b"text " * 9, ("--heads", 5), "--width 32 should be a multiple of --heads 5"),
        (b"text " * 9, ("--width", 16384, "--layers", 256), "needs at least"),
        (b"text " * 9, ("--tokenizer", "char", "--vocab", 300), "only with --tokenizer bpe"),
        (b"text " * 9, ("--steps", 2, "--epochs", 1), "--steps or --epochs"),
        (b"text " * 9, ("--lr", 1e30, "--steps", 9), "NaN"),
        (b"text " * 9, ("--lr", 1e5, "--steps", 1, "--save-as", "f16"), "too large for f16"),
    ],
)
def test_refusals_leave_no_model(tmp_path, content, options, message):
    assert message in refusal(*command("/dev/stdin", tmp_path, *options), stdin=content)
    assert not list(tmp_path.glob("*.safetensors"))


def test_a_terminal_gets_a_bar(text, tmp_path, terminal):
    words = map(str, command(text, tmp_path, "--steps", 10**6))
    terminal.tmux("new-session", "-d", "-s", "w0", "-x", "80", SPRAT, *words)
    terminal.wait_for(r"\n[━─]{21} \d+/1000000  loss \d\.\d{4}  \d+ tokens/s  \w+ left\Z")


def shakespeare_of(test_data):
    return test_data / "text" / "tiny-shakespeare.txt"


def test_builtin_is_small_and_knows_its_text(test_data, tmp_path):
    assert sum(path.stat().st_size for path in (ROOT / "builtin").iterdir()) <= 2_000_000
    unseen = tmp_path / "unseen.txt"
    unseen.write_bytes(shakespeare_of(test_data).read_bytes()[-55_770:])  # what was held out
    score = json.loads(output("perplexity", "builtin", unseen, "--json", cwd=tmp_path))
    nats = math.log(score["perplexity"]) * len(encode("builtin", unseen.read_bytes()))
    assert nats / unseen.stat().st_size < 1.7
    assert "comes with sprat" in refusal("rm", "builtin", cwd=tmp_path)


@pytest.mark.slow
def test_tiny_shakespeare_reaches_its_loss(test_data, tmp_path):
    shape = ("--layers", 4, "--heads", 4, "--width", 128, "--context", 64, "--batch", 12)
    summary = trained(shakespeare_of(test_data), tmp_path, *shape, "--steps", 2000)
    held_out = shakespeare_of(test_data).read_text()[-111_540:]
    tokens = torch.tensor(transformers.AutoTokenizer.from_pretrained(tmp_path)(held_out).input_ids)
    assert summary["valid_tokens"] == len(tokens) == len(held_out)
    reference = load_reference(tmp_path)
    loss = validation_loss(lambda batch: reference(batch).logits, tokens, 64)
    assert summary["valid_loss_after"] == pytest.approx(loss, rel=1e-4)
    assert loss <= 1.92
