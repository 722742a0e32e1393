"""Every interval, test and verdict, simulated under its null and against a real effect.

A count of errors passes while Binomial(runs, promised rate) would reach it once in 1,000 times. ECP_SIMULATIONS
multiplies the number of runs, and `pytest -s` prints each rate.
"""

import os
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import betabinom, binom

from ecp.conformal.guarantees import GUARANTEES
from ecp.evaluation import resampling, stability
from ecp.evaluation.comparison import clear_differences, compared
from ecp.evaluation.evaluation import TunedEnsemble
from ecp.evaluation.label_tables import label_table
from ecp.evaluation.subgroups import coverage_by_subgroup, shift_table
from ecp.evaluation.verdicts import expected_bands
from ecp.metrics.rates import exact_interval, weighted_rate
from ecp.metrics.reliability import observed_rates
from ecp.metrics.shortfall import AS_EXPECTED, SHORT, holm, shortfall_chance
from ecp.thesis import study
from tests import simulated

ALPHA = 0.1
TIMES = int(os.environ.get("ECP_SIMULATIONS", "1"))
DESIGNS = {
    "rows": {"units": (150, 400)},
    "few groups": {"units": (40, 40), "group_size": 3},
    "rare labels": {"units": (300, 300), "prevalence": tuple(np.geomspace(0.4, 0.01, 12))},
}
every_guarantee = pytest.mark.parametrize("guarantee", GUARANTEES)
every_design = pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
fresh_run = lru_cache(maxsize=600)(simulated.fresh_run)
"""Every guarantee is simulated on the same runs, so each run is drawn once."""


def evaluated(run, guarantee, **changes):
    return TunedEnsemble(run, replace(run.default, guarantee=guarantee, **changes)).evaluate([ALPHA])


def evaluations(runs, guarantee, **design):
    return (evaluated(fresh_run(seed, **design), guarantee) for seed in range(runs * TIMES))


def assert_rare(what, errors, rate=0.05):
    print(f"\n{what}: {sum(errors)} of {len(errors)}")
    assert sum(errors) <= binom.isf(0.001, len(errors), rate), what


def assert_mostly(what, found, power=0.9):
    print(f"\n{what}: {sum(found)} of {len(found)}")
    assert sum(found) >= binom.ppf(0.001, len(found), power), what


def random_sites(run, seed, shares):
    sites = np.random.default_rng(seed).choice(len(shares), run.truth.units.max() + 1, p=shares / np.sum(shares))
    return pd.Categorical(sites[run.truth.units])


@every_design
@every_guarantee
def test_a_kept_promise_is_rarely_short_or_outside_its_band(guarantee, design):
    alarms, outside = [], []
    for evaluation in evaluations(150, guarantee, **design):
        verdict, (low, high) = evaluation.verdict(ALPHA), expected_bands(evaluation)[0]
        assert verdict.short_overall == (verdict.achieved.value <= low + 1e-9)
        alarms.append(verdict.status == SHORT)
        outside.append(not low < verdict.achieved.value <= high + 1e-9)
    assert_rare("headline", alarms)
    assert_rare("band", outside)


@pytest.mark.parametrize(
    "changes",
    [
        {"guarantee": "per-case", "critical": (("label 0", 0.05), ("label 3", None))},
        {"guarantee": "per-label", "aggregator": "thesis-vote", "size": 1},
    ],
    ids=["critical labels", "a vote's bound"],
)
def test_other_promises_of_labels_are_rarely_short(changes):
    verdicts = [evaluated(fresh_run(seed, (200, 400)), **changes).verdict(ALPHA) for seed in range(200 * TIMES)]
    assert_rare("headline", [not verdict.kept for verdict in verdicts])


@every_guarantee
def test_a_real_shortfall_is_short_and_a_kept_promise_as_expected(guarantee):
    shifted = evaluations(30, guarantee, units=(400, 400), harder=0.7)
    assert_mostly("shortfall found", [evaluation.verdict(ALPHA).status == SHORT for evaluation in shifted])
    alike = evaluations(30, guarantee, units=(400, 400))
    assert_mostly("as expected", [evaluation.verdict(ALPHA).status == AS_EXPECTED for evaluation in alike])


def test_one_short_label_is_found_and_named_by_the_headline():
    found = evaluations(30, "per-label", units=(400, 400), prevalence=(0.3,) * 12, harder=(1.2,) + (0,) * 11)
    assert_mostly("label found", ["label 0" in evaluation.verdict(ALPHA).short_labels for evaluation in found])


@every_design
def test_a_label_s_interval_covers_and_a_serious_shortfall_is_rarely_as_expected(design):
    misses, reassured = [], []
    many = fresh_run(10**6, **design | {"units": (1, 20_000)}, harder=0.5)
    scores, labels, fresh = np.mean(many.scores, axis=0), many.labels, slice(sum(many.counts[:2]), None)
    true_scores = scores[fresh, 1][labels[fresh, 1]]
    for evaluation in evaluations(150, "per-label", **design, harder=0.5):
        row = label_table(evaluation, ALPHA).loc[1]
        true = np.mean(true_scores >= evaluation.model.thresholds(ALPHA)[1])
        misses.append(not row.low <= true <= row.high)
        reassured.append(true < 0.8 and row.status == AS_EXPECTED)
    assert_rare("label interval", misses)
    assert_rare("false reassurance", reassured, 0.025)


@every_design
@every_guarantee
def test_a_method_s_intervals_cover_its_mean_over_calibration_and_test_cases(guarantee, design):
    metrics = list(
        dict.fromkeys([GUARANTEES[guarantee].metric, "label_coverage", "case_coverage", "set_size", "macro_f1"])
    )
    many = list(evaluations(200, guarantee, **design))
    means = {metric: np.mean([one.outcomes(ALPHA).metric(metric) for one in many]) for metric in metrics}
    found = [{m: one.interval(ALPHA, m) for m in metrics} for one in many[: 40 * TIMES]]
    for metric, mean in means.items():
        assert_rare(f"interval of {metric}", [not one[metric][0] <= mean <= one[metric][1] for one in found])


def test_measuring_draws_on_a_sample_of_test_rows_narrows_no_interval(monkeypatch):
    def widths():
        metrics, found = ("label_coverage", "set_size", "macro_f1"), evaluations(60, "per-label", units=(300, 3000))
        return np.array([[np.ptp(evaluation.interval(ALPHA, metric)) for metric in metrics] for evaluation in found])

    whole = widths()
    monkeypatch.setattr(resampling, "TEST_CELLS", 400)
    ratios = widths().mean(axis=0) / whole.mean(axis=0)
    assert all(0.95 < ratio < 1.6 for ratio in ratios)


def clearly_differ(run, guarantee):
    mine, *others = (evaluated(run, guarantee, models=(model,), size=1) for model in run.titles)
    return clear_differences([compared(other, mine, ALPHA, len(others)) for other in others])


@every_design
@every_guarantee
def test_equal_methods_rarely_differ_clearly(guarantee, design):
    found = [clearly_differ(fresh_run(seed, members=3, **design), guarantee) for seed in range(30 * TIMES)]
    assert_rare("clear difference", list(map(any, found)))


def test_none_of_many_equal_methods_stands_out():
    found = [clearly_differ(fresh_run(seed, (300, 300), members=13), "per-case") for seed in range(15 * TIMES)]
    assert_rare("clear difference among 12", list(map(any, found)))


@every_guarantee
def test_a_worse_method_has_clearly_longer_sets(guarantee):
    found = []
    for seed in range(12 * TIMES):
        run = fresh_run(seed, (600, 600))
        noisy = run.scores[1] * np.random.default_rng(seed).random(run.labels.shape, np.float32)
        found.append(clearly_differ(replace(run, scores=[run.scores[0], noisy]), guarantee) == (0, 1))
    assert_mostly("difference found", found)


@every_design
@every_guarantee
def test_random_subgroups_rarely_fall_short(guarantee, design):
    subgroups, shifts = [], []
    for seed, evaluation in enumerate(evaluations(40, guarantee, **design)):
        ten = random_sites(evaluation.run, seed, np.geomspace(1, 0.02, 10))
        subgroups.append(coverage_by_subgroup(evaluation, ALPHA, {"site": ten}).short.any())
        shifts.append(
            shift_table(evaluation, ALPHA, random_sites(evaluation.run, seed, np.array([12, 5, 1]))).short.any()
        )
    assert_rare("subgroups", subgroups)
    assert_rare("shift table", shifts)


@every_guarantee
def test_a_subgroup_that_is_really_covered_less_is_found(guarantee):
    subgroups, shifts = [], []
    for seed in range(15 * TIMES):
        run = fresh_run(seed, (800, 800))
        sites = random_sites(run, seed, np.array([1, 6]))
        dimmed = [np.where((sites == 0)[:, None], scores / 2, scores) for scores in run.scores]
        evaluation = evaluated(replace(run, scores=dimmed), guarantee)
        subgroups.append(coverage_by_subgroup(evaluation, ALPHA, {"site": sites}).set_index("subgroup").short[0])
        shifts.append(shift_table(evaluation, ALPHA, sites).set_index(["calibrated_on", "tested_on"]).short[1, 0])
    assert_mostly("subgroup found", subgroups)
    assert_mostly("shift found", shifts)


@pytest.mark.parametrize("count", [1, 2, 5, 17, 100])
def test_the_exact_interval_covers_every_rate(count):
    hits, rates = np.arange(count + 1), np.linspace(0.001, 0.999, 500)[:, None]
    low, high = exact_interval(hits / count, count)
    assert (binom.pmf(hits, count, rates) * ((low <= rates) & (rates <= high))).sum(axis=1).min() >= 0.95


@pytest.mark.parametrize("groups", [1, 3, 10, 60])
@pytest.mark.parametrize("alike", [0.1, 1, 100], ids=["copies", "alike", "unrelated"])
def test_a_rate_s_interval_covers_with_unequal_groups(groups, alike):
    random, misses = np.random.default_rng(0), []
    for _ in range(400 * TIMES):
        units = np.repeat(np.arange(groups), random.integers(1, 20, groups))
        hits = random.random(len(units)) < random.beta(0.9 * alike, 0.1 * alike, groups)[units]
        low, high = weighted_rate(hits, np.ones(len(units)), units).interval
        misses.append(not low <= 0.9 <= high)
    assert_rare("grouped rate", misses)


def test_reliability_bars_cover_where_a_group_s_rows_share_their_labels():
    random, misses, units = np.random.default_rng(0), [], np.arange(60).repeat(5)
    for _ in range(200 * TIMES):
        scores = random.choice([0.15, 0.75], (60, 3))
        labels = random.random((60, 1)) < scores
        low, high = observed_rates(scores[units], labels[units], units)[7].interval
        assert high - low < 0.4
        misses.append(not low <= 0.75 <= high)
    assert_rare("reliability bar", misses)


def test_a_shortfall_s_chance_is_the_beta_binomial_tail():
    misses = np.arange(21)
    assert shortfall_chance(1 - misses / 20, 20, 29, 3 / 30) == pytest.approx(
        betabinom.sf(misses - 1, 20, 3, 27), abs=1e-9
    )


def test_holm_rarely_flags_a_true_null_and_steps_down():
    chances = np.random.default_rng(0).random((2000 * TIMES, 20))
    assert_rare("Holm", [holm(row).any() for row in chances])
    assert holm(np.array([0.5, 0.02, 0.016])).tolist() == [False, True, True]


def test_the_study_s_wilcoxon_test_keeps_its_level_and_finds_a_gain():
    random = np.random.default_rng(0)

    def significant(gain):
        scores = random.normal([0.5, 0.5 + gain], 0.01, (10, 2))
        found = [{study.BASELINE: {"macro_f1": a}, "cp-lr": {"macro_f1": b}} for a, b in scores]
        rows = study.summarise(found, 1, 1)["recipes"]
        return next(row["wilcoxon_p"] for row in rows if row["recipe"] == "cp-lr") <= 0.05

    assert_rare("Wilcoxon", [significant(0) for _ in range(300 * TIMES)])
    assert_mostly("gain found", [significant(0.03) for _ in range(30 * TIMES)])


def law_and_splits(guarantee, label, **design):
    evaluation = evaluated(fresh_run(0, **design), guarantee)
    splits = [stability.Resplit.of(evaluation, ALPHA, number) for number in range(1, 401)]
    coverages = stability.coverages(splits, label)
    edges = np.linspace(0, 1 + 1e-9, 2001)
    return np.cumsum(stability.law(evaluation, splits, label, ALPHA, edges)), edges[1:], coverages


def test_a_label_s_coverage_over_splits_follows_its_law():
    law, ends, coverages = law_and_splits("per-label", 2, units=(150, 150))
    observed = (coverages[:, None] < ends).mean(axis=0)
    assert np.abs(observed - law).max() < np.sqrt(np.log(2 / 0.001) / (2 * len(coverages)))  # the DKW inequality


@pytest.mark.parametrize("group_size", [1, 3])
@every_guarantee
def test_the_overall_law_holds_nine_splits_in_ten_in_its_middle(guarantee, group_size):
    law, ends, coverages = law_and_splits(guarantee, None, units=(300, 300), group_size=group_size)
    low, high = ends[np.searchsorted(law, [0.05, 0.95])]
    assert_rare("outside the law's middle 90%", (coverages < low - ends[0]) | (coverages > high), 0.1)
    assert high - low < 2 * np.ptp(np.quantile(coverages, [0.05, 0.95]))


@pytest.mark.parametrize("group_size", [1, 3])
@every_guarantee
def test_the_cases_said_to_be_needed_are_enough(guarantee, group_size):
    design = {"group_size": group_size, "prevalence": (0.5, 0.3, 0.2)}
    need = stability.needs(evaluated(fresh_run(0, (2000, 1), **design), guarantee), None, ALPHA, 0.05)
    found = evaluations(60, guarantee, units=(need.cases, 4000), **design)
    assert_rare("needed cases", [one.outcomes(ALPHA).metric(one.metric) < 1 - ALPHA - 0.05 for one in found])
