"""sprat.ray on a cluster of two nodes, against the same model in this process."""

import json
import os
import subprocess
import sys
import tempfile

import pytest
from safetensors.numpy import load_file, save_file
from support import encoders
from support.package import FOLDER, documented_python
from support.program import ROOT, TEST_DEVICE, exchange

import sprat

PROMPTS = [f"Story {index}: " + "once " * (index % 7) for index in range(96)]
SAMPLED = {"max_tokens": 24, "temperature": 0.9, "seed": 5, "logprobs": True}
# A node has five, so it has room for only one such actor.
ONE_ON_EACH_NODE = {"actors": 2, "num_cpus": 3, "batch_size": 4}


class JobError(Exception):
    pass


@pytest.fixture(scope="module")
def cluster(ray_packages):
    """A function that calls one of support/ray_cluster.py."""
    program = [sys.executable, "-P", ROOT / "tests/support/ray_cluster.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    # The path of a socket is limited, and pytest's own folders are deep.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
        paths = {"PYTHONPATH": f"{FOLDER}{os.pathsep}{ray_packages}", "RAY_TMPDIR": scratch}
        with subprocess.Popen(program, env=os.environ | paths, cwd=scratch, **pipes) as process:

            def call(name, **keywords):
                answer = exchange(process, json.loads(json.dumps([name, keywords], default=str)))
                if "failure" in answer:
                    raise JobError(answer["failure"])
                return answer["result"]

            yield call


def columns_of(completion):
    return {
        "generated_text": completion.text,
        "generated_token_ids": completion.tokens,
        "finish_reason": completion.finish_reason,
        "prompt_tokens": completion.prompt_tokens,
        "logprobs": completion.logprobs,
        "error": None,
    }


def expected_rows(model, prompts, options):
    completions = sprat.load(model).generate(prompts, **options)
    return [
        {"id": index, "input": prompt, **columns_of(completion)}
        for index, (prompt, completion) in enumerate(zip(prompts, completions, strict=True))
    ]


def test_only_the_stages_are_public():
    names = vars(sprat.ray).items()
    ours = {name for name, each in names if getattr(each, "__module__", "").startswith("sprat")}
    assert ours == {*sprat.ray.__all__} == {"chat", "embed", "generate"}


def test_without_ray_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(ImportError, match=r"needs Ray Data .* pip install 'sprat\[ray\]'$"):
        sprat.ray.generate([], "builtin")


@pytest.mark.slow
def test_generation_has_the_bits_of_one_process_and_bad_rows_have_errors(cluster, tiny_llama):
    bad = {1: None, 2: "long " * 100, 8: None, 9: None, 10: None, 11: None}  # one block is all bad
    values = [bad.get(index, prompt) for index, prompt in enumerate(PROMPTS[:32])]
    options = SAMPLED | ONE_ON_EACH_NODE
    rows = cluster("run_stage", stage="generate", model=tiny_llama, values=values, options=options)

    expected = expected_rows(tiny_llama, PROMPTS[:32], SAMPLED)
    assert len({tuple(row["logprobs"]) for row in expected}) == 32
    for index, value in bad.items():
        assert ("not None" if value is None else "500 tokens") in rows[index]["error"]
        nulls = dict.fromkeys(expected[index])
        expected[index] = nulls | {"id": index, "input": value, "error": rows[index]["error"]}
    assert rows == expected


@pytest.mark.slow
def test_prompts_may_be_token_ids(cluster, tiny_llama):
    values = [[5, 6, 7], [], [5, None], [100_000]]
    stage = {"stage": "generate", "model": tiny_llama, "values": values}
    good, *bad = cluster("run_stage", **stage, options=SAMPLED)
    assert [good] == expected_rows(tiny_llama, values[:1], SAMPLED)
    for row, cause in zip(bad, ("has no tokens", "not None", "100000"), strict=True):
        assert cause in row["error"]


@pytest.mark.slow
@pytest.mark.parametrize(("stage", "options"), [("generate", {"max_tokens": 1}), ("embed", {})])
def test_a_row_that_gives_nan_fails_alone(cluster, llama_copy, stage, options):
    weights = load_file(llama_copy / "model.safetensors")
    weights["model.embed_tokens.weight"][sprat.load(llama_copy).tokenize("~")] = float("nan")
    save_file(weights, llama_copy / "model.safetensors")
    settings = {"model": llama_copy, "options": options | {"load": {"quant": "none"}}}
    rows = cluster("run_stage", stage=stage, values=["ab", "a~b", "cd"], **settings)
    assert ["nan" in (row["error"] or "").lower() for row in rows] == [False, True, False]
    assert rows[0]["error"] is rows[2]["error"] is None


@pytest.mark.slow
def test_a_killed_actor_changes_no_bit(cluster, roomy_llama):
    lengthy = SAMPLED | {"max_tokens": 1000, "ignore_eos": True}
    stage = {"stage": "generate", "model": roomy_llama, "values": PROMPTS}
    outcome = cluster("run_stage_and_kill_an_actor", **stage, options=lengthy | ONE_ON_EACH_NODE)
    assert (outcome["nodes"], outcome["restarts"]) == (2, 1)
    assert outcome["rows"] == expected_rows(roomy_llama, PROMPTS, lengthy)


@pytest.mark.slow
def test_embeddings_have_the_bits_of_one_process(cluster, tmp_path):
    folder = encoders.save_encoder(tmp_path / "embedder", "bert")
    encoders.write_files(folder, encoders.sentence_files("Normalize"))
    texts = [f"the fish {'water ' * (index % 5)}{chr(97 + index)}" for index in range(24)]
    values = [{3: None, 6: "fish " * 5000}.get(index, text) for index, text in enumerate(texts)]
    options = ONE_ON_EACH_NODE | {"prefix": "bert_"}
    rows = cluster("run_stage", stage="embed", model=folder, values=values, options=options)

    expected = sprat.load(folder).embed(texts).tolist()
    expected[3] = expected[6] = None
    assert [row["bert_embedding"] for row in rows] == expected
    errors = {row["id"]: row["bert_error"] for row in rows if row["bert_error"] is not None}
    assert errors.keys() == {3, 6}
    assert errors[3] == "input should be a string, not None"
    assert "5002 tokens" in errors[6]


@pytest.mark.slow
def test_chats_give_their_thinking_and_calls(cluster, calling_model, templates):
    load = {"template": templates / "Qwen-Qwen3-0.6B.jinja"}
    options = {"tools": [{"name": "weather", "parameters": {"type": "object"}}], "temperature": 0}
    values = [[{"role": role, "content": "Hi"}] for role in ("user", "nobody")] + [[]]
    stage = {"stage": "chat", "model": calling_model, "values": values}
    good, *bad = cluster("run_stage", **stage, options=options | {"load": load})

    reply = sprat.load(calling_model, **load).chat(values[0], **options)
    calls = [{"name": call.name, "arguments": call.arguments_json} for call in reply.tool_calls]
    assert len(calls) == 2
    more = {"reasoning": reply.reasoning, "tool_calls": calls, "id": 0, "input": values[0]}
    assert good | {"logprobs": None} == columns_of(reply) | more
    assert "'nobody'" in bad[0]["error"]
    assert "message" in bad[1]["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        [{"city": "Oslo", "on": [{"day": 1}, None]}, {"zone": "CET", "on": [{"week": 2}]}],
        ['{"city": null}', '{"zone": "CET"}'],
    ],
)
def test_a_chat_gains_no_field_from_another_row(cluster, roomy_llama, templates, arguments):
    def chat_with(each):
        call = {"type": "function", "function": {"name": "look", "arguments": each}}
        return [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": "Rain"},
        ]

    load, values = {"template": templates / "Qwen-Qwen3-0.6B.jinja"}, [*map(chat_with, arguments)]
    stage = {"stage": "chat", "model": roomy_llama, "values": values}
    rows = cluster("run_stage", **stage, options={"max_tokens": 1, "load": load})
    model = sprat.load(roomy_llama, **load)
    expected = [model.chat(messages, max_tokens=1).prompt_tokens for messages in values]
    assert [row["prompt_tokens"] for row in rows] == expected


@pytest.mark.slow
def test_an_actor_computes_on_what_it_was_given(cluster, tiny_llama):
    def found(load=None, **resources):
        card = {"env_vars": {"SPRAT_DEVICE": TEST_DEVICE}}
        asked = {"model": tiny_llama, "load": load or {}, "runtime_env": card}
        return cluster("threads_and_device", **asked, **resources)

    assert found(num_cpus=5) == [5, "cpu"]
    assert found(num_cpus=0.5, num_gpus=0.5) == [1, f"{TEST_DEVICE}:0"]
    assert found({"threads": 3}, num_cpus=1) == [3, "cpu"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_token": 3}, "TypeError: .* did you mean max_tokens"),
        ({"load": {"quants": "q4_0"}}, "TypeError: load has 'quants'"),
        ({"num_gpus": 2}, "ArgumentError: num_gpus should be from 0 to 1"),
        ({"actors": 0}, "ArgumentError: actors should be at least 1"),
        ({"ray_options": {"num_cpus": 2}}, "ArgumentError: ray_options cannot set num_cpus"),
        ({"temperature": -1}, "ArgumentError: .*temperature"),
        ({"load": {"lora": "/absent"}}, "Error: .*/absent"),
        ({"num_gpus": 1}, "the actor has a GPU, but .* on the CPU"),
        ({"column": "text"}, "the dataset has no column 'text', only id, input"),
    ],
)
def test_what_no_row_is_to_blame_for_fails_the_job(cluster, tiny_llama, options, cause):
    with pytest.raises(JobError, match=cause):
        cluster("run_stage", stage="generate", model=tiny_llama, values=["Hi"], options=options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "value", "arrow_type", "cause"),
    [
        ("generate", 7, "int64()", "strings or lists of token ids, not int64"),
        ("generate", ["Hi"], None, "strings or lists of token ids, not list<item: string>"),
        ("chat", "Hi", "binary()", "strings or lists of messages, not binary"),
        ("embed", 86_400_000 * 10**7, "date64()", "strings, not date64"),  # too late for Python
    ],
)
def test_a_column_of_the_wrong_type_fails_the_job(
    cluster, calling_model, templates, stage, value, arrow_type, cause
):
    options = {"load": {"template": templates / "Qwen-Qwen3-0.6B.jinja"}}
    column = {"values": [value], "arrow_type": arrow_type}
    with pytest.raises(JobError, match=f"the column 'input' should hold {cause}"):
        cluster("run_stage", stage=stage, model=calling_model, options=options, **column)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("value", "arrow_type"),
    [
        ("Hi", "dictionary(int32(), large_string())"),
        ([5, 6], "list_(uint16(), 2)"),
        (None, None),
    ],
)
def test_a_column_may_be_stored_in_other_ways(cluster, tiny_llama, value, arrow_type):
    stage = {"stage": "generate", "model": tiny_llama, "options": {"max_tokens": 1}}
    [row] = cluster("run_stage", **stage, values=[value], arrow_type=arrow_type)
    assert row["prompt_tokens"] == (2 if value else None)


@pytest.mark.slow
def test_no_column_is_overwritten(cluster, tiny_llama):
    stage = {"stage": "embed", "model": tiny_llama, "values": ["Hi"], "options": {}}
    with pytest.raises(JobError, match="has a column 'error' already; give a prefix"):
        cluster("run_stage", **stage, column="error")


@pytest.mark.slow
def test_the_examples_of_the_docs_run(cluster, smollm2, hub_folder):
    hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    questions = ["Why is the sea salty?", None, "What is a sprat?"]
    lines = (json.dumps({"question": question}) + "\n" for question in questions)
    code, files = "\n".join(documented_python("cluster.md")), {"questions.jsonl": "".join(lines)}
    replies, vectors = cluster("run_code", code=code, files=files, results=["answers", "vectors"])

    answers = {row["question"]: row for row in replies}
    assert answers.keys() == {*questions}
    assert answers[None]["error"]
    reply = sprat.load(smollm2).chat(questions[0], max_tokens=64, temperature=0)
    assert answers[questions[0]]["generated_text"] == reply.text
    assert [len(row["answer_embedding"]) for row in vectors] == [384, 384]
