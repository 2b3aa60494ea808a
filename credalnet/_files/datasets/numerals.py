"""Numbers as people and spreadsheets write them."""

import math
import re

GAPS = frozenset({"", "?", "#n/a"})
"""What is missing in any column, in lower case. "NA" is not: it may be Namibia, or sodium."""
NUMERIC_GAPS = GAPS | {
    "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "-", "–", "—", ".", "\\n",
    "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
}  # fmt: skip
"""What is missing among numbers, or among booleans."""

# Spreadsheets write booleans in the user's language.
BOOLEANS = dict.fromkeys(["true", "wahr", "vrai", "verdadero", "vero"], True) | dict.fromkeys(
    ["false", "falsch", "faux", "falso"], False
)

CODE = re.compile(r"0[0-9]+|[0-9]{17,}")
"""Digits that would not survive as a number: leading zeros, or more than a float holds."""
CURRENCY = re.compile("[$€£¥₹]")

_SPACES = " \u00a0\u202f\u2009"
_DECORATION = str.maketrans("−", "-", f"{_SPACES}'’$€£¥₹%()")


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    separator = f"[{group}{_SPACES}'’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{separator}\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+−]?\d+)?|(?:{grouped})(?:[{mark}]\d+)?"
    money, space = CURRENCY.pattern, f"[{_SPACES}]?"
    amount = rf"(?:{money}{space}[-−]?)?(?:{digits}|inf|infinity)(?:{space}(?:{money}|%))?"
    return re.compile(rf"[-+−]?{amount}|\({amount}\)|\d+[{mark}]\d+-", re.IGNORECASE | re.ASCII)


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
"""For each decimal mark, what a number looks like."""


def value(text: str, mark: str) -> float:
    """The value of a text that matches ``NUMBER[mark]``. Accounts write -1.5 as (1.5) or 1.5-."""
    plain = text.replace(",", "") if mark == "." else text.replace(".", "").replace(",", ".")
    try:
        return float(plain)
    except ValueError:
        plain = plain.translate(_DECORATION)
    digits, _, exponent = plain.lower().strip("+-").partition("e")
    number = float(f"{digits}e-2" if "%" in text and digits[0] != "i" else digits)
    number *= float(f"1e{exponent or 0}")
    return math.copysign(number, -1 if "(" in text or "-" in (plain[0], plain[-1]) else 1)
