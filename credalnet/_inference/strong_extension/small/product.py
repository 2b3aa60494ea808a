"""The factors that one case's query depends on, as `factors` finds them for larger networks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import helper, lean_helper
from credalnet._types import Floats, Ints

from ..kernels.circuit import Circuit
from ..kernels.rows import AT, BETWEEN, GROUP, LISTED, MODE, SIZE, SLOT, STOP, copy
from .tables import HIDDEN, Tables, rows_read
from .trees import absorb

SCOPE, SELECTORS, CHILD, FIRST_ROW = range(4)
"""The columns of `Product.factors`. A factor has a row for each cell of its SELECTORS.

The rows are distributions of a hidden CHILD, or else CHILD is NO_CHILD. Then the factor is a
finding, whose rows are single numbers, or an absorbed tree, whose one row has all its values.
"""
NO_CHILD = -1

_ABSORBED = -1


class Product(NamedTuple):
    """Factors whose product, summed over their variables, is proportional to the posterior."""

    sizes: Ints
    targets: int
    factors: Ints
    rows: Ints  # as in `kernels.rows`, but in no block or group yet
    points: Floats
    centre: Floats  # the member of widest support
    origins: Ints  # each row's place in `Tables`, or _ABSORBED
    names: Ints  # at the start of each vertex in `points`, its place in that row, or its ray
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
def _list_vertices(t: Tables, node: int, row: int, state: int, points: Floats, names: Ints) -> int:
    """Write a row's vertices or, for an observed state, its least and greatest probability.

    Returns how many there are. At the start of each, `names` gets its place in the row.
    """
    size, count = t.sizes[node], t.n_vertices[t.first_row[node] + row]
    vertices = t.points[t.first_point[node] + row * t.row_length[node] :]
    if state == HIDDEN:
        for at in range(count * size):
            points[at], names[at] = vertices[at], at // size
        return int(count)
    least = greatest = state
    for at in range(state, count * size, size):
        least = at if vertices[at] < vertices[least] else least
        greatest = at if vertices[at] > vertices[greatest] else greatest
    for end in range(2):
        at = greatest if end else least
        points[end], names[end] = vertices[at], at // size
    return 1 + int(greatest != least)


@helper
def factorize(t: Tables, states: Ints, targets: int) -> Product:
    """The product for a case. It has no factors if the evidence is plainly impossible."""
    n = len(states)
    scopes, read = np.empty(n, np.int64), np.empty(len(t.n_vertices), np.int64)
    if not _relevant(t, states, targets, scopes, read):
        scopes.fill(0)
    rays = absorb(t, states, scopes, targets)

    most_rows, most_points = len(t.n_vertices) + n, len(t.points) + 1
    for v in range(n):
        most_points += (rays.below[v, 1] - rays.below[v, 0]) * t.sizes[v]
    factors = np.empty((2 * n, FIRST_ROW + 1), np.int64)
    rows, origins = np.zeros((most_rows, MODE + 1), np.int64), np.empty(most_rows, np.int64)
    points, names = np.empty(most_points), np.empty(most_points, np.int64)
    n_factors = n_rows = n_points = 0
    for node in range(n):
        if scopes[node]:
            factor, is_hidden = factors[n_factors], states[node] == HIDDEN
            factor[SCOPE], factor[SELECTORS] = scopes[node], scopes[node] & ~(1 << node)
            factor[CHILD], factor[FIRST_ROW] = node if is_hidden else NO_CHILD, n_rows
            size, n_factors = t.sizes[node] if is_hidden else 1, n_factors + 1
            for row in read[: rows_read(t, node, states, read)]:
                count = _list_vertices(
                    t, node, row, states[node], points[n_points:], names[n_points:]
                )
                rows[n_rows, AT], rows[n_rows, SIZE], rows[n_rows, STOP] = n_points, size, count
                origins[n_rows] = t.first_row[node] + row
                n_rows, n_points = n_rows + 1, n_points + count * size
        start, stop, size = rays.below[node, 0], rays.below[node, 1], t.sizes[node]
        if stop:
            factor, origins[n_rows] = factors[n_factors], _ABSORBED
            factor[SCOPE], factor[SELECTORS] = 1 << node, 0
            factor[CHILD], factor[FIRST_ROW] = NO_CHILD, n_rows
            rows[n_rows, AT], rows[n_rows, SIZE], rows[n_rows, STOP] = n_points, size, stop - start
            for ray in range(start, stop):
                copy(rays.values[ray], points[n_points : n_points + size])
                names[n_points], n_points = ray, n_points + size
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
        names,
        rays.choices,
    )


@lean_helper
def to_vertices(p: Product, member: Floats, choices: NDArray[np.int16]) -> None:
    """Move each row of a member that is at no vertex to its first, and write down the vertices.

    `choices` gets the one that each row of the network takes, counting from 1, or 0 for any.
    """
    choices.fill(0)
    for row in range(len(p.rows)):
        first, size, slot = p.rows[row, AT], p.rows[row, SIZE], p.rows[row, SLOT]
        found = first
        for at in range(first, first + size * p.rows[row, STOP], size):
            x = 0
            while x < size and p.points[at + x] == member[slot + x]:
                x += 1
            found = at if x == size else found
        copy(p.points[found:], member[slot : slot + size])
        if p.origins[row] == _ABSORBED:
            for other in range(len(choices)):
                choices[other] |= p.ray_choices[p.names[found], other]
        else:
            choices[p.origins[row]] = p.names[found] + 1


@helper
def whole_copy(p: Product) -> Product:
    """The same product, with rows of its own to narrow."""
    rows, points = p.rows.copy(), p.points.copy()
    return Product(
        p.sizes, p.targets, p.factors, rows, points, p.centre, p.origins, p.names, p.ray_choices
    )


@lean_helper
def keep_narrowing(p: Product, c: Circuit) -> None:
    """Give a product the vertices that are left in one of its circuits."""
    copy(c.points, p.points)
    for row in range(len(p.rows)):
        p.rows[row, STOP] = c.rows[row, STOP]
