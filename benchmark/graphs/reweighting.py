"""Selection bias removed with external data, before the general algorithm runs.

If an unbiased study gives `P(a)`, and `a` separates the rest `r` of a sampled study from the sampling, then
`P(r, a) = P(r|a,S=1) P(a)` (Bareinboim, Tian and Pearl 2014). That joint can stand in for a study.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from .calculus import relevance, rule1
from .case import Case
from .diagram import Nodes
from .expressions import Derivation, Estimable, Factor, Product, Sum, conditional, estimable, marginal
from .factors import by_factors
from .terms import Term, read_term


class _Repair(NamedTuple):
    """The positions of a sampled and an unbiased study, the set `a`, and the joint that they give."""

    sampled: int
    unbiased: int
    weights: Nodes
    joint: Term


def by_reweighting(case: Case) -> Derivation | None:
    """The general algorithm's formula, once each sampled study that can be is reweighted."""
    diagram, repairs = case.diagram, dict(enumerate(_repairs(case), len(case.studies)))
    joints = [repair.joint for repair in repairs.values()]
    spellings = (*case.spellings, *(read_term(joint.text(diagram)) for joint in joints))
    found = repairs and by_factors(replace(case, studies=(*case.studies, *joints), spellings=spellings))
    if not found:
        return None

    def substitute(formula: Product) -> Product:
        powers: list[tuple[Factor, int]] = []
        for factor, power in formula.powers.items():
            if isinstance(factor, Sum):
                powers.append((Sum(factor.over, substitute(factor.body)), power))
            elif factor.study in repairs:
                parts = _from_studies(case, repairs[factor.study], factor).powers
                powers += [(part, power * own) for part, own in parts.items()]
            else:
                powers.append((factor, power))
        return Product(powers)

    steps: list[tuple[str, Product | None]] = [
        (
            f"By rule 1 and the chain rule, {repair.joint.text(diagram)} = ",
            _joint(case, repair, repair.joint.outcomes),
        )
        for repair in repairs.values()
    ]
    steps += [(line, formula and substitute(formula)) for line, formula in found.steps]
    return Derivation(f"reweighting the sample, then {found.name}", substitute(found.formula), steps)


def _repairs(case: Case) -> Iterator[_Repair]:
    diagram = case.diagram
    for sampled, study in enumerate(case.studies):
        if study.given != diagram.sampled:
            continue
        for unbiased, other in enumerate(case.studies):
            if other != study._replace(outcomes=other.outcomes, given=0):
                continue
            shared = study.outcomes & other.outcomes
            touched = relevance(diagram, study._replace(outcomes=diagram.sampled, given=shared)).touched
            if touched & shared and not touched & study.outcomes & ~shared:
                yield _Repair(sampled, unbiased, touched & shared, study._replace(given=0))
                break


def _joint(case: Case, repair: _Repair, outcomes: Nodes) -> Product:
    formula = estimable(repair.unbiased, repair.joint._replace(outcomes=repair.weights))
    if rest := outcomes & ~repair.weights:
        strata = repair.joint._replace(outcomes=rest, given=repair.weights | case.diagram.sampled)
        formula = estimable(repair.sampled, strata) * formula
    return marginal(formula, repair.weights & ~outcomes)


def _from_studies(case: Case, repair: _Repair, factor: Estimable) -> Product:
    term, sampled = factor.term, case.diagram.sampled
    if rule1(case.diagram, term.outcomes, sampled, term.actions, term.given):
        return estimable(repair.sampled, term._replace(given=term.given | sampled))
    joint = _joint(case, repair, term.outcomes | term.given)
    return conditional(joint, term.outcomes) if term.given else joint
