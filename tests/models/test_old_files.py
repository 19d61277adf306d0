"""Models in the containers from before GGUF, against ctransformers and transformers."""

import json
import string

import numpy as np
import pytest
import torch
from support.models import continuation, load_reference, logits, reference_logits
from support.old_files import folder_vocabulary, write_gguf_v1, write_old_file
from support.old_models import old_model
from support.old_peer import ask_ctransformers
from support.old_vocabularies import small_vocabulary
from support.peer import peer_logits
from support.program import output

PROMPTS = [f"It is in the interest of the state{tail}" for tail in string.ascii_letters]
STEPS = 8
GREEDY = ["--temperature", "0", "-n", STEPS]
TOKENS = np.random.default_rng(0).integers(0, 600, 40).tolist()
# The model, its type, the container and the type of the matrices.
CASES = [
    "gpt2 gpt2 ggml f32",
    "gpt2 gpt2 ggml q5_1",
    "gpt2_untied gpt2 ggml f16",
    "starcoder starcoder ggml f16",
    "starcoder gpt_bigcode ggml q8_0",
    "starcoder_multi_head starcoder ggml f16",
    "gptj gptj ggml f16",
    "gptj gptj ggml q4_0",
    "neox gpt_neox ggml f16",
    "neox dolly-v2 ggml q5_1",
    "neox_sequential gpt_neox ggml f32",
    "mpt mpt ggml f16",
    "mpt mpt ggml q8_0",
    "replit replit ggml f16",
    "llama llama ggml f16",
    "llama llama ggmf1 f32",
    "llama llama ggjt1 f16",
    "llama llama ggjt2 q5_1",
    "llama llama ggjt3 q4_0",
    "llama_grouped llama ggjt3 q8_0",
    "falcon_7b falcon ggml f16",
    "falcon_7b falcon ggmf1 f32",
    "falcon_40b falcon ggjt3 q4_0",
    "falcon_7b falcon ggcc10 q8_0",
    "falcon_40b falcon ggcc10 f16",
]
ONE_OF_EACH = [case for case in CASES if "f16" in case and "ggjt1" not in case]


@pytest.fixture(scope="module")
def write(tmp_path_factory, test_data):
    def write(name, container, kind):
        vocabulary = small_vocabulary(test_data, name)
        folder = tmp_path_factory.mktemp("old")
        if name.startswith("falcon") and container != "ggcc10":
            described = {"model": {"vocab": {}, "merges": vocabulary.merges}}
            (folder / "tokenizer.json").write_text(
                json.dumps(described, indent=1, ensure_ascii=False)
            )
        model = old_model(name, len(vocabulary.tokens))
        return write_old_file(folder / "model.bin", model, vocabulary, container, kind), model

    return write


@pytest.fixture(scope="module")
def files(write):
    return {case: write(case.split()[0], *case.split()[2:])[0] for case in CASES}


def job(path, model_type, kind="f16"):
    prompts = PROMPTS[: 32 if kind.startswith("q") else 4]
    return {"path": path, "type": model_type, "prompts": prompts, "count": STEPS}


def clearest(runs):
    """The engines round activations differently, so a close race between tokens shows nothing."""
    varied = [run for run in runs if len(run["tokens"]) == STEPS and len(set(run["tokens"])) > 4]
    return max(varied, key=lambda run: run["margin"])


@pytest.fixture(scope="module")
def answers(files):
    jobs = []
    for case, path in files.items():
        if "grouped" in case:  # only the name tells ctransformers so
            path.with_name("70b.bin").symlink_to(path)
            path = path.with_name("70b.bin")
        jobs.append(job(path, *case.split()[1::2]))
    return dict(zip(files, map(clearest, ask_ctransformers(jobs)), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_greedy_text_equals_that_of_ctransformers(files, answers, case):
    (_, model_type, _, kind), expected = case.split(), answers[case]
    result = continuation(files[case], expected["prompt"], *GREEDY, "--model-type", model_type)
    result["text"] = result["text"].replace("\0", "")  # which ctransformers' C strings lose
    for key in ("prompt_tokens", "tokens", "text"):
        assert result[key] == expected[key]
    ours = logits(files[case], expected["prompt_tokens"], model_type=model_type)[-1]
    error = np.abs(ours - expected["logits"]).max() / ours.std()
    print(f"largest error of a logit, in deviations: {error:.1e}")
    assert error < (0.1 if kind.startswith("q") else 0.01)


@pytest.mark.parametrize("name", ["gptj_partial", "neox_partial"])
def test_partial_rotation_equals_that_of_transformers(write, name):
    path, model = write(name, "ggml", "f32")
    np.testing.assert_allclose(logits(path, TOKENS), reference_logits(model, TOKENS), atol=1e-4)


def test_only_a_multi_query_starcoder_loses_heads(files):
    for name, heads in [("starcoder", 1), ("starcoder_multi_head", 6)]:
        path = files[f"{name} starcoder ggml f16"]
        described = json.loads(output("inspect", path, "--json", "--model-type", "starcoder"))
        assert (described["container"], described["attention"]["kv_heads"]) == ("ggml", heads)


def converted(files, case, folder):
    path = folder / "new.gguf"
    output("quantize", files[case], path, "--type", "f16", "--model-type", case.split()[1])
    return path


@pytest.mark.parametrize("case", ONE_OF_EACH)
def test_quantize_keeps_the_model(files, answers, tmp_path, case):
    path = converted(files, case, tmp_path)
    expected = logits(files[case], TOKENS, model_type=case.split()[1])
    np.testing.assert_array_equal(logits(path, TOKENS), expected)
    decoded = output("tokenize", path, "--decode", stdin=str(answers[case]["prompt_tokens"]))
    assert decoded.removeprefix("<s>") == answers[case]["prompt"]


@pytest.mark.slow
@pytest.mark.parametrize("case", [case for case in ONE_OF_EACH if "gptj" not in case])
def test_llama_cpp_runs_the_converted_file(files, peer_library, tmp_path, case):
    path = converted(files, case, tmp_path)
    ours = logits(path, TOKENS)
    assert np.abs(peer_logits(peer_library, path, TOKENS) - ours).max() < 0.02 * ours.std()


def test_mapped_weights_follow_the_new_order_of_rows(files, tmp_path):
    path, env = files["neox gpt_neox ggml f16"], {"SPRAT_CACHE": tmp_path}
    np.testing.assert_array_equal(logits(path, TOKENS, mapped=True, env=env), logits(path, TOKENS))


def test_gguf_version_1(files, tmp_path):
    new = converted(files, "llama llama ggml f16", tmp_path)
    first = write_gguf_v1(new, tmp_path / "first.gguf")
    expected = clearest(*ask_ctransformers([job(first, "llama")]))
    # This file asks for no space before a text, and ctransformers adds one to every GGUF's.
    result = continuation(first, " " + expected["prompt"], *GREEDY, "--model-type", "gpt2")
    for key in ("prompt_tokens", "tokens"):
        assert result[key] == expected[key]
    output("quantize", first, tmp_path / "again.gguf", "--type", "f16")
    assert (tmp_path / "again.gguf").read_bytes() == new.read_bytes()


@pytest.mark.slow
def test_the_real_gpt2(hub_folder, tmp_path):
    folder = hub_folder("openai-community/gpt2")
    model = load_reference(folder)
    path = write_old_file(tmp_path / "gpt2.bin", model, folder_vocabulary(folder))
    result = continuation(path, "AI is going to", "--model-type", "gpt2", *GREEDY[:-1], 20)
    prompt = torch.tensor([[20185, 318, 1016, 284]])
    expected = model.generate(prompt, max_new_tokens=20, do_sample=False)[0].tolist()
    assert result["prompt_tokens"] + result["tokens"] == expected
