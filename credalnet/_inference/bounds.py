"""What the queries give to users."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from credalnet._display import TextTable, joined, status
from credalnet._network import Member
from credalnet._types import Floats, State, Variable

from .tasks import EXACT_GAP, TOLERANCE, Infimum

COLUMNS = ("lower", "upper", "inner_lower", "inner_upper", "exact")

_STATUSES = ("exact", "tolerance", "open")

_WIDE = 0.01
"""A gap of more than this share of the bounds' size earns some advice."""


def remark(bounds: Collection[Bounds], options: str = "time_limit, n_jobs=-1") -> str:
    """Why a search stopped short, and what to try if that matters, as sentences to append."""
    gap = max(one.gap for one in bounds)
    still_open = [one for one in bounds if one.status == "open"]
    if any(one.gap > _WIDE * max(abs(one.lower), abs(one.upper)) for one in still_open):
        return (
            f". The gap is {gap:.2g}: try a longer {options}, or a model with fewer imprecise "
            "rows, such as one whose zeros stay zeros."
        )
    if not still_open and not all(one.exact for one in bounds):
        return f". Stopped at the tolerance, with a gap of {gap:.2g}."
    return ""


def as_frame(bounds: Sequence[Bounds], index: pd.Index) -> pd.DataFrame:
    """One row for each of some bounds."""
    return pd.DataFrame({name: [getattr(one, name) for one in bounds] for name in COLUMNS}, index)


def as_columns(least: Floats, least_negated: Floats) -> Floats:
    """The `COLUMNS` of many probabilities, from infima whose last axis is outer and inner."""
    outer, inner = np.moveaxis(np.array([least, least_negated]), -1, 0)
    exact = (inner - outer <= EXACT_GAP * np.abs(outer)).all(axis=0)
    return np.stack([outer[0], 0.0 - outer[1], inner[0], 0.0 - inner[1], exact], axis=-1)


def _inner(infimum: Infimum) -> float:
    return float(infimum.inner if infimum.estimate is None else infimum.estimate)


def _witness(infimum: Infimum, solver: str) -> Member:
    if infimum.witness is None:
        raise ValueError(f"The solver {solver!r} gave no witness for this bound.")
    return infimum.witness()


class Bounds:
    """The lower and upper value of one probability or expectation.

    Attributes
    ----------
    lower, upper : float
        Certified: every member of the network lies between them.
    inner_lower, inner_upper : float
        Attained by members. NaN if the network was too wide, or the time too short, to evaluate
        any.
    exact : bool
        Whether the inner and outer bounds agree, to seven significant digits.
    gap : float
        The most by which `lower` or `upper` can differ from the true bound.
    status : {"exact", "tolerance", "open"}
        Whether the gap closed, came within the tolerance that was asked for, or neither.
    solver : str
    """

    def __init__(
        self, least: Infimum, least_negated: Infimum, solver: str, tolerance: float = 0.0
    ) -> None:
        self._least, self._least_negated = least, least_negated
        self.lower, self.inner_lower = float(least.outer), _inner(least)
        self.upper = 0.0 - float(least_negated.outer)
        self.inner_upper = 0.0 - _inner(least_negated)
        self.exact = least.exact and least_negated.exact
        self.gap = float(max(0.0, *(one.inner - one.outer for one in (least, least_negated))))
        within = least.settles(None, tolerance) and least_negated.settles(None, tolerance)
        self.status = "exact" if self.exact else "tolerance" if within else "open"
        self.solver = solver

    def _inside(self, wider: Bounds, tolerance: float) -> Bounds:
        """The same bounds, no looser than those of a network that has all of these members."""
        pairs = (self._least, wider._least), (self._least_negated, wider._least_negated)
        least, negated = (
            replace(own, outer=min(max(own.outer, other.outer), own.inner)) for own, other in pairs
        )
        return Bounds(least, negated, self.solver, tolerance)

    def lower_witness(self) -> Member:
        """Build the proof that the lower bound cannot be higher.

        Returns
        -------
        Member
            The Bayesian network that attains `inner_lower`.
        """
        return _witness(self._least, self.solver)

    def upper_witness(self) -> Member:
        """Build the proof that the upper bound cannot be lower.

        Returns
        -------
        Member
            The Bayesian network that attains `inner_upper`.
        """
        return _witness(self._least_negated, self.solver)

    def __repr__(self) -> str:
        inner = f"outer; inner [{self.inner_lower:.6g}, {self.inner_upper:.6g}]"
        trust = status(self.exact, self.solver, inner)
        return f"[{self.lower:.6g}, {self.upper:.6g}] ({trust}){remark([self])}"

    def _repr_html_(self) -> str:
        names = ["lower", "upper"] + ([] if self.exact else ["inner_lower", "inner_upper"])
        row = [f"{getattr(self, name):.6g}" for name in names]
        return TextTable(
            f"Bounds ({status(self.exact, self.solver)}){remark([self])}", names, [row], 1
        ).html()


class Posterior:
    """The bounds of each state of a target, or of each joint state of several.

    ``result[state]`` gives one state's `Bounds`, with its witnesses. Iteration gives the states.

    Attributes
    ----------
    targets : tuple
    lower, upper, inner_lower, inner_upper : pandas.Series
        Indexed by state, or by tuple of states. See `Bounds`.
    exact : bool
        Whether all the bounds are exact.
    gap, status
        Those of the state that is furthest from exact. See `Bounds`.
    solver : str
    """

    def __init__(
        self, targets: tuple[Variable, ...], states: Sequence[Any], bounds: Sequence[Bounds]
    ) -> None:
        self.targets = targets
        self._bounds = dict(zip(states, bounds, strict=True))
        self.exact = all(one.exact for one in bounds)
        self.gap = max(one.gap for one in bounds)
        self.status = max((one.status for one in bounds), key=_STATUSES.index)
        self.solver = bounds[0].solver

    def _series(self, name: str) -> pd.Series:
        states = list(self._bounds)
        if len(self.targets) == 1:
            index = pd.Index(states, name=self.targets[0], tupleize_cols=False)
        else:
            index = pd.MultiIndex.from_tuples(states, names=self.targets)
        return pd.Series([getattr(one, name) for one in self._bounds.values()], index, name=name)

    @property
    def lower(self) -> pd.Series:
        return self._series("lower")

    @property
    def upper(self) -> pd.Series:
        return self._series("upper")

    @property
    def inner_lower(self) -> pd.Series:
        return self._series("inner_lower")

    @property
    def inner_upper(self) -> pd.Series:
        return self._series("inner_upper")

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the bounds.

        Returns
        -------
        pandas.DataFrame
            One row for each state, with the inner bounds too unless the result is exact.
        """
        names = ["lower", "upper"] + ([] if self.exact else ["inner_lower", "inner_upper"])
        return pd.concat([self._series(name) for name in names], axis=1)

    def __iter__(self) -> Iterator[State]:
        return iter(self._bounds)

    def __getitem__(self, state: State) -> Bounds:
        return self._bounds[state]

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()

    def _table(self) -> TextTable:
        shown = self.to_frame()
        trust = status(self.exact, self.solver, "not exact: lower and upper are outer bounds")
        rows = (
            [joined(state if len(self.targets) > 1 else [state]), *(f"{x:.6g}" for x in values)]
            for state, values in zip(self._bounds, shown.to_numpy(), strict=True)
        )
        return TextTable.of(
            f"Posterior ({trust}){remark(self._bounds.values())}",
            [joined(self.targets), *shown],
            rows,
            len(shown),
        )


class Dominance:
    """Whether a is more probable than b in every member.

    Attributes
    ----------
    ratio : float
        A certified lower bound of ``inf P(a, e) / P(b, e)``.
    inner_ratio : float
        A ratio that a member attains, or approaches in the limit.
    log_ratio : float
        The logarithm of `ratio`, which does not overflow.
    dominates : bool
        Whether the infimum is proved to be above 1. A tie does not dominate.
    exact : bool
        Whether `ratio` and `inner_ratio` have met.
    solver : str
    """

    def __init__(self, log_ratio: Infimum, solver: str) -> None:
        self._infimum = log_ratio
        self.log_ratio = float(log_ratio.outer)
        self.ratio, self.inner_ratio = _exp(log_ratio.outer), _exp(_inner(log_ratio))
        self.dominates = self.log_ratio > TOLERANCE
        self.exact = log_ratio.exact
        self.solver = solver

    def witness(self) -> Member:
        """Build the proof that the least ratio cannot be higher.

        Returns
        -------
        Member
            The member that attains `inner_ratio`. Under the global IDM its ``t`` is the prior.
        """
        return _witness(self._infimum, self.solver)

    def __bool__(self) -> bool:
        return self.dominates

    def __repr__(self) -> str:
        if self.dominates:
            verdict = "dominates"
        else:
            verdict = "does not dominate" if self._infimum.inner <= TOLERANCE else "undecided"
        inner = "" if self.exact else f" to {self.inner_ratio:.6g}"
        trust = status(self.exact, self.solver, "not exact")
        return f"{verdict}: least ratio {self.ratio:.6g}{inner} ({trust})"


def _exp(value: float) -> float:
    return math.exp(value) if value < 709 else math.inf
