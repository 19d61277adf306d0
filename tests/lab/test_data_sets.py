"""Fetching data, always from a mirror on this machine; and reading MNIST."""

import functools
import gzip
import hashlib
import http.server
import os
import shutil
import struct
import threading
import zipfile

import numpy as np
import pytest
from support.lab import assert_passes, findings
from support.program import BUILD, output, refusal, run
from support.repositories import contents

TOOL = BUILD / "tests" / "lab_download"


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path[1:])

    folder = tmp_path / "mirror"
    folder.mkdir()
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
    server.folder, server.asked, server.url = folder, [], f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SPRAT_LAB_MIRROR", server.url)
    monkeypatch.setenv("SPRAT_CACHE", str(tmp_path / "cache"))
    yield server
    server.shutdown()
    server.server_close()


def pinned(mirror, name):
    content = (mirror.folder / name).read_bytes()
    return name, hashlib.sha256(content).hexdigest(), len(content)


def publish_zip(mirror, entries):
    with zipfile.ZipFile(mirror.folder / "words.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return pinned(mirror, "words.zip")


def test_files_are_fetched_and_unpacked_once(mirror, tmp_path):
    clips = {"yes/a.wav": os.urandom(100_000), "no/b.wav": b"no" * 999, "no/empty": b""}
    entries = {f"words/{name}": content for name, content in clips.items()}
    archive = publish_zip(mirror, {"words/": b"", "__MACOSX/words/._a.wav": b"x", **entries})
    (mirror.folder / "plain").write_bytes(b"plain")
    (tmp_path / "set.incomplete").mkdir()
    (tmp_path / "set.incomplete" / "left by a kill").touch()
    for _ in range(2):
        output(mirror.url, tmp_path / "set", *archive, *pinned(mirror, "plain"), program=TOOL)
    assert contents(tmp_path / "set") == clips | {"plain": b"plain"}
    assert mirror.asked == ["words.zip", "plain"]


def test_a_bad_archive_leaves_nothing(mirror, tmp_path):
    def refuse(*file):
        return refusal(mirror.url, tmp_path / "sets" / "set", *file, program=TOOL)

    escaping = publish_zip(mirror, {"words/a": b"a", "words/../b": b"b"})
    assert "words/../b lies outside its folder" in refuse(*escaping)
    publish_zip(mirror, {"words/a": os.urandom(1000)})
    whole = (mirror.folder / "words.zip").read_bytes()
    for damaged in (whole[:-30], whole[:500] + bytes(8) + whole[508:]):
        (mirror.folder / "words.zip").write_bytes(damaged)
        assert "it is damaged" in refuse(*pinned(mirror, "words.zip"))
    assert list((tmp_path / "sets").iterdir()) == []


def test_only_the_pinned_files_are_taken(mirror, tmp_path, test_data):
    for path in (test_data / "mnist").glob("t10k-*.gz"):
        shutil.copy(path, mirror.folder)
    labels = mirror.folder / "train-labels-idx1-ubyte.gz"
    assert f"{labels.name} from {mirror.url}: status 404" in refusal("lab", "data", "mnist")
    labels.write_bytes(b"other")
    assert f"SHA-256 {pinned(mirror, labels.name)[1]}, and not" in refusal("lab", "data", "mnist")
    labels.write_bytes(bytes(2 << 20))
    assert "is larger than the 1" in refusal("lab", "data", "mnist")
    assert "mini_speech_commands.zip" in refusal("lab", "data", "speech-commands")
    assert list((tmp_path / "cache" / "lab").iterdir()) == []
    assert "run 'sprat lab data mnist'" in refusal("lab", "run", "mnist")


def test_an_unknown_set_is_refused(mirror):
    assert "only mnist and speech-commands" in refusal("lab", "data", "../cora")
    assert "say which" in refusal("lab", "data")
    assert mirror.asked == []


def idx(array):
    sizes = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
    return sizes + array.astype(np.uint8).tobytes()


LABELS = np.arange(40) % 10
# Each digit is a bar of its own.
IMAGES = np.broadcast_to((np.arange(28) // 2 == LABELS[:, None] + 1)[..., None] * 255, (40, 28, 28))


def save_digits(folder, name="{}-{}-idx{}-ubyte", pack=bytes):
    folder.mkdir(parents=True)
    for part in ("train", "t10k"):
        (folder / name.format(part, "images", 3)).write_bytes(pack(idx(IMAGES)))
        (folder / name.format(part, "labels", 1)).write_bytes(pack(idx(LABELS)))
    return folder


def test_digits_are_read_however_they_were_unpacked(tmp_path):
    save_digits(tmp_path / "cache" / "lab" / "mnist", "{}-{}-idx{}-ubyte.gz", gzip.compress)
    assert output("lab", "data", "mnist").strip() == str(tmp_path / "cache" / "lab" / "mnist")
    dotted = save_digits(tmp_path / "dotted", "{}-{}.idx{}-ubyte")
    for flags in ([], ["--data", dotted]):
        found = assert_passes("mnist", "--steps", 20, "--threads", 1, *flags)
        assert found["training images"] == 38


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ("images", None, "has no file train-images-idx3-ubyte"),
        ("images", b"", "ends inside its header"),
        ("images", idx(LABELS), "begins with 0x00000803, not 0x00000801"),
        ("images", idx(IMAGES)[:-1], "should hold 40 x 28 x 28 values, and has only 31359"),
        ("images", idx(IMAGES) + b"\n", "and has more"),
        ("images", gzip.compress(idx(IMAGES))[:-30], "unexpected end of file"),
        ("images", gzip.compress(idx(IMAGES))[:-8] + bytes(8), "incorrect data check"),
        ("images", struct.pack(">4I", 0x803, *[2**32 - 1] * 3), "claims more than"),
        ("images", idx(IMAGES[:0]), "holds nothing"),
        ("images", idx(IMAGES[:, 1:]), "should be 28 x 28, not 27 x 28"),
        ("labels", idx(LABELS[1:]), "has 39 labels for 40 images"),
        ("labels", idx(LABELS + 1), "from 0 to 9, and one is 10"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, kind, content, cause):
    (path,) = save_digits(tmp_path / "digits").glob(f"train-{kind}-*")
    path.unlink() if content is None else path.write_bytes(content)
    process = run("lab", "run", "mnist", "--data", path.parent)
    assert process.returncode == 1
    assert cause in process.stderr


def test_a_glance_at_real_digits_is_not_enough(test_data):
    found = findings("mnist", "--data", test_data / "mnist", "--steps", 1, "--threads", 1)
    assert not found["test accuracy of the MLP"]["passed"]
    assert not found["test accuracy of the CNN"]["passed"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3, 4, 5])
def test_real_digits_are_learned(test_data, seed):
    assert_passes("mnist", "--data", test_data / "mnist", "--seed", seed)
