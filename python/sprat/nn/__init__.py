"""Modules with PyTorch's meanings, names of parameters and first values."""

from sprat.nn import functional, utils
from sprat.nn._layers import (
    GELU,
    GLU,
    MLP,
    Dropout,
    Embedding,
    LayerNorm,
    Linear,
    ReLU,
    RMSNorm,
    Sigmoid,
    SiLU,
    SwiGLU,
    Tanh,
)
from sprat.nn._module import Module, ModuleList, Parameter, Sequential
from sprat.nn._transformer import (
    MultiheadAttention,
    TransformerDecoderLayer,
    TransformerEncoderLayer,
)

__all__ = [
    "GELU",
    "GLU",
    "MLP",
    "Dropout",
    "Embedding",
    "LayerNorm",
    "Linear",
    "Module",
    "ModuleList",
    "MultiheadAttention",
    "Parameter",
    "RMSNorm",
    "ReLU",
    "Sequential",
    "SiLU",
    "Sigmoid",
    "SwiGLU",
    "Tanh",
    "TransformerDecoderLayer",
    "TransformerEncoderLayer",
    "functional",
    "utils",
]
