"""Checks on the numbers that define a credal set."""

from numbers import Real
from typing import Any

import numpy as np

from credalnet._types import Floats, State

ROUNDING = 2e-5
"""Input that misses consistency by no more than this is taken to be rounded, and is repaired."""

NOISE = 1e-14
"""A difference of probabilities below this is floating-point error."""


def numbers(given: Any, what: str, ndim: int = 1) -> Floats:
    """A read-only array of finite numbers with `ndim` axes, the last of them not empty."""
    try:
        array = np.array(given, dtype=float)
    except (TypeError, ValueError):
        array = None
    if array is None or array.ndim != ndim or not array.shape[-1]:
        form = "a list of numbers" if ndim == 1 else "a list of equally long lists of numbers"
        raise ValueError(f"{what} must be {form}; got {given!r:.200}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{what} must be finite; got {shown(array)}.")
    return frozen(array)


def distribution(given: Any, what: str) -> Floats:
    """Probabilities that sum to one, rescaled if they were rounded."""
    p = numbers(given, what)
    total = p.sum()
    if (least := p.min()) < -NOISE:
        raise ValueError(f"{what} must not be negative; got {shown(p)}.")
    if abs(total - 1) > ROUNDING:
        raise ValueError(f"{what} must sum to one; the sum of {shown(p)} is {total:.8g}.")
    return p if least >= 0 and abs(total - 1) <= NOISE else frozen(p.clip(0) / total)


def share(given: Any, what: str) -> float:
    """A number between 0 and 1."""
    if not isinstance(given, Real) or not 0 <= float(given) <= 1:
        raise ValueError(f"{what} must be a number between 0 and 1; got {given!r}.")
    return float(given)


def split_names(given: Any) -> tuple[tuple[State, ...] | None, Any]:
    """The keys and values of a mapping. Anything else is returned with no names."""
    if not hasattr(given, "items"):
        return None, given
    named = dict(given.items())
    return tuple(named), list(named.values())


def frozen(array: Floats) -> Floats:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def shown(array: Floats) -> str:
    """An array as a short list, for a message or a repr."""
    if array.ndim > 1:
        parts = [shown(row) for row in array[:6]]
    else:
        parts = [f"{x:.6g}" for x in array[:12]]
    return f"[{', '.join(parts)}{', ...' if len(parts) < len(array) else ''}]"
