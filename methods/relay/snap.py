"""Moving outcomes the least distance that makes their link value right."""

from collections.abc import Callable

import torch
from torch import Tensor

_ITERATIONS = 12
_CLOSE_ENOUGH = 1e-4


def snap(y: Tensor, gap: Callable[[Tensor], Tensor], root: Tensor) -> Tensor:
    """Shrink `gap(y)` toward 0 by damped Newton steps, along its gradient times `rootᵀ root`.

    A step is kept only where it helps, so an outcome is never made worse, and never leaves the link's domain.
    """
    y, damping = y.clone(), torch.ones_like(y[..., :1])
    for _ in range(_ITERATIONS):
        with torch.enable_grad():
            point = y.detach().requires_grad_()
            error = gap(point).square().sum(-1, keepdim=True)
            if not error.requires_grad or not (error > _CLOSE_ENOUGH**2).any():
                break
            (gradient,) = torch.autograd.grad(error.sum(), point)
        direction = gradient @ root.T @ root
        trial = y - damping * 2 * error.detach() * direction / (direction * gradient).sum(-1, keepdim=True)
        better = gap(trial).square().sum(-1, keepdim=True) < error.detach()
        y, damping = torch.where(better, trial, y), torch.where(better, 1, damping / 3)
    return y
