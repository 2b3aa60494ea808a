"""Shares the time between the ways of bounding a network that is too wide to be bounded whole.

Inductions take far larger steps than the ratio bound, which loses less to many findings. Which of
them wins shows only by trying, so both begin small and grow.
"""

from __future__ import annotations

import copy
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator

from .goal import Goal

_IN_VAIN = 4
"""The time of a way whose last try gained nothing counts so many times."""

_GAIN = 0.01
"""A try that closes less than this share of the gaps has gained nothing."""


class Refiner(ABC):
    """A way of bounding that works in a series of tries.

    Attributes
    ----------
    refining : bool
        Whether `refine` has more tries to make.
    """

    def __init__(self) -> None:
        self._goals: list[Goal] = []
        self._tries, self.refining = self._refine_all(), True

    def refine(self, goals: list[Goal]) -> None:
        """Make the next try, on some goals."""
        self._goals = goals
        self.refining = bool(goals) and next(self._tries, False)

    @abstractmethod
    def _refine_all(self) -> Iterator[bool]:
        """Make every try on the `_goals` of the moment, and yield True between them."""


class Refinements:
    """Gives the next try to the way that has had least time."""

    def __init__(self) -> None:
        self._seconds: dict[Refiner, float] = {}
        self._weights: dict[Refiner, int] = {}
        self._busy: set[Refiner] = set()
        self._lock = threading.Lock()

    def add(self, way: Refiner, debt: float = 0.0) -> None:
        """Let a way take part, as if it had had some seconds already."""
        self._weights[way], self._seconds[way] = 1, debt

    def __contains__(self, way: Refiner) -> bool:
        return way in self._seconds

    def _idle(self) -> list[Refiner]:
        return [way for way in list(self._seconds) if way.refining and way not in self._busy]

    def advance(self, goals: list[Goal]) -> bool:
        """Make one try. False if that leaves none that another thread is not at work on."""
        with self._lock:
            if not (idle := self._idle()):
                return False
            way = min(idle, key=lambda way: self._seconds[way] * self._weights[way])
            self._busy.add(way)
        began, before = time.monotonic(), [copy.copy(goal) for goal in goals]
        way.refine(goals)
        gaps = [sum(goal.urgency for goal in own) for own in (before, goals)]
        with self._lock:
            self._seconds[way] += time.monotonic() - began
            self._weights[way] = 1 if gaps[1] < (1 - _GAIN) * gaps[0] else _IN_VAIN
            self._busy.remove(way)
            return bool(self._idle())
