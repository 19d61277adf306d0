"""GPTQ and AWQ folders, against the float folders that hold the weights they stand for."""

import functools
import json
import re
import shutil
import zlib

import gguf
import numpy as np
import pytest
import tokenizers
import torch
import transformers
from support.families import FAMILIES
from support.family_models import TOKENS, choosing_every_expert, save_family
from support.four_bit import Recipe, held_matrices, write_four_bit
from support.models import (
    EXACT,
    assert_same_bits,
    continuation,
    edit_json,
    llama_config,
    load_reference,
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

# Each with the format that holds it.
RECIPES = {
    "v1": (Recipe(group_size=128), "q5_0"),
    "v1_symmetric": (Recipe(group_size=64, symmetric=True), "q4_0"),
    "v1_early": (Recipe(group_size=64, early=True), "q5_0"),
    "v2": (Recipe("gptq_v2"), "q5_0"),
    "v2_symmetric": (Recipe("gptq_v2", -1, symmetric=True), "q4_0"),
    "act_order": (Recipe(group_size=64, order="shared", symmetric=True), "q4_0"),
    "own_orders": (Recipe("gptq_v2", order="own", modules="proj|lm_head"), "q5_0"),
    "awq": (Recipe("gemm", 128), "q5_0"),
    "awq_early": (Recipe("gemm", -1, early=True), "q5_0"),
    "awq_bf16": (Recipe("gemm", scale_type=torch.bfloat16, modules="mlp"), "q5_0"),
}
QUERY = "model.layers.0.self_attn.q_proj"
PROMPTS = [f"{number} sprats {number}" for number in range(10, 74)]
SHORT = TOKENS[:24]
FLOAT_FAMILIES = [name for name, family in FAMILIES.items() if not family.is_mxfp4]
# What rounding the activations to 8 bits may cost.
MOST_DIVERGENCE = 2e-3


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Some groups lie wholly on one side of 0, so that every zero from 0 to 15 occurs."""
    config = llama_config(vocab_size=264, hidden_size=128, intermediate_size=288)
    folder = save_random(tmp_path_factory.mktemp("source"), config)
    tensors = load_tensors(folder / "model.safetensors")
    for name, tensor in tensors.items():
        if "proj" in name:
            tensor *= 0.4
            tensor[:32] += torch.linspace(-0.2, 0.2, 32)[:, None] * ("q_proj" in name)
    save_tensors(folder / "model.safetensors", tensors)
    return folder


@pytest.fixture(scope="module")
def written(source, tmp_path_factory):
    """A function from a recipe's name to its two folders."""

    @functools.cache
    def write(name):
        return write_four_bit(source, tmp_path_factory.mktemp(name), RECIPES[name][0])

    return write


@pytest.fixture
def changed(written, tmp_path):
    """A function that copies a recipe's folder, with other settings or tensors of QUERY."""

    def change(name, settings=None, **edits):
        folder = shutil.copytree(written(name)[0], tmp_path / "model")
        if settings:
            stated = RECIPES[name][0].settings() | settings
            edit_json(folder / "config.json", quantization_config=stated)
        [path] = folder.glob("*.safetensors")
        tensors = load_tensors(path)
        for suffix, edit in edits.items():
            tensors[f"{QUERY}.{suffix}"] = edit(tensors.get(f"{QUERY}.{suffix}"))
        save_tensors(path, {key: value for key, value in tensors.items() if value is not None})
        return folder

    return change


def exact_matrices(packed, plain, quant="none"):
    """What sprat holds of a Llama, once each layer's matrices are seen to be the plain folder's."""
    expected = load_tensors(plain / "model.safetensors")
    matrices = held_matrices(packed, quant)
    for held in matrices:
        if quant == "none" or held.format in ("q4_0", "q5_0"):
            stored = held.name if held.name.startswith("lm_head") else f"model.{held.name}"
            assert_same_bits(held.values, expected[stored].float().numpy(), held.name)
    return matrices


def assert_greedy_like_transformers(packed, plain, prompts, steps, *options):
    """Rounded activations may tip a near tie, so transformers first picks its most decided run."""
    model = load_reference(plain)
    tokenizer = tokenizers.Tokenizer.from_file(str(plain / "tokenizer.json"))
    tokens = torch.tensor([tokenizer.encode(prompt).ids for prompt in prompts])
    margins = torch.full([len(prompts)], torch.inf)
    for _ in range(steps):
        with torch.no_grad():
            best = model(tokens, logits_to_keep=1).logits[:, 0].topk(2)
        margins = margins.minimum(best.values[:, 0] - best.values[:, 1])
        tokens = torch.cat([tokens, best.indices[:, :1]], 1)
    variety = torch.tensor([len(run.unique()) for run in tokens[:, -steps:]])
    chosen = int((margins * (variety >= steps / 2)).argmax())
    assert variety[chosen] >= steps / 2

    arguments = [*EXACT, "--temperature", "0", "--ignore-eos", "-n", steps, *options]
    result = continuation(packed, prompts[chosen], *arguments)
    assert result["prompt_tokens"] + result["tokens"] == tokens[chosen].tolist()


@pytest.mark.parametrize("name", RECIPES)
def test_the_panels_hold_exactly_the_dequantised_weights(written, name):
    recipe, blocks = RECIPES[name]
    packed, plain = written(name)
    [path] = packed.glob("*.safetensors")
    stored = load_tensors(path)
    matrices = exact_matrices(packed, plain, "q8_0")
    assert len(matrices) == 16
    for held in matrices:
        module = held.name.removesuffix("weight")
        is_packed = any(key.endswith(f"{module}qweight") for key in stored)
        assert held.format == (blocks if is_packed else "q8_0"), held.name
        assert held.is_sorted == (is_packed and recipe.order is not None), held.name


def test_the_fixtures_have_every_zero(written):
    zeros = load_tensors(written("v2")[0] / "model.safetensors")[f"{QUERY}.qzeros"]
    assert len((zeros[..., None] >> torch.arange(0, 32, 4) & 15).unique()) == 16


@pytest.mark.parametrize("name", RECIPES)
def test_greedy_tokens_and_logits_are_those_of_transformers(written, name):
    packed, plain = written(name)
    assert_greedy_like_transformers(packed, plain, PROMPTS, 8)
    reference = reference_logits(load_reference(plain), TOKENS)
    assert mean_kl_divergence(reference, logits(packed, TOKENS)) < MOST_DIVERGENCE


@pytest.mark.parametrize("layout", ["gptq", "gemm"])
def test_matrices_of_many_tiles(tmp_path, layout):
    config = llama_config(intermediate_size=2208, num_hidden_layers=1)
    recipe = Recipe(layout, 64, order="own" if layout == "gptq" else None)
    folders = write_four_bit(save_random(tmp_path / "source", config), tmp_path, recipe)
    assert [held.format for held in exact_matrices(*folders)].count("q5_0") == 7


def assert_like_plain_folder(packed, plain):
    """The reference products round no activations, so nothing is left to differ."""
    matrices = held_matrices(packed)
    for held, expected in zip(matrices, held_matrices(plain), strict=True):
        assert_same_bits(held.values, expected.values, held.name)
    options = [*EXACT, "--temperature", "0", "--ignore-eos", "-n", "6"]
    for product in ("linear", "gated_linear", "grouped_linear", "headwise_linear"):
        options += ["--algorithm", f"{product}=reference"]
    found, expected = (continuation(model, "Sprats swim", *options) for model in (packed, plain))
    assert found["tokens"] == expected["tokens"]
    np.testing.assert_allclose(found["logprobs"], expected["logprobs"], rtol=0, atol=1e-4)
    return matrices


@pytest.mark.parametrize("name", tiered(FLOAT_FAMILIES, {"phi3", "qwen3_moe", "deepseek_v3"}))
def test_every_family_with_an_order_for_each_matrix(saved, tmp_path, name):
    folders = write_four_bit(saved(name)[0], tmp_path, Recipe(order="own", early=True))
    matrices = assert_like_plain_folder(*folders)
    # The writer leaves alone the experts that a folder holds in stacks.
    stacked = FAMILIES[name].stacked or name.startswith(("gpt_oss", "gemma4"))
    usual = r"\.([qkvo]|gate|up|down)_proj\."
    chosen = [held for held in matrices if re.search(usual, held.name)]
    floats = [held.name for held in chosen if held.format != "q5_0"]
    assert any(held.is_sorted for held in chosen)
    assert not [name for name in floats if not (stacked and ".experts." in name)]


def test_a_stack_in_which_only_some_experts_have_an_order(saved, tmp_path):
    source = saved("mixtral")[0]
    _, half = write_four_bit(
        source, tmp_path / "a", Recipe(order="own", modules=r"experts\.[0-2]\.")
    )
    _, plain = write_four_bit(half, tmp_path / "b", Recipe(modules=r"experts\.[3-5]\."))
    early, late = (load_tensors(tmp_path / part / "packed" / "model.safetensors") for part in "ab")
    packed = tmp_path / "b" / "packed"
    chosen = {
        name: (early if re.search(r"experts\.[0-2]\.", name) else late) for name in early | late
    }
    tensors = {name: owner[name] for name, owner in chosen.items() if name in owner}
    save_tensors(packed / "model.safetensors", tensors)
    matrices = assert_like_plain_folder(packed, plain)
    assert [held.is_sorted for held in matrices if ".experts." in held.name] == [True] * 6


@pytest.mark.parametrize("recipe", [Recipe(order="own"), Recipe("gemm", modules=r"\.mlp\.")])
def test_gpt2(tmp_path, recipe):
    config = transformers.GPT2Config(vocab_size=258, n_embd=64, n_layer=1, n_head=2)
    folders = write_four_bit(save_random(tmp_path / "source", config), tmp_path, recipe)
    assert_like_plain_folder(*folders)


@pytest.mark.parametrize(
    ("order", "split"), [("own", {}), ("shared", {"cpu_experts": True, "gpu_layers": 1})]
)
def test_experts_on_a_gpu(tmp_path, order, split):
    save_family(tmp_path / "source", choosing_every_expert(FAMILIES["mixtral"]))
    packed, plain = write_four_bit(tmp_path / "source", tmp_path, Recipe(order=order))
    found = logits(packed, SHORT, device=TEST_DEVICE, **split)
    assert mean_kl_divergence(logits(plain, SHORT), found) < MOST_DIVERGENCE


@pytest.mark.parametrize("name", ["act_order", "own_orders", "awq"])
def test_on_a_gpu(written, name):
    assert_greedy_like_transformers(*written(name), PROMPTS, 4, "--device", TEST_DEVICE)


@pytest.mark.parametrize("name", ["act_order", "own_orders", "awq"])
def test_mapped_weights_and_other_batches_give_the_same_bits(written, name, tmp_path):
    packed, cache = written(name)[0], {"SPRAT_CACHE": tmp_path}
    expected = logits(packed, SHORT)
    for request in ({"mapped": True}, {"mapped": True, "batch": 1, "threads": 3}):
        assert_same_bits(logits(packed, SHORT, env=cache, **request), expected, name)


def test_mapped_weights_follow_a_corrected_version(changed, written, tmp_path):
    folder, cache = changed("v2", {"checkpoint_format": "gptq"}), {"SPRAT_CACHE": tmp_path}
    wrong = logits(folder, SHORT, env=cache, mapped=True)
    shutil.copy(written("v2")[0] / "config.json", folder)
    right = logits(folder, SHORT, env=cache, mapped=True)
    assert not np.array_equal(wrong, right)
    assert_same_bits(right, logits(written("v2")[0], SHORT), "logits")


def test_perplexity(written, tmp_path):
    packed, plain = written("act_order")
    (tmp_path / "text.txt").write_text("Sprats swim in shoals. " * 12)
    scores = output("perplexity", packed, tmp_path / "text.txt", "--against", plain, "--json")
    assert 0 < json.loads(scores)["kl_divergence"] < MOST_DIVERGENCE


@pytest.mark.parametrize(
    "recipe",
    [Recipe(scale_type=torch.float32), Recipe("gemm", 16), Recipe(order="own", group_size=48)],
)
def test_what_blocks_cannot_hold_counts_as_floats(source, tmp_path, recipe):
    packed, plain = write_four_bit(source, tmp_path, recipe)
    assert {held.format for held in exact_matrices(packed, plain)} == {"f32"}
    assert "int4 while loading" in run("run", packed, "Hi", "-n", "1").stderr


def test_wide_scales_are_packed_wherever_f16_holds_them(changed):
    for scales, blocks in [(torch.Tensor.float, "q5_0"), (lambda x: x.bfloat16() * 2**-20, "f32")]:
        folder = changed("v2", scales=scales)
        assert [held.format for held in held_matrices(folder)[1:3]] == [blocks, "q5_0"]
        shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("settings", "edits"),
    [({"sym": True}, {}), ({}, {"g_idx": torch.zeros_like}), ({"group_size": 64}, {})],
    ids=["wrongly symmetric", "empty g_idx", "g_idx over group_size"],
)
def test_quirks_of_published_folders(changed, written, settings, edits):
    exact_matrices(changed("v2", settings, **edits), written("v2")[1])


@pytest.mark.parametrize(
    ("name", "kind"), [("own_orders", "f32"), ("awq", "q5_0"), ("v1_symmetric", "q4_0")]
)
def test_gguf_files_that_lose_nothing(written, tmp_path, name, kind):
    packed, plain = written(name)
    process = run("quantize", packed, tmp_path / "out.gguf", "--type", kind)
    assert process.returncode == 0, process.stderr
    assert "second time" not in process.stderr
    for held, expected in zip(
        held_matrices(tmp_path / "out.gguf"), held_matrices(plain), strict=True
    ):
        if "_proj" in held.name:
            assert_same_bits(held.values, expected.values, held.name)


@pytest.mark.parametrize("name", ["own_orders", "awq"])
def test_other_gguf_types_are_those_of_the_plain_folder_with_a_warning(written, tmp_path, name):
    files = [tmp_path / "packed.gguf", tmp_path / "plain.gguf"]
    said = [
        run("quantize", *pair, "--type", "q8_0").stderr
        for pair in zip(written(name), files, strict=True)
    ]
    assert ["second time" in text for text in said] == [True, False]
    found, expected = (
        {tensor.name: zlib.crc32(tensor.data) for tensor in gguf.GGUFReader(file).tensors}
        for file in files
    )
    assert found == expected


@pytest.mark.slow
def test_the_converter_of_llama_cpp_reads_the_same_weights(written, peer_source):
    """Its version 1 turns a stored 15 into 16, so that version is tried only with zeros of 8."""
    folders = [written(name)[0] for name in ("act_order", "own_orders", "v2")]
    convert_all(peer_source, folders)
    for folder in folders:
        converted = held_matrices(f"{folder}.gguf")
        for held, expected in zip(held_matrices(folder), converted, strict=True):
            assert_same_bits(held.values, expected.values, held.name)


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"g_idx": lambda x: x + 1}, "q_proj.g_idx names the group 4, but there are 4"),
        ({"g_idx": lambda x: x - 1}, "q_proj.g_idx names the group -1"),
        ({"g_idx": lambda x: x[1:]}, "q_proj.g_idx has the shape [127], but"),
        ({"g_idx": torch.Tensor.long}, "q_proj.g_idx should be of i32, not i64"),
        ({"qzeros": lambda x: None}, f"lacks the tensor {QUERY}.qzeros"),
        ({"qzeros": lambda x: x[1:]}, "q_proj.qzeros has the shape [3, 16], but"),
        ({"scales": lambda x: x[:, 8:]}, "q_proj.scales has the shape [4, 120], but"),
        ({"scales": torch.Tensor.flatten}, "q_proj.scales has the shape [512], but"),
        ({"scales": torch.Tensor.double}, "should be of f16 or bf16 or f32, not f64"),
        ({"qweight": torch.Tensor.flatten}, "q_proj.qweight has the shape [2048], but"),
        ({"qweight": lambda x: x[:0]}, "q_proj.qweight has the shape [0, 128], but"),
        ({"qweight": lambda x: x[:, 1:]}, "outputs are a multiple of 8"),
        ({"qweight": lambda x: x[4:], "g_idx": lambda x: x[32:]}, "has the shape [128, 96], but"),
        ({"weight": lambda _: torch.zeros(128, 128)}, "q_proj.weight in two forms"),
        ({"bias": lambda _: torch.ones(128)}, "q_proj.bias, which its settings give no use"),
    ],
)
def test_bad_tensors_are_refused_by_name(changed, edits, message):
    assert message in refusal("run", changed("v2", **edits), "Hi")


def test_scaled_activations_are_refused_by_name(changed):
    folder = changed("awq", **{"act.scales": lambda _: torch.ones(128)})
    assert "act.scales, by which AWQ divides an activation" in refusal("run", folder, "Hi")


def test_settings_that_do_not_fit_the_tensors(changed):
    folder = changed("awq", {"group_size": 64})
    assert "the 4-bit settings call for [5, 128]" in refusal("run", folder, "Hi")
    edit_json(folder / "config.json", drop=["quantization_config"])
    assert "qweight, but no settings for GPTQ or AWQ" in refusal("run", folder, "Hi")


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [Recipe("gptq", 64, order="own"), Recipe("gemm", 64)])
def test_real_weights(smollm2, tmp_path, recipe):
    packed, plain = write_four_bit(smollm2, tmp_path, recipe)
    assert [held.format for held in exact_matrices(packed, plain)].count("q5_0") == 7 * 30
    lands = ["France", "Japan", "Egypt", "Canada", "Spain", "India", "Italy", "China"]
    prompts = [f"The capital of {land} is" for land in lands]
    assert_greedy_like_transformers(packed, plain, prompts, 16)

    # On any prompt, a token that transformers would not choose must have been a near tie.
    prompt = "The history of the printing press begins"
    result = continuation(packed, prompt, *EXACT, "--temperature", "0", "--ignore-eos", "-n", 64)
    tokens = result["prompt_tokens"] + result["tokens"][:-1]
    rows = reference_logits(load_reference(plain), tokens)
    losses = rows[-64:].max(-1) - rows[-64:][range(64), result["tokens"]]
    divergence = mean_kl_divergence(rows, logits(packed, tokens))
    print(f"{np.count_nonzero(losses)} other tokens, by {losses.max():.3f}; KL {divergence:.4f}")
    assert np.count_nonzero(losses) <= 6
    assert losses.max() < 0.3
    assert divergence < 0.005
    shutil.rmtree(tmp_path)
