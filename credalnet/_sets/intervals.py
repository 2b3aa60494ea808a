"""Credal sets given by a probability interval for each state."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from credalnet._errors import TooLargeError
from credalnet._text import listed
from credalnet._types import Floats, State

from .base import MAX_VERTICES, CredalSet
from .checks import NOISE, ROUNDING, distribution, frozen, numbers, share, shown, split_names


class Intervals(CredalSet):
    """All distributions with ``lower <= p <= upper``.

    Bounds that no distribution reaches are tightened. Expectations take one sort, so the number
    of vertices does not matter.

    Parameters
    ----------
    lower, upper : array-like of shape (n_states,)
        Or one mapping from each state's name to its ``(lower, upper)``, which a network matches
        to the variable's states by name.

    Examples
    --------
    >>> rain = Intervals({"yes": (0.1, 0.3), "no": (0.5, 1.0)})
    >>> rain.lower, rain.upper
    (array([0.1, 0.7]), array([0.3, 0.9]))
    >>> print(rain.upper_expectation([10, 0]))
    3.0
    """

    def __init__(
        self, lower: ArrayLike | Mapping[Any, Any], upper: ArrayLike | None = None
    ) -> None:
        self._names, given = split_names(lower)
        if upper is None:
            pairs = numbers(given, "The (lower, upper) pairs", 2) if self._names else None
            if pairs is None or pairs.shape[1] != 2:
                raise ValueError(
                    "Give lower and upper bounds, or one mapping from state to (lower, upper)."
                )
            given, upper = pairs.T
        elif self._names is not None:
            named = dict(zip(self._names, given, strict=True))
            names, values = split_names(upper)
            if names is None or set(names) != set(named):
                raise ValueError("The lower and upper bounds must name the same states.")
            self._names, given, upper = names, [named[name] for name in names], values
        bounds = numbers(given, "The lower bounds"), numbers(upper, "The upper bounds")
        self._store(*_reachable(*bounds))

    def _store(self, lower: Floats, upper: Floats) -> None:
        self._lower, self._upper = frozen(lower), frozen(upper)
        self.n_states = len(lower)

    @property
    def lower(self) -> Floats:
        return self._lower

    @property
    def upper(self) -> Floats:
        return self._upper

    def minimizer(self, gamble: ArrayLike) -> Floats:
        return fill(self._lower, self._upper - self._lower, self._per_state(gamble))

    def vertices(self) -> Floats:
        return interval_vertices(self._lower, self._upper, MAX_VERTICES)

    def halfspaces(self) -> tuple[Floats, Floats]:
        unit = np.eye(self.n_states)
        return np.vstack([0.0 - unit, unit]), np.concatenate([0.0 - self._lower, self._upper])

    def _in_order(self, states: Sequence[State]) -> Intervals:
        """The same set with its named states in the given order."""
        if self._names is None or self._names == tuple(states):
            return self
        if set(self._names) != set(states):
            raise ValueError(f"It names {listed(self._names)}; the states are {listed(states)}.")
        order = [self._names.index(state) for state in states]
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(other, name, frozen(value[order]) if isinstance(value, np.ndarray) else value)
        other._names = tuple(states)
        return other

    def __repr__(self) -> str:
        return f"Intervals({shown(self._lower)}, {shown(self._upper)})"


class Precise(Intervals):
    """One distribution.

    Parameters
    ----------
    probabilities : array-like of shape (n_states,), or mapping from state to probability

    Examples
    --------
    >>> Precise([0.25, 0.75]).vertices()
    array([[0.25, 0.75]])
    """

    def __init__(self, probabilities: ArrayLike | Mapping[Any, float]) -> None:
        self._names, given = split_names(probabilities)
        self.probabilities = distribution(given, "The probabilities")
        self._store(self.probabilities, self.probabilities)

    def __repr__(self) -> str:
        return f"Precise({shown(self.probabilities)})"


class Contaminated(Intervals):
    """The mixtures ``(1 - epsilon) p + epsilon q`` of one distribution p with any q.

    Parameters
    ----------
    probabilities : array-like of shape (n_states,), or mapping from state to probability
    epsilon : float
        Between 0, which leaves p alone, and 1, which is vacuous.

    Examples
    --------
    >>> Contaminated([0.5, 0.5], 0.1).lower
    array([0.45, 0.45])
    """

    def __init__(self, probabilities: ArrayLike | Mapping[Any, float], epsilon: float) -> None:
        self._names, given = split_names(probabilities)
        self.probabilities = distribution(given, "The probabilities")
        self.epsilon = share(epsilon, "epsilon")
        self._store(*_mixed((1 - self.epsilon) * self.probabilities, self.epsilon))

    def __repr__(self) -> str:
        return f"Contaminated({shown(self.probabilities)}, {self.epsilon:g})"


class Vacuous(Intervals):
    """Every distribution over `n_states` states.

    Examples
    --------
    >>> Vacuous(3).upper
    array([1., 1., 1.])
    """

    def __init__(self, n_states: int) -> None:
        if not isinstance(n_states, Integral) or n_states < 1:
            raise ValueError(f"n_states must be a whole number, at least 1; got {n_states!r}.")
        self._store(*_mixed(np.zeros(int(n_states)), 1.0))

    def __repr__(self) -> str:
        return f"Vacuous({self.n_states})"


class IDM(Intervals):
    """The imprecise Dirichlet model of one row of counts (Walley, 1996).

    Each state's probability lies between ``n / (N + s)`` and ``(n + s) / (N + s)``.

    Parameters
    ----------
    counts : array-like of shape (n_states,), or mapping from state to count
        They may be fractional.
    s : float, default=1.0
        Equivalent sample size. With 0 the set holds the relative frequencies alone, or the
        uniform distribution if there are no counts.

    Examples
    --------
    >>> IDM([3, 1]).upper
    array([0.8, 0.4])
    """

    def __init__(self, counts: ArrayLike | Mapping[Any, float], s: float = 1.0) -> None:
        self._names, given = split_names(counts)
        self.counts = numbers(given, "The counts")
        if self.counts.min() < 0:
            raise ValueError(f"The counts must not be negative; got {shown(self.counts)}.")
        if not isinstance(s, Real) or not 0 <= float(s) < math.inf:
            raise ValueError(f"s must be a finite number, zero or more; got {s!r}.")
        self.s: float = float(s)
        n = self.counts if self.s or self.counts.any() else np.ones(len(self.counts))
        total = n.sum() + self.s
        self._store(*_mixed(n / total, self.s / total))

    def __repr__(self) -> str:
        return f"IDM({shown(self.counts)}, s={self.s:g})"


def fill(lower: Floats, room: Floats, gamble: Floats) -> Floats:
    """Start at `lower` and give the remaining mass to the cheapest states that have room.

    The last axis is the state; the others broadcast.
    """
    order = np.argsort(gamble, axis=-1)
    room = np.take_along_axis(np.broadcast_to(room, gamble.shape), order, axis=-1)
    left = 1 - lower.sum(axis=-1, keepdims=True) - (room.cumsum(axis=-1) - room)
    given = np.empty(gamble.shape)
    np.put_along_axis(given, order, np.minimum(left, room) * (left > NOISE), axis=-1)
    return lower + given


def interval_vertices(lower: Floats, upper: Floats, limit: int) -> Floats:
    """The vertices of reachable intervals: all states but one at most sit on a bound."""
    room, slack = upper - lower, 1 - lower.sum()
    free = np.flatnonzero(room > 0)
    if slack <= NOISE or not len(free):
        return lower[None].copy()
    if room[free].min() >= slack - NOISE and len(free) <= limit:
        return lower + slack * np.eye(len(lower))[free]
    # Grow partial vertices state by state. `between` is the state that will take what is left.
    full, left, between = np.zeros((1, len(lower)), dtype=bool), np.array([slack]), np.array([-1])
    for state, later in zip(free, room[free].sum() - room[free].cumsum(), strict=True):
        raised, open_ = full.copy(), between < 0
        raised[:, state] = True
        full = np.concatenate([full, raised, full[open_]])
        left = np.concatenate([left, left - room[state], left[open_]])
        between = np.concatenate([between, between, np.full(open_.sum(), state)])
        inside = between >= 0
        fits = np.where(
            inside,
            (left > NOISE) & (left < later + room[between] - NOISE),
            (left >= -NOISE) & (left <= later + NOISE),
        )
        full, left, between = full[fits], left[fits], between[fits]
        if len(full) > 4 * limit:
            break
    if len(full) > limit:
        raise TooLargeError(f"These intervals have too many vertices to list (over {limit:,}).")
    points = np.where(full, upper, lower)
    (partial,) = np.nonzero(between >= 0)
    points[partial, between[partial]] += left[partial]
    return points


def _mixed(lower: Floats, slack: float) -> tuple[Floats, Floats]:
    """The bounds when the mass `slack` may go to any state."""
    if len(lower) == 1:
        return np.ones(1), np.ones(1)
    return lower, np.minimum(lower + slack, 1.0)


def _reachable(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Check the bounds, and tighten those that no distribution reaches."""
    if lower.shape != upper.shape:
        raise ValueError(f"There are {len(lower)} lower bounds but {len(upper)} upper bounds.")
    problem = None
    if lower.min() < -NOISE or upper.max() > 1 + NOISE:
        problem = "must lie between 0 and 1"
    elif (lower > upper + NOISE).any():
        problem = f"are empty: lower exceeds upper at position {(lower - upper).argmax()}"
    elif lower.sum() > 1 + ROUNDING:
        problem = f"are empty: the lower bounds sum to {lower.sum():.8g}, above one"
    elif upper.sum() < 1 - ROUNDING:
        problem = f"are empty: the upper bounds sum to {upper.sum():.8g}, below one"
    if problem:
        raise ValueError(f"The intervals from {shown(lower)} to {shown(upper)} {problem}.")
    lower = lower.clip(0, 1)
    upper = upper.clip(lower, 1)
    slack, excess = 1 - lower.sum(), upper.sum() - 1
    if min(slack, excess) <= NOISE:
        point = distribution(lower if slack <= NOISE else upper, "The bounds")
        return point, point
    room = upper - lower
    return (
        np.where(room > excess + NOISE, upper - excess, lower),
        np.where(room > slack + NOISE, lower + slack, upper),
    )
