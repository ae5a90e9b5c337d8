from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import shiftcf

TABLE = pd.read_csv(files("shiftcf.datasets") / "data" / "print.csv")
COLUMNS = ["x_black_pct", "y_L", "y_a", "y_b"]


def units_of(domain, x, y):
    """The ink recipe behind each row, found again from its measurements."""
    rows = pd.DataFrame(np.hstack([x, y]), columns=COLUMNS)
    return rows.merge(TABLE[TABLE["domain"] == domain], how="left", validate="many_to_one")["unit"]


@pytest.mark.parametrize("seed", [0, 1])
def test_units_fall_into_disjoint_thirds(seed):
    dataset = shiftcf.dataset("print")
    problem, pairs = dataset.problem(seed), dataset.pairs(seed)
    tested = units_of("FOGRA39L", pairs.x, pairs.y)
    assert tested.equals(units_of("FOGRA29L", pairs.x_new, pairs.y_new))
    np.testing.assert_array_equal(pairs.unit, pd.factorize(tested)[0])
    thirds = (
        set(units_of("FOGRA39L", *problem.source)),
        set(units_of("FOGRA29L", *problem.target)),
        set(tested),
    )
    assert sorted(unit for third in thirds for unit in third) == sorted(set(TABLE["unit"]))
    assert np.ptp([len(third) for third in thirds]) <= 1


def test_a_method_sees_black_ink_and_colour_only():
    problem = shiftcf.dataset("print").problem(0)
    schema = problem.schema
    assert [*schema.causes.names, *schema.source.names] == COLUMNS
    assert [*schema.target.names] == COLUMNS[1:]
    assert problem.link is None
    assert not any(isinstance(value, pd.DataFrame) for value in vars(problem).values())
