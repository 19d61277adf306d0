import json

import pytest
from support.models import edit_json, load_reference
from support.program import output, refusal


def test_bench_reports_both_rates(tiny_llama):
    arguments = ["--prompt", "40", "--generate", "8", "--depth", "33", "--sequences", "3"]
    result = json.loads(output("bench", tiny_llama, *arguments, "--json"))
    assert result["prefill_tps"] > 0
    assert result["decode_tps"] > 0
    weights = (2 * (2 * 64 + 2 * 32 + 3 * 96) + 272) * 64 * 34 / 32
    step_bytes = weights + 3 * 256 * (33 + 4)
    bytes_a_second = result["bandwidth_share"] * result["read_gbps"] * 1e9
    assert bytes_a_second == pytest.approx(result["decode_tps"] / 3 * step_bytes, rel=1e-4)
    # Each sequence: the depth once, then a warm-up and three runs of each kind.
    assert result["evaluated_tokens"] == 3 * (33 + 4 * 40 + 1 + 3 * 8)
    assert json.loads(output("bench", tiny_llama, "--prompt", "0", "--json"))["prefill_tps"] is None
    assert "context of 512 tokens, not 128" in refusal("bench", tiny_llama)


def inspect(model, **options):
    return json.loads(output("inspect", model, "--json", **options))


def test_inspect_describes_a_model(tiny_llama):
    found = inspect(tiny_llama)
    assert found["parameters"] == load_reference(tiny_llama).num_parameters()
    assert found["architecture"] == "llama"
    assert found["formats"] == {"f32": 21}
    assert found["context"] == 128
    assert found["rope"] == {"type": "default", "theta": 10000}
    assert found["end_tokens"] == [257]
    assert found["memory"]["cache_per_token"] == 2 * 2 * 2 * 16 * 2
    assert found["unsupported"] == []
    assert "257 <|end|>" in output("inspect", tiny_llama)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({"model_type": "mamba"}, "'mamba'"), ({"num_hidden_layers": 1}, "model.layers.1.")],
)
def test_inspect_lists_everything_that_cannot_run(llama_copy, changes, problem):
    edit_json(llama_copy / "config.json", **changes)
    (llama_copy / "chat_template.jinja").write_text("{% include 'other' %}")
    found = inspect(llama_copy)
    assert problem in found["unsupported"][0]
    assert "include" in found["unsupported"][1]
    assert found["formats"] == {"f32": 21}


@pytest.mark.parametrize("value", ["0.7", -1])
def test_a_bad_sampling_default_is_named_with_its_file(llama_copy, value):
    edit_json(llama_copy / "generation_config.json", temperature=value)
    (problem,) = inspect(llama_copy)["unsupported"]
    assert "generation_config.json: temperature should be" in problem
    assert problem in refusal("run", llama_copy, "hi")


def test_inspect_needs_no_weights(llama_copy):
    (llama_copy / "model.safetensors").unlink()
    found = inspect(llama_copy)
    assert found["context"] == 128
    assert ["model.safetensors" in problem for problem in found["unsupported"]] == [True]


def test_inspect_downloads_no_weights(smollm2, tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    assert inspect(name, env={"HF_HUB_CACHE": tmp_path}) == inspect(name)
    assert sum(path.lstat().st_size for path in tmp_path.rglob("*")) < 10**7
