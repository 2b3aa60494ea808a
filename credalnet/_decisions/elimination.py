"""Variable elimination on tables of logarithms, over numbered variables."""

import functools
import heapq
import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._types import Floats

MAX_CELLS = 2**22

Scope = tuple[int, ...]
Configuration = tuple[int, ...]
Table = tuple[Scope, Floats]
"""Values whose last axes are the scope's variables. Any axes before them are carried along."""


def aligned(table: Table, scope: Scope) -> Floats:
    """A table's values, ready to broadcast over a scope that includes its own."""
    own, values = table
    if own == scope:
        return values
    lead = values.ndim - len(own)
    axes = {variable: lead + axis for axis, variable in enumerate(own)}
    shape = [values.shape[axes[v]] if v in axes else 1 for v in scope]
    moved = values.transpose(*range(lead), *(axes[v] for v in scope if v in axes))
    return moved.reshape(*values.shape[:lead], *shape)


def added(tables: Sequence[Table], scope: Scope) -> Floats:
    """The sum of one or more tables, over a scope that includes theirs."""
    return functools.reduce(np.add, (aligned(table, scope) for table in tables))


class BucketTree:
    """A plan for eliminating variables, the one with the smallest table first.

    Parameters
    ----------
    scopes : sequence of tuples
        The scopes of the tables.
    sizes : sequence of int
        Each variable's number of states.
    kept : collection of int
        Variables that are not eliminated.
    last : int, optional
        A variable to eliminate after all the others.

    Attributes
    ----------
    cliques : dict
        For each variable in the order of elimination, its neighbours at that time, then itself.
    parent : dict
        The variable whose bucket receives each bucket's message, or None.
    children, holds : dict
        For each bucket, and for None, the buckets that send to it and the tables that it holds.
    cells : int
        The size of the largest table.
    """

    def __init__(
        self,
        scopes: Sequence[Scope],
        sizes: Sequence[int],
        kept: Collection[int] = (),
        last: int | None = None,
    ) -> None:
        self.cliques = _cliques(scopes, sizes, kept, last)
        self.cells = max(_cells(scope, sizes) for scope in [tuple(kept), *self.cliques.values()])
        _check_size(self.cells)
        rank = {variable: at for at, variable in enumerate(self.cliques)}

        def first(scope: Scope) -> int | None:
            return min((v for v in scope if v in rank), key=rank.__getitem__, default=None)

        self.parent = {variable: first(clique[:-1]) for variable, clique in self.cliques.items()}
        self.children: dict[int | None, list[int]] = {v: [] for v in (None, *rank)}
        self.holds: dict[int | None, list[int]] = {v: [] for v in (None, *rank)}
        for variable, parent in self.parent.items():
            self.children[parent].append(variable)
        for at, scope in enumerate(scopes):
            self.holds[first(scope)].append(at)

    def eliminate(
        self, tables: Sequence[Table], reduce: Callable[..., Floats]
    ) -> tuple[dict[int, Floats], list[Table]]:
        """Each bucket's sum, and the tables that are left once the variables are reduced away."""
        sums: dict[int, Floats] = {}
        messages: dict[int, Table] = {}

        def bucket(at: int | None) -> list[Table]:
            return [tables[i] for i in self.holds[at]] + [messages[c] for c in self.children[at]]

        for variable, clique in self.cliques.items():
            sums[variable] = added(bucket(variable), clique)
            messages[variable] = clique[:-1], reduce(sums[variable], axis=-1)
        return sums, bucket(None)


def _cliques(
    scopes: Sequence[Scope], sizes: Sequence[int], kept: Collection[int], last: int | None
) -> dict[int, Scope]:
    around: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            around.setdefault(variable, set()).update(scope)
    bits = [math.log2(size) for size in sizes]

    def cost(variable: int) -> tuple[bool, float, int]:
        # Any clique of 64 variables is far too large, so a hub's exact cost does not matter.
        near = around[variable]
        return (
            variable == last,
            sum(bits[v] for v in near) if len(near) < 64 else math.inf,
            variable,
        )

    queue = sorted(cost(variable) for variable in around if variable not in kept)
    cliques: dict[int, Scope] = {}
    while queue:
        *_, variable = entry = heapq.heappop(queue)
        if variable in cliques or entry != cost(variable):
            continue
        others = around[variable] - {variable}
        cliques[variable] = (*sorted(others), variable)
        _check_size(_cells(cliques[variable], sizes))
        for other in others:
            around[other] |= others
            around[other].remove(variable)
            if other not in kept:
                heapq.heappush(queue, cost(other))
    return cliques


def _cells(scope: Scope, sizes: Sequence[int]) -> int:
    return math.prod(sizes[variable] for variable in scope)


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TooLargeError(
            f"This query needs a table of {cells:,} cells; the limit is {MAX_CELLS:,}. Ask about "
            "fewer targets, or observe a variable that links many others."
        )


def sum_out(tables: Sequence[Table], sizes: Sequence[int], kept: Scope = ()) -> Floats:
    """The logarithm of the tables' product, summed over all the variables but the kept ones."""
    tree = BucketTree([scope for scope, _ in tables], sizes, kept)
    return added(tree.eliminate(tables, np.logaddexp.reduce)[1], kept)


class MaxSum:
    """The configurations with the greatest sum of some tables, which cover variables 0 to n - 1.

    Attributes
    ----------
    value : float
        The greatest sum.
    """

    def __init__(self, tree: BucketTree, tables: Sequence[Table]) -> None:
        self._steps = list(reversed(tree.cliques.items()))
        self._sums, rest = tree.eliminate(tables, np.maximum.reduce)
        self.value = float(added(rest, ()))

    def _options(self, step: int, states: list[int]) -> Floats:
        variable, clique = self._steps[step]
        return self._sums[variable][tuple(states[v] for v in clique[:-1])]

    def best(self) -> Configuration:
        """A configuration that attains `value`."""
        states = [0] * len(self._steps)
        for step, (variable, _) in enumerate(self._steps):
            states[variable] = int(self._options(step, states).argmax())
        return tuple(states)

    def above(self, floor: float) -> Iterator[Configuration]:
        """Yield the configurations whose sum is above the floor, starting with the best."""
        states = [0] * len(self._steps)
        stack = [(-1, 0, self.value)] if self.value > floor else []
        while stack:
            step, state, reach = stack.pop()
            if step >= 0:
                states[self._steps[step][0]] = state
            if step + 1 == len(states):
                yield tuple(states)
                continue
            options = self._options(step + 1, states).tolist()
            top = max(options)
            for option in sorted(range(len(options)), key=options.__getitem__):
                if (left := reach - (top - options[option])) > floor:
                    stack.append((step + 1, option, left))
