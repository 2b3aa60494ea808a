"""Sets of messages, kept as their extreme rays, and the operations that pass them on."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from credalnet._types import Bools, Floats, Ints

from .factors import CredalFactor, Draft

_Choices = Callable[[int, int], Ints]
"""The vertex of each row, for a combination of sources and one of its candidates."""

_MAX_STATES = 5
_MAX_CANDIDATES = 30_000

_SMALLEST = 1e-5
"""A hull is found to an absolute precision, so the entries of a state must be zero, or at least
this share of its largest."""


class Unwieldy(Exception):
    """The rays are too many, or cannot be found accurately."""


@dataclass(frozen=True, eq=False)
class Rays:
    """Functions of one variable, and how each came about. The last is the central member's.

    Attributes
    ----------
    values : ndarray of shape (n_rays, n_states)
    sources : list of (Rays, ndarray of int)
        The sets that went into this one, and which of their rays into each of its own.
    choices : callable or None
        Writes into a member the rows that one ray chose.
    """

    values: Floats
    sources: list[tuple[Rays, Ints]]
    choices: Callable[[int, Draft], None] | None = None

    def record(self, points: Floats, draft: Draft) -> None:
        """Write into a member all the rows behind the ray with the given values."""
        stack = [(self, int(np.flatnonzero((self.values == points).all(axis=1))[-1]))]
        while stack:
            rays, ray = stack.pop()
            if rays.choices:
                rays.choices(ray, draft)
            stack += [(source, int(which[ray])) for source, which in rays.sources]


def times(first: Rays, second: Rays) -> Rays:
    """The products of two functions of the same variable."""
    i, j = _combinations([first, second])
    kept, values = _extreme(first.values[i] * second.values[j])
    return Rays(values, [(first, i[kept]), (second, j[kept])])


def through(table: CredalFactor, incoming: dict[int, Rays], onto: int, size: int) -> Rays:
    """Multiply a table by a set for each of its variables but `onto`, and sum those out."""
    rows, scope = table.rows, table.scope
    if size > _MAX_STATES or len(rows.counts) < table.row_at.size or rows.boxed.any():
        raise Unwieldy
    axes = sorted(range(len(scope)), key=lambda axis: scope[axis] != onto)
    row_at = table.row_at.transpose(axes).ravel()
    cells = np.arange(len(row_at))
    sources = [incoming[v] for v in table.variables if v != onto]
    which = _combinations(sources, max(2**size, len(cells) // 4))
    picked = [source.values[i] for source, i in zip(sources, which, strict=True)]
    likelihood = picked.pop() if table.child in incoming else None
    weights = np.ones((which.shape[1], 1))
    for one in picked:
        weights = (weights[:, :, None] * one[:, None]).reshape(len(weights), -1)
    # The vertices of each cell's row, and then its centre.
    points = np.concatenate([rows.points, rows.centre[:, None]], axis=1)[row_at]
    if table.state_at is not None:
        values = points[cells, :, table.state_at.transpose(axes).ravel()]
        candidates, choices = _corners(values[None], weights)
    elif likelihood is not None:
        candidates, choices = _corners((points @ likelihood.T).transpose(2, 0, 1), weights)
    else:
        candidates, choices = _mixtures(points, weights)
    kept, values = _extreme(candidates)
    source, variant = np.divmod(kept, (len(candidates) - 1) // (len(weights) - 1))
    ways = np.column_stack([source, variant])[:-1]
    record = partial(_record, table, points, row_at, choices, ways)
    return Rays(values, [(s, i[source]) for s, i in zip(sources, which, strict=True)], record)


def _record(
    table: CredalFactor,
    points: Floats,
    row_at: Ints,
    choices: _Choices,
    ways: Ints,
    ray: int,
    draft: Draft,
) -> None:
    """Write the rows behind a ray. No closure does this, so that a result can be pickled."""
    vertex = choices(*ways[ray]) if ray < len(ways) else -1
    table.record(points[np.arange(len(row_at)), vertex][row_at.argsort()], draft)


def _combinations(sets: list[Rays], cost: int = 1) -> Ints:
    """Each way to take one ray from every set, as a column; the last takes the central ones."""
    counts = [len(rays.values) - 1 for rays in sets]
    if (n := math.prod(counts)) * cost > _MAX_CANDIDATES:
        raise Unwieldy
    which = np.full((len(sets), n + 1), -1)
    which[:, :n] = np.indices(counts).reshape(len(sets), n)
    return which


def _corners(values: Floats, weights: Floats) -> tuple[Floats, _Choices]:
    """Messages to a parent: the rows behind each of its states are all least or all greatest.

    The axes of `values` are the combination of sources, the cell, and the vertex.
    """
    size = values.shape[1] // weights.shape[1]
    corners = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool)
    vertices, shape = values[:, :, :-1], (len(values), size, -1)
    least, greatest, central = (
        (part.reshape(shape) * weights[:, None]).sum(axis=2)
        for part in (vertices.min(axis=2), vertices.max(axis=2), values[:, :, -1])
    )
    candidates = np.where(corners, greatest[:-1, None], least[:-1, None]).reshape(-1, size)
    choices = partial(_at_corner, vertices, corners.repeat(weights.shape[1], axis=1))
    return np.concatenate([candidates, central[-1:]]), choices


def _at_corner(values: Floats, is_high: Bools, source: int, corner: int) -> Ints:
    own = values[source % len(values)]
    return np.where(is_high[corner], own.argmax(axis=1), own.argmin(axis=1))


def _mixtures(points: Floats, weights: Floats) -> tuple[Floats, _Choices]:
    """Messages to the child. Which vertices of the rows go together does not depend on weights."""
    n_cells, n_vertices, size = points[:, :-1].shape
    if n_cells * 4**size > 1024:
        raise Unwieldy
    chosen, sums = np.arange(n_vertices)[:, None], points[0, :-1]
    for vertices in points[1:, :-1]:
        if len(sums) * n_vertices > _MAX_CANDIDATES:
            raise Unwieldy
        sums = (sums[:, None] + vertices).reshape(-1, size)
        kept = _hull(sums, points.reshape(-1, size))
        chosen, sums = np.column_stack([chosen[kept // n_vertices], kept % n_vertices]), sums[kept]
    if len(weights) * len(chosen) > _MAX_CANDIDATES:
        raise Unwieldy
    candidates = (weights[:-1] @ points[np.arange(n_cells), chosen]).transpose(1, 0, 2)
    central = weights[-1:] @ points[:, -1]
    return np.concatenate([candidates.reshape(-1, size), central]), partial(_in_way, chosen)


def _in_way(chosen: Ints, source: int, way: int) -> Ints:
    return chosen[way]


def _extreme(candidates: Floats) -> tuple[Ints, Floats]:
    """The positions of the extreme rays and of the last, central one; and those, summing to one."""
    centre = candidates[-1]
    support = centre > 0
    (live,) = np.nonzero(candidates[:-1].any(axis=1))
    if not len(live) or centre[support].min() < 1e-100 * centre.max():
        raise Unwieldy
    scaled = candidates[live][:, support] / centre[support]
    scaled /= scaled.sum(axis=1, keepdims=True)
    flat = scaled.shape[1] <= 2
    if scaled[scaled > 0].min() < 1e-50:
        raise Unwieldy
    kept = np.append(
        live[scaled.argmin(axis=0) if flat else _hull(scaled, scaled)], len(candidates) - 1
    )
    rays = candidates[kept]
    return kept, rays / rays.sum(axis=1, keepdims=True)


def _hull(points: Floats, parts: Floats) -> Ints:
    """The positions of the vertices of some points, which are sums of `parts`, in any dimension."""
    if len(points) <= 16:
        return np.arange(len(points))
    from scipy.spatial import ConvexHull, QhullError

    # Each state is measured on its own scale, so a rare one counts as much as the others.
    scale = parts.max(axis=0) + 1e-300
    if (parts / scale)[parts > 0].min() < _SMALLEST:
        raise Unwieldy
    unit, spread, _ = np.linalg.svd((points - points[0]) / scale, full_matrices=False)
    unit = unit[:, spread > 1e-13]
    if unit.shape[1] <= 1:
        return np.array([0, *unit.argmin(axis=0), *unit.argmax(axis=0)])
    try:
        return np.unique(ConvexHull(unit).simplices)
    except QhullError:
        raise Unwieldy from None
