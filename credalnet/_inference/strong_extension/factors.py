"""The part of a network that a query depends on, with the known states filled in."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from credalnet._network import CredalNetwork
from credalnet._types import Floats, Ints, Variable

from ..query import Deadline
from .clock import in_time
from .rows import RowArrays, rows_of

SIDE = 0
"""In a comparison of two configurations, the variable that says which one is being read."""

_MAX_SEARCHED = 500
"""Boundaries take a search each, so with more variables the whole scope stands in."""

Known = Mapping[Variable, int | tuple[int, int]]

Draft = dict[Variable, Floats]
"""A member under construction: an ``(n_rows, n_states)`` table for each variable."""


@dataclass(frozen=True)
class CredalFactor:
    """One factor of the joint probability. Variables are numbered.

    Attributes
    ----------
    scope : tuple of int
        The unknown variables that select a row and, if there is no `child`, one entry of it.
    child : int or None
        The unknown variable whose distributions the rows are.
    rows : RowArrays
    row_at : ndarray of int, with one axis for each variable in `scope`
    state_at : ndarray of int like `row_at`, or None if there is a `child`
    record : callable
        Given one point from each row, writes what they stand for into the tables of a member.
    """

    scope: tuple[int, ...]
    child: int | None
    rows: RowArrays
    row_at: Ints
    state_at: Ints | None
    record: Callable[[Floats, Draft], None]

    @property
    def variables(self) -> tuple[int, ...]:
        return self.scope if self.child is None else (*self.scope, self.child)


@dataclass(frozen=True)
class Factorization:
    """Tables whose product, summed over all their variables, is the probability of what is known.

    Attributes
    ----------
    tables : list of CredalFactor
    sizes : list of int
        The number of states of each variable.
    targets : tuple of int
    """

    tables: list[CredalFactor]
    sizes: list[int]
    targets: tuple[int, ...]

    def centre(self) -> Floats:
        """The member of widest support. A member is given as all the tables' rows, end to end."""
        return np.concatenate([[], *(table.rows.centre.ravel() for table in self.tables)])

    def tables_of(self, member: Floats) -> list[Floats]:
        """Each table's ``(n_rows, n_states)`` part of a member."""
        centres = [table.rows.centre for table in self.tables]
        parts = np.split(member, np.cumsum([centre.size for centre in centres], dtype=int))
        return [part.reshape(centre.shape) for part, centre in zip(parts, centres, strict=False)]

    def record(self, member: Floats, draft: Draft) -> None:
        """Write a member into a draft."""
        for table, rows in zip(self.tables, self.tables_of(member), strict=True):
            table.record(rows, draft)

    def sampled(self) -> Factorization:
        """The same product with subsets, not supersets, of rows that have no exact array form."""
        tables = [replace(table, rows=table.rows.sample or table.rows) for table in self.tables]
        return Factorization(tables, self.sizes, self.targets)

    def with_descendants(self, variables: Iterable[int]) -> set[int]:
        """Some variables, and the unknown ones below them."""
        reached = set(variables)
        for table in self.tables:  # Parents' tables come first.
            if table.child is not None and not reached.isdisjoint(table.scope):
                reached.add(table.child)
        return reached

    def boundary(self, scope: Iterable[int]) -> frozenset[int]:
        """The variables of a scope that the targets reach without passing through the others."""
        walls = frozenset(scope)
        if len(walls) <= 1 or len(self.sizes) > _MAX_SEARCHED:
            return walls
        return walls & self._reach(walls)

    def _reach(self, walls: frozenset[int]) -> set[int]:
        reached, stack = set(self.targets), list(self.targets)
        while stack:
            if (v := stack.pop()) not in walls:
                new = self._neighbours[v] - reached
                reached |= new
                stack += new
        return reached

    @functools.cached_property
    def _neighbours(self) -> list[set[int]]:
        neighbours: list[set[int]] = [set() for _ in self.sizes]
        for table in self.tables:
            for v in (variables := table.variables):
                neighbours[v].update(variables)
        return neighbours

    def connected(self) -> Factorization:
        """The tables that are connected to the targets. The rest only scale them."""
        reached = self._reach(frozenset())
        near = [table for table in self.tables if not reached.isdisjoint(table.variables)]
        return self if len(near) == len(self.tables) else replace(self, tables=near)


class Question(NamedTuple):
    """What is asked of a network, and the nodes whose tables matter: the ancestors of both.

    A variable that is known as a pair takes one state on each `SIDE`, which is then the target.
    """

    network: CredalNetwork
    targets: tuple[Variable, ...]
    known: Known
    nodes: tuple[Variable, ...]

    @classmethod
    def of(cls, network: CredalNetwork, targets: tuple[Variable, ...], known: Known) -> Question:
        return cls(network, targets, known, network.dag.ancestral_set([*targets, *known]))


def factorize(
    question: Question, deadline: Deadline, only: Collection[Variable] | None = None
) -> Factorization:
    """The tables of a question's nodes, or of `only` some of them."""
    network, targets, known, nodes = question
    dag = network.dag
    if only is not None:
        named = {*targets, *(v for node in only for v in dag.family(node))}
        nodes = tuple(node for node in nodes if node in named)
    unknown = (node for node in nodes if node not in known)
    number = {node: i for i, node in enumerate(unknown, start=SIDE + 1)}
    sizes, tables = [2, *dag.shape(number)], []
    for node in in_time(nodes, deadline):
        if only is not None and node not in only:
            continue
        rows = rows_of(network, node, deadline)
        parents = dag.parents(node)
        scope = tuple(number[parent] for parent in parents if parent in number)
        grid = np.arange(len(rows.counts)).reshape(dag.shape(parents))
        index = [known.get(parent, slice(None)) for parent in parents]
        state = known.get(node)
        if any(isinstance(i, tuple) for i in (*index, state)):
            scope = (SIDE, *scope)
            sides = [tuple(i[s] if isinstance(i, tuple) else i for i in index) for s in (0, 1)]
            used, row_at = np.unique([grid[side] for side in sides], return_inverse=True)
        else:
            used = np.ravel(grid[tuple(index)])
            row_at = np.arange(len(used))
        row_at = row_at.reshape([sizes[v] for v in scope])
        state_at = None
        if state is not None:
            state_at = np.empty_like(row_at)
            state_at.T[...] = state
        if len(used) < len(rows.counts):
            rows = rows.take(used)
        record = functools.partial(_record, node, used)
        tables.append(CredalFactor(scope, number.get(node), rows, row_at, state_at, record))
    if only is not None:
        # The other tables multiply to some function of the variables that they share with these.
        # Its extreme cases are point masses, which a free factor on each such variable covers.
        matter = set(question.nodes)
        for node, v in number.items():
            if any(u in matter and u not in only for u in (node, *dag.children(node))):
                tables.append(_any_likelihood(v, sizes[v]))
    return Factorization(tables, sizes, tuple(number[node] for node in targets) or (SIDE,))


def _any_likelihood(variable: int, n_states: int) -> CredalFactor:
    rows = RowArrays.of_points(np.tile(np.eye(2), (n_states, 1, 1)))
    states = np.arange(n_states)
    return CredalFactor((variable,), None, rows, states, np.zeros_like(states), lambda *_: None)


def _record(node: Variable, used: Ints, points: Floats, member: Draft) -> None:
    member[node][used] = points
