"""Decides what each step of an induction multiplies, and which variables it blurs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from credalnet._graph.elimination import Scope, n_cells

from ...query import Deadline
from ..clock import in_time
from ..factors import CredalFactor, Factorization
from ..influence import DECISIVE, Influence, combined, influence_on, most_needed_first

_FLOPS_PER_CELL, _CELLS_PER_STEP = 30, 5000
"""A product of matrices does so many terms in the time of one cell, and a step's overhead."""


@dataclass(frozen=True, eq=False)
class Message:
    """The gamble, a finding's `table`, or the expectation over a `variable` of some `inputs`.

    Attributes
    ----------
    scope : tuple of int
    signed : bool
        If it depends on the gamble, it is a lower bound. If not, it is a likelihood's two bounds.
    influence : Influence
        It lists the blurred variables of a likelihood too. That has to meet the gamble before they
        are summed out, since it may be high in one of their states and low in another.
    variable : int or None
        None also if all the inputs have blurred it, so that they are only multiplied.
    fibres : tuple of int
        The axes of the inputs' product: the parents that they have, the variable, and the rest.
    """

    scope: Scope
    signed: bool
    influence: Influence
    table: CredalFactor | None = None
    variable: int | None = None
    inputs: Sequence[Message] = ()
    fibres: Scope = ()


class Layout:
    """The steps along a causal order, each with at most `widest` cells, or else a table's.

    Attributes
    ----------
    steps : list of Message
        The gamble and the findings first. The last signed one is the result.
    blurs : bool
        Whether any variable is blurred.
    predicts : bool
        Whether no likelihood meets the gamble.
    """

    def __init__(
        self, product: Factorization, order: list[int], widest: int, deadline: Deadline
    ) -> None:
        self.sizes, self.widest, self.blurs = product.sizes, widest, False
        self._position = {v: i for i, v in enumerate(order)}
        self._buckets: list[list[Message]] = [[] for _ in range(len(order) + 1)]
        self.steps: list[Message] = []
        self._file(Message(product.targets, True, dict.fromkeys(product.targets, DECISIVE)))
        own = {table.child: table for table in product.tables}
        for table in in_time(product.tables, deadline):
            if table.child is None:
                self._file(Message(table.scope, False, influence_on(table), table))
        for v, bucket in in_time(zip(order, self._buckets, strict=False), deadline):
            if bucket:
                self._file(self._step(v, own.get(v), bucket))
        self.predicts = all(len(step.inputs) <= 1 for step in self.steps if step.signed)

    def cells(self, n_passes: float) -> float:
        """About the time, in cells, of the likelihoods' two bounds and of some gambles' passes."""
        total = 0.0
        for step in self.steps:
            n_states = 1 if step.variable is None else self.sizes[step.variable]
            read = n_cells(step.fibres, self.sizes) * len(step.inputs)
            written = n_cells(step.scope, self.sizes) * (1 + n_states / _FLOPS_PER_CELL)
            total += (read + written + _CELLS_PER_STEP) * (n_passes if step.signed else 2)
        return total

    def most_kept(self) -> int:
        """The most cells of likelihoods that are in memory together."""
        changes = (
            n_cells(step.scope, self.sizes)
            - sum(n_cells(one.scope, self.sizes) for one in step.inputs)
            for step in self.steps
            if not step.signed
        )
        return max(itertools.accumulate(changes), default=0)

    def _file(self, message: Message) -> None:
        self.steps.append(message)
        self._buckets[min(map(self._position.__getitem__, message.influence), default=-1)].append(
            message
        )

    def _step(self, v: int, table: CredalFactor | None, inputs: list[Message]) -> Message:
        inputs = sorted(inputs, key=lambda message: n_cells(message.scope, self.sizes))
        present = dict.fromkeys(u for message in reversed(inputs) for u in message.scope)
        felt = combined(message.influence for message in inputs)
        through = {u: size * felt[v] for u, size in influence_on(table).items()} if table else {}
        parents = table.scope if table and v in present else ()
        shared = tuple(u for u in parents if u in present)
        lead = (*shared, v) if v in present else ()
        others = [u for u in present if u not in lead]
        kept = self._kept(v, others, felt, max(map(self._n_cells, (lead, parents))))
        rest = tuple(u for u in others if u in kept)
        scope = (*shared, *(u for u in parents if u not in present), *rest)
        signed, felt = any(message.signed for message in inputs), combined([felt, through])
        felt = {u: felt[u] for u in (scope if signed else felt) if u != v}
        return Message(scope, signed, felt, table, v if lead else None, inputs, lead + rest)

    def _kept(self, v: int, others: list[int], felt: Influence, cells: int) -> set[int]:
        """Those of a step's other variables for which there is room, beside so many cells."""
        kept = set()
        for u in most_needed_first(others, felt, self._position, v):
            if cells * self._n_cells([u]) <= self.widest:
                cells *= self._n_cells([u])
                kept.add(u)
            else:
                self.blurs = True
        return kept

    def _n_cells(self, scope: Sequence[int]) -> int:
        """A variable with one state counts double, which keeps the number of axes in bounds."""
        return math.prod(max(self.sizes[v], 2) for v in scope)
