"""Many clients at once, some of which leave or talk nonsense."""

import json
import random
import shutil
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.encoders import save_cross_encoder, save_encoder
from support.models import edit_json
from support.program import SANITIZED
from support.server import Server, user

CLIENTS = 64
WAVES = 4
WAVE = 100 if SANITIZED else 500

CHAT, TEXT = "/v1/chat/completions", "/v1/completions"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
FORMAT = {"type": "json_schema", "name": "x", "schema": SCHEMA}
TOOLS = [{"type": "function", "function": {"name": "count", "parameters": SCHEMA}}]
SEEDED = {"prompt": "always the same " * 4, "seed": 1, "logprobs": 2, "ignore_eos": True}
# It changes no result, and makes any request that is never freed show in the memory.
BALLAST = {"note": "x" * 20_000}
LAST_EVENTS = {"[DONE]", "message_stop", "response.completed", "response.incomplete"}


@pytest.fixture(scope="module")
def models(tiny_llama, tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    decoder = shutil.copytree(tiny_llama, folder / "decoder")
    edit_json(decoder / "config.json", max_position_embeddings=768)
    embedder = save_encoder(folder / "embedder", "bert")
    return decoder, embedder, save_cross_encoder(folder / "reranker", "bert")


def generating_request(dice):
    # Few openings, so that prompts share pages.
    text = dice.choice("abc") * dice.randint(1, 70) + str(dice.random())
    limit = dice.randint(0, 24)
    chat = {"messages": user(text), "max_tokens": limit}
    plain = {"prompt": text, "max_tokens": limit}
    responses = {"input": text, "max_output_tokens": limit}
    path, body = dice.choice(
        [
            (CHAT, chat | {"stop": ["e", "qq"], "presence_penalty": 1}),
            (CHAT, chat | {"n": 3, "logprobs": True, "top_logprobs": 2}),
            (CHAT, chat | {"response_format": {"type": "json_schema", "json_schema": FORMAT}}),
            (CHAT, chat | {"tools": TOOLS, "tool_choice": dice.choice(["auto", "required"])}),
            (TEXT, plain | {"temperature": 0, "cache_salt": dice.choice("xy")}),
            (TEXT, plain | {"prompt": [text, [1, 2, 3]], "n": 2}),
            (TEXT, plain | {"echo": True, "logprobs": 1}),
            ("/v1/responses", responses),
            ("/v1/responses", responses | {"text": {"format": FORMAT}}),
            ("/v1/messages", chat),
        ]
    )
    return path, body | {"stream": dice.random() < 0.5, "metadata": BALLAST}


def any_request(dice):
    if dice.random() < 0.8:
        return generating_request(dice)
    return dice.choice(
        [
            ("/v1/embeddings", {"input": ["the fish", "water"]}),
            ("/v1/rerank", {"query": "fish", "documents": ["the fish", "water"]}),
            ("/v1/messages/count_tokens", {"messages": user("Hi")}),
            ("/tokenize", {"prompt": "the fish"}),
            ("/detokenize", {"tokens": [1, 2, 3]}),
        ]
    )


def ask(server, dice):
    path, body = any_request(dice)
    answer = server.answer(path, **body)
    if body.get("stream"):
        last = answer[-1]
        assert (last if last == "[DONE]" else last.get("type")) in LAST_EVENTS, last


def look(server, dice):
    assert server.get(dice.choice(["/", "/health", "/metrics", "/v1/models"])).status == 200


def leave(server, dice):
    path, body = any_request(dice)
    if "max_tokens" in body:
        body |= {"max_tokens": 700, "ignore_eos": True}
    with server.begin(path, **body) as connection:
        for _ in range(dice.choice([0, 1, 3]) if body.get("stream") else 0):
            connection.settimeout(dice.choice([0.05, 600]))
            try:
                if b"\r\n0\r\n\r\n" in connection.recv(1 << 16):
                    break
            except TimeoutError:
                break
        if dice.random() < 0.5:  # then closing resets the connection
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def break_off(server, dice):
    start = f"POST {TEXT} HTTP/1.1\r\nContent-Length: 100\r\n\r\n{{".encode()
    with server.connect() as connection:
        connection.sendall(dice.choice([start, start[:20], b"\xff not HTTP\r\n\r\n"]))


def err(server, dice):
    path, body = any_request(dice)
    whole = json.dumps(body)
    mistakes = [
        (path, whole[: dice.randrange(len(whole))]),
        (path, json.dumps(body | {dice.choice(sorted(body.keys() - {"metadata"})): {"a": [1]}})),
        (path, json.dumps(body | {"unheard_of": 1})),
        (path, json.dumps(body | {"model": "absent"})),
        (path + "/further", whole),
        (TEXT, json.dumps({"prompt": "x" * 800})),
    ]
    response = server.request("POST", *dice.choice(mistakes))
    assert response.status in (400, 404), response.text
    assert response.json()["error"]["message"]


def held_by(server):
    """Its resident bytes, and its number of open files."""
    process = Path(f"/proc/{server.process.pid}")
    resident = (process / "status").read_text().split("RssAnon:")[1].split()[0]
    return int(resident) << 10, len(list((process / "fd").iterdir()))


@pytest.mark.parametrize("cached_prompts", [0, 8])
def test_a_mixed_load_leaves_nothing_behind(models, templates, cached_prompts):
    options = ["--template", templates / "Qwen-Qwen3-0.6B.jinja", "--threads", 2]
    options += ["--cached-contexts", 1, "--cached-prompts", cached_prompts]
    with Server(*models, *options) as server, ThreadPoolExecutor(CLIENTS) as clients:
        alone = server.answer(TEXT, **SEEDED)["choices"]

        def repeat(server, _):
            assert server.answer(TEXT, **SEEDED)["choices"] == alone

        def visit(seed):
            dice = random.Random(seed)
            weights = {ask: 17, look: 1, repeat: 2, leave: 5, break_off: 1, err: 4}
            dice.choices(list(weights), list(weights.values()))[0](server, dice)

        held = []
        for wave in range(WAVES):
            list(clients.map(visit, range(wave * WAVE, (wave + 1) * WAVE)))
            counts = server.wait_until(requests_open=0, choices_running=0, choices_waiting=0)
            held.append(held_by(server))

        assert counts["preemptions_total"] > 0
        assert counts["cancellations_total"] > 0
        assert 'status="5' not in server.get("/metrics").text
        if cached_prompts:
            assert counts["cached_tokens_total"] > 0
        else:
            assert counts["cache_pages_free"] == counts["cache_pages"]
        # Only if nothing holds on to a page can one sequence fill the context.
        filled = server.answer(TEXT, prompt="z" * 760, ignore_eos=True)
        assert filled["usage"]["total_tokens"] == 768

    memory, files = zip(*held, strict=True)
    assert min(files[1:]) <= files[0] + 1  # the last probe may not have been closed yet
    if not SANITIZED:  # which keep what is freed
        assert memory[-1] - memory[0] < (WAVES - 1) * WAVE * len(BALLAST["note"]) / 4
