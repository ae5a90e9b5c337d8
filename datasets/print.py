"""Fogra's colour measurements of the same ink recipes on coated and on uncoated paper."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from shiftcf import Problem, register
from shiftcf.tracks.counterfactual.dataset import Measured, Pairs
from shiftcf.tracks.seeding import stream

_X, _Y = ["x_black_pct"], ["y_L", "y_a", "y_b"]


@register("print")
@dataclass(frozen=True)
class Print(Measured):
    """Real CIELAB colours on coated (source) and uncoated paper, with black ink as the cause."""

    def _rows(self, seed: int, third: int, domain: str) -> pd.DataFrame:
        table = pd.read_csv(Path(__file__).parent / "data" / "print.csv")
        units = np.array_split(stream(seed, "split").permutation(np.unique(table["unit"])), 3)[third]
        return table[table["unit"].isin(units) & (table["domain"] == domain)]

    def problem(self, seed: int = 0) -> Problem:
        source, target = self._rows(seed, 0, "FOGRA39L"), self._rows(seed, 1, "FOGRA29L")
        return Problem((source[_X], source[_Y]), (target[_X], target[_Y]))

    def pairs(self, seed: int) -> Pairs:
        both = self._rows(seed, 2, "FOGRA39L").merge(self._rows(seed, 2, "FOGRA29L"), on="unit")
        x, y, x_new, y_new = (
            both[[name + side for name in names]].to_numpy(float)
            for side in ("_x", "_y")
            for names in (_X, _Y)
        )
        return Pairs(x, y, x_new, y_new, pd.factorize(both["unit"])[0])
