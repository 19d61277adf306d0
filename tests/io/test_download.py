"""Downloads against a Hub that misbehaves."""

import contextlib
import os
import pty
import resource
import signal
import ssl
import subprocess
import threading
from dataclasses import replace

import pytest
from support.mock_hub import MockHub, Reply, etag
from support.program import SPRAT, output, refusal, run
from support.repositories import MODEL_FILES, TINY, WEIGHTS, contents, locate

CDN = "GET /cdn/"


def pull(name=TINY, **options):
    return contents(output("pull", name, **options).rstrip("\n"))


def draft(hub):
    blobs = hub.cache / "models--acme--tiny" / "blobs"
    blobs.mkdir(parents=True, exist_ok=True)
    return blobs / f"{etag('.safetensors', WEIGHTS)}.incomplete"


def ranges(hub):
    return [request.headers["Range"] for request in hub.downloads("model.safetensors")]


def start_stalled_pull(hub):
    """Starts a download that the server holds at 1000 bytes until the event is set."""
    reached, resume = threading.Event(), threading.Event()
    hub.fault(CDN, lambda reply: reached.set() or replace(reply, cut=1000, resume=resume))
    process = subprocess.Popen([SPRAT, "pull", TINY], stdout=subprocess.PIPE)
    assert reached.wait(60)
    return process, resume


@pytest.mark.parametrize("mirror", [False, True])
def test_pull_follows_pages_and_redirects_and_takes_only_what_is_needed(hub, mirror):
    hub.mirror = mirror
    assert pull() == MODEL_FILES
    assert len(hub.downloads()) == len(MODEL_FILES)
    assert any("cursor" in request.query for request in hub.requests)


def test_renamed_repository_is_followed(hub):
    def moved(_):
        request = hub.requests[-1]
        return Reply(307, {"Location": request.path.replace("old", "tiny") + "?recursive=true"})

    hub.fault("acme/old", moved, times=100)
    assert pull("acme/old") == MODEL_FILES


def test_cut_connection_resumes_however_often_it_is_cut(hub):
    hub.fault(CDN, lambda reply: replace(reply, cut=1000), times=8)
    assert pull() == MODEL_FILES
    assert ranges(hub) == [None, *(f"bytes={n}000-" for n in range(1, 9))]


def test_server_that_ignores_ranges(hub):
    hub.fault(CDN, lambda reply: replace(reply, cut=1000))
    hub.fault(CDN, lambda _: Reply(body=WEIGHTS))
    assert pull() == MODEL_FILES
    assert len(ranges(hub)) == 2


def test_silent_server_is_left_and_asked_again(hub):
    never = threading.Event()
    hub.fault(CDN, lambda reply: replace(reply, cut=1, resume=never))
    assert pull(env={"HF_HUB_DOWNLOAD_TIMEOUT": 1}) == MODEL_FILES
    assert ranges(hub) == [None, "bytes=1-"]
    never.set()


def test_killed_download_leaves_no_model_and_resumes(hub):
    process, resume = start_stalled_pull(hub)
    while draft(hub).stat().st_size < 1000:
        assert process.poll() is None
    process.kill()
    process.communicate()
    resume.set()
    assert not list(hub.cache.rglob("model.safetensors"))
    assert "(unfinished download)" in output("list")
    assert pull() == MODEL_FILES
    assert ranges(hub) == [None, "bytes=1000-"]


@pytest.mark.parametrize("left", [b"wrong", WEIGHTS + b"more", WEIGHTS], ids=len)
def test_whatever_an_earlier_attempt_left_gives_the_right_file(hub, left):
    draft(hub).write_bytes(left)
    assert pull() == MODEL_FILES
    assert bool(ranges(hub)) == (left != WEIGHTS)
    assert not draft(hub).exists()


def test_failed_write_is_reported_and_resumed(hub):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    process = subprocess.run([SPRAT, "pull", TINY], preexec_fn=limit_file_size, capture_output=True)
    assert process.returncode == 1
    assert b"sprat: cannot write" in process.stderr
    assert pull() == MODEL_FILES
    assert ranges(hub) == [None, "bytes=50000-"]


def test_model_larger_than_the_disk_is_refused_at_once(hub):
    def enlarge(reply):
        reply.body = reply.body.replace(b"%d" % len(WEIGHTS), b"%d" % 10**18)

    hub.fault("/tree/", enlarge, times=100)
    assert "the download needs 1.0 EB" in refusal("pull", TINY)
    assert not ranges(hub)


def test_two_downloads_at_once_fetch_each_byte_once(hub):
    first, resume = start_stalled_pull(hub)
    second = subprocess.Popen([SPRAT, "pull", TINY], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert any(b"waiting for another download" in line for line in second.stderr)
    resume.set()
    for process in (first, second):
        assert contents(process.communicate()[0].decode().strip()) == MODEL_FILES
    assert sum(request.sent for request in hub.downloads("safetensors")) == len(WEIGHTS)


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json"])
def test_wrong_hash_is_refused_and_nothing_is_kept(hub, file):
    hub.fault(f"GET /(cdn|api)/.*/{file}", lambda reply: replace(reply, body=reply.body[::-1]))
    assert f"{file} arrived with the wrong hash" in refusal("pull", TINY)
    assert not [*hub.cache.rglob(file), *hub.cache.rglob("*.incomplete")]
    assert pull() == MODEL_FILES


def test_wrong_size_is_refused(hub):
    hub.fault(CDN, lambda _: Reply(body=b"<html>Log in to the hotel's network</html>"))
    assert f"did not send the {len(WEIGHTS)} bytes" in refusal("pull", TINY)


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 504])
def test_temporary_refusals_are_retried_at_every_step(hub, status):
    for step in ("HEAD", "/tree/", CDN):
        hub.fault(step, lambda _: Reply(status, {"Retry-After": 0}, b"not the file"), times=5)
    assert pull() == MODEL_FILES
    assert not hub.faults


def test_wait_is_what_the_hub_asks(hub):
    hub.fault("HEAD", lambda _: Reply(429, {"RateLimit": '"api";r=0;t=0', "Retry-After": 999}))
    hub.fault(CDN, lambda _: Reply(503))
    process = run("pull", TINY)
    assert process.returncode == 0
    assert "429; trying again in 0 s" in process.stderr
    assert "503; trying again in 1 s" in process.stderr


def test_retries_end(hub):
    hub.fault("HEAD", lambda _: Reply(503, {"Retry-After": 0}), times=7)
    assert "HTTP 503" in refusal("pull", TINY)
    assert len(hub.requests) == 6
    hub.fault("HEAD", lambda _: Reply(429, {"Retry-After": 3600}))
    assert "try again in 3600 s" in refusal("pull", TINY)


def test_no_network_is_one_line_with_no_retry(hub):
    hub.close()
    assert f"cannot reach {hub.url}" in refusal("pull", TINY)
    assert run("pull", TINY).stderr.count("\n") == 1


@pytest.mark.parametrize("mirror", [False, True])
def test_unknown_names(hub, mirror):
    hub.mirror = mirror
    assert "no model acme/absent" in refusal("pull", "acme/absent")
    assert "v9" in refusal("pull", f"{TINY}@v9")
    assert not hub.cache.exists()


def test_gated_repository_needs_a_token_that_only_the_hub_sees(hub):
    hub.gated[TINY] = "hf_right"
    assert f"gated; accept its terms at {hub.url}/{TINY} and set HF_TOKEN" in refusal("pull", TINY)
    message = refusal("pull", TINY, env={"HF_TOKEN": "hf_wrong"})
    assert "gated" in message
    assert "hf_wrong" not in message
    assert pull(env={"HF_TOKEN": "hf_right"}) == MODEL_FILES
    assert {request.headers["Authorization"] for request in hub.requests if request.on_cdn} == {
        None
    }


def test_where_tokens_come_from(hub, tmp_path):
    def sent(**env):
        refusal("pull", "acme/absent", env=env)
        return hub.requests[-1].headers["Authorization"]

    assert sent() is None
    hub.cache.parent.mkdir()
    (hub.cache.parent / "token").write_bytes(b"\xef\xbb\xbfhome\r\n")
    (tmp_path / "other").write_text("path")
    assert sent() == "Bearer home"
    assert sent(HF_TOKEN_PATH=tmp_path / "other") == "Bearer path"
    assert sent(HUGGING_FACE_HUB_TOKEN="old") == "Bearer old"
    assert sent(HUGGING_FACE_HUB_TOKEN="old", HF_TOKEN="new") == "Bearer new"
    assert sent(HF_HUB_DISABLE_IMPLICIT_TOKEN=1) is None
    assert "HF_TOKEN should hold" in refusal("pull", TINY, env={"HF_TOKEN": "a\r\nX-More: b"})


def test_messages_show_no_password_or_signature(hub):
    hub.fault(CDN, lambda _: Reply(403))
    message = refusal("pull", TINY, env={"HF_ENDPOINT": hub.url.replace("//", "//me:private@")})
    assert "HTTP 403" in message
    assert "private" not in message


@pytest.mark.parametrize("name", ["../../../../out.gguf", "a/../../out.gguf", "{}/out.gguf", "a\0"])
def test_file_name_cannot_leave_the_cache(hub, tmp_path, name):
    hub.publish("acme/odd", {name.format(tmp_path): b"GGUF"})
    assert "should be a path inside the repository" in refusal("pull", "acme/odd")
    assert not list(tmp_path.iterdir())


def test_no_other_name_from_the_server_can_leave_the_cache(hub, tmp_path):
    hub.fault("HEAD", lambda reply: reply.headers.update({"X-Repo-Commit": "../../../out"}))
    assert "names no commit" in refusal("pull", TINY)

    blob = etag(".safetensors", WEIGHTS).encode()
    hub.fault("/tree/", lambda r: replace(r, body=r.body.replace(blob, b"../../../out")), times=5)
    assert "should be a file with a hash" in refusal("pull", TINY)
    assert not list(tmp_path.iterdir())

    index = b'{"weight_map": {"a": "../out.safetensors"}}'
    hub.publish("acme/odd", {"config.json": b"{}", "model.safetensors.index.json": index})
    assert "should be a file inside the model's folder" in refusal("pull", "acme/odd")


def test_redirects_end_and_lead_only_to_the_web(hub, tmp_path):
    (tmp_path / "local").write_bytes(WEIGHTS)
    hub.fault(CDN, lambda _: Reply(302, {"Location": (tmp_path / "local").as_uri()}))
    assert "not safe to follow" in refusal("pull", TINY)
    hub.fault("HEAD", lambda _: Reply(302, {"Location": "/again"}), times=50)
    assert "redirects without end" in refusal("pull", TINY)


def test_company_certificate(hub, tmp_path, monkeypatch):
    folder = tmp_path / "certificates"
    folder.mkdir()
    key, certificate = tmp_path / "key.pem", folder / "company.pem"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    output(*request.split(), "-keyout", key, "-out", certificate, program="openssl")
    output("rehash", folder, program="openssl")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    variables = dict.fromkeys(
        ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"], certificate
    )
    variables["SSL_CERT_DIR"] = folder
    for variable in variables:
        monkeypatch.delenv(variable, raising=False)

    with contextlib.closing(MockHub(context)) as secure:
        secure.publish(TINY, MODEL_FILES)
        monkeypatch.setenv("HF_ENDPOINT", secure.url)
        assert "set SSL_CERT_FILE" in refusal("pull", TINY)
        for variable, value in variables.items():
            assert pull(env={variable: value, "HF_HOME": tmp_path / variable}) == MODEL_FILES
        secure.fault("HEAD", lambda _: Reply(302, {"Location": hub.url}))
        assert "not safe" in refusal("pull", TINY, env={"SSL_CERT_FILE": certificate})


def test_failed_update_leaves_the_earlier_revision_in_use(hub):
    pull()
    hub.publish(TINY, {**MODEL_FILES, "model.safetensors": WEIGHTS[::-1]})
    hub.fault(CDN, lambda _: Reply(403))
    assert "HTTP 403" in refusal("pull", TINY)
    assert contents(locate(TINY)["path"]) == MODEL_FILES


def test_pull_says_when_it_could_not_look_for_an_update(hub):
    pull()
    hub.close()
    process = run("pull", TINY)
    assert process.returncode == 0
    assert "using the cached copy: cannot reach" in process.stderr


def test_proxy(hub):
    with contextlib.closing(MockHub()) as empty:
        assert pull(env={"HF_ENDPOINT": empty.url, "http_proxy": hub.url}) == MODEL_FILES
        assert not empty.requests


def test_progress_is_a_bar_only_on_a_terminal(hub, tmp_path):
    assert run("pull", TINY).stderr == f"downloading {TINY} (400 kB)\n"
    assert run("pull", TINY).stderr == ""
    quiet = {"HF_HOME": tmp_path / "quiet", "HF_HUB_DISABLE_PROGRESS_BARS": 1}
    assert run("pull", TINY, env=quiet).stderr == ""

    hub.fault(CDN, lambda reply: replace(reply, cut=200_000))
    hub.fault(CDN, lambda _: Reply(503))
    hub.fault(CDN, lambda reply: replace(reply, cut=1000))
    screen, terminal = pty.openpty()
    env = {**os.environ, "HF_HOME": str(tmp_path / "terminal"), "TERM": "xterm"}
    subprocess.run([SPRAT, "pull", TINY], env=env, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while piece := file.read(4096):
            shown += piece
    assert all(part in shown.decode() for part in ["━", " 50% 201 kB of 400 kB", "B/s", "s left"])
    assert shown.endswith(b"\r\x1b[K")
