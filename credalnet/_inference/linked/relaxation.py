"""Outer bounds: a problem as linear equations and products of two variables.

Over a box, each product is replaced by its convex hull, McCormick's four planes. The error of a
product is at most a quarter of the product of its factors' ranges.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from credalnet._types import Floats, Ints

from .circuit import Step
from .problem import Point, Problem
from .program import Entries, Sparse

_PADDING = 1e-15


class Constraints(NamedTuple):
    """``low <= matrix @ x <= high``."""

    matrix: Sparse
    low: Floats
    high: Floats


class _Sum(NamedTuple):
    """``x[out] = (weights * x[left] * x[right]).sum(axis=1)``, with the products in `terms`."""

    out: Ints
    weights: Floats
    terms: Ints
    left: Ints
    right: Ints


class Relaxation:
    """Every variable lies in [0, 1]: a value of the circuit is divided by its upper bound.

    Attributes
    ----------
    low, high : ndarray
        The box that holds every member.
    products, left, right : ndarray of int
        ``x[products] == x[left] * x[right]``.
    outputs, log_scales : ndarray
        The circuit's outputs are proportional to ``x[outputs] * exp(log_scales)``.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem, polytope, circuit = problem, problem.polytope, problem.circuit
        self._n_variables = polytope.n_cells
        self._entries: list[Entries] = [polytope.agreement]
        self._sides = polytope.totals.tolist()
        self._triples: list[Ints] = []
        self._sums: list[_Sum] = []
        self._add_rows()

        # The variable and the scale of each value of the circuit, and whether it may be zero.
        self._variable = np.zeros(circuit.n_values, dtype=int)
        self._log_scale = np.zeros(circuit.n_values)
        self._vanishes = np.zeros(circuit.n_values, dtype=bool)
        one = self._new(1)
        self._variable[: circuit.n_inputs + 1] = np.append(self._theta, one)
        self._log_scale[: circuit.n_inputs] = np.log(self._tops)
        self._vanishes[: circuit.n_inputs] = problem.counts == 0
        for table in problem.tables:
            if (
                table.positions.size
                < (problem.factor_of == problem.factor_of[table.positions.flat[0]]).sum()
            ):
                self._normalize(table.positions.ravel())
        for step in circuit.steps:
            self._add_step(step)

        self._equations = Sparse.join(self._entries)
        self.products, self.left, self.right = np.hstack(self._triples)
        self.outputs = self._variable[circuit.outputs]
        self.log_scales = self._log_scale[circuit.outputs]
        self.low, self.high = np.zeros(self._n_variables), np.ones(self._n_variables)
        self.low[one] = 1
        self.low[self._row_weights[self._whole]] = 1
        self.propagate(self.low, self.high)

    def _new(self, *shape: int) -> Ints:
        variables = self._n_variables + np.arange(np.prod(shape)).reshape(shape)
        self._n_variables += variables.size
        return variables

    def _equate(self, sides: ArrayLike, *blocks: Entries) -> None:
        """Add equations. The blocks number their rows from 0."""
        top = len(self._sides)
        self._entries += [(np.add(top, rows), columns, values) for rows, columns, values in blocks]
        self._sides += np.asarray(sides).tolist()

    def _multiply(self, left: Ints, right: Ints) -> Ints:
        products = self._new(*left.shape)
        self._triples.append(np.array(np.broadcast_arrays(products, left, right)).reshape(3, -1))
        return products

    def _add_rows(self) -> None:
        """``theta * (total + t(row)) == count + t(cell)``, and each row sums to one."""
        problem = self._problem
        n, n_rows, row_of = len(problem.counts), len(problem.row_starts), problem.row_of
        events, cells, _ = problem.polytope.marginals
        of_row = events >= n
        self._row_weights = self._new(n_rows)
        self._whole = (
            np.bincount(problem.factor_of[problem.row_starts])[
                problem.factor_of[problem.row_starts]
            ]
            == 1
        )
        self._equate(
            np.zeros(n_rows),
            (events[of_row] - n, cells[of_row], 1.0),
            (np.arange(n_rows), self._row_weights, -1.0),
        )
        self._theta, self._tops = self._new(n), (problem.counts + 1) / (problem.totals + 1)
        self._weighted = self._multiply(self._theta, self._row_weights[row_of])
        self._equate(
            problem.counts,
            (np.arange(n), self._theta, problem.totals * self._tops),
            (np.arange(n), self._weighted, self._tops),
            (events[~of_row], cells[~of_row], -1.0),
        )
        self._equate(np.ones(n_rows), (row_of, self._theta, self._tops))

    def _add_step(self, step: Step) -> None:
        left, right = self._variable[step.left], self._variable[step.right]
        terms = self._multiply(left, right)
        scales = self._log_scale[step.left] + self._log_scale[step.right]
        self._log_scale[step.out] = np.logaddexp.reduce(scales, axis=1)
        weights = np.exp(scales - self._log_scale[step.out, None])
        out, rows = terms[:, 0], np.arange(len(terms))
        if terms.shape[1] > 1:
            out = self._new(len(terms))
            self._equate(np.zeros(len(out)), (rows[:, None], terms, weights), (rows, out, -1.0))
        self._variable[step.out] = out
        self._sums.append(_Sum(out, weights, terms, left, right))
        self._add_row_sums(terms.ravel(), left.ravel(), right.ravel())
        self._add_row_sums(terms.ravel(), right.ravel(), left.ravel())
        vanishes = self._vanishes[step.left], self._vanishes[step.right]
        self._vanishes[step.out] = (vanishes[0] | vanishes[1]).all(axis=1)
        if not (vanishes[0].all() or vanishes[1].all()):
            self._normalize(step.out)

    def _add_row_sums(self, terms: Ints, thetas: Ints, others: Ints) -> None:
        """Where one variable multiplies a whole row, the products sum to that variable."""
        inputs = thetas - self._theta[0]
        if inputs.min() < 0 or inputs.max() >= len(self._theta):
            return
        row_of = self._problem.row_of
        keys = others * len(row_of) + row_of[inputs]
        _, first, group, sizes = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        pairs = np.unique(others * len(row_of) + inputs)
        whole = sizes == np.bincount(row_of)[row_of[inputs[first]]]
        if len(pairs) < len(terms):
            return
        number, used = np.cumsum(whole) - 1, whole[group]
        self._equate(
            np.zeros(whole.sum()),
            (number[group[used]], terms[used], self._tops[inputs[used]]),
            (number[whole], others[first[whole]], -1.0),
        )

    def _normalize(self, positions: Ints) -> None:
        """Pass on only the direction of a table, if all its values may vanish together.

        Its scale cancels from any ratio. Left in, it would allow 0 / 0, which bounds nothing.
        """
        if not self._vanishes[positions].all() or len(np.unique(positions)) < len(positions):
            return
        n, old = len(positions), self._variable[positions]
        shares, total = self._new(n), self._new(1)
        scaled = self._multiply(shares, total)
        rows = np.arange(n)
        self._equate(np.zeros(n), (rows, scaled, 1.0), (rows, old, -1 / n))
        self._equate([1.0, 0.0], (0, shares, 1.0), (1, scaled, 1.0), (1, total, -1.0))
        self._variable[positions] = shares

    def propagate(self, low: Floats, high: Floats) -> bool:
        """Narrow a box in place, by interval arithmetic. Return whether anything is left."""

        def narrow(variables: Ints, lowest: Floats, highest: Floats) -> None:
            low[variables] = np.maximum(low[variables], lowest * (1 - _PADDING))
            high[variables] = np.minimum(high[variables], highest * (1 + _PADDING))

        problem = self._problem
        weight = np.maximum(high[self._row_weights][problem.row_of], 1e-200)
        masses = (problem.totals + weight) * self._tops
        narrow(self._theta, problem.counts / masses, (problem.counts + weight) / masses)
        for out, weights, _, left, right in self._sums:
            ends = ((weights * end[left] * end[right]).sum(axis=1) for end in (low, high))
            narrow(out, *ends)
        narrow(self.products, *(end[self.left] * end[self.right] for end in (low, high)))
        feasible = bool((low <= high + 1e-12).all())
        low[:], high[:] = np.minimum(low, high), np.maximum(low, high)
        return feasible

    def constraints(self, low: Floats, high: Floats, cutoff: Floats) -> Constraints:
        """The equations, then four planes for each product, then ``cutoff @ x[outputs] <= 0``."""
        top, n = len(self._sides), len(self.products)
        rows = top + np.arange(4 * n).reshape(4, n)
        x = np.array([low, high, low, high])[:, self.left]
        y = np.array([low, high, high, low])[:, self.right]
        signs = np.array([[1.0], [1.0], [-1.0], [-1.0]])
        matrix = Sparse.join(
            [
                self._equations,
                (rows, self.products, signs),
                (rows, self.left, -signs * y),
                (rows, self.right, -signs * x),
                (top + 4 * n, self.outputs, -cutoff),
            ]
        )
        least = np.concatenate([self._sides, (-signs * x * y).ravel(), [-1e-10]])
        return Constraints(matrix, least, np.append(self._sides, np.full(4 * n + 1, np.inf)))

    def errors(self, x: Floats, duals: Floats) -> Floats:
        """About how much each product's relaxation has lowered the objective."""
        prices = np.abs(duals[len(self._sides) : -1]).reshape(4, -1).sum(axis=0)
        return (prices + 1e-6) * np.abs(x[self.products] - x[self.left] * x[self.right])

    def point(self, x: Floats) -> Point:
        """A member near a solution of the relaxation."""
        problem = self._problem
        theta = np.maximum(x[self._theta] * self._tops, 0)
        theta /= np.add.reduceat(theta, problem.row_starts)[problem.row_of]
        return Point(problem.polytope.decompose(x[: problem.polytope.n_cells]), theta)
