"""Compiled passes over a circuit: evaluation, derivatives and local search.

A circuit is a tree of blocks of gates. A gate multiplies two earlier gates, or takes the
expectation of k of them under a distribution from one row. It has three values: `LOW` and `HIGH`
bound it over all members by letting every gate choose its distribution alone, and `MEMBER` is its
value in one member. The leaves hold ``numerator - ratio * denominator``, so the root is negative
in exactly those members whose ratio is smaller.

A value is ``mantissa * BASE ** exponent``, so that nothing underflows.
"""

import math
from typing import NamedTuple

import numpy as np

from credalnet._compiled import inlined, lean_helper, lean_kernel, merged
from credalnet._types import Bools, Floats, Ints

from .rows import (
    AT,
    BETWEEN,
    BLOCK,
    LISTED,
    MODE,
    SIZE,
    SLOT,
    choose,
    choose_vertex,
    copy,
    fill_box,
    unsigned,
)

LOW, HIGH, MEMBER = range(3)
ZERO, ONE, LEAVES = range(3)
"""The two constant gates, and the first leaf."""

FIRST, LAST, OPERANDS, ARITY, FIRST_ROW, LAST_ROW, SIGNED, CONSUMER = range(8)
"""The columns of `Circuit.blocks`. A block of products has no rows."""

CHOSEN, MAGNITUDE, REGRET = range(3)
"""The lines of `Circuit.tally`: what a row's gates add to the root, the size of those terms, and
what they gain by disagreeing."""

BASE = 2.0**128
LOG_BASE = math.log(BASE)
POWERS = BASE ** np.arange(-6.0, 7.0)
_BEYOND = 2**30


class Circuit(NamedTuple):
    """The arrays that the kernels work on."""

    blocks: Ints
    operands: Ints
    gate_row: Ints
    rows: Ints
    points: Floats
    numerator: Floats
    denominator: Floats
    mantissa: Floats  # (3, n_gates), like the next two
    exponent: Ints
    weight: Floats  # the derivative of the root's mantissa by each gate's
    chosen: Floats  # (3, n_operands): the probability that a gate gave to each operand
    stale: Bools  # the blocks whose bounds need computing again
    calm: Bools  # the blocks in and below which a proof has never seen gates disagree
    member: Floats  # each row's distribution, at its SLOT; so are the next two
    gradient: Floats
    rounded: Floats
    tally: Floats  # (3, n_rows)
    gamble: Floats  # scratch space for one row
    trail: Ints  # (depth, 4)
    saved: Floats  # (depth, 3): the part of a box, or the range of vertices, that a branching split


@inlined
def power(exponent: int) -> float:
    """``BASE ** exponent``, clipped far beyond what a sum can notice."""
    return POWERS[min(max(exponent, -6), 6) + 6]


@inlined
def _normal(mantissa: float, exponent: int) -> tuple[float, int]:
    while 0 < abs(mantissa) < 1 / BASE:
        mantissa, exponent = mantissa * BASE, exponent - 1
    while 2.0**32 < abs(mantissa) < np.inf:
        mantissa, exponent = mantissa / BASE, exponent + 1
    return mantissa, exponent


@inlined
def gates(c: Circuit, block: int) -> range:
    """The gates of a block."""
    return range(unsigned(c.blocks[block, FIRST]), unsigned(c.blocks[block, LAST]))


@merged
def _multiply(c: Circuit, block: int, side: int) -> None:
    """Compute a block of products. Only the first factor of each may be negative."""
    m, e, at = c.mantissa[side], c.exponent[side], c.blocks[block, OPERANDS]
    for gate in gates(c, block):
        a, b = c.operands[unsigned(at)], c.operands[unsigned(at + 1)]
        other = HIGH if side == LOW and m[a] < 0 else side
        m[gate], e[gate] = _normal(m[a] * c.mantissa[other, b], e[a] + c.exponent[other, b])
        at += 2


@lean_helper
def _choose_across_scales(c: Circuit, side: int, row: int, sign: int, at: int) -> int:
    """Choose for a gate whose operands have different exponents; return the one to add them at.

    That is the largest exponent or, if the choice avoids that operand, the largest that it uses.
    """
    m, e, chosen, ceiling = c.mantissa[side], c.exponent[side], c.chosen[side], _BEYOND
    while True:
        top, undecided = -_BEYOND, ceiling == _BEYOND and side != MEMBER
        for i in range(at, at + c.rows[row, SIZE]):
            if m[c.operands[i]] != 0 and (undecided or chosen[i] > 0):
                top = max(top, e[c.operands[i]])
        if top == -_BEYOND or top >= ceiling:
            return 0 if ceiling == _BEYOND else ceiling
        ceiling = top
        for x in range(c.rows[row, SIZE]):
            c.gamble[x] = m[c.operands[at + x]] * power(e[c.operands[at + x]] - top)
        if side != MEMBER:
            choose(c.rows, c.points, row, c.gamble, sign, chosen[at:])


@merged
def _expect(c: Circuit, block: int, side: int, n_states: int) -> None:
    """Compute a block of expectations."""
    m, e, chosen, gamble = c.mantissa[side], c.exponent[side], c.chosen[side], c.gamble
    at = c.blocks[block, OPERANDS]
    for gate in gates(c, block):
        row, own = unsigned(c.gate_row[gate]), chosen[at:]
        sign = c.rows[row, MODE] or (1 if side == LOW else -1)
        top, mixed, total = e[c.operands[unsigned(at)]], False, 0.0
        for x in range(n_states):
            gamble[x] = m[c.operands[unsigned(at + x)]]
            mixed |= e[c.operands[unsigned(at + x)]] != top
        if side == MEMBER:
            copy(c.member[c.rows[row, SLOT] :], own[:n_states])
        if mixed:
            top = _choose_across_scales(c, side, np.int64(row), sign, at)
        elif side != MEMBER and c.rows[row, BETWEEN] == LISTED:
            choose_vertex(c.rows, c.points, row, n_states, gamble, sign, own)
        elif side != MEMBER:
            fill_box(c.points, c.rows[row, AT], n_states, gamble, sign, own)
        for x in range(n_states):
            total += own[x] * gamble[x]
        m[gate], e[gate] = _normal(total, top)
        at += n_states


@merged
def evaluate(c: Circuit, block: int, side: int) -> None:
    """Compute one of the three values of a block's gates."""
    if c.blocks[block, FIRST_ROW] == c.blocks[block, LAST_ROW]:
        _multiply(c, block, side)
    else:
        _expect(c, block, side, c.blocks[block, ARITY])


@merged
def evaluate_unrolled(c: Circuit, block: int, side: int) -> None:
    """`evaluate`, with a copy for each of the usual numbers of states, whose loops unroll."""
    n_states = c.blocks[block, ARITY]
    if n_states > 4 or n_states == 1 or c.blocks[block, FIRST_ROW] == c.blocks[block, LAST_ROW]:
        evaluate(c, block, side)
    elif n_states == 2:
        _expect(c, block, side, np.int64(2))
    elif n_states == 3:
        _expect(c, block, side, np.int64(3))
    else:
        _expect(c, block, side, np.int64(4))


@lean_helper
def set_leaves(c: Circuit, side: int, scale: float, level: float) -> None:
    """Make the leaves ``scale * numerator - exp(level) * denominator``."""
    exponent = math.ceil(level / LOG_BASE) if level > -np.inf else 0
    mantissa, ratio = math.exp(level - exponent * LOG_BASE), math.exp(min(level, 700.0))
    for i in range(len(c.numerator)):
        above, below = scale * c.numerator[i], c.denominator[i]
        m, e = _normal(above - ratio * below, 0) if above else _normal(-mantissa * below, exponent)
        c.mantissa[side, LEAVES + i], c.exponent[side, LEAVES + i] = m, e


@lean_helper
def _member_root(c: Circuit, scale: float, level: float, everything: bool) -> tuple[float, int]:
    """The size of the member's root, for the given leaves."""
    set_leaves(c, np.int64(MEMBER), scale, level)
    for block in range(len(c.blocks)):
        if everything or c.blocks[block, SIGNED]:
            evaluate(c, block, np.int64(MEMBER))
    return abs(c.mantissa[MEMBER, -1]), c.exponent[MEMBER, -1]


@lean_kernel
def log_ratio(c: Circuit, everything: bool) -> float:
    """The log ratio of `Circuit.member`, NaN for 0 / 0, leaving minus its denominator at the root.

    Without `everything`, only the blocks that depend on the leaves are computed again.
    """
    above, shift = _member_root(c, 1.0, -np.inf, everything)
    below, exponent = _member_root(c, 0.0, 0.0, np.bool_(False))
    return np.log(above / below) + (shift - exponent) * LOG_BASE


@merged
def _pull_back(c: Circuit, block: int, side: int, blind: bool) -> None:
    """Pass a block's weights on to its operands, and add its part of the rows' gradients.

    If `blind`, every operand counts alike, even one of probability zero.
    """
    m, e, w = c.mantissa[side], c.exponent[side], c.weight[side]
    k, chosen = c.blocks[block, ARITY], c.chosen[side]
    at = c.blocks[block, OPERANDS] - k
    for gate in gates(c, block):
        at, row = at + k, unsigned(max(c.gate_row[gate], 0))
        if w[gate] == 0:
            continue
        if c.gate_row[gate] < 0:
            a, b = c.operands[unsigned(at)], c.operands[unsigned(at + 1)]
            other = HIGH if side == LOW and m[a] < 0 else side
            weight = w[gate] * power(e[a] + c.exponent[other, b] - e[gate])
            w[a] += 1.0 if blind else weight * c.mantissa[other, b]
            c.weight[other, b] += 1.0 if blind else weight * m[a]
            continue
        largest, weight, slot = 1e-300, w[gate], c.rows[row, SLOT]
        for x in range(k):
            a = c.operands[unsigned(at + x)]
            scale = 1.0 if e[a] == e[gate] else power(e[a] - e[gate])
            c.gamble[x] = m[a] * scale
            largest = max(largest, abs(c.gamble[x]))
            w[a] += 1.0 if blind else weight * chosen[unsigned(at + x)] * scale
        if side != MEMBER:
            sign = c.rows[row, MODE] or (1 if side == LOW else -1)
            weight = sign * (1 / largest if blind else abs(weight))
        for x in range(k):
            c.gradient[unsigned(slot + x)] += weight * c.gamble[x]
        c.tally[CHOSEN, row] += weight * m[gate]
        c.tally[MAGNITUDE, row] += abs(weight) * largest


@lean_kernel
def differentiate(c: Circuit, side: int, blind: bool, lazy: bool) -> None:
    """Compute the weights and gradients of the root's `LOW` or `MEMBER` value.

    If `lazy`, the calm blocks are left out.
    """
    c.weight.fill(0.0)
    c.gradient.fill(0.0)
    c.tally.fill(0.0)
    c.weight[side, -1] = 1.0
    for block in range(len(c.blocks) - 1, -1, -1):
        if lazy and c.calm[block]:
            continue
        _pull_back(c, block, side, blind)
        if side == LOW and not c.blocks[block, SIGNED]:
            _pull_back(c, block, side + 1, blind)


@merged
def regret(c: Circuit, row: int) -> float:
    """Round a row to its one best distribution; return what that loses to its gates' choices."""
    slot, total = c.rows[row, SLOT], -c.tally[CHOSEN, row]
    choose(c.rows, c.points, row, c.gradient[slot:], np.int64(1), c.rounded[slot:])
    for i in range(slot, slot + c.rows[row, SIZE]):
        total += c.rounded[i] * c.gradient[i]
    return total if abs(total) > 1e-14 * c.tally[MAGNITUDE, row] else 0.0


@lean_kernel
def climb(c: Circuit, best: Floats, level: float, frozen: Bools, steps: int) -> float:
    """Improve the member `best`, of log ratio `level`, one table at a time; return its new one."""
    side, no = np.int64(MEMBER), np.bool_(False)
    for _ in range(steps):
        copy(best, c.member)
        _member_root(c, 1.0, level, not no)
        differentiate(c, side, no, no)
        c.gradient.fill(0.0)
        for block in range(len(c.blocks)):
            first, last = c.blocks[block, FIRST_ROW], c.blocks[block, LAST_ROW]
            if first < last and not frozen[block]:
                _pull_back(c, block, side, no)
                for row in range(first, last):
                    if c.tally[MAGNITUDE, row] > 0:
                        regret(c, row)
                        slot = c.rows[row, SLOT]
                        copy(c.rounded[slot:], c.member[slot : slot + c.rows[row, SIZE]])
            evaluate(c, block, side)
        found = log_ratio(c, no)
        if not found < level:
            break
        level = found
        copy(c.member, best)
        if level == -np.inf:
            break
    return level


@lean_kernel
def shake(c: Circuit, member: Floats, noise: Floats, shaken: Bools) -> None:
    """Move the rows of the shaken blocks to the vertices that minimise the noise."""
    for row in range(len(c.rows)):
        if shaken[c.rows[row, BLOCK]]:
            slot = c.rows[row, SLOT]
            choose(c.rows, c.points, row, noise[slot:], np.int64(1), member[slot:])
