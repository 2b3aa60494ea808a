"""Credal sets given by their vertices or by linear constraints."""

import numpy as np
from numpy.typing import ArrayLike

from credalnet._errors import TooLargeError
from credalnet._types import Floats

from . import geometry
from .base import CredalSet
from .checks import ROUNDING, distribution, frozen, numbers, shown
from .intervals import Intervals

_LISTED_AT_ONCE = 500
_LISTED_ON_REQUEST = 20_000


class Vertices(CredalSet):
    """The convex hull of some distributions.

    Parameters
    ----------
    points : array-like of shape (n_points, n_states)
        Points that are repeated, or are mixtures of others, do no harm.

    Examples
    --------
    >>> segment = Vertices([[0.5, 0.5, 0.0], [0.0, 0.5, 0.5]])
    >>> segment.contains([0.25, 0.5, 0.25]), segment.contains([0.5, 0.0, 0.5])
    (True, False)
    """

    def __init__(self, points: ArrayLike) -> None:
        given = numbers(points, "The vertices", 2)
        if not len(given):
            raise ValueError("The set is empty: give at least one vertex.")
        self.points = frozen(np.array([distribution(p, "A vertex") for p in given]))
        self.n_states = given.shape[1]

    def minimizer(self, gamble: ArrayLike) -> Floats:
        return self.points[(self._per_state(gamble) @ self.points.T).argmin(axis=-1)].copy()

    def vertices(self) -> Floats:
        return geometry.extreme_points(self.points)

    def halfspaces(self) -> tuple[Floats, Floats]:
        return geometry.facets(self.points)

    def _admits(self, p: Floats, tolerance: float) -> bool:
        return geometry.distance_to_hull(p, self.points) <= tolerance

    def __repr__(self) -> str:
        return f"Vertices({shown(self.points)})"


class Halfspaces(CredalSet):
    """All distributions p with ``A p <= b`` and ``A_eq p = b_eq``.

    That p is not negative and sums to one is implied. Constraints that contradict each other by
    at most 2e-5, with each scaled to a largest coefficient of 1, are taken to be rounded and are
    loosened by the least amount that admits a distribution.

    Parameters
    ----------
    A : array-like of shape (n_inequalities, n_states), optional
    b : array-like of shape (n_inequalities,), optional
    A_eq : array-like of shape (n_equalities, n_states), optional
    b_eq : array-like of shape (n_equalities,), optional

    Examples
    --------
    The first state is at least twice as probable as the second:

    >>> Halfspaces([[-1, 2, 0]], [0]).upper.round(3)
    array([1.   , 0.333, 1.   ])
    """

    A: Floats
    b: Floats
    A_eq: Floats | None
    b_eq: Floats | None

    def __init__(
        self,
        A: ArrayLike | None = None,
        b: ArrayLike | None = None,
        A_eq: ArrayLike | None = None,
        b_eq: ArrayLike | None = None,
    ) -> None:
        below, equal = _system(A, b, "A", "b"), _system(A_eq, b_eq, "A_eq", "b_eq")
        widths = {system[0].shape[1] for system in (below, equal) if system}
        if len(widths) != 1:
            raise ValueError("Give A and b, or A_eq and b_eq, with one column for each state.")
        (self.n_states,) = widths
        self.A, self.b = below or (np.empty((0, self.n_states)), np.empty(0))
        self.A_eq, self.b_eq = equal or (None, None)
        # Equalities come first: they shrink the polytope soonest.
        parts = [equal, (-equal[0], -equal[1])] if equal else []
        normals, offsets = map(np.concatenate, zip(*parts, (self.A, self.b), strict=True))
        scale = np.abs(normals).max(axis=1)
        scale[scale == 0] = 1
        self._A, self._b = frozen(normals / scale[:, None]), frozen(offsets / scale)
        self._simpler = self._simplified()
        if self._simpler is None:
            violation = geometry.least_violation(self._A, self._b)
            if violation > ROUNDING:
                raise ValueError(
                    "The set is empty: every distribution breaks one of the constraints by at "
                    f"least {violation:.3g}."
                )
            if violation > geometry.ON_PLANE:
                self._b = frozen(self._b + violation)
                self._simpler = self._simplified()

    def _simplified(self) -> Intervals | Vertices | None:
        """The same set in a form that needs no linear program, if it is not empty and has one."""
        A, b = self._A, self._b
        if ((A != 0).sum(axis=1) == 1).all():
            lower = np.where(A < 0, -b[:, None], 0.0).max(axis=0, initial=0.0)
            upper = np.where(A > 0, b[:, None], 1.0).min(axis=0, initial=1.0)
            try:
                return Intervals(lower + 0.0, upper)
            except ValueError:
                return None
        try:
            points = geometry.cut_simplex(A, b, _LISTED_AT_ONCE)
        except TooLargeError:
            return None
        return Vertices(points) if len(points) else None

    def minimizer(self, gamble: ArrayLike) -> Floats:
        if self._simpler is not None:
            return self._simpler.minimizer(gamble)
        return np.apply_along_axis(self._solve, -1, self._per_state(gamble))

    def _solve(self, gamble: Floats) -> Floats:
        cost = (gamble - gamble.min()) / (np.ptp(gamble) or 1.0)
        return geometry.linear_program(cost, self._A, self._b, self.n_states)

    def vertices(self) -> Floats:
        if self._simpler is not None:
            return self._simpler.vertices()
        return geometry.cut_simplex(self._A, self._b, _LISTED_ON_REQUEST)

    def halfspaces(self) -> tuple[Floats, Floats]:
        return self._A, self._b

    def __repr__(self) -> str:
        parts = [shown(self.A), shown(self.b)] if len(self.A) else []
        if self.A_eq is not None and self.b_eq is not None:
            parts += [f"A_eq={shown(self.A_eq)}", f"b_eq={shown(self.b_eq)}"]
        return f"Halfspaces({', '.join(parts)})"


def _system(
    A: ArrayLike | None, b: ArrayLike | None, left: str, right: str
) -> tuple[Floats, Floats] | None:
    """One checked matrix and its right-hand side, or None if there is no such constraint."""
    if (A is None) != (b is None):
        raise ValueError(f"Give {left} and {right} together.")
    if A is None or b is None or (np.size(b) == 0 and np.shape(A) == (0,)):
        return None
    matrix = numbers(A, left, 2)
    vector = numbers(b, right) if np.size(b) else np.empty(0)
    if len(matrix) != len(vector):
        raise ValueError(f"{left} has {len(matrix)} rows but {right} has {len(vector)} entries.")
    return matrix, vector
