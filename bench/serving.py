"""Measures what the server adds to the engine's cost, and what its prefix cache saves."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from models import SMOLLM2, SPRAT, output_of
from support.server import Server

CLIENTS = 8
TOKENS = 96
DECODE_ROUNDS = 5
FIRST_TURN = 6000
TURN_ROUNDS = 2

Message = dict[str, str]
# The tests' helper has no types.
start_server: Any = Server


def engine_rate() -> float:
    work = ["--prompt", "0", "--generate", str(TOKENS), "--sequences", str(CLIENTS)]
    printed = output_of(SPRAT, "bench", SMOLLM2, *work, "--repetitions", "1", "--json")
    return float(json.loads(printed)["decode_tps"])


def served_rate(server: Any, temperature: float) -> float:
    """From the first connection to the last byte. As in `sprat bench`, a prompt is one token."""

    def stream(client: int) -> str:
        asked = {"prompt": [1000 + client], "max_tokens": TOKENS, "ignore_eos": True}
        asked |= {"temperature": temperature, "stream": True}
        asked |= {"stream_options": {"include_usage": True}}
        return str(server.post("/v1/completions", **asked).text)

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        streams = list(clients.map(stream, range(CLIENTS)))
    seconds = time.perf_counter() - start
    usages = [json.loads(text.split("data: ")[-2])["usage"] for text in streams]
    return float(sum(usage["completion_tokens"] for usage in usages) / seconds)


def report_clients(server: Any) -> None:
    served_rate(server, 0)
    rounds = [
        (engine_rate(), served_rate(server, 0), served_rate(server, 1))
        for _ in range(DECODE_ROUNDS)
    ]
    engine, greedy, sampled = map(statistics.median, zip(*rounds, strict=True))
    print(f"| {CLIENTS} sequences | Tokens/s | Share | Aim |\n|---|--:|--:|--:|")
    print(f"| `sprat bench`, which is greedy | {engine:.0f} | | |")
    print(f"| Streaming clients, greedy | {greedy:.0f} | {greedy / engine:.0%} | 85% |")
    print(f"| The same at temperature 1 | {sampled:.0f} | {sampled / engine:.0%} | |\n", flush=True)


def long_message(server: Any) -> Message:
    lines = (f"On day {day} the boats landed {day * 37 % 101} crates." for day in range(1000))
    tokens = server.answer("/tokenize", prompt=" ".join(lines))["tokens"][:FIRST_TURN]
    return {"role": "user", "content": server.answer("/detokenize", tokens=tokens)["content"]}


def turn(server: Any, messages: list[Message], salt: str) -> tuple[float, Message]:
    """Returns the seconds to the first text, and the whole answer."""
    asked = {"messages": messages, "max_tokens": 16, "temperature": 0, "cache_salt": salt}
    start, first, pieces = time.perf_counter(), 0.0, []
    connection = server.begin("/v1/chat/completions", **asked, stream=True)
    with connection, connection.makefile(encoding="utf-8") as lines:
        for line in lines:
            if line.startswith("data: [DONE]"):
                break
            if line.startswith("data: "):
                pieces.append(json.loads(line[6:])["choices"][0]["delta"].get("content", ""))
            if not first and any(pieces):
                first = time.perf_counter() - start
    return first, {"role": "assistant", "content": "".join(pieces)}


def report_turns(server: Any) -> None:
    opening, rounds = long_message(server), []
    question = {"role": "user", "content": "On which day were the most crates landed?"}
    for salt in map(str, range(TURN_ROUNDS)):  # so that no round gains from the last
        cold, answer = turn(server, [opening], salt)
        rounds.append((cold, turn(server, [opening, answer, question], salt)[0]))
    first, second = map(statistics.median, zip(*rounds, strict=True))
    print("| Turn | Seconds to its first token | Share | Aim |\n|---|--:|--:|--:|")
    print(f"| The first, of {FIRST_TURN:,} tokens | {first:.2f} | | |")
    print(f"| The second | {second:.3f} | 1/{first / second:.0f} | 1/20 |")


def main() -> None:
    with start_server(SMOLLM2, "--no-speculate") as server:
        report_clients(server)
        report_turns(server)


if __name__ == "__main__":
    main()
