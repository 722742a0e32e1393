"""Stand-ins for copies of large matrices: some of their rows, or several of them stacked.

Calibration mostly reads the true cells alone, a thousandth of a long-tailed matrix, and a bootstrap does so many times.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import EllipsisType
from typing import Any, TypeVar, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from ecp.conformal.arrays import Floats, Ints, concatenated_ranges, segment_starts
from ecp.conformal.truth import Truth

Array = TypeVar("Array", bound=NDArray[Any])


class StandIn(NDArrayOperatorsMixin, ABC):
    """Reads like an (n, L) matrix. Whatever a subclass has no short cut for is read from `np.asarray(self)`."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...

    @property
    def size(self) -> int:
        """The number of its cells."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The memory that a copy takes."""
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
        arrays = (np.asarray(one) if isinstance(one, StandIn) else one for one in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)


class TakenRows(StandIn):
    """Stands for `matrix[rows]`. Cells, rows and slices are read from the matrix, and anything else from a copy."""

    def __init__(self, matrix: NDArray[Any], rows: Ints) -> None:
        if isinstance(matrix, TakenRows):
            matrix, rows = matrix._matrix, matrix._rows[rows]
        self._matrix: NDArray[Any] = matrix
        self._rows: Ints = rows
        self.shape, self.dtype = (len(rows), matrix.shape[1]), matrix.dtype

    def __getitem__(self, key: Any) -> Any:
        match key:
            case slice() | np.ndarray(ndim=1):
                return self._matrix[self._rows[key]]
            case (np.ndarray(ndim=1) as rows, np.ndarray(ndim=1) as columns):
                return self._matrix[self._rows[rows], columns]
            case (slice() as rows, slice() as columns) | (EllipsisType(), slice() | np.ndarray() as rows, columns):
                return self._matrix[self._rows[rows], columns]
        return super().__getitem__(key)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self._matrix[self._rows], dtype)


class StackedMembers:
    """Stands for `np.stack(members)`, (M, n, L). Taking rows of it takes them of each member."""

    def __init__(self, members: Sequence[NDArray[Any]]) -> None:
        self._members = members
        self.shape = len(members), *members[0].shape

    def __len__(self) -> int:
        return len(self._members)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter(self._members)

    def __getitem__(self, key: Any) -> Any:
        match key:
            case (EllipsisType(), slice() | np.ndarray(ndim=1) as rows, slice() as columns):
                return StackedMembers([member[rows, columns] for member in self._members])
        return np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.stack(self._members, dtype=dtype)


def taken_rows(array: Array, rows: Ints | slice) -> Array:
    """Returns what reads like `array[..., rows, :]`, without copying the rows."""
    if isinstance(array, StackedMembers):
        return cast("Array", StackedMembers([taken_rows(member, rows) for member in array]))
    if isinstance(rows, slice) and not isinstance(array, StandIn):
        return cast("Array", array[rows])
    return cast("Array", TakenRows(array, np.arange(len(array))[rows]))


def row_totals(scores: Floats) -> Floats:
    """Adds up each row, as a column. Contiguous rows add up in one order, so equal rows get equal totals."""
    if isinstance(scores, TakenRows):
        return row_totals(scores._matrix)[scores._rows]
    return np.ascontiguousarray(scores).sum(axis=-1, keepdims=True)


def owned_bytes(array: NDArray[Any]) -> int:
    """Returns the memory that scores hold of their own, and not as a view. Taken rows count as if they were copied."""
    if isinstance(array, StackedMembers):
        return sum(map(owned_bytes, array))
    return array.nbytes if isinstance(array, StandIn) or array.flags.owndata else 0


@dataclass(frozen=True)
class _TakenTruth(Truth):
    """A truth that is told its cells, and so need not search its labels for them."""

    cells: tuple[Ints, Ints] = field(kw_only=True)

    @cached_property
    def _cells(self) -> tuple[Ints, Ints]:
        return self.cells


def taken_truth(truth: Truth, rows: Ints, groups: Ints | None) -> Truth:
    """Returns the truth of some rows, which may repeat, in these groups. It copies no labels."""
    sizes = truth.sizes[rows]
    cells = concatenated_ranges(segment_starts(truth.sizes)[rows], sizes)
    own_cells = np.arange(len(rows)).repeat(sizes), truth.columns[cells]
    strata = truth.strata and truth.strata.take(rows)
    return _TakenTruth(taken_rows(truth.labels, rows), groups, strata, cells=own_cells)
