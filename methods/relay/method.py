"""Abduct the linked content, move it to the new cause, and generate the target's outcome from it."""

import warnings
from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from shiftcf import Link, Method, Problem, preset, register
from shiftcf.tracks.counterfactual.link import DOMAINS, Domain, Pick
from shiftcf.tracks.counterfactual.problem import Shapes
from shiftcf.tracks.counterfactual.schema import Schema

from ..blocks.generator import Generator
from ..blocks.scaling import Scaler, divide
from .content import Content, fit_best
from .moves import Bend, Move, Stretch
from .snap import snap

_MOVES: dict[str, type[Move]] = {"shift": Move, "stretch": Stretch, "bend": Bend}
_WIDEST_COUPLED = 32
_POSTERIOR_DRAWS = 8


def paired_columns(schema: Schema) -> list[tuple[int, int]]:
    """Source and target columns that measure one thing: by name, then in order if the widths agree."""
    source, target = schema.source.names or (), schema.target.names or ()
    named = {source.index(name): target.index(name) for name in source if name in target}
    if schema.source.width != schema.target.width:
        return list(named.items())
    rest = (column for column in range(schema.target.width) if column not in named.values())
    return [(column, named[column] if column in named else next(rest)) for column in range(schema.source.width)]


class Side(nn.Module):
    """One domain's scalers of content, and its generator of outcomes."""

    def __init__(self, causes: int, outcomes: int, width: int) -> None:
        super().__init__()
        self.residual = Scaler(width, causes)
        self.plain = Scaler(width)
        self.generator = Generator(outcomes, causes + 3 * width, width)


class RelayState(nn.Module):
    chosen: Tensor
    rows: Tensor

    def __init__(self, shapes: Shapes, width: int, candidates: list[Content]) -> None:
        super().__init__()
        self.causes = Scaler(shapes.causes)
        self.sides = nn.ModuleList(Side(shapes.causes, shapes.outcome(domain), width) for domain in DOMAINS)
        self.candidates = nn.ModuleList(candidates)
        self.register_buffer("chosen", torch.zeros((), dtype=torch.long))
        self.register_buffer("rows", torch.ones(2))

    def side(self, domain: int) -> Side:
        side = self.sides[domain]
        assert isinstance(side, Side)
        return side

    @property
    def content(self) -> Content:
        content = self.candidates[int(self.chosen)]
        assert isinstance(content, Content)
        return content


@register("relay")
@dataclass
class Relay(Method[RelayState]):
    """Abducts the linked content, moves it to the new cause, and generates the target's outcome from it."""

    content_steps: PositiveInt = 1000
    outcome_steps: NonNegativeInt = 1200
    move: Literal["best", "shift", "stretch", "bend"] = "best"
    doubt: NonNegativeFloat = 2.0
    focus: bool = False
    snap: bool = True

    def build(self, shapes: Shapes) -> RelayState:
        pairs = paired_columns(self.schema)
        width = shapes.content or len(pairs)
        self._tie = self.link or Link(Pick(tuple(s for s, _ in pairs)), Pick(tuple(t for _, t in pairs)))
        moves = [_MOVES[self.move]] if self.move != "best" else list(_MOVES.values())
        noisy = any(self._tie.noise_in(domain) for domain in DOMAINS)
        moves = [
            move for move in moves
            if (move.affine or not noisy) and (move is not Stretch or width > 1) and width <= _WIDEST_COUPLED
        ] or [Move]
        if self.link is not None:
            candidates = [Content(move(shapes.causes, width), 2, shapes.causes) for move in moves]
        else:
            candidates = [Content(Move(shapes.causes, width), 1, shapes.causes)]
            candidates += [Content(move(shapes.causes + 1, width), 1, shapes.causes + 1) for move in moves]
        return RelayState(shapes, width, candidates)

    def _scaler(self, domain: int) -> Scaler:
        return self.state.side(domain if self.link is None else 0).residual

    def _flagged(self, x: Tensor, domain: int) -> Tensor:
        return nn.functional.pad(x, (0, 1), value=2.0 * domain - 1)

    def learn(self, problem: Problem) -> None:
        state = self.state
        xs, ys = zip(*map(problem.tensors, DOMAINS), strict=True)
        state.causes.fit(torch.cat(xs))
        state.rows = torch.tensor([float(len(x)) for x in xs])
        xs = tuple(map(state.causes.encode, xs))
        with torch.no_grad():
            zs = [self._tie.content(domain, y) for domain, y in zip(DOMAINS, ys, strict=True)]
        tables = []
        for domain in range(2):
            state.side(domain).residual.fit(zs[domain], xs[domain])
            state.side(domain).plain.fit(zs[domain])
            tables.append((self._flagged(xs[domain], domain), self._scaler(domain).encode(zs[domain], xs[domain])))
        noise = torch.tensor([[self._tie.noise_in(domain)] for domain in DOMAINS])
        for candidate in state.candidates:
            candidate.noise = divide(noise, self._scaler(0).scale).float()
        state.chosen.fill_(fit_best(list(state.candidates), tables, self.content_steps))
        self.note = type(state.content.move).__name__, state.content.causes

        for domain in range(2):
            with torch.no_grad():
                u = state.content.abduct(*tables[domain], domain, _POSTERIOR_DRAWS)
                clean = state.content.apply_cause(tables[domain][0], u) if u.shape[1] > 1 else tables[domain][1][:, None]
                features = self._features(domain, xs[domain], u, clean)
                ratio = (state.content.describe(u, 0)[1] - state.content.describe(u, domain)[1]).mean(1)
                weights = (ratio / u.shape[-1] ** 0.5).clamp(max=2).exp()
                weights = weights / weights.mean() + 0.25
            state.side(domain).generator.fit(
                features, ys[domain],
                self.outcome_steps * min(u.shape[-1] + 1, 6) // 2 // (1 if domain else 2), self._inputs(domain, zs[domain][:, None]), weights if self.focus else None,
            )

    def _inputs(self, domain: int, z: Tensor) -> Tensor:
        plain = self.state.side(domain).plain
        return divide(z - plain.mean, plain.scale)

    def _features(self, domain: int, x: Tensor, u: Tensor, clean: Tensor) -> Tensor:
        z = self._scaler(domain).decode(clean, x[:, None])
        plain = self.state.side(domain).plain.encode(z)
        return join(x[:, None], u.asinh(), self.state.content.describe(u, domain)[0], plain.asinh())

    def draw(self, x: Tensor, y: Tensor, x_new: Tensor, n: int) -> Tensor:
        state = self.state
        x, x_new = state.causes.encode(x), state.causes.encode(x_new)
        z = self._scaler(0).encode(self._tie.content("source", y), x)
        u = state.content.abduct(self._flagged(x, 0), z, 0, n)
        if self.link is None:
            variance = (1 + x.square().sum(1)) / state.rows[0] + (1 + x_new.square().sum(1)) / state.rows[1]
        else:
            variance = (x_new - x).square().sum(1) / state.rows.sum()
        return self._outcomes(1, x_new, u, n, self.doubt * variance.sqrt()[:, None, None])

    def draw_outcomes(self, domain: Domain, x: Tensor, n: int) -> Tensor:
        index = DOMAINS.index(domain)
        return self._outcomes(index, self.state.causes.encode(x), self.state.content.invent(index, len(x), n), n)

    def _outcomes(self, domain: int, x: Tensor, u: Tensor, n: int, doubt: Tensor | float = 0.0) -> Tensor:
        content, side, scaler = self.state.content, self.state.side(domain), self._scaler(domain)
        clean = content.apply_cause(self._flagged(x, domain), u)
        deviation = (content.noise[domain].square() + doubt**2).sqrt()
        z = scaler.decode(clean + deviation * torch.randn(len(x), n, u.shape[-1]), x[:, None])
        y = side.generator(self._features(domain, x, u, clean), n, self._inputs(domain, z))
        if not self.snap:
            return y
        root = side.generator.colour.double() * side.generator.scaler.scale
        return snap(y, lambda y: divide(self._tie.content(DOMAINS[domain], y) - z, scaler.scale), root.T @ root)
from ..blocks.networks import join
