"""A small network as flat arrays, and sets of its variables as the bits of an integer.

Variables are numbered parents first. The cells of a *scope*, which is such a set, are numbered
with the lowest variable changing fastest.
"""

from typing import NamedTuple

from credalnet._compiled import lean_helper
from credalnet._types import Floats, Ints

MAX_VARIABLES = 62

HIDDEN = -1
"""In place of the state of a variable that is not observed."""


class Tables(NamedTuple):
    """Every variable's rows, each as a list of vertices."""

    sizes: Ints
    parents: Ints  # a scope for each variable
    first_row: Ints  # where each variable's rows begin in `n_vertices`
    first_point: Ints  # and where in `points`
    row_length: Ints  # the numbers in `points` from one of its rows to the next
    strides: Ints  # (child, parent): the rows between two states of the parent
    n_vertices: Ints
    points: Floats


@lean_helper
def n_cells(scope: int, sizes: Ints) -> int:
    """The number of joint states of a scope, or 2 ** 40 if it has more."""
    cells, v = 1, 0
    while scope:
        if scope & 1:
            cells = min(cells * sizes[v], 2**40)
        scope, v = scope >> 1, v + 1
    return cells


@lean_helper
def project(scope: int, part: int, sizes: Ints, out: Ints) -> int:
    """Write, for each cell of a scope, the first cell of `part` that agrees. Returns how many."""
    count, stride, out[0] = 1, 1, 0
    for v in range(len(sizes)):
        step = stride if part >> v & 1 else 0
        if scope >> v & 1:
            for cell in range(count, count * sizes[v]):
                out[cell] = out[cell - count] + step
            count *= sizes[v]
        if step:
            stride *= sizes[v]
    return count


@lean_helper
def rows_read(t: Tables, node: int, states: Ints, out: Ints) -> int:
    """Write the node's row for each cell of its hidden parents. Returns how many there are."""
    count, out[0] = 1, 0
    for parent in range(node):
        stride = t.strides[node, parent]
        if stride and states[parent] == HIDDEN:
            for cell in range(count, count * t.sizes[parent]):
                out[cell] = out[cell - count] + stride
            count *= t.sizes[parent]
        elif stride:
            for cell in range(count):
                out[cell] += stride * states[parent]
    return count
