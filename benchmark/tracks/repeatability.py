"""The part of every track's contract that is about randomness."""

import pickle
import random
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[np.float64]


def _global_state() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()))  # noqa: NPY002


def repeatable(what: str, compute: Callable[[], list[Array]]) -> list[Array]:
    """The result of `compute`, which must give it twice and leave global random state alone."""
    before = _global_state()
    first = compute()
    if _global_state() != before:
        raise ValueError(f"{what} changes the global random state of Python, numpy or torch")
    if not all(np.array_equal(a, b) for a, b in zip(first, compute(), strict=True)):
        raise ValueError(f"{what} gives different results for the same seed")
    return first
