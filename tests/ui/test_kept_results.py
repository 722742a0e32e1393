import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ecp.evaluation import ablations
from ecp.evaluation.comparison import compared
from ecp.evaluation.evaluation import TunedEnsemble
from ecp.evaluation.methods import Curve
from ecp.store import folders, kept_results
from ecp.store.run_files import save_run
from ecp.ui import cache, memory
from tests import simulated

UID, OTHER = "a" * 32, "b" * 32


def test_results_outlast_a_restart_unchanged(monkeypatch):
    run = replace(simulated.run(), uid=UID)
    mine, other = run.default, replace(run.default, aggregator="thesis-vote", plain=True)

    def visit():
        memory.results.clear()
        compares = cache.comparison(run, other, mine, 0.1, 3)
        return cache.curve(run, other), compares, cache.ablation(run, mine, 0.1), cache.voting(run, other, 0.1)

    measured = visit()[2]
    evaluation = cache.evaluation(run, other)
    expected = compared(evaluation, cache.evaluation(run, mine), 0.1, 3)
    votes = ablations.voting(evaluation, cache.voters(run, other), 0.1)
    monkeypatch.setattr(TunedEnsemble, "__init__", lambda *_: pytest.fail("evaluated again"))
    curve, comparison, ablation, voting = visit()
    np.testing.assert_equal(vars(curve), vars(Curve.of(evaluation)))
    np.testing.assert_equal(ablation, measured)
    np.testing.assert_equal(voting.q_statistics, votes.q_statistics)
    pd.testing.assert_frame_equal(voting.table, votes.table)
    assert comparison == expected


def test_other_settings_runs_or_code_never_get_a_kept_result(monkeypatch, home):
    run = replace(simulated.run(), uid=UID)
    memory.results.clear()
    cache.curve(run, run.default)
    cache.curve(run, replace(run.default, confidence=0.9))
    cache.curve(replace(run, uid=OTHER), run.default)
    monkeypatch.setattr(cache, "CODE_VERSION", "newer")
    memory.results.clear()
    cache.curve(run, run.default)
    assert len(list(home.glob("results/*/*.json"))) == 4


@pytest.mark.parametrize("damage", [lambda text: text.replace("12345", "12346"), lambda text: text[:9], lambda _: "[]"])
def test_a_damaged_result_is_worked_out_again(home, damage):
    kept_results.kept(UID, "key", lambda: {"value": 12345})
    (path,) = home.glob("results/*/*.json")
    path.write_text(damage(path.read_text()))
    assert kept_results.kept(UID, "key", lambda: {"value": 7}) == {"value": 7}
    assert kept_results.kept(UID, "key", pytest.fail) == {"value": 7}


def test_a_home_that_cannot_be_written_only_keeps_nothing(home):
    home.write_text("a file, so that no folder can be made here")
    assert kept_results.kept(UID, "key", lambda: {"value": 1}) == {"value": 1}
    kept_results.forget_all_but(())
    assert home.is_file()


def test_kept_results_stay_within_their_budget(home, monkeypatch):
    monkeypatch.setattr(kept_results, "BUDGET", 1000)
    for key in range(10):
        kept_results.kept(UID, key, lambda: {"value": "x" * 300})
    assert 500 < sum(path.stat().st_size for path in home.glob("results/*/*")) <= 1000


def test_results_go_when_their_run_has_gone(home):
    for name in ("stays", "goes"):
        save_run(simulated.run(), folders.named(name))
    stays, goes = (cache.run_at(folders.named(name)) for name in ("stays", "goes"))
    for run in (stays, goes):
        cache.curve(run, run.default)
    (home / "results" / "notes").mkdir()
    shutil.rmtree(folders.named("goes"))
    cache._opened.cache_clear()
    cache.run_at(folders.named("stays"))
    assert {path.name for path in (home / "results").iterdir()} == {stays.uid, "notes"}
    folders.delete("stays")
    assert {path.name for path in (home / "results").iterdir()} == {"notes"}
