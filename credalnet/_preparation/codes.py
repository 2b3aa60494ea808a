"""Encoding raw rows as the positions of states, a block at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from credalnet._errors import warn
from credalnet._text import listed
from credalnet._types import Ints, State

from .columns import Columns

GAP = -1
_UNSEEN = -2
_LOOKUP_WIDTH = 64


@dataclass(frozen=True)
class Feature:
    """A column in use: its categories, or the names of its bins and the cuts between them."""

    name: Any
    states: tuple[State, ...]
    cuts: tuple[float, ...] | None = None


class Codes:
    """The encoded rows of a table. Threads may read different blocks at once.

    Numeric columns are encoded together, since a call for each column would cost more than the
    classifier does.
    """

    def __init__(self, table: Columns, features: Sequence[Feature], source: list[int]) -> None:
        self.table = table
        self.sizes = tuple(len(feature.states) for feature in features)
        self._features = features
        self._source = source
        self._unseen: dict[int, Any] = {}
        self._binned: list[int] = []
        self._small: list[int] = []
        self._others: list[int] = []
        for k, feature in enumerate(features):
            # A column that was empty in training has no cuts, and may turn out to hold text.
            if feature.cuts or (feature.cuts is not None and table.is_numeric(source[k])):
                self._binned.append(k)
            else:
                small = all(isinstance(s, int) and 0 <= s < _LOOKUP_WIDTH for s in feature.states)
                (self._small if small and table.is_plain(source[k]) else self._others).append(k)

        cuts = [features[k].cuts or () for k in self._binned]
        self._cuts = np.full((max(map(len, cuts), default=0), len(cuts)), np.inf)
        for i, each in enumerate(cuts):
            self._cuts[: len(each), i] = each
        states = [features[k].states for k in self._small]
        self._sizes = np.array([len(each) for each in states], dtype=np.uint32)
        self._identity = all(each == tuple(range(len(each))) for each in states)
        self._lookup = np.full((len(states), _LOOKUP_WIDTH), _UNSEEN, dtype=np.int32)
        for row, values in zip(self._lookup, states, strict=True):
            row[np.array(values, dtype=int)] = range(len(values))
        self._positions = {
            k: {s: i for i, s in enumerate(features[k].states)} for k in self._others
        }
        self._of_category = {
            k: self._find(k, dtype.categories)
            for k in self._others
            if isinstance(dtype := table.dtype(source[k]), pd.CategoricalDtype)
        }

    def block(self, rows: slice) -> Ints:
        """The codes of some rows, with -1 for a gap or a category that training did not see."""
        if self._small and len(self._small) == len(self._features):
            return self._encode_small(rows)
        codes = np.empty((rows.stop - rows.start, len(self._features)), dtype=np.int32)
        if self._small:
            codes[:, self._small] = self._encode_small(rows)
        if self._binned:
            codes[:, self._binned] = self._encode_binned(rows)
        for k in self._others:
            codes[:, k] = self._encode_other(k, rows)
        return codes

    def whole(self) -> Ints:
        """All the codes, in the narrowest type that holds them."""
        most = max(self.sizes, default=1)
        codes = np.empty((len(self.table), len(self._features)), np.min_scalar_type(-most - 1))
        for rows in self.table.blocks():
            codes[rows] = self.block(rows)
        self.warn_of_unseen()
        return codes

    def warn_of_unseen(self) -> None:
        """Give one warning for the unknown categories in all the blocks read."""
        if self._unseen:
            names = [self._features[k].name for k in sorted(self._unseen)]
            warn(
                f"Categories that were neither declared nor seen in training are treated as "
                f"missing, in column{'s' * (len(names) > 1)} {listed(names)} (such as "
                f"{self._unseen[min(self._unseen)]!r}). To keep them, declare them in `states=`."
            )

    def _numbers(self, group: list[int], rows: slice) -> NDArray[Any]:
        block = self.table.numbers([self._source[k] for k in group], rows)
        if block.dtype.kind == "f" and np.isinf(block).any():
            refuse_infinity(block, [self._features[k].name for k in group], rows.start)
        return block

    def _encode_binned(self, rows: slice) -> Ints:
        block = self._numbers(self._binned, rows)
        codes = np.zeros_like(block, dtype=np.int32)
        for cuts in self._cuts:
            codes += block > cuts
        codes[np.isnan(block)] = GAP
        return codes

    def _encode_small(self, rows: slice) -> Ints:
        block = self._numbers(self._small, rows)
        with np.errstate(invalid="ignore"):
            whole = block.astype(np.int32, order="C")
        if (
            self._identity
            and (whole.view(np.uint32) < self._sizes).all()
            and (whole == block).all()
        ):
            return whole
        whole &= _LOOKUP_WIDTH - 1
        codes = self._lookup.take(whole + np.arange(len(self._small)) * _LOOKUP_WIDTH)
        odd = (whole != block) | (codes == _UNSEEN)
        if odd.any():
            codes[odd] = GAP
            odd &= ~np.isnan(block)
            for i in np.flatnonzero(odd.any(axis=0)):
                self._unseen.setdefault(self._small[i], block[odd[:, i].argmax(), i].item())
        return codes

    def _encode_other(self, k: int, rows: slice) -> Ints:
        values = self.table.values(self._source[k], rows)
        if k in self._of_category:
            codes = self._of_category[k][values.codes]
        else:
            positions, distinct = pd.factorize(values)
            codes = self._find(k, distinct)[positions]
        unseen = np.flatnonzero(codes == _UNSEEN)
        if unseen.size:
            strangers = np.asarray(values[unseen], dtype=object)
            infinite = (strangers == np.inf) | (strangers == -np.inf)
            if infinite.any():
                raise _infinity(self._features[k].name, rows.start + unseen[infinite.argmax()])
            self._unseen.setdefault(k, strangers[0])
            codes[unseen] = GAP
        return codes

    def _find(self, k: int, values: Any) -> Ints:
        """The code of each value, and last that of a gap."""
        return np.array([*(self._positions[k].get(v, _UNSEEN) for v in values.tolist()), GAP])


def refuse_infinity(block: NDArray[Any], names: Sequence[Any], first_row: int) -> None:
    """Raise if a block of numbers holds an infinity."""
    for row, column in np.argwhere(np.isinf(block))[:1]:
        raise _infinity(names[column], first_row + row)


def _infinity(name: Any, row: int) -> ValueError:
    return ValueError(
        f"Column {name!r} holds an infinity in row {row}. Make it a gap (NaN) or a finite value."
    )
