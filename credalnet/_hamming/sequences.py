"""Sets of binary sequences."""

from typing import Any

import numpy as np

from credalnet._types import Bools, Ints


class Sequences(np.ndarray):
    """An array ``(n_sequences, n_labels)`` of 0 and 1, in lexicographic order.

    Attributes
    ----------
    exact : bool
        False if it may also hold sequences that are dominated.
    solver : str
    """

    exact: bool
    solver: str

    def __array_finalize__(self, source: Any) -> None:
        self.exact = getattr(source, "exact", False)
        self.solver = getattr(source, "solver", "")

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives plain arrays."""
        return array[()] if return_scalar else np.asarray(array)

    def __contains__(self, item: Any) -> bool:
        """Whether a whole sequence is in the set. numpy's test would accept one matching label."""
        rows = np.asarray(self)
        if rows.ndim != 2 or np.ndim(item) != 1:
            return item in rows
        return len(item) == rows.shape[1] and bool((rows == np.asarray(item)).all(axis=1).any())

    def __reduce__(self) -> Any:
        return _restore, (np.asarray(self), self.exact, self.solver)

    def __repr__(self) -> str:
        if self.ndim != 2:
            return repr(np.asarray(self))
        return f"{np.asarray(self)!r}\n({'exact' if self.exact else 'outer'}, by {self.solver!r})"


def sorted_sequences(rows: Ints, exact: bool, solver: str) -> Sequences:
    """Sort some rows and label them."""
    return _restore(
        np.asarray(rows)[np.lexsort(rows.T[::-1])].astype(np.int64), bool(exact), solver
    )


def _restore(array: Ints, exact: bool, solver: str) -> Sequences:
    sequences = array.view(Sequences)
    sequences.exact, sequences.solver = exact, solver
    return sequences


def bits(numbers: Ints, width: int) -> Ints:
    """The binary digits of some numbers, the most significant first."""
    return (numbers[:, None] >> np.arange(width - 1, -1, -1)) & 1


def completions(kept: Bools, alive: Bools) -> Ints:
    """The sequences that have the decided labels' states, and any alive states of the others.

    `kept` is ``(n_labels, 2)``, and `alive` has an entry for each joint state of the undecided.
    """
    undecided = kept.all(axis=1)
    numbers = np.flatnonzero(alive)
    rows = np.tile(kept[:, 1].astype(np.int64), (len(numbers), 1))
    rows[:, undecided] = bits(numbers, int(undecided.sum()))
    return rows
