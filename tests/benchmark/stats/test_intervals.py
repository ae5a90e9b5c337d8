import numpy as np
import pytest
from scipy import stats

from shiftcf.stats.intervals import estimate


@pytest.mark.parametrize("n", [2, 3, 30])
def test_the_interval_is_that_of_the_t_test(n):
    values = np.random.default_rng(n).normal(5, 2, n)
    found = estimate(values.tolist())
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.mean - found.margin, found.mean + found.margin) == pytest.approx(tuple(expected))


def test_one_value_has_no_interval_and_proves_nothing():
    assert estimate([4.0]) == (4.0, None, 1)
    assert not estimate([4.0]).differs_from_zero
