"""Orders of elimination, their junction trees, and the alignment of tables' axes.

Variables are numbered, and a *scope* lists those of one table. Eliminating a variable joins the
tables that hold it into one, whose scope is a *clique*. Every engine takes its order from here,
and does its own arithmetic along it.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from credalnet._errors import TooLargeError
from credalnet._types import Ints

Scope = tuple[int, ...]
Sizes = Sequence[int] | Mapping[int, int]
Watch = Callable[[Iterator[int]], Iterator[int]]
"""Passes on the variables as they are eliminated, and may raise to end that, as a clock does."""

# Past this many neighbours no clique fits in memory, so an exact cost would be wasted.
_MOST_NEIGHBOURS_SCORED = 40
_DETOUR = 1.4


def aligned(values: NDArray[Any], own: Sequence[int], scope: Sequence[int]) -> NDArray[Any]:
    """An array whose last axes are the variables `own`, ready to broadcast over a wider scope.

    Any axes before them are carried along.
    """
    if own == scope:
        return values
    lead = values.ndim - len(own)
    axes = {variable: lead + axis for axis, variable in enumerate(own)}
    shape = [values.shape[axes[v]] if v in axes else 1 for v in scope]
    moved = values.transpose(*range(lead), *[axes[v] for v in scope if v in axes])
    return moved.reshape((*values.shape[:lead], *shape))


def spread(values: Ints, own: Sequence[int], scope: Sequence[int], sizes: Sizes) -> Ints:
    """An array over the variables `own`, repeated along the other variables of a scope."""
    repeated = np.empty([sizes[v] for v in scope], dtype=values.dtype)
    repeated[...] = aligned(values, own, scope)
    return repeated


def projection(scope: Sequence[int], part: Sequence[int], sizes: Sizes) -> Ints:
    """For each cell of a table, the cell that it adds to in its marginal on `part`."""
    cells = np.arange(n_cells(part, sizes)).reshape([sizes[v] for v in part])
    return spread(cells, part, scope, sizes).ravel()


def n_cells(scope: Iterable[int], sizes: Sizes) -> int:
    """The number of joint states of some variables."""
    return math.prod([sizes[variable] for variable in scope])


class CliqueTooLargeError(TooLargeError):
    """Carries the clique that passed a limit, for a caller that can name its variables."""

    clique: Scope


def check_clique(clique: Scope, cells: int, max_cells: float) -> None:
    """Raise a `CliqueTooLargeError` if a clique needs too many cells."""
    if cells > max_cells:
        error = CliqueTooLargeError(
            f"This query needs a table of {cells:,} cells; the limit is {max_cells:,}. Ask about "
            "fewer targets, or observe a variable that links many others."
        )
        error.clique = tuple(sorted(clique))
        raise error


class EliminationGraph:
    """Which variables share a table, while they are eliminated one by one.

    Attributes
    ----------
    neighbours : dict
        For each variable that is left, the others that share a table with it.
    stale : set
        The variables whose cost may have changed since it was last asked for.
    """

    def __init__(self, scopes: Iterable[Sequence[int]]) -> None:
        self.neighbours: dict[int, set[int]] = {}
        for scope in scopes:
            for variable in scope:
                self.neighbours.setdefault(variable, set()).update(scope)
        for variable, around in self.neighbours.items():
            around.remove(variable)
        self.stale = set(self.neighbours)

    def cheapest_first(self, cost: Callable[[int], Any]) -> Iterator[int]:
        """Yield the variable of least cost, for the caller to `eliminate`, until none is left.

        A variable whose cost is None may not be eliminated yet.
        """
        costs: dict[int, Any] = {}
        heap: list[tuple[Any, int]] = []
        while self.stale or heap:
            while self.stale:
                variable = self.stale.pop()
                costs[variable] = value = cost(variable)
                if value is not None:
                    heapq.heappush(heap, (value, variable))
            if heap:
                value, variable = heapq.heappop(heap)
                if variable in self.neighbours and costs[variable] == value:
                    yield variable

    def eliminate(self, variable: int, left: set[int]) -> None:
        """Replace the tables that hold a variable by one table over the variables `left`."""
        for other in self.neighbours.pop(variable):
            self.neighbours[other].remove(variable)
            self.stale.add(other)
        for other in left:
            self.neighbours[other] |= left
            self.neighbours[other].remove(other)
        self.stale |= left


def elimination_cliques(
    scopes: Iterable[Sequence[int]],
    sizes: Sizes,
    max_cells: float = math.inf,
    *,
    kept: Collection[int] = (),
    last: int | None = None,
    least_fill: bool = False,
    watch: Watch = iter,
) -> dict[int, Scope]:
    """For each variable in the order of elimination, its neighbours at that time, then itself.

    The variable with the smallest clique goes first. With `least_fill` it is the one that makes
    the fewest new neighbours, which takes longer to find but adds none to a chordal graph. The
    variables `kept` are not eliminated, and `last` waits for all the others.
    """
    graph = EliminationGraph(scopes)
    neighbours = graph.neighbours

    def cost(variable: int) -> tuple[bool, float, int] | None:
        around = neighbours[variable]
        if variable in kept:
            return None
        if len(around) > _MOST_NEIGHBOURS_SCORED:
            return variable == last, math.inf, len(around)
        if least_fill:
            fill = sum(len(around) - 1 - len(around & neighbours[v]) for v in around)
            return variable == last, fill, n_cells(around, sizes)
        return variable == last, 0, n_cells(around, sizes) * sizes[variable]

    cliques = {}
    for variable in watch(graph.cheapest_first(cost)):
        around = neighbours[variable]
        cliques[variable] = clique = (*sorted(around), variable)
        check_clique(clique, n_cells(clique, sizes), max_cells)
        for v in around if least_fill else ():
            # A new edge also lowers the fill of every variable that is next to both its ends.
            for added in around - neighbours[v] - {v}:
                graph.stale |= (neighbours[v] & neighbours[added]) - {variable}
        graph.eliminate(variable, around)
    return cliques


def ending_at(last: Collection[int], cliques: Iterable[Scope]) -> list[int]:
    """An order of elimination that keeps to some `elimination_cliques`, and ends with part of one.

    It is the reverse of a maximum cardinality search.
    """
    neighbours = EliminationGraph(cliques).neighbours
    n_before = {v: len(neighbours) * (v in last) for v in neighbours}
    heap, order = [(-n, v) for v, n in n_before.items()], []
    heapq.heapify(heap)
    while heap:
        if n_before.pop(variable := heapq.heappop(heap)[1], None) is not None:
            order.append(variable)
            for other in neighbours[variable] & n_before.keys():
                n_before[other] += 1
                heapq.heappush(heap, (-n_before[other], other))
    return order[::-1]


@dataclass(frozen=True)
class JunctionTree:
    """The maximal cliques of a triangulation, each listed after its parent.

    Attributes
    ----------
    cliques : list of sorted tuples of int
    parents : list of int
        The position of each clique's parent, or -1 for the root of a connected part.
    """

    cliques: list[Scope]
    parents: list[int]

    def separator(self, i: int) -> Scope:
        """The variables that clique i shares with its parent."""
        if self.parents[i] < 0:
            return ()
        return tuple(v for v in self.cliques[i] if v in self.cliques[self.parents[i]])


def junction_tree(
    scopes: Sequence[Sequence[int]], sizes: Sizes, max_cells: float = math.inf, watch: Watch = iter
) -> JunctionTree:
    """A junction tree in which every scope lies inside a clique.

    Each connected part is rooted at a clique that holds its first scope. The cliques of a polytree
    are its families. networkx's own triangulations ignore the numbers of states, and take minutes
    on 1,000 nodes.
    """
    cliques = elimination_cliques(scopes, sizes, max_cells, least_fill=True, watch=watch)
    rank = {variable: i for i, variable in enumerate(cliques)}

    # Each variable's clique hangs below that of its next-eliminated neighbour, and absorbs
    # that clique if it contains it.
    owner = {variable: variable for variable in cliques}
    links = []
    for *rest, variable in cliques.values():
        if rest:
            above = min(rest, key=rank.__getitem__)
            if owner[above] == above and len(rest) == len(cliques[above]):
                owner[above] = owner[variable]
            else:
                links.append((variable, above))
    forest = nx.Graph((owner[below], owner[above]) for below, above in links)
    forest.add_nodes_from(owner.values())

    position: dict[int, int] = {}
    parents = []
    for scope in filter(None, scopes):
        root = owner[min(scope, key=rank.__getitem__)]
        if root not in position:
            for parent, child in [(None, root), *nx.bfs_edges(forest, root)]:
                parents.append(-1 if parent is None else position[parent])
                position[child] = len(position)
    return JunctionTree([tuple(sorted(cliques[v])) for v in position], parents)


class Contraction(NamedTuple):
    """Multiply two tables, or take one alone, and sum out every variable that is not `left`.

    The given tables are numbered in order, and each result takes the next number.
    """

    tables: tuple[int, ...]
    left: Scope
    cells: int


def contractions(
    scopes: Sequence[Scope], kept: Scope, sizes: Sizes, max_cells: float = math.inf
) -> list[Contraction]:
    """How to sum a product of tables down to the variables `kept`, two tables at a time.

    The tables are taken in the given order, unless that costs much more than eliminating greedily.
    """
    tree = junction_tree([kept, *scopes], sizes, max_cells)
    # Each variable goes in the clique that is nearest to the root, and the root goes last.
    order = [v for v in dict.fromkeys(itertools.chain(*tree.cliques)) if v not in kept][::-1]
    greedy = list(_contractions(scopes, kept, sizes, order))
    in_order, budget = [], _DETOUR * sum(step.cells for step in greedy)
    for step in _contractions(scopes, kept, sizes, ()):
        in_order.append(step)
        if (budget := budget - step.cells) < 0:
            return greedy
    return in_order


def _contractions(
    scopes: Sequence[Scope], kept: Scope, sizes: Sizes, order: Iterable[int]
) -> Iterator[Contraction]:
    """Join the tables of each variable in turn, the small ones first, and then all that is left."""
    unused = dict(enumerate(scopes))
    numbers = itertools.count(len(scopes))
    holders = defaultdict(set)
    for number, scope in unused.items():
        for variable in scope:
            holders[variable].add(number)

    def joined(tables: list[int]) -> Iterator[Contraction]:
        partners = [[other] for other in tables[1:]] or [[]]
        result = tables[0]
        for partner in partners:
            pair = (result, *partner)
            scope = dict.fromkeys(v for number in pair for v in unused.pop(number))
            for variable in scope:
                holders[variable].difference_update(pair)
            result = next(numbers)
            unused[result] = tuple(v for v in scope if holders[v] or v in kept)
            for variable in unused[result]:
                holders[variable].add(result)
            yield Contraction(pair, unused[result], n_cells(scope, sizes))

    for variable in order:
        if holders[variable]:
            yield from joined(
                sorted(holders[variable], key=lambda i: (n_cells(unused[i], sizes), i))
            )
    if len(unused) > 1 or any(v not in kept for scope in unused.values() for v in scope):
        yield from joined(list(unused))
