"""Branch and bound for the least ratio of two sums over hidden variables."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._inference.query import Deadline
from credalnet._inference.tasks import Infimum
from credalnet._types import Floats

from .branching import Box, BranchAndBound
from .descent import Fraction, descend, leap, random_point, untied_value
from .odds import GAP, safe_log
from .problem import Point, Problem
from .program import LinearProgram, Solution
from .relaxation import Relaxation

if TYPE_CHECKING:
    from .expansion import Expansion

MAX_RELAXED = 30_000
"""The most products and clique cells for which linear programs are worth building."""

_LOG_HUGE = math.log(1e3)
_N_PROBED = 8
_N_LEAPS = 3
_N_RESTARTS = 10
_ENOUGH_PROGRESS = 0.8
_NARROWEST = 1e-10


class Workspace:
    """What the searches of one query share. The costly parts are built when first needed.

    They all start from one member, so that no two inner bounds can cross.
    """

    def __init__(self, problem: Problem, start: Point, n_searches: int, deadline: Deadline) -> None:
        self.problem, self.start, self.n_searches = problem, start, n_searches
        self.deadline = deadline
        self.random = np.random.default_rng(0)
        self.start_outputs = problem.log_outputs(start)
        self._expansion: Expansion | None = None

    @functools.cached_property
    def relaxation(self) -> Relaxation | None:
        """None if its programs would be too large, or there is no time to build it."""
        circuit = self.problem.circuit
        if circuit.n_inputs + circuit.n_products + self.problem.polytope.n_cells <= MAX_RELAXED:
            with contextlib.suppress(TooLargeError):
                return Relaxation(self.problem, self.deadline)
        return None

    def expansion(self, deadline: Deadline) -> "Expansion | None":
        """None if it is too loose, its kernels are not ready, or this deadline is too near."""
        from .expansion import KERNELS, Expansion  # This imports numba.

        if self._expansion is None and KERNELS.insist():
            with contextlib.suppress(TooLargeError):
                self._expansion = Expansion(self.problem.without_bands(deadline), deadline)
        return self._expansion

    @functools.cached_property
    def simplex(self) -> LinearProgram:
        return LinearProgram()


class FractionMinimizer(BranchAndBound):
    """Minimises the logarithm of a fraction.

    A linear program bounds ``top - mu * bottom``, where mu is the best ratio known. Only members
    below mu matter, so more programs narrow the box to them, which shrinks the relaxation's
    error. The box is split when that stops paying.

    Parameters
    ----------
    close_to : callable
        From a value to the least bound that counts as having met it.
    finite_start : callable, optional
        Gives a member at which the denominator is positive, if it is not at the workspace's start.
    """

    def __init__(
        self,
        workspace: Workspace,
        fraction: Fraction,
        threshold: float | None,
        close_to: Callable[[float], float],
        finite_start: Callable[[], Point] | None = None,
    ) -> None:
        super().__init__(Box(-math.inf, np.empty(0), np.empty(0)), threshold, workspace.n_searches)
        self._workspace, self._fraction = workspace, fraction
        self._close_to, self._finite_start = functools.lru_cache(1)(close_to), finite_start
        self._best = workspace.start
        self._basis: Any = None
        self.n_rounds = 0
        # A value that the local IDM attains, so that its solver cannot prove more.
        self._local_inner = math.inf
        self.inner = float(fraction.of_outputs(workspace.start_outputs))

    def infimum(self) -> Infimum:
        """What is known so far."""
        witness = functools.partial(self._fraction.problem.member, self._best)
        return Infimum(self.outer, self.inner, witness, unit=1.0)

    def close_to(self, value: float) -> float:
        return self._close_to(value)

    def improve(self, deadline: Deadline, point: Point | None = None) -> None:
        """Search locally, from a point or else from the best one known."""
        if self.inner == math.inf and self._finite_start:
            point = self._finite_start()
        goal = max(self.floor, -math.inf if self.threshold is None else self.threshold)
        value, point = descend(self._fraction, point or self._best, goal, deadline)
        if value < self.inner:
            self.inner, self._best = value, point

    def leap(self, deadline: Deadline, point: Point | None = None) -> None:
        """Search roughly but quickly, from a point or else from the best one known."""
        value, point = leap(self._fraction, point or self._best, deadline)
        if value < self.inner:
            self.inner, self._best = value, point

    def leap_from_elsewhere(self, deadline: Deadline) -> None:
        """Search roughly from a few random members."""
        for _ in range(_N_LEAPS):
            if not (deadline.passed or self.settles(self.floor)):
                self.leap(deadline, random_point(self._fraction.problem, self._workspace.random))

    def expand(self, expansion: "Expansion", deadline: Deadline) -> None:
        """Raise the floor by the bounds that need no linear program."""
        if not math.isfinite(self.inner):
            return
        start = max(self.floor, self.inner - 1) if self.floor > -math.inf else self.inner
        for bound in expansion.log_bounds(self._fraction.top, self._fraction.bottom, start):
            self.floor = max(self.floor, bound)
            if self.done or deadline.passed:
                return

    def local_idm_may_help(self) -> bool:
        """Whether the least value under the local IDM could be a better outer bound."""
        if self.settles(self.outer) or self._local_inner <= self.outer:
            return False
        if self.outer > -math.inf:
            self._local_inner = min(self._local_inner, untied_value(self._fraction, self._best))
        return self.outer == -math.inf or self._local_inner > self.outer

    def learn_from(self, local: Infimum) -> None:
        """Take in the same infimum under the local IDM, which has more members."""
        self.floor = max(self.floor, local.outer)
        self._local_inner = min(self._local_inner, local.outer if local.exact else local.inner)
        problem, deadline = self._fraction.problem, self._workspace.deadline
        # That solver is the better one at choosing given rows.
        if len(problem.given) and local.witness and not (self.done or deadline.passed):
            self._try(problem.with_given(self._best, local.witness()), deadline, anyway=True)

    def explore(self, box: Box, deadline: Deadline) -> list[Box]:
        if self.inner == math.inf:
            self.improve(deadline)
            return [box]
        relaxation = self._workspace.relaxation
        if relaxation is None:
            self.n_rounds += 1
            self.restart(deadline)
            return [box] if self.n_rounds < _N_RESTARTS else self.give_up(box)
        if not len(box.low):
            box = Box(box.bound, relaxation.low, relaxation.high)
        box, solution, level = self._bound(relaxation, box, deadline)
        if solution is None or self.settles(box.bound) or deadline.passed:
            return [box]
        self.n_rounds += 1
        if self.n_rounds == 1:
            # The other searches get a first bound before this one is refined.
            return [box]
        if solution.point is None:
            return self._split(relaxation, box, solution)
        if self.n_rounds <= _N_RESTARTS or self.n_rounds % _N_RESTARTS == 0:
            self.restart(deadline)
            self._try(relaxation.point(solution.point, deadline), deadline, anyway=True)
            if self.settles(box.bound):
                return [box]
        share = deadline.remaining / (1 + self._workspace.n_searches)
        self._narrow(relaxation, box, solution.point, solution.duals, Deadline(share))
        before = solution.bound
        box, solution, new_level = self._bound(relaxation, box, deadline)
        if solution is None or self.settles(box.bound) or deadline.passed:
            return [box]
        if solution.bound > _ENOUGH_PROGRESS * before or new_level < level - GAP:
            return [box]
        return self._split(relaxation, box, solution)

    def _level(self) -> float:
        """The logarithm of mu. With a threshold, only members that reach it matter."""
        if self.threshold is None or self.threshold == -math.inf:
            return self.inner
        level = min(self.inner, self.threshold + 1e-6)
        self.give_up(Box(level, np.empty(0), np.empty(0)))
        return level

    def _bound(
        self, relaxation: Relaxation, box: Box, deadline: Deadline
    ) -> tuple[Box, Solution | None, float]:
        """Bound a copy of the box, and look for a better member near the relaxed optimum."""
        low, high, level = box.low.copy(), box.high.copy(), self._level()
        if not relaxation.propagate(low, high):
            return Box(math.inf, low, high), None, level
        top, bottom = self._weights(relaxation, level)
        simplex = self._workspace.simplex
        basis = self._basis or simplex.basis
        simplex.load(*relaxation.constraints(low, high, top - bottom), low, high)
        simplex.basis = basis

        def minimize(on_outputs: Floats) -> Solution:
            costs = np.bincount(relaxation.outputs, on_outputs, len(low)).astype(float)
            return simplex.minimize(costs, deadline)

        solution = minimize(top - bottom)
        self._basis = simplex.basis
        if solution.bound > 0:
            return Box(math.inf, low, high), None, level
        # Members below mu have top - bottom >= -shortfall, and top <= bottom.
        shortfall = -solution.bound
        least = float(bottom @ low[relaxation.outputs])
        if solution.point is not None:
            if least < 0.5 * bottom @ solution.point[relaxation.outputs]:
                least = max(least, minimize(bottom).bound)
            self._try(relaxation.point(solution.point, deadline), deadline)
        least_top = float(top @ low[relaxation.outputs])
        share = max(
            1 - shortfall / least if least > 0 else 0,
            least_top / (least_top + shortfall) if least_top > 0 else 0,
        )
        _fix_by_reduced_costs(low, high, solution.reduced, shortfall)
        return Box(max(box.bound, level + safe_log(share)), low, high), solution, level

    def _weights(self, relaxation: Relaxation, level: float) -> Floats:
        """The weights of the program's outputs in ``top / mu`` and in ``bottom``, at most 1."""
        weights = np.array([self._fraction.top - level, self._fraction.bottom])
        weights += relaxation.log_scales
        # A huge loss would drown the others. Lowering it is safe, and costs nothing if the best
        # member still avoids it.
        ceiling = weights[1].max() + _LOG_HUGE
        if weights[0].max() > ceiling:
            avoided = self._fraction.problem.log_outputs(self._best) == -np.inf
            weights[0, avoided] = np.minimum(weights[0, avoided], ceiling)
        return np.exp(weights - weights.max())

    def _try(self, point: Point, deadline: Deadline, *, anyway: bool = False) -> None:
        """Search locally from a point, if it is promising."""
        value = self._fraction.value(point)
        if value == math.inf:
            # The evidence is impossible there, so approach the point from a known member.
            mixture = point.mixture.toward(self._best.mixture, 1e-10)
            self.improve(deadline, point._replace(mixture=mixture))
        elif anyway or value < self.inner - 1e-12:
            self.improve(deadline, point)

    def restart(self, deadline: Deadline) -> None:
        """Search locally from random vertices, as the function may have many local minima.

        The larger the problem, the more of these cost as little as one linear program.
        """
        problem = self._fraction.problem
        for _ in range(min(1 + problem.circuit.n_products // 30, _N_RESTARTS)):
            if deadline.passed or self.settles(self.floor):
                return
            point = random_point(problem, self._workspace.random)
            self._try(leap(self._fraction, point, deadline)[1], deadline, anyway=True)

    def _narrow(
        self, relaxation: Relaxation, box: Box, x: Floats, duals: Floats, deadline: Deadline
    ) -> None:
        """Find, in place, how far the variables that are most to blame range below mu."""
        low, high = box.low, box.high
        blame = relaxation.blame(x, duals)
        deviations = relaxation.deviations
        blame[deviations] = np.maximum(blame[deviations], 1.01 * blame[relaxation.deviating])
        blame *= high - low > _NARROWEST
        chosen = np.argsort(-blame)[: max(_N_PROBED, relaxation.triples.shape[1] // 10)]
        # A bound that some solution has all but reached is not worth a program.
        reached = {1: x, -1: -x}
        for v, sign in itertools.product(chosen[blame[chosen] > 1e-3 * blame.max()], (1, -1)):
            end = low if sign > 0 else high
            if reached[sign][v] - sign * end[v] <= 0.05 * (high[v] - low[v]) or deadline.passed:
                continue
            found = self._workspace.simplex.minimize(np.eye(1, len(x), v)[0] * sign, deadline)
            end[v] = np.clip(sign * found.bound, low[v], high[v])
            if found.point is not None:
                reached = {k: np.minimum(least, k * found.point) for k, least in reached.items()}

    def _split(self, relaxation: Relaxation, box: Box, solution: Solution) -> list[Box]:
        """Split the factor that is most to blame, and has been narrowed least."""
        widths = box.high - box.low
        if solution.point is None:
            x = (box.low + box.high) / 2
            blame = np.ones(len(x))
        else:
            x, blame = solution.point, relaxation.blame(solution.point, solution.duals)
        blame *= (widths > _NARROWEST) * widths / (relaxation.high - relaxation.low + _NARROWEST)
        v = int(blame.argmax())
        if blame[v] <= 0:
            return self.give_up(box)
        return box.split(v, np.clip(x[v], box.low[v] + widths[v] / 4, box.high[v] - widths[v] / 4))


def _fix_by_reduced_costs(low: Floats, high: Floats, reduced: Floats, shortfall: float) -> None:
    """A variable cannot leave its cheaper end by more than would use up the shortfall."""
    reach = (shortfall + 1e-12) / np.maximum(np.abs(reduced), 1e-200)
    low[:], high[:] = (
        np.where(reduced < 0, np.maximum(low, high - reach), low),
        np.where(reduced > 0, np.minimum(high, low + reach), high),
    )
