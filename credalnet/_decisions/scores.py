"""Bounds on the lower or the upper posterior probability of a configuration."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from credalnet._inference.query import Query
from credalnet._inference.rewriting import with_event
from credalnet._inference.solve import EXPECTATION, solve
from credalnet._inference.tasks import Infimum
from credalnet._network import CredalNetwork

from .factors import FactoredQuery
from .local import CENTRAL, LOWER, UPPER
from .log_tables import Configuration, MaxSum, sum_out
from .screen import Screen

Interval = tuple[float, float]

FEW_CELLS, MANY_CELLS = 2**10, 2**16
"""Above the first size a gate is cheaper than an indicator's table; under the global IDM, whose
solver is slower on gates, above the second."""


class Scores(ABC):
    """Encloses a configuration's lower (maximin) or upper (maximax) posterior probability."""

    def __init__(self, network: CredalNetwork, query: Query) -> None:
        self._network, self._query = network, query
        self._sizes = network.dag.shape(query.targets)
        self._sign = 1.0 if query.criterion == "maximin" else -1.0

    @abstractmethod
    def guess(self) -> Configuration:
        """A configuration that is likely to be best."""

    @abstractmethod
    def candidates(self) -> Iterator[Configuration | None]:
        """Some configurations that include a best one, with None for each dead end."""

    @abstractmethod
    def quick(self, b: Configuration) -> Interval:
        """An enclosure that takes no search."""

    @abstractmethod
    def ceiling(self) -> float:
        """An upper bound of every configuration's score."""

    def solved(self, b: Configuration, seconds: float, beat: float | None) -> Interval:
        """An enclosure from a solver, which may stop once it knows the side of `beat`.

        Raises
        ------
        TooLargeError
        """
        threshold = None if beat is None else self._sign * beat
        query = dataclasses.replace(self._within(seconds), threshold=threshold)
        return self._ends(self._expectation(b, query))

    def _within(self, seconds: float) -> Query:
        tolerance = self._query.tolerance / 2
        return dataclasses.replace(
            self._query, time_limit=seconds, tolerance=tolerance, progress=None
        )

    def _ends(self, found: Infimum) -> Interval:
        least, most = sorted([self._sign * found.outer, self._sign * found.inner])
        return least, most

    def _expectation(self, b: Configuration, query: Query) -> Infimum:
        """The lower expectation of the configuration's indicator, times the criterion's sign."""
        network, sign, cells = self._network, self._sign, math.prod(self._sizes)
        if cells > (MANY_CELLS if network.kind == "global-idm" else FEW_CELLS):
            names = network.dag.states
            states = {node: [names[node][x]] for node, x in zip(query.targets, b, strict=True)}
            network, event = with_event(network, states)
            query = dataclasses.replace(query, targets=(event,), gambles=np.array([[0, sign]]))
        else:
            gamble = np.zeros((1, *self._sizes))
            gamble[0][b] = sign
            query = dataclasses.replace(query, gambles=gamble)
        return solve(EXPECTATION, network, query).answer[0]


class FactorScores(Scores):
    """Takes its quick enclosures from the bounds of the factors.

    Attributes
    ----------
    factorised : bool
        Whether the score is a product of the factors' bounds, which makes `quick` exact.
    """

    def __init__(self, problem: FactoredQuery, query: Query) -> None:
        super().__init__(problem.network, query)
        self._problem = problem
        self._side, self._other = (LOWER, UPPER) if query.criterion == "maximin" else (UPPER, LOWER)
        # With no evidence below the targets, their factors sum to one in every member.
        self._normalized = not any(v in problem.evidence for g in problem.groups for v in g.nodes)
        self.factorised = problem.tight and self._normalized
        self._totals = [float(sum_out(problem.tree, problem.layer(k))) for k in range(3)]

    def guess(self) -> Configuration:
        """The configuration with the best product of the factors' bounds."""
        guess = MaxSum(self._problem.tree, self._problem.layer(self._side))
        # If every lower probability is zero they all tie, and the central choice is a maximal one.
        return guess.best() if guess.value > -np.inf else self._problem.central.best()

    def candidates(self) -> Iterator[Configuration | None]:
        """A dominated configuration never scores better than the one that dominates it."""
        return Screen(self._problem).survivors()

    def quick(self, b: Configuration) -> Interval:
        cells = [factor.layers[:, factor.cell(b)] for factor in self._problem.factors]
        return self._enclosure(np.sum(cells, axis=0).tolist())

    def ceiling(self) -> float:
        problem = self._problem
        return self._enclosure([MaxSum(problem.tree, problem.layer(k)).value for k in range(3)])[1]

    def _enclosure(self, own: list[float]) -> Interval:
        """From a configuration's log weight in each layer. Neither end falls as one rises."""
        central = math.exp(min(own[CENTRAL] - self._totals[CENTRAL], 0.0))
        if self._normalized:
            bound = math.exp(min(own[self._side], 0.0))
        else:
            rest = _without(self._totals[self._other], own[self._other])
            bound = _share(own[self._side], rest, self._side)
        if self.factorised:
            return bound, bound
        return (
            (min(bound, central), central)
            if self._side == LOWER
            else (central, max(bound, central))
        )


class ListedScores(Scores):
    """Stands in where the factors do not fit. A solver has some seconds to enclose all scores."""

    def __init__(self, network: CredalNetwork, query: Query, seconds: float) -> None:
        super().__init__(network, query)
        indicators = np.eye(math.prod(self._sizes)).reshape(-1, *self._sizes)
        query = dataclasses.replace(self._within(seconds), gambles=self._sign * indicators)
        found = solve(EXPECTATION, network, query).answer
        self._known = dict(zip(np.ndindex(self._sizes), map(self._ends, found), strict=True))

    def guess(self) -> Configuration:
        return max(self._known, key=self._known.__getitem__)

    def candidates(self) -> Iterator[Configuration]:
        return iter(self._known)

    def quick(self, b: Configuration) -> Interval:
        return self._known[b]

    def ceiling(self) -> float:
        return max(high for _, high in self._known.values())


def _without(total: float, part: float) -> float:
    """The logarithm of a sum less one of its terms."""
    return -math.inf if part >= total else total + math.log(-math.expm1(part - total))


def _share(own: float, rest: float, layer: int) -> float:
    """``own / (own + rest)`` from logarithms, with the cautious value for 0 / 0."""
    if own == rest == -math.inf:
        return 0.0 if layer == LOWER else 1.0
    return math.exp(own - np.logaddexp(own, rest))
