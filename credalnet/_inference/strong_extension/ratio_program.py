"""Lays out the steps that `kernels.ratios` computes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._graph.elimination import n_cells, projection, spread
from credalnet._types import Bools, Ints

from ..query import Deadline
from .clock import OutOfTimeError, in_time
from .crew import Crew
from .factors import CredalFactor, Factorization
from .influence import DECISIVE, Influence, combined, influence_on, most_needed_first
from .kernels import program as layout
from .kernels import ratios as kernel
from .kernels.fractions import N_LINES
from .kernels.rows import AT, BETWEEN, BLOCK, LISTED, SIZE, SLOT, START, STOP, UNDECIDED
from .plan import Plan
from .rows import LOWER, ROOM, SLACK, RowArrays

_MAX_VALUES = 2**24
_MAX_STEP = 2**23
"""The limits on the numbers in a program, and in one of its steps."""

_SECONDS_PER_NUMBER = 6e-8
"""About what a number of a step takes, until a few goals have their first bounds."""

_MAX_PIVOTS = 32
_NUMBERS_PER_CALL, _NUMBERS_PER_TASK = 500_000, 20_000


@dataclass(frozen=True)
class _Message:
    """Where a message is kept.

    Attributes
    ----------
    scope : tuple of int
        The variables that select one of its cells.
    blurred : tuple of int
        Variables that it depends on too, but whose states share a cell: the bounds hold for all.
    columns : dict
        The column and the jump of each variable's ratios. Empty if it keeps none.
    influence : Influence
        About how much each variable moves it.
    """

    scope: tuple[int, ...]
    blurred: tuple[int, ...]
    columns: dict[int, tuple[int, int]]
    start: int
    width: int
    step: int
    signed: bool
    has_evidence: bool
    influence: Influence

    def column(self, v: int | None) -> tuple[int, int]:
        """The column for the ratios of a variable, and its jump."""
        if v is not None and v in self.columns:
            return self.columns[v]
        return layout.BLURRED if self.has_evidence and v in self.blurred else layout.NO_COLUMN, 0


class RatioProgram:
    """The ratio bound of a product of tables, along a causal plan.

    A step blurs the variables whose influence is below `faint`. If it would still have more than
    `widest` cells, it also blurs those that have least influence and are eliminated last. A
    step of more than `widest_with_ratios` cells keeps only absolute bounds, and later steps begin
    their ratios from those. A `crew` shares the first computation of its values. `TooLargeError` is
    raised if they do not fit in memory, or if using them would take more than some `seconds`.

    Attributes
    ----------
    cramped : bool
        Whether any step blurs a variable, or drops its ratios, for lack of room.
    result : int
        The place in the values of the final `MEAN`.
    gamble : slice
        The places of the gamble's values.
    means : ndarray
        The places of every `MEAN` that depends on them.
    template : Program
        It holds the bounds for whole rows, which every branch starts from. The tables' points come
        first and in the product's order, so they have the same places whatever the plan.
    step_at : ndarray
        The step that reads each of those points.
    """

    def __init__(
        self,
        product: Factorization,
        order: Plan,
        widest: int,
        deadline: Deadline,
        *,
        faint: float = 0.0,
        widest_with_ratios: float = math.inf,
        crew: Crew | None = None,
        seconds: float = math.inf,
    ) -> None:
        self._product, self._sizes, self.cramped = product, product.sizes, False
        self._widest, self._faint, self._widest_with_ratios = widest, faint, widest_with_ratios
        self._numbers_left = seconds / _SECONDS_PER_NUMBER
        self._position = {v: i for i, v in enumerate(order.order)}
        self._steps: list[tuple[object, ...]] = []
        self._axes: list[tuple[object, ...]] = []
        self._axis_of: list[int] = []
        self._places: list[Ints] = []
        self._consumers: dict[int, int] = {}
        self._row_sets: list[RowArrays] = []
        self._step_of: dict[int, int] = {}
        self._means: list[Ints] = []
        self._n_places = self._n_rows = self._n_slots = 0
        self._n_values = layout.RATIOS * n_cells(product.targets, self._sizes)
        self.gamble = slice(layout.MEAN, self._n_values, layout.RATIOS)

        buckets: list[list[_Message]] = [[] for _ in range(len(order.order) + 1)]

        def file(message: _Message) -> None:
            variables = message.scope + message.blurred
            buckets[min([self._position[v] for v in variables], default=-1)].append(message)

        decisive = dict.fromkeys(product.targets, DECISIVE)
        file(_Message(product.targets, (), {}, 0, layout.RATIOS, -1, True, False, decisive))
        own = {table.child: table for table in product.tables}
        for table in in_time(product.tables, deadline):
            if table.child is None:
                file(self._finding(table))
        for v, bucket in in_time(zip(order.order, buckets, strict=False), deadline):
            file(self._eliminate(v, own.get(v), bucket))
        self.result = next(m.start for m in buckets[-1] if m.signed) + layout.MEAN
        self.means, self.template = np.concatenate(self._means), self._finish()
        if crew is None:
            eliminate(self.template, deadline)
        else:
            _eliminate_together(self.template, deadline, crew)
        self.template.status[:] = layout.KEPT

    def workspace(self) -> layout.Program:
        """Arrays for one thread to compute in."""
        rest: list[Any]
        steps, axes, axis_of, places, rows, *rest = self.template._replace(blame=np.zeros(0))
        own = layout.Program(steps, axes, axis_of, places, rows, *(array.copy() for array in rest))
        return own._replace(blame=np.zeros(self._n_values))  # It takes no memory until it is used.

    def step_of(self, table: CredalFactor) -> int:
        """The step that reads a table's rows."""
        return self._step_of[id(table)]

    def _finding(self, table: CredalFactor) -> _Message:
        """The likelihood of an observed state. Each cell is a row of its own, with two values."""
        assert table.state_at is not None
        box = table.rows.boxes.swapaxes(1, 2)[table.row_at.ravel(), table.state_at.ravel()]
        ends = np.stack([box[:, LOWER], box[:, LOWER] + box[:, ROOM]], axis=1)
        self._step_of[id(table)] = len(self._steps)
        row_at = np.arange(len(ends))
        rows = RowArrays.of_points(ends[..., None])
        return self._step([], None, table.scope, table.scope, rows, row_at, influence_on(table))

    def _eliminate(self, v: int, table: CredalFactor | None, inputs: list[_Message]) -> _Message:
        parents = table.scope if table else ()
        others = {u for message in inputs for u in message.scope} - {v, *parents}
        scope, cells = parents, n_cells(parents, self._sizes) * self._sizes[v]
        felt = combined(message.influence for message in inputs)
        others = {u for u in others if felt[u] >= self._faint}
        for u in most_needed_first(others, felt, self._position, v):
            if cells * self._sizes[u] <= self._widest:
                scope, cells = (*scope, u), cells * self._sizes[u]
            else:
                self.cramped = True
        kept = {v, *scope}
        inputs = [m if kept.issuperset(m.scope) else self._merge([m], kept) for m in inputs]
        inputs.sort(key=lambda message: len(message.scope))
        while len(inputs) > layout.MAX_INPUTS:
            n = min(layout.MAX_INPUTS, len(inputs) - layout.MAX_INPUTS + 1)
            inputs = [*inputs[n:], self._merge(inputs[:n], kept)]
        if table is None:
            rows = RowArrays.of_points(np.ones((1, 1, self._sizes[v])))
            return self._step(inputs, v, scope, scope, rows, 0, {})
        self._step_of[id(table)] = len(self._steps)
        row_at = spread(table.row_at, parents, scope, self._sizes).ravel()
        through = {u: size * felt[v] for u, size in influence_on(table).items()}
        return self._step(inputs, v, scope, scope, table.rows, row_at, through)

    def _merge(self, inputs: list[_Message], kept: set[int]) -> _Message:
        """Multiply messages, and blur the variables that are not kept."""
        scope = tuple(dict.fromkeys(v for message in inputs for v in message.scope))
        result = tuple(v for v in scope if v in kept)
        scope = result + tuple(v for v in scope if v not in kept)
        one = RowArrays.of_points(np.ones((1, 1, 1)))
        return self._step(inputs, None, scope, result, one, 0, {})

    def _step(
        self,
        inputs: list[_Message],
        summed: int | None,
        scope: tuple[int, ...],
        result: tuple[int, ...],
        rows: RowArrays,
        row_at: Ints | int,
        influence: Influence,
    ) -> _Message:
        """Add a step that visits the cells of `scope`, and fills those of `result`, which leads it.

        `influence` is what the scope has through the rows, besides what it has on the inputs.
        """
        sizes, n_states = self._sizes, rows.centre.shape[1]
        variables = dict.fromkeys([*scope, *(v for m in inputs for v in m.scope + m.blurred)])
        blurred = tuple(v for v in variables if v != summed and v not in result)
        informed = any(message.has_evidence for message in inputs)
        keeps_ratios = informed and n_cells(scope, sizes) <= self._widest_with_ratios
        self.cramped |= informed and not keeps_ratios
        signed = any(message.signed for message in inputs)
        means = _padded([layout.MEAN if message.signed else layout.NO_COLUMN for message in inputs])
        first_column, columns, width = len(self._axis_of), {}, layout.RATIOS
        self._axis_of.append(len(self._axes))
        self._axes.append((int(signed), 0, layout.MEAN, 0, means, _padded([])))
        for v in result + blurred if keeps_ratios else ():
            columns[v] = width, 0 if v in result else sizes[v]
            n_columns = sizes[v] if v in result else sizes[v] ** 2
            width += n_columns
            self._axis_of += [len(self._axes)] * n_columns
            self._axes.append((sizes[v], self._stride(scope, v), *columns[v], *_columns(inputs, v)))
        start, step, cells = self._n_values, len(self._steps), n_cells(scope, sizes)
        self._n_values += width * n_cells(result, sizes)
        if self._n_values > _MAX_VALUES or cells * n_states * width > _MAX_STEP:
            raise TooLargeError("The ratio bound does not fit in memory.")
        self._numbers_left -= cells * n_states * width
        if self._numbers_left < 0:
            raise TooLargeError("The ratio bound does not fit in the time.")
        has_evidence = informed or (summed is None and not inputs)
        felt = combined([influence, *(message.influence for message in inputs)])
        felt.pop(-1 if summed is None else summed, None)
        output = _Message(result, blurred, columns, start, width, step, signed, has_evidence, felt)

        places = np.empty((cells, layout.INPUTS + len(inputs)), dtype=np.int32)
        places[:, layout.ROW] = self._n_rows + row_at
        for column, message in enumerate([output, *inputs], start=layout.OUTPUT):
            places[:, column] = message.start + message.width * self._cells(message, scope)
        strides = _padded([m.width * self._stride(m.scope, summed) for m in inputs])
        pivoted = any(summed in message.columns for message in inputs)
        n_pivots = min(n_states, _MAX_PIVOTS) if pivoted else 0
        self._steps.append((
            cells, n_states, len(inputs), n_pivots, self._n_places, first_column,
            start, self._n_values, width, cells // n_cells(result, sizes), step,
            strides, *_columns(inputs, summed),
        ))  # fmt: skip
        if signed:
            self._means.append(np.arange(start + layout.MEAN, self._n_values, width))
        self._consumers.update({message.step: step for message in inputs if message.step >= 0})
        self._places.append(places.ravel())
        self._row_sets.append(rows)
        self._n_places += places.size
        self._n_rows += len(rows.counts)
        self._n_slots += rows.centre.size
        return output

    def _stride(self, scope: tuple[int, ...], v: int | None) -> int:
        """How many cells of a scope lie between two states of a variable, or 0 if it has none."""
        return n_cells(scope[scope.index(v) + 1 :], self._sizes) if v in scope else 0

    def _cells(self, message: _Message, scope: tuple[int, ...]) -> Ints:
        """For each cell of a scope, the first cell of a message that agrees with it."""
        if all(v in scope for v in message.scope):
            return projection(scope, message.scope, self._sizes)
        shape = [self._sizes[v] for v in message.scope]
        index = tuple(slice(None) if v in scope else 0 for v in message.scope)
        cells = np.arange(math.prod(shape)).reshape(shape)[index]
        shared = tuple(v for v in message.scope if v in scope)
        return spread(np.asarray(cells), shared, scope, self._sizes).ravel()

    def _finish(self) -> layout.Program:
        steps = np.array(self._steps, dtype=layout.STEP)
        steps["consumer"][list(self._consumers)] = list(self._consumers.values())
        table, points = np.zeros((self._n_rows, BLOCK + 1), dtype=np.int64), []
        first = slot = 0
        for step, rows in enumerate(self._row_sets):
            own, n_states = table[first : first + len(rows.counts)], rows.centre.shape[1]
            mixture = _is_mixture(rows)
            boxed = rows.boxed | mixture
            boxes = rows.boxes.copy()
            boxes[mixture, ROOM] = boxes[mixture, SLACK] * (boxes[mixture, ROOM] > 0)
            lines = boxes if boxed.all() else np.concatenate([boxes, rows.points], axis=1)
            own[:, AT] = lines[0].size * np.arange(len(own))
            own[:, SLOT] = slot + n_states * np.arange(len(own))
            own[:, SIZE], own[:, START], own[:, STOP] = n_states, 3, 3 + rows.counts * ~boxed
            own[:, BETWEEN], own[:, BLOCK] = np.where(boxed, UNDECIDED, LISTED), step
            points.append(lines.ravel())
            first, slot = first + len(own), slot + rows.centre.size
        laid = list(dict.fromkeys([*map(self.step_of, self._product.tables), *range(len(steps))]))
        lengths = np.array([len(points[step]) for step in laid])
        table[:, AT] += (lengths.cumsum() - lengths)[np.argsort(laid)][table[:, BLOCK]]
        self.step_at = np.repeat(laid, lengths)
        values = np.zeros(self._n_values)
        values[: self.gamble.stop] = 1.0
        return layout.Program(
            steps=steps,
            axes=np.array(self._axes, dtype=layout.AXIS),
            axis_of=np.array(self._axis_of, dtype=np.int32),
            places=np.concatenate(self._places),
            rows=table,
            points=np.concatenate([points[step] for step in laid]),
            values=values,
            status=np.full(self._n_values, layout.LIVE, dtype=np.int8),
            pivots=np.full(self._n_values, layout.NARROWEST, dtype=np.int8),
            blame=np.zeros(self._n_values),
            scales=np.zeros(len(steps)),
            stale=np.ones(len(steps), dtype=bool),
            n_done=np.zeros(1, dtype=np.int64),
            gradient=np.zeros(self._n_slots),
            regrets=np.zeros(self._n_rows),
            scratch=np.zeros(max(steps["n_states"].max(), table[:, STOP].max())),
            terms=np.zeros((N_LINES, steps["n_states"].max())),
            boxes=np.zeros((2 + _MAX_PIVOTS, 2, steps["n_states"].max())),
            inputs=np.zeros((layout.N_INPUT_LINES, layout.MAX_INPUTS), dtype=np.int64),
        )


def eliminate(arrays: layout.Program, deadline: Deadline, n_steps: int | None = None) -> None:
    """Compute all the stale steps, or those among the first."""
    n_steps = len(arrays.steps) if n_steps is None else n_steps
    while not kernel.eliminate(arrays, _NUMBERS_PER_CALL, n_steps):
        if deadline.passed:
            raise OutOfTimeError


def _eliminate_together(arrays: layout.Program, deadline: Deadline, crew: Crew) -> None:
    """Compute every step, and share the cells of the large ones."""

    def compute(step: int, cells: range) -> None:
        if deadline.passed:
            raise OutOfTimeError
        scratch = {name: getattr(arrays, name).copy() for name in ("terms", "boxes", "inputs")}
        kernel.compute_cells(arrays._replace(**scratch), step, cells.start, cells.stop)

    steps = arrays.steps
    numbers = steps["n_cells"] * steps["n_states"] * steps["width"]
    for step in (numbers > _NUMBERS_PER_TASK).nonzero()[0].tolist():
        eliminate(arrays, deadline, step)
        # The last cell is left for `eliminate`, which then scales the step.
        cells = range(steps["n_cells"][step] // steps["merges"][step] - 1)
        n_tasks = 2 * int(numbers[step] // (2 * _NUMBERS_PER_TASK) + 1)
        size = len(cells) // n_tasks + 1
        crew.share(partial(compute, step, cells[i : i + size]) for i in cells[::size])
        arrays.n_done[0] = len(cells)
    eliminate(arrays, deadline)


def _padded(numbers: list[int]) -> list[int]:
    return numbers + [0] * (layout.MAX_INPUTS - len(numbers))


def _columns(inputs: list[_Message], v: int | None) -> tuple[list[int], list[int]]:
    """Each input's column for the ratios of a variable, and each one's jump."""
    pairs = [message.column(v) for message in inputs]
    return _padded([column for column, _ in pairs]), _padded([jump for _, jump in pairs])


def _is_mixture(rows: RowArrays) -> Bools:
    """Whether each row's vertices give all the slack to one state, so that its box is the row."""
    raised = rows.points > rows.boxes[:, LOWER, None]
    room, slack = rows.boxes[:, ROOM], rows.boxes[:, SLACK]
    # A room that rounding has visibly changed would leave a remainder to give elsewhere.
    even = ((room == 0) | (room >= slack * (1 - 1e-13))).all(axis=1)
    return (raised.sum(axis=2) == 1).all(axis=1) & even & ~rows.boxed
