"""Ensemble conformal prediction for multi-label data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ecp.conformal.ensemble import ConformalEnsemble
    from ecp.conformal.inputs import from_predict_proba
    from ecp.conformal.thesis import ThesisEnsemble

__all__ = ["ConformalEnsemble", "ThesisEnsemble", "from_predict_proba"]

# Imported on first use, so that `ecp --help` loads no NumPy.
_HOMES = {
    "ConformalEnsemble": "conformal.ensemble",
    "ThesisEnsemble": "conformal.thesis",
    "from_predict_proba": "conformal.inputs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ecp' has no attribute {name!r}")
    return getattr(import_module(f"ecp.{_HOMES[name]}"), name)
