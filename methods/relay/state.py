"""What `relay` learns, and the models that it chooses among."""

import torch
from torch import Tensor, nn

from shiftcf.tracks.counterfactual.link import DOMAINS
from shiftcf.tracks.counterfactual.problem import Shapes

from ..blocks.generator import Generator
from ..blocks.scaling import Scaler
from .content import Content
from .moves import Bend, Shift, Stretch

MOVES: dict[str, type[Shift]] = {"shift": Shift, "stretch": Stretch, "bend": Bend}
WIDEST_COUPLED = 32


def candidates(names: list[str], causes: int, width: int, linked: bool, noisy: bool) -> list[Content]:
    """The content models that apply, simplest first.

    With a link the domains share the map and have their own priors. Without one they share the prior, and
    the map may differ by reading one more cause, which marks the domain.
    """
    moves = [MOVES[name] for name in names] if width <= WIDEST_COUPLED else []
    moves = [move for move in moves if (move.affine or not noisy) and (move is not Stretch or width > 1)]
    if linked:
        return [Content(move(causes, width), priors=2) for move in moves or [Shift]]
    return [Content(move(read, width), priors=1) for read in READS(causes) for move in moves or [Shift]]
READS = lambda causes: (causes, causes + 1)


class Side(nn.Module):
    """One domain's scalers of content, and its generator of outcomes."""

    def __init__(self, causes: int, outcomes: int, width: int) -> None:
        super().__init__()
        self.residual = Scaler(width, causes)
        self.plain = Scaler(width)
        self.generator = Generator(outcomes, causes + 3 * width, width)


class State(nn.Module):
    """Both sides, and every candidate with the index of the one chosen."""

    chosen: Tensor
    rows: Tensor

    def __init__(self, shapes: Shapes, models: list[Content]) -> None:
        super().__init__()
        width = models[0].move.width
        self.causes = Scaler(shapes.causes)
        self.source, self.target = (Side(shapes.causes, shapes.outcome(domain), width) for domain in DOMAINS)
        self.models, self._registered = models, nn.ModuleList(models)
        self.register_buffer("chosen", torch.zeros((), dtype=torch.long))
        self.register_buffer("rows", torch.ones(2))

    def side(self, domain: int) -> Side:
        return self.target if domain else self.source

    @property
    def content(self) -> Content:
        return self.models[int(self.chosen)]
