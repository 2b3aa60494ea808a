"""Credal sets laid out flat, and the one thing that every kernel asks of them: a best member."""

import numpy as np

from credalnet._compiled import inlined, merged
from credalnet._sets.checks import NOISE, SUM_NOISE
from credalnet._types import Floats, Ints

AT, SIZE, START, STOP, BETWEEN, SLOT, BLOCK, GROUP, MODE = range(9)
"""The columns of a table of rows.

A row has SIZE states. Its points begin at AT in a flat array of points, and its numbers begin at
SLOT in a flat member. BLOCK is the part of the computation that reads it.

BETWEEN is LISTED if the points are vertices, of which those from START to STOP are still allowed.
Otherwise they are a box, and BETWEEN is the state that may lie strictly between its bounds, or
UNDECIDED.

A row read by a single gate is best at that gate's least or greatest value. Such rows have a GROUP,
named by one of them, that agrees on a MODE: 1 for least, -1 for greatest.
"""
LISTED, UNDECIDED = -2, -1


unsigned = np.uint64
"""Marks an index as not negative, which spares the test of whether it counts from the end."""


@inlined
def copy(source: Floats, target: Floats) -> None:
    """Fill `target` from the start of `source`."""
    for i in range(len(target)):
        target[i] = source[i]


@inlined
def crumb(room: float) -> float:
    """The mass that a state with this much room may ignore as floating-point error."""
    return min(SUM_NOISE, 100 * NOISE * room)


@merged
def choose(rows: Ints, points: Floats, row: int, gamble: Floats, sign: int, out: Floats) -> None:
    """Write the allowed distribution with the least expectation of ``sign * gamble``."""
    if rows[row, BETWEEN] == LISTED:
        choose_vertex(rows, points, row, rows[row, SIZE], gamble, sign, out)
    else:
        fill_box(points, rows[row, AT], rows[row, SIZE], gamble, sign, out)


@merged
def choose_vertex(
    rows: Ints, points: Floats, row: int, k: int, gamble: Floats, sign: int, out: Floats
) -> None:
    """`choose`, for a row whose vertices over k states are listed."""
    best = vertex = rows[row, AT] + rows[row, START] * k
    for _ in range(rows[row, STOP] - rows[row, START] - 1):
        # Differences are summed, so that what the two share cannot hide a rare state.
        vertex, change = vertex + k, 0.0
        for x in range(k):
            change += (points[unsigned(vertex + x)] - points[unsigned(best + x)]) * gamble[x]
        best = vertex if sign * change < 0 else best
    for x in range(k):
        out[x] = points[unsigned(best + x)]


@merged
def fill_box(points: Floats, at: int, k: int, gamble: Floats, sign: int, out: Floats) -> None:
    """`choose`, for a box, which gives its slack to the cheapest states first."""
    for x in range(k):
        out[x] = points[at + x]
    left, filled, filled_cost = points[at + 2 * k], -1, -np.inf
    while left > 0:
        best, least = -1, np.inf
        for x in range(k):
            cost = sign * gamble[x]
            waiting = cost > filled_cost or (cost == filled_cost and x > filled)
            if waiting and cost < least and points[at + k + x] > 0:
                best, least = x, cost
        if best < 0:
            return
        room, filled, filled_cost = points[at + k + best], best, least
        if left > crumb(room):
            out[best] += min(room, left)
            left -= room
