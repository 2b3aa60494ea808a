"""From a DataFrame to the counts of every family."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from credalnet._errors import TooLargeError, warn
from credalnet._graph import DAG, as_dag
from credalnet._text import listed
from credalnet._types import Floats, Ints, State, Variable

from .network import IDMNetwork

MAX_TABLE_CELLS = 50_000_000


def learn(
    dag: Any,
    data: pd.DataFrame,
    *,
    s: float = 1.0,
    prior: str = "global",
    cut: Iterable[Any] | None = None,
    epsilon: float = 0.0,
    sample_weight: ArrayLike | None = None,
) -> IDMNetwork:
    """Quantify a DAG from data with the imprecise Dirichlet model.

    Each family counts the rows in which it is complete, which assumes that gaps are missing at
    random.

    Parameters
    ----------
    dag : DAG, networkx.DiGraph or pgmpy model
        A variable with no declared states takes a categorical column's categories, or else the
        column's distinct values, sorted.
    data : DataFrame
        One column for each variable. Other columns are ignored.
    s, prior, cut, epsilon
        As in `IDMNetwork`.
    sample_weight : array-like of shape (n_rows,), optional
        How many times each row counts.

    Examples
    --------
    >>> data = pd.DataFrame({"Rain": ["no", "no", "yes"], "Wet": [0, 1, 1]})
    >>> learn(DAG([("Rain", "Wet")]), data).counts["Wet"]
    array([[1., 1.],
           [0., 1.]])
    """
    dag = as_dag(dag)
    if not isinstance(data, pd.DataFrame):
        raise TypeError(f"data must be a pandas DataFrame; got {type(data).__name__}.")
    weights = checked_weights(sample_weight, len(data))
    columns = {node: _column(data, dag, node) for node in dag}
    declared = data.attrs.get("states", {})  # Sparse columns cannot be categoricals.
    found = {
        node: declared[column.name] if column.name in declared else _states_in(column)
        for node, column in columns.items()
        if node not in dag.states
    }
    if found:
        dag = dag.with_states(found)
    codes = {node: _codes(columns[node], dag, node) for node in dag}
    counts = {node: _count(dag, node, codes, weights) for node in dag}
    return IDMNetwork(dag, counts, s=s, prior=prior, cut=cut, epsilon=epsilon)


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats | None:
    """One finite weight, zero or more, for each row."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; the data have {n_rows} rows.")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if bad.size:
        raise ValueError(
            f"sample_weight must be finite and not negative; row {bad[0]} has {weights[bad[0]]}."
        )
    return weights


def sorted_states(values: Iterable[Any]) -> list[State]:
    """Distinct values as plain Python states: numbers in order, then the rest by their text."""
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    states = {int(v) if isinstance(v, float) and v.is_integer() else v for v in plain}
    return sorted(
        states, key=lambda v: (0, v, "") if isinstance(v, int | float) else (1, 0, str(v))
    )


def _column(data: pd.DataFrame, dag: DAG, node: Variable) -> pd.Series:
    name = dag.column(node)
    if name not in data.columns:
        raise ValueError(
            f"The data have no column {name!r}, which the variable {node!r} reads; "
            f"their columns are {listed(data.columns)}."
        )
    column = data[name]
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"The data have more than one column named {name!r}.")
    return column


def _states_in(column: pd.Series) -> list[State]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        states = list(column.cat.categories)
    else:
        states = sorted_states(column.dropna().unique())
    if not states:
        raise ValueError(f"Column {column.name!r} has no values. Declare its `states=`.")
    if any(isinstance(state, float) and math.isinf(state) for state in states):
        raise ValueError(f"Column {column.name!r} holds an infinity, which is not a state.")
    if len(states) > 20 and any(isinstance(state, float) for state in states):
        warn(
            f"Column {column.name!r} looks continuous, and each of its {len(states):,} values "
            "became a state. Cut it into bins first."
        )
    return states


def _codes(column: pd.Series, dag: DAG, node: Variable) -> Ints:
    """Each row's state index, or -1 for a gap."""
    positions, values = pd.factorize(column)
    return np.array([*(dag.index(node, value) for value in values.tolist()), -1])[positions]


def _count(dag: DAG, node: Variable, codes: dict[Variable, Ints], weights: Floats | None) -> Floats:
    family = dag.family(node)
    shape = dag.shape(family)
    cells = math.prod(shape)
    if cells > MAX_TABLE_CELLS:
        raise TooLargeError(
            f"The table of {node!r} given {listed(family[:-1])} would have {cells:,} cells; "
            f"the limit is {MAX_TABLE_CELLS:,}. Give it fewer parents or states."
        )
    rows = np.array([codes[member] for member in family])
    complete = (rows >= 0).all(axis=0)
    flat = np.ravel_multi_index(tuple(rows[:, complete]), shape)
    counts = np.bincount(flat, None if weights is None else weights[complete], minlength=cells)
    return counts.reshape(shape).astype(float)
