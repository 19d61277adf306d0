"""/predict, and a TGPT model beside it."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.server import Server, response_of, user
from support.zig_nn import CHARACTERS, TinyGpt, dense_outputs, random_layers, softmax, znn_bytes

LAYERS = random_layers([2, 5, 3], ["swiglu", "softmax"])
GPT = TinyGpt()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("zig")
    (made / "net.znn").write_bytes(znn_bytes(LAYERS))
    (made / "gpt.tgpt").write_bytes(GPT.bytes())
    return made


@pytest.fixture(scope="module")
def both(folder):
    with Server(folder / "net.znn", folder / "gpt.tgpt") as server:
        yield server


@pytest.mark.parametrize("rows", [1, 2, 1024])
def test_predictions_match_numpy(both, rows):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    reply = both.answer("/predict", input=x.ravel().tolist(), batch_size=rows if rows > 1 else None)
    np.testing.assert_allclose(reply["prediction"], dense_outputs(LAYERS, x).ravel(), atol=1e-5)
    assert reply["confidence"] == reply["prediction"][0]


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ('{"input": [1, 2], "batch_size": 0}', "invalid_batch_size", "from 1 to 1024"),
        ('{"input": [1, 2], "batch_size": 1025}', "invalid_batch_size", "from 1 to 1024"),
        ('{"input": [1, 2], "batch_size": 2}', "invalid_input_dimensions", "should have 4"),
        ('{"input": []}', "invalid_input_dimensions", "not 0"),
        ('{"input": [[1, 2]]}', "invalid_json", "flat"),
        ('{"input": [1, "2"]}', "invalid_json", "input[1]"),
        ('{"input": [1, 1e39]}', "invalid_json", "input[1]"),
        ("{}", "invalid_json", "input is missing"),
        ('{"input": [1,', "invalid_json", "JSON"),
        ('{"input": [1, 2], "batch": 1}', None, "batch is not a field"),
        ('{"input": [1, 2], "model": "gpt.tgpt"}', None, "a dense network"),
        ('{"input": [3e38, 3e38]}', None, "not finite"),
    ],
)
def test_bad_requests_are_refused_with_the_cause(both, body, code, cause):
    response = both.request("POST", "/predict", body)
    assert (response.status, response.json()["error"]["code"]) == (400, code)
    assert cause in response.json()["error"]["message"]


def test_it_is_behind_the_guards_and_needs_no_other_model(folder):
    with Server(folder / "net.znn", "--api-key", "k") as server:
        key = {"x-api-key": "k"}
        assert server.post("/predict?a=1", key, input=[1, 2]).status == 200
        assert server.post("/predict", input=[1, 2]).status == 401
        for header in ({"Origin": "http://other.invalid"}, {"Host": "other.invalid"}):
            assert server.post("/predict", key | header, input=[1, 2]).status == 403
        assert server.get("/predict", key).json()["error"]["code"] == "unsupported_method"
        assert server.get("/predicts", key).json()["error"]["code"] == "not_found"
        with server.connect() as connection:
            head = f"POST /predict HTTP/1.1\r\nx-api-key: k\r\nContent-Length: {1 << 30}\r\n\r\n"
            connection.sendall(head.encode())
            assert response_of(connection).json()["error"]["code"] == "request_body_too_large"
        for path in ("/tokenize", "/detokenize", "/v1/completions", "/v1/embeddings"):
            assert "for this route" in server.post(path, key, prompt="a").text
        assert 'route="/predict"' in server.get("/metrics", key).text


def test_both_are_listed(both):
    dense, gpt = both.get("/v1/models").json()["data"]
    assert (dense["task"], dense["inputs"], dense["outputs"]) == ("prediction", 2, 3)
    assert (gpt["max_model_len"], gpt["slides_context"]) == (10, True)
    assert "slides" in both.log()


def test_windows_slide_side_by_side(both):
    def complete(prompt):
        return both.answer("/v1/completions", prompt=prompt, temperature=0)["choices"][0]["text"]

    prompts = ["", "a", "a long prompt, " * 9, "a long prompt, " * 9 + "too", "a"]
    with ThreadPoolExecutor(len(prompts)) as pool:
        assert list(pool.map(complete, prompts)) == [GPT.greedy(p, 80)[0] for p in prompts]


def test_a_chat_is_a_transcript(both):
    reply = both.answer("/v1/chat/completions", messages=user("hi"), temperature=0)
    prompt = "user: hi\nassistant: "
    assert reply["usage"]["prompt_tokens"] == len(prompt)
    assert reply["choices"][0]["message"]["content"] == GPT.greedy(prompt, 80)[0]


def test_its_work_is_bounded(both):
    response = both.post("/v1/completions", prompt="a", max_tokens=4097)
    assert (response.status, response.json()["error"]["code"]) == (400, "request_limit_exceeded")
    assert both.post("/v1/completions", prompt="a" * 20, echo=True, logprobs=0).status == 400


def test_every_logit_of_the_zig_nn_file(test_data):
    case = json.loads((test_data / "zig-nn/expected.json").read_text())["tiny.tgpt"][0]
    prompts = [case["prompt"] + character for character in CHARACTERS]
    with Server(test_data / "zig-nn/tiny.tgpt") as server:
        reply = server.answer(
            "/v1/completions", prompt=prompts, max_tokens=0, echo=True, logprobs=0
        )
    found = [choice["logprobs"]["token_logprobs"][-1] for choice in reply["choices"]]
    np.testing.assert_allclose(found, np.log(softmax(np.array(case["logits"]))), atol=2e-5)
