"""A one-page model facts sheet for clinicians, after Sendak et al., 2020."""

import numpy as np

from ecp.documents.page import Section, render
from ecp.models.backbones import backbone
from ecp.runs.frequencies import FEWEST, frequencies
from ecp.runs.prediction import NOTICE
from ecp.runs.predictor import Predictor
from ecp.runs.text import percent, promise, share

MOST_ROWS = 16


def facts(predictor: Predictor, alpha: float) -> list[Section]:
    vocabulary, settings, about, figures = (
        predictor.vocabulary,
        predictor.default,
        predictor.about,
        predictor.arrays["figures"](),
    )
    at, (_, calibrated, tested) = figures["alphas"].tolist().index(alpha), about["counts"]
    unassessed = predictor.cannot_rule_out(alpha)
    findings = np.isin(vocabulary.ids, vocabulary.findings)
    order = np.lexsort((-figures["examples"], ~findings))
    known = [
        (label, found) for label in order if not unassessed[label] and (found := frequencies(predictor, label, alpha))
    ]
    rows = [
        (
            vocabulary.names[label],
            f.examples,
            f"{share(f.sensitivity)} ({f.low:.0%} to {f.high:.0%})",
            share(f.false_alarms),
            share(f.precision),
        )
        for label, f in known[:MOST_ROWS]
    ]
    encoders = ", ".join(f"{spec.title} ({spec.licence})" for spec in map(backbone, predictor.encoders))
    own = (
        f" Each of {len(settings.critical):,} critical labels, the findings, is also promised on its own."
        if findings.any()
        else f" {len(settings.critical):,} critical labels are each also promised on their own."
    )
    rate = predictor.false_alarm_rate
    return [
        Section(
            "What it does",
            [
                f"For each case it gives a shortlist from {len(vocabulary.ids):,} labels, "
                "meant to hold the true ones. It is for "
                "research and teaching. It makes no diagnosis, and must not guide anyone's care."
            ],
        ),
        Section(
            "What it promises",
            [
                promise(settings.guarantee, 1 - alpha) + own * bool(settings.critical),
                (
                    "That is an average over cases like those it was calibrated on. "
                    "It says nothing certain of one patient."
                ),
            ],
        ),
        Section(
            "How it did on test cases",
            [
                f"Of a case's true labels, {share(figures['case_coverage'][at])} were on its list; "
                "averaged over labels, "
                f"{share(figures['label_coverage'][at])}. A list held {figures['set_size'][at]:.1f} labels, "
                f"of which {unassessed.sum():,} are on "
                "every list as not assessed. The table leaves those out, "
                f"and labels with fewer than {FEWEST} test cases."
            ],
            ("Label", "Test cases", "Found when present (95% interval)", "Listed when absent", "Right when listed"),
            rows,
        ),
        Section(
            "Warnings",
            [
                (
                    f"{(unassessed & findings).sum():,} of its {findings.sum():,} findings had too few examples ever "
                    "to be ruled out. "
                )
                * bool((unassessed & findings).any())
                + "It knows nothing outside its labels, and an empty list does not mean normal.",
                "Another hospital, scanner or population can break the promise unnoticed. "
                + (
                    (
                        f"It flags inputs unlike its own, and {percent(rate)} of familiar ones by mistake, "
                        "but misses subtle differences. "
                    )
                    if rate
                    else ""
                )
                + "How often a listed label is right depends on how common it is where you work.",
            ],
        ),
        Section(
            "How it was made",
            [
                f"{', '.join(predictor.titles)}; combined by {settings.aggregator}."
                + f" Pretrained encoders: {encoders}." * bool(encoders),
                (
                    f"Trained on {about['training_rows']:,} cases, "
                    if "training_rows" in about
                    else "Trained elsewhere, "
                )
                + f"calibrated on {calibrated:,} and tested on {tested:,} others"
                + (
                    ", split by patient or group. "
                    if about["grouped"]
                    else ". Cases had no patient ids, so one patient may be on both sides. "
                )
                + (about.get("credit") or f"Data: {about['data']}."),
            ],
        ),
    ]


def facts_sheet(predictor: Predictor, alpha: float) -> str:
    return render(f"Model facts: {predictor.name}", NOTICE, facts(predictor, alpha))
