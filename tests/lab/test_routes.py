"""The routes behind the lab's page."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest
from support.lab import events, experiments
from support.program import refusal
from support.server import Server, response_of

NAME = "binary-classification"
BRIEF = {"steps": 3, "rate": 0.01, "seed": 7}
LONG = {"steps": 5000}


def serve(*flags, env=None):
    return Server("--threads", 1, *flags, env=env, subcommand="lab")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with serve(env={"SPRAT_CACHE": str(tmp_path_factory.mktemp("cache"))}) as server:
        yield server


def start(lab, parameters, name=NAME):
    response = lab.post("/api/runs", experiment=name, parameters=parameters)
    assert response.status == 202, response.text
    return f"/api/runs/{response.json()['id']}"


def follow(lab, run):
    """Returns a socket on which the stream has begun."""
    connection = lab.connect()
    connection.sendall(f"GET {run}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    connection.recv(1, socket.MSG_PEEK)
    return connection


def child_of(lab):
    pid = lab.process.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(child)


def fault(response):
    return response.status, response.json()["error"]["code"]


def test_the_declarations_are_offered(lab):
    offered = {each["id"]: each for each in lab.get("/api/experiments").json()}
    assert list(offered) == list(experiments())
    for name, declared in experiments().items():
        assert offered[name]["parameters"][:-1] == declared["parameters"]
        assert offered[name]["parameters"][-1]["name"] == "seed"
    assert (offered[NAME]["backends"], offered[NAME]["lack"]) == (["cpu"], None)
    assert "sprat lab data mnist" in offered["mnist"]["lack"]
    assert offered["node-classification"]["lack"] is None  # it can make up a graph
    capabilities = lab.get("/api/capabilities").json()
    assert (capabilities["backends"][0], capabilities["active_run"]) == ("cpu", None)


def test_a_run_gives_the_commands_events_and_replays_them(lab):
    run = start(lab, BRIEF)
    response = lab.get(f"{run}/events")
    streamed = response.events()
    assert [each["seq"] for each in streamed] == list(range(1, len(streamed) + 1))
    assert {f"/api/runs/{each['run_id']}" for each in streamed} == {run}
    assert response.text.startswith("id: 1\nevent: run_status\ndata: {")

    status, printed = events(NAME, *(f"--{name}={value}" for name, value in BRIEF.items()))
    assert [each["type"] for each in streamed[1:]] == [each["type"] for each in printed]
    assert [each["data"] for each in streamed[2:-1]] == [each["data"] for each in printed[1:-1]]
    assert (status, streamed[-1]["type"]) == (1, "run_completed")
    assert not streamed[-1]["data"]["passed"]

    assert lab.get(f"{run}/events", {"Last-Event-ID": "4"}).events() == streamed[4:]
    assert lab.get(f"{run}/events", {"Last-Event-ID": "999"}).events() == []
    for bad in ("x", "-1", "1.5", "9" * 30):
        assert fault(lab.get(f"{run}/events", {"Last-Event-ID": bad})) == (400, "invalid_event_id")
    assert lab.request("DELETE", run).status == 204
    assert lab.get(f"{run}/events").events() == streamed


def test_one_runs_at_a_time_until_it_is_cancelled(lab):
    run = start(lab, LONG)
    child = child_of(lab)
    assert lab.get("/api/capabilities").json()["active_run"]["experiment"] == NAME
    assert fault(lab.post("/api/runs", experiment=NAME)) == (409, "run_busy")
    follow(lab, run).close()
    with follow(lab, run) as connection:
        assert lab.request("DELETE", run).status == 204
        last = response_of(connection).events()[-1]
    assert (last["type"], last["data"]["cancelled"]) == ("run_failed", True)
    assert not Path(f"/proc/{child}").exists()


def test_a_run_that_dies_or_refuses_has_failed(lab):
    run = start(lab, LONG)
    os.kill(child_of(lab), signal.SIGKILL)
    last = lab.get(f"{run}/events").events()[-1]
    assert last["data"] == {"message": "the run was ended by a signal: Killed", "cancelled": False}
    last = lab.get(f"{start(lab, {}, 'mnist')}/events").events()[-1]
    assert last["type"] == "run_failed"
    assert last["data"]["message"].startswith("cannot run mnist: it needs data")


def test_stopping_the_server_ends_its_run():
    with serve() as lab:
        connection = follow(lab, start(lab, LONG))
        child = child_of(lab)
        lab.process.terminate()
        with connection:
            assert response_of(connection).events()[-1]["data"]["cancelled"]
        lab.process.wait(60)
    assert not Path(f"/proc/{child}").exists()


def test_old_runs_are_forgotten(lab):
    runs = []
    for _ in range(33):
        runs.append(start(lab, LONG))
        assert lab.request("DELETE", runs[-1]).status == 204
    assert fault(lab.get(f"{runs[0]}/events")) == (404, "run_not_found")
    assert lab.get(f"{runs[1]}/events").status == 200


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ({"experiment": "all"}, 404, "unknown_experiment"),
        ({"experiment": 3}, 400, "invalid_request"),
        ({"data": "folder"}, 400, "invalid_request"),
        ({"backend": "cuda"}, 400, "unsupported_backend"),
        ({"parameters": []}, 400, "invalid_parameters"),
        ({"parameters": {"data": 1}}, 400, "invalid_parameters"),
        ({"parameters": {"steps": 0}}, 400, "invalid_parameters"),
        ({"parameters": {"steps": 5001}}, 400, "invalid_parameters"),
        ({"parameters": {"steps": 1.5}}, 400, "invalid_parameters"),
        ({"parameters": {"rate": "0.1"}}, 400, "invalid_parameters"),
        ({"parameters": {"seed": 2**32}}, 400, "invalid_parameters"),
        ({"backend": "x" * 65536}, 413, "request_body_too_large"),
    ],
)
def test_a_bad_order_is_refused(lab, body, status, code):
    assert fault(lab.post("/api/runs", **{"experiment": NAME} | body)) == (status, code)


def test_other_requests_are_refused(lab):
    assert fault(lab.request("POST", "/api/runs", "{")) == (400, "invalid_request")
    assert fault(lab.get("/api/runs")) == (405, "unsupported_method")
    for path in ("/x", "/page/absent.js", "/page/"):
        assert fault(lab.get(path)) == (404, "not_found")
    for path in ("/api/runs/x/events", "/api/runs/events", "/api/runs//events"):
        assert fault(lab.get(path)) == (404, "run_not_found")
    assert fault(lab.request("DELETE", "/api/runs/x")) == (404, "run_not_found")
    order = json.dumps({"experiment": NAME})
    for headers in ({"Origin": "http://other.test"}, {"Host": "other.test"}):
        response = lab.request("POST", "/api/runs", order, headers)
        assert fault(response) == (403, "cross_origin_request")
    assert lab.get("/api/capabilities").json()["active_run"] is None


def test_the_servers_flags_reach_the_offer(lab, tmp_path):
    (tmp_path / "mnist").mkdir()
    with serve("--data", tmp_path, "--device", "emulated") as other:
        assert other.get("/api/capabilities").json()["backends"][:2] == ["emulated:0", "cpu"]
        last = other.get(f"{start(other, {}, 'mnist')}/events").events()[-1]
        assert last["data"]["message"].startswith(f"{tmp_path}/mnist has no file")
    assert "is not a folder" in refusal("lab", "--port", 0, "--data", tmp_path / "absent")
    assert "cannot listen" in refusal("lab", "--port", lab.port)
    assert "takes only" in refusal("lab", "--port", 0, "--seed", 1)
