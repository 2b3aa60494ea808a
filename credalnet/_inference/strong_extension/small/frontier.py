"""Which of some messages can be the best one, when it is known which entries should be high.

A message m acts through the sign of ``w @ m``, where the rest of the network decides w. A *pattern*
has a bit for each state, set where w is negative. A message is needless for a pattern if some
positive combination of others is at least as high in those states, and at least as low in the rest.
"""

from typing import NamedTuple

import numpy as np

from credalnet._compiled import helper, lean_helper, merged
from credalnet._types import Floats, Ints

MAX_STATES = 5
MAX_KEPT = 96

_ROUNDING = 1e-14
"""The share of each entry by which a combination may miss, and still replace a message."""

_TINY_PIVOT = 1e-11


class Frontier(NamedTuple):
    """The messages that are kept so far, and room to test another against them."""

    kept: Ints
    columns: Floats  # (state, column): a kept message, divided by the one that is tested
    tableau: Floats
    in_row: Ints  # the column whose weight each row of the tableau holds, or -1
    in_column: Ints


@helper
def new_frontier() -> Frontier:
    """Scratch space for `keep_frontier`."""
    width = MAX_KEPT + 2
    return Frontier(
        np.empty(width, np.int64),
        np.empty((MAX_STATES, width)),
        np.empty((MAX_STATES + 1, width)),
        np.empty(MAX_STATES, np.int64),
        np.empty(width, np.int64),
    )


@merged
def _combine(f: Frontier, n_states: int, n_columns: int) -> None:
    """Run the simplex method on the tableau, until its objective is greatest or is one."""
    tableau, limits, objective = f.tableau, n_columns + 1, f.tableau[n_states]
    for _ in range(6 * n_states):
        entering = 0
        for j in range(limits):
            if objective[j] < objective[entering]:
                entering = j
        leaving, shortest = -1, np.inf
        for x in range(n_states):
            slope = tableau[x, entering]
            if slope > _TINY_PIVOT and tableau[x, limits] < shortest * slope:
                leaving, shortest = x, tableau[x, limits] / slope
        if objective[limits] >= 1 or objective[entering] > -_TINY_PIVOT or leaving < 0:
            return
        inverse = 1 / tableau[leaving, entering]
        tableau[leaving, entering] = 1.0
        for j in range(limits + 1):
            tableau[leaving, j] *= inverse
        for x in range(n_states + 1):
            if x != leaving:
                factor, tableau[x, entering] = tableau[x, entering], 0.0
                for j in range(limits + 1):
                    tableau[x, j] -= factor * tableau[leaving, j]
        f.in_row[leaving], f.in_column[entering] = f.in_column[entering], f.in_row[leaving]


@merged
def _needless(f: Frontier, n_kept: int, messages: Floats, tested: int, pattern: int) -> bool:
    """Whether the kept messages can replace one. The linear program only proposes how."""
    own, n_states, n_columns = messages[tested], messages.shape[1], 0
    for other in f.kept[:n_kept]:
        low, high, largest = 0.0, np.inf, 0.0
        for x in range(n_states):
            share = messages[other, x] / own[x] if own[x] > 0 else 0.0
            f.columns[x, n_columns], largest = share, max(largest, share)
            if pattern >> x & 1:
                high = min(high, share) if own[x] > 0 else high
            else:
                low = max(low, np.inf if own[x] == 0 < messages[other, x] else share)
        if other != tested and low < np.inf and largest > 0:
            if high > 0 and low <= high * (1 + _ROUNDING):
                return True
            for x in range(n_states):
                f.columns[x, n_columns] /= largest
            n_columns += 1
    if n_columns < 2 or n_states < 3:
        return False

    # Maximise the least of the high entries, the last variable, while no low one passes one.
    for x in range(n_states + 1):
        is_high = x < n_states and pattern >> x & 1
        for j in range(n_columns):
            f.tableau[x, j] = 0.0 if x == n_states else (1 - 2 * is_high) * f.columns[x, j]
            f.in_column[j] = j
        f.tableau[x, n_columns] = -1.0 if x == n_states else is_high and own[x] > 0
        f.tableau[x, n_columns + 1] = x < n_states and not is_high
    f.in_row[:], f.in_column[n_columns] = -1, -1
    _combine(f, n_states, n_columns)

    low, high = 0.0, np.inf
    for x in range(n_states):
        share = 0.0
        for row in range(n_states):
            if f.in_row[row] >= 0:
                share += max(f.tableau[row, n_columns + 1], 0.0) * f.columns[x, f.in_row[row]]
        if not share < np.inf:
            return False
        if not pattern >> x & 1:
            low = max(low, share)
        elif own[x] > 0:
            high = min(high, share)
    return bool(high > 0 and low <= high * (1 + _ROUNDING))


@lean_helper
def keep_frontier(f: Frontier, messages: Floats, pattern: int) -> int:
    """List in `Frontier.kept` the messages that a pattern needs. Returns how many, or -1."""
    n_kept = np.int64(0)
    for tested in range(len(messages)):
        can_gain = False
        for x in range(messages.shape[1]):
            can_gain |= pattern >> x & 1 == 1 and messages[tested, x] > 0
        if can_gain and not _needless(f, n_kept, messages, tested, pattern):
            f.kept[n_kept] = tested
            n_kept += 1
        # A message may be replaced by those that came after it.
        if n_kept == MAX_KEPT or tested == len(messages) - 1:
            for i in range(n_kept - 2, -1, -1):
                if _needless(f, n_kept, messages, f.kept[i], pattern):
                    n_kept -= 1
                    f.kept[i] = f.kept[n_kept]
            if n_kept > MAX_KEPT * 3 // 4:
                return -1
    return int(n_kept)
