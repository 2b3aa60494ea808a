"""The generic solver for maximal configurations."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, Generic

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._inference.query import Query
from credalnet._inference.registry import Solver, register_solver
from credalnet._inference.rewriting import plain
from credalnet._inference.solve import DOMINANCE, Answer, Task, solve
from credalnet._inference.tasks import TOLERANCE, Infimum, Maximality
from credalnet._network import CredalNetwork
from credalnet._types import Bools, Ints

from .clock import Clock
from .factors import FactoredQuery, distinct_rows
from .local import local
from .log_tables import Configuration
from .screen import Screen

MAX_ROUNDS = 8


def is_positive(infimum: Infimum) -> bool | None:
    """Whether an infimum is above the tolerance, or None if its bounds leave that open."""
    if infimum.outer > TOLERANCE:
        return True
    return False if infimum.inner <= TOLERANCE or infimum.exact else None


class RowSolver(Generic[Answer]):
    """Puts questions about single rows of a batch to one solver, which is chosen once."""

    def __init__(self, task: Task[Answer], network: CredalNetwork, batch: Query) -> None:
        self._task, self._network, self._batch = task, network, batch
        self._solver: Solver | str = "auto"

    def __call__(self, row: int, **details: Any) -> Answer:
        query = dataclasses.replace(self._batch, rows=self._batch.rows[row : row + 1], **details)
        found = solve(self._task, self._network, query, self._solver)
        self._solver = found.solver
        return found.answer


class Judge:
    """Decides which configurations of one row are maximal, and remembers what it has proved."""

    def __init__(self, problem: FactoredQuery, row: int, dominance: RowSolver[Infimum]) -> None:
        self.problem = problem
        self._dominance = functools.partial(dominance, row, threshold=TOLERANCE)
        self._verdicts = {problem.central.best(): True}
        self._pairs: dict[object, bool] = {}
        # One hard pair must not take the time of all the others.
        self._share = 1.0 if math.prod(problem.sizes) == 2 else 0.5

    def survivors(self) -> Iterator[Configuration | None]:
        """The candidates, with None for each dead end."""
        return Screen(self.problem).survivors()

    def is_maximal(self, b: Configuration, clock: Clock) -> bool | None:
        """True or False if proved, and None if the time ran out."""
        if b not in self._verdicts:
            verdict = self._judge(b, clock)
            if verdict is None or self.problem.tight:
                return verdict
            self._verdicts[b] = verdict
        return self._verdicts[b]

    def _judge(self, b: Configuration, clock: Clock) -> bool | None:
        if self.problem.sure_rivals(b).value > TOLERANCE:
            return False
        if self.problem.tight:
            return True
        verdict: bool | None = True
        for a in self.problem.possible_rivals(b).above(TOLERANCE):
            if clock.passed:
                return None
            dominates = self._dominates(a, b, clock)
            if dominates:
                return False
            if dominates is None:
                verdict = None
        return verdict

    def _dominates(self, a: Configuration, b: Configuration, clock: Clock) -> bool | None:
        key = self.problem.difference(a, b)
        if key not in self._pairs:
            with clock.share(self._share) as seconds:
                verdict = is_positive(self._dominance(pair=(a, b), time_limit=seconds))
            if verdict is None:
                return None
            self._pairs[key] = verdict
        return self._pairs[key]

    def summary(self, clock: Clock) -> tuple[Bools, bool]:
        """The states that appear in a maximal configuration, and whether that is proved."""
        sizes = self.problem.sizes
        found = np.zeros((len(sizes), max(sizes)), dtype=bool)
        found[range(len(sizes)), self.problem.central.best()] = True
        pending = [(target, state) for target, size in enumerate(sizes) for state in range(size)]
        screen = functools.lru_cache(maxsize=1)(functools.partial(Screen, self.problem))
        steps, effort = itertools.count(), 8 * sum(sizes)

        def settle(target: int, state: int) -> bool:
            """Look for a maximal configuration with this state; False if that is unfinished."""
            if clock.stops(next(steps)):
                return False
            finished = True
            for step, b in enumerate(screen(target).survivors(state)):
                if step > effort or clock.stops(next(steps)):
                    return False
                verdict = False if b is None else self.is_maximal(b, clock)
                if verdict:
                    found[range(len(sizes)), b] = True
                    return True
                finished &= verdict is not None
            return finished

        # The effort grows by rounds, so that one hard state does not keep the easy ones open.
        for _ in range(MAX_ROUNDS):
            pending = [cell for cell in pending if not (found[cell] or settle(*cell))]
            if not pending or clock.passed:
                break
            effort *= 8
        pending = [cell for cell in pending if not found[cell]]
        for cell in pending:
            found[cell] = True
        return found, not pending


class PairJudge:
    """Stands in for `Judge` where the factors do not fit, by dominance tests alone."""

    def __init__(self, problem: FactoredQuery, row: int, dominance: RowSolver[Infimum]) -> None:
        self.problem = problem
        self._dominance = functools.partial(dominance, row, threshold=TOLERANCE)
        self._pairs: dict[tuple[Configuration, Configuration], bool] = {}

    def survivors(self) -> Iterator[Configuration]:
        """Every configuration is a candidate."""
        return np.ndindex(self.problem.sizes)

    def is_maximal(self, b: Configuration, clock: Clock) -> bool | None:
        """True or False if proved, and None if the time ran out."""
        verdict: bool | None = True
        for a in self.survivors():
            if a == b or self._pairs.get((b, a)):
                continue
            if (dominates := self._pairs.get((a, b))) is None:
                if clock.passed:
                    return None
                with clock.share(0.5) as seconds:
                    dominates = is_positive(self._dominance(pair=(a, b), time_limit=seconds))
            if dominates is None:
                verdict = None
                continue
            self._pairs[a, b] = dominates
            if dominates:
                return False
        return verdict

    def summary(self, clock: Clock) -> tuple[Bools, bool]:
        """The states that appear in a maximal configuration, and whether that is proved."""
        sizes = self.problem.sizes
        found, exact = np.zeros((len(sizes), max(sizes)), dtype=bool), True
        for b in self.survivors():
            verdict = self.is_maximal(b, clock)
            found[range(len(sizes)), b] |= verdict is not False
            exact &= verdict is not None
        return found, exact


@register_solver(
    "generic", task="maximality", guarantee="exact", declines=lambda *_: None, priority=0
)
class GenericMaximality(Maximality):
    """Maximal configurations of any network, by bounds first and dominance tests for the rest.

    Each of `configurations`, `states` and `contains` may spend the time limit on a row.
    """

    def __init__(self, network: CredalNetwork, query: Query) -> None:
        network, query = plain(network, query)
        super().__init__(network, query)
        self._dominance = RowSolver(DOMINANCE, network, query)
        self._latest: tuple[int, Judge | PairJudge] | None = None
        self._first, self._places = distinct_rows(query.rows)
        relevant = network.dag.ancestral_set([*query.targets, *query.observed])
        if not all(local(network, node).positive for node in relevant):
            flags = [self._is_impossible(row) for row in self._first]
            self.impossible[:] = np.array(flags, dtype=bool)[self._places]

    def _problem(self, row: int) -> FactoredQuery:
        query = self.query
        return FactoredQuery(self.network, query.targets, query.evidence(row), query.time_limit)

    def _is_impossible(self, row: int) -> bool:
        try:
            return self._problem(row).impossible
        except TooLargeError:
            return False  # The dominance solver raises if it finds otherwise.

    def _judge(self, row: int) -> Judge | PairJudge:
        if self._latest is None or self._latest[0] != row:
            problem = self._problem(row)
            try:
                self._latest = row, Judge(problem, row, self._dominance)
            except TooLargeError:
                if not problem.has_few_states:
                    raise
                self._latest = row, PairJudge(problem, row, self._dominance)
        return self._latest[1]

    def _kept(self, row: int, verdict: bool | None) -> bool:
        self.exact[row] &= verdict is not None
        return verdict is not False

    def configurations(self, row: int) -> Iterator[Configuration]:
        if self.impossible[row]:
            yield from np.ndindex(self.network.dag.shape(self.query.targets))
            return
        clock, judge = Clock(self.query.time_limit), self._judge(row)
        for b in judge.survivors():
            if b is not None and self._kept(row, judge.is_maximal(b, clock)):
                with clock.paused():
                    yield b

    def states(self) -> Bools:
        sizes = self.network.dag.shape(self.query.targets)
        found = np.empty((len(self._first), len(sizes), max(sizes)), dtype=bool)
        exact = np.ones(len(self._first), dtype=bool)
        for at, row in enumerate(self._first):
            if self.impossible[row]:
                found[at] = np.arange(max(sizes)) < np.array(sizes)[:, None]
            else:
                clock = Clock(self.query.time_limit)
                found[at], exact[at] = self._judge(row).summary(clock)
        self.exact &= exact[self._places]
        return found[self._places]

    def contains(self, configurations: Ints) -> Bools:
        found = self.impossible.copy()
        for row in np.flatnonzero(~self.impossible).tolist():
            b, clock = tuple(configurations[row].tolist()), Clock(self.query.time_limit)
            found[row] = self._kept(row, self._judge(row).is_maximal(b, clock))
        return found

    def _decide_all(self, row: int) -> list[Configuration] | None:
        clock, judge, found = Clock(self.query.time_limit), self._judge(row), []
        if isinstance(judge, Judge) and judge.problem.tight:
            return None  # The bounds alone decide every configuration, with no time limit.
        for step, b in enumerate(judge.survivors()):
            verdict = False if b is None else judge.is_maximal(b, clock)
            if verdict is None or clock.stops(step):
                self.exact[row] = False
                return None
            if b is not None and verdict:
                found.append(b)
        return found
