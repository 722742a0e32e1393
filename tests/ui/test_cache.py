import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from ecp.inference.predictor import for_export
from ecp.ui import cache, memory
from tests import simulated


@pytest.fixture(autouse=True)
def empty_cache():
    memory.results.clear()


def test_a_forgotten_evaluation_that_a_past_drawing_holds_is_freed_before_the_next_is_made(monkeypatch):
    run = simulated.run()
    drawing = {"evaluation": cache.evaluation(run, run.default)}
    drawing["itself"], old = drawing, weakref.ref(drawing["evaluation"])
    monkeypatch.setattr(memory, "BUDGET", memory.SMALLEST)
    monkeypatch.setattr(memory, "WORTH_COLLECTING", 0)
    gc.disable()
    try:
        del drawing
        cache.evaluation(run, replace(run.default, aggregator="vote"))
    finally:
        gc.enable()
    assert old() is None


@pytest.mark.parametrize("all_fit", [True, False])
def test_compared_methods_are_remembered_only_where_they_all_fit(monkeypatch, all_fit):
    run = simulated.run()
    other = replace(run.default, aggregator="vote")
    monkeypatch.setattr(cache, "MANY_METHODS", 15 if all_fit else 10**9)
    cache.comparison(run, other, run.default, 0.1, 1)
    assert (run.uid, run.default) in memory.results
    assert ((run.uid, other) in memory.results) == all_fit


def test_the_exported_predictors_of_two_alphas_share_a_calibration_and_equal_fresh_ones():
    run = simulated.run()
    settings, scores = replace(run.default, aggregator="stack", false_alarms=0.1), np.array(run.scores)
    first, moved = (cache.exported(run, settings, alpha, False) for alpha in (0.1, 0.3))
    fresh = for_export(run, settings, 0.3)
    assert moved.calibration is first.calibration
    assert moved.predict(scores).records() == fresh.predict(scores).records() != first.predict(scores).records()
    assert moved.error_figures().describe(0.3) == fresh.error_figures().describe(0.3)
