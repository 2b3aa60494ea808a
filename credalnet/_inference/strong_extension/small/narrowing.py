"""Drops the vertices that are no better than a given member's, whatever the other rows are.

The root of a circuit is linear in each row. Moving a row from one vertex to another changes its
gates by known amounts, and passing only that change up to the root bounds the root's own change.
The errors of this bound are in proportion to the change, not to the root, so it decides most of the
rows that a proof would have to branch on. Each row that is decided narrows the bounds for the rest.
"""

from typing import NamedTuple

import numpy as np

from credalnet._compiled import helper, merged
from credalnet._types import Floats

from ..kernels import circuit as k
from ..kernels.circuit import ARITY, CONSUMER, FIRST, LAST, OPERANDS, SIGNED, Circuit, gates
from ..kernels.rows import AT, SLOT, STOP, unsigned

_MAX_VERTICES = 16
"""Branching halves a row, so it is quicker on one that has more vertices than this."""

_MAX_ROWS = 128
"""Each test passes over its whole block, so a larger table is left to the proof."""

_PATIENCE = 6
"""A block is left once this many more of its tests have failed than have succeeded."""

_MAX_SWEEPS = 6

_TINY = 1e-100
"""Smaller values are rounded outwards, so that no product underflows."""


class _Ranges(NamedTuple):
    """Bounds on a number for each gate."""

    low: Floats
    high: Floats


@merged
def _store(out: _Ranges, gate: int, low: float, high: float) -> None:
    out.low[gate] = low if abs(low) > _TINY else -_TINY * (low < 0)
    out.high[gate] = high if abs(high) > _TINY else _TINY * (high > 0)


@merged
def _pass_on(c: Circuit, block: int, first: _Ranges, second: _Ranges, out: _Ranges) -> None:
    """Bound a block's gates. A product reads its second operand, and only that, from `second`."""
    at, arity = c.blocks[block, OPERANDS], c.blocks[block, ARITY]
    for gate in gates(c, block):
        row, low, high = c.gate_row[gate], np.inf, -np.inf
        if row < 0:
            a, b = c.operands[unsigned(at)], c.operands[unsigned(at + 1)]
            one, two = first.low[a] * second.low[b], first.low[a] * second.high[b]
            three, four = first.high[a] * second.low[b], first.high[a] * second.high[b]
            low, high = min(one, two, three, four), max(one, two, three, four)
        else:
            for vertex in range(c.rows[row, STOP]):
                point, least, most = c.rows[row, AT] + vertex * arity, 0.0, 0.0
                for x in range(arity):
                    a, share = c.operands[unsigned(at + x)], c.points[unsigned(point + x)]
                    least, most = least + share * first.low[a], most + share * first.high[a]
                low, high = min(low, least), max(high, most)
        _store(out, gate, low, high)
        at += arity


@merged
def _never_gains(
    c: Circuit, block: int, row: int, move: Floats, values: _Ranges, changes: _Ranges
) -> bool:
    """Whether adding `move` to a row's distribution is sure not to lower the root."""
    at, may_fall, may_rise = c.blocks[block, OPERANDS], False, False
    for gate in gates(c, block):
        low = high = 0.0
        for x in range(len(move) if c.gate_row[gate] == row else 0):
            a = c.operands[at + x]
            low += min(move[x] * values.low[a], move[x] * values.high[a])
            high += max(move[x] * values.low[a], move[x] * values.high[a])
        _store(changes, gate, low, high)
        at, may_fall, may_rise = at + len(move), may_fall or low < 0, may_rise or high > 0
    # The root rises with every signed gate, so there a change of one sign decides.
    while may_fall if c.blocks[block, SIGNED] else may_fall or may_rise:
        source, block = block, c.blocks[block, CONSUMER]
        if block == source or (c.blocks[source, SIGNED] and not may_rise):
            return False
        operand = c.operands[c.blocks[block, OPERANDS]]
        if c.blocks[source, FIRST] <= operand < c.blocks[source, LAST]:
            _pass_on(c, block, changes, values, changes)
        else:
            _pass_on(c, block, values, changes, changes)
        may_fall = may_rise = False
        for gate in gates(c, block):
            may_fall, may_rise = (
                may_fall | (changes.low[gate] < 0),
                may_rise | (changes.high[gate] > 0),
            )
    return True


@merged
def _narrow_block(
    c: Circuit, block: int, member: Floats, values: _Ranges, changes: _Ranges
) -> tuple[int, int]:
    """Returns how many vertices were dropped, and how many tested."""
    first, last = c.blocks[block, k.FIRST_ROW], c.blocks[block, k.LAST_ROW]
    move, dropped, failed = c.gamble[: c.blocks[block, ARITY]], 0, 0
    for row in range(first, last if last - first <= _MAX_ROWS else first):
        count = c.rows[row, STOP]
        for vertex in range(count - 1 if 1 < count <= _MAX_VERTICES else -1, -1, -1):
            at, differs = c.rows[row, AT] + vertex * len(move), False
            for x in range(len(move)):
                move[x] = c.points[at + x] - member[c.rows[row, SLOT] + x]
                differs |= move[x] != 0
            if not differs or failed > _PATIENCE + dropped:
                continue
            if _never_gains(c, block, row, move, values, changes):
                c.rows[row, STOP] -= 1
                end, dropped = c.rows[row, AT] + c.rows[row, STOP] * len(move), dropped + 1
                for x in range(len(move)):
                    c.points[at + x] = c.points[end + x]
            else:
                failed += 1
    return dropped, dropped + failed


@helper
def narrow(c: Circuit, member: Floats, level: float) -> tuple[bool, int]:
    """Drop vertices from a new circuit. If any member is below the level, one such is kept.

    Returns whether there then is none below the level, and how many vertices were tested.
    """
    n_gates, n_tested = len(c.gate_row), 0
    for point in c.points:
        if 0 < point < _TINY or abs(level) > 200:
            return False, n_tested
    values = _Ranges(np.zeros(n_gates), np.zeros(n_gates))
    changes = _Ranges(np.empty(n_gates), np.empty(n_gates))
    values.low[k.ONE] = values.high[k.ONE] = 1.0
    for leaf in range(len(c.numerator)):
        value = c.numerator[leaf] - np.exp(level) * c.denominator[leaf]
        _store(values, k.LEAVES + leaf, value, value)
    for block in range(len(c.blocks)):
        _pass_on(c, block, values, values, values)

    for _ in range(_MAX_SWEEPS):
        n_dropped = 0
        for block in range(len(c.blocks) if values.low[-1] < 0 else 0):
            dropped, tested = _narrow_block(c, block, member, values, changes)
            n_dropped, n_tested = n_dropped + dropped, n_tested + tested
            _pass_on(c, block, values, values, values)
        if not n_dropped:
            break
    return bool(values.low[-1] >= 0), n_tested
