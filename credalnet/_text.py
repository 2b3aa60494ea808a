"""Pieces of messages."""

from collections.abc import Iterable


def listed(items: Iterable[object], limit: int = 8) -> str:
    """Join the items' reprs with commas, abridging a long list."""
    items = list(items)
    shown = ", ".join(map(repr, items[:limit]))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"
