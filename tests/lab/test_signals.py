"""The kit's spectra, sound and vector codes, against NumPy and PyTorch."""

import numpy as np
import pytest
import torch
from support.program import BUILD, refusal, run
from support.sounds import chunk, tone, wav_bytes

TOOL = BUILD / "tests" / "lab_signals"
NOISE = np.random.default_rng(0).normal(size=4096)


def computed(job, number=0, *path, values=NOISE[:0]):
    process = run(job, number, *path, stdin=values.tobytes(), program=TOOL)
    assert process.returncode == 0, process.stderr
    return np.frombuffer(process.stdout)


@pytest.fixture
def saved(tmp_path):
    def save(contents):
        (tmp_path / "clip.wav").write_bytes(contents)
        return tmp_path / "clip.wav"

    return save


@pytest.mark.parametrize("size", [1, 2, 8, 2048])
def test_fft_and_spectrum(size):
    waves = NOISE[: 2 * size].view(complex)
    found = computed("fft", values=waves).view(complex)
    np.testing.assert_allclose(found, np.fft.fft(waves), atol=1e-11)
    amplitudes = np.abs(np.fft.rfft(NOISE[:size])) / size
    amplitudes[1:-1] *= 2
    np.testing.assert_allclose(computed("spectrum", values=NOISE[:size]), amplitudes, atol=1e-13)


@pytest.mark.parametrize("size", [0, 12])
def test_fft_needs_a_power_of_two(size):
    assert "power of two" in refusal("spectrum", 0, stdin=NOISE[:size].tobytes(), program=TOOL)


def test_fourier_features():
    x = np.linspace(-0.5, 0.5, 7)
    waves = [wave(2 * np.pi * k * x) for k in (1, 2, 3) for wave in (np.sin, np.cos)]
    found = computed("features", 3, values=x).reshape(7, 7)
    np.testing.assert_allclose(found, np.stack([x, *waves], 1), atol=1e-5)


@pytest.mark.parametrize("kind", ["u1", "i2", "i3", "i4", "f4", "f8"])
@pytest.mark.parametrize("extensible", [False, True])
def test_stereo_is_averaged_in_every_encoding(saved, kind, extensible):
    both = np.stack([tone(440, 44100, 0.1), tone(1000, 44100, 0.1)], 1)
    path = saved(wav_bytes(both, 44100, kind, extensible))
    error = {"u1": 2**-8, "i2": 2**-16}.get(kind, 0) + 2e-7
    np.testing.assert_allclose(computed("read", 0, path), both.mean(1), atol=error)
    assert computed("rate", 0, path) == 44100


def test_other_chunks_and_unknown_lengths_change_nothing(saved):
    plain = wav_bytes(tone(440))
    tagged = wav_bytes(tone(440), before=chunk(b"JUNK", b"odd"), after=chunk(b"id3 ", b"x" * 40))
    piped = plain[:4] + b"\xff" * 4 + plain[8:40] + b"\xff" * 4 + plain[44:]
    for contents in (tagged, piped):
        np.testing.assert_allclose(computed("read", 0, saved(contents)), tone(440), atol=2e-5)


BAD_FILES = {
    "is empty": b"",
    "not a WAV file": b"ID3\4" + bytes(500),
    "damaged": wav_bytes(tone(440))[:30],
    "cut short": wav_bytes(tone(440))[:-100],
    "no samples": wav_bytes(np.zeros(0)),
    "not finite": wav_bytes(np.array([0, np.nan]), kind="f4"),
    "sample rate": wav_bytes(tone(440), rate=8),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files_are_refused(saved, cause):
    message = refusal("read", 0, saved(BAD_FILES[cause]), program=TOOL)
    assert cause in message
    assert "clip.wav" in message


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 48000])
def test_resampling_keeps_low_tones_and_drops_those_too_high(saved, rate):
    sound = tone(440, rate) + tone(3000, rate) + (tone(10000, rate) if rate > 20000 else 0)
    found = computed("resample", 16000, saved(wav_bytes(sound, rate, "f4")))
    assert len(found) == 16000
    np.testing.assert_allclose(found[50:-50], (tone(440) + tone(3000))[50:-50], atol=2e-3)


def test_a_second_is_the_loudest_or_is_padded(saved):
    sound = (NOISE * np.hanning(4096)).astype(np.float32)
    start = np.convolve(sound.astype(float) ** 2, np.ones(1000), "valid").argmax()
    found = computed("second", 0, saved(wav_bytes(sound, 1000, "f4")))
    np.testing.assert_array_equal(found, sound[start : start + 1000])
    found = computed("second", 0, saved(wav_bytes(sound, 8000, "f4")))
    np.testing.assert_array_equal(found, np.pad(sound, (0, 8000 - 4096)))


def test_log_mel(saved):
    sound = np.concatenate([NOISE / 10, np.zeros(1000), tone(700, seconds=0.2)])
    # PyTorch centres the window of 400 in its 512, where ours comes first.
    window = torch.hann_window(400, dtype=torch.float64)
    padded = torch.tensor(np.pad(sound, 56))
    waves = torch.stft(padded, 512, 160, 400, window, center=False, return_complex=True)
    edges = 700 * np.expm1(np.linspace(np.log1p(20 / 700), np.log1p(8000 / 700), 26))
    hertz = np.fft.rfftfreq(512, 1 / 16000)
    filters = np.stack([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(24)])
    found = computed("log-mel", 0, saved(wav_bytes(sound, kind="f4"))).reshape(-1, 24)
    np.testing.assert_allclose(found, np.log1p(filters @ waves.abs().numpy() ** 2).T, atol=1e-3)


@pytest.mark.parametrize("bits", [1, 3, 4, 8, 11])
def test_uniform_codes_are_packed(bits):
    x = NOISE[:37].astype(np.float16).astype(float)
    size, *found = computed("uniform", bits, values=x)
    step = np.ptp(x) / (2**bits - 1)
    assert size == 4 + -(-37 * bits // 8)
    np.testing.assert_allclose(found, x.min() + step * np.round((x - x.min()) / step), atol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 5, 64, 96, 1000])
def test_a_rotation_is_undone_at_any_size(size):
    found = computed("rotated", 16, values=NOISE[:size])[1:]
    np.testing.assert_allclose(found, NOISE[:size], atol=2e-3)


def test_the_codebook_reaches_the_optimum_for_normal_values_whatever_the_vector():
    for x in (NOISE, np.ones(4096), np.arange(2048.0) / 30, NOISE + 500 * np.eye(1, 4096)[0]):
        size, *found = computed("codebook", 4, values=x)
        assert size == 2 + len(x) / 2
        assert np.sum((found - x) ** 2) / np.sum(x**2) < 0.0095 * 1.1
    # At other sizes the rotation's two windows can end with unequal shares of a lopsided vector.
    ramp = np.arange(3000.0) / 30
    found = computed("codebook", 4, values=ramp)[1:]
    assert np.sum((found - ramp) ** 2) / np.sum(ramp**2) < 0.012
    assert not computed("codebook", 4, values=np.zeros(8))[1:].any()


@pytest.mark.parametrize("method", ["uniform", "rotated", "codebook"])
@pytest.mark.parametrize(
    ("values", "cause"), [([], "empty"), ([1, np.nan], "NaN"), ([1e30, 1], "too large")]
)
def test_what_cannot_be_packed_is_refused(method, values, cause):
    assert cause in refusal(method, 4, stdin=np.array(values, float).tobytes(), program=TOOL)
