"""Writes zig-nn's checkpoints, and computes what they should give in NumPy's f64."""

import struct

import numpy as np

ACTIVATIONS = ["sigmoid", "tanh", "relu", "softmax", "glu", "swiglu", "linear"]
CHARACTERS = "".join(map(chr, range(32, 127))) + "\n"


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    raised = np.exp(x - x.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


def random_layers(widths, activations):
    """Each is its activation, a weight [in, out], a bias, and for a gate the same two again."""
    random = np.random.default_rng(0)
    return [
        (name, *(random.normal(size=s) for s in [(a, b), b] * (2 if name.endswith("glu") else 1)))
        for a, b, name in zip(widths, widths[1:], activations, strict=False)
    ]


def dense_outputs(layers, x):
    plain = {"sigmoid": sigmoid, "tanh": np.tanh, "relu": lambda y: y * (y > 0), "softmax": softmax}
    for name, weight, bias, *gate in layers:
        y = x @ weight + bias
        if gate:
            z = x @ gate[0] + gate[1]
            y = y * sigmoid(z) * (z if name == "swiglu" else 1)
        x = plain[name](y) if name in plain else y
    return x


def znn_bytes(layers, version=3):
    data = b"ZNN\0" + struct.pack("<Iq", version, 0)
    if version >= 2:
        data += struct.pack("<dB", 0.1, 0)
    data += struct.pack("<3I", len(layers[0][1]), len(layers[-1][2]), len(layers))
    for name, *arrays in layers:
        data += struct.pack("<BIIB", len(arrays) == 4, *arrays[0].shape, ACTIVATIONS.index(name))
        data += b"".join(array.tobytes() for array in arrays)
    return data


class TinyGpt:
    """With random weights, in sizes that fill no panel evenly."""

    context, layers, heads, width = 10, 2, 3, 18

    def __init__(self):
        c = self.width
        norm = [(1, c), (1, c)]
        block = [*norm, (c, 3 * c), (1, 3 * c), (c, c), (1, c)]
        block += [*norm, (c, 4 * c), (1, 4 * c), (4 * c, c), (1, c)]
        shapes = [(96, c), (self.context, c), *block * self.layers, *norm, (c, 96), (1, 96)]
        random = np.random.default_rng(1)
        self.tensors = [random.normal(size=s) * (1 if s == (1, c) else 0.5) for s in shapes]

    def bytes(self, version=3, notes=b"{}"):
        sizes = version, self.context, self.layers, self.heads, self.width, 96
        data = b"TGPT" + struct.pack("<6I", *sizes)
        if version >= 3:
            fingerprint = 0xCBF29CE484222325
            for byte in CHARACTERS.encode():
                fingerprint = (fingerprint ^ byte) * 0x100000001B3 % 2**64
            data += struct.pack("<Q", fingerprint)
        data += b"".join(struct.pack("<II", *t.shape) + t.tobytes() for t in self.tensors)
        return data + (struct.pack("<I", len(notes)) + notes if version >= 2 else b"")

    def logits(self, text):
        tokens = [max(0, CHARACTERS.find(chr(byte))) for byte in text.encode() or b" "]
        tokens = tokens[-self.context :]
        rest = iter(self.tensors)

        def linear(x):
            return x @ next(rest) + next(rest)

        def norm(x):
            x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
            return x * next(rest) + next(rest)

        x = next(rest)[tokens] + next(rest)[: len(tokens)]
        mask = np.triu(np.full((len(x), len(x)), -np.inf), 1)
        for _ in range(self.layers):
            q, k, v = linear(norm(x)).reshape(len(x), 3, self.heads, -1).transpose(1, 2, 0, 3)
            mixed = softmax(q @ k.transpose(0, 2, 1) / np.sqrt(q.shape[2]) + mask) @ v
            x = x + linear(mixed.transpose(1, 0, 2).reshape(x.shape))
            y = linear(norm(x))
            x = x + linear(y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))))
        return linear(norm(x))[-1]

    def greedy(self, prompt, count):
        """The text, and the log-probability of each of its characters."""
        text, logprobs = "", []
        for _ in range(count):
            chances = softmax(self.logits((prompt or " ") + text))
            text += CHARACTERS[chances.argmax()]
            logprobs.append(np.log(chances.max()))
        return text, logprobs
