"""What a cross-validation found."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from credalnet._evaluation.inputs import paired
from credalnet._text import listed
from credalnet._types import Bools, Floats, Ints


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """The result of `cross_validate`. Each row was predicted once, by models that did not see it.

    Attributes
    ----------
    scores : DataFrame
        One row for each estimator, one column for each score, over all the predictions. A score
        that does not apply to an estimator is NaN.
    truth : DataFrame
        The labels, or the one class column, of the rows that were evaluated.
    predictions : dict
        Each estimator's sets, in the form of ``predict_set``. A precise estimator's sets hold one
        state each.
    classes : ndarray or None
        For single-label data, the class of each column of the sets.
    folds : ndarray of shape (n_rows,)
        The fold in which each row was predicted.
    n_features : ndarray of shape (n_folds,)
        How many features each fold's estimators were given.
    """

    scores: pd.DataFrame
    truth: pd.DataFrame
    predictions: dict[Hashable, Bools]
    classes: np.ndarray | None
    folds: Ints
    n_features: Ints

    def label_wise(self, credal: Hashable, precise: Hashable) -> pd.DataFrame:
        """Show, label by label, how a precise classifier fares where a credal one is undecided.

        Parameters
        ----------
        credal, precise
            The names of two of the estimators.

        Returns
        -------
        DataFrame
            For each label, over the rows where it is known: the credal ``determinacy``, and the
            precise ``accuracy_decided`` and ``accuracy_undecided``, NaN if there is no such row.
        """
        for name in (credal, precise):
            if name not in self.predictions:
                raise ValueError(f"No estimator is named {name!r}: {listed(self.predictions)}.")
        _, size, known = paired(self.truth, self.predictions[credal], self.classes)
        right, precise_size, _ = paired(self.truth, self.predictions[precise], self.classes)
        if (precise_size > 1).any():
            raise ValueError(f"{precise!r} is not precise. Name the credal estimator first.")
        decided = size == 1
        columns = {
            "determinacy": _share(decided, known),
            "accuracy_decided": _share(right, known & decided),
            "accuracy_undecided": _share(right, known & ~decided),
        }
        return pd.DataFrame(columns, index=self.truth.columns)

    def __repr__(self) -> str:
        table = self.scores.T.to_string(float_format="{:.4f}".format, na_rep="")
        return f"Evaluation of {len(self.truth):,} rows in {len(self.n_features)} folds\n{table}"


def _share(flags: Bools, among: Bools) -> Floats:
    counts = among.sum(axis=0)
    return (flags & among).sum(axis=0) / np.where(counts, counts, np.nan)
