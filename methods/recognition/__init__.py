"""The methods of the recognition track."""

from . import baselines, causal_transport, genint

__all__ = ["baselines", "causal_transport", "genint"]
