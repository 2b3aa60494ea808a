"""What ordinary variable elimination can do, where no circuit fits or none is compiled yet."""

from __future__ import annotations

import functools
from collections.abc import Iterator

from ..query import Deadline
from .entry_bound import bound_by_entries, may_help
from .factors import Factorization
from .goal import Goal
from .member_evaluator import MemberEvaluator
from .refinements import Refiner

_MOST_STEPS = 4
"""The most steps that a goal climbs. The first gains nearly everything."""

_LARGEST_LEVEL = 200
"""Beyond this, the gradient could overflow."""


class MemberSearch(Refiner):
    """Evaluates the central member, bounds the goals by the entries, and then climbs."""

    def __init__(self, product: Factorization, deadline: Deadline, last_moment: Deadline) -> None:
        super().__init__()
        self._product, self._deadline, self._last_moment = product, deadline, last_moment
        self._has_used_entries = False

    @functools.cached_property
    def _evaluator(self) -> MemberEvaluator:
        return MemberEvaluator(self._product, self._last_moment).until(self._deadline)

    def offer_centre(self, goals: list[Goal]) -> None:
        """Give the goals a first member, which may take until the last moment."""
        self._offer_centre(goals, self._last_moment)

    def _offer_centre(self, goals: list[Goal], deadline: Deadline) -> None:
        if (goals := [goal for goal in goals if goal.member is None]) and self._evaluator.fits:
            self._evaluator.until(deadline).offer(self._product.centre(), goals)

    def bound_by_entries(self, goals: list[Goal]) -> None:
        """Raise the outer bounds, once, if the entries may be narrow enough for that."""
        if not self._has_used_entries and may_help(self._product, goals) and self._evaluator.fits:
            self._has_used_entries = True
            bound_by_entries(self._product, self._evaluator, goals)

    def _refine_all(self) -> Iterator[bool]:
        self._offer_centre(self._goals, self._deadline)
        self.bound_by_entries(self._goals)
        tried: dict[Goal, float] = {}
        for goal in self._goals * _MOST_STEPS:
            if abs(goal.inner) < _LARGEST_LEVEL and tried.get(goal) != goal.inner:
                yield True
                if not goal.settled:
                    tried[goal] = goal.inner
                    self._evaluator.offer(self._evaluator.steepest_member(goal), self._goals)
