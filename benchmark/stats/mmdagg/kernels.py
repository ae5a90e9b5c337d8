"""Each kernel's MMD² as a sum over pairs, `Σ_{i<j} w_ij s_i s_j`, in which resampling changes only the signs.

With equal sizes, `i` runs over the pairs `(x_i, y_i)`, and a sign of −1 swaps one. Otherwise `i` runs over
the pooled points, and the sign says which sample a point is in.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from torch import Tensor

Array = NDArray[np.float64]

KERNELS = 20
_BANDWIDTH_POINTS = 500
_TILE_SIDE = 128
_COORDINATES_PER_PASS = 8


class Tile(NamedTuple):
    """The pairs `i < j` in one block of the weight matrix, in row order."""

    rows: slice
    columns: slice
    i: Tensor
    j: Tensor


def tiles(size: int) -> Iterator[Tile]:
    """Blocks that hold every pair of `size` indices once, and bound the memory of each step."""
    count = math.ceil(size / _TILE_SIDE)
    spans = [slice(size * k // count, size * (k + 1) // count) for k in range(count)]
    for k, rows in enumerate(spans):
        for columns in spans[k:]:
            height, width = rows.stop - rows.start, columns.stop - columns.start
            i, j = torch.triu_indices(height, width, 1 if rows == columns else -height)
            yield Tile(rows, columns, i + rows.start, j + columns.start)


def _bandwidths(x: Array, y: Array, metric: str) -> Array:
    distances = cdist(x[:_BANDWIDTH_POINTS], y[:_BANDWIDTH_POINTS], metric).ravel()  # type: ignore[call-overload]
    low, high = distances.min(), max(distances.max(), 0.3)
    if low < 0.1:
        rank = int(len(distances) * 0.05)
        low = max(np.partition(distances, rank)[rank], 0.1)
    ladder: Array = low / 2 * (4 * high / low) ** (np.arange(KERNELS // 2) / (KERNELS // 2 - 1))
    return ladder


class TwoSamples:
    """One test's data, and the weights of its statistics in float64."""

    def __init__(self, x: Array, y: Array) -> None:
        laplace, gaussian = _bandwidths(x, y, "cityblock"), _bandwidths(x, y, "euclidean")
        self.bandwidths = np.concatenate([laplace, gaussian])
        self._rates = torch.as_tensor(-math.log2(math.e) / np.stack([laplace, gaussian**2]))
        self._paired = len(x) == len(y)
        points = np.stack([x.T, y.T], 1) if self._paired else np.concatenate([x, y]).T[:, None]
        self._points = torch.as_tensor(np.ascontiguousarray(points))
        # A constant cancels from the weights. Dropping the 1 is slower, but keeps tiny units' digits.
        self._less_one = not self._paired or np.ptp(points, axis=(1, 2)).max() < 0.01

    def _kernels(self, tile: Tile) -> Tensor:
        """Values `(kernels, sample of i, sample of j, pairs)`."""
        samples, pairs = self._points.shape[1], len(tile.i)
        distances = self._points.new_zeros(2, samples, samples, pairs)
        for part in self._points.split(_COORDINATES_PER_PASS):
            left, right = (part.gather(2, ends.expand(len(part), samples, -1)) for ends in (tile.i, tile.j))
            gaps = (left[:, :, None] - right[:, None]).abs_()
            distances[0] += gaps.sum(0)
            distances[1] += gaps.square_().sum(0)
        # Underflow is slow, and what the clamp changes is lost in rounding anyway.
        powers = (self._rates[..., None] * distances.view(2, 1, -1)).clamp_(min=-200)
        values = powers.mul_(math.log(2)).expm1_() if self._less_one else powers.exp2_()
        return values.view(KERNELS, samples, samples, pairs)

    @functools.cached_property
    def _centres(self) -> Tensor:
        """`f` such that every row of `k_ij − f_i − f_j` sums to 0 off the diagonal."""
        size = self._points.shape[2]
        sums = self._points.new_zeros(KERNELS, size)
        for tile in tiles(size):
            values = self._kernels(tile)[:, 0, 0]
            sums.index_add_(1, tile.i, values).index_add_(1, tile.j, values)
        return (sums - sums.sum(1, keepdim=True) / (2 * (size - 1))) / (size - 2)

    def weights(self, tile: Tile) -> Tensor:
        """`w` as `(kernels, pairs)`, up to a factor that depends only on the sizes."""
        k = self._kernels(tile)
        if self._paired:
            # In this order, swapping a pair changes the sign and not a single digit.
            return (k[:, 0, 0] + k[:, 1, 1]).sub_(k[:, 0, 1] + k[:, 1, 0])
        # The unbiased MMD² ignores terms f_i + f_j. Without them it has no part linear in the signs.
        left, right = (self._centres.gather(1, ends.expand(KERNELS, -1)) for ends in (tile.i, tile.j))
        return k[:, 0, 0].sub_(left.add_(right))
