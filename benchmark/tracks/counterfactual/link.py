"""The side information that says when two outcomes belong to one unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

Domain = Literal["source", "target"]
DOMAINS: tuple[Domain, Domain] = ("source", "target")


@dataclass(frozen=True)
class Pick:
    """A side of a link that is plain data: some columns of `y`, each times a scale."""

    columns: tuple[int, ...]
    scales: tuple[float, ...] | float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.scales, tuple | list) and len(self.scales) != len(self.columns):
            raise ValueError(f"scales has {len(self.scales)} entries, but columns has {len(self.columns)}")

    def __call__(self, y: Tensor) -> Tensor:
        return y[:, list(self.columns)] * y.new_tensor(self.scales)


@dataclass(frozen=True)
class Link:
    """Two differentiable maps into one space, which agree when outcomes share `x` and the unit.

    Attributes:
        source: Maps source outcomes `(rows, columns)`, in original units, to `(rows, k)`.
        target: The same for target outcomes.
        noise: The deviation of Gaussian noise on each coordinate of a map's value: one number for
            both domains, or a pair for the source and the target. Unpaired data cannot tell this noise
            from identity, so it has to be stated.
    """

    source: Callable[[Tensor], Tensor]
    target: Callable[[Tensor], Tensor]
    noise: float | tuple[float, float] = 0.0

    def __post_init__(self) -> None:
        for domain in DOMAINS:
            if not callable(getattr(self, domain)):
                raise ValueError(f"the link's {domain} must be a function of y")
            try:
                valid = 0 <= self.noise_in(domain) < math.inf
            except (TypeError, ValueError):
                valid = False
            if not valid:
                raise ValueError(f"the link's noise must be a number >= 0 or a pair, not {self.noise!r}")

    def noise_in(self, domain: Domain) -> float:
        """The stated noise of one side."""
        source, target = self.noise if isinstance(self.noise, tuple | list) else (self.noise, self.noise)
        return float(source if domain == "source" else target)

    def content(self, domain: Domain, y: Tensor) -> Tensor:
        """One side's value at outcomes `(..., columns)`, as `(..., k)` in the dtype of `y`."""
        function: Callable[[Tensor], Tensor] = getattr(self, domain)
        rows = y.reshape(-1, y.shape[-1])
        try:
            value = function(rows)
        except RuntimeError:
            # The function's own weights may have the other precision.
            value = function(rows.to(torch.float32 if y.dtype == torch.float64 else torch.float64))
        if not isinstance(value, Tensor) or value.shape[:1] != rows.shape[:1]:
            raise ValueError("it must return a torch tensor with one row for each row of y")
        return value.reshape(*y.shape[:-1], -1).to(y.dtype)
