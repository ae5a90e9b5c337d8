"""Spec strings to configured datasets and methods."""

from .entries import Entry, Kind, configure, dataset, entries, lookup, method, preset, register
from .specs import Spec, suggest

__all__ = [
    "Entry",
    "Kind",
    "Spec",
    "configure",
    "dataset",
    "entries",
    "lookup",
    "method",
    "preset",
    "register",
    "suggest",
]
