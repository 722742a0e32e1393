"""Rows that belong together: those of one patient or group, and copies of one case."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Floats, Ints
from ecp.datasets.column_names import names_patients
from ecp.datasets.dataset import Dataset, Feature, feature_slices
from ecp.wording import count

COINCIDENCE = 0.01
"""Equal rows are copies where a row's chance of having an equal by coincidence is below this."""
COLUMN_BLOCKS = 3
"""The columns are dealt into this many blocks, and only the blocks are taken to be independent."""

_PATIENT_IN_PATH = re.compile(
    r"""
    (?<![a-z]) (?:patient|subject|participant|person|subj|pat) [-_ ]? (?:id|no)? [-_ ]? \d+  # CheXpert: patient00001
    | (?<![^/]) sub-[a-z0-9]+ (?=[/_.])                                                     # BIDS: sub-01
    | (?<![^/]) p\d+ (?=/s\d+[/.]|/s\d+$)                                                   # MIMIC: p10000032/s50414267
    """,
    re.VERBOSE,
)


def group_by_column(dataset: Dataset, name: str, cells: pd.Series) -> Dataset:
    """Gives a dataset its first groups, those of a table's column. `join_rows` adds every other source to them."""
    groups = pd.factorize(cells.str.casefold())[0]
    unit = "patient" if names_patients(name) else "group"
    return replace(dataset, groups=groups, unit=unit, group_column={name: cells.tolist()})


def join_rows(dataset: Dataset, keys: Ints, unit: str, note: str) -> Dataset:
    """Puts rows that share a key into one group, together with any groups that they are in already.

    `keys` are numbers from 0, with -1 for a row that has none. `unit` is what a key stands for: "patient", "group",
    or "case" for copies. Keys that join nothing leave the dataset as it is. Groups are numbered by their first rows,
    so they keep no trace of the keys.
    """
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    rows, known = len(keys), keys >= 0
    links = coo_array((np.ones(known.sum()), (dataset.units[known], rows + keys[known])), shape=(2 * rows, 2 * rows))
    _, components = connected_components(links, directed=False)
    groups, distinct = pd.factorize(components[dataset.units])
    if len(distinct) == len(np.unique(dataset.units)):
        return dataset
    one_key_each = len(distinct) == len(np.unique(keys[known])) + (~known).sum()
    names_the_unit = unit != "case" and (dataset.unit == "case" or one_key_each)
    return replace(dataset, groups=groups, unit=unit if names_the_unit else dataset.unit, notes=[*dataset.notes, note])


def join_patients(dataset: Dataset, patients: Sequence[str | None], source: str) -> Dataset:
    """Groups the rows by their patients, None where unknown. An id that is the only one is taken for a placeholder."""
    keys, distinct = pd.factorize(np.array(patients, object))
    if len(distinct) < 2:
        return dataset
    note = f"Found {count(len(distinct), 'patient')} in {source}. Each one's rows stay on one side of every split."
    if unknown := int((keys < 0).sum()):
        note += f" No patient is named for {count(unknown, 'row')}."
    return join_rows(dataset, keys, "patient", note)


def patient_in_path(path: str) -> str | None:
    """The last part of a path or id that names a patient, such as the `patient00001` of patient00001/study1/a.jpg."""
    found = _PATIENT_IN_PATH.findall(path.casefold().replace("\\", "/"))
    return re.sub(r"[-_ ]", "", found[-1]) if found else None


def join_copies(dataset: Dataset, keys: Ints, noun: str) -> Dataset:
    """Groups the copies of one `noun`, which share a key."""
    known = keys[keys >= 0]
    repeats = count(len(known) - len(np.unique(known)), f"repeated {noun}")
    return join_rows(dataset, keys, "case", f"Found {repeats}. Copies stay on one side of every split.")


def copy_keys(features: Floats, columns: list[Feature]) -> Ints:
    """A key that the copies of a row share, or -1 where the features are too poor to tell a copy from a coincidence.

    A row's chance to turn up is the product, over blocks of columns, of the share of the distinct rows that agree with
    it in that block. Times the number of rows, that bounds the chance that another case equals it.
    """
    patterns = _patterns(features)
    firsts = np.unique(patterns, return_index=True)[1]
    if len(firsts) == len(patterns):
        return patterns
    distinct, places = features[firsts], np.arange(features.shape[1])
    by_richness = sorted(feature_slices(columns), key=lambda part: len(np.unique(distinct[:, part])))
    chance = np.ones(len(firsts))
    for block in range(min(COLUMN_BLOCKS, len(columns))):
        held = np.concatenate([places[part] for part in by_richness[block::COLUMN_BLOCKS]])
        agreeing = _patterns(distinct[:, held])
        chance *= np.bincount(agreeing)[agreeing] / len(firsts)
    tells_a_case = len(patterns) * chance < COINCIDENCE
    return np.where(tells_a_case[patterns], patterns, -1)


def _patterns(matrix: Floats) -> Ints:
    """A number for each row, the same for equal rows, counted in the order in which they first appear."""
    return pd.factorize(np.array([hash(row.tobytes()) for row in matrix]))[0]
