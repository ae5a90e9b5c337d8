"""A conditional generator that starts as a linear Gaussian model and learns only what held-out rows support."""

import torch
from torch import Tensor, nn

from .losses import energy_loss
from .networks import MLP, join, networks
from .scaling import Scaler
from .training import budget, hold_out, minibatch, resample, train

_SHAPES = 4
_WIDTH = 64
LR, WD, MARG = 1e-2, 0.3, 1.0
DEP=1
_BATCH, _DRAWS = 256, 4
# Below this share of a column's deviation, a residual is rounding: the inputs determine the column.
_DETERMINED = 1e-5


class Generator(nn.Module):
    """Draws outcomes as a linear fit plus learned noise, trained by the energy score.

    Each whitened residual is its own normal draw, reshaped in scale, skew, tails and bimodality as the
    features say. A small network on all the draws adds the dependence among them.

    Args:
        width: Outcome columns.
        features: Columns that the linear fit and the networks read.
        exact: Further columns, in float64, that only the linear fit reads.
    """

    colour: Tensor

    def __init__(self, width: int, features: int, exact: int = 0) -> None:
        super().__init__()
        self.width = width
        self.scaler = Scaler(width, features + exact)
        self.register_buffer("colour", torch.zeros(width, width))
        self.shape = MLP(features, width * (2 + _SHAPES), _WIDTH, skip=True, zero=True, coarse=True)
        self.dependence = MLP(features + width, width, _WIDTH, skip=True, zero=True, coarse=True)

    def _whitened(self, features: Tensor, n: int) -> Tensor:
        """Draws `(rows, n, width)` from features `(rows, 1 or n, ·)`."""
        mean, log_scale, gain, skew, tails, split = self.shape(features).chunk(2 + _SHAPES, -1)
        normal = torch.randn(len(features), n, self.width)
        noise = (
            (1 + gain) * normal
            + skew * (normal.square() - 1)
            + tails * normal * (normal.abs() - 1.6)
            + split * ((3 * normal).tanh() - 0.77 * normal)
        ) * log_scale.clamp(max=6).exp()
        draws: Tensor = mean + noise + DEP * self.dependence(features, noise.asinh())
        return draws

    def forward(self, features: Tensor, n: int, exact: Tensor | None = None) -> Tensor:
        """Outcomes `(rows, n, width)` in original units. Inputs are `(rows, 1 or n, ·)`."""
        return self.scaler.decode(self._whitened(features, n) @ self.colour, _inputs(features, exact))

    def fit(
        self, features: Tensor, y: Tensor, steps: int, exact: Tensor | None = None, weights: Tensor | None = None
    ) -> None:
        """Train on outcomes `y`.

        Args:
            features: `(rows, versions, ·)`. Several versions are posterior draws of uncertain features.
            exact: `(rows, 1, ·)`.
            weights: How much each row matters.
        """
        inputs = _inputs(features, exact)
        self.scaler.fit(y, inputs.mean(1))
        self.scaler.scale *= self.scaler.scale > _DETERMINED * y.std(0)
        residuals = self.scaler.encode(y[:, None], inputs).double()
        # Symmetric whitening keeps columns apart where they are independent already.
        variances, axes = torch.linalg.eigh(residuals[:, 0].T @ residuals[:, 0] / len(y))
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
                versions = torch.randperm(features.shape[1])[:n]
                features, targets = features[:, versions], targets[:, versions]
            errors = self._whitened(features, n) @ span - targets
            return energy_loss(errors, torch.zeros_like(errors[:, 0]), marginals=MARG)

        def training_loss() -> Tensor:
            (rows,) = minibatch(_BATCH, pool)
            return loss(training[0][rows], training[1][rows], _DRAWS).mean()

        def held_out_loss() -> Tensor:
            return (loss(held[0], held[1], 2 * _DRAWS) * held[2]).mean()

        train(self.parameters(), training_loss, budget(steps, len(y)), LR, WD, held_out_loss, None, networks(self))


def _inputs(features: Tensor, exact: Tensor | None) -> Tensor:
    return features.double() if exact is None else join(features.double(), exact)
