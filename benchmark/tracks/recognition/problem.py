"""What a method of this track sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Images = NDArray[np.uint8]
Labels = NDArray[np.int64]

ENVIRONMENT_LABELS = "environment labels"


def checked_images(images: Any) -> Images:
    """An array of bytes `(n, channels, height, width)`, or an error that says what it is instead."""
    array = np.asarray(images)
    if array.dtype != np.uint8 or array.ndim != 4 or 0 in array.shape[1:]:
        raise ValueError(
            f"images must be uint8 of shape (n, channels, height, width), not {array.dtype} {array.shape}"
        )
    return array


def checked_labels(what: str, labels: Any, count: int) -> Labels:
    """A whole number from 0 up for each of `count` images, or an error that calls them `what`."""
    array = np.asarray(labels)
    if array.dtype.kind not in "iu" or array.shape != (count,):
        raise ValueError(f"{what} must be {count} integers, one per image, not {array.dtype} {array.shape}")
    if array.min(initial=0) < 0:
        raise ValueError(f"{what} must be 0 or more, and one is {array.min()}")
    return array.astype(np.int64)


def _numbered(what: str, labels: Any, count: int) -> Labels:
    array = checked_labels(what, labels, count)
    distinct = np.unique(array)
    if len(gaps := np.flatnonzero(distinct != np.arange(len(distinct)))):
        raise ValueError(f"{what} must be numbered from 0 without a gap, and no image has {gaps[0]}")
    return array


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled images.

    Attributes:
        images: Bytes `(n, channels, height, width)`.
        labels: The class of each, numbered from 0.
        environments: Where each comes from, numbered from 0. A method that reads them says so with
            `also_uses = ENVIRONMENT_LABELS`, and leaderboards mark it.
    """

    images: Images
    labels: Labels
    environments: Labels | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "images", checked_images(self.images))
        count = len(self.images)
        object.__setattr__(self, "labels", _numbered("labels", self.labels, count))
        if self.environments is not None:
            object.__setattr__(self, "environments", _numbered("environments", self.environments, count))
        if self.classes < 2:
            raise ValueError("a training set needs images of at least two classes")

    @property
    def classes(self) -> int:
        """How many classes there are."""
        return int(self.labels.max(initial=0)) + 1
