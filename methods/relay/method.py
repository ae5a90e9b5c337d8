"""Abduct the linked content, move it to the new cause, and generate the target's outcome from it."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from shiftcf import Method, Problem, preset, register
from shiftcf.tracks.counterfactual.link import DOMAINS, Domain
from shiftcf.tracks.counterfactual.problem import Shapes

from ..blocks.networks import join
from ..blocks.scaling import Scaler, divide
from ..blocks.training import budget
from .fitting import Tables, fit_best
from .pairing import paired_columns
from .pictures import Pictures
from .prior import WIDEST_COUPLED
from .snap import Map
from .state import State, candidates
from .witness import unlinked

_SOURCE, _TARGET = 0, 1
_POSTERIOR_DRAWS = 8
# An affine move has fewer ways to be wrong, and needs this share of a supple one's variance.
_AFFINE_DOUBT = 1 / 3


@register("relay")
@dataclass
class Relay(Method[State]):
    """Abducts a unit's content, moves it to the new cause, and generates the target's outcome from it.

    Attributes:
        content_steps: Steps for the law of content in one dimension. Wider content gets up to three times
            as many, and small tables fewer.
        outcome_steps: The same for the target's generator. 0 leaves it linear and Gaussian.
        move: How a cause may act on content. `best` chooses by held-out likelihood.
        members: Content models fitted on different splits; each draw uses one. Large tables get a third.
        doubt: Widens answers by about this many standard errors of the move, unless the link is noisy.
        snap: Corrects each answer so that its link value is the moved content.
        witness: Lets the unlinked columns help to fit the move, where held-out content gains by it.
    """

    content_steps: PositiveInt = 1400
    outcome_steps: NonNegativeInt = 2000
    move: Literal["best", "shift", "stretch", "bend", "chain", "turn"] = "best"
    members: Annotated[int, Field(ge=1, le=50)] = 6
    doubt: NonNegativeFloat = 2.0
    snap: bool = True
    witness: bool = True

    def build(self, shapes: Shapes) -> State:
        if self.link and (image := self.schema.target.image):
            # The three entry points hand over to it, so the rest of this class meets only a `State`.
            return Pictures(shapes, self.schema.source.image, image, self.link, self.move)  # type: ignore[return-value]
        self._tie, self._width = (self.link, shapes.content) if self.link else paired_columns(self.schema)
        members = [candidates(self.move, shapes.causes, self._width, self.link) for _ in range(self.members)]
        return State(shapes, members)

    def learn(self, problem: Problem) -> None:
        state = self.state
        if isinstance(state, Pictures):
            return state.learn(problem, self.content_steps, self.outcome_steps)
        xs, ys = zip(*map(problem.tensors, DOMAINS), strict=True)
        state.causes.fit(torch.cat(xs))
        state.rows = torch.tensor([float(len(x)) for x in xs])
        xs = tuple(map(state.causes.encode, xs))
        zs = [self._tie.content(domain, y).detach() for domain, y in zip(DOMAINS, ys, strict=True)]
        tables = []
        for domain, (x, y, z) in enumerate(zip(xs, ys, zs, strict=True)):
            state.side(domain).residual.fit(z, x)
            state.side(domain).plain.fit(z)
            tables.append((_marked(x, domain), self._scaler(domain).encode(z, x), self._rest(domain, y, z)))
        self._learn_content(tables)

        content = state.ensemble[0]
        if self._exactly_linked:
            with torch.no_grad():
                state.doubt.fit(xs, [content.move(marked, codes)[0] for marked, codes, _ in tables])
        for domain, (marked, codes, _) in enumerate(tables):
            with torch.no_grad():
                clean = codes[:, None]
                if content.noise[domain].any():
                    clean = content.at(marked, content.abduct(marked, codes, domain, _POSTERIOR_DRAWS))
                features = self._features(domain, xs[domain], clean)
            side, exact = state.side(domain), self._exact(domain, zs[domain][:, None])
            y = side.warp.fit(ys[domain], join(features.mean(1).double(), exact[:, 0]))
            # The source's generator serves only `generate`, so it gets half the steps.
            steps = self._scaled(self.outcome_steps) // (1 if domain == _TARGET else 2)
            all_paired = self.link is None and self._width == y.shape[1] > 1
            side.generator.fit(features, y, 0 if all_paired else steps, exact)
            side.snap.fit(self._link(domain), y, side.generator.covariance(), self._scaler(domain).scale)

    @property
    def _exactly_linked(self) -> bool:
        return self.link is not None and not any(map(self.link.noise_in, DOMAINS))

    def _scaled(self, steps: int) -> int:
        """More steps for content whose coordinates are modelled together."""
        return steps * min(self._width + 1, 6) // 2 if self._width <= WIDEST_COUPLED else steps

    def _rest(self, domain: int, y: Tensor, z: Tensor) -> Tensor:
        """What else in an outcome speaks of the identity. A noisy link does not give `u` row by row."""
        return (
            unlinked(self._tie, DOMAINS[domain], y, z) if self._exactly_linked and self.witness else y[:, :0]
        )

    def _learn_content(self, tables: Tables) -> None:
        state = self.state
        noise = torch.tensor([[self._tie.noise_in(domain)] for domain in DOMAINS], dtype=torch.float64)
        for members in state.classes:
            for model in members:
                model.noise = divide(noise, self._scaler(_SOURCE).scale).float()
        steps = budget(self.content_steps, int(state.rows.mean()))
        # Small tables need the averaging most, and their members cost least.
        count = min(self.members, math.ceil(self.members / 3 * self.content_steps / steps))
        classes = [members[:count] for members in state.classes]
        state.trained.fill_(count)
        state.chosen.fill_(fit_best(classes, tables, math.ceil(steps / 2), self._scaled(steps)))

    def draw(self, x: Tensor, y: Tensor, x_new: Tensor, n: int) -> Tensor:
        state = self.state
        if isinstance(state, Pictures):
            return state.draw(x, y, x_new, n)
        x, x_new = state.causes.encode(x), state.causes.encode(x_new)
        codes = self._scaler(_SOURCE).encode(self._tie.content("source", y), x)
        us = [model.abduct(_marked(x, _SOURCE), codes, _SOURCE, n) for model in state.ensemble]
        moved = [model.at(_marked(x_new, _TARGET), u) for model, u in zip(state.ensemble, us, strict=True)]
        member = torch.randint(len(moved), (1, len(x), n, 1))
        clean = torch.stack(moved).expand(-1, -1, n, -1).take_along_dim(member, 0)[0]
        return self._outcomes(_TARGET, x_new, clean, self.doubt**2 * self._error(x, x_new, us[0], clean))

    def _error(self, x: Tensor, x_new: Tensor, u: Tensor, clean: Tensor) -> Tensor | float:
        """The variance of moved content that comes from fitting. A noisy link's posterior dwarfs it."""
        state, model = self.state, self.state.ensemble[0]
        if self._exactly_linked:
            return state.doubt.variance(model, u, x, x_new) * (1 if model.move.supple else _AFFINE_DOUBT)
        if self.link is not None:
            return 0.0
        # With no link to anchor them, both domains' means and scales pass on their sampling error.
        leverage = (1 + x.square().sum(1)) / state.rows[0] + (1 + x_new.square().sum(1)) / state.rows[1]
        return leverage[:, None, None] * (1 + clean.square() / 2)

    def draw_outcomes(self, domain: Domain, x: Tensor, n: int) -> Tensor:
        if isinstance(self.state, Pictures):
            raise NotImplementedError("relay does not invent units for pictures: it only moves those given")
        index, x, content = DOMAINS.index(domain), self.state.causes.encode(x), self.state.ensemble[0]
        return self._outcomes(index, x, content.at(_marked(x, index), content.invent(index, len(x), n)))

    def _outcomes(self, domain: int, x: Tensor, clean: Tensor, variance: Tensor | float = 0.0) -> Tensor:
        side = self.state.side(domain)
        deviation = (self.state.ensemble[0].noise[domain].square() + variance).sqrt()
        z = self._scaler(domain).decode(clean + deviation * torch.randn_like(clean), x[:, None])
        y: Tensor = side.generator(self._features(domain, x, clean), clean.shape[1], self._exact(domain, z))
        return side.warp.undo(side.snap.forward(self._link(domain), y, z) if self.snap else y)

    def _link(self, domain: int) -> Map:
        """The link as a function of warped outcomes."""
        return lambda y: self._tie.content(DOMAINS[domain], self.state.side(domain).warp.undo(y))

    def _scaler(self, domain: int) -> Scaler:
        """A link puts both domains' content in one space, and so on one scale."""
        return self.state.side(domain if self.link is None else _SOURCE).residual

    def _exact(self, domain: int, z: Tensor) -> Tensor:
        """Content in float64, so that the columns which a linear link reads come out exact."""
        plain = self.state.side(domain).plain
        return divide(z - plain.mean, plain.scale)

    def _features(self, domain: int, x: Tensor, clean: Tensor) -> Tensor:
        model = self.state.ensemble[0]
        u = model.move(_marked(x, domain)[:, None], clean)[0]
        content = self.state.side(domain).plain.encode(self._scaler(domain).decode(clean, x[:, None]))
        return join(x[:, None], u.asinh(), model.normal_scores(u, domain), content.asinh())


def _marked(x: Tensor, domain: int) -> Tensor:
    """The causes and a mark of the domain, which only the maps that may differ by domain read."""
    return nn.functional.pad(x, (0, 1), value=2.0 * domain - 1)


preset("relay-shift", "relay", "The cause only shifts and scales each coordinate of content.", move="shift")
preset("relay-linear", "relay", "The target's outcome is linear and Gaussian given content.", outcome_steps=0)
preset("relay-no-snap", "relay", "Answers are not corrected onto the link.", snap=False)
preset("relay-no-witness", "relay", "Only the linked content trains the move.", witness=False)
preset("relay-no-doubt", "relay", "One content model, and no widening for its error.", members=1, doubt=0)
