import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from shiftcf.tracks.counterfactual import scores


def gaussian_units(units=400, seed=0):
    """Two independent samples of each unit's law, and one that ignores the unit."""
    rng = np.random.default_rng(seed)
    law, exact, blind = rng.normal(size=(3, units, 32, 2))
    identity = rng.normal(size=(units, 1, 2))
    return law + identity, exact + identity, blind * 2**0.5


@pytest.mark.parametrize(("draws", "deviation"), [(19, 1), (32, 1), (64, 0.5)])
def test_scores_against_one_outcome_match_closed_forms(draws, deviation):
    rng = np.random.default_rng(0)
    units = 300_000 // draws
    answers, outcomes = rng.normal(0, 3 * deviation, (units, draws, 1)), rng.normal(0, 3, (units, 1))
    terms = scores.outcome_terms(answers, outcomes, np.array([3.0]))
    expected = {
        "energy_score": (np.sqrt(2 + 2 * deviation**2) - deviation) / np.sqrt(np.pi),
        "rmse": np.sqrt(1 + deviation**2 / draws),
        "coverage90": 2 * stats.norm.cdf(deviation * stats.norm.ppf(0.95)) - 1,
    }
    actual = {name: scores.finish(name, term.mean()) for name, term in terms.items()}
    assert actual == pytest.approx(expected, abs=2 / np.sqrt(units))


def test_unit_error_runs_from_exact_to_blind():
    law, exact, blind = gaussian_units()
    truth = scores.UnitTruth(law, blind)
    assert truth.error(exact) == pytest.approx(0, abs=0.02)
    assert truth.error(gaussian_units(seed=1)[2]) == pytest.approx(1, abs=0.05)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(-30, 30), st.floats(-1e6, 1e6))
def test_unit_error_ignores_each_coordinates_units(exponent, offset):
    law, _, blind = samples = gaussian_units(20)
    moved_law, _, moved_blind = ((sample + offset) * [10.0**exponent, 1] for sample in samples)
    moved = scores.UnitTruth(moved_law, moved_blind).error(moved_law[::-1])
    assert moved == pytest.approx(scores.UnitTruth(law, blind).error(law[::-1]), rel=1e-6)


@pytest.mark.parametrize("far", [1e20, -1e30, 1e90])
def test_a_lone_far_draw_cannot_win_by_rounding(far):
    law, exact, blind = gaussian_units()
    wild = exact.copy()
    wild[:, 0] = far
    assert scores.UnitTruth(law, blind).error(wild) == pytest.approx(0, abs=0.05)
    tame, wild = (scores.outcome_terms(draws, law[:, 0], np.ones(2)) for draws in (exact, wild))
    assert wild["energy_score"].mean() == pytest.approx(tame["energy_score"].mean(), abs=0.05)
    assert wild["rmse"].min() > 1e30


@pytest.mark.parametrize("seed", range(4))
def test_unit_error_is_refused_where_the_unit_does_not_matter(seed):
    with pytest.raises(ValueError, match="hardly depend on the unit"):
        scores.UnitTruth(*np.random.default_rng(seed).normal(size=(2, 500, 32, 2)))


@pytest.mark.parametrize("rounding", [0, 1e-16])
def test_a_constant_coordinate_changes_nothing_until_it_is_missed(rounding):
    samples = gaussian_units()
    law, exact, blind = (np.dstack([sample, 0.3 + rounding * sample[..., 0]]) for sample in samples)
    truth = scores.UnitTruth(law, blind)
    plain = scores.UnitTruth(samples[0], samples[2]).error(samples[1])
    assert truth.error(exact + np.array([0, 0, 1e-8])) == pytest.approx(plain, abs=1e-6)
    assert 1 < truth.error(exact + np.array([0, 0, 3])) < 10


def test_the_regression_scale_and_its_floors():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(1e6, 1, 5000), np.ones(5000)]
    y = np.c_[rng.normal(3 * x[:, 0], 4), 7 * x[:, 0], np.full(5000, 0.1)]
    assert scores.regression_scale(x, y) == pytest.approx([4, 0.07, 6], rel=0.03)
    assert scores.regression_scale(x, y[:, 2:]) == 1


def test_intervals_resample_whole_units():
    values = np.random.default_rng(0).normal(size=400)
    low, high = scores.unit_interval(values.repeat(9), np.arange(400).repeat(9), np.random.default_rng(1))
    margin = 1.96 * values.std() / 20
    assert (low, high) == pytest.approx((values.mean() - margin, values.mean() + margin), abs=0.015)
