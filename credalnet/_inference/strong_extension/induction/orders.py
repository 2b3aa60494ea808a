"""A beam search for causal orders whose messages stay small.

A greedy order takes every cheap step first. In a long network, such as a dynamic one, that can open
messages in all the time slices at once, and cost a million times too much.

Sets of variables are the bits of integers here.
"""

from __future__ import annotations

import functools
import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...query import Deadline
from ..clock import in_time
from ..factors import Factorization
from ..plan import Plan

_HUGE = 600.0
"""The logarithm of a size is cut off here."""


class _Prefix(NamedTuple):
    """The beginning of an order."""

    step: _Step | None  # its last
    done: int
    messages: tuple[int, ...]  # the scopes of those that are left
    ready: int  # the variables whose children are done


class _Step(NamedTuple):
    """The summing out of one more variable."""

    score: float
    cells: float  # with those of the earlier steps
    variable: int
    output: int
    earlier: _Step | None


def searched_order(product: Factorization, width: int, power: float, deadline: Deadline) -> Plan:
    """A causal plan whose cost is the cells that its steps read and write.

    Of the prefixes of each length, `width` go on: those with the least sum of a `power` of the
    logarithms of their messages' sizes. A high power minds only the largest message.
    """
    graph = _Graph(product, power)
    beam = [graph.empty_prefix()]
    while beam[0].ready:
        cheapest: dict[int, tuple[_Step, _Prefix]] = {}
        for prefix in in_time(beam, deadline):
            for step in graph.steps_from(prefix):
                done = prefix.done | 1 << step.variable
                if done not in cheapest or step.cells < cheapest[done][0].cells:
                    cheapest[done] = step, prefix
        kept = heapq.nsmallest(width, cheapest.values(), key=lambda pair: pair[0][:3])
        beam = [graph.extended(prefix, step) for step, prefix in kept]
    order, last = [], beam[0].step
    cells = int(last.cells) if last else 0
    while last:
        order.append(last.variable)
        last = last.earlier
    return Plan(order[::-1], cells, causal=True)


class _Graph:
    """The arcs and the sizes of a product's variables."""

    def __init__(self, product: Factorization, power: float) -> None:
        tables, self._power = product.tables, power
        variables = {*product.targets, *(v for table in tables for v in table.variables)}
        self._parents, self._children = dict.fromkeys(variables, 0), dict.fromkeys(variables, 0)
        self._scopes = [_mask(product.targets)]
        for table in tables:
            if table.child is None:
                self._scopes.append(_mask(table.scope))
            else:
                self._parents[table.child] = _mask(table.scope)
                for parent in table.scope:
                    self._children[parent] |= 1 << table.child
        by_size: dict[float, int] = defaultdict(int)
        for v in variables:
            by_size[math.log(product.sizes[v])] |= 1 << v

        @functools.lru_cache(2**16)
        def log_size(scope: int) -> float:
            return min(sum(n * (scope & own).bit_count() for n, own in by_size.items()), _HUGE)

        self._log_size = log_size

    def empty_prefix(self) -> _Prefix:
        leaves = _mask(v for v, children in self._children.items() if not children)
        return _Prefix(None, 0, tuple(self._scopes), leaves)

    def steps_from(self, prefix: _Prefix) -> list[_Step]:
        """All that may come next, or only one at which nothing grows."""
        found, log_size, power, earlier = [], self._log_size, self._power, prefix.step
        for v in _members(prefix.ready):
            score, cells = earlier[:2] if earlier else (0.0, 0.0)
            fibres, largest = 1 << v, 0.0
            for scope in prefix.messages:
                if scope >> v & 1:
                    fibres, largest = fibres | scope, max(largest, log_size(scope))
                    score -= log_size(scope) ** power
            output = fibres ^ 1 << v | self._parents[v]
            read, written = log_size(fibres), log_size(output)
            cells += math.exp(read) + math.exp(written)
            found.append(_Step(score + written**power, cells, v, output, earlier))
            if max(read, written) <= largest + 1e-9:
                return found[-1:]
        return found

    def extended(self, prefix: _Prefix, step: _Step) -> _Prefix:
        v = step.variable
        done = prefix.done | 1 << v
        freed = _mask(u for u in _members(self._parents[v]) if not self._children[u] & ~done)
        messages = (*(scope for scope in prefix.messages if not scope >> v & 1), step.output)
        return _Prefix(step, done, messages, prefix.ready ^ 1 << v | freed)


def _mask(variables: Iterable[int]) -> int:
    return sum(1 << v for v in variables)


def _members(mask: int) -> Iterator[int]:
    while mask:
        yield (v := mask.bit_length() - 1)
        mask ^= 1 << v
