"""Registers the solvers of this package, and turns their queries into searches for log odds."""

import dataclasses
import functools
import math
from typing import Any

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._inference.evidence import impossible
from credalnet._inference.query import Deadline, Query
from credalnet._inference.registry import register_solver
from credalnet._inference.solve import DOMINANCE, EXPECTATION, Answer, Task, solve
from credalnet._inference.tasks import Infimum
from credalnet._learning import IDMNetwork, Learned, PartlyLearnedNetwork
from credalnet._network import CredalNetwork
from credalnet._network.network import per_network
from credalnet._types import Ints

from .clock import set_up_deadline
from .descent import Fraction
from .given import possible_states
from .hidden import FractionMinimizer, Workspace
from .layout import Frame, layout_of
from .odds import GAP, OddsGoal, Range, goals_of
from .problem import Point, Problem
from .ratio import Ratio
from .stages import Stages
from .witness import central_member

_SECONDS_FOR_INNER, _SECONDS_PER_VARIABLE = 0.4, 1e-4
"""With less time than these add up to, a query that is not searched gets outer bounds only."""


def needs_global_idm(network: CredalNetwork, query: Query) -> str | None:
    """Why the solvers decline, if they do."""
    if network.kind != "global-idm":
        return "it needs a network learned with the global IDM and a positive s"
    return None


@register_solver(
    "global-idm", task="dominance", guarantee="exact", declines=needs_global_idm, priority=0
)
def least_log_ratio(network: Learned, query: Query) -> Infimum:
    """Enclose the infimum of ``log(P(a, e) / P(b, e))``."""
    deadline = Deadline(query.time_limit)
    try:
        return _least_log_ratio(network, query, deadline)
    except TooLargeError:
        return _without_search(DOMINANCE, network, query, deadline)[0]


@register_solver(
    "global-idm", task="expectation", guarantee="exact", declines=needs_global_idm, priority=0
)
def lower_expectations(network: Learned, query: Query) -> list[Infimum]:
    """Enclose the lower expectation of each gamble, given the evidence."""
    deadline = Deadline(query.time_limit)
    try:
        return _lower_expectations(network, query, deadline)
    except TooLargeError:
        return _without_search(EXPECTATION, network, query, deadline)


def _without_search(
    task: Task[Any], network: Learned, query: Query, deadline: Deadline
) -> list[Infimum]:
    """For a network too large to search: the local IDM's outer bounds, and BDeu's inner ones."""

    def answers(other: CredalNetwork, share: float) -> list[Infimum]:
        shorter = dataclasses.replace(query, time_limit=deadline.remaining * share, progress=None)
        answer = solve(task, other, shorter).answer
        return [answer] if task is DOMINANCE else answer

    greatest = [math.inf] if query.gambles is None else [g.max() for g in query.gambles]
    found = [Infimum(-math.inf, most, estimate=math.nan) for most in greatest]
    if deadline.remaining > _SECONDS_FOR_INNER + _SECONDS_PER_VARIABLE * len(network.dag):
        central = central_member(network)
        attained = answers(IDMNetwork(network.dag, central.tables, s=0), 0.1)
        found = [
            Infimum(-math.inf, bdeu.inner, lambda: central) if bdeu.witness else unknown
            for unknown, bdeu in zip(found, attained, strict=True)
        ]
    return [
        dataclasses.replace(one, outer=min(local.outer, one.inner))
        for one, local in zip(found, answers(_untied(network), 1.0), strict=True)
    ]


def _frame(network: Learned, query: Query) -> tuple[Frame, Ints]:
    """What a query involves, and a possible state of every node that agrees with the evidence."""
    layout = layout_of(network)
    frame = layout.frame(query)
    states = possible_states(layout, frame)
    if states is None:
        raise impossible(network, query.evidence())
    return frame, states


def _least_log_ratio(network: Learned, query: Query, deadline: Deadline) -> Infimum:
    assert query.pair is not None
    a, b = query.pair
    frame, _ = _frame(network, query)
    possible = functools.partial(possible_states, layout_of(network), frame)
    if (at_b := possible(b)) is None:
        value = 0.0 if a == b else -math.inf if possible(a) is None else math.inf
        return Infimum(value, value, functools.partial(central_member, network))
    ratio = Ratio(network, frame, query.pair)
    if ratio.applies:
        return ratio.infimum(
            query.threshold, query.tolerance, deadline, functools.partial(_report, query)
        )

    def local_bounds(_: list[int], seconds: float) -> list[Infimum]:
        return [_solve_locally(DOMINANCE, network, query, time_limit=seconds)]

    problem = Problem(network, frame, set_up_deadline(deadline), query.pair)
    fraction = Fraction(problem, np.array([0, -np.inf]), np.array([-np.inf, 0]))
    gap = max(GAP, 0.999 * query.tolerance)
    workspace = Workspace(problem, problem.point_at(at_b), 1, deadline)
    search = FractionMinimizer(workspace, fraction, query.threshold, lambda value: value - gap)
    stages = Stages(workspace, [search], local_bounds, lambda: _report(query, search.infimum()))
    stages.run(query.time_limit)
    return search.infimum()


def _lower_expectations(network: Learned, query: Query, deadline: Deadline) -> list[Infimum]:
    assert query.gambles is not None
    frame, states = _frame(network, query)
    shape = network.dag.shape(query.targets)
    gambles = query.gambles.reshape(len(query.gambles), -1)
    if math.prod(shape) <= 2:
        outcomes = list(np.ndindex(*shape))
        ratios = [Ratio(network, frame, (one, outcomes[-1 - i])) for i, one in enumerate(outcomes)]
        if ratios[0].applies:
            ranges, goals = goals_of(gambles, np.ones(len(outcomes), dtype=bool), query)
            return _expectations(network, ranges, goals, _by_ratios(ratios, goals, query, deadline))

    problem = Problem(network, frame, set_up_deadline(deadline))
    possible = problem.possible_outputs()
    ranges, goals = goals_of(gambles, possible, query)
    distinct = [goal for goal in dict.fromkeys(goals) if goal]
    workspace = Workspace(problem, problem.point_at(states), len(distinct), deadline)

    def point_with(outcome: int) -> Point:
        at = possible_states(layout_of(network), frame, np.unravel_index(outcome, shape))
        assert at is not None
        return problem.point_at(at)

    searches = [
        FractionMinimizer(
            workspace,
            Fraction(problem, *goal.log_weights),
            goal.threshold,
            goal.close_to,
            functools.partial(point_with, int(np.where(possible, goal.gamble, np.inf).argmin())),
        )
        for goal in distinct
    ]

    def local_bounds(chosen: list[int], seconds: float) -> list[Infimum]:
        asked = np.reshape([distinct[i].gamble for i in chosen], (-1, *shape))
        found = _solve_locally(EXPECTATION, network, query, time_limit=seconds, gambles=asked)
        return [distinct[i].ranges[0].odds(one) for i, one in zip(chosen, found, strict=True)]

    def so_far() -> list[Infimum]:
        odds = {goal: search.infimum() for goal, search in zip(distinct, searches, strict=True)}
        return _expectations(network, ranges, goals, odds)

    report = (lambda: _report(query, *so_far())) if query.progress else lambda: None
    Stages(workspace, searches, local_bounds, report).run(query.time_limit)
    return so_far()


def _by_ratios(
    ratios: list[Ratio], goals: list[OddsGoal | None], query: Query, deadline: Deadline
) -> dict[OddsGoal, Infimum]:
    """With two outcomes, a gamble's odds are the ratio of its better one to its worse one."""
    distinct = [goal for goal in dict.fromkeys(goals) if goal]

    def solved(goal: OddsGoal, share: float) -> Infimum:
        return ratios[int(goal.gamble.argmax())].infimum(
            goal.threshold,
            goal.sufficient_gap,
            Deadline(deadline.remaining * share),
            lambda odds: _report(query, goal.ranges[0].expectation(odds)),
        )

    return {goal: solved(goal, 1 / (len(distinct) - i)) for i, goal in enumerate(distinct)}


def _expectations(
    network: Learned,
    ranges: list[Range],
    goals: list[OddsGoal | None],
    odds: dict[OddsGoal, Infimum],
) -> list[Infimum]:
    central = functools.partial(central_member, network)
    return [
        span.expectation(odds[goal]) if goal else Infimum(span.low, span.low, central)
        for span, goal in zip(ranges, goals, strict=True)
    ]


def _report(query: Query, *so_far: Infimum) -> None:
    """Tell the query's `progress` the largest gap that is left."""
    if query.progress:
        query.progress(max(0.0 if one.exact else one.inner - one.outer for one in so_far))


@per_network
def _untied(network: Learned) -> CredalNetwork:
    """The same network under the local IDM, which holds every member of the global one."""
    if isinstance(network, PartlyLearnedNetwork):
        return network.source.replace(prior="local")._rebuilt(network.dag, network.given)
    return network.replace(prior="local")


def _solve_locally(task: Task[Answer], network: Learned, query: Query, **changes: Any) -> Answer:
    query = dataclasses.replace(query, progress=None, **changes)
    return solve(task, _untied(network), query).answer
