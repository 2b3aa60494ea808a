"""Variable elimination on tables of logarithms, over numbered variables."""

import functools
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from credalnet._graph.elimination import Scope, aligned, check_clique, elimination_cliques, n_cells
from credalnet._types import Floats

MAX_CELLS = 2**22

Configuration = tuple[int, ...]
LogTable = tuple[Scope, Floats]
"""Values whose last axes are the scope's variables. Any axes before them are carried along."""


def added(tables: Sequence[LogTable], scope: Scope) -> Floats:
    """The sum of one or more tables, over a scope that includes theirs."""
    return functools.reduce(np.add, (aligned(values, own, scope) for own, values in tables))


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
    """

    def __init__(
        self,
        scopes: Sequence[Scope],
        sizes: Sequence[int],
        kept: Collection[int] = (),
        last: int | None = None,
    ) -> None:
        self.cliques = elimination_cliques(scopes, sizes, MAX_CELLS, kept=kept, last=last)
        self._kept = tuple(kept)
        check_clique(self._kept, n_cells(kept, sizes), MAX_CELLS)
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
        self,
        tables: Sequence[LogTable],
        reduce: Callable[..., Floats],
        sums: dict[int, Floats] | None = None,
    ) -> Floats:
        """The tables' sum, reduced to the kept variables. Each bucket's sum is put in `sums`."""
        messages: dict[int, LogTable] = {}

        def bucket(at: int | None) -> list[LogTable]:
            return [*(tables[i] for i in self.holds[at]), *map(messages.pop, self.children[at])]

        for variable, clique in self.cliques.items():
            total = added(bucket(variable), clique)
            messages[variable] = clique[:-1], reduce(total, axis=-1)
            if sums is not None:
                sums[variable] = total
        return added(bucket(None), self._kept)


def sum_out(tree: BucketTree, tables: Sequence[LogTable]) -> Floats:
    """The logarithm of the tables' product, summed over the variables that a plan eliminates."""
    return tree.eliminate(tables, np.logaddexp.reduce)


class MaxSum:
    """The configurations with the greatest sum of some tables, which cover variables 0 to n - 1.

    Attributes
    ----------
    value : float
        The greatest sum.
    """

    def __init__(self, tree: BucketTree, tables: Sequence[LogTable]) -> None:
        self._steps = list(reversed(tree.cliques.items()))
        self._sums: dict[int, Floats] = {}
        self.value = float(tree.eliminate(tables, np.maximum.reduce, self._sums))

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
