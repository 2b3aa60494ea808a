"""The branches of a search on a `RatioProgram`, and the arrays in which a thread computes them."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._types import Floats, Ints

from ..query import Deadline
from .kernels import ratios as kernel
from .kernels.rows import AT, BETWEEN, BLOCK, LISTED, SIZE, STOP
from .ratio_program import RatioProgram, eliminate
from .rows import LOWER, ROOM, SLACK

_ONCE = 0.1
"""A new focus also computes, once, the values with this share of the blame of its live ones."""

_NOWHERE = np.zeros(0, dtype=np.intp)


class Narrowed(NamedTuple):
    """Parts of some rows: the places where their points differ from the program's, and how."""

    places: Ints
    points: Floats


WHOLE_ROWS = Narrowed(_NOWHERE, np.zeros(0))


@dataclass(frozen=True, eq=False)
class Focus:
    """The values that matter to one goal, as they were computed for a branch.

    They stay valid in all its parts, which compute again only the most important of them.

    Attributes
    ----------
    places, values, pivots : ndarray
        Where they differ from the program's template, and how.
    live : ndarray
        The places of those to compute again.
    gap : float
        The distance that the branch had left to the inner bound.
    """

    places: Ints
    values: Floats
    pivots: NDArray[np.int8]
    live: Ints
    gap: float


_NO_FOCUS = Focus(_NOWHERE, np.zeros(0), np.zeros(0, dtype=np.int8), _NOWHERE, np.inf)


class Workspace(threading.local):
    """A thread's arrays, which remember enough to compute only the steps that change."""

    def __init__(self, program: RatioProgram, deadline: Deadline) -> None:
        self.program, self.arrays, self._deadline = program, program.workspace(), deadline
        self._focus = self._latest = _NO_FOCUS
        self._changed: list[Ints] = []  # The places of the values that may not be the template's.

    def load(self, narrowed: Narrowed, focus: Focus, latest: Focus) -> None:
        """Compute a branch from its focus. What is live in the goal's `latest` is live here too."""
        arrays, points = self.arrays, self.program.template.points.copy()
        points[narrowed.places] = narrowed.points
        if focus is not self._focus or latest is not self._latest:
            self._reset()
            arrays.pivots[latest.places], arrays.pivots[focus.places] = latest.pivots, focus.pivots
            arrays.values[focus.places] = focus.values
            arrays.status[focus.live] = arrays.status[latest.live] = kernel.LIVE
            self._focus, self._latest, self._changed = focus, latest, [focus.places, latest.places]
        else:
            rows = arrays.rows[:, AT].searchsorted((points != arrays.points).nonzero()[0], "right")
            arrays.stale[arrays.rows[rows - 1, BLOCK]] = True
        arrays.points[:] = points
        self.compute()

    def begin(self, gamble: Floats, places: Ints, status: int) -> None:
        """Put in a gamble and whole rows, and give a status to the values that depend on a goal."""
        self._reset()
        arrays, leaves = self.arrays, self.program.gamble
        arrays.points[:], arrays.values[leaves] = self.program.template.points, gamble
        arrays.status[places] = status
        self._changed = [np.arange(leaves.start, leaves.stop, leaves.step), places]

    def _reset(self) -> None:
        arrays, template = self.arrays, self.program.template
        for places in self._changed:
            arrays.values[places], arrays.status[places] = template.values[places], kernel.KEPT
            arrays.pivots[places] = kernel.NARROWEST
        arrays.stale[:], self._focus = True, _NO_FOCUS

    def compute(self) -> None:
        """Bring the live values up to date with the rows."""
        eliminate(self.arrays, self._deadline)

    def sharpen(self, result: int, negligible: float) -> None:
        """Compute all the values that have some blame, and the important ones with every pivot."""
        arrays, self._focus = self.arrays, _NO_FOCUS
        kernel.worst_row(arrays, result, _ONCE * negligible)
        blamed = self._blamed(_ONCE * negligible)
        arrays.status[blamed] = np.where(
            arrays.blame[blamed] > negligible, kernel.OPEN, kernel.LIVE
        )
        arrays.stale[:] = True
        self._changed.append(blamed)
        self.compute()

    def focus(self, gap: float = np.inf, negligible: float = np.inf) -> Focus:
        """The present values, of which those are to be live whose blame is not negligible."""
        arrays, live = self.arrays, self._blamed(negligible)
        changed = np.zeros(len(arrays.values), dtype=bool)
        for places in (*self._changed, live):
            changed[places] = True
        places = changed.nonzero()[0]
        return Focus(places, arrays.values[places], arrays.pivots[places], live, gap)

    def _blamed(self, negligible: float) -> Ints:
        first = self.program.gamble.stop
        return first + (self.arrays.blame[first:] > negligible).nonzero()[0]

    def narrowed(self) -> Narrowed:
        """The rows as they are now."""
        places = (self.arrays.points != self.program.template.points).nonzero()[0]
        return Narrowed(places, self.arrays.points[places])

    def points(self, row: int) -> Floats:
        """A row's box, followed by its vertices if they are listed."""
        fields = self.arrays.rows[row].tolist()
        own = self.arrays.points[fields[AT] :][: fields[SIZE] * fields[STOP]]
        return own.reshape(-1, fields[SIZE])

    def split(self, row: int, slopes: Floats) -> list[Narrowed]:
        """Split a row between the member at which some slopes are greatest, and the rest."""
        points, listed = self.points(row), self.arrays.rows[row, BETWEEN] == LISTED
        whole, slopes, found = points.copy(), slopes[: points.shape[1]], []
        for part in _parts_of_list(whole[3:], slopes) if listed else _parts_of_box(whole, slopes):
            points[:] = part
            found.append(self.narrowed())
        points[:] = whole
        return found


def _parts_of_list(vertices: Floats, slopes: Floats) -> list[Floats]:
    """Each part has as many vertices as the whole, with repeats in place of those that it lacks."""
    best = vertices[(vertices @ slopes).argmax()]
    is_best = (vertices == best).all(axis=1)
    if is_best.all():
        return []
    high, low = np.zeros((2, 3 + len(vertices), len(best)))
    high[LOWER] = high[3:] = best
    low[3:] = rest = np.where(is_best[:, None], vertices[is_best.argmin()], vertices)
    low[LOWER] = rest.min(axis=0)
    above = rest - low[LOWER]
    low[ROOM], low[SLACK] = above.max(axis=0), above.sum(axis=1).max()
    return [high, low]


def _parts_of_box(box: Floats, slopes: Floats) -> list[Floats]:
    room, slack = box[ROOM], box[SLACK, 0]
    if np.count_nonzero(room) < 2 or slack <= 0:
        return []
    if room[room > 0].min() >= slack:
        # Every vertex gives all the slack to one state: to this one, or to another.
        state = np.where(room > 0, slopes, -np.inf).argmax()
        least, most = slack, 0.0
    else:
        state = room.argmax()
        least = most = (max(slack - room.sum() + room[state], 0) + min(room[state], slack)) / 2
    high, low = box.copy(), box.copy()
    high[LOWER, state] += least
    high[ROOM, state] -= least
    high[SLACK] = slack - least
    high[ROOM], low[ROOM, state] = np.minimum(high[ROOM], high[SLACK]), most
    return [high, low]
