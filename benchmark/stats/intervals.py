"""Means with 95% Student-t intervals."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple


class Estimate(NamedTuple):
    """A mean of `n` values, and half the width of its interval. One value gives no interval."""

    mean: float
    margin: float | None
    n: int

    @property
    def differs_from_zero(self) -> bool:
        """Whether there is an interval, and 0 lies outside it."""
        return self.margin is not None and abs(self.mean) > self.margin


@functools.cache
def _t_quantile(degrees: int) -> float:
    from scipy.special import stdtrit  # A tenth of a second, which tables of one seed need not wait.

    return float(stdtrit(degrees, 0.975))


def estimate(values: Sequence[float]) -> Estimate:
    """The mean of independent values. For a paired comparison, pass the differences.

    >>> round(estimate([1.0, 2.0, 3.0]).margin, 3)
    2.484
    """
    n = len(values)
    mean = math.fsum(values) / n
    if n == 1:
        return Estimate(mean, None, n)
    deviation = math.hypot(*(value - mean for value in values)) / math.sqrt(n - 1)
    return Estimate(mean, _t_quantile(n - 1) * deviation / math.sqrt(n), n)
