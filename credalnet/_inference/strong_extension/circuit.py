"""Turns variable elimination into a circuit."""

from __future__ import annotations

import heapq
import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from credalnet._errors import TooLargeError
from credalnet._graph.elimination import spread
from credalnet._types import Floats, Ints

from ..query import Deadline
from .clock import in_time
from .factors import CredalFactor, Factorization
from .kernels import circuit as k
from .kernels.rows import AT, BETWEEN, BLOCK, GROUP, LISTED, MODE, SIZE, SLOT, STOP, UNDECIDED
from .plan import Plan
from .rows import RowArrays

MAX_OPERANDS = 2**23
"""A circuit's limit, which keeps it to about 600 MB and one pass over it to about 0.2 s."""

_STRUCTURE = ("blocks", "operands", "gate_row", "rows", "points")
"""The arrays of a circuit that evaluating it leaves alone, so that threads can share them."""


@dataclass(frozen=True)
class _Gates:
    scope: tuple[int, ...]
    gates: Ints
    block: int
    signed: bool


class CircuitBuilder:
    """Builds the circuit of a product of tables with one function of its targets.

    Attributes
    ----------
    centre : ndarray
        The member of widest support, in the layout of ``circuit.member``.
    n_operands : int
    """

    def __init__(self, product: Factorization, order: Plan, deadline: Deadline) -> None:
        self._product, self._sizes = product, product.sizes
        self._blocks: list[list[int]] = []
        self._operands: list[Ints] = []
        self._gate_rows: list[Ints] = []
        self._row_sets: list[tuple[RowArrays, int, Ints | int, int]] = []
        # Every circuit of a product lays out a member alike: its tables in order, then the rest.
        *starts, self._n_slots = accumulate((t.rows.centre.size for t in product.tables), initial=0)
        self._slots = {id(t.rows): at for t, at in zip(product.tables, starts, strict=True)}
        self._n_table_slots = self._n_slots
        self._groups: dict[frozenset[int], tuple[Ints, tuple[int, ...]]] = {}
        shape = [product.sizes[v] for v in product.targets]
        self._n_leaves = math.prod(shape)
        self._n_gates = k.LEAVES + self._n_leaves
        self.n_operands = self._n_rows = 0

        position = {v: i for i, v in enumerate(order.order)}
        buckets: list[list[_Gates]] = [[] for _ in range(len(position) + 1)]

        def file(factor: _Gates) -> None:
            buckets[min([position[v] for v in factor.scope], default=-1)].append(factor)

        leaves = np.arange(k.LEAVES, self._n_gates).reshape(shape)
        signed = _Gates(product.targets, leaves, -1, True)
        own = {t.child: t for t in product.tables if order.causal and t.child is not None}
        for table in in_time(product.tables, deadline):
            if table.child not in own:
                file(self._entries(table))
        for v, bucket in in_time(zip(order.order, buckets, strict=False), deadline):
            joint = self._multiply([*bucket, signed] if v in signed.scope else bucket)
            result = self._expect(joint, v, own[v]) if v in own else self._sum(joint, v)
            if result.signed:
                signed = result
            else:
                file(result)
        self._multiply([signed, *buckets[-1]])
        self._first = self._finish()
        self._by_thread = {threading.get_ident(): self._first}

    @property
    def circuit(self) -> k.Circuit:
        """The circuit, with values and scratch space that belong to the calling thread."""
        if (own := self._by_thread.get(threading.get_ident())) is None:
            arrays = self._first._asdict().items()
            own = k.Circuit(*(a if name in _STRUCTURE else a.copy() for name, a in arrays))
            self._by_thread[threading.get_ident()] = own
        return own

    def fresh(self) -> k.Circuit:
        """The circuit with none of its bounds computed."""
        (circuit := self.circuit).stale[:] = True
        return circuit

    def branching(self) -> dict[str, NDArray[Any]]:
        """New copies of the arrays that one branch and bound narrows and keeps its place in."""
        c, depth = self._first, self._first.points.size + len(self.centre) + 1
        trail, saved = np.empty((depth, 4), dtype=np.int64), np.empty((depth, 3))
        copies = {"rows": c.rows.copy(), "points": c.points.copy(), "calm": c.calm.copy()}
        return {**copies, "trail": trail, "saved": saved}

    def padded(self, member: Floats) -> Floats:
        """A copy of a member of any circuit of the same product, as one of this circuit."""
        return np.concatenate([member[: self._n_table_slots], self.centre[self._n_table_slots :]])

    def _block(
        self,
        scope: tuple[int, ...],
        operands: Ints,
        inputs: Iterable[_Gates],
        rows: RowArrays | None = None,
        row_at: Ints | int = 0,
    ) -> _Gates:
        """Add a gate for each cell of the scope. The operands' last axis is within a gate."""
        block, arity, signed = len(self._blocks), operands.shape[-1], False
        for factor in inputs:
            signed |= factor.signed
            if factor.block >= 0:
                self._blocks[factor.block][k.CONSUMER] = block
        first, first_row, n = self._n_gates, self._n_rows, operands.size // arity
        gates = np.arange(first, first + n).reshape(operands.shape[:-1])
        gate_row = np.empty(gates.shape, dtype=np.int32)
        gate_row[...] = -1 if rows is None else first_row + row_at
        if rows is not None:
            group: Ints | int = -1
            if len(rows.counts) == n and not signed:
                group = np.empty(n, dtype=np.int64)
                group[np.ravel(row_at)] = self._leaders(scope, gate_row).ravel()
            if (slot := self._slots.get(id(rows))) is None:
                slot, self._n_slots = self._n_slots, self._n_slots + rows.centre.size
            self._row_sets.append((rows, block, group, slot))
            self._n_rows += len(rows.counts)
        self._blocks.append(
            [first, first + n, self.n_operands, arity, first_row, self._n_rows, signed, block]
        )
        self._operands.append(operands.ravel())
        self._gate_rows.append(gate_row.ravel())
        self._n_gates += n
        self.n_operands += operands.size
        if self.n_operands > 2 * MAX_OPERANDS:
            raise TooLargeError("The circuit is far larger than its plan.")
        return _Gates(scope, gates, block, signed)

    def _leaders(self, scope: tuple[int, ...], gate_row: Ints) -> Ints:
        """The group of each gate's row.

        Whether the root rises or falls with a gate depends only on the states of the variables
        that part it from the targets, so all gates behind the same states move together.
        """
        boundary = self._product.boundary(scope)
        if boundary not in self._groups:
            others = tuple(i for i, v in enumerate(scope) if v not in boundary)
            axes = tuple(v for v in scope if v in boundary)
            self._groups[boundary] = np.asarray(gate_row.min(axis=others)), axes
        return spread(*self._groups[boundary], scope, self._sizes)

    def _entries(self, table: CredalFactor) -> _Gates:
        """The table's entries, each the expectation of an indicator."""
        size, scope = table.rows.centre.shape[1], table.variables
        row_at, state_at = spread(table.row_at, table.scope, scope, self._sizes), table.state_at
        if state_at is None:
            state_at = spread(np.arange(size), scope[-1:], scope, self._sizes)
        operands = np.where(state_at[..., None] == np.arange(size), k.ONE, k.ZERO)
        return self._block(scope, operands, (), table.rows, row_at)

    def _multiply(self, factors: list[_Gates]) -> _Gates:
        """Multiply small factors first, and the signed one, as first operand, last."""
        heap = [(f.signed, f.gates.size, i, f) for i, f in enumerate(factors)]
        heapq.heapify(heap)
        while len(heap) > 1:
            b, a = heapq.heappop(heap)[-1], heapq.heappop(heap)[-1]
            scope = a.scope + tuple(v for v in b.scope if v not in a.scope)
            operands = np.empty([*(self._sizes[v] for v in scope), 2], dtype=np.int32)
            operands[..., 0] = spread(a.gates, a.scope, scope, self._sizes)
            operands[..., 1] = spread(b.gates, b.scope, scope, self._sizes)
            f = self._block(scope, operands, (a, b))
            heapq.heappush(heap, (f.signed, f.gates.size, len(factors) + f.block, f))
        return heap[0][-1] if heap else _Gates((), np.array(k.ONE), -1, False)

    def _expect(self, factor: _Gates, v: int, table: CredalFactor) -> _Gates:
        scope = table.scope + tuple(u for u in factor.scope if u != v and u not in table.scope)
        operands = spread(factor.gates, factor.scope, (*scope, v), self._sizes)
        row_at = spread(table.row_at, table.scope, scope, self._sizes)
        return self._block(scope, operands, [factor], table.rows, row_at)

    def _sum(self, factor: _Gates, v: int) -> _Gates:
        scope = tuple(u for u in factor.scope if u != v)
        operands = spread(factor.gates, factor.scope, (*scope, v), self._sizes)
        return self._block(
            scope, operands, [factor], RowArrays.of_points(np.ones((1, 1, self._sizes[v])))
        )

    def _finish(self) -> k.Circuit:
        table = np.zeros((self._n_rows, MODE + 1), dtype=np.int64)
        sets = [rows for rows, *_ in self._row_sets]
        self.centre, n_points = np.empty(self._n_slots), 0
        starts = []
        for rows, block, group, slot in self._row_sets:
            first, last = self._blocks[block][k.FIRST_ROW : k.LAST_ROW + 1]
            table[first:last, GROUP] = group
            self.centre[slot : slot + rows.centre.size] = rows.centre.ravel()
            starts.append((first, n_points, slot, block, *rows.points.shape[1:]))
            n_points += rows.points.size
        first, at, slot, block, most, size = np.repeat(starts, [len(r.counts) for r in sets], 0).T
        offset = (np.arange(self._n_rows) - first) * size
        table[:, AT], table[:, SLOT] = at + offset * most, slot + offset
        table[:, SIZE], table[:, BLOCK] = size, block
        table[:, STOP] = np.concatenate([rows.counts for rows in sets])
        boxed = np.concatenate([rows.boxed for rows in sets])
        table[:, BETWEEN] = np.where(boxed, UNDECIDED, LISTED)
        mantissa = np.zeros((3, self._n_gates))
        mantissa[:, k.ONE] = 1
        no_row = np.full(k.LEAVES + self._n_leaves, -1)
        return k.Circuit(
            blocks=np.array(self._blocks, dtype=np.int64),
            operands=np.concatenate(self._operands, dtype=np.uint32, casting="unsafe"),
            gate_row=np.concatenate([no_row, *self._gate_rows], dtype=np.int32),
            rows=table,
            points=np.concatenate([rows.points.ravel() for rows in sets]),
            numerator=np.ones(self._n_leaves),
            denominator=np.ones(self._n_leaves),
            mantissa=mantissa,
            exponent=np.zeros(mantissa.shape, dtype=np.int32),
            weight=np.zeros(mantissa.shape),
            chosen=np.zeros((3, self.n_operands)),
            stale=np.ones(len(self._blocks), dtype=bool),
            calm=np.ones(len(self._blocks), dtype=bool),
            member=self.centre.copy(),
            gradient=np.zeros(self._n_slots),
            rounded=np.zeros(self._n_slots),
            tally=np.zeros((3, self._n_rows)),
            gamble=np.zeros(size.max()),
            trail=np.zeros((1, 4), dtype=np.int64),
            saved=np.zeros((1, 3)),
        )


def circuit_if_it_fits(
    product: Factorization, order: Plan, deadline: Deadline
) -> CircuitBuilder | None:
    """The circuit of a plan, if it fits in memory."""
    try:
        return CircuitBuilder(product, order, deadline) if order.cost <= MAX_OPERANDS else None
    except TooLargeError:
        return None
