"""Finds and proves the least level of each of a case's goals, within a budget of work.

Work is counted in operands visited. A proof that goes on for long is interrupted to try other
orders of elimination, and the best is remembered for the next case, which it usually suits too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import helper, inlined, kernel, lean_helper
from credalnet._types import Floats, Ints

from ..kernels.circuit import LOG_BASE, LOW, Circuit, log_ratio
from ..kernels.proof import FOUND, PAUSED, PROVED, holds, search
from ..kernels.rows import copy
from .ascent import ascend, restart
from .experience import Experience, adopt, changed, ranked
from .layout import build, plan
from .narrowing import narrow
from .product import Product, factorize, keep_narrowing, to_vertices, whole_copy
from .tables import Tables

MAX_OPERANDS = 2**15

_OVERHEAD = 100
"""What a pass over a circuit costs beside its operands."""

_FIRST_NODES = 32
_NODES_PER_TRY = 4
"""About what trying an order costs, in nodes of a proof."""

_RESTARTS = 6
"""A proof that finds a better member starts again, so a long one first looks for such members."""

_EAGER_TRIES = 16
"""At first, new orders get as much work as the proof does. After this many, they get half."""

_CHARGE_FOR_SIZE = 0.35
"""An order's root must be tighter by this power of its circuit's size, to be worth the size."""

_WORK_PER_CALL = 4e6
"""The clock and Ctrl-C are seen between calls."""


class Goals(NamedTuple):
    """What `Goal` holds, with a line for each goal."""

    numerators: Floats
    denominators: Floats
    thresholds: Floats  # NaN for none
    tolerances: Floats  # as shares of the gamble's range


@lean_helper
def _aim(goals: Goals, g: int, inner: float, slack: float) -> float:
    """The level whose proof settles a goal."""
    level = inner - slack
    if goals.thresholds[g] > -np.inf:
        level = min(level, goals.thresholds[g] + slack)
    if goals.tolerances[g] > 0:
        below = 1 / (1 + np.exp(-inner)) - 0.999 * goals.tolerances[g]
        above = 1 / (1 + np.exp(inner)) + 0.999 * goals.tolerances[g]
        level = min(level, np.log(below / above) if below > 0 else -np.inf)
    return level


@helper
def _best_near(p: Product, c: Circuit, member: Floats, choices: NDArray[np.int16]) -> float:
    """Move a member to a good vertex, and return its level. NaN if that could be misleading."""
    ascend(p, c, member)
    to_vertices(p, member, choices)
    for attempt in range(2):
        copy(p.centre if attempt else member, c.member)
        level = log_ratio(c, np.bool_(True))
        # No member has a wider support than the central one, so infinity there is the answer.
        if level != np.inf:
            return np.nan if attempt else level
    return np.inf


@helper
def _find_order(
    p: Product, c: Circuit, level: float, bias: Floats, tries: int, e: Experience, g: int
) -> bool:
    """Try some orders. True if one has a tighter root than that of `bias`, and has replaced it."""
    least, found = np.inf, False
    for attempt in range(tries + 1):
        tried = changed(e, g, p, bias) if attempt else bias
        order, cost = plan(p, tried)
        if cost > min(MAX_OPERANDS, 8 * len(c.operands)):
            continue
        other, looseness = build(p, order, cost, c.numerator, c.denominator), -np.inf
        if not holds(other, level):
            looseness = np.log(-other.mantissa[LOW, -1]) + other.exponent[LOW, -1] * LOG_BASE
            looseness += _CHARGE_FOR_SIZE * np.log(len(other.operands) + _OVERHEAD)
        if looseness < least - 0.05:
            least, found = looseness, attempt > 0
            copy(tried, bias)
    return found


@inlined
def _settle_goal(
    p: Product,
    goals: Goals,
    g: int,
    bias: Floats,
    e: Experience,
    budget: float,
    choices: NDArray[np.int16],
) -> tuple[float, float, float]:
    """A goal's outer level, or NaN if it stays open; its inner one; and the work that it took."""
    best, narrowed, outer, inner, work = p.centre.copy(), whole_copy(p), np.nan, np.nan, 0.0
    allowance = nodes_left = int(_FIRST_NODES)
    while work <= budget and np.isnan(outer):
        order, cost = plan(p, bias)
        if cost > MAX_OPERANDS:
            work = budget
            break
        c = build(narrowed, order, cost, goals.numerators[g], goals.denominators[g])
        if np.isnan(inner):
            inner = _best_near(p, c, best, choices)
        if not -np.inf < inner < np.inf or inner <= goals.thresholds[g]:
            outer = -np.inf if inner < np.inf else inner
            break

        one_pass, slack = len(c.operands) + _OVERHEAD, 1e-12 + 1e-15 * (len(c.blocks) + abs(inner))
        level, status, depth = _aim(goals, g, inner, slack), PAUSED, np.int64(0)
        proved, n_tested = narrow(c, best, level)
        keep_narrowing(narrowed, c)
        work += (n_tested / 8 + _NODES_PER_TRY) * one_pass
        while not proved and work <= budget:
            status, depth, visited = search(c, level, slack / 2, depth, nodes_left)
            proved, nodes_left = status == PROVED, max(nodes_left - visited, 1)
            work += visited * one_pass
            if status != PAUSED:
                break
            tries = allowance // _NODES_PER_TRY * _EAGER_TRIES // (_EAGER_TRIES + e.n_tried[g])
            allowance, work = 2 * allowance, work + tries * _NODES_PER_TRY * one_pass
            nodes_left = min(allowance, int(budget / 4 / one_pass) + 1)
            if restart(p, c, min(tries // 4, _RESTARTS), inner, e.seed):
                status = FOUND
                break
            if tries and _find_order(narrowed, c, level, bias, tries, e, g):
                break
        if proved:
            outer = inner if level >= inner - slack else level
        elif status == FOUND:
            # What was dropped at one level may be needed at a lower one.
            best, narrowed, inner = c.member, whole_copy(p), np.nan
    return outer, inner, work


@kernel
def settle(
    t: Tables,
    cases: Ints,
    targets: int,
    goals: Goals,
    e: Experience,
    budget: float,
    levels: Floats,
    choices: NDArray[np.int16],
    done: int,
) -> int:
    """Write the outer and inner level of each goal of each case, and the last case's vertices.

    A goal may take the `budget`. One that stays open ends its case, and so does impossible
    evidence: their levels are left NaN. The call skips the goals that are `done`, counting through
    all the cases, and returns how many are done when it has worked for a while.
    """
    spent, bias, n_goals = 0.0, np.zeros(len(t.sizes)), levels.shape[1]
    for case in range(done // n_goals, len(cases)):
        p = factorize(t, cases[case], targets)
        for g in range(max(done - case * n_goals, 0), n_goals if len(p.factors) else 0):
            if spent > _WORK_PER_CALL:
                return int(case * n_goals + g)
            # A goal with no experience of its own borrows that of the one before it.
            order, teacher = ranked(e, g, np.int64(1)), g if e.uses[g].any() else max(g - 1, 0)
            copy(e.biases[teacher, ranked(e, teacher, np.int64(1))], bias)
            before = bias.sum() if teacher == g else 0.0
            outer, inner, work = _settle_goal(p, goals, g, bias, e, budget, choices[g])
            levels[case, g, 0], levels[case, g, 1], spent = outer, inner, spent + work
            e.work[g, order] += work
            e.uses[g, order] += 1
            if bias.sum() != before:
                adopt(e, g, bias)
            if np.isnan(outer):
                break
    return int(len(cases) * n_goals)
