import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import credalnet as cn
from credalnet import metrics
from credalnet.evaluation import cross_validate
from credalnet.models import MNBC, MNCC, NBC, NCC, BinaryRelevanceNBC, BinaryRelevanceNCC
from tests.support import ROOT, SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::credalnet.CredalWarning")
PAIR = {"mncc": MNCC(), "mnbc": MNBC()}


@pytest.mark.parametrize("features", ["cfs", "all"])
def test_each_fold_is_predicted_by_a_model_fitted_on_the_rest(multilabel, features):
    X, Y = multilabel
    result = cross_validate(PAIR, X, Y, folds=3, features=features)
    for k in range(3):
        test = result.folds == k
        model = MNCC(features="cfs" if features == "cfs" else None).fit(X[~test], Y[~test])
        assert (result.predictions["mncc"][test] == model.predict_set(X[test])).all()
        assert result.n_features[k] == len(model.features_)
    assert result.scores.loc["mncc", "joint_u65"] == metrics.u65(
        Y, result.predictions["mncc"], joint=True
    )
    assert result.truth.index.equals(Y.index)


def test_only_the_papers_protocol_finds_signal_in_noise():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (80, 600)), rng.choice(["a", "b"], 80)
    honest, leaky = (
        cross_validate({"nbc": NBC()}, X, y, folds=4, protocol=p).scores.marginal_accuracy.item()
        for p in ("fold", "paper")
    )
    assert honest < 0.65 < 0.8 < leaky


def test_only_the_papers_protocol_drops_labels_and_rows(multilabel):
    X, Y = multilabel
    rare = Y.assign(rare=np.arange(60) == 0)
    assert cross_validate(PAIR, X, rare, folds=2).truth.shape == (60, 4)
    truth = cross_validate(PAIR, X, rare, folds=2, protocol="paper").truth
    pd.testing.assert_frame_equal(truth, Y[Y.any(axis=1)], check_dtype=False)


def test_any_scikit_learn_classifier_can_take_part():
    X, y = load_iris(return_X_y=True)
    tree = DecisionTreeClassifier(random_state=0)
    result = cross_validate(
        {"tree": tree, "ncc": make_pipeline(NCC())}, X, y, protocol="raw", folds=3
    )
    expected = cross_val_predict(tree, X, y, cv=PredefinedSplit(result.folds))
    assert result.scores.loc["tree", "joint_accuracy"] == pytest.approx((expected == y).mean())
    assert result.scores.loc["ncc", "marginal_determinacy"] < 1
    assert np.ptp(pd.crosstab(y, result.folds).to_numpy()) == 1
    assert cross_validate({"tree": tree}, X, y, folds=3).scores.joint_accuracy.item() > 0.8


def test_a_class_that_a_fold_never_saw_is_a_mistake():
    y = np.array(["a"] + ["c"] * 10 + ["b"] * 10 + [None])
    X = pd.DataFrame({"x": [0] * 11 + [1] * 11})
    result = cross_validate({"nbc": NBC(), "ncc": NCC()}, X, y, folds=3)
    assert result.classes.tolist() == ["a", "b", "c"]
    assert result.scores.loc["nbc", "joint_accuracy"] == pytest.approx(20 / 21)


@pytest.mark.parametrize("protocol", ["fold", "paper", "raw"])
def test_sparse_and_dense_input_agree(protocol):
    rng = np.random.default_rng(1)
    Y = rng.integers(0, 2, (50, 2))
    X = (rng.random((50, 6)) < 0.1 + 0.5 * Y[:, [0, 1] * 3]).astype(int)
    dense, other = (
        cross_validate(PAIR, form(X), form(Y), folds=2, protocol=protocol).scores
        for form in (np.asarray, sparse.coo_matrix)
    )
    pd.testing.assert_frame_equal(dense, other)


class Grumbling(DecisionTreeClassifier):
    def fit(self, X, y):
        warnings.warn("grumble", cn.CredalWarning, stacklevel=1)
        return super().fit(X, y)


def test_worker_processes_change_nothing_and_their_warnings_arrive_once(multilabel):
    models, ticks = {"tree": Grumbling(random_state=0)}, []
    alone = cross_validate(models, *multilabel, folds=4)
    with parallel_config("loky"), pytest.warns(cn.CredalWarning, match="grumble") as caught:
        both = cross_validate(
            models, *multilabel, folds=4, n_jobs=2, on_fold=lambda: ticks.append(1)
        )
    pd.testing.assert_frame_equal(alone.scores, both.scores)
    assert (len(caught), len(ticks)) == (1, 4)
    assert (cross_validate(models, *multilabel, folds=4, seed=1).folds != alone.folds).any()


def test_label_wise_analysis_and_rejection_with_missing_labels(multilabel):
    X, Y = multilabel
    Y = Y.mask(np.random.default_rng(0).random(Y.shape) < 0.2)
    result = cross_validate(PAIR, X, Y, folds=3, reject=True)
    known = Y.b.notna()
    decided = result.predictions["mncc"][known, 2].sum(axis=1) == 1
    right = result.predictions["mnbc"][known, 2, 1] == Y.b[known]
    expected = [decided.mean(), right[decided].mean(), right[~decided].mean()]
    assert result.label_wise("mncc", "mnbc").loc["b"].tolist() == pytest.approx(expected)
    assert result.scores.maximal_u80.notna().tolist() == [True, False]
    assert "maximal_u80" in repr(result)
    with pytest.raises(ValueError, match="not precise"):
        result.label_wise("mnbc", "mncc")


@pytest.mark.parametrize(
    "options", [{"folds": 1}, {"folds": 61}, {"protocol": "x"}, {"features": "x"}, {"bins": 0}]
)
def test_a_bad_option_is_named(multilabel, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        cross_validate(PAIR, *multilabel, **options)


def test_mismatched_lengths_are_named(multilabel):
    X, Y = multilabel
    with pytest.raises(ValueError, match="60 rows.*59"):
        cross_validate(PAIR, X, Y[1:])


@needs_shared
@pytest.mark.parametrize("name", ["emotions", "flags", "yeast", "medical"])
def test_the_papers_table_4_is_reproduced(name):
    paper = pd.read_csv(ROOT / "examples" / "published.csv", comment="#", index_col="name").loc[
        name
    ]
    X, Y = cn.read_dataset(SHARED / "data" / "multilabel" / f"{name}.arff")
    models = PAIR | {"ncc": BinaryRelevanceNCC(), "nbc": BinaryRelevanceNBC()}
    result = cross_validate(models, X, Y, protocol="paper")
    ours = 100 * result.scores.marginal_u80.fillna(result.scores.marginal_accuracy)
    assert ours.tolist() == pytest.approx([paper[f"marginal_{m}"] for m in models], abs=1)
    assert result.n_features[0] == pytest.approx(paper.kept, rel=0.03)


def test_one_label_may_be_a_vector_or_a_column(multilabel):
    X, Y = multilabel
    models = {"mncc": MNCC(), "ncc": NCC(), "mnbc": MNBC()}
    vector, column = (cross_validate(models, X, y, folds=2).scores for y in (Y.a, Y[["a"]]))
    pd.testing.assert_frame_equal(vector, column)
    assert vector.loc["mncc"].equals(vector.loc["ncc"])
