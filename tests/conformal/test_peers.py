import numpy as np
import pytest
from crepes import ConformalClassifier
from mapie.risk_control import MultiLabelClassificationController
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression

from ecp import ConformalEnsemble
from ecp.conformal.truth import Truth
from ecp.metrics.curves import OutcomeCurve
from ecp.metrics.diversity import diversity, false_p_values
from ecp.metrics.reliability import reliability, score_metrics
from ecp.metrics.sets import SetOutcomes
from ecp.models import learners
from ecp.thesis.decision_rules import sample_f1
from tests import simulated


@pytest.fixture
def data():
    scores, labels = simulated.cases(500, np.random.default_rng(0), members=1)
    return scores[0], labels


def test_per_label_p_values_are_those_of_crepes(data):
    scores, labels = data[0].round(2), data[1]
    ours = ConformalEnsemble().calibrate(scores[:300], labels[:300]).p_values(scores[300:])
    for label in range(4):
        theirs = ConformalClassifier().fit(-scores[:300, label][labels[:300, label]])
        assert ours[:, label] == pytest.approx(theirs.predict_p(-scores[300:, [label]], smoothing=False)[:, 0])


def test_the_per_case_threshold_is_mapie_s_up_to_its_grid(data):
    scores, labels = (array[data[1].any(axis=1)] for array in data)
    theirs = MultiLabelClassificationController(
        lambda x: x, risk="recall", method="crc", target_level=0.9, predict_params=np.arange(0, 1, 0.002)
    ).calibrate(scores, labels.astype(int))
    ours = ConformalEnsemble(guarantee="per-case").calibrate(scores, labels).thresholds(0.1)[0]
    assert ours == pytest.approx(np.ravel(theirs.best_predict_param)[0], abs=0.002)


def test_set_metrics_are_those_of_scikit_learn(data):
    sets, labels = data[0] > 0.5, data[1]
    some = labels.any(axis=1)
    expected = {
        "case_coverage": metrics.recall_score(labels[some], sets[some], average="samples"),
        "label_coverage": metrics.recall_score(labels, sets, average="macro"),
        "all_labels_coverage": (sets >= labels)[some].all(axis=1).mean(),
        "set_size": sets.sum(axis=1).mean(),
        "macro_f1": metrics.f1_score(labels, sets, average="macro"),
        "micro_f1": metrics.f1_score(labels, sets, average="micro"),
        "sample_f1": metrics.f1_score(labels, sets, average="samples", zero_division=1),
        "exact_match": metrics.accuracy_score(labels, sets),
        "hamming_loss": metrics.hamming_loss(labels, sets),
    }
    assert SetOutcomes.of(sets, Truth(labels)).metrics == pytest.approx(expected)
    assert sample_f1(sets, labels) == pytest.approx(expected["sample_f1"])


def test_score_metrics_are_those_of_scikit_learn(data):
    scores, labels = data
    found, tied = score_metrics(scores, labels), score_metrics(scores.round(1), labels)
    assert tied["macro_auroc"] == pytest.approx(metrics.roc_auc_score(labels, scores.round(1)))
    assert tied["macro_average_precision"] == pytest.approx(metrics.average_precision_score(labels, scores.round(1)))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(labels.ravel(), scores.ravel()))
    observed, predicted = calibration_curve(labels.ravel(), scores.ravel(), n_bins=10)
    assert found["mce"] == pytest.approx(np.abs(observed - predicted).max())
    assert found["ece"] == pytest.approx(np.average(np.abs(observed - predicted), weights=reliability(*data).counts))


@pytest.mark.parametrize("groups", [None, np.arange(500) // 3])
def test_one_pass_gives_the_metrics_of_every_alpha(data, groups):
    p, truth, alphas = data[0].round(2), Truth(data[1], groups), [0.05, 0.1, 0.3, 0.5]
    for alpha, outcomes in zip(alphas, OutcomeCurve(np.searchsorted(alphas, p), 4, truth).outcomes, strict=True):
        assert outcomes.metrics == pytest.approx(SetOutcomes.of(p > alpha, truth).metrics)


def test_logistic_regression_is_scikit_learn_s(data):
    x, y = data[0].astype(np.float32), data[1]
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    theirs = np.transpose([LogisticRegression().fit(z, column).predict_proba(z)[:, 1] for column in y.T])
    assert learners.score("logistic", learners.fit("logistic", x, y, 0), x) == pytest.approx(theirs, abs=0.005)


def test_diversity_follows_the_thesis_s_formulas():
    first, second = np.array([[1] * 6 + [0] * 4, [1] * 4 + [0] * 2 + [1] + [0] * 3], bool)
    q, disagreement = diversity([first, second])
    assert (q[0, 1], disagreement[0, 1]) == pytest.approx(((4 * 3 - 2 * 1) / (4 * 3 + 2 * 1), 0.3))


def test_unconfidence_and_fuzziness_ignore_the_true_class():
    worst, total = false_p_values(np.array([[0.9, 0.3, 0.1]]), np.array([[True, False, False]]))
    assert (worst[0], total[0]) == pytest.approx((0.3, 0.4))
