"""Records as CSV or JSON, a column and a block at a time. Neither Arrow nor pandas writes lists this way."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

_PLAIN_TEXT = r"^[\w./][\w .,/:#|()+=@-]*$"
"""Text that neither format escapes, and that no spreadsheet takes for a formula."""


def as_text_cell(text: str) -> str:
    """Returns text that no spreadsheet takes for a formula, even where it splits at semicolons or tabs."""
    return re.sub(r"(^|[;\t\r\n])(?=\s*[-=+@])", r"\1'", text)


def csv_blocks(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    """Yields CSV with a byte-order mark, which Excel needs to read accents. Lists are joined by semicolons."""
    yield codecs.BOM_UTF8
    for place, table in enumerate(tables):
        if not place:
            yield ",".join(table.column_names).encode() + b"\n"
        cells = [_quoted(_written(column.combine_chunks(), _csv_value, ";")) for column in table.columns]
        yield _lines(pc.binary_join_element_wise(*cells, ","), "\n")
        yield b"\n"


def json_blocks(tables: Iterable[pa.Table]) -> Iterator[bytes]:
    """Yields one JSON array, with a record on each line."""
    for place, table in enumerate(tables):
        parts: list[Any] = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            opening, closing = ("[", "]") if pa.types.is_list(column.type) else ("", "")
            values = _written(column.combine_chunks(), json.dumps, ", ")
            parts += [f"{', ' if parts else '{'}{json.dumps(name)}: {opening}", values, closing]
        yield b",\n" if place else b"[\n"
        yield _lines(pc.binary_join_element_wise(*parts, "}", ""), ",\n")
    yield b"\n]\n"


def _written(column: pa.Array, write: Callable[[Any], str], between_items: str) -> pa.Array:
    """Returns each cell as text. Every distinct value is written only once."""
    if pa.types.is_list(column.type):
        items = _written(column.values, write, between_items)
        return pc.binary_join(pa.ListArray.from_arrays(column.offsets, items), between_items)
    if pa.types.is_string(column.type) and pc.match_substring_regex(column, _PLAIN_TEXT).true_count == len(column):
        before, _, after = write("text").partition("text")
        return pc.binary_join_element_wise(before, column, after, "")
    column = column.dictionary_encode()
    texts = pa.array(list(map(write, column.dictionary.to_pylist())), pa.string())
    return texts.take(column.indices).fill_null(write(None))


def _csv_value(value: object) -> str:
    if value is None:
        return ""
    return as_text_cell(value) if isinstance(value, str) else str(value)


def _quoted(cells: pa.Array) -> pa.Array:
    all_text = _lines(cells, "")
    if not any(mark in all_text for mark in b'",\r\n'):
        return cells
    needs_quotes = pc.match_substring_regex(cells, r'[",\r\n]')
    return pc.if_else(
        needs_quotes, pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', ""), cells
    )


def _lines(rows: pa.Array, between: str) -> bytes:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), between)[0].as_buffer().to_pybytes()
