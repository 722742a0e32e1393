import gzip
import json

import numpy as np
import pandas as pd
import pytest

from ecp import open_predictor
from ecp.inference import in_parts
from ecp.inference.in_parts import IrregularFileError, ScoreFilesInParts
from ecp.inference.predictor import Predictor
from tests import simulated

ROWS = 230


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    for name, value in (("CELLS_A_PART", 200), ("FEWEST_ROWS_A_PART", 40), ("SMALLEST_FILE", 0)):
        monkeypatch.setattr(in_parts, name, value)


@pytest.fixture
def tables(ecp, tmp_path):
    """Two members' simulated scores for new cases. Their predictor `sites` rules in and clears within each site."""
    scores, labels = simulated.cases(600 + ROWS, np.random.default_rng(0), 2, simulated.PREVALENCE)
    index = pd.Index([f"case-{row}" for row in range(len(labels))], name="id")
    site = np.resize(["north", "south"], len(labels))
    truth, *members = (pd.DataFrame(values, index).add_prefix("sign ") for values in (labels * 1, *scores.round(5)))
    for name, table in zip(("truth", "a", "b"), (truth.assign(site=site), *members), strict=True):
        table[:600].to_csv(tmp_path / f"{name}.csv")
    ecp("import", tmp_path / "a.csv", tmp_path / "b.csv", "--labels", tmp_path / "truth.csv", "--out", "run")
    promises = "--models", "a,b", "--false-alarms", 0.1, "--clear", 0.2
    ecp("export", "run", "--out", "sites", "--within", "site", *promises)
    ecp("export", "run", "--out", "pooled", *promises)
    (tmp_path / "new").mkdir()
    return [member.assign(site=site)[600:] for member in members]


def saved(tmp_path, texts):
    paths = [tmp_path / "new" / f"{name}.csv" for name in "ab"]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return list(map(str, paths))


def keyless(table):
    return table.drop(columns="site").to_csv(index=False)


REGULAR = {
    "plain": pd.DataFrame.to_csv,
    "from Excel": lambda table: table.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
    "with row numbers": lambda table: table.reset_index(drop=True).to_csv(),
    "with line breaks in cells": lambda table: table.assign(remark="one,\ntwo").to_csv(),
    "without a key": keyless,
}
IRREGULAR = {
    "with a title": lambda table: "Scores\n" + table.to_csv(),
    "with a late empty line": lambda table: table.to_csv().replace("\ncase-800", "\n\ncase-800"),
    "with a late empty row": lambda table: table.to_csv() + "," * table.shape[1] + "\n",
    "in Windows's encoding": lambda table: table.rename(index={"case-820": "é"}).to_csv().encode("cp1252"),
    "each in its own order": lambda table: pd.concat([table[:99], table[99:].sort_values("sign 0")]).to_csv(),
}


@pytest.mark.parametrize("form", REGULAR | IRREGULAR)
def test_a_long_file_gets_the_answers_and_notes_that_it_gets_whole(ecp, tables, tmp_path, monkeypatch, form):
    paths = saved(tmp_path, map((REGULAR | IRREGULAR)[form], tables))
    name = "pooled" if form == "without a key" else "sites"
    whole = open_predictor(name).predict(*paths, alpha=0.2)
    if form in REGULAR:
        parts = list(ScoreFilesInParts(open_predictor(name), paths).predictions(0.2, None, None))
        assert len(parts) > 4
        assert parts[0].notes == whole.notes
        monkeypatch.setattr(Predictor, "predict", lambda *_, **__: pytest.fail("read whole"))
    assert ecp("predict", name, *paths, "--alpha", 0.2, "--json") == whole.records()
    assert f"Wrote {ROWS} sets" in ecp("predict", name, *paths, "--alpha", 0.2, "--out", tmp_path / "sets.json")
    assert json.loads((tmp_path / "sets.json").read_text("utf-8")) == whole.records()


def test_gzipped_files_are_answered_in_parts_too(tables, tmp_path):
    paths = [tmp_path / "new" / f"{name}.csv.gz" for name in "ab"]
    for path, table in zip(paths, tables, strict=True):
        path.write_bytes(gzip.compress(table.to_csv().encode()))
    assert ScoreFilesInParts(open_predictor("sites"), list(map(str, paths))).count == ROWS


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.rename(index={"case-820": "case-601"}),
        lambda table: table.rename(index={"case-820": ""}),
        lambda table: table.assign(model="one"),
    ],
    ids=["an id in two parts", "a missing id", "a column of models"],
)
def test_rows_that_are_not_one_case_each_are_not_answered_in_parts(tables, tmp_path, change):
    with pytest.raises(IrregularFileError):
        ScoreFilesInParts(open_predictor("sites"), saved(tmp_path, [change(table).to_csv() for table in tables]))


def test_a_bad_cell_in_a_late_part_is_named_and_leaves_the_old_output(ecp, tables, tmp_path):
    broken, out = tables[1].astype({"sign 1": object}), tmp_path / "sets.csv"
    broken.loc["case-820", "sign 1"] = "oops"
    out.write_text("old", "utf-8")
    with pytest.raises(SystemExit, match=r"b\.csv, row 222, column 'sign 1': 'oops' is not a number"):
        ecp("predict", "sites", *saved(tmp_path, [tables[0].to_csv(), broken.to_csv()]), "--out", out, "--overwrite")
    assert out.read_text("utf-8") == "old"
