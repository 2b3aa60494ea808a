"""Targets of either kind: binary labels, or one column of classes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from credalnet._learning.learn import sorted_states
from credalnet._preparation.columns import as_array
from credalnet._preparation.labels import class_values, encode_labels
from credalnet._types import Ints


@dataclass(frozen=True)
class Targets:
    """Targets as codes of shape ``(n_rows, n_columns)``, with -1 for missing.

    ``classes`` lists the values of a class column, and is None for binary labels.
    """

    codes: Ints
    names: list[Any]
    index: pd.Index
    classes: NDArray[Any] | None = None

    @classmethod
    def of(cls, Y: Any) -> Targets:
        """A vector holds classes, and so does a table's only column if it is not binary."""
        Y = as_targets(Y)
        index = Y.index if isinstance(Y, pd.DataFrame | pd.Series) else pd.RangeIndex(len(Y))
        if Y.ndim != 1:
            try:
                return cls(*encode_labels(Y), index)
            except ValueError:
                if Y.shape[1:] != (1,):
                    raise
        names = pd.DataFrame(Y).columns.tolist()
        values, known = class_values(np.asarray(Y).ravel())
        classes = sorted_states(pd.unique(values[known]).tolist())
        if len(values) and not classes:
            raise ValueError(f"Every value of the target {names[0]!r} is missing.")
        for value in classes:
            if isinstance(value, float) and not value.is_integer():
                raise ValueError(
                    f"The target {names[0]!r} is continuous: it has the value {value!r}. "
                    "Give classes, or binary labels."
                )
        codes = positions(values, classes)[:, None]
        return cls(codes, names, index, as_array(classes))

    def take(self, rows: Any, columns: Any = slice(None)) -> Targets:
        """Some rows of some columns."""
        names = [self.names[j] for j in np.arange(len(self.names))[columns]]
        return replace(
            self, codes=self.codes[rows][:, columns], names=names, index=self.index[rows]
        )

    def frame(self) -> pd.DataFrame:
        """The labels as 0 and 1, or the classes, with NaN for missing."""
        values = self.codes if self.classes is None else self.classes[self.codes]
        frame = pd.DataFrame(values, self.index, self.names)
        return frame.mask(self.codes < 0) if (self.codes < 0).any() else frame


def as_targets(Y: Any) -> Any:
    """A pandas object as it is, and anything else as a dense array."""
    if isinstance(Y, pd.DataFrame | pd.Series):
        return Y
    Y = Y.toarray() if sparse.issparse(Y) else as_array(Y)
    if Y.ndim == 0:
        raise ValueError(f"Expected a vector of classes or a table of labels; got {Y.item()!r}.")
    return Y


def positions(values: Any, classes: Any) -> Ints:
    """Where each value stands among the classes, or -1."""
    return pd.Index(classes, dtype=object).get_indexer(pd.Index(values, dtype=object))


def take_rows(X: Any, rows: Ints) -> Any:
    """Some rows of a DataFrame, an array or a sparse matrix."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    return (X.tocsr() if sparse.issparse(X) else as_array(X))[rows]


def check_lengths(n_rows: int, targets: Targets) -> None:
    """Raise unless X has as many rows as the targets."""
    if n_rows != len(targets.codes):
        raise ValueError(f"X has {n_rows:,} rows, but Y has {len(targets.codes):,}.")
