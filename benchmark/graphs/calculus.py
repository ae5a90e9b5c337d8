"""The three rules of do-calculus (Pearl 1995), and the rule that moves a term between populations."""

from .diagram import Diagram, Nodes, Reach
from .terms import Term

OBSERVATIONS, EXCHANGE, ACTIONS = "rule 1", "rule 2", "rule 3"
TRANSPORT = "the selection nodes are separated from the outcome"


def rule1(diagram: Diagram, y: Nodes, z: Nodes, x: Nodes = 0, w: Nodes = 0) -> bool:
    """Whether `P(y|do(x),z,w) = P(y|do(x),w)`."""
    return diagram.separated(y, z, x | w, no_incoming=x)


def rule2(diagram: Diagram, y: Nodes, z: Nodes, x: Nodes = 0, w: Nodes = 0) -> bool:
    """Whether `P(y|do(x),do(z),w) = P(y|do(x),z,w)`."""
    return diagram.separated(y, z, x | w, no_incoming=x, no_outgoing=z)


def rule3(diagram: Diagram, y: Nodes, z: Nodes, x: Nodes = 0, w: Nodes = 0) -> bool:
    """Whether `P(y|do(x),do(z),w) = P(y|do(x),w)`."""
    return diagram.separated(y, z, x | w, no_incoming=x | z & ~diagram.ancestors(w, within=~x))


def relevance(diagram: Diagram, term: Term) -> Reach:
    """The values and mechanisms that a term depends on."""
    return diagram.reach(term.outcomes, term.actions | term.given, no_incoming=term.actions)


def rewrite(diagram: Diagram, term: Term, goal: Term) -> list[tuple[Term, str]] | None:
    """Steps from `term` to a `goal` with the same outcomes, each with its rule, if one pass finds them."""
    y, x, w = term.outcomes, term.actions, term.given
    population, steps = term.population, []
    moves = (
        (rule1, OBSERVATIONS, w & ~goal.variables, False, True),
        (rule2, EXCHANGE, w & goal.actions, True, True),
        (rule3, ACTIONS, goal.actions & ~term.variables, True, False),
        (rule3, ACTIONS, x & ~goal.variables, True, False),
        (rule2, EXCHANGE, x & goal.given, True, True),
    )
    for rule, name, z, acts, observes in moves:
        if z:
            if not rule(diagram, y, z, x & ~z, w & ~z):
                return None
            x, w = x ^ z * acts, w ^ z * observes
            steps.append((Term(population, y, x, w), name))
    if population != goal.population:
        moved = Term(goal.population, y, x, w)
        if relevance(diagram, moved).mechanisms & diagram.differing(population, goal.population):
            return None
        steps.append((moved, TRANSPORT))
    if z := goal.given & ~w:
        if not rule1(diagram, y, z, x, w):
            return None
        steps.append((goal, OBSERVATIONS))
    return steps
