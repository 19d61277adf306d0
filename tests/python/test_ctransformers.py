"""sprat.ctransformers against the real one, and without its defects."""

import collections
import dataclasses
import inspect
import itertools
import json
import shutil
import sys
from pathlib import Path

import ctransformers as original
import numpy as np
import pytest
import sprat.ctransformers as ours
from sprat.ctransformers import LLM, AutoConfig, AutoModelForCausalLM, Config
from support.models import END, save_scripted
from support.package import FOLDER
from support.program import output

GREEDY = {"top_k": 1, "repetition_penalty": 1.0}


def seen_by(module, path, model_type):
    script = Path(__file__).with_name("same_script.py")
    environment = {"PYTHONPATH": FOLDER}
    return json.loads(
        output(script, module, path, model_type, program=sys.executable, env=environment)
    )


@pytest.mark.parametrize(("file", "model_type"), [("spm_llama", ""), ("old_gpt2", "gpt2")])
def test_the_same_script_sees_the_same(request, file, model_type):
    path = request.getfixturevalue(file)
    theirs, found = (seen_by(name, path, model_type) for name in ("ctransformers", ours.__name__))
    for key, tolerance in (("logits", 0.1), ("embedding", 0.01)):
        np.testing.assert_allclose(found.pop(key), theirs.pop(key), atol=tolerance)
    assert found == theirs
    assert len(set(found["greedy"])) > 1
    assert len(found["stopped"]) < len(found["streamed"])


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", ["LLM", "AutoConfig", "AutoModelForCausalLM", "AutoTokenizer"])
def test_every_member_is_there_with_its_parameters(name):
    for member, theirs in vars(getattr(original, name)).items():
        if member.startswith("_") and member not in ("__init__", "__call__"):
            continue
        found = getattr(getattr(ours, name), member)
        if isinstance(theirs, property):
            assert isinstance(found, property)
        elif theirs is not None:
            assert parameters(found) == parameters(getattr(getattr(original, name), member))
    assert dataclasses.asdict(Config()) == dataclasses.asdict(original.Config())


@pytest.mark.parametrize(("file", "model_type"), [("spm_llama", None), ("old_gpt2", "gpt2")])
def test_sampling_keeps_the_same_tokens_in_the_same_proportions(request, file, model_type):
    """Llama's temperature comes after top_p and GPT's before, so that they keep different ones."""
    shares = []
    for module in (original, ours):
        llm = module.LLM(str(request.getfixturevalue(file)), model_type)
        llm.eval([100])
        for token in range(llm.vocab_size):
            llm.logits[token] = [3, 2.6, 2, 1.2, 0.8][token - 100] if 100 <= token < 105 else -50
        settings = {"temperature": 0.6, "top_p": 0.88, "repetition_penalty": 1.2}
        counts = collections.Counter(llm.sample(seed=seed, **settings) for seed in range(600))
        shares.append({token: count / 600 for token, count in counts.items()})
    assert shares[1] == pytest.approx(shares[0], abs=0.08)


@pytest.fixture(scope="module")
def speaker(tmp_path_factory):
    """After a line feed it says "Où ça: ab c🦉", with each letter that is not ASCII in bytes."""
    script = ["Ċ", "O", "Ã", "¹", " ça: a", "b c", "ð", "Ł", "¦", "ī", END]
    return LLM(
        save_scripted(tmp_path_factory.mktemp("speaker"), script, [" ça: a", "b c"]),
        config=Config(**GREEDY),
    )


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        (None, "Où ça: ab c🦉"),
        ("ab", "Où ça: "),
        (["c", ":"], "Où ça"),
        (["ù ç"], "O"),
        (["O"], ""),
        (["🦉"], "Où ça: ab c"),
        (["ab d", "c🦉!", ""], "Où ça: ab c🦉"),
    ],
)
def test_stop_strings_and_text_that_is_not_ascii(speaker, stop, expected):
    assert speaker("\n", stop=stop) == expected
    pieces = list(speaker("\n", stop=stop, stream=True))
    assert "".join(pieces) == expected
    assert all(pieces)


def test_none_of_the_defects(spm_llama):
    llm = LLM(spm_llama, config=Config(context_length=24))
    assert llm.tokenize("Hi 🦉") == [1, 6324, 29871, 243, 162, 169, 140]
    assert llm("a", max_new_tokens=0) == ""
    assert llm("a", temperature=0, top_k=0, repetition_penalty=1) == llm("a", **GREEDY)
    assert llm("a", seed=1) == llm("a", seed=1) != llm("a", seed=2)
    assert llm("a") != llm("a")

    drawn = []
    for _ in range(8):
        llm.eval(llm.prepare_inputs_for_generation([1] * (1 + len(drawn))))
        llm.logits[:] = 0
        drawn.append(llm.sample(seed=5))
    assert len(set(drawn)) > 4
    llm.logits[1], llm.logits[2] = 9, 8
    assert [llm.sample(top_k=1, repetition_penalty=2, last_n_tokens=n) for n in (0, 1, -1)] == [
        1,
        2,
        2,
    ]

    assert len(list(llm.generate([1] * 20, **GREEDY))) == 4
    before = list(llm.logits)
    with pytest.raises(ValueError, match="25 tokens do not fit in a context of 24"):
        llm.eval([1])
    with pytest.raises(ValueError, match="leave no room"):
        llm("word " * 30)
    assert list(llm.logits) == before
    assert llm.prepare_inputs_for_generation([1] * 20) == [1]


def test_logits_are_a_view_of_fixed_size(spm_llama):
    llm = LLM(spm_llama)
    assert (len(llm.logits), len(llm.embeddings), llm.sample()) == (0, 0, llm.eos_token_id)
    llm.eval([1, 500])
    logits = llm.logits
    assert logits.index(max(logits)) == llm.sample(**GREEDY)
    np.asarray(logits)[:] = -np.inf
    with pytest.raises(ValueError, match="forbid every token"):
        llm.sample()
    logits[77] = 0
    assert llm.sample() == 77
    llm.eval([77])
    assert np.isfinite(logits).all()
    with pytest.raises(NotImplementedError):
        logits.append(0)
    with pytest.warns(FutureWarning):
        llm.reset()
    assert not llm.logits


def test_only_what_is_new_is_left_to_evaluate(spm_llama):
    llm = LLM(spm_llama)
    first = list(itertools.islice(llm.generate([1, 5, 6], **GREEDY), 3))
    assert llm.prepare_inputs_for_generation([1, 5, 6, *first, 9, 9]) == [9, 9]
    assert llm.prepare_inputs_for_generation([1, 5, 7], reset=False) == [1, 5, 7]
    assert llm.prepare_inputs_for_generation([1, 5, 7]) == [7]
    assert llm.prepare_inputs_for_generation([1, 5]) == [5]


SETTINGS = {
    "model_type": "llama",
    "task_specific_params": {"text-generation": {"top_k": 7.0, "top_p": 0.5}},
}


def test_a_folder_gives_its_smallest_file_and_its_settings(spm_llama, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SETTINGS), encoding="utf-8-sig")
    shutil.copy(spm_llama, tmp_path / "small.gguf")
    (tmp_path / "large.bin").write_bytes(spm_llama.read_bytes() + bytes(32))
    (tmp_path / "training_args.bin").write_bytes(b"PK")
    llm = AutoModelForCausalLM.from_pretrained(tmp_path, top_p=0.25, lib="avx", gpu_layers=50)
    assert (Path(llm.model_path).name, llm.config.top_k, llm.config.top_p) == (
        "small.gguf",
        7,
        0.25,
    )
    config = AutoConfig(Config(top_k=3))
    llm = AutoModelForCausalLM.from_pretrained(
        tmp_path, model_file="large.bin", config=config, top_k=9
    )
    assert (Path(llm.model_path).name, llm.config.top_k) == ("large.bin", 3)
    assert type(AutoConfig.from_pretrained(tmp_path).config.top_k) is int
    (tmp_path / "config.json").write_text(json.dumps(SETTINGS).replace("0.5", '"0.5"'))
    with pytest.raises(ValueError, match="config.json: top_p should be a number, not '0.5'"):
        AutoConfig.from_pretrained(tmp_path)


def test_of_a_repository_only_one_model_is_fetched(hub, spm_llama):
    content = spm_llama.read_bytes()
    files = {"config.json": json.dumps(SETTINGS).encode(), "b.gguf": content, "a.bin": content * 2}
    hub.publish("acme/old", files, revision="early")
    llm = AutoModelForCausalLM.from_pretrained("acme/old", revision="early")
    assert (Path(llm.model_path).name, llm.config.top_k) == ("b.gguf", 7)
    assert not hub.downloads("a.bin")
    hub.requests.clear()
    again = AutoModelForCausalLM.from_pretrained(
        "acme/old", revision="early", local_files_only=True
    )
    assert (again.model_path, hub.requests) == (llm.model_path, [])


def test_mistakes_raise_what_they_did(spm_llama, old_gpt2, tmp_path):
    load = AutoModelForCausalLM.from_pretrained
    for mistake, kind, words in [
        (lambda: load(tmp_path / "absent"), ValueError, "no model at"),
        (lambda: load("models/absent.bin"), ValueError, "no model at"),
        (lambda: load(tmp_path), ValueError, "has no .bin"),
        (lambda: load(tmp_path, model_file="a.bin"), ValueError, "has no file 'a.bin'"),
        (lambda: load(spm_llama, top_z=1), TypeError, "top_z"),
        (lambda: load(spm_llama, lib="sse"), OSError, "sse"),
        (lambda: load(old_gpt2), ValueError, "model_type"),
        (lambda: load(old_gpt2, model_type="gptj"), RuntimeError, "gptj"),
        (lambda: ours.AutoTokenizer.from_pretrained("gpt2"), TypeError, "hf=True"),
    ]:
        with pytest.raises(kind, match=words):
            mistake()


def test_a_folder_of_safetensors(llama_copy):
    load = AutoModelForCausalLM.from_pretrained
    (llama_copy / "optimizer.bin").write_bytes(b"PK")
    expected = load(llama_copy)("a", **GREEDY)
    (llama_copy / "gptq_model-4bit.bin").write_bytes(b"PK")
    assert load(llama_copy, model_type="gptq")("a", **GREEDY) == expected
    assert load(llama_copy, model_file="model.safetensors")("a", **GREEDY) == expected
    shutil.copy(llama_copy / "model.safetensors", llama_copy / "other.safetensors")
    with pytest.raises(ValueError, match="other safetensors than"):
        load(llama_copy, model_file="other.safetensors")


def test_context_length_is_read_as_it_was(tiny_llama, old_gpt2):
    def context(path, model_type, asked):
        return LLM(path, model_type, config=Config(context_length=asked)).context_length

    assert [context(tiny_llama, None, asked) for asked in (-1, 100, 9999)] == [128, 100, 128]
    assert context(old_gpt2, "GPT-2", 100) == 1024
