"""speech-commands, on words that are tones and on real voices."""

import shutil
import tarfile

import numpy as np
import pytest
from support.lab import assert_passes, findings
from support.program import output, run
from support.sounds import tone, wav_bytes

PITCHES = {f"tone{i}": 300 * 1.35**i for i in range(8)}
NAME = "speech-commands"


@pytest.fixture(scope="module")
def tones(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tones")
    random = np.random.default_rng(0)
    for word, hertz in PITCHES.items():
        (folder / word).mkdir()
        for i in range(6):
            sound = tone(hertz * random.uniform(0.98, 1.02), 8000, 1.2 if i == 0 else 0.3)
            name = f"voice{i % 3}_nohash_{i}.{'WAV' if i == 1 else 'wav'}"
            (folder / word / name).write_bytes(wav_bytes(sound, 8000))
    (folder / "_background_noise_").mkdir()
    for stray in ("_background_noise_/hum.wav", "tone0/._voice0.wav", "tone0/notes.txt", "README"):
        (folder / stray).write_text("not a clip")
    return folder


def error_of(*flags):
    process = run("lab", "run", NAME, *flags)
    assert process.returncode == 1, process.stderr
    return process.stderr


def test_every_tone_is_learnt_and_long_clips_are_counted(tones):
    assert assert_passes(NAME, "--data", tones, "--threads", 1) == {
        "clips": 48,
        "clips cropped to their loudest second": 8,
        "accuracy on new clips": 1,
        "accuracy on new speakers": 1,
        "change after saving and loading": 0,
    }


def test_a_users_stereo_recording_is_ranked(tones, tmp_path):
    sound = np.pad(tone(PITCHES["tone5"], 44100, 0.4) / 20, 44100)
    (tmp_path / "mine.wav").write_bytes(wav_bytes(np.stack([0 * sound, sound], 1), 44100, "i3"))
    flags = ["--data", tones, "--wav", tmp_path / "mine.wav", "--threads", 1]
    ranking = output("lab", "run", NAME, *flags).split("mine.wav says")[1]
    words = [word for word in ranking.split() if word in PITCHES]
    assert (len(words), words[0]) == (3, "tone5")


def test_without_speakers_in_the_names_none_is_held_out(tones, tmp_path):
    copy = shutil.copytree(tones, tmp_path / "unpacked" / "tones")
    for path in list(copy.glob("tone*/voice*")):
        path.rename(path.with_name(path.name.replace("_", "-")))
    found = findings(NAME, "--data", copy.parent, "--steps", 1)
    assert "accuracy on new clips" in found
    assert "accuracy on new speakers" not in found


def test_refusals(tones, tmp_path):
    assert "two or more words" in error_of("--data", tmp_path)
    assert "cannot read the folder" in error_of("--data", tmp_path / "absent")
    (tmp_path / "quiet.wav").write_bytes(wav_bytes(np.zeros(800)))
    assert "is silent" in error_of("--data", tones, "--wav", tmp_path / "quiet.wav")
    copy = shutil.copytree(tones, tmp_path / "copy")
    (copy / "rare").mkdir()
    (copy / "rare" / "a_1.wav").write_bytes(wav_bytes(tone(100)))
    assert "'rare' has 1" in error_of("--data", copy)
    (copy / "rare" / "a_2.wav").write_bytes(wav_bytes(tone(100))[:999])
    assert "a_2.wav is cut short" in error_of("--data", copy)


@pytest.mark.parametrize(
    "seed", [42, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_spoken_digits(test_data, tmp_path, seed):
    with tarfile.open(test_data / "speech" / "spoken-digits.tar.xz") as archive:
        archive.extractall(tmp_path)
    found = assert_passes(NAME, "--data", tmp_path, "--seed", seed, "--threads", 1)
    assert found["clips"] == 1200
    assert found["clips cropped to their loudest second"] > 0
    assert found["accuracy on new speakers"] > 0.3
