"""Evaluates and improves members with numpy, where no circuit fits or none is compiled yet."""

from __future__ import annotations

import copy
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from credalnet._graph.elimination import Scope, aligned, elimination_cliques, ending_at, n_cells
from credalnet._types import Floats

from ..query import Deadline
from .clock import in_time
from .factors import CredalFactor, Factorization
from .goal import Goal
from .plan import plan

_MAX_CELLS = 2**25
"""The most cells that the elimination of one member may keep. It may always visit so many."""

_SECONDS_PER_CELL, _SHARE = 7e-9, 1 / 3
"""It may visit more, at about this speed, if that takes only this share of the time."""

_FEW_CELLS = 2**18
"""An elimination of no more cells than this is not worth planning well."""

_SLICE = 2**17
"""A larger product is summed in slices, which stay in the cache and let the clock be seen."""

_Rescale = Callable[[Floats], Floats]


class _Factor(NamedTuple):
    """An array, and where it came from: a table's position, or the complement of a bucket's."""

    scope: Scope
    values: Floats
    source: int


def _scaled(values: Floats) -> Floats:
    return values / max(values.max(), -values.min())


class Joint(NamedTuple):
    """The product of some tables for each joint state of the targets, with a scale taken out."""

    values: Floats
    log_scale: float

    def log_sum(self, weights: Floats) -> float:
        """The logarithm of its sum under some weights."""
        total = float(self.values @ weights)
        return math.log(total) + self.log_scale if total > 0 else -math.inf


class MemberEvaluator:
    """Ordinary variable elimination, which needs far less memory than a circuit.

    Attributes
    ----------
    fits : bool
        False if the treewidth is too large even for this, or for the time.
    """

    def __init__(self, product: Factorization, deadline: Deadline) -> None:
        self._product, self._deadline = product, deadline
        greedy = plan(product, deadline, causal=False)
        self._order, cells = greedy.order, greedy.cost // 2
        kept = cells
        if cells * n_cells(product.targets, product.sizes) > _FEW_CELLS and cells < 2**40:
            scopes = [product.targets, *(table.variables for table in product.tables)]
            cells, cliques = _smallest_cliques(scopes, product.sizes, deadline)
            kept = sum(
                n_cells(one, product.sizes) // product.sizes[v] for v, one in cliques.items()
            )
            self._order = ending_at(product.targets, cliques.values())
        affordable = max(_MAX_CELLS, _SHARE * deadline.remaining / _SECONDS_PER_CELL)
        self.fits = kept <= _MAX_CELLS and cells <= affordable

    def until(self, deadline: Deadline) -> MemberEvaluator:
        """The same evaluator with another deadline."""
        other = copy.copy(self)
        other._deadline = deadline
        return other

    def possible(self) -> bool:
        """Whether some member gives the product a positive value."""
        supports = [np.sign(table.rows.centre) for table in self._product.tables]
        return bool(self._marginal(self._buckets(supports, (), np.sign)[-1], (), np.sign).any())

    def offer(self, member: Floats, goals: list[Goal]) -> None:
        """Offer a member to some goals, unless its probabilities underflow."""
        if (joint := self.joint(self._product.tables_of(member))) is None:
            return
        for goal in goals:
            above, below = joint.values @ goal.numerator, joint.values @ goal.denominator
            with np.errstate(divide="ignore"):
                goal.offer(float(np.log(above) - np.log(below)), member)

    def joint(self, tables: list[Floats]) -> Joint | None:
        """The product of tables that need not be a member's. None if it is zero or underflows."""
        targets, log_scales = self._product.targets, []

        def scaled(values: Floats) -> Floats:
            log_scales.append(np.log(largest := values.max()))
            return values / largest

        try:
            with np.errstate(under="raise", invalid="raise", divide="raise"):
                values = self._marginal(self._buckets(tables, targets, scaled)[-1], targets, scaled)
        except FloatingPointError:
            return None
        return Joint(values.ravel(), math.fsum(log_scales))

    def steepest_member(self, goal: Goal) -> Floats:
        """The member whose every row is best if the others stay as in the goal's member."""
        assert goal.member is not None
        product, tables = self._product, self._product.tables_of(goal.member)
        buckets = self._buckets(tables, product.targets)
        gamble = goal.numerator - math.exp(goal.inner) * goal.denominator
        shape = [product.sizes[v] for v in product.targets]
        # The derivatives by each factor, each up to a positive scale of its own.
        slopes = {~len(self._order): _Factor(product.targets, gamble.reshape(shape), 0)}
        for position, bucket in reversed(list(enumerate(buckets))):
            for factor in in_time(bucket, self._deadline):
                others = [slopes[~position], *(one for one in bucket if one is not factor)]
                whole = np.broadcast_to(self._marginal(others, factor.scope), factor.values.shape)
                slopes[factor.source] = factor._replace(values=whole)
        pairs = enumerate(zip(product.tables, tables, strict=True))
        return np.concatenate([_best_rows(*pair, slopes[i].values).ravel() for i, pair in pairs])

    def _buckets(
        self, tables: list[Floats], kept: Scope, rescale: _Rescale = _scaled
    ) -> list[list[_Factor]]:
        """The factors that each step multiplies. The last bucket has those that are left."""
        position = {v: i for i, v in enumerate(self._order) if v not in kept}
        buckets: list[list[_Factor]] = [[] for _ in range(len(self._order) + 1)]

        def file(factor: _Factor) -> None:
            steps = [position[v] for v in factor.scope if v in position]
            buckets[min(steps, default=-1)].append(factor)

        file(_Factor(kept, np.ones([self._product.sizes[v] for v in kept]), len(tables)))
        for i, (table, rows) in enumerate(zip(self._product.tables, tables, strict=True)):
            file(_Factor(table.variables, _entries(table, rows), i))
        for i, v in in_time(enumerate(self._order), self._deadline):
            if buckets[i]:
                scope = tuple(u for u in _variables(buckets[i]) if u != v)
                file(_Factor(scope, rescale(self._marginal(buckets[i], scope, rescale)), ~i))
        return buckets

    def _marginal(self, factors: list[_Factor], kept: Scope, rescale: _Rescale = _scaled) -> Floats:
        """The product of some factors, up to scale, summed over the variables that are not kept."""
        summed = tuple(v for v in _variables(factors) if v not in kept)
        parts = (aligned(one.values, one.scope, summed + kept) for one in factors)
        first, *rest = sorted(parts, key=np.size)
        while rest and math.prod(_joint_shape([first, rest[0]])) <= _SLICE:
            first = rescale(first) * rest.pop(0)
        total = self._sum([rescale(first), *rest], len(summed))
        return total.reshape(total.shape[len(summed) :])

    def _sum(self, parts: list[Floats], n_summed: int) -> Floats:
        """The product of aligned arrays, summed over its first axes, which are left of length 1."""
        shape = _joint_shape(parts)
        if math.prod(shape) <= _SLICE:
            return functools.reduce(np.multiply, parts).sum(tuple(range(n_summed)), keepdims=True)
        axis = next(a for a in [*range(n_summed, len(shape)), *range(n_summed)] if shape[a] > 1)
        cuts = [np.split(part, part.shape[axis], axis) for part in parts]
        slices = [
            self._sum([own[i % len(own)] for own in cuts], n_summed)
            for i in in_time(range(shape[axis]), self._deadline)
        ]
        return np.sum(slices, axis=0) if axis < n_summed else np.concatenate(slices, axis)


def _smallest_cliques(
    scopes: list[Scope], sizes: list[int], deadline: Deadline
) -> tuple[int, dict[int, Scope]]:
    """The number of cells of the better of two triangulations, and each variable's clique."""
    options = [
        elimination_cliques(scopes, sizes, least_fill=fill, watch=lambda v: in_time(v, deadline))
        for fill in (True, False)
    ]
    cells = [sum(n_cells(clique, sizes) for clique in one.values()) for one in options]
    return min(cells), options[cells.index(min(cells))]


def _joint_shape(parts: list[Floats]) -> list[int]:
    """The shape of the product of aligned arrays. numpy's own functions stop at 32 axes."""
    return [max(lengths) for lengths in zip(*(part.shape for part in parts), strict=True)]


def _variables(factors: list[_Factor]) -> Scope:
    return tuple(dict.fromkeys(v for factor in factors for v in factor.scope))


def _entries(table: CredalFactor, rows: Floats) -> Floats:
    return rows[table.row_at] if table.state_at is None else rows[table.row_at, table.state_at]


def _best_rows(table: CredalFactor, rows: Floats, slopes: Floats) -> Floats:
    """The members of a table's rows that are least for the slopes of its `_entries`."""
    gambles = np.zeros_like(rows)
    cells = table.row_at if table.state_at is None else (table.row_at, table.state_at)
    np.add.at(gambles, cells, np.nan_to_num(slopes))
    best = table.rows.minimizers(np.arange(len(rows)), gambles)
    return np.where(gambles.any(axis=1, keepdims=True), best, rows)
