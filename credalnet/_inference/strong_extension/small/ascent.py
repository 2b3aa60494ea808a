"""Proposes a good member. Nothing relies on it, so it spares itself the care about underflow."""

import numpy as np

from credalnet._compiled import helper, merged
from credalnet._types import Floats, Ints

from ..kernels import circuit as k
from ..kernels.circuit import ARITY, LEAVES, OPERANDS, Circuit, gates
from ..kernels.rows import AT, SIZE, SLOT, STOP, copy, unsigned
from .experience import random
from .product import Product

_MAX_SWEEPS = 20


@merged
def _evaluate(c: Circuit, block: int, member: Floats, values: Floats) -> None:
    at, arity = c.blocks[block, OPERANDS], c.blocks[block, ARITY]
    for gate in gates(c, block):
        if c.gate_row[gate] < 0:
            values[gate] = values[c.operands[unsigned(at)]] * values[c.operands[unsigned(at + 1)]]
        else:
            slot, total = c.rows[unsigned(c.gate_row[gate]), SLOT], 0.0
            for x in range(arity):
                total += member[unsigned(slot + x)] * values[c.operands[unsigned(at + x)]]
            values[gate] = total
        at += arity


@merged
def _differentiate(c: Circuit, member: Floats, values: Floats, weights: Floats) -> None:
    weights.fill(0.0)
    weights[-1] = 1.0
    for block in range(len(c.blocks) - 1, -1, -1):
        at, arity = c.blocks[block, OPERANDS], c.blocks[block, ARITY]
        for gate in gates(c, block):
            weight = weights[gate]
            if c.gate_row[gate] < 0:
                a, b = c.operands[unsigned(at)], c.operands[unsigned(at + 1)]
                weights[a] += weight * values[b]
                weights[b] += weight * values[a]
            else:
                slot = c.rows[unsigned(c.gate_row[gate]), SLOT]
                for x in range(arity):
                    weights[c.operands[unsigned(at + x)]] += weight * member[unsigned(slot + x)]
            at += arity


@merged
def _improve(
    p: Product, c: Circuit, block: int, member: Floats, values: Floats, weights: Floats
) -> bool:
    """Move each row of a block to its best vertex. True if one was not there yet."""
    at, arity, moved = c.blocks[block, OPERANDS], c.blocks[block, ARITY], False
    for gate in gates(c, block):
        slot, weight = c.rows[unsigned(c.gate_row[gate]), SLOT], weights[gate]
        for x in range(arity):
            c.gradient[unsigned(slot + x)] += weight * values[c.operands[unsigned(at + x)]]
        at += arity
    for row in range(unsigned(c.blocks[block, k.FIRST_ROW]), unsigned(c.blocks[block, k.LAST_ROW])):
        slot, least = p.rows[row, SLOT], np.inf
        best = point = p.rows[row, AT]
        for _ in range(p.rows[row, STOP]):
            change = 0.0
            for x in range(arity):
                own = unsigned(slot + x)
                change += (p.points[unsigned(point + x)] - member[own]) * c.gradient[own]
            best, least = point if change < least else best, min(least, change)
            point += arity
        moved |= least < 0
        for x in range(arity):
            member[unsigned(slot + x)] = p.points[unsigned(best + x)]
    return moved


@helper
def ascend(p: Product, c: Circuit, best: Floats) -> float:
    """Improve a member in place, on any circuit of the product. Returns about its ratio."""
    values, weights, member = np.zeros(len(c.gate_row)), np.empty(len(c.gate_row)), best.copy()
    values[k.ONE], least, ratio, moved = 1.0, np.inf, np.nan, True
    for block in range(len(c.blocks)):
        _evaluate(c, block, member, values)
    for sweep in range(_MAX_SWEEPS):
        # The weights of the leaves are their probabilities, whatever their values are.
        _differentiate(c, member, values, weights)
        above = below = 0.0
        for leaf in range(len(c.numerator)):
            above += weights[LEAVES + leaf] * c.numerator[leaf]
            below += weights[LEAVES + leaf] * c.denominator[leaf]
        was_settled, ratio = not moved, above / below
        if ratio <= least * (1 + 1e-14):
            least = ratio
            copy(member, best)
        if not 0 < ratio < np.inf:
            break
        for leaf in range(len(c.numerator)):
            values[LEAVES + leaf] = c.numerator[leaf] - ratio * c.denominator[leaf]
        c.gradient.fill(0.0)
        moved = False
        for block in range(len(c.blocks)):
            # At first the leaves were zero, so the weights of unsigned gates say nothing yet.
            has_rows = c.blocks[block, k.FIRST_ROW] < c.blocks[block, k.LAST_ROW]
            if has_rows and (sweep or c.blocks[block, k.SIGNED]):
                moved |= _improve(p, c, block, member, values, weights)
            _evaluate(c, block, member, values)
        if was_settled and not moved:
            break
    return least


@helper
def restart(p: Product, c: Circuit, times: int, level: float, seed: Ints) -> bool:
    """Ascend from random vertices. True if that left in `Circuit.member` one below the level."""
    least = np.exp(level - 1e-9)
    member, found = p.centre.copy(), False
    for _ in range(times):
        for row in range(len(p.rows)):
            size, slot = p.rows[row, SIZE], p.rows[row, SLOT]
            at = p.rows[row, AT] + size * int(random(seed) * p.rows[row, STOP])
            copy(p.points[at:], member[slot : slot + size])
        ratio = ascend(p, c, member)
        if ratio < least:
            least, found = ratio, True
            copy(member, c.member)
    return found
