"""The general solver: expectations and dominance on any DAG."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from credalnet._errors import ImpossibleEvidenceError
from credalnet._network import CredalNetwork, Member
from credalnet._text import listed
from credalnet._types import Variable

from ..answers import Infimum
from ..query import Deadline, Query
from . import kernels
from .circuit import Builder
from .pendant import absorb
from .rows import centres, member_of, rows_of
from .search import Goal, Search
from .tables import Product, product_of

Known = Mapping[Variable, int | tuple[int, int]]
Witness = Callable[[], Member] | None


def expectations(network: CredalNetwork, query: Query) -> list[Infimum]:
    """The lower expectation of each gamble, given the evidence."""
    assert query.gambles is not None
    gambles = query.gambles.reshape(len(query.gambles), -1)
    least, spans = gambles.min(axis=1).tolist(), np.ptp(gambles, axis=1).tolist()
    ones = np.ones(gambles.shape[1])
    distinct: dict[object, Goal] = {}
    goals = []
    for gamble, low, span in zip(gambles, least, spans, strict=True):
        numerator, threshold = (gamble - low) / (span or 1.0), None
        if query.threshold is not None and span and query.threshold >= low:
            # A little is added, so that the side survives the way back to the gamble's scale.
            threshold = math.log((query.threshold - low) / span + 1e-300) + 1e-15
        elif query.threshold is not None and span:
            threshold = -math.inf
        goal = Goal(numerator, ones, threshold, inner=0.0 if span else -math.inf)
        goals.append(distinct.setdefault((numerator.tobytes(), threshold), goal))
    evidence = query.evidence()
    witnesses = _solve(network, query.targets, evidence, list(distinct.values()), query.time_limit)
    if witnesses is None:
        raise impossible(network, evidence)
    return [
        Infimum(*(low + span * math.exp(min(x, 0)) for x in (g.outer, g.inner)), witnesses[g])
        for g, low, span in zip(goals, least, spans, strict=True)
    ]


def log_ratio(network: CredalNetwork, query: Query) -> Infimum:
    """The least ``log P(a, e) / P(b, e)``, summing over hidden variables."""
    assert query.pair is not None
    pairs = zip(query.targets, *query.pair, strict=True)
    known: Known = {**query.evidence(), **{v: a if a == b else (a, b) for v, a, b in pairs}}
    goal = Goal(np.array([1.0, 0.0]), np.array([0.0, 1.0]), query.threshold)
    witnesses = _solve(network, (), known, [goal], query.time_limit)
    if witnesses is None:
        return both_impossible(network, query)
    return Infimum(goal.outer, goal.inner, witnesses[goal])


def both_impossible(network: CredalNetwork, query: Query) -> Infimum:
    """The answer when a and b have probability zero in every member: neither dominates."""
    evidence = query.evidence()
    if not _possible(product_of(network, (), evidence)):
        raise impossible(network, evidence)
    assert query.pair is not None
    value = 0.0 if query.pair[0] == query.pair[1] else -math.inf
    return Infimum(value, value, functools.partial(_member, network, None, None))


def impossible(network: CredalNetwork, evidence: Mapping[Variable, int]) -> ImpossibleEvidenceError:
    """The error for evidence that no member allows."""
    named = listed(_Shown(f"{v}={network.dag.states[v][x]!r}") for v, x in evidence.items())
    return ImpossibleEvidenceError(
        f"The evidence {named} is impossible: it has probability zero in every member."
    )


class _Shown(str):
    __repr__ = str.__str__


def _solve(
    network: CredalNetwork,
    targets: tuple[Variable, ...],
    known: Known,
    goals: list[Goal],
    seconds: float,
) -> dict[Goal, Witness] | None:
    """Work on the goals and return their witnesses, or None if what is known is impossible."""
    _compile()
    deadline = Deadline(seconds)
    product, rest = product_of(network, targets, known).split()
    if not _possible(rest):
        return None
    enclosed = any(
        rows_of(network, v).sample for v in network.dag.ancestral_set([*targets, *known])
    )
    if enclosed:
        # Supersets of the rows give the outer bounds, and subsets the inner ones.
        copies = [Goal(g.numerator, g.denominator, g.threshold, inner=g.inner) for g in goals]
        Search(product, Deadline(deadline.remaining / 2)).run(copies)
        product = product_of(network, targets, known, sampled=True).split()[0]
    search = Search(absorb(product, deadline), deadline)
    if not search.possible():
        return None
    if search.members is None:
        _bound_from_both_sides(search, goals, bool(targets))
    else:
        search.run(goals)
    if enclosed:
        for goal, copy in zip(goals, copies, strict=True):
            goal.outer = min(copy.outer, goal.inner)
    witness = functools.partial(functools.partial, _member, network, search.members)
    return {goal: None if goal.member is None else witness(goal.member) for goal in goals}


def _bound_from_both_sides(search: Search, goals: list[Goal], shares: bool) -> None:
    """With no member that can be evaluated, cap each infimum by a bound on the supremum."""
    mirrors = [
        Goal(1 - g.numerator, g.denominator, inner=0.0)
        if shares
        else Goal(g.denominator, g.numerator)
        for g in goals
    ]
    search.run([*goals, *mirrors])
    for goal, mirror in zip(goals, mirrors, strict=True):
        cap = math.log(max(-math.expm1(mirror.outer), 1e-16)) if shares else -mirror.outer
        goal.inner = max(min(goal.inner, cap), goal.outer)


def _possible(product: Product) -> bool:
    """False if the product is proved to be zero in every member."""
    observed = (table for table in product.tables if table.state_at is not None)
    if all(t.rows.centre[t.row_at, t.state_at].all() for t in observed):
        return True
    return Search(product, Deadline(0)).possible()


def _member(network: CredalNetwork, builder: Builder | None, point: np.ndarray | None) -> Member:
    draft = centres(network)
    if builder is not None and point is not None:
        builder.record(point, draft)
    return member_of(network, draft)


@functools.cache
def _compile() -> None:
    """Compile or load the kernels before any clock starts."""
    circuit = Search(Product([], [2], (0,)), Deadline(0)).bounds.circuit
    kernels.search(circuit, -1.0, 0.0, 0, 1)
    kernels.climb(circuit, circuit.member.copy(), 0.0, circuit.stale.copy(), 0)
