"""Theorem 1, of which Zaffalon's test is the case of one label."""

from collections.abc import Iterator, Sequence

import numpy as np

from credalnet._types import Ints

from .forest import Forest
from .stars import minimum


def least_log_ratio(forest: Forest, cells: Ints, a: Sequence[int], b: Sequence[int]) -> float:
    """The infimum of ``log P(a, f) / P(b, f)`` for one row, under the decoupled global IDM."""
    s, total = forest.s, 0.0
    for root, *subclasses in forest.stars:
        terms = [forest.terms(cells, root, a[root], b[root])]
        for i in subclasses:
            above, below = forest.own[i, a[root]], forest.own[i, b[root]]
            terms.append(np.array([[above[a[i]], above.sum(), below[b[i]], below.sum()]]))
            if a[i] != b[i]:
                total += minimum(forest.terms(cells, i, a[i], b[i]), -1.0, 0.0, s)
                if a[root] == b[root]:
                    with np.errstate(divide="ignore"):
                        total += np.log(above[a[i]] / (below[b[i]] + s))
        if a[root] != b[root]:
            own = forest.own[root, 0]
            total += minimum(np.concatenate(terms), own[a[root]], own[b[root]], s)
    return float(total)


def likely_rivals(forest: Forest, cells: Ints, b: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
    """Rivals of which one dominates b, if any does under the decoupled prior.

    They change one label, or a superclass together with each subclass that gains by it.
    """
    states = range(forest.own.shape[1])
    for i in range(len(b)):
        yield from ((*b[:i], state, *b[i + 1 :]) for state in states if state != b[i])
    for root, *subclasses in (star for star in forest.stars if len(star) > 1):
        rival = list(b)
        rival[root] = 1 - b[root]
        for i in subclasses:
            log_g = minimum(forest.terms(cells, i, 1 - b[i], b[i]), -1.0, 0.0, forest.s)
            with np.errstate(divide="ignore"):
                counts = np.log(forest.own[i, rival[root]])
            rival[i] = 1 - b[i] if counts[1 - b[i]] + log_g > counts[b[i]] else b[i]
        yield tuple(rival)
