"""Raises an outer bound on a circuit: by bisection at its root, or by branch and bound."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..query import Deadline
from .circuit import CircuitBuilder
from .compilation import runner
from .goal import Goal
from .kernels.circuit import Circuit
from .kernels.proof import CHILD, EXHAUSTED, FOUND, PROVED
from .local_search import LocalSearch
from .orders import Orders

_FARTHEST = math.asinh(1e8)
_MAX_HALVINGS = 5


def holds(circuit: Circuit, goal: Goal, level: float) -> bool:
    """Whether a circuit's root proves, with no branching, that no member is below a level."""
    goal.load(circuit)
    return bool(runner.holds(circuit, level))


def bisect(circuit: Circuit, goal: Goal, steps: int, deadline: Deadline) -> None:
    """Raise a goal's outer bound towards the greatest level that a circuit's root proves."""
    low, high = max(math.asinh(goal.outer), -_FARTHEST), min(math.asinh(goal.inner), _FARTHEST)
    for _ in range(steps):
        if goal.settled or deadline.passed:
            return
        middle = (low + high) / 2
        if holds(circuit, goal, math.sinh(middle)):
            low = middle
            goal.certify(math.sinh(middle))
        else:
            high = middle


@dataclass
class _Part:
    """Some of a proof's branches: the arrays that it narrows, and the depth at which it paused."""

    branching: dict[str, NDArray[Any]]
    depth: int = 0

    def split_off(self, circuit: Circuit) -> _Part | None:
        """Give up the largest piece that has not been begun, if there is one."""
        children = self.branching["trail"][: self.depth, CHILD]
        if not (children == 1).any():
            return None
        taken = int((children == 1).argmax())
        other = {name: array.copy() for name, array in self.branching.items()}
        children[taken] = EXHAUSTED
        depth = runner.take_over(circuit._replace(**other), self.depth, taken)
        return _Part(other, depth) if depth else None


class Proof:
    """A depth-first proof that no member is below a level. It can be paused, and can aim lower.

    It is split into up to `n_jobs` parts, which threads may advance at the same time.

    Attributes
    ----------
    share : float
        The part of the goal's gap that it tries to close.
    visited : int
        The number of its nodes so far.
    complete : bool
    """

    def __init__(
        self, goal: Goal, builder: CircuitBuilder, share: float = 1.0, n_jobs: int = 1
    ) -> None:
        self._goal, self.builder, self._n_jobs = goal, builder, n_jobs
        self.share, self.visited, self.complete = share, 0, False
        self._idle, self._n_parts = [_Part(builder.branching())], 1
        self._level, self._lock = math.inf, threading.Lock()

    @property
    def n_parts(self) -> int:
        """How many threads could work on it now."""
        return self._n_parts

    def advance(self, nodes: int, local: LocalSearch) -> None:
        """Visit at most some more nodes. If the level has fallen, what was pruned stays pruned."""
        goal, circuit = self._goal, self.builder.fresh()
        slack = 1e-12 + 1e-15 * (len(circuit.blocks) + abs(goal.inner))
        with self._lock:
            if not self._idle:
                return
            self._level = level = min(self._level, goal.aim(slack, self.share))
            part = self._idle.pop()
        goal.load(circuit := circuit._replace(**part.branching))
        nodes = min(nodes, runner.passes_per_call(self.builder))
        status, part.depth, count = runner.search(circuit, level, slack / 2, part.depth, nodes)
        if status == FOUND:
            goal.offer(runner.log_ratio(circuit, False), circuit.member.copy())
            local.climb(goal)
        with self._lock:
            left = [] if status == PROVED else [part]
            if left and self._n_parts < self._n_jobs and (other := part.split_off(circuit)):
                left.append(other)
            self._idle += left
            self.visited, self._n_parts = self.visited + count, self._n_parts + len(left) - 1
            if not self._n_parts:
                goal.certify(goal.inner if self._level >= goal.inner - slack else self._level)
                self.complete = True

    def run(self, nodes: int, local: LocalSearch, deadline: Deadline) -> None:
        """Advance until it has visited this many nodes in all, or has no more to do."""
        while self.visited < nodes and not (self.complete or self._goal.settled or deadline.passed):
            self.advance(nodes - self.visited, local)


class ProofSeries:
    """One goal's proofs, each allowed twice as many nodes as the largest before it.

    A proof that runs out of nodes or of patience aims half as high and goes on, and the next starts
    from what it proved. Between proofs, tighter circuits are looked for. Better members are looked
    for during them too, ever more seldom unless that succeeds.
    """

    def __init__(self, goal: Goal, orders: Orders, local: LocalSearch, n_jobs: int) -> None:
        self._goal, self._orders, self._local, self._n_jobs = goal, orders, local, n_jobs
        self._lock = threading.Lock()
        self._proof: Proof | None = None
        self._share, self._largest, self._n_halvings = 1.0, 0, 0
        self._allowance, self._last_node, self._clock = 0, 0, Deadline(0)
        self._turns_to_restart = self._n_futile = 0

    @property
    def n_parts(self) -> int:
        """How many threads could work on it now."""
        proof = self._proof
        return proof.n_parts if proof else 1

    def advance(self, patience: float, preparation: float) -> None:
        """Do a little more. A new proof may take so many seconds, and so many to prepare."""
        with self._lock:
            if (proof := self._proof) is None:
                return self._begin(patience, preparation)
        proof.advance(max(self._last_node - proof.visited, 1), self._local)
        with self._lock:
            if proof is self._proof:
                self._review(proof, patience)
            self._turns_to_restart -= 1
        if self._turns_to_restart < 0:
            self._restart(Deadline(preparation))

    def _restart(self, deadline: Deadline) -> None:
        before = self._goal.share
        self._local.restart(self._goal, 1 if self._n_futile else 3, deadline)
        self._n_futile = 0 if self._goal.share < 0.99 * before else self._n_futile + 1
        self._turns_to_restart = self._n_futile // 2

    def _review(self, proof: Proof, patience: float) -> None:
        """Lower the aim of a proof that has run out, and drop one that has ended."""
        if not proof.complete and (proof.visited >= self._last_node or self._clock.passed):
            proof.share, self._n_halvings = proof.share / 2, self._n_halvings + 1
            self._last_node, self._clock = (
                proof.visited + self._allowance // 2,
                Deadline(patience / 3),
            )
        if proof.complete or self._n_halvings > _MAX_HALVINGS:
            self._share = min(max(2 * proof.share, 2.0**-_MAX_HALVINGS), 1.0)
            self._proof, self._largest = None, max(proof.visited, self._largest)

    def _begin(self, patience: float, preparation: float) -> None:
        goal, tries = self._goal, self._largest // 200
        if self._largest:
            self._local.restart(goal, min(2 + tries, 20), Deadline(preparation / 4))
        builder = self._orders.best_for(goal, min(3 + tries, 40), Deadline(preparation / 2))
        if not self._largest:
            circuit = builder.fresh()
            if goal.outer == -math.inf or holds(circuit, goal, goal.aim(1e-12, 1 / 16)):
                bisect(circuit, goal, 14, Deadline(patience))
        self._allowance = max(2 * self._largest, min(runner.passes_per_call(builder), 1000), 32)
        self._proof, self._n_halvings = Proof(goal, builder, self._share, self._n_jobs), 0
        self._last_node, self._clock = self._allowance, Deadline(patience)
