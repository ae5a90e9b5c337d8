"""Observed and resampled statistics, in exact arithmetic.

A tile's weights are rounded to whole numbers whose sizes add up to less than 2²⁴, so every sum of them is
exact in float32. Ties stay ties, and no order of summation, batch or thread count can change a decision.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .kernels import KERNELS, Array, Tile, TwoSamples, tiles

_MOST_KEPT_WEIGHTS = 2**26
_FEWEST_ROWS_TO_FOLD = 160
_ROWS_PER_PRODUCT = 20


class Draws:
    """The signs of the data as observed, and of its resamples, for samples of `m` and `n` points.

    Attributes:
        factor: Turns a sum over pairs into the unbiased MMD².
    """

    def __init__(self, m: int, n: int, seed: int) -> None:
        self._paired, self._seed = m == n, seed
        self._drawn: dict[range, Tensor] = {}
        self.observed = np.repeat(np.array([1, -1], np.int8), [m, 0 if self._paired else n])
        self.size = len(self.observed)
        self.pairs = self.size * (self.size - 1) // 2
        pooled = (1 / (m * (m - 1)) + 1 / (n * (n - 1))) / 2 + 1 / (m * n)
        self.factor = 1 / self.pairs if self._paired else pooled

    def signs(self, stage: range) -> Tensor:
        """The resamples with these numbers, as `(draws, size)`."""
        if stage not in self._drawn:
            rng, shape = np.random.default_rng([self._seed, stage.start]), (len(stage), self.size)
            if self._paired:
                signs = 2 * rng.integers(2, size=shape, dtype=np.int8) - 1
            else:
                signs = rng.permuted(np.tile(self.observed, (len(stage), 1)), axis=1)
            self._drawn[stage] = torch.as_tensor(signs)
        return self._drawn[stage]


class _Rounded(NamedTuple):
    """A tile's weights for every test and kernel, as `counts` of each row's own `unit`."""

    tile: Tile
    counts: Tensor
    unit: Tensor


def _times_transposed(a: Tensor, b: Tensor) -> Tensor:
    # On x86, oneDNN matches torch's default BLAS on Intel's processors and doubles it on AMD's.
    vectorised = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if a.is_cpu and vectorised and torch.backends.mkldnn.is_available():
        # A 1×1 convolution reaches it without copying `a`.
        image, filters = a[None, None].permute(0, 3, 1, 2), b[:, :, None, None]
        return torch.mkldnn_convolution(image, filters, None, (0, 0), (1, 1), (1, 1), 1)[0, :, 0].T
    return a @ b.T


def _folded(counts: Tensor, signs: Tensor) -> Tensor:
    """One product with all the `s_i s_j`: half the work of `_bilinear`, once many rows share that table."""
    products = signs.new_empty(len(signs), counts.shape[1])
    for i, part in enumerate(products.split(list(range(signs.shape[1] - 1, 0, -1)), 1)):
        torch.mul(signs[:, i, None], signs[:, i + 1 :], out=part)
    return _times_transposed(counts, products)


def _bilinear(matrices: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """`leftᵀ W right` for each matrix and each draw."""
    left = left.T.contiguous()
    return torch.cat(
        [
            _times_transposed(part.flatten(0, 1), right).unflatten(0, (len(part), -1)).mul_(left).sum(1)
            for part in matrices.split(_ROWS_PER_PRODUCT)
        ]
    )


def _sums(tile: Tile, counts: Tensor, signs: Tensor) -> Tensor:
    left, right = (signs[:, span].float() for span in (tile.rows, tile.columns))
    shape = len(counts), left.shape[1], right.shape[1]
    if tile.rows != tile.columns:
        return _bilinear(counts.view(shape), left, right)
    if len(counts) >= _FEWEST_ROWS_TO_FOLD:
        return _folded(counts, left)
    places = (tile.i - tile.rows.start) * shape[2] + tile.j - tile.rows.start
    square = counts.new_zeros(len(counts), shape[1] * shape[2])
    return _bilinear(square.scatter_(1, places.expand_as(counts), counts).view(shape), left, right)


class Statistics:
    """The statistics of some tests. A row is one test's one kernel, numbered `test * KERNELS + kernel`.

    Attributes:
        mmd2: The unbiased MMD² `(tests, kernels)`, before any rounding.
        observed: The observed statistics, on the scale of `resampled`.
        deviation: About the deviation of the resampled ones.
    """

    def __init__(self, tests: list[TwoSamples], draws: Draws) -> None:
        self._tests, self._draws = tests, draws
        self._kept: list[_Rounded] = []
        signs = torch.as_tensor(draws.observed).float()
        totals = torch.zeros(3, len(tests) * KERNELS, dtype=torch.float64)
        for tile in tiles(draws.size):
            products = signs[tile.i] * signs[tile.j]
            rounded, exact = self._round(tile, products.double())
            totals[0] += exact
            totals[1] += rounded.unit * (rounded.counts @ products)
            totals[2] += (rounded.unit * torch.linalg.vector_norm(rounded.counts, dim=1)) ** 2
            # Larger samples compute their kernels again at each stage.
            if KERNELS * draws.pairs <= _MOST_KEPT_WEIGHTS:
                self._kept.append(rounded)
        mmd2, self.observed, variance = totals.view(3, -1, KERNELS).cpu().numpy()
        self.mmd2: Array = draws.factor * mmd2
        self.deviation: Array = np.sqrt(variance)

    def _round(self, tile: Tile, products: Tensor | float = 1.0) -> tuple[_Rounded, Tensor]:
        counts = torch.empty(len(self._tests), KERNELS, len(tile.i), dtype=torch.float32)
        units, exact = [], []
        for test, row in zip(self._tests, counts, strict=True):
            weights = test.weights(tile)
            exact.append((weights * products).sum(1))
            # The margin is for rounding up. A power of two keeps the sum over tiles exact too.
            units.append((weights.abs().sum(1) * (1.001 / 2**24)).clamp_(min=1e-300).log2_().ceil_().exp2_())
            row.copy_(weights.mul_(1 / units[-1][:, None]).round_())
        return _Rounded(tile, counts.flatten(0, 1), torch.cat(units)), torch.cat(exact)

    def resampled(self, rows: NDArray[np.intp], stages: Iterable[range]) -> Array:
        """The statistics of `rows` under the stages' draws, along a new last axis."""
        index = torch.as_tensor(rows.ravel())
        signs = [self._draws.signs(stage) for stage in stages]
        totals = [torch.zeros(rows.size, len(part), dtype=torch.float64) for part in signs]
        for tile, counts, unit in self._kept or (self._round(tile)[0] for tile in tiles(self._draws.size)):
            counts, unit = counts.index_select(0, index), unit[index, None]
            for total, part in zip(totals, signs, strict=True):
                total.addcmul_(unit, _sums(tile, counts, part).double())
        return torch.cat(totals, 1).view(*rows.shape, -1).cpu().numpy()
