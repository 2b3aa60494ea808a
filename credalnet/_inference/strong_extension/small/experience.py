"""What the cases so far have taught about the orders of elimination that suit each goal.

The order can change the size of a proof a hundredfold, and one that suits a case usually suits the
others. A few are kept, as the biases of `layout.plan`, with the work of the cases that began with
each. Any bias gives a valid order, so threads may share all this without a lock.
"""

from typing import NamedTuple

import numpy as np

from credalnet._compiled import helper, lean_helper
from credalnet._types import Floats, Ints

from .product import CHILD, SELECTORS, Product

_KEPT = 4


class Experience(NamedTuple):
    """For each goal, some orders and how they have done."""

    biases: Floats  # (goal, order, variable)
    work: Floats  # (goal, order): infinite where there is no order yet
    uses: Ints  # (goal, order)
    n_tried: Ints  # for each goal, the new orders that were tried
    seed: Ints  # a single number

    @classmethod
    def none(cls, n_goals: int, n_variables: int) -> "Experience":
        """That of no case yet: the only order is the cheapest."""
        work = np.full((n_goals, _KEPT), np.inf)
        work[:, 0] = 0
        return cls(
            np.zeros((n_goals, _KEPT, n_variables)),
            work,
            np.zeros(work.shape, np.int64),
            np.zeros(n_goals, np.int64),
            np.array([123_456_789], np.int64),
        )


@lean_helper
def ranked(e: Experience, goal: int, sign: int) -> int:
    """The order that promises the least work or, with the sign -1, the most."""
    found, least = 0, np.inf
    for order in range(_KEPT):
        # The extra use gives an order that is little known the benefit of the doubt.
        promise = sign * e.work[goal, order] / (e.uses[goal, order] + 1)
        if promise < least:
            found, least = order, promise
    return found


@lean_helper
def adopt(e: Experience, goal: int, bias: Floats) -> None:
    """Keep a new order in place of the worst, to begin the next case with."""
    order = ranked(e, goal, np.int64(-1))
    e.work[goal, order], e.uses[goal, order] = 0.0, 0
    for v in range(len(bias)):
        e.biases[goal, order, v] = bias[v]


@lean_helper
def random(seed: Ints) -> float:
    """A number between 0 and 1. numba's own generator has one state for all its users."""
    seed[0] = state = seed[0] * 48271 % (2**31 - 1)
    return float(state / (2**31 - 1))


@helper
def changed(e: Experience, goal: int, p: Product, bias: Floats) -> Floats:
    """Hasten a variable (at first, the targets) and its descendants; or add noise."""
    new, kind, first = bias.copy(), random(e.seed), not e.n_tried[goal]
    e.n_tried[goal] += 1
    if not first and kind < 0.4:
        share, kept = random(e.seed), 1.0 if kind < 0.3 else 0.0
        for v in range(len(bias)):
            new[v] = kept * bias[v] + (4 * random(e.seed) - 2 if random(e.seed) < share else 0.0)
        return new
    moved, haste = p.targets if first else 0, 6.0 if first else 1 + 5 * random(e.seed)
    while not moved:
        v = p.factors[int(random(e.seed) * len(p.factors)), CHILD]
        moved = 1 << v if v >= 0 else 0
    for f in range(len(p.factors)):
        v = p.factors[f, CHILD]
        if v >= 0 and moved & (p.factors[f, SELECTORS] | 1 << v):
            moved |= 1 << v
            new[v] = max(new[v] - haste, -50.0)
    return new
