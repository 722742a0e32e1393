"""Finds the header among the text cells of a CSV file or worksheet, below any title."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ecp.datasets.tables.sheet import Sheet

HEAD_ROWS = 60
"""So many rows at the top of a file are looked at to tell its layout."""


def header_row(rows: Sequence[Sequence[str]]) -> int:
    """Returns the place of the first row that is mostly filled. What stands above it is a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widest = max(filled, default=0)
    return next((place for place, count in enumerate(filled) if count > widest / 2 and count >= widest - 2), 0)


def sheet_below(source: str, cells: pd.DataFrame) -> Sheet:
    """Makes a sheet of text cells that start at the header. Empty rows and nameless empty columns are dropped."""
    body, header = cells.iloc[1:], cells.iloc[0].str.strip()
    if _lacks_header(cells):
        body, header = cells, pd.Series(range(cells.shape[1]), cells.columns).astype("str")
    blank = body[body.iloc[:, -1].str.strip() == ""]
    for column in blank:
        if blank.empty:
            break
        blank = blank[blank[column].str.strip() == ""]
    kept = [column for column in body.columns if header[column] or (body[column].str.strip() != "").any()]
    body = body[kept].drop(index=blank.index) if len(blank) else body[kept]
    return Sheet(source, body.set_axis(header[kept].tolist(), axis=1), empty_rows=blank.index.tolist())


def _lacks_header(cells: pd.DataFrame) -> bool:
    """Whether the first row is data.

    As with `numpy.savetxt`. Numbers can be names too, but then they are distinct whole ones or codes like 401.9.
    """
    first = pd.to_numeric(cells.iloc[0], errors="coerce").to_numpy(float)
    if not np.isfinite(first).all():
        return False
    distinct = len(set(first)) == len(first)
    if distinct and (first % 1 == 0).all():
        return False
    below = pd.Series(cells.iloc[1:HEAD_ROWS].to_numpy().ravel())
    return bool(np.abs(first).max() <= 10 * pd.to_numeric(below, errors="coerce").abs().max())
