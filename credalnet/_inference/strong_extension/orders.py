"""Looks for orders of elimination whose circuits give tighter bounds.

The order decides which rows must be chosen before which states are summed out. That can change the
size of a proof a thousandfold, and the best order differs from one goal to the next.
"""

from __future__ import annotations

import contextlib
import functools
import math

import numpy as np

from credalnet._types import Floats

from ..query import Deadline
from .circuit import CircuitBuilder, circuit_if_it_fits
from .clock import OutOfTimeError
from .compilation import runner
from .factors import Factorization
from .goal import Goal
from .kernels.circuit import LOG_BASE, LOW
from .plan import plan

_LARGEST = 2**18
"""Larger circuits take too much memory to keep several."""

_KEPT = 8


class Orders:
    """The circuits that lately suited some goal best, and a source of new ones."""

    def __init__(self, product: Factorization, first: CircuitBuilder) -> None:
        self._product = product
        self._kept: list[tuple[CircuitBuilder, Floats]] = [(first, np.zeros(len(product.sizes)))]
        self._seen: set[int] = set()
        self._untried = True

    @functools.cached_property
    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @property
    def latest(self) -> CircuitBuilder:
        """The circuit that was last found best."""
        return self._kept[0][0]

    def best_for(self, goal: Goal, tries: int, deadline: Deadline) -> CircuitBuilder:
        """The tightest of the kept circuits and, if there is time, of a few new ones."""
        if goal.settled or deadline.passed:
            return self.latest
        scores = [_looseness(builder, goal) for builder, _ in self._kept]
        least, best = min(scores), self._kept[scores.index(min(scores))]
        for _ in range(tries):
            if deadline.passed or best[0].n_operands > _LARGEST:
                break
            bias = self._changed(best[1])
            builder = None
            with contextlib.suppress(OutOfTimeError):
                builder = self._build(
                    bias, 8 * best[0].n_operands, Deadline(deadline.remaining + 0.1)
                )
            if builder and (score := _looseness(builder, goal)) < least - 0.01:
                least, best = score, (builder, bias)
        self._kept = [best, *(other for other in self._kept if other is not best)][:_KEPT]
        return self.latest

    def _changed(self, bias: Floats) -> Floats:
        """Hasten a variable (at first, the targets) and its descendants; or add noise."""
        rng, first, self._untried = self._rng, self._untried, False
        if not first and rng.random() < 0.3:
            return bias + rng.normal(0, 1, len(bias)) * (rng.random(len(bias)) < rng.random())
        chosen = self._product.targets if first else [int(rng.integers(len(bias)))]
        moved = self._product.with_descendants(chosen)
        bias = bias.copy()
        bias[list(moved)] -= 6 if first else rng.uniform(1, 6)
        return bias

    def _build(self, bias: Floats, limit: int, deadline: Deadline) -> CircuitBuilder | None:
        order = plan(self._product, deadline, bias=bias)
        if order.cost > min(_LARGEST, limit):
            return None
        if (key := hash(tuple(order.order))) in self._seen:
            return None
        self._seen.add(key)
        return circuit_if_it_fits(self._product, order, deadline)


def _looseness(builder: CircuitBuilder, goal: Goal) -> float:
    """How far a circuit is from settling a goal, on a log scale, with a charge for its size."""
    goal.load(circuit := builder.fresh())
    if runner.holds(circuit, goal.aim(1e-12)):
        return -math.inf
    mantissa, exponent = circuit.mantissa[LOW, -1], circuit.exponent[LOW, -1]
    size = math.log(builder.n_operands + 300)
    return math.log(-mantissa) + exponent * LOG_BASE + 0.2 * size
