"""The grid of a dataset whose outcomes are pictures: factuals, true counterfactuals and each method's."""

import base64
import json
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .boards import Board
from .formats import printable

_MOST_METHODS = 12
_INCHES, _LABEL_INCHES, _LABEL_WIDTH = 0.56, 1.5, 20
_REFERENCES = {"factual": "factual", "truth": "true counterfactual"}


def _side_by_side(strip: dict[str, Any]) -> NDArray[np.uint8]:
    """A strip's pictures in one RGB image, with a white line between them."""
    pictures = np.frombuffer(base64.b64decode(strip["bytes"]), np.uint8).reshape(strip["shape"])
    spaced = np.pad(pictures, ((0, 0), (0, 0), (0, 1), (0, 0)), constant_values=255)
    return np.hstack(list(spaced))[:, :-1].repeat(3 // pictures.shape[3], 2)


def picture_grid(board: Board) -> tuple[str, Figure] | None:
    """The caption and the grid of the first seed that has pictures, or None if none has."""
    by_seed: dict[int, list[tuple[str, str]]] = {}
    for row in board.rows:
        for seed, record in row.records.items():
            if '"pictures":' in record.examples:
                by_seed.setdefault(seed, []).append((row.label, record.examples))
    if not by_seed:
        return None
    seed = min(by_seed)
    methods = [(label, json.loads(text)["pictures"]) for label, text in by_seed[seed][:_MOST_METHODS]]
    first = methods[0][1]
    strips = [(label, first[name]) for name, label in _REFERENCES.items() if name in first]
    strips += [(label, pictures["answer"]) for label, pictures in methods]
    size = _LABEL_INCHES + _INCHES * first["truth"]["shape"][0], _INCHES * len(strips)
    figure = Figure(figsize=size)
    figure.subplots_adjust(_LABEL_INCHES / size[0], 0.005, 0.995, 0.995, hspace=0.08)
    for index, (label, strip) in enumerate(strips):
        axes = figure.add_subplot(len(strips), 1, index + 1)
        axes.imshow(_side_by_side(strip), interpolation="none")
        axes.set_axis_off()
        name = textwrap.fill(printable(label), _LABEL_WIDTH, max_lines=3, placeholder="…")
        axes.text(-0.015, 0.5, name, ha="right", va="center", transform=axes.transAxes)
    caption = (
        f"Counterfactuals on {board.label}, seed {seed}. Each column is one unit at new causes, and each "
        "picture is one draw, with its own background."
    )
    return caption, figure
