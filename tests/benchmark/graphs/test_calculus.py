import networkx as nx
import numpy as np
import pytest
from fusion_diagrams import small_case, term
from fusion_oracle import World
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftcf.graphs.calculus import rule1, rule2, rule3
from shiftcf.graphs.case import Case

seeds, roles = st.integers(0, 10**6), st.lists(st.sampled_from("yzxw-"), min_size=5, max_size=5)
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def parts(case, roles):
    """Disjoint lists of variables for y, z, x and w. The first two are never empty."""
    roles = ["y", "z", *roles]
    return [[v for v, own in zip(case["nodes"], roles, strict=False) if own == role] for role in "yzxw"]


@quick
@given(seeds, roles, st.sets(st.sampled_from("abcdefg")), st.sets(st.sampled_from("abcdefg")))
def test_separation_in_mutilated_graphs_matches_networkx(seed, roles, no_incoming, no_outgoing):
    case = small_case(seed)
    y, z, x, w = parts(case, roles)
    edges = [*case["directed"], *((pair, name) for pair in case["bidirected"] for name in pair)]
    graph = nx.DiGraph((a, b) for a, b in edges if b not in no_incoming and a not in no_outgoing)
    graph.add_nodes_from(case["nodes"])
    diagram = Case.parse(case).diagram
    sets = (y, z, x + w, no_incoming & set(case["nodes"]), no_outgoing & set(case["nodes"]))
    assert diagram.separated(*map(diagram.nodes, sets)) == nx.is_d_separator(graph, set(y), set(z), {*x, *w})


@pytest.mark.parametrize("rule", [rule1, rule2, rule3])
@quick
@given(seeds, roles)
def test_a_rule_applies_just_where_its_equation_holds(rule, seed, roles):
    case = small_case(seed)
    y, z, x, w = parts(case, roles)
    left, right = {
        rule1: (term("P", y, x, z + w), term("P", y, x, w)),
        rule2: (term("P", y, x + z, w), term("P", y, x, z + w)),
        rule3: (term("P", y, x + z, w), term("P", y, x, w)),
    }[rule]
    world, diagram = World.random(case, seed), Case.parse(case).diagram
    first, second = world.term(left)[1], world.term(right)[1]
    if rule is not rule2:
        second = np.expand_dims(second, tuple(range(len(y + x), len(y + x + z))))
    assert rule(diagram, *map(diagram.nodes, (y, z, x, w))) == (np.abs(first - second).max() < 1e-12)
