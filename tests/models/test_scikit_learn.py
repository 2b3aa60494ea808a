import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from credalnet import models

NAMES = ["NCC", "NBC", "MNCC", "MNBC", "BinaryRelevanceNCC", "BinaryRelevanceNBC", "CredalChain"]


@pytest.mark.filterwarnings("ignore::credalnet.CredalWarning")
@parametrize_with_checks([getattr(models, name)() for name in NAMES])
def test_check_estimator(estimator, check):
    check(estimator)


def test_pipeline_grid_search_clone_and_pickle():
    X, Y = make_multilabel_classification(n_samples=120, random_state=0)
    pipeline = make_pipeline(StandardScaler(), models.MNCC())
    search = GridSearchCV(pipeline, {"mncc__s": [0.5, 2], "mncc__bins": [2, 3]}, cv=3).fit(X, Y)
    best = search.best_estimator_
    for other in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, Y)):
        scaled = other[0].transform(X)
        np.testing.assert_array_equal(other[-1].predict_set(scaled), best[-1].predict_set(scaled))
