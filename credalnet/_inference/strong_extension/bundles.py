"""Keeps the cheap branches of one focus together, so that a kernel can visit many of them.

Bounding one of them takes less time than Python would spend around it, holding up other threads.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .kernels.bundles import LEAF, Bundle, Errand, explore
from .ratio_workspace import Narrowed, Workspace

MOST_VISITS, _MOST_LEAVES = 64, 64
"""The visits of one errand, and the leaves of a bundle beyond which it is cut in two."""


def bundle_of(narrowed: Narrowed, level: float, promised: float) -> Bundle:
    """A bundle of one branch."""
    return Bundle(np.array([(level, promised, 0, len(narrowed.places))], dtype=LEAF), *narrowed)


def lowest_leaf(bundle: Bundle) -> tuple[Narrowed, float, float]:
    """The arguments of `bundle_of` for a bundle's lowest branch."""
    level, promised, start, stop = bundle.leaves[bundle.leaves["level"].argmin()].item()
    return Narrowed(bundle.places[start:stop], bundle.points[start:stop]), level, promised


def without_lowest(bundle: Bundle) -> list[Bundle]:
    """A bundle of the other branches, if there are any."""
    leaves = np.delete(bundle.leaves, bundle.leaves["level"].argmin())
    return list(_copies(bundle._replace(leaves=leaves), len(leaves)))


def explored(
    workspace: Workspace, bundle: Bundle, errand: Errand
) -> tuple[list[Bundle], int, float]:
    """What is left of a bundle after an errand; its visits; and the lowest level that it closed.

    The workspace must have the bundle's focus.
    """
    whole, n, size = workspace.program.template.points, len(bundle.leaves), len(bundle.places)
    room = size + 2 * len(whole) + 4 * errand.n_visits * (size // n)
    roomy = Bundle(
        np.empty(n + 2 * errand.n_visits, dtype=LEAF), np.empty(room, np.intp), np.empty(room)
    )
    for target, source in zip(roomy, bundle, strict=True):
        target[: len(source)] = source
    n, n_visits, closed = explore(
        workspace.arrays, whole, workspace.program.step_at, roomy, n, errand, np.empty_like(whole)
    )
    return list(_copies(roomy, n)), n_visits, closed


def _copies(bundle: Bundle, n: int) -> Iterator[Bundle]:
    """The first leaves of a bundle, in as few bundles of their own as may hold them."""
    n_bundles = -(-n // _MOST_LEAVES)
    for i in range(n_bundles):
        leaves = bundle.leaves[i * n // n_bundles : (i + 1) * n // n_bundles].copy()
        own = slice(leaves["start"][0], leaves["stop"][-1])
        leaves["start"] -= own.start
        leaves["stop"] -= own.start
        yield Bundle(leaves, bundle.places[own].copy(), bundle.points[own].copy())
