"""The training loop."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn

_WARM_UP = 0.05
_CHECKS = 20


def minibatch(size: int, *tables: Tensor) -> list[Tensor]:
    """The same `size` random rows of each table."""
    rows = torch.randint(len(tables[0]), (size,))
    return [table.index_select(0, rows) for table in tables]


def hold_out(*tables: Tensor, share: float = 0.15, most: int = 2500) -> tuple[list[Tensor], list[Tensor]]:
    """Split rows at random into training and held-out tables."""
    order = torch.randperm(len(tables[0]))
    held = max(1, min(most, round(share * len(order))))
    return [table[order[held:]] for table in tables], [table[order[:held]] for table in tables]


def train(
    parameters: Iterable[nn.Parameter],
    loss: Callable[[], Tensor],
    steps: int,
    lr: float,
    weight_decay: float = 0.0,
    held_out: Callable[[], Tensor] | None = None,
    clip: float | None = None,
) -> None:
    """Minimise `loss` by AdamW, with a linear warm-up and a cosine decay.

    Args:
        loss: The loss on a fresh minibatch.
        weight_decay: 0 gives plain Adam.
        held_out: A loss on rows that training never sees. The weights where it was least, the untrained
            ones included, are kept, and training stops once it is clearly overfitting.
        clip: The largest gradient norm.
    """
    weights = list(parameters)
    optimiser = torch.optim.AdamW(weights, lr, weight_decay=weight_decay, fused=True)
    best = _Best(weights, held_out) if held_out else None
    for step in range(1, steps + 1):
        progress = step / (steps + 1)
        optimiser.param_groups[0]["lr"] = lr * min(
            progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2
        )
        optimiser.zero_grad()
        loss().backward()
        if clip is not None:
            nn.utils.clip_grad_norm_(weights, clip, foreach=True)
        optimiser.step()
        if best and step * _CHECKS // steps > (step - 1) * _CHECKS // steps and best.stalled():
            break
    optimiser.zero_grad()
    if best:
        best.restore()


class _Best:
    """Remembers the weights with the least held-out loss."""

    def __init__(self, weights: list[Any], held_out: Callable[[], Tensor]) -> None:
        self.weights, self.held_out = weights, held_out
        self.least, self.waited = math.inf, 0
        self.kept = [weight.detach().clone() for weight in weights]
        self.stalled()

    @torch.no_grad()
    def stalled(self) -> bool:
        loss = float(self.held_out())
        self.waited += 1
        if loss < self.least:
            self.least, self.waited = loss, 0
            self.kept = [weight.detach().clone() for weight in self.weights]
        return self.waited >= _CHECKS * 0.4

    @torch.no_grad()
    def restore(self) -> None:
        for weight, kept in zip(self.weights, self.kept, strict=True):
            weight.copy_(kept)
