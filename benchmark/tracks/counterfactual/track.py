"""The counterfactual track, as the harness sees it."""

import math
from typing import Any, ClassVar

from ..base import Grades, NotApplicable, Track
from . import contract
from .dataset import Measured, Simulated
from .exam import Exam, MeasuredExam, Settings, SimulatedExam
from .oracle import Oracle

_LOW = -math.inf
_AGAINST_OUTCOMES = {"energy_score": _LOW, "rmse": _LOW, "coverage90": 0.9}

_latest: list[tuple[tuple[Any, ...], Exam]] = []


def exam(dataset: Simulated | Measured, seed: int, settings: Settings) -> Exam:
    """The exam of a dataset and seed. The latest is kept, so that methods scored in turn share its truth."""
    key = (type(dataset), repr(dataset), seed, settings)
    if isinstance(dataset, Measured):
        # Real data are cheap to split, and a file may have changed under the same parameters.
        return MeasuredExam(dataset, seed, settings)
    if not _latest or _latest[0][0] != key:
        _latest[:] = [(key, SimulatedExam(dataset, seed, settings))]
    return _latest[0][1]


class Counterfactual(Track):
    """Methods have `fit` and `sample`; datasets are `Simulated` or `Measured`."""

    name = "counterfactual"
    settings = Settings
    ideals: ClassVar[dict[str, float]] = {
        "unit_error": _LOW,
        "reject": _LOW,
        "reject_std": _LOW,
        "reject_generated": _LOW,
        **{
            name + rows: ideal
            for rows in ("", "_same", "_changed")
            for name, ideal in _AGAINST_OUTCOMES.items()
        },
    }

    def ranking(self, dataset: Any) -> str:
        return "unit_error" if isinstance(dataset, Simulated) else "energy_score"

    def accepts(self, method: Any) -> bool:
        return hasattr(method, "sample")

    def oracle(self, dataset: Any, seed: int) -> Oracle:
        if not isinstance(dataset, Simulated):
            raise NotApplicable("real data have no known counterfactual law")
        return Oracle(dataset.scm(seed))

    def grade(self, dataset: Any, model: Any, seed: int, settings: Settings) -> Grades:
        return exam(dataset, seed, settings).sit(model)

    def check_dataset(self, dataset: Any) -> None:
        contract.check_dataset(dataset)

    def check_method(self, method: Any) -> None:
        contract.check_method(method)
