"""The probability of the targets and one row of evidence, as a product of factors."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from networkx.utils import UnionFind

from credalnet._errors import TooLargeError
from credalnet._graph import DAG
from credalnet._graph.elimination import Scope, n_cells
from credalnet._learning import IDMNetwork
from credalnet._network import CredalNetwork, counts_of
from credalnet._types import Floats, Ints, Variable

from .local import CENTRAL, FREQUENCY, LOG_ZERO, LOWER, UPPER, local, log
from .log_tables import BucketTree, Configuration, LogTable, MaxSum, added, sum_out

TableOf = Callable[[Variable], Floats]

FEW_STATES = 2**12
"""With at most so many joint states, other solvers can stand in for factors that do not fit."""

ALL_PASSES = 5
"""The central member takes one pass over the hidden variables, and the bounds take four."""

_SECONDS_PER_VARIABLE, _SECONDS_PER_CELL = 1e-4, 3e-8
"""About what summing out hidden variables takes: to plan it, and for each pass."""

_OVERRUN = 0.5
"""The seconds by which that may pass a time limit."""


@dataclass(frozen=True)
class Group:
    """Variables whose tables are multiplied into one factor, over the targets in `scope`.

    A group is one target, with that target last in its scope; or observed variables with the
    same targets as parents; or all the families that some hidden variables link.
    """

    nodes: list[Variable]
    scope: Scope
    is_target: bool = False
    has_hidden: bool = False


@dataclass(frozen=True)
class GroupFactor:
    """A group's tables as in `Local`, with the evidence entered and the cells flattened."""

    group: Group
    shape: tuple[int, ...]
    layers: Floats
    ratios: Floats | None

    def cell(self, configuration: Configuration) -> int:
        """The cell that a configuration of the targets falls in."""
        cell = 0
        for target, size in zip(self.group.scope, self.shape, strict=True):
            cell = cell * size + configuration[target]
        return cell

    def table(self, values: Floats) -> LogTable:
        """One value for each cell, with an axis for each target."""
        return self.group.scope, values.reshape(self.shape)

    @functools.cached_property
    def _numerators(self) -> Floats:
        return np.maximum(self.layers, LOG_ZERO)

    def row(self, cell: int) -> slice:
        """The cells that take their probabilities from the same distribution as this one."""
        size = self.shape[-1] if self.group.is_target else 1
        return slice(cell - cell % size, cell - cell % size + size)

    def least_ratios(self, cell: int) -> Floats:
        """Bound the log ratio of every cell to the given one from below.

        The bounds are attained if the rows are chosen freely and nothing is hidden. A cell that
        is always zero loses to every other.
        """
        if self.layers[UPPER, cell] == -np.inf:
            return np.full(self.layers.shape[1], np.inf)
        bounds = self._numerators[LOWER] - self.layers[UPPER, cell]
        if self.ratios is not None:
            bounds[self.row(cell)] = np.maximum(self.ratios[cell], LOG_ZERO)
        bounds[cell] = 0.0
        return bounds

    def least_ratios_of(self, cell: int) -> Floats:
        """The same bounds for the ratio of the given cell to every cell."""
        bounds = self._numerators[LOWER, cell] - self.layers[UPPER]
        bounds[cell] = 0.0
        return bounds

    def favoured_ratios(self, cell: int) -> Floats:
        """The log ratios when all the imaginary observations fall in the given cell."""
        ratios = self._numerators[FREQUENCY] - self.layers[UPPER, cell]
        row = self.row(cell)
        ratios[row] = self.least_ratios(cell)[row]
        ratios[cell] = 0.0
        return ratios

    @functools.cached_property
    def all_least_ratios(self) -> Floats:
        """`least_ratios` of every cell: the axes of the denominator, then of the numerator."""
        cells = range(self.layers.shape[1])
        return np.reshape([self.least_ratios(cell) for cell in cells], self.shape * 2)


class FactoredQuery:
    """One row of a query. The targets are numbered in the query's order.

    Asking for factors raises `TooLargeError` if they do not fit in memory. With `FEW_STATES` it
    also does if `n_passes` over the hidden variables would not fit in the `time_limit`.

    Attributes
    ----------
    groups : list of Group
        Those that depend on the targets. The others cancel from every ratio.
    tight : bool
        Whether the factors' bounds can all be attained at once.
    """

    def __init__(
        self,
        network: CredalNetwork,
        targets: Sequence[Variable],
        evidence: Mapping[Variable, int],
        time_limit: float = math.inf,
        n_passes: int = ALL_PASSES,
    ) -> None:
        self.network, self.targets, self.evidence = network, tuple(targets), evidence
        self.sizes = network.dag.shape(targets)
        nodes = network.dag.ancestral_set([*targets, *evidence])
        free = dict.fromkeys([*targets, *(node for node in nodes if node not in evidence)])
        self._numbers = {node: number for number, node in enumerate(free)}
        self._all_sizes = network.dag.shape(free)
        groups = _groups(network.dag, nodes, self._numbers, len(targets))
        self.groups = [group for group in groups if group.scope]
        self._constants = [group for group in groups if not group.scope]
        self.tight = network.separately_specified and not any(g.has_hidden for g in self.groups)
        self.has_few_states = math.prod(self.sizes) <= FEW_STATES
        self._seconds = time_limit + _OVERRUN if self.has_few_states else math.inf
        self._n_passes = n_passes
        self._plans: dict[Variable, BucketTree] = {}

    @functools.cached_property
    def tree(self) -> BucketTree:
        """The plan for optimising over the targets."""
        return self.rooted_at(None)

    def rooted_at(self, target: int | None) -> BucketTree:
        """A plan that eliminates the given target last."""
        return _tree(tuple(group.scope for group in self.groups), self.sizes, target)

    def _observed(self, node: Variable, values: Floats) -> LogTable:
        family = self.network.dag.family(node)
        scope = tuple(self._numbers[v] for v in family if v in self._numbers)
        return scope, values[(..., *(self.evidence.get(v, slice(None)) for v in family))]

    def multiply(self, group: Group, table_of: TableOf) -> Floats:
        """A group's factor, given the logarithms of its variables' tables."""
        tables = [self._observed(node, table_of(node)) for node in group.nodes]
        if group.has_hidden:
            return sum_out(self._plan(group, tables), tables)
        return added(tables, group.scope)

    def _plan(self, group: Group, tables: list[LogTable]) -> BucketTree:
        """How to sum out a group's hidden variables."""
        if (first := group.nodes[0]) not in self._plans:
            self._spend(_SECONDS_PER_VARIABLE * len(tables))
            plan = BucketTree([scope for scope, _ in tables], self._all_sizes, group.scope)
            cells = sum(n_cells(clique, self._all_sizes) for clique in plan.cliques.values())
            self._spend(_SECONDS_PER_CELL * self._n_passes * cells)
            self._plans[first] = plan
        return self._plans[first]

    def _spend(self, seconds: float) -> None:
        if seconds > self._seconds:
            raise TooLargeError("The hidden variables cannot be summed out within the time limit.")
        self._seconds -= seconds

    def _central(self, node: Variable) -> Floats:
        return local(self.network, node).layers[CENTRAL]

    @functools.cached_property
    def central(self) -> MaxSum:
        """The most probable configurations of the central member."""
        return MaxSum(self.tree, [(g.scope, self.multiply(g, self._central)) for g in self.groups])

    @functools.cached_property
    def impossible(self) -> bool:
        """Whether every member gives the evidence probability zero."""

        def has_zeros(group: Group) -> bool:
            return not all(local(self.network, node).positive for node in group.nodes)

        if any(self.multiply(g, self._central) == -np.inf for g in self._constants if has_zeros(g)):
            return True
        return any(map(has_zeros, self.groups)) and self.central.value == -np.inf

    def posterior(self, table_of: TableOf | None = None) -> Floats | None:
        """The targets' distribution in a member, by default the central one, if it has one."""
        tables = [(g.scope, self.multiply(g, table_of or self._central)) for g in self.groups]
        joint = added(tables, tuple(range(len(self.sizes))))
        if joint.max() == -np.inf:
            return None
        weights = np.exp(joint - joint.max())
        return weights / weights.sum()

    @functools.cached_property
    def factors(self) -> list[GroupFactor]:
        """The bounds of each group."""
        return [self._factor(group) for group in self.groups]

    def _factor(self, group: Group) -> GroupFactor:
        layers = self.multiply(group, lambda node: local(self.network, node).layers)
        ratios = local(self.network, group.nodes[0]).ratios if group.is_target else None
        if ratios is not None:
            entered = self._observed(group.nodes[0], np.moveaxis(ratios, -1, 0))
            ratios = added([entered], group.scope).reshape(ratios.shape[-1], -1).T
        return GroupFactor(group, layers.shape[1:], layers.reshape(4, -1), ratios)

    def layer(self, layer: int) -> list[LogTable]:
        """One layer of every factor."""
        return [factor.table(factor.layers[layer]) for factor in self.factors]

    def sure_rivals(self, b: Configuration) -> MaxSum:
        """Every configuration's least log ratio to b, bounded from below."""
        return MaxSum(self.tree, [f.table(f.least_ratios(f.cell(b))) for f in self.factors])

    def possible_rivals(self, b: Configuration) -> MaxSum:
        """Every configuration's least log ratio to b, bounded from above by members."""
        return MaxSum(self.tree, [f.table(self._attained_ratios(f, b)) for f in self.factors])

    def _attained_ratios(self, factor: GroupFactor, b: Configuration) -> Floats:
        cell, kind = factor.cell(b), self.network.kind
        if kind != "tied" and not factor.group.has_hidden:
            return factor.least_ratios(cell) if kind == "separate" else factor.favoured_ratios(cell)
        if kind != "global-idm":
            values = factor.layers[CENTRAL]
        else:
            seen = {**self.evidence, **dict(zip(self.targets, b, strict=True))}
            values = self.multiply(factor.group, lambda node: self._favoured(node, seen)).ravel()
        return np.maximum(values, LOG_ZERO) - values[cell]

    def _favoured(self, node: Variable, seen: Mapping[Variable, int]) -> Floats:
        """The node's table when the imaginary observations all show these states, or else 0."""
        if node not in counts_of(self.network):
            return self._central(node)
        counts = counts_of(self.network)[node].copy()
        counts[tuple(seen.get(v, 0) for v in self.network.dag.family(node))] += cast(
            IDMNetwork, self.network
        ).s
        counts[counts.sum(axis=-1) == 0] = 1.0
        return log(counts / counts.sum(axis=-1, keepdims=True))

    def difference(self, a: Configuration, b: Configuration) -> tuple[tuple[int, int, int], ...]:
        """The factors in which two configurations differ, which alone decide their ratio."""
        cells = ((at, f.cell(a), f.cell(b)) for at, f in enumerate(self.factors))
        return tuple(entry for entry in cells if entry[1] != entry[2])


def distinct_rows(rows: Ints) -> tuple[list[int], Ints]:
    """The first of each set of equal rows, and for every row its place in that list."""
    if rows.shape[1] == 0:
        return [0][: len(rows)], np.zeros(len(rows), dtype=np.int64)
    _, first, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    return first.tolist(), places.ravel()


@functools.lru_cache(maxsize=64)
def _tree(scopes: tuple[Scope, ...], sizes: tuple[int, ...], last: int | None) -> BucketTree:
    return BucketTree(scopes, sizes, last=last)


def _groups(
    dag: DAG, nodes: Sequence[Variable], numbers: Mapping[Variable, int], n_targets: int
) -> list[Group]:
    scopes = {v: tuple(numbers[u] for u in dag.family(v) if u in numbers) for v in nodes}
    linked = UnionFind()
    visible: dict[tuple[Scope, bool], list[Variable]] = {}
    for node, scope in scopes.items():
        if hidden := [number for number in scope if number >= n_targets]:
            linked.union(*hidden)
        else:
            visible.setdefault((scope, node in numbers), []).append(node)
    groups = [Group(members, scope, is_target) for (scope, is_target), members in visible.items()]
    components: dict[int, list[Variable]] = {}
    for node, scope in scopes.items():
        if max(scope, default=-1) >= n_targets:
            components.setdefault(linked[max(scope)], []).append(node)
    for members in components.values():
        targets = {number for node in members for number in scopes[node] if number < n_targets}
        groups.append(Group(members, tuple(sorted(targets)), has_hidden=True))
    return groups
