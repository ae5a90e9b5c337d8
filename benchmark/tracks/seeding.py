"""Random streams derived by name, so that no two uses of one seed share draws."""

import hashlib
import numbers
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


def derive(seed: int, *names: str) -> int:
    """A 32-bit seed that depends only on `seed` and the names."""
    if not isinstance(seed, numbers.Integral):
        raise ValueError(f"seed must be a whole number, not {seed!r}")
    digest = hashlib.sha256("/".join([str(int(seed)), *names]).encode()).digest()
    return int.from_bytes(digest[:4])


def stream(seed: int, *names: str) -> np.random.Generator:
    """A numpy generator for one named use of a seed."""
    return np.random.default_rng(derive(seed, *names))


@contextmanager
def seeded(seed: int, *names: str) -> Iterator[None]:
    """Seed torch inside the block, and put its state back afterwards."""
    device = torch.get_default_device()
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else [], device_type="cuda"):
        torch.default_generator.manual_seed(derive(seed, *names))
        if on_gpu:
            torch.cuda.default_generators[device.index].manual_seed(derive(seed, *names))
        yield
