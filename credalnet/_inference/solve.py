"""The one path from a query to an answer: choose a solver, run it, and apply its guarantee."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from credalnet._network import CredalNetwork

from .query import Query, equal_rows
from .registry import BATCHES, Batch, Solver, choose_solver
from .rewriting import plain, restored
from .tasks import Infimum, Marginals, Maximality, MaximalSequences, Optima

Answer = TypeVar("Answer")

_ROUNDING = 1e-6
"""Times `EXACT_GAP`, the share of a gamble's gains and losses that rounding leaves of their sum."""


@dataclass(frozen=True)
class Task(Generic[Answer]):
    """A kind of query, with the type of its answer.

    ``weaken(answer, query, guarantee)`` withdraws every claim of an answer that the solver's
    guarantee does not back. ``restore(answer, network)`` takes the auxiliary variables out of it.
    """

    name: str
    weaken: Callable[[Any, Query, str], Answer]
    restore: Callable[[Answer, CredalNetwork], Answer] = lambda answer, _: answer


@dataclass(frozen=True)
class Solved(Generic[Answer]):
    """An answer that claims no more than its solver guarantees.

    Attributes
    ----------
    answer
        It is marked exact only if it is. Its outer bounds always hold.
    solver : Solver
    certified : bool
        Whether a set of configurations is sure to hold all the maximal ones.
    """

    answer: Answer
    solver: Solver
    certified: bool


def solve(
    task: Task[Answer], network: Any, query: Query, solver: str | Solver = "auto"
) -> Solved[Answer]:
    """Answer a query.

    A solver's name is a demand: if that solver declines, this raises `SolverError`. A `Solver`,
    such as the one that answered an earlier part of a batch, is a preference, which saves choosing
    again. Gaps make rows differ in what is hidden, so it may decline, and the best one that
    accepts then takes its place.
    """
    given = network
    if isinstance(network, CredalNetwork):
        network, query = plain(network, query)
    if not isinstance(solver, Solver):
        solver = choose_solver(task.name, network, query, solver)
    elif solver.declines(network, query) is not None:
        solver = choose_solver(task.name, network, query)
    answer = task.weaken(solver.run(network, query), query, solver.guarantee)
    if network is not given:
        answer = task.restore(answer, given)
    return Solved(answer, solver, solver.guarantee in ("exact", "outer"))


def batch_solver(network: CredalNetwork, query: Query, solver: str) -> Batch | None:
    """What solves a query of expectations for many rows at once, if each row's solver has that.

    The solver is chosen once for all the rows that observe the same variables.
    """
    network, query = plain(network, query)
    examples = (replace(query, rows=query.rows[[row]]) for row in equal_rows(query.rows < 0)[0])
    ways = {BATCHES.get(choose_solver("expectation", network, q, solver).name) for q in examples}
    prepare = ways.pop() if len(ways) == 1 else None
    return prepare(network, query) if prepare else None


def _infimum(found: Infimum, guarantee: str, least: float, greatest: float, unit: float) -> Infimum:
    """Put a trivial bound in place of each one that is not guaranteed."""
    if guarantee == "none":
        return Infimum(least, greatest, found.witness, estimate=found.inner)
    if guarantee != "inner" and found.estimate is None and found.unit == unit:
        return found
    outer = least if guarantee == "inner" else found.outer
    inner = found.inner if found.estimate is None else min(found.inner, greatest)
    return Infimum(outer, inner, found.witness, unit=unit, estimate=found.estimate)


def rounding_unit(least: float, greatest: float) -> float:
    """The `Infimum.unit` of a gamble whose values lie between these."""
    return _ROUNDING * max(0.0, min(greatest, -least))


def _expectations(found: list[Infimum], query: Query, guarantee: str) -> list[Infimum]:
    assert query.gambles is not None
    values = query.gambles.reshape(len(query.gambles), -1)
    ranges = zip(found, values.min(axis=1).tolist(), values.max(axis=1).tolist(), strict=True)
    return [
        _infimum(one, guarantee, least, greatest, rounding_unit(least, greatest))
        for one, least, greatest in ranges
    ]


def _marginals(found: Marginals, query: Query, guarantee: str) -> Marginals:
    if guarantee in ("inner", "none"):
        found = replace(found, lower=np.zeros_like(found.lower), upper=np.ones_like(found.upper))
    return replace(found, exact=found.exact & (guarantee == "exact"))


def _maximality(found: Maximality, query: Query, guarantee: str) -> Maximality:
    found.exact &= guarantee == "exact"
    return found


EXPECTATION = Task(
    "expectation", _expectations, lambda found, network: [restored(one, network) for one in found]
)
MARGINALS = Task("marginals", _marginals)
DOMINANCE: Task[Infimum] = Task(
    "dominance",
    lambda found, _, guarantee: _infimum(found, guarantee, -np.inf, np.inf, 1.0),
    restored,
)
MAXIMALITY = Task("maximality", _maximality)
MAP: Task[Optima] = Task(
    "map", lambda found, _, guarantee: replace(found, exact=found.exact & (guarantee == "exact"))
)
HAMMING: Task[MaximalSequences] = Task(
    "hamming",
    lambda found, _, guarantee: MaximalSequences(found[0], found[1] and guarantee == "exact"),
)
