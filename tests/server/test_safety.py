"""Who may call the server, its limits, and how it starts and stops."""

import base64
import json
import signal
import time
from pathlib import Path

import pytest
from support.encoders import save_cross_encoder
from support.program import refusal
from support.server import Server, response_of, user

TEXT = "/v1/completions"
ENDLESS = {"prompt": "Hi", "max_tokens": 99_000, "ignore_eos": True}


def test_it_listens_on_loopback(tiny):
    assert tiny.url == f"http://127.0.0.1:{tiny.port}"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_other_sites_are_kept_out(tiny, headers, status):
    assert tiny.post(TEXT, headers, prompt="Hi").status == status


def test_named_hosts_and_origins_are_let_in(tiny_llama):
    origin = "https://app.example"
    options = ["--allow-host", "llm.example", "--allow-origin", f"{origin}/", "--api-key", "k"]
    with Server(tiny_llama, *options) as server:
        headers = {"Host": "LLM.example:80", "Origin": origin}
        asked = headers | {"Access-Control-Request-Headers": "x-api-key"}
        preflight = server.request("OPTIONS", TEXT, headers=asked)
        assert preflight.headers["Access-Control-Allow-Headers"] == "x-api-key"
        response = server.post(TEXT, headers | {"x-api-key": "k"}, prompt="Hi", stream=True)
        assert (response.status, response.headers["Access-Control-Allow-Origin"]) == (200, origin)


def test_a_key_covers_every_route_but_health(tiny_llama):
    basic = "Basic " + base64.b64encode(b"anyone:s3:cret").decode()
    with Server(tiny_llama, env={"SPRAT_API_KEY": "s3:cret"}) as server:
        assert server.get("/health").status == 200
        for path in ("/", "/metrics", "/v1/models", "/nowhere"):
            assert server.get(path).status == 401
        for wrong in ("Bearer s3:cre", "Bearer s3:crets", "Bearer ", "s3:cret", "Basic !"):
            assert server.post(TEXT, {"Authorization": wrong}, prompt="Hi").status == 401
        for right in (
            {"Authorization": "Bearer s3:cret"},
            {"x-api-key": "s3:cret"},
            {"Authorization": basic},
        ):
            assert server.post(TEXT, right, prompt="Hi").status == 200
        assert server.post("/v1/messages").json()["error"]["type"] == "authentication_error"
        assert "cret" not in server.log()


def test_sizes_are_limited(tiny):
    assert tiny.post(TEXT, prompt="x" * (17 << 20)).status == 413
    assert tiny.request("POST", TEXT, iter([b" " * (1 << 20)] * 17)).status == 413
    assert tiny.request("POST", TEXT, "[" * 1_000_000).status == 413
    assert tiny.post(TEXT, metadata=dict.fromkeys(range(5000))).status == 413
    assert tiny.get("/health", {"Cookie": "x" * 40_000}).status == 431
    assert tiny.post(TEXT, prompt="Hi").status == 200


def test_json_is_read_whole_up_to_its_limits(tiny):
    def status(metadata):
        return tiny.post(TEXT, prompt="Hi", max_tokens=1, metadata=metadata).status

    assert [status(dict.fromkeys(range(width))) for width in (4096, 4097)] == [200, 413]
    assert [status(json.loads("[" * depth + "]" * depth)) for depth in (63, 64)] == [200, 413]
    assert status([dict.fromkeys(range(4096))] * 100) == 200
    twice = tiny.request("POST", "/tokenize", '{"prompt": "a", "prompt": "zq"}')
    assert twice.json() == tiny.answer("/tokenize", prompt="zq")


def test_a_small_request_cannot_multiply_into_a_huge_one(tiny, tmp_path):
    def refused(response):
        assert response.status == 400
        return response.json()["error"]["message"]

    scored = {"prompt": [[1] * 120] * 2048, "echo": True, "logprobs": 20, "max_tokens": 0}
    generated = {"prompt": [[1]] * 16, "n": 128, "max_tokens": 25, "ignore_eos": True}
    for fields in ({**scored, "stream": True}, {**generated, "logprobs": 20}):
        assert "at most 1048576 log-probabilities" in refused(tiny.post(TEXT, **fields))
    assert "cache_salt" in refused(tiny.post(TEXT, prompt="Hi", cache_salt="x" * 1025))
    long, many = "a " * 5000, ["a"] * 2048
    assert "suffix goes with each" in refused(tiny.post(TEXT, prompt=many, suffix=long))
    with Server(save_cross_encoder(tmp_path / "reranker", "bert")) as server:
        ranked = server.post("/v1/rerank", query=long, documents=many, truncate=True)
        assert "query goes with each" in refused(ranked)


def test_http_as_clients_speak_it(tiny):
    assert (tiny.get(TEXT).status, tiny.post("/chat/completions").status) == (405, 404)
    body = json.dumps({"prompt": "Hi", "stream": True}).encode()
    head = f"POST {TEXT}?x=1 HTTP/1.1\r\nContent-Length: {len(body)}\r\n".encode()
    with tiny.connect() as connection:
        connection.sendall(head + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        old = head.replace(b"1.1", b"1.0")
        connection.sendall(body + b"HEAD /health HTTP/1.1\r\n\r\n" + old + b"\r\n" + body)
        with connection.makefile("rb") as stream:
            received = stream.read()
    assert received.count(b" 200 OK\r\n") == 3
    assert b'"ok"' not in received
    assert received.endswith(b"data: [DONE]\n\n")
    with tiny.connect() as connection:
        connection.sendall(b"\x16\x03\x01 not HTTP\r\n\r\n")
        assert response_of(connection).status == 400


def test_a_full_queue_is_429(roomy_llama):
    with Server(roomy_llama, "--queue", 2, "--parallel", 1) as server:
        with server.begin(TEXT, **ENDLESS), server.begin(TEXT, **ENDLESS):
            server.wait_until(requests_open=2)
            response = server.post(TEXT, prompt="Hi")
            assert (response.status, response.headers["Retry-After"]) == (429, "1")
            assert server.get("/health").status == 200
        server.wait_until(requests_open=0)
        assert server.post(TEXT, prompt="Hi").status == 200


def test_a_waiting_stream_gets_real_events(roomy_llama):
    with Server(roomy_llama, "--parallel", 1) as server, server.begin(TEXT, **ENDLESS, n=100):
        server.wait_until(choices_running=1)
        with server.begin(
            "/v1/messages", messages=user("Hi"), max_tokens=1, stream=True
        ) as waiting:
            received = b""
            while b"event: ping" not in received:
                received += (more := waiting.recv(4096))
                assert more
    assert b"message_stop" not in received


def test_sigterm_lets_running_requests_finish(roomy_llama):
    with Server(roomy_llama) as server, server.connect() as idle:
        with server.begin(TEXT, **ENDLESS | {"max_tokens": 4000}) as running:
            server.wait_until(choices_running=1)
            server.process.terminate()
            assert idle.recv(1) == b""
            with pytest.raises(ConnectionRefusedError):
                server.connect()
            assert response_of(running).json()["usage"]["completion_tokens"] == 4000
        assert server.process.wait(60) == 0


def test_a_second_signal_stops_at_once(roomy_llama):
    server = Server(roomy_llama)
    with server.process, server.connect() as idle, server.begin(TEXT, **ENDLESS):
        server.wait_until(choices_running=1)
        server.process.send_signal(signal.SIGINT)
        assert idle.recv(1) == b""
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == -signal.SIGINT


def test_prompts_are_never_logged(tiny):
    tiny.post(TEXT, prompt="hush")
    tiny.post(TEXT, prompt="hush", temperature="hush")
    tiny.request("POST", TEXT, '{"prompt": "hush')
    tiny.get("/hush")
    assert "200 /v1/completions" in tiny.log()
    assert "hush" not in tiny.log()


def test_an_idle_server_never_wakes(tiny):
    def switches():
        tasks = Path(f"/proc/{tiny.process.pid}/task").glob("*/status")
        stat = Path(f"/proc/{tiny.process.pid}/stat").read_text().split()
        return stat[13:15], [
            x for task in tasks for x in task.read_text().split("\n") if "ctxt" in x
        ]

    tiny.answer(TEXT, prompt="Hi")
    time.sleep(0.5)
    before = switches()
    time.sleep(1)
    assert switches() == before


def test_faults_are_named_at_the_start(tiny, tiny_llama, tmp_path):
    assert "Address already in use" in refusal("serve", tiny_llama, "--port", tiny.port)
    assert "both be called" in refusal("serve", tiny_llama, tiny_llama, "--port", 0)
    assert "API key" in refusal("serve", tiny_llama, "--api-key", "a b")
    (template := tmp_path / "broken.jinja").write_text("{% if %}")
    assert "broken.jinja" in refusal("serve", tiny_llama, "--port", 0, "--template", template)
