"""Bounds goals by the ratio bound, with the largest program that there is time and room for."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator

import numpy as np

from credalnet._errors import TooLargeError

from ..query import Deadline
from .branch_and_bound import Branch, BranchAndBound
from .clock import in_time
from .factors import Factorization
from .goal import Goal, probability_of
from .kernels import ratios as kernel
from .plan import Plan, cheap_plan, plan
from .ratio_program import RatioProgram
from .ratio_workspace import WHOLE_ROWS, Workspace

AFFORDABLE = 2**21
"""A plan of at most this cost is first tried with only faint variables blurred."""

HOPELESS = 2**32
"""If a first plan costs this much, trying others will not make it affordable."""

_DENSE, _FEW_RATIOS, _SECONDS_PER_OPERAND = 2**25, 2000, 3e-8
"""A plan of at most this cost is tried with ratios in its small steps only, at about this speed."""

_SECONDS_PER_VALUE = 4e-8
"""About what the part of a branching that cannot be interrupted takes."""

_FAINT, _LARGE = 0.01, 20_000
"""The influence below which a variable is blurred, if an affordable plan's cost is large."""

_FEWEST_CELLS, _FIRST_CELLS, _GROWTH = 16, 2**13, 6
"""The cells of a first cramped program: for a step at least, and in all. Each next has more."""


def targets_last(product: Factorization, deadline: Deadline) -> Plan:
    """A causal plan that eliminates the targets as late as it can."""
    bias = np.zeros(len(product.sizes))
    bias[list(product.targets)] = 20
    first = plan(product, deadline, bias=bias)
    if not _LARGE < first.cost < HOPELESS:
        return first
    return cheap_plan(product, deadline, causal=True, bias=bias)


class RatioSearch(BranchAndBound):
    """Branches on the bound that the program gives for the mean of a goal's gamble.

    Attributes
    ----------
    refining : bool
        Whether `refine` has more programs to try. Branching waits until it has none.
    """

    def __init__(self, product: Factorization, deadline: Deadline) -> None:
        super().__init__(deadline)
        self._product, self.refining = product, True
        self._refinements = self._refine_all()
        self._goals: list[Goal] = []

    def refine(self, goals: list[Goal]) -> None:
        """Bound some goals without branching, by a larger program than the last."""
        self._goals = goals
        self.refining = bool(goals) and next(self._refinements, False)

    def can_advance(self, goal: Goal) -> bool:
        if self.refining or not super().can_advance(goal):
            return False
        n_values = len(self._workspace.program.template.values)
        return _SECONDS_PER_VALUE * n_values < self._deadline.remaining

    def _refine_all(self) -> Iterator[bool]:
        """Try larger and larger programs, and yield after each but the last.

        A plan that is not affordable has to blur, or else to drop the ratios of its large steps.
        Both are tried if they fit, and the better goes on growing while there is time.
        """
        order, n_variables = self._order(), len(self._product.sizes)
        faint = _FAINT if order.cost > _LARGE else 0.0
        if order.cost <= AFFORDABLE and self._try(order, order.cost, math.inf, faint) is not None:
            return
        widest, with_ratios = max(_FIRST_CELLS // n_variables, _FEWEST_CELLS), math.inf
        began = time.monotonic()
        self._try(order, widest, with_ratios)
        seconds = time.monotonic() - began
        if order.cost <= _DENSE and _SECONDS_PER_OPERAND * order.cost < self._deadline.remaining:
            yield True
            began = time.monotonic()
            if self._try(order, order.cost, _FEW_RATIOS):
                widest, with_ratios, seconds = order.cost, _FEW_RATIOS, time.monotonic() - began
        while self._trees and self._workspace.program.cramped:
            yield True
            if 2.5 * seconds > self._deadline.remaining:
                return
            widest, with_ratios, began = _GROWTH * widest, _GROWTH * with_ratios, time.monotonic()
            if self._try(order, widest, with_ratios) is None or min(widest, with_ratios) > _DENSE:
                return
            seconds = time.monotonic() - began

    def _try(self, order: Plan, widest: int, with_ratios: float, faint: float = 0) -> bool | None:
        """Bound the goals by a program, and keep it if it is the best. None if it does not fit."""
        deadline = self._deadline
        try:
            program = RatioProgram(
                self._product, order, widest, deadline, faint=faint, widest_with_ratios=with_ratios
            )
        except TooLargeError:
            return None
        before = self._trees and (self._workspace, self._trees, self._total_gap())
        self._workspace, self._trees = Workspace(program, deadline), {}
        for goal in in_time(self._goals, deadline):
            self._plant(goal, self._root(goal))
        if before and before[2] < self._total_gap():
            self._workspace, self._trees, _ = before
            return False
        return True

    def _total_gap(self) -> float:
        planted = (goal for goal in self._goals if goal in self._trees)
        return sum(self._gap(goal, self._trees[goal].level) for goal in planted)

    def _order(self) -> Plan:
        """Late targets mostly give the tighter bound, but early ones may cost far less."""
        late = targets_last(self._product, self._deadline)
        if not _LARGE < late.cost <= AFFORDABLE:
            return late
        free = cheap_plan(self._product, self._deadline, causal=True)
        return free if free.cost < 0.8 * late.cost else late

    def _root(self, goal: Goal) -> Branch:
        # Bounding the rarer of the two keeps a probability near 0 or 1 to full precision.
        rare_numerator = goal.inner < 0 or goal.member is None
        workspace = self._workspace
        gamble = -goal.numerator if rare_numerator else goal.denominator
        workspace.begin(gamble, workspace.program.means, kernel.OPEN)
        workspace.compute()
        root = Branch(-math.inf, 0, WHOLE_ROWS, workspace.focus())
        root.level = self._bound(goal, root)
        return root

    def _bound(self, goal: Goal, branch: Branch) -> float:
        values, program = self._workspace.arrays.values, self._workspace.program
        mean, rare_numerator = float(values[program.result]), values[program.gamble].min() < 0
        above, below = (-mean, 1 + mean) if rare_numerator else (1 - mean, mean)
        if not above > 0:
            return -math.inf
        return math.log(above) - math.log(max(below, 1e-15 if rare_numerator else 0))

    def _gap(self, goal: Goal, level: float) -> float:
        if level > 0:
            return probability_of(-level) - probability_of(-goal.inner)
        return probability_of(goal.inner) - probability_of(level)

    def _blamed_place(self) -> int:
        return self._workspace.program.result
