"""Conversions between the vertices and the halfspaces of a polytope of distributions."""

import math

import numpy as np

from credalnet._errors import CredalError, TooLargeError
from credalnet._types import Floats

ON_PLANE = 1e-12
"""A point this close to a hyperplane lies on it."""

MAX_FACETS = 200_000


def cut_simplex(A: Floats, b: Floats, limit: int) -> Floats:
    """The vertices of the distributions with ``A p <= b``, by the double description method.

    Qhull needs an interior point; this does not, so flat and empty sets are ordinary.
    """
    points = np.eye(A.shape[1])
    tight = points == 0
    for normal, offset in zip(A, b, strict=True):
        excess = points @ normal - offset
        outside, inside = excess > ON_PLANE, excess < -ON_PLANE
        if not outside.any():
            continue
        new_points, new_tight = [points[~outside]], [tight[~outside]]
        slack_at, count = (~tight).T.astype(np.float32), len(new_points[0])
        for i in np.flatnonzero(outside):
            shared = tight & tight[i]
            (near,) = np.nonzero(inside & (shared.sum(axis=1) >= A.shape[1] - 2))
            # Two vertices span an edge when no third lies on every plane that they share.
            ends = near[(shared[near].astype(np.float32) @ slack_at == 0).sum(axis=1) == 2]
            weight = (excess[i] / (excess[i] - excess[ends]))[:, None]
            new_points.append(weight * points[ends] + (1 - weight) * points[i])
            new_tight.append(shared[ends])
            if (count := count + len(ends)) > limit:
                raise TooLargeError(f"This set has too many vertices to list (over {limit:,}).")
        points = np.concatenate(new_points)
        on_plane = np.ones(len(points), dtype=bool)
        on_plane[: len(new_points[0])] = ~inside[~outside]
        tight = np.column_stack([np.concatenate(new_tight), on_plane])
    return points


def facets(points: Floats) -> tuple[Floats, Floats]:
    """``(A, b)`` for the convex hull of distributions. An equality is two opposite rows."""
    n = points.shape[1]
    # The axes of the plane of all distributions, those along which the points spread first.
    plane = np.linalg.svd(np.ones((1, n)))[2][1:]
    _, spread, axes = np.linalg.svd(np.vstack([(points - points[0]) @ plane.T, 0 * plane[:, 1:]]))
    rank = int((spread > 1e-10).sum())
    along, across = np.split(axes @ plane, [rank])
    if rank > 1:
        hull = _hull_normals(points @ along.T / spread[:rank])
        _, distinct = np.unique(hull.round(10), axis=0, return_index=True)
        normals = hull[distinct] / spread[:rank] @ along
    else:
        normals = np.vstack([along, -along])
    A = np.vstack([normals, across, -across])
    A /= np.abs(A).max(axis=1, keepdims=True)
    return A, (points @ A.T).max(axis=0)


def _hull_normals(points: Floats) -> Floats:
    """The normal of each simplex on the boundary of a hull of full dimension."""
    from scipy.spatial import ConvexHull

    n, rank = points.shape
    # Qhull cannot be interrupted, so unless the upper bound theorem rules out an explosion of
    # facets, it is first stopped after ever more points.
    if 2 * math.comb(n - (rank + 1) // 2, rank // 2) > MAX_FACETS:
        added = 1
        while added < n:
            if ConvexHull(points, qhull_options=f"Qx TA{added}").nsimplex > MAX_FACETS:
                raise TooLargeError(
                    f"This set has too many facets to list (over {MAX_FACETS:,} simplices)."
                )
            added += 1 + 2 * added // rank
    return ConvexHull(points).equations[:, :-1]


def distance_to_hull(point: Floats, points: Floats) -> float:
    """How far a distribution is from being a mixture of others."""
    from scipy.optimize import nnls

    # Every point sums to one, so weights that fit exactly sum to one too.
    weights = nnls(points.T, point, maxiter=100 * len(points))[0]
    return float(np.abs(weights @ points - point).max())


def extreme_points(points: Floats) -> Floats:
    """The points that are not mixtures of the others, each once, in their given order."""
    keep = np.ones(len(points), dtype=bool)
    for i in reversed(range(len(points))):
        keep[i] = False
        # A point alone in giving some state probability zero is extreme, however near the rest.
        rest = points[keep & ~points[:, points[i] == 0].any(axis=1)]
        keep[i] = not len(rest) or distance_to_hull(points[i], rest) > 1e-14
    return points[keep]


def least_violation(A: Floats, b: Floats) -> float:
    """The least amount by which a distribution breaks ``A p <= b``; zero if one obeys it."""
    n = A.shape[1]
    widened = np.column_stack([A, -np.ones(len(A))])
    p = linear_program(np.eye(n + 1)[n], widened, b, n)
    return float((A @ p - b).max(initial=0.0))


def linear_program(cost: Floats, A: Floats, b: Floats, n: int) -> Floats:
    """Minimise over ``x >= 0`` with ``A x <= b``; return the first n entries, which sum to one."""
    from scipy.optimize import linprog

    total = [np.arange(len(cost)) < n]
    options = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    found = linprog(cost, A, b, total, [1.0], method="highs-ds", options=options)
    if not found.success:
        raise CredalError(f"A linear program over a credal set failed: {found.message}")
    p = np.where(found.x[:n] > ON_PLANE, found.x[:n], 0.0)
    return p / p.sum()
