"""Combined scores of which only the true cells are worked out at first, as most promises calibrate on no other."""

from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.arrays import Floats, Members
from ecp.conformal.combining import combine_true_cells
from ecp.conformal.method import SetMethod
from ecp.conformal.taken_rows import StandIn
from ecp.conformal.truth import Truth

CELLS_TO_A_TRUE_ONE = 100
"""Where true cells are commoner than this, looking them up for each bootstrap draw costs more than it saves."""


def combined_on_demand(model: SetMethod, members: Members, truth: Truth) -> Floats:
    """Returns what reads like `model.combine(members)`, for rows with this truth."""
    rare = len(truth.rows) * CELLS_TO_A_TRUE_ONE < truth.labels.size
    if rare and len(members) > 1 and isinstance(model, AggregatingModel) and AGGREGATORS[model.aggregator].of_labels:
        return cast("Floats", CombinedOnDemand(model, members, truth))
    return model.combine(members)


class CombinedOnDemand(StandIn):
    """Stands for `model.combine(members)`, which is worked out whole only when more than its true cells is read."""

    def __init__(self, model: AggregatingModel, members: Members, truth: Truth) -> None:
        self._model, self._members = model, members
        self._true_scores = combine_true_cells(model.aggregator, model.state, members, truth)
        self.shape, self.dtype = truth.labels.shape, self._true_scores.dtype
        self._true_cells = np.ravel_multi_index((truth.rows, truth.columns), self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that it holds so far."""
        return self._whole.nbytes if "_whole" in vars(self) else self._true_scores.nbytes + self._true_cells.nbytes

    def __getitem__(self, key: Any) -> Any:
        match key:
            case (np.ndarray(ndim=1) as rows, np.ndarray(ndim=1) as columns) if len(self._true_cells):
                cells = rows * self.shape[1] + columns
                places = self._true_cells.searchsorted(cells)
                if np.array_equal(self._true_cells.take(places, mode="clip"), cells):
                    return self._true_scores[places]
            case slice(stop=0) | np.ndarray(shape=(0,)):
                return np.empty((0, self.shape[1]), self.dtype)
        return super().__getitem__(key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._whole, dtype, copy=copy)

    @cached_property
    def _whole(self) -> Floats:
        return self._model.combine(self._members)
