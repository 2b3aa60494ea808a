"""How far each value of a circuit can move from its anchor.

The *anchor* is the member with the relative frequencies, and with the rows that are chosen freely
at their centres. Every cell has a *pull* ``t(pa, x) / (N + t(pa))``, and a row leaves the anchor
by its pulls times the differences between each state and the anchor: that is linear. A free row
is pulled with a total of one.

Interval arithmetic gives the first ranges, in which every row has the prior's whole weight at
once, as under the local IDM. The kernels narrow them, at a cost for each value, so the work goes to
the values that carry the most probability.
"""

import math
from typing import Any

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._inference.query import Deadline
from credalnet._types import Floats, Ints

from . import kernels
from .clock import in_time
from .kernels import CELL, CLIQUE, ROW, TABLE, VALUE, Network, Records
from .polytope import Polytope
from .problem import Problem

WORK_PER_CALL = 2e6
"""Work is counted in products visited. The clock and Ctrl-C are seen between calls of a kernel."""

_ROUNDING = 4e-16
_HOPELESS_RISE = 1e100
_FEWEST_ROUNDS, _MOST_ROUNDS = 4, 200
_MOST_WORK_PER_VALUE = 4 * WORK_PER_CALL
_WORK_PER_CELL = 0.25
# Importance is judged with every input raised by this share of its range, so that none is zero.
_RAISED = 0.3
_WIDEST_SPREAD = 4.0


class Deviations:
    """The anchor of a problem that has no bands, and the ranges of all its values.

    Each table of the circuit is scaled, so that none underflows.

    Attributes
    ----------
    net : Network
        The anchor and the ranges are in its `values`.

    Raises
    ------
    TooLargeError
        If the deadline passes, or the ranges overflow.
    """

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self._problem, circuit = problem, problem.circuit
        values = np.zeros(circuit.n_values, VALUE)
        cells, rows = _lay_out_inputs(problem, values[: circuit.n_inputs])
        values["anchor"][circuit.n_inputs] = 1
        self._raised = values["anchor"] + _RAISED * values["up"]
        factors = self._lay_out_steps(values, deadline)
        self.net = _network(values, cells, rows, factors, problem.polytope)
        self._narrow(np.zeros(len(values), dtype=int), circuit.n_inputs + 1, len(values))
        if not values["up"].max() < _HOPELESS_RISE:
            raise TooLargeError("The deviations are too large to prove anything.")
        self._shares = self._shares_in_outputs(deadline)
        self._work = self._work_of_values(deadline)

    def sweep(self, work: float, deadline: Deadline) -> float:
        """Narrow the ranges from the inputs up, with about this much work. Returns what it took.

        A range's excess falls about as its number of rounds grows, so those are best made
        proportional to the root of its importance over its work.
        """
        values, first = self.net.values, self._problem.circuit.n_inputs + 1
        spread = (values["up"] + values["down"]) / np.maximum(self._raised, 1e-300)
        importance = self._shares * np.minimum(spread, _WIDEST_SPREAD) * np.minimum(spread, 1)
        merit = np.sqrt(importance / self._work)
        merit[:first] = 0
        rounds = _rounds(merit, 2 * self._work, work)
        spent = np.cumsum(2 * self._work * rounds)
        while first < len(values):
            if deadline.passed:
                rounds[:] = 0
            stop = max(first + 1, int(np.searchsorted(spent, spent[first - 1] + WORK_PER_CALL)))
            self._narrow(rounds, first, stop)
            first = stop
        return float(spent[-1])

    def _narrow(self, rounds: Ints, start: int, stop: int) -> None:
        kernels.narrow(self.net, rounds, start, stop, np.zeros(1, dtype=int), np.zeros(1))

    def _lay_out_steps(self, values: Records, deadline: Deadline) -> Ints:
        """Fill in the values of the circuit's steps, and return the factors of their products."""
        circuit, anchor, raised = self._problem.circuit, values["anchor"], self._raised
        factors, n_products = [np.empty((0, 2), dtype=int)], 0
        for out, left, right in in_time(circuit.steps, deadline):
            sums = (raised[left] * raised[right]).sum(axis=1)
            values["scale"][out] = scale = 1 / max(float(sums.max()), 1e-300)
            raised[out] = scale * sums
            anchor[out] = scale * (anchor[left] * anchor[right]).sum(axis=1)
            values["up"][out], values["down"][out] = np.inf, anchor[out]
            values["start"][out] = n_products + left.shape[1] * np.arange(len(out))
            values["stop"][out] = values["start"][out] + left.shape[1]
            n_products += left.size
            if left.item(0) < circuit.n_inputs <= right.item(0):
                left, right = right, left
            factors.append(np.column_stack([left.ravel(), right.ravel()]))
        return np.concatenate(factors)

    def _shares_in_outputs(self, deadline: Deadline) -> Floats:
        """The sum, over the outputs, of the share of each that flows through a value."""
        problem, raised, scales = self._problem, self._raised, self.net.values["scale"]
        shares = np.bincount(problem.outputs, minlength=len(raised)).astype(float)
        for out, left, right in in_time(reversed(problem.circuit.steps), deadline):
            rates = shares[out] * scales[out] / np.maximum(raised[out], 1e-300)
            flow = (rates[:, None] * raised[left] * raised[right]).ravel()
            np.add.at(shares, left.ravel(), flow)
            np.add.at(shares, right.ravel(), flow)
        return shares

    def _work_of_values(self, deadline: Deadline) -> Floats:
        """Estimate one round's work from the products and the cliques' cells below each value."""
        problem, polytope = self._problem, self._problem.polytope
        # The products below one value, those below its whole table, and the cells below that.
        own, whole, n_cells = np.ones((3, problem.circuit.n_values))
        whole[: len(problem.table_of)] = np.bincount(problem.table_of)[problem.table_of]
        learned = problem.table_of[: len(problem.counts)]
        n_cells[: len(learned)] = np.diff(polytope.starts)[polytope.homes][learned]
        for out, left, right in in_time(problem.circuit.steps, deadline):
            a, b = left.item(0), right.item(0)
            whole[out] = left.size + whole[a] + whole[b]
            own[out] = left.shape[1] + sum(min(whole[v], left.shape[1] * own[v]) for v in (a, b))
            n_cells[out] = n_cells[a] + n_cells[b]
        return own + _WORK_PER_CELL * n_cells + len(polytope.parents) / _FEWEST_ROUNDS


def _rounds(merit: Floats, work: Floats, budget: float) -> Ints:
    """Numbers of rounds that are proportional to the merits, within limits, and use up a budget."""
    most = np.minimum(_MOST_ROUNDS, _MOST_WORK_PER_VALUE / work)

    def at(log_effort: float) -> Ints:
        rounds = np.minimum(merit * math.exp(log_effort), most).astype(int)
        return rounds * (rounds >= _FEWEST_ROUNDS)

    low, high = 0.0, 24.0
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if at(middle) @ work <= budget else (low, middle)
    return at(low)


def _lay_out_inputs(problem: Problem, values: Records) -> tuple[Records, Records]:
    """Fill in the inputs' values, and return their cells and rows."""
    fixed, room, shares = _contaminations(problem)
    totals, starts = np.append(problem.totals, np.zeros(len(problem.given))), problem.row_starts
    reach = room / (totals + 1)
    values["anchor"] = fixed + room * shares
    values["up"], values["down"] = reach * (1 - shares), reach * shares
    cells = _records(CELL, row=problem.row_of, share=shares)
    stops, tables = np.append(starts, len(cells))[1:], problem.table_of[starts]
    return cells, _records(
        ROW, start=starts, stop=stops, table=tables, room=room[starts], total=totals[starts]
    )


def _contaminations(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """Enclose each row by a fixed part and some room, and give the anchor's shares of that room.

    A learned row is all room. A given one has its lower bounds fixed.
    """
    given, row_of, n = problem.given, problem.row_of, len(problem.counts)
    fixed = np.append(np.zeros(n), given.lower)
    weights = np.append(problem.counts, given.upper - given.lower)
    has_weight = np.bincount(row_of, weights)[row_of] > 0
    room = np.maximum(1 - np.bincount(row_of, fixed), 0)[row_of]
    # Rounding must not take away the room of a rare state.
    room[n:] = (room[n:] + _ROUNDING) * has_weight[n:]
    weights = np.where(has_weight, weights, 1.0)
    return fixed, room, weights / np.bincount(row_of, weights)[row_of]


def _network(
    values: Records, cells: Records, rows: Records, factors: Ints, polytope: Polytope
) -> Network:
    """Add the junction tree, whose first scopes are the learned tables, and the room to work."""
    starts, n_cliques = polytope.starts, len(polytope.parents)
    parts = [polytope.marginals.rows, *(grid.ravel() for grid in polytope.grids), *polytope.above]
    at = np.cumsum([len(part) for part in parts])
    lengths, n_states = np.diff(starts)[polytope.homes], [len(grid) for grid in polytope.grids]
    tables = _records(TABLE, clique=polytope.homes, cells=np.cumsum(lengths) - lengths)
    cliques = _records(
        CLIQUE,
        start=starts[:-1],
        stop=starts[1:],
        parent=polytope.parents,
        n_states=n_states,
        grid=at[:n_cliques],
        above=at[n_cliques:-1],
        first_state=np.cumsum(n_states) - n_states,
    )
    return Network(
        *(values, cells, rows, tables, cliques),
        factors,
        np.zeros((len(factors), 2, 2)),
        np.concatenate(parts),
        np.zeros(polytope.n_cells),
        np.zeros(sum(n_states), dtype=int),
        *(np.zeros(len(listed), dtype=int) for listed in (values, rows, tables, cliques)),
    )


def _records(dtype: np.dtype[Any], **fields: Any) -> Records:
    records = np.zeros(len(next(iter(fields.values()))), dtype)
    for name, column in fields.items():
        records[name] = column
    return records


def compile_kernels() -> None:
    """Compile or load the kernels, by running them on an empty circuit."""
    none = np.zeros(0, dtype=int)
    values, cells, rows = (np.zeros(0, dtype) for dtype in (VALUE, CELL, ROW))
    net = _network(values, cells, rows, none.reshape(0, 2), Polytope([1], [(0,)]))
    kernels.greatest(net, none, np.zeros(0), 0, 0)
    kernels.narrow(net, none, 0, 0, none, np.zeros(0))
