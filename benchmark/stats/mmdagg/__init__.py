"""MMDAgg, the aggregated kernel two-sample test of Schrab et al. (JMLR 2023), with its authors' defaults."""

import numbers
from typing import Any, NamedTuple

import numpy as np
import torch

from .bootstrap import Draws, Statistics
from .decision import decide
from .kernels import KERNELS, Array, TwoSamples

MOST_POINTS = 50_000
_LARGEST_VALUE = 1e150
_TESTS_PER_CHUNK, _WEIGHTS_PER_CHUNK = 64, 2**24


class MMDAggResult(NamedTuple):
    """One test's outcome. For a batch, each field has a leading axis of tests.

    Attributes:
        reject: Whether the samples' laws differ at the level `alpha`.
        mmd2: The unbiased MMD² under 10 Laplace kernels, and then 10 Gaussian ones.
        bandwidths: The bandwidths of those kernels.
    """

    reject: Any
    mmd2: Array
    bandwidths: Array


def _sample(name: str, values: Any) -> Array:
    if isinstance(values, torch.Tensor):
        values = values.detach().to("cpu", torch.float64 if values.is_floating_point() else None).numpy()
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array: Array = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None
    if not 1 <= array.ndim <= 3 or array.size == 0:
        raise ValueError(f"{name} must be a non-empty (n,), (n, d) or (tests, n, d) array, not {array.shape}")
    if not -_LARGEST_VALUE <= array.min() <= array.max() <= _LARGEST_VALUE:
        raise ValueError(f"{name} has a value that is NaN, infinite or beyond ±{_LARGEST_VALUE:g}")
    array = array[:, None] if array.ndim == 1 else array
    if not 2 <= array.shape[-2] <= MOST_POINTS:
        raise ValueError(f"{name} must have from 2 to {MOST_POINTS:,} points, not {array.shape[-2]:,}")
    return np.asarray(array)


def _samples(x: Any, y: Any) -> tuple[Array, Array]:
    if hasattr(x, "columns") and hasattr(y, "columns") and list(x.columns) != list(y.columns):
        if set(x.columns) != set(y.columns):
            raise ValueError(f"x has the columns {list(x.columns)}, but y has {list(y.columns)}")
        y = y[list(x.columns)]
    x, y = _sample("x", x), _sample("y", y)
    if x.shape[:-2] != y.shape[:-2] or x.shape[-1] != y.shape[-1]:
        raise ValueError(f"x has shape {x.shape} and y has {y.shape}: only the number of points may differ")
    return x, y


def mmdagg(x: Any, y: Any, alpha: float = 0.05, seed: int = 0) -> MMDAggResult:
    """Test whether two samples come from one law.

    A test's result depends only on its own samples, `alpha` and `seed`. Kernels and resamples are
    computed on torch's default device.

    Args:
        x: An array, tensor or DataFrame: `(n,)`, `(n, d)`, or a batch `(tests, n, d)`.
        y: The same, with any number of points. DataFrames' columns are matched by name.
        alpha: The level.
        seed: Seeds the wild bootstrap (for equal sizes) or the permutations.

    Example:
        >>> x, y = np.random.default_rng(0).normal(size=(2, 100, 4))
        >>> mmdagg(x, y).reject, mmdagg(x, y + 1).reject
        (False, True)
    """
    x, y = _samples(x, y)
    if not isinstance(alpha, numbers.Real) or not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}")
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise ValueError(f"seed must be a whole number of at least 0, not {seed!r}")
    if x.ndim == 2:
        reject, mmd2, bandwidths = mmdagg(x[None], y[None], alpha, seed)
        return MMDAggResult(bool(reject[0]), mmd2[0], bandwidths[0])

    draws = Draws(x.shape[1], y.shape[1], int(seed))
    step = min(max(1, _WEIGHTS_PER_CHUNK // (KERNELS * draws.pairs)), _TESTS_PER_CHUNK)
    chunks = [_chunk(x[i : i + step], y[i : i + step], draws, alpha) for i in range(0, len(x), step)]
    return MMDAggResult(*map(np.concatenate, zip(*chunks, strict=True)))


def _chunk(x: Array, y: Array, draws: Draws, alpha: float) -> MMDAggResult:
    tests = [TwoSamples(*pair) for pair in zip(x, y, strict=True)]
    statistics = Statistics(tests, draws)
    return MMDAggResult(decide(statistics, alpha), statistics.mmd2, np.stack([t.bandwidths for t in tests]))
