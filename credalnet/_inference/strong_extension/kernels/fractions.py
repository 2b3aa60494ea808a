"""The greatest value of a linear fraction, over a box and one or two rows.

Each state x adds ``p[x] * n[x]`` above the line and ``q[x] * b[x]`` below it, where p and q are
members of rows, b is in a box, and ``n <= min(gain * b, cap)``. Only two pairs of n and b can be
best: the one with the least b, and the one with the greatest n.
"""

import numpy as np

from credalnet._compiled import merged
from credalnet._types import Floats, Ints

from .rows import AT, SIZE, choose

BOX_LOW, BOX_HIGH, GAIN, CAP = range(4)
"""The lines of an array of terms that pose the problem. Its columns are the states."""

ABOVE_0, ABOVE_1, BELOW_0, BELOW_1, ROW_ABOVE, ROW_BELOW, COST, OTHER_COST, N_LINES = range(4, 13)
"""The other lines: n and b of the two pairs, the best p and q, and scratch space."""

_MARGIN = 1e-13


@merged
def term(terms: Floats, x: int, above: float, below: float, ratio: float) -> tuple[float, float]:
    """What state x adds to a fraction that is to beat `ratio`, given its two probabilities."""
    rise = above * (terms[ABOVE_1, x] - terms[ABOVE_0, x])
    if rise > ratio * below * (terms[BELOW_1, x] - terms[BELOW_0, x]):
        return above * terms[ABOVE_1, x], below * terms[BELOW_1, x]
    return above * terms[ABOVE_0, x], below * terms[BELOW_0, x]


@merged
def _with_one_row(
    terms: Floats, rows: Ints, points: Floats, row: int, ratio: float
) -> tuple[float, float]:
    """The fraction with the greatest ``above - ratio * below``, if both read the same row."""
    k = rows[row, SIZE]
    for x in range(k):
        above, below = term(terms, x, 1.0, 1.0, ratio)
        terms[COST, x] = ratio * below - above
    choose(rows, points, row, terms[COST], np.int64(1), terms[ROW_ABOVE])
    total_above = total_below = 0.0
    for x in range(k):
        terms[ROW_BELOW, x] = share = terms[ROW_ABOVE, x]
        above, below = term(terms, x, 1.0, 1.0, ratio)
        total_above, total_below = total_above + share * above, total_below + share * below
    return total_above, total_below


@merged
def _with_two_rows(
    terms: Floats, rows: Ints, points: Floats, row: int, other: int, ratio: float
) -> tuple[float, float]:
    """A fraction whose ``above - ratio * below`` is at least that of any, with a row for each.

    A state's best term is convex in each of its probabilities, and raising both gains no more than
    raising each. So chords from the lower bounds are an upper bound, and the rows choose alone.
    """
    k = rows[row, SIZE]
    first, second = rows[row, AT], rows[other, AT]
    for x in range(k):
        a, room_a = points[first + x], points[first + k + x]
        b, room_b = points[second + x], points[second + k + x]
        above, below = term(terms, x, a, b, ratio)
        above_a, below_a = term(terms, x, a + room_a, b, ratio)
        above_b, below_b = term(terms, x, a, b + room_b, ratio)
        terms[COST, x] = (above - above_a - ratio * (below - below_a)) / (room_a + 1e-300)
        terms[OTHER_COST, x] = (above - above_b - ratio * (below - below_b)) / (room_b + 1e-300)
        # A difference over so small a room would be mostly rounding; the tangent is as good.
        if room_a <= 1e-8 * a:
            terms[COST, x] = -above / a if a else 0.0
        if room_b <= 1e-8 * b:
            terms[OTHER_COST, x] = ratio * below / b if b else 0.0
    choose(rows, points, row, terms[COST], np.int64(1), terms[ROW_ABOVE])
    choose(rows, points, other, terms[OTHER_COST], np.int64(1), terms[ROW_BELOW])
    total_above = total_below = 0.0
    for x in range(k):
        a, room_a = points[first + x], points[first + k + x]
        b, room_b = points[second + x], points[second + k + x]
        above, below = term(terms, x, a, b, ratio)
        total_above, total_below = total_above + above, total_below + below
        if terms[ROW_ABOVE, x] > a:
            share = (terms[ROW_ABOVE, x] - a) / room_a
            above_a, below_a = term(terms, x, a + room_a, b, ratio)
            total_above += share * (above_a - above)
            total_below += share * (below_a - below)
        if terms[ROW_BELOW, x] > b:
            share = (terms[ROW_BELOW, x] - b) / room_b
            above_b, below_b = term(terms, x, a, b + room_b, ratio)
            total_above += share * (above_b - above)
            total_below += share * (below_b - below)
    return total_above, total_below


@merged
def greatest(
    terms: Floats, rows: Ints, points: Floats, row: int, other: int, guess: float, enough: float
) -> tuple[float, float]:
    """A bound on the fraction, by Dinkelbach's method, and the denominator that comes with it.

    The method starts from `guess`, unless that is 0 or infinite. It gives up on reaching a value
    that is at least `enough`, and then returns that value, which is no bound.
    """
    k, first, second = rows[row, SIZE], rows[row, AT], rows[other, AT]
    crude, above, below = -np.inf if row == other else np.inf, 0.0, 0.0
    for x in range(k):
        gain, cap, low, high = terms[GAIN, x], terms[CAP, x], terms[BOX_LOW, x], terms[BOX_HIGH, x]
        if points[first + x] + points[first + k + x] == 0:
            gain = cap = 0.0
        else:
            crude = max(crude, gain)
        if gain == np.inf or gain * low >= cap:
            high, terms[ABOVE_0, x], terms[ABOVE_1, x] = low, cap, cap
        else:
            high = cap / gain if gain * high > cap else high
            terms[ABOVE_0, x], terms[ABOVE_1, x] = gain * low, gain * high
        terms[BELOW_0, x], terms[BELOW_1, x] = low, high
        above += points[first + x] * terms[ABOVE_1, x]
        below += points[second + x] * high
        if terms[ABOVE_1, x] > 1e250:
            return np.inf, 0.0
    if not below < np.inf:  # The box is unbounded.
        return crude, 0.0
    ratio = guess if 0 < abs(guess) < np.inf else above / below if below > 0 else 0.0
    for attempt in range(4 * k + 8):
        if row == other:
            above, below = _with_one_row(terms, rows, points, row, ratio)
        else:
            above, below = _with_two_rows(terms, rows, points, row, other, ratio)
        if not 1e-250 < below < np.inf:
            break
        found = above / below
        if min(found, crude) >= enough:
            return min(found, crude), below
        if found <= ratio and (attempt or ratio - found <= 4 * _MARGIN * abs(found)):
            return min(ratio, crude), below
        ratio = found + _MARGIN * abs(found)
    return crude, 0.0
