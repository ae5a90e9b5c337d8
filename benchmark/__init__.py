"""A benchmark for counterfactuals under domain shift."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .graphs.estimation import estimate as estimate
    from .graphs.identification import identify as identify
    from .harness.runner import run as run
    from .harness.table import load as load
    from .registry import dataset as dataset
    from .registry import method as method
    from .registry import preset as preset
    from .registry import register as register
    from .stats.mmdagg import mmdagg as mmdagg
    from .tracks.base import NotApplicable as NotApplicable
    from .tracks.counterfactual.dataset import SCM as SCM
    from .tracks.counterfactual.dataset import Simulated as Simulated
    from .tracks.counterfactual.link import Link as Link
    from .tracks.counterfactual.method import Method as Method
    from .tracks.counterfactual.problem import Problem as Problem
    from .tracks.recognition.problem import TrainingSet as TrainingSet
    from .userdata.diagnosis import diagnose as diagnose
    from .userdata.model import Model as Model
    from .userdata.model import fit as fit
    from .userdata.model import load_model as load_model
    from .userdata.tables import read_problem as read_problem

# Names load on first use, so that the command line starts without torch.
_HOMES = {
    "Link": "tracks.counterfactual.link",
    "Method": "tracks.counterfactual.method",
    "Model": "userdata.model",
    "NotApplicable": "tracks.base",
    "Problem": "tracks.counterfactual.problem",
    "SCM": "tracks.counterfactual.dataset",
    "Simulated": "tracks.counterfactual.dataset",
    "TrainingSet": "tracks.recognition.problem",
    "dataset": "registry",
    "diagnose": "userdata.diagnosis",
    "estimate": "graphs.estimation",
    "fit": "userdata.model",
    "identify": "graphs.identification",
    "load": "harness.table",
    "load_model": "userdata.model",
    "method": "registry",
    "mmdagg": "stats.mmdagg",
    "preset": "registry",
    "read_problem": "userdata.tables",
    "register": "registry",
    "run": "harness.runner",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
