"""Credal sets given by a probability interval for each state."""

import numpy as np
from numpy.typing import ArrayLike

from credalnet._types import Floats

from .base import CredalSet


class Intervals(CredalSet):
    """All distributions with ``lower <= p <= upper``."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self._lower, self._upper = np.array(lower, dtype=float), np.array(upper, dtype=float)
        self.n_states = len(self._lower)

    def minimizer(self, gamble: ArrayLike) -> Floats:
        order = np.argsort(gamble, axis=-1)
        room = (self._upper - self._lower)[order]
        given = np.clip(1 - self._lower.sum() - (room.cumsum(axis=-1) - room), 0, room)
        return self._lower + np.take_along_axis(given, order.argsort(axis=-1), axis=-1)


class Precise(Intervals):
    """One distribution."""

    def __init__(self, probabilities: ArrayLike) -> None:
        super().__init__(probabilities, probabilities)


class IDM(Intervals):
    """The imprecise Dirichlet model of one row of counts (Walley, 1996)."""

    def __init__(self, counts: ArrayLike, s: float = 1.0) -> None:
        n = np.asarray(counts, dtype=float)
        if n.sum() + s == 0:
            n = np.ones_like(n)
        super().__init__(n / (n.sum() + s), (n + s) / (n.sum() + s))
