"""Inner bounds: local search for a member with a small ratio."""

from dataclasses import dataclass

import numpy as np

from credalnet._inference.query import Deadline
from credalnet._types import Floats

from .polytope import Mixture
from .problem import Point, Problem

# The very short and the nearly full steps reach limits in which the evidence becomes impossible.
_STEPS = np.array([*0.5 ** np.arange(18), 1e-10, 0.75, 0.9, 1 - 1e-3, 1 - 1e-10])
_MOST_STEPS = 60
_LEAST_GAIN = 1e-12
_LEAST_MASS = 1e-30


@dataclass(frozen=True)
class Fraction:
    """``log((exp(top) @ outputs) / (exp(bottom) @ outputs))``, over a problem's outputs."""

    problem: Problem
    top: Floats
    bottom: Floats

    def of_outputs(self, log_outputs: Floats) -> Floats:
        """The value, which is infinite where it is not defined."""
        top, bottom = (np.logaddexp.reduce(log_outputs + w, -1) for w in (self.top, self.bottom))
        return np.subtract(top, bottom, out=np.full(top.shape, np.inf), where=bottom > -np.inf)

    def values(self, p: Floats, free: Floats) -> Floats:
        """The value at a batch of events' probabilities, or of free rows."""
        theta = np.atleast_2d(self.problem.theta(p, free))
        return self.of_outputs(self.problem.log_outputs(theta))

    def value(self, point: Point) -> float:
        """The value at one point."""
        return float(self.values(self.problem.polytope.probabilities(point.mixture), point.free)[0])


def descend(
    fraction: Fraction, point: Point, goal: float, deadline: Deadline
) -> tuple[float, Point]:
    """Improve a point until it stalls or reaches the goal, and return it after its value."""
    problem, value = fraction.problem, fraction.value(point)
    for _ in range(_MOST_STEPS):
        if not goal < value < np.inf or deadline.passed:
            break
        p = problem.polytope.probabilities(point.mixture)
        theta = problem.theta(p, point.free)
        slopes = problem.circuit.gradient(theta, fraction.top, fraction.bottom)
        for move in (_set_free_rows, _shift_weight):
            found, moved = move(fraction, point, p, theta, slopes)
            if found < value - _LEAST_GAIN:
                value, point = found, moved
                break
        else:
            break
    return value, point


def untied_value(fraction: Fraction, point: Point) -> float:
    """A low value that the local IDM attains, found from a point by untying its rows."""
    problem, found = fraction.problem, []
    theta = problem.theta(problem.polytope.probabilities(point.mixture), point.free)
    for _ in range(3):
        slopes = problem.circuit.gradient(theta, fraction.top, fraction.bottom)
        theta = (problem.counts + _best_states(problem, slopes)) / (problem.totals + 1)
        found.append(theta)
    return float(fraction.of_outputs(problem.log_outputs(np.array(found))).min())


def _best_states(problem: Problem, slopes: Floats) -> Floats:
    """One for the input with the least slope in each row, and zero for the others."""
    best = np.zeros(len(slopes))
    best[np.lexsort((slopes, problem.row_of))[problem.row_starts]] = 1
    return best


def _set_free_rows(
    fraction: Fraction, point: Point, p: Floats, theta: Floats, slopes: Floats
) -> tuple[float, Point]:
    """Give the free rows their best state: in all factors, or only in the most promising one."""
    problem = fraction.problem
    free = problem.totals + p[problem.rows] == 0
    if not free.any():
        return np.inf, point
    best = _best_states(problem, slopes)
    gains = np.bincount(problem.factor_of, free * slopes * (theta - best))
    if gains.max() <= _LEAST_GAIN:
        return np.inf, point
    one = free & (problem.factor_of == gains.argmax())
    options = np.array(
        [
            np.where(rows, best + rest * (theta - best), point.free)
            for rows, rest in ((free, 0), (one, 0), (one, 1e-10))
        ]
    )
    values = fraction.values(np.tile(p, (len(options), 1)), options)
    return float(values.min()), Point(point.mixture, options[values.argmin()])


def _shift_weight(
    fraction: Fraction, point: Point, p: Floats, theta: Floats, slopes: Floats
) -> tuple[float, Point]:
    """Move prior weight to the vertex of steepest descent, from the worst atom or from all."""
    problem, polytope = fraction.problem, fraction.problem.polytope
    means = np.add.reduceat(slopes * theta, problem.row_starts)[problem.row_of]
    costs = np.zeros(polytope.n_events)
    masses = problem.totals + p[problem.rows]
    costs[: len(theta)] = (slopes - means) / np.maximum(masses, _LEAST_MASS)
    vertex = polytope.cheapest(costs)

    weights, atoms = point.mixture.weights, point.mixture.atoms
    if not (atoms == vertex).all(axis=1).any():
        weights, atoms = np.append(weights, 0), np.vstack([atoms, vertex])
    target = (atoms == vertex).all(axis=1)
    events = np.array([polytope.events(atom) for atom in atoms])
    totals = costs[events].sum(axis=1)
    gains = weights * (totals - totals[target])
    if gains.max() <= _LEAST_GAIN:
        return np.inf, point
    worst = gains.argmax()
    options = np.tile(weights, (len(_STEPS), 1))
    options[:, worst] *= 1 - _STEPS
    options[:, target] += weights[worst] * _STEPS[:, None]
    options = np.vstack([target, options])
    batch = np.zeros((len(options), polytope.n_events))
    for column, holding in zip(options.T, events, strict=True):
        batch[:, holding] += column[:, None]
    values = fraction.values(batch, point.free)
    chosen = options[values.argmin()]
    return float(values.min()), Point(Mixture(chosen[chosen > 0], atoms[chosen > 0]), theta)
