"""Looks for orders of elimination whose circuits give tighter bounds.

The order decides which rows must be chosen before which states are summed out. That can change the
size of a proof a hundredfold, and the best order differs from one goal to the next.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from credalnet._types import Floats

from . import kernels
from .circuit import Builder, exact_circuit, plan
from .tables import Product

_LARGEST = 2**17
"""Larger circuits take too long to build, and too much memory, to keep one for each goal."""


@dataclass(frozen=True, eq=False)
class Order:
    """A circuit, and the bias that made its order."""

    builder: Builder
    bias: Floats

    def looseness(self, level: float) -> float:
        """How far the circuit is from proving a level, on a log scale, with a charge for its size."""
        circuit = self.builder.fresh()
        if kernels.holds(circuit, level):
            return -math.inf
        mantissa, exponent = circuit.mantissa[kernels.LOW, -1], circuit.exponent[kernels.LOW, -1]
        size = math.log(len(circuit.operands) + 300)
        return math.log(-mantissa) + exponent * kernels.LOG_BASE + CHARGE * size

import os
CHARGE=float(os.environ.get("CH",0.2))
class Orders:
    """Makes new orders by changing known ones at random."""

    def __init__(self, product: Product, rng: np.random.Generator) -> None:
        self._product, self._rng = product, rng
        self._seen: set[int] = set()

    def near(self, order: Order) -> Order | None:
        """An order like the given one. None if the one drawn was seen before, or is too large."""
        rng, bias = self._rng, order.bias.copy()
        if self._seen and rng.random() < 0.3:
            bias += rng.normal(0, 1, len(bias)) * (rng.random(len(bias)) < rng.random())
        else:
            # Move a variable forward, and with it the descendants that must go before it.
            moved = {int(rng.integers(len(bias)))} if self._seen else set(self._product.targets)
            for table in self._product.tables:
                if table.child is not None and not moved.isdisjoint(table.scope):
                    moved.add(table.child)
            bias[list(moved)] -= rng.uniform(1, 6) if self._seen else 6
        steps = plan(self._product, bias=bias)
        self._seen.add(0)
        if steps is None or steps.cost > min(_LARGEST, 8 * len(order.builder.circuit.operands)):
            return None
        if (key := hash(tuple(v for v, _ in steps.steps))) in self._seen:
            return None
        self._seen.add(key)
        builder = exact_circuit(self._product, steps)
        return builder and Order(builder, bias)
