"""Scores of set-valued predictions."""

from typing import Any

import numpy as np

from credalnet._evaluation.inputs import paired, set_sizes
from credalnet._types import Bools, Floats, Ints

_BONUS = {"discounted_accuracy": 0.0, "u65": 0.6, "u80": 1.2}


def determinacy(prediction: Any, *, joint: bool = False) -> float:
    """The share of answers that hold a single state.

    Parameters
    ----------
    prediction : array-like
        What ``predict_set`` or ``predict_partial`` returns.
    joint : bool, default=False
        Count the rows whose labels are all decided, instead of the decided labels.

    Examples
    --------
    >>> partial = [[1, 0], [1, None]]
    >>> determinacy(partial), determinacy(partial, joint=True)
    (0.75, 0.5)
    """
    return _share_decided(set_sizes(prediction), joint)


def completeness(prediction: Any) -> float:
    """The mean share of a row's labels that are decided: another name for marginal determinacy.

    Examples
    --------
    >>> completeness([[1, None], [None, None]])
    0.25
    """
    return determinacy(prediction)


def incorrectness(y_true: Any, prediction: Any, *, classes: Any = None) -> float:
    """The mean share of a row's decided labels that are wrong.

    A row where nothing is decided makes no mistake and scores 0, so read this together with
    `completeness`. The parameters are those of `discounted_accuracy`.

    Examples
    --------
    >>> incorrectness([[1, 0, 1], [1, 0, 1]], [[1, 1, None], [None, None, None]])
    0.25
    """
    hit, size, known = paired(y_true, prediction, classes)
    decided = known & (size == 1)
    shares = (decided & ~hit).sum(axis=1) / np.maximum(decided.sum(axis=1), 1)
    return float(shares[known.any(axis=1)].mean())


def accuracy(y_true: Any, prediction: Any, *, joint: bool = False, classes: Any = None) -> float:
    """The share of correct answers of a precise classifier.

    The parameters are those of `discounted_accuracy`. An undecided answer is refused.

    Examples
    --------
    >>> truth, predicted = [[1, 0], [1, None]], [[1, 1], [1, 1]]
    >>> accuracy(truth, predicted), accuracy(truth, predicted, joint=True)
    (0.5, 0.5)
    """
    hit, size, known = paired(y_true, prediction, classes)
    if (size > 1).any():
        raise ValueError(
            f"Accuracy needs one state for each answer, but row {np.argwhere(size > 1)[0, 0]} has "
            "several. Score sets with discounted_accuracy, u65 or u80."
        )
    return _mean_utility("discounted_accuracy", hit, size, known, joint)


def discounted_accuracy(
    y_true: Any, prediction: Any, *, joint: bool = False, classes: Any = None
) -> float:
    """Pay 1/k for a set of k answers that holds the truth, and 0 otherwise.

    Parameters
    ----------
    y_true : array-like of shape (n_rows, n_labels) or (n_rows,)
        The true labels, or the true class. Missing values are skipped.
    prediction : array-like
        What ``predict_set``, ``predict_partial`` or ``predict`` returns. Two DataFrames are
        matched by column name.
    joint : bool, default=False
        Score each row as a whole, with k undecided labels counting as 2^k answers. By default
        each label is scored alone, and the labels' scores are averaged.
    classes : array-like, optional
        For one class column, the class of each column of the sets: the estimator's ``classes_``.
        By default, the values of ``y_true`` in sorted order.

    Examples
    --------
    >>> discounted_accuracy([[1, 0, 1]], [[1, None, None]], joint=True)
    0.25
    >>> discounted_accuracy(["b"], [[True, True, False]], classes=["a", "b", "c"])
    0.5
    """
    return _mean_utility("discounted_accuracy", *paired(y_true, prediction, classes), joint)


def u65(y_true: Any, prediction: Any, *, joint: bool = False, classes: Any = None) -> float:
    """The utility x (1.6 - 0.6 x) of each discounted accuracy x: a right pair earns 0.65.

    The parameters are those of `discounted_accuracy`. The result is comparable with the accuracy
    of a precise classifier (Zaffalon, Corani and Mauá, 2012).

    Examples
    --------
    >>> u65([[1]], [[None]])
    0.65
    """
    return _mean_utility("u65", *paired(y_true, prediction, classes), joint)


def u80(y_true: Any, prediction: Any, *, joint: bool = False, classes: Any = None) -> float:
    """The utility x (2.2 - 1.2 x) of each discounted accuracy x: a right pair earns 0.8.

    The parameters are those of `discounted_accuracy`.

    Examples
    --------
    >>> u80([[1]], [[None]])
    0.8
    """
    return _mean_utility("u80", *paired(y_true, prediction, classes), joint)


def utilities(discounts: Floats) -> dict[str, float]:
    """The mean of each utility over some discounted accuracies."""
    return {name: float(_utility(name, discounts).mean()) for name in _BONUS}


def joint_discounts(hit: Bools, size: Ints, known: Bools) -> Floats:
    """Each row's discounted accuracy. The number of answers, which can overflow, is not formed."""
    return np.prod(hit / np.maximum(size, 1), axis=1, where=known)


def credal_scores(y_true: Any, prediction: Any, classes: Any = None) -> dict[str, float]:
    """Every score of a set-valued prediction, by name."""
    outcome = _, size, _ = paired(y_true, prediction, classes)
    scores = {}
    for scope, joint in (("joint", True), ("marginal", False)):
        scores[f"{scope}_determinacy"] = _share_decided(size, joint)
        scores |= {f"{scope}_{name}": _mean_utility(name, *outcome, joint) for name in _BONUS}
    scores["incorrectness"] = incorrectness(y_true, prediction, classes=classes)
    scores["completeness"] = scores["marginal_determinacy"]
    return scores


def precise_scores(y_true: Any, prediction: Any, classes: Any = None) -> dict[str, float]:
    """Every score of a precise prediction, by name."""
    return {
        "joint_accuracy": accuracy(y_true, prediction, joint=True, classes=classes),
        "marginal_accuracy": accuracy(y_true, prediction, classes=classes),
        "incorrectness": incorrectness(y_true, prediction, classes=classes),
        "completeness": 1.0,
    }


def _share_decided(size: Ints, joint: bool) -> float:
    return float(np.mean((size == 1).all(axis=1) if joint else size == 1))


def _utility(name: str, x: Floats) -> Floats:
    return x + _BONUS[name] * x * (1 - x)


def _mean_utility(name: str, hit: Bools, size: Ints, known: Bools, joint: bool) -> float:
    if joint:
        return float(_utility(name, joint_discounts(hit, size, known)[known.any(axis=1)]).mean())
    totals = _utility(name, hit / np.maximum(size, 1)).sum(axis=0, where=known)
    counts = known.sum(axis=0)
    return float(np.mean(totals[counts > 0] / counts[counts > 0]))
