"""Junction trees, by greedy elimination.

networkx's own triangulations ignore the numbers of states and take minutes on 1,000 nodes.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import networkx as nx

# Past this many neighbours no clique fits in memory, so counting fill edges would be wasted.
_MOST_NEIGHBOURS_SCORED = 40


@dataclass(frozen=True)
class JunctionTree:
    """The maximal cliques of a triangulation, each listed after its parent.

    Attributes
    ----------
    cliques : list of sorted tuples of int
    parents : list of int
        The position of each clique's parent, or -1 for the root of a connected part.
    """

    cliques: list[tuple[int, ...]]
    parents: list[int]

    def separator(self, i: int) -> tuple[int, ...]:
        """The variables that clique i shares with its parent."""
        if self.parents[i] < 0:
            return ()
        return tuple(v for v in self.cliques[i] if v in self.cliques[self.parents[i]])


class CliqueTooLargeError(Exception):
    """Carries the first clique that passed the limit, for the caller to name."""

    def __init__(self, clique: tuple[int, ...]) -> None:
        self.clique = clique


def junction_tree(
    scopes: Iterable[Sequence[int]], sizes: Sequence[int], max_cells: float = math.inf
) -> JunctionTree:
    """A junction tree in which every scope lies inside a clique.

    Each connected part is rooted at a clique that holds its first scope. A chordal graph gets
    no fill edges, so the cliques of a polytree are its families.
    """
    scopes = [scope for scope in scopes if scope]
    eliminated = {}
    for variable, rest in _eliminate(scopes, sizes):
        if math.prod(sizes[v] for v in rest) * sizes[variable] > max_cells:
            raise CliqueTooLargeError(tuple(sorted([variable, *rest])))
        eliminated[variable] = rest
    rank = {variable: i for i, variable in enumerate(eliminated)}

    # Each variable's clique hangs below that of its next-eliminated neighbour, and absorbs
    # that clique if it contains it.
    owner = {variable: variable for variable in eliminated}
    links = []
    for variable, rest in eliminated.items():
        if rest:
            above = min(rest, key=rank.__getitem__)
            if owner[above] == above and len(rest) == len(eliminated[above]) + 1:
                owner[above] = owner[variable]
            else:
                links.append((variable, above))
    forest = nx.Graph((owner[below], owner[above]) for below, above in links)
    forest.add_nodes_from(owner.values())

    position: dict[int, int] = {}
    parents = []
    for scope in scopes:
        root = owner[min(scope, key=rank.__getitem__)]
        if root not in position:
            for parent, child in [(None, root), *nx.bfs_edges(forest, root)]:
                parents.append(-1 if parent is None else position[parent])
                position[child] = len(position)
    return JunctionTree([tuple(sorted([v, *eliminated[v]])) for v in position], parents)


def _eliminate(scopes: list[Sequence[int]], sizes: Sequence[int]) -> Iterator[tuple[int, set[int]]]:
    """Yield each variable with its neighbours: fewest fill edges first, then smallest table."""
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            neighbours.setdefault(variable, set()).update(v for v in scope if v != variable)

    def cost(variable: int) -> tuple[float, int]:
        around = neighbours[variable]
        if len(around) > _MOST_NEIGHBOURS_SCORED:
            return math.inf, len(around)
        fill = sum(len(around) - 1 - len(around & neighbours[v]) for v in around)
        return fill, math.prod(sizes[v] for v in around)

    costs = {variable: cost(variable) for variable in neighbours}
    heap = [(value, variable) for variable, value in costs.items()]
    heapq.heapify(heap)
    while heap:
        value, variable = heapq.heappop(heap)
        if costs.get(variable) != value:
            continue
        del costs[variable]
        around = neighbours.pop(variable)
        yield variable, around
        changed = set(around)
        for v in around:
            neighbours[v].discard(variable)
            for added in around - neighbours[v] - {v}:
                changed |= neighbours[v] & neighbours[added]
                neighbours[v].add(added)
        for v in changed - {variable}:
            costs[v] = cost(v)
            heapq.heappush(heap, (costs[v], v))
