"""The question that a solver is given."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from credalnet._graph import DAG
from credalnet._network import CredalNetwork
from credalnet._network.network import require_network
from credalnet._types import Assignment, Bools, Floats, Ints, Variable

from .evidence import SoftFinding, read_evidence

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
    tolerance : float
        A solver may stop once ``inner - outer`` is at most this, for every infimum.
    n_jobs : int
        The number of threads that a solver may use.
    progress : callable, optional
        A solver may call this now and then, with the largest gap that is left.
    """

    targets: tuple[Variable, ...]
    observed: Mapping[Variable, int] = field(default_factory=dict)
    rows: Ints = field(default_factory=lambda: np.empty((1, 0), dtype=np.int64))
    time_limit: float = DEFAULT_TIME_LIMIT
    gambles: Floats | None = None
    pair: tuple[tuple[int, ...], tuple[int, ...]] | None = None
    threshold: float | None = None
    criterion: str = "bayes"
    tolerance: float = 0.0
    n_jobs: int = 1
    progress: Callable[[float], None] | None = None
    # `solve` turns these into observed children, so they are empty when a solver runs.
    _soft: Mapping[Variable, SoftFinding] = field(default_factory=dict, repr=False)

    def evidence(self, row: int = 0) -> dict[Variable, int]:
        """What is observed in one row.

        Parameters
        ----------
        row : int, default=0
            The row's position in `rows`.

        Returns
        -------
        dict
            The position of each observed variable's state.
        """
        states = self.rows[row].tolist()
        return {node: states[at] for node, at in self.observed.items() if states[at] >= 0}

    def hidden(self, dag: DAG, row: int = 0) -> tuple[Variable, ...]:
        """The variables that must be summed out for one row.

        Parameters
        ----------
        dag : DAG
            The network's graph.
        row : int, default=0
            The row's position in `rows`.

        Returns
        -------
        tuple
            The ancestors of the targets and the evidence that are neither.
        """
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
    *,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    criterion: str = "bayes",
) -> Query:
    """Check a user's targets (one variable or several) and evidence, and encode them."""
    require_network(network)
    dag = network.dag
    names = as_variables(dag, targets)
    if not names:
        raise ValueError("Give at least one target variable.")
    states, soft = read_evidence(dag, evidence)
    seen = set()
    for name in names:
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
        criterion=criterion,
        tolerance=_checked_tolerance(tolerance),
        n_jobs=_checked_jobs(n_jobs),
        _soft=soft,
    )


def as_variables(dag: DAG, given: Any) -> tuple[Variable, ...]:
    """One of the graph's variables, or several, as a tuple."""
    single = given in dag or isinstance(given, str) or not isinstance(given, Iterable)
    names = (given,) if single else tuple(given)
    for name in names:
        dag.require(name)
    return names


def equal_rows(rows: Ints | Bools) -> tuple[Ints, Ints]:
    """The first row of each kind, and for every row which of those it equals."""
    kinds: dict[bytes, int] = {}
    which = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in rows], dtype=np.int64)
    return np.unique(which, return_index=True)[1], which


def unobserved(network: CredalNetwork, evidence: Assignment | None) -> list[Variable]:
    """The variables whose state the evidence leaves open."""
    require_network(network)
    known, _ = read_evidence(network.dag, evidence)
    return [node for node in network.dag if node not in known]


def _checked_tolerance(tolerance: Any) -> float:
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise ValueError(f"tolerance is a gap, zero or more, such as 0.001; got {tolerance!r}.")
    return float(tolerance or 0)


def _checked_jobs(n_jobs: Any) -> int:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs is a number of threads, or -1 for all cores; got {n_jobs!r}.")
    count = int(n_jobs or 1)
    return count if count > 0 else max(1, (os.cpu_count() or 1) + 1 + count)


def checked_time_limit(time_limit: Any) -> float:
    """Seconds, with the default in place of None."""
    if time_limit is None:
        return DEFAULT_TIME_LIMIT
    if not isinstance(time_limit, Real) or not 0 <= float(time_limit) <= math.inf:
        raise ValueError(f"time_limit is a number of seconds, zero or more; got {time_limit!r}.")
    return float(time_limit)
