"""Pictures of credal sets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Polygon

from credalnet._learning.prior import checked_strength
from credalnet._sets import CredalSet

from ._style import GREY, PALE, axes, colours, plain

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])


def simplex(
    sets: CredalSet | Sequence[CredalSet] | Mapping[Any, CredalSet],
    states: Sequence[Any] = (0, 1, 2),
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw credal sets over three states inside the triangle of all distributions.

    Each corner makes one state certain. The dotted lines part the regions in which each state is
    the most probable.

    Parameters
    ----------
    sets : CredalSet, list or mapping
        A mapping's keys go in the legend.
    states : three names
    """
    named = isinstance(sets, Mapping)
    listed = [sets] if isinstance(sets, CredalSet) else sets
    items = list(listed.items() if isinstance(listed, Mapping) else enumerate(listed))
    if {len(states), *(each.n_states for _, each in items)} != {3}:
        raise ValueError("The simplex needs three state names, and sets over three states.")
    ax = axes(ax, (5.2, 4))
    ax.add_patch(Polygon(_CORNERS, facecolor="none", edgecolor=GREY))
    for corner, state, shift in zip(_CORNERS, states, (-14, -14, 6), strict=True):
        ax.annotate(plain(state), corner, (0, shift), textcoords="offset points", ha="center")
        ray = np.array([_CORNERS.mean(axis=0), (_CORNERS.sum(axis=0) - corner) / 2])
        ax.plot(*ray.T, ":", color=GREY, linewidth=0.8)
    handles = []
    for (_, each), colour in zip(items, colours(), strict=False):
        points = each.vertices() @ _CORNERS
        around = points - points.mean(axis=0)
        points = points[np.argsort(np.arctan2(around[:, 1], around[:, 0]))]
        handles.append(
            ax.add_patch(Polygon(points, facecolor=to_rgba(colour, 0.3), edgecolor=colour))
        )
        ax.plot(*points.T, "o", color=colour, markersize=3 if len(points) > 1 else 6)
    if named:
        ax.legend(
            handles,
            [plain(name) for name, _ in items],
            frameon=False,
            loc="upper left",
            bbox_to_anchor=(0.7, 1),
        )
    ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.1, 0.96))
    ax.set_axis_off()
    return ax


def shrinking_intervals(
    observations: Iterable[Any],
    state: Any,
    *,
    s: float | Sequence[float] = 1.0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the IDM's interval for one state's probability as observations arrive.

    Parameters
    ----------
    observations : iterable
        States in the order in which they were seen. Gaps are skipped.
    s : float or list of float, default=1.0
        One band is drawn for each value.
    """
    seen = pd.Series(list(observations), dtype=object).dropna()
    hits = np.cumsum([0, *(value == state for value in seen)])
    total = np.arange(len(hits))
    ax, handles = axes(ax), []
    strengths = sorted(checked_strength(value)[0] for value in np.atleast_1d(s))
    for rank, (value, colour) in enumerate(zip(strengths, colours(), strict=False)):
        with np.errstate(invalid="ignore"):
            band = hits / (total + value), (hits + value) / (total + value)
        style = {
            "facecolor": 0.6 + 0.4 * np.array(to_rgba(colour)),
            "edgecolor": colour,
            "label": f"s = {value:g}",
        }
        ax.fill_between(total, *band, zorder=1.5 - rank / len(strengths), **style)
        handles.append(Patch(**style))
    (line,) = ax.plot(
        total[1:], hits[1:] / total[1:], color="black", linewidth=1, label="frequency"
    )
    ax.legend(handles=[*handles, line], frameon=False)
    ax.grid(axis="y", color=PALE)
    ax.set(xlabel="observations", ylabel=f"P({plain(state)})", ylim=(0, 1), axisbelow=True)
    ax.margins(x=0)
    return ax
