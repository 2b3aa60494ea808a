"""Proves outer bounds for one goal on a chain.

At the junction, the posterior is proportional to the past's message times the future's. A level
holds if the past's least expectation of ``gamble * message`` is non-negative for every message of
the future, where the gamble is the goal's, tilted by that level.

That least expectation is exact, concave and increasing. Ranges of the message's entries give it a
worst corner, and along each axis from there lies a point where it reaches zero. All that is beyond
the plane through those points is then safe: a *concavity cut*. So the past is replaced by one line
of weights, which the `Relaxation` of the future can test.
"""

from __future__ import annotations

import copy
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from credalnet._types import Bools, Floats

from ...query import Deadline
from ..goal import Goal
from .members import tilted
from .relaxation import FIRST_SLACK, Cap, Relaxation, growing, raise_floors
from .steps import Chain, Step, filtered, induce


class _Cut(NamedTuple):
    """A concavity cut.

    Attributes
    ----------
    gains, losses : ndarray of shape (n_states,)
        A message is safe if its product with the gains is at least that with the losses.
    level : float
        The level that safe messages keep to.
    corner, slopes : ndarray of shape (n_states,)
        The plane meets each axis at the corner plus the inverse of its slope.
    """

    gains: Floats
    losses: Floats
    level: float
    corner: Floats
    slopes: Floats

    def weights(self, level: float) -> Floats:
        """Weights that are negative on the message of every member below a level.

        It must not be above the cut's own. Scaling the negative part of a tilted gamble by a share
        makes up for no more than the share's logarithm in level.
        """
        return self.gains - self.losses * math.exp(level - self.level)


class ChainProof:
    """An attempt to prove that no member is below a level.

    It supposes that some member is, and narrows the ranges of that member's messages round by round
    until none is left. What it has found holds for every lower level too.

    Attributes
    ----------
    aim : float
    reached : float
        The highest level that is proved. It is at most `aim`.
    """

    def __init__(self, chain: Chain, relaxation: Relaxation, goal: Goal, aim: float) -> None:
        self._chain, self._past, self._goal = chain, chain.past, goal
        self._relaxation = relaxation.fork()
        self.aim, self.reached = aim, -math.inf
        gamble, typical = self._gamble(), chain.central_messages[0]
        # Ranges are relative to a blend of the states of the rarer sign, which is often just one.
        positive, negative = gamble > 0, gamble < 0
        anchored = positive if 0 < positive.sum() < negative.sum() else negative
        self._anchor = anchored * (chain.central_prior + 1e-6)
        self._floors = np.concatenate([np.zeros_like(typical), self._anchor])
        self._cap = Cap.whole(typical)
        self._cut: _Cut | None = None

    @property
    def _leeway(self) -> float:
        """How much of the level each of the shortcuts may cost. Later proofs inherit the loss."""
        return min(max((self._goal.inner - self.aim) / 100, 1e-13), 0.02)

    def lowered(self, aim: float) -> ChainProof:
        """A proof for a lower aim that goes on from here, without the steps too far to matter."""
        other = copy.copy(self)
        other.aim, other._relaxation = aim, self._relaxation.fork()
        if cut := self._cut:
            other._relaxation.shorten(cut.weights(self.reached - other._leeway))
            slopes = cut.slopes * math.exp(-other._leeway)
            on_axes = np.eye(len(slopes)) + slopes[:, None] * cut.corner
            ends = (self._past[-length:] for length in growing(len(self._past)))
            enough = (steps for steps in ends if _minimize_past(steps, on_axes)[0].all())
            other._past = next(enough, self._past)
        return other

    def advance(self, deadline: Deadline) -> None:
        """Do one round: narrow the ranges, cut anew, and see what level the new cut proves."""
        slack = self._leeway if self._cut else FIRST_SLACK
        if self._cut:
            self._relaxation.narrow(self._cut.weights(self.aim), slack, deadline)
            if self._is_proved_by(self._cut):
                return
        self._cut = cut = self._new_cut(slack, deadline)
        if cut is None or self._is_proved_by(cut):
            return
        ratios, whole = (cut.gains[None], cut.losses[None]), Cap.whole(self._cap.point)
        minimize = self._relaxation.minimize
        (share,) = raise_floors(minimize, ratios, np.zeros(1), whole, slack / 10, deadline)
        self.reached = max(self.reached, self.aim + float(np.log(min(share, 1.0))))

    def worst_messages(self) -> list[Floats]:
        """The relaxation's messages that are most against the aim, for the steps of the future."""
        return self._relaxation.trace(self._cap.weights[None]).messages[1:]

    def _gamble(self) -> Floats:
        """The tilted gamble as a function of the junction, with the findings there."""
        gamble = tilted(self._goal.numerator, self._goal.denominator, self.aim)
        at_junction: Floats = induce(self._chain.stem, gamble[None])[0][0]
        return np.where(self._chain.central_prior > 0, at_junction, 0.0)

    def _is_proved_by(self, cut: _Cut) -> bool:
        """Keep to the messages that a cut leaves in doubt. Without any, the aim is reached."""
        holds, points = self._relaxation.minimize((weights := cut.weights(self.aim))[None])
        self._cap = Cap(weights, points[0])
        if holds[0]:
            self.reached = self.aim
        return bool(holds[0])

    def _new_cut(self, slack: float, deadline: Deadline) -> _Cut | None:
        """A cut at the aim, unless the ranges have no worst corner."""
        gamble = self._gamble()
        axes, zeros = np.eye(len(gamble)), np.zeros_like(gamble)
        anchors = np.broadcast_to(self._anchor, axes.shape)
        ratios = np.concatenate([axes, anchors]), np.concatenate([anchors, axes])
        self._floors = raise_floors(
            self._relaxation.minimize, ratios, self._floors, self._cap, slack, deadline
        )
        least, inverse_most = self._floors.reshape(2, -1)
        corner = np.where(gamble >= 0, gamble * least, gamble / inverse_most)
        if not np.isfinite(corner).all():
            return None
        minimize = partial(_minimize_past, self._past)
        safe, priors = minimize(corner[None])
        if safe[0]:
            return _Cut(zeros, zeros, self.aim, corner, zeros)
        ratios = axes, np.broadcast_to(-corner, axes.shape)
        slopes = raise_floors(minimize, ratios, zeros, Cap.whole(priors[0]), slack / 10, deadline)
        # Safe is slopes @ (gamble * message - corner * anchor) >= anchor, for the anchor's value.
        terms = np.array([slopes * gamble, -(1 + slopes @ corner) * self._anchor])
        gains, losses = np.maximum([terms, -terms], 0).sum(axis=1)
        return _Cut(gains, losses, self.aim, corner, slopes)


def _minimize_past(steps: list[Step], gambles: Floats) -> tuple[Bools, Floats]:
    """A `Minimizer` over the messages of some steps, from any state before the first."""
    least, choices = induce(steps, gambles)
    return least.min(axis=1) >= 0, filtered(np.eye(least.shape[1])[least.argmin(axis=1)], choices)
