"""The datasets of the recognition track."""

from . import colored, textured

__all__ = ["colored", "textured"]
