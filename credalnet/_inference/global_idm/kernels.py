"""Bounds a weighted sum of a circuit's values by a linear function of the prior.

Each value is its anchor, plus a *rise*, less a *fall*. A pass from the sum down to the inputs
replaces every product of two deviations by a plane that lies above it (one of McCormick's, or a
mixture of them). What reaches the inputs is linear in the pulls, and max-sum finds its greatest
value over all priors. Any choice of planes gives a valid bound.

The choices improve by fictitious play. A pass back up evaluates the planes at the average of the
worst priors so far, and each product moves toward the plane that is lowest there.

The planes are as tight as the factors' ranges. `narrow` shrinks those by the same bound, applied
to one value at a time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import lean_helper, lean_kernel, merged
from credalnet._types import Floats, Ints

Records = NDArray[Any]

_ROUNDING = 1e-15
# In round k the choices move by _PACE / (k + _DELAY). That forgets the first ones faster than an
# average would, as it must where ranges are wide. The deviations move by at least _LEAST_STEP.
_PACE, _DELAY, _LEAST_STEP = 3.5, 4, 0.3


def _record(integers: str, reals: str = "") -> np.dtype[Any]:
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in reals.split()]
    return np.dtype(fields, align=True)


VALUE = _record("start stop listed", "scale anchor up down on_rise on_fall rise fall")
"""A value is `scale` times the sum of the products from `start` to `stop`, unless it is an input.

It lies between ``anchor - down`` and ``anchor + up``. The pass down collects the coefficients
`on_rise` and `on_fall`, and the pass up sets `rise` and `fall`."""

CELL = _record("row", "share gain weight")
"""An input. The anchor gives it a `share` of its row's room. The bound has the slope `gain` in its
prior weight, and `weight` is the average of that over the worst priors."""

ROW = _record("start stop table listed", "room total")
"""The cells from `start` to `stop`. A free row has the `total` 0."""

TABLE = _record("clique cells listed")
"""A learned table. `Network.maps` has, from `cells` on, its cell for each cell of its `clique`."""

CLIQUE = _record("start stop parent n_states grid above first_state chosen listed")
"""The cells from `start` to `stop`, whose separator has `n_states` states.

`Network.maps` lists those cells by their separator's state from `grid` on, and that state for each
of the parent's cells from `above` on. Max-sum keeps each state's best cell from `first_state` on,
and ends with one `chosen` cell."""


class Network(NamedTuple):
    """A circuit, the junction tree of its prior, and the room to work on them.

    Attributes
    ----------
    values, cells, rows, tables, cliques : ndarray
        Records, as described with their types.
    factors : ndarray of shape (n_products, 2)
        The two values of each product. If one is an input, the second is.
    choices : ndarray of shape (n_products, 2, 2)
        For the rise and the fall of the second factor, and for a positive and a negative
        coefficient, the weight of the plane that is exact when that part is greatest.
    maps : ndarray of int
    scores : ndarray
        Max-sum's total for each cell of each clique.
    best_cells : ndarray of int
        Its best cell for each state of each separator.
    listed_values, listed_rows, listed_tables, listed_cliques : ndarray of int
        Room for the parts that one bound involves.
    """

    values: Records
    cells: Records
    rows: Records
    tables: Records
    cliques: Records
    factors: Ints
    choices: Floats
    maps: Ints
    scores: Floats
    best_cells: Ints
    listed_values: Ints
    listed_rows: Ints
    listed_tables: Ints
    listed_cliques: Ints


@lean_kernel
def narrow(net: Network, rounds: Ints, start: int, stop: int, seed: Ints, sign: Floats) -> None:
    """Shrink the ranges of the values from `start` to `stop`, each in its number of rounds.

    `seed` and `sign` are room for one number each.
    """
    for v in range(start, stop):
        value, up, down = net.values[v], 0.0, 0.0
        for p in range(value.start, value.stop):
            x, y = net.values[net.factors[p, 0]], net.values[net.factors[p, 1]]
            up += x.up * (y.anchor + y.up) + x.anchor * y.up
            down += x.down * (y.anchor - y.down) + x.anchor * y.down
        value.up = min(value.up, value.scale * up)
        value.down = min(value.down, value.scale * down)
        seed[0] = v
        for direction in range(2 if rounds[v] else 0):
            sign[0] = 1 - 2 * direction
            if (value.down if direction else value.up) > 0:
                reach = max(greatest(net, seed, sign, np.int64(0), rounds[v]), 0.0)
                if direction:
                    value.down = min(value.down, reach)
                else:
                    value.up = min(value.up, reach)


@lean_kernel
def greatest(net: Network, seeds: Ints, weights: Floats, n_done: int, n_rounds: int) -> float:
    """Bound the weighted sum of some values' deviations. They must belong to one table.

    The play goes on from the last call's, if that ended after `n_done` rounds.
    """
    n_values, n_rows = _list_circuit(net, seeds, n_done == 0)
    n_tables, n_cliques = _list_prior(net, n_rows)
    least = np.inf
    for done in range(n_done, n_done + n_rounds):
        for v in net.listed_values[:n_values]:
            net.values[v].on_rise = net.values[v].on_fall = 0.0
        for k in range(len(seeds)):
            net.values[seeds[k]].on_rise += weights[k]
            net.values[seeds[k]].on_fall -= weights[k]
        bound = _pass_down(net, n_values) + _price_rows(net, n_rows, 2 / (done + 2))
        bound += _max_sum(net, n_tables, n_cliques)
        if bound < least:
            least = bound
        _pull_rows(net, n_rows, 2 / (done + 2))
        step = _PACE / (done + _DELAY)
        _pass_up(net, n_values, step, max(step, _LEAST_STEP) if done else 1.0)
    _unlist(net, n_values, n_rows, n_tables)
    return least


@lean_helper
def _list_circuit(net: Network, seeds: Ints, afresh: bool) -> tuple[int, int]:
    """List the values and the rows that the seeds depend on, and count them.

    The circuit's tables form a tree, so breadth first lists each value before its factors.
    """
    values, listed, n_values, n_rows, k = net.values, net.listed_values, 0, 0, 0
    for v in seeds:
        n_values = _list(values, listed, n_values, v)
    while k < n_values:
        v = listed[k]
        k += 1
        for p in range(values[v].start, values[v].stop):
            for side in range(2):
                n_values = _list(values, listed, n_values, net.factors[p, side])
                if afresh:
                    net.choices[p, side, 0] = net.choices[p, side, 1] = 0.5
        if v < len(net.cells) and not net.rows[net.cells[v].row].listed:
            n_rows = _list(net.rows, net.listed_rows, n_rows, net.cells[v].row)
            for c in range(net.rows[net.cells[v].row].start, net.rows[net.cells[v].row].stop):
                n_values = _list(values, listed, n_values, c)
                if afresh:
                    net.cells[c].weight = 0.0
    return n_values, n_rows


@lean_helper
def _list_prior(net: Network, n_rows: int) -> tuple[int, int]:
    """List the listed rows' learned tables, and the cliques that join them, children first."""
    cliques, n_tables, n_cliques, n_waiting = net.cliques, 0, 0, 0
    for r in net.listed_rows[:n_rows]:
        if net.rows[r].total > 0:
            n_tables = _list(net.tables, net.listed_tables, n_tables, net.rows[r].table)
            home = cliques[net.tables[net.rows[r].table].clique]
            n_waiting += 1 - home.listed
            home.listed = 1
    for q in range(len(cliques) - 1, -1, -1):
        if cliques[q].listed:
            net.listed_cliques[n_cliques] = q
            n_cliques += 1
            n_waiting -= 1
            cliques[q].listed = 0
            if n_waiting and cliques[q].parent >= 0:
                n_waiting += 1 - cliques[cliques[q].parent].listed
                cliques[cliques[q].parent].listed = 1
    return n_tables, n_cliques


@merged
def _list(records: Records, listed: Ints, n_listed: int, new: int) -> int:
    if records[new].listed:
        return n_listed
    records[new].listed, listed[n_listed] = 1, new
    return n_listed + 1


@lean_helper
def _unlist(net: Network, n_values: int, n_rows: int, n_tables: int) -> None:
    for v in net.listed_values[:n_values]:
        net.values[v].listed = 0
    for r in net.listed_rows[:n_rows]:
        net.rows[r].listed = 0
        for c in range(net.rows[r].start, net.rows[r].stop):
            net.cells[c].gain = 0.0
    for t in net.listed_tables[:n_tables]:
        net.tables[t].listed = 0


@merged
def _slope(value: Any) -> float:
    """The coefficient of a value's deviation, if it is not an input.

    Its rise and its fall are then the lines that are 0 at one end of its range and whole at the
    other. The bound pays `_overlap` for each of them at the anchor.
    """
    width: float = value.up + value.down
    return (value.on_rise * value.up - value.on_fall * value.down) / width if width > 0 else 0.0


@merged
def _overlap(value: Any) -> float:
    width: float = value.up + value.down
    return value.up * (value.down / width) if width > 0 else 0.0


@lean_helper
def _pass_down(net: Network, n_values: int) -> float:
    """Move all coefficients to the inputs, and return the constant that this adds.

    With x in [-down, up] and g in [0, most], ``x * g`` is at most ``up * g``, and at most
    ``-down * g + most * (x + down)``. The same holds for -x, with up and down exchanged.
    """
    values, constant, magnitude = net.values, 0.0, 0.0
    for v in net.listed_values[:n_values]:
        value = values[v]
        if value.start == value.stop:
            continue
        constant += (value.on_rise + value.on_fall) * _overlap(value)
        slope = value.scale * _slope(value)
        size, negative = abs(slope), int(slope < 0)
        for p in range(value.start, value.stop):
            x, y = values[net.factors[p, 0]], values[net.factors[p, 1]]
            high, low = (x.down, x.up) if negative else (x.up, x.down)
            for_rise, for_fall = net.choices[p, 0, negative], net.choices[p, 1, 1 - negative]
            on_x = slope * (y.anchor + for_rise * y.up - for_fall * y.down)
            x.on_rise += on_x
            x.on_fall -= on_x
            y.on_rise += slope * x.anchor + size * (high - for_rise * (high + low))
            y.on_fall += size * (low - for_fall * (high + low)) - slope * x.anchor
            constant += size * (for_rise * y.up * low + for_fall * y.down * high)
            magnitude += size * (x.anchor + x.up) * (y.anchor + y.up)
    return constant + _ROUNDING * magnitude


@lean_helper
def _price_rows(net: Network, n_rows: int, step: float) -> float:
    """Set the learned cells' gains, and return the constant that they and the free rows add.

    A pull lies between ``t / (N + 1)`` and ``t / (N + t)``. The second is concave, so it is below
    its tangent at the cell's weight. A free row's weights take a step toward its worst state.
    """
    constant = 0.0
    for r in net.listed_rows[:n_rows]:
        row, on_any, most, worst = net.rows[r], 0.0, -np.inf, 0
        for c in range(row.start, row.stop):
            on_any += net.cells[c].share * net.values[c].on_fall
        for c in range(row.start, row.stop):
            cell, value = net.cells[c], net.values[c]
            own = (1 - cell.share) * value.on_rise - cell.share * value.on_fall
            on_pull = row.room * (on_any + own)
            if row.total == 0:
                if not on_pull <= most:
                    most, worst = on_pull, c
            elif on_pull > 0:
                rate = on_pull / (row.total + cell.weight) ** 2
                cell.gain = rate * row.total
                constant += rate * cell.weight**2
            else:
                cell.gain = on_pull / (row.total + 1)
        if row.total == 0:
            constant += most
            for c in range(row.start, row.stop):
                net.cells[c].weight += step * ((c == worst) - net.cells[c].weight)
    return constant


@lean_helper
def _max_sum(net: Network, n_tables: int, n_cliques: int) -> float:
    """The greatest total gain of one configuration, whose cells become the cliques' chosen ones."""
    cliques, maps, scores, total = net.cliques, net.maps, net.scores, 0.0
    for q in net.listed_cliques[:n_cliques]:
        for j in range(cliques[q].start, cliques[q].stop):
            scores[j] = 0.0
    for t in net.listed_tables[:n_tables]:
        home, cells = cliques[net.tables[t].clique], net.tables[t].cells
        for j in range(home.stop - home.start):
            scores[home.start + j] += net.cells[maps[cells + j]].gain
    for k in range(n_cliques):
        clique = cliques[net.listed_cliques[k]]
        is_root = k == n_cliques - 1 or clique.parent < 0
        n_states = 1 if is_root else clique.n_states
        length = (clique.stop - clique.start) // n_states
        for state in range(n_states):
            first = clique.grid + state * length
            best = maps[first]
            for j in range(first + 1, first + length):
                if scores[maps[j]] > scores[best]:
                    best = maps[j]
            net.best_cells[clique.first_state + state] = clique.chosen = best
        if is_root:
            total += scores[clique.chosen]
            continue
        parent = cliques[clique.parent]
        for j in range(parent.stop - parent.start):
            best = net.best_cells[clique.first_state + maps[clique.above + j]]
            scores[parent.start + j] += scores[best]
    for k in range(n_cliques - 2, -1, -1):
        clique = cliques[net.listed_cliques[k]]
        if clique.parent >= 0:
            parent = cliques[clique.parent]
            state = maps[clique.above + parent.chosen - parent.start]
            clique.chosen = net.best_cells[clique.first_state + state]
    return total


@lean_helper
def _pull_rows(net: Network, n_rows: int, step: float) -> None:
    """Move the weights toward the chosen configuration, and set the inputs' rises and falls."""
    for r in net.listed_rows[:n_rows]:
        row, chosen, all_pulls = net.rows[r], -1, 0.0
        if row.total > 0:
            table = net.tables[row.table]
            home = net.cliques[table.clique]
            chosen = net.maps[table.cells + home.chosen - home.start]
        for c in range(row.start, row.stop):
            cell = net.cells[c]
            pull = cell.weight
            if row.total > 0:
                cell.weight += step * ((c == chosen) - cell.weight)
                pull = cell.weight / (row.total + cell.weight)
            net.values[c].rise = row.room * pull * (1 - cell.share)
            net.values[c].fall = -row.room * pull * cell.share
            all_pulls += pull
        for c in range(row.start, row.stop):
            net.values[c].fall += row.room * all_pulls * net.cells[c].share


@lean_helper
def _pass_up(net: Network, n_values: int, step: float, deviation_step: float) -> None:
    """Evaluate the planes, and move each choice a step toward the plane that is the lower."""
    values = net.values
    for k in range(n_values - 1, -1, -1):
        value = values[net.listed_values[k]]
        width = value.up + value.down
        if value.start == value.stop or not width > 0:
            continue
        negative, linear, planes = int(_slope(value) < 0), 0.0, 0.0
        for p in range(value.start, value.stop):
            x, y = values[net.factors[p, 0]], values[net.factors[p, 1]]
            moved, span = x.rise - x.fall, x.up + x.down
            linear += moved * y.anchor + (y.rise - y.fall) * x.anchor
            for part in range(2):
                now, most = (y.fall, y.down) if part else (y.rise, y.up)
                for sign in range(2):
                    high, slack = (x.down, x.up - moved) if sign else (x.up, x.down + moved)
                    choice, change = net.choices[p, part, sign], most * slack - span * now
                    net.choices[p, part, sign] += step * ((change < 0) - choice)
                    if sign == part ^ negative:
                        planes += high * now + choice * change
        new = value.scale * (linear - planes if negative else linear + planes)
        old = value.rise - value.fall
        deviation = old + deviation_step * (new - old) if deviation_step < 1 else new
        value.rise = value.up * (value.down + deviation) / width
        value.fall = value.down * (value.up - deviation) / width
