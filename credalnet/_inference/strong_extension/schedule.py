"""Shares a query's time among its goals, and between the three ways of bounding them.

Proofs on a circuit can close a gap entirely, but with many findings they start far from it. The
ratio bound and the linear bound start near, but close slowly. Each goal gives most of its time to
the way that is ahead.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from ..query import Deadline, Query
from .branch_and_bound import BranchAndBound
from .circuit import MAX_OPERANDS, circuit_if_it_fits
from .clock import GRACE, OutOfTimeError
from .compilation import CIRCUITS, RATIOS, runner
from .crew import Crew
from .factors import Factorization
from .goal import Goal
from .hanging_trees import absorb
from .induction.search import InductionSearch
from .linear_search import LINEAR, LinearSearch
from .local_search import LocalSearch
from .member_search import MemberSearch
from .orders import Orders
from .plan import cheap_plan, plan
from .proof import Proof, ProofSeries
from .ratio_plans import AFFORDABLE, HOPELESS
from .ratio_search import RatioSearch
from .refinements import Refinements, Refiner

_QUICK_NODES = 200
_FEW_VARIABLES = 300
_SMALL = 20_000
"""A circuit of at most this many operands serves for members too, and may run as plain Python."""

_TINY = 2000
"""On fewer operands than this, a proof is usually the quickest way to an exact answer."""

_SECONDS_PER_OPERAND = 1e-7
"""About what building a circuit, a sweep of local search or a node of a proof takes."""

_FAVOUR = 8
"""How many times more time a goal gives to the way of bounding that is ahead."""

_TURN = 0.005
"""The seconds for which a thread stays with a goal, at least."""

_MOST_BEHIND = 24
"""The ratio bound and the linear bound each get at least one part in so many of their time."""

_LAYOUT_SECONDS, _LINEAR_SECONDS = 1.2e-6, 3e-7
"""About what the linear bound takes for each operand of a causal plan: once, and for each goal."""

_FAIRNESS = 0.2
"""A goal with twice the gap of another gets 2 ** (1 / _FAIRNESS) times as much time."""

_Work = Callable[[], None]


@dataclass
class _Account:
    """The time spent on one goal. Branching may have `favour` times that of the proofs."""

    proof_seconds: float
    seconds: dict[BranchAndBound, float]
    head_start: float  # the seconds of proofs that come before any branching
    favour: float = _FAVOUR
    proofs: ProofSeries | None = None
    n_proving: int = 0  # the threads that are at work on its proofs
    linear_begun: bool = False

    @property
    def owes_branching(self) -> bool:
        return sum(self.seconds.values()) <= self.favour * (self.proof_seconds - self.head_start)


class _Stoppable(Deadline):
    """A deadline that one thread can bring forward for the others."""

    def stop(self) -> None:
        self._end = -math.inf


class Schedule:
    """The work on the goals of one connected product of tables.

    Work that narrows the bounds stops at `deadline`; getting the first ones may go on until
    `last_moment`, when it raises `OutOfTimeError`.

    Attributes
    ----------
    product : Factorization
        The tables that the goals' members are laid out by.
    """

    def __init__(
        self, whole: Factorization, query: Query, deadline: Deadline, last_moment: Deadline
    ) -> None:
        self._query, self._began = query, time.monotonic()
        self.product = absorb(whole, Deadline(deadline.remaining / 2))
        self._causal = order = plan(self.product, last_moment)
        if _SMALL < order.cost < HOPELESS:
            free = cheap_plan(self.product, last_moment, causal=False)
            if AFFORDABLE < order.cost < 16 * MAX_OPERANDS:
                self._causal = order = cheap_plan(self.product, last_moment, causal=True)
            order = free if 2 * free.cost < order.cost or order.cost > MAX_OPERANDS else order
        # Neither building a large block nor a pass over it can be interrupted.
        pass_seconds = _SECONDS_PER_OPERAND * order.cost
        members = None
        if order.cost <= _SMALL or 3 * pass_seconds < last_moment.remaining:
            members = circuit_if_it_fits(self.product, order, last_moment)
        overrun = max(pass_seconds - GRACE, 0.0) if members else 0.0
        self._deadline = deadline = _Stoppable(deadline.remaining - overrun)
        self._local = LocalSearch(members, deadline) if members else None
        self._shares_circuit = order.causal
        self._proofs_first = bool(members and members.n_operands < _TINY and not query.tolerance)
        for_inductions = deadline if deadline.remaining > GRACE else last_moment
        self._inductions = InductionSearch(self.product, self._causal, for_inductions)
        self._last_resort = InductionSearch(self.product, self._causal, last_moment)
        if members is None:
            self.product = whole
        self._crew = Crew(deadline) if query.n_jobs > 1 else None
        self._ratios = RatioSearch(whole, deadline, self._crew)
        self._linear = LinearSearch(whole, deadline)
        self._members = MemberSearch(self.product, deadline, last_moment)
        self._refinements = Refinements()
        self._ratios_begun = self._linear_begun = self._linear_fits = False
        self._accounts: dict[Goal, _Account] = {}
        self._chores: deque[_Work] = deque()  # Work that is done once, before any other.
        self._lock, self._n_busy = threading.Lock(), 0

    def run(self, goals: list[Goal]) -> None:
        """Work on the goals until all are settled or the time is up.

        A large piece of work may be cut off with nothing to show. A small induction then follows.
        """
        with contextlib.suppress(OutOfTimeError):
            self._run(goals)
        if not self._inductions.has_bounded:
            self._last_resort.refine([g for g in goals if g.outer == -math.inf and not g.settled])

    def _run(self, goals: list[Goal]) -> None:
        # Work on a large plan begins in debt, and proofs on a tiny one with a head start.
        cost = min(self._causal.cost, MAX_OPERANDS)
        debts = {self._ratios: 0.0, self._linear: _LINEAR_SECONDS * cost / self._query.n_jobs}
        head_start = self._proofs_first * min(0.05, self._deadline.remaining / 8 / (len(goals) + 1))
        self._accounts = {
            goal: _Account(_SECONDS_PER_OPERAND * cost, dict(debts), head_start) for goal in goals
        }
        if not CIRCUITS.ready() and not self._start_uncompiled(goals):
            return
        if self._local is None:
            self._start_without_circuit(goals)
        else:
            self._start(goals, self._local)
        if self._open():
            self._take_turns()

    def _open(self) -> list[Goal]:
        if self._deadline.passed:
            return []
        return [goal for goal in self._accounts if not goal.settled]

    @functools.cached_property
    def _orders(self) -> Orders | None:
        """The causal circuits, if one fits in memory and there is time to use it."""
        if self._local is None or self._shares_circuit:
            return Orders(self.product, self._local.builder) if self._local else None
        order = self._causal
        if order.cost <= AFFORDABLE:
            order = cheap_plan(self.product, self._deadline, causal=True)
        if 4 * _SECONDS_PER_OPERAND * order.cost > self._deadline.remaining + GRACE:
            return None
        first = circuit_if_it_fits(self.product, order, self._deadline)
        return Orders(self.product, first) if first else None

    def _start_uncompiled(self, goals: list[Goal]) -> bool:
        """Bound the goals with numpy. True if the kernels can then take over, compiled or not."""
        size = self._local.builder.n_operands if self._local else math.inf
        self._bound_roughly(goals)
        if size > _SMALL / 40:
            with_numpy = Refinements()
            with_numpy.add(self._members)
            with_numpy.add(self._inductions)
            while with_numpy.advance(self._open()) and not CIRCUITS.ready():
                pass
        return (self._shares_circuit and size <= _SMALL / 2) or CIRCUITS.wait(self._deadline)

    def _start(self, goals: list[Goal], local: LocalSearch) -> None:
        """Find good members. On a small circuit, a short proof then settles most goals."""
        local.start(goals)
        if all(table.rows.counts.max() == 1 for table in self.product.tables):
            for goal in goals:
                goal.certify(goal.inner)
        if self._causal.cost > AFFORDABLE or (self._causal.cost > _SMALL and not RATIOS.ready()):
            self._begin(self._inductions)
        if (self._causal.cost > _SMALL or not self._shares_circuit) and RATIOS.ready():
            self._begin_ratios()
        if self._causal.cost > MAX_OPERANDS:
            self._chores.append(functools.partial(self._members.bound_by_entries, goals))
        self._chores.extend(functools.partial(self._climb, goal, local) for goal in goals)

    def _start_without_circuit(self, goals: list[Goal]) -> None:
        """Only inductions and the ratio bound fit in memory, and numpy looks for the members."""
        self._bound_roughly(goals)
        self._begin(self._members)
        self._begin(self._inductions)
        if self._open() and RATIOS.ready():
            self._begin_ratios()

    def _bound_roughly(self, goals: list[Goal]) -> None:
        """Get the first bounds with numpy, even if the deadline has passed."""
        if self._causal.cost < HOPELESS or len(self.product.sizes) < _FEW_VARIABLES:
            self._members.offer_centre(goals)
        self._inductions.refine([goal for goal in goals if not goal.settled])

    def _begin(self, way: Refiner, debt: float = 0.0) -> None:
        self._refinements.add(way, debt)
        self._chores.append(self._refine)

    def _begin_ratios(self) -> None:
        self._ratios_begun = True
        self._begin(self._ratios, self._ratios.least_seconds)

    def _refine(self) -> None:
        if self._refinements.advance(self._open()):
            self._chores.append(self._refine)
        if self._ratios.cramped and self._inductions not in self._refinements:
            self._begin(self._inductions)

    def _climb(self, goal: Goal, local: LocalSearch) -> None:
        local.climb(goal)
        if self._shares_circuit and not goal.settled:
            self._prove_quickly(goal, local)

    def _prove_quickly(self, goal: Goal, local: LocalSearch) -> None:
        """Try a short proof and, if the circuit is tiny, another in a better order."""
        assert self._orders is not None
        nodes = min(runner.passes_per_call(local.builder), _QUICK_NODES)
        Proof(goal, self._orders.latest).run(nodes, local, self._deadline)
        if not goal.settled and self._proofs_first:
            builder = self._orders.best_for(goal, 3, self._deadline)
            Proof(goal, builder).run(2 * nodes, local, self._deadline)

    def _take_turns(self) -> None:
        """Let the threads that are allowed do the chores, and then narrow the widest gaps."""
        n_helpers = self._query.n_jobs - 1 if CIRCUITS.done else 0
        with ThreadPoolExecutor(max(n_helpers, 1)) as pool:
            helpers = [pool.submit(self._help) for _ in range(n_helpers)]
            try:
                while self._turn():
                    if self._query.progress is not None:
                        self._query.progress(max(goal.gap for goal in self._accounts))
            finally:
                self._deadline.stop()
            for helper in helpers:
                helper.result()

    def _help(self) -> None:
        # Each thread has its own floating-point settings.
        with contextlib.suppress(OutOfTimeError), np.errstate(all="ignore"):
            while self._turn():
                pass

    def _turn(self) -> bool:
        """Spend a moment on a chore or on the most urgent goal. False if there is nothing to do."""
        with self._lock:
            if not (goals := self._open()):
                return False
            waiting = not self._chores and self._wait_for_kernels()
            if self._chores:
                work: _Work | None = self._chores.popleft()
            elif self._crew and self._ratios_begun and self._ratios.refining:
                work = self._crew.assist
            else:
                goals.sort(key=self._urgency, reverse=True)
                work = self._first_work(goals, spare=False) or self._first_work(goals, spare=True)
            if work is None and not (self._n_busy or waiting):
                return False
            self._n_busy += 1 if work else 0
        if work is None:
            time.sleep(_TURN / 5)
            return True
        try:
            work()
        finally:
            with self._lock:
                self._n_busy -= 1
        return True

    def _wait_for_kernels(self) -> bool:
        """Begin the ratio bound once it is owed time. True if its kernels are not ready yet."""
        CIRCUITS.insist()
        if self._ratios_begun or not any(one.owes_branching for one in self._accounts.values()):
            return False
        if RATIOS.insist():
            self._begin_ratios()
        return not self._ratios_begun

    def _urgency(self, goal: Goal) -> float:
        """Wide gaps come first, but cannot take all the time."""
        account = self._accounts[goal]
        spent = account.proof_seconds + sum(account.seconds.values())
        return goal.urgency / (spent + _TURN) ** _FAIRNESS

    def _first_work(self, goals: list[Goal], *, spare: bool) -> _Work | None:
        """Work that no other thread is doing, on the first goal that has any.

        A goal whose favoured work is in other hands is passed over, unless the thread is `spare`:
        its second choice is more often in vain than another goal's first.
        """
        for goal in goals:
            account = self._accounts[goal]
            n_parts = account.proofs.n_parts if account.proofs else 1
            can_prove = self._local is not None and account.n_proving < n_parts
            if account.owes_branching or self._local is None or (spare and not can_prove):
                if work := self._branching(goal, account, spare=spare):
                    return work
                can_prove &= spare or not any(search.is_busy(goal) for search in account.seconds)
            if can_prove:
                account.n_proving += 1
                return functools.partial(self._prove, goal, account, len(goals))
        return None

    def _branching(self, goal: Goal, account: _Account, *, spare: bool) -> _Work | None:
        """Work on the ratio bound or on the linear bound, whichever has earned it."""

        def handicapped_seconds(search: BranchAndBound) -> float:
            return account.seconds[search] * self._handicap(search, goal)

        for search in sorted(account.seconds, key=handicapped_seconds):
            if search.can_advance(goal):
                return functools.partial(self._branch, search, goal, account)
            if search is self._linear and (work := self._linear_beginning(goal, account)):
                return work
            if search.is_busy(goal) and not spare:
                break
        return None

    def _handicap(self, search: BranchAndBound, goal: Goal) -> float:
        """How far behind a search is on a goal or, if it has not begun that, on the best other."""
        judged = [goal] if search.level(goal) is not None else self._accounts
        behind = [
            (one.inner - level) / (one.inner - one.outer)
            for one in judged
            if (level := search.level(one)) is not None and one.outer < one.inner < math.inf
        ]
        return min(min(*behind, _MOST_BEHIND) ** 4, _MOST_BEHIND) if behind else 1.0

    def _linear_beginning(self, goal: Goal, account: _Account) -> _Work | None:
        """The work that has to be done before the linear bound can branch on a goal."""
        if self._ratios.refining or self._causal.cost > AFFORDABLE or goal.member is None:
            return None
        if not self._linear_begun and self._can_afford_linear() and LINEAR.insist():
            self._linear_begun = True
            return self._start_linear
        if not self._linear_fits or account.linear_begun:
            return None
        account.linear_begun = True
        return functools.partial(self._linear.plant, goal)

    def _can_afford_linear(self) -> bool:
        """Laying out its program may be in vain, so that may take only a third of the time left.

        A dominant row has a wide relative range, which spoils the linear bound. Then it may also
        take only a third of the time that the threads have spent.
        """
        spent = self._query.n_jobs * (time.monotonic() - self._began)
        spent = spent if self._ratios.has_dominant_row else math.inf
        return 3 * _LAYOUT_SECONDS * self._causal.cost < min(spent, self._deadline.remaining)

    def _start_linear(self) -> None:
        self._linear_fits = self._linear.start()

    def _branch(self, search: BranchAndBound, goal: Goal, account: _Account) -> None:
        started, turn = time.monotonic(), Deadline(_TURN)
        while search.can_advance(goal) and not goal.settled:
            if search.advance(goal):
                account.favour = _FAVOUR
            if turn.passed:
                break
        account.seconds[search] += time.monotonic() - started

    def _prove(self, goal: Goal, account: _Account, n_open: int) -> None:
        assert self._local is not None
        started, otherwise = time.monotonic(), copy.copy(goal)
        if self._orders is None:
            # No circuit of bounds fits, so only better members can be looked for.
            self._local.restart(goal, 1, self._deadline)
        else:
            account.proofs = account.proofs or ProofSeries(
                goal, self._orders, self._local, self._query.n_jobs
            )
            patience = self._deadline.remaining / (3 + n_open)
            account.proofs.advance(patience, min(patience, account.proof_seconds + 4 * _TURN))
        for search in account.seconds:  # What other threads have gained is not the proofs' merit.
            if (level := search.level(goal)) is not None:
                otherwise.certify(level)
        # Closing a quarter of the gap puts proofs ahead; a sliver earns them a little more time.
        if goal.urgency < 0.99 * otherwise.urgency:
            decisive = goal.urgency < 0.76 * otherwise.urgency
            account.favour = 1 / _FAVOUR if decisive else min(account.favour, _FAVOUR / 4)
        account.proof_seconds += time.monotonic() - started
        with self._lock:
            account.n_proving -= 1
