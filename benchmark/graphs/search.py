"""A bounded search over do-calculus (Tikka, Hyttinen and Karvanen 2021).

It starts from the studies and derives every term that one rule, a marginal, a conditional or the chain
rule gives, nearest to the query first. Finding nothing proves nothing.
"""

import functools
import heapq
from collections import defaultdict
from collections.abc import Iterator

from .calculus import ACTIONS, EXCHANGE, OBSERVATIONS, TRANSPORT
from .case import Case
from .diagram import Nodes, Reach, members
from .expressions import Derivation, Product, conditional, estimable, marginal
from .terms import Term

MAX_TERMS = 60_000

_STUDY, _MARGINAL, _CONDITIONAL, _CHAIN = "a study", "marginal", "conditional", "chain rule"

_Origin = tuple[str, tuple[Term, ...]]


def by_search(case: Case) -> Derivation | None:
    """A formula, if one is found among `MAX_TERMS` terms."""
    greedy = _Search(case)
    if not greedy.run(cost_of_size=0):
        return None
    # The first formula found can be long, so look again with short ones first.
    thrifty = _Search(case)
    return (thrifty if thrifty.run(cost_of_size=1000) else greedy).derivation()


class _Search:
    def __init__(self, case: Case) -> None:
        self.case, self.diagram, self.query = case, case.diagram, case.query
        self.origins: dict[Term, _Origin] = {}
        self.populations = list(dict.fromkeys(term.population for term in (case.query, *case.studies)))
        self.usable = conditions = 0
        for term in (case.query, *case.studies):
            self.usable |= term.variables
            conditions |= term.actions | term.given
        self.settable = self.diagram.ancestors(case.query.variables | conditions) & self.diagram.variables
        self.reach = functools.cache(self._reach)
        # The two sides of the chain rule P(a|b,c) P(b|c), each filed under the set (b, c).
        self.by_condition: dict[tuple[str, Nodes, Nodes], list[Term]] = defaultdict(list)
        self.by_scope: dict[tuple[str, Nodes, Nodes], list[Term]] = defaultdict(list)

    def run(self, cost_of_size: int) -> bool:
        """Whether the query was derived. A formula's size is its number of terms."""
        sizes = dict.fromkeys(self.case.studies, 1)
        queue: list[tuple[int, int, Term, _Origin]] = [(0, 0, study, (_STUDY, ())) for study in sizes]
        while queue and self.query not in self.origins and len(sizes) < MAX_TERMS:
            _, depth, term, origin = heapq.heappop(queue)
            if term in self.origins:
                continue
            self.origins[term] = origin
            for new, rule, parents in self._consequences(term):
                if new in self.origins:
                    continue
                size = sum(sizes[parent] for parent in parents)
                if rule == _CONDITIONAL and size > 1:
                    size *= 2
                if new not in sizes or size < sizes[new]:
                    sizes[new] = size
                    cost = cost_of_size * size + self._distance(new) + depth
                    heapq.heappush(queue, (cost, depth + 1, new, (rule, parents)))
        return self.query in self.origins

    def _reach(self, outcomes: Nodes, actions: Nodes, given: Nodes) -> Reach:
        return self.diagram.reach(outcomes, actions | given, no_incoming=actions)

    def _distance(self, term: Term) -> int:
        query = self.query
        return 2 * (
            (term.population != query.population)
            + (term.outcomes ^ query.outcomes).bit_count()
            + (term.actions ^ query.actions).bit_count()
            + (term.given ^ query.given).bit_count()
        )

    def _consequences(self, term: Term) -> Iterator[tuple[Term, str, tuple[Term, ...]]]:
        population, y, x, w = term
        for new, rule in self._equals(term):
            yield new, rule, (term,)
        if y.bit_count() > 1:
            for node in members(y):
                yield Term(population, y ^ 1 << node, x, w), _MARGINAL, (term,)
                yield Term(population, y ^ 1 << node, x, w | 1 << node), _CONDITIONAL, (term,)
        for other in self.by_scope[population, x, w]:
            yield Term(population, y | other.outcomes, x, other.given), _CHAIN, (term, other)
        for other in self.by_condition[population, x, y | w]:
            yield Term(population, y | other.outcomes, x, w), _CHAIN, (other, term)
        self.by_condition[population, x, w].append(term)
        self.by_scope[population, x, y | w].append(term)

    def _equals(self, term: Term) -> Iterator[tuple[Term, str]]:
        """Each rule on each variable. Rules 2 and 3 hold just where that variable's mechanism is idle."""
        population, y, x, w = term
        touched, mechanisms = self.reach(y, x, w)
        for node in members(self.usable & ~touched & ~x):
            yield Term(population, y, x, w ^ 1 << node), OBSERVATIONS
        for node in members(self.usable & self.settable & ~mechanisms & ~x):
            z = 1 << node
            yield Term(population, y, x | z, w & ~z), EXCHANGE if z & w else ACTIONS
        for node in members(x):
            z = 1 << node
            for given, rule in ((w, ACTIONS), (w | z, EXCHANGE)):
                if not self.reach(y, x ^ z, given).mechanisms & z:
                    yield Term(population, y, x ^ z, given), rule
        for other in self.populations:
            if other != population and not mechanisms & self.diagram.differing(population, other):
                yield Term(other, y, x, w), TRANSPORT

    def derivation(self) -> Derivation:
        lines: list[str] = []

        @functools.cache
        def derive(term: Term) -> Product:
            rule, parents = self.origins[term]
            if rule == _STUDY:
                return estimable(self.case.studies.index(term), term)
            formulas = [derive(parent) for parent in parents]
            text, sources = term.text(self.diagram), " ".join(p.text(self.diagram) for p in parents)
            if rule in (_MARGINAL, _CONDITIONAL):
                lines.append(f"{text} is a {rule} of {sources}")
                if rule == _CONDITIONAL:
                    return conditional(formulas[0], term.outcomes)
                return marginal(formulas[0], parents[0].outcomes & ~term.outcomes)
            lines.append(f"{text} = {sources}  ({rule})")
            return formulas[0] * formulas[1] if rule == _CHAIN else formulas[0]

        formula = derive(self.query)
        return Derivation("a search over do-calculus", formula, [(line, None) for line in lines])
