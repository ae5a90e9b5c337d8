"""Abduct the linked content, move it to the new cause, and generate the target's outcome from it."""

from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from shiftcf import Method, Problem, preset, register
from shiftcf.tracks.counterfactual.link import DOMAINS, Domain
from shiftcf.tracks.counterfactual.problem import Shapes

from ..blocks.networks import join
from ..blocks.scaling import Scaler, divide
from .content import effort, fit_best
from .pairing import paired_columns
from .snap import snap
from .state import State, candidates

_SOURCE, _TARGET = 0, 1
_POSTERIOR_DRAWS = 8


@register("relay")
@dataclass
class Relay(Method[State]):
    """Abducts the linked content, moves it to the new cause, and generates the target's outcome from it.

    Attributes:
        content_steps: Steps for the law of content in one dimension. Wider content gets up to three times
            as many, and small tables fewer.
        outcome_steps: The same for the target's generator. 0 leaves it linear and Gaussian.
        move: How a cause may act on content. `best` chooses by held-out likelihood.
        doubt: Widens answers by this many times the standard error that a linear fit would have.
        snap: Corrects each answer so that its link value is the moved content.
    """

    content_steps: PositiveInt = 1400
    outcome_steps: NonNegativeInt = 2000
    move: Literal["best", "shift", "stretch", "bend", "chain"] = "best"
    doubt: NonNegativeFloat = 2.0
    snap: bool = True

    def build(self, shapes: Shapes) -> State:
        self._tie, width = (self.link, shapes.content) if self.link else paired_columns(self.schema)
        return State(shapes, candidates(self.move, shapes.causes, width, self.link))

    def learn(self, problem: Problem) -> None:
        state = self.state
        xs, ys = zip(*map(problem.tensors, DOMAINS), strict=True)
        state.causes.fit(torch.cat(xs))
        state.rows = torch.tensor([float(len(x)) for x in xs])
        xs = tuple(map(state.causes.encode, xs))
        zs = [self._tie.content(domain, y).detach() for domain, y in zip(DOMAINS, ys, strict=True)]
        tables = []
        for domain, (x, z) in enumerate(zip(xs, zs, strict=True)):
            state.side(domain).residual.fit(z, x)
            state.side(domain).plain.fit(z)
            tables.append((_marked(x, domain), self._scaler(domain).encode(z, x)))
        noise = torch.tensor([[self._tie.noise_in(domain)] for domain in DOMAINS], dtype=torch.float64)
        for model in state.models:
            model.noise = divide(noise, self._scaler(_SOURCE).scale).float()
        state.chosen.fill_(fit_best(state.models, tables, self.content_steps))
        self.note = type(state.content.move).__name__, state.content.move.causes

        for domain, (marked, codes) in enumerate(tables):
            with torch.no_grad():
                u = state.content.abduct(marked, codes, domain, _POSTERIOR_DRAWS)
                clean = state.content.at(marked, u) if u.shape[1] > 1 else codes[:, None]
                features = self._features(domain, xs[domain], u, clean)
            # The source's generator serves only `generate`, so it gets half the steps.
            steps = self.outcome_steps * effort(u.shape[-1]) // (2 if domain == _TARGET else 4)
            exact = self._exact(domain, zs[domain][:, None])
            state.side(domain).generator.fit(features, ys[domain], steps, exact)

    def draw(self, x: Tensor, y: Tensor, x_new: Tensor, n: int) -> Tensor:
        state = self.state
        x, x_new = state.causes.encode(x), state.causes.encode(x_new)
        codes = self._scaler(_SOURCE).encode(self._tie.content("source", y), x)
        u = state.content.abduct(_marked(x, _SOURCE), codes, _SOURCE, n)
        if self.link is None:
            variance = (1 + x.square().sum(1)) / state.rows[0] + (1 + x_new.square().sum(1)) / state.rows[1]
        else:
            variance = (x_new - x).square().sum(1) / state.rows.sum()
        return self._outcomes(_TARGET, x_new, u, n, self.doubt**2 * variance[:, None, None])

    def draw_outcomes(self, domain: Domain, x: Tensor, n: int) -> Tensor:
        index = DOMAINS.index(domain)
        return self._outcomes(index, self.state.causes.encode(x), self.state.content.invent(index, len(x), n), n)

    def _outcomes(self, domain: int, x: Tensor, u: Tensor, n: int, variance: Tensor | float = 0.0) -> Tensor:
        content, generator, scaler = self.state.content, self.state.side(domain).generator, self._scaler(domain)
        clean = content.at(_marked(x, domain), u)
        deviation = (content.noise[domain].square() + variance).sqrt()
        z = scaler.decode(clean + deviation * torch.randn(len(x), n, u.shape[-1]), x[:, None])
        y: Tensor = generator(self._features(domain, x, u, clean), n, self._exact(domain, z))
        if not self.snap:
            return y
        return snap(y, lambda y: divide(self._tie.content(DOMAINS[domain], y) - z, scaler.scale), generator.root())

    def _scaler(self, domain: int) -> Scaler:
        """A link puts both domains' content in one space, and so on one scale."""
        return self.state.side(domain if self.link is None else _SOURCE).residual

    def _exact(self, domain: int, z: Tensor) -> Tensor:
        """Content in float64, so that the columns which a linear link reads come out exact."""
        plain = self.state.side(domain).plain
        return divide(z - plain.mean, plain.scale)

    def _features(self, domain: int, x: Tensor, u: Tensor, clean: Tensor) -> Tensor:
        content = self.state.side(domain).plain.encode(self._scaler(domain).decode(clean, x[:, None]))
        return join(x[:, None], u.asinh(), self.state.content.normal_scores(u, domain), content.asinh())


def _marked(x: Tensor, domain: int) -> Tensor:
    """The causes and a mark of the domain, which only the maps that may differ by domain read."""
    return nn.functional.pad(x, (0, 1), value=2.0 * domain - 1)


preset("relay-shift", "relay", "The cause only shifts and scales each coordinate of content.", move="shift")
preset("relay-linear", "relay", "The target's outcome is linear and Gaussian given content.", outcome_steps=0)
preset("relay-no-snap", "relay", "Answers are not corrected onto the link.", snap=False)
preset("relay-no-doubt", "relay", "Answers are not widened for estimation error.", doubt=0)
