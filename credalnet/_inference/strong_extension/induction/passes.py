"""Computes the messages of a `Layout`."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from credalnet._graph.elimination import Scope, aligned, n_cells
from credalnet._types import Floats

from ...query import Deadline
from ..clock import in_time
from ..factors import CredalFactor
from ..rows import LOWER, ROOM
from .layout import Layout, Message
from .tables import least_expectations

UNDERFLOW = 1e-290
"""No message exceeds one, so underflow moves it by less than this until it is scaled up."""

_FADED = 1e-30
"""A message is scaled up once all of it is below this."""

_Bounds = tuple[Floats, Floats]


class Induction:
    """Bounds on the likelihoods, which all gambles share, and a pass for any gamble.

    Attributes
    ----------
    predicts : bool
        Whether no likelihood meets the gamble, so that `least` bounds its expectation.
    n_steps : int
    n_passes : int
        How many have been made.
    """

    def __init__(self, layout: Layout, deadline: Deadline) -> None:
        self._sizes, self._deadline = layout.sizes, deadline
        self._bounds: dict[Message, _Bounds] = {}
        for step in in_time(layout.steps, deadline):
            if not step.signed:
                self._bounds[step] = self._likelihood(step)
                for used in step.inputs:
                    del self._bounds[used]
        self._signed = [step for step in layout.steps if step.signed]
        self.predicts, self.n_steps = layout.predicts, len(layout.steps)
        self.n_passes = 0

    def least(self, gamble: Floats) -> Fraction:
        """A bound below the sum of the product times a gamble whose values are within one of zero.

        Each member's sums are measured in a unit of its own, which is the same for all gambles.
        The result may be too small for a float.
        """
        self.n_passes += 1
        first, *steps = self._signed
        values, scale = gamble.reshape([self._sizes[v] for v in first.scope]), Fraction(1)
        for step in in_time(steps, self._deadline):
            (signed,) = (one for one in step.inputs if one.signed)
            values = _blurred(values, signed.scope, step.fibres, np.minimum)
            if len(step.inputs) > 1:
                if (largest := max(values.max(), -values.min()) + UNDERFLOW) < _FADED:
                    values, scale = (values - UNDERFLOW) / largest, scale * Fraction(largest)
                low, high = self._product(step)
                values = _times(values, np.where(values < 0, high, low))
            values = self._least_expectation(step, values)
        return scale * Fraction(float(values) - UNDERFLOW)

    def _likelihood(self, step: Message) -> _Bounds:
        if not step.inputs:
            assert step.table is not None
            return _finding(step.table)
        low, high = self._product(step)
        return self._least_expectation(step, low), -self._least_expectation(step, -high)

    def _product(self, step: Message) -> _Bounds:
        """Bounds on the product of the likelihoods that a step reads, up to a scale."""
        product = None
        for one in in_time((one for one in step.inputs if not one.signed), self._deadline):
            low = _blurred(self._bounds[one][0], one.scope, step.fibres, np.minimum)
            high = _blurred(self._bounds[one][1], one.scope, step.fibres, np.maximum)
            if product is not None:
                low, high = _times(product[0], low), _times(product[1], high)
            if (largest := high.max() + UNDERFLOW) < _FADED:
                low, high = np.maximum(low - UNDERFLOW, 0) / largest, (high + UNDERFLOW) / largest
            product = low, high
        assert product is not None
        return product

    def _least_expectation(self, step: Message, fibres: Floats) -> Floats:
        sizes, table = self._sizes, step.table
        if step.variable is None:
            return fibres
        if table is None:
            return fibres.mean(axis=0)
        n_shared = n_cells(step.fibres[: step.fibres.index(step.variable)], sizes)
        row_at = aligned(table.row_at, table.scope, step.scope[: len(table.scope)])
        gambles = fibres.reshape(n_shared, sizes[step.variable], -1)
        least = least_expectations(
            table.rows, row_at.reshape(n_shared, -1), gambles, self._deadline
        )
        return least.reshape([sizes[v] for v in step.scope])


def _finding(table: CredalFactor) -> _Bounds:
    """The least and the greatest probability of an observed state, up to a scale."""
    rows, at = table.rows, (table.row_at, table.state_at)
    if rows.boxed.any():
        low = rows.boxes[:, LOWER][at]
        high = low + rows.boxes[:, ROOM][at]
    else:
        vertices = [points[at] for points in rows.points.swapaxes(0, 1)]
        low, high = np.min(vertices, axis=0), np.max(vertices, axis=0)
    scale = high.max() or 1.0
    return low / scale, high / scale


def _times(first: Floats, second: Floats) -> Floats:
    return np.multiply(first, second, order="C")


def _blurred(values: Floats, scope: Scope, kept: Scope, worst: np.ufunc) -> Floats:
    """The worst of some values over the variables that are not kept, aligned with the others."""
    for axis in reversed(range(len(scope))):
        if scope[axis] not in kept:
            values = worst.reduce(values, axis=axis)
    return aligned(np.asarray(values), tuple(v for v in scope if v in kept), kept)
