import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from credalnet import metrics
from credalnet.models import MNBC, MNCC, NCC
from credalnet.preprocessing import CFS, EqualFrequencyBins


def test_grid_search_over_a_pipeline(multilabel):
    pipeline = make_pipeline(EqualFrequencyBins(), CFS(), MNCC())
    scoring = {name: metrics.scorer(name) for name in ("u65", "completeness", "maximal_u80")}
    search = GridSearchCV(
        pipeline, {"mncc__s": [1e4, 1]}, scoring=scoring, refit="u65", cv=3, error_score="raise"
    ).fit(*multilabel)
    assert search.cv_results_["mean_test_u65"][0] == pytest.approx(0.65)
    assert search.cv_results_["mean_test_completeness"][0] == 0
    assert search.best_params_ == {"mncc__s": 1}
    assert 0.5 < scoring["completeness"](search, *multilabel) < 1


def test_scorers_agree_with_the_functions(multilabel):
    X, Y = multilabel
    model = MNCC(s=3).fit(X, Y)
    sets = model.predict_set(X)
    expected = {
        "joint_u80": metrics.u80(Y, sets, joint=True),
        "discounted_accuracy": metrics.discounted_accuracy(Y, sets),
        "joint_determinacy": metrics.determinacy(sets, joint=True),
        "neg_incorrectness": -metrics.incorrectness(Y, sets),
        "joint_accuracy": metrics.accuracy(Y, model.predict(X), joint=True),
    }
    for name, value in expected.items():
        scorer = pickle.loads(pickle.dumps(metrics.scorer(name)))
        assert scorer(model, X, Y[["a", "b", "c"]]) == value
    precise = MNBC().fit(X, Y)
    assert metrics.scorer("u80")(precise, X, Y) == pytest.approx(
        (precise.predict(X) == Y).mean(axis=None)
    )
    with pytest.raises(ValueError, match="joint_u65"):
        metrics.scorer("u70")


def test_a_single_label_scorer_takes_the_classes_from_the_estimator():
    X, y = load_iris(return_X_y=True)
    names = np.array(["z", "a", "m"])[y]
    by_number = metrics.u65(y[100:], NCC(s=5).fit(X, y).predict_set(X[100:]), classes=[0, 1, 2])
    assert metrics.scorer("u65")(NCC(s=5).fit(X, names), X[100:], names[100:]) == by_number


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_rejection_matches_the_listed_maximal_sequences(multilabel, gaps):
    X, Y = multilabel
    model = MNCC(s=4).fit(X, Y)
    truth = Y.mask(np.random.default_rng(0).random(Y.shape) < gaps).to_numpy(float)
    discounts = []
    for i, row in enumerate(truth):
        if (known := ~np.isnan(row)).any():
            answers = {tuple(np.array(s)[known]) for s in model.maximal_sequences(X.iloc[[i]])}
            discounts.append((tuple(row[known]) in answers) / len(answers))
    scores = metrics.maximal_scores(model, X, truth)
    assert scores["narrowed"] > 0
    assert scores["discounted_accuracy"] == pytest.approx(np.mean(discounts))
    assert scores["u80"] == pytest.approx(np.mean([x * (2.2 - 1.2 * x) for x in discounts]))


def test_rows_past_the_limit_keep_their_sequences(multilabel):
    X, Y = multilabel
    model = MNCC(s=4).fit(X, Y)
    sets, scores = model.predict_set(X), metrics.maximal_scores(model, X, Y, max_undecided=0)
    assert scores["u65"] == metrics.u65(Y, sets, joint=True)
    assert scores["unchecked"] == pytest.approx(1 - metrics.determinacy(sets, joint=True))


def test_rejection_needs_a_multilabel_credal_classifier(multilabel):
    X, Y = multilabel
    for model in (MNBC().fit(X, Y), NCC().fit(X, Y.a)):
        with pytest.raises(ValueError, match="is_maximal"):
            metrics.maximal_scores(model, X, Y)
