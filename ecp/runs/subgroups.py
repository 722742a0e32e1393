"""Coverage within subgroups of cases. The guarantee is an average over all of them, and may not hold in each."""

from itertools import pairwise

import numpy as np
import pandas as pd

from ecp.conformal.arrays import Ints
from ecp.metrics.shortfall import holm, luck
from ecp.runs.evaluation import Evaluation
from ecp.runs.run import Run

MOST, LABEL_COUNT = 12, "Number of true labels"


def subgroups(run: Run) -> dict[str, pd.Categorical]:
    """For each way to divide the run's rows, each row's subgroup."""
    columns = {name: _bands(name, pd.Series(values, dtype="str")) for name, values in run.metadata.items()}
    columns[LABEL_COUNT] = _bands(LABEL_COUNT, pd.Series(run.truth.sizes).astype("str"), most=3)
    return {name: column for name, column in columns.items() if column is not None and len(column.categories) > 1}


def coverage_by_subgroup(evaluation: Evaluation, alpha: float, columns: dict[str, pd.Categorical]) -> pd.DataFrame:
    """One row a subgroup, the least covered first. It counts cases with a label, and a group once."""
    from scipy.special import ndtr

    rows = []
    for name, column in columns.items():
        for value, members in _members(column[evaluation.rows]):
            tally = evaluation.subgroup(alpha, members)
            verdict = evaluation.verdict(alpha, tally)
            rate, cases = verdict.achieved, int(tally.truth.units.max()) + 1
            if rate.count:
                error = luck(rate, verdict.target, cases / (evaluation.calibration.units.max() + 1)) / 1.96
                facts = {
                    "column": name,
                    "subgroup": value,
                    "cases": round(tally.truth.labelled_weights.sum()),
                    "coverage": rate.value,
                }
                facts |= dict(zip(("low", "high"), rate.interval, strict=True)) | {
                    "chance": ndtr((rate.value - verdict.target) / error)
                }
                rows.append(
                    facts
                    | {metric: tally.metrics[metric] for metric in ("case_coverage", "label_coverage", "set_size")}
                )
    table = pd.DataFrame(
        rows,
        columns=[
            "column",
            "subgroup",
            "cases",
            "coverage",
            "low",
            "high",
            "chance",
            "case_coverage",
            "label_coverage",
            "set_size",
        ],
    )
    table["short"] = holm(table.pop("chance").to_numpy(float))
    return table.sort_values("coverage", kind="stable").reset_index(drop=True)


def shift_table(evaluation: Evaluation, alpha: float, column: pd.Categorical) -> pd.DataFrame:
    """Calibrates on each subgroup's calibration rows, and tests on each subgroup's test rows."""
    start, rows = evaluation.run.counts[0], []
    for source, calibrating in _members(column[evaluation.calibration_rows]):
        shifted = Evaluation(
            evaluation.tuned, evaluation.calibration_rows[calibrating] - start, evaluation.rows - start, [alpha]
        )
        for target, members in _members(column[evaluation.rows]):
            verdict = shifted.verdict(alpha, shifted.subgroup(alpha, members))
            facts = {
                "calibrated_on": source,
                "tested_on": target,
                "calibration_cases": len(calibrating),
                "test_cases": len(members),
            }
            rows.append(facts | {"coverage": verdict.achieved.value, "kept": verdict.kept})
    return pd.DataFrame(rows)


def _members(column: pd.Categorical) -> list[tuple[str, Ints]]:
    return [
        (value, rows)
        for code, value in enumerate(column.categories)
        if len(rows := np.flatnonzero(column.codes == code))
    ]


def _bands(name: str, values: pd.Series, most: int = MOST) -> pd.Categorical | None:
    """Numbers fall into bands, and the rarest of many words into one subgroup. Free text gives none."""
    numbers = pd.to_numeric(values.str.replace(",", "."), errors="coerce").replace([np.inf, -np.inf], np.nan)
    values = values.replace("", "not given")
    if values.nunique() <= most:
        return pd.Categorical(values)
    if numbers.notna().sum() >= 0.9 * (values != "not given").sum():
        whole, age = (numbers.dropna() % 1 == 0).all(), "age" in name.lower().replace("_", " ").split()
        edges = np.array([18, 40, 60, 80]) if age else np.unique(numbers.quantile([1 / 3, 2 / 3], "higher") + whole)
        names = [
            f"under {edges[0]:g}",
            *(f"{a:g} to {b - whole:g}" if a < b - whole else f"{a:g}" for a, b in pairwise(edges)),
            f"{edges[-1]:g} and over",
        ]
        bands = np.array([*names, "not given"])
        codes = np.where(numbers.isna(), len(names), edges.searchsorted(numbers, "right"))
        return pd.Categorical(bands[codes], bands[np.unique(codes)])
    common = values.value_counts()[: most - 1]
    return pd.Categorical(values.where(values.isin(common.index), "other")) if common.sum() > len(values) / 2 else None
