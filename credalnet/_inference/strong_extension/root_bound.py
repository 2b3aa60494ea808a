"""A circuit's bound at its root, from numpy alone, for when the kernels are not compiled yet."""

from __future__ import annotations

import math

import numpy as np

from credalnet._types import Floats

from ..query import Deadline
from .circuit import CircuitBuilder
from .clock import in_time
from .goal import Goal
from .kernels import circuit as layout

_TINY = 1e-100


class RootBound:
    """A circuit's `LOW` and `HIGH`, a block at a time. Tiny values are rounded outwards."""

    def __init__(self, builder: CircuitBuilder, deadline: Deadline) -> None:
        self._builder, self._deadline = builder, deadline
        self._low, self._high = np.zeros((2, len(builder.circuit.gate_row)))
        self._low[layout.ONE] = self._high[layout.ONE] = 1.0
        self._compute(signed=False)

    def holds(self, goal: Goal, level: float) -> bool:
        """Whether the bounds prove that no member is below a level."""
        if level > -math.log(_TINY):
            return False
        leaves = goal.numerator - math.exp(max(level, math.log(_TINY))) * goal.denominator
        self._low[layout.LEAVES :][: len(leaves)] = leaves
        self._compute(signed=True)
        return bool(self._low[-1] >= 0)

    def _compute(self, *, signed: bool) -> None:
        c, low, high = self._builder.circuit, self._low, self._high
        for index, block in in_time(enumerate(c.blocks.tolist()), self._deadline):
            if block[layout.SIGNED] != signed:
                continue
            gates = slice(block[layout.FIRST], block[layout.LAST])
            count, arity = gates.stop - gates.start, block[layout.ARITY]
            operands = c.operands[block[layout.OPERANDS] :][: count * arity].reshape(count, arity)
            if (rows := self._builder.rows_of_block.get(index)) is None:
                a, b = operands.T
                least, most = low[a] * np.where(low[a] < 0, high[b], low[b]), high[a] * high[b]
            else:
                row = c.gate_row[gates] - block[layout.FIRST_ROW]
                least = most = _weighted(rows.minimizers(row, low[operands]), low[operands])
                if not signed:
                    most = _weighted(rows.minimizers(row, -high[operands]), high[operands])
            scale = np.abs(least if signed else most).max() or 1.0
            least, high[gates] = least / scale, np.maximum(most / scale, _TINY)
            low[gates] = np.where(np.abs(least) < _TINY, -_TINY * (least < 0), least)


def _weighted(distributions: Floats, values: Floats) -> Floats:
    return np.einsum("gx,gx->g", distributions, values)
