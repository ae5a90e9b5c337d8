"""Formulas as products of estimable terms and sums, kept simplified as they are built.

A formula is a function of the diagram's variables. It may mention one that it does not depend on.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .diagram import Nodes
from .terms import Term


class Estimable(NamedTuple):
    """A marginal or conditional of the study at position `study` in the case."""

    study: int
    term: Term

    @property
    def free(self) -> Nodes:
        return self.term.variables


class Sum(NamedTuple):
    over: Nodes
    body: "Product"

    @property
    def free(self) -> Nodes:
        return self.body.free & ~self.over


Factor = Estimable | Sum


class Product:
    """Factors with whole powers. A negative power divides, and equal factors cancel."""

    __slots__ = ("_key", "free", "powers")

    def __init__(self, powers: Iterable[tuple[Factor, int]] = ()) -> None:
        total: dict[Factor, int] = {}
        for factor, power in powers:
            total[factor] = total.get(factor, 0) + power
        self.powers = {factor: power for factor, power in total.items() if power}
        self._key = frozenset(self.powers.items())
        self.free: Nodes = 0
        for factor in self.powers:
            self.free |= factor.free

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Product) and self._key == other._key

    def __mul__(self, other: "Product") -> "Product":
        return product([self, other])

    def __truediv__(self, other: "Product") -> "Product":
        return Product([*self.powers.items(), *((factor, -power) for factor, power in other.powers.items())])

    def side(self, sign: int) -> list[Factor]:
        """The factors of the numerator (1) or the denominator (-1), with repeats."""
        return list(Counter({factor: sign * power for factor, power in self.powers.items()}).elements())


@dataclass(frozen=True)
class Derivation:
    """A formula, and the steps that justify it. A step that has a formula ends in it."""

    name: str
    formula: Product
    steps: list[tuple[str, Product | None]]


def estimable(study: int, term: Term) -> Product:
    """The formula of one term."""
    return Product([(Estimable(study, term), 1)])


def product(formulas: Iterable[Product]) -> Product:
    """The product of many formulas."""
    return Product(item for formula in formulas for item in formula.powers.items())


def terms_in(formula: Product) -> set[Estimable]:
    """Every term of a formula, however deep."""
    seen: set[Factor] = set()
    bodies = [formula]
    for body in bodies:
        bodies += [factor.body for factor in body.powers if isinstance(factor, Sum) and factor not in seen]
        seen.update(body.powers)
    return {factor for factor in seen if isinstance(factor, Estimable)}


def marginal(formula: Product, over: Nodes) -> Product:
    """The sum of a formula over some of its variables."""
    if not over:
        return formula
    outside = [(factor, power) for factor, power in formula.powers.items() if not factor.free & over]
    inside = [(factor, power) for factor, power in formula.powers.items() if factor.free & over]
    inside, over = _sum_out_terms(*_open_sums(inside, over))
    groups: list[tuple[Nodes, list[tuple[Factor, int]]]] = []
    for factor, power in inside:
        bound, group = factor.free & over, []
        for other in [other for other in groups if other[0] & bound]:
            groups.remove(other)
            bound |= other[0]
            group += other[1]
        if bound:
            groups.append((bound, [*group, (factor, power)]))
        else:
            outside.append((factor, power))
    return Product([*outside, *((Sum(bound, Product(group)), 1) for bound, group in groups)])


def conditional(formula: Product, outcomes: Nodes) -> Product:
    """The formula, normalised over `outcomes`."""
    normaliser = marginal(formula, outcomes)
    match list((formula / normaliser).powers.items()):
        case [(Estimable(study, joint), 1), (Estimable(same, margin), -1)] if (
            study == same and margin == joint._replace(outcomes=joint.outcomes & ~outcomes)
        ):
            given = joint.given | margin.outcomes
            return estimable(study, joint._replace(outcomes=joint.outcomes & outcomes, given=given))
    return formula / normaliser


def _mentions(factors: list[tuple[Factor, int]]) -> tuple[Nodes, Nodes]:
    """The variables that some factor mentions, and those that several do."""
    once = twice = 0
    for factor, _ in factors:
        free = factor.free
        twice |= once & free
        once |= free
    return once, twice


def _open_sums(factors: list[tuple[Factor, int]], over: Nodes) -> tuple[list[tuple[Factor, int]], Nodes]:
    """Merge inner sums into the outer one, unless that would capture a variable."""
    taken = _mentions(factors)[0] | over
    opened: list[tuple[Factor, int]] = []
    for factor, power in factors:
        if isinstance(factor, Sum) and power == 1 and not factor.over & taken:
            opened += factor.body.powers.items()
            over |= factor.over
            taken |= factor.over
        else:
            opened.append((factor, power))
    return opened, over


def _sum_out_terms(factors: list[tuple[Factor, int]], over: Nodes) -> tuple[list[tuple[Factor, int]], Nodes]:
    """Sum out each variable that one factor alone has: an outcome drops out, and an inner sum takes it."""
    while True:
        lone = over & ~_mentions(factors)[1]
        before = over
        kept: list[tuple[Factor, int]] = []
        for factor, power in factors:
            if isinstance(factor, Sum) and power == 1 and (gone := factor.free & lone):
                over &= ~gone
                kept += marginal(factor.body, factor.over | gone).powers.items()
                continue
            if isinstance(factor, Estimable) and power == 1 and (gone := factor.term.outcomes & lone):
                over &= ~gone
                if gone == factor.term.outcomes:
                    continue
                factor = Estimable(factor.study, factor.term._replace(outcomes=factor.term.outcomes & ~gone))
            kept.append((factor, power))
        if over == before:
            return factors, over
        factors = kept
