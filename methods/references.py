"""Floors for every table: answers that need almost no model."""

from dataclasses import dataclass

from torch import Tensor, nn

from shiftcf import Method, Problem, register
from shiftcf.tracks.counterfactual.problem import Shapes

from .blocks.scaling import Scalers


@register("copy")
@dataclass
class Copy(Method[nn.Module]):
    """Returns the source outcome unchanged."""

    needs = ("equal outcome sizes",)

    def build(self, shapes: Shapes) -> nn.Module:
        return nn.Module()

    def learn(self, problem: Problem) -> None:
        """There is nothing to learn."""

    def draw(self, x: Tensor, y: Tensor, x_new: Tensor, n: int) -> Tensor:
        return y[:, None]


@register("carry")
@dataclass
class Carry(Method[Scalers]):
    """Moves the standardised residual of a linear fit across, column by column."""

    needs = ("equal outcome sizes",)

    def build(self, shapes: Shapes) -> Scalers:
        return Scalers(shapes)

    def learn(self, problem: Problem) -> None:
        self.state.fit(problem)

    def draw(self, x: Tensor, y: Tensor, x_new: Tensor, n: int) -> Tensor:
        scalers = self.state
        residual = scalers.encode("source", scalers.causes.encode(x), y)
        return scalers.decode("target", scalers.causes.encode(x_new), residual)[:, None]
