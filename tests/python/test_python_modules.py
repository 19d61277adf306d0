"""Modules, losses and optimisers against PyTorch. Their arithmetic is that of the C++ classes."""

import copy
import math

import pytest
import torch
import transformers
from support.package import documented_python
from support.twins import assert_same, check_function

import sprat
from sprat import nn, optim
from sprat.nn import functional as F


class TorchMLP(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.ModuleList(torch.nn.Linear(*io) for io in ((8, 5), (5, 7), (7, 3)))

    def forward(self, x):
        return self.layers[2](self.layers[1](self.layers[0](x).tanh()).tanh())


def twins(make):
    """A module of each library, with the same random values."""
    torch.manual_seed(0)
    ours, theirs = make(sprat), make(torch)
    for parameter in theirs.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    ours.load_state_dict(theirs.state_dict())
    assert [name for name, _ in ours.named_parameters()] == list(dict(theirs.named_parameters()))
    return {sprat: ours, torch: theirs}


def check_module(make, call, *shapes):
    both = twins(make)
    check_function(lambda lib, *inputs: call(lib, both[lib], *inputs), *shapes)
    for ours, theirs in zip(both[sprat].parameters(), both[torch].parameters(), strict=True):
        assert_same(ours.grad, theirs.grad)


LAYERS = [
    lambda lib: lib.nn.Linear(8, 3),
    lambda lib: lib.nn.Linear(8, 3, bias=False),
    lambda lib: lib.nn.LayerNorm(8),
    lambda lib: lib.nn.LayerNorm(8, eps=0.1, bias=False),
    lambda lib: lib.nn.RMSNorm(8),
    lambda lib: lib.nn.Sequential(lib.nn.GELU(), lib.nn.Linear(8, 6), lib.nn.GLU(), lib.nn.ReLU()),
    lambda lib: lib.nn.Sequential(lib.nn.GELU("tanh"), lib.nn.SiLU(), lib.nn.Tanh()),
    lambda lib: lib.nn.Sequential(lib.nn.Sigmoid(), lib.nn.Dropout()).eval(),
    lambda lib: lib.nn.Sequential(lib.nn.Identity(), lib.nn.Flatten()),
    lambda lib: nn.MLP([8, 5, 7, 3], "tanh") if lib is sprat else TorchMLP(),
    lambda lib: lib.nn.TransformerEncoderLayer(8, 2, 12, 0),
]


@pytest.mark.parametrize("make", LAYERS)
def test_a_layer_matches_pytorch(make):
    check_module(make, lambda lib, layer, x: layer(x.transpose(0, 1)), (3, 4, 8))
    check_module(make, lambda lib, layer, x: layer(x), (5, 8))


def test_an_embedding_matches_pytorch():
    rows = [[4, 0, 4], [1, 4, 2]]
    check_module(lambda lib: lib.nn.Embedding(6, 5), lambda lib, table: table(lib.tensor(rows)))


@pytest.mark.parametrize("settings", [(3,), (3, 2, 1), (2, 1, 2, 2, 2, False)])
def test_convolution_and_pooling_match_pytorch(settings):
    def images(lib):
        return lib.nn.Sequential(lib.nn.Conv2d(4, 6, *settings), lib.nn.MaxPool2d(*settings[:2]))

    check_module(images, lambda lib, layer, x: layer(x.transpose(2, 3)), (2, 4, 11, 9))
    check_module(lambda lib: lib.nn.Conv1d(4, 6, *settings), lambda _, f, x: f(x), (2, 4, 9))


def test_a_causal_convolution_is_one_that_is_cut_short():
    def make(lib):
        return lib.nn.Conv1d(2, 3, 3, padding="causal" if lib is sprat else 4, dilation=2)

    check_module(make, lambda _, layer, x: layer(x)[:, :, :9], (2, 2, 9))


@pytest.mark.parametrize("batch_first", [False, True])
def test_a_gru_matches_pytorch(batch_first):
    def make(lib):
        return lib.nn.GRU(3, 5, batch_first=batch_first)

    check_module(make, lambda _, gru, x: gru(x)[0], (4, 6, 3))
    check_module(make, lambda _, gru, x, h: gru(x, h)[1], (4, 4, 3), (1, 4, 5))


@pytest.mark.parametrize(("dim", "source"), [(0, (5, 4, 2)), (-2, (3, 5, 2))])
def test_index_add_matches_pytorch(dim, source):
    def add(lib, x, y):
        return lib.index_add(x, dim, lib.tensor([2, 0, 2, 2, 1]), y)

    check_function(add, (3, 4, 2), source)


def later(lib, length):
    return lib.arange(length) > lib.arange(length)[:, None]


def padding(lib, length):
    return lib.arange(length) >= lib.tensor([[length], [2]])


def waves(lib, *shape):
    return lib.linspace(0, 50, math.prod(shape)).sin().reshape(shape)


MASKS = [
    lambda lib: {},
    lambda lib: {"attn_mask": later(lib, 5), "key_padding_mask": padding(lib, 5)},
    lambda lib: {"attn_mask": None if lib is sprat else later(lib, 5), "is_causal": True},
    lambda lib: {"attn_mask": waves(lib, 4, 5, 5), "key_padding_mask": waves(lib, 2, 5)},
]


@pytest.mark.parametrize("masks", MASKS)
@pytest.mark.parametrize("dropout", [0, 1e-12])  # which takes the way with whole weights
def test_attention_matches_pytorch(masks, dropout):
    def call(lib, layer, q, k, v):
        output, weights = layer(q, k, v, **masks(lib), average_attn_weights=dropout == 0)
        return lib.cat([output.flatten(), weights.flatten()])

    def make(lib):
        return lib.nn.MultiheadAttention(8, 2, dropout, batch_first=True)

    check_module(make, call, *[(2, 5, 8)] * 3)


def test_a_query_that_sees_nothing_gets_zeros_with_dropout_or_without():
    x = sprat.randn(3, 8, requires_grad=True)
    for dropout in (0, 0.5):
        layer = nn.MultiheadAttention(8, 2, dropout)
        output, weights = layer(x, x, x, sprat.arange(3) == 0, is_causal=True)
        (output.sum() + weights.sum()).backward()
        assert output[0].abs().max() == weights[0].abs().max() == 0
        assert math.isfinite(x.grad.sum())


@pytest.mark.parametrize("norm_first", [False, True])
def test_the_blocks_match_pytorch(norm_first):
    settings = {"dropout": 0, "norm_first": norm_first, "bias": norm_first, "activation": "gelu"}

    def make(lib):
        kinds = lib.nn.TransformerEncoderLayer, lib.nn.TransformerDecoderLayer
        return lib.nn.ModuleList(kind(8, 4, 12, **settings) for kind in kinds)

    def call(lib, blocks, source, target):
        memory = blocks[0](source, src_key_padding_mask=padding(lib, 5))
        return blocks[1](target, memory, later(lib, 3), memory_key_padding_mask=padding(lib, 5))

    check_module(make, call, (5, 2, 8), (3, 2, 8))


def test_first_values_have_pytorchs_distributions():
    for make in (
        lambda lib: lib.nn.TransformerDecoderLayer(64, 2, 256),
        lambda lib: lib.nn.Embedding(100, 64),
        lambda lib: lib.nn.RMSNorm(8),
    ):
        torch.manual_seed(0)
        sprat.manual_seed(0)
        for ours, theirs in zip(make(sprat).parameters(), make(torch).parameters(), strict=True):
            values = torch.from_dlpack(ours.detach()), theirs.detach()
            for measure in (torch.std, lambda x: x.abs().quantile(0.99)):
                assert math.isclose(*map(measure, values), rel_tol=3 / math.sqrt(ours.numel()))


def test_modules_are_walked_initialised_and_frozen_as_in_pytorch():
    seen = {}
    for lib in (sprat, torch):
        shared = lib.nn.Linear(300, 200)
        model = lib.nn.Sequential(shared, lib.nn.Sequential(lib.nn.LayerNorm(2), shared))
        visited = list(model.modules())
        model.apply(visited.append)
        lib.nn.init.normal_(shared.weight, mean=1, std=0.02)
        lib.nn.init.uniform_(shared.bias, 2, 3)
        lib.nn.init.zeros_(model[1][0].weight)
        lib.nn.init.ones_(model[1][0].bias)
        model[1][0].requires_grad_(False)
        seen[lib] = [type(each).__name__ for each in visited], shared.in_features
        assert [each.requires_grad for each in model.parameters()] == [True, True, False, False]
        means = [each.mean().item() for each in model.parameters()]
        assert means == pytest.approx([1, 2.5, 0, 1], abs=0.1)
        assert shared.weight.std().item() == pytest.approx(0.02, rel=0.05)
    assert seen[sprat] == seen[torch]


def test_dropout_follows_the_mode_and_the_seed():
    x = sprat.ones(100, 200, requires_grad=True)
    y = nn.Dropout(0.25)(x)
    y.sum().backward()
    assert (y == 0).mean().item() == pytest.approx(0.25, abs=0.01)
    assert y.mean().item() == pytest.approx(1, abs=0.02)
    assert x.grad.tolist() == y.tolist()

    block, rows = nn.TransformerEncoderLayer(8, 2, 12, 0.3), sprat.randn(4, 8)

    def at_step(step):
        sprat.manual_seed(1, step)
        return block(rows).tolist()

    assert at_step(7) == at_step(7) != at_step(8)
    block.eval()
    assert at_step(7) == at_step(8)


def targets(lib):
    return lib.tensor([5, -100, 0, 2])


def swiglu(lib, x):
    return nn.SwiGLU()(x) if lib is sprat else x[:, :3] * torch.nn.functional.silu(x[:, 3:])


def chunked(lib, x, weight):
    wanted = lib.tensor([1, -100, 0, 3])
    if lib is torch:
        return torch.nn.functional.cross_entropy(x @ weight.T, wanted)
    return F.chunked_cross_entropy(x, lambda rows: rows @ weight.T, wanted, chunk_tokens=2)


def summed(lib):
    return {"divisor": 1} if lib is sprat else {"reduction": "sum"}


FUNCTIONS = [
    lambda f, lib, a, b: f.mse_loss(a, b),
    lambda f, lib, a, b: f.binary_cross_entropy(a.sigmoid(), b.sigmoid()),
    lambda f, lib, a, b: f.binary_cross_entropy(a - a.detach() + (a > 0), (b > 0).float()),
    lambda f, lib, a, b: f.binary_cross_entropy_with_logits(a * 30, b.sigmoid()),
    lambda f, lib, a, b: f.cross_entropy(a * 9, targets(lib)),
    lambda f, lib, a, b: f.cross_entropy(a, targets(lib), **summed(lib)),
    lambda f, lib, a, b: lib.nn.CrossEntropyLoss(ignore_index=0)(a, lib.tensor([5, 0, 0, 2])),
    lambda f, lib, a, b: lib.nn.MSELoss()(a, b) + lib.nn.BCEWithLogitsLoss()(a, b.sigmoid()),
    lambda f, lib, a, b: lib.nn.BCELoss()(a.sigmoid(), b.sigmoid()),
    lambda f, lib, a, b: chunked(lib, a, b),
    lambda f, lib, a, b: swiglu(lib, a) + f.glu(b, 0).reshape(4, 3),
    lambda f, lib, a, b: f.layer_norm(a, (6,)) + f.rms_norm(a, (6,), b[0]) + f.rms_norm(b, (6,)),
    lambda f, lib, a, b: f.linear(a[0], b, b[1, :4]) + f.embedding(lib.tensor([1]), a.T),
    lambda f, lib, a, b: f.scaled_dot_product_attention(
        *(x.reshape(1, 2, 4, 3) for x in (a, b, a * b)), ~later(lib, 4).T, scale=2.0
    ),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_loss_or_function_matches_pytorch(function):
    check_function(lambda lib, a, b: function(lib.nn.functional, lib, a, b), (4, 6), (4, 6))


def network(lib):
    """With tied weights, a buffer, a frozen parameter and one that only some steps use."""

    class Network(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.extra = lib.nn.Parameter(lib.zeros(8))
            self.register_buffer("places", waves(lib, 5, 8))
            self.table = lib.nn.Embedding(7, 8)
            self.norm = lib.nn.LayerNorm(8)
            self.norm.bias.requires_grad_(False)
            self.head = lib.nn.Linear(8, 7)
            self.head.weight = self.table.weight

        def forward(self, tokens, step):
            x = self.table(tokens) + self.places
            return self.head(self.norm(x + self.extra if step % 2 else x))

    return Network()


def take_step(lib, model, optimizer, step):
    optimizer.zero_grad()
    for tokens in lib.tensor([[1, 2, 3, 4, 5], [6, 0, 6, 2, 2]]):
        (lib.nn.functional.cross_entropy(model(tokens, step), 6 - tokens) / 2).backward()
    norm = lib.nn.utils.clip_grad_norm_(model.parameters(), 2.5)
    optimizer.step()
    return float(norm)


OPTIMISERS = [
    ("SGD", {"lr": 0.3}),
    ("SGD", {"lr": 0.1, "momentum": 0.9, "weight_decay": 0.05}),
    ("Adam", {"lr": 0.1}),
    ("AdamW", {}),
    ("AdamW", {"lr": 0.1, "betas": (0.8, 0.9), "eps": 1e-3, "weight_decay": 0.2}),
]


@pytest.mark.parametrize(("kind", "settings"), OPTIMISERS)
def test_steps_with_accumulation_and_clipping_match_pytorch(kind, settings):
    both, norms = twins(network), {}
    for lib, model in both.items():
        optimizer = getattr(lib.optim, kind)(model.parameters(), **settings)
        norms[lib] = [take_step(lib, model, optimizer, step) for step in range(6)]
    assert norms[sprat] == pytest.approx(norms[torch], rel=1e-4)
    assert norms[torch][0] > 2.5
    ours, theirs = (model.state_dict() for model in both.values())
    assert ours.keys() == theirs.keys()
    for name, value in theirs.items():
        assert_same(ours[name], value)


def test_a_run_resumes_from_files_to_the_same_bits_and_a_copy_stays_behind(tmp_path):
    def start():
        model = network(sprat)
        return model, optim.AdamW(model.parameters(), 0.1)

    unbroken, resumed = start(), start()
    for step in range(3):
        take_step(sprat, *unbroken, step)
    for saved, loaded in zip(unbroken, resumed, strict=True):
        sprat.save_file(saved.state_dict(), tmp_path / "state")
        loaded.load_state_dict(sprat.load_file(tmp_path / "state"))
    behind = copy.deepcopy(unbroken[0])
    assert behind.head.weight is behind.table.weight
    for step in (3, 4):
        assert take_step(sprat, *unbroken, step) == take_step(sprat, *resumed, step)
    first, second, third = (model.extra.tolist() for model in (unbroken[0], resumed[0], behind))
    assert first == second != third


@pytest.mark.parametrize("decay", ["constant", "linear", "cosine"])
def test_a_schedule_matches_transformers(decay):
    optimizer = torch.optim.SGD([torch.zeros(1)], 0.5)
    name = "constant_with_warmup" if decay == "constant" else decay
    factor = transformers.get_scheduler(name, optimizer, 3, 10).lr_lambdas[0]
    rates = [optim.Schedule(0.5, decay, 3, 10).rate(step) for step in range(11)]
    assert rates == pytest.approx([0.5 * factor(step) for step in range(11)])


def test_a_module_moves_with_its_ties_and_buffers():
    model = network(sprat).to("emulated")
    assert {each.device for each in model.state_dict().values()} == {"emulated:0"}
    assert [each.requires_grad for each in model.parameters()] == [True] * 3 + [False, True]
    assert model.head.weight is model.table.weight
    with pytest.raises(sprat.ArgumentError, match="move it to the CPU"):
        model.places.numpy()


def test_a_state_that_does_not_fit_changes_nothing():
    layer = nn.Linear(2, 2)
    before, bias = layer.bias.tolist(), {"bias": sprat.ones(2)}
    for state, words in (
        (bias, "'weight' is missing"),
        (bias | {"weight": sprat.ones(2)}, r"'weight' should be \[2, 2\], not \[2\]"),
        (bias | {"weight": sprat.eye(2), "gain": sprat.ones(1)}, "'gain' is unexpected"),
    ):
        with pytest.raises(sprat.ArgumentError, match=words):
            layer.load_state_dict(state)
    assert layer.bias.tolist() == before
    layer.load_state_dict(bias, strict=False)
    assert layer.bias.tolist() == [1, 1]


X = sprat.ones(2, 4)
MISTAKES = [
    (lambda: nn.Linear(3, 2)(X), ValueError, r"not \[2, 4\] and \[2, 3\]"),
    (lambda: nn.Linear(-3, 2), ValueError, "no tensor can have the shape"),
    (lambda: nn.Linear(4, 2)(X.numpy()), TypeError, "should be a sprat.Tensor"),
    (lambda: nn.Embedding(2, 2)(sprat.tensor([2])), ValueError, "row 2 is out of range"),
    (lambda: nn.LayerNorm(3)(X), ValueError, "weight"),
    (lambda: nn.GLU()(X[:, 1:]), ValueError, "cannot halve"),
    (lambda: nn.Dropout(1.5)(X), ValueError, "from 0 to 1"),
    (lambda: nn.MLP([2, 2], "swish"), ValueError, "not 'swish'"),
    (lambda: nn.MultiheadAttention(4, 3), ValueError, "among 3 heads"),
    (lambda: nn.MultiheadAttention(4, 2)(X, X, X[:1]), ValueError, "a value for each key"),
    (lambda: nn.MultiheadAttention(4, 2)(X, X, X, X), ValueError, r"key_padding_mask is \[2, 4\]"),
    (lambda: setattr(nn.Linear(4, 2), "weight", X), TypeError, "should be a Parameter"),
    (lambda: setattr(nn.MLP([2, 2]), "layers", None), NotImplementedError, "cannot be replaced"),
    (lambda: F.scaled_dot_product_attention(X, X, X, None, 0.1), NotImplementedError, "dropout"),
    (lambda: F.mse_loss(X, X[0]), ValueError, "targets of the shape of its input"),
    (lambda: F.cross_entropy(X, X[:, 0]), ValueError, "an i32 target a row"),
    (lambda: F.cross_entropy(X, sprat.tensor([0, 4])), ValueError, "target 4 is out of range"),
    (lambda: optim.SGD([{"params": [X]}]), TypeError, "should be a sprat.Tensor"),
    (lambda: optim.SGD(nn.ReLU().parameters()).step(), ValueError, "no parameter has a gradient"),
    (lambda: optim.AdamW([X], lr=-1), ValueError, "learning rate should be at least 0"),
    (lambda: optim.AdamW([X]).load_state_dict({"steps": [1, 2]}), ValueError, "no optimiser has"),
    (lambda: optim.Schedule(decay="step"), ValueError, "constant, linear or cosine"),
    (lambda: optim.Schedule(0.1, "cosine"), ValueError, "needs total_steps"),
    (lambda: setattr(network(sprat), "extra", X), TypeError, "should be a Parameter"),
    (lambda: setattr(nn.LayerNorm(2), "eps", 0.1), NotImplementedError, "cannot be replaced"),
]


@pytest.mark.parametrize(("mistake", "kind", "words"), MISTAKES)
def test_a_mistake_is_named(mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake()


def test_the_examples_of_the_docs_learn(capsys):
    names = {}
    exec("\n".join(documented_python("autograd.md")), names)
    assert float(capsys.readouterr().out.split()[-1]) > 0.95
    assert (names["model"](names["x"]).argmax(1) == names["y"]).mean() > 0.95
    assert names["Residual"]()(sprat.ones(3, 16)).shape == (3, 16)
