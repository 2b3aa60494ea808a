"""Names of variables and states in JSON, with their types.

Strings, integers, finite floats, booleans and None stand for themselves, and a list stands for a
tuple. Any other name is an object with one key, its type.
"""

import datetime
import math
from collections.abc import Callable, Hashable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

# For each tag: the type, and the functions to and from text. Subclasses come first.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Hashable]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "timedelta": (datetime.timedelta, lambda span: pd.Timedelta(span).isoformat(), pd.Timedelta),
}


def encode_name(name: Any) -> Any:
    """A name as a JSON value, from which `decode_name` makes an equal name.

    Examples
    --------
    >>> encode_name(("age", 1, datetime.date(2014, 9, 17)))
    ['age', 1, {'date': '2014-09-17'}]
    """
    if isinstance(name, np.datetime64):
        name = pd.Timestamp(name)
    elif isinstance(name, np.generic):
        name = name.item()
    if name is None or isinstance(name, str | int):
        return name
    if isinstance(name, float) and math.isfinite(name):
        return name
    if isinstance(name, tuple):
        return [encode_name(part) for part in name]
    if isinstance(name, frozenset):
        return {"frozenset": sorted(map(encode_name, name), key=repr)}
    if isinstance(name, pd.Interval):
        return {"interval": encode_name((name.left, name.right, name.closed))}
    for tag, (kind, to_text, _) in _AS_TEXT.items():
        if isinstance(name, kind):
            return {tag: to_text(name)}
    raise ValueError(
        f"The name {name!r} is a {type(name).__name__}, which a file cannot hold without running "
        "code. Use strings, numbers, dates or tuples of them."
    )


def decode_name(value: Any) -> Any:
    """The name that `encode_name` wrote."""
    if isinstance(value, list):
        return tuple(map(decode_name, value))
    if not isinstance(value, dict):
        return value
    try:
        ((tag, content),) = value.items()
        if tag == "frozenset":
            return frozenset(decode_name(content))
        if tag == "interval":
            return pd.Interval(*decode_name(content))
        return _AS_TEXT[tag][2](content)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        raise ValueError(f"{value!r:.80} is not a name") from None
