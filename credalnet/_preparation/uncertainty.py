"""Symmetrical uncertainty between one coded variable and every column of a table at once."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from credalnet._types import Bools, Floats, Ints

_FEW_ROWS = 20
_MAX_CELLS = 2**22
"""The most cells of contingency tables that are laid side by side in memory."""


class Uncertainty:
    """The columns of ``codes`` (-1 is missing), indexed for fast contingency tables.

    A column has one slot for "missing", then one for each state. A sparse matrix marks the slots
    of each row, leaving out each column's commonest, whose counts follow by subtraction. So a
    table of mostly zeros costs only its other entries.
    """

    def __init__(self, codes: Ints) -> None:
        self._codes = codes
        rows, totals, modes = [], [], []
        for column in codes.T:
            slots = column.astype(np.intp) + 1
            total, mode, others = _group_rows(slots)
            rows.append(others)
            totals.append(total)
            modes.append(mode)
        self._starts = np.cumsum([0, *map(len, totals[:-1])])
        self._modes = self._starts + modes
        self._totals = np.concatenate(totals)
        self._marks = _indicators(self._totals, self._modes, np.concatenate(rows), len(codes))
        self._marks = self._marks.T.tocsr()
        self._between: dict[int, Floats] = {}

    def identifiers(self) -> Bools:
        """Which columns have many values and never repeat one."""
        totals = self._totals.copy()
        totals[self._starts] = 0
        many = np.add.reduceat(totals, self._starts) > _FEW_ROWS
        return many & (np.maximum.reduceat(totals, self._starts) == 1)

    def with_column(self, j: int) -> Floats:
        """Like `with_variable` for column ``j``, remembering the answer."""
        if j not in self._between:
            self._between[j] = self.with_variable(self._codes[:, j])
        return self._between[j]

    def with_variable(self, x: Ints) -> Floats:
        """Give 2 I(x; f) / (H(x) + H(f)) for each column f.

        Each pair is measured on the rows where both are known, and then scaled by the share of
        x's known rows that those are: a column that is nearly all gaps cannot look relevant.
        """
        totals, mode, others = _group_rows(x.astype(np.intp) + 1)
        if len(totals) * len(self._totals) <= _MAX_CELLS:
            sums = self._sums_side_by_side(totals, mode, others)
        else:
            sums = np.transpose([_sums_of_pair(x, column) for column in self._codes.T])
        n, joint, own, other = sums
        entropies = 2 * _xlogx(n) - own - other
        information = np.maximum(_xlogx(n) + joint - own - other, 0)
        ratio = np.divide(2 * information, entropies, out=np.zeros(len(n)), where=entropies > 1e-6)
        return ratio * n / max(totals[1:].sum(), 1)

    def _sums_side_by_side(self, totals: Ints, mode: int, others: Ints) -> Floats:
        """For each column: the complete rows, and the sums of n log n over cells and margins."""
        table = (_indicators(totals, mode, others, len(self._codes)) @ self._marks).toarray()
        table[:, self._modes] = totals[:, None] - np.add.reduceat(table, self._starts, axis=1)
        table[mode] = 0
        table[mode] = self._totals - table.sum(axis=0)
        table[0] = table[:, self._starts] = 0
        own = np.add.reduceat(table, self._starts, axis=1)
        return np.array(
            [
                own.sum(axis=0),
                np.add.reduceat(_xlogx(table).sum(axis=0), self._starts),
                _xlogx(own).sum(axis=0),
                np.add.reduceat(_xlogx(table.sum(axis=0)), self._starts),
            ]
        )


def _sums_of_pair(x: Ints, y: Ints) -> list[float]:
    """The same sums for one pair, without a table: for variables with thousands of states."""
    known = (x >= 0) & (y >= 0)
    x, y = x[known].astype(np.int64), y[known].astype(np.int64)
    cells = x * (y.max(initial=0) + 1) + y
    return [len(x), *(_xlogx(np.unique_counts(v).counts).sum() for v in (cells, x, y))]


def _group_rows(slots: Ints) -> tuple[Ints, int, Ints]:
    """Count each slot, find the commonest, and list the other slots' rows in order of slot."""
    totals = np.bincount(slots, minlength=1)
    mode = int(totals.argmax())
    others = np.flatnonzero(slots != mode).astype(np.int32)
    keys = slots[others].astype(np.min_scalar_type(len(totals)))  # Narrow keys get a radix sort.
    return totals, mode, others[np.argsort(keys, kind="stable")]


def _indicators(totals: Ints, modes: Ints | int, rows: Ints, n_rows: int) -> sparse.csr_matrix:
    """A slots-by-rows matrix of ones, empty at the commonest slots."""
    sizes = totals.copy()
    sizes[modes] = 0
    ends = np.concatenate([[0], np.cumsum(sizes)])
    return sparse.csr_matrix((np.ones(len(rows), np.int32), rows, ends), (len(totals), n_rows))


def _xlogx(counts: Ints | Floats) -> Floats:
    return xlogy(counts, counts, dtype=np.float64)
