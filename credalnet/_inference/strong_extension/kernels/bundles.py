"""Splits rows, and runs the branch and bound of `kernels.ratios` on many cheap branches at once.

A branch is stored as the places where its rows' points differ from the whole rows', and the points
at those places.
"""

from typing import NamedTuple

import numpy as np

from credalnet._compiled import lean_kernel, merged
from credalnet._types import Floats, Ints

from .program import Program
from .ratios import eliminate, worst_row
from .rows import AT, BETWEEN, LISTED, SIZE, SLOT, STOP, copy, unsigned

LEAF = np.dtype([("level", "f8"), ("promised", "f8"), ("start", "i8"), ("stop", "i8")])
"""A branch of a bundle: its level, the regret that its split promised, and where it is stored."""

STUCK = np.inf
"""What a leaf has `promised` if no row could be found to split it."""


class Bundle(NamedTuple):
    """Branches that share a focus. The leaves are in the order of their places."""

    leaves: np.ndarray
    places: Ints
    points: Floats


class Errand(NamedTuple):
    """What `explore` is to do."""

    result: int  # the place of the mean
    negated: bool  # as in `level_of`
    inner: float  # the mean that the best member gives
    aim: float  # A leaf that reaches this level is closed,
    ceiling: float  # and one that is above this level waits.
    negligible: float  # the share of a leaf's gap below which blame is not passed on
    n_visits: int


@merged
def _list_part(points: Floats, k: int, stop: int, slopes: Floats, high: bool, out: Floats) -> bool:
    """A part has as many vertices as the whole, with repeats in place of those that it lacks."""
    best, other, most = 3 * k, -1, -np.inf
    for vertex in range(3 * k, stop * k, k):
        value = 0.0
        for x in range(k):
            value += points[vertex + x] * slopes[x]
        if value > most:
            best, most = vertex, value
    for vertex in range((stop - 1) * k, 2 * k, -k):
        other = other if _same(points, vertex, best, k) else vertex
    if other < 0:
        return False
    for vertex in range(3 * k, stop * k, k):
        source = best if high else other if _same(points, vertex, best, k) else vertex
        for x in range(k):
            out[vertex + x] = points[source + x]
    for x in range(k):
        least = most = out[3 * k + x]
        for vertex in range(3 * k, stop * k, k):
            least, most = min(least, out[vertex + x]), max(most, out[vertex + x])
        out[x], out[k + x] = least, most - least
    slack = 0.0
    for vertex in range(3 * k, stop * k, k):
        above = 0.0
        for x in range(k):
            above += out[vertex + x] - out[x]
        slack = max(slack, above)
    for x in range(k):
        out[2 * k + x] = slack
    return True


@merged
def _same(points: Floats, first: int, second: int, k: int) -> bool:
    same = True
    for x in range(k):
        same &= points[first + x] == points[second + x]
    return same


@merged
def _box_part(box: Floats, k: int, slopes: Floats, high: bool, out: Floats) -> bool:
    slack, total, narrowest = box[2 * k], 0.0, np.inf
    n_free, widest, steepest = 0, 0, -1
    for x in range(k):
        room = box[k + x]
        if room > 0:
            n_free, total, narrowest = n_free + 1, total + room, min(narrowest, room)
            widest = x if room > box[k + widest] else widest
            steepest = x if steepest < 0 or slopes[x] > slopes[steepest] else steepest
    if n_free < 2 or slack <= 0:
        return False
    # If every vertex gives all the slack to one state, it goes to this one or to another.
    state, least, most = steepest, slack, 0.0
    if narrowest < slack:
        state, room = widest, box[k + widest]
        least = most = (max(slack - total + room, 0.0) + min(room, slack)) / 2
    copy(box, out[: 3 * k])
    if high:
        out[state] += least
        out[k + state] -= least
        for x in range(k):
            out[k + x], out[2 * k + x] = min(out[k + x], slack - least), slack - least
    else:
        out[k + state] = most
    return True


@lean_kernel
def write_part(p: Program, row: int, slopes: Floats, high: bool, out: Floats) -> bool:
    """Narrow a row in `out`, which is laid out like the points. False if it has no two parts.

    The `high` part holds the member at which the slopes are greatest, and the other the rest.
    """
    at, k, own = p.rows[row, AT], p.rows[row, SIZE], slopes[p.rows[row, SLOT] :]
    if p.rows[row, BETWEEN] == LISTED:
        return _list_part(p.points[at:], k, p.rows[row, STOP], own, high, out[at:])
    return _box_part(p.points[at:], k, own, high, out[at:])


@lean_kernel
def level_of(mean: float, negated: bool) -> float:
    """The level that an upper bound on a mean proves.

    The mean is of the goal's denominator or, if `negated`, of minus its numerator.
    """
    above, below = (-mean, max(1 + mean, 1e-15)) if negated else (1 - mean, max(mean, 0.0))
    return np.log(above) - np.log(below) if above > 0 else -np.inf


@merged
def _lowest(leaves: np.ndarray, n: int) -> int:
    """The lowest leaf that is not stuck, and the newest of equals; or -1."""
    lowest, level = -1, np.inf
    for i in range(n - 1, -1, -1):
        if leaves[i].level < level and leaves[i].promised != STUCK:
            lowest, level = i, leaves[i].level
    return lowest


@merged
def _put(p: Program, whole: Floats, step_at: Ints, bundle: Bundle, i: int, spare: Floats) -> None:
    """Give the program a leaf's rows, and leave a copy of them in `spare`."""
    copy(whole, spare)
    for j in range(bundle.leaves[i].start, bundle.leaves[i].stop):
        spare[bundle.places[j]] = bundle.points[j]
    for place in range(len(spare)):
        if spare[unsigned(place)] != p.points[unsigned(place)]:
            p.points[place], p.stale[step_at[place]] = spare[place], True


@merged
def _append(bundle: Bundle, n: int, whole: Floats, points: Floats) -> None:
    """Store some rows as those of leaf n."""
    leaf = bundle.leaves[n]
    leaf.start = stop = bundle.leaves[n - 1].stop
    for place in range(len(whole)):
        if points[unsigned(place)] != whole[unsigned(place)]:
            bundle.places[stop], bundle.points[stop] = place, points[place]
            stop += 1
    leaf.stop = stop


@merged
def _compact(bundle: Bundle, n: int) -> int:
    """Drop the leaves whose level is infinite, and count the others."""
    kept = stop = 0
    for i in range(n):
        leaf, start = bundle.leaves[i], stop
        if leaf.level < np.inf:
            for j in range(leaf.start, leaf.stop):
                bundle.places[stop], bundle.points[stop] = bundle.places[j], bundle.points[j]
                stop += 1
            moved = bundle.leaves[kept]
            moved.level, moved.promised = leaf.level, leaf.promised
            moved.start, moved.stop, kept = start, stop, kept + 1
    return kept


@lean_kernel
def explore(
    p: Program, whole: Floats, step_at: Ints, bundle: Bundle, n: int, errand: Errand, spare: Floats
) -> tuple[int, int, float]:
    """Bound and split the lowest of a bundle's first n leaves, again and again.

    The rest of the bundle is room for more. Returns the number of leaves that are left, the number
    of visits, and the lowest level at which a leaf was closed.
    """
    leaves, closed, n_visits = bundle.leaves, np.inf, 0
    while n_visits < errand.n_visits and n + 2 <= len(leaves):
        i = _lowest(leaves, n)
        full = leaves[n - 1].stop + 2 * len(whole) > len(bundle.places)
        if i < 0 or full or leaves[i].level > errand.ceiling:
            break
        _put(p, whole, step_at, bundle, i, spare)
        eliminate(p, np.int64(2**62), len(p.steps))
        leaf, mean, n_visits = leaves[i], p.values[errand.result], n_visits + 1
        leaf.level = max(leaf.level, level_of(mean, errand.negated))
        if leaf.level >= errand.aim:
            closed, leaf.level = min(closed, leaf.level), np.inf
        elif leaf.level <= errand.ceiling:
            negligible = errand.negligible * max(mean - errand.inner, 0.0)
            row = worst_row(p, errand.result, negligible, p.gradient)
            leaf.promised = STUCK
            for part in range(2):
                if row >= 0 and write_part(p, row, p.gradient, part == 0, spare):
                    _append(bundle, n, whole, spare)
                    leaves[n].level, leaves[n].promised, n = leaf.level, p.regrets[row], n + 1
                    leaf.level = np.inf if part else leaf.level
    return _compact(bundle, n), n_visits, closed
