"""The cache, which is shared with huggingface_hub, and the commands that manage it."""

import shutil

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir, snapshot_download
from support.mock_hub import Reply
from support.program import output, refusal, run
from support.repositories import (
    GGUF_FILES,
    LOCATE,
    MODEL_FILES,
    QUANTS,
    SHARDED_FILES,
    TEXT_FILES,
    TINY,
    WEIGHTS,
    contents,
    locate,
)

OFFLINE = {"HF_HUB_OFFLINE": 1}


def official(hub):
    return {"endpoint": hub.url, "cache_dir": hub.cache, "token": False}


def fetch_singly(hub, files, repository=TINY):
    """As transformers does, which leaves no listing."""
    for file in files:
        hf_hub_download(repository, file, **official(hub))
    hub.requests.clear()


def listed():
    return {line.split()[0]: line.split(maxsplit=4)[4] for line in output("list").splitlines()[1:]}


def test_official_client_reads_our_cache_without_downloading(hub):
    ours = locate(TINY)["path"]
    locate(QUANTS, "description")
    hub.requests.clear()
    for offline in (True, False):
        options = {"local_files_only": offline, **official(hub)}
        assert snapshot_download(TINY, allow_patterns=list(MODEL_FILES), **options) == str(ours)
        assert hf_hub_download(TINY, "config.json", **options) == str(ours / "config.json")
    assert not [r for r in hub.requests if "/tree/" in r.path or "/resolve" in r.path and r.sent]
    assert not scan_cache_dir(hub.cache).warnings
    with open(hf_hub_download(QUANTS, "tiny-Q4_K_M.gguf", **official(hub)), "rb") as file:
        assert file.read() == GGUF_FILES["tiny-Q4_K_M.gguf"]


def test_we_read_its_snapshot_with_no_request(hub):
    theirs = snapshot_download(TINY, allow_patterns=list(MODEL_FILES), **official(hub))
    hub.requests.clear()
    assert str(locate(TINY)["path"]) == theirs
    assert not hub.requests
    assert output("pull", TINY) == theirs + "\n"
    assert not hub.downloads()


def test_we_read_its_single_files_with_no_request(hub):
    fetch_singly(hub, MODEL_FILES)
    fetch_singly(hub, ["tiny-Q4_K_M.gguf"], QUANTS)
    assert contents(locate(TINY)["path"]) == MODEL_FILES
    assert locate(QUANTS)["path"].name == "tiny-Q4_K_M.gguf"
    assert not hub.requests


@pytest.mark.parametrize("with_listing", [False, True])
@pytest.mark.parametrize("files", [MODEL_FILES, SHARDED_FILES], ids=["whole", "sharded"])
def test_snapshot_that_lacks_any_one_file_is_completed(hub, files, with_listing):
    files = {name: content for name, content in files.items() if "/" not in name}
    hub.publish(TINY, files)
    snapshot = locate(TINY)["path"]
    for file in files:
        (snapshot / file).resolve().unlink()
        if not with_listing:
            shutil.rmtree(snapshot.parents[1] / "trees")
        hub.requests.clear()
        assert contents(locate(TINY)["path"]) == files
        assert len(hub.downloads()) == 1


def test_other_quantisation_is_not_taken_for_the_default_unless_offline(hub):
    fetch_singly(hub, ["tiny-Q4_0.gguf"], QUANTS)
    assert locate(QUANTS, env=OFFLINE)["path"].name == "tiny-Q4_0.gguf"
    assert locate(QUANTS)["path"].name == "tiny-Q4_K_M.gguf"


def test_copy_that_can_run_is_used_when_the_hub_cannot_help(hub):
    snapshot = locate(TINY)["path"]
    (snapshot / "chat_template.jinja").resolve().unlink()
    hub.requests.clear()
    hub.fault("", lambda _: Reply(503))
    process = run(TINY, "weights", program=LOCATE)
    assert process.returncode == 0
    assert "using the cached copy, which lacks chat_template.jinja" in process.stderr
    assert len(hub.requests) == 1

    (snapshot / "tokenizer.json").resolve().unlink()
    assert "HF_HUB_OFFLINE" in refusal(TINY, "weights", program=LOCATE, env=OFFLINE)


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline_forbids_every_request(hub, variable):
    assert variable in refusal("pull", TINY, env={variable: "True"})
    assert not hub.requests
    path = output("pull", TINY, env={variable: 0})
    hub.requests.clear()
    assert output("pull", TINY, env={variable: 1}) == path
    assert not hub.requests


def test_only_pull_looks_for_a_newer_revision(hub):
    first = locate(TINY)["path"]
    newer = {**MODEL_FILES, "chat_template.jinja": b"better"}
    hub.publish(TINY, newer)
    hub.requests.clear()
    assert locate(TINY)["path"] == first
    assert not hub.requests
    output("pull", TINY)
    assert len(hub.downloads()) == 1
    assert contents(locate(TINY)["path"]) == newer
    for commit in (hub.commit, hub.commit[:7]):
        assert locate(f"{TINY}@{commit}", env=OFFLINE)["path"] == first


@pytest.mark.parametrize("damaged", ["refs/main", "trees/*", "snapshots/*/model.safetensors"])
def test_damage_is_repaired(hub, damaged):
    (path,) = locate(TINY)["path"].parents[1].glob(damaged)
    path.write_bytes(b"../..")
    assert contents(locate(TINY)["path"]) == MODEL_FILES


def test_where_the_cache_is(hub, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HOME")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    for variable, value, root in [
        ("HOME", tmp_path, ".cache/huggingface/hub"),
        ("XDG_CACHE_HOME", tmp_path / "xdg", "xdg/huggingface/hub"),
        ("HF_HOME", "~/tilde", "tilde/hub"),
        ("HUGGINGFACE_HUB_CACHE", tmp_path / "old", "old"),
        ("HF_HUB_CACHE", tmp_path / "new", "new"),
    ]:
        monkeypatch.setenv(variable, str(value))
        assert locate(TINY, "tokenizer")["path"].parents[2] == tmp_path / root


def test_list(hub):
    assert output("list") == ""
    hub.publish("acme/sharded", SHARDED_FILES)
    hub.publish(TINY, {**MODEL_FILES, "README.md": b""}, "v2")
    for name in (TINY, f"{TINY}@v2", QUANTS, f"{QUANTS}:q8_0"):
        locate(name)
    locate("acme/sharded", "description")
    assert listed() == {
        "acme/sharded": "(none)",
        TINY: "safetensors, @v2:safetensors",
        QUANTS: "Q4_K_M, Q8_0",
    }
    assert " 403 kB " in output("list")


def test_rm_takes_one_model_or_the_repository(hub):
    for name in (TINY, QUANTS, f"{QUANTS}:Q8_0"):
        locate(name)
    output("rm", f"{QUANTS}:q8_0")
    assert listed()[QUANTS] == "Q4_K_M"
    assert len(list(hub.cache.glob("*GGUF/blobs/*"))) == 1
    assert "not in the cache" in refusal("rm", f"{QUANTS}:Q8_0")
    output("rm", QUANTS, TINY)
    assert not list(hub.cache.glob("models*"))
    assert "not in the cache" in refusal("rm", TINY)


def test_rm_of_a_revision_keeps_what_others_use(hub):
    hub.publish(TINY, {**MODEL_FILES, "config.json": b"{}"}, "refs/pr/1")
    hub.refs[TINY, "stable"] = hub.commit
    for revision in ("main", "stable", "refs/pr/1"):
        locate(f"{TINY}@{revision}")
    output("rm", f"{TINY}@refs/pr/1", f"{TINY}@stable")
    assert contents(locate(TINY, env=OFFLINE)["path"]) == MODEL_FILES
    assert len(list(hub.cache.glob("*/blobs/*"))) == len(MODEL_FILES)
    assert not scan_cache_dir(hub.cache).warnings
    output("rm", f"{TINY}@{hub.commit[:7]}")
    assert listed() == {}


@pytest.mark.parametrize("action", [("rm", TINY), ("rm", f"{TINY}@main"), ("pull", TINY)])
def test_blob_shared_between_repositories_is_never_harmed(hub, action):
    hub.publish("acme/twin", MODEL_FILES)
    shared = hub.cache / "blobs" / "ab" / ("ab" * 32)
    for name in (TINY, "acme/twin"):
        blob = (locate(name)["path"] / "model.safetensors").resolve()
        shared.parent.mkdir(parents=True, exist_ok=True)
        blob.rename(shared)
        blob.symlink_to(f"../../blobs/ab/{shared.name}")
    assert contents(locate(TINY, env=OFFLINE)["path"]) == MODEL_FILES

    shared.write_bytes(WEIGHTS[:-1])  # so that pull replaces its own link
    output(*action)
    assert contents(next(hub.cache.glob("*twin/snapshots/*"))) == {
        **TEXT_FILES,
        "model.safetensors": WEIGHTS[:-1],
    }


def test_rm_does_not_follow_a_link_to_another_repository(hub):
    model = locate(QUANTS)["path"]
    (hub.cache / "models--acme--link").symlink_to(model.parents[2])
    assert "outside the folder" in refusal("rm", "acme/link:Q4_K_M")
    output("rm", "acme/link")
    assert listed() == {QUANTS: "Q4_K_M"}


@pytest.mark.parametrize("name", ["acme/..", "../hub", "acme/tiny@../..", "acme/tiny:../x", "."])
def test_rm_takes_no_path(hub, name):
    snapshot = locate(TINY)["path"]
    assert "Hub id" in refusal("rm", name, cwd=snapshot)
    assert contents(snapshot) == MODEL_FILES
