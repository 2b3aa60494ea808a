"""Packs a query for `proofs.settle`, and reads its answer."""

from __future__ import annotations

import copy
import math
from collections import ChainMap
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from credalnet._graph import DAG
from credalnet._network import CredalNetwork, Member
from credalnet._types import Floats, Ints, Variable

from ...query import Deadline
from ..clock import OutOfTimeError
from ..compilation import CIRCUITS, Compilation
from ..factors import Question
from ..goal import Goal
from ..rows import centres, member_of, rows_of
from .experience import Experience
from .proofs import MAX_OPERANDS, Goals, settle
from .tables import HIDDEN, MAX_VARIABLES, Tables

_MAX_ROWS = 4096
_MAX_GOALS = 256
_MAX_VERTICES = 2**10

_WORK_PER_SECOND = 5e7
"""About how many operands a proof visits in a second."""

_SECONDS, _SECONDS_IF_ROUGH = 0.5, 0.04
"""What one goal may take. If a rough answer will do, the ratio bound is often quicker."""

Witnesses = dict[Goal, Callable[[], Member]]
"""For each goal that has a member, what builds it."""


class SmallQuery:
    """The goals of a query, ready to be settled for one case after another."""

    def __init__(
        self,
        tables: Tables,
        nodes: tuple[Variable, ...],
        targets: Sequence[Variable],
        goals: Sequence[Goal],
        time_limit: float,
    ) -> None:
        self._tables, self.nodes = tables, nodes
        numbers = [nodes.index(target) for target in targets]
        self._targets = sum(1 << v for v in numbers)
        odds = np.array([(goal.numerator, goal.denominator) for goal in goals])
        if len(numbers) > 1:
            cells = np.arange(odds.shape[2]).reshape(tables.sizes[numbers])
            odds = odds[:, :, cells.transpose(np.argsort(numbers)[::-1]).ravel()]
        self._goals = Goals(
            odds[:, 0].copy(),
            odds[:, 1].copy(),
            np.array([math.nan if goal.threshold is None else goal.threshold for goal in goals]),
            np.array([goal._tolerance / (2 * (goal._most - goal._least)) for goal in goals]),
        )
        rough = self._goals.tolerances[0] > 0 or goals[0].threshold is not None
        share = time_limit / max(16, 2 * len(goals))
        self._budget = _WORK_PER_SECOND * min(_SECONDS_IF_ROUGH if rough else _SECONDS, share)

    @classmethod
    def of(cls, question: Question, goals: Sequence[Goal], seconds: float) -> SmallQuery | None:
        """None if the question is not small, or the kernels are not compiled yet."""
        small = len(question.nodes) <= MAX_VARIABLES and 0 < len(goals) <= _MAX_GOALS
        if not (small and seconds > 0 and len(goals[0].numerator) <= MAX_OPERANDS):
            return None
        tables = _packed(question.network, question.nodes, Deadline(seconds / 4))
        # One process at a time compiles the kernels that both groups have.
        if tables is None or not (CIRCUITS.ready() and SMALL.ready()):
            return None
        return cls(tables, question.nodes, question.targets, goals, seconds)

    def part(self, start: int, stop: int) -> SmallQuery:
        """The same query with only some of its goals."""
        part = copy.copy(self)
        part._goals = Goals(*(lines[start:stop] for lines in self._goals))
        return part

    def new_experience(self) -> Experience:
        """That of no case yet."""
        return Experience.none(len(self._goals.thresholds), len(self.nodes))

    def settle(
        self, cases: Ints, experience: Experience, deadline: Deadline
    ) -> tuple[Floats, NDArray[np.int16]]:
        """Each case's outer and inner level for each goal, and the last case's members.

        The outer level of a goal that stays open is NaN.
        """
        n_goals, tables = len(self._goals.thresholds), self._tables
        levels = np.full((len(cases), n_goals, 2), np.nan)
        choices = np.empty((n_goals, len(tables.n_vertices)), np.int16)
        asked = tables, cases, self._targets, self._goals, experience, self._budget, levels, choices
        done = settle(*asked, 0)
        while done < len(cases) * n_goals and not deadline.passed:
            done = settle(*asked, done)
        return levels, choices


def settle_goals(
    question: Question, goals: Sequence[Goal], deadline: Deadline, n_jobs: int
) -> Witnesses:
    """Settle each thread's share of the goals in turn, until one takes too long."""
    if (small := SmallQuery.of(question, goals, deadline.remaining)) is None:
        return {}
    if (n_threads := min(n_jobs, len(goals))) == 1:
        return _settle_in_turn(small, question, goals, deadline)
    # Neighbouring goals tend to suit the same order of elimination, so they stay together.
    ends = [len(goals) * i // n_threads for i in range(n_threads + 1)]

    def settle_share(start: int, stop: int) -> Witnesses:
        return _settle_in_turn(small.part(start, stop), question, goals[start:stop], deadline)

    with ThreadPoolExecutor(n_threads) as pool:
        return dict(ChainMap(*pool.map(settle_share, ends, ends[1:])))


def _settle_in_turn(
    small: SmallQuery, question: Question, goals: Sequence[Goal], deadline: Deadline
) -> Witnesses:
    states = np.array([[question.known.get(node, HIDDEN) for node in question.nodes]], np.int64)
    levels, members = small.settle(states, small.new_experience(), Deadline(deadline.remaining / 2))
    witnesses: Witnesses = {}
    for goal, (outer, inner), choices in zip(goals, levels[0].tolist(), members, strict=True):
        if not math.isnan(outer):
            goal.offer(inner, choices)
            goal.certify(outer)
            witnesses[goal] = partial(_member, question.network, question.nodes, choices)
    return witnesses


def _packed(
    network: CredalNetwork, nodes: tuple[Variable, ...], deadline: Deadline
) -> Tables | None:
    """The nodes' tables, unless they are large or have a row whose vertices are not listed."""
    dag, number = network.dag, {node: v for v, node in enumerate(nodes)}
    sizes, strides = dag.shape(nodes), np.zeros((len(nodes), len(nodes)), np.int64)
    lines, counts, points, n_rows, n_points = [], [], [], 0, 0
    for v, node in enumerate(nodes):
        parents, stride = 0, 1
        for parent in reversed(dag.parents(node)):
            strides[v, u := number[parent]] = stride
            parents, stride = parents | 1 << u, stride * sizes[u]
            if n_rows + stride > _MAX_ROWS:
                return None
        try:
            rows = rows_of(network, node, deadline)
        except OutOfTimeError:
            return None
        if rows.points.shape[1] > _MAX_VERTICES or True in rows.boxed.tolist():
            return None
        lines.append((sizes[v], parents, n_rows, n_points, rows.points.size // stride))
        counts.append(rows.counts)
        points.append(rows.points.ravel())
        n_rows, n_points = n_rows + stride, n_points + rows.points.size
    arrays = list(np.array(list(zip(*lines, strict=True)), np.int64))
    arrays += [strides, np.concatenate(counts, dtype=np.int64), np.concatenate(points)]
    return Tables(*arrays)


def _member(
    network: CredalNetwork, nodes: tuple[Variable, ...], choices: NDArray[np.int16]
) -> Member:
    draft, first = centres(network), 0
    for node in nodes:
        points = rows_of(network, node).points
        own = choices[first : first + len(points)]
        (chosen,) = own.nonzero()
        draft[node][chosen] = points[chosen, own[chosen] - 1]
        first += len(points)
    return member_of(network, draft)


def compile_small() -> None:
    """Compile or load the kernel, by running it on a trivial network."""
    tables = _packed(CredalNetwork(DAG(states={0: 2}), {0: [0.5, 0.5]}), (0,), Deadline(math.inf))
    (goal,) = Goal.of_gambles(np.array([[0.0, 1.0]]), None, 0.0)
    assert tables is not None
    assert goal is not None
    small = SmallQuery(tables, (0,), (0,), [goal], 1.0)
    small.settle(np.array([[HIDDEN]]), small.new_experience(), Deadline(1.0))


SMALL = Compilation(compile_small, after=CIRCUITS)
