"""ai3's zoo of architectures, and a network with real weights, swapped and converted."""

import importlib
import os
import sys

import pytest
import sprat.torch as st
import torch
from safetensors.torch import load_file
from support.torch_models import assert_near, explained
from torch import nn

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("seeded", "untuned"),
    pytest.mark.filterwarnings("ignore:the model has no"),
]

CONVERTED = [
    *("small", "alexnet", "vgg16", "resnet152", "densenet121", "squeezenet1_1"),
    *("mobilenet_v3_large", "googlenet", "inception_v3", "efficientnet_v2_s", "mnasnet1_0"),
    *("regnet_y_16gf", "shufflenet_v2_x2_0"),
]
# A random network of 150 layers magnifies each rounding, PyTorch's own too. A trained one does not.
DEEP = 1e-3
ZOO = [*CONVERTED, "swin_b", "vit_b_16", "convnext_base", "maxvit_t"]


@pytest.fixture(scope="module")
def vision():
    """A function that imports torchvision or timm."""
    sys.path.append(os.environ["SPRAT_VISION"])
    yield importlib.import_module
    sys.path.pop()


def lively(model, x):
    """Some heads start at zero, and some networks' signal dies away, which would hide any error."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
            # With ones, a deep random network magnifies each rounding a thousandfold.
            nn.init.uniform_(layer.weight, 0.2, 0.6)
            nn.init.normal_(layer.bias, 0, 0.2)
        if hasattr(layer, "layer_scale"):
            nn.init.constant_(layer.layer_scale, 0.2)
        layer.training = isinstance(layer, nn.BatchNorm2d)
    model(x)
    return model.eval()


def architecture(vision, name):
    if name == "small":
        return nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(16, 32, 3))
    options = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
    return vision("torchvision").models.get_model(name, **options)


def swap_everything(model):
    for operation in set(st.SUPPORTED_ALGORITHMS) - {"relu", "flatten"}:
        st.swap_operation(operation, model)


@pytest.mark.parametrize("name", ZOO)
@torch.no_grad()
def test_the_zoo(vision, name):
    x = torch.randn(2, 3, 224, 224)
    model = lively(architecture(vision, name), x)
    expected = model(x)
    assert (expected[0] - expected[1]).abs().max() > 1e-2 * expected.abs().max()
    if name in CONVERTED:
        assert_near(st.convert(model)(x), expected, DEEP)
    swap_everything(model)
    assert_near(model(x), expected, DEEP)
    assert any(getattr(layer, "last_inputs", ()) for layer in model.modules())


@torch.no_grad()
def test_real_weights(vision, hub_folder):
    model = vision("timm").create_model("resnet18").eval()
    model.load_state_dict(load_file(hub_folder("timm/resnet18.a1_in1k") / "model.safetensors"))
    x = nn.functional.interpolate(torch.randn(4, 3, 14, 14), size=224, mode="bicubic")
    expected = model(x)
    for algorithm in ("default", "auto"):
        converted = st.convert(model, {"conv2d": algorithm})
        assert_near(converted(x), expected)
        assert "winograd" in {row["algorithm"] for row in explained(converted).values()}
    for algorithm in ("direct", "smm", "gemm", "implicit gemm", "implicit precomp gemm", "auto"):
        st.swap_conv2d(model, algorithm)
        assert_near(model(x), expected)
