"""The general solver: expectations and dominance on any DAG."""

from __future__ import annotations

import contextlib
import copy
import importlib
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._network import CredalNetwork, Member
from credalnet._types import Floats, Variable

from ..evidence import impossible
from ..query import Deadline, Query
from ..tasks import Infimum
from . import clock
from .chains.schedule import bound_if_chain
from .clock import GRACE, OutOfTimeError
from .compilation import CIRCUITS, RATIOS
from .factors import Factorization, Known, Question, factorize
from .goal import Goal, LogRatioGoal
from .linear_search import LINEAR
from .member_evaluator import MemberEvaluator
from .rows import centres, member_of
from .schedule import Schedule
from .small.solver import SMALL, Witnesses, settle_goals

_MAX_LEAVES = 2**20

_MANY_NODES, _NEAR_NODES, _NEAR_SECONDS = 1000, (12, 100), 0.25
"""With so many nodes, time may run out while they are read, so the nearest are bounded first."""

_SHORT_SECONDS, _LARGE_NODES, _LARGE_ROWS = 1.5, 500, 2**16
"""In so short a time, loading the kernels would leave none for reading so large a question."""


class _AllZeroError(Exception):
    """Every member gives what is known the probability zero."""


def expectations(network: CredalNetwork, query: Query, deadline: Deadline) -> list[Infimum]:
    """The lower expectation of each gamble, given the evidence."""
    assert query.gambles is not None
    gambles = query.gambles.reshape(len(query.gambles), -1)
    if gambles.shape[1] > _MAX_LEAVES:
        raise TooLargeError(
            f"The targets have {gambles.shape[1]:,} joint states; at most {_MAX_LEAVES:,} fit. "
            "Ask about fewer variables at once."
        )
    goals = Goal.of_gambles(gambles, query.threshold, query.tolerance)
    # Gambles that differ only in scale and origin have the same odds, so one is solved for all.
    distinct: dict[object, Goal] = {}
    solved = [goal and distinct.setdefault(goal.key, goal) for goal in goals]
    question = Question.of(network, query.targets, query.evidence())
    deadline = _after_compiling(query, deadline)
    witnesses = settle_goals(question, list(distinct.values()), deadline, query.n_jobs)
    left = [goal for goal in distinct.values() if goal not in witnesses]
    try:
        if left or not witnesses:
            witnesses |= _solve(question, left, query, deadline)
    except _AllZeroError:
        raise impossible(network, query.evidence()) from None
    found = []
    for constant, own, goal in zip(gambles[:, 0].tolist(), goals, solved, strict=True):
        if own is None or goal is None:
            found.append(Infimum(constant, constant, partial(_member, network, None, None)))
        else:
            found.append(_infimum(goal, own.value, witnesses, query))
    return found


def log_ratio(network: CredalNetwork, query: Query, deadline: Deadline) -> Infimum:
    """The least ``log P(a, e) / P(b, e)``, summing over hidden variables."""
    assert query.pair is not None
    evidence, pairs = query.evidence(), zip(query.targets, *query.pair, strict=True)
    known: Known = {**evidence, **{v: a if a == b else (a, b) for v, a, b in pairs}}
    goal = LogRatioGoal(query.threshold, query.tolerance)
    with contextlib.suppress(_AllZeroError):
        deadline = _after_compiling(query, deadline)
        witnesses = _solve(Question.of(network, (), known), [goal], query, deadline)
        return _infimum(goal, goal.value, witnesses, query)
    # Both have probability zero in every member, so neither dominates.
    unlimited = Deadline(math.inf)
    if not _possible(factorize(Question.of(network, (), evidence), unlimited), unlimited):
        raise impossible(network, evidence)
    value = 0.0 if query.pair[0] == query.pair[1] else -math.inf
    return Infimum(value, value, partial(_member, network, None, None))


def _after_compiling(query: Query, deadline: Deadline) -> Deadline:
    """The query's deadline, which starts again if the kernels are to be waited for."""
    if not clock.PATIENT:
        return deadline
    for kernels in (CIRCUITS, RATIOS, LINEAR, SMALL):
        kernels.ready()
    return Deadline(query.time_limit)


def _infimum(
    goal: Goal, value: Callable[[float], float], witnesses: Witnesses, query: Query
) -> Infimum:
    if goal.member is None:
        return Infimum(value(goal.outer), value(math.inf), estimate=math.nan)
    inner = value(goal.inner)
    if query.threshold is not None and goal.threshold is not None and goal.inner <= goal.threshold:
        inner = min(inner, query.threshold)  # A tie must not be rounded to the other side.
    return Infimum(min(value(goal.outer), inner), inner, witnesses[goal])


def _solve(question: Question, goals: list[Goal], query: Query, deadline: Deadline) -> Witnesses:
    """Work on the goals until they are settled or the time is up."""
    if deadline.remaining < _SHORT_SECONDS and not CIRCUITS.done and _is_large(question):
        CIRCUITS.postpone(Deadline(deadline.remaining + 2 * GRACE))
    # Loading the kernels counts against the limit, but leaves a moment for the search.
    CIRCUITS.ready()
    seconds = max(deadline.remaining, min(query.time_limit, GRACE))
    deadline, last_moment = Deadline(seconds), Deadline(seconds + GRACE)
    layouts: dict[Goal, Factorization] = {}
    # Kernels that run as plain Python divide by zero on purpose.
    with contextlib.suppress(OutOfTimeError), np.errstate(all="ignore"):
        if len(question.nodes) > _MANY_NODES and query.time_limit < math.inf:
            _bound_by_nearest(question, goals, query, deadline, last_moment)
            last_moment = deadline
        whole = factorize(question, last_moment)
        if not _possible(whole, last_moment):
            raise _AllZeroError
        product = whole.connected()
        if any(table.rows.sample for table in product.tables):
            # Supersets of the rows give the outer bounds, and subsets the inner ones.
            _bound_by(product, goals, query, Deadline(deadline.remaining / 2), last_moment)
            outer = [goal.outer for goal in goals]
            try:
                _narrow(product.sampled(), goals, layouts, query, deadline, last_moment)
            finally:
                for goal, level in zip(goals, outer, strict=True):
                    goal.outer = min(level, goal.inner)
        else:
            _narrow(product, goals, layouts, query, deadline, last_moment)
    network = question.network
    return {goal: partial(_member, network, layouts[goal], goal.member) for goal in layouts}


def _is_large(question: Question) -> bool:
    dag = question.network.dag
    n_rows = (math.prod(dag.shape(dag.parents(node))) for node in question.nodes)
    return len(question.nodes) > _LARGE_NODES or sum(n_rows) > _LARGE_ROWS


def _narrow(
    product: Factorization,
    goals: list[Goal],
    layouts: dict[Goal, Factorization],
    query: Query,
    deadline: Deadline,
    last_moment: Deadline,
) -> None:
    """Work on the goals as a chain's, if the product is one, and then in general on those left.

    The two ways lay out members differently, so each has its own goals, and `layouts` gets the
    tables of each goal's best member.
    """
    on_chain = bound_if_chain(product, goals, query, deadline)
    for goal, twin in on_chain.items():
        goal.certify(twin.outer)
    left = [goal for goal in goals if goal not in on_chain or not on_chain[goal].settled]
    laid_out = product
    try:
        if left and not (on_chain and deadline.passed):
            schedule = Schedule(product, query, deadline, last_moment)
            laid_out = schedule.product
            schedule.run(left)
    finally:
        layouts.update(dict.fromkeys(left, laid_out))
        for goal, twin in on_chain.items():
            if twin.member is not None and (goal.member is None or twin.inner < goal.inner):
                goal.offer(twin.inner, twin.member)
                layouts[goal] = product


def _bound_by(
    wider: Factorization, goals: list[Goal], query: Query, deadline: Deadline, last_moment: Deadline
) -> None:
    """Raise the goals' outer bounds to those of a product that has more members."""
    copies = [copy.copy(goal) for goal in goals]
    with contextlib.suppress(OutOfTimeError):
        if _possible(wider, last_moment):
            _narrow(wider, copies, {}, query, deadline, last_moment)
    for goal, one in zip(goals, copies, strict=True):
        goal.certify(one.outer)


def _bound_by_nearest(
    question: Question, goals: list[Goal], query: Query, deadline: Deadline, last_moment: Deadline
) -> None:
    """Bound the goals by a few nodes, which is quick, and then by more, which may be tighter."""
    for n_nodes in _NEAR_NODES:
        near = factorize(question, last_moment, _nearest(question, n_nodes)).connected()
        if max(near.sizes) > 2:
            importlib.import_module("scipy.spatial")  # That must not use up the time below.
        briefly = Deadline(min(deadline.remaining / 3, _NEAR_SECONDS))
        _bound_by(near, goals, query, briefly, last_moment)


def _nearest(question: Question, n_nodes: int) -> set[Variable]:
    """The nodes fewest arcs from what is asked, and every one that tells two sides apart."""
    dag, matter = question.network.dag, set(question.nodes)
    sided = [node for node, state in question.known.items() if isinstance(state, tuple)]
    queue = [*question.targets, *sided, *(child for node in sided for child in dag.children(node))]
    queue = [node for node in dict.fromkeys(queue) if node in matter]
    near = set(queue)
    for node in queue:
        for other in (*dag.parents(node), *dag.children(node)):
            if other in matter and other not in near and len(near) < n_nodes:
                near.add(other)
                queue.append(other)
    return near


def _possible(product: Factorization, deadline: Deadline) -> bool:
    """False if the product is proved to be zero in every member."""
    observed = (table for table in product.tables if table.state_at is not None)
    if all(t.rows.centre[t.row_at, t.state_at].all() for t in observed):
        return True
    evaluator = MemberEvaluator(product, deadline)
    return not evaluator.fits or evaluator.possible()


def _member(network: CredalNetwork, product: Factorization | None, point: Floats | None) -> Member:
    draft = centres(network)
    if product is not None and point is not None:
        product.record(point, draft)
    return member_of(network, draft)
