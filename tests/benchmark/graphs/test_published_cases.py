import json
import subprocess
import sys
from pathlib import Path

import pytest
from fusion_diagrams import nested_napkins
from fusion_oracle import can_move, evaluate, formula_error, witness_differences

import shiftcf

CASES = json.loads((Path(__file__).parents[2] / "data" / "fusion_cases.json").read_text())
BY_NAME = {case["name"]: case for case in CASES}


def written(name, identifiable, directed, bidirected, available, query="P(y|do(x))", sampling="", **nodes):
    pairs = [[edge.split("-") for edge in edges.split()] for edges in (directed, bidirected)]
    return {
        "name": name,
        "identifiable": identifiable,
        "directed": pairs[0],
        "bidirected": pairs[1],
        "selection_nodes": {node: names.split() for node, names in nodes.items()},
        "sampling_selection": sampling.split(),
        "available": available.split(),
        "query": query,
    }


# Edges as in y0's examples (Pearl, Tian, surrogates) and dosearch's tests. The last six, and the verdicts
# that those sources leave open, are model-derived. Each verdict is confirmed numerically.
# fmt: off
OTHERS = [
    written("Pearl p. 80", True, "a-b a-c b-x c-x d-x d-e c-y x-y", "", "P(a,b,c,d,e,x,y)"),
    written("Pearl p. 92 (g)", True, "b-x b-a b-c x-a c-y a-y", "b-x b-y x-c x-y", "P(a,b,c,x,y)"),
    written("Pearl p. 92 (f)", True, "x-a x-y a-b a-y b-y", "x-b a-y", "P(a,b,x,y)"),
    written("Pearl p. 119", True, "a-z a-y a-b z-b b-y", "a-z z-y", "P(a,b,z,y)", "P(y|do(a,b))"),
    written("Pearl p. 125", True, "c-a a-b b-y d-y", "c-d c-b d-b", "P(a,b,c,d,y)", "P(y|do(a),do(b))"),
    written("Tian p. 90", True, "a-b c-d b-x d-x x-y", "a-x a-y a-c c-b c-e e-d", "P(a,b,c,d,e,x,y)"),
    written("confounded surrogate", False, "z-x x-y", "x-y z-y", "P(x,y,z) P(x,y|do(z))"),
    written("surrogate beside x", False, "z-y x-y", "x-z z-y", "P(x,y,z) P(x,y|do(z))"),
    written("sampling and transport", True, "x-z z-y", "x-y", "P*(x,z,y|S=1) P(y,z|do(x))", "P*(y|do(x))",
            "x", S="z"),
    written("every rule is needed", True, "a-d a-c a-w c-w d-w b-w b-c b-d d-y c-y", "",
            "P(w|do(b),y,a) P(y|do(b),c,d,a) P(a|do(b),w) P(d,b|do(a)) P(c|do(a,y),b)", "P(y,a|do(b),w)"),
    written("case-control with prevalence", True, "x-y", "", "P(x,y|S=1) P(y)", sampling="y"),
    written("outcome never measured", False, "x-y", "", "P(x)", "P(y)"),
    written("selection back door", True, "z-x z-y x-y", "", "P(x,y,z|S=1) P(z)", sampling="x z"),
    written("selection back door, no census", False, "z-x z-y x-y", "", "P(x,y,z|S=1)", sampling="x z"),
    written("two sources", True, "x-z z-y", "x-z x-y", "Pa(z,y|do(x)) Pb(x,y|do(z))", "P*(y|do(x))",
            S_a="y", S_b="z"),
    written("two half studies", True, "x-z z-y", "", "P(x,z) P(z,y)"),
    written("hidden confounder", False, "z-x z-y x-y", "", "P(x,y)"),
    written("among the sampled", True, "z-x z-y x-y", "", "P(x,y,z|S=1)", "P(y|do(x),S=1)", "z"),
]
# fmt: on


@pytest.mark.parametrize("case", CASES + OTHERS, ids=lambda case: case["name"])
def test_verdict_and_formula(case):
    answer = shiftcf.identify({key: case[key] for key in case.keys() - {"identifiable", "formula"}})
    assert answer.identifiable is case["identifiable"]
    if answer.identifiable:
        assert formula_error(case, answer.formula) < 1e-12
        assert formula_error(case, answer.formula, seed=1, states={"x": 3, "z": 4}) < 1e-12
        assert answer.steps
    else:
        assert (answer.formula, answer.latex, answer.steps) == (None, None, [])
        assert "completeness" in answer.reason or "witness" in answer.reason
        assert can_move(case)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_checker_agrees_with_the_reference_answers(case):
    assert can_move(case) != case["identifiable"]
    assert case["formula"] is None or formula_error(case, case["formula"]) < 1e-12


def test_the_checker_catches_wrong_and_unavailable_formulas():
    assert formula_error(BY_NAME["napkin"], "P(y|x)") > 1e-4
    with pytest.raises(AssertionError, match="not available"):
        evaluate("P(y|do(x))", None, ["P(x,y)"])


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("backdoor", "sum_{z}[P(y|z,x) P(z)]"),
        ("frontdoor", "sum_{z}[P(z|x) sum_{x'}[P(x') P(y|x',z)]]"),
        ("napkin", "sum_{w}[P(w) P(x,y|w,z)] / sum_{w}[P(w) P(x|w,z)]"),
        ("selection_trial_post_treatment", "sum_{z}[P(y|do(x),z,S=1) P(z|x)]"),
        ("transport_age", "sum_{z}[P(y|do(x),z) P*(z)]"),
    ],
)
def test_textbook_cases_get_the_textbook_formula(name, formula):
    assert shiftcf.identify(BY_NAME[name]).formula == formula


def test_steps_name_their_rules():
    assert shiftcf.identify(BY_NAME["backdoor"]).steps == [
        "P(y|do(x)) = sum_{z}[P(y|do(x),z) P(z|do(x))]  (total probability)",
        "P(y|do(x),z) = P(y|z,x)  (rule 2)",
        "P(y|z,x) comes from the study P(x,y,z)",
        "P(z|do(x)) = P(z)  (rule 3)",
        "P(z) comes from the study P(x,y,z)",
    ]


def test_latex_is_valid_and_keeps_names_as_text():
    from matplotlib.mathtext import MathTextParser

    edges = "age_group -> x1 -> y; age_group -> y; x1 <-> y"
    studies = {
        "selection_nodes": {"S": ["age_group"]},
        "available": ["P(y,age_group|do(x1))", "P*(age_group)"],
    }
    latex = shiftcf.identify({"edges": edges, "query": "P*(y|do(x1))", **studies}).latex
    age = r"\mathit{age\_group}"
    assert latex == rf"\sum_{{{age}}} \left[P(y \mid \mathrm{{do}}(x_{{1}}),{age}) P^{{*}}({age})\right]"
    for text in (
        latex,
        shiftcf.identify(BY_NAME["napkin"]).latex,
        shiftcf.identify(BY_NAME["frontdoor"]).latex,
    ):
        MathTextParser("path").parse(f"${text}$")


def test_binary_data_that_pin_the_query_by_accident_get_a_witness_with_idle_edges():
    case = written("", False, "x-y", "", "P(x,y|S=1) P(x)", sampling="y")
    answer = shiftcf.identify(case)
    assert not can_move(case)
    assert answer.identifiable is False
    assert "idle" in answer.reason
    in_data, in_query = witness_differences(case, answer.witness)
    assert in_data < 1e-11 < 1e-6 < in_query


def test_an_exhausted_search_is_no_proof(monkeypatch):
    monkeypatch.setattr("shiftcf.graphs.search.MAX_TERMS", 10)
    answer = shiftcf.identify(next(case for case in OTHERS if case["name"] == "every rule is needed"))
    assert (answer.identifiable, answer.formula) == (None, None)
    assert "unknown" in str(answer)


def test_a_formula_too_long_to_write_is_refused(monkeypatch):
    monkeypatch.setattr("shiftcf.graphs.notation.MAX_LENGTH", 100_000)
    answer = shiftcf.identify(nested_napkins(20))
    assert answer.identifiable
    with pytest.raises(ValueError, match="over 100,000 characters"):
        str(answer)


def test_identify_loads_no_torch():
    script = f"import sys, shiftcf; shiftcf.identify({BY_NAME['selection_on_outcome']}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"torch", "pandas"} & set(loaded.split())
