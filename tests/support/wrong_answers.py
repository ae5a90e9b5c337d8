"""Answers on `paper` that are wrong on purpose. They know its formula, so they are no methods."""

from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass
class Wrong:
    """The `paper` mechanism at d = 1, with the target's noise or the identity changed."""

    noise: float = 1.0
    identity: str = "abducted"

    def fit(self, problem, seed=0):
        return self

    def sample(self, x, y, x_new, n, seed):
        rng, size = np.random.default_rng(seed), (len(x), n)
        c = np.log(2 * y[:, :1] / (5 + x**2 * 4**x)).repeat(n, 1)
        if self.identity == "prior":
            c = 1 - 2 * rng.beta(4, 5, size)
        if self.identity == "quantile":
            c = stats.norm.ppf(stats.beta(4, 5).sf((1 - c) / 2))
        noise = self.noise * rng.normal(0, 0.1**0.5, size)
        return np.dstack([c * noise**2 + x_new, (5 + x_new**2 * 4**x_new) * np.exp(c)])
