"""Bounds goals by larger and larger inductions, while there is time and room."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

from ...query import Deadline
from ..clock import OutOfTimeError
from ..factors import Factorization
from ..plan import Plan
from ..refinements import Refiner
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

_SECONDS_PER_CELL = 3e-9
"""The speed that is assumed until an induction has been long enough to measure it."""

_NO_GAIN = 0.99
"""An induction that leaves more than this share of the gaps has been in vain."""

_BEAMS = ((4, 4), (16, 4), (16, 2), (64, 4), (64, 2), (256, 4), (256, 2))
"""The width and the power of each search for an order. No one power suits all networks."""


class InductionSearch(Refiner):
    """Each induction has several times the cells of the last, until one blurs nothing.

    Attributes
    ----------
    has_bounded : bool
        Whether one of them has been finished.
    """

    def __init__(self, product: Factorization, first: Plan, deadline: Deadline) -> None:
        super().__init__()
        self._product, self._plan, self._deadline = product, first, deadline
        self._beams, self._seconds_per_width = list(_BEAMS), 0.0
        self._seconds_per_cell = _SECONDS_PER_CELL
        self.has_bounded = False

    def _refine_all(self) -> Iterator[bool]:
        seconds, widest_done, in_vain = _FIRST_SECONDS, 0, False
        while True:
            if self._improve_order(seconds):
                widest_done = 0
            # Rather than leave time that is too short for the next, this one takes it.
            is_last = _GROWTH / 2 * seconds > (available := _SHARE * self._deadline.remaining)
            layout = self._whole_layout(min(2 * available, _AMPLE_SECONDS)) if in_vain else None
            if layout is None and is_last:
                layout = self._largest_layout(available, self._n_wide_goals())
            layout = layout or self._largest_layout(seconds, len(self._goals))
            if layout.widest > widest_done:
                began, gaps = time.monotonic(), [goal.share for goal in self._goals]
                self._bound(layout)
                seconds, widest_done = max(seconds, time.monotonic() - began), layout.widest
                in_vain = sum(goal.share for goal in self._goals) > _NO_GAIN * sum(gaps)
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

    def _n_wide_goals(self) -> float:
        """How many goals an induction should reach in time. Narrow gaps count for less."""
        gaps = [goal.urgency for goal in self._goals]
        return sum(gaps) / (max(gaps) or 1.0)

    def _layout(self, power: int) -> Layout:
        return Layout(self._product, self._plan.order, 2**power, self._deadline)

    def _seconds(self, layout: Layout, n_goals: float) -> float:
        """About the time that a layout takes, or infinity if there is no room for it."""
        n_passes = n_goals * (1 if layout.predicts else USUAL_PASSES)
        fits = layout.most_kept() <= _MOST_KEPT
        return self._seconds_per_cell * layout.cells(n_passes) if fits else math.inf

    def _whole_layout(self, seconds: float) -> Layout | None:
        """One that blurs nothing. Where blurring proves nothing, that is worth a late finish."""
        layout = self._layout(_WIDEST)
        return (
            None
            if layout.blurs or self._seconds(layout, self._n_wide_goals()) > seconds
            else layout
        )

    def _largest_layout(self, seconds: float, n_goals: float) -> Layout:
        """The widest that takes so long for some goals, or not much longer than the narrowest."""
        best, fits, too_wide = self._layout(_NARROWEST), _NARROWEST, _WIDEST + 1
        seconds = max(seconds, 1.5 * self._seconds(best, n_goals))
        while best.blurs and too_wide - fits > 1:
            wider = self._layout(middle := (fits + too_wide) // 2)
            if self._seconds(wider, n_goals) < seconds:
                best, fits = wider, middle
            else:
                too_wide = middle
        return best

    def _bound(self, layout: Layout) -> None:
        """Bound the goals, the widest gaps first."""
        began, induction = time.monotonic(), Induction(layout, self._deadline)
        for goal in sorted(self._goals, key=lambda goal: -goal.urgency):
            if not goal.settled:
                raise_outer_bound(goal, induction)
        self.has_bounded = True
        if (seconds := time.monotonic() - began) > 2 * _FIRST_SECONDS:
            self._seconds_per_cell = seconds / layout.cells(induction.n_passes)
