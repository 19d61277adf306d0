"""What a name stands for, and how little is fetched for it."""

import zipfile
from pathlib import Path

import gguf
import pytest
from support.program import refusal
from support.repositories import (
    CLUTTER,
    GGUF_FILES,
    LOCATE,
    MODEL_FILES,
    QUANTS,
    SHARDED_FILES,
    SHARDS,
    TEXT_FILES,
    TINY,
    WEIGHTS,
    contents,
    gguf_bytes,
    locate,
    safetensors_bytes,
)

GGUF = GGUF_FILES["tiny-Q4_0.gguf"]
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"

pytestmark = pytest.mark.usefixtures("hub")


def refused(name, needs="weights", *more, **options):
    return refusal(name, needs, *more, program=LOCATE, **options)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.mark.parametrize(
    ("files", "name", "path"),
    [
        (MODEL_FILES, ".", "."),
        (MODEL_FILES, "config.json", "."),
        (MODEL_FILES, "model.safetensors", "."),
        (SHARDED_FILES, "model-00002-of-00002.safetensors", "."),
        ({**MODEL_FILES, "a.gguf": GGUF}, ".", "."),
        ({"blob": GGUF}, "blob", "blob"),
        ({"a.gguf": GGUF, "mmproj.gguf": GGUF, "._a.gguf": b""}, ".", "a.gguf"),
        ({"a.gguf": GGUF, "config.json": b"{}"}, ".", "a.gguf"),
        ({"gpt2/a.gguf": GGUF}, "gpt2", "gpt2/a.gguf"),
        (GGUF_FILES, "Q8_0", "Q8_0/tiny-Q8_0-00001-of-00002.gguf"),
        (GGUF_FILES, "Q8_0/tiny-Q8_0-00002-of-00002.gguf", "Q8_0/tiny-Q8_0-00001-of-00002.gguf"),
    ],
)
def test_local_names(hub, tmp_path, files, name, path):
    write(tmp_path, files)
    location = locate(name, cwd=tmp_path)
    assert (location["path"], location["is_gguf"]) == (Path(path), path != ".")
    assert not hub.requests


@pytest.mark.parametrize(
    ("files", "name", "message"),
    [
        ({}, "./absent", "no file or folder ./absent"),
        ({}, "models/absent.gguf", "no file or folder models/absent.gguf"),
        ({}, "a/b/c", "no file or folder a/b/c"),
        ({"models/llama": b""}, "models/lama", "no file or folder models/lama, and as a Hub id"),
        ({}, "smollm2:9b", "smollm2:360m"),
        ({}, "", "no model is named ''"),
        ({}, "acme/tiny:", "not a Hub id"),
        ({}, "acme/a--b@main", "not a Hub id"),
        ({}, "https://example.invalid/acme/tiny", "HF_ENDPOINT"),
        ({}, ".", "neither a config.json nor a GGUF file"),
        ({**MODEL_FILES, "notes.txt": b"hello"}, "notes.txt", "neither a GGUF nor a safetensors"),
        ({"empty.gguf": b""}, "empty.gguf", "neither a GGUF nor a safetensors"),
        ({"page.gguf": b"<html>"}, ".", "not a GGUF file"),
        ({"a.gguf": POINTER}, "a.gguf", "git lfs pull"),
        ({**TEXT_FILES, "model.safetensors": POINTER}, ".", "git lfs pull"),
        ({"model.safetensors": WEIGHTS}, "model.safetensors", "no config.json beside it"),
        ({**MODEL_FILES, "tuned.safetensors": WEIGHTS}, "tuned.safetensors", "not among"),
        ({**TEXT_FILES, "pytorch_model.bin": b""}, ".", "pickled weights"),
        ({"adapter_config.json": b"{}"}, ".", "is an adapter"),
        (TEXT_FILES, ".", "has no weights"),
        ({"a.gguf": GGUF, "b.gguf": GGUF}, ".", "name one of them: a.gguf, b.gguf"),
    ],
)
def test_local_mistakes(tmp_path, files, name, message):
    write(tmp_path, files)
    assert message in refused(name, cwd=tmp_path)


def test_checkpoint_file_is_named_as_a_pickle(tmp_path):
    with zipfile.ZipFile(tmp_path / "model.pt", "w") as archive:
        archive.writestr("data.pkl", "")
    assert "pickled weights" in refused(tmp_path / "model.pt")


def test_folder_with_only_a_tokenizer(hub, tmp_path):
    files = {"vocab.json": b"{}", "merges.txt": b""}
    write(tmp_path / "local", files)
    hub.publish("acme/words", files)
    for name in (tmp_path / "local", "acme/words"):
        assert contents(locate(name, "tokenizer")["path"]) == files
        assert "config.json" in refused(name)


@pytest.mark.parametrize(
    ("name", "meaning"),
    [
        ("smollm2", "HuggingFaceTB/SmolLM2-135M-Instruct"),
        ("SmolLM2:1.7B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"),
        ("gpt2@refs/pr/1", "openai-community/gpt2@refs/pr/1"),
        (f"hf.co/{QUANTS}:Q4_0", f"{QUANTS}:Q4_0"),
        (f"https://huggingface.co/{TINY}/?library=x", TINY),
        (f"https://huggingface.co/{TINY}/tree/refs%2Fpr%2F1", f"{TINY}@refs/pr/1"),
        (f"https://huggingface.co/{TINY}/tree/refs/pr/1", f"{TINY}@refs/pr/1"),
        (f"https://huggingface.co/{TINY}/blob/main/config.json", f"{TINY}@main:config.json"),
        (
            f"https://huggingface.co/{QUANTS}/resolve/main/tiny-F16.gguf?download=true",
            f"{QUANTS}@main:tiny-F16.gguf",
        ),
    ],
)
def test_aliases_and_links(hub, name, meaning):
    repository, _, revision = meaning.split(":")[0].partition("@")
    hub.publish(repository, GGUF_FILES if repository == QUANTS else MODEL_FILES, revision or "main")
    assert locate(name)["name"] == meaning


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(
    ("selector", "wanted"),
    [
        ("", "tiny-Q4_K_M."),
        (":q4_0", "tiny-Q4_0."),
        (":F16", "tiny-F16."),
        (":tiny-IQ4_XS.gguf", "tiny-IQ4_XS."),
        (":Q8_0", "Q8_0/"),
        (":tiny-Q8_0-00002-of-00002.gguf", "Q8_0/"),
    ],
)
def test_choosing_a_gguf_model(hub, mirror, selector, wanted):
    hub.mirror = mirror
    files = {name: content for name, content in GGUF_FILES.items() if name.startswith(wanted)}
    location = locate(QUANTS + selector)
    (snapshot,) = hub.cache.glob("*/snapshots/*")
    assert (location["path"], location["is_gguf"]) == (snapshot / min(files), True)
    assert contents(snapshot) == files
    hub.requests.clear()
    assert locate(QUANTS + selector) == location
    assert not hub.requests


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (["a.Q2_K.gguf", "a.Q8_0.gguf", "config.json"], "a.Q8_0.gguf"),
        (["model.gguf"], "model.gguf"),
        (["a-q4_k_m-00001-of-00002.gguf", "a-q4_k_m.gguf"], "a-q4_k_m.gguf"),
    ],
)
def test_default_in_other_repositories(hub, files, wanted):
    hub.publish(QUANTS, dict.fromkeys(files, GGUF))
    assert locate(QUANTS)["path"].name == wanted


def test_choices_that_cannot_be_met(hub):
    assert "choose from Q8_0, BF16, F16, IQ4_XS" in refused(f"{QUANTS}:Q4_K")
    assert "leave out ':Q8_0'" in refused(f"{TINY}:Q8_0")
    hub.publish("acme/two", dict.fromkeys(["1b-Q4_K_M.gguf", "3b-Q4_K_M.gguf"], GGUF))
    assert "1b-Q4_K_M.gguf, 3b-Q4_K_M.gguf" in refused("acme/two")
    hub.publish("acme/half", {"a-00001-of-00002.gguf": GGUF})
    assert "lacks a-00002-of-00002.gguf" in refused("acme/half")
    hub.publish("acme/old", {**TEXT_FILES, "pytorch_model.bin": b"pickle"})
    assert "pickled weights" in refused("acme/old")
    assert not hub.downloads()


def test_shards_are_those_of_the_index(hub):
    hub.publish(TINY, {**CLUTTER, **SHARDED_FILES, "model-00001-of-00009.safetensors": b"old"})
    assert contents(locate(TINY)["path"]) == SHARDED_FILES


def test_config_is_checked_before_any_weights_arrive(hub):
    assert 'refused {"model_type":"llama"}' in refused(TINY, "weights", "refuse")
    assert not hub.downloads("safetensors")
    for name in (TINY, locate(TINY)["path"]):
        assert "refused" in refused(name, "weights", "refuse")


def test_tokenizer_needs_no_weights(hub):
    assert contents(locate(TINY, "tokenizer")["path"]) == TEXT_FILES
    assert not hub.downloads("safetensors")


def test_description_needs_only_safetensors_headers(hub):
    shards = {**SHARDS, min(SHARDS): safetensors_bytes(1, {"long": "x" * 100_000})}
    hub.publish(TINY, {**SHARDED_FILES, **shards})
    location = locate(TINY, "description")
    assert [Path(header).read_bytes() for header in location["headers"]] == [
        content[: 8 + int.from_bytes(content[:8], "little")] for content in shards.values()
    ]
    assert sum(request.sent for request in hub.downloads("safetensors")) < 200_000
    assert not list(location["path"].glob("*.safetensors"))
    hub.requests.clear()
    assert locate(TINY, "description") == location
    assert not hub.requests
    locate(TINY)
    assert locate(TINY, "description")["headers"] == []


@pytest.mark.parametrize("needs", ["tokenizer", "description"])
def test_only_the_header_of_a_gguf_file_is_fetched(hub, needs):
    model = gguf_bytes(0, words=3000, count=1_000_000)
    hub.publish(QUANTS, {"model.gguf": model})
    header = locate(QUANTS, needs)["path"].read_bytes()
    assert sum(request.sent for request in hub.downloads()) < 1.5 * len(header)
    whole = locate(QUANTS)["path"]
    assert whole.read_bytes() == model
    assert model.startswith(header)
    assert 0 <= gguf.GGUFReader(whole).data_offset - len(header) < 32
    assert locate(QUANTS, needs)["path"] == whole


@pytest.mark.parametrize(
    "files",
    [
        {"model.gguf": GGUF[:100]},
        {"model.gguf": b""},
        {**TEXT_FILES, "model.safetensors": b"\xff" * 100},
        {**TEXT_FILES, "model.safetensors": WEIGHTS[:20]},
        {**TEXT_FILES, "model.safetensors": b"1"},
    ],
)
def test_damaged_header(hub, files):
    hub.publish(TINY, files)
    assert "damaged header" in refused(TINY, "description")
