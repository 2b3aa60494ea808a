"""The generic solver for the most probable configuration."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from credalnet._errors import ImpossibleEvidenceError, TooLargeError
from credalnet._inference.query import Query
from credalnet._inference.registry import register_solver
from credalnet._inference.rewriting import plain
from credalnet._inference.tasks import EXACT_GAP, Optima
from credalnet._network import CredalNetwork, counts_of

from .clock import Clock
from .factors import ALL_PASSES, FactoredQuery, distinct_rows
from .local import central_network
from .log_tables import Configuration
from .scores import FactorScores, ListedScores, Scores

TIE = 1 + 10 * EXACT_GAP
"""Probabilities within this factor count as equal."""

_UNKNOWN = [0.0, 1.0, 1.0]

_FIRST_SECONDS, _GROWTH = 0.05, 3
_STEPS_PER_TURN = 500

_LISTING_SHARE, _LISTING_SECONDS = 0.5, 3.0
"""`ListedScores` gets this share of the time, and at most so long."""

_SECONDS_FOR_SCORE = 1.0
"""Once the answer is known, its score is narrowed for this long at most."""


def _bayes_needs_counts(network: CredalNetwork, query: Query) -> str | None:
    if query.criterion == "bayes" and not counts_of(network):
        return "the criterion 'bayes' needs a network with counts"
    return None


@register_solver("generic", task="map", guarantee="exact", declines=_bayes_needs_counts, priority=0)
def optima(network: CredalNetwork, query: Query) -> Optima:
    """The best configuration of each row under the query's criterion."""
    network, query = plain(network, query)
    first, places = distinct_rows(query.rows)
    best = np.zeros((len(first), len(query.targets)), dtype=np.int64)
    exact, impossible = np.ones(len(first), dtype=bool), np.zeros(len(first), dtype=bool)
    scores = np.tile(_UNKNOWN, (len(first), 1))
    for at, row in enumerate(first):
        try:
            one = dataclasses.replace(query, rows=query.rows[row : row + 1])
            best[at], exact[at], scores[at] = _optimum(network, one)
        except ImpossibleEvidenceError:
            impossible[at] = True
    known = None if query.criterion == "bayes" else scores[places]
    return Optima(best[places], exact[places], impossible[places], known)


def _optimum(network: CredalNetwork, query: Query) -> tuple[Configuration, bool, list[float]]:
    """One row's configuration, whether that is proved best, and the scores as in `Optima`."""
    clock, is_bayes = Clock(query.time_limit), query.criterion == "bayes"
    problem = FactoredQuery(
        network, query.targets, query.evidence(), query.time_limit, 1 if is_bayes else ALL_PASSES
    )
    try:
        if problem.impossible:
            raise ImpossibleEvidenceError
        if is_bayes:
            return problem.central.best(), True, _UNKNOWN
        race = _Race(FactorScores(problem, query), query, clock)
    except TooLargeError:
        if not problem.has_few_states:
            raise
        if is_bayes:
            network = central_network(network, [*query.targets, *query.observed])
            query = dataclasses.replace(query, criterion="maximin", tolerance=0.0)
        seconds = min(_LISTING_SHARE * clock.remaining, _LISTING_SECONDS)
        race = _Race(ListedScores(network, query, seconds), query, clock)
    race.run()
    leader, rivals = race.leader, race.rivals_ceiling()
    return leader.states, rivals <= leader.low * TIE, [leader.low, leader.high, rivals]


@dataclasses.dataclass(eq=False)
class _Candidate:
    """A configuration, bounds on its score, and the time that its next turn with a solver gets."""

    states: Configuration
    low: float
    high: float
    seconds: float = _FIRST_SECONDS
    improvable: bool = True


class _Race:
    """Narrows the scores of the leader and its best rival, in ever longer turns, until they part.

    Attributes
    ----------
    leader : _Candidate
        The one with the greatest lower bound.
    """

    def __init__(self, scores: Scores, query: Query, clock: Clock) -> None:
        self._scores, self._query, self._clock = scores, query, clock
        self._guess = scores.guess()
        self.leader = _Candidate(self._guess, *scores.quick(self._guess))
        self._rivals: list[_Candidate] = []
        self._unlisted: Iterator[tuple[int, Configuration | None]] | None = None
        self._ceiling = scores.ceiling()
        if self._ceiling > self.leader.low * TIE:
            self._unlisted = enumerate(scores.candidates())

    def rivals_ceiling(self) -> float:
        """An upper bound of every other configuration's score."""
        if self._unlisted:
            return self._ceiling
        return max([self.leader.low, *(rival.high for rival in self._rivals)])

    def run(self) -> None:
        """Race until the leader is proved best, or within the tolerance, or the time is up."""
        while not self._is_beaten(self.rivals_ceiling()):
            self._list_more()
            if self._clock.passed:
                return
            if self._query.progress:
                self._query.progress(self.rivals_ceiling() - self.leader.low)
            if not self._take_turn() and not self._unlisted:
                return
        if (
            self.leader.improvable
            and not self._is_beaten(self.leader.high)
            and not self._clock.passed
        ):
            self._narrow(self.leader, _SECONDS_FOR_SCORE)

    def _is_beaten(self, score: float) -> bool:
        return score <= max(self.leader.low * TIE, self.leader.low + self._query.tolerance)

    def _list_more(self) -> None:
        if not self._unlisted:
            return
        for count, (step, b) in enumerate(self._unlisted):
            if b is not None and b != self._guess:
                self._enter(_Candidate(b, *self._scores.quick(b)))
            if self._clock.stops(step) or (count >= _STEPS_PER_TURN and not self._clock.passed):
                return
        self._unlisted = None

    def _enter(self, candidate: _Candidate) -> None:
        if candidate.low > self.leader.low:
            self.leader, candidate = candidate, self.leader
        if candidate.high > self.leader.low:
            self._rivals.append(candidate)

    def _take_turn(self) -> bool:
        """Narrow the score of the leader or of its best rival, if that could part them."""
        leader = self.leader
        open_rivals = [r for r in self._rivals if not self._is_beaten(r.high)]
        rival = max((r for r in open_rivals if r.improvable), key=lambda r: r.high, default=None)
        if leader.improvable and open_rivals and (not rival or leader.seconds <= rival.seconds):
            self._narrow(leader, leader.seconds)
        elif rival:
            self._narrow(rival, rival.seconds, beat=leader.low)
            self._rivals.remove(rival)
            self._enter(rival)
        else:
            return False
        return True

    def _narrow(self, candidate: _Candidate, seconds: float, beat: float | None = None) -> None:
        try:
            low, high = self._scores.solved(
                candidate.states, min(seconds, self._clock.remaining), beat
            )
        except TooLargeError:
            candidate.improvable = False
            return
        candidate.low = min(max(candidate.low, low), candidate.high)
        candidate.high = max(min(candidate.high, high), candidate.low)
        candidate.seconds *= _GROWTH
        enough = max(2 * EXACT_GAP * candidate.low, self._query.tolerance / 2)
        candidate.improvable = candidate.high - candidate.low > enough
