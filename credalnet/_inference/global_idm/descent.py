"""Inner bounds: local search for a member with a small ratio."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from credalnet._inference.query import Deadline
from credalnet._types import Floats, Ints

from .polytope import Mixture
from .problem import Point, Problem

# The very short and the nearly full steps reach limits in which the evidence becomes impossible.
_STEPS = np.array([*0.5 ** np.arange(18), 1e-10, 0.75, 0.9, 1 - 1e-3, 1 - 1e-10])
# A large circuit tries only these, so that one move cannot outlast the time limit.
_FEW_STEPS, _MANY_PRODUCTS = np.array([0.1, 0.5, 1 - 1e-10]), 2**16
_MOST_STEPS = 60
_MOST_LEAPS, _LEAST_LEAP = 8, 1e-4
_N_ATOMS = np.array([1, 2, 4])
_INWARD = 0.1
_LEAST_GAIN = 1e-12
_LEAST_MASS = 1e-30
_LEAST_THETA = 1e-100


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

    def gradient(self, log_inputs: Floats) -> Floats:
        """The derivatives by the logarithms of the circuit's inputs, which must be finite."""
        circuit, outputs = self.problem.circuit, self.problem.outputs
        values = circuit.log_values(log_inputs)
        terms = np.array([self.top, self.bottom]) + values[outputs]
        top, bottom = np.exp(terms - np.logaddexp.reduce(terms, axis=1, keepdims=True))
        return circuit.shares(values, outputs, top - bottom)

    def value(self, point: Point) -> float:
        """The value at a point."""
        return float(self.of_outputs(self.problem.log_outputs(point)))


class _Tangent(NamedTuple):
    """The events' probabilities at a point, the cells', and the fraction's derivatives there."""

    p: Floats
    theta: Floats
    by_theta: Floats
    by_log_band: Floats

    @classmethod
    def at(cls, fraction: Fraction, p: Floats, theta: Floats, point: Point) -> "_Tangent":
        problem, positive = fraction.problem, np.maximum(theta, _LEAST_THETA)
        inputs = problem.log_inputs(positive, p[problem.band_rows], point.raised)
        slopes = fraction.gradient(inputs)
        return cls(p, theta, slopes[: len(theta)] / positive, slopes[len(theta) :])


def descend(
    fraction: Fraction, point: Point, goal: float, deadline: Deadline
) -> tuple[float, Point]:
    """Improve a point until it stalls or reaches the goal, and return it after its value."""
    problem, value = fraction.problem, fraction.value(point)
    for _ in range(_MOST_STEPS):
        if not goal < value < np.inf or deadline.passed:
            break
        p = problem.polytope.probabilities(point.mixture)
        tangent = _Tangent.at(fraction, p, problem.theta(p, point.free), point)
        # A band with no weight has no width, so it may as well be at the end that pays.
        raised = np.where(p[problem.band_rows] > 0, point.raised, tangent.by_log_band < 0)
        point = Point(point.mixture, tangent.theta, raised)
        for move in (_set_ends, _shift_weight):
            found, moved = move(fraction, point, tangent)
            if found < value - _LEAST_GAIN:
                value, point = found, moved
                break
        else:
            break
    return value, point


def leap(fraction: Fraction, point: Point, deadline: Deadline) -> tuple[float, Point]:
    """Improve a point by a few long moves, each to the best member for the tangent at the last.

    A move changes the prior and all free rows at once, so it passes many points at which `descend`
    would stop, and it evaluates the circuit far less often.
    """
    problem, value = fraction.problem, fraction.value(point)
    for _ in range(_MOST_LEAPS):
        if not math.isfinite(value) or deadline.passed:
            break
        p = problem.polytope.probabilities(point.mixture)
        tangent = _Tangent.at(fraction, p, problem.theta(p, point.free), point)
        atoms, priors = _best_priors(problem, tangent)
        moved = Point(
            point.mixture, _cheapest_rows(problem, tangent.by_theta), tangent.by_log_band < 0
        )
        values = fraction.of_outputs(problem.log_outputs(moved, priors[_N_ATOMS - 1]))
        if not values.min() < value - _LEAST_LEAP:
            break
        distinct, counts = np.unique(atoms[: _N_ATOMS[values.argmin()]], axis=0, return_counts=True)
        mixture = Mixture(counts / counts.sum(), distinct)
        value, point = float(values.min()), moved._replace(mixture=mixture)
    return value, point


def _best_priors(problem: Problem, tangent: _Tangent) -> tuple[Ints, Floats]:
    """Configurations, each the best to add to those before it, and the events of their averages.

    A row gains less and less from more weight, so it pays to spread the weight over several.
    """
    polytope, n, totals = problem.polytope, len(problem.counts), problem.totals
    unpulled = np.where(totals > 0, problem.counts, _cheapest_rows(problem, tangent.by_theta)[:n])
    slopes, row_of = tangent.by_theta[:n], problem.row_of[:n]
    by_pull = slopes - np.bincount(row_of, slopes * unpulled)[row_of] / (totals + (totals == 0))
    atoms, priors, held = [], [], np.zeros(polytope.n_events)
    for size in range(1, _N_ATOMS[-1] + 1):
        costs, weights = np.zeros(polytope.n_events), held / size
        masses = totals + weights[problem.rows]
        kept = np.divide(totals, masses, out=np.ones(n), where=totals > 0)
        costs[:n] = by_pull * kept / (masses + 1 / size)
        costs[problem.band_rows] = tangent.by_log_band * problem.bands.slopes(
            weights[problem.band_rows] + 0.5 / size, tangent.by_log_band < 0
        )
        atoms.append(polytope.cheapest(costs))
        held[polytope.events(atoms[-1])] += 1
        priors.append(held / size)
    return np.array(atoms), np.array(priors)


def random_point(problem: Problem, random: np.random.Generator) -> Point:
    """A random vertex of the priors, with the free rows near random vertices of their own."""
    atom = problem.polytope.cheapest(random.random(problem.polytope.n_events))
    vertices = _cheapest_rows(problem, random.random(len(problem.row_of)))
    free = vertices + _INWARD * (problem.centre - vertices)
    return Point(Mixture.at(atom), free, random.random(len(problem.bands)) < 0.5)


def _cheapest_rows(problem: Problem, costs: Floats) -> Floats:
    """The distribution of least cost in each row: one state, unless the row is given."""
    best, n = np.zeros(len(costs)), len(problem.counts)
    best[np.lexsort((costs, problem.row_of))[problem.row_starts]] = 1
    best[n:] = problem.given.minimizer(costs[n:])
    return best


def untied_value(fraction: Fraction, point: Point) -> float:
    """A low value that the local IDM attains, found from a point by untying its rows."""
    problem, found, n = fraction.problem, [], len(fraction.problem.counts)
    p = problem.polytope.probabilities(point.mixture)
    theta, p = problem.theta(p, point.free), np.ones(len(p))
    for _ in range(3):
        tangent = _Tangent.at(fraction, p, theta, point)
        theta = _cheapest_rows(problem, tangent.by_theta)
        theta[:n] = (problem.counts + theta[:n]) / (problem.totals + 1)
        point = point._replace(raised=tangent.by_log_band < 0)
        found.append(problem.log_inputs(theta, p[problem.band_rows], point.raised))
    outputs = problem.circuit.log_outputs(np.array(found), problem.outputs)
    return float(fraction.of_outputs(outputs).min())


def _set_ends(fraction: Fraction, point: Point, tangent: _Tangent) -> tuple[float, Point]:
    """Move the bands to their better ends, or the free rows to their best states.

    Changes that each pay may not pay together, so the most promising is also tried alone.
    """
    problem, options = fraction.problem, []
    wrong = tangent.by_log_band * np.where(point.raised, 1, -1)
    if (wrong > 0).any():
        options += [
            point._replace(raised=point.raised ^ w) for w in (wrong > 0, wrong == wrong.max())
        ]
    free = np.ones(len(point.free), dtype=bool)
    free[: len(problem.totals)] = problem.totals + tangent.p[problem.rows] == 0
    if free.any():
        best = _cheapest_rows(problem, tangent.by_theta)
        gains = np.bincount(problem.table_of, free * tangent.by_theta * (point.free - best))
        if gains.max() > _LEAST_GAIN:
            one = free & (problem.table_of == gains.argmax())
            options += [
                point._replace(free=np.where(rows, best + rest * (point.free - best), point.free))
                for rows, rest in ((free, 0), (one, 0), (one, 1e-10))
            ]
    found = ((fraction.value(option), option) for option in options)
    return min(found, key=lambda pair: pair[0], default=(np.inf, point))


def _shift_weight(fraction: Fraction, point: Point, tangent: _Tangent) -> tuple[float, Point]:
    """Move prior weight to the vertex of steepest descent, from the worst atom or from all."""
    problem, polytope = fraction.problem, fraction.problem.polytope
    p, theta, slopes, by_log_band = tangent
    means = np.add.reduceat(slopes * theta, problem.row_starts)[problem.row_of]
    costs = np.zeros(polytope.n_events)
    masses = problem.totals + p[problem.rows]
    costs[: len(masses)] = (slopes - means)[: len(masses)] / np.maximum(masses, _LEAST_MASS)
    costs[problem.band_rows] = by_log_band * problem.bands.slopes(
        p[problem.band_rows], point.raised
    )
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
    steps = _STEPS if problem.circuit.n_products <= _MANY_PRODUCTS else _FEW_STEPS
    options = np.tile(weights, (len(steps), 1))
    options[:, worst] *= 1 - steps
    options[:, target] += weights[worst] * steps[:, None]
    options = np.vstack([target, options])
    batch = np.zeros((len(options), polytope.n_events))
    for column, holding in zip(options.T, events, strict=True):
        batch[:, holding] += column[:, None]
    values = fraction.of_outputs(problem.log_outputs(point, batch))
    chosen = options[values.argmin()]
    mixture = Mixture(chosen[chosen > 0], atoms[chosen > 0])
    return float(values.min()), point._replace(mixture=mixture)
