"""A Hugging Face Hub and its CDN on loopback, with faults on demand."""

import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def is_large(path):
    return path.endswith((".safetensors", ".gguf", ".bin", ".onnx"))


def etag(path, content):
    return hashlib.sha256(content).hexdigest() if is_large(path) else git_id(content)


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    on_cdn: bool
    sent: int = 0


@dataclass
class Reply:
    status: int = 200
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    # The connection is closed after this many bytes of the body, once `resume` (if any) is set.
    cut: int | None = None
    resume: threading.Event | None = None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        hub = self.server.hub
        url = urlsplit(self.path)
        on_cdn = self.server is hub.servers[1]
        request = Request(self.command, url.path, parse_qs(url.query), self.headers, on_cdn)
        reply = hub.reply_to(request)
        body = b"" if self.command == "HEAD" else reply.body[: reply.cut]
        request.sent = len(body)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        if reply.resume:
            reply.resume.wait(60)
        self.close_connection = reply.cut is not None

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, request, address):
        """Clients hang up on purpose."""


class MockHub:
    """Answers as the Hub does or, with `mirror` set, with no redirects and no error codes."""

    def __init__(self, tls=None):
        self.commits = {}
        self.refs = {}
        self.gated = {}
        self.mirror = False
        self.page_size = 4
        self.requests = []
        self.faults = []
        self.lock = threading.Lock()
        self.servers = [Server(("127.0.0.1", 0), Handler) for _ in range(2)]
        for server in self.servers:
            server.hub = self
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        scheme = "https" if tls else "http"
        self.url, self.cdn_url = (f"{scheme}://127.0.0.1:{s.server_port}" for s in self.servers)

    def close(self):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def publish(self, repository, files, revision="main"):
        """Makes a commit of `files`, a map from paths to bytes, and returns its hash."""
        commit = git_id(repr([(path, git_id(data)) for path, data in files.items()]).encode())
        self.commits[repository, commit] = files
        self.refs[repository, revision] = self.refs[repository, commit] = commit
        return commit

    def fault(self, pattern, change, times=1):
        """Lets `change(reply)` edit or replace the next replies whose "METHOD path" matches."""
        self.faults += [(pattern, change)] * times

    def downloads(self, path=""):
        """The requests for the contents of files whose names end with `path`."""
        return [
            request
            for request in self.requests
            if request.sent and "/tree/" not in request.path and request.path.endswith(path)
        ]

    def reply_to(self, request):
        with self.lock:
            self.requests.append(request)
            reply = self.route(request)
            for pattern, change in self.faults:
                if re.search(pattern, f"{request.method} {request.path}"):
                    self.faults.remove((pattern, change))
                    return change(reply) or reply
            return reply

    def route(self, request):
        routes = {
            r"/api/models/([^/]+/[^/]+)/tree/([^/]+)()": self.tree,
            r"/api/models/([^/]+/[^/]+)/revision/([^/]+)()": self.revision,
            r"/api/models/([^/]+/[^/]+)()()": self.revision,
            r"/(?:api/resolve-cache|cdn)/([^/]+/[^/]+)/([^/]+)/(.+)": self.content,
            r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)": self.resolve,
        }
        for pattern, answer in routes.items():
            if match := re.fullmatch(pattern, request.path):
                repository, revision, path = map(unquote, match.groups())
                if not any(known == repository for known, _ in self.refs):
                    return Reply(403) if self.mirror else self.error(401, "RepoNotFound")
                if commit := self.refs.get((repository, revision or "main")):
                    return answer(request, repository, commit, path)
                return self.error(404, "RevisionNotFound")
        return Reply(404)

    def error(self, status, code, headers=None):
        return Reply(status, {} if self.mirror else {"X-Error-Code": code, **(headers or {})})

    def revision(self, request, repository, commit, _):
        return Reply(body=json.dumps({"id": repository, "sha": commit}).encode())

    def tree(self, request, repository, commit, _):
        entries = []
        for path, content in self.commits[repository, commit].items():
            entry = {"type": "file", "path": path, "size": len(content), "oid": git_id(content)}
            if is_large(path):
                entry["oid"] = git_id(b"pointer" + content)
                entry["lfs"] = {"oid": etag(path, content), "size": len(content), "pointerSize": 9}
            if "/" in path:
                entries.append({"type": "directory", "path": path.split("/")[0], "oid": commit})
            if "/" not in path or request.query.get("recursive", [""])[0].lower() == "true":
                entries.append(entry)
        start = int(request.query.get("cursor", [0])[0])
        end = start + self.page_size
        link = f'<{self.url}{request.path}?recursive=true&cursor={end}>; rel="next"'
        headers = {"Link": link} if end < len(entries) else {}
        return Reply(200, headers, json.dumps(entries[start:end]).encode())

    def resolve(self, request, repository, commit, path):
        token = self.gated.get(repository)
        if token and request.headers["Authorization"] != f"Bearer {token}":
            return self.error(403 if request.headers["Authorization"] else 401, "GatedRepo")
        content = self.commits[repository, commit].get(path)
        headers = {"X-Repo-Commit": commit}
        if content is None:
            return self.error(404, "EntryNotFound", headers)
        if self.mirror:
            return self.content(request, repository, commit, path)
        place = f"{repository}/{commit}/{quote(path)}?signature=private"
        if not is_large(path):
            return Reply(307, {**headers, "Location": f"/api/resolve-cache/{place}"})
        headers |= {"X-Linked-Etag": f'"{etag(path, content)}"', "X-Linked-Size": len(content)}
        return Reply(302, {**headers, "Location": f"{self.cdn_url}/cdn/{place}"})

    def content(self, request, repository, commit, path):
        if not self.mirror and request.query.get("signature") != ["private"]:
            return Reply(403)
        content = self.commits[repository, commit][path]
        headers = {"ETag": f'"{etag(path, content)}"', "X-Repo-Commit": commit}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers["Range"] or "")
        if not wanted:
            return Reply(200, headers, content)
        first, last = int(wanted[1]), min(int(wanted[2] or len(content)), len(content) - 1)
        if first > last:
            return Reply(416)
        headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
        return Reply(206, headers, content[first : last + 1])
