"""Converted models against the ones that they were made from."""

import copy
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sprat.torch as st
import torch
import torch.nn.functional as F
from sprat.torch._actions import ACTIONS
from support.torch_models import SmallResNet, assert_near, explained, with_real_statistics
from torch import nn

import sprat

pytestmark = pytest.mark.usefixtures("seeded", "untuned")

SHAPE = (2, 3, 20, 24)


@pytest.fixture
def net():
    return with_real_statistics(SmallResNet())


class Custom(nn.Module):
    """Its forward pass is a function of itself and the input."""

    def __init__(self, function):
        super().__init__()
        self.function = function
        self.conv, self.other = nn.Conv2d(4, 4, 3, padding=1), nn.Conv2d(4, 4, 1)
        self.norm, self.linear = nn.BatchNorm2d(4), nn.Linear(6, 5)
        self.gain = nn.Parameter(torch.randn(4))
        self.register_buffer("offset", torch.randn(4, 1, 1))

    def forward(self, x, unused=None):
        return self.function(self, x) if unused is None else None


def updated_in_place(m, x):
    y = m.conv(x)
    alias = y
    y += x
    F.relu(y, inplace=True)
    return alias * 2


def read_twice(m, x):
    y = m.conv(x)
    return m.norm(y).relu() + y


def shuffled(m, x):
    left, right = m.conv(x).chunk(2, dim=1)
    batch, channels, height, width = x.size()
    y = torch.cat([right, left], 1).view(batch, 2, channels // 2, height, width)
    return m.other(y.transpose(1, 2).contiguous().view(batch, -1, height, width))


WIDE = {
    "branches": lambda m, x: torch.cat([m.conv(x), x, F.relu6(m.other(x) + 4)], 1),
    "two convolutions summed": lambda m, x: F.hardswish(m.conv(x) + m.other(x)),
    "one summed with itself": lambda m, x: (y := m.conv(x)) + y,
    "a sum that broadcasts": lambda m, x: (m.conv(x) + x.mean((2, 3), keepdim=True)).relu(),
    "a sum with a size": lambda m, x: m.conv(x) + x.shape[1],
    "a norm after a sum": lambda m, x: m.norm(m.conv(x) + x),
    "a norm after a rectifier": lambda m, x: m.norm(m.conv(x).relu()).relu(),
    "a gate": lambda m, x: F.hardsigmoid(m.other(F.adaptive_avg_pool2d(x, 1))) * x,
    "constants": lambda m, x: x * m.gain.exp().view(1, -1, 1, 1) + m.offset,
    "functions": lambda m, x: F.linear(F.conv2d(x, m.conv.weight, padding="same"), m.linear.weight),
    "pools": lambda m, x: F.avg_pool2d(F.max_pool2d(x, 2, 1, ceil_mode=True), x.size(3) - 1),
    "other axes": lambda m, x: torch.cat([m.linear(x).relu(), x[..., 1:3]], -1).mean(1),
    "read twice": read_twice,
    "shuffled": shuffled,
}
SINGLE = {
    "in place": updated_in_place,
    "activations": lambda m, x: F.silu(x) - F.gelu(m.conv(x)) / 3 + x.tanh() * torch.sigmoid(x),
    "others": lambda m, x: F.leaky_relu(F.hardtanh(m.conv(x)), 0.2).log_softmax(1).softmax(-1),
    "more": lambda m, x: -x.clone().clamp_(min=-1) * x.numel() ** -0.5 + x.narrow(1, 0, 1),
    "numbers first": lambda m, x: 1 - 2 * m.conv(x) / (3 + m.offset.abs()),
}


@pytest.mark.parametrize("name", [*WIDE, *SINGLE])
def test_graphs(name):
    model = with_real_statistics(Custom({**WIDE, **SINGLE}[name]))
    x = torch.randn(3, 4, 7, 6)
    assert_near(st.convert(model)(x), model(x))
    if name in WIDE:
        assert_near(st.convert(model, dtype=torch.float64)(x.double()), model(x).double())
        assert_near(st.convert(model.double())(x.double()), model(x.double()), 1e-12)


@pytest.mark.parametrize(
    ("layers", "shapes"),
    [
        (
            [nn.Conv1d(3, 8, 3, padding_mode="circular", padding=2), nn.BatchNorm1d(8), nn.SiLU()],
            [(2, 3, 11)],
        ),
        ([nn.MaxPool1d(2), nn.Linear(5, 3), nn.BatchNorm1d(3, affine=False)], [(2, 3, 11)]),
        ([nn.Linear(4, 6), nn.BatchNorm1d(6), nn.ReLU6(), nn.Unflatten(1, (2, 3))], [(5, 4)]),
        ([nn.Conv2d(3, 4, 2), nn.ReLU(), nn.AvgPool2d(2)], [(3, 7, 7), (0, 3, 7, 7)]),
        ([nn.ZeroPad2d((0, 1, 2, 0)), nn.Conv2d(3, 4, 2), nn.ReflectionPad2d(1)], [(2, 3, 7, 7)]),
        ([nn.ReLU()], [(), (5,), (2, 3, 4, 5), (2,) * 10]),
        ([nn.Flatten(2, 7), nn.Dropout(), nn.Softmax(1)], [(2,) * 9 + (1,)]),
    ],
)
def test_other_ranks(layers, shapes):
    model = with_real_statistics(nn.Sequential(*layers))
    for x in map(torch.randn, shapes):
        assert_near(st.convert(model)(x), model(x))


def test_norms_sums_and_activations_are_fused(net):
    converted = st.convert(net.train(), None, SHAPE)
    assert net.training
    assert {path: row["work"] for path, row in explained(converted).items()} == {
        "stem": "conv",
        "pool": "max pool",
        "blocks.0.first": "conv, batch norm, relu",
        "blocks.0.second": "conv, batch norm, add, relu",
        "blocks.1.first": "conv, batch norm, relu",
        "blocks.1.shortcut.0": "conv, batch norm",
        "blocks.1.second": "conv, batch norm, add, relu",
        "squeeze": "average pool",
        "head": "linear",
    }


def test_it_is_a_copy_that_takes_any_size_and_layout(net):
    converted = st.convert(net)
    inputs = [torch.randn(SHAPE), torch.randn(1, 3, 33, 50).mT, torch.randn(SHAPE)[:, :, ::2]]
    expected = [net(x.contiguous()) for x in inputs]
    for parameter in net.parameters():
        parameter.data.zero_()
    with ThreadPoolExecutor(3) as threads:
        for ours, theirs in zip(threads.map(converted, inputs * 4), expected * 4, strict=True):
            assert_near(ours, theirs)
    assert torch.equal(converted(inputs[0][1:]), converted(inputs[0])[1:])
    array = converted(inputs[0].numpy()[::-1])
    np.testing.assert_array_equal(array[::-1], converted(inputs[0]).numpy())


def test_results_keep_their_structure():
    model = Custom(
        lambda m, x: {"maps": [m.conv(x), m.other(x)], "size": (x.size(0), torch.arange(2))}
    )
    x = torch.randn(2, 4, 5, 5)
    result = st.convert(model)(x)
    torch.testing.assert_close(result, model(x))
    assert result["maps"][0].is_contiguous()


def test_selectors(net):
    x = torch.randn(SHAPE)
    names = ["smm", "winograd", "direct", "gemm", "implicit gemm", "auto"]
    algos = {"conv2d": names, nn.Linear: "blocked_small", "relu": "direct", "maxpool2d": "auto"}
    converted = st.convert(net, algos)
    assert_near(converted(x), net(x))
    rows = explained(converted)
    assert [rows[x]["algorithm"] for x in ("stem", "blocks.0.first", "head")] == [
        *names[:2],
        "blocked_small",
    ]
    assert all("torch" not in row["algorithm"] for row in rows.values())
    st.swap_conv2d(net, "smm")
    assert explained(st.convert(net), SHAPE)["blocks.1.first"]["algorithm"] == "smm"
    for wrong, message in (("smm", "should be a dict"), ({"linear": "torch"}, "leaves no layer")):
        with pytest.raises(st.SelectorError, match=message):
            st.convert(net, wrong)


def test_it_is_pickled_and_copied(net):
    converted, x = st.convert(net), torch.randn(SHAPE)
    for twin in (pickle.loads(pickle.dumps(converted)), copy.deepcopy(converted)):
        assert torch.equal(twin(x), converted(x))


def test_the_state_of_version_1_opens():
    def step(name, action, inputs, **settings):
        return {"name": name, "label": "", "action": action, "inputs": inputs, "settings": settings}

    x, weight, head = torch.randn(1, 2, 4, 4), torch.randn(2, 2, 3, 3), torch.randn(3, 8)
    conv = {"axes": 2, "settings": ([1, 1], [1] * 4, [1, 1], 1, "zeros"), "rectifier": "relu"}
    default = {"algorithm": "default"}
    steps = [
        step(
            "a",
            "conv",
            {"x": "input", "addend": "input"},
            weight=weight,
            bias=None,
            **conv,
            **default,
        ),
        step("b", "pool", {"x": "a", "options": {"kernel_size": 2}}, kind="max", axes=2, **default),
        step("c", "view", {"x": "b", "arguments": (1,), "named": {}}, method="flatten"),
        step("d", "linear", {"x": "c"}, weight=head[..., None, None], bias=None, **default),
    ]
    state = {"version": 1, "steps": steps, "output": "d", "like": torch.empty(0)}
    model = st.Model.__new__(st.Model)
    model.__setstate__(state)
    pooled = F.max_pool2d((F.conv2d(x, weight, padding=1) + x).relu(), 2)
    assert_near(model(x), F.linear(pooled.flatten(1), head))
    with pytest.raises(sprat.FileError, match="version 2"):
        model.__setstate__({**state, "version": 2})


def test_the_actions_of_version_1_keep_their_names():
    promised = {
        "add": "a b rectifier",
        "conv": "x weight bias axes settings algorithm addend rectifier",
        "count": "function terms",
        "elementwise": "function terms",
        "join": "parts dim",
        "linear": "x weight bias algorithm rectifier",
        "mean": "x dim keepdim",
        "multiply": "a b",
        "pad": "x sides mode value",
        "pool": "x kind axes options algorithm",
        "scale": "x factors shifts rectifier",
        "softmax": "x function dim",
        "view": "x method arguments named",
    }
    for name, arguments in promised.items():
        inspect.signature(ACTIONS[name]).bind(**dict.fromkeys(arguments.split()))


def changed_through_a_view(m, x):
    y = m.conv(x)
    y[:, :2].relu_()
    return m.other(y)


def masked_weight(m, x):
    m.conv.weight.data *= 0
    return m.conv(x)


def filled_in(m, x):
    y = torch.zeros(1, 8, 6, 6)
    y[:, :4] = m.conv(x)
    return y


def changed_by_a_stranger(m, x):
    y = m.conv(x)
    y.cos_()
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda m, x: x if x.sum() > 0 else -x, r"cannot trace 1 \(Custom\).*control flow"),
        (lambda m, x: torch.erf(x).cumsum(1), r"erf \(in 1\), cumsum \(in 1\)"),
        (
            lambda m, x: F.conv2d(x, x),
            "conv2d with a weight or a setting that depends on the input",
        ),
        (lambda m, x: torch.add(x, x, alpha=2), "add with those arguments"),
        (lambda m, x: F.dropout(x), "dropout that drops in evaluation too"),
        (changed_through_a_view, "changed in place through a view"),
        (changed_by_a_stranger, "cos_"),
        (masked_weight, "assigns to a tensor's .data"),
        (filled_in, "__setitem__ on a parameter, a buffer or a constant"),
        (lambda m, x: [m.conv.weight.mul_(2), m.conv(x)][1], "mul_ on a parameter"),
        (lambda m, x: [y := m.conv(x), y.float().relu_()][0], "changed in place through a view"),
        (lambda m, x: [y := m.conv(x), torch.neg(y, out=y)][0], "neg with those arguments"),
    ],
)
def test_what_cannot_be_converted_is_named(function, message):
    with pytest.raises(st.UnsupportedCallableError, match=message):
        st.convert(nn.Sequential(nn.ReLU(), Custom(function)))


def test_all_such_layers_are_named_at_once():
    linear = nn.Linear(2, 2)
    norm = nn.BatchNorm1d(2, track_running_stats=False)
    with pytest.raises(st.UnsupportedCallableError) as refusal:
        st.convert(
            nn.Sequential(nn.LayerNorm(2), linear, nn.LayerNorm(2), norm, nn.GELU()).double()
        )
    assert str(refusal.value) == (
        "cannot convert LayerNorm (in 0 and 1 more), "
        "BatchNorm1d without running statistics (in 3), GELU in float64 (in 4)"
    )


def test_a_hook_is_refused_and_a_sample_shows_a_trace_that_went_astray(net):
    net.blocks.register_forward_hook(lambda *_: None)
    with pytest.raises(st.UnsupportedCallableError, match=r"blocks \(Sequential\).*hook"):
        st.convert(net)
    model = Custom(lambda m, x: x.relu() if isinstance(x, torch.Tensor) else x)
    with pytest.raises(st.UnsupportedCallableError, match="another result on the sample"):
        st.convert(model, None, (1, 4, 5, 5))


def test_tracing_disturbs_neither_the_model_nor_other_threads():
    other, x = nn.Linear(2, 2), torch.randn(1, 4, 5, 5)

    def forward(m, x):
        m.offset += 1
        m.features = m.conv(x)
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(other, torch.ones(2)).result().shape == (2,)
        return m.features

    model = Custom(forward)
    before = model.offset.clone()
    converted = st.convert(model, {"conv2d": ["smm"]}, x)
    assert torch.equal(model.offset, before)
    assert not hasattr(model, "features")
    assert_near(converted.eval()(x), model(x))


def test_bad_inputs_are_named(net):
    converted = st.convert(net)
    with pytest.raises(sprat.ArgumentError, match="stem: .*takes 3 channels"):
        converted(torch.ones(1, 4, 20, 20))
    with pytest.raises(sprat.ArgumentError, match="float32 on cpu, not torch.float64"):
        converted(np.ones(SHAPE))
    with pytest.raises(TypeError, match="a tensor or a NumPy array"):
        converted([1.0])
