"""What the columns of a problem are, and how users' arrays become checked matrices."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

Array = NDArray[np.float64]


def as_numbers(argument: str, values: Any) -> Array:
    """A finite float64 copy of an array, tensor or DataFrame. Errors name `argument`."""
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy()
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array: Array = np.ma.filled(np.ma.array(values, dtype=np.float64, copy=True, order="C"), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{argument} must hold real numbers: {error}") from None
    if array.size == 0:
        raise ValueError(f"{argument} is empty")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0][0]
        raise ValueError(f"{argument} has a NaN or infinite value in row {row}")
    return array


@dataclass(frozen=True)
class Columns:
    """The columns of one table.

    Attributes:
        width: How many columns a method sees.
        names: Their names, where the data came with any.
    """

    width: int
    names: tuple[str, ...] | None = None

    @classmethod
    def of(cls, argument: str, values: Any) -> Self:
        """Describe training data. A 1-D array is one column."""
        array = as_numbers(argument, values)
        names = tuple(map(str, values.columns)) if isinstance(values, pd.DataFrame) else None
        if names is not None and len(set(names)) < len(names):
            raise ValueError(f"{argument} has two columns with one name: {', '.join(names)}")
        return cls(array.shape[1] if array.ndim > 1 else 1, names)

    def encode(self, argument: str, values: Any) -> Array:
        """The matrix that a method sees. Named columns are matched by name."""
        if self.names is not None and isinstance(values, pd.DataFrame):
            values = values.rename(columns=str)
            if missing := [name for name in self.names if name not in values.columns]:
                raise ValueError(f"{argument} has no column {missing[0]!r}")
            values = values[list(self.names)]
        array = as_numbers(argument, values)
        if array.ndim < 2 and self.width == 1:
            array = array.reshape(-1, 1)
        if array.ndim != 2 or array.shape[1] != self.width:
            raise ValueError(f"{argument} must have shape (rows, {self.width}), not {array.shape}")
        return array

    def decode(self, draws: Array) -> Array:
        """A method's draws as the user's values."""
        return draws


@dataclass(frozen=True)
class Schema:
    """The columns of the causes, which both domains share, and of each domain's outcome."""

    causes: Columns
    source: Columns
    target: Columns
