"""Outer bounds that are exact to the first order in the prior, with no linear program.

If ``level * bottom - top`` is not positive for any member, then no member has a fraction below the
level. The kernels bound that difference, and Newton's method moves the level to where it is zero.
"""

import math
import time
from collections.abc import Iterator

import numpy as np

from credalnet._inference.query import Deadline
from credalnet._types import Floats

from ..strong_extension.compilation import Compilation
from . import kernels
from .deviations import WORK_PER_CALL, Deviations, compile_kernels
from .odds import safe_log
from .problem import Problem

KERNELS = Compilation(compile_kernels)

_FIRST_WORK, _GROWTH = 5e5, 4.0
# A sweep is planned to take at most this share of the time that is left.
_SWEEP_SHARE = 0.6
_ROUNDS_PER_LEVEL, _FEWEST_ROUNDS, _MOST_ROUNDS = 4, 48, 400
_ROUNDING = 1e-13


class Expansion:
    """The expansion of a problem that has no bands. All the fractions of a query share it.

    Raises
    ------
    TooLargeError
        As `Deviations` does.
    """

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._outputs = np.ascontiguousarray(problem.outputs)
        self._deviations = Deviations(problem, deadline)
        self._work_per_round = problem.circuit.n_products + problem.circuit.n_inputs + 1
        self._work, self._work_per_second = 0.0, math.inf

    def narrow(self, deadline: Deadline) -> bool:
        """Narrow the ranges with more work than the last time, or else return False."""
        if deadline.passed:
            return False
        affordable = _SWEEP_SHARE * deadline.remaining * self._work_per_second
        work = min(max(_GROWTH * self._work, _FIRST_WORK), affordable)
        if not work > self._work:
            return False
        started = time.monotonic()
        before, self._work = self._work, 1 + self._deviations.sweep(work, deadline)
        self._work_per_second = self._work / max(time.monotonic() - started, 1e-6)
        return self._work > before

    def log_bounds(self, top: Floats, bottom: Floats, start: float) -> Iterator[float]:
        """Yield lower bounds of a `Fraction` with these log weights, from the level `start`.

        They tend to improve, but not every time.
        """
        net, outputs = self._deviations.net, self._outputs
        weights = np.exp([top - start, bottom] - np.max([top - start, bottom]))
        anchor, up, down = (net.values[name][outputs] for name in ("anchor", "up", "down"))
        at_anchor, least, most = (weights @ each for each in (anchor, anchor - down, anchor + up))
        n_rounds = int(
            np.clip(self._work / self._work_per_round / 16, _FEWEST_ROUNDS, _MOST_ROUNDS)
        )
        at_once = int(np.clip(WORK_PER_CALL / self._work_per_round, 1, _ROUNDS_PER_LEVEL))
        level = 1.0
        for done in range(0, n_rounds, at_once):
            signs = np.array([-1.0, level])
            gain = kernels.greatest(net, outputs, signs @ weights, done, at_once)
            excess = signs @ at_anchor + gain + _ROUNDING * (np.abs(signs) @ most)
            yield start + safe_log(_least_ratio(level, excess, least, most))

            moved = net.values["rise"][outputs] - net.values["fall"][outputs]
            slope = max(weights[1] @ (anchor + np.clip(moved, -down, up)), 1e-3 * most[1], 1e-300)
            level = min(max(level - excess / slope, level / 2), 2 * level)


def _least_ratio(level: float, excess: float, least: Floats, most: Floats) -> float:
    """Bound top / bottom, from the ranges of the two and ``level * bottom - top <= excess``."""
    (least_top, least_bottom), (_, most_bottom) = least.tolist(), most.tolist()
    if not math.isfinite(excess) or most_bottom == 0:
        return 0.0
    if excess <= 0:
        return level - excess / most_bottom
    by_bottom = level - excess / least_bottom if least_bottom else 0.0
    return max(by_bottom, level * least_top / (least_top + excess))
