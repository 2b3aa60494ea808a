"""The least expectations of many gambles under each row of a table, as products of matrices."""

from __future__ import annotations

import numpy as np

from credalnet._types import Floats, Ints

from ...query import Deadline
from ..clock import in_time
from ..rows import LOWER, ROOM, SLACK, RowArrays

_FEW_VERTICES, _FEW_CELLS = 4, 2**20
"""Listed vertices are all tried if there are so few, or if that makes only so many numbers."""

_ROUNDING = 1e-13
"""The share by which both sides of a difference are moved outwards."""


def least_expectations(
    rows: RowArrays, row_at: Ints, gambles: Floats, deadline: Deadline
) -> Floats:
    """Lower bounds, which are exact for contaminated rows and for rows with few vertices.

    `row_at` has the shape ``(a, b)``, `gambles` ``(a, n_states, c)`` and the result ``(a, b, c)``.
    """
    n_points, n_results = rows.points.shape[1], row_at.size * gambles.shape[2]
    few = n_points <= _FEW_VERTICES or n_points * n_results <= _FEW_CELLS
    if few and not rows.boxed.any() and (n_points <= 2 or not rows.are_simplices):
        least = rows.points[row_at, 0] @ gambles
        for vertex in in_time(range(1, n_points), deadline):
            np.minimum(least, rows.points[row_at, vertex] @ gambles, out=least)
        return least
    slack = rows.boxes[row_at, SLACK, :1]
    least = slack * gambles.min(axis=1, keepdims=True)
    if not rows.are_simplices:
        np.maximum(least, _within_room(rows.boxes[row_at, ROOM], slack, gambles), out=least)
    least += rows.boxes[row_at, LOWER] @ gambles
    return least


def _within_room(room: Floats, slack: Floats, gambles: Floats) -> Floats:
    """A bound below what the slack adds to an expectation, if no state takes more than its room.

    All of it adds some price, less what the cheaper states can save. That holds for any price, and
    is exact for that of the dearest state which has to be used. The typical row chooses this one.
    """
    n_states = gambles.shape[1]
    rank = min(int(n_states * slack.sum() / (room.sum() + 1e-300)), n_states - 1)
    price = np.partition(gambles, rank, axis=1)[:, rank, None]
    saving = room @ np.maximum(price - gambles, 0.0)
    return slack * (price - _ROUNDING * np.abs(price)) - (1 + _ROUNDING) * saving
