"""Each format against the gguf package."""

import gguf
import numpy as np
import pytest
from support.program import BUILD, run

FORMATS = ["f32", "f16", "bf16", "q8_0", "q4_0"]


def convert(direction, name, array):
    process = run(direction, name, stdin=array.tobytes(), program=BUILD / "tests" / "codec")
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_decodes_any_bytes_as_ggml_does(name):
    kind = gguf.GGMLQuantizationType[name.upper()]
    size = gguf.GGML_QUANT_SIZES[kind][1]
    blocks = np.random.default_rng(0).integers(0, 256, (1, size * (2**21 // size)), np.uint8)
    decoded = np.frombuffer(convert("decode", name, blocks), np.float32)
    np.testing.assert_array_equal(decoded, gguf.dequantize(blocks, kind).ravel())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", FORMATS)
def test_encodes_as_ggml_does(name):
    random = np.random.default_rng(0)
    values = random.normal(size=(4096, 32)) * 10.0 ** random.integers(-8, 6, (4096, 1))
    values[0] = 0
    values[1] = np.r_[127, np.arange(31) - 15.5]  # ties
    values = values.astype(np.float32)
    expected = gguf.quantize(values, gguf.GGMLQuantizationType[name.upper()])
    assert convert("encode", name, values) == expected.tobytes()


@pytest.mark.parametrize("name", FORMATS)
def test_a_nan_is_not_hidden(name):
    values = np.r_[1, np.nan, np.arange(30)].astype(np.float32)
    blocks = np.frombuffer(convert("encode", name, values), np.uint8)
    assert np.isnan(np.frombuffer(convert("decode", name, blocks), np.float32)[1])
