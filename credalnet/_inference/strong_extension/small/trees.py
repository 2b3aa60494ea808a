"""Absorbs the trees that hang below a variable, as `hanging_trees` does for larger networks.

A set of messages is kept as rays, each marked with the patterns of `frontier` that need it. A
function that makes a set is given the place where it may start, and returns where it stops. A set
that would be too large or too inaccurate stops at UNWIELDY.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import helper, lean_helper, merged
from credalnet._types import Floats, Ints

from .frontier import MAX_STATES, Frontier, keep_frontier, new_frontier
from .tables import HIDDEN, Tables, n_cells, project, rows_read

UNWIELDY = -1

_MAX_RAYS = 2048
_MAX_CANDIDATES = 4096

# No product of so many numbers, of which none is smaller than this, can underflow.
_MAX_FACTORS, _SMALLEST = 9, 1e-30


class Rays(NamedTuple):
    """The rays of all the sets."""

    values: Floats  # (ray, state)
    patterns: Ints  # a bit for each pattern that needs the ray
    choices: NDArray[np.int16]  # (ray, row): the vertex behind it, counting from 1, or 0 for none
    below: Ints  # (variable, 2): the start and stop of the set that replaces its absorbed trees
    inputs: Ints  # the same for the sets that go into the table that is being absorbed
    frontier: Frontier


@merged
def _add(r: Rays, start: int, stop: int, message: Floats, pattern: int) -> int:
    """Mark a message as needed by a pattern. If it is a new ray, it has no choices yet."""
    largest = 0.0
    for value in message:
        largest = max(largest, value)
    for x in range(len(message)):
        r.values[stop, x] = message[x] / largest
        if message[x] > 0 and r.values[stop, x] < _SMALLEST:
            return UNWIELDY
    for ray in range(start, stop):
        x = 0
        while x < len(message) and r.values[ray, x] == r.values[stop, x]:
            x += 1
        if x == len(message):
            r.patterns[ray] |= 1 << pattern
            return stop
    r.patterns[stop] = 1 << pattern
    r.choices[stop].fill(0)
    return stop + 1 if stop + 1 < _MAX_RAYS else UNWIELDY


@merged
def _inherit(r: Rays, ray: int, source: int) -> None:
    for row in range(r.choices.shape[1]):
        r.choices[ray, row] |= r.choices[source, row]


@helper
def _times(r: Rays, first: tuple[int, int], second: tuple[int, int], size: int) -> int:
    """The products of two sets, after the second. Both factors are needed by the same pattern."""
    start = stop = second[1]
    messages, pairs = np.empty((_MAX_CANDIDATES, size)), np.empty((_MAX_CANDIDATES, 2), np.int64)
    for pattern in range(1, 2**size - 1):
        count = 0
        for a in range(first[0], first[1]):
            for b in range(second[0], second[1] if r.patterns[a] >> pattern & 1 else 0):
                if r.patterns[b] >> pattern & 1:
                    if count == _MAX_CANDIDATES:
                        return UNWIELDY
                    for x in range(size):
                        messages[count, x] = r.values[a, x] * r.values[b, x]
                    pairs[count, 0], pairs[count, 1] = a, b
                    count += 1
        n_kept = keep_frontier(r.frontier, messages[:count], pattern)
        if n_kept < 0:
            return UNWIELDY
        for kept in r.frontier.kept[:n_kept]:
            ray, stop = stop, _add(r, start, stop, messages[kept], pattern)
            if stop == UNWIELDY:
                return UNWIELDY
            for side in range(2 * (stop - ray)):
                _inherit(r, ray, pairs[kept, side])
    return stop if stop > start else UNWIELDY


@lean_helper
def _prior(t: Tables, r: Rays, node: int, row: int, start: int) -> int:
    """The vertices of the only row that is read. Every pattern keeps them all."""
    stop, size = start, t.sizes[node]
    for vertex in range(t.n_vertices[t.first_row[node] + row]):
        at = t.first_point[node] + row * t.row_length[node] + vertex * size
        ray, stop = stop, _add(r, start, stop, t.points[at : at + size], np.int64(0))
        if stop == UNWIELDY:
            break
        if stop > ray:
            r.patterns[ray], r.choices[ray, t.first_row[node] + row] = -1, vertex + 1
    return stop


@helper
def _to_parent(
    t: Tables, r: Rays, node: int, states: Ints, scope: int, onto: int, start: int
) -> int:
    """The messages of a table to a parent, given `Rays.inputs` for the rest of its scope.

    The rows behind each state of the parent are either all least or all greatest.
    """
    size, others, parents = t.sizes[onto], scope & ~(1 << onto), scope & ~(1 << node)
    n_rows, n_ways, n_factors = n_cells(parents, t.sizes), 1, 1
    for v in range(node + 1):
        if others >> v & 1:
            n_ways, n_factors = n_ways * (r.inputs[v, 1] - r.inputs[v, 0]), n_factors + 1
            if n_ways > _MAX_CANDIDATES or n_factors > _MAX_FACTORS:
                return UNWIELDY
    if n_ways * n_rows > 8 * _MAX_CANDIDATES:
        return UNWIELDY
    rows, state_of = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
    rows_read(t, node, states, rows)
    project(parents, 1 << onto, t.sizes, state_of)

    # A way takes one ray of each input. The second axes are the end: least, then greatest.
    picked, weights = np.empty((n_ways, node + 1), np.int64), np.empty(n_rows)
    ends, vertices = np.zeros((n_ways, 2, size)), np.empty((n_ways, 2, n_rows), np.int64)
    for way in range(n_ways):
        rest, count, weights[0] = way, 1, 1.0
        for v in range(node + 1):
            if others >> v & 1:
                rest, picked[way, v] = divmod(rest, r.inputs[v, 1] - r.inputs[v, 0])
                picked[way, v] += r.inputs[v, 0]
            if parents >> v & 1:
                for x in range(t.sizes[v] - 1, -1, -1):
                    factor = 1.0 if v == onto else r.values[picked[way, v], x]
                    for cell in range(count):
                        weights[x * count + cell] = weights[cell] * factor
                count *= t.sizes[v]
        for cell in range(n_rows):
            at, least, most = t.first_point[node] + rows[cell] * t.row_length[node], np.inf, -1.0
            for vertex in range(t.n_vertices[t.first_row[node] + rows[cell]]):
                value = 0.0
                for x in range(t.sizes[node]):
                    entry = t.points[at + vertex * t.sizes[node] + x]
                    if 0 < entry < _SMALLEST:
                        return UNWIELDY
                    if states[node] == HIDDEN:
                        value += entry * r.values[picked[way, node], x]
                    elif states[node] == x:
                        value = entry
                if value < least:
                    least, vertices[way, 0, cell] = value, vertex
                if value > most:
                    most, vertices[way, 1, cell] = value, vertex
            ends[way, 0, state_of[cell]] += weights[cell] * least
            ends[way, 1, state_of[cell]] += weights[cell] * most

    stop, messages = start, np.empty((n_ways, size))
    for pattern in range(1, 2**size - 1):
        for way in range(n_ways):
            for x in range(size):
                messages[way, x] = ends[way, pattern >> x & 1, x]
        n_kept = keep_frontier(r.frontier, messages, pattern)
        if n_kept < 0:
            return UNWIELDY
        for way in r.frontier.kept[:n_kept]:
            ray, stop = stop, _add(r, start, stop, messages[way], pattern)
            if stop == UNWIELDY:
                return UNWIELDY
            if stop > ray:
                for v in range(node + 1):
                    if others >> v & 1:
                        _inherit(r, ray, picked[way, v])
                for cell in range(n_rows):
                    vertex = vertices[way, pattern >> state_of[cell] & 1, cell]
                    r.choices[ray, t.first_row[node] + rows[cell]] = vertex + 1
    return stop if stop > start else UNWIELDY


@lean_helper
def _hangs_from(t: Tables, scopes: Ints, node: int, targets: int) -> int:
    """The parent that alone joins a table of several variables to the rest, or -1."""
    if not scopes[node] & (scopes[node] - 1):
        return -1
    attached, onto = targets, -1
    for other in range(len(scopes)):
        if other != node and scopes[other] & (scopes[other] - 1):
            attached |= scopes[other]
    for v in range(node + 1):
        if scopes[node] >> v & 1 and not 2 <= t.sizes[v] <= MAX_STATES:
            return -1
        if scopes[node] & attached == 1 << v:
            onto = v
    return -1 if onto == node else onto


@helper
def _absorb_table(
    t: Tables, r: Rays, node: int, states: Ints, scopes: Ints, onto: int, used: int
) -> int:
    """Make the set that is below a parent once a table, and all that hangs from it, is absorbed."""
    n, others, stop = len(scopes), scopes[node] & ~(1 << onto), used
    only_row = np.empty(1, np.int64)
    for v in range(n):
        r.inputs[v, 0], r.inputs[v, 1] = r.below[v, 0], r.below[v, 1]
    # The tables of each other variable are multiplied into its input. The node's own comes last.
    for turn in range(n + 1):
        table, v, start = node, onto, stop
        if turn < n:
            if not scopes[turn] or scopes[turn] & ~others:
                continue
            table, v = turn, 0
            while scopes[table] != 1 << v:
                v += 1
        if table == v:
            rows_read(t, table, states, only_row)
            stop = _prior(t, r, table, only_row[0], start)
        else:
            stop = _to_parent(t, r, table, states, scopes[table], v, start)
        if stop != UNWIELDY and r.inputs[v, 1]:
            earlier = r.inputs[v, 0], r.inputs[v, 1]
            start, stop = stop, _times(r, earlier, (start, stop), t.sizes[v])
        if stop == UNWIELDY:
            break
        r.inputs[v, 0], r.inputs[v, 1] = start, stop
    return stop


@helper
def absorb(t: Tables, states: Ints, scopes: Ints, targets: int) -> Rays:
    """Replace hanging trees by `Rays.below`, and empty the scopes of the tables in them."""
    n = len(scopes)
    r = Rays(
        np.empty((_MAX_RAYS, MAX_STATES)),
        np.empty(_MAX_RAYS, np.int64),
        np.empty((_MAX_RAYS, len(t.n_vertices)), np.int16),
        np.zeros((n, 2), np.int64),
        np.zeros((n, 2), np.int64),
        new_frontier(),
    )
    used, tried, node = np.int64(0), 0, n
    while node:
        node -= 1
        onto = -1 if tried >> node & 1 else _hangs_from(t, scopes, node, targets)
        if onto < 0:
            continue
        stop, others = (
            _absorb_table(t, r, node, states, scopes, onto, used),
            scopes[node] & ~(1 << onto),
        )
        tried |= 1 << node
        if stop != UNWIELDY:
            r.below[onto, 0], r.below[onto, 1] = r.inputs[onto, 0], stop
            for v in range(n):
                if v == node or not scopes[v] & ~others:
                    scopes[v] = 0
                if others >> v & 1:
                    r.below[v, 0] = r.below[v, 1] = 0
            used, node = stop, n
    return r
