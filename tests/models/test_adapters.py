"""LoRA adapters on tiny models of every family, against PEFT."""

import dataclasses
import functools
import json
import shutil
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from support.adapters import adapt_folder, linear_modules, with_adapter
from support.families import FAMILIES, GPT, WINDOW, Family
from support.family_models import TOKENS, choosing_every_expert, save_and_keep_family
from support.four_bit import Recipe, write_four_bit
from support.models import (
    EXACT,
    assert_same_bits,
    continuation,
    edit_json,
    llama_config,
    load_tensors,
    logits,
    mean_kl_divergence,
    reference_logits,
    save_random,
    save_tensors,
)
from support.peer import convert_all
from support.program import TEST_DEVICE, output, refusal, run
from support.tiers import tiered

EVERY = {name: family for name, family in FAMILIES.items() if not family.is_mxfp4}
EVERY["gpt2"] = Family("gpt2", GPT, converted_length=0)
# Between them they have every mixer, and every way of joining and ordering rows.
QUICK = {"llama", "gpt2", "gptj", "falcon_40b", "phi3", "lfm2", "deepseek_v3", "qwen3_5_moe"}
QUICK |= {"gemma4_shared"}
EXPORTABLE = [name for name in EVERY if EVERY[name].peer_tolerance or name in QUICK]
CONVERTIBLE = [name for name in EVERY if EVERY[name].converted_length]
REACHES_EXPERTS = ("mixtral", "qwen3_moe", "deepseek_v2", "deepseek_v3")
TEXT = TOKENS[:WINDOW]
MATES = [TOKENS[50:53], TOKENS[60:79], TOKENS[80:91], TOKENS[:9]]
UP = "base_model.model.model.layers.0.mlp.up_proj"


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def peft_logits(model):
    """For TEXT. transformers picks LongRoPE's factors by the length, so it is given more."""
    return reference_logits(model, TOKENS)[:WINDOW]


def adapted_logits(model, adapter, **request):
    return logits(model, TEXT, adapters=[str(adapter)], **request)


@dataclasses.dataclass
class Case:
    folder: Path
    model: torch.nn.Module
    adapter: Path
    expected: np.ndarray

    def among_others(self, tmp_path):
        """What to load: no adapter, this one, and one of another rank that has the output too."""
        modules = [*linear_modules(self.model)[::2], "lm_head"]
        with_adapter(self.model, tmp_path / "other", seed=1, r=3, target_modules=modules)
        return [None, str(self.adapter), str(tmp_path / "other")]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name) / "model"
        model, plain = save_and_keep_family(folder, choosing_every_expert(EVERY[name]))
        modules = linear_modules(model) if name.startswith(REACHES_EXPERTS) else "all-linear"
        adapter = folder.with_name("adapter")
        expected = peft_logits(with_adapter(model, adapter, target_modules=modules))
        assert np.abs(expected - plain[:WINDOW]).max() > 0.1
        return Case(folder, model, adapter, expected)

    return make


@pytest.fixture(scope="module")
def llama(cases):
    return cases("llama")


@pytest.fixture
def adapter_copy(llama, tmp_path):
    return shutil.copytree(llama.adapter, tmp_path / "adapter")


def refusal_of(model, adapter):
    return refusal("run", model, "hi", "--lora", adapter)


def edit_tensors(adapter, changes):
    path = adapter / "adapter_model.safetensors"
    tensors = load_tensors(path) | changes
    save_tensors(path, {name: tensor for name, tensor in tensors.items() if tensor is not None})


@pytest.mark.parametrize("name", tiered(EVERY, QUICK))
def test_a_folder_gives_the_logits_of_peft(cases, name):
    case = cases(name)
    assert_close(adapted_logits(case.folder, case.adapter), case.expected)


@pytest.mark.parametrize("name", tiered(EXPORTABLE, QUICK))
def test_so_does_a_gguf_file_and_what_is_merged_from_either(cases, tmp_path, name):
    case, plain, merged = cases(name), tmp_path / "plain.gguf", tmp_path / "merged.gguf"
    output("quantize", case.folder, plain, "--type", "f32")
    assert_close(adapted_logits(plain, case.adapter), case.expected)
    for source in (case.folder, plain):
        output("quantize", source, merged, "--type", "f32", "--lora", case.adapter, "--overwrite")
        assert_close(logits(merged, TEXT), case.expected)


@pytest.mark.slow
def test_so_do_the_files_of_llama_cpps_converter(cases, peer_source):
    convert_all(peer_source, [cases(name).folder for name in CONVERTIBLE])
    for case in map(cases, CONVERTIBLE):
        assert_close(adapted_logits(case.folder.with_suffix(".gguf"), case.adapter), case.expected)


@pytest.mark.parametrize("name", ["llama", "gpt2", "qwen3_5_moe"])
def test_a_merged_file_is_that_of_pefts_merge(cases, tmp_path, name):
    case = cases(name)
    theirs = shutil.copytree(case.folder, tmp_path / "theirs")
    with_adapter(case.model, tmp_path / "adapter").merge_and_unload().save_pretrained(theirs)
    output("quantize", theirs, tmp_path / "a.gguf", "--type", "f32")
    output("quantize", case.folder, tmp_path / "b.gguf", "--type", "f32", "--lora", case.adapter)
    expected, found = (gguf.GGUFReader(tmp_path / f"{file}.gguf").tensors for file in "ab")
    for ours, wanted in zip(found, expected, strict=True):
        assert ours.name == wanted.name
        np.testing.assert_allclose(ours.data, wanted.data, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", tiered(EVERY, {"gpt2", "deepseek_v3", "gemma4_shared"}))
def test_batch_mates_and_their_adapters_change_no_bit(cases, tmp_path, name):
    case = cases(name)
    adapters = case.among_others(tmp_path)
    for quant in ("none", "q4_k_m"):
        for number, adapter in enumerate(adapters):
            alone = logits(case.folder, TEXT, quant, adapters=[adapter] if adapter else [])
            mixed = {"adapters": adapters, "adapter": number, "mates": MATES, "threads": 2}
            mixed["batch"] = 13 if number == 1 else 512
            assert_same_bits(logits(case.folder, TEXT, quant, **mixed), alone)


@pytest.mark.parametrize(
    "settings",
    [
        {"use_rslora": True, "lora_alpha": 2.5, "lora_dropout": 0.5},
        {"r": 1, "lora_alpha": 2, "target_modules": r".*\.1\..*(q|down)_proj"},
        {
            "rank_pattern": {"v_proj": 7, r"^model\.layers\.1\.mlp\..*": 2, "proj": 9},
            "alpha_pattern": {r"0\.self_attn\.[qk]_proj": 12, "k_proj": 1, "up_proj": -3},
            "use_rslora": True,
        },
    ],
)
def test_scales(llama, tmp_path, settings):
    expected = peft_logits(with_adapter(llama.model, tmp_path, **settings))
    assert_close(adapted_logits(llama.folder, tmp_path), expected)


def test_the_first_pattern_in_the_file_wins(llama, tmp_path):
    pattern = {"up_proj": 1, ".*_proj": 9}
    expected = peft_logits(with_adapter(llama.model, tmp_path, alpha_pattern=pattern))
    edit_json(tmp_path / "adapter_config.json", alpha_pattern=pattern)  # PEFT saves them sorted
    assert_close(adapted_logits(llama.folder, tmp_path), expected)


def test_a_minimal_config_and_pairs_of_bf16(llama, tmp_path):
    adapted = with_adapter(llama.model, tmp_path)
    for name, parameter in adapted.named_parameters():
        if ".lora_" in name:
            parameter.data = parameter.data.bfloat16().float()
    tensors = load_tensors(tmp_path / "adapter_model.safetensors")
    edit_tensors(tmp_path, {name: tensor.bfloat16() for name, tensor in tensors.items()})
    config = {"peft_type": "LORA", "r": 4, "lora_alpha": 6}
    (tmp_path / "adapter_config.json").write_text(json.dumps(config))
    assert_close(adapted_logits(llama.folder, tmp_path), peft_logits(adapted))


@pytest.mark.parametrize("prefix", ["", "language_model.model."])
def test_other_paths_to_the_decoder(llama, adapter_copy, prefix):
    path = adapter_copy / "adapter_model.safetensors"
    tensors = load_tensors(path).items()
    save_tensors(path, {name.replace("model.layers", f"{prefix}layers"): t for name, t in tensors})
    assert_close(adapted_logits(llama.folder, adapter_copy), llama.expected)


def test_pairs_for_vision_are_left_out_with_a_notice(cases):
    case = cases("gemma4_shared")
    assert "not for text" in run("run", case.folder, "hi", "-n", 1, "--lora", case.adapter).stderr


@pytest.mark.parametrize("name", tiered(["gptj", "phi3", "gpt_neox", "gemma4_shared"], QUICK))
def test_the_output_layer_tied_or_not(cases, tmp_path, name):
    case, adapter, path = cases(name), tmp_path / "adapter", tmp_path / "m.gguf"
    expected = peft_logits(with_adapter(case.model, adapter, target_modules=["lm_head"]))
    assert_close(adapted_logits(case.folder, adapter), expected)
    output("quantize", case.folder, path, "--type", "f32", "--lora", adapter)
    assert_close(logits(path, TEXT), expected)

    # PEFT saves a copy of the layer, which must be the model's as far as rounding lets one tell.
    output("quantize", case.folder, path, "--type", "q2_k", "--overwrite")
    output("run", path, "hi", "-n", 1, "--lora", adapter)
    key = "base_model.model.lm_head.base_layer.weight"
    copied = load_tensors(adapter / "adapter_model.safetensors")[key]
    copied[5] = copied[6]
    edit_tensors(adapter, {key: copied})
    assert f"{key} is not that of" in refusal_of(path, adapter)


@pytest.mark.parametrize("order", ["shared", "own"])
def test_four_bit_weights_in_act_order(tmp_path, order):
    source = save_random(tmp_path / "source", llama_config(vocab_size=264))
    packed, plain = write_four_bit(source, tmp_path, Recipe("gptq_v2", order=order))
    expected = peft_logits(adapt_folder(plain, tmp_path / "adapter"))
    assert mean_kl_divergence(expected, logits(packed, TEXT)) > 0.05
    assert mean_kl_divergence(expected, adapted_logits(packed, tmp_path / "adapter")) < 2e-3


def test_quantised_and_mapped_weights(llama, tmp_path):
    found = adapted_logits(llama.folder, llama.adapter, quant="q8_0")
    assert mean_kl_divergence(llama.expected, found) < 2e-3
    mapped = {"quant": "q8_0", "mapped": True, "env": {"SPRAT_CACHE": tmp_path}}
    assert_same_bits(adapted_logits(llama.folder, llama.adapter, **mapped), found)
    assert_same_bits(logits(llama.folder, TEXT, **mapped), logits(llama.folder, TEXT, "q8_0"))


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("gpt2", {}),
        ("deepseek_v3", {}),
        pytest.param("qwen3_5_moe", {"cpu_experts": True}, marks=pytest.mark.slow),
        pytest.param("gemma4_shared", {"gpu_layers": 2}, marks=pytest.mark.slow),
    ],
)
def test_a_gpu_with_mixed_adapters(cases, tmp_path, name, split):
    case = cases(name)
    # Once the short mates have left, each step has two tokens of the text and two of the last mate,
    # so it is recorded and replayed.
    request = {"adapters": case.among_others(tmp_path), "mates": [[1], [2], TOKENS[50:60]]}
    found = logits(
        case.folder, TEXT[:8], adapter=1, device=TEST_DEVICE, batch=4, **request, **split
    )
    assert_close(found, case.expected[:8])


def test_run_perplexity_and_bench(llama, tmp_path):
    merged, text = tmp_path / "merged.gguf", tmp_path / "text.txt"
    text.write_text("Sprats swim in shoals.\n" * 20)
    lora = ["--lora", llama.adapter]
    checked = output("quantize", llama.folder, merged, "--type", "f32", *lora, "--check", text)
    assert "KL divergence  0.0000" in checked.replace("-", "")

    answer = continuation(llama.folder, "Once", "-n", 8, "--temperature", 0, *EXACT, *lora)
    tokens = answer["prompt_tokens"] + answer["tokens"]
    rows = reference_logits(with_adapter(llama.model, tmp_path / "same"), tokens)
    assert answer["tokens"] == rows.argmax(-1)[len(answer["prompt_tokens"]) - 1 : -1].tolist()

    def scored(*arguments):
        return json.loads(output("perplexity", *arguments, "--json"))

    both = scored(llama.folder, text, *lora, "--against", llama.folder)
    assert both["perplexity"] == pytest.approx(scored(merged, text)["perplexity"], rel=1e-3)
    assert both["kl_divergence"] > 0.01
    brief = ["--prompt", 2, "--generate", 0, "--repetitions", 1, "--explain"]
    assert "gemm" in run("bench", llama.folder, *brief, *lora).stderr


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("peft_type", "IA3"),
        ("use_dora", True),
        ("lora_bias", True),
        ("modules_to_save", ["lm_head"]),
        ("bias", "lora_only"),
        ("target_parameters", ["mlp.experts.down_proj"]),
        ("layer_replication", [[0, 2], [1, 2]]),
        ("trainable_token_indices", {"embed_tokens": [3]}),
        ("alora_invocation_tokens", [1, 2]),
        ("init_lora_weights", "pissa_niter_4"),
        ("lora_alpha", None),
        ("lora_alpha", float("nan")),
        ("r", 0),
        ("alpha_pattern", {"q_(proj": 2}),
        ("rank_pattern", {"q_proj": "8"}),
    ],
)
def test_a_setting_is_refused_by_name(llama, adapter_copy, key, value):
    edit_json(adapter_copy / "adapter_config.json", **{key: value})
    assert f"adapter_config.json: {key}" in refusal_of(llama.folder, adapter_copy)


@pytest.mark.parametrize(
    ("name", "tensor", "words"),
    [
        (f"{UP}.lora_B.weight", torch.ones(64, 4), "has the shape [64, 4], but"),
        (f"{UP}.lora_B.weight", torch.ones(64, 4), "call for [160, 4]"),
        (f"{UP}.lora_A.weight", torch.ones(5, 96), "call for [4, 96]"),
        (f"{UP}.lora_A.weight", torch.ones(4, 96, dtype=torch.int64), "should be of f32"),
        (f"{UP}.lora_A.weight", torch.full((4, 96), torch.inf), "an infinity"),
        (f"{UP}.lora_B.weight", None, "lacks"),
        (f"{UP}.lora_B.bias", torch.ones(160), "has no use"),
        (f"{UP.replace('0', '2')}.lora_A.weight", torch.ones(4, 96), "has no use"),
        (f"{UP.replace('up', 'experts.0.up')}.lora_A.weight", torch.ones(4, 96), "routed experts"),
        ("base_model.model.model.norm.weight", torch.ones(96), "not of a LoRA pair"),
    ],
)
def test_a_tensor_is_refused_by_name(llama, adapter_copy, name, tensor, words):
    edit_tensors(adapter_copy, {name: tensor})
    error = refusal_of(llama.folder, adapter_copy)
    assert name in error
    assert words in error


def test_what_peft_saves_for_embeddings_and_experts_is_refused(llama, cases, tmp_path):
    with_adapter(llama.model, tmp_path, target_modules=["embed_tokens", "q_proj"])
    assert "an adapted embedding" in refusal_of(llama.folder, tmp_path)
    with_adapter(cases("deepseek_v3").model, tmp_path)
    assert "routed experts" in refusal_of(cases("deepseek_v3").folder, tmp_path)


def test_a_folder_that_is_no_adapter(llama, adapter_copy, tmp_path):
    weights = adapter_copy / "adapter_model.safetensors"
    assert "is not a folder" in refusal_of(llama.folder, weights)
    assert "has no adapter_config.json" in refusal_of(llama.folder, llama.folder)
    save_tensors(weights, {})
    assert "no tensors" in refusal_of(llama.folder, adapter_copy)
    weights.rename(weights.with_suffix(".bin"))
    error = refusal("quantize", llama.folder, tmp_path / "m.gguf", "--lora", adapter_copy)
    assert "safe_serialization" in error
    assert sorted(tmp_path.iterdir()) == [adapter_copy]
