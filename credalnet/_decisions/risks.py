"""The expected losses of some actions, across the members of a network.

Every tolerance here is relative to what is at stake in the comparison at hand, so neither one huge
loss nor one rare state blurs a verdict.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._inference.query import Query
from credalnet._inference.rewriting import with_finding
from credalnet._inference.solve import EXPECTATION, solve
from credalnet._inference.tasks import TOLERANCE, Infimum
from credalnet._network import CredalNetwork, Member
from credalnet._network.compact import Auxiliary
from credalnet._types import Floats, Variable

from .clock import Clock
from .factors import FactoredQuery
from .local import CENTRAL, local, log
from .losses import Losses

NUDGE = 1e-12

_ROUNDING = 1e-14
"""Two losses that differ by less than this share of their size are equal."""

_CLOSE = 1e-8
"""An expectation that is enclosed about zero to this share of the stakes is a tie."""

_RARE = 1e-3
"""Stakes below this share of a gamble's range would drown in a solver's rounding."""

Witness = Callable[[], Member] | None


def difference(own: Floats, other: Floats) -> Floats:
    """Some losses less others, with zero where they differ only by rounding."""
    return np.where(np.isclose(own, other, rtol=_ROUNDING, atol=0), 0.0, own - other)


class Risks:
    """Puts questions about losses to a solver of expectations, within one time limit.

    Attributes
    ----------
    low, high : ndarray of shape (n_actions, n_joint_states)
        The ends of the losses, less any amount that they all share.
    central : ndarray of shape (n_joint_states,), or None
        The targets' posterior in the central member, unless the network is too wide for that.
    known : ndarray of shape (n_joint_states, n_members)
        Their posteriors in the members that have been met, the central one first.
    """

    def __init__(self, problem: FactoredQuery, query: Query, solver: str, losses: Losses) -> None:
        self._problem, self._query, self._solver = problem, query, solver
        self.clock = Clock(query.time_limit)
        ends = np.reshape([losses.low, losses.high], (2, len(losses.actions), -1))
        if np.abs(ends).max() > 1e300:  # Differences must not overflow.
            ends = ends / 2**32
        self._given = ends
        self.low, self.high = ends - np.clip(0, ends.min(), ends.max())
        try:
            central = problem.posterior()
        except TooLargeError:
            central = None
        self.central = None if central is None else central.ravel()
        self.known = np.empty((ends.shape[2], 0)) if central is None else central.reshape(-1, 1)

    def least(self, gambles: Floats) -> list[Infimum]:
        """Lower expectations, found in the time that is left."""
        return self._solve(self._problem.network, self._query, gambles, 1.0)

    def _solve(
        self, network: CredalNetwork, query: Query, gambles: Floats, share: float
    ) -> list[Infimum]:
        gambles = gambles.reshape(-1, *self._problem.sizes)
        with self.clock.share(share) as seconds:
            query = replace(query, gambles=gambles, time_limit=seconds)
            return solve(EXPECTATION, network, query, self._solver).answer

    def excess(self, action: int, rival: int) -> Floats:
        """The least amount by which an action loses more than a rival, in each state."""
        return difference(self._given[0, action], self._given[1, rival])

    def is_positive(self, gamble: Floats) -> tuple[bool | None, Witness]:
        """Whether every member gives a gamble a positive expectation, and one that may not.

        It must be above a share `TOLERANCE` of the stakes, the expectation of its absolute value.
        """
        gamble = gamble - TOLERANCE * np.abs(gamble)
        if gamble.max() <= 0 or (self.central is not None and gamble @ self.central <= 0):
            return False, None
        if gamble.min() > 0:
            return True, None
        network, query = self._problem.network, self._query
        if self.central is None:
            return self._above_zero(network, query, gamble, stakes=0.0)
        if gamble.min() == 0:
            return self._above_zero(network, query, np.sign(gamble), self.central[gamble > 0].sum())
        stakes = float(np.abs(gamble) @ self.central)
        if stakes > _RARE * min(gamble.max(), -gamble.min()):
            return self._above_zero(network, query, gamble, stakes)
        # Weighing each state by its stake, as a soft finding does, leaves only the signs. That
        # ignores the members in which nothing is at stake, so those are looked for first.
        at_stake, witness = self.is_positive(np.abs(gamble))
        if at_stake is False:
            return False, witness
        weights = np.abs(gamble)[:, None].repeat(2, axis=1)
        child = Auxiliary("the loss", "stakes")
        network, query = with_finding(network, query, child, query.targets, weights)
        positive, witness = self._above_zero(network, query, np.sign(gamble), 1.0)
        return at_stake if positive else positive, witness

    def _above_zero(
        self, network: CredalNetwork, query: Query, gamble: Floats, stakes: float
    ) -> tuple[bool | None, Witness]:
        """Ask the solver. The `stakes` are those in the central member, or zero if unknown."""
        if self.clock.passed:
            return None, None
        query = replace(query, threshold=0.0, tolerance=_CLOSE * stakes)
        (found,) = self._solve(network, query, gamble, 1.0 if len(self.low) == 2 else 0.5)
        # A member in which nothing is at stake gives zero, to within the solver's rounding.
        rounding = _ROUNDING * min(gamble.max(), -gamble.min())
        if not stakes and abs(found.inner) < rounding:
            return None, found.witness  # Or else what is at stake is only very rare.
        settled = found.inner <= rounding or found.settles(0.0, query.tolerance)
        return bool(found.outer > 0) if settled else None, found.witness

    def meet(self, member: Member) -> bool:
        """Add a member's posterior to `known`, and say whether it was new."""
        network = self._problem.network

        def nudged(node: Variable) -> Floats:
            central = np.exp(local(network, node).layers[CENTRAL])
            return log((1 - NUDGE) * member.tables[node] + NUDGE * central)

        found = self._problem.posterior(lambda node: log(member.tables[node]))
        if found is None and network.separately_specified:
            # The witness rules the evidence out. Rows are convex, so a nearby member does not.
            found = self._problem.posterior(nudged)
        if found is None or np.isclose(self.known.T, found.ravel(), 1e-12, 0).all(axis=1).any():
            return False
        self.known = np.column_stack([self.known, found.ravel()])
        return True
