"""Modules with PyTorch's meanings, names of parameters and first values."""

from sprat.nn import functional, init, utils
from sprat.nn._layers import (
    GELU,
    GLU,
    MLP,
    Dropout,
    Embedding,
    Flatten,
    Identity,
    LayerNorm,
    Linear,
    ReLU,
    RMSNorm,
    Sigmoid,
    SiLU,
    SwiGLU,
    Tanh,
)
from sprat.nn._losses import BCELoss, BCEWithLogitsLoss, CrossEntropyLoss, MSELoss
from sprat.nn._module import Module, ModuleList, Parameter, Sequential
from sprat.nn._sliding import GRU, Conv1d, Conv2d, MaxPool2d
from sprat.nn._transformer import (
    MultiheadAttention,
    TransformerDecoderLayer,
    TransformerEncoderLayer,
)

__all__ = [
    "GELU",
    "GLU",
    "GRU",
    "MLP",
    "BCELoss",
    "BCEWithLogitsLoss",
    "Conv1d",
    "Conv2d",
    "CrossEntropyLoss",
    "Dropout",
    "Embedding",
    "Flatten",
    "Identity",
    "LayerNorm",
    "Linear",
    "MSELoss",
    "MaxPool2d",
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
    "init",
    "utils",
]
