"""Optimisers with PyTorch's meanings and defaults, and a schedule for their learning rate."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Literal

from sprat import _checks, _native
from sprat._errors import ArgumentError
from sprat._functions import native_state, natives
from sprat._tensor import Tensor, wrap

__all__ = ["SGD", "Adam", "AdamW", "Optimizer", "Schedule"]

_DECAYS = ("constant", "linear", "cosine")  # in the order of sprat::optim::Schedule::Decay


def _numbers(**named: float) -> list[float]:
    return [_checks.number(value, name) for name, value in named.items()]


class Optimizer:
    """Changes parameters in place. For groups with settings of their own, use several."""

    _held: _native.Optimizer

    @property
    def lr(self) -> float:
        return self._held.lr

    @lr.setter
    def lr(self, rate: float) -> None:
        self._held.lr = _checks.number(rate, "lr")

    def zero_grad(self, set_to_none: Literal[True] = True) -> None:
        """Clears the gradients, which otherwise add up over calls of `backward`."""
        if not set_to_none:
            raise ArgumentError("a gradient that is cleared is always None; leave out set_to_none")
        self._held.zero_grad()

    def step(self) -> None:
        """Follows the gradient of each parameter that has one. It is an error if none has."""
        self._held.step()

    def state_dict(self) -> dict[str, Tensor]:
        """What a resumed run needs besides the settings, for `sprat.save_file`. It is no copy."""
        return {name: wrap(held) for name, held in self._held.state_dict().items()}

    def load_state_dict(self, state_dict: Mapping[str, Tensor]) -> None:
        self._held.load_state_dict(native_state(state_dict))


class SGD(Optimizer):
    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        momentum: float = 0,
        *,
        weight_decay: float = 0,
    ) -> None:
        settings = _numbers(lr=lr, momentum=momentum, weight_decay=weight_decay)
        self._held = _native.SGD(natives(params, "params"), *settings)


class AdamW(Optimizer):
    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        beta1, beta2 = betas
        settings = _numbers(lr=lr, beta1=beta1, beta2=beta2, eps=eps, weight_decay=weight_decay)
        self._held = _native.AdamW(natives(params, "params"), *settings)


class Adam(AdamW):
    """For weight decay, use `AdamW`."""

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay=0)


@dataclasses.dataclass(frozen=True)
class Schedule:
    """A rate that rises in a line from 0 to `peak`, and then falls to `floor` at the last step."""

    peak: float = 1e-3
    decay: Literal["constant", "linear", "cosine"] = "constant"
    warmup_steps: int = 0
    total_steps: int = 0
    floor: float = 0

    def __post_init__(self) -> None:
        if self.decay not in _DECAYS:
            raise ArgumentError(f"decay should be constant, linear or cosine, not {self.decay!r}")
        self.rate(0)

    def rate(self, steps_done: int) -> float:
        """For the step that follows so many others."""
        return _native.scheduled_rate(
            _checks.number(self.peak, "peak"),
            _DECAYS.index(self.decay),
            _checks.integer(self.warmup_steps, "warmup_steps", 62),
            _checks.integer(self.total_steps, "total_steps", 62),
            _checks.number(self.floor, "floor"),
            _checks.integer(steps_done, "steps_done", 62),
        )
