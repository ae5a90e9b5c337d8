"""The effect track, and the verdicts that need a witness or a search."""

import pytest

import shiftcf

SIZES = {"100 questions": "questions=100,n=5000", "large studies": "questions=5,n=1000000"}


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("family", ["cities", "diagrams"])
def test_making_questions(benchmark, family, size):
    benchmark.group = f"effects: {family}, {size}"
    # One round, since a process keeps the diagrams that it has drawn.
    assert benchmark.pedantic(shiftcf.dataset(f"{family}[{SIZES[size]}]").problem, (100,), rounds=1)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("method", ["fusion", "pooled", "adjust-all"])
def test_answering(benchmark, method, size):
    benchmark.group = f"effects: diagrams, {size}"
    problem = shiftcf.dataset(f"diagrams[{SIZES[size]}]").problem(100)
    assert any(benchmark.pedantic(shiftcf.method(method).fit, (problem,), rounds=1).effects())


@pytest.mark.parametrize("mediators", [1, 5, 30])
def test_a_verdict_past_the_algorithms(benchmark, mediators):
    """Sampling that depends on the outcome, with a census of the cause, has no formula."""
    chain = ["x", *(f"m{at}" for at in range(mediators)), "y"]
    case = {
        "edges": " -> ".join(chain),
        "sampling_selection": ["y"],
        "available": [f"P({','.join(chain)}|S=1)", "P(x)"],
        "query": "P(y|do(x))",
    }
    benchmark.group = "identify: witness and search"
    assert not benchmark.pedantic(shiftcf.identify, (case,), rounds=1).identifiable
