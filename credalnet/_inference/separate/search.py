"""Encloses least ratios ever more tightly, until they are proved or the time is up."""

from __future__ import annotations

import functools
import math
import time
from dataclasses import dataclass

import numpy as np

from credalnet._types import Floats

from ..query import Deadline
from . import kernels
from .circuit import Builder, exact_circuit, plan, relaxed_circuit
from .orders import Order, Orders
from .tables import Product

_SLICE = 400_000
"""The operands that one call of a kernel may visit: the clock and Ctrl-C are seen in between."""

import os
GROW,FIRST,TRIES=map(int,os.environ.get("P","20,500,6").split(","))
_FARTHEST = math.asinh(1e8)


@dataclass(eq=False)
class Goal:
    """The least ``E[numerator] / E[denominator]``, as a logarithm between `outer` and `inner`.

    Both are functions of the targets, with values from 0 to 1. Members that give 0 / 0 do not
    count. Work stops once the answer is known to be above `threshold` or not.
    """

    numerator: Floats
    denominator: Floats
    threshold: float | None = None
    outer: float = -math.inf
    inner: float = math.inf
    member: Floats | None = None
    step: float = 1.0  # the share of the gap that the next proof tries to close
    nodes: int = 0  # how many the last proof visited
    seconds: float = 0.0
    order: Order | None = None  # a better one than the first, for this goal

    @property
    def settled(self) -> bool:
        decided = self.threshold is not None and not self.outer <= self.threshold < self.inner
        return decided or self.outer >= self.inner

    @property
    def urgency(self) -> float:
        """Wide gaps come first, but cannot take all the time."""
        gap = math.exp(min(self.inner, 0)) - math.exp(min(self.outer, 0))
        return (gap + 1e-9) / math.sqrt(self.seconds + 1e-6)


class Search:
    """The circuits of one product of tables, and the work on its goals.

    Attributes
    ----------
    members : Builder or None
        Evaluates members exactly. None if the treewidth is too large even for that.
    bounds : Builder
        Bounds all members. Unless it is `members` it is relaxed, and branching cannot close a gap.
    """

    def __init__(self, product: Product, deadline: Deadline) -> None:
        self._deadline = deadline
        self._precise = all(table.rows.counts.max() == 1 for table in product.tables)
        bounds = exact_circuit(product, plan(product))
        self.members = bounds or exact_circuit(product, plan(product, causal=False))
        self.bounds = bounds or relaxed_circuit(product)
        self._product = product

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def possible(self) -> bool:
        """False if the product is proved to be zero in every member."""
        circuit = (self.members or self.bounds).circuit
        circuit.numerator[:] = circuit.denominator[:] = 1
        if self.members is None:
            return not kernels.holds(circuit, 1.0)
        circuit.member[:] = self.members.centre
        return not math.isnan(kernels.log_ratio(circuit, True))

    def run(self, goals: list[Goal]) -> None:
        """Work on the goals until all are settled or the time is up."""
        self._start(goals)
        for goal in goals:
            if goal.settled or self._deadline.passed:
                continue
            self._load(goal)
            self._climb(goal)
            if self.bounds is self.members:
                self._prove(goal, min(_per_call(self.bounds), 100), persist=False)
            self._bisect(goal, 14)
        if self.bounds is not self.members:
            for goal in goals:
                self._load(goal)
                self._bisect(goal, 40)
                self._restart(goal, 8)
            return
        orders = None
        while not self._deadline.passed and (open_ := [g for g in goals if not g.settled]):
            goal, started = max(open_, key=lambda g: g.urgency), time.monotonic()
            orders = orders or Orders(self._product, self._rng)
            self._load(goal)
            self._restart(goal, min(2 + goal.nodes // 200, 20))
            self._reorder(goal, orders, open_)
            nodes = max(goal.nodes * GROW // 10, min(_per_call(self.bounds), FIRST), 8)
            self._prove(goal, nodes, seconds=self._deadline.remaining / (3 + len(open_)))
            goal.seconds += time.monotonic() - started

    def _reorder(self, goal: Goal, orders: Orders, others: list[Goal]) -> None:
        """Give a goal the tightest of its order, those of other goals, and a few new ones."""

        def looseness(order: Order) -> float:
            _load(order.builder, goal)
            return order.looseness(_aim(goal, 1e-12, 1.0))

        if goal.settled:
            return
        best = goal.order or Order(self.bounds, np.zeros(len(self._product.sizes)))
        least = looseness(best)
        known = [*dict.fromkeys(g.order for g in others if g.order and g.order is not best)][:8]
        for _ in range(len(known) + min(TRIES + goal.nodes // 200, 40)):
            if self._deadline.passed:
                break
            order = known.pop() if known else orders.near(best)
            if order and (found := looseness(order)) < least - 0.01:
                best, least, goal.step = order, found, min(2 * goal.step, 1.0)
        goal.order = best

    def _start(self, goals: list[Goal]) -> None:
        """Give every goal the value of the central member."""
        if self.members is None:
            return
        circuit = self.members.circuit
        circuit.member[:] = self.members.centre
        shares = None
        if len(goals) > 16:
            # One pass for all. It loses shares under 1e-200 or so, which are computed below.
            self.possible()
            kernels.differentiate(circuit, kernels.MEMBER, False)
            leaves = slice(kernels.LEAVES, kernels.LEAVES + len(circuit.numerator))
            shares = circuit.weight[kernels.MEMBER, leaves]
        for i, goal in enumerate(goals):
            if shares is not None and np.isfinite(shares).all():
                ratio = (shares @ goal.numerator) / (shares @ goal.denominator)
                goal.inner = math.log(max(ratio, 1e-200))
            else:
                self._load(goal)
                goal.inner = kernels.log_ratio(circuit, i == 0)
            goal.member = self.members.centre
            if math.isnan(goal.inner):
                goal.inner = -math.inf
            if self._precise or math.isinf(goal.inner):
                goal.outer = goal.inner

    def _load(self, goal: Goal) -> None:
        for builder in {self.bounds, self.members or self.bounds}:
            _load(builder, goal)

    def _improve(self, goal: Goal, member: Floats, level: float, frozen: np.ndarray) -> None:
        """Climb from a member of the given log ratio, and keep the result if it is the best yet."""
        assert self.members is not None
        steps = max(1, min(_SLICE // (5 * len(self.members.circuit.operands)), 20))
        for _ in range(40 // steps):
            if level == -math.inf or self._deadline.passed:
                break
            before, level = level, kernels.climb(self.members.circuit, member, level, frozen, steps)
            if steps == 20 or level > before - 1e-13:
                break
        if level < goal.inner:
            goal.inner, goal.member = level, member
            goal.outer = min(goal.outer, level)

    def _climb(self, goal: Goal) -> None:
        if self.members is not None and goal.member is not None:
            frozen = np.zeros(len(self.members.circuit.blocks), dtype=bool)
            self._improve(goal, goal.member.copy(), goal.inner, frozen)

    def _restart(self, goal: Goal, times: int) -> None:
        """Climb again from random members: first with the random tables held, to leave the old slope."""
        if self.members is None:
            return
        rng, circuit = self._rng, self.members.circuit
        for _ in range(times):
            if goal.settled or self._deadline.passed:
                return
            assert goal.member is not None
            trial = Goal(goal.numerator, goal.denominator)
            frozen = rng.random(len(circuit.blocks)) < 0.5
            member = goal.member.copy()
            kernels.shake(circuit, member, rng.random(len(member)), frozen)
            circuit.member[:] = member
            if math.isfinite(level := kernels.log_ratio(circuit, True)):
                self._improve(trial, member, level, ~frozen)
                self._climb(trial)
            if trial.inner < goal.inner:
                goal.inner, goal.member = trial.inner, trial.member
                goal.outer = min(goal.outer, goal.inner)

    def _bisect(self, goal: Goal, steps: int) -> None:
        """Raise the outer bound to what the circuit proves with no branching."""
        if goal.settled:
            return
        circuit = self.bounds.fresh()
        low, high = max(math.asinh(goal.outer), -_FARTHEST), min(math.asinh(goal.inner), _FARTHEST)
        for _ in range(steps):
            if goal.settled or self._deadline.passed:
                return
            middle = (low + high) / 2
            if kernels.holds(circuit, math.sinh(middle)):
                low, goal.outer = middle, min(math.sinh(middle), goal.inner)
            else:
                high = middle

    def _prove(
        self, goal: Goal, nodes: int, *, seconds: float = math.inf, persist: bool = True
    ) -> None:
        """Try to raise the outer bound by branch and bound.

        Whenever `nodes` or `seconds` run out, aim half as high. What was pruned stays pruned.
        """
        if goal.settled:
            return
        builder = goal.order.builder if goal.order else self.bounds
        _load(builder, goal)
        circuit, depth, visited = builder.fresh(), 0, 0
        budget, patience, level = nodes, Deadline(seconds), math.inf
        while not goal.settled and not self._deadline.passed:
            slack = 1e-12 + 1e-15 * (len(circuit.blocks) + abs(goal.inner))
            level = min(level, _aim(goal, slack, goal.step))
            chunk = min(_per_call(builder), budget)
            status, depth, count = kernels.search(circuit, level, slack / 2, depth, chunk)
            visited, budget = visited + count, budget - count
            if status == kernels.PROVED:
                goal.outer = goal.inner if level >= goal.inner - slack else max(level, goal.outer)
                goal.step, goal.nodes = min(2 * goal.step, 1.0), max(visited, goal.nodes)
                return
            if status == kernels.FOUND:
                goal.inner, goal.member = kernels.log_ratio(circuit, False), circuit.member.copy()
                goal.outer = min(goal.outer, goal.inner)
                self._climb(goal)
            if budget <= 0 or patience.passed:
                if not persist:
                    return
                goal.step /= 2
                budget, patience = (
                    max(nodes // 2, 1),
                    Deadline(min(seconds, self._deadline.remaining) / 3),
                )


def _load(builder: Builder, goal: Goal) -> None:
    builder.circuit.numerator[:] = goal.numerator
    builder.circuit.denominator[:] = goal.denominator


def _per_call(builder: Builder) -> int:
    """The nodes that one call of the search kernel may visit."""
    return max(1, _SLICE // (len(builder.circuit.operands) + 50))


def _aim(goal: Goal, slack: float, step: float) -> float:
    """The level whose proof would close the given share of what is left to prove."""
    top = goal.inner - slack
    if goal.threshold is not None and goal.threshold > -math.inf:
        top = min(top, goal.threshold + slack)
    if step == 1 or top <= goal.outer:
        return top
    if goal.outer == -math.inf:
        return top + math.log(max(step, 1e-300))
    return goal.outer + step * (top - goal.outer)
