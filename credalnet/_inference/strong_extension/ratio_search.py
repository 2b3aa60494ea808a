"""Bounds goals by the ratio bound, with the largest program that there is time and room for."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator

from credalnet._errors import TooLargeError

from ..query import Deadline
from . import bundles
from .branch_and_bound import ROUGH, Branch, BranchAndBound, Tree, Visit
from .clock import GRACE, in_time
from .crew import Crew
from .factors import Factorization
from .goal import Goal, probability_of
from .kernels import program as layout
from .kernels import ratios as kernel
from .kernels.bundles import STUCK, Bundle, Errand, level_of
from .plan import Plan
from .ratio_plans import AFFORDABLE, LARGE, rival_plans
from .ratio_program import RatioProgram
from .ratio_workspace import WHOLE_ROWS, Focus, Narrowed, Workspace
from .refinements import Refiner

_DENSE, _FEW_RATIOS, _SECONDS_PER_OPERAND = 2**25, 2000, 3e-8
"""A plan of at most this cost is tried with ratios in its small steps only, at about this speed."""

_SECONDS_PER_VALUE = 4e-8
"""About what the part of a branching that cannot be interrupted takes."""

_SECONDS_PER_ENTRY = 3e-6

_FAINT = 0.01
"""The influence below which a variable is blurred, if an affordable plan's cost is large."""

_FEWEST_CELLS, _FIRST_CELLS, _GROWTH = 16, 2**13, 6
"""The cells of a first cramped program: for a step at least, and in all. Each next has more."""

_RIVAL_SHARE, _BETTER = 0.1, 0.95
"""A second program may take this share of the time. It gets a branch by so shrinking its gap."""

_DOMINANT = 0.2
"""A row is dominant if its regret is this share of the gap."""

_SMALL_TREE, _ERRAND = 100, 50_000
"""A larger tree has its branches bundled, if several together have only so many live values."""


class RatioSearch(BranchAndBound, Refiner):
    """Branches on the bound that a program gives for the mean of a goal's gamble.

    Splitting a dominant row changes nearly every value, and most goals split the same ones. So
    those first branches are computed whole, once for all goals. Each then goes on in whichever
    program bounds it better.

    Attributes
    ----------
    refining : bool
        Whether `refine` has more programs to try. Branching waits until it has none.
    cramped : bool
        Whether its plan has turned out too large for the memory or for the time.
    has_dominant_row : bool
        Whether one has been split.
    """

    _workspace: Workspace
    _ahead = 0.03  # Choosing a row costs as much as the bound, and most leaves are never split.

    def __init__(
        self, product: Factorization, deadline: Deadline, crew: Crew | None = None
    ) -> None:
        BranchAndBound.__init__(self, deadline)
        Refiner.__init__(self)
        self._crew = crew
        self._product, self.cramped, self.has_dominant_row = product, False, False
        self._rival: Workspace | None = None

    @property
    def least_seconds(self) -> float:
        """About what the smallest program takes, which cannot blur the tables themselves."""
        return _SECONDS_PER_ENTRY * sum(table.rows.centre.size for table in self._product.tables)

    def can_advance(self, goal: Goal) -> bool:
        if self.refining or not super().can_advance(goal):
            return False
        n_values = len(self._workspace.program.template.values)
        return _SECONDS_PER_VALUE * n_values < self._deadline.remaining

    def _refine_all(self) -> Iterator[bool]:
        """Try an affordable plan and its rival, or else cramped programs. Yield between them."""
        order, *others = rival_plans(self._product, self._deadline)
        faint, began = _FAINT if order.cost > LARGE else 0.0, time.monotonic()
        if order.cost > AFFORDABLE or self._try(order, order.cost, math.inf, faint) is None:
            self.cramped = True
            yield from self._refine_cramped(order)
            return
        seconds_per_operand = (time.monotonic() - began) / order.cost
        for other in others:
            yield True
            if seconds_per_operand * other.cost < _RIVAL_SHARE * self._deadline.remaining:
                self._rival = self._laid_out(other, other.cost, math.inf, faint)

    def _refine_cramped(self, order: Plan) -> Iterator[bool]:
        """Try larger and larger programs.

        A plan that is not affordable has to blur, or else to drop the ratios of its large steps.
        Both are tried if they fit, and the better goes on growing while there is time.
        """
        widest = max(_FIRST_CELLS // len(self._product.sizes), _FEWEST_CELLS)
        with_ratios, began = math.inf, time.monotonic()
        self._try(order, widest, with_ratios)
        seconds = time.monotonic() - began
        if order.cost <= _DENSE and _SECONDS_PER_OPERAND * order.cost < self._deadline.remaining:
            yield True
            began = time.monotonic()
            if self._try(order, order.cost, _FEW_RATIOS):
                widest, with_ratios, seconds = order.cost, _FEW_RATIOS, time.monotonic() - began
        while self._trees and self._workspace.program.cramped:
            yield True
            if 2.5 * seconds > self._deadline.remaining:
                return
            widest, with_ratios, began = _GROWTH * widest, _GROWTH * with_ratios, time.monotonic()
            if self._try(order, widest, with_ratios) is None or min(widest, with_ratios) > _DENSE:
                return
            seconds = time.monotonic() - began

    def _laid_out(
        self, order: Plan, widest: int, with_ratios: float, faint: float
    ) -> Workspace | None:
        """The workspace of a new program, if that fits."""
        deadline = self._deadline
        try:
            program = RatioProgram(
                self._product,
                order,
                widest,
                deadline,
                faint=faint,
                widest_with_ratios=with_ratios,
                crew=self._crew,
                seconds=max(deadline.remaining, GRACE),
            )
        except TooLargeError:
            return None
        return Workspace(program, deadline)

    def _try(self, order: Plan, widest: int, with_ratios: float, faint: float = 0) -> bool | None:
        """Bound the goals by a program, and keep it if it is the best. None if it does not fit."""
        if (workspace := self._laid_out(order, widest, with_ratios, faint)) is None:
            return None
        before = self._trees and (self._workspace, self._trees, self._total_gap())
        self._workspace, self._trees = workspace, {}
        for goal in in_time(self._goals, self._deadline):
            root = self._from_base(goal, workspace, WHOLE_ROWS)
            assert root is not None
            self._plant(goal, root)
        if before and before[2] < self._total_gap():
            self._workspace, self._trees, _ = before
            return False
        return True

    def _total_gap(self) -> float:
        planted = (goal for goal in self._goals if goal in self._trees)
        return sum(self._gap(goal, self._trees[goal].level) for goal in planted)

    def _visit(self, goal: Goal, tree: Tree, branch: Branch) -> Visit:
        focus = branch.focus
        size = len(focus.live) + len(tree.latest.live) // 2 + len(focus.base) // 100
        n_visits = min(_ERRAND // (size + 1), bundles.MOST_VISITS)
        outgrown = tree.has_doubled or tree.has_outgrown(branch, self._gap(goal, branch.level))
        if n_visits > 1 and tree.size > _SMALL_TREE and not (outgrown or branch.promised == STUCK):
            return self._explore(goal, tree, branch, n_visits)
        others = bundles.without_lowest(branch.bundle) if branch.bundle else []
        branch.bundle = None
        visit = super()._visit(goal, tree, branch)
        visit.children.extend(self._standing_for(bundle, focus) for bundle in others)
        return visit

    def _explore(self, goal: Goal, tree: Tree, branch: Branch, n_visits: int) -> Visit:
        """Let the kernel visit a branch, its bundle and their parts, without a new focus."""
        focus, workspace = branch.focus, branch.focus.workspace
        workspace.take_up(focus, tree.latest)
        negated = _is_negated(workspace)
        errand = Errand(
            result=workspace.program.result,
            negated=negated,
            inner=-probability_of(goal.inner) if negated else probability_of(-goal.inner),
            aim=goal.aim(1e-11),
            ceiling=branch.level + self._ahead * min(goal.inner - branch.level, 1),
            negligible=ROUGH * tree.negligible,
            n_visits=n_visits,
        )
        bundle = branch.bundle or bundles.bundle_of(branch.narrowed, branch.level, branch.promised)
        left, n_visits, closed = bundles.explored(workspace, bundle, errand)
        return Visit([self._standing_for(one, focus) for one in left], closed, n_visits)

    def _standing_for(self, bundle: Bundle, focus: Focus) -> Branch:
        narrowed, level, promised = bundles.lowest_leaf(bundle)
        return Branch(level, next(self._ages), narrowed, focus, promised=promised, bundle=bundle)

    def _renew(self, goal: Goal, tree: Tree, branch: Branch) -> list[Narrowed]:
        if (own := self._from_base(goal, branch.focus.workspace, branch.narrowed)) is None:
            return []
        branch.level, branch.focus = max(branch.level, own.level), own.focus
        # The other program's bound on a root costs next to nothing.
        if is_root := not len(branch.narrowed.places):
            self._try_other_program(goal, branch, own.level)
        if tree.has_lower(branch) or branch.level >= goal.aim(1e-11):
            return [branch.narrowed]
        if parts := self._split_dominant_row(goal, branch):
            return parts
        if not is_root:
            self._try_other_program(goal, branch, own.level)
        return [branch.narrowed] if tree.has_lower(branch) else []

    def _split_dominant_row(self, goal: Goal, branch: Branch) -> list[Narrowed]:
        """Split a branch that has no live values, if there is the credit for its parts' bases."""
        workspace, gap = branch.focus.workspace, self._gap(goal, branch.level)
        arrays = workspace.arrays
        if self._bases.credit < 2 * len(arrays.values):
            return []
        row = kernel.worst_row(
            arrays, workspace.program.result, _DOMINANT * gap / 100, arrays.gradient
        )
        if row < 0 or arrays.regrets[row] < _DOMINANT * gap:
            return []
        self.has_dominant_row = True
        return workspace.split(row, arrays.gradient)

    def _try_other_program(self, goal: Goal, branch: Branch, level: float) -> None:
        """Move a branch to the other program, if that beats the level of its own."""
        other = self._workspace if branch.focus.workspace is self._rival else self._rival
        moved = other and self._from_base(goal, other, branch.narrowed)
        if moved and self._gap(goal, moved.level) < _BETTER * self._gap(goal, level):
            branch.level, branch.focus = max(branch.level, moved.level), moved.focus

    def _from_base(self, goal: Goal, workspace: Workspace, narrowed: Narrowed) -> Branch | None:
        """A branch whose every value has been computed for its rows, if that is affordable."""
        if (base := self._bases.get(workspace, narrowed)) is None:
            return None
        # Bounding the rarer of the two keeps a probability near 0 or 1 to full precision.
        rare_numerator = goal.inner < 0 or goal.member is None
        gamble = -goal.numerator if rare_numerator else goal.denominator
        workspace.begin(gamble, workspace.program.means, layout.OPEN, base, narrowed)
        workspace.compute()
        branch = Branch(-math.inf, 0, narrowed, workspace.focus())
        branch.level = self._bound(goal, branch)
        return branch

    def _bound(self, goal: Goal, branch: Branch) -> float:
        workspace = branch.focus.workspace
        return level_of(workspace.arrays.values[workspace.program.result], _is_negated(workspace))

    def _gap(self, goal: Goal, level: float) -> float:
        if level > 0:
            return probability_of(-level) - probability_of(-goal.inner)
        return probability_of(goal.inner) - probability_of(level)

    def _blamed_place(self, workspace: Workspace) -> int:
        return workspace.program.result


def _is_negated(workspace: Workspace) -> bool:
    """Whether a workspace's gamble is minus its goal's numerator."""
    return bool(workspace.arrays.values[workspace.program.gamble].min() < 0)
