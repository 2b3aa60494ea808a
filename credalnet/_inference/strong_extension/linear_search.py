"""Branch and bound on the bound of `kernels.linear`."""

from __future__ import annotations

import math
import threading
from dataclasses import replace

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._types import Floats, Ints

from ..query import Deadline
from .branch_and_bound import Branch, BranchAndBound, Tree
from .compilation import RATIOS, Compilation
from .factors import SIDE, CredalFactor, Factorization
from .goal import Goal
from .kernels import linear
from .kernels import program as layout
from .kernels.rows import AT, BLOCK, SIZE, SLOT
from .plan import Plan
from .ratio_plans import AFFORDABLE, targets_last
from .ratio_program import RatioProgram
from .ratio_workspace import Narrowed, Workspace
from .rows import RowArrays

_FIRST_RATES, _RATE = (0.9, 0.5, 0.35), 0.25
"""How far the reference moves towards the bound's least member: at a root, and in a branch."""


_PRECISE_FINDING = np.array([[1.0], [0.0], [0.0], [1.0], [1.0]])
"""The points of a finding whose likelihood is one: the lines of its box, and then its two ends."""


class _Arrays(threading.local):
    """A thread's `Linearization`, and the bound that it last gave."""

    def __init__(self, program: layout.Program) -> None:
        n_states = int(program.steps["n_states"].max())
        self.bound, cells = -math.inf, np.ones_like(program.values)
        self.linearization = linear.Linearization(
            reference=np.zeros_like(program.gradient),
            slopes=np.zeros_like(program.gradient),
            likelihoods=cells,
            coefficients=cells[1:],  # Each uses only one column of a cell, so they share memory.
            fibre=np.zeros((linear.N_LINES, n_states)),
            ratios=np.zeros((n_states, n_states)),
        )


class LinearSearch(BranchAndBound):
    """Branches on the linear bound, whose error is of second order in the widths of the rows.

    A goal's numerator and denominator become the two states of `SIDE`, by way of one more finding
    that has the gamble for its likelihoods.
    """

    _workspace: Workspace
    _arrays: _Arrays

    def __init__(self, product: Factorization, deadline: Deadline) -> None:
        super().__init__(deadline)
        self._product = product
        self._gamble: CredalFactor | None = None

    def start(self) -> bool:
        """Lay out the program. False if it does not fit."""
        product = self._product
        order = targets_last(product, self._deadline)
        if order.cost > AFFORDABLE:
            return False
        if product.targets != (SIDE,):
            self._gamble = _any_gamble(product)
            product = replace(product, tables=[*product.tables, self._gamble], targets=(SIDE,))
        order = replace(order, order=[*(v for v in order.order if v != SIDE), SIDE])
        try:
            program = RatioProgram(product, order, 2 * AFFORDABLE, self._deadline)
        except TooLargeError:
            return False
        self._workspace = Workspace(program, self._deadline)
        self._arrays = _Arrays(program.template)
        return not program.cramped

    def plant(self, goal: Goal) -> None:
        """Bound a goal without branching."""
        workspace, program = self._workspace, self._workspace.program
        sides = np.array([goal.numerator, goal.denominator])
        if self._gamble is None:
            workspace.begin(np.zeros(2), program.means, layout.KEPT)
        else:
            step = program.step_of(self._gamble)
            workspace.begin(np.zeros(2), _downstream(program.template, step), layout.LIVE)
            for row, value in zip(_rows_of(program.template, step), sides.flat, strict=True):
                workspace.points(row)[:] = value * _PRECISE_FINDING
        workspace.compute()
        root = Branch(-math.inf, 0, workspace.narrowed(), workspace.focus())
        root.reference = _centres(workspace.arrays)
        for rate in _FIRST_RATES:
            if root.level < goal.aim(1e-11) and not self._deadline.passed:
                root.level = max(root.level, self._bound(goal, root, rate))
        self._plant(goal, root)

    def _renew(self, goal: Goal, tree: Tree, branch: Branch) -> list[Narrowed]:
        workspace, narrowed = self._workspace, branch.narrowed
        # A root has just been computed whole.
        if tree.size and (base := self._bases.get(workspace, narrowed)) is not None:
            workspace.begin(np.zeros(2), workspace.program.means, layout.KEPT, base, narrowed)
            branch.focus = workspace.focus()
            branch.level = max(branch.level, self._bound(goal, branch))
        return []

    def _bound(self, goal: Goal, branch: Branch, rate: float = _RATE) -> float:
        own = self._arrays
        own.linearization.reference[:] = branch.reference
        own.bound = linear.linear_bound(self._workspace.arrays, own.linearization, rate)
        branch.reference = own.linearization.reference.copy()
        return own.bound

    def _gap(self, goal: Goal, level: float) -> float:
        return min(goal.inner - level, 1.0) if level < goal.inner else 0.0

    def _blamed_place(self, workspace: Workspace) -> int:
        return -1

    def _narrow(self, aim: float) -> bool:
        own = self._arrays
        allowance = aim - own.bound + 1e-12
        return allowance < math.inf and bool(
            linear.exclude_costly(self._workspace.arrays, own.linearization, allowance)
        )

    def _slopes(self, workspace: Workspace) -> Floats:
        return -self._arrays.linearization.slopes


def _any_gamble(product: Factorization) -> CredalFactor:
    """A finding below `SIDE` and the targets, each of whose likelihoods is anywhere in [0, 1]."""
    scope = (SIDE, *product.targets)
    zeros = np.zeros([product.sizes[v] for v in scope], dtype=np.int64)
    return CredalFactor(scope, None, RowArrays.of_points(np.eye(2)[None]), zeros, zeros, _ignore)


def _ignore(*_: object) -> None:
    pass


def _rows_of(program: layout.Program, step: int) -> list[int]:
    return (program.rows[:, BLOCK] == step).nonzero()[0].tolist()


def _downstream(program: layout.Program, step: int) -> Ints:
    """The places of the values of a step, and of all that are computed from them."""
    steps, places = program.steps, []
    while steps["consumer"][step] != step:
        places.append(np.arange(steps["start"][step], steps["stop"][step]))
        step = steps["consumer"][step]
    return np.concatenate(places)


def _centres(program: layout.Program) -> Floats:
    """A reference that the kernel moves to about the middle of every row."""
    reference, findings = np.zeros_like(program.gradient), program.rows[program.rows[:, SIZE] == 1]
    lower, room = program.points[findings[:, AT]], program.points[findings[:, AT] + 1]
    reference[findings[:, SLOT]] = lower + room / 2
    return reference


def compile_linear() -> None:
    """Compile or load the kernels of the linear bound, by running them on a trivial program."""
    product, order = Factorization([], [2], (SIDE,)), Plan([SIDE], 4, causal=True)
    program = RatioProgram(product, order, 2, Deadline(math.inf)).template
    arrays = _Arrays(program).linearization
    linear.linear_bound(program, arrays, 0.0)
    linear.exclude_costly(program, arrays, 1.0)


LINEAR = Compilation(compile_linear, after=RATIOS)
