"""Whole fits with the default settings, in one run."""

import pytest

import shiftcf

pytestmark = pytest.mark.usefixtures("one_thread")


@pytest.mark.parametrize("method", ["relay", "ncm"])
def test_fitting(benchmark, method):
    benchmark.group = "fitting: paper"
    benchmark.pedantic(shiftcf.method(method).fit, (shiftcf.dataset("paper").problem(100), 100), rounds=1)
