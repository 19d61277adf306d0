"""Each format against ggml's own Python code."""

import importlib
import sys
import types

import gguf
import numpy as np
import pytest
from support.program import BUILD, run

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ROUNDED_AS_GGML = ["f32", "f16", "bf16", "q8_0", "q4_0"]
# What relative_errors() gives for ggml_quantize_chunk with no importance matrix, on weights().
# The gguf package has no encoder for most of these.
GGML_ERRORS = {
    "q4_1": (0.09248, 0.04846),
    "q5_0": (0.05568, 0.03048),
    "q5_1": (0.04471, 0.02348),
    "q2_k": (0.3429, 0.1717),
    "q3_k": (0.1811, 0.1005),
    "q4_k": (0.08548, 0.04561),
    "q5_k": (0.04316, 0.0238),
    "q6_k": (0.02219, 0.01145),
    "iq4_nl": (0.09069, 0.0548),
    "iq4_xs": (0.09149, 0.05604),
}
WRITTEN = [*ROUNDED_AS_GGML, *GGML_ERRORS]
READ = [*WRITTEN, "iq3_xxs", "iq3_s", "iq2_xxs", "iq2_xs", "iq2_s", "iq1_s", "iq1_m"]
READ += ["tq1_0", "tq2_0", "mxfp4", "nvfp4"]
NEWER_THAN_THE_PACKAGE = ["q1_0", "q2_0", "f8_e4m3"]


def convert(direction, name, array):
    process = run(direction, name, stdin=array.tobytes(), program=BUILD / "tests" / "codec")
    assert process.returncode == 0, process.stderr
    return process.stdout


def round_trip(name, values):
    blocks = np.frombuffer(convert("encode", name, values.astype(np.float32)), np.uint8)
    return gguf.dequantize(blocks, gguf.GGMLQuantizationType[name.upper()]).reshape(values.shape)


def check_decoding(name, quants):
    kind = quants.GGMLQuantizationType[name.upper()]
    size = quants.GGML_QUANT_SIZES[kind][1]
    blocks = np.random.default_rng(0).integers(0, 256, (1, size * (2**19 // size)), np.uint8)
    decoded = np.frombuffer(convert("decode", name, blocks), np.float32)
    np.testing.assert_array_equal(decoded, quants.dequantize(blocks, kind).ravel())


@pytest.mark.parametrize("name", READ)
def test_decodes_any_bytes_as_ggml_does(name):
    check_decoding(name, gguf.quants)


@pytest.mark.parametrize("name", NEWER_THAN_THE_PACKAGE)
def test_decodes_the_newest_types_as_ggml_does(name, peer_source, monkeypatch):
    package = types.ModuleType("peer_gguf")
    package.__path__ = [str(peer_source / "gguf-py" / "gguf")]
    monkeypatch.setitem(sys.modules, "peer_gguf", package)
    check_decoding(name, importlib.import_module("peer_gguf.quants"))


@pytest.mark.parametrize("name", ROUNDED_AS_GGML)
def test_encodes_as_ggml_does(name):
    random = np.random.default_rng(0)
    values = random.normal(size=(4096, 32)) * 10.0 ** random.integers(-8, 6, (4096, 1))
    values[0] = 0
    values[1] = np.r_[127, np.arange(31) - 15.5]  # ties
    values = values.astype(np.float32)
    expected = gguf.quantize(values, gguf.GGMLQuantizationType[name.upper()])
    assert convert("encode", name, values) == expected.tobytes()


def weights():
    """Heavy-tailed, with columns of unequal size, as trained matrices are."""
    random = np.random.RandomState(0)  # unlike default_rng, its stream is frozen
    values = random.standard_t(6, (256, 1024)) * random.lognormal(-4, 0.3, 1024)
    return values.astype(np.float32)


def relative_errors(values, rounded):
    """The root of the squared error: plain, and weighted by magnitude."""
    squares = (rounded - values).astype(np.float64) ** 2
    return [np.sqrt((w * squares).sum() / (w * values**2).sum()) for w in (1, np.abs(values))]


@pytest.mark.parametrize("name", GGML_ERRORS)
def test_rounds_at_least_as_well_as_ggml(name):
    plain, weighted = relative_errors(weights(), round_trip(name, weights()))
    assert weighted < GGML_ERRORS[name][1]
    assert plain < 1.02 * GGML_ERRORS[name][0]  # some of this is given up for the large values


@pytest.mark.parametrize("name", GGML_ERRORS)
def test_awkward_blocks_stay_close(name):
    ramp = np.linspace(0, 1, 256)
    spike = np.arange(256) == 77
    rows = [0 * ramp, 0 * ramp + 0.3, 0 * ramp - 0.3, 1 + ramp, -1 - ramp, spike, -1.0 * spike]
    rows += [ramp * (ramp > 0.5), np.where(spike, 1, 1e-30), 1000 * np.sin(99 * ramp)]
    rows += [ramp * 10.0**-power for power in (6, 9, 11, 13, 20, 38, 44)]
    values = np.array(rows)
    worst = np.abs(round_trip(name, values) - values).max(axis=1)
    share = 0.4 if name in ("q2_k", "q3_k") else 0.15
    np.testing.assert_array_less(worst, share * np.abs(values).max(axis=1) + 2e-6)


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_what_is_not_finite_is_not_hidden(name, value):
    decoded = round_trip(name, np.r_[1, value, np.arange(510)])
    assert not np.isfinite(decoded[1])
    assert np.isfinite(decoded[256:]).all()


@pytest.mark.parametrize("name", GGML_ERRORS)
@pytest.mark.parametrize("value", [1e11, -1e11, 3e38])
def test_a_value_too_large_is_not_hidden(name, value):
    assert not np.isfinite(round_trip(name, np.r_[1, value, np.arange(254)])[1])
