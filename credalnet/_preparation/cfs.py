"""Correlation-based feature selection (Hall, 1999), label by label."""

import numpy as np

from credalnet._preparation.uncertainty import Uncertainty
from credalnet._types import Floats, Ints

_PATIENCE = 5
"""The forward search stops after this many steps without gain."""

_TIE = 1e-10
"""Correlations and merits this close are equal; the earlier column then wins."""


def select_features(codes: Ints, labels: Ints) -> Ints:
    """Select features for each label in turn, and keep the union.

    Parameters
    ----------
    codes : ndarray of shape (n_rows, n_features)
    labels : ndarray of shape (n_rows, n_labels)
        Both hold states counted from 0, and -1 where a value is missing.

    Returns
    -------
    ndarray
        The sorted indices of the selected columns. It is empty if no feature says anything
        about any label.
    """
    selected = np.zeros(codes.shape[1], dtype=bool)
    if codes.size:
        uncertainty = Uncertainty(np.asfortranarray(codes))
        # An identifier predicts every training label, and leaves every new row undecided.
        usable = ~uncertainty.identifiers()
        for label in labels.T:
            relevance = uncertainty.with_variable(label) * usable
            chosen = _search_forward(relevance, uncertainty)
            selected[_add_locally_predictive(chosen, relevance, uncertainty)] = True
    return np.flatnonzero(selected)


def _search_forward(relevance: Floats, uncertainty: Uncertainty) -> list[int]:
    """Grow a subset greedily, and return it as it was when its merit was highest.

    The merit of k features is their total relevance over the root of k plus twice the total
    correlation between their pairs.
    """
    candidates = relevance > _TIE
    path: list[int] = []
    total, spread, overlap = 0.0, 0.0, np.zeros(len(relevance))
    best_merit, best_size = 0.0, 0
    while candidates.any() and len(path) - best_size < _PATIENCE:
        spreads = spread + 1 + 2 * overlap
        merits = np.where(candidates, (total + relevance) / np.sqrt(spreads), -1)
        j = _first_best(merits)
        path.append(j)
        candidates[j] = False
        total, spread = total + relevance[j], spreads[j]
        overlap += uncertainty.with_column(j)
        if merits[j] > best_merit + _TIE:
            best_merit, best_size = merits[j], len(path)
    return path[:best_size]


def _add_locally_predictive(
    chosen: list[int], relevance: Floats, uncertainty: Uncertainty
) -> list[int]:
    """Add, best first, each feature that is as close to the label as to any chosen feature."""
    candidates = relevance > _TIE
    result: list[int] = []
    while chosen:
        for j in chosen:
            candidates &= uncertainty.with_column(j) <= relevance + _TIE
            candidates[j] = False
        result += chosen
        chosen = [_first_best(np.where(candidates, relevance, -1))] if candidates.any() else []
    return result


def _first_best(values: Floats) -> int:
    return int(np.argmax(values >= values.max() - _TIE))
