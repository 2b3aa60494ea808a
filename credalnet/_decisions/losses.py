"""Reading a loss table, whose entries are numbers or intervals."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from credalnet._graph import DAG
from credalnet._inference.gambles import gamble_shape, tabulate
from credalnet._types import Floats, Variable


@dataclass(frozen=True)
class Losses:
    """The ends of every loss, with an axis for the actions and one for each target."""

    actions: list[Hashable]
    low: Floats
    high: Floats


def as_action(states: tuple[Hashable, ...]) -> Hashable:
    """The name of the action that guesses these states."""
    return states if len(states) > 1 else states[0]


def guesses(dag: DAG, targets: tuple[Variable, ...]) -> list[Hashable]:
    """The actions of 0/1 loss: one for each joint state."""
    return list(map(as_action, dag.configurations(targets)))


def read_losses(dag: DAG, targets: tuple[Variable, ...], loss: Any) -> Losses:
    """A user's loss table, or 0/1 loss for None."""
    if loss is None:
        count = math.prod(dag.shape(targets))
        shape = gamble_shape(dag, targets, count)
        table = (1 - np.eye(count)).reshape(-1, *shape)
        return Losses(guesses(dag, targets), table, table)
    rows = _by_action(loss, targets)
    gamble_shape(dag, targets, len(rows))
    ends = []
    for action, row in rows.items():
        try:
            low, high = (
                tabulate(dag, targets, _end(row, end, dag.shape(targets))) for end in (0, 1)
            )
            if (low > high).any():
                raise ValueError("An interval is (lower, upper), and one has them reversed.")
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"The losses of the action {action!r} cannot be read. {error} "
                "A loss table has one row for each action and one column for each state."
            ) from error
        ends.append((low, high))
    return Losses(list(rows), *np.swapaxes(ends, 0, 1))


def _by_action(loss: Any, targets: tuple[Variable, ...]) -> Mapping[Hashable, Any]:
    if isinstance(loss, pd.DataFrame):
        for what, labels in [("action", loss.index), ("state", loss.columns)]:
            if labels.has_duplicates:
                twice = labels[labels.duplicated()][0]
                raise ValueError(f"The loss table lists the {what} {twice!r} twice.")
        if len(targets) > 1 and set(loss.columns.names) == set(targets):
            loss = loss.reorder_levels(list(targets), axis=1)
        loss = loss.to_dict("index")
    elif isinstance(loss, list | tuple) or (isinstance(loss, np.ndarray) and loss.ndim):
        loss = dict(enumerate(loss))
    if not isinstance(loss, Mapping) or not loss:
        raise ValueError(
            f"loss must be a DataFrame, mapping or array with at least one action; got {loss!r}."
        )
    return loss


def _end(row: Any, end: int, shape: tuple[int, ...]) -> Any:
    """One action's losses, in a form that `tabulate` takes, with one end of each interval."""
    if callable(row):
        return lambda *states: _end(row(*states), end, ())
    if hasattr(row, "keys"):
        return {state: _end(value, end, ()) for state, value in row.items()}
    if isinstance(row, pd.Interval):
        row = row.left, row.right
    if not isinstance(row, list | tuple | np.ndarray) or (
        isinstance(row, np.ndarray) and not row.ndim
    ):
        return row
    if not shape:
        if len(row) != 2:
            raise ValueError(f"A loss is a number or (lower, upper); got {row!r}.")
        return row[end]
    if isinstance(row, np.ndarray) and row.dtype != object and row.shape == shape:
        return row
    if len(shape) > 1 and len(row) == math.prod(shape) != shape[0]:
        return np.reshape([_end(value, end, ()) for value in row], shape)
    inner = shape[1:] if any(np.ndim(np.asarray(part, dtype=object)) for part in row) else ()
    values = np.array([_end(part, end, inner) for part in row])
    return values.reshape(shape) if values.shape == (math.prod(shape),) else values
