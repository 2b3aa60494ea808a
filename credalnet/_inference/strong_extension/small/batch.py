"""Solves the rows of a query together, with one set of arrays and one `Experience`."""

from __future__ import annotations

import numpy as np

from credalnet._network import CredalNetwork
from credalnet._types import Floats, Ints

from ...query import Deadline, Query
from ..factors import Question
from ..goal import Goal
from .solver import SmallQuery
from .tables import HIDDEN

_PATIENCE = 4
"""A batch stops trying once this many more of its rows have stayed open than were settled."""


class SmallBatch:
    """A `registry.Batch`. Threads may call it at the same time."""

    def __init__(self, small: SmallQuery, query: Query, goals: list[Goal], solved: list[int]):
        self._small, self._goals, self._solved = small, goals, solved
        self._experience, self._credit = small.new_experience(), _PATIENCE
        self._states = np.full((len(query.rows), len(small.nodes)), HIDDEN, dtype=np.int64)
        for v, node in enumerate(small.nodes):
            if node in query.observed:
                self._states[:, v] = query.rows[:, query.observed[node]]

    @classmethod
    def of(cls, network: CredalNetwork, query: Query) -> SmallBatch | None:
        """None if the network is not small, or the kernels are not compiled yet."""
        assert query.gambles is not None
        gambles = query.gambles.reshape(len(query.gambles), -1)
        goals = [g for g in Goal.of_gambles(gambles, query.threshold, query.tolerance) if g]
        if len(goals) < len(gambles):
            return None
        distinct = {goal.key: goal for goal in goals}
        places = {key: place for place, key in enumerate(distinct)}
        observed = {node: 0 for node, at in query.observed.items() if query.rows[:, at].max() >= 0}
        question = Question.of(network, query.targets, observed)
        small = SmallQuery.of(question, list(distinct.values()), query.time_limit)
        return cls(small, query, goals, [places[goal.key] for goal in goals]) if small else None

    def __call__(self, rows: Ints) -> Floats:
        ends = np.full((len(rows), len(self._goals), 2), np.nan)
        done = 0
        while done < len(rows) and self._credit > 0:
            # No more rows are risked at once than may fail.
            block = slice(done, done + self._credit)
            cases = self._states[rows[block]]
            levels = self._small.settle(cases, self._experience, Deadline(np.inf))[0]
            for i, (goal, solved) in enumerate(zip(self._goals, self._solved, strict=True)):
                values = list(map(goal.value, levels[:, solved].ravel().tolist()))
                ends[block, i] = np.reshape(values, (-1, 2))
            n_open = int(np.isnan(levels[:, -1, 0]).sum())
            done, self._credit = done + len(levels), self._credit + len(levels) - 2 * n_open
        return ends
