"""Finds, in a few passes, about the highest level that an induction proves."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from credalnet._types import Floats

from ..goal import Goal, probability_of
from .passes import UNDERFLOW, Induction

USUAL_PASSES = 4
"""About how many passes a goal takes, unless it is a prediction."""

_MOST_PROBES, _CLOSE_ENOUGH = 8, 0.02
"""A search tries so many levels, or stops once only this share of the gap is left to gain."""

_ROUNDING = 1e-13
"""What each step may move a level by."""


class _Probe(NamedTuple):
    """A pass for the gamble whose sum is zero in a member that has the given `odds`."""

    position: float  # from 0 at the goal's outer bound to 1 at its inner one
    odds: Floats  # a numerator and a denominator
    least: Fraction


def raise_outer_bound(goal: Goal, induction: Induction) -> None:
    """Certify what an induction can prove of a goal."""
    if induction.predicts:
        _predict(goal, induction)
    else:
        _condition(goal, induction)


def _predict(goal: Goal, induction: Induction) -> None:
    """With no findings one pass is enough. Bounding the rarer side keeps its precision."""
    rounding = _ROUNDING * induction.n_steps
    if goal.inner < 0 or goal.member is None:
        above = float(induction.least(goal.numerator))
        _certify(goal, induction, above, 1 - above + rounding)
    else:
        below = -float(induction.least(-goal.denominator))
        _certify(goal, induction, 1 - below - rounding, below)


def _condition(goal: Goal, induction: Induction) -> None:
    """Look for the level at which the least sum changes its sign.

    Each member's sum is linear in the position. So wherever the chord between two probes is not
    negative, no member is. And since the least sum is concave, the line through two probes on the
    same side of its zero passes zero too late, which tells how much is left to gain.
    """
    ends = np.array([[probability_of(x), probability_of(-x)] for x in (goal.outer, goal.inner)])

    def probe(position: float) -> _Probe:
        odds = (1 - position) * ends[0] + position * ends[1]
        gamble = odds[1] * goal.numerator - odds[0] * goal.denominator
        return _Probe(position, odds, induction.least(gamble))

    if (low := probe(0.0)).least <= 0:
        return
    if (high := probe(1.0)).least >= 0:
        _certify(goal, induction, *high.odds)
        return
    hoped = 1.0
    for n_left in reversed(range(_MOST_PROBES - 1)):
        share = low.least / (low.least - high.least)
        _certify(goal, induction, *(float(1 - share) * low.odds + float(share) * high.odds))
        proved = float(_zero(low, high))
        if goal.settled or not n_left or hoped - proved <= _CLOSE_ENOUGH * (1 - proved):
            return
        new = probe((proved + hoped) / 2)
        if new.least >= 0:
            earlier, later = low, (low := new)
        else:
            earlier, later, high, hoped = new, high, new, new.position
        if earlier.least > later.least and (zero := _zero(earlier, later)) < hoped:
            hoped = float(zero)


def _zero(first: _Probe, second: _Probe) -> Fraction:
    """The position at which the line through two probes is zero."""
    share = first.least / (first.least - second.least)
    return (1 - share) * Fraction(first.position) + share * Fraction(second.position)


def _certify(goal: Goal, induction: Induction, above: float, below: float) -> None:
    if above > UNDERFLOW:
        level = math.log(above) - math.log(below + UNDERFLOW)
        goal.certify(level - _ROUNDING * induction.n_steps)
