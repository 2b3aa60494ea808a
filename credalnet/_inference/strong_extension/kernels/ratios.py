"""Variable elimination that bounds ratios of likelihoods, and so ignores their common scale.

A *message* is the likelihood of the evidence below some variables. For each of its cells it keeps
the absolute bounds `HIGH` and `LOW` and, for each variable and each other state of it, an upper
bound on the cell that has that state instead, divided by this one. A row that both cells read is
one row, so it moves their ratio only as far as the variable still has an influence on it.

A message that depends on the targets also has, as `MEAN`, an upper bound on the expectation of the
gamble given the cell and that evidence.

A *step* multiplies up to `MAX_INPUTS` messages and takes their expectation over one variable. The
cells that it adds up are a *fibre*. Divided by its value at one state, the *pivot*, a fibre lies in
a box, and each new ratio is the greatest value of a linear fraction over that box.

Narrowing a row leaves every bound valid, so only those that matter are computed again.
"""

from typing import Any

import numpy as np

from credalnet._compiled import lean_helper, lean_kernel, merged
from credalnet._types import Floats

from .fractions import (
    ABOVE_0,
    ABOVE_1,
    BELOW_0,
    BELOW_1,
    BOX_HIGH,
    BOX_LOW,
    CAP,
    COST,
    GAIN,
    OTHER_COST,
    ROW_ABOVE,
    ROW_BELOW,
    greatest,
    term,
)
from .program import (
    ABOVE_AT,
    ABSOLUTE,
    BELOW_AT,
    BLURRED,
    HIGH,
    INPUTS,
    KEPT,
    LIVE,
    LOW,
    MEAN,
    NARROWEST,
    NARROWEST_PIVOT,
    NO_COLUMN,
    OPEN,
    PIVOT,
    ROW,
    SOURCE,
    Program,
    place,
)
from .rows import AT, SIZE, SLOT, choose
from .splits import best_to_split

# Bounds are rounded outwards to this range, so that products of `MAX_INPUTS` of them are finite.
_TINY, _HUGE = 1e-50, 1e50


@merged
def _along(step: Any, i: int, at: int, x: int, pivot: int) -> int:
    """Where input i, whose fibre begins at `at`, keeps the ratio of state x to the pivot."""
    return at + pivot * (step.strides[i] + step.jumps[i]) + step.columns[i] + x


@merged
def _box(values: Floats, step: Any, i: int, at: int, x: int, pivot: int) -> tuple[float, float]:
    """Bounds on one state of one input's fibre, divided by its value at the pivot."""
    if pivot == ABSOLUTE:
        return values[at + x * step.strides[i] + LOW], values[at + x * step.strides[i] + HIGH]
    if x == pivot:
        return 1.0, 1.0
    return 1 / values[_along(step, i, at, pivot, x)], values[_along(step, i, at, x, pivot)]


@merged
def _find_narrowest(p: Program, step: Any, row: int) -> None:
    """For each input, find the pivot whose box leaves the expectation the least range."""
    k, values, weights, box = step.n_states, p.values, p.terms[COST], p.points[p.rows[row, AT] :]
    for x in range(k):
        weights[x] = box[x] + box[k + x] + 1e-3
        for i in range(step.n_inputs):
            weights[x] *= values[p.inputs[BELOW_AT, i] + x * step.strides[i] + HIGH]
    for i in range(step.n_inputs):
        at, pivot, narrowest = p.inputs[BELOW_AT, i], ABSOLUTE, np.inf
        for candidate in range(ABSOLUTE, k if step.columns[i] >= 0 else ABSOLUTE):
            least = most = 0.0
            for x in range(k):
                low, high = _box(values, step, i, at, x, candidate)
                weight = weights[x] / values[at + x * step.strides[i] + HIGH]
                least, most = least + weight * low, most + weight * high
            if most < np.inf and most / least < narrowest:
                pivot, narrowest = candidate, most / least
        p.inputs[NARROWEST_PIVOT, i] = pivot


@merged
def _enclose(p: Program, step: Any, row: int, wanted: int, known: bool) -> None:
    """Put the lower fibre in a box, unless it is `known`.

    Each input is divided by the `wanted` pivot, if it keeps ratios along the fibre.
    """
    line = wanted - NARROWEST
    if wanted == NARROWEST and not known:
        _find_narrowest(p, step, row)
    for i in range(step.n_inputs):
        pivot = p.inputs[NARROWEST_PIVOT, i] if wanted == NARROWEST else wanted
        p.inputs[PIVOT, i] = pivot if step.columns[i] >= 0 else ABSOLUTE
    for x in range(step.n_states):
        if not known:
            least = most = 1.0
            for i in range(step.n_inputs):
                low, high = _box(p.values, step, i, p.inputs[BELOW_AT, i], x, p.inputs[PIVOT, i])
                least, most = least * low, most * high
            p.boxes[line, 0, x], p.boxes[line, 1, x] = least, most
        p.terms[BOX_LOW, x], p.terms[BOX_HIGH, x] = p.boxes[line, 0, x], p.boxes[line, 1, x]


@merged
def _gain(values: Floats, column: int, at: int, below_at: int) -> float:
    """The most that one cell of a message is, divided by a cell that differs in one variable."""
    if column >= 0:
        return values[below_at + column]
    same = at == below_at and column != BLURRED
    return 1.0 if same else values[at + HIGH] / values[below_at + LOW]


@merged
def _pose(p: Program, step: Any, is_mean: bool) -> None:
    """Bound the upper fibre by the lower one, which is in the box."""
    values, terms = p.values, p.terms
    for x in range(step.n_states):
        terms[GAIN, x], terms[CAP, x] = 1.0, np.inf if is_mean else 1.0
    for i in range(step.n_inputs):
        at, below_at, column = p.inputs[ABOVE_AT, i], p.inputs[BELOW_AT, i], p.inputs[SOURCE, i]
        stride, pivot = step.strides[i], ABSOLUTE if is_mean else p.inputs[PIVOT, i]
        scale = across = 1.0
        if pivot != ABSOLUTE:
            scale = 1 / values[below_at + pivot * stride + LOW]
            across = _gain(values, column, at + pivot * stride, below_at + pivot * stride)
        for x in range(step.n_states):
            terms[GAIN, x] *= _gain(values, column, at + x * stride, below_at + x * stride)
            cap = values[at + x * stride + HIGH] * scale
            if pivot != ABSOLUTE:
                # The pivot is also reached by going along the upper fibre first, and then across.
                along = 1.0 if x == pivot else values[_along(step, i, at, x, pivot)]
                cap = min(cap, along * across)
            terms[CAP, x] *= cap


@merged
def _blame_row(p: Program, row: int, weight: float, slopes: int, chosen: int) -> None:
    slot, used = p.rows[row, SLOT], 0.0
    for x in range(p.rows[row, SIZE]):
        p.gradient[slot + x] += weight * p.terms[slopes, x]
        used += weight * p.terms[slopes, x] * p.terms[chosen, x]
    p.regrets[row] += used


@merged
def _blame_gain(blame: Floats, column: int, at: int, below_at: int, amount: float) -> None:
    if column >= 0:
        blame[below_at + column] += amount
    elif at != below_at or column == BLURRED:
        blame[at + HIGH] += amount
        blame[below_at + LOW] += amount


@merged
def _total_below(terms: Floats, k: int, ratio: float) -> float:
    """The denominator of the fraction just found, as the blame is going to break its ties."""
    total = 0.0
    for x in range(k):
        total += term(terms, x, terms[ROW_ABOVE, x], terms[ROW_BELOW, x], ratio)[1]
    return total


@merged
def _blame_rows(
    p: Program, row: int, other: int, ratio: float, total: float, weight: float
) -> None:
    """Record the slopes by its two rows of a fraction whose denominator is `total`.

    They are secants, because a denominator that is nearly zero has a tangent of any steepness.
    """
    terms, k, at = p.terms, p.rows[other, SIZE], p.rows[other, AT]
    for x in range(k):
        above, below = terms[COST, x], terms[OTHER_COST, x]
        rise = p.points[at + x] + p.points[at + k + x] - terms[ROW_BELOW, x]
        flatter = total / (total + rise * below)
        terms[COST, x] = above * flatter if row == other else above
        terms[OTHER_COST, x] = -ratio * below * flatter
    _blame_row(p, row, weight, COST, ROW_ABOVE)
    _blame_row(p, other, weight, OTHER_COST, ROW_BELOW)


@merged
def _blame_inputs(
    p: Program, step: Any, is_mean: bool, ratio: float, total: float, weight: float
) -> None:
    """Pass on the blame for the fraction just found, given the derivative by its numerator.

    What its two rows multiply is left in the lines `COST` and `OTHER_COST`.
    """
    terms, values, blame = p.terms, p.values, p.blame
    for x in range(step.n_states):
        upper, lower, gain = terms[ROW_ABOVE, x], terms[ROW_BELOW, x], terms[GAIN, x]
        rise = upper * (terms[ABOVE_1, x] - terms[ABOVE_0, x])
        up = int(rise > ratio * lower * (terms[BELOW_1, x] - terms[BELOW_0, x]))
        above, below = terms[ABOVE_0 + up, x], terms[BELOW_0 + up, x]
        terms[COST, x], terms[OTHER_COST, x] = above, below
        on_gain, on_cap, on_box = upper * above, 0.0, abs(upper * gain - ratio * lower)
        if is_mean:
            on_gain = upper * below
        elif above != gain * below:
            on_gain, on_cap, on_box = 0.0, upper * above, ratio * lower
        elif up and below < terms[BOX_HIGH, x]:
            on_gain, on_cap, on_box = ratio * lower * below, on_box * below, 0.0
        for i in range(step.n_inputs):
            at, below_at, column = p.inputs[ABOVE_AT, i], p.inputs[BELOW_AT, i], p.inputs[SOURCE, i]
            own, pivot = x * step.strides[i], p.inputs[PIVOT, i]
            _blame_gain(blame, column, at + own, below_at + own, weight * on_gain)
            if pivot == ABSOLUTE:
                blame[at + own + HIGH] += weight * on_cap
                end = below_at + own + (HIGH if up else LOW)
                blame[end] += weight * on_box * min(terms[BOX_HIGH, x], total / (lower + 1e-300))
                continue
            if x != pivot:
                top, bottom = (x, pivot) if up else (pivot, x)
                blame[_along(step, i, below_at, top, bottom)] += weight * on_box * below
            if on_cap == 0:
                continue
            base = pivot * step.strides[i]
            along = 1.0 if x == pivot else values[_along(step, i, at, x, pivot)]
            across = _gain(values, column, at + base, below_at + base)
            if values[at + own + HIGH] < along * across * values[below_at + base + LOW]:
                _blame_gain(blame, NO_COLUMN, at + own, below_at + base, weight * on_cap)
            else:
                _blame_gain(blame, column, at + base, below_at + base, weight * on_cap)
                blame[_along(step, i, at, x, pivot)] += weight * on_cap * (x != pivot)


@merged
def _absolute(p: Program, step: Any, cell: int, end: int, blame: float) -> float:
    """A cell's `HIGH` or `LOW`, before it is scaled. Any blame for it is passed on."""
    row, terms = place(p, step, cell, ROW), p.terms
    for x in range(step.n_states):
        terms[COST, x] = terms[OTHER_COST, x] = 1.0
        for i in range(step.n_inputs):
            at = place(p, step, cell, INPUTS + i) + x * step.strides[i]
            terms[COST, x] *= p.values[at + end]
            terms[OTHER_COST, x] *= p.values[at + HIGH]
    sign, total, high = -1 if end == HIGH else 1, 0.0, 1e-300
    choose(p.rows, p.points, row, terms[COST], sign, terms[ROW_ABOVE])
    for x in range(step.n_states):
        total += terms[ROW_ABOVE, x] * terms[COST, x]
        share = p.points[p.rows[row, AT] + x] + p.points[p.rows[row, AT] + step.n_states + x]
        high += share * terms[OTHER_COST, x]
    if blame > 0:
        _blame_row(p, row, -sign * blame / high, COST, ROW_ABOVE)
        for i in range(step.n_inputs):
            for x in range(step.n_states):
                at = place(p, step, cell, INPUTS + i) + x * step.strides[i]
                p.blame[at + end] += blame / high * terms[ROW_ABOVE, x] * terms[OTHER_COST, x]
    return total


@merged
def _ratio(
    p: Program, step: Any, cell: int, j: int, out: int, blame: float, known: int
) -> tuple[float, int]:
    """Column j of a cell, whose place is `out`. Any blame for it is passed on.

    `known` has a bit for each box around the cell's fibre that has been found, and is returned too.
    """
    axis, is_mean = p.axes[p.axis_of[step.first_column + j - MEAN]], j == MEAN
    state = j - axis.column
    base = np.int64(np.uint32(cell) // np.uint32(max(axis.stride, 1)) % np.uint32(axis.n_states))
    if axis.jump or not axis.stride:
        if axis.stride and base != state // axis.n_states:
            return -np.inf, known
        base, state = divmod(state, axis.n_states)
    if state == base and not is_mean:
        return 1.0, known
    above = cell + (state - base) * axis.stride
    row, other = place(p, step, above, ROW), place(p, step, cell, ROW)
    for i in range(step.n_inputs):
        source = axis.columns[i]
        p.inputs[SOURCE, i] = source + base * axis.jumps[i] + state if source >= 0 else source
        p.inputs[ABOVE_AT, i] = place(p, step, above, INPUTS + i)
        p.inputs[BELOW_AT, i] = place(p, step, cell, INPUTS + i)
    first = last = p.pivots[out] + 0
    if p.status[out] == OPEN and blame == 0:
        first, last = step.n_pivots - 1, NARROWEST if step.n_inputs > 1 else ABSOLUTE
    # The last value is a good guess. After it, the first step shows if a pivot can do better.
    best, enough, guess = np.inf, -np.inf if blame > 0 else np.inf, p.values[out]
    for pivot in range(first, last - 1, -1):
        bit = 1 << (pivot - NARROWEST)
        _enclose(p, step, other, pivot, known & bit != 0)
        known |= bit
        _pose(p, step, is_mean)
        ratio, below = greatest(p.terms, p.rows, p.points, row, other, guess, enough)
        if ratio < enough:
            best, enough, guess, p.pivots[out] = ratio, ratio - 1e-11 * abs(ratio), ratio, pivot
        elif blame > 0 and below > 0 and (is_mean or ratio > 0):
            below = max(below, _total_below(p.terms, step.n_states, ratio))
            weight = blame / below / (1.0 if is_mean else ratio)
            _blame_inputs(p, step, is_mean, ratio, below, weight)
            _blame_rows(p, row, other, ratio, below, weight)
    return best, known


@merged
def _rounded(value: float, column: int, scale: float) -> float:
    """A value as it is kept: absolute bounds scaled, and all of them within range."""
    if column == LOW:
        return value / scale if value / scale > _TINY else 0.0
    if column == HIGH:
        return max(value / scale, _TINY)
    if column == MEAN:
        return value + _TINY
    return max(value, _TINY) if value < _HUGE else np.inf


@merged
def _has_work(p: Program, at: int, width: int, backward: bool, negligible: float) -> bool:
    """Whether a cell has a value to visit. Most have none, and these loops are vectorised."""
    found = False
    if backward:
        for j in range(width):
            found |= p.blame[np.uint64(at + j)] > negligible
    else:
        for j in range(width):
            found |= p.status[np.uint64(at + j)] != KEPT
    return found


@lean_helper
def _run(p: Program, s: int, first: int, last: int, backward: bool, negligible: float) -> None:
    """Compute the values of some cells that are not kept, or pass on the blame for them.

    Cells that are blurred into one give it the worst of their values, and share its blame equally.
    """
    step, scale, status, blames = p.steps[s], p.scales[s], p.status, p.blame
    width, merges, start = step.width, step.merges, step.start
    for kept_cell in range(first, last):
        known, at = 0, start + kept_cell * width
        for j in range(width if _has_work(p, at, width, backward, negligible) else 0):
            out, blame = np.uint64(at + j), 0.0
            if backward:
                if not blames[out] > negligible:
                    continue
                blame = blames[out] / merges
            elif status[out] == KEPT:
                continue
            if j == MEAN and p.axes[p.axis_of[step.first_column]].n_states == 0:
                continue
            worst = np.inf if j == LOW else -np.inf
            for cell in range(kept_cell * merges, (kept_cell + 1) * merges):
                if j <= LOW:
                    value = _absolute(p, step, cell, j, blame)
                else:
                    value, known = _ratio(p, step, cell, j, at + j, blame, known * (merges == 1))
                worst = min(worst, value) if j == LOW else max(worst, value)
            if not backward:
                p.values[out] = _rounded(worst, j, scale) if scale or j > LOW else worst
                status[out] = LIVE


@lean_kernel
def compute_cells(p: Program, s: int, first: int, last: int) -> None:
    """Compute some cells of a step. Threads that have scratch space of their own may share one."""
    _run(p, s, first, last, np.bool_(False), 0.0)


@lean_kernel
def eliminate(p: Program, budget: int, n_steps: int) -> bool:
    """Compute about `budget` numbers of the first steps that are stale. True if none is left."""
    for s in range(n_steps):
        step = p.steps[s]
        if not p.stale[s]:
            continue
        n_cells, each = step.n_cells // step.merges, step.merges * step.n_states * step.width
        first = p.n_done[0]
        last = min(first + max(budget, 0) // each + 1, n_cells)
        _run(p, s, first, last, np.bool_(False), 0.0)
        budget, p.n_done[0] = budget - (last - first) * each, last % n_cells
        if last < n_cells:
            return False
        if p.scales[s] == 0:  # The first pass scales the absolute bounds to at most one.
            for at in range(step.start, step.stop, step.width):
                p.scales[s] = max(p.scales[s], p.values[at + HIGH], 1e-200)
            for at in range(step.start, step.stop, step.width):
                for end in range(MEAN):
                    p.values[at + end] = _rounded(p.values[at + end], end, p.scales[s])
        p.stale[step.consumer], p.stale[s] = True, False
    return True


@lean_kernel
def worst_row(p: Program, result: int, negligible: float, slopes: Floats) -> int:
    """The row whose disagreeing uses are best parted, for the value at `result`; -1 if all agree.

    `slopes` tells how the bound depends on the rows. It may be the `gradient` that this fills.

    If `result` is negative, the caller has laid the blame. Blame that is `negligible` is not passed
    on. All this only guides the search, so its derivatives need not be exact.
    """
    p.gradient.fill(0.0)
    p.regrets.fill(0.0)
    if result >= 0:
        p.blame.fill(0.0)
        p.blame[result] = 1.0
    for s in range(len(p.steps) - 1, -1, -1):
        n_cells = p.steps[s].n_cells // p.steps[s].merges
        _run(p, s, np.int64(0), n_cells, np.bool_(True), negligible)
    return best_to_split(p.rows, p.points, p.gradient, slopes, p.regrets, p.scratch)
