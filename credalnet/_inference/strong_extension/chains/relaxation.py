"""A linear relaxation of a chain's future, which can be narrowed to the members that matter.

Whether ``weights @ message`` is non-negative for all the messages of the future is found by moving
the weights outwards. A finding takes its least or greatest likelihood by the sign of each weight,
which is exact. A table takes the lower or upper matrix of its `Envelope` in the same way. At the
end of the chain, the weights' sum is a lower bound.

The envelopes need ranges for their messages, and the same test proves those. Once some weights are
given, only messages that make them negative are of interest, and then the weights as they arrive at
each later step are negative on its message too. That leaves narrower ranges, so tighter envelopes,
so a higher bound, which leaves still fewer messages.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from credalnet._types import Bools, Floats

from ...query import Deadline
from ..clock import OutOfTimeError
from .envelopes import Envelope
from .steps import RESCALE_EVERY, Chain, rescaled

Minimizer = Callable[[Floats], tuple[Bools, Floats]]
"""For each line of weights: whether it is non-negative on a whole cone, and where it is least."""

_LARGEST_RATIO = 1e30

_PATIENT_TRIES = 5
"""After so many failures to prove a floor, guesses become ever more cautious."""

FIRST_SLACK = 2e-3
"""The share by which the first floors, which serve many proofs, may fall short."""

_FIRST_LOOKAHEAD = 12
"""The first ranges of a step look only this far ahead, so their cost is linear in the length."""


class Cap(NamedTuple):
    """The part of a cone on which some weights are negative, and a point of it."""

    weights: Floats
    point: Floats

    @classmethod
    def whole(cls, point: Floats) -> Cap:
        """No part is left out."""
        return cls(np.zeros_like(point), point)


def growing(limit: int) -> Iterator[int]:
    """Some numbers of steps below a limit, each a third more than the one before."""
    length = 4
    while length < limit:
        yield length
        length += length // 3


def raise_floors(
    minimize: Minimizer,
    ratios: tuple[Floats, Floats],
    floors: Floats,
    cap: Cap,
    slack: float,
    deadline: Deadline,
) -> Floats:
    """Prove better lower bounds on some ratios of linear functions, over a cap of a cone.

    A floor holds if ``numerator - floor * denominator + price * cap.weights`` is non-negative on
    the whole cone, for some price of at least zero. Floor and price are guessed from the latest
    point within the cap and the latest outside it. Each failure supplies a new point.

    Parameters
    ----------
    minimize : callable
    ratios : two ndarrays of shape (n_ratios, n_states)
        The numerators and denominators.
    floors : ndarray of shape (n_ratios,)
        Those known so far.
    cap : Cap
        Weights of zero stand for the whole cone.
    slack : float
        The share by which guesses are lowered. It grows if they keep failing.
    deadline : Deadline
    """
    floors, pending = floors.copy(), np.arange(len(floors))
    functions = np.stack([*ratios, np.broadcast_to(cap.weights, ratios[0].shape)])
    inside = functions @ cap.point
    outside, n_tries = np.zeros_like(inside), 0
    while slack < 1:
        if deadline.passed:
            raise OutOfTimeError
        (above, below, excess), (above_out, below_out, excess_out) = inside, outside
        mixed = (above * excess_out - above_out * excess) / (
            below * excess_out - below_out * excess
        )
        price = (mixed * below - above) / excess
        priced = (price > 0) & (price < np.inf)
        guess = np.fmin(np.where(priced, mixed, above / below), _LARGEST_RATIO) * (1 - slack)
        if not (hopeful := guess > floors[pending]).any():
            break
        pending, guess, price = (
            pending[hopeful],
            guess[hopeful],
            np.where(priced, price, 0)[hopeful],
        )
        numerators, denominators, _ = own = functions[:, pending]
        holds, points = minimize(
            numerators - guess[:, None] * denominators + price[:, None] * cap.weights
        )
        floors[pending[holds]] = guess[holds]
        values = (own * points).sum(axis=2)
        within = values[2] <= 0
        inside = np.where(within, values, inside[:, hopeful])[:, ~holds]
        outside = np.where(within, outside[:, hopeful], values)[:, ~holds]
        pending, n_tries = pending[~holds], n_tries + 1
        slack *= 3 if n_tries > _PATIENT_TRIES else 1
    return floors


class Trace(NamedTuple):
    """A pass over the relaxation. The lists have an ``(n_lines, n_states)`` array for each depth.

    Attributes
    ----------
    holds : ndarray of bool, shape (n_lines,)
        Whether the weights are non-negative on every message.
    weights : list of ndarray
        The weights as they arrive.
    messages : list of ndarray
        The messages of the relaxation on which they are least.
    """

    holds: Bools
    weights: list[Floats]
    messages: list[Floats]


class Relaxation:
    """Linear bounds on each step of a chain's future.

    The message at *depth* d is the likelihood of the evidence from the future's d-th step on, given
    that step's variable. At depth 0 it is that of all the future, given the junction.

    Attributes
    ----------
    horizon : int
        The greatest depth that is looked at.
    """

    def __init__(self, chain: Chain, deadline: Deadline) -> None:
        self._length = self.horizon = len(chain.future)
        at_junction, *later = chain.central_messages
        ones = np.ones_like(at_junction)
        self._findings = [(ones, ones), *((step.low, step.high) for step in chain.future)]
        self._envelopes: dict[int, Envelope] = {}
        self._floors: dict[int, Floats] = {}
        self._matrices: dict[int, Floats] = {}
        for depth in range(self._length, 0, -1):
            self._envelopes[depth] = envelope = Envelope(chain.future[depth - 1], later[depth - 1])
            self._floors[depth] = envelope.trivial_floors
            whole = Cap.whole(envelope.typical)
            self._raise_floors(depth, depth + _FIRST_LOOKAHEAD, whole, FIRST_SLACK, deadline)
            self._matrices[depth] = envelope.bounds(self._floors[depth], envelope.typical)

    def fork(self) -> Relaxation:
        """A copy that can be narrowed without changing this one."""
        other = copy.copy(self)
        other._floors, other._matrices = dict(self._floors), dict(self._matrices)
        return other

    def trace(self, weights: Floats, depth: int = 0, last: int | None = None) -> Trace:
        """Minimize lines of weights over the messages at a depth, looking no deeper than `last`."""
        last = self.horizon if last is None else min(last, self.horizon)
        arriving, likelihoods, signs = [], [], []
        for d in range(depth, last + 1):
            if d > depth:
                below, above = self._matrices[d]
                signs.append(weights > 0)
                positive = weights * signs[-1]
                weights = positive @ below + (weights - positive) @ above
                if d % RESCALE_EVERY == 0:
                    weights = rescaled(weights)
            arriving.append(weights)
            likelihoods.append(np.where(weights > 0, *self._findings[d]))
            weights = weights * likelihoods[-1]
        # Steps that are not looked at may send any message between zero and one.
        onward = np.ones_like(weights) if last == self._length else (weights <= 0).astype(float)
        holds, messages = (weights * onward).sum(axis=1) >= 0, [onward * likelihoods.pop()]
        for d in range(last, depth, -1):
            below, above = self._matrices[d]
            onward = np.where(signs.pop(), messages[-1] @ below.T, messages[-1] @ above.T)
            if d % RESCALE_EVERY == 0:
                onward = rescaled(onward)
            messages.append(onward * likelihoods.pop())
        return Trace(holds, arriving, messages[::-1])

    def minimize(
        self, weights: Floats, depth: int = 0, last: int | None = None
    ) -> tuple[Bools, Floats]:
        """`trace` as a `Minimizer`."""
        holds, _, messages = self.trace(weights, depth, last)
        return holds, messages[0]

    def shorten(self, weights: Floats) -> None:
        """Look only as far ahead as it takes to show that some weights are non-negative."""
        enough = (n for n in growing(self.horizon) if self.trace(weights[None], 0, n).holds[0])
        self.horizon = next(enough, self.horizon)

    def narrow(self, weights: Floats, slack: float, deadline: Deadline) -> None:
        """Tighten the bounds, which then hold only for members that make some weights negative."""
        for depth in range(1, self.horizon + 1):
            holds, arriving, messages = self.trace(weights[None], depth - 1)
            cap = Cap(arriving[1][0], messages[1][0])
            # Weights that are mostly negative rule out few messages, here or further on.
            if holds[0] or _balance(*cap) <= -0.9:
                return
            self._raise_floors(depth, self.horizon, cap, slack, deadline)
            self._choose_bounds(depth, weights, cap.point)
            weights = self.trace(weights[None], depth - 1, depth).weights[1][0]

    def _choose_bounds(self, depth: int, weights: Floats, worst: Floats) -> None:
        """Take the bounds on a step that do best for the weights on the message before it.

        Those that suit the worst message only move the loss to another, so they are mixed: with
        those that suit the middle of the ranges, or with the present ones.
        """
        envelope, floors = self._envelopes[depth], self._floors[depth]
        suited = envelope.bounds(floors, worst)

        def result(matrices: Floats) -> float:
            self._matrices[depth] = matrices
            return _balance(weights, self.minimize(weights[None], depth - 1)[1][0])

        options = (suited + envelope.bounds(floors)) / 2, (suited + 3 * self._matrices[depth]) / 4
        self._matrices[depth] = max(options, key=result)

    def _raise_floors(
        self, depth: int, last: int, cap: Cap, slack: float, deadline: Deadline
    ) -> None:
        envelope, minimize = self._envelopes[depth], partial(self.minimize, depth=depth, last=last)
        ratios = envelope.numerators, envelope.denominators
        self._floors[depth] = raise_floors(
            minimize, ratios, self._floors[depth], cap, slack, deadline
        )


def _balance(weights: Floats, message: Floats) -> float:
    """The product of weights and a message, from -1 if all its terms are negative to 1."""
    return float(weights @ message / (np.abs(weights) @ message))
