"""Ensemble conformal prediction for multi-label data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ecp.conformal.ensemble import ConformalEnsemble
    from ecp.conformal.grouped import GroupedEnsemble
    from ecp.conformal.inputs import from_predict_proba
    from ecp.conformal.multi_input import multi_input_sets
    from ecp.conformal.thesis import ThesisEnsemble
    from ecp.datasets.read import read_dataset
    from ecp.runs.predictor import open_predictor
    from ecp.runs.report import evaluate_run
    from ecp.runs.storage import open_run

__all__ = [
    "ConformalEnsemble",
    "GroupedEnsemble",
    "ThesisEnsemble",
    "evaluate_run",
    "from_predict_proba",
    "multi_input_sets",
    "open_predictor",
    "open_run",
    "read_dataset",
]

# Imported on first use, so that `ecp --help` loads no NumPy.
_HOMES = {
    "ConformalEnsemble": "conformal.ensemble",
    "ThesisEnsemble": "conformal.thesis",
    "GroupedEnsemble": "conformal.grouped",
    "evaluate_run": "runs.report",
    "from_predict_proba": "conformal.inputs",
    "multi_input_sets": "conformal.multi_input",
    "open_predictor": "runs.predictor",
    "open_run": "runs.storage",
    "read_dataset": "datasets.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ecp' has no attribute {name!r}")
    return getattr(import_module(f"ecp.{_HOMES[name]}"), name)
