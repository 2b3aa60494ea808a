"""Reading the targets of a classifier."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from credalnet._text import listed
from credalnet._types import Ints

from .columns import as_array

_MISSING = ("?", "*")
_SPELLINGS = {"0": 0, "false": 0, "no": 0, "1": 1, "true": 1, "yes": 1, "": -1, "?": -1, "*": -1}


def encode_labels(Y: Any) -> tuple[Ints, list[Any]]:
    """Binary labels as an int8 array ``(n_rows, n_labels)`` with -1 for missing, and their names.

    A label is 0/1, true/false or yes/no. NaN, None, ``"?"`` and ``"*"`` are missing. The names
    of an array's labels are their positions.

    Examples
    --------
    >>> encode_labels([[1, "no"], [None, "*"]])[0].tolist()
    [[1, 0], [-1, -1]]
    """
    if isinstance(Y, pd.Series):
        Y = Y.to_frame()
    if isinstance(Y, pd.DataFrame):
        names = Y.columns.tolist()
        if Y.columns.has_duplicates:
            twice = Y.columns[Y.columns.duplicated()].unique()
            raise ValueError(f"Y has more than one label named {listed(twice)}.")
        values = Y.to_numpy()
    else:
        values = Y.toarray() if sparse.issparse(Y) else as_array(Y)
        if values.ndim not in (1, 2):
            raise ValueError(f"Y must have shape (n_rows, n_labels); got {values.shape}.")
        values = values[:, None] if values.ndim == 1 else values
        names = list(range(values.shape[1]))
    if not names:
        raise ValueError("Y has no labels.")
    if values.dtype.kind in "biuf":
        codes = (values == 1).astype(np.int8)
        other = codes != values
        if other.any():
            codes[other] = np.where(np.isnan(values[other]), -1, -2)
    else:
        positions, distinct = pd.factorize(values.ravel())
        meaning = np.array([*map(_meaning, distinct.tolist()), -1], dtype=np.int8)
        codes = meaning[positions].reshape(values.shape)
    if codes.min(initial=0) == -2:
        row, column = np.argwhere(codes == -2)[0]
        raise ValueError(
            f"Label {names[column]!r} is not binary: row {row} has "
            f"{values[row].tolist()[column]!r}. A label is 0/1, true/false or yes/no, or missing."
        )
    return np.ascontiguousarray(codes), names


def _meaning(value: Any) -> int:
    if isinstance(value, str):
        return _SPELLINGS.get(value.strip().lower(), -2)
    return int(value == 1) if value in (0, 1) else -2


def class_values(y: Any) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """One class for each row, and which rows have one."""
    values = as_array(y)
    known = ~pd.isna(values)
    if values.dtype.kind in "OU":
        known[known] = ~np.isin(values[known].astype(str), _MISSING)
    return values, known
