"""Each algorithm of sprat.torch against PyTorch's own, with gradients."""

import copy
import itertools
import random

import pytest
import sprat.torch as st
import torch
import torch.nn.functional as F
from support.torch_models import NO_CARD, assert_near, assert_same_with_gradients
from torch import nn

import sprat

pytestmark = [
    pytest.mark.usefixtures("seeded", "untuned"),
    pytest.mark.filterwarnings("ignore:Using padding='same'"),
]

GENERAL = ["direct", "smm", "gemm", "implicit gemm", "implicit precomp gemm", "guess", "default"]
TYPES = {torch.float32: 1e-4, torch.float64: 1e-12}

# ai3's cases: the input, then the filters, their size, and other settings.
CONV_GRID = [
    ((1, 5, 5), 1, 4, {"padding": 0}),
    ((1, 100, 150), 1, (15, 12), {"padding": 5}),
    ((1, 7, 7), 1, 3, {"padding": 0, "dilation": 2}),
    ((1, 10, 15), 1, (10, 15), {}),
    *(
        ((4, 30, 40), 6, kernel, settings)
        for kernel in ((7, 5), (8, 4))
        for settings in (
            {"dilation": (1, 2), "padding": "same"},
            {"dilation": (2, 2), "padding": "valid"},
            {"padding": 5, "stride": 2},
            {"padding": (2, 5), "stride": (2, 3)},
        )
    ),
    ((3, 50, 150), 4, 10, {}),
    ((4, 50, 150), 6, 10, {}),
    ((5, 4, 50, 150), 6, 5, {}),
]


def swapped(layer, algorithm=None):
    """A twin that shares the layer's parameters."""
    twin = copy.copy(layer)
    st.swap_operation(type(layer), twin, algorithm)
    return twin


def laid_out(x, way):
    if way == 1:
        return x.permute(*reversed(range(x.dim()))).contiguous().permute(*reversed(range(x.dim())))
    if way == 2:
        return torch.stack([x + 1, x], -1)[..., 1]
    return x.contiguous(memory_format=torch.channels_last) if way == 3 and x.dim() == 4 else x


@pytest.mark.parametrize("algorithm", GENERAL)
def test_convolutions_on_the_grid_of_ai3(algorithm):
    for (shape, filters, kernel, settings), bias in itertools.product(CONV_GRID, (True, False)):
        layer = nn.Conv2d(shape[-3], filters, kernel, bias=bias, **{"padding": 1, **settings})
        x = torch.randn(shape)
        assert_near(swapped(layer, algorithm)(x), layer(x))


def random_convolution(draw, algorithm, dtype):
    axes = 2 if algorithm == "winograd" else draw.choice([1, 2, 2, 2])
    groups = draw.choice([1, 1, 2, 5])
    channels = 1 if algorithm == "depthwise" else draw.choice([1, 3, 16, 35])

    def sizes(least, most):
        return [draw.randint(least, most) for _ in range(axes)]

    kernel, stride, dilation = (sizes(1, most) for most in (5, 3, 2))
    if algorithm == "winograd":
        kernel, stride, dilation = 3, [1, 1], 1
    layer = (nn.Conv1d if axes == 1 else nn.Conv2d)(
        groups * channels,
        groups * draw.choice([1, 2, 17, 40]),
        kernel,
        stride,
        "same" if set(stride) == {1} and draw.random() < 0.5 else sizes(0, 4),
        dilation,
        groups,
        draw.random() < 0.7,
        draw.choice(["zeros", "zeros", "reflect", "replicate", "circular"]),
        dtype=dtype,
    )
    layer.weight.data = laid_out(layer.weight.data, draw.choice([0, 0, 1, 2]))
    batch = draw.choice([[], [1], [3]])
    x = torch.randn(*batch, layer.in_channels, *sizes(9, 23), dtype=dtype)
    return layer, laid_out(x, draw.randrange(4)).requires_grad_()


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("algorithm", [*GENERAL, "winograd", "depthwise"])
def test_convolutions_of_random_shapes(algorithm, dtype):
    draw = random.Random(f"{algorithm} {dtype}")
    for _ in range(25):
        layer, x = random_convolution(draw, algorithm, dtype)
        leaves = [x, *layer.parameters()]
        assert_same_with_gradients(swapped(layer, algorithm)(x), layer(x), leaves, TYPES[dtype])


@pytest.mark.parametrize("shape", [(10, 300, 300), (1, 3, 224, 224), (10, 10, 512, 52)])
def test_gradients_of_large_inputs(shape):
    layer, x = nn.Conv2d(shape[-3], 16, 3, padding=1), torch.randn(shape, requires_grad=True)
    ours = swapped(layer)(x)
    exact = F.conv2d(x.double(), layer.weight.double(), layer.bias.double(), padding=1).float()
    assert_same_with_gradients(ours, exact, [x, *layer.parameters()])


def test_causal_convolution_sees_nothing_later():
    x, weight = torch.randn(2, 6, 30), torch.randn(6, 1, 4)
    for algorithm in ("depthwise", "direct", "smm", "torch"):
        ours = st.conv1d(x, weight, None, 1, "causal", 2, 6, algorithm=algorithm)
        assert_near(ours, F.conv1d(F.pad(x, (6, 0)), weight, dilation=2, groups=6))


def test_the_layout_and_the_type_follow_the_input():
    layer, x = nn.Conv2d(4, 8, 3), torch.randn(2, 4, 9, 9)
    last = x.contiguous(memory_format=torch.channels_last)
    for each, given in itertools.product((layer, nn.MaxPool2d(2)), (x, last, x[:0])):
        assert swapped(each)(given).stride() == each(given).stride()
    for each in (layer, nn.Linear(9, 5)):
        with torch.autocast("cpu"):
            assert_near(swapped(each)(x), each(x), 2e-2)
        assert_near(swapped(each.half())(x.half()), each(x.half()), 2e-3)


POOLS = [
    *(nn.MaxPool2d(kernel) for kernel in (2, (4, 3), (10, 15))),
    *(nn.MaxPool2d((5, 10), (2, 3), (2, 5), step) for step in (1, 2, (3, 2))),
    *(pool(7, 5, 2, ceil_mode=True) for pool in (nn.MaxPool2d, nn.AvgPool2d)),
    nn.MaxPool2d(3, 2, 1, return_indices=True),
    nn.AvgPool2d((5, 4), (2, 3), (2, 1), count_include_pad=False),
    nn.AvgPool2d(4, 3, 2, ceil_mode=True, count_include_pad=False),
    nn.AvgPool2d(4, 3, 1, divisor_override=3),
    *(nn.AdaptiveAvgPool2d(size) for size in (1, 6, (4, 3), (None, 7), (None, None), 100)),
    nn.AdaptiveMaxPool2d((7, None), return_indices=True),
    nn.MaxPool1d(3, 2, 1, 2, ceil_mode=True),
    nn.AvgPool1d(5, 2, 2, count_include_pad=False),
    nn.AdaptiveAvgPool1d(9),
    nn.AdaptiveMaxPool1d(4, return_indices=True),
]


@pytest.mark.parametrize("layer", POOLS, ids=repr)
def test_pooling(layer):
    cases = (((2, 19, 30, 30), 3), ((3, 85, 85), 0), ((1, 2, 40, 30), 1), ((2, 3, 30, 40), 2))
    for (shape, way), dtype in itertools.product(cases, TYPES):
        shape = shape[:-1] if "1d" in type(layer).__name__ else shape
        x = laid_out(torch.randn(shape, dtype=dtype), way).requires_grad_()
        ours, theirs = swapped(layer, "direct")(x), layer(x)
        if isinstance(theirs, tuple):
            assert torch.equal(ours[1], theirs[1])
            ours, theirs = ours[0], theirs[0]
        assert_same_with_gradients(ours, theirs, [x], TYPES[dtype])


@pytest.mark.parametrize("pool", [nn.MaxPool2d, nn.AvgPool2d])
def test_a_window_that_would_start_in_the_padding_is_dropped(pool):
    layer = pool(2, 4, 1, ceil_mode=True)
    for shape in ((1, 6, 6), (1, 6, 9), (1, 9, 6)):
        x = torch.randn(shape)
        assert_near(swapped(layer)(x), layer(x))
        assert swapped(layer)(x.to("meta")).shape == layer(x).shape


@pytest.mark.parametrize("algorithm", ["gemm", "direct", "blocked_small", "auto"])
def test_linear(algorithm):
    sizes = ((2, 2), (4, 1), (100, 33), (348, 498))
    for (inputs, outputs), batch in itertools.product(sizes, ((), (5,), (2, 3), (0,))):
        for dtype in [torch.float32] if algorithm == "blocked_small" else TYPES:
            layer = nn.Linear(inputs, outputs, bias=outputs != 33, dtype=dtype)
            x = laid_out(torch.randn(*batch, inputs, dtype=dtype), 2).requires_grad_()
            leaves = [x, *layer.parameters()]
            assert_same_with_gradients(swapped(layer, algorithm)(x), layer(x), leaves, TYPES[dtype])


ATTENTIONS = [
    {},
    {"batch_first": True, "bias": False},
    {"kdim": 10, "vdim": 14},
    {"add_bias_kv": True, "add_zero_attn": True},
]


@pytest.mark.parametrize("settings", ATTENTIONS, ids=str)
@pytest.mark.parametrize("batch", [(), (3,)])
def test_multi_head_attention(settings, batch):
    layer = nn.MultiheadAttention(24, 4, **settings)
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.3)

    def rows(length, width):
        shape = (*batch, length, width) if layer.batch_first else (length, *batch, width)
        return torch.randn(shape, requires_grad=True)

    inputs = rows(9, 24), rows(9, layer.kdim), rows(9, layer.vdim)
    later = torch.ones(9, 9, dtype=torch.bool).triu(1)
    padding = torch.arange(9).expand(*batch, 9) >= torch.randint(4, 9, (*batch, 1))
    for masks in (
        {},
        {"attn_mask": later, "key_padding_mask": padding, "average_attn_weights": False},
        {"attn_mask": torch.randn(4 * sum(batch or [1]), 9, 9), "need_weights": False},
        {"attn_mask": later, "key_padding_mask": padding, "is_causal": True, "need_weights": False},
    ):
        ours, theirs = swapped(layer, "tiled")(*inputs, **masks), layer(*inputs, **masks)
        assert (ours[1] is None) == (theirs[1] is None)
        if theirs[1] is not None:
            assert_near(ours[1], theirs[1])
        assert_same_with_gradients(ours[0], theirs[0], [*inputs, *layer.parameters()])


def test_masks_that_pytorch_refuses():
    layer, x = swapped(nn.MultiheadAttention(8, 2)), torch.randn(4, 3, 8)
    for masks, message in (
        ({"key_padding_mask": torch.zeros(3, 4, dtype=torch.int64)}, "booleans or floats"),
        ({"key_padding_mask": torch.zeros(4)}, r"should be \[3, 4\]"),
        ({"attn_mask": torch.zeros(1, 4)}, r"\[4, 4\] or \[6, 4, 4\]"),
    ):
        with pytest.raises(sprat.ArgumentError, match=message):
            layer(x, x, x, **masks)


def test_attention_as_a_function():
    q, k, v = (torch.randn(2, heads, 70, 16, requires_grad=True) for heads in (6, 2, 2))
    seen = torch.rand(70, 70) < 0.7
    for options in ({"is_causal": True, "scale": 0.4}, {"attn_mask": seen}):
        ours = st.scaled_dot_product_attention(
            q, k, v, enable_gqa=True, algorithm="auto", **options
        )
        theirs = F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options)
        assert_same_with_gradients(ours, theirs, [q, k, v])
    rows = q[0, 0], k[0, 0], v[0, 0]
    assert_near(st.scaled_dot_product_attention(*rows), F.scaled_dot_product_attention(*rows))


def test_what_flash_attention_lacks_is_refused_only_if_it_was_named():
    q, bias = torch.randn(1, 2, 5, 8), torch.randn(5, 5, requires_grad=True)
    theirs = F.scaled_dot_product_attention(q, q, q, bias)
    assert_same_with_gradients(st.scaled_dot_product_attention(q, q, q, bias), theirs, [bias])
    for x, options, reason in (
        (q, {"attn_mask": bias}, "no gradient"),
        (q, {"dropout_p": 0.1}, "no dropout"),
        (q.double(), {}, "no float64"),
    ):
        with pytest.raises(sprat.UnsupportedError, match=reason):
            st.scaled_dot_product_attention(x, x, x, algorithm="tiled", **options)


def test_second_derivatives():
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, 2, 1, groups=2, padding_mode="reflect"),
        nn.MaxPool2d(2, 1),
        nn.AvgPool2d(2, 1),
        nn.Linear(2, 2),
    ).double()
    for operation in ("conv2d", "maxpool2d", "avgpool2d", "linear"):
        st.swap_operation(operation, model)

    def run(x, filters, weight):
        return torch.func.functional_call(model, {"0.weight": filters, "3.weight": weight}, x)

    x = torch.randn(1, 2, 7, 7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(run, (x, model[0].weight, model[3].weight), fast_mode=True)


def operator_calls():
    def leaf(*shape):
        return torch.randn(shape, requires_grad=True)

    conv = "default", [2, 1], [1, 1, 0, 2], [1, 2], 2, "zeros"
    largest = "max", [3, 2], [2, 2], [1, 0], [1, 1], [0, 0], True, True, 0
    means = "average", [1, 1], [1, 1], [0, 0], [1, 1], [3, 2], False, True, 0
    x, weight, upstream = leaf(2, 4, 8, 9), leaf(6, 2, 3, 3), leaf(2, 6, 4, 7)
    q, k, v = leaf(2, 4, 5, 8), leaf(2, 2, 7, 8), leaf(2, 2, 7, 6)
    scores = torch.randn(5, 7), True, None, "default"
    with torch.no_grad():
        result, totals = torch.ops.sprat.attention(q, k, v, *scores)
    return {
        "conv2d": (x, weight, leaf(6), True, *conv),
        "conv2d_input_gradient": (upstream, weight, [8, 9], *conv),
        "conv2d_weight_gradient": (upstream, x, [3, 3], *conv),
        "pool2d": (x, False, "default", *means),
        "pool2d_with_indices": (x, "default", *largest),
        "pool2d_backward": (x.detach(), leaf(2, 4, 5, 5), *largest),
        "linear": (leaf(3, 5), leaf(4, 5), leaf(4), "default"),
        "attention": (q, k, v, *scores),
        "attention_backward": (
            [*map(torch.detach, (q, k, v)), result, totals, result + 1],
            *scores,
        ),
    }


def test_every_operator_passes_opcheck():
    calls = operator_calls()
    registered = torch._C._dispatch_get_all_op_names()
    assert {name for name in registered if "sprat::" in name} == {f"sprat::{x}" for x in calls}
    for name, arguments in calls.items():
        torch.library.opcheck(getattr(torch.ops.sprat, name).default, arguments)


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        (nn.Conv2d(3, 4, 3), torch.ones(1, 5, 8, 8), "takes 3 channels"),
        (nn.Conv2d(3, 4, 3), torch.ones(8, 8), "3 or 4 dimensions"),
        (nn.Conv2d(3, 4, 3), torch.ones(3, 2, 8), "height of 2"),
        (nn.Conv2d(3, 4, 3), torch.ones(3, 8, 8).double(), "f64"),
        (nn.Conv2d(3, 4, 3), torch.ones(3, 8, 8, dtype=torch.uint8), "torch.uint8"),
        (nn.MaxPool2d(9), torch.ones(3, 8, 8), "too little"),
        (nn.AdaptiveAvgPool2d(0), torch.ones(3, 8, 8), "should be positive"),
        (nn.Linear(3, 4), torch.ones(3, 5), r"\[\.\.\., 3\], not \[3, 5\]"),
    ],
)
def test_bad_inputs_are_named(layer, x, message):
    with pytest.raises((sprat.ArgumentError, TypeError), match=message):
        swapped(layer)(x)


@NO_CARD
def test_cuda_tensors():
    cudnn = ["gemm", "implicit precomp gemm", "guess"] if st.using_cudnn() else []
    draw = random.Random(1)
    with torch.cuda.stream(torch.cuda.Stream()), torch.backends.cudnn.flags(enabled=False):
        for algorithm in ["direct", "smm", "implicit gemm", "auto"] * 5:
            layer, x = random_convolution(draw, algorithm, torch.float32)
            layer, x = layer.cuda(), x.detach().cuda().requires_grad_()
            assert_same_with_gradients(swapped(layer, algorithm)(x), layer(x), [x, layer.weight])
        x = torch.randn(2, 8, 16, 16, device="cuda", requires_grad=True)
        conv = nn.Conv2d(8, 8, 3).cuda()
        others = [(nn.MaxPool2d(2), None), (nn.Linear(16, 4).cuda(), None)]
        for layer, algorithm in [*others, *((conv, name) for name in cudnn)]:
            assert_same_with_gradients(swapped(layer, algorithm)(x), layer(x), [x])
        ours = st.scaled_dot_product_attention(x, x, x)
        assert_same_with_gradients(ours, F.scaled_dot_product_attention(x, x, x), [x], 1e-2)
        assert_near(st.convert(conv)(x), conv(x))
