"""Combined scores that are worked out whole only if they are read whole.

Most promises calibrate on the true cells alone, and a vote can give its sets without ranking every score.
"""

from threading import Lock
from types import EllipsisType
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ecp.conformal import combining
from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Bools, Floats, Ints, Members
from ecp.conformal.method import SetMethod
from ecp.conformal.taken_rows import StandIn
from ecp.conformal.truth import Truth

CELLS_TO_A_TRUE_ONE = 100
"""Where true cells are commoner than this, looking them up for each bootstrap draw costs more than it saves."""
FEW_CELLS = 1 << 20
"""Rows that hold up to so many are combined whenever they are read."""


def combined_for_calibration(model: SetMethod, members: Members, truth: Truth) -> Floats:
    """Returns what reads like `model.combine(members)`, for calibration rows with this truth."""
    rare = len(truth.rows) * CELLS_TO_A_TRUE_ONE < truth.labels.size
    if rare and len(members) > 1 and isinstance(model, AggregatingModel) and AGGREGATORS[model.aggregator].of_labels:
        return cast("Floats", TrueCellsFirst(model, members, truth))
    return model.combine(members)


def combined_for_sets(model: SetMethod, members: Members) -> Floats:
    """Returns what reads like `model.combine(members)`, for rows that are to get sets."""
    many = members[0].size > FEW_CELLS
    if many and isinstance(model, AggregatingModel) and combining.can_skip_combining(model.aggregator, model.state):
        return cast("Floats", SetsFirst(model, members))
    return model.combine(members)


class CombinedOnDemand(StandIn):
    """Stands for `model.combine(members)`, which is worked out and kept when more than a few taken rows are read."""

    def __init__(self, model: AggregatingModel, members: Members) -> None:
        self._model, self._members, self._lock = model, members, Lock()
        self._whole: Floats | None = None
        self.shape, self.dtype = members[0].shape, self._of_rows(np.arange(0)).dtype

    def __getitem__(self, key: Any) -> Any:
        match key:
            case slice(stop=0) | np.ndarray(shape=(0,)):
                return np.empty((0, self.shape[1]), self.dtype)
            case (EllipsisType(), np.ndarray() as rows, slice() as columns):
                if self._whole is None and len(rows) * self.shape[1] <= FEW_CELLS:
                    return self._of_rows(rows)[:, columns]
        return super().__getitem__(key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        with self._lock:  # threads read their blocks at once
            if self._whole is None:
                self._whole = self._model.combine(self._members)
        return np.asarray(self._whole, dtype, copy=copy)

    def _of_rows(self, rows: Ints) -> Floats:
        return self._model.combine([member[rows] for member in self._members])


class TrueCellsFirst(CombinedOnDemand):
    """Combined scores on demand, whose true cells are at hand."""

    def __init__(self, model: AggregatingModel, members: Members, truth: Truth) -> None:
        super().__init__(model, members)
        self._true_scores = combining.combine_true_cells(model.aggregator, model.state, members, truth)
        self._true_cells = np.ravel_multi_index((truth.rows, truth.columns), self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that it holds so far."""
        return self._true_cells.nbytes + self._true_scores.nbytes if self._whole is None else self._whole.nbytes

    def __getitem__(self, key: Any) -> Any:
        match key:
            case (np.ndarray(ndim=1) as rows, np.ndarray(ndim=1) as columns) if len(self._true_cells):
                cells = rows * self.shape[1] + columns
                places = self._true_cells.searchsorted(cells)
                if np.array_equal(self._true_cells.take(places, mode="clip"), cells):
                    return self._true_scores[places]
        return super().__getitem__(key)


class SetsFirst(CombinedOnDemand):
    """Combined scores on demand, which can be compared with thresholds without being worked out."""

    def reaching(self, thresholds: Floats) -> Bools:
        """Says whether each score reaches its label's threshold."""
        return combining.reaching(self._model.aggregator, self._model.state, self._members, thresholds)
