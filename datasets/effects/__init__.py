"""Datasets of the effect track."""

from . import diagrams, examples

__all__ = ["diagrams", "examples"]
