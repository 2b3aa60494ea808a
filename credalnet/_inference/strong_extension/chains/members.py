"""Local search for good members of a chain, for many goals at once.

Given the future, backward induction finds the best past. Given the past, a sweep outwards and one
back improve each step of the future in turn. No move raises the expectation of ``f - E[f]``, so
as in Dinkelbach's method the level falls until it is at a local minimum.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from credalnet._types import Bools, Floats

from ...query import Deadline
from ..clock import in_time
from ..factors import Factorization
from ..goal import Goal
from .steps import Chain, Choice, Step, filtered, induce, least_rows, rescaled

_MAX_SWEEPS = 20


def tilted(numerator: Floats, denominator: Floats, level: Floats | float) -> Floats:
    """A gamble whose expectation is negative in just those members that are below a level."""
    return numerator * np.exp(-np.maximum(level, 0)) - denominator * np.exp(np.minimum(level, 0))


class ChainSearch:
    """The best member found for each of some goals.

    Parameters
    ----------
    chain : Chain
    goals : sequence of Goal
    guess : list of ndarray, optional
        The messages to start from: for each step of the future, the likelihood of all the evidence
        from it on. By default they are the central member's.

    Attributes
    ----------
    levels : ndarray of shape (n_goals,)
        The level of each goal's best member, which at first is the central one.
    """

    def __init__(self, chain: Chain, goals: Sequence[Goal], guess: Sequence[Floats] = ()) -> None:
        self._chain = chain
        self._odds = np.array([[goal.numerator, goal.denominator] for goal in goals])
        self._best: dict[int, list[Choice]] = {}
        at_junction, *later = chain.central_messages
        central = [one * step.middle for one, step in zip(later, chain.future, strict=True)]
        central[: len(guess)] = guess
        self._messages = [np.tile(one, (len(goals), 1)) for one in central]
        self._at_junction = np.tile(at_junction, (len(goals), 1))
        self.levels = self._level(chain.central_prior, [step.central for step in chain.stem])

    def run(self, deadline: Deadline) -> None:
        """Sweep until no goal gains."""
        chain, (numerator, denominator) = self._chain, self._odds.swapaxes(0, 1)
        for _ in in_time(range(_MAX_SWEEPS), deadline):
            # A little above its level, a member beats those that rule out the evidence.
            gambles = tilted(numerator, denominator, self.levels[:, None] + 1e-9)
            gambles, stem = induce(chain.stem, gambles)
            _, past = induce(chain.past, gambles * self._at_junction)
            prior = filtered(np.ones((len(gambles), 1)), past)
            future = self._sweep_future(prior * gambles)
            found = self._level(prior, [choice.matrix for choice in stem])
            gained = found < self.levels - 1e-7
            for goal in np.flatnonzero(found < self.levels).tolist():
                self.levels[goal], self._best[goal] = found[goal], [*past, *stem, *future]
            if not gained.any():
                return

    def _level(self, prior: Floats, stem: list[Floats]) -> Floats:
        """Each goal's level, given the past's message and the stem's matrices. 0 / 0 is NaN."""
        posterior = prior * self._at_junction
        for matrix in stem:
            posterior = rescaled((posterior[:, None] @ matrix)[:, 0])
        above, below = np.log(self._odds @ posterior[:, :, None])[:, :, 0].T
        return np.asarray(above - below)

    def _sweep_future(self, weights: Floats) -> list[Choice]:
        """Lower the product of some signed weights with the future's message to the junction."""
        signs = []
        for step, message in zip(self._chain.future, self._messages, strict=True):
            positive = weights > 0
            weights = (weights[:, None] @ _rows_against(step, positive, message))[:, 0]
            signs.append((positive, lowered := weights > 0))
            weights = rescaled(weights * np.where(lowered, step.low, step.high))
        choices, onward = [], np.ones_like(weights)
        for depth, step in reversed(list(enumerate(self._chain.future))):
            positive, lowered = signs[depth]
            likelihood = np.where(lowered, step.low, step.high)
            self._messages[depth] = message = onward * likelihood
            rows = _rows_against(step, positive, message)
            choices.append(Choice(rows, lowered, rows * likelihood[:, None]))
            onward = rescaled((rows @ message[:, :, None])[:, :, 0])
        self._at_junction = onward
        return choices[::-1]

    def member(self, goal: int, product: Factorization, centre: Floats) -> Floats:
        """A goal's best member. Tables that the chain leaves out are as in `centre`."""
        if goal not in self._best:
            return centre
        member = centre.copy()
        tables, chain = product.tables_of(member), self._chain
        steps = [*chain.past, *chain.stem, *chain.future]
        for step, choice in zip(steps, self._best[goal], strict=True):
            if step.table is not None:
                tables[step.table][:] = choice.rows[goal]
            for table, (least, most) in step.findings:
                tables[table][:] = np.where(choice.lowered[goal, :, None], least, most)
        return member


def _rows_against(step: Step, positive: Bools, messages: Floats) -> Floats:
    """Rows that minimize the message where their weight is positive, and maximize it elsewhere."""
    both = least_rows(step.rows, np.concatenate([messages, -messages]))
    return np.where(positive[:, :, None], both[: len(messages)], both[len(messages) :])
