"""Folders of IDX files, as MNIST and Fashion-MNIST come."""

import gzip
import struct

import numpy as np


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape) + array.tobytes()


def write_folder(folder, count=300, compressed=False, joint="-", seed=0):
    """Write random images, of which the last 50 are the `t10k` part, and return them with their labels."""
    images = np.random.default_rng(seed).integers(0, 256, (count, 28, 28), np.uint8)
    labels = (np.arange(count) % 10).astype(np.uint8)
    folder.mkdir(exist_ok=True)
    for part, rows in (("train", slice(-50)), ("t10k", slice(-50, None))):
        for kind, array in (("images", images[rows]), ("labels", labels[rows])):
            name, data = f"{part}-{kind}{joint}idx{array.ndim}-ubyte", idx(array)
            (folder / (name + ".gz" * compressed)).write_bytes(gzip.compress(data) if compressed else data)
    return images, labels
