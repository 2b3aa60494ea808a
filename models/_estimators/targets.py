"""The names and classes of what an estimator predicts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from credalnet._errors import warn
from credalnet._learning.learn import sorted_states
from credalnet._preparation.columns import as_array
from credalnet._preparation.labels import class_values, encode_labels
from credalnet._text import listed
from credalnet._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class Targets:
    """Binary labels, or one column of classes.

    Attributes
    ----------
    names : tuple
        A DataFrame's columns or a Series' name, or else positions.
    named : bool
        Whether later DataFrames are matched by name.
    classes : ndarray
    flat : bool
        Whether y was one-dimensional, as predictions then are.
    """

    names: tuple[Any, ...]
    named: bool
    classes: NDArray[Any]
    flat: bool

    @staticmethod
    def checked_length(y: Any, n_rows: int) -> Any:
        """y as an array or pandas object, with one row for each of X."""
        if sparse.issparse(y):
            y = y.toarray()
        elif not isinstance(y, pd.DataFrame | pd.Series):
            y = pd.Series(y) if isinstance(y, pd.Categorical) else as_array(y)
        if y.shape[:1] != (n_rows,):
            raise ValueError(
                f"X and y have inconsistent lengths: X has {n_rows} rows and y has shape {y.shape}."
            )
        return y

    @classmethod
    def of_classes(cls, y: Any, weights: Floats | None, classes: Any) -> Targets:
        """One column, whose classes are given, declared by its type, or else seen."""
        if y.ndim == 2 and not isinstance(y, pd.DataFrame):
            message = "A column-vector y was passed when a 1d array was expected."
            warn(message, DataConversionWarning)
        y = _one_column(y)
        name = getattr(y, "name", None)
        if classes is None and isinstance(y.dtype, pd.CategoricalDtype):
            classes = y.dtype.categories
        values, known = class_values(y if classes is None else classes)
        if classes is None and weights is not None:
            known &= weights > 0
        values = pd.unique(values[known])
        if not len(values):
            raise ValueError("y has no classes: every value is missing (NaN).")
        states = sorted_states(values.tolist())
        for state in states:
            if isinstance(state, float | complex):
                kind = "an infinity" if np.isinf(state) else f"continuous values such as {state}"
                raise ValueError(f"Unknown label type: y holds {kind}, where classes are needed.")
        found = np.array(states, dtype=values.dtype)
        return cls((0 if name is None else name,), name is not None, found, flat=True)

    @classmethod
    def of_labels(cls, y: Any, weights: Floats | None, classes: Any) -> Targets:
        """Columns of 0 and 1. A one-dimensional y may have any two classes."""
        if y.ndim != 1:
            names = encode_labels(y[:1])[1]
            return cls(tuple(names), isinstance(y, pd.DataFrame), np.array([0, 1]), flat=False)
        single = cls.of_classes(y, weights, classes)
        if len(single.classes) == 1 and single.classes[0] in (0, 1):
            return cls.of_classes(y, None, np.array([0, 1], dtype=single.classes.dtype))
        if len(single.classes) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(single.classes)} "
                f"class(es): {listed(single.classes.tolist())}. Use NCC for a single label."
            )
        return single

    def encode(self, y: Any, weights: Floats | None = None, *, strict: bool = True) -> Ints:
        """The position of each value among the classes: ``(n_rows, n_labels)``.

        A missing value is -1. An unknown class is an error, or -2 if not `strict`.
        """
        if self.flat:
            values, known = class_values(_one_column(y))
            positions, distinct = pd.factorize(values)
            lookup = {state: i for i, state in enumerate(self.classes.tolist())}
            codes = np.array([*(lookup.get(v, -2) for v in distinct.tolist()), -1])[positions]
            codes[~known if weights is None else ~known | (weights == 0)] = -1
            if strict and (strange := codes == -2).any():
                row = strange.argmax()
                raise ValueError(
                    f"Row {row} has the class {values.tolist()[row]!r}, but the classes are "
                    f"{listed(lookup)}. Give them all as `classes=` to the first partial_fit."
                )
            return codes[:, None]
        if self.named and isinstance(y, pd.DataFrame) and tuple(y.columns) != self.names:
            if set(y.columns) != set(self.names):
                raise ValueError(
                    f"Expected the labels {listed(self.names)}; got {listed(y.columns)}."
                )
            y = y[list(self.names)]
        codes, names = encode_labels(y)
        if len(names) != len(self.names):
            raise ValueError(f"Expected {len(self.names)} labels; got {len(names)}.")
        return codes

    def decode(self, codes: Ints) -> NDArray[Any]:
        """Predictions in the form that y had."""
        return self.classes[codes[:, 0]] if self.flat else codes


def _one_column(y: Any) -> Any:
    if y.ndim == 2 and y.shape[1] == 1:
        return y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.ndim != 1:
        raise ValueError(
            f"y should be a 1d array of classes; got shape {y.shape}. For several labels use "
            "MNCC or BinaryRelevanceNCC."
        )
    return y
