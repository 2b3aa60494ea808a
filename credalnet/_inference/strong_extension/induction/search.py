"""Bounds goals by larger and larger inductions, while there is time and room."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from ...query import Deadline
from ..clock import OutOfTimeError
from ..factors import Factorization
from ..goal import Goal
from ..plan import Plan
from .layout import Layout
from .levels import USUAL_PASSES, raise_outer_bound
from .orders import searched_order
from .passes import Induction

_NARROWEST, _WIDEST = 8, 24
"""A step may have at least and at most two to these powers of cells."""

_MOST_KEPT = 2**25
"""The cells of the likelihoods that may be in memory together."""

_FIRST_SECONDS, _GROWTH, _SHARE = 0.1, 6, 0.8
"""The time for a first induction, its growth, and the most that one takes of the time left."""

_AMPLE_SECONDS = 20
"""If so much time allows nothing larger, then memory is what is short."""

_SECONDS_PER_CELL = 4e-9

_BEAMS = ((4, 4), (16, 4), (16, 2), (64, 4), (64, 2), (256, 4), (256, 2))
"""The width and the power of each search for an order. No one power suits all networks."""


class InductionSearch:
    """Each induction has several times the cells of the last, until one blurs nothing.

    Attributes
    ----------
    refining : bool
        Whether `refine` has more inductions to try.
    """

    def __init__(self, product: Factorization, first: Plan, deadline: Deadline) -> None:
        self._product, self._plan, self._deadline = product, first, deadline
        self._beams, self._seconds_per_width = list(_BEAMS), 0.0
        self._seconds_per_cell = _SECONDS_PER_CELL
        self._goals: list[Goal] = []
        self._refinements, self.refining = self._refine_all(), True

    def refine(self, goals: list[Goal]) -> None:
        """Bound some goals by a larger induction than the last."""
        self._goals = goals
        self.refining = bool(goals) and next(self._refinements, False)

    def _refine_all(self) -> Iterator[bool]:
        seconds, widest_done = _FIRST_SECONDS, 0
        while True:
            if self._improve_order(seconds):
                widest_done = 0
            # Rather than leave time that is too short for the next, this one takes it.
            is_last = _GROWTH / 2 * seconds > (available := _SHARE * self._deadline.remaining)
            layout = self._largest_layout(available if is_last else seconds)
            if layout.widest > widest_done:
                seconds, widest_done = max(seconds, self._bound(layout)), layout.widest
            elif is_last or seconds > _AMPLE_SECONDS:
                return
            if not layout.blurs:
                return
            yield True
            seconds *= _GROWTH

    def _improve_order(self, seconds: float) -> bool:
        """Try wider beams for some time, unless all passes fit in it. True if one of them won."""
        n_passes = USUAL_PASSES * len(self._goals)
        enough = min(seconds / self._seconds_per_cell / n_passes, 2**_WIDEST)
        patience, before = Deadline(min(seconds, self._deadline.remaining / 8)), self._plan
        with contextlib.suppress(OutOfTimeError):
            while self._beams and self._plan.cost > enough:
                (width, power), began = self._beams[0], time.monotonic()
                if self._seconds_per_width * width > patience.remaining:
                    break
                found = searched_order(self._product, width, power, patience)
                self._plan = min(self._plan, found, key=lambda plan: plan.cost)
                self._seconds_per_width = (time.monotonic() - began) / width
                del self._beams[0]
        return self._plan is not before

    def _largest_layout(self, seconds: float) -> Layout:
        """The widest that takes so long, or not much longer than the narrowest."""

        def laid_out(power: int) -> Layout:
            return Layout(self._product, self._plan.order, 2**power, self._deadline)

        def cells(layout: Layout) -> float:
            return layout.cells(len(self._goals) * (1 if layout.predicts else USUAL_PASSES))

        best, fits, too_wide = laid_out(_NARROWEST), _NARROWEST, _WIDEST + 1
        most = max(seconds / self._seconds_per_cell, 1.5 * cells(best))
        while best.blurs and too_wide - fits > 1:
            wider = laid_out(middle := (fits + too_wide) // 2)
            if cells(wider) <= most and wider.most_kept() <= _MOST_KEPT:
                best, fits = wider, middle
            else:
                too_wide = middle
        return best

    def _bound(self, layout: Layout) -> float:
        """Bound the goals, the widest gaps first. Returns the seconds that it took."""
        began, induction = time.monotonic(), Induction(layout, self._deadline)
        for goal in sorted(self._goals, key=lambda goal: -goal.urgency):
            if not goal.settled:
                raise_outer_bound(goal, induction)
        seconds = time.monotonic() - began
        self._seconds_per_cell = max(seconds, 1e-6) / layout.cells(induction.n_passes)
        return seconds
