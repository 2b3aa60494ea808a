"""The factors that one case's query depends on, as `factors` finds them for larger networks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import helper, lean_helper
from credalnet._types import Floats, Ints

from ..kernels.circuit import Circuit
from ..kernels.rows import AT, BETWEEN, GROUP, LISTED, MODE, SIZE, SLOT, STOP, copy
from .tables import HIDDEN, Tables, n_cells, rows_read
from .trees import absorb

SCOPE, SELECTORS, CHILD, STATE, FIRST_ROW = range(5)
"""The columns of `Product.factors`. A factor has a row for each cell of its SELECTORS.

The rows are distributions of a hidden CHILD, or else CHILD is NO_CHILD and the factor is their
entry for an observed STATE. An absorbed tree has one row, of which each state is an entry.
"""
NO_CHILD, EACH_STATE = -1, -1

_ABSORBED = -1


class Product(NamedTuple):
    """Factors whose product, summed over their variables, is proportional to the posterior."""

    sizes: Ints
    targets: int
    factors: Ints
    rows: Ints  # as in `kernels.rows`, but in no block or group yet
    points: Floats
    centre: Floats  # the member of widest support
    origins: Ints  # (row, 2): its variable and its row there, or _ABSORBED and its first ray
    ray_choices: NDArray[np.int16]


@lean_helper
def reach(scopes: Ints, start: int, walls: int) -> int:
    """The variables that scopes join to those of `start`, without passing through the walls."""
    reached, before = start, 0
    while reached != before:
        before = reached
        for scope in scopes:
            if scope & reached & ~walls:
                reached |= scope
    return reached


@lean_helper
def _rules_out(t: Tables, node: int, states: Ints, rows: Ints) -> bool:
    """Whether an observed state is impossible for some states of the hidden parents."""
    for row in rows[: rows_read(t, node, states, rows)]:
        at, total = t.first_point[node] + row * t.row_length[node] + states[node], 0.0
        for vertex in range(t.n_vertices[t.first_row[node] + row]):
            total += t.points[at + vertex * t.sizes[node]]
        if total == 0:
            return True
    return False


@lean_helper
def _relevant(t: Tables, states: Ints, targets: int, scopes: Ints, rows: Ints) -> bool:
    """Write the scope of each table that matters. False if the evidence is plainly impossible.

    Tables that are not joined to the targets only scale the product, unless they make it zero.
    """
    observed = 0
    for node in range(len(states)):
        observed |= (states[node] != HIDDEN) << node
    ancestors = targets | observed
    for node in range(len(states) - 1, -1, -1):
        scopes[node] = 0
        if ancestors >> node & 1:
            ancestors |= t.parents[node]
            scopes[node] = (t.parents[node] | 1 << node) & ~observed
    needed = reach(scopes, targets, np.int64(0))
    for node in range(len(states)):
        apart = observed >> node & 1 and not scopes[node] & needed
        if apart and _rules_out(t, node, states, rows):
            if not scopes[node]:
                return False
            needed |= reach(scopes, scopes[node], np.int64(0))
    for node in range(len(states)):
        scopes[node] &= needed
    return True


@lean_helper
def _list_vertices(t: Tables, node: int, row: int, state: int, out: Floats) -> int:
    """Copy a row's vertices or, for an observed state, those where it is least and greatest."""
    size, count = t.sizes[node], t.n_vertices[t.first_row[node] + row]
    vertices = t.points[t.first_point[node] + row * t.row_length[node] :]
    if state == HIDDEN:
        copy(vertices, out[: count * size])
        return int(count)
    least = greatest = 0
    for at in range(0, count * size, size):
        least = at if vertices[at + state] < vertices[least + state] else least
        greatest = at if vertices[at + state] > vertices[greatest + state] else greatest
    copy(vertices[least:], out[:size])
    if greatest != least:
        copy(vertices[greatest:], out[size : 2 * size])
    return 1 + int(greatest != least)


@helper
def factorize(t: Tables, states: Ints, targets: int) -> Product:
    """The product for a case. It has no factors if the evidence is plainly impossible."""
    n = len(states)
    scopes, read = np.empty(n, np.int64), np.empty(len(t.n_vertices), np.int64)
    if not _relevant(t, states, targets, scopes, read):
        scopes.fill(0)
    rays = absorb(t, states, scopes, targets)

    most_rows, most_points = len(t.n_vertices) + n, len(t.points)
    for v in range(n):
        most_points += (rays.below[v, 1] - rays.below[v, 0]) * t.sizes[v]
    factors, origins = (
        np.empty((2 * n, FIRST_ROW + 1), np.int64),
        np.empty((most_rows, 2), np.int64),
    )
    rows, points = np.zeros((most_rows, MODE + 1), np.int64), np.empty(most_points)
    n_factors = n_rows = n_points = 0
    for node in range(n):
        size, factor = t.sizes[node], factors[n_factors]
        if scopes[node]:
            factor[SCOPE], factor[SELECTORS] = scopes[node], scopes[node] & ~(1 << node)
            factor[CHILD] = node if states[node] == HIDDEN else NO_CHILD
            factor[STATE], factor[FIRST_ROW] = states[node], n_rows
            rows_read(t, node, states, read)
            for row in read[: n_cells(factor[SELECTORS], t.sizes)]:
                count = _list_vertices(t, node, row, states[node], points[n_points:])
                rows[n_rows, AT], rows[n_rows, SIZE], rows[n_rows, STOP] = n_points, size, count
                origins[n_rows, 0], origins[n_rows, 1] = node, row
                n_rows, n_points = n_rows + 1, n_points + count * size
            n_factors += 1
        start, stop, factor = rays.below[node, 0], rays.below[node, 1], factors[n_factors]
        if stop:
            factor[SCOPE], factor[SELECTORS], factor[CHILD] = 1 << node, 0, NO_CHILD
            factor[STATE], factor[FIRST_ROW] = EACH_STATE, n_rows
            origins[n_rows, 0], origins[n_rows, 1] = _ABSORBED, start
            rows[n_rows, AT], rows[n_rows, SIZE], rows[n_rows, STOP] = n_points, size, stop - start
            for ray in range(start, stop):
                copy(rays.values[ray], points[n_points : n_points + size])
                n_points += size
            n_factors, n_rows = n_factors + 1, n_rows + 1

    centre, n_slots = np.zeros(n_points), 0
    for row in range(n_rows):
        rows[row, SLOT], rows[row, BETWEEN], rows[row, GROUP] = n_slots, LISTED, -1
        at, size, count = rows[row, AT], rows[row, SIZE], rows[row, STOP]
        for vertex in range(count):
            for x in range(size):
                centre[n_slots + x] += points[at + vertex * size + x] / count
        n_slots += size
    return Product(
        t.sizes,
        targets,
        factors[:n_factors],
        rows[:n_rows],
        points[:n_points],
        centre[:n_slots],
        origins,
        rays.choices,
    )


@lean_helper
def _position(point: Floats, vertices: Floats, count: int) -> int:
    """Which of some vertices, laid end to end, a point is. -1 if it is none."""
    for vertex in range(count):
        x = 0
        while x < len(point) and vertices[vertex * len(point) + x] == point[x]:
            x += 1
        if x == len(point):
            return vertex
    return -1


@lean_helper
def to_vertices(p: Product, member: Floats) -> None:
    """Move each row of a member that is at no vertex to its first."""
    for row in p.rows:
        own = member[row[SLOT] : row[SLOT] + row[SIZE]]
        if _position(own, p.points[row[AT] :], row[STOP]) < 0:
            copy(p.points[row[AT] :], own)


@lean_helper
def record(t: Tables, p: Product, member: Floats, choices: NDArray[np.int16]) -> None:
    """Write the vertex that a member takes in each row of the network, from 1, or 0 for any."""
    choices.fill(0)
    for i in range(len(p.rows)):
        row, node, origin = p.rows[i], p.origins[i, 0], p.origins[i, 1]
        own = member[row[SLOT] : row[SLOT] + row[SIZE]]
        if node == _ABSORBED:
            ray = origin + _position(own, p.points[row[AT] :], row[STOP])
            for at in range(len(choices)):
                choices[at] |= p.ray_choices[ray, at]
        else:
            at = t.first_row[node] + origin
            vertices = t.points[t.first_point[node] + origin * t.row_length[node] :]
            choices[at] = 1 + _position(own, vertices, t.n_vertices[at])


@helper
def whole_copy(p: Product) -> Product:
    """The same product, with rows of its own to narrow."""
    rows, points = p.rows.copy(), p.points.copy()
    return Product(p.sizes, p.targets, p.factors, rows, points, p.centre, p.origins, p.ray_choices)


@lean_helper
def keep_narrowing(p: Product, c: Circuit) -> None:
    """Give a product the vertices that are left in one of its circuits."""
    copy(c.points, p.points)
    for row in range(len(p.rows)):
        p.rows[row, STOP] = c.rows[row, STOP]
