"""The decision criteria, from lower expectations of losses.

Each criterion gives one verdict for each action: True if it is proved to be kept, False if it is
proved to be rejected, and None if the time ran out. Where losses are intervals, an action is given
its lowest losses and its rivals their highest.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog

from credalnet._inference.tasks import EXACT_GAP, TOLERANCE, Infimum
from credalnet._learning.network import normalized
from credalnet._types import Floats

from .risks import Risks

Verdicts = list[bool | None]

MAX_COLUMNS = 500


def maximality(risks: Risks) -> Verdicts:
    """Keep an action unless one other has a smaller expected loss in every member."""
    best_first = np.argsort(
        risks.high.sum(axis=1) if risks.central is None else risks.high @ risks.central
    ).tolist()

    def verdict(action: int) -> bool | None:
        kept: bool | None = True
        for rival in best_first:
            if rival != action:
                beaten, _ = risks.is_positive(risks.excess(action, rival))
                if beaten:
                    return False
                kept = None if beaten is None else kept
        return kept

    return [verdict(action) for action in range(len(best_first))]


def e_admissibility(risks: Risks) -> Verdicts:
    """Keep an action if it is best under some mixture of the members' posteriors."""
    screened = maximality(risks)
    left = [action for action, kept in enumerate(screened) if kept is not False]
    if len(left) <= 2:
        return screened
    if risks.central is None:
        return [None if action in left else False for action in range(len(screened))]
    for action in left:
        excesses = [risks.excess(action, rival) for rival in left if rival != action]
        screened[action] = _e_admissible(risks, np.array(excesses))
    return screened


def _e_admissible(risks: Risks, excesses: Floats) -> bool | None:
    """Column generation, with members as columns.

    By the minimax theorem, either a mixture of members makes the action best or a mixture of
    rivals beats it in every member. The linear program finds the mixture of rivals that does
    best against the members met so far. A solver then proves that it beats the action in all of
    them, or returns a member in which it does not.
    """
    for _ in range(MAX_COLUMNS):
        # Scaling a rival or a member changes no sign, and keeps a huge loss from hiding the rest.
        stakes = np.abs(excesses) @ risks.known
        by_rival = 1 / np.where(stakes[:, :1] > 0, stakes[:, :1], 1.0)
        by_member = (stakes * by_rival).min(axis=0, where=stakes > 0, initial=np.inf)
        margin, weights = _best_mixture(excesses @ risks.known * by_rival / by_member)
        if margin <= EXACT_GAP:
            return True
        beaten, witness = risks.is_positive(weights @ (excesses * by_rival))
        if beaten:
            return False
        if witness is None or not risks.meet(witness()):
            break
    return None


def _best_mixture(gains: Floats) -> tuple[float, Floats]:
    """The weights on the rows that maximise the least column sum, and that sum."""
    n_rows, n_columns = gains.shape
    result = linprog(
        np.r_[np.zeros(n_rows), -1.0],
        A_ub=np.c_[-np.clip(gains.T, -1e12, 1e12), np.ones(n_columns)],
        b_ub=np.zeros(n_columns),
        A_eq=np.r_[np.ones(n_rows), 0.0][None],
        b_eq=[1.0],
        bounds=[(0, None)] * n_rows + [(None, None)],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not result.success:
        return np.inf, np.full(n_rows, 1 / n_rows)
    return -result.fun, normalized(np.maximum(result.x[:-1], 0.0))


def interval_dominance(risks: Risks) -> Verdicts:
    """Keep an action unless its least expected loss is above another's greatest."""
    infima, n = risks.least(np.r_[risks.low, -risks.high]), len(risks.low)
    return _not_above(infima[:n], _negated(infima[n:]))


def gamma_maximin(risks: Risks) -> Verdicts:
    """Keep the actions whose greatest expected loss is least."""
    worst = _negated(risks.least(-risks.high))
    return _not_above(worst, worst)


def gamma_maximax(risks: Risks) -> Verdicts:
    """Keep the actions whose least expected loss is least."""
    best = risks.least(risks.low)
    return _not_above(best, best)


def _negated(enclosures: list[Infimum]) -> list[Infimum]:
    return [Infimum(-one.inner, -one.outer, unit=one.unit) for one in enclosures]


def _not_above(values: list[Infimum], rivals: list[Infimum]) -> Verdicts:
    """For each enclosed value, whether it is at most the rival value of every other action."""

    def compare(value: Infimum, rival: Infimum) -> bool | None:
        size, rounding = max(abs(value.outer), abs(rival.inner)), max(value.unit, rival.unit)
        tie = TOLERANCE * size + EXACT_GAP * rounding
        if value.outer > rival.inner + tie:
            return False
        settled = value.inner <= rival.outer + tie or (value.exact and rival.exact)
        return True if settled else None

    verdicts: Verdicts = []
    for action, value in enumerate(values):
        found = {compare(value, rival) for at, rival in enumerate(rivals) if at != action}
        verdicts.append(False if False in found else None if None in found else True)
    return verdicts


CRITERIA: dict[str, Callable[[Risks], Verdicts]] = {
    "maximality": maximality,
    "e-admissibility": e_admissibility,
    "interval-dominance": interval_dominance,
    "gamma-maximin": gamma_maximin,
    "gamma-maximax": gamma_maximax,
}
