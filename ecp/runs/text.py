"""Results as text for a terminal."""

import math
from typing import TYPE_CHECKING, Any

from ecp.conformal.bounds import examples_needed
from ecp.conformal.guarantees import GUARANTEES
from ecp.metrics.sets import TITLES

if TYPE_CHECKING:
    from ecp.datasets.dataset import Dataset

MOST_LABELS = 100


def percent(share: float) -> str:
    """90%, 99.9%: for promises, which are exact."""
    return f"{100 * share:.4g}%"


def promise(guarantee: str, promised: float | None) -> str:
    if promised is None:
        return "Nothing is promised: plain quantiles carry no guarantee."
    return GUARANTEES[guarantee].promise.format(target=percent(promised))


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)


def describe_dataset(dataset: "Dataset") -> str:
    summary = dataset.summary()
    counts = sorted(zip(summary["positives"], dataset.vocabulary.names, strict=True), key=lambda pair: -pair[0])
    groups = f" in {summary['groups']:,} groups" if summary["groups"] else ""
    lines = [
        f"{dataset.name}: {summary['rows']:,} rows{groups}, {summary['features']:,} features, {len(counts):,} labels.",
        f"A row has {summary['labels_per_row']:.2f} labels on average; {summary['rows_without_labels']:,} have none.",
        *dataset.notes,
        "",
        "Positives  Label",
        *(f"{count:>9,}  {name}" for count, name in counts[:MOST_LABELS]),
    ]
    if len(counts) > MOST_LABELS:
        lines.append(f"and {len(counts) - MOST_LABELS:,} rarer labels; --json lists them all.")
    return "\n".join(map(printable, lines))


def describe_report(report: dict[str, Any]) -> str:
    errors = report.get("standard_errors", {})
    lines = [
        f"{report['run']}: {report['aggregator']} of {', '.join(report['members'])}.",
        f"Guarantee {report['guarantee']}, alpha {report['alpha']:g}. {promise(report['guarantee'], report['promised'])}",
    ]
    if report["critical"]:
        lines.append(f"{len(report['critical'])} critical label(s) also keep a per-label guarantee of their own.")
    if report["resplits"]:
        lines.append(f"Means and standard errors over {report['resplits']:,} calibration/test splits:")
    else:
        low, high = report["interval"]
        outcome = "as expected" if report["kept"] else "lower than chance explains"
        lines.append(
            f"{TITLES[report['promised_metric']]} on {report['test_rows']:,} test rows is "
            f"{report[report['promised_metric']]:.1%} (95% interval {low:.1%} to {high:.1%}), {outcome}."
        )
    lines.append("")
    for name, title in TITLES.items():
        if not math.isnan(report.get(name, math.nan)):
            error = "" if math.isnan(errors.get(name, math.nan)) else f" ± {errors[name]:.3f}"
            lines.append(f"  {title:<24}{report[name]:>7.3f}{error}")
    if report["cannot_rule_out"]:
        lines += [
            "",
            f"{report['cannot_rule_out']:.4g} label(s) cannot be ruled out and are in every set: "
            f"that takes {examples_needed(report['alpha']):,} calibration examples.",
        ]
    return "\n".join(map(printable, lines))
