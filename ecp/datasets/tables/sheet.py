"""A table's cells, and the numbers and indicators that people type into them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Bools, Floats
from ecp.datasets.column_names import key
from ecp.errors import DataError, Setting
from ecp.wording import some

MISSING = ["", "?", "-", "–", "—", ".", "na", "n/a", "#n/a", "nan", "null", "<na>"]
YES = ["1", "true", "yes", "y", "t", "x", "wahr", "vrai", "verdadero", "ja", "oui", "sí"]
NO = ["0", "false", "no", "n", "f", "falsch", "faux", "falso", "nein", "non"]

_DIGITS = r"[-+]?(\d+|[1-9]\d{{0,2}}([{group} ']\d{{3}})+)?({point}\d*)?([eE][-+]?\d+)?"
_POINT, _COMMA = _DIGITS.format(group=",", point=r"\."), _DIGITS.format(group=".", point=",")
_GRADE = r"\d{1,2}([a-d]\d?|\+)"
_MOST_GRADES = 20


@dataclass
class Sheet:
    """Columns of text or numbers. The frame's index holds each row's number in the file."""

    source: str
    frame: pd.DataFrame
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The columns that the format itself declares categorical."""
    labels: list[str] = field(default_factory=list)
    """Likewise its label columns."""
    metadata: list[str] = field(default_factory=list)
    """Likewise the columns that are neither labels nor features."""
    empty_rows: list[int] = field(default_factory=list)
    """The numbers of the file's empty rows below the header, which the frame leaves out."""
    worksheet: str | None = None
    """The sheet that was read, if the file is a workbook."""
    worksheets: list[str] = field(default_factory=list)
    """All of the workbook's sheets that hold anything."""
    encoding: str | None = None
    """The encoding that was taken, if the file is text."""
    remarks: list[str] = field(default_factory=list)
    """What else its format's reader has to tell."""

    def __post_init__(self) -> None:
        names = [unicodedata.normalize("NFC", " ".join(str(name).split())) for name in self.frame.columns]
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise DataError(f"{self.source} has more than one column named {some(repeated)}.")
        if self.frame.empty:
            raise DataError(f"{self.source} has no rows.")
        self.frame.columns = pd.Index([name or _free_name(place, names) for place, name in enumerate(names)])

    @property
    def names(self) -> list[str]:
        """The columns' names."""
        return list(self.frame.columns)

    @property
    def notes(self) -> list[str]:
        """The choices that were made in reading the file and that may be wrong, each in a sentence."""
        notes = []
        if others := [name for name in self.worksheets if name != self.worksheet]:
            notes.append(f"The sheet {self.worksheet!r} is read. The workbook also has {some(others, 12)}.")
        if self.encoding and not self.encoding.startswith("utf"):
            notes.append(f"The text is read as {self.encoding}. If names look garbled, choose another encoding.")
        return [*notes, *self.remarks]

    def row_numbers(self) -> list[int]:
        """Each row's place below the header, counted from 0. Empty rows count too."""
        places = np.arange(len(self.frame))
        if self.empty_rows:
            places += np.searchsorted(self.empty_rows, self.frame.index)
        return places.tolist()

    def take(self, rows: Bools | slice) -> "Sheet":
        """Returns the sheet of these rows, which keep their numbers."""
        return replace(self, frame=self.frame.iloc[rows])

    def continued(self, cells: pd.DataFrame) -> "Sheet":
        """Returns the sheet of other rows of the same file. Their numbers are read with the same decimal mark."""
        sheet = replace(self, frame=cells.set_axis(self.frame.columns, axis=1))
        if self._decimal_comma is not None:
            sheet._decimal_comma = self._decimal_comma
        return sheet

    def find(self, name: str) -> str:
        """The column that `name` means, in any letter case."""
        found = [name] if name in self.frame else [c for c in self.names if key(c) == key(name)]
        if len(found) != 1:
            raise DataError(f"{self.source} has no column {name!r}. Its columns are {some(self.names, 12)}.")
        return found[0]

    def fail(self, column: str, wrong: Bools | pd.Series, cause: str, remedy: str = "", *settings: Setting) -> NoReturn:
        """Raises a DataError that names the first of the `wrong` cells.

        `cause` continues a sentence about that cell. The remedy and settings are as in `EcpError`.
        """
        row = int(np.argmax(wrong))
        value = self.text(column).iloc[row]
        shown = repr(value) if value else "an empty cell"
        raise DataError(
            f"{self.source}, row {self.frame.index[row]}, column {column!r}: {shown} {cause}", remedy, *settings
        )

    def text(self, column: str) -> pd.Series:
        """Returns a column as stripped text, which is empty for a blank."""
        values = self.frame[column]
        if isinstance(values.dtype, pd.SparseDtype):
            values = pd.Series(_as_floats(values), values.index)
        if values.dtype.kind == "f" and (values.dropna() % 1 == 0).all() and not (values.abs() >= 2**63).any():
            values = values.astype("Int64")  # an id or a label of 7, not 7.0
        text = values.astype("str").fillna("").str.strip()
        return text if text.str.isascii().all() else text.str.normalize("NFC").str.replace("\u00a0", " ")

    def missing(self, column: str) -> pd.Series:
        """Returns which cells are blank or hold a mark for a missing value, such as `NA`."""
        return self.text(column).str.lower().isin(MISSING)

    def try_numbers(self, column: str) -> tuple[Floats, Bools]:
        """The column's numbers, NaN where there is none, and which cells hold something else.

        In a column of grades such as 1, 2, 3a and 3b, no cell is a number.
        """
        numbers, other = self._parse_numbers(column)
        if other.any() and _are_grades(numbers, self.text(column)[other]):
            return np.full(len(numbers), np.nan), other | ~np.isnan(numbers)
        return numbers, other

    def _parse_numbers(self, column: str) -> tuple[Floats, Bools]:
        values = self.frame[column]
        if values.dtype.kind in "biuf":
            return _as_floats(values), np.zeros(len(values), bool)
        if not self._decimal_comma:
            try:
                return values.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan), np.zeros(len(values), bool)
            except (TypeError, ValueError):
                pass
        text = _plain_digits(self.text(column))
        point, comma = text.str.fullmatch(_POINT), text.str.fullmatch(_COMMA)
        self._check_decimal_marks(column, text, point, comma)
        if self._decimal_comma:
            text = text.where(comma, "").str.replace(".", "").str.replace(",", ".")
        else:
            text = text.where(point, "").str.replace(",", "")
        text = text.str.replace("[ ']", "", regex=True).where(text.str.contains(r"^[^eE]*\d"))
        numbers = text.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
        return numbers, np.isnan(numbers) & ~self.missing(column).to_numpy()

    def numbers(self, column: str) -> Floats:
        """Returns a column's numbers, with NaN for a missing value, and refuses any other cell."""
        numbers, other = self._parse_numbers(column)
        if other.any():
            self.fail(column, other, "is not a number.")
        huge = np.abs(numbers) > np.finfo(np.float32).max
        if huge.any():
            self.fail(column, huge, "is infinite or too large.")
        return numbers

    def indicator(self, column: str) -> Floats:
        """Reads a column as yes and no: 1, 0 and -1 as such, NaN for a blank, and inf for anything else."""
        values = self.frame[column]
        if values.dtype.kind in "biuf":
            numbers = _as_floats(values)
            other = (numbers != 0) & (np.abs(numbers) != 1) & ~np.isnan(numbers)
            return np.where(other, np.inf, numbers)
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        words = _plain_digits(distinct.to_series().astype("str").fillna("").str.strip().str.lower())
        words = words.str.replace(r"^\+?(-?\d)([.,]0*)?(e[-+]0+)?$", r"\1", regex=True)
        meaning = dict.fromkeys(MISSING, np.nan) | dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0) | {"-1": -1.0}
        return np.array([meaning.get(word, np.inf) for word in words])[codes]

    def _check_decimal_marks(self, column: str, text: pd.Series, point: pd.Series, comma: pd.Series) -> None:
        """Refuses numbers whose mark is unclear. `point` and `comma` say which cells can be read with each mark."""
        if self._decimal_comma is None:
            unsure = point & comma & text.str.contains(",")
            if unsure.any():
                self.fail(column, unsure, "may have a decimal comma or a thousands separator. Write it with a point.")
        elif self._decimal_comma:
            mixed = point & ~comma & text.str.contains(r"\d")
            if mixed.any():
                self.fail(column, mixed, "has a decimal point, but other numbers in the file have a decimal comma.")

    @cached_property
    def _decimal_comma(self) -> bool | None:
        """Which of the two marks the file's numbers use, or None where no number settles it."""
        text = self.frame.loc[:, [dtype.kind not in "biuf" for dtype in self.frame.dtypes]]
        sample = text.iloc[:: max(1, text.size // 100_000)].astype("str")
        cells = _plain_digits(pd.Series(sample.to_numpy().ravel(), dtype="str").fillna("").str.strip())
        cells = cells[cells.str.contains(r"[.,]\d")]
        point, comma = cells.str.fullmatch(_POINT), cells.str.fullmatch(_COMMA)
        for_comma, for_point = (comma & ~point).sum(), (point & ~comma).sum()
        return bool(for_comma > for_point) if for_comma or for_point else None


def joined_names(names: Iterable[object]) -> str:
    """Joins a list of label names as one cell. The last semicolon keeps a name with a comma from being split there."""
    return ";".join(map(str, names)) + ";"


def _as_floats(values: pd.Series) -> Floats:
    if isinstance(values.dtype, pd.SparseDtype):
        return np.asarray(values.array, float)
    return values.to_numpy(float, na_value=np.nan)


def _free_name(place: int, taken: list[str]) -> str:
    """Names a nameless column as pandas does, also in a file that pandas has saved more than once."""
    names = (f"Unnamed: {place}.{copy}".removesuffix(".0") for copy in range(len(taken) + 1))
    return next(name for name in names if name not in taken)


def _are_grades(numbers: Floats, others: pd.Series) -> bool:
    """Whether a column's few whole numbers and its other cells are all grades, such as 2, 3a or 4+."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) > _MOST_GRADES or (distinct % 1).any():
        return False
    return bool(others.str.lower().str.fullmatch(_GRADE).all())


def _plain_digits(text: pd.Series) -> pd.Series:
    return text.str.replace("−", "-").str.replace("[\u00a0\u202f]", " ", regex=True)


FRAME_INDEX = "row id"
"""What a data frame's index is called where it has no name. Frames join on it, as they do in pandas."""


def frame_sheet(source: str, frame: pd.DataFrame) -> Sheet:
    """Returns a caller's data frame as a sheet, with its index among the columns."""
    names = [name or f"level {level} id" for level, name in enumerate(frame.index.names)]
    names = [FRAME_INDEX] if frame.index.names == [None] else names
    index = frame.index.to_frame(index=False).set_axis(names, axis=1)
    index = index.drop(columns=[name for name in names if name in frame])
    return Sheet(source, pd.concat([frame.reset_index(drop=True), index], axis=1))
