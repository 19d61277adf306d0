"""GPTQ and AWQ on the Hub: what is fetched, and what is refused before the weights are."""

import json

import pytest
from support.four_bit import Recipe, write_four_bit
from support.models import continuation
from support.program import output, refusal
from support.repositories import contents

GREEDY = ("--temperature", "0", "-n", "4")


@pytest.mark.parametrize(
    "recipe",
    [Recipe(order="own", early=True), Recipe(symmetric=True), Recipe("gemm", early=True)],
)
def test_inspect_needs_only_headers_and_run_fetches_the_rest(hub, tiny_llama, tmp_path, recipe):
    packed, _ = write_four_bit(tiny_llama, tmp_path, recipe)
    hub.publish("acme/small", contents(packed))
    remote, local, floats = (
        json.loads(output("inspect", name, "--json")) for name in ("acme/small", packed, tiny_llama)
    )
    assert not list(hub.cache.glob("*/snapshots/*/*.safetensors"))
    assert remote["memory"] == local["memory"]
    assert remote["parameters"] == floats["parameters"]

    assert continuation("acme/small", "Hi", *GREEDY) == continuation(packed, "Hi", *GREEDY)
    assert "safetensors" in output("list")


def test_a_lone_file_of_any_name_stands_for_its_folder(tiny_llama, tmp_path):
    packed, _ = write_four_bit(tiny_llama, tmp_path, Recipe(early=True))
    [path] = packed.glob("*.safetensors")
    assert continuation(path, "Hi", *GREEDY) == continuation(packed, "Hi", *GREEDY)
    (packed / "other.safetensors").write_bytes(path.read_bytes())
    assert "has no model.safetensors" in refusal("run", packed, "Hi")


GPTQ = {"quant_method": "gptq", "bits": 4}
AWQ = {"quant_method": "awq", "bits": 4}


@pytest.mark.parametrize(
    ("stated", "files", "message"),
    [
        (GPTQ | {"bits": 8}, {}, "quantization_config.bits is 8, and sprat supports only 4"),
        (GPTQ | {"dynamic": {"+:.*mlp.*": {"bits": 3}}}, {}, "bits is 3"),
        (GPTQ | {"checkpoint_format": "marlin"}, {}, 'checkpoint_format is "marlin"'),
        (GPTQ | {"format": "bitblas"}, {}, 'format is "bitblas"'),
        (GPTQ | {"pack_dtype": "int16"}, {}, 'pack_dtype is "int16"'),
        (GPTQ | {"group_size": 0}, {}, "group_size should be from 1"),
        (GPTQ, {"quantize_config.json": {"is_marlin_format": True}}, "is_marlin_format is true"),
        (None, {"quantize_config.json": {"bits": 3}}, "quantize_config.json: bits is 3"),
        (AWQ | {"version": "gemv_fast"}, {}, 'version is "gemv_fast"'),
        (AWQ | {"backend": "llm-awq"}, {}, 'backend is "llm-awq"'),
        (AWQ | {"zero_point": False}, {}, "zero_point is false"),
        (None, {"quant_config.json": {"w_bit": 4, "version": "GEMV"}}, 'version is "GEMV"'),
        ({"quant_method": "bitsandbytes"}, {}, "asks for bitsandbytes weights"),
        ({"bits": 4, "group_size": 64}, {}, "asks for quantised weights"),
    ],
)
def test_other_kinds_are_refused_before_their_weights(hub, tiny_llama, stated, files, message):
    model = contents(tiny_llama)
    config = json.loads(model["config.json"]) | {"quantization_config": stated}
    for name, settings in (files | {"config.json": config}).items():
        model[name] = json.dumps(settings).encode()
    hub.publish("acme/other", model)
    assert message in refusal("run", "acme/other", "Hi")
    assert not hub.downloads(".safetensors")
