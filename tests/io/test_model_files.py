"""Listing the files of a folder or a repository, and fetching one of them."""

import json
from pathlib import Path

from support.program import BUILD, output, refusal
from support.repositories import CLUTTER, MODEL_FILES, TINY, contents, locate

TOOL = {"program": BUILD / "tests" / "model_files"}


def listed(name, mode="online"):
    return json.loads(output(mode, name, **TOOL))


def fetched(name, file, mode="online"):
    return Path(output(mode, name, file, **TOOL).strip())


def test_a_folder(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.bin").write_bytes(b"abc")
    assert listed(tmp_path) == {"a.bin": 3}
    assert fetched(tmp_path, "a.bin") == tmp_path / "a.bin"
    assert "has no file b.bin" in refusal("online", tmp_path, "b.bin", **TOOL)
    assert "there is no folder" in refusal("online", tmp_path / "absent", **TOOL)


def test_only_the_named_file_is_downloaded(hub):
    assert listed(TINY) == {name: len(data) for name, data in (CLUTTER | MODEL_FILES).items()}
    assert not hub.downloads()
    path = fetched(TINY, "config.json")
    assert contents(path.parent) == {"config.json": MODEL_FILES["config.json"]}
    assert "has no file absent.json" in refusal("online", TINY, "absent.json", **TOOL)
    assert locate(TINY)["path"] == path.parent


def test_offline_there_is_only_the_cache(hub):
    assert "only local files" in refusal("offline", TINY, **TOOL)
    assert not hub.requests
    path = fetched(TINY, "config.json")
    hub.requests.clear()
    assert listed(TINY, "offline") == {"config.json": path.stat().st_size}
    assert fetched(TINY, "config.json", "offline") == path
    assert "only local files" in refusal("offline", TINY, "tokenizer.json", **TOOL)
    assert not hub.requests


def test_a_revision(hub):
    hub.publish(TINY, {"config.json": b"{}"}, revision="early")
    assert listed(f"{TINY}@early") == {"config.json": 2}
    assert fetched(f"{TINY}@early", "config.json").read_bytes() == b"{}"
