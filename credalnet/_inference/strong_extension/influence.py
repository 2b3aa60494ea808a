"""Rough measures of how much a variable matters, which decide what a step blurs."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from .factors import CredalFactor

Influence = dict[int, float]
"""For some variables, the typical change in a log likelihood when that one changes its state."""

DECISIVE = 2.0
"""No influence counts for more than this."""

_MANY_ROWS = 2**14


def influence_on(table: CredalFactor) -> Influence:
    """Each parent's influence on a finding, or the share of a child's that it takes over."""
    if table.row_at.size > _MANY_ROWS:
        return dict.fromkeys(table.scope, 1.0)
    if table.state_at is None:
        entries = table.rows.centre[table.row_at] / 2  # The sum of their ranges is a distance.
    else:
        entries = np.log(table.rows.centre[table.row_at, table.state_at] + 1e-9)
    return {
        v: float((entries.max(axis) - entries.min(axis)).sum())
        * (table.row_at.shape[axis] / table.row_at.size)
        for axis, v in enumerate(table.scope)
    }


def combined(influences: Iterable[Influence]) -> Influence:
    """The influences on a product. A variable that is not listed has none."""
    total: Influence = defaultdict(float)
    for influence in influences:
        for v, size in influence.items():
            total[v] = min(total[v] + size, DECISIVE)
    return total


def most_needed_first(
    variables: Iterable[int], felt: Influence, position: Mapping[int, int], summed: int
) -> list[int]:
    """In a step that sums out one variable, others that have most influence and go soonest."""
    return sorted(variables, key=lambda v: (position[v] - position[summed]) / (felt[v] + 1e-9))
