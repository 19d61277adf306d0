"""The losses as modules."""

from sprat._tensor import Tensor
from sprat.nn import functional
from sprat.nn._module import Module


class MSELoss(Module):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return functional.mse_loss(x, target)


class BCELoss(Module):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy(x, target)


class BCEWithLogitsLoss(Module):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(x, target)


class CrossEntropyLoss(Module):
    def __init__(self, *, ignore_index: int = -100) -> None:
        self.ignore_index = ignore_index

    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        return functional.cross_entropy(x, target, ignore_index=self.ignore_index)
