"""MMDAgg's decision, from no more resamples than it takes to settle it.

Let `r` be the observed statistic's best rank, over the kernels, among itself and 2,000 resamples. The
authors' search for a level correction comes to this: reject if at most a share `alpha` of 2,000 further
resamples beat the value ranked `r + 1` under some kernel. Each of the 14 early exits below disagrees with
that rule with probability under `_RISK`, whatever the data.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import hypergeom

from .bootstrap import Statistics
from .kernels import KERNELS, Array

Tests = NDArray[np.intp]

DRAWS = 2000
_ENDS = (128, 256, 512, 1024, DRAWS)
FIRST = [range(*ends) for ends in itertools.pairwise((0, *_ENDS))]
SECOND = [range(DRAWS + stage.start, DRAWS + stage.stop) for stage in FIRST]
_RISK = 5e-7
# Fewer deviations than this seldom beat every resample. It decides only where to look first.
_PROMISING = 3.5


class _Limits(NamedTuple):
    """Counts that settle a test, one for each stage.

    Attributes:
        hopeless: Accept if, under every kernel, this many first resamples reach the observed value.
        fewest: Reject if at most this many second resamples beat a threshold.
        most: Accept if more than this many do.
        top_rank_rejects: Whether a rank of 1 is enough to reject.
    """

    hopeless: list[int]
    fewest: list[int]
    most: list[int]
    top_rank_rejects: bool


@functools.cache
def _limits(allowed: int) -> _Limits:
    """The resamples are exchangeable, so how a count splits between stages is hypergeometric."""
    hopeless, fewest, most = [], [], []
    for drawn in _ENDS:
        # To reject, at most `allowed` second resamples may reach the observed value under the best kernel.
        counts = np.arange(drawn + 1)
        chance = hypergeom.sf(counts - 1, drawn + DRAWS, counts + allowed, drawn)
        hopeless.append(min(int(np.sum(chance > _RISK / KERNELS)), DRAWS))
        counts = counts[: allowed + 1]
        fewest.append(int((hypergeom.cdf(counts, DRAWS, allowed + 1, drawn) <= _RISK).sum()) - 1)
        most.append(int((hypergeom.sf(counts, DRAWS, allowed, drawn) > _RISK).sum()))
    # Walking down each kernel's order to its second first-half resample meets at most 2 KERNELS of those.
    met = 2 * KERNELS
    return _Limits(hopeless, fewest, most, hypergeom.cdf(met - 1, 2 * DRAWS, DRAWS, met + allowed) <= _RISK)


def _rows(tests: Tests) -> Tests:
    return tests[:, None] * KERNELS + np.arange(KERNELS)


def _top_ranked(statistics: Statistics) -> Tests:
    """Tests whose most promising kernel beats all the first resamples."""
    scores = statistics.observed / np.maximum(statistics.deviation, np.finfo(float).tiny)
    tests = np.flatnonzero(scores.max(1) > _PROMISING)
    if not len(tests):
        return tests
    rows = tests * KERNELS + scores[tests].argmax(1)
    beats: NDArray[np.bool_] = statistics.resampled(rows, FIRST).max(1) < statistics.observed.flat[rows]
    return tests[beats]


def _thresholds(statistics: Statistics, tests: Tests, limits: _Limits) -> tuple[Tests, Array]:
    """The tests that may yet reject, and each kernel's value ranked `r + 1`."""
    values = {test: [statistics.observed[test, :, None]] for test in tests}
    reached = np.zeros(statistics.observed.shape, int)
    for stage, hopeless in zip(FIRST, limits.hopeless, strict=True):
        if len(tests):
            resampled = statistics.resampled(_rows(tests), [stage])
            reached[tests] += (resampled >= statistics.observed[tests, :, None]).sum(2)
            for test, part in zip(tests, resampled, strict=True):
                values[test].append(part)
            tests = tests[reached[tests].min(1) < hopeless]
    thresholds = np.empty(reached.shape)
    for test in tests:
        place = -(reached[test].min() + 2)
        thresholds[test] = np.partition(np.hstack(values[test]), place)[:, place]
    return tests, thresholds


def decide(statistics: Statistics, alpha: float) -> NDArray[np.bool_]:
    """Whether each test rejects."""
    limits = _limits(int((np.arange(1, DRAWS + 1) / DRAWS <= alpha).sum()))
    reject = np.zeros(len(statistics.observed), bool)
    if limits.top_rank_rejects:
        reject[_top_ranked(statistics)] = True
    tests, thresholds = _thresholds(statistics, np.flatnonzero(~reject), limits)
    beaten = np.zeros(len(reject), int)
    for stage, fewest, most in zip(SECOND, limits.fewest, limits.most, strict=True):
        if len(tests):
            resampled = statistics.resampled(_rows(tests), [stage])
            beaten[tests] += (resampled > thresholds[tests, :, None]).any(1).sum(1)
            reject[tests] = beaten[tests] <= fewest
            tests = tests[~reject[tests] & (beaten[tests] <= most)]
    return reject
