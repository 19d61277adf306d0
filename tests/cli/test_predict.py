"""Dense networks: their files, and the rows that `sprat predict` reads."""

import json
import struct

import numpy as np
import pytest
from safetensors.numpy import save_file
from support.docs import documented_code
from support.program import TEST_DEVICE, output, refusal, run
from support.zig_nn import ACTIVATIONS, dense_outputs, random_layers, znn_bytes

LAYERS = random_layers([3, 5, 4, 6, 3, 4, 5, 2], ACTIVATIONS)
ROWS = np.random.default_rng(2).normal(size=(7, 3))
IDENTITY = {"layers.0.weight": np.eye(2, dtype=np.float32)}


def predict(model, rows, *flags):
    stdin = rows if isinstance(rows, str) else json.dumps(np.asarray(rows).tolist())
    return json.loads(output("predict", model, *flags, stdin=stdin))


def written(path, data):
    path.write_bytes(data)
    return path


def saved(path, tensors, activations="linear", version="1"):
    save_file(tensors, path, {"sprat.dense_network": version, "activations": activations})
    return path


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("dense") / "identity.safetensors", IDENTITY)


@pytest.mark.parametrize("name", ["xor.znn", "gated.znn"])
def test_zig_nn_files_give_its_answers(test_data, name):
    expected = json.loads((test_data / "zig-nn/expected.json").read_text())[name]
    found = predict(test_data / "zig-nn" / name, expected["inputs"])
    np.testing.assert_allclose(found, expected["outputs"], atol=2e-6, rtol=0)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_version_and_activation_matches_numpy(tmp_path, version):
    for count in range(1, 8 if version == 3 else 7):
        path = written(tmp_path / "m", znn_bytes(LAYERS[:count], version) + b"ignored")
        expected = dense_outputs(LAYERS[:count], ROWS)
        np.testing.assert_allclose(predict(path, ROWS), expected, atol=2e-5)
    facts = json.loads(output("inspect", path, "--json"))
    assert (facts["container"], facts["architecture"]) == (f"znn v{version}", "dense_network")
    assert (facts["inputs"], facts["activations"]) == (3, ACTIVATIONS[:count])
    assert facts["parameters"] == sum(a.size for layer in LAYERS[:count] for a in layer[1:])


def test_a_gpu_agrees(tmp_path):
    found = predict(written(tmp_path / "m", znn_bytes(LAYERS)), ROWS, "--device", TEST_DEVICE)
    np.testing.assert_allclose(found, dense_outputs(LAYERS, ROWS), atol=1e-4)


def test_the_documented_export_matches_pytorch(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    names = {}
    exec(documented_code("dense-networks.md", "python"), names)
    x = torch.randn(5, 4)
    np.testing.assert_allclose(predict("net.safetensors", x), names["net"](x).detach(), atol=1e-6)


def test_rows_keep_their_order_across_chunks(tmp_path):
    layers = random_layers([1, 1 << 17, 1], ["tanh", "linear"])
    x = np.linspace(-1, 1, 20)[:, None]
    found = predict(written(tmp_path / "m", znn_bytes(layers)), x)
    np.testing.assert_allclose(found, dense_outputs(layers, x), atol=0.05)


@pytest.mark.parametrize(
    "text",
    [
        "[[0.5, -2], [30, 4e-1]]",
        "\ufeff [[0.5,-2],\r\n[30,0.4]]\r\n",
        "0.5,-2\n30,0.4",
        "sep=,\n0.5,-2\n30,0.4",
        "a,b\r\n.5, -2\r\n+30,4E-1\r\n\r\n",
        '\ufeff"x 1","größe"\n"0.5","-2"\n\n30,0.4,\n,\n',
        "sep=;\nMeasurements;\n\nx;y\n0,5;-2\n30;0,4\n",
        "x\ty\r0.5\t-2\rx\ty\r30\t0.4\r",
    ],
)
def test_rows_are_read_as_people_save_them(identity, text):
    assert predict(identity, text) == [[0.5, -2], [30, 0.4]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no rows"),
        (" \n\n", "has no rows"),
        ("[]", "has no rows"),
        ("a,b\n", "only the header"),
        ("[[]]", "[0] should have 2 numbers, one for each input, not 0"),
        ("[[1, 2], [3]]", "[1] should have 2 numbers, one for each input, not 1"),
        ("[1, 2]", "an array of rows"),
        ('{"input": [1, 2]}', "an array of rows"),
        ('[[1, "2"]]', "[0][1] should be a finite number"),
        ("[[1, null]]", "should be a finite number"),
        ("[[1, NaN]]", "should be a finite number"),
        ("[[1, 1e39]]", "within the range of f32"),
        ("[[1, 2]", "JSON"),
        ("1,2\n3\n", "line 2: a row should have 2 numbers, one for each input, not 1"),
        ("1,2,3\n", "line 1: a row should have 2 numbers, one for each input, not 3"),
        (
            "1,x\n3,4\n",
            'line 1: column 2 should be a finite number within the range of f32, not "x',
        ),
        ("a,b\nc,d\n1,2\n", "line 2: column 1"),
        ("nan,NA\n1,2\n", "line 1: column 1"),
        ("1kg,2kg\n1,2\n", "line 1: column 1"),
        ("oops\n1,2\n", "line 1: a row should have 2"),
        (
            "1,2\n,\n3,4\n",
            "line 2: column 1 should be a finite number within the range of f32, not e",
        ),
        ("1,250;2\n", "no mark between thousands"),
        ("0,5;1.250\n", "use decimal points"),
        ('1,"2\n', 'starts with "'),
        (b"1,\xff\n", "UTF-8"),
    ],
)
def test_bad_rows_are_refused_with_the_cause(identity, text, cause):
    assert cause in refusal("predict", identity, stdin=text)


def test_a_skipped_header_is_mentioned_and_a_missing_value_is_not_skipped(tmp_path):
    path = saved(tmp_path / "m", {"layers.0.weight": np.full((1, 1), 1e30, np.float32)})
    assert "header that begins with 'x'" in run("predict", path, stdin="x\n1\n").stderr
    assert "line 2: column 1" in refusal("predict", path, stdin="1\n\n2\n")
    assert "output for row 2 is not finite" in refusal("predict", path, stdin="1\n1e30\n")


def test_a_cut_file_is_refused(tmp_path, identity):
    for data, sizes in [
        (znn_bytes(LAYERS), [4, 7, 20, 36, 37, 42, 100, -8, -1]),
        (identity.read_bytes(), [20, 70, -1]),
    ]:
        for size in sizes:
            path = written(tmp_path / "cut", data[:size])
            assert "truncated" in refusal("predict", path, stdin="1,2,3")
            assert "truncated" in refusal("inspect", path)


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [
        (4, b"\4", "znn v4"),
        (4, b"\2", "the activation 6, which znn v2 lacks"),
        (24, b"\3", "unknown loss"),
        (25, b"\0", "the number of inputs should be from 1"),
        (25, b"\4", "takes 3 inputs, and is given 4"),
        (29, b"\3", "its header has 3 outputs"),
        (33, struct.pack("<I", 4097), "the number of layers"),
        (37, b"\2", "unknown kind"),
        (42, struct.pack("<I", 2**32 - 1), "the number of outputs"),
        (46, b"\4", "is dense, and cannot have glu"),
        (46, b"\7", "the activation 7"),
        (47, struct.pack("<d", np.nan), "NaN or an infinity in layers.0.weight"),
    ],
)
def test_a_damaged_znn_is_refused(tmp_path, offset, value, cause):
    data = bytearray(znn_bytes(LAYERS))
    data[offset : offset + len(value)] = value
    assert cause in refusal("predict", written(tmp_path / "m", data), stdin="1,2,3")


@pytest.mark.parametrize(
    ("more", "settings", "cause"),
    [
        ({}, {"version": "2"}, 'version "2"'),
        ({}, {"activations": "elu"}, 'not "elu"'),
        ({}, {"activations": "relu,relu"}, "lacks the tensor layers.1.weight"),
        ({"scale": np.ones(2)}, {}, "has the tensor scale"),
        ({"layers.0.bias": np.ones(3)}, {}, "layers.0.bias should be [2], not [3]"),
        ({"layers.0.weight": np.ones(2)}, {}, "should be [outputs, inputs]"),
        ({"layers.0.weight": np.ones((3, 2))}, {"activations": "glu"}, "[2 * outputs, inputs]"),
        ({"layers.1.weight": np.ones((1, 3))}, {"activations": "relu,relu"}, "is given 2"),
    ],
)
def test_a_wrong_safetensors_file_is_refused(tmp_path, more, settings, cause):
    path = saved(tmp_path / "m", IDENTITY | more, **settings)
    assert cause in refusal("predict", path, stdin="1,2")


def test_each_kind_of_model_is_sent_to_its_command(tmp_path, identity):
    assert "'sprat predict'" in refusal("run", identity, "hi")
    assert "'sprat run'" in refusal("predict", tmp_path)
    assert "'sprat run'" in refusal("predict", written(tmp_path / "m", b"TGPT"))
    assert "neither a ZNN" in refusal("predict", written(tmp_path / "m", b"1,2\n"))
    save_file(IDENTITY, tmp_path / "m")
    assert "its metadata lacks" in refusal("predict", tmp_path / "m")
