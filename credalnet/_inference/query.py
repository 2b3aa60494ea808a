"""The question that a solver is given."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from credalnet._graph import DAG
from credalnet._network import CredalNetwork
from credalnet._types import Assignment, Floats, Ints, Variable

DEFAULT_TIME_LIMIT = 10.0


@dataclass(frozen=True, eq=False)
class Query:
    """A question about some targets, for one row of evidence or a batch of them.

    States are given by their positions. The tasks ``"maximality"``, ``"map"`` and ``"marginals"``
    answer every row; the others have exactly one.

    Attributes
    ----------
    targets : tuple
        The variables asked about. None of them is observed.
    observed : mapping
        For each observed variable, the column of `rows` that holds its state. Variables that
        read the same data share a column.
    rows : ndarray of int, shape (n_rows, n_columns)
        The evidence, with -1 where a value is missing.
    time_limit : float
        Seconds that the solver may spend on each row.
    gambles : ndarray of shape (n_gambles, *target_shape), optional
        For ``"expectation"``: the functions of the targets whose lower expectations are wanted.
    pair : two tuples of int, optional
        For ``"dominance"``: the configurations a and b of the targets.
    threshold : float, optional
        If set, a solver may stop as soon as it knows whether the infimum is above this value.
    criterion : str
        For ``"map"``: ``"bayes"``, ``"maximin"`` or ``"maximax"``.
    """

    targets: tuple[Variable, ...]
    observed: Mapping[Variable, int] = field(default_factory=dict)
    rows: Ints = field(default_factory=lambda: np.empty((1, 0), dtype=np.int64))
    time_limit: float = DEFAULT_TIME_LIMIT
    gambles: Floats | None = None
    pair: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    threshold: float | None = None
    criterion: str = "bayes"

    def evidence(self, row: int = 0) -> dict[Variable, int]:
        """The state of each variable that is observed in a row."""
        states = self.rows[row].tolist()
        return {node: states[at] for node, at in self.observed.items() if states[at] >= 0}

    def hidden(self, dag: DAG, row: int = 0) -> tuple[Variable, ...]:
        """The ancestors of a row's targets and evidence that are neither."""
        known = {*self.targets, *self.evidence(row)}
        return tuple(node for node in dag.ancestral_set(known) if node not in known)


class Deadline:
    """The moment at which a solver must return what it has."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        """The seconds left, never negative."""
        return max(0.0, self._end - time.monotonic())

    @property
    def passed(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() >= self._end


def make_query(
    network: CredalNetwork,
    targets: Any,
    evidence: Assignment | None,
    time_limit: float | None,
    **details: Any,
) -> Query:
    """Check a user's targets (one variable or several) and evidence, and encode them."""
    if not isinstance(network, CredalNetwork):
        raise TypeError(
            f"Expected a CredalNetwork; got {type(network).__name__}. "
            "Build one with CredalNetwork, learn, from_pgmpy or read_network."
        )
    dag = network.dag
    single = targets in dag or isinstance(targets, str) or not isinstance(targets, Iterable)
    names = (targets,) if single else tuple(targets)
    if not names:
        raise ValueError("Give at least one target variable.")
    if evidence is not None and not hasattr(evidence, "items"):
        raise TypeError(f"evidence maps variables to states, as in {{'A': 1}}; got {evidence!r}.")
    states = dag.encode(evidence_by_variable(dag, {} if evidence is None else evidence))
    seen = set()
    for name in names:
        dag.require(name)
        if name in states:
            raise ValueError(f"{name!r} is both a target and observed. Leave it out of one.")
        if name in seen:
            raise ValueError(f"{name!r} is listed twice among the targets.")
        seen.add(name)
    return Query(
        names,
        {node: column for column, node in enumerate(states)},
        np.array([list(states.values())], dtype=np.int64),
        checked_time_limit(time_limit),
        **details,
    )


def evidence_by_variable(dag: DAG, evidence: Assignment) -> dict[Variable, Any]:
    """Evidence on a data column that is not itself a variable observes every node that reads it."""
    given = dict(evidence.items())
    columns = {name: given.pop(name) for name in list(given) if name not in dag}
    if not columns:
        return given
    for name in columns.keys() - map(dag.column, dag):
        dag.require(name)
    return {node: columns[dag.column(node)] for node in dag if dag.column(node) in columns} | given


def checked_time_limit(time_limit: Any) -> float:
    """Seconds, with the default in place of None."""
    if time_limit is None:
        return DEFAULT_TIME_LIMIT
    if not isinstance(time_limit, Real) or not 0 <= float(time_limit) <= math.inf:
        raise ValueError(f"time_limit is a number of seconds, zero or more; got {time_limit!r}.")
    return float(time_limit)
