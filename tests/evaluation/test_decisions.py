"""Confidence, strata, ruling in and triage in evaluations: their figures, and the error rates of their verdicts."""

import json
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ecp.cli.options import ensemble_options
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.answers import Answers
from ecp.conformal.strata import Strata
from ecp.conformal.truth import Truth
from ecp.evaluation import case_tables, stability
from ecp.evaluation.evaluation import TunedEnsemble
from ecp.evaluation.held_out import CombinedScores
from ecp.evaluation.label_tables import label_table
from ecp.evaluation.subgroups import columns_that_fall_short, coverage_by_subgroup, labels_by_subgroup, subgroups
from ecp.evaluation.summary import describe_report, evaluate_run
from ecp.evaluation.verdicts import expected_bands, headline
from ecp.metrics.decisions import decision_rates
from ecp.metrics.sets import SetOutcomes
from ecp.metrics.shortfall import SHORT
from ecp.reports.commands import reproduction
from ecp.reports.exports import to_json
from ecp.reports.report import html_report
from ecp.ui import cache
from tests import simulated
from tests.evaluation.test_error_rates import ALPHA, TIMES, assert_mostly, assert_rare, evaluated, fresh_run

EVERYTHING = {"confidence": 0.9, "within": "site", "false_alarms": 0.1, "clear": 0.1}


def with_sites(run, seed=0):
    """Each row is at one of two unequal sites, so a group can be at both."""
    sites = np.random.default_rng(seed).choice(["large", "small"], len(run.ids), p=[0.7, 0.3])
    return replace(run, metadata={"site": sites.tolist()})


def rescored(run, cells, change):
    return replace(run, scores=[np.where(cells, change(scores), scores) for scores in run.scores])


def in_test_part(run):
    return (np.arange(len(run.ids)) >= sum(run.counts[:2]))[:, None]


def verdict_of(evaluation, name):
    return next(figure.verdict for figure in evaluation.decision_verdicts.figures if figure.name == name)


def test_a_patient_counts_once_in_each_rate():
    labels = np.array([[1], [1], [1], [0], [1], [0]], bool)
    ruled_in = np.array([[1], [1], [1], [1], [0], [0]], bool)
    answers = Answers(ruled_in, labels & False, np.ones(1, bool), ruled_in, ~ruled_in[:, 0])
    found = decision_rates(answers, Truth(labels, np.array([0, 0, 0, 0, 1, 2])), np.ones(1, bool)).metrics
    assert list(found.values()) == pytest.approx([1 / 2, 1 / 2, 3 / 4, 2 / 3, 1 / 2, 1 / 2])


def test_a_patient_in_two_strata_is_one_unit_in_each():
    truth = Truth(np.ones((3, 1), bool), np.array([0, 0, 1]), Strata.of(["a", "b", "a"]))
    assert SetOutcomes.of(np.array([[0], [1], [1]], bool), truth).metric("label_coverage") == pytest.approx(2 / 3)


@pytest.mark.parametrize("aggregator", AGGREGATORS)
def test_sets_curves_and_cases_hold_their_ruled_in_labels(aggregator):
    run = with_sites(fresh_run(0, (200, 200), group_size=2))
    settings = replace(run.default, aggregator=aggregator, **EVERYTHING | {"false_alarms": 0.4})
    evaluation = TunedEnsemble(run, settings).evaluate([0.1, 0.5])
    answers = evaluation.answers(0.5)
    assert (answers.ruled_in & ~evaluation.model.sets_combined(evaluation.combined, 0.5, evaluation.truth.strata)).any()
    assert (evaluation.sets(0.5) >= answers.ruled_in).all()
    assert (evaluation.curve.outcomes[1].sizes == answers.sets.sum(axis=1)).all()
    assert not (answers.cleared & answers.ruled_in.any(axis=1)).any()
    assert (case_tables.case_table(evaluation, 0.5, 7).sort_index().answer == answers.words(7)).all()


def test_only_a_promised_label_is_called_ruled_out():
    evaluation = evaluated(fresh_run(0), "per-case", critical=(("label 0", None),))
    cases = pd.concat(case_tables.case_table(evaluation, ALPHA, row) for row in range(30))
    assert (
        set(cases.label[cases.answer == "ruled out"]) == set(cases.label[cases.outcome == "Ruled out"]) == {"label 0"}
    )


def test_impossible_requests_say_so_everywhere():
    run = with_sites(fresh_run(0, (60, 60)))
    settings = replace(run.default, confidence=0.95, within="site", precision=0.99, clear=0.01)
    for resplits in (None, 2):
        report = json.loads(to_json(found := evaluate_run(run, settings, resplits=resplits)))
        assert (report["cleared"], report["cleared_abnormal"], report["rule_in_sensitivity"]) == (0, None, 0)
        assert "takes 299 abnormal calibration cases" in describe_report(found)
        assert "reach a precision of 99%" in describe_report(found)
    evaluation = TunedEnsemble(run, settings).evaluate([ALPHA])
    assert "takes 299 abnormal calibration cases" in html_report(evaluation, ALPHA)
    labels, rows = label_table(evaluation, ALPHA).sort_index(), evaluation.calibration_rows
    small = run.labels[rows][np.array(run.metadata["site"])[rows] == "small"]
    assert (labels.examples_needed == 29).all()
    assert (labels.calibration_examples == small.sum(axis=0)).all()


@pytest.mark.parametrize("option", [*EVERYTHING.items(), ("precision", 0.8), ("critical_apart", True)], ids=str)
def test_a_form_of_the_thesis_refuses_a_promise_that_it_cannot_keep(option):
    with pytest.raises(ValueError, match="takes only per-label"):
        ensemble_options(aggregator="thesis-vote", **dict([option]))(with_sites(fresh_run(0)))


def test_the_reproducing_command_carries_every_promise():
    run = fresh_run(0)
    run = replace(run, default=replace(run.default, guarantee="per-case", critical=(("label 0", None),)))
    run = replace(run, default=replace(run.default, critical_apart=True))
    words = shlex.split(reproduction(run, replace(run.default, critical_apart=False, **EVERYTHING), ALPHA)[-1])
    assert {"--confidence=0.9", "--within=site", "--false-alarms=0.1", "--clear=0.1"} <= set(words)
    assert "--guarantee=per-case" in words
    assert "--critical-apart" not in words


def test_another_promise_neither_tunes_nor_combines_the_members_again(monkeypatch):
    run = with_sites(simulated.run())
    first = cache.evaluation(run, run.default)
    monkeypatch.setattr(CombinedScores, "__init__", lambda *_: pytest.fail("tuned again"))
    other = cache.evaluation(run, replace(run.default, **EVERYTHING))
    monkeypatch.undo()
    assert other.tuned.shared is first.tuned.shared
    assert other.metrics(ALPHA) == pytest.approx(
        TunedEnsemble(run, other.settings).evaluate().metrics(ALPHA), nan_ok=True
    )


@pytest.mark.parametrize(
    ("guarantee", "changes"),
    [
        ("per-label", {"confidence": 0.8}),
        ("per-label", {"within": "site"}),
        ("per-case", {"within": "site"}),
        ("per-case", {"critical": (("label 0", None),), "critical_apart": True}),
    ],
    ids=["confidence", "labels within", "cases within", "apart"],
)
def test_kept_promises_of_other_kinds_are_rarely_short_or_outside_their_band(guarantee, changes):
    alarms, outside = [], []
    for seed in range(100 * TIMES):
        evaluation = evaluated(with_sites(fresh_run(seed, (200, 300), group_size=2), seed), guarantee, **changes)
        verdict, (low, high) = evaluation.verdict(ALPHA), expected_bands(evaluation)[0]
        alarms.append(not verdict.kept)
        outside.append(not low < verdict.achieved.value <= high + 1e-9)
    assert_rare("headline", alarms)
    assert_rare("band", outside)


def test_a_stratum_that_falls_short_is_named():
    run = with_sites(fresh_run(0, (800, 800)))
    small = (np.array(run.metadata["site"]) == "small")[:, None]
    run = rescored(run, small & in_test_part(run), lambda scores: scores * 0.7)
    assert "short where site is 'small'" in headline(evaluated(run, "per-case", within="site"), ALPHA)


def test_the_law_of_a_label_follows_the_confidence_and_is_withheld_for_strata():
    run, edges = with_sites(fresh_run(0, (400, 400))), np.linspace(0.5, 1 + 1e-9, 501)
    evaluation = evaluated(run, "per-label", confidence=0.95)
    splits = [stability.Resplit.of(evaluation, ALPHA, number) for number in range(1, 201)]
    at_most = np.cumsum(stability.law(evaluation, splits, 0, ALPHA, edges))
    low, high = edges[at_most.searchsorted(0.05)], edges[at_most.searchsorted(0.95) + 1]
    assert_rare("law", [not low <= value <= high for value in stability.coverages(splits, 0)], 0.1)
    assert stability.law(evaluated(run, "per-label", within="site"), splits, 0, ALPHA, edges) is None


@pytest.mark.parametrize("group_size", [1, 3])
def test_kept_promises_of_ruling_in_and_triage_are_rarely_short(group_size):
    short = {"rule_in_false_alarms": [], "cleared_missed": [], "rule_in_precision": []}
    for seed in range(100 * TIMES):
        run = fresh_run(seed, (200, 300), group_size=group_size)
        by_rate = evaluated(run, "per-label", false_alarms=0.1, clear=0.1)
        for name, alarms in short.items():
            evaluation = evaluated(run, "per-label", precision=0.7) if name == "rule_in_precision" else by_rate
            alarms.append(verdict_of(evaluation, name) == SHORT)
    for name, alarms in short.items():
        assert_rare(name, alarms)


def test_broken_promises_of_ruling_in_and_triage_are_found():
    found = []
    for seed in range(20 * TIMES):
        run = fresh_run(seed, (400, 400))
        raised, lowered = (rescored(run, in_test_part(run), change) for change in (np.sqrt, np.square))
        found += [
            verdict_of(evaluated(raised, "per-label", false_alarms=0.1), "rule_in_false_alarms") == SHORT,
            verdict_of(evaluated(raised, "per-label", precision=0.8), "rule_in_precision") == SHORT,
            verdict_of(evaluated(lowered, "per-label", clear=0.1), "cleared_missed") == SHORT,
        ]
    assert_mostly("broken", found)


@pytest.mark.parametrize("group_size", [1, 3])
def test_intervals_of_ruling_in_and_triage_hold_the_rates_of_their_thresholds(group_size):
    population = evaluated(fresh_run(0, (200, 30_000), group_size=group_size), "per-label", false_alarms=0.1, clear=0.1)
    answers, misses = population.answers(ALPHA), {name: [] for name in population.decisions.metrics}
    for rows in np.split(np.arange(len(answers.sets)), 150):
        sample = replace(answers, ruled_in=answers.ruled_in[rows], cleared=answers.cleared[rows])
        for name, rate in decision_rates(sample, population.truth.take(rows), np.ones(4, bool)).rates.items():
            misses[name].append(not rate.interval[0] <= population.decisions.metrics[name] <= rate.interval[1])
    for name, missed in misses.items():
        assert_rare(name, missed)


def flagged_columns(evaluation):
    columns = {"site": subgroups(evaluation.run)["site"]}
    return coverage_by_subgroup(evaluation, ALPHA, columns), labels_by_subgroup(evaluation, ALPHA, columns)


@pytest.mark.parametrize("within", [None, "site"])
@pytest.mark.parametrize("guarantee", ["per-label", "per-case"])
def test_alike_sites_are_rarely_told_apart(guarantee, within):
    runs = (with_sites(fresh_run(seed, (200, 300), group_size=2), seed) for seed in range(60 * TIMES))
    tables = (flagged_columns(evaluated(run, guarantee, within=within)) for run in runs)
    assert_rare("sites", [bool(columns_that_fall_short(*found)) for found in tables])


def test_a_site_that_is_covered_less_is_found_and_strata_mend_it():
    lower, label_short, left = [], [], []
    for seed in range(20 * TIMES):
        run = with_sites(fresh_run(seed, (800, 800)), seed)
        run = rescored(run, (np.array(run.metadata["site"]) == "small")[:, None], lambda scores: scores / 2)
        by_subgroup, by_label = flagged_columns(evaluated(run, "per-label"))
        lower.append(by_subgroup.subgroup[by_subgroup.lower].tolist() == ["small"])
        label_short.append(set(by_label.subgroup[by_label.short]) == {"small"})
        left.append(bool(columns_that_fall_short(*flagged_columns(evaluated(run, "per-label", within="site")))))
    assert_mostly("lower", lower)
    assert_mostly("a label", label_short)
    assert_rare("within", left)
