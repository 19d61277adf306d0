"""Writes WAV files byte by byte, in the forms that recorders and editors do."""

import struct

import numpy as np


def tone(hertz, rate=16000, seconds=1.0):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


def encoded(samples, kind):
    if kind.startswith("f"):
        return samples.astype("<" + kind).tobytes()
    if kind == "u1":
        return np.round(samples * 128 + 128).astype(np.uint8).tobytes()
    size = int(kind[1])
    whole = np.round(samples * 2.0 ** (8 * size - 1)).astype("<i8")
    return whole.reshape(-1, 1).view(np.uint8)[:, :size].tobytes()


def chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (len(body) % 2)


def wav_bytes(samples, rate=16000, kind="i2", extensible=False, before=b"", after=b""):
    """`samples` is [frames] or [frames, channels], and `kind` a letter and a number of bytes."""
    channels, size = samples.shape[1] if samples.ndim > 1 else 1, int(kind[1])
    tag, frame = 3 if kind.startswith("f") else 1, channels * size
    form = struct.pack(
        "<HHIIHH", 0xFFFE if extensible else tag, channels, rate, rate * frame, frame, 8 * size
    )
    if extensible:
        form += struct.pack("<HHIH", 22, 8 * size, 0, tag)
        form += bytes.fromhex("000000001000800000aa00389b71")
    sound = chunk(b"data", encoded(samples, kind))
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", form) + before + sound + after)
