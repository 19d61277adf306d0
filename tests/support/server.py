"""Starts the built server on a free port, and speaks plain HTTP to it."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass

from support.program import SPRAT


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)

    def events(self):
        lines = [line[6:] for line in self.text.split("\n") if line.startswith("data: ")]
        return [line if line == "[DONE]" else json.loads(line) for line in lines]


class Server:
    """As a context manager, it also checks that SIGTERM ends it cleanly."""

    def __init__(self, *arguments, env=None, subcommand="serve"):
        self.errors = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [SPRAT, subcommand, *map(str, arguments), "--port", "0"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self.errors, env=os.environ | (env or {})
        )
        line = self.process.stdout.readline().decode()
        assert line.startswith("Serving on "), self.log()
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        try:
            assert self.process.wait(120) == 0, self.log()[-4000:]
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.errors.close()

    def log(self):
        with open(self.errors.name, encoding="utf-8") as file:
            return file.read()

    def request(self, method, path, body=None, headers=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=600)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, headers=None, **body):
        return self.request("POST", path, json.dumps(body), headers)

    def answer(self, path, **body):
        response = self.post(path, **body)
        assert response.status == 200, response.text
        return response.events() if body.get("stream") else response.json()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=600)

    def begin(self, path, **body):
        """Sends a request, and returns its socket with the response unread."""
        data = json.dumps(body).encode()
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n"
        connection = self.connect()
        connection.sendall(head.encode() + data)
        return connection

    def metrics(self):
        """Each metric, summed over its labels."""
        sums = {}
        for name, value in re.findall(
            r"^sprat_(\w+)(?:{.*})? (.+)$", self.get("/metrics").text, re.M
        ):
            sums[name] = sums.get(name, 0) + float(value)
        return sums

    def wait_until(self, **wanted):
        deadline = time.monotonic() + 120
        while not wanted.items() <= (now := self.metrics()).items():
            assert time.monotonic() < deadline, now
            time.sleep(0.005)
        return now


def response_of(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Response(response.status, response.headers, response.read().decode())


def user(text):
    return [{"role": "user", "content": text}]
