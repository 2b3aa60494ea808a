"""The marginals of one joint prior, on the cliques of a junction tree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from credalnet._graph.elimination import check_clique, junction_tree, n_cells, projection
from credalnet._inference.query import Deadline
from credalnet._types import Floats, Ints

from .clock import NEVER, in_time
from .program import Sparse

MAX_CELLS = 2**20
"""The most cells that all the cliques may have, counting each once for every scope it holds."""

_NOISE = 1e-11


@dataclass(frozen=True)
class Mixture:
    """A joint prior that puts ``weights[k]`` on the configuration ``atoms[k]``."""

    weights: Floats
    atoms: Ints

    @classmethod
    def at(cls, atom: Ints) -> "Mixture":
        """The vertex that puts all its weight on one configuration."""
        return cls(np.ones(1), atom[None])

    def toward(self, other: "Mixture", share: float) -> "Mixture":
        """The mixture that gives a share of the weight to another."""
        if not self.atoms.size:
            return self
        weights = np.append(self.weights * (1 - share), other.weights * share)
        atoms, at = np.unique(np.vstack([self.atoms, other.atoms]), axis=0, return_inverse=True)
        return Mixture(np.bincount(at.ravel(), weights).astype(float), atoms)


class Polytope:
    """The tables on some scopes that are marginals of one joint distribution.

    A point holds one number for each *cell* of each clique. An *event* is a joint state of a
    scope; events are numbered scope by scope, the last variable changing fastest.

    Attributes
    ----------
    n_cells, n_events : int
    offsets : ndarray
        The number of each scope's first event.
    agreement, totals
        A point that is not negative is feasible when ``agreement @ point == totals``.
    marginals : Sparse
        Maps a point to the probabilities of the events. Its entries go scope by scope.
    homes : list of int
        A clique that holds each scope.
    starts, parents
        Each clique's first cell, and its parent or -1. Parents come first.
    grids, above : list of ndarray
        Each clique's cells, in one row for each state of its separator, and that state for each
        of its parent's cells.

    Raises
    ------
    CliqueTooLargeError
    """

    def __init__(
        self, sizes: Sequence[int], scopes: Sequence[Sequence[int]], deadline: Deadline = NEVER
    ) -> None:
        # One more variable, with a single state, gives the empty scope a clique to live in.
        self._sizes = [*sizes, 1]
        unit = (len(sizes),)
        scopes = [scope or unit for scope in scopes]
        covering = [*scopes, *((v,) for v in range(unit[0] + 1))]
        tree = junction_tree(covering, self._sizes, MAX_CELLS, lambda v: in_time(v, deadline))
        self._cliques, self.parents = tree.cliques, tree.parents
        holders: dict[int, list[int]] = {}
        for i, clique in enumerate(tree.cliques):
            for v in clique:
                holders.setdefault(v, []).append(i)
        self.homes = homes = [
            next(i for i in min((holders[v] for v in s), key=len) if {*s} <= {*tree.cliques[i]})
            for s in in_time(scopes, deadline)
        ]
        lengths = [self._length(clique) for clique in tree.cliques]
        needed = sum(lengths) + sum(lengths[i] for i in homes)
        check_clique(max(tree.cliques, key=self._length), needed, MAX_CELLS)
        self.starts = np.cumsum([0, *lengths])
        self.offsets = np.cumsum([0, *map(self._length, scopes)])
        self.n_cells, self.n_events = int(self.starts[-1]), int(self.offsets[-1])
        self.marginals = Sparse.join(
            (offset + self._project(i, scope), self._cells(i), 1.0)
            for offset, i, scope in in_time(
                zip(self.offsets, homes, scopes, strict=False), deadline
            )
        )
        self._link(map(tree.separator, in_time(range(len(lengths)), deadline)))

        self._holders = np.array([holders[v][0] for v in range(len(sizes))], dtype=int)
        later = ([u for u in tree.cliques[i] if u > v] for v, i in enumerate(self._holders))
        self._steps = np.fromiter(map(self._length, later), int)
        self._strides = Sparse.join(
            (k, v, self._length(scope[axis + 1 :]))
            for k, scope in in_time(enumerate(scopes), deadline)
            for axis, v in enumerate(scope)
        )

    def _length(self, variables: Sequence[int]) -> int:
        return n_cells(variables, self._sizes)

    def _cells(self, i: int) -> Ints:
        return np.arange(self.starts[i], self.starts[i + 1])

    def _project(self, i: int, variables: Sequence[int]) -> Ints:
        """The joint state of some of its variables, for each cell of clique i."""
        return projection(self._cliques[i], variables, self._sizes)

    def _link(self, separators: Iterable[tuple[int, ...]]) -> None:
        """Make each clique agree with its parent, and each root sum to one."""
        self.grids, self.above = [], []
        entries = []
        totals: list[float] = []
        for i, (parent, separator) in enumerate(zip(self.parents, separators, strict=True)):
            state, length = self._project(i, separator), self._length(separator)
            self.grids.append(self._cells(i)[np.argsort(state, kind="stable")].reshape(length, -1))
            self.above.append(self._project(parent, separator) if parent >= 0 else state)
            entries.append((len(totals) + state, self._cells(i), 1.0))
            if parent >= 0:
                entries.append((len(totals) + self.above[i], self._cells(parent), -1.0))
            totals += [float(parent < 0)] * length
        self.agreement, self.totals = Sparse.join(entries), np.array(totals)

    def events(self, atom: Ints) -> Ints:
        """The event of each scope that holds in a configuration."""
        within = self._strides.times(np.append(atom, 0), len(self.offsets) - 1)
        return self.offsets[:-1] + within.astype(int)

    def probabilities(self, mixture: Mixture) -> Floats:
        """The probability of every event."""
        found = np.zeros(self.n_events)
        for weight, atom in zip(mixture.weights, mixture.atoms, strict=True):
            found[self.events(atom)] += weight
        return found

    def cheapest(self, costs: Floats) -> Ints:
        """The configuration whose events cost least in total."""
        return self._atom(self._min_sum(self.marginals.transposed_times(costs, self.n_cells)))

    def decompose(self, point: Floats, deadline: Deadline = NEVER) -> Mixture:
        """A mixture with nearly the given cells, which need only be nearly feasible.

        The heaviest configurations come first, and are all that there is once the time is up.
        """
        left = np.array(point)
        weights: list[float] = []
        atoms = []
        while sum(weights) < 1 - _NOISE and not (weights and deadline.passed):
            cells = self._min_sum(np.where(left > _NOISE, -np.log(np.maximum(left, _NOISE)), 1e9))
            weight = left[cells].min()
            if weight <= _NOISE and weights:
                break
            weights.append(max(weight, _NOISE))
            atoms.append(self._atom(cells))
            left[cells] -= weight
        return Mixture(np.array(weights) / sum(weights), np.array(atoms))

    def _collected(self, costs: Floats) -> Floats:
        """Add to each cell's cost, in place, the least that the cliques below it then cost."""
        starts = self.starts.tolist()
        for i in reversed(range(len(self.parents))):
            if (parent := self.parents[i]) >= 0:
                message = costs[self.grids[i]].min(axis=1)
                costs[starts[parent] : starts[parent + 1]] += message[self.above[i]]
        return costs

    def _min_sum(self, costs: Floats) -> Ints:
        """The cheapest cells, one in each clique, that agree. The costs are overwritten."""
        costs, starts = self._collected(costs), self.starts.tolist()
        chosen: list[int] = []
        for parent, grid, above in zip(self.parents, self.grids, self.above, strict=True):
            cells = grid[above[chosen[parent] - starts[parent]] if parent >= 0 else 0]
            chosen.append(cells[costs[cells].argmin()])
        return np.array(chosen)

    def _atom(self, cells: Ints) -> Ints:
        within = (cells - self.starts[:-1])[self._holders]
        return within // self._steps % np.array(self._sizes[:-1], dtype=int)
