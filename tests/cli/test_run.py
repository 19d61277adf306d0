"""`sprat run` with one prompt."""

import json
import re
import signal
import subprocess

import numpy as np
import pytest
import torch
import transformers
from support.models import (
    END,
    EXACT,
    continuation,
    edit_json,
    llama_config,
    load_reference,
    reference_logits,
    save_random,
    save_scripted,
)
from support.program import SPRAT, output, refusal, run
from support.repositories import contents

GREEDY = ["--temperature", "0"]
EURO = ["â", "Ĥ", "¬"]  # how a byte-level vocabulary spells the three bytes of €


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    script = ["a", "x", "Ġ", "E", "N", "D", *EURO, END, "y"]
    return save_scripted(tmp_path_factory.mktemp("scripted"), script)


def ending(result):
    return result["text"], len(result["tokens"]), result["finish_reason"]


def prompt_of(model, *arguments, **options):
    result = output("run", model, *arguments, "--json", "-n", "1", **options)
    return json.loads(result)["prompt_tokens"]


def test_only_the_text_goes_to_stdout_and_nothing_has_colour(scripted):
    process = run("run", scripted, "a", "--raw")
    assert process.stdout.decode() == "x END€\n"
    assert "in q8_0, quantised from f32 while loading" in process.stderr
    assert "tokens/s" in process.stderr
    assert "\x1b" not in process.stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ("x END€", 9, "stop")),
        (["--stop", "END"], ("x ", 5, "stop")),
        (["--stop", "zz", "--stop", "€"], ("x END", 8, "stop")),
        (["--stop", "ENDS", "-n", "4"], ("x EN", 4, "length")),
        (["-n", "7"], ("x END\ufffd", 7, "length")),
        (["-n", "0"], ("", 0, "length")),
        (["--ignore-eos", "-n", "10"], ("x END€y", 10, "length")),
    ],
    ids=str,
)
def test_endings(scripted, arguments, expected):
    assert ending(continuation(scripted, "a", *arguments)) == expected
    assert output("run", scripted, "a", "--raw", *arguments) == expected[0] + "\n"


def test_every_end_token_counts(tmp_path):
    model = save_scripted(tmp_path, ["a", "#", "b", "&", "c", "(", "d", END, "e"])
    edit_json(model / "config.json", eos_token_id=2)  # "#"
    edit_json(model / "generation_config.json", eos_token_id=[5, 7])  # "&" and "("
    for prompt in "abcd":
        assert ending(continuation(model, prompt)) == ("", 1, "stop")
    assert continuation(model, "a", "--ignore-eos", "-n", "8")["text"] == "#b&c(de"


def test_a_reply_also_stops_at_the_ends_of_its_format(tmp_path):
    model = save_scripted(tmp_path, ["Ċ", "x", "<turn|>", "y", END], added=["<turn|>"])
    (model / "chat_template.jinja").write_text(
        "{% for m in messages %}<|turn>{{ m.role | replace('assistant', 'model') }}\n"
        "{{ m.content }}<turn|>{% endfor %}{% if add_generation_prompt %}<|turn>model\n{% endif %}"
    )
    assert output("run", model, "a", *GREEDY) == "x\n"
    assert output("run", model, "a", *GREEDY, "--ignore-eos", "-n", 3).endswith("y\n")
    assert continuation(model, "x")["text"] == "<turn|>y"


def test_the_context_is_never_overrun_or_cut(tiny_llama):
    message = refusal("run", tiny_llama, "a" * 33, "--raw", "--context", "32")
    assert "33 tokens" in message
    assert "context of 32" in message
    result = continuation(tiny_llama, "a" * 30, "--context", "32", "--ignore-eos")
    assert ending(result)[1:] == (2, "length")
    assert "context of 128" in refusal("run", tiny_llama, "a" * 200, "--raw")
    assert "the model's 128" in refusal("run", tiny_llama, "a", "--raw", "--context", "129")


def test_logprobs_are_of_the_raw_distribution(tiny_llama):
    arguments = ["--temperature", "1.5", "--top-k", "9", "--presence-penalty", "1", "--seed", "3"]
    result = continuation(tiny_llama, "hello", *EXACT, *arguments, "--ignore-eos", "-n", "20")
    rows = reference_logits(load_reference(tiny_llama), result["prompt_tokens"] + result["tokens"])
    expected = torch.tensor(rows[4:-1]).log_softmax(-1)[range(20), result["tokens"]]
    np.testing.assert_allclose(result["logprobs"], expected, atol=1e-4)


def test_the_repetition_penalty_is_that_of_transformers(tiny_llama):
    arguments = [*EXACT, *GREEDY, "--repetition-penalty", "1.8", "--ignore-eos", "-n", "40"]
    result = continuation(tiny_llama, "hello", *arguments)
    expected = load_reference(tiny_llama).generate(
        torch.tensor([result["prompt_tokens"]]),
        max_new_tokens=40,
        repetition_penalty=1.8,
        eos_token_id=999,
    )
    assert result["tokens"] == expected[0, 5:].tolist()


def test_a_seed_fixes_the_output_whatever_the_threads_and_batch(tiny_llama):
    def sample(*arguments):
        return continuation(tiny_llama, "hello there", "--ignore-eos", "-n", "40", *arguments)

    assert sample("--seed", "1") == sample("--seed", "1", "--threads", "3", "--batch", "4")
    assert sample("--seed", "1") != sample("--seed", "2")
    assert sample() != sample()


def test_the_models_own_sampling_is_the_default(llama_copy):
    def tokens(*arguments):
        return continuation(llama_copy, "hello", "--ignore-eos", "-n", "40", *arguments)["tokens"]

    greedy = tokens(*GREEDY)
    for option in (["--top-k", "1"], ["--top-p", "0"], ["--min-p", "1"]):
        assert tokens(*option) == greedy
    edit_json(llama_copy / "generation_config.json", do_sample=True, top_k=1)
    assert tokens() == greedy != tokens("--top-k", "0")


def test_the_template_gives_the_tokens_that_transformers_does(smollm2):
    reference = transformers.AutoTokenizer.from_pretrained(smollm2)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi 🦉"}]
    for turns, arguments in ((messages, ["--system", "Be brief."]), (messages[1:], [])):
        expected = reference.apply_chat_template(turns, add_generation_prompt=True)["input_ids"]
        assert prompt_of("smollm2", "Hi 🦉", *arguments) == expected


def test_a_real_model_answers_and_stops(smollm2):
    result = json.loads(output("run", "smollm2", "Name France's capital.", *GREEDY, "--json"))
    assert "Paris" in result["text"]
    assert result["finish_reason"] == "stop"


@pytest.mark.parametrize("adds_bos", [False, True])
def test_a_template_with_a_bos_gives_exactly_one(llama_copy, adds_bos):
    options = {"bos_token": END, "add_bos_token": adds_bos}
    transformers.AutoTokenizer.from_pretrained(llama_copy, **options).save_pretrained(llama_copy)
    assert prompt_of(llama_copy, "!", "--raw") == [257, 0][not adds_bos :]
    template = llama_copy.parent / "mine.jinja"
    template.write_text("{{ bos_token }}{{ messages[0].content }}")
    assert prompt_of(llama_copy, "!", "--template", template) == [257, 0]


def test_a_fault_in_a_config_names_the_hub_id_or_the_path(hub, llama_copy):
    edit_json(llama_copy / "config.json", hidden_size="wide")
    hub.publish("acme/odd", contents(llama_copy))
    assert "acme/odd's config.json: hidden_size should be" in refusal("run", "acme/odd", "Hi")
    assert f"{llama_copy}/config.json: hidden_size should be" in refusal("run", llama_copy, "Hi")


def test_a_template_that_fails_is_an_error(tiny_llama, tmp_path):
    template = tmp_path / "strict.jinja"
    template.write_text("{{ raise_exception('no users here') }}")
    assert "no users here" in refusal("run", tiny_llama, "hi", "--template", template)


def test_a_system_turn_that_the_template_refuses_opens_the_message(tiny_llama, tmp_path):
    template = tmp_path / "no_system.jinja"
    template.write_text(
        "{% if messages[0].role == 'system' %}{{ raise_exception('no system') }}{% endif %}"
        "{{ messages[0].content }}"
    )
    found = prompt_of(tiny_llama, "hi", "--system", "sys", "--template", template)
    assert found == prompt_of(tiny_llama, "sys\n\nhi", "--template", template)


def test_a_model_without_a_template_continues_the_prompt(llama_copy):
    (llama_copy / "chat_template.jinja").unlink()
    assert prompt_of(llama_copy, "hi") == prompt_of(llama_copy, "hi", "--raw")
    assert "no chat template" in refusal("run", llama_copy, "hi", "--system", "x")


def test_a_prompt_as_people_save_it(tiny_llama):
    saved = "\ufeffone\r\ntwo\r\n"
    assert prompt_of(tiny_llama, stdin=saved) == prompt_of(tiny_llama, "one\ntwo")
    raw = prompt_of(tiny_llama, "--raw", stdin=saved)
    assert raw == prompt_of(tiny_llama, saved[1:], "--raw")
    assert len(raw) == 10
    for arguments in ([], ["--raw"]):
        assert "not UTF-8" in refusal("run", tiny_llama, *arguments, stdin=b"caf\xe9")
        assert "not UTF-8" in refusal("run", tiny_llama, b"\xff", *arguments)
        assert "empty" in refusal("run", tiny_llama, *arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--temperature", "nan"], "--temperature takes a number from 0 to 100, not 'nan'"),
        (["-n", "-1"], "--max-tokens takes a whole number"),
        (["--threads", "0"], "--threads takes a whole number from 1"),
        (["--kv", "f8"], "--kv takes one of"),
        (["--stop", ""], "stop string cannot be empty"),
        (["--raw", "--system", "x"], "cannot go with --system"),
        (["there", "you"], "'there' was not expected; put text with spaces in quotes"),
        (["--frobnicate"], "see 'sprat run --help'"),
    ],
    ids=str,
)
def test_wrong_arguments(tiny_llama, arguments, message):
    assert message in refusal("run", tiny_llama, "hi", *arguments)


def test_ctrl_c_ends_the_answer_and_the_program(tmp_path):
    model = save_random(tmp_path, llama_config(max_position_embeddings=2**20))
    command = [SPRAT, "run", model, "hi", "--ignore-eos"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.read(1)
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.communicate()[1]
    assert process.returncode == -signal.SIGINT


def test_input_that_is_not_read_is_mentioned(tiny_llama):
    command = [SPRAT, "run", tiny_llama, "hi", "-n", "1"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as process:  # a writer that has yet to write
        assert b"Standard input is not read" in process.stderr.read()
    process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    assert b"Standard input" not in process.stderr


def test_speculation_changes_nothing_but_the_number_of_steps(tiny_llama, tmp_path):
    looping = save_scripted(tmp_path, [*"abcdea"])
    for model, source in ((looping, []), (tiny_llama, ["--draft", tiny_llama])):
        arguments = ["run", model, "a", "--raw", "--json", "--ignore-eos", "-n", "60", *GREEDY]
        guessing, plain = run(*arguments, *source), run(*arguments, "--no-speculate")
        assert len(json.loads(plain.stdout)["tokens"]) == 60
        assert guessing.stdout == plain.stdout
        assert int(re.search(r"(\d+) guessed ahead", guessing.stderr)[1]) >= 25
        assert "guessed" not in plain.stderr


def test_a_draft_model_must_share_the_vocabulary(tiny_llama, smollm2):
    assert "another vocabulary" in refusal("run", smollm2, "hi", "--draft", tiny_llama)


def test_help_has_examples():
    assert "sprat run smollm2" in output("--help")
    assert "--max-tokens" in output("run", "--help")
