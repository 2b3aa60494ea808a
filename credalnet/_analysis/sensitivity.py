"""Which table or row makes a posterior interval wide."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._decisions.clock import Clock
from credalnet._inference.bounds import Bounds
from credalnet._inference.tasks import Infimum
from credalnet._network import CredalNetwork
from credalnet._network.sharing import is_precise
from credalnet._sets import CredalSet, Intervals, Precise
from credalnet._types import Assignment

from .batch import in_time
from .events import EventQuery, Group, row_name, with_free_rows, with_rows
from .relevance import unknown_tables
from .tables import two_levels

_ROUNDING = 1e-14
"""An interval narrower than this share of its size is a point, and has no width to explain."""

_GLANCE = 0.05
"""The seconds of a first attempt at a pinched network."""


class _Part(NamedTuple):
    """Some rows of one table, and whether they can make any difference."""

    group: Group
    rows: tuple[int, ...]
    matters: bool


def sensitivity(
    network: CredalNetwork,
    event: Assignment,
    evidence: Assignment | None = None,
    *,
    by: str = "table",
    solver: str = "auto",
    time_limit: float | None = None,
    tolerance: float | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Find which tables or rows make an event's interval wide, and so where to learn more.

    To pinch a row is to fix it at its centre. That is the midpoint for two states; for intervals,
    the point at the same share of each one; and otherwise the mean of the vertices. A shared table
    is pinched for all the variables that share it.

    Parameters
    ----------
    network : CredalNetwork
        The model.
    event, evidence
        As in `probability`.
    by : {"table", "row"}, default="table"
        What is pinched at a time. A noisy table's rows are its parameters. Under the global IDM
        ``"row"`` describes the local IDM, with a warning.
    time_limit : float, default=30
        Seconds in all.
    solver, tolerance, n_jobs, progress
        As in `posterior`.

    Returns
    -------
    pandas.DataFrame
        Indexed by variable, or by ``(variable, row)``, with the largest ``reduction`` first.

        ``pinched_lower``, ``pinched_upper``
            The bounds when this one is pinched, and all the others vary.
        ``reduction``
            The share of the width that pinching removes. Where the bounds are not exact, it is
            estimated from the values that members attain.
        ``alone_lower``, ``alone_upper``
            The bounds when only this one varies, and all the others are pinched.
        ``pinched_exact``, ``alone_exact``, ``exact``
            Whether those bounds are exact, and not merely outer, and whether the whole line is.
        ``gap``
            The most by which one of the line's bounds can differ from the true one. It is 1 if
            the time ran out before the line was reached.

        Its ``attrs`` hold the network's own ``lower`` and ``upper``, and as ``centre`` the
        probability when everything is pinched.

    References
    ----------
    Ferson and Tucker (2006), "Sensitivity analysis using probability bounding", Reliability
    Engineering and System Safety 91.

    Examples
    --------
    >>> from credalnet import DAG
    >>> net = CredalNetwork(DAG([("Rain", "Wet")], states={"Rain": 2, "Wet": 2}), {
    ...     "Rain": Intervals([0.6, 0.1], [0.9, 0.4]),
    ...     "Wet": {0: [1, 0], 1: Intervals([0.1, 0.8], [0.2, 0.9])},
    ... })
    >>> sensitivity(net, {"Wet": 1}).reduction.round(2).to_dict()
    {'Rain': 0.91, 'Wet': 0.09}
    """
    if by not in ("table", "row"):
        raise ValueError(f"by must be 'table' or 'row'; got {by!r}.")
    options = {"time_limit": time_limit, "tolerance": tolerance, "n_jobs": n_jobs}
    asked = EventQuery.of(network, event, evidence, solver, **options)
    clock = Clock(asked.query.time_limit)
    if by == "row":
        network = with_free_rows(network, "sensitivity by row")
    parts = _parts(network, asked, by)
    centres = {node: [centre(row) for _, row in network._parameters(node)] for node in network.dag}
    central = network._with_parameters(centres)
    middle = asked.bounds_within(central, clock, 0.1)
    gap = asked.query.tolerance
    closer = replace(asked, query=replace(asked.query, tolerance=gap / 4))
    whole = closer.bounds_within(network, clock, 0.2)
    # A pinched network's members are the network's own, unless a prior tied the pinched table.
    around = whole
    if network.kind == "global-idm":
        around = Bounds(Infimum(0.0, 1.0), Infimum(-1.0, 0.0), whole.solver)

    def bound(job: tuple[_Part, bool], seconds: float) -> Bounds:
        """The bounds with one part pinched, or with all the others pinched."""
        (group, rows, _), pinched = job
        if not seconds:
            return around
        own = [row for _, row in network._parameters(group[0])]
        if pinched:
            changed = with_rows(network, group, {at: centres[group[0]][at] for at in rows})
        elif by == "row":
            changed = with_rows(central, group, {at: own[at] for at in rows})
        else:
            changed = network._with_parameters({v: centres[v] for v in centres if v not in group})
        # Most tables hardly matter, so a glance finds members near the network's own bounds.
        if gap and pinched and around is whole and seconds > _GLANCE:
            found = asked.bounds(changed, _GLANCE)._inside(around, gap)
            if found.status != "open":
                return found
            seconds -= _GLANCE
        return asked.bounds(changed, seconds)._inside(around, gap)

    varying = list(dict.fromkeys(part for part in parts.values() if part.matters))
    jobs = [(part, pinched) for pinched in (False, True) for part in varying]
    rest = replace(asked.query, time_limit=clock.remaining)
    results = in_time(
        bound, jobs, lambda one: one.status == "open", lambda _: around, rest, progress
    )
    found = dict(zip(jobs, results, strict=True))

    lines = []
    for part in parts.values():
        pinched, alone = found.get((part, True), whole), found.get((part, False), middle)
        skipped = part.matters and around in (pinched, alone)
        lines.append(_line(whole, pinched, alone, reached=not skipped))
    names = list(parts)
    index = (
        two_levels(names, "variable", "row")
        if by == "row"
        else pd.Index(names, name="variable", tupleize_cols=False)
    )
    table = pd.DataFrame(lines, index).sort_values("reduction", ascending=False, kind="stable")
    # A likelihood in intervals leaves some width even when every table is pinched.
    midpoint = (middle.inner_lower + middle.inner_upper) / 2
    table.attrs = {"lower": whole.lower, "upper": whole.upper, "centre": midpoint}
    return table


def _parts(network: CredalNetwork, asked: EventQuery, by: str) -> dict[Any, _Part]:
    """What each line of the result is about, by the line's name."""
    parts: dict[Any, _Part] = {}
    for group, relevant in unknown_tables(network, asked.query).items():
        for node in group:
            named = network._parameters(node)
            if by == "table":
                varies = not network._is_precise(node)
                parts[node] = _Part(group, tuple(range(len(named))), relevant and varies)
                continue
            for at, (name, row) in enumerate(named):
                matters = relevant and not is_precise([row])
                parts[node, row_name(network, node, name)] = _Part(group, (at,), matters)
    return parts


def _line(whole: Bounds, pinched: Bounds, alone: Bounds, *, reached: bool) -> dict[str, Any]:
    """One line of the result. If the time ran out before it, it has bounds that hold anyway."""
    return {
        "pinched_lower": pinched.lower,
        "pinched_upper": pinched.upper,
        "reduction": _reduction(whole, pinched),
        "alone_lower": alone.lower,
        "alone_upper": alone.upper,
        "pinched_exact": reached and pinched.exact,
        "alone_exact": reached and alone.exact,
        "exact": reached and pinched.exact and alone.exact and whole.exact,
        "gap": min(max(pinched.gap, alone.gap), 1.0) if reached else 1.0,
    }


def _reduction(whole: Bounds, pinched: Bounds) -> float:
    """The share of the attained width that goes, or of the certified one if none is attained."""
    widths = [one.inner_upper - one.inner_lower for one in (whole, pinched)]
    if np.isnan(widths).any():
        widths = [one.upper - one.lower for one in (whole, pinched)]
    before, after = widths
    if before <= _ROUNDING * whole.upper:
        return 0.0
    return float(np.clip(1 - after / before, 0, 1))


def centre(row: CredalSet) -> CredalSet:
    """The precise row at the centre of a set."""
    widths = row.upper - row.lower
    if not widths.any():
        return row
    if row.n_states == 2:
        return Precise(row.lower + widths / 2)
    if not isinstance(row, Intervals):
        return Precise(row.vertices().mean(axis=0))
    if widths.sum() < 1e-6:  # The share below would be lost in the rounding of the sum.
        unit = np.eye(row.n_states)
        return Precise(row.minimizer(np.r_[unit, -unit]).mean(axis=0))
    return Precise(row.lower + widths * (1 - row.lower.sum()) / widths.sum())
