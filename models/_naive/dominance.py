"""Theorem 1, of which Zaffalon's test is the case of one label."""

from collections.abc import Sequence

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
