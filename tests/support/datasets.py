"""Reads fine-tuning data through the test tool."""

import itertools
import json
import re

import pytest

from support.program import exchange, start_on_small_stack


class Reader:
    def __init__(self, process, scratch):
        self.process = process
        self.scratch = scratch

    def answer(self, data, folder, name="data.jsonl", **options):
        """`data` is a list of records, a file's text or bytes, or its path."""
        if isinstance(data, list):
            data = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in data)
        if isinstance(data, str | bytes):
            (self.scratch / name).write_bytes(data.encode() if isinstance(data, str) else data)
            data = self.scratch / name
        return exchange(self.process, {"file": str(data), "folder": str(folder), **options})

    def rows(self, *arguments, **options):
        answer = self.answer(*arguments, **options)
        assert "error" not in answer, answer["error"]
        return answer["rows"]

    def shown(self, *arguments, **options):
        return [row["shown"] for row in self.rows(*arguments, **options)]

    def error(self, *arguments, **options):
        """Without the folder of the file."""
        message = self.answer(*arguments, **options)["error"]
        assert "\n" not in message
        return message.removeprefix(f"{self.scratch}/")


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    process = start_on_small_stack("dataset_driver", kilobytes=2048)
    yield Reader(process, tmp_path_factory.mktemp("data"))
    process.communicate()
    assert process.returncode == 0


def exchanges(shown):
    """Each learned part of some rows, after all the text that leads to it."""
    for text in shown:
        parts = re.split("[⟦⟧]", text)
        yield from list(zip(itertools.accumulate(parts), parts[1:], strict=False))[::2]


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def call(name, arguments, **more):
    return {**more, "type": "function", "function": {"name": name, "arguments": arguments}}
