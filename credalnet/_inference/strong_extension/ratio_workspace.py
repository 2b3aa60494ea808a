"""The branches of a search on a `RatioProgram`, and the arrays in which a thread computes them."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._types import Floats, Ints

from ..query import Deadline
from .kernels import program as layout
from .kernels import ratios as kernel
from .kernels.bundles import write_part
from .kernels.rows import AT, SIZE, STOP
from .ratio_program import RatioProgram, eliminate

_ONCE = 0.1
"""A new focus may also compute, once, the values with this share of the blame of its live ones."""

_FIRST_CREDIT, _MOST_IN_BASES = 2**21, 2**24
"""How many values may be computed for bases before any branching, and in all."""

_VALUES_PER_SECOND = 6e6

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
    workspace : Workspace
        That of the program that they belong to.
    base : ndarray
        All its values, for rows that are at least as wide. Other goals may share it.
    places, values, pivots : ndarray
        Where they differ from the base, and how.
    live : ndarray
        The places of those to compute again.
    gap : float
        The distance that the branch had left to the inner bound.
    """

    workspace: Workspace
    base: Floats
    places: Ints
    values: Floats
    pivots: NDArray[np.int8]
    live: Ints
    gap: float

    @property
    def is_bare(self) -> bool:
        """Whether it has been computed from its base alone, and not yet been `sharpen`ed."""
        return self.gap == np.inf


class Workspace(threading.local):
    """A thread's arrays, which remember enough to compute only the steps that change."""

    def __init__(self, program: RatioProgram, deadline: Deadline) -> None:
        self.program, self.arrays, self._deadline = program, program.workspace(), deadline
        self._foci: tuple[Focus, Focus] | None = None  # those that `load` last put in
        self._base = program.template.values
        self._changed: list[Ints] = []  # The places of the values that may not be the base's.

    def load(self, narrowed: Narrowed, focus: Focus, latest: Focus) -> None:
        """Compute a branch from its focus."""
        self.take_up(focus, latest)
        self._put(narrowed)
        self.compute()

    def take_up(self, focus: Focus, latest: Focus) -> None:
        """Put in the values of a focus. What is live in the goal's `latest` is live here too."""
        arrays, latest = self.arrays, latest if latest.workspace is self else focus
        if (focus, latest) != self._foci:
            self._reset(focus.base)
            arrays.pivots[latest.places], arrays.pivots[focus.places] = latest.pivots, focus.pivots
            arrays.values[focus.places] = focus.values
            arrays.status[focus.live] = arrays.status[latest.live] = layout.LIVE
            self._foci, self._changed = (focus, latest), [focus.places, latest.places]

    def begin(
        self,
        gamble: Floats,
        places: Ints,
        status: int,
        base: Floats | None = None,
        narrowed: Narrowed = WHOLE_ROWS,
    ) -> None:
        """Put in a gamble and rows with their base, and give a status to the goal's own values."""
        self._reset(self.program.template.values if base is None else base)
        self._put(narrowed)
        arrays, leaves = self.arrays, self.program.gamble
        arrays.values[leaves], arrays.status[places] = gamble, status
        self._changed = [np.arange(leaves.start, leaves.stop, leaves.step), places]

    def base_for(self, narrowed: Narrowed) -> Floats:
        """Compute every value for some rows. No goal's gamble is in them."""
        arrays = self.arrays
        self._reset(self.program.template.values)
        self._put(narrowed)
        arrays.stale[:], arrays.status[:] = False, layout.LIVE
        arrays.stale[self.program.step_at[narrowed.places]] = True
        self.compute()
        arrays.status[:], self._base = layout.KEPT, arrays.values.copy()
        return self._base

    def _put(self, narrowed: Narrowed) -> None:
        arrays, points = self.arrays, self.program.template.points.copy()
        points[narrowed.places] = narrowed.points
        arrays.stale[self.program.step_at[points != arrays.points]] = True
        arrays.points[:] = points

    def _reset(self, base: Floats) -> None:
        arrays = self.arrays
        if base is not self._base:
            arrays.values[:] = self._base = base
        for places in self._changed:
            arrays.values[places], arrays.status[places] = base[places], layout.KEPT
            arrays.pivots[places] = layout.NARROWEST
        arrays.stale[:], self._foci, self._changed = True, None, []

    def compute(self) -> None:
        """Bring the live values up to date with the rows."""
        eliminate(self.arrays, self._deadline)

    def sharpen(self, result: int, negligible: float, *, fresh: bool) -> None:
        """Compute the values whose blame is not negligible, with every pivot.

        Unless all values are `fresh` for these rows, those with a little blame are computed too.
        """
        arrays, self._foci, least = self.arrays, None, negligible * (1 if fresh else _ONCE)
        kernel.worst_row(arrays, result, least, arrays.gradient)
        blamed = self._blamed(least)
        arrays.status[blamed] = np.where(
            arrays.blame[blamed] > negligible, layout.OPEN, layout.LIVE
        )
        arrays.stale[:] = True
        self._changed.append(blamed)
        self.compute()

    def focus(self, gap: float = np.inf, negligible: float = np.inf) -> Focus:
        """The present values, of which those are to be live whose blame is not negligible."""
        arrays, live = self.arrays, self._blamed(negligible) if negligible < np.inf else _NOWHERE
        changed = np.zeros(len(arrays.values), dtype=bool)
        for places in (*self._changed, live):
            changed[places] = True
        places = changed.nonzero()[0]
        values, pivots = arrays.values[places], arrays.pivots[places]
        return Focus(self, self._base, places, values, pivots, live, gap)

    def _blamed(self, negligible: float) -> Ints:
        first = self.program.gamble.stop
        return first + (self.arrays.blame[first:] > negligible).nonzero()[0]

    def narrowed(self) -> Narrowed:
        """The rows as they are now."""
        return self._stored(self.arrays.points)

    def _stored(self, points: Floats) -> Narrowed:
        places = (points != self.program.template.points).nonzero()[0]
        return Narrowed(places, points[places])

    def points(self, row: int) -> Floats:
        """A row's box, followed by its vertices if they are listed."""
        fields = self.arrays.rows[row].tolist()
        own = self.arrays.points[fields[AT] :][: fields[SIZE] * fields[STOP]]
        return own.reshape(-1, fields[SIZE])

    def split(self, row: int, slopes: Floats) -> list[Narrowed]:
        """Split a row between the member at which its slopes are greatest, and the rest."""
        arrays, out = self.arrays, self.arrays.points.copy()
        return [
            self._stored(out)
            for high in (True, False)
            if write_part(arrays, row, slopes, high, out)
        ]


class Bases:
    """All the values of a program for the branches that differ most, which goals have in common.

    Attributes
    ----------
    credit : float
        How many more values may be computed for them.
    """

    def __init__(self, deadline: Deadline) -> None:
        self.credit = min(_FIRST_CREDIT, _VALUES_PER_SECOND * deadline.remaining / 4)
        self._known: dict[object, Floats] = {}
        self._locks: dict[object, threading.Lock] = {}
        self._n_values = 0

    def get(self, workspace: Workspace, narrowed: Narrowed) -> Floats | None:
        """The base for some rows, unless it would have to be computed without the credit for it."""
        whole = workspace.program.template.values
        if not len(narrowed.places):
            return whole
        key = workspace, narrowed.places.tobytes(), narrowed.points.tobytes()
        # A thread that wants a base which another is computing waits for it.
        with self._locks.setdefault(key, threading.Lock()):
            affordable = len(whole) < min(self.credit, _MOST_IN_BASES - self._n_values)
            if affordable and key not in self._known:
                self.credit, self._n_values = self.credit - len(whole), self._n_values + len(whole)
                self._known[key] = workspace.base_for(narrowed)
        return self._known.get(key)
