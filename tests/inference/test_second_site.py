import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom

from ecp import check, open_predictor, open_run, recalibrate
from ecp.inference.predictor import for_export
from ecp.inference.recalibrating import too_few_examples
from ecp.paths import ROOT

LABELS = ["effusion", "nodule", "rare"]
FORMAT_1 = Path(__file__).parents[1] / "format1"


def site(rows, seed, signal=3.0):
    """Simulated scores and labels. A weaker signal lowers the scores of true labels."""
    rng = np.random.default_rng(seed)
    labels = rng.random((rows, 3)) < [0.4, 0.3, 0.04]
    index = pd.Index([f"s{seed}-{row}" for row in range(rows)], name="id")
    scores = pd.DataFrame(expit(signal * labels - 2 + rng.normal(size=labels.shape)), index, LABELS)
    return scores, pd.DataFrame(labels.astype(int), index, LABELS).assign(view=rng.choice(["AP", "PA"], rows))


def files(folder, scores, labels):
    folder.mkdir()
    scores.to_csv(folder / "model.csv")
    labels.to_csv(folder / "labels.csv")
    return folder / "model.csv", "--labels", folder / "labels.csv"


@pytest.fixture
def shipped(ecp, tmp_path):
    ecp("import", *files(tmp_path / "first", *site(2500, 0)), "--out", "first")
    ecp("export", "first", "--out", "shipped", "--guarantee", "per-label", "--false-alarms", 0.05, "--clear", 0.05)
    return open_predictor("shipped")


def test_a_weaker_site_fails_and_passes_after_recalibration(ecp, shipped, tmp_path, capsys):
    pilot, fresh = files(tmp_path / "pilot", *site(600, 1, 1.5)), files(tmp_path / "fresh", *site(600, 2, 1.5))
    with pytest.raises(SystemExit, match="3"):
        ecp("check", "shipped", *pilot, "--json")
    found = json.loads(capsys.readouterr().out)
    assert (found["shifted"], found["kept"]) == (True, False)
    made = ecp("recalibrate", "shipped", *pilot, "--out", "ours", "--json")
    assert (made["calibration_rows"], made["recalibrated_from"]) == (600, ["shipped"])
    assert made["set_size"] > shipped.error_figures().metric("set_size", 0.1)
    found = ecp("check", made["predictor"], *fresh, "--json")
    assert (found["shifted"], found["kept"]) == (False, True)
    assert open_predictor("shipped").uid == open_predictor("ours").ancestors[0].uid == shipped.uid
    with pytest.raises(SystemExit, match="would replace"):
        ecp("recalibrate", "shipped", *pilot, "--out", "shipped", "--overwrite")


def checks_of_unchanged_sites(predictor, cases, trials):
    """Recalibrates on one sample and checks on another of the same site, so many times."""
    checks = []
    for seed in range(1, trials + 1):
        (old, old_labels), (new, new_labels) = cases(300, seed), cases(300, 1000 + seed)
        checks.append(check(recalibrate(predictor, old, labels=old_labels), new, labels=new_labels))
    return checks


def assert_rare_alarms(checks):
    most = binom.ppf(0.999, len(checks), 0.05)
    assert sum(found.shifted for found in checks) <= most
    assert sum(not found.kept for found in checks) <= most


@pytest.mark.parametrize("within", [None, "view"])
def test_an_unchanged_site_rarely_raises_an_alarm(shipped, within):
    first = for_export(open_run("first"), replace(shipped.default, within=within))
    checks = checks_of_unchanged_sites(first, site, trials=40)
    assert_rare_alarms(checks)
    assert set(checks[0].promises["stratum"]) == ({"AP", "PA"} if within else {""})


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (1.5, {"Not ruled in, when absent"}),
        (-1.5, {"Label coverage", "In the set, when true", "Not cleared, when abnormal"}),
    ],
)
def test_each_kind_of_promise_is_tested(shipped, change, broken):
    scores, labels = site(600, 3)
    found = check(shipped, expit(np.log(scores / (1 - scores)) + change), labels=labels)
    assert set(found.promises.query("verdict == 'short'")["promise"]) == broken


def test_without_labels_it_names_what_moved_and_gives_no_verdict(shipped):
    scores, _ = site(100, 4)
    found = check(shipped, scores.assign(nodule=scores["nodule"] ** 0.3))
    assert found.movements.query("moved")["label"].tolist() == ["nodule"]
    assert found.kept is None
    assert "Higher: 'nodule'" in str(found)


def test_labels_match_by_key_and_name_and_may_cover_only_some_inputs(shipped):
    scores, labels = site(300, 5)
    expected = check(shipped, scores[:200], labels=labels[:200]).promises
    joined = labels[LABELS].apply(lambda row: "|".join(row.index[row == 1]).upper() or "No Finding", axis=1)
    for given in (labels[:200].iloc[::-1, ::-1], joined[:200].to_frame("findings")):
        found = check(shipped, scores, labels=given)
        assert (found.inputs, found.labelled) == (300, 200)
        pd.testing.assert_frame_equal(found.promises, expected)


def test_a_patients_rows_count_once(shipped):
    scores, labels = site(200, 6)
    found = check(shipped, scores, labels=labels.assign(patient_id=np.arange(200) // 10))
    assert found.promises.query("label == 'effusion'")["cases"].max() <= 20


def test_labels_that_do_not_fit_are_refused_with_the_cause(shipped):
    scores, labels = site(100, 7)
    for given, cause in [
        (labels.drop(columns="nodule"), "no column for the label 'nodule'"),
        (site(100, 8)[1], "cannot be matched"),
        (labels.to_numpy(), "a file or a data frame"),
        (labels[:5], "needs at least 10"),
    ]:
        with pytest.raises(ValueError, match=cause):
            recalibrate(shipped, scores, labels=given)


def test_labels_with_too_few_examples_are_named(shipped):
    scores, labels = site(100, 9)
    (sentence,) = too_few_examples(recalibrate(shipped, scores, labels=labels))
    assert sentence.endswith(f"'rare ({labels['rare'].sum()})'.")


def test_a_predictor_of_format_1_compares_distances_until_it_is_recalibrated(tmp_path):
    old, rng = open_predictor(FORMAT_1 / "predictor"), np.random.default_rng(0)
    columns = {column.name: rng.choice(column.categories or np.arange(500.0, 900), 80) for column in old.scorer.columns}
    table = pd.DataFrame(columns)
    labels = pd.DataFrame(rng.integers(0, 2, (80, len(old.vocabulary.ids))), columns=old.vocabulary.ids)
    found = check(old, table)
    assert found.shifted
    assert "only their distances" in found.notes[-1]
    recalibrate(old, table, labels=labels).save(tmp_path / "new")
    found = check(tmp_path / "new", table, labels=labels)
    assert (found.shifted, found.kept, len(found.movements)) == (False, True, labels.shape[1] + 1)


def test_images_are_matched_to_their_labels_by_file_name(shared):
    folder = shared / "chexnet"
    films = sorted((folder / "images").glob("*.png"))[:12]
    found = check("chest-xray", *films, labels=folder / "Data_Entry_2017_v2020.csv.gz")
    assert found.labelled == found.inputs >= 11


def test_the_example_finds_a_broken_promise_and_mends_it(capsys):
    runpy.run_path(str(ROOT / "examples/second_site.py"))
    unlabelled, labelled, mended = capsys.readouterr().out.splitlines()
    assert ("Shifted" in unlabelled, "Not kept" in labelled, "No promise was found short" in mended) == (True,) * 3


def patients(count, seed):
    """Simulated patients with one to five rows, which share their labels and most of their noise."""
    scores, labels = site(count, seed)
    rng = np.random.default_rng([seed, 1])
    owners = np.repeat(np.arange(count), rng.integers(1, 4, count) + 2 * labels["effusion"].to_numpy())
    index = pd.Index([f"r{row}" for row in range(len(owners))], name="id")
    odds = np.log(scores / (1 - scores)).iloc[owners] + rng.normal(0, 0.3, (len(owners), 3))
    return expit(odds).set_axis(index), labels.iloc[owners].set_axis(index).assign(patient_id=owners)


@pytest.mark.parametrize(
    ("cases", "changes"),
    [
        (patients, {}),
        (patients, {"guarantee": "per-case"}),
        (site, {"guarantee": "per-case"}),
        (site, {"false_alarms": None, "precision": 0.8}),
        (site, {"confidence": 0.95}),
    ],
)
def test_every_kind_of_promise_is_rarely_called_short_by_mistake(shipped, cases, changes):
    first = for_export(open_run("first"), replace(shipped.default, **changes))
    assert_rare_alarms(checks_of_unchanged_sites(first, cases, trials=30))
