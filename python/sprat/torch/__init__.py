"""Chooses the algorithm behind the layers of a PyTorch model.

>>> import sprat.torch
>>> sprat.torch.swap_conv2d(model, "auto")   # in place; the model still trains
>>> fast = sprat.torch.convert(model)        # a native copy, for inference
>>> sprat.torch.explain(fast, (1, 3, 224, 224))

The names and signatures are those of ai3, so `import sprat.torch as ai3` runs most programs for it.
"""

from sprat.torch._algorithms import (
    load_plugin,
    using_cublas,
    using_cudnn,
    using_mps_and_metal,
    using_sycl,
)
from sprat.torch._convert import Model, convert
from sprat.torch._errors import SelectorError, UnsupportedCallableError
from sprat.torch._explain import explain
from sprat.torch._functional import conv1d, conv2d, scaled_dot_product_attention
from sprat.torch._kinds import DEFAULT_ALGOS, SUPPORTED_ALGORITHMS
from sprat.torch._selectors import AlgorithmicSelector
from sprat.torch._swap import swap_conv2d, swap_operation

FROM_BACKEND = "torch"
SUPPORTED_FROM_BACKENDS = [FROM_BACKEND]

__all__ = [
    "DEFAULT_ALGOS",
    "FROM_BACKEND",
    "SUPPORTED_ALGORITHMS",
    "SUPPORTED_FROM_BACKENDS",
    "AlgorithmicSelector",
    "Model",
    "SelectorError",
    "UnsupportedCallableError",
    "conv1d",
    "conv2d",
    "convert",
    "explain",
    "load_plugin",
    "scaled_dot_product_attention",
    "swap_conv2d",
    "swap_operation",
    "using_cublas",
    "using_cudnn",
    "using_mps_and_metal",
    "using_sycl",
]

# Tracebacks and pickles then name them as programs do.
for _class in (Model, SelectorError, UnsupportedCallableError):
    _class.__module__ = __name__
