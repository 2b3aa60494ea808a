"""The smallest change to one row that moves a bound past a threshold.

There are two kinds of move. To push a bound *outwards* one member that passes is enough, so the row
is widened evenly until it holds one. To pull a bound *inwards* every member must pass, so one
state's probability is pushed up or down in all the members that fall short.
"""

import functools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from credalnet._decisions.clock import Clock
from credalnet._errors import warn
from credalnet._inference.bounds import Bounds
from credalnet._network import CredalNetwork
from credalnet._network.sharing import is_precise
from credalnet._sets import CredalSet, Halfspaces, Intervals, Precise, Vertices, pool
from credalnet._types import Assignment, Floats

from .batch import in_time
from .events import EventQuery, Group, row_name, with_free_rows, with_rows
from .relevance import unknown_tables
from .tables import two_levels

PRECISION = 1e-6
"""The share of its own size to which a change is found."""

_MARGIN = 1e-9
"""A bound is past the threshold when it is further than this share of it, and so of rounding."""

_NEARLY = 1 - 1e-9
"""No probability is pushed all the way to 0 or 1, which could make the evidence impossible."""

_JUST_SHORT = -1e-300
"""The lead of a tie. It is not past the threshold, and a lead of zero would end the search."""

_ENDS = ["before_lower", "before_upper", "after_lower", "after_upper"]
_COLUMNS = ["change", "state", *_ENDS, "bound", "value", "exact", "network"]


def tipping_point(
    network: CredalNetwork,
    event: Assignment,
    evidence: Assignment | None = None,
    *,
    threshold: float = 0.5,
    bound: str | None = None,
    solver: str = "auto",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Find, for each row, the smallest change that moves a bound past a threshold.

    The size of a change is the most by which one of the row's bounds moves. A bound that must move
    outwards gets the smallest of all changes. One that must move inwards gets the smallest change
    to one state's probability, with the other states giving way in proportion. A shared row changes
    for all the variables that share it.

    Parameters
    ----------
    network : CredalNetwork
        The model. Under the global IDM the result describes the local IDM, with a warning.
    event, evidence
        As in `probability`.
    threshold : float, default=0.5
        The probability at which a decision would change.
    bound : {"lower", "upper"}, optional
        The bound to move. By default it is the nearer one if the threshold is outside the
        interval. If it is inside, it is whichever takes the smaller change.
    time_limit : float, default=30
        Seconds in all. A warning says how many rows were then still open.
    solver, tolerance, n_jobs, progress
        As in `posterior`.

    Returns
    -------
    pandas.DataFrame
        Indexed by ``(variable, row)``, with the smallest change first. A row is named by its
        parents' states, or by a noisy table's cause. Rows that no change can tip are left out.

        ``change``
            The size of the change.
        ``state``
            The state whose bounds move most.
        ``before_lower``, ``before_upper``, ``after_lower``, ``after_upper``
            Those bounds, before and after the change.
        ``bound``, ``value``
            Which of the event's bounds passes, and a value past the threshold that it reaches.
        ``exact``
            Whether no smaller change will do, to six digits. The change is always large enough.
        ``network``
            The changed network, as proof.

    References
    ----------
    Chan and Darwiche (2002), "When do numbers really matter?", Journal of Artificial Intelligence
    Research 17, for precise networks.

    Examples
    --------
    >>> from credalnet import DAG
    >>> net = CredalNetwork(DAG([("Rain", "Wet")], states={"Rain": 2, "Wet": 2}), {
    ...     "Rain": Intervals([0.6, 0.1], [0.9, 0.4]),
    ...     "Wet": {0: [1, 0], 1: Intervals([0.1, 0.8], [0.2, 0.9])},
    ... })
    >>> tipping_point(net, {"Wet": 1}, threshold=0.45).change.round(3).to_dict()
    {('Rain', ()): 0.1, ('Wet', 0): 0.15}
    """
    if not isinstance(threshold, Real) or not 0 < threshold < 1:
        raise ValueError(f"threshold is a probability above 0 and below 1; got {threshold!r}.")
    if bound not in (None, "lower", "upper"):
        raise ValueError(f"bound must be 'lower' or 'upper'; got {bound!r}.")
    options = {"time_limit": time_limit, "tolerance": tolerance, "n_jobs": n_jobs}
    asked = EventQuery.of(network, event, evidence, solver, **options)
    clock = Clock(asked.query.time_limit)
    network = with_free_rows(network, "tipping_point")
    whole = asked.bounds_within(network, clock, 0.2)
    aims = _aims(whole, float(threshold), bound)

    rows: dict[tuple[Any, Hashable], tuple[Group, int]] = {}
    for group, relevant in unknown_tables(network, asked.query).items():
        node = group[0]
        if relevant and len(network.dag.states[node]) > 1:
            for at, (name, _) in enumerate(network._parameters(node)):
                rows[node, row_name(network, node, name)] = group, at

    def search(place: tuple[Group, int], seconds: float) -> _RowSearch:
        found = _RowSearch(network, asked, *place, Clock(seconds))
        found.run(aims, whole)
        return found

    def unreached(place: tuple[Group, int]) -> _RowSearch:
        found = _RowSearch(network, asked, *place, clock)
        found.exact = False
        return found

    rest, places = replace(asked.query, time_limit=clock.remaining), list(rows.values())
    searches = in_time(search, places, lambda one: not one.exact, unreached, rest, progress)
    if n_open := sum(not one.exact and one.best is None for one in searches):
        warn(
            f"For {n_open:,} rows that are left out, it is not proved that no change would tip the "
            "bound. Try a longer time_limit."
        )
    lines = {name: one.line() for name, one in zip(rows, searches, strict=True) if one.best}
    table = pd.DataFrame(list(lines.values()), two_levels(list(lines), "variable", "row"), _COLUMNS)
    return table.sort_values("change", kind="stable")


@dataclass(frozen=True)
class _Aim:
    """One bound, and the side of the threshold on which it should end."""

    bound: str
    threshold: float
    upwards: bool

    @property
    def outwards(self) -> bool:
        return self.upwards == (self.bound == "upper")

    def values(self, found: Bounds) -> tuple[float, float]:
        """How far the bound has surely come, and how far it may have."""
        outer, inner = getattr(found, self.bound), getattr(found, f"inner_{self.bound}")
        if np.isnan(inner):  # No member could be evaluated, so the bound may be anywhere.
            inner = found.upper if self.bound == "lower" else found.lower
        return (inner, outer) if self.outwards else (outer, inner)

    def lead(self, value: float) -> float:
        """By how much a value is past the threshold; negative if it falls short."""
        past = value - self.threshold if self.upwards else self.threshold - value
        return past - _MARGIN * min(self.threshold, 1 - self.threshold)


def _aims(whole: Bounds, threshold: float, bound: str | None) -> list[_Aim]:
    """The moves to look for: both inward ones if the threshold is inside the interval."""
    lower = _Aim("lower", threshold, upwards=np.fmax(whole.lower, whole.inner_lower) <= threshold)
    upper = _Aim("upper", threshold, upwards=np.fmin(whole.upper, whole.inner_upper) < threshold)
    if bound is not None:
        return [lower if bound == "lower" else upper]
    return [aim for aim in (lower, upper) if aim.outwards] or [lower, upper]


@dataclass(frozen=True)
class _Tip:
    """A change that is proved to be large enough."""

    size: float
    aim: _Aim
    row: CredalSet
    found: Bounds


class _RowSearch:
    """The search for the smallest change to one row.

    Attributes
    ----------
    best : _Tip or None
    exact : bool
        Whether every change that was found too small is proved so, and the time sufficed.
    """

    def __init__(
        self, network: CredalNetwork, asked: EventQuery, group: Group, at: int, clock: Clock
    ) -> None:
        self._network, self._asked, self._clock = network, asked, clock
        self._group, self._at = group, at
        self.best: _Tip | None = None
        self.exact = True

    @functools.cached_property
    def _row(self) -> CredalSet:
        return self._network._parameters(self._group[0])[self._at][1]

    def run(self, aims: list[_Aim], whole: Bounds) -> None:
        """Try every way of changing the row, as far as it could beat the best so far."""
        try:
            for aim in aims:
                for change, sizes in _changes(self._row, aim.outwards):
                    self._narrow_down(aim, change, sizes, aim.lead(aim.values(whole)[0]))
        except TimeoutError:
            self.exact = False

    def _narrow_down(
        self, aim: _Aim, change: Callable[[float], CredalSet], sizes: list[float], start: float
    ) -> None:
        """Find the least size of one way of changing the row; `_try` keeps the best that it sees.

        With no change the bound's lead is `start`. The root is sought below the first of the
        `sizes` that passes.
        """

        @functools.cache
        def lead(size: float) -> float:
            return self._try(aim, size, change(size)) if size else min(start, _JUST_SHORT)

        for size in sizes:
            size = min(size, self.best.size * (1 - 4 * PRECISION)) if self.best else size
            if lead(size) > 0:
                brentq(lead, 0.0, size, xtol=1e-300, rtol=PRECISION, maxiter=1000)
                return

    def _try(self, aim: _Aim, size: float, row: CredalSet) -> float:
        """The bound's proved lead with this row in place, which becomes the best if it passes."""
        if self._clock.passed:
            raise TimeoutError
        changed = with_rows(self._network, self._group, {self._at: row})
        found = self._asked.bounds_within(changed, self._clock, 0.25)
        surely, perhaps = map(aim.lead, aim.values(found))
        if surely > 0 and (self.best is None or size < self.best.size):
            self.best = _Tip(size, aim, row, found)
        self.exact &= surely > 0 or perhaps <= 0 or found.exact
        return surely or _JUST_SHORT

    def line(self) -> list[Any]:
        """The best change, as a line of the result."""
        assert self.best is not None
        aim, before = self.best.aim, self._row
        has_witness = not np.isnan(getattr(self.best.found, f"inner_{aim.bound}"))
        after = self._just_enough(self.best) if aim.outwards and has_witness else self.best.row
        moves = np.maximum(np.abs(after.lower - before.lower), np.abs(after.upper - before.upper))
        x = len(moves) - 1 if len(moves) == 2 else int(moves.argmax())
        return [
            self.best.size,
            self._network.dag.states[self._group[0]][x],
            *(float(end[x]) for row in (before, after) for end in (row.lower, row.upper)),
            aim.bound,
            aim.values(self.best.found)[0],
            self.exact,
            with_rows(self._network, self._group, {self._at: after}),
        ]

    def _just_enough(self, tip: _Tip) -> CredalSet:
        """The row with only the one distribution added that its widened form needed."""
        node = self._group[0]
        member = (
            tip.found.upper_witness() if tip.aim.bound == "upper" else tip.found.lower_witness()
        )
        if node in member.gates:
            point = member.gates[node]._parameters()[self._at][1].lower
        else:
            point = member.tables[node].reshape(-1, self._row.n_states)[self._at]
        if is_precise([self._row]):
            return Precise(point)
        if isinstance(self._row, Intervals):
            return Intervals(np.minimum(self._row.lower, point), np.maximum(self._row.upper, point))
        return pool([self._row, Precise(point)], how="hull")


def _changes(
    row: CredalSet, outwards: bool
) -> Iterator[tuple[Callable[[float], CredalSet], list[float]]]:
    """Each way to change a row, from a size to a set, with the sizes at which to try it first."""
    if outwards:
        yield _widening(row), [1.0]
        return
    for x in range(row.n_states):
        low, high = float(row.lower[x]), float(row.upper[x])
        # Of two states, pushing one down is the same as pushing the other up.
        rooms = {1: 1 - low} if row.n_states == 2 else {1: 1 - low, -1: high}
        for sign, room in rooms.items():
            # A row may pass once it is narrowed, and fail again when it is pushed to the very end.
            sizes = {min(high - low, room * _NEARLY), room * _NEARLY} - {0.0}
            yield functools.partial(_pushed, row, x, sign), sorted(sizes)


def _widening(row: CredalSet) -> Callable[[float], CredalSet]:
    """From a size to the distributions that are that near to the row, in total variation.

    For intervals, each bound simply moves by the size.
    """
    if isinstance(row, Intervals):
        return lambda size: Intervals(
            np.maximum(row.lower - size, 0), np.minimum(row.upper + size, 1)
        )
    # Widening gives the set new faces, whose directions are the same at every size.
    unit = np.eye(row.n_states)
    moves = (unit[:, None] - unit).reshape(-1, row.n_states) + 1
    points = (row.vertices()[:, None] + moves).reshape(-1, row.n_states) / (1 + row.n_states)
    A = np.concatenate([row.halfspaces()[0], Vertices(points).halfspaces()[0]])
    b = row.upper_expectation(A)
    return lambda size: Halfspaces(A, b + size * np.ptp(A, axis=1))


def _pushed(row: CredalSet, x: int, sign: int, size: float) -> CredalSet:
    """The row with one state's lower bound raised, or its upper bound lowered, by this much."""
    if row.n_states == 2:  # Moving both bounds, each by itself, keeps the digits of a small one.
        step = np.where(np.arange(2) == x, size, -size)
        near = np.where(step > 0, row.lower, row.upper) + step
        far = np.where(step > 0, np.maximum(row.upper, near), np.minimum(row.lower, near))
        return Intervals(np.minimum(near, far), np.maximum(near, far))
    points: Floats = row.vertices()
    limit = row.lower[x] + size if sign > 0 else row.upper[x] - size
    own = np.maximum(points[:, x], limit) if sign > 0 else np.minimum(points[:, x], limit)
    others = np.delete(points, x, axis=1)
    others[others.sum(axis=1) == 0] = 1.0
    others *= ((1 - own) / others.sum(axis=1))[:, None]
    return Vertices(np.insert(others, x, own, axis=1))
