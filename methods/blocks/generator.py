"""A conditional generator that starts as a linear Gaussian model and learns only what held-out rows support."""

import math

import torch
from torch import Tensor, nn

from .losses import energy_loss
from .networks import MLP
from .scaling import Scaler
from .training import budget, hold_out, minibatch, resample, train

_KNOTS = (-math.inf, -1.75, -1.0, -0.33, 0.33, 1.0, 1.75, math.inf)
_WIDTH = 64
_BATCH, _DRAWS = 256, 4
# Below this share of a column's deviation, a residual is rounding: the inputs determine the column.
_DETERMINED = 1e-5


class Generator(nn.Module):
    """Draws outcomes as a linear fit plus learned noise, trained by the energy score.

    Each whitened residual is a piecewise linear function of its own normal draw, with slopes that depend
    on the features. A small network on all the draws adds the dependence among them.

    Args:
        width: Outcome columns.
        inputs: Columns of the linear fit.
        features: Columns that the networks read.
    """

    colour: Tensor
    knots: Tensor

    def __init__(self, width: int, inputs: int, features: int) -> None:
        super().__init__()
        self.width = width
        self.scaler = Scaler(width, inputs)
        self.register_buffer("colour", torch.zeros(width, width))
        self.register_buffer("knots", torch.tensor(_KNOTS)[:, None])
        self.shape = MLP(features, width * (len(_KNOTS) + 1), _WIDTH, skip=True, zero=True, coarse=True)
        self.dependence = MLP(features + width, width, _WIDTH, skip=True, zero=True, coarse=True)

    def _whitened(self, features: Tensor, n: int) -> Tensor:
        """Draws `(rows, n, width)` from features `(rows, 1 or n, ·)`."""
        parameters = self.shape(features).unflatten(-1, (-1, self.width))
        mean, log_scale, slopes = parameters[..., 0, :], parameters[..., 1, :], parameters[..., 2:, :]
        normal = torch.randn(len(features), n, self.width)
        low, high = self.knots[:-1], self.knots[1:]
        pieces = normal[..., None, :].clamp(low, high) - torch.zeros_like(low).clamp(low, high)
        noise = (normal + (slopes * pieces).sum(-2)) * log_scale.clamp(max=6).exp()
        draws: Tensor = mean + noise + self.dependence(features, noise.asinh())
        return draws

    def forward(self, inputs: Tensor, features: Tensor, n: int) -> Tensor:
        """Outcomes `(rows, n, width)` in original units. Both arguments are `(rows, 1 or n, ·)`."""
        return self.scaler.decode(self._whitened(features, n) @ self.colour, inputs)

    def fit(self, inputs: Tensor, features: Tensor, y: Tensor, steps: int, weights: Tensor | None = None) -> None:
        """Train on rows of `inputs` and `y`.

        Args:
            features: `(rows, versions, ·)`. Several versions are posterior draws of uncertain features.
            weights: How much each row matters.
        """
        self.scaler.fit(y, inputs)
        self.scaler.scale *= self.scaler.scale > _DETERMINED * y.std(0)
        residuals = self.scaler.encode(y, inputs).double()
        # Symmetric whitening keeps columns apart where they are independent already.
        variances, axes = torch.linalg.eigh(residuals.T @ residuals / len(residuals))
        free = variances > _DETERMINED**2
        deviations, axes = variances[free].sqrt(), axes[:, free]
        self.colour = (axes * deviations @ axes.T).float()
        if not free.any() or not steps:
            return
        targets, span = (residuals @ (axes / deviations @ axes.T)).float(), (axes @ axes.T).float()
        weights = torch.ones(len(y)) if weights is None else weights
        training, held = hold_out(features, targets, weights)
        # Rows are repeated by weight, which is less noisy than weighting a uniform batch.
        pool = resample(training[2], 4 * len(y))

        def loss(features: Tensor, targets: Tensor, n: int) -> Tensor:
            if features.shape[1] > 1:
                features = features[:, torch.randperm(features.shape[1])[:n]]
            return energy_loss(self._whitened(features, n) @ span, targets, marginals=1.0)

        def training_loss() -> Tensor:
            (rows,) = minibatch(_BATCH, pool)
            return loss(training[0][rows], training[1][rows], _DRAWS).mean()

        def held_out_loss() -> Tensor:
            return (loss(held[0], held[1], 2 * _DRAWS) * held[2]).mean()

        train(self.parameters(), training_loss, budget(steps, len(y)), 5e-3, 0.05, held_out_loss)
