"""Shares a query's time among its goals, if its product of tables is a chain.

The work is plain numpy on small arrays, so it needs no compiled kernel and uses one thread.
"""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Sequence

import numpy as np

from credalnet._types import Floats

from ...query import Deadline, Query
from ..clock import OutOfTimeError
from ..factors import Factorization
from ..goal import Goal
from ..hanging_trees import absorb
from .members import ChainSearch
from .proof import ChainProof
from .relaxation import Relaxation
from .steps import Chain, chain_of

_FEWEST_STATES, _MOST_STATES = 4, 48
"""Smaller chains are better solved exactly, and on larger ones a round takes too long."""

_MAY_BE_ABSORBED = 5

_SHORT = 4
"""With no more steps in its future, the general search may be exact, and keeps half the time."""

_FIRST_REACH, _MOST_REACH = 64, 512
"""The steps on each side of the junction that are kept. They double for as long as that matters."""

_GOALS_AT_ONCE = 32

_TIE = 5e-11
"""A proof aims this far below the best member's level, which settles its goal."""


def bound_if_chain(
    product: Factorization, goals: list[Goal], query: Query, deadline: Deadline
) -> dict[Goal, Goal]:
    """If the product is a suitable chain, narrow a copy of each goal for as long as that pays.

    Returns the copies, whose members are laid out by `product`, or else nothing.
    """
    copies: dict[Goal, Goal] = {}
    if not _FEWEST_STATES <= max(product.sizes) <= _MOST_STATES:
        return copies
    # Weights that leave the range of floats could pass a test that they should fail.
    stops = contextlib.suppress(OutOfTimeError, FloatingPointError)
    with stops, np.errstate(all="ignore", under="raise", over="raise"):
        chain = chain_of(product, deadline)
        if chain and not _is_absorbed(product, chain, deadline):
            if len(chain.future) <= _SHORT:
                deadline = Deadline(deadline.remaining / 2)
            copies = {goal: copy.copy(goal) for goal in goals}
            _ChainSchedule(product, chain, query, deadline).run(list(copies.values()))
    return copies


def _is_absorbed(product: Factorization, chain: Chain, deadline: Deadline) -> bool:
    """Whether the future's messages have few enough rays to be listed, which is exact."""
    if any(len(step.low) > _MAY_BE_ABSORBED for step in chain.future):
        return False
    first = product.tables[chain.future[0].table or 0]
    with np.errstate(all="ignore"):
        left = absorb(product, Deadline(deadline.remaining / 4)).tables
    return all(table is not first for table in left)


class _Ladder:
    """The proofs of one goal. Each goes on from the one before, with a lower aim.

    The first has the highest aim worth proving, and does one round. The last is the one at work.
    Those in between have stalled, so later aims are halfway from the outer bound to theirs.
    """

    def __init__(self, goal: Goal, first: ChainProof) -> None:
        self._goal, self._proofs = goal, [first]
        self._n_rounds = self._n_rounds_of_last = 0
        self._share_left = 0.25

    @property
    def urgency(self) -> float:
        """Wide gaps come first, but cannot take all the time."""
        return self._goal.urgency / math.sqrt(self._n_rounds + 1)

    @property
    def exhausted(self) -> bool:
        """Whether further rounds are unlikely to help."""
        return not self._proofs

    def climb(self, deadline: Deadline) -> ChainProof | None:
        """Do one round. Returns the proof that stalled in it, if that is the first to do so."""
        proof = self._proofs[-1]
        before = proof.aim - proof.reached
        proof.advance(deadline)
        self._goal.certify(proof.reached)
        self._n_rounds, self._n_rounds_of_last = self._n_rounds + 1, self._n_rounds_of_last + 1
        left, is_first = proof.aim - proof.reached, len(self._proofs) == 1
        if left == math.inf or self._goal.settled or (is_first and left == 0):
            self._proofs.clear()
        elif is_first:
            self._add_proof()
        elif left == 0:
            self._proofs.pop()
            self._share_left /= 4 if self._n_rounds_of_last <= 2 else 1
            self._add_proof()
        elif left > 0.99 * before:
            is_first_stall = len(self._proofs) == 2
            self._add_proof()
            return proof if is_first_stall else None
        return None

    def _add_proof(self) -> None:
        goal, last = self._goal, self._proofs[-1]
        gap, top = goal.inner - goal.outer, min(last.aim, goal.aim(_TIE))
        if len(self._proofs) == 1:
            aim = min(top, goal.inner - self._share_left * gap)
        elif (aim := (goal.outer + top) / 2) < goal.outer + 0.02 * gap:
            self._proofs.clear()
            return
        self._proofs.append(last.lowered(aim))
        self._n_rounds_of_last = 0


class _ChainSchedule:
    """The work on one chain. Members come from `_fewer`, and outer bounds from `_more`."""

    def __init__(
        self, product: Factorization, chain: Chain, query: Query, deadline: Deadline
    ) -> None:
        self._product, self._centre = product, product.centre()
        self._whole, self._query, self._deadline = chain, query, deadline
        self._fewer, self._more = chain.within(_FIRST_REACH)

    def run(self, goals: list[Goal]) -> None:
        """Work until the goals are settled, the time is up, or the widest gap no longer narrows."""
        ladders = self._start(goals)
        while ladders := {goal: one for goal, one in ladders.items() if not one.exhausted}:
            given_up = [g.urgency for g in goals if g not in ladders and not g.settled]
            if max(given_up, default=0.0) > 10 * max(goal.urgency for goal in ladders):
                return
            goal = max(ladders, key=lambda goal: ladders[goal].urgency)
            if stalled := ladders[goal].climb(self._deadline):
                # What stands in the way of a proof may be a better member.
                self._search([goal], stalled.worst_messages())
            if self._query.progress is not None:
                self._query.progress(max(goal.gap for goal in goals))

    def _start(self, goals: list[Goal]) -> dict[Goal, _Ladder]:
        """Find members and how far to look, and set up the proofs of the goals that are open."""
        reach = _FIRST_REACH
        self._search(goals)
        while reach < min(self._whole.reach, _MOST_REACH) and self._far_steps_matter(goals):
            self._fewer, self._more = self._whole.within(reach := 2 * reach)
            self._search(goals)
        for goal in goals:
            if goal.member is not None and goal.inner == math.inf:
                # The central member has the widest support, so every member is at this level.
                goal.certify(math.inf)
        if not (goals := [goal for goal in goals if goal.member is not None and not goal.settled]):
            return {}
        relaxation = Relaxation(self._more, self._deadline)
        return {
            goal: _Ladder(goal, ChainProof(self._more, relaxation, goal, goal.aim(_TIE)))
            for goal in goals
        }

    def _search(self, goals: list[Goal], guess: Sequence[Floats] = ()) -> None:
        """Offer the goals the members that a local search finds."""
        for start in range(0, len(goals), _GOALS_AT_ONCE):
            some = goals[start : start + _GOALS_AT_ONCE]
            search = ChainSearch(self._fewer, some, guess)
            try:
                search.run(self._deadline)
            finally:
                for i, (goal, level) in enumerate(zip(some, search.levels.tolist(), strict=True)):
                    if level <= goal.inner:
                        goal.offer(level, search.member(i, self._product, self._centre))

    def _far_steps_matter(self, goals: list[Goal]) -> bool:
        """Whether a goal's level falls noticeably if the steps beyond reach may be anything."""
        some = goals[:_GOALS_AT_ONCE]
        search = ChainSearch(self._more, some)
        search.run(self._deadline)
        return any(
            level < goal.inner - 1e-6
            and goal.value(goal.inner) - goal.value(level) > self._query.tolerance / 10
            for goal, level in zip(some, search.levels.tolist(), strict=True)
        )
