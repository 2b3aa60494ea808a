"""One infimum, and what is known of it so far."""

from __future__ import annotations

import math

import numpy as np

from credalnet._types import Floats

from .kernels.circuit import Circuit

_MET = 1e-10
"""Log odds that are this close count as equal."""


def probability_of(level: float) -> float:
    """The probability that has the given log odds."""
    odds = math.exp(-abs(level))
    return (odds if level < 0 else 1.0) / (1 + odds)


class Goal:
    """The least expectation of a gamble f, held as a *level*: ``log E[f - min f] / E[max f - f]``.

    These log odds rise with the expectation, and keep their precision near both of its ends.
    Members that give 0 / 0 do not count.

    `threshold` and `tolerance` are as in `Query`.

    Attributes
    ----------
    numerator, denominator : ndarray
        ``f - min f`` and ``max f - f``, scaled to at most one.
    outer, inner : float
        No member is below the level `outer`, and `member` is at `inner`.
    member : ndarray or None
        None until one has been evaluated.
    threshold : float or None
        As a level.
    """

    def __init__(
        self,
        odds: tuple[Floats, Floats],
        half_range: tuple[float, float],
        threshold: float | None,
        tolerance: float,
    ) -> None:
        self.numerator, self.denominator = odds
        self._least, self._most = half_range
        self.outer, self.inner = -math.inf, math.inf
        self.member: Floats | None = None
        self.threshold = None if threshold is None else self._level_above(threshold)
        self._tolerance = tolerance

    @staticmethod
    def of_gambles(gambles: Floats, threshold: float | None, tolerance: float) -> list[Goal | None]:
        """A goal for each line of an array, or None where the gamble is constant."""
        halves = gambles / 2  # The difference of two finite values could overflow.
        least, most = halves.min(axis=1, keepdims=True), halves.max(axis=1, keepdims=True)
        span = np.where(most > least, most - least, 1.0)
        odds = zip((halves - least) / span, (most - halves) / span, strict=True)
        ranges = zip(least.ravel().tolist(), most.ravel().tolist(), strict=True)
        return [
            Goal(pair, ends, threshold, tolerance) if ends[0] < ends[1] else None
            for pair, ends in zip(odds, ranges, strict=True)
        ]

    @property
    def key(self) -> object:
        """Goals with equal keys are settled by the same levels."""
        if len(self.numerator) > 64:
            return self
        share = self._tolerance / (self._most - self._least)
        return self.numerator.tobytes(), self.denominator.tobytes(), self.threshold, share

    def value(self, level: float) -> float:
        """The expectation that has the given level."""
        odds = math.exp(-abs(level))
        distance = (self._most - self._least) * (odds / (1 + odds))
        return 2 * (self._least + distance if level < 0 else self._most - distance)

    def _level_above(self, value: float) -> float:
        """The level of an expectation, raised so that it stays above it on the way back."""
        if not self._least <= value / 2 < self._most:
            return math.copysign(math.inf, value / 2 - self._least)
        above, below = value / 2 - self._least, self._most - value / 2
        margin = 4 * math.ulp(max(abs(value), min(above, below)))
        return math.log(above + margin) - math.log(max(below - margin, below / 2))

    @property
    def gap(self) -> float:
        """The distance between the two bounds, as expectations."""
        return self.value(self.inner) - self.value(self.outer) if self.inner > self.outer else 0.0

    @property
    def share(self) -> float:
        """The gap in the probability whose log odds are the level."""
        return 0.5 * (math.tanh(self.inner / 2) - math.tanh(self.outer / 2))

    @property
    def urgency(self) -> float:
        """The gap as a share of the gamble's range, plus a little for its relative size."""
        return self.share + 1e-4 * min(self.inner - self.outer, 1.0)

    @property
    def settled(self) -> bool:
        """Whether work on it may stop."""
        if self.member is None:
            return False
        if self.outer >= self.inner - _MET:
            return True
        if self.threshold is not None and not self.outer <= self.threshold < self.inner:
            return True
        return self._tolerance > 0 and self.gap <= self._tolerance

    def load(self, circuit: Circuit) -> None:
        """Put the gamble in a circuit's leaves."""
        circuit.numerator[:], circuit.denominator[:] = self.numerator, self.denominator

    def offer(self, level: float, member: Floats) -> None:
        """Keep a member if it is the best yet."""
        if level < self.inner or (self.member is None and level == self.inner):
            self.inner, self.member, self.outer = level, member, min(self.outer, level)

    def certify(self, level: float) -> bool:
        """Record that no member is below a level. True if that is news."""
        news = level > self.outer
        if news:
            self.outer = min(level, self.inner)
        return news

    def aim(self, slack: float, share: float = 1.0) -> float:
        """The level whose proof would close the given share of what is left to prove."""
        top = self.inner - slack
        if self.threshold is not None and self.threshold > -math.inf:
            top = min(top, self.threshold + slack)
        if self._tolerance > 0:
            top = min(top, self._level_above(self.value(self.inner) - 0.999 * self._tolerance))
        if share == 1 or top <= self.outer:
            return top
        if self.outer == -math.inf:
            return top + math.log(share)
        return self.outer + share * (top - self.outer)


class LogRatioGoal(Goal):
    """The least log ratio of the probabilities of the two sides, which is its own level."""

    def __init__(self, threshold: float | None, tolerance: float) -> None:
        super().__init__(
            (np.array([1.0, 0.0]), np.array([0.0, 1.0])), (0.0, 0.5), threshold, tolerance
        )

    def value(self, level: float) -> float:
        return level

    def _level_above(self, value: float) -> float:
        return value
