"""A long CSV or TSV file as sheets of some rows each, so that it is never in memory whole.

That takes a regular file, as programs write them: UTF-8, with a header on its first line and as many cells in each row.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow

from ecp.conformal.arrays import Ints
from ecp.datasets.limits import MAX_TEXT_BYTES, MAX_TEXT_CELLS, check_size
from ecp.datasets.tables.delimited import find_separator
from ecp.datasets.tables.header import HEAD_ROWS, header_row, sheet_below
from ecp.datasets.tables.sheet import Sheet

BLOCK_BYTES = 1 << 20


class IrregularFileError(Exception):
    """The file is not regular, or is past a limit. Reading it whole mends it, or says what is wrong."""


@dataclass(frozen=True)
class RegularFile:
    """A file whose first rows are regular. Its methods raise IrregularFileError where a later one is not."""

    path: Path
    separator: str
    head: Sheet
    """Its first rows."""

    @classmethod
    def open(cls, path: Path, source: str, rows: int) -> "RegularFile":
        """Reads so many rows of a file, which messages call `source`."""
        if Path(path.name.lower().removesuffix(".gz")).suffix not in (".csv", ".tsv"):
            raise IrregularFileError
        separator = find_separator(_opening(path))
        cells = next(_cells(path, separator, [rows + 1]))
        head = sheet_below(source, cells)
        if header_row(cells.head(HEAD_ROWS).to_numpy().tolist()) or head.frame.shape != (rows, cells.shape[1]):
            raise IrregularFileError
        return cls(path, separator, head)

    def fingerprints(self, column: str | None, at_a_time: int) -> Ints:
        """Goes through the file, and returns a number for each row: the hash of its cell in `column`, or else 0.

        It raises DataError for a file with too many rows or cells.
        """
        hashes, rows = [], 0
        for part in self.parts(repeat(at_a_time)):
            cells = part.text(part.find(column) if column else part.names[0])
            rows += len(cells)
            check_size(part.source, rows, len(part.names), MAX_TEXT_CELLS)
            if (cells == "").any():
                raise IrregularFileError
            hashes.append(pd.util.hash_array(cells.to_numpy(), categorize=False) if column else np.zeros(len(cells)))
        return np.concatenate(hashes)

    def parts(self, sizes: Iterable[int]) -> Iterator[Sheet]:
        """Yields the rows below the header, so many at a time."""
        tables = _cells(self.path, self.separator, chain([1], sizes))
        next(tables)
        return map(self.head.continued, tables)


def _opening(path: Path) -> str:
    try:
        with pa.input_stream(path) as stream:
            return stream.read(BLOCK_BYTES).decode("utf-8-sig", "ignore")
    except OSError:
        raise IrregularFileError from None


def _cells(path: Path, separator: str, sizes: Iterable[int]) -> Iterator[pd.DataFrame]:
    """Yields the file's cells as text, so many rows at a time, under their numbers in the file."""
    batches, first = _batches(path, separator), 1
    held: list[pa.RecordBatch] = []
    for size in sizes:
        while sum(batch.num_rows for batch in held) < size and (further := next(batches, None)) is not None:
            held.append(further)
        if not any(batch.num_rows for batch in held):
            return
        table = pa.Table.from_batches(held)
        cells, held = table.slice(0, size).to_pandas(), table.slice(size).to_batches()
        yield cells.set_axis(pd.RangeIndex(first, first + len(cells)))
        first += size


def _batches(path: Path, separator: str) -> Iterator[pa.RecordBatch]:
    reading = arrow.ReadOptions(autogenerate_column_names=True, block_size=BLOCK_BYTES)
    parsing = arrow.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    read = 0
    try:
        with arrow.open_csv(path, reading, parsing) as reader:
            as_text = arrow.ConvertOptions(column_types=dict.fromkeys(reader.schema.names, pa.large_string()))
        with arrow.open_csv(path, reading, parsing, as_text) as reader:
            for batch in reader:
                if (read := read + BLOCK_BYTES) > MAX_TEXT_BYTES:
                    raise IrregularFileError
                yield batch
    except (pa.ArrowException, OSError):
        raise IrregularFileError from None
