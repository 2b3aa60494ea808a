"""Chooses the row on which to branch, from what a pass back has found out about its uses.

Fixing a row at one vertex gains its regret, and also that vertex's distance behind the best one.
If a row's vertices gain g[v], then a tree of such splits that is to gain G has about ``exp(t * G)``
leaves, where ``sum(exp(-t * g[v])) == 1``. The row with the least *growth* t is split.
"""

import numpy as np

from credalnet._compiled import merged
from credalnet._types import Floats, Ints

from .rows import AT, BETWEEN, LISTED, SIZE, SLOT, START, STOP, choose

_FARTHEST = 100.0
"""No vertex is expected to gain more than this many regrets."""

_FINDING = 1.3
"""A finding gains about this many times what its slopes promise, which miss the caps it brings."""


@merged
def _distances(rows: Ints, points: Floats, row: int, slopes: Floats, out: Floats) -> int:
    """Write how far each distinct vertex is behind the best, as far as they fit, and count them."""
    k, at, n = rows[row, SIZE], rows[row, AT], 0
    if rows[row, BETWEEN] == LISTED:
        for vertex in range(at + rows[row, START] * k, at + rows[row, STOP] * k, k):
            value, new = 0.0, n < len(out)
            for x in range(k):
                value += slopes[x] * (points[vertex + x] - points[at + x])
            for i in range(n):
                new &= out[i] != value
            if new:
                out[n], n = value, n + 1
    else:
        for x in range(k):
            if points[at + k + x] > 0:
                out[n], n = slopes[x] * points[at + 2 * k], n + 1
    best = -np.inf
    for i in range(n):
        best = max(best, out[i])
    for i in range(n):
        out[i] = best - out[i]
    return n


@merged
def _growth(distances: Floats, n: int, regret: float, enough: float) -> float:
    """A row's growth, by Newton's method from below. It stops on reaching `enough`."""
    growth = 0.0
    for _ in range(4):
        total = weighted = 0.0
        for i in range(max(n, 2)):
            gain = regret + min(distances[i], _FARTHEST * regret) if n > 1 else regret
            leaves = np.exp(-growth * gain) if growth else 1.0
            total, weighted = total + leaves, weighted + gain * leaves
        growth += np.log(total) * total / weighted
        if growth >= enough:
            break
    return growth


@merged
def best_to_split(
    rows: Ints, points: Floats, gradient: Floats, leads: Floats, regrets: Floats, scratch: Floats
) -> int:
    """The row of least growth, or -1 if all uses agree.

    The vertices' distances are measured by `leads`, which is laid out like the `gradient`.
    `regrets` comes with what each row's uses attain, and is left with what they gain by
    disagreeing. `scratch` is as long as the rows' states, at least.
    """
    chosen, least = -1, np.inf
    for row in range(len(rows)):
        slopes, regret = gradient[rows[row, SLOT] :], regrets[row]
        choose(rows, points, row, slopes, np.int64(-1), scratch)
        for x in range(rows[row, SIZE]):
            regret -= slopes[x] * scratch[x]
        regrets[row] = regret if regret > 1e-12 * abs(regrets[row]) + 1e-200 else 0.0
        if regrets[row] > 0:
            n = _distances(rows, points, row, leads[rows[row, SLOT] :], scratch)
            factor = _FINDING if rows[row, SIZE] == 1 else 1.0
            growth = _growth(scratch, n, regret, factor * least) / factor
            if growth < least:
                chosen, least = row, growth
    return chosen
