"""Branch and bound on a `RatioProgram`, lowest branch first."""

from __future__ import annotations

import heapq
import itertools
import math
import threading
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from credalnet._types import Floats

from ..query import Deadline
from .goal import Goal
from .kernels import ratios as kernel
from .kernels.bundles import Bundle
from .ratio_workspace import Bases, Focus, Narrowed, Workspace

_NEGLIGIBLE = 4e-4
"""A value is live if its blame is over this share of the gap; as a tree grows, less."""

ROUGH = 4
"""A pass back that only chooses a row neglects this many times more."""

_REFOCUS, _PROMISING = 0.45, 0.2
"""A branch gets a new focus once its gap is the first share of what it was at the last, or if the
row that was split to make it had the second share of that gap as its regret."""

_MAX_BYTES = 2**28
"""A search stops once its waiting branches take this much memory."""


@dataclass(order=True)
class Branch:
    """Some of the members, none of which is below the level.

    Attributes
    ----------
    reference : ndarray or None
        The member near which the linear bound is to be tight.
    promised : float
        The regret of the row that was split last.
    bundle : Bundle or None
        If it stands for a bundle of branches, of which it is the lowest.
    """

    level: float
    age: int
    narrowed: Narrowed = field(compare=False)
    focus: Focus = field(compare=False)
    reference: Floats | None = field(default=None, compare=False)
    promised: float = field(default=0.0, compare=False)
    bundle: Bundle | None = field(default=None, compare=False)

    @property
    def n_bytes(self) -> int:
        shared = 0 if self.reference is None else self.reference.nbytes // 2
        return 600 + 16 * len((self.bundle or self.narrowed).places) + shared


class Visit(NamedTuple):
    """What became of a branch: its children, the lowest level that was closed, and the work."""

    children: list[Branch]
    closed: float
    n_nodes: int = 1


@dataclass
class Tree:
    """The branches that wait, those that threads are bounding, and the lowest of all the others.

    `latest` is the newest of its `n_foci`, and was made when it had `size_at_latest` branches.
    """

    waiting: list[Branch]
    latest: Focus
    held: list[Branch] = field(default_factory=list)
    closed: float = math.inf
    size: int = 0
    n_foci: int = 0
    size_at_latest: int = 0

    @property
    def level(self) -> float:
        return min([self.closed, *(branch.level for branch in self.held + self.waiting[:1])])

    @property
    def has_doubled(self) -> bool:
        """Whether it has grown enough since its latest focus to be due another."""
        return self.size > 2 * self.size_at_latest + 32

    @property
    def negligible(self) -> float:
        """The share of a branch's gap that is the least blame of a live value."""
        return _NEGLIGIBLE / (1 + self.size / 100) ** 0.75

    def has_lower(self, branch: Branch, margin: float = 0.0) -> bool:
        """Whether a waiting branch is lower than this one, by more than a margin."""
        return any(other.level < branch.level - margin for other in self.waiting[:1])

    def has_outgrown(self, branch: Branch, gap: float) -> bool:
        """Whether a branch is worth a focus of its own, which costs as much as many branches."""
        if branch.focus.is_bare:
            return True
        moved = gap < _REFOCUS * branch.focus.gap or branch.promised > _PROMISING * branch.focus.gap
        return moved and self.n_foci < 8 + math.sqrt(self.size)


class BranchAndBound:
    """For each goal, the branches that still have to be bounded. Threads may share it.

    A subclass supplies the bound, and plants each goal's tree.
    """

    _ahead = math.inf
    """A branch that is above the lowest by this share of its gap waits again before it is split."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline, self._n_bytes, self._bases = deadline, 0, Bases(deadline)
        self._trees: dict[Goal, Tree] = {}
        self._ages, self._lock = itertools.count(0, -1), threading.Lock()

    def _bound(self, goal: Goal, branch: Branch) -> float:
        """A level for the branch that its workspace has computed."""
        raise NotImplementedError

    def _gap(self, goal: Goal, level: float) -> float:
        """How far a level is from the inner bound, in the units of the blame."""
        raise NotImplementedError

    def _blamed_place(self, workspace: Workspace) -> int:
        """The `result` to give to `worst_row`."""
        raise NotImplementedError

    def _narrow(self, aim: float) -> bool:
        """Remove members that the last bound shows to be above a level. True if any were."""
        return False

    def _renew(self, goal: Goal, tree: Tree, branch: Branch) -> list[Narrowed]:
        """Prepare a branch for a new focus, or else return parts that are to wait in its place."""
        return []

    def _slopes(self, workspace: Workspace) -> Floats:
        """For all rows, a function that is greatest at the members that are most promising."""
        return workspace.arrays.gradient

    def _plant(self, goal: Goal, root: Branch) -> None:
        self._trees[goal] = Tree([root], root.focus)
        goal.certify(root.level)

    def level(self, goal: Goal) -> float | None:
        """What this search alone has proved of a goal, if it has begun to."""
        tree = self._trees.get(goal)
        return None if tree is None else tree.level

    def can_advance(self, goal: Goal) -> bool:
        """Whether a branch is waiting whose bound could raise the goal's."""
        if (tree := self._trees.get(goal)) is None or self._n_bytes > _MAX_BYTES:
            return False
        return any(branch.level < tree.closed for branch in tree.waiting[:1])

    def is_busy(self, goal: Goal) -> bool:
        """Whether a thread is bounding one of a goal's branches."""
        return goal in self._trees and bool(self._trees[goal].held)

    def advance(self, goal: Goal) -> bool:
        """Bound the lowest branch, and split it. True if that raised the goal's outer bound.

        Its sibling comes next, because that differs in one row and is cheap for the same thread;
        but the last branch that waits is left to any other.
        """
        tree, news = self._trees[goal], False
        with self._lock:
            taken = [heapq.heappop(tree.waiting) for _ in tree.waiting[:1]]
            if len(tree.waiting) > 1 and tree.waiting[0].level == taken[0].level:
                taken.append(heapq.heappop(tree.waiting))
            tree.held += taken
        for held in taken:
            news |= self._file(goal, tree, held, self._visit(goal, tree, replace(held)))
            if self._deadline.passed:
                break
        return news

    def _visit(self, goal: Goal, tree: Tree, branch: Branch) -> Visit:
        branch.focus.workspace.load(branch.narrowed, branch.focus, tree.latest)
        branch.level = max(branch.level, self._bound(goal, branch))
        parts = self._parts(goal, tree, branch, goal.aim(1e-11))
        children = [replace(branch, age=next(self._ages), narrowed=part) for part in parts]
        return Visit(children, math.inf if children else branch.level)

    def _file(self, goal: Goal, tree: Tree, held: Branch, visit: Visit) -> bool:
        """Put the outcome of a visit in the place of the branch."""
        children = visit.children
        with self._lock:
            tree.held.remove(held)
            tree.size, tree.closed = tree.size + visit.n_nodes, min(tree.closed, visit.closed)
            self._bases.credit += visit.n_nodes * len(tree.latest.live) / 2
            for child in children:
                heapq.heappush(tree.waiting, child)
            self._n_bytes += sum(child.n_bytes for child in children) - held.n_bytes
            return goal.certify(tree.level)

    def _parts(self, goal: Goal, tree: Tree, branch: Branch, aim: float) -> list[Narrowed]:
        """The parts of a branch that remain to be bounded. Its level and its focus may change."""
        if branch.level >= aim:
            return []
        outgrown = tree.has_outgrown(branch, self._gap(goal, branch.level))
        margin = 0.0 if outgrown else self._ahead * min(goal.inner - branch.level, 1)
        if tree.has_lower(branch, margin):
            return [branch.narrowed]
        if outgrown and (parts := self._renew(goal, tree, branch)):
            return parts
        return self._split(goal, tree, branch, aim, sharpened=outgrown or tree.has_doubled)

    def _split(
        self, goal: Goal, tree: Tree, branch: Branch, aim: float, *, sharpened: bool
    ) -> list[Narrowed]:
        """Split a branch on its worst row, after giving it a new focus if it is to be sharpened."""
        workspace = branch.focus.workspace
        result = self._blamed_place(workspace)
        while branch.level < aim and not self._deadline.passed:
            share = tree.negligible
            if sharpened:
                tree.n_foci, tree.size_at_latest = tree.n_foci + 1, tree.size
                negligible = share * self._gap(goal, branch.level)
                workspace.sharpen(result, negligible, fresh=branch.focus.is_bare)
                branch.level = max(branch.level, self._bound(goal, branch))
                if branch.level >= aim:
                    break
            gap, slopes = self._gap(goal, branch.level), self._slopes(workspace)
            negligible = share * gap * (1 if sharpened else ROUGH)
            row = kernel.worst_row(workspace.arrays, result, negligible, slopes)
            branch.promised = workspace.arrays.regrets[row]
            if sharpened:
                tree.latest = branch.focus = workspace.focus(gap, share * gap)
            if narrowed := self._narrow(aim):
                with self._lock:
                    tree.closed = min(tree.closed, aim)
            if row >= 0 and (parts := workspace.split(row, slopes)):
                return parts
            if narrowed:
                return [workspace.narrowed()]
            if sharpened:
                break
            sharpened = True  # What is left of the gap may be in the values that were kept.
            self._bound(goal, branch)
        return []
