"""Swapping a model's layers: selectors, what must go on working, "auto" and explain()."""

import copy
import io
import json
import pickle

import pytest
import sprat.torch as st
import torch
import torch.nn.functional as F
from sprat.torch import _auto
from support.package import documented_python, python_output
from support.plugins import build_plugin
from support.program import ROOT, output
from support.torch_models import SmallResNet, assert_near, explained, with_real_statistics
from torch import nn

import sprat

pytestmark = [
    pytest.mark.usefixtures("seeded", "untuned"),
    pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors"),
]

SHAPE = (2, 3, 20, 24)
BLOCKS = ["blocks.0.first", "blocks.0.second", "blocks.1.first", "blocks.1.second"]
IN_ORDER = ["stem", *BLOCKS, "blocks.1.shortcut.0"]


@pytest.fixture
def net():
    return with_real_statistics(SmallResNet())


def swap_all(net, algorithm=None):
    for operation in ("conv2d", "linear", "maxpool2d", "adaptiveavgpool2d"):
        st.swap_operation(operation, net, algorithm)
    return net


def algorithms(net):
    return [getattr(net.get_submodule(path), "algorithm", None) for path in IN_ORDER]


def test_layers_keep_all_that_they_hold(net):
    x, plain = torch.randn(SHAPE), copy.deepcopy(net)
    parameters, calls = list(net.parameters()), []
    net.stem.register_forward_hook(lambda *_: calls.append(1))
    assert_near(swap_all(net)(x), plain(x))
    assert all(a is b for a, b in zip(parameters, net.parameters(), strict=True))
    assert (list(net.state_dict()), calls) == (list(plain.state_dict()), [1])
    assert "algorithm='default'" in repr(net.stem)
    for each in (net, plain):
        each.stem.weight.data.mul_(2)
    assert_near(net(x), plain(x))
    assert repr(swap_all(net, "torch")) == repr(plain)
    assert type(net.stem) is nn.Conv2d


@pytest.mark.parametrize("sample", [None, SHAPE, torch.ones(SHAPE)])
def test_a_list_follows_the_forward_pass(net, sample):
    names = ["smm", "winograd", "torch", "direct", "implicit gemm", "gemm"]
    before, random_state = copy.deepcopy(net.train().state_dict()), torch.get_rng_state()
    st.swap_conv2d(net, names, sample)
    assert algorithms(net) == [None if name == "torch" else name for name in names]
    assert all(layer.training for layer in net.modules())
    assert torch.equal(random_state, torch.get_rng_state())
    torch.testing.assert_close(net.state_dict(), before, rtol=0, atol=0)
    rows = explained(net, SHAPE)
    assert [rows[path]["algorithm"] for path in IN_ORDER] == [x.replace(" ", "_") for x in names]
    st.swap_conv2d(net, ["direct"] * 6, sample)
    assert algorithms(net) == ["direct"] * 6


def test_a_function_gets_the_layer_and_the_shape_of_its_input(net):
    st.swap_conv2d(net, lambda layer: "smm" if layer.stride[0] == 2 else "direct")
    assert algorithms(net) == ["direct"] * 3 + ["smm", "direct", "smm"]
    shapes = []
    st.swap_conv2d(net, lambda _, shape: shapes.append(shape) or "gemm", SHAPE)
    assert shapes == [SHAPE, *[(2, 16, 10, 12)] * 3, (2, 24, 5, 6), (2, 16, 10, 12)]
    assert explained(net)["blocks.1.second"]["input"] == "2x24x5x6"


@pytest.mark.parametrize(
    ("operation", "selector", "message"),
    [
        ("conv2d", "fast", "stem: conv2d has no algorithm named 'fast'.*winograd.*auto"),
        ("linear", "metal", "no algorithm named 'metal'"),
        ("conv2d", "custom", "call load_plugin"),
        ("conv2d", ["direct"] * 5, "5 names, for 6 layers"),
        ("conv2d", ["direct"], "1 name, for 6 layers"),
        ("conv2d", lambda layer, shape: "direct", "needs sample_input_shape"),
        ("conv2d", lambda layer: None, "gave None for stem"),
        ("conv2d", lambda: "direct", "takes a layer"),
        ("conv2d", 3, "a name, a list of names or a function"),
        ("conv", "direct", "there is no operation 'conv'"),
        (nn.BatchNorm2d, "direct", "sprat has no BatchNorm2d"),
    ],
)
def test_misuse_is_named_and_changes_nothing(net, operation, selector, message):
    with pytest.raises(AssertionError, match=message):
        st.swap_operation(operation, net, selector)
    assert algorithms(net) == [None] * 6


def test_an_algorithm_that_cannot_run_a_layer_says_so_at_once(net):
    with pytest.raises(sprat.UnsupportedError, match=r"blocks\.1\.first: .*stride"):
        st.swap_conv2d(net, lambda layer: "winograd" if layer.kernel_size == (3, 3) else "smm")
    assert algorithms(net) == [None] * 6


class Causal(nn.Conv1d):
    def forward(self, x):
        return super().forward(F.pad(x, (2, 0)))


class Stubborn(nn.Conv1d):
    def forward(self, x):
        return F.conv1d(x, self.weight)


def test_subclasses_keep_their_own_behaviour():
    normed = nn.utils.parametrizations.weight_norm(nn.Conv1d(4, 4, 2))
    model, x = nn.Sequential(Causal(4, 4, 3), Stubborn(4, 4, 2), normed), torch.randn(2, 4, 9)
    expected = model(x)
    with pytest.warns(UserWarning, match="Causal, Stubborn overrides forward"):
        st.swap_operation("conv1d", model, "smm")
    assert_near(copy.deepcopy(model)(x), expected)
    assert [row["algorithm"] for row in explained(model, x).values()] == ["smm", "torch", "smm"]
    assert_near(pickle.loads(pickle.dumps(model[0]))(x), model[0](x))
    assert_near(st.convert(model)(x), expected)
    nn.utils.parametrize.remove_parametrizations(normed, "weight")
    assert explained(normed, x)["the model"]["algorithm"] == "smm"
    nn.utils.parametrizations.weight_norm(normed)
    st.swap_operation("conv1d", model, "torch")
    assert_near(model(x), expected)


def test_swapping_nothing_says_so(net):
    with pytest.warns(UserWarning, match="no MultiheadAttention"):
        st.swap_operation("mha", net)
    with pytest.raises(st.SelectorError, match="no algorithm named 'fast'"):
        st.swap_operation("mha", net, "fast")


def test_forward_derivatives_are_right_or_refused(net):
    x, tangent = torch.randn(2, *SHAPE)
    expected = torch.func.jvp(net, (x,), (tangent,))[1]
    assert_near(torch.func.jvp(swap_all(net), (x,), (tangent,))[1], expected)
    st.swap_conv2d(net, "smm")
    with pytest.raises(sprat.UnsupportedError, match="torch.func"):
        torch.func.jvp(net, (x,), (tangent,))


def test_auto_under_autocast_when_pytorch_wins(net, monkeypatch):
    monkeypatch.setattr(_auto, "seconds_of", lambda work, _: 9.0 if hasattr(work, "args") else 1.0)
    st.swap_conv2d(net, "auto")
    with torch.autocast("cpu"):
        result = net(torch.randn(SHAPE))
    result.sum().backward()
    assert result.dtype == torch.bfloat16
    assert {row["algorithm"] for row in explained(net).values()} == {"torch"}


class Doubled(nn.Module):
    def __init__(self, original, algorithm):
        super().__init__()
        self.original, self.algorithm = original, algorithm

    def forward(self, x):
        return 2 * self.original(x)


def test_a_class_of_ones_own():
    shared = nn.ReLU()
    model = nn.Sequential(shared, nn.Sequential(shared), nn.ReLU())
    st.swap_operation(nn.ReLU, model, ["mine", "torch"], swap_with=Doubled)
    assert (model(torch.ones(1)).item(), model[0].algorithm) == (4, "mine")
    st.swap_operation(nn.ReLU, model, "other", swap_with=Doubled)
    assert (model(torch.ones(1)).item(), model[0].algorithm) == (8, "other")


@pytest.mark.parametrize("operation", ["mha", "linear"])
def test_encoders_do_not_bypass_their_swapped_layers(operation):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(2, 7, 16)
    padding = torch.arange(7) >= torch.tensor([[7], [4]])
    with torch.no_grad():
        expected = model(x, src_key_padding_mask=padding)
        st.swap_operation(operation, model)
        assert_near(model(x, src_key_padding_mask=padding)[~padding], expected[~padding])
    ran = {row["algorithm"] for row in explained(model).values()}
    assert ran == {"tiled" if operation == "mha" else "blocked"}
    model.train()(x).sum().backward()  # with dropout
    st.swap_operation(operation, model, "torch")
    with torch.no_grad():
        model.eval()
        st.swap_operation(operation, model.layers[1])  # which is now given nested tensors
        assert_near(model(x, src_key_padding_mask=padding), expected)


def test_it_trains_as_the_plain_model_does(net):
    # In float32, a rounding that tips one rectifier soon parts two sound runs.
    net, x, labels = net.double(), torch.randn(8, *SHAPE[1:]).double(), torch.randint(10, (8,))
    curves = []
    for model in (copy.deepcopy(net), swap_all(copy.deepcopy(net)), swap_all(net, "auto")):
        torch.manual_seed(1)
        optimiser, losses = torch.optim.SGD(model.train().parameters(), 0.03), []
        for _ in range(12):
            loss = F.cross_entropy(model(x), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        curves.append(losses)
    assert curves[0][-1] < 0.7 * curves[0][0]
    assert curves[1:] == [pytest.approx(curves[0], abs=1e-8)] * 2


def test_it_is_pickled_and_copied(net, tmp_path):
    x = torch.randn(SHAPE)
    st.swap_conv2d(swap_all(net), "smm")
    torch.save((net, x, net(x)), tmp_path / "net.pt")
    assert torch.equal(copy.deepcopy(net)(x), net(x))
    code = """if True:
        import sys, torch
        sys.path.append(sys.argv[2])
        net, x, y = torch.load(sys.argv[1], weights_only=False)
        print(torch.equal(net(x), y), net.stem.algorithm)"""
    assert python_output(code, tmp_path / "net.pt", ROOT / "tests").split() == ["True", "smm"]


def test_a_pickle_of_the_first_release_opens():
    stored = b"csprat.torch._kinds\nblank_layer\n(ctorch.nn.modules.pooling\nAdaptiveAvgPool2d\ntR"
    layer = pickle.loads(stored + b".")
    vars(layer).update(vars(nn.AdaptiveAvgPool2d(1)), algorithm="direct")
    assert layer(torch.ones(1, 2, 2)).item() == 1
    assert pickle.dumps(layer, 0).startswith(stored.partition(b"(")[0])


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_it_compiles_into_one_graph(backend):
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.images = nn.Sequential(
                nn.Conv2d(3, 8, 3), nn.MaxPool2d(2), nn.AdaptiveAvgPool2d(2)
            )
            self.attention, self.head = nn.MultiheadAttention(4, 2), nn.Linear(4, 3)

        def forward(self, x):
            rows = self.images(x).relu().flatten(2)
            return self.head(self.attention(rows, rows, rows, need_weights=False)[0])

    model = swap_all(Mixed(), "auto")
    st.swap_operation("attention", model)
    compiled = torch.compile(model, backend=backend, fullgraph=True)
    for shape in (SHAPE, (3, 3, 17, 19)):  # the second makes its sizes symbolic
        x = torch.randn(shape, requires_grad=True)
        ours, eager = compiled(x), model(x)
        torch.testing.assert_close(ours, eager, rtol=0, atol=1e-6)
        assert_near(*(torch.autograd.grad(y.square().sum(), x)[0] for y in (ours, eager)))


def test_auto_keeps_the_fastest_and_measures_once(net, monkeypatch):
    timed = []

    def scripted_seconds(work, _):
        timed.append(name := work.args[0] if hasattr(work, "args") else "torch")
        return {"smm": 1.0, "winograd": 0.9}.get(name, 1.5)

    monkeypatch.setattr(_auto, "seconds_of", scripted_seconds)
    x, expected = torch.randn(SHAPE), ["smm", "winograd", "winograd", "smm", "winograd", "smm"]
    st.swap_conv2d(net, "auto")
    net(torch.full(SHAPE, torch.nan))
    assert not timed
    first = net(x)
    assert {"torch", "direct", "gemm", "implicit_gemm"} <= set(timed)
    timed.clear()
    _auto._winners.cache_clear()  # as in a new process
    assert torch.equal(net(x), first)
    assert not timed
    rows = explained(net)
    assert [rows[path]["algorithm"] for path in IN_ORDER] == expected
    assert {row["chosen by"] for row in rows.values()} == {"auto"}


def test_explain_before_any_run(net):
    with pytest.raises(sprat.ArgumentError, match="give explain"):
        st.explain(swap_all(net))
    st.explain(net, SHAPE, file=(printed := io.StringIO()))
    *rows, total = (float(line.split()[-1]) for line in printed.getvalue().splitlines()[1:])
    assert len(rows) == 9
    assert 0 < total == pytest.approx(sum(rows), abs=0.01)


def test_a_plug_in_is_chosen_by_name(tmp_path):
    library = build_plugin(ROOT / "tests/ops/plugins/images.c", tmp_path)
    assert "loops" in output("ops", "check", "pool2d", "--plugin", library)
    code = """if True:
        import json, sys, torch, sprat.torch as st
        sys.path.append(sys.argv[2])
        from support.torch_models import *
        st.load_plugin(sys.argv[1])
        block = with_real_statistics(nn.Sequential(Block(2, 3, 2), nn.MaxPool2d(2)))
        x = torch.randn(2, 2, 9, 8)
        expected, ran = block(x), []
        def check(model):
            assert_near(model(x), expected)
            ran.append([row["algorithm"].split(", ") for row in explained(model).values()])
        check(st.convert(block, {"conv2d": "loops", "maxpool2d": "custom"}))
        for name in ("custom", "auto"):
            st.swap_conv2d(block, name)
            check(block)
        print(json.dumps(ran))"""
    converted, named, auto = json.loads(python_output(code, library, ROOT / "tests"))
    assert all("loops" in names for names in converted + named)
    assert ["crooked"] not in auto


def test_it_works_on_the_threads_of_pytorch_and_gives_the_same_bits():
    code = """if True:
        import os, torch, sprat.torch as st
        x, weight = torch.randn(4, 32, 40, 40), torch.randn(32, 32, 3, 3)
        torch.set_num_threads(3)
        torch.ones(1 << 20).exp()
        before = len(os.listdir("/proc/self/task"))
        many = st.conv2d(x, weight)
        started = len(os.listdir("/proc/self/task")) - before
        torch.set_num_threads(1)
        print(started, torch.equal(many, st.conv2d(x, weight)))"""
    assert python_output(code).split() == ["0", "True"]


def test_the_questions_and_constants_of_ai3():
    assert {"smm", "winograd", "default", "custom"} <= set(st.SUPPORTED_ALGORITHMS["conv2d"])
    assert st.DEFAULT_ALGOS["maxpool2d"] == "default"
    assert st.SUPPORTED_FROM_BACKENDS == [st.FROM_BACKEND] == ["torch"]
    if not torch.cuda.is_available():
        assert [st.using_cudnn(), st.using_cublas()] == [False] * 2


def test_the_documented_examples_run(capsys):
    exec("\n".join(documented_python("pytorch.md")), {})
    assert "CHOSEN BY" in capsys.readouterr().out
