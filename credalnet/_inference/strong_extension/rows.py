"""A variable's credal sets as arrays."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._network import CredalNetwork, Member, counts_of, per_network
from credalnet._sets import CredalSet, Intervals, Vertices
from credalnet._sets.interval_geometry import Spread, fill
from credalnet._types import Bools, Floats, Ints, Variable

from ..query import Deadline
from .clock import in_time

T = TypeVar("T")

LOWER, ROOM, SLACK = range(3)
"""The lines of a *box*, which describes intervals: each state's lower bound, how far it may rise
above that, and, repeated, the mass that the lower bounds leave. Unlike upper bounds near one, these
keep a narrow width to full precision."""

_MAX_LISTED = 32
"""Intervals with more vertices than this are kept as a box."""

_FEW_SETS = 1000
"""So many sets of listed vertices are stacked without a look at the clock."""

_Form = tuple[Floats, bool]
"""A set's points, and whether they are a box."""


@dataclass(frozen=True)
class RowArrays:
    """Credal sets over the same states.

    Attributes
    ----------
    points : ndarray of shape (n_rows, n_points, n_states)
        Each row's vertices, or the lines of its box, padded with repeats of the first.
    counts : ndarray of int, shape (n_rows,)
        How many points each row has before padding.
    boxed : ndarray of bool, shape (n_rows,)
        Whether a row's points are a box.
    sample : Rows or None
        Set if some row could only be enclosed in a box. It has subsets of the true rows.
    given_centre : ndarray or None
        The `centre`, if not every mixture of the points will do.
    """

    points: Floats
    counts: Ints
    boxed: Bools
    sample: RowArrays | None = None
    given_centre: Floats | None = None

    @classmethod
    def of_points(cls, points: Floats) -> RowArrays:
        """Rows with the given vertices, of shape ``(n_rows, n_vertices, n_states)``."""
        n_rows, n_vertices, _ = points.shape
        return cls(points, np.full(n_rows, n_vertices), np.zeros(n_rows, dtype=bool))

    def take(self, rows: Ints) -> RowArrays:
        """Some of the rows."""
        sample = self.sample.take(rows) if self.sample else None
        centre = None if self.given_centre is None else self.given_centre[rows]
        return RowArrays(self.points[rows], self.counts[rows], self.boxed[rows], sample, centre)

    @functools.cached_property
    def centre(self) -> Floats:
        """A member of each row that is positive wherever any member is: ``(n_rows, n_states)``."""
        if self.given_centre is not None:
            return self.given_centre
        centre = np.einsum("rvx->rx", self.points) / self.points.shape[1]
        if self.boxed.any():
            lower, room, slack = self.points[self.boxed, :3].swapaxes(0, 1)
            centre[self.boxed] = lower + room * slack / (room.sum(axis=1, keepdims=True) + 1e-300)
        return centre

    @functools.cached_property
    def boxes(self) -> Floats:
        """The smallest box around each row: ``(n_rows, 3, n_states)``."""
        boxes = _box_around(self.points)
        if self.boxed.any():
            boxes[self.boxed] = self.points[self.boxed, :3]
        return boxes

    @functools.cached_property
    def are_simplices(self) -> bool:
        """Whether in every row any one state may take all that the lower bounds leave."""
        return bool((self.boxes[:, ROOM] >= (1 - 1e-12) * self.boxes[:, SLACK]).all())

    def minimizers(self, rows: Ints, gambles: Floats) -> Floats:
        """For each of some rows, a member with the least expectation of its own gamble."""
        points = self.points[rows]
        best = np.einsum("rvx,rx->rv", points - points[:, :1], gambles).argmin(axis=1)
        chosen = points[np.arange(len(rows)), best]
        for row in np.unique(rows[self.boxed[rows]]).tolist():
            lower, room, slack = self.points[row, :3]
            chosen[rows == row] = fill(lower, Spread(room, slack[0]), gambles[rows == row])
        return chosen


def per_node(build: Callable[..., T]) -> Callable[..., T]:
    """Cache ``build(network, node, ...)`` by node, for as long as the network lives."""
    cache: Callable[[CredalNetwork], dict[Variable, T]] = per_network(lambda _: {})

    def cached(network: CredalNetwork, node: Variable, *details: Any) -> T:
        if node not in (known := cache(network)):
            known[node] = build(network, node, *details)
        return known[node]

    return cached


@per_node
def rows_of(network: CredalNetwork, node: Variable, deadline: Deadline | None = None) -> RowArrays:
    """The node's rows as arrays."""
    learned: Any = network
    if node in counts_of(network):
        counts = learned.counts[node]
        if 1 < counts.shape[-1] <= _MAX_LISTED:
            return _of_counts(counts.reshape(-1, counts.shape[-1]), learned.s)
    sets, deadline = network.rows(node), deadline or Deadline(np.inf)
    if len(sets) <= 64 or len(set(map(id, sets[:_FEW_SETS]))) == _FEW_SETS:
        return _converted(sets, deadline)
    # A large table often repeats a few sets.
    identities = np.fromiter(map(id, sets), np.int64, len(sets))
    _, firsts, which = np.unique(identities, return_index=True, return_inverse=True)
    return _converted([sets[i] for i in firsts.tolist()], deadline).take(which)


def centres(network: CredalNetwork) -> dict[Variable, Floats]:
    """A writable ``(n_rows, n_states)`` table for each variable: a member of the widest support."""
    return {node: rows_of(network, node).centre.copy() for node in network.dag}


def member_of(network: CredalNetwork, draft: dict[Variable, Floats]) -> Member:
    """The member with the given ``(n_rows, n_states)`` tables."""
    dag = network.dag
    return Member(dag, {node: draft[node].reshape(dag.shape(dag.family(node))) for node in dag})


def _of_counts(counts: Floats, s: float) -> RowArrays:
    """The local IDM of each line of counts, without an object for every row."""
    if s == 0:
        counts = np.where(counts.any(axis=1, keepdims=True), counts, 1.0)
        return RowArrays.of_points((counts / counts.sum(axis=1, keepdims=True))[:, None])
    totals = counts.sum(axis=1)[:, None, None] + s
    return RowArrays.of_points((counts[:, None] + s * np.eye(counts.shape[1])) / totals)


def _converted(sets: Sequence[CredalSet], deadline: Deadline) -> RowArrays:
    if len(sets) <= _FEW_SETS:
        listed = [(one.points, False) for one in sets if isinstance(one, Vertices)]
        if len(listed) == len(sets):
            return _stacked(listed)
    forms = [_form(one) for one in in_time(sets, deadline)]
    if all(forms):
        return _stacked([form for form in forms if form])
    pairs = in_time(zip(sets, forms, strict=True), deadline)
    inside = [form or (_extremes(one), False) for one, form in pairs]
    around = [(_box_around(points), True) for points, _ in inside]
    sample = _stacked(inside)
    wider = _stacked([form or box for form, box in zip(forms, around, strict=True)])
    return RowArrays(wider.points, wider.counts, wider.boxed, sample, sample.centre)


def _box_around(points: Floats) -> Floats:
    """The box of some vertices. The last two axes are the vertex, or the line, and the state."""
    # numpy is several times slower if the innermost axis is a short one.
    above = np.array(points.T, order="C")
    box = np.empty((len(above), 3, *above.shape[2:]))
    box[:, LOWER] = above.min(axis=1)
    above -= box[:, LOWER, None]
    box[:, ROOM], box[:, SLACK] = above.max(axis=1), above.sum(axis=0).max(axis=0)
    return np.ascontiguousarray(box.T)


def _extremes(one: CredalSet) -> Floats:
    return one.minimizer(np.vstack([np.eye(one.n_states), -np.eye(one.n_states)]))


def _form(one: CredalSet) -> _Form | None:
    """A set's points, unless only linear programs describe it."""
    one = one._plain()
    if isinstance(one, Vertices):
        return one.points, False
    if isinstance(one, Intervals):
        with contextlib.suppress(TooLargeError):
            return one._vertices(_MAX_LISTED), False
        room, slack = one._spread
        return np.array([one.lower, room, np.full(one.n_states, slack)]), True
    return None


def _stacked(forms: Sequence[_Form]) -> RowArrays:
    each, boxed = zip(*forms, strict=True)
    counts, most = np.array(list(map(len, each))), max(map(len, each))
    stack = np.concatenate(each)
    if len(stack) < most * len(each):
        places, column = np.arange(most), counts[:, None]
        stack = stack[column.cumsum(axis=0) - column + places * (places < column)]
    return RowArrays(stack.reshape(len(each), most, -1), counts, np.array(boxed))
