"""An order of elimination and its circuit, as `plan` and `circuit` make for larger networks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from credalnet._compiled import helper, lean_helper
from credalnet._types import Floats, Ints

from ..kernels import circuit as k
from ..kernels.circuit import CONSUMER, FIRST, LAST, OPERANDS, SIGNED, Circuit
from ..kernels.rows import BLOCK, GROUP, SIZE
from .product import CHILD, FIRST_ROW, SCOPE, SELECTORS, Product, reach
from .tables import n_cells, project

_LEAVES = -1
"""The place, among the blocks under construction, of one that stands for the leaves."""


class _Draft(NamedTuple):
    """A circuit under construction. A block that nothing reads yet is its own CONSUMER."""

    blocks: Ints
    scopes: Ints
    operands: NDArray[np.uint32]
    gate_row: NDArray[np.int32]
    rows: Ints
    cells: Ints  # scratch space for `project`
    n_blocks: Ints  # a single number


@helper
def plan(p: Product, bias: Floats) -> tuple[Ints, int]:
    """Eliminate greedily, children first, as if each step were ``exp(bias)`` times as big.

    Returns the factor of each variable in turn, and the most operands that the circuit can have.
    """
    n = len(p.factors)
    order, pending = np.empty(n, np.int64), np.zeros(n + 1, np.int64)
    pending[n], waiting, n_steps, cost = p.targets, 0, 0, 2 * n
    for f in range(n):
        if p.factors[f, CHILD] >= 0:
            waiting |= 1 << p.factors[f, CHILD]
        else:
            pending[f] = p.factors[f, SCOPE]
            cost += n_cells(pending[f], p.sizes) * p.rows[p.factors[f, FIRST_ROW], SIZE]
    while waiting:
        parents, best, least, joined = 0, 0, np.inf, 0
        for f in range(n - 1, -1, -1):
            v = p.factors[f, CHILD]
            if v >= 0 and waiting >> v & 1:
                if not parents >> v & 1:
                    scope = p.factors[f, SCOPE]
                    for other in pending:
                        scope |= other if other >> v & 1 else 0
                    score = n_cells(scope & ~(1 << v), p.sizes) * np.exp(bias[v])
                    if score < least:
                        best, least, joined = f, score, scope
                parents |= p.factors[f, SELECTORS]
        v, multiplied, n_inputs = p.factors[best, CHILD], 0, 0
        for f in range(n + 1):
            if pending[f] >> v & 1:
                multiplied, n_inputs, pending[f] = multiplied | pending[f], n_inputs + 1, 0
        cost += n_cells(joined, p.sizes) + 2 * (n_inputs - 1) * n_cells(multiplied, p.sizes)
        order[n_steps], pending[best] = best, joined & ~(1 << v)
        n_steps, waiting = n_steps + 1, waiting & ~(1 << v)
    return order[:n_steps], cost


@lean_helper
def _new_block(p: Product, d: _Draft, scope: int, arity: int, factor: int) -> int:
    """Add a gate for each cell of a scope: an expectation under a factor's row, or a product."""
    b, before = d.n_blocks[0], d.blocks[d.n_blocks[0] - 1]
    block, count = d.blocks[b], n_cells(scope, p.sizes)
    block[FIRST], block[LAST], block[k.ARITY] = before[LAST], before[LAST] + count, arity
    block[OPERANDS] = before[OPERANDS] + (before[LAST] - before[FIRST]) * before[k.ARITY]
    block[CONSUMER], d.scopes[b], d.n_blocks[0] = b, scope, b + 1
    d.gate_row[block[FIRST] : block[LAST]].fill(-1)
    if factor >= 0:
        selectors, first = p.factors[factor, SELECTORS], p.factors[factor, FIRST_ROW]
        block[k.FIRST_ROW], block[k.LAST_ROW] = first, first + n_cells(selectors, p.sizes)
        for cell in range(project(scope, selectors, p.sizes, d.cells)):
            d.gate_row[block[FIRST] + cell] = first + d.cells[cell]
            d.rows[first + d.cells[cell], BLOCK] = b
    return int(b)


@lean_helper
def _read(p: Product, d: _Draft, b: int, source: int, place: int, summed: int) -> None:
    """Make one block's gates operands of another's: at one place, or along a summed variable."""
    block, count, stride = d.blocks[b], 1, 0
    if summed >= 0:
        count, stride = p.sizes[summed], n_cells(d.scopes[source] & (1 << summed) - 1, p.sizes)
    for cell in range(project(d.scopes[b], d.scopes[source], p.sizes, d.cells)):
        for x in range(count):
            at = block[OPERANDS] + cell * block[k.ARITY] + place + x
            d.operands[at] = d.blocks[source, FIRST] + d.cells[cell] + x * stride
    block[SIGNED] |= d.blocks[source, SIGNED]
    d.blocks[source, CONSUMER] = b


@lean_helper
def _multiply(p: Product, d: _Draft, variables: int) -> int:
    """Multiply the unread blocks that have these variables: small ones first, the signed last."""
    while True:
        first, second, smallest, next_smallest = 0, 0, np.inf, np.inf
        for b in range(_LEAVES, d.n_blocks[0]):
            if d.blocks[b, CONSUMER] == b and d.scopes[b] & variables == variables:
                size = 1e18 if d.blocks[b, SIGNED] else d.blocks[b, LAST] - d.blocks[b, FIRST]
                if size < smallest:
                    first, second, smallest, next_smallest = b, first, size, smallest
                elif size < next_smallest:
                    second, next_smallest = b, size
        if next_smallest == np.inf:
            return first
        b = _new_block(p, d, d.scopes[first] | d.scopes[second], np.int64(2), np.int64(-1))
        for place in range(2):
            _read(p, d, b, first if place else second, place, np.int64(-1))


@helper
def _group(p: Product, d: _Draft) -> None:
    """Group the rows that one unsigned gate each reads, by what parts them from the targets."""
    scopes, boundaries = np.empty(len(p.factors), np.int64), np.empty(d.n_blocks[0], np.int64)
    for f in range(len(scopes)):
        scopes[f] = p.factors[f, SCOPE]
    leaders = np.empty(len(d.rows), np.int64)
    for b in range(len(boundaries)):
        block, scope, boundaries[b] = d.blocks[b], d.scopes[b], -1
        if block[SIGNED] or block[LAST] - block[FIRST] != block[k.LAST_ROW] - block[k.FIRST_ROW]:
            continue
        boundaries[b] = scope & reach(scopes, p.targets, scope) if scope & (scope - 1) else scope
        lead = 0
        while boundaries[lead] != boundaries[b]:
            lead += 1
        for cell in range(project(d.scopes[lead], boundaries[b], p.sizes, d.cells) - 1, -1, -1):
            leaders[d.cells[cell]] = d.blocks[lead, k.FIRST_ROW] + cell
        for cell in range(project(scope, boundaries[b], p.sizes, d.cells)):
            d.rows[block[k.FIRST_ROW] + cell, GROUP] = leaders[d.cells[cell]]


@helper
def build(p: Product, order: Ints, cost: int, numerator: Floats, denominator: Floats) -> Circuit:
    """The circuit of a plan. All circuits of a product lay out a member alike."""
    most_blocks = 2 * len(p.factors) + 2
    d = _Draft(
        np.zeros((most_blocks, CONSUMER + 1), np.int64),
        np.empty(most_blocks, np.int64),
        np.empty(cost, np.uint32),
        np.empty(cost + k.LEAVES + len(numerator), np.int32),
        p.rows.copy(),
        np.empty(cost, np.int64),
        np.zeros(1, np.int64),
    )
    leaves, d.scopes[_LEAVES] = d.blocks[_LEAVES], p.targets
    leaves[FIRST], leaves[LAST] = k.LEAVES, k.LEAVES + len(numerator)
    leaves[SIGNED], leaves[CONSUMER] = 1, _LEAVES
    for f in range(len(p.factors)):
        factor = p.factors[f]
        if factor[CHILD] < 0:
            size = p.rows[factor[FIRST_ROW], SIZE]
            block = d.blocks[_new_block(p, d, factor[SCOPE], size, f)]
            for cell in range(block[LAST] - block[FIRST]):
                state = cell % size
                for x in range(size):
                    d.operands[block[OPERANDS] + cell * size + x] = k.ONE if x == state else k.ZERO
    for f in order:
        v = p.factors[f, CHILD]
        source = _multiply(p, d, 1 << v)
        scope = (d.scopes[source] | p.factors[f, SELECTORS]) & ~(1 << v)
        _read(p, d, _new_block(p, d, scope, p.sizes[v], f), source, np.int64(0), v)
    root = d.blocks[_multiply(p, d, np.int64(0))]
    _group(p, d)

    n_gates, n_operands, n_slots = root[LAST], root[OPERANDS] + root[k.ARITY], len(p.centre)
    mantissa, depth = np.zeros((3, n_gates)), len(p.points) + n_slots + 1
    stale = np.empty(d.n_blocks[0], np.bool_)
    stale.fill(True)
    for side in range(3):
        mantissa[side, k.ONE] = 1.0
    return Circuit(
        d.blocks[: d.n_blocks[0]],
        d.operands[:n_operands],
        d.gate_row[:n_gates],
        d.rows,
        p.points.copy(),
        numerator,
        denominator,
        mantissa,
        np.zeros((3, n_gates), np.int32),
        np.empty((3, n_gates)),
        np.zeros((3, n_operands)),
        stale,
        stale.copy(),
        p.centre.copy(),
        np.empty(n_slots),
        np.empty(n_slots),
        np.empty((3, len(d.rows))),
        np.empty(n_slots),
        np.empty((depth, 4), np.int64),
        np.empty((depth, 3)),
    )
