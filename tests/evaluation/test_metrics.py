from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from credalnet import metrics
from tests.evaluation import oracle

UTILITIES = {
    metrics.discounted_accuracy: lambda x: x,
    metrics.u65: lambda x: x * (1.6 - 0.6 * x),
    metrics.u80: lambda x: x * (2.2 - 1.2 * x),
}


@pytest.mark.parametrize("seed", range(25))
def test_scores_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    n, q = rng.integers(1, 12), rng.integers(1, 6)
    truth = rng.integers(-1, 2, (n, q))
    truth[0, 0] = 1
    sets = np.array([[1, 0], [0, 1], [1, 1]], dtype=bool)[rng.integers(0, 3, (n, q))]
    Y = np.where(truth < 0, np.nan, truth)
    partial = pd.DataFrame(sets[:, :, 1].astype(int), dtype="Int8").mask(sets.all(axis=2))
    rows = [i for i in range(n) if truth[i].max() >= 0]

    for (score, u), prediction in product(UTILITIES.items(), [sets, partial]):
        joint = [u(float(oracle.joint_discount(truth[i], sets[i]))) for i in rows]
        by_label = [
            [u(sets[i, j, c] / sets[i, j].sum()) for i, c in enumerate(truth[:, j]) if c >= 0]
            for j in range(q)
        ]
        assert score(Y, prediction, joint=True) == pytest.approx(np.mean(joint))
        assert score(Y, prediction) == pytest.approx(np.mean([np.mean(v) for v in by_label if v]))

    mistakes = [
        [not sets[i, j, c] for j, c in enumerate(truth[i]) if c >= 0 and sets[i, j].sum() == 1]
        for i in rows
    ]
    expected = np.mean([np.mean(row) if row else 0 for row in mistakes])
    assert metrics.incorrectness(Y, sets) == pytest.approx(expected)
    assert metrics.completeness(sets) == pytest.approx(partial.notna().to_numpy().mean())
    assert metrics.determinacy(partial, joint=True) == partial.notna().all(axis=1).mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("q", [64, 500, 2000])
def test_many_undecided_labels_do_not_overflow(q):
    Y, sets = np.ones((2, q), dtype=int), np.ones((2, q, 2), dtype=bool)
    assert metrics.u80(Y, sets, joint=True) == pytest.approx(2.2 * 2.0**-q, rel=1e-12, abs=0)
    assert metrics.u80(Y, sets) == pytest.approx(0.8)


@pytest.mark.filterwarnings("error")
def test_a_row_with_nothing_decided_makes_no_mistake():
    assert metrics.incorrectness([[1, 0]], [[None, None]]) == 0
    assert metrics.completeness([[None, None]]) == 0


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "?", "*"])
def test_missing_truth_is_skipped(gap):
    truth, predicted = [[1, gap], [gap, gap], [0, 1]], [[1, 0], [0, 0], [0, 0]]
    assert metrics.accuracy(truth, predicted, joint=True) == 0.5
    assert metrics.accuracy(["a", gap, "b"], ["a", "a", "a"]) == 0.5


def test_precise_predictions_score_their_accuracy():
    truth, predicted = np.array([[1, 0], [1, 1]]), np.array([[1, 1], [1, 1]])
    for form in (np.asarray, sparse.csr_array, pd.DataFrame, lambda a: a.astype(bool)):
        assert metrics.u80(form(truth), form(predicted)) == 0.75
        assert metrics.accuracy(form(truth), form(predicted), joint=True) == 0.5


def test_frames_are_matched_by_name():
    truth = pd.DataFrame({"a": [1, 1], "b": [0, 0]})
    assert metrics.accuracy(truth, truth[["b", "a"]]) == 1
    with pytest.raises(ValueError, match="'c'"):
        metrics.accuracy(truth, truth.rename(columns={"b": "c"}))


def test_single_label_sets():
    sets = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]], dtype=bool)
    y, classes = ["z", "a", "m", "unseen"], ["z", "a", "m"]
    for truth, joint in product([y, pd.DataFrame({"y": y})], [False, True]):
        score = metrics.discounted_accuracy(truth, sets, classes=classes, joint=joint)
        assert score == pytest.approx((1 + 1 / 2 + 1 / 3) / 4)
    assert metrics.determinacy(sets) == 0.25
    assert metrics.incorrectness(y, sets, classes=classes[::-1]) == 0.25


@pytest.mark.parametrize(
    ("score", "truth", "prediction", "message"),
    [
        (metrics.u65, [[1, 0]], [[1, 0], [1, 0]], "rows"),
        (metrics.u65, [[1, 0]], [[1, 0, 1]], "labels"),
        (metrics.u65, [[1, 2]], [[1, 0]], "2"),
        (metrics.u65, [[1, 0]], [[0.3, 0.9]], "0.3"),
        (metrics.u65, [[1, 0]], np.full((1, 2, 2), 0.5), "true and false"),
        (metrics.u65, [[1, 0]], np.ones((1, 2, 3), dtype=bool), "shape"),
        (metrics.u65, [[None, None]], [[1, 0]], "missing"),
        (metrics.u65, [1, 2], np.ones((2, 3), dtype=bool), "classes="),
        (metrics.u65, np.empty((0, 2)), np.empty((0, 2, 2), dtype=bool), "empty|no rows"),
        (metrics.accuracy, [[1, 0]], [[1, None]], "u65"),
    ],
)
def test_bad_input_is_named(score, truth, prediction, message):
    with pytest.raises(ValueError, match=message):
        score(truth, prediction)
