"""CSV and TSV files as people save them: any common separator, with title lines and empty rows.

CleverCSV finds the separator. `csv.Sniffer` and the sniffers of pandas and DuckDB each refuse or misread files that
people save, such as those with rows of metadata above the header. None of them finds that header or mends rows.
"""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from clevercsv import Sniffer
from pyarrow import csv as arrow

from ecp.datasets.limits import MAX_TEXT_CELLS, check_size
from ecp.datasets.tables.header import HEAD_ROWS, header_row, sheet_below
from ecp.datasets.tables.sheet import Sheet
from ecp.datasets.tables.text_files import read_text_file
from ecp.errors import DataError

SEPARATORS = "\t,;|"
_SNIFFED_CHARACTERS = 20_000
_HEAD_CHARACTERS = 1 << 22


def read_delimited(path: Path, encoding: str | None = None) -> Sheet:
    """Reads a CSV or TSV file. Every cell stays text, and each row keeps its number in the file."""
    file = read_text_file(path, encoding)
    text, encoding = file.text, file.encoding
    separator = find_separator(text)
    try:
        head = list(
            islice(csv.reader(io.StringIO(text[:_HEAD_CHARACTERS], newline=""), delimiter=separator), HEAD_ROWS)
        )
    except csv.Error as error:
        raise DataError(f"{path.name} is not a readable table: {error}. Is a quotation mark left open?") from None
    width = _usual_width(head)
    title_rows = header_row(head)
    check_size(path.name, max(text.count("\n"), text.count("\r")), width, MAX_TEXT_CELLS)

    content = text.encode()
    del file, text  # each copy of a large file is freed once the next is made
    frame, uneven = _split_cells(content, separator, width)
    del content
    needed = max(place + 1 for row in head[title_rows:] for place, cell in enumerate(row) if cell.strip())
    remarks = []
    if needed == width and _has_row_names(uneven.get(title_rows + 1), frame):
        uneven[title_rows + 1].insert(0, "")
        remarks.append(f"The header of {path.name} is one name short, so the first column names the rows, as in R.")
    for number, cells in uneven.items():
        if number <= title_rows or _is_blank(cells):
            continue
        if len(cells) < needed or not _is_blank(cells[width:]):
            raise DataError(f"{path.name}, row {number}: it has {len(cells)} cells, but most rows have {width}.")
    sheet = sheet_below(path.name, _with_mended_rows(frame, uneven).loc[title_rows + 1 :])
    sheet.encoding, sheet.remarks = encoding, remarks
    return sheet


def _has_row_names(uneven_header: list[str] | None, rows: pd.DataFrame) -> bool:
    """Whether the rows begin with a name of their own that the header has no cell for, as R's `write.table` saves."""
    if uneven_header is None or len(uneven_header) != rows.shape[1] - 1:
        return False
    names = rows.iloc[:, 0]
    return names[names != ""].is_unique


def _split_cells(content: bytes, separator: str, width: int) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """Returns the rows of the usual width, which Arrow reads quickly, and the others by their numbers."""
    uneven: dict[int, list[str]] = {}

    def set_aside(row: arrow.InvalidRow) -> str:
        uneven[row.number] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip"

    names = [str(place) for place in range(width)]
    frame = arrow.read_csv(
        pa.BufferReader(content),
        arrow.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        arrow.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        arrow.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    frame.index = pd.RangeIndex(1, len(frame) + len(uneven) + 1).difference(list(uneven))
    return frame, uneven


def _with_mended_rows(frame: pd.DataFrame, uneven: dict[int, list[str]]) -> pd.DataFrame:
    """Puts the uneven rows back in their places, padded or cut to the frame's width."""
    if not uneven:
        return frame
    width = frame.shape[1]
    padding = [""] * width
    mended = {number: (cells + padding)[:width] for number, cells in uneven.items()}
    rows = pd.DataFrame.from_dict(mended, orient="index", dtype="str", columns=frame.columns)
    return pd.concat([frame, rows]).sort_index()


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def find_separator(text: str) -> str:
    """Returns what stands between the cells of a file that begins with this text."""
    dialect = Sniffer().sniff(text[:_SNIFFED_CHARACTERS], delimiters=list(SEPARATORS))
    return (dialect and dialect.delimiter) or ","


def _usual_width(rows: list[list[str]]) -> int:
    """Returns the commonest number of cells in a row. Titles have one, so one counts only if no row has more."""
    widths = Counter(len(row) for row in rows if not _is_blank(row))
    return max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
