"""Branch and bound on a circuit: bound the root, find the worst conflict, split it, move on."""

import numpy as np

from credalnet._compiled import lean_helper, lean_kernel
from credalnet._types import Floats

from .circuit import (
    CHOSEN,
    CONSUMER,
    FIRST,
    FIRST_ROW,
    LAST,
    LAST_ROW,
    LOW,
    OPERANDS,
    REGRET,
    SIGNED,
    Circuit,
    differentiate,
    evaluate_unrolled,
    log_ratio,
    power,
    regret,
    set_leaves,
)
from .rows import (
    AT,
    BETWEEN,
    BLOCK,
    GROUP,
    LISTED,
    MODE,
    SIZE,
    SLOT,
    START,
    STOP,
    UNDECIDED,
    copy,
    crumb,
)

ROW, CHILD, ON, BEFORE = range(4)
"""The columns of `Circuit.trail`, which has a line for each open branching.

A branching splits a ROW, and CHILD is the next part to visit. Vertices are split ON a position in
their list, a box ON a state, and a group ON its mode, with the negative value BY_MODE. BEFORE
is the row's BETWEEN, to be restored, or the mode to try first.
"""
BY_MODE = -1

EXHAUSTED = 3
"""A CHILD beyond the last of any branching."""

PROVED, FOUND, PAUSED = range(3)
"""How `search` ends."""

_LAZY, _THOROUGH, _BLIND = range(3)
"""The looks for a conflict, in turn: where some were seen before, everywhere, and also behind
operands of probability zero."""


@lean_kernel
def holds(c: Circuit, level: float) -> bool:
    """Whether the bounds prove that no allowed member has a log ratio below `level`."""
    set_leaves(c, np.int64(LOW), 1.0, level)
    for block in range(len(c.blocks)):
        c.stale[block] |= c.blocks[block, SIGNED] != 0
    return _refresh(c)


@lean_helper
def _refresh(c: Circuit) -> bool:
    for block in range(len(c.blocks)):
        if c.stale[block]:
            for side in range(2 - c.blocks[block, SIGNED]):
                evaluate_unrolled(c, block, side)
            c.stale[c.blocks[block, CONSUMER]] = True
            c.stale[block] = False
    return bool(c.mantissa[LOW, -1] >= 0)


@lean_helper
def _worst_conflict(c: Circuit, look: int) -> int:
    """The row whose gates gain most by disagreeing, or -1 if all agree."""
    differentiate(c, np.int64(LOW), look == _BLIND, look == _LAZY)
    worst, most = -1, 0.0
    for block in range(len(c.blocks)):
        if look == _LAZY and c.calm[block]:
            continue
        for row in range(c.blocks[block, FIRST_ROW], c.blocks[block, LAST_ROW]):
            lost, owner = regret(c, row), row
            if c.rows[row, MODE]:
                lost *= 1e-3  # It vanishes once the operands are known, so settle those first.
            elif c.rows[row, GROUP] >= 0:
                owner = c.rows[row, GROUP]
            c.tally[REGRET, owner] += lost
            if c.tally[REGRET, owner] > most:
                worst, most = owner, c.tally[REGRET, owner]
            c.calm[block] &= lost == 0
        c.calm[c.blocks[block, CONSUMER]] &= c.calm[block]
    return worst


@lean_helper
def _strongest_rival(c: Circuit, row: int, own: Floats) -> tuple[int, int]:
    """The side and first operand of the gate that gains most by leaving `own`."""
    block, rival, most = c.blocks[c.rows[row, BLOCK]], (0, -1), 0.0
    for side in range(2 - block[SIGNED]):
        m, e, chosen = c.mantissa[side], c.exponent[side], c.chosen[side]
        for gate in range(block[FIRST], block[LAST]):
            if c.gate_row[gate] == row and c.weight[side, gate] != 0:
                at, gain = block[OPERANDS] + (gate - block[FIRST]) * len(own), 0.0
                for x in range(len(own)):
                    a = c.operands[at + x]
                    gain += (own[x] - chosen[at + x]) * m[a] * power(e[a] - e[gate])
                if abs(gain * c.weight[side, gate]) > most:
                    rival, most = (side, at), abs(gain * c.weight[side, gate])
    return rival


@lean_helper
def _split_box(c: Circuit, row: int, depth: int, own: Floats, rival: Floats) -> bool:
    """Split on the open state at which two distributions differ most."""
    box, k, state, most = c.points[c.rows[row, AT] :], len(own), -1, -1.0
    for x in range(k):
        if x != c.rows[row, BETWEEN] and box[k + x] > 0 and abs(own[x] - rival[x]) > most:
            state, most = x, abs(own[x] - rival[x])
    c.trail[depth, ON], c.trail[depth, BEFORE] = state, c.rows[row, BETWEEN]
    c.saved[depth, 0], c.saved[depth, 1], c.saved[depth, 2] = box[state], box[k + state], box[2 * k]
    return state >= 0


@lean_helper
def _split_vertices(c: Circuit, row: int, depth: int, own: Floats, rival: Floats) -> bool:
    """Move to the front the vertices that are nearer to `own` than to `rival`, and split there."""
    points, k, start = c.points[c.rows[row, AT] :], len(own), c.rows[row, START]
    middle = start
    for vertex in range(start, c.rows[row, STOP]):
        lean = 0.0
        for x in range(k):
            towards = own[x] - rival[x]
            lean += (points[vertex * k + x] - rival[x] - 0.501 * towards) * towards
        if lean > 0:
            for i in range(middle * k, middle * k + k):
                j = i + (vertex - middle) * k
                points[i], points[j] = points[j], points[i]
            middle += 1
    c.trail[depth, ON] = max(middle, start + 1)
    c.saved[depth, 0], c.saved[depth, 1] = start, c.rows[row, STOP]
    return bool(c.trail[depth, ON] < c.rows[row, STOP])


@lean_helper
def _split(c: Circuit, row: int, depth: int) -> bool:
    """Record on the trail how to part a row's disagreeing gates. False if it cannot be split."""
    step, own = c.trail[depth], c.rounded[c.rows[row, SLOT] :][: c.rows[row, SIZE]]
    step[ROW], step[CHILD] = row, 0
    if c.rows[row, GROUP] == row and not c.rows[row, MODE]:
        step[ON], step[BEFORE] = BY_MODE, 1 if c.tally[CHOSEN, row] > 0 else -1
        return True
    side, at = _strongest_rival(c, row, own)
    rival = c.chosen[side, at:] if at >= 0 else own
    if c.rows[row, BETWEEN] == LISTED:
        return _split_vertices(c, row, depth, own, rival)
    return _split_box(c, row, depth, own, rival)


@lean_helper
def _advance_box(c: Circuit, row: int, depth: int, child: int) -> bool:
    """At a vertex a state is at its lower bound, at its upper bound, or the only one between."""
    step, k, state = c.trail[depth], c.rows[row, SIZE], c.trail[depth, ON]
    box = c.points[c.rows[row, AT] :]
    lower, room, slack = c.saved[depth, 0], c.saved[depth, 1], c.saved[depth, 2]
    for end in range(child, 2):
        box[state], box[k + state], box[2 * k] = lower + end * room, 0.0, slack - end * room
        step[CHILD], other_room = end + 1, 0.0
        for x in range(k):
            other_room += box[k + x]
        if -crumb(room) <= box[2 * k] <= other_room + crumb(room):
            return True
    box[state], box[k + state], box[2 * k] = lower, room, slack
    more = child <= 2 and step[BEFORE] == UNDECIDED
    step[CHILD], c.rows[row, BETWEEN] = EXHAUSTED, state if more else step[BEFORE]
    return bool(more)


@lean_helper
def _advance(c: Circuit, depth: int) -> bool:
    """Move to the next child of a branching. If there is none, undo the branching."""
    step, row, child = c.trail[depth], c.trail[depth, ROW], c.trail[depth, CHILD]
    step[CHILD] += 1
    c.stale[c.rows[row, BLOCK]] = True
    if step[ON] == BY_MODE:
        for other in range(len(c.rows)):
            if c.rows[other, GROUP] == row:
                c.rows[other, MODE] = (step[BEFORE], -step[BEFORE], 0)[min(child, 2)]
                c.stale[c.rows[other, BLOCK]] = True
    elif c.rows[row, BETWEEN] == LISTED:
        c.rows[row, START] = step[ON] if child == 1 else int(c.saved[depth, 0])
        c.rows[row, STOP] = step[ON] if child == 0 else int(c.saved[depth, 1])
    else:
        return _advance_box(c, row, depth, child)
    return bool(child < 2)


@lean_kernel
def search(c: Circuit, level: float, slack: float, depth: int, nodes: int) -> tuple[int, int, int]:
    """Go on with a depth-first proof that no member has a log ratio below `level`.

    The level may fall between calls. Returns how the call ended, the depth to resume at, and the
    number of nodes visited. FOUND leaves in `Circuit.member` one below ``level + slack``.
    """
    holds(c, level)
    for visited in range(1, nodes + 1):
        branched = False
        for look in range(_LAZY if depth else _THOROUGH, _LAZY if _refresh(c) else _BLIND + 1):
            row = _worst_conflict(c, look)
            branched = row >= 0 and _split(c, row, depth)
            if branched:
                break
            if look == _LAZY:
                continue
            copy(c.rounded, c.member)
            if log_ratio(c, np.bool_(True)) < level + slack:
                return FOUND, depth, visited
            # Rounding can hide a conflict, so a failed bound is never given up while rows remain.
            for row in range(len(c.rows) if look == _BLIND else 0):
                branched = branched or _split(c, row, depth)
        depth += branched
        while depth and not _advance(c, depth - 1):
            depth -= 1
        if not depth:
            return PROVED, depth, visited
    return PAUSED, depth, nodes


@lean_kernel
def take_over(c: Circuit, depth: int, taken: int) -> int:
    """Leave a copy of a paused search only the later children of one of its branchings.

    Returns the depth to resume at, or 0 if there are none.
    """
    for line in range(depth):
        if line != taken:
            c.trail[line, CHILD] = EXHAUSTED
    while depth and not _advance(c, depth - 1):
        depth -= 1
    return depth
