"""Absorbs branches that hang from the rest of a network.

Such a branch acts only through its likelihood, a function of the variables that it hangs from.
Ratios ignore the likelihood's scale, so only the extreme rays of all its likelihoods matter.
Bounds that treat each entry alone cannot see that, and loosen with every variable in the branch.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from credalnet._types import Floats, Ints

from ..query import Deadline
from .rows import Rows
from .tables import Draft, Product, Table

_MAX_CELLS = 5
_MAX_CANDIDATES = 40_000
_MAX_CHILDREN = 16

_SMALLEST = 1e-5
"""A hull is found to an absolute precision, so entries must not be smaller than this, or zero."""


class _NotAbsorbed(Exception):
    """The rays are too many, or cannot be found accurately."""


@dataclass(frozen=True, eq=False)
class _Rays:
    """Likelihoods, and how each came about. The last is that of the central member.

    Attributes
    ----------
    values : ndarray of shape (n_rays, n_cells)
    sources : list of (_Rays, ndarray of int)
        The likelihoods that went into these, and which one into each.
    record : callable or None
        Writes into a member the rows that one likelihood chose.
    """

    values: Floats
    sources: list[tuple[_Rays, Ints]]
    record: Callable[[int, Draft], None] | None = None


def absorb(product: Product, deadline: Deadline) -> Product:
    """Replace each hanging branch by one table, whose only row has the rays as its vertices."""
    tables = dict(enumerate(product.tables))
    own = {table.child: i for i, table in tables.items()}
    below: dict[int, set[int]] = {}
    for i, table in tables.items():
        for v in table.scope:
            below.setdefault(v, set()).add(i)
    found: dict[int, _Rays] = {}
    for v in sorted(below, reverse=True):  # Children first.
        if v in product.targets or len(below[v]) > _MAX_CHILDREN or deadline.passed:
            continue
        if not tables[own[v]].scope or any(tables[i].variables != (v,) for i in below[v]):
            continue
        try:
            parts = [found.get(i) or _through(tables[i], None) for i in sorted(below[v])]
            rays = _through(tables[own[v]], functools.reduce(_times, parts))
        except _NotAbsorbed:
            continue
        for i in below[v]:
            del tables[i]
        found[own[v]], tables[own[v]] = rays, _as_table(rays, tables[own[v]])
    return Product(list(tables.values()), product.sizes, product.targets)


def _through(table: Table, incoming: _Rays | None) -> _Rays:
    """The likelihoods of a table's scope: each row is at its least or at its greatest."""
    rows, n = table.rows, table.row_at.size
    if n > _MAX_CELLS or len(rows.counts) < n or rows.interval.any():
        raise _NotAbsorbed
    row_at, cells = table.row_at.ravel(), np.arange(n)
    points = np.concatenate([rows.points, rows.centre[:, None]], axis=1)[row_at]
    if incoming is None:
        assert table.state_at is not None
        values = points[cells, :, table.state_at.ravel()][None]
    elif len(incoming.values) << n > _MAX_CANDIDATES:
        raise _NotAbsorbed
    else:
        values = (points @ incoming.values.T).transpose(2, 0, 1)
    # The axes of `values` are the incoming ray, the cell, and the vertex of the cell's row.
    proper = values[: max(len(values) - 1, 1), :, :-1]
    chosen = np.where(_corners(n), proper.argmax(axis=2)[:, None], proper.argmin(axis=2)[:, None])
    chosen = np.concatenate([chosen.reshape(-1, n), np.full((1, n), -1)])
    source = np.arange(len(chosen)) >> n
    source[-1] = -1
    kept, rays = _extreme(values[source[:, None], cells, chosen])
    chosen = chosen[kept]

    def record(ray: int, draft: Draft) -> None:
        table.record(points[cells, chosen[ray]][row_at.argsort()], draft)

    return _Rays(rays, [(incoming, source[kept])] if incoming else [], record)


@functools.cache
def _corners(n: int) -> Ints:
    return np.arange(2**n)[:, None] >> np.arange(n) & 1


def _times(first: _Rays, second: _Rays) -> _Rays:
    m, n = len(first.values) - 1, len(second.values) - 1
    if m * n > _MAX_CANDIDATES:
        raise _NotAbsorbed
    i, j = np.divmod(np.arange(m * n + 1), n)
    j[-1] = n
    kept, rays = _extreme(first.values[i] * second.values[j])
    return _Rays(rays, [(first, i[kept]), (second, j[kept])])


def _extreme(candidates: Floats) -> tuple[Ints, Floats]:
    """The positions of the extreme rays and of the last, central one; and those, summing to one."""
    centre = candidates[-1]
    support = centre > 0
    (live,) = np.nonzero(candidates[:-1].any(axis=1))
    if not len(live) or centre[support].min() < 1e-100 * centre.max():
        raise _NotAbsorbed
    scaled = candidates[live][:, support] / centre[support]
    scaled /= scaled.sum(axis=1, keepdims=True)
    flat = scaled.shape[1] <= 2
    if scaled[scaled > 0].min() < (1e-50 if flat else _SMALLEST):
        raise _NotAbsorbed
    kept = np.append(live[scaled.argmin(axis=0) if flat else _hull(scaled)], len(candidates) - 1)
    rays = candidates[kept]
    return kept, rays / rays.sum(axis=1, keepdims=True)


def _hull(points: Floats) -> Ints:
    """The positions of the vertices of some distributions, which may span any dimension."""
    from scipy.spatial import ConvexHull, QhullError

    if len(points) <= 16:
        return np.arange(len(points))
    unit, spread, _ = np.linalg.svd(points[:, 1:] - points[0, 1:], full_matrices=False)
    unit = unit[:, spread > 1e-13]
    if unit.shape[1] <= 1:
        return np.array([0, *unit.argmin(axis=0), *unit.argmax(axis=0)])
    try:
        return np.unique(ConvexHull(unit).simplices)
    except QhullError:
        raise _NotAbsorbed from None


def _as_table(rays: _Rays, replaced: Table) -> Table:
    def record(points: Floats, draft: Draft) -> None:
        stack = [(rays, int(np.flatnonzero((rays.values == points).all(axis=1))[-1]))]
        while stack:
            part, ray = stack.pop()
            if part.record:
                part.record(ray, draft)
            stack += [(source, int(which[ray])) for source, which in part.sources]

    vertices, shape = rays.values[None, :-1], replaced.row_at.shape
    rows = Rows(vertices, np.array([vertices.shape[1]]), np.zeros(1, dtype=bool), rays.values[-1:])
    states = np.arange(replaced.row_at.size).reshape(shape)
    return Table(replaced.scope, None, rows, np.zeros_like(states), states, record)
