"""MULAN and MEKA files: ARFF, dense or sparse, with a record of which attributes are labels."""

import re
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import arff
import numpy as np
import pandas as pd

from ecp.datasets.limits import MAX_ARFF_BYTES, check_size
from ecp.datasets.tables.arff_rows import plain_declaration, plain_row, weight_start, without_comment
from ecp.datasets.tables.sheet import Sheet
from ecp.datasets.tables.text_files import read_text_file
from ecp.errors import DataError

Codes = dict[int, dict[str, int]]
"""For the place of each attribute of free text, the number that stands for each of its values."""


def read_arff(path: Path, encoding: str | None = None) -> Sheet:
    """Reads an ARFF file. The columns of a sparse one stay sparse.

    Its labels are those in MULAN's XML file beside it, else by MEKA's `-C n`, else none.
    """
    file = read_text_file(path, encoding, MAX_ARFF_BYTES)
    lines = [without_comment(line) for line in file.text.splitlines()]
    numbers = [number for number, line in enumerate(lines, 1) if line and line[0] != "@"]
    declarations = [line.lower() for line in lines if line.lower().startswith("@attribute")]
    check_size(path.name, len(numbers), len(declarations))
    if any(line.split()[-1] == "relational" for line in declarations):
        raise DataError(f"{path.name} has a relational attribute: a table within each row. Save one row a case.")
    try:
        relation, frame, worded = _decode(lines, numbers)
    except (arff.ArffException, ValueError) as error:
        raise DataError(f"{path.name} is not valid ARFF: {error}") from None
    sheet = Sheet(path.name, frame, encoding=file.encoding)
    names = sheet.names
    sheet.categories = {names[place]: values for place, values in worded.items()}
    sheet.labels = _mulan_labels(path, sheet) or _meka_labels(relation, sheet)
    if any(weight_start(lines[number - 1]) for number in numbers):
        sheet.remarks.append(f"The rows' weights in {path.name} are not used: each row counts once.")
    return sheet


def _decode(lines: list[str], numbers: list[int]) -> tuple[str, pd.DataFrame, dict[int, list[str]]]:
    """Returns the relation's name, the rows with these numbers, and the values of each attribute of categories."""
    is_sparse = all(lines[number - 1].startswith("{") for number in numbers)
    plain = (plain_declaration(line) if line.startswith("@") else plain_row(line) for line in lines)
    content = arff.load(plain, encode_nominal=True, return_type=arff.LOD_GEN if is_sparse else arff.DENSE_GEN)
    kinds = dict(enumerate(kind for _, kind in content["attributes"]))
    codes: Codes = {place: {"": 0} for place, kind in kinds.items() if kind == "STRING"}
    rows = _numbered_rows(content["data"], numbers, codes)
    frame = _sparse_frame(rows, len(kinds)) if is_sparse else pd.DataFrame(np.fromiter(rows, (float, (len(kinds),))))
    worded = {place: kind for place, kind in kinds.items() if isinstance(kind, list) and kind != ["0", "1"]}
    for place, values in (worded | codes).items():
        chosen = np.nan_to_num(frame.iloc[:, place].to_numpy(), nan=-1).astype(int)
        frame.isetitem(place, pd.array([*values, ""], dtype="str").take(chosen))
    frame.index = pd.Index(numbers)
    frame.columns = pd.Index([re.sub(r"\\(.)", r"\1", name) for name, _ in content["attributes"]])
    return content["relation"], frame, worded


def _numbered_rows(rows: Iterator[Any], numbers: list[int], codes: Codes) -> Iterator[Any]:
    """Yields each row, a list or a sparse dict, with numbers for its free text, which it enters in `codes`."""
    for number in numbers:
        try:
            row = next(rows, None)
        except arff.ArffException as error:
            error.line = number
            raise
        if row is None:
            raise ValueError("some of its rows stand above @data.")
        for place, known in codes.items():
            if isinstance(row, list) or place in row:
                row[place] = known.setdefault(row[place] or "", len(known))
        yield row


def _sparse_frame(rows: Iterator[dict[int, float | None]], width: int) -> pd.DataFrame:
    from scipy.sparse import csr_array  # slow to import

    values, places, ends = array("d"), array("i"), [0]
    for row in rows:
        places.extend(row)
        values.extend(np.nan if value is None else value for value in row.values())
        ends.append(len(places))
    matrix = csr_array((values, places, ends), shape=(len(ends) - 1, width)).tocsc()
    columns = {}
    for place in range(width):
        stored = slice(matrix.indptr[place], matrix.indptr[place + 1])
        column = np.zeros(matrix.shape[0])
        column[matrix.indices[stored]] = matrix.data[stored]
        columns[place] = pd.arrays.SparseArray(column, fill_value=0.0)
    return pd.DataFrame(columns, copy=False)


def _mulan_labels(path: Path, sheet: Sheet) -> list[str]:
    own = Path(path.name.removesuffix(".gz")).stem
    stems = [own, re.sub(r"[-_](train|test)$", "", own, flags=re.IGNORECASE)]
    for xml in (path.with_name(f"{stem}.xml") for stem in stems):
        if xml.exists():
            try:
                labels = ElementTree.parse(xml).findall(".//{*}label")
            except ElementTree.ParseError as error:
                raise DataError(f"{xml.name} is not valid XML: {error}") from None
            named = {sheet.find(label.get("name", "")) for label in labels}
            return [name for name in sheet.names if name in named]
    return []


def _meka_labels(relation: str, sheet: Sheet) -> list[str]:
    found = re.search(r"-C\s+(-?\d+)", relation)
    if not found:
        return []
    # Weka appends each filter to the relation's name, and keeps a -C that the filter has made untrue.
    if re.search(r"attribute\.(Remove-R|Reorder)", relation):
        raise DataError(
            f"{sheet.source} says '{found[0]}', but its attributes were moved since. "
            "Put MULAN's XML file beside it, with the same name."
        )
    count = int(found[1])
    return sheet.names[:count] if count > 0 else sheet.names[len(sheet.names) + count :]
