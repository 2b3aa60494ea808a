"""The scores in the form that scikit-learn's model selection calls."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from credalnet._evaluation.inputs import align, unwrap
from credalnet._evaluation.rejection import maximal_scores
from credalnet._evaluation.scores import accuracy, credal_scores
from credalnet._text import listed

_UTILITIES = ("discounted_accuracy", "u65", "u80")
_NAMES = (
    *(
        f"{scope}{name}"
        for scope in ("", "marginal_", "joint_")
        for name in ("accuracy", "determinacy", *_UTILITIES)
    ),
    *(f"maximal_{name}" for name in _UTILITIES),
    "completeness",
    "neg_incorrectness",
)


def scorer(name: str) -> Callable[[Any, Any, Any], float]:
    """Make a scorer for ``GridSearchCV(scoring=...)`` or ``cross_val_score``.

    It accepts credal and precise classifiers, alone or at the end of a Pipeline.

    Parameters
    ----------
    name : str
        ``accuracy`` (of ``predict``), ``determinacy``, ``discounted_accuracy``, ``u65`` or
        ``u80``, each with an optional prefix ``joint_`` or ``marginal_`` (the default). The last
        three also take ``maximal_``: see `maximal_scores`. Or ``completeness``, or
        ``neg_incorrectness``, negated so that greater is better.

    Examples
    --------
    >>> from credalnet.models import MNCC, swiss_example
    >>> X, Y = swiss_example()
    >>> scorer("joint_determinacy")(MNCC(s=100).fit(X, Y), X, Y)
    0.0
    """
    if name not in _NAMES:
        raise ValueError(f"There is no score {name!r}; choose from {listed(_NAMES, len(_NAMES))}.")
    return partial(_score, name)


def _score(name: str, estimator: Any, X: Any, y: Any) -> float:
    if name.startswith("maximal_"):
        return maximal_scores(estimator, X, y)[name.removeprefix("maximal_")]
    estimator, X = unwrap(estimator, X)
    y = align(y, getattr(estimator, "labels_", None))
    if name in ("accuracy", "marginal_accuracy", "joint_accuracy"):
        return accuracy(y, estimator.predict(X), joint=name == "joint_accuracy")
    if hasattr(estimator, "predict_set"):
        sets = estimator.predict_set(X)
        if sets.ndim == 3 and np.ndim(estimator.classes_) == 1 == np.ndim(y):
            sets = sets[:, 0]  # A multilabel estimator that was fitted on one column of classes.
        scores = credal_scores(y, sets, estimator.classes_ if sets.ndim == 2 else None)
    else:
        scores = credal_scores(y, estimator.predict(X))
    if name == "neg_incorrectness":
        return -scores["incorrectness"]
    return scores[name if name in scores else f"marginal_{name}"]
