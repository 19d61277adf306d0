"""Rounds a float folder to GPTQ or AWQ, and reads back the matrices that sprat holds."""

import dataclasses
import io
import json
import re
import shutil
import zlib

import numpy as np
import torch

from support.models import edit_json, load_tensors, save_tensors
from support.program import BUILD, run

AWQ_NIBBLES = [0, 2, 4, 6, 1, 3, 5, 7]
LINEAR = r"\.(layers|h|blocks)\.\d+\."
ROUTER = r"\.(gate|router|router\.proj)\.weight$"


@dataclasses.dataclass(frozen=True)
class Recipe:
    layout: str = "gptq"  # or "gptq_v2", or "gemm" for AWQ
    group_size: int = 32
    symmetric: bool = False
    # Act-order: "shared" by all matrices of one width, or each matrix's "own".
    order: str | None = None
    scale_type: torch.dtype = torch.float16
    # What early quantisers wrote: a bias for every layer, no g_idx, and a file of settings.
    early: bool = False
    modules: str = LINEAR

    @property
    def is_awq(self):
        return self.layout == "gemm"

    def settings(self):
        if self.is_awq and self.early:
            return {"w_bit": 4, "q_group_size": self.group_size, "version": "GEMM"}
        if self.is_awq:
            common = {"quant_method": "awq", "version": "gemm", "zero_point": True}
        else:
            common = {"sym": self.symmetric, "desc_act": self.order is not None}
            if not self.early:
                common |= {"quant_method": "gptq", "checkpoint_format": self.layout}
        return {"bits": 4, "group_size": self.group_size, **common}


def words(nibbles, order=range(8)):
    """Packs each run of eight along the last dimension into an i32."""
    eights = nibbles.reshape(len(nibbles), -1, 8)[..., list(order)].long()
    return (eights << torch.arange(0, 32, 4)).sum(-1).to(torch.int32)


def round_linear(name, weight, recipe):
    """For a weight [in, out]: its tensors by suffix, and the values that they stand for."""
    inputs = len(weight)
    size = inputs if recipe.group_size == -1 else recipe.group_size
    places = torch.arange(inputs)
    if recipe.order:
        seed = zlib.crc32(name.encode()) if recipe.order == "own" else inputs
        places = torch.randperm(inputs, generator=torch.Generator().manual_seed(seed))
    groups = places // size
    members = [weight[groups == group] for group in range(groups.max() + 1)]
    low = torch.stack([rows.amin(0) for rows in members]).clamp(max=0)
    high = torch.stack([rows.amax(0) for rows in members]).clamp(min=0)
    if recipe.symmetric:
        high = torch.maximum(high, -low)
        low = -high
    scales = ((high - low) / 15).clamp(min=1e-5).to(recipe.scale_type)
    zeros = torch.full_like(low, 8) if recipe.symmetric else (-low / scales).round().clamp(0, 15)
    codes = ((weight / scales[groups]).round() + zeros[groups]).clamp(0, 15)

    if recipe.is_awq:
        tensors = {"qweight": words(codes, AWQ_NIBBLES), "qzeros": words(zeros, AWQ_NIBBLES)}
    else:
        stored_zeros = (zeros - 1) % 16 if recipe.layout == "gptq" else zeros
        tensors = {"qweight": words(codes.T).T, "qzeros": words(stored_zeros)}
        if recipe.order or not recipe.early:
            tensors["g_idx"] = groups.to(torch.int32)
    return tensors | {"scales": scales}, scales.float()[groups] * (codes - zeros[groups])


def write_four_bit(source, parent, recipe):
    """Returns two folders: the 4-bit model, and a float one with the weights that it stands for."""
    packed, plain = parent / "packed", parent / "plain"
    for folder in (packed, plain):
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    is_conv1d = json.loads((source / "config.json").read_text())["model_type"] == "gpt2"
    floats = load_tensors(source / "model.safetensors")
    stored = dict(floats)
    for name, tensor in floats.items():
        is_matrix = name.endswith(".weight") and tensor.dim() == 2
        chosen = re.search(recipe.modules, name) and not re.search(ROUTER, name)
        if not (is_matrix and chosen) or any(size % 8 for size in tensor.shape):
            continue
        weight = tensor.float() if is_conv1d else tensor.float().T
        parts, values = round_linear(name, weight, recipe)
        floats[name] = values if is_conv1d else values.T
        module = name.removesuffix("weight")
        del stored[name]
        stored |= {module + suffix: part for suffix, part in parts.items()}
        if recipe.early:
            stored.setdefault(module + "bias", torch.zeros(weight.shape[1], dtype=torch.float16))

    save_tensors(plain / "model.safetensors", floats)
    if recipe.early:
        save_tensors(packed / "gptq_model-4bit.safetensors", stored)
        file = "quant_config.json" if recipe.is_awq else "quantize_config.json"
        (packed / file).write_text(json.dumps(recipe.settings()))
    else:
        save_tensors(packed / "model.safetensors", stored)
        edit_json(packed / "config.json", quantization_config=recipe.settings())
    return packed, plain


@dataclasses.dataclass
class Held:
    name: str
    format: str
    is_sorted: bool
    # With the columns back in the order of the inputs.
    values: np.ndarray


def held_matrices(folder, quant="none"):
    process = run(folder, quant, program=BUILD / "tests" / "weights")
    assert process.returncode == 0, process.stderr
    stream = io.BytesIO(process.stdout)
    matrices = []
    while line := stream.readline():
        facts = json.loads(line)
        rows, columns = facts["shape"]
        values = np.frombuffer(stream.read(4 * rows * columns), np.float32)
        if facts["order"]:
            places = np.argsort(np.reshape(facts["order"], (-1, 1, columns)))
            values = np.take_along_axis(values.reshape(len(places), -1, columns), places, -1)
        matrix = values.reshape(rows, columns)
        matrices.append(Held(facts["name"], facts["format"], bool(facts["order"]), matrix))
    return matrices
