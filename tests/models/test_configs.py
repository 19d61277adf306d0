"""config.json as people really have it, for every family."""

import json
import shutil

import numpy as np
import pytest
from support.families import FAMILIES
from support.family_models import TOKENS
from support.models import edit_json, logits
from support.program import output, refusal


def as_floats(value):
    if isinstance(value, dict):
        return {key: as_floats(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_floats(item) for item in value]
    return float(value) if type(value) is int else value


def as_transformers_4_wrote_it(settings, family):
    """Gemma 4 came after it, and has only the new spelling."""
    settings = dict(settings)
    settings["torch_dtype"] = settings.pop("dtype", None)
    if settings["model_type"].startswith("gemma4"):
        return settings
    rope = settings.pop("rope_parameters")
    if "full_attention" in rope:
        settings["rope_local_base_freq"] = rope["sliding_attention"]["rope_theta"]
        rope = rope["full_attention"]
    for key in ("rope_theta", "partial_rotary_factor"):
        if key in rope:
            settings[key] = rope.pop(key)
    rope["type"] = rope.pop("rope_type").replace("longrope", "su")
    settings["rope_scaling"] = None if rope["type"] == "default" else rope
    if "layer_types" not in family.settings:
        settings.pop("layer_types", None)  # the family's own rule gives the same
    if settings["model_type"] == "qwen3_moe":
        settings["num_experts"] = settings.pop("num_local_experts")
    return settings


@pytest.mark.parametrize("name", FAMILIES)
def test_an_old_and_untidy_config_gives_the_same_bits(saved, tmp_path, name):
    folder = shutil.copytree(saved(name)[0], tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    text = as_transformers_4_wrote_it(config.get("text_config", config), FAMILIES[name])
    text = {"quantization_config": None, "mlp_bias": None, "head_dim": None} | text
    config = config | {"text_config": text} if "text_config" in config else text
    written = "\ufeff" + json.dumps(as_floats(config), indent="\t") + "\n"
    (folder / "config.json").write_bytes(written.replace("\n", "\r\n").encode())
    np.testing.assert_array_equal(logits(folder, TOKENS), logits(saved(name)[0], TOKENS))


def test_yarn_as_a_model_card_adds_it_lengthens_the_context(llama_copy):
    asked = ["run", llama_copy, "hi", "--raw", "-n", "1", "--context"]
    yarn = {"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}
    edit_json(llama_copy / "config.json", rope_scaling=yarn)
    output(*asked, "512")
    assert "longer than the model's 512" in refusal(*asked, "513")


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("deepseek_v2", "scoring_func", "sigmoid"),
        ("deepseek_v3", "scoring_func", "softmax"),
        ("deepseek_v3", "topk_method", "greedy"),
    ],
)
def test_routing_that_is_not_applied_is_refused(saved, tmp_path, name, key, value):
    folder = shutil.copytree(saved(name)[0], tmp_path / "model")
    edit_json(folder / "config.json", **{key: value})
    assert key in refusal("run", folder, "hi")


def test_inspect_says_how_to_convert_a_pickle(llama_copy):
    (llama_copy / "model.safetensors").rename(llama_copy / "pytorch_model.bin")
    assert "save_pretrained" in refusal("inspect", llama_copy)


def test_suppressed_tokens_are_never_chosen(llama_copy):
    def chosen(model):
        greedy = ["--temperature", "0", "--ignore-eos", "-n", "30"]
        return set(json.loads(output("run", model, "hi", "--raw", "--json", *greedy))["tokens"])

    favourites = chosen(llama_copy)
    edit_json(llama_copy / "generation_config.json", suppress_tokens=sorted(favourites))
    output("quantize", llama_copy, llama_copy / "m.gguf", "--type", "f32")
    assert not favourites & (chosen(llama_copy) | chosen(llama_copy / "m.gguf"))
