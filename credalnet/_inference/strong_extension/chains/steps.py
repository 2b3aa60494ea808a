"""Recognises a product of tables that is a hidden Markov chain, and does its exact recursions.

The targets' ancestors form one path. Findings hang from the path, and so does one more path, the
*future*, at a variable called the *junction*. In smoothing, the junction is the target itself.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from credalnet._sets.interval_geometry import _crumbs
from credalnet._types import Bools, Floats

from ...query import Deadline
from ..clock import in_time
from ..factors import Factorization
from ..rows import LOWER, ROOM, SLACK, RowArrays

RESCALE_EVERY = 4
"""A recursion divides out the scale of its messages once in so many steps."""


def least_rows(rows: RowArrays, gambles: Floats) -> Floats:
    """Each row's member of least expectation, with the shape ``(n_gambles, n_rows, n_states)``."""
    points, every = rows.points, np.arange(len(rows.points))
    chosen = points[every, ((points - points[:, :1]) @ gambles.T).argmin(axis=1).T]
    if rows.boxed.any():
        # A box gives its slack to the cheapest states first.
        boxes, order = points[rows.boxed], gambles.argsort(axis=1)
        room = boxes[:, ROOM, order]
        left = np.full(room.shape, boxes[:, SLACK, :1, None])
        left[..., 1:] -= room[..., :-1].cumsum(axis=-1)
        given = np.minimum(left, room) * (left > _crumbs(room))
        by_state = given[:, np.arange(len(order))[:, None], order.argsort(axis=1)]
        chosen[:, rows.boxed] = boxes[:, LOWER] + by_state.swapaxes(0, 1)
    return chosen


def rescaled(lines: Floats) -> Floats:
    """Each line divided by the sum of its absolute values, unless that is zero."""
    total = np.abs(lines).sum(axis=-1, keepdims=True)
    return lines / (total + (total == 0))


def _staying(n_states: int) -> RowArrays:
    return RowArrays.of_points(np.eye(n_states)[:, None])


class Finding(NamedTuple):
    """A table through which evidence bears on one variable.

    Attributes
    ----------
    table : int
        Its position in the product.
    rows : RowArrays
        One for each state of the variable.
    likelihood : ndarray of shape (n_rows, n_states)
        What each row takes the expectation of: an indicator, unless the evidence is soft.
    """

    table: int
    rows: RowArrays
    likelihood: Floats

    def extremes(self) -> Floats:
        """The rows under which the evidence is least likely, and those under which it is most."""
        every = np.arange(len(self.likelihood))
        chosen = least_rows(self.rows, np.concatenate([self.likelihood, -self.likelihood]))
        return np.array([chosen[every, every], chosen[len(every) + every, every]])


@dataclass(frozen=True)
class Step:
    """A variable of the chain, with the table that leads to it and the findings that hang from it.

    Attributes
    ----------
    table : int or None
        The position in the product of the table that `rows` come from, if they come from one.
    rows : RowArrays
        One for each state of the variable before.
    low, middle, high : ndarray of shape (n_states,)
        The findings' likelihood, up to a common factor: the least, that of their rows' centres, and
        the greatest. Each state takes its value independently of the others.
    findings : list of (int, ndarray)
        Each finding's table and its `Finding.extremes`.
    """

    table: int | None
    rows: RowArrays
    low: Floats
    middle: Floats
    high: Floats
    findings: Sequence[tuple[int, Floats]] = ()

    @classmethod
    def without_findings(cls, table: int | None, rows: RowArrays) -> Step:
        ones = np.ones(rows.centre.shape[1])
        return cls(table, rows, ones, ones, ones)

    @classmethod
    def in_place(cls, low: Floats, high: Floats) -> Step:
        """A step that keeps the state, and only weighs it."""
        return cls(None, _staying(len(low)), low, (low + high) / 2, high)

    @functools.cached_property
    def central(self) -> Floats:
        """The matrix of a member that is positive wherever any member is."""
        return self.rows.centre * self.middle


class Choice(NamedTuple):
    """A member of one step, for each of several gambles.

    Attributes
    ----------
    rows : ndarray of shape (n_gambles, n_rows, n_states)
    lowered : ndarray of bool, shape (n_gambles, n_states)
        Whether a state's likelihood is the step's `low`, and not its `high`.
    matrix : ndarray like `rows`
        The rows times the likelihood.
    """

    rows: Floats
    lowered: Bools
    matrix: Floats


def induce(steps: Sequence[Step], gambles: Floats) -> tuple[Floats, list[Choice]]:
    """Minimize gambles on the last step's variable by backward induction, which is exact on a path.

    Returns the least expectations given each state before the first step, up to a positive factor
    for each gamble, and the choices that attain them.
    """
    choices = []
    for depth, step in enumerate(reversed(steps)):
        lowered = gambles > 0
        likelihood = np.where(lowered, step.low, step.high)
        gambles = gambles * likelihood
        rows = least_rows(step.rows, gambles)
        gambles = (rows @ gambles[:, :, None])[:, :, 0]
        if depth % RESCALE_EVERY == RESCALE_EVERY - 1:
            gambles = rescaled(gambles)
        choices.append(Choice(rows, lowered, rows * likelihood[:, None]))
    return gambles, choices[::-1]


def filtered(start: Floats, choices: Sequence[Choice]) -> Floats:
    """The distribution that each gamble's choices give to the last variable, from a first one."""
    message = start[:, None]
    for depth, choice in enumerate(choices, start=1):
        message = message @ choice.matrix
        if depth % RESCALE_EVERY == 0:
            message = rescaled(message)
    return rescaled(message[:, 0])


@dataclass(frozen=True)
class Chain:
    """A product of tables, as three paths that meet at the junction.

    Attributes
    ----------
    past : list of Step
        From the root to the junction, without the junction's findings.
    stem : list of Step
        The junction's findings, and then the steps from it to the target, if there are any.
    future : list of Step
        From the junction to the end.
    """

    past: list[Step]
    stem: list[Step]
    future: list[Step]

    @functools.cached_property
    def central_prior(self) -> Floats:
        """The central member's message from the past to the junction."""
        return _forwards(self.past)

    @functools.cached_property
    def central_messages(self) -> list[Floats]:
        """Its message from the future to the junction, and then to each step's variable."""
        return _backwards(self.future)

    @property
    def reach(self) -> int:
        """The most steps between the junction and an end."""
        return max(len(self.past), len(self.future))

    def within(self, reach: int) -> tuple[Chain, Chain]:
        """Two chains that keep only the steps near the junction.

        In the first, the far steps are their central member, so it has fewer members than this
        chain. In the second they may be anything, so it has more.
        """
        fewer = more = self
        if far := self.past[:-reach]:
            prior = _forwards(far)
            fewer, more = (
                replace(self, past=[Step.without_findings(None, rows), *self.past[-reach:]])
                for rows in map(RowArrays.of_points, (prior[None, None], np.eye(len(prior))[None]))
            )
        if far := self.future[reach:]:
            message = _backwards(far)[0]
            anything = Step.in_place(np.zeros_like(message), np.ones_like(message))
            fewer = replace(fewer, future=[*self.future[:reach], Step.in_place(message, message)])
            more = replace(more, future=[*self.future[:reach], anything])
        return fewer, more


def _forwards(steps: list[Step]) -> Floats:
    message = np.ones(1)
    for step in steps:
        message = rescaled(message @ step.central)
    return message


def _backwards(steps: list[Step]) -> list[Floats]:
    messages = [np.ones(len(steps[-1].low))]
    for step in reversed(steps):
        messages.append(rescaled(step.central @ messages[-1]))
    return messages[::-1]


class _Tree:
    """The tables of a product in which no variable has two parents and no row is read twice."""

    def __init__(self, product: Factorization) -> None:
        self.tables = product.tables
        self.into = {table.child: i for i, table in enumerate(self.tables)}
        self.below: dict[int, list[int]] = defaultdict(list)
        for i, table in enumerate(self.tables):
            for parent in table.scope:
                self.below[parent].append(i)

    def path_to(self, variable: int) -> list[int] | None:
        """The tables from the root to a variable, unless one of them is missing."""
        path = []
        while variable in self.into:
            path.append(self.into[variable])
            if not self.tables[path[-1]].scope:
                return path[::-1]
            (variable,) = self.tables[path[-1]].scope
        return None

    def children(self, i: int) -> list[int]:
        """The tables that have a table's child as their parent."""
        child = self.tables[i].child
        return [] if child is None else self.below[child]

    def is_finding(self, i: int) -> bool:
        """Whether all that lies below a table is precise evidence on its child."""
        below = (self.tables[j] for j in self.children(i))
        return all(table.child is None and table.rows.counts.max() == 1 for table in below)

    def branches(self, i: int) -> list[int]:
        """The tables just below a table that are more than findings."""
        return [j for j in self.children(i) if not self.is_finding(j)]

    def finding(self, i: int) -> Finding:
        rows, state_at = self.tables[i].rows, self.tables[i].state_at
        if state_at is not None:
            return Finding(i, rows, np.eye(rows.centre.shape[1])[state_at])
        likelihood = np.ones_like(rows.centre)
        for table in (self.tables[j] for j in self.children(i)):
            likelihood = likelihood * table.rows.centre[table.row_at, table.state_at]
        return Finding(i, rows, likelihood)

    def step(self, i: int, onward: set[int]) -> Step:
        """The step of a table. Of the tables below it, those that are not `onward` are findings."""
        rows = self.tables[i].rows
        likelihoods, findings = np.ones((3, rows.centre.shape[1])), []
        for finding in (self.finding(j) for j in self.children(i) if j not in onward):
            least, most = extremes = finding.extremes()
            findings.append((finding.table, extremes))
            likelihoods *= np.sum(
                np.array([least, finding.rows.centre, most]) * finding.likelihood, 2
            )
            likelihoods /= likelihoods.max() or 1.0
        low, middle, high = likelihoods
        return Step(i, rows, low, middle, high, findings)


def chain_of(product: Factorization, deadline: Deadline) -> Chain | None:
    """A connected product as a chain, if it is one and has a future."""
    if len(product.targets) != 1 or any(len(table.scope) > 1 for table in product.tables):
        return None
    tree = _Tree(product)
    path = tree.path_to(product.targets[0]) or []
    onward = set(path)
    forks = [(at, j) for at, i in enumerate(path) for j in tree.branches(i) if j not in onward]
    if len(forks) != 1:
        return None
    junction, *future = forks[0]
    while len(branches := tree.branches(future[-1])) == 1:
        future += branches
    if branches:
        return None
    for table in in_time(product.tables, deadline):
        if table.row_at.ravel().tolist() != list(range(len(table.rows.counts))):
            return None
    onward.update(future)
    steps = [tree.step(i, onward) for i in in_time(path + future, deadline)]
    here = steps[junction]
    findings = replace(here, table=None, rows=_staying(len(here.low)))
    return Chain(
        [*steps[:junction], Step.without_findings(here.table, here.rows)],
        [findings, *steps[junction + 1 : len(path)]],
        steps[len(path) :],
    )
