from dataclasses import astuple, replace

import numpy as np
import pytest

from ecp.conformal import combined_on_demand
from ecp.conformal.aggregating import AggregatingModel
from ecp.conformal.aggregators import AGGREGATORS
from ecp.conformal.answers import Answers
from ecp.conformal.combined_on_demand import SetsFirst, combined_for_calibration
from ecp.conformal.ensemble import ConformalEnsemble
from ecp.conformal.guarantees import GUARANTEES, PerLabel
from ecp.conformal.rule_in import RuleIn
from ecp.conformal.stacking import sigmoid
from ecp.conformal.strata import Strata
from ecp.conformal.taken_rows import taken_rows, taken_truth
from ecp.conformal.threshold_counter import ThresholdCounter
from ecp.conformal.triage import Triage
from ecp.conformal.truth import Truth
from ecp.evaluation import resampling
from ecp.evaluation.case_tables import case_table
from ecp.evaluation.evaluation import TunedEnsemble
from ecp.evaluation.held_out import calibrated_decider
from ecp.evaluation.resampling import resampled
from ecp.metrics.decisions import decision_rates
from ecp.ui import cache
from tests import simulated


def test_moving_triage_calibrates_no_set_and_scores_no_case_again(monkeypatch):
    run = simulated.run()
    settings = replace(run.default, false_alarms=0.01, clear=0.05, split=2)
    first = cache.evaluation(run, settings)
    interval, cleared = first.interval(0.1, "set_size"), first.metrics(0.1)["cleared"]
    monkeypatch.setattr(ConformalEnsemble, "calibrate_combined", lambda *_: pytest.fail("calibrated again"))
    monkeypatch.setattr(Triage, "case_scores", lambda *_: pytest.fail("scored again"))
    moved = cache.evaluation(run, replace(settings, clear=0.3))
    assert moved.interval(0.1, "set_size") == interval
    assert moved.metrics(0.1)["cleared"] > cleared
    monkeypatch.undo()
    np.testing.assert_equal(moved.metrics(0.1), TunedEnsemble(run, moved.settings).evaluate().metrics(0.1))


def test_triage_from_kept_case_scores_clears_the_cases_that_triage_itself_does():
    run = simulated.run()
    evaluation = TunedEnsemble(run, replace(run.default, clear=0.2, split=3)).evaluate()
    triage = calibrated_decider(evaluation.tuned.triage, evaluation.calibration_scores, evaluation.calibration)
    assert np.array_equal(evaluation.answers(0.1).cleared, triage.predict_combined(evaluation.combined))


@pytest.mark.parametrize("common", [0, 3, 40])
def test_counting_repeated_thresholds_equals_comparing_with_each(common):
    random = np.random.default_rng(0)
    thresholds = random.choice([-np.inf, 0.2, 0.5, np.inf], (30, 40))
    thresholds[:, :common] = random.random((30, common)).round(2)
    scores = random.random((50, 40)).round(1)
    assert np.array_equal(ThresholdCounter(thresholds).count(scores), (scores >= thresholds[:, None]).sum(axis=0))


def scored_cases(random, count=400):
    truth = Truth(random.random((count, 5)) < [0, 0.01, 0.5, 0.97, 1])
    return (random.random((count, 5)) + truth.labels / 3).round(2).astype(np.float32), truth


@pytest.mark.parametrize("confidence", [None, 0.95])
@pytest.mark.parametrize("rate", [0.001, 0.05, 0.29, 0.9])
@pytest.mark.parametrize("groups", [None, 7, 99, 150])
def test_false_alarm_thresholds_are_those_of_the_per_label_table_on_the_negatives(rate, confidence, groups):
    random = np.random.default_rng(0)
    scores, truth = scored_cases(random, 399)
    truth = Truth(truth.labels, groups and random.permutation(399) % groups)
    promise = PerLabel({}, confidence)
    expected = -promise.thresholds(promise.table(-scores, Truth(~truth.labels, truth.groups)), rate)
    tuned = RuleIn(rate, confidence).tune_members([scores], truth)
    assert np.array_equal(tuned.calibrate_combined(scores, truth).thresholds, expected)


@pytest.mark.parametrize(
    ("promise", "rates", "group_size"),
    [
        ({"false_alarms": 0.05}, (0.001, 0.05, 0.3), 1),
        ({"false_alarms": 0.05}, (0.001, 0.05, 0.3), 3),
        ({"false_alarms": 0.05, "confidence": 0.95}, (0.05, 0.3), 1),
        ({"precision": 0.8}, (0.5, 0.7, 0.9), 1),
    ],
)
@pytest.mark.parametrize("within", [False, True])
def test_ruling_in_from_one_ranking_equals_calibrating_on_each_draw(promise, rates, group_size, within):
    random = np.random.default_rng(0)
    tuning_scores, tuning = scored_cases(random)
    scores, truth = scored_cases(random)
    groups = None if group_size == 1 else np.arange(400) // group_size
    truth = Truth(truth.labels, groups, Strata.of(random.integers(2, size=400)) if within else None)
    draws = [resampled(truth, random) for _ in range(5)]
    times = np.array([np.bincount(rows, minlength=400) for rows, _ in draws])
    tuned = RuleIn(**promise).tune_members([tuning_scores], tuning)
    for rate, models in zip(rates, tuned.calibrate_draws(scores, truth, rates, times), strict=True):
        alone = RuleIn(**promise | {next(iter(promise)): rate}).restored(tuned.state)
        for model, (rows, drawn) in zip(models, draws, strict=True):
            expected = calibrated_decider(alone, scores[rows], drawn).predict_combined(scores, truth.strata)
            assert np.array_equal(model.predict_combined(scores, truth.strata), expected)
    assert models[0].predict_combined(scores, truth.strata).any()


def test_a_draw_of_only_the_lowest_negatives_still_gets_its_threshold():
    scores, truth = np.arange(400.0)[:, None], Truth(np.zeros((400, 1), bool))
    times = np.r_[np.full(4, 100), np.zeros(396, int)][None]
    [[model]] = RuleIn().tune_members([scores], truth).calibrate_draws(scores, truth, [0.05], times)
    assert model.thresholds.tolist() == [3]


@pytest.mark.parametrize(("name", "first", "then"), [("false_alarms", 0.05, 0.2), ("precision", 0.8, 0.5)])
def test_moving_ruling_in_calibrates_nothing_again(monkeypatch, name, first, then):
    run = simulated.run()
    before = cache.evaluation(run, replace(run.default, **{name: first}))
    before.interval(0.1, "set_size")
    monkeypatch.setattr(AggregatingModel, "_calibrate_strata", lambda *_: pytest.fail("calibrated again"))
    moved = cache.evaluation(run, replace(run.default, **{name: then}))
    found = moved.interval(0.1, "set_size"), moved.metrics(0.1)
    monkeypatch.undo()
    alone = TunedEnsemble(run, moved.settings).evaluate()
    np.testing.assert_equal(found, (alone.interval(0.1, "set_size"), alone.metrics(0.1)))
    assert found[1]["rule_in_sensitivity"] > before.metrics(0.1)["rule_in_sensitivity"]


def long_tail(random, logits=False):
    """1,500 rows with 600 labels, from common to unseen, and three members. With `logits`, one is on another scale."""
    truth = Truth(random.random((1500, 600)) < random.permutation(0.5 / np.arange(1, 601) ** 1.3))
    odds = [random.normal(size=truth.labels.shape) + 3 * truth.labels - 3 for _ in range(3)]
    return [sigmoid(odds[0]), sigmoid(odds[1]), odds[2] if logits else sigmoid(odds[2])], truth


@pytest.mark.parametrize("aggregator", AGGREGATORS)
@pytest.mark.parametrize(("guarantee", "logits"), [("per-label", False), ("balanced", True)])
def test_true_cells_combined_alone_equal_those_of_the_whole(monkeypatch, aggregator, guarantee, logits):
    random = np.random.default_rng(0)
    model = ConformalEnsemble(aggregator, guarantee).tune_members(*long_tail(random, logits))
    members, truth = long_tail(random, logits)
    whole, on_demand = model.combine(members), combined_for_calibration(model, members, truth)
    with monkeypatch.context() as patch:
        patch.setattr(model, "combine", lambda *_: pytest.fail("combined whole"))
        assert np.array_equal(truth.true_scores(on_demand), truth.true_scores(whole))
        model.calibrate_combined(on_demand, truth)
        drawn = random.integers(1500, size=1500)
        model.calibrate_combined(taken_rows(on_demand, drawn), taken_truth(truth, drawn, None))
    rows, columns = np.arange(600), np.arange(600)
    assert np.array_equal(on_demand[rows, columns], whole[rows, columns])


@pytest.mark.parametrize("aggregator", ["vote", "weighted-vote"])
@pytest.mark.parametrize("scale", ["probabilities", "ties", "logits", "mixed"])
def test_a_vote_reaches_a_threshold_without_ranking_just_where_its_score_does(aggregator, scale):
    random = np.random.default_rng(0)

    def rows():
        members, truth = long_tail(random, scale == "mixed")
        changes = {"ties": lambda scores: scores.round(1), "logits": lambda scores: np.log(scores / (1 - scores))}
        return [changes.get(scale, np.asarray)(member).astype(np.float32) for member in members], truth

    model = ConformalEnsemble(aggregator).tune_members(*rows())
    members, _ = rows()
    whole, places = model.combine(members), model.state["aggregator.examples"] + 1
    whole_ranks = random.integers(places + 1) / places
    for thresholds in (whole[0], np.sort(whole, axis=0)[-3], whole_ranks, np.resize([-np.inf, 0, 1, np.inf], 600)):
        assert np.array_equal(SetsFirst(model, members).reaching(thresholds), whole >= thresholds)


def test_the_overview_of_a_vote_ranks_only_a_few_test_rows(monkeypatch):
    def overview():
        evaluation = TunedEnsemble(run, settings).evaluate()
        found = evaluation.sets(0.1), evaluation.interval(0.1, "set_size"), case_table(evaluation, 0.1, 3).to_dict()
        return evaluation, found

    run = simulated.run()
    settings = replace(run.default, aggregator="vote", critical=((run.vocabulary.ids[0], 0.3),))
    monkeypatch.setattr(resampling, "TEST_CELLS", 100)
    eager, expected = overview()
    monkeypatch.setattr(combined_on_demand, "FEW_CELLS", 100)
    with monkeypatch.context() as patch:
        patch.setattr(SetsFirst, "__array__", lambda *_, **__: pytest.fail("ranked every row"))
        lazy, found = overview()
    np.testing.assert_equal(found, expected)
    assert isinstance(lazy.tuned.shared.of(run.split()[1]), SetsFirst)
    assert np.array_equal(lazy.curve.metric("set_size"), eager.curve.metric("set_size"))


@pytest.mark.parametrize("aggregator", AGGREGATORS)
@pytest.mark.parametrize("guarantee", GUARANTEES)
def test_scores_shared_between_guarantees_give_the_sets_of_a_model_tuned_for_one(aggregator, guarantee):
    run = simulated.run()
    run = replace(run, scores=[np.log(member + 1e-6) for member in run.scores])
    settings = replace(run.default, aggregator=aggregator).under(guarantee)
    evaluation = TunedEnsemble(run, settings).evaluate()
    model = ConformalEnsemble(aggregator, guarantee).tune(run.scores_of(settings, run.tuning), run.labels[run.tuning])
    model.calibrate(run.scores_of(settings, evaluation.calibration_rows), evaluation.calibration.labels)
    assert np.array_equal(evaluation.sets(0.1), model.predict_sets(run.scores_of(settings, evaluation.rows)))


@pytest.mark.parametrize("group_size", [1, 3])
def test_a_curve_holds_the_metrics_of_the_sets_at_each_alpha(group_size):
    run = simulated.run(group_size=group_size)
    tuned, alphas = TunedEnsemble(run, run.default.under("balanced")), [0.01, 0.1, 0.4]
    curve = tuned.evaluate(alphas).curve
    for place, alpha in enumerate(alphas):
        expected = tuned.evaluate([alpha]).outcomes(alpha).metrics
        assert {name: curve.metric(name)[place] for name in expected} == pytest.approx(expected)


def test_rates_of_ruling_in_by_row_equal_those_of_groups_of_one_row():
    random = np.random.default_rng(0)
    scores, truth = scored_cases(random)
    answers = Answers(truth.labels, truth.labels, np.ones(5, bool), scores > [2, 0.9, 0.8, 0.5, 0.4])
    by_row, by_group = (
        decision_rates(answers, Truth(truth.labels, units), np.ones(5, bool)) for units in (None, truth.units)
    )
    for name, rate in by_group.rates.items():
        assert astuple(by_row.rates[name]) == pytest.approx(astuple(rate), rel=1e-4)
        assert getattr(by_row, name).values == pytest.approx(getattr(by_group, name).values, nan_ok=True)
        assert getattr(by_row, name).counts == pytest.approx(getattr(by_group, name).counts)
