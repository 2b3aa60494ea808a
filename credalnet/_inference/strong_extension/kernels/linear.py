"""A lower bound on the log ratio of two likelihoods that is linear in every row.

A cell of a message is ``sum(p[x] * f[x])``, where p is a member of a row and f is the cell's fibre.
Its logarithm lies within a known distance of ``sum(w[x] * log(f[x]))``, for weights w that sum to
one. That distance depends on p, and is of second order in the ranges of the fibre's ratios, which
`kernels.ratios` has bounded. A common scale of the fibre does not change it.

A pass back from the result replaces each cell by such a sum. A cell's *coefficient* is then about
its posterior probability on one side minus that on the other, so the two sides cancel wherever
the target has little influence. At the end only a term for each row is left, in which all the
row's uses agree.

The weights are the slopes at a *reference* member. Any reference gives a valid bound.
"""

from typing import Any, NamedTuple

import numpy as np

from credalnet._compiled import lean_helper, lean_kernel, merged
from credalnet._types import Floats

from .program import HIGH, INPUTS, LOW, OUTPUT, ROW, Program, place
from .rows import AT, BETWEEN, BLOCK, LISTED, SIZE, SLOT, START, STOP, choose

AT_REFERENCE, LEAST, MOST, LOG_LEAST, LOG_MOST, WEIGHT = range(6)
"""The lines of `Linearization.fibre`: its value at the reference, a box around it, and w."""

TERM, RAISED_TERM, POINT, RAISED_POINT, N_LINES = range(6, 11)
"""Its scratch lines, for a state at its least probability and with all the slack of its row."""


class Linearization(NamedTuple):
    """The arrays that the kernels work on, besides those of a `Program`."""

    reference: Floats  # a member, at each row's SLOT
    slopes: Floats  # the bound's derivative by each probability, laid out alike
    likelihoods: Floats  # each cell's value at the reference, at the place of its `HIGH`
    coefficients: Floats  # laid out like the likelihoods
    fibre: Floats  # (N_LINES, n_states)
    ratios: Floats  # (n_states, n_states): the most that one state of a fibre is, over another


@lean_helper
def _evaluate_reference(p: Program, lin: Linearization) -> None:
    """Move the reference into each row's box, and compute its messages up to scale."""
    for row in range(len(p.rows)):
        at, k, own = p.rows[row, AT], p.rows[row, SIZE], lin.reference[p.rows[row, SLOT] :]
        missing, room = p.points[at + 2 * k], 1e-300
        for x in range(k):
            own[x] = min(max(own[x], p.points[at + x]), p.points[at + x] + p.points[at + k + x])
            missing, room = missing - own[x] + p.points[at + x], room + p.points[at + k + x]
        for x in range(k if k > 1 and missing > 0 else 0):
            own[x] += missing * p.points[at + k + x] / room
    for s in range(len(p.steps) - 1):
        step, largest = p.steps[s], 1e-300
        for cell in range(step.n_cells):
            slot, total = p.rows[place(p, step, cell, ROW), SLOT], 0.0
            for x in range(step.n_states):
                term = lin.reference[slot + x]
                for i in range(step.n_inputs):
                    term *= lin.likelihoods[place(p, step, cell, INPUTS + i) + x * step.strides[i]]
                total += term
            lin.likelihoods[place(p, step, cell, OUTPUT)], largest = total, max(largest, total)
        for at in range(step.start, step.stop, step.width):
            lin.likelihoods[at], lin.coefficients[at] = lin.likelihoods[at] / largest + 1e-50, 0.0


@merged
def _gather(p: Program, lin: Linearization, step: Any, cell: int) -> None:
    """Multiply the inputs' values at the reference along a cell's fibre, and their ratios."""
    for x in range(step.n_states):
        lin.fibre[AT_REFERENCE, x] = 1.0
        for y in range(step.n_states):
            lin.ratios[x, y] = 1.0
    for i in range(step.n_inputs):
        first, stride = place(p, step, cell, INPUTS + i), step.strides[i]
        for y in range(step.n_states):
            at = first + y * stride
            lin.fibre[AT_REFERENCE, y] *= lin.likelihoods[at]
            for x in range(step.n_states):
                # A ratio that was kept from a wider branch may be the looser of the two.
                most = p.values[first + x * stride + HIGH] / p.values[at + LOW]
                if step.columns[i] >= 0:
                    most = min(most, p.values[at + step.columns[i] + x])
                lin.ratios[x, y] *= 1.0 if x == y else most


@merged
def _enclose(p: Program, lin: Linearization, row: int) -> int:
    """Find a box that holds some multiple of the fibre. Returns its likeliest state, or -1.

    A box does so if ``most[x] / least[y]`` is at least the ratio of x to y, for every two states.
    The states are placed one by one. The first, the *anchor*, takes a share of the ranges that
    falls with its probability, because that makes the second-order error least.
    """
    fibre, ratios, k, at = lin.fibre, lin.ratios, p.rows[row, SIZE], p.rows[row, AT]
    reference, anchor, share = lin.reference[p.rows[row, SLOT] :], -1, -1.0
    for y in range(k):
        total = 0.0
        for x in range(k):
            if p.points[at + x] + p.points[at + k + x] > 0:
                total += (reference[x] + 0.01 * p.points[at + k + x]) * ratios[x, y]
        if total < np.inf and reference[y] / total > share:
            anchor, share = y, reference[y] / total
    if anchor < 0:
        return -1
    total, spread = 1e-300, 0.0
    for x in range(k):
        mass = reference[x] * fibre[AT_REFERENCE, x]
        total += mass
        spread += mass * (2 - 4 / (1 + max(ratios[x, anchor] * ratios[anchor, x], 1.0)))
    fibre[LEAST, anchor], fibre[MOST, anchor] = 1.0, 1 + 0.7 * spread / total
    for x in range(k):
        if x == anchor:
            continue
        least, most = fibre[MOST, anchor] / ratios[anchor, x], ratios[x, anchor]
        if p.points[at + x] + p.points[at + k + x] == 0:
            least = most = 0.0
        for y in range(x if most > 0 else 0):
            if y != anchor and fibre[MOST, y] > 0:
                up = min(ratios[x, y], ratios[x, anchor] * ratios[anchor, y])
                down = min(ratios[y, x], ratios[y, anchor] * ratios[anchor, x])
                least = min(least, fibre[MOST, y] / down)
                most = max(most, up * fibre[LEAST, y]) if fibre[LEAST, y] > 0 else most
        fibre[LEAST, x], fibre[MOST, x] = min(least, most), max(least, most)
    return anchor


@merged
def _weigh(lin: Linearization, slot: int, k: int, anchor: int, tangent: bool) -> float:
    """Set the weights of a tangent at the reference, or of a chord across the box.

    Returns the cell's value where it has those slopes. A state that may be zero gets no weight.
    """
    fibre, total, centre = lin.fibre, 0.0, 0.0
    for x in range(k):
        mass = lin.reference[slot + x] * fibre[AT_REFERENCE, x]
        total += mass
        centre += lin.reference[slot + x] * (fibre[LEAST, x] + fibre[MOST, x]) / 2
    scale, total = centre / (total + 1e-300), 0.0
    for x in range(k):
        least, most = fibre[LEAST, x], fibre[MOST, x]
        fibre[LOG_LEAST, x] = fibre[LOG_MOST, x] = 0.0
        point = least if tangent else most
        if least > 0:
            fibre[LOG_LEAST, x], fibre[LOG_MOST, x] = np.log(least), np.log(most)
            if tangent:
                point = min(max(scale * fibre[AT_REFERENCE, x], least), most)
            elif most > 1.000001 * least:
                point = (most - least) / (fibre[LOG_MOST, x] - fibre[LOG_LEAST, x])
        fibre[WEIGHT, x] = lin.reference[slot + x] * point if least > 0 else 0.0
        total += lin.reference[slot + x] * point
    rest = 1.0
    for x in range(k):
        fibre[WEIGHT, x] = 0.0 if x == anchor else fibre[WEIGHT, x] / total
        rest -= fibre[WEIGHT, x]
    fibre[WEIGHT, anchor] = rest
    return total


@merged
def _excess(fibre: Floats, x: int, probability: float) -> float:
    """The most that ``probability * f[x] - w[x] * log(f[x])`` is in the box. It is convex."""
    return max(
        probability * fibre[LEAST, x] - fibre[WEIGHT, x] * fibre[LOG_LEAST, x],
        probability * fibre[MOST, x] - fibre[WEIGHT, x] * fibre[LOG_MOST, x],
    )


@merged
def _from_above(p: Program, lin: Linearization, row: int, value: float, factor: float) -> float:
    """Add a multiple of an upper bound on a cell's distance to the slopes; return its constant.

    The logarithm lies below its tangent at `value`, which leaves a separate term for each state.
    """
    k, at, constant = p.rows[row, SIZE], p.rows[row, AT], np.log(value) - 1
    for x in range(k):
        lower, room = p.points[at + x], p.points[at + k + x]
        term = _excess(lin.fibre, x, lower / value)
        constant += term
        if room > 0:
            rise = _excess(lin.fibre, x, (lower + room) / value) - term
            lin.slopes[p.rows[row, SLOT] + x] += factor * rise / room
    return factor * constant


@merged
def _from_below(p: Program, lin: Linearization, row: int, value: float, factor: float) -> float:
    """Like `_from_above`, for a lower bound.

    The least distance is concave in the row's member, so it is interpolated between the corners
    that give all the slack to one state. At a corner it is convex in the fibre's logarithms, and
    so above its tangent at any point. The points taken are near its minimum.
    """
    fibre, k, at = lin.fibre, p.rows[row, SIZE], p.rows[row, AT]
    slack, first, origin, largest = p.points[at + 2 * k], 0.0, k, -1.0
    for x in range(k):
        # Slopes are measured from the likeliest state's corner, which rounding moves the least.
        if p.points[at + k + x] > 0 < slack and p.points[at + x] > largest:
            origin, largest = x, p.points[at + x]
        for raised in range(2):
            probability = p.points[at + x] + raised * slack
            wanted = fibre[WEIGHT, x] * value / (probability + 1e-300)
            point, logarithm = fibre[LEAST, x], fibre[LOG_LEAST, x]
            if wanted >= fibre[MOST, x] and point > 0:
                point, logarithm = fibre[MOST, x], fibre[LOG_MOST, x]
            elif wanted > point > 0:
                point, logarithm = wanted, np.log(wanted)
            fibre[TERM + raised, x], fibre[POINT + raised, x] = probability * point, logarithm
    for turn in range(-1, k):
        corner = origin if turn < 0 else turn  # If the row has no room, no state is raised.
        if turn >= 0 and (turn == origin or not p.points[at + k + turn] > 0 < slack):
            continue
        total = 0.0
        for x in range(k):
            total += fibre[TERM + (x == corner), x]
        if not total > 0:
            return -np.inf
        distance = np.log(total)
        for x in range(k):
            point = fibre[POINT + (x == corner), x]
            slope = fibre[TERM + (x == corner), x] / total - fibre[WEIGHT, x]
            end = fibre[LOG_LEAST if slope > 0 else LOG_MOST, x]
            distance += slope * (end - point) - fibre[WEIGHT, x] * point
        if turn < 0:
            first = distance
        else:
            lin.slopes[p.rows[row, SLOT] + corner] += factor * (distance - first) / slack
    return factor * first


@merged
def _blame(
    p: Program, lin: Linearization, step: Any, cell: int, anchor: int, value: float, size: float
) -> None:
    """Blame the fibre's ratios to the anchor, as far as their ranges move the posterior."""
    row = place(p, step, cell, ROW)
    k, box = step.n_states, p.points[p.rows[row, AT] :]
    for x in range(k):
        least, most = lin.ratios[anchor, x], lin.ratios[x, anchor]
        if x == anchor or lin.fibre[MOST, x] == 0:
            continue
        odds = (lin.reference[p.rows[row, SLOT] + x] + 0.2 * box[k + x]) / value
        amount = size * (1 / (1 + odds / least) - 1 / (1 + odds * most)) / 4
        for i in range(step.n_inputs):
            first = place(p, step, cell, INPUTS + i)
            for top, bottom in ((x, anchor), (anchor, x)):
                below = first + bottom * step.strides[i]
                if step.columns[i] >= 0:
                    p.blame[below + step.columns[i] + top] += amount
                else:
                    p.blame[first + top * step.strides[i] + HIGH] += amount
                    p.blame[below + LOW] += amount


@lean_helper
def _substitute(p: Program, lin: Linearization, step: Any) -> float:
    """Replace a step's cells by their fibres and their rows; return the constant that is left."""
    constant, k = 0.0, step.n_states
    for cell in range(step.n_cells):
        factor = lin.coefficients[place(p, step, cell, OUTPUT)]
        if factor == 0:
            continue
        row = place(p, step, cell, ROW)
        if k == 1:  # A product, or a finding, whose logarithm matters only at its two ends.
            lower, room = p.points[p.rows[row, AT]], p.points[p.rows[row, AT] + 1]
            lin.fibre[WEIGHT, 0] = 1.0
            constant += factor * np.log(lower)
            if room > 0:
                lin.slopes[p.rows[row, SLOT]] += factor * np.log1p(room / lower) / room
        else:
            _gather(p, lin, step, cell)
            anchor = _enclose(p, lin, row)
            if anchor < 0:
                return -np.inf
            value = _weigh(lin, p.rows[row, SLOT], k, anchor, factor > 0)
            if factor > 0:
                constant += _from_below(p, lin, row, value, factor)
            else:
                constant += _from_above(p, lin, row, value, factor)
            _blame(p, lin, step, cell, anchor, value, abs(factor))
        for i in range(step.n_inputs):
            for x in range(k):
                at = place(p, step, cell, INPUTS + i) + x * step.strides[i]
                lin.coefficients[at] += factor * lin.fibre[WEIGHT, x]
    return constant


@merged
def _cost(p: Program, lin: Linearization, row: int, member: Floats) -> float:
    """What one member of a row adds to the bound."""
    cost = 0.0
    for x in range(p.rows[row, SIZE]):
        cost += lin.slopes[p.rows[row, SLOT] + x] * (member[x] - p.points[p.rows[row, AT] + x])
    return cost


@lean_kernel
def linear_bound(p: Program, lin: Linearization, rate: float) -> float:
    """A bound below the log ratio of the two states of the variable that is eliminated last.

    The program must blur nothing. Its blame is set to what a narrower ratio would gain, and the
    reference moves by `rate` towards the member at which the bound is least.
    """
    _evaluate_reference(p, lin)
    lin.slopes.fill(0.0)
    p.blame.fill(0.0)
    last, bound, size = p.steps[len(p.steps) - 1], 0.0, 1.0
    for i in range(last.n_inputs):
        at = place(p, last, 0, INPUTS + i)
        lin.coefficients[at], lin.coefficients[at + last.strides[i]] = 1.0, -1.0
    for s in range(len(p.steps) - 2, -1, -1):
        constant = _substitute(p, lin, p.steps[s])
        bound, size = bound + constant, size + abs(constant)
        if not size < np.inf:
            return -np.inf
    best = lin.fibre[TERM]
    for row in range(len(p.rows)):
        slot = p.rows[row, SLOT]
        choose(p.rows, p.points, row, lin.slopes[slot:], np.int64(1), best)
        cost = _cost(p, lin, row, best)
        bound, size = bound + cost, size + abs(cost)
        for x in range(p.rows[row, SIZE]):
            lin.reference[slot + x] += rate * (best[x] - lin.reference[slot + x])
    return bound - 1e-13 * size if size < np.inf else -np.inf


@lean_kernel
def exclude_costly(p: Program, lin: Linearization, allowance: float) -> bool:
    """Remove the vertices that cost over `allowance` more than their row's best. True if any did.

    A listed vertex is overwritten by the best one. Of the boxes, only those are narrowed whose
    vertices give all the slack to one state.
    """
    best, narrowed = lin.fibre[TERM], False
    for row in range(len(p.rows)):
        k, points, slopes = p.rows[row, SIZE], p.points[p.rows[row, AT] :], lin.slopes
        slot, slack, changed = p.rows[row, SLOT], points[2 * k], False
        choose(p.rows, p.points, row, slopes[slot:], np.int64(1), best)
        limit = _cost(p, lin, row, best) + allowance
        if p.rows[row, BETWEEN] == LISTED:
            vertices = range(p.rows[row, START] * k, p.rows[row, STOP] * k, k)
            for vertex in vertices:
                if _cost(p, lin, row, points[vertex:]) > limit:
                    changed = True
                    for x in range(k):
                        points[vertex + x] = best[x]
            for x in range(k if changed else 0):
                least = most = best[x]
                for vertex in vertices:
                    least, most = min(least, points[vertex + x]), max(most, points[vertex + x])
                points[x], points[k + x] = least, most - least
                points[2 * k + x] = 0.0
            for vertex in vertices if changed else range(0):
                slack = 0.0
                for x in range(k):
                    slack += points[vertex + x] - points[x]
                for x in range(k):
                    points[2 * k + x] = max(points[2 * k + x], slack)
        else:
            simple = True
            for x in range(k):
                simple &= points[k + x] == 0 or points[k + x] >= slack
            n_left = 0
            for x in range(k if simple else 0):
                if points[k + x] > 0 and slopes[slot + x] * slack > limit:
                    points[k + x], changed = 0.0, True
                n_left += points[k + x] > 0
            for x in range(k if changed and n_left == 1 else 0):
                points[x], points[k + x], points[2 * k + x] = best[x], 0.0, 0.0
        p.stale[p.rows[row, BLOCK]] |= changed
        narrowed |= changed
    return narrowed
