"""Outer bounds from the least and the greatest value of every entry of the tables.

They need only ordinary variable elimination, so they serve where no causal plan fits. They lose
about the sum of the rows' widths, divided by the probability of the evidence if rows have zeros.
"""

from __future__ import annotations

import math

import numpy as np

from .factors import CredalFactor, Factorization
from .goal import Goal
from .member_evaluator import MemberEvaluator
from .rows import LOWER, ROOM, SLACK

_LEAST_SHARE = 0.05
"""If the lower bounds account for less of the probability than this, they are not worth a pass."""

_ROUNDING = 1e-14
"""What each table may move a level by."""


def may_help(product: Factorization, goals: list[Goal]) -> bool:
    """Whether some goal's gap is wider than the least that `bound_by_entries` could leave."""
    loss = -_log_share(product)
    return loss < -math.log(_LEAST_SHARE) and any(loss < g.inner - g.outer for g in goals)


def bound_by_entries(product: Factorization, evaluator: MemberEvaluator, goals: list[Goal]) -> None:
    """Raise the goals' outer bounds, unless the probabilities underflow.

    A numerator is at least what the lower bounds give it. A denominator is at most what the upper
    bounds give it. It is also at most what the unknown variables' lower bounds give it, with the
    findings' upper ones, plus all the probability that those lower bounds leave out.
    """
    lower = [table.rows.boxes[:, LOWER] for table in product.tables]
    upper = [table.rows.boxes[:, LOWER] + table.rows.boxes[:, ROOM] for table in product.tables]
    pairs = zip(product.tables, lower, upper, strict=True)
    mixed = [high if table.child is None else low for table, low, high in pairs]
    if (least := evaluator.joint(lower)) is None:
        return
    has_findings = any(table.child is None for table in product.tables)
    for tables, log_left_out in ((mixed, _log_left_out(product)), (upper, -math.inf)):
        most = evaluator.joint(tables) if has_findings or tables is upper else least
        if most is None:
            continue
        for goal in goals:
            above = least.log_sum(goal.numerator)
            below = np.logaddexp(most.log_sum(goal.denominator), log_left_out)
            if above > -math.inf:
                margin = _ROUNDING * (len(product.tables) + abs(most.log_scale))
                goal.certify(above - float(below) - margin)


def _log_share(product: Factorization) -> float:
    """The logarithm of a share of every member that the unknown variables' lower bounds hold."""
    slacks = [t.rows.boxes[:, SLACK, 0].max() for t in product.tables if t.child is not None]
    return sum(math.log1p(-slack) if slack < 1 else -math.inf for slack in slacks)


def _log_left_out(product: Factorization) -> float:
    """The logarithm of the most that the rest of a member adds to the product's sum."""
    children = {table.child for table in product.tables}
    free = {*product.targets, *(v for t in product.tables for v in t.scope)} - children
    factors = [-math.expm1(_log_share(product)), *(product.sizes[v] for v in free)]
    factors += [_likeliest(table) for table in product.tables if table.child is None]
    with np.errstate(divide="ignore"):
        return float(np.log(factors).sum())


def _likeliest(finding: CredalFactor) -> float:
    boxes = finding.rows.boxes[finding.row_at, :, finding.state_at]
    return float((boxes[..., LOWER] + boxes[..., ROOM]).max())
