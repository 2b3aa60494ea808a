"""All 3^m lower expectations of Proposition 1 on a tree, in O(3^m) time."""

import numpy as np

from credalnet._inference.query import Deadline
from credalnet._types import Bools

from .kernel import climb, judge
from .tree import ProbabilityTree

# The top levels are climbed for one choice on the later labels at a time, inside the cache.
_TOP_LEVELS = 9
_CHOICES_AT_ONCE = 243


def undominated(tree: ProbabilityTree, undecided: Bools, deadline: Deadline) -> tuple[Bools, bool]:
    """Which joint states of the undecided labels are maximal, and whether time sufficed.

    A dominated sequence is dominated by a maximal one, so the decided labels are left out.
    """
    top = min(_TOP_LEVELS, len(undecided))
    values, width = np.zeros(tree.n_states), 1
    for depth in reversed(range(top, len(undecided))):
        above = np.empty(2**depth * width * (3 if undecided[depth] else 1))
        climb(values, above, tree.lower, tree.upper, depth, width, bool(undecided[depth]))
        values, width = above, len(above) >> depth
    by_node = values.reshape(2**top, width)

    early, late = int(undecided[:top].sum()), int(undecided[top:].sum())
    scratch, beaten = np.empty((2, 3**top)), np.zeros((width, 2**early), dtype=bool)
    finished = True
    for start in range(0, width, _CHOICES_AT_ONCE):
        if start and deadline.passed:
            finished = False
            break
        some = np.ascontiguousarray(by_node[:, start : start + _CHOICES_AT_ONCE].T)
        verdicts = np.empty((len(some), 3**early), dtype=bool)
        judge(some, tree.lower, tree.upper, undecided[:top].copy(), scratch, verdicts)
        beaten[start : start + len(some)] = _fold(verdicts, early)
    return ~_fold(np.ascontiguousarray(beaten.T), late).ravel(), finished


def _fold(verdicts: Bools, n_labels: int) -> Bools:
    """From winning partial vectors ``(n, 3**n_labels)`` to beaten sequences ``(n, 2**n_labels)``.

    A label's state is beaten by a vector that sets the other state, or leaves the label out.
    """
    n = len(verdicts)
    if n > 1 and verdicts.shape[1] > 27:
        # The last steps would work on runs of a few bytes, so they are done with n as last axis.
        wide = _fold_leading(verdicts, n, n_labels - 3).reshape(-1, 27)
        return _fold_leading(np.ascontiguousarray(wide.T), 1, 3).reshape(8, -1).T.reshape(n, -1)
    return _fold_leading(verdicts, n, n_labels).reshape(n, -1)


def _fold_leading(verdicts: Bools, n: int, n_labels: int) -> Bools:
    for label in range(n_labels):
        verdicts = verdicts.reshape(n * 2**label, 3, -1)
        verdicts = verdicts[:, 1::-1] | verdicts[:, 2:]
    return verdicts
