"""sprat's operators on PyTorch's tensors, with no gradients, by any name that a selector gives."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from sprat import _native
from sprat.torch import _twins
from sprat.torch._algorithms import AUTO, DEFAULT, METAL, offered, resolved
from sprat.torch._auto import Contest, by_the_fastest
from sprat.torch._bridge import Frozen, device_name, lent, taken, visiting
from sprat.torch._settings import Conv, Pool


def _computed(algorithm: str, contest: Contest) -> Tensor:
    name = resolved(contest.operator, algorithm, device_name(contest.inputs[0].device))
    return by_the_fastest(contest) if name == AUTO else contest.run(name)


def _is_plugged(operator: str, name: str, x: Tensor) -> bool:
    """A plug-in has an operator's plain form alone, so the rest takes a second pass."""
    return x.is_cpu and offered(operator).get(name, False)


def _on_metal(x: Tensor | None) -> _native.Tensor:
    return lent(x) if x is None else lent(x).to_device(METAL)


def scale_channels(
    x: Tensor,
    scale: Tensor | None = None,
    shift: Tensor | None = None,
    addend: Tensor | None = None,
    rectifier: str = "none",
    channels_last: bool = True,
) -> Tensor:
    with visiting(x):
        inputs = lent(x), lent(scale), lent(shift), lent(addend)
        return taken(_native.scale_channels(*inputs, rectifier, channels_last))


def join_channels(parts: Sequence[Tensor], channels_last: bool) -> Tensor:
    with visiting(parts[0]):
        return taken(_native.join_channels([lent(part) for part in parts], channels_last))


def conv2d(
    x: Tensor,
    weight: Tensor | Frozen,
    bias: Tensor | None,
    conv: Conv,
    channels_last: bool,
    algorithm: str,
    addend: Tensor | None = None,
    rectifier: str = "none",
) -> Tensor:
    """A frozen weight is a native model's, in which PyTorch's kernels have no place."""
    is_frozen = isinstance(weight, Frozen)
    filters = weight.tensor if isinstance(weight, Frozen) else weight
    native = weight.native if isinstance(weight, Frozen) else lent(weight)

    def convolve(name: str, added: Tensor | None, applied: str, last: bool) -> Tensor:
        with visiting(x):
            if name == METAL:
                copies = _on_metal(x), _on_metal(filters), _on_metal(bias), _on_metal(added)
                result = _native.conv2d(*copies, conv, applied, last, False, "direct")
                return taken(result.to_device("cpu"))
            inputs = lent(x), native, lent(bias), lent(added)
            return taken(_native.conv2d(*inputs, conv, applied, last, is_frozen, name))

    def run(name: str) -> Tensor:
        is_plain = addend is None and rectifier == "none" and not channels_last
        if is_plain or not _is_plugged("conv2d", name, x):
            return convolve(name, addend, rectifier, channels_last)
        plain = convolve(name, None, "none", False)
        return scale_channels(plain, None, None, addend, rectifier, channels_last)

    def twin() -> Tensor:
        sums = _twins.conv2d(x, filters, bias, conv)
        result = _twins.RECTIFIERS[rectifier](sums if addend is None else sums + addend)
        return _twins.laid_out(result, channels_last)

    settings = tuple(conv), channels_last
    return _computed(algorithm, Contest("conv2d", (x, filters), settings, run, twin, not is_frozen))


def conv2d_gradient(
    of_input: bool, upstream: Tensor, factor: Tensor, size: list[int], conv: Conv, algorithm: str
) -> Tensor:
    """Of the input or of the weight, whose last two sizes are given, from the other of the two."""
    operator = "conv2d_input_gradient" if of_input else "conv2d_weight_gradient"

    def run(name: str) -> Tensor:
        with visiting(upstream):
            return taken(getattr(_native, operator)(lent(upstream), lent(factor), size, conv, name))

    if algorithm != AUTO or not conv.pads_evenly_with_zeros():
        return run("")

    def twin() -> Tensor:
        return _twins.conv2d_gradient(of_input, upstream, factor, size, conv)

    inputs = (upstream, factor) if of_input else (factor,)
    settings = tuple(conv), None if of_input else (upstream.shape[1], *size)
    return by_the_fastest(Contest(operator, inputs, settings, run, twin, True))


def pool2d(
    x: Tensor, pool: Pool, channels_last: bool, algorithm: str, twin_competes: bool = True
) -> Tensor:
    def run(name: str) -> Tensor:
        last = channels_last and not _is_plugged("pool2d", name, x)
        with visiting(x):
            pooled = taken(_native.pool2d(lent(x), pool, last, False, name)[0])
        return pooled if last == channels_last else join_channels([pooled], channels_last)

    def twin() -> Tensor:
        return _twins.laid_out(_twins.pool2d(x, pool), channels_last)

    settings = tuple(pool), channels_last
    return _computed(algorithm, Contest("pool2d", (x,), settings, run, twin, twin_competes))


def pool2d_with_indices(x: Tensor, pool: Pool, algorithm: str) -> tuple[Tensor, Tensor]:
    name = resolved("pool2d", DEFAULT if algorithm == AUTO else algorithm, device_name(x.device))
    with visiting(x):
        largest, indices = _native.pool2d(lent(x), pool, False, True, name)
    return taken(largest), taken(indices).long()


def pool2d_backward(x: Tensor, upstream: Tensor, pool: Pool) -> Tensor:
    with visiting(x):
        return taken(_native.pool2d_backward(lent(x), lent(upstream), pool, ""))


POINTWISE = Conv([1, 1], [0, 0, 0, 0], [1, 1], 1, "zeros")


def is_gemm(x: Tensor, algorithm: str) -> bool:
    """Whether it names an algorithm of that operator, and not a way to choose one."""
    return resolved("gemm", algorithm, device_name(x.device)) not in ("", AUTO)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, algorithm: str) -> Tensor:
    """x [rows, inputs] by a weight [outputs, inputs]."""
    if weight.numel() == 0:  # as in the gradient of an empty batch
        return functional.linear(x, weight, bias)
    if x.dtype == torch.float64 and not is_gemm(x, algorithm):  # gemm takes none
        with visiting(x):
            images = lent(x[..., None, None]), lent(weight[..., None, None]), lent(bias), lent(None)
            result = _native.conv2d(*images, POINTWISE, "none", False, False, "")
            return taken(result.reshape([x.shape[0], weight.shape[0]]))

    def run(name: str) -> Tensor:
        with visiting(x):
            options = 1.0, None, lent(None), lent(bias), None, lent(None), name
            return taken(_native.gemm(lent(x), lent(weight.T), options))

    def twin() -> Tensor:
        return functional.linear(x, weight, bias)

    return _computed(
        algorithm, Contest("gemm", (x, weight), weight.is_contiguous(), run, twin, True)
    )


def _attention_options(
    mask: Tensor | None, causal: bool, scale: float | None, name: str
) -> tuple[object, ...]:
    return scale, causal, lent(mask), lent(None), lent(None), name


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    algorithm: str,
) -> tuple[Tensor, Tensor]:
    """The result and its log-sum-exp, both laid out with their heads after their positions."""
    log_sum_exp: list[Tensor] = []

    def run(name: str) -> Tensor:
        with visiting(q):
            options = _attention_options(mask, causal, scale, name)
            result, totals = _native.attention(lent(q), lent(k), lent(v), options)
        log_sum_exp[:] = [taken(totals)]
        return taken(result)

    def twin() -> Tensor:
        keys, values = (each.repeat_interleave(q.shape[1] // k.shape[1], 1) for each in (k, v))
        added = q.new_full((q.shape[2], k.shape[2]), -torch.inf if causal else 0).triu(1)
        added = added if mask is None else added + mask
        return functional.scaled_dot_product_attention(q, keys, values, added, scale=scale)

    settings = causal, mask is None, k.shape[2].bit_length()
    result = _computed(algorithm, Contest("flash_attention", (q,), settings, run, twin, False))
    return result, log_sum_exp[0]


def attention_backward(
    tensors: Sequence[Tensor],
    mask: Tensor | None,
    causal: bool,
    scale: float | None,
    algorithm: str,
) -> tuple[Tensor, Tensor, Tensor]:
    """From q, k, v, the result, its log-sum-exp and its gradient."""
    q, k, v, result, log_sum_exp, upstream = map(lent, tensors)
    has_own = algorithm in offered("flash_attention_backward", device_name(tensors[0].device))
    with visiting(tensors[0]):
        options = _attention_options(mask, causal, scale, algorithm if has_own else "")
        of_q, of_k, of_v = _native.attention_backward(
            q, k, v, result, log_sum_exp, upstream, options
        )
    return taken(of_q), taken(of_k), taken(of_v)
