"""Finds good members, which give the inner bounds."""

from __future__ import annotations

import functools
import math

import numpy as np

from credalnet._types import Bools, Floats

from ..query import Deadline
from .circuit import CircuitBuilder
from .compilation import runner
from .goal import Goal
from .kernels.circuit import LEAVES, MEMBER

_MAX_SWEEPS = 20


class LocalSearch:
    """Optimises one table at a time, on a circuit in any order of elimination."""

    def __init__(self, builder: CircuitBuilder, deadline: Deadline) -> None:
        self.builder, self._deadline = builder, deadline

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def start(self, goals: list[Goal]) -> None:
        """Offer every goal the central member."""
        circuit, centre = self.builder.circuit, self.builder.centre
        circuit.member[:] = centre
        circuit.numerator[:] = circuit.denominator[:] = 1
        runner.log_ratio(circuit, True)
        # One pass gives the probability of every leaf.
        runner.differentiate(circuit, MEMBER, False, False)
        weights = circuit.weight[MEMBER, LEAVES:][: len(circuit.numerator)]
        shares = weights / weights.sum()
        for goal in goals:
            above, below = shares @ goal.numerator, shares @ goal.denominator
            if min(above, below) > 1e-100:
                goal.offer(math.log(above / below), centre)
            elif self._deadline.passed and len(goals) > 16:
                goal.offer(math.inf if above > below else -200.0, centre)
            else:
                goal.load(circuit)
                goal.offer(runner.log_ratio(circuit, False), centre)
                if math.isinf(goal.inner):  # No member has a wider support than the central one.
                    goal.certify(goal.inner)

    def climb(self, goal: Goal) -> None:
        """Improve a goal's best member."""
        if goal.member is not None and not goal.settled:
            goal.load(circuit := self.builder.circuit)
            member = self.builder.padded(goal.member)
            self._ascend(goal, member, goal.inner, np.zeros(len(circuit.blocks), dtype=bool))

    def restart(self, goal: Goal, times: int, deadline: Deadline) -> None:
        """Make half the tables random, fit the others to them, and climb from there."""
        assert goal.member is not None
        goal.load(circuit := self.builder.circuit)
        for _ in range(times):
            if goal.settled or deadline.passed:
                return
            member = self.builder.padded(goal.member)
            shaken = self._rng.random(len(circuit.blocks)) < 0.5
            runner.shake(circuit, member, self._rng.random(len(member)), shaken)
            circuit.member[:] = member
            if (level := runner.log_ratio(circuit, True)) < math.inf:
                level = self._ascend(goal, member, level, shaken)
                self._ascend(goal, member, level, np.zeros_like(shaken))

    def _ascend(self, goal: Goal, member: Floats, level: float, frozen: Bools) -> float:
        """Improve in place a member of the given level, and return its new one."""
        sweeps = max(1, min(runner.passes_per_call(self.builder) // 5, _MAX_SWEEPS))
        for _ in range(_MAX_SWEEPS // sweeps):
            if level == -math.inf or self._deadline.passed:
                break
            before, level = level, runner.climb(self.builder.circuit, member, level, frozen, sweeps)
            if level > before - 1e-13:
                break
        goal.offer(level, member.copy())
        return level
