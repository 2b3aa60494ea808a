"""Shares a query's time between its searches and the local IDM's solver."""

from collections import deque
from collections.abc import Callable

from credalnet._errors import SolverError, TooLargeError
from credalnet._inference.query import Deadline
from credalnet._inference.tasks import Infimum

from .hidden import FractionMinimizer, Workspace

LocalBounds = Callable[[list[int], float], list[Infimum]]
"""From some searches' positions and a number of seconds to their infima under the local IDM."""

_MOST_PRODUCTS_FOR_PROGRAMS = 400
"""Up to this size, branch and bound is likelier to close a gap than the local IDM is."""

# A stage takes a share of the time that is left, counting no more of that than this.
_HORIZON_SECONDS = 100.0
_QUICK_SECONDS = 1.0
# The local IDM's solver gets back the time that the opening took, and a little more against noise.
_OPENING_SECONDS, _MOST_CREDIT, _FOR_NOISE = 0.6, 0.7, 1.05
_STALLED = 0.98
_SECONDS_BETWEEN_REPORTS = 0.1


class Stages:
    """Runs the searches of one query, with the cheapest bounds first.

    A result is no wider than the local IDM's would be at the same limit, because that solver gets
    the whole limit for the searches in which it could prove more than is known after an opening.
    """

    def __init__(
        self,
        workspace: Workspace,
        searches: list[FractionMinimizer],
        local_bounds: LocalBounds,
        report: Callable[[], None],
    ) -> None:
        self._workspace, self._searches, self._deadline = workspace, searches, workspace.deadline
        self._local_bounds, self._report = local_bounds, report
        self._next_report = Deadline(0)

    def run(self, time_limit: float) -> None:
        """Work until every search is done, or the query's time is up."""
        if self._workspace.problem.circuit.n_products <= _MOST_PRODUCTS_FOR_PROGRAMS:
            self._open_small()
        else:
            self._open_large()
        self._ask_local_idm(min(_FOR_NOISE * time_limit, self._seconds(1.0) + _MOST_CREDIT))
        self._each(FractionMinimizer.improve, Deadline(self._seconds(0.1)))
        self._expand(Deadline(self._seconds(0.8)))
        self._branch(self._deadline)

    def _open_small(self) -> None:
        """Try for a proof by branch and bound, with a pause for the cheaper bounds."""
        self._each(FractionMinimizer.improve, Deadline(self._seconds(0.15)))
        self._branch(Deadline(min(self._seconds(0.1), _QUICK_SECONDS)))
        self._expand(Deadline(self._seconds(0.2)))
        if not self._deadline.passed:
            self._ask_local_idm(self._seconds(0.05))
        self._branch(Deadline(self._seconds(0.4)))

    def _open_large(self) -> None:
        """Get good members and the expansion's bounds, in time that the credit can make up for."""
        opening = Deadline(min(self._seconds(0.3), max(_OPENING_SECONDS, self._seconds(0.06))))
        self._each(FractionMinimizer.leap, Deadline(0.6 * opening.remaining))
        self._expand(Deadline(0.7 * opening.remaining))
        self._each(FractionMinimizer.leap_from_elsewhere, Deadline(0.5 * opening.remaining))
        self._each(FractionMinimizer.improve, opening)

    def _expand(self, stage: Deadline) -> None:
        """Bound the open searches by the expansion, and narrow it for as long as that pays."""
        searches = [search for search in self._searches if not search.done]
        expansion = self._workspace.expansion(stage) if searches and not stage.passed else None
        while expansion and searches and expansion.narrow(stage):
            gaps = [search.inner - search.floor for search in searches]
            self._each(lambda search, deadline: search.expand(expansion, deadline), stage)
            searches = [
                search
                for search, gap in zip(searches, gaps, strict=True)
                if not (search.done or _STALLED * gap < search.inner - search.floor)
            ]

    def _seconds(self, share: float) -> float:
        return share * min(self._deadline.remaining, _HORIZON_SECONDS)

    def _each(self, work: Callable[[FractionMinimizer, Deadline], None], stage: Deadline) -> None:
        """Give each open search an equal part of a stage."""
        searches = [search for search in self._searches if not search.done]
        for i, search in enumerate(searches):
            if not stage.passed:
                work(search, Deadline(stage.remaining / (len(searches) - i)))
                self._tell()

    def _ask_local_idm(self, seconds: float) -> None:
        chosen = [i for i, search in enumerate(self._searches) if search.local_idm_may_help()]
        if not chosen:
            return
        try:
            found = self._local_bounds(chosen, seconds)
        except (SolverError, TooLargeError):
            return
        for i, local in zip(chosen, found, strict=True):
            self._searches[i].learn_from(local)

    def _branch(self, deadline: Deadline) -> None:
        turns = deque(sorted(self._searches, key=lambda search: search.n_rounds))
        while turns and not deadline.passed:
            if not (search := turns.popleft()).done:
                search.step(deadline)
                turns.append(search)
                self._tell()

    def _tell(self) -> None:
        if self._next_report.passed:
            self._report()
            self._next_report = Deadline(_SECONDS_BETWEEN_REPORTS)
