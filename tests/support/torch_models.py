"""What the tests of sprat.torch share."""

import contextlib
import io
import re

import pytest
import torch
from torch import nn

NO_CARD = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no NVIDIA card")


def assert_near(ours, theirs, share=1e-4):
    """Within that share of the scale of PyTorch's result."""
    assert (ours.shape, ours.dtype, ours.device) == (theirs.shape, theirs.dtype, theirs.device)
    scale = float(theirs.detach().abs().max()) if theirs.numel() else 0
    torch.testing.assert_close(ours, theirs, rtol=0, atol=share * scale)


def assert_same_with_gradients(ours, theirs, leaves, share=1e-4):
    assert_near(ours, theirs, share)
    upstream = torch.randn_like(theirs)
    pairs = (torch.autograd.grad(each, leaves, upstream) for each in (ours, theirs))
    for one, other in zip(*pairs, strict=True):
        assert_near(one, other, share)


def with_real_statistics(model):
    """A new batch norm does nothing, so no mistake in folding it would show."""
    with torch.no_grad():
        for layer in model.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm):
                layer.running_mean.normal_(0, 0.2)
                layer.running_var.uniform_(0.6, 1.6)
                if layer.affine:
                    layer.weight.uniform_(0.6, 1.2)
                    layer.bias.normal_(0, 0.2)
    return model.eval()


def explained(model, sample=None):
    """The rows that explain() prints, by layer."""
    import sprat.torch

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        sprat.torch.explain(model, sample)
    heading, *lines, _total = (re.split("  +", x) for x in printed.getvalue().splitlines())
    return {line[0]: dict(zip(map(str.lower, heading), line, strict=True)) for line in lines}


class Block(nn.Module):
    def __init__(self, channels, width, stride):
        super().__init__()
        self.shortcut = nn.Identity()  # defined first, and run last
        if stride != 1:
            self.shortcut = nn.Sequential(nn.Conv2d(channels, width, 1, 2), nn.BatchNorm2d(width))
        self.first = nn.Conv2d(channels, width, 3, stride, 1, bias=False)
        self.second = nn.Conv2d(width, width, 3, 1, 1)
        self.norms = nn.ModuleList([nn.BatchNorm2d(width), nn.BatchNorm2d(width)])
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x):
        y = self.norms[1](self.second(self.relu(self.norms[0](self.first(x)))))
        y += self.shortcut(x)
        return self.relu(y)


class SmallResNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 5, padding=2)
        self.pool = nn.MaxPool2d(3, 2, 1)
        self.blocks = nn.Sequential(Block(16, 16, 1), Block(16, 24, 2))
        self.squeeze = nn.AdaptiveAvgPool2d(2)
        self.dropout = nn.Dropout()
        self.head = nn.Linear(96, 10)

    def forward(self, x):
        x = self.squeeze(self.blocks(self.pool(self.stem(x))))
        return self.head(self.dropout(x.view(x.size(0), -1)))
