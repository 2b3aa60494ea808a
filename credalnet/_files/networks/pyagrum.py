"""pyAgrum's credal networks: one BIF file of lower bounds and one of upper bounds.

pgmpy's reader fills a missing row with zeros, which a lower bound would hide, so the part of BIF
that pyAgrum writes is parsed here.
"""

import re
from dataclasses import dataclass

import numpy as np

from credalnet._errors import FormatError
from credalnet._files.document import located
from credalnet._files.source import FilePath, read_text
from credalnet._graph import DAG
from credalnet._network import CredalNetwork
from credalnet._sets import Intervals
from credalnet._text import listed
from credalnet._types import Floats, State, Variable

from . import common

_FORM = "A pair of BIF files"
_IGNORED = re.compile(
    r'("[^"\n]*+")|//[^\n]*+|/\*.*?(?:\*/|\Z)|(?<=[{;])\s*+property\b(?:"[^"\n]*+"|[^;])*+;?', re.S
)
_NETWORK = re.compile(r"network\b[^{}]*+\{[^{}]*+\}\s*+")
_VARIABLE = re.compile(
    r"variable\s([^{}]++)\{\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+"
    r"\{([^{}]*+)\}\s*+;\s*+\}\s*+"
)
_TABLE = re.compile(r"probability\s*+\(([^(){}|]++)(?:\|([^(){}]*+))?\)\s*+\{\s*+")
_ROW = re.compile(r"(?:table\b|\(([^(){};]*+)\))([^(){};]*+);\s*+")
_CLOSE = re.compile(r"\}\s*+")


@dataclass(frozen=True)
class _Bounds:
    """One file: for each variable and tuple of its parents' states, a bound for each state."""

    dag: DAG
    rows: dict[str, dict[tuple[State, ...], list[float]]]


class _Scanner:
    def __init__(self, path: FilePath) -> None:
        text = read_text(path, common.MAX_BYTES)
        self._path = path
        self._text = _IGNORED.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
        self._start = self._position = len(self._text) - len(self._text.lstrip())

    def at_end(self) -> bool:
        return self._position == len(self._text)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self._start = self._position
        if match := pattern.match(self._text, self._position):
            self._position = match.end()
        return match

    def error(self, problem: str) -> FormatError:
        line = self._text.count("\n", 0, self._start) + 1
        return FormatError(f"{self._path}, line {line}: {problem}.")

    def unexpected(self, what: str) -> FormatError:
        found = self._text[self._position : self._position + 40]
        return self.error(f"expected {what}; got {repr(found) if found else 'the end of the file'}")


def read(lower_path: FilePath, upper_path: FilePath) -> CredalNetwork:
    """Read a pair. Parents and states are matched by name, and keep the first file's order."""
    lower, upper = _parse(lower_path), _parse(upper_path)
    dag, place = lower.dag, f"{lower_path} and {upper_path}"
    if odd := set(dag) ^ set(upper.dag):
        raise FormatError(f"{place}: only one of them has {listed(sorted(odd, key=str))}.")
    for node in dag:
        if set(dag.parents(node)) != set(upper.dag.parents(node)):
            raise FormatError(f"{place} give {node!r} different parents.")
        if set(dag.states[node]) != set(upper.dag.states[node]):
            raise FormatError(f"{place} give {node!r} different states.")
    tables: dict[str, dict[tuple[State, ...], Intervals]] = {}
    for node, rows in lower.rows.items():
        parents = dag.parents(node)
        axes = [parents.index(parent) for parent in upper.dag.parents(node)]
        states = [upper.dag.index(node, state) for state in dag.states[node]]
        tables[node] = {}
        for key, least in rows.items():
            most = upper.rows[node][tuple(key[axis] for axis in axes)]
            with located(f"{place}, variable {node!r}" + (f" given {listed(key)}" if key else "")):
                tables[node][key] = Intervals(least, [most[i] for i in states])
    return CredalNetwork(dag, tables)


def _parse(path: FilePath) -> _Bounds:
    scanner = _Scanner(path)
    states: dict[str, list[str]] = {}
    rows, edges = {}, list[tuple[str, str]]()
    scanner.take(_NETWORK)
    while not scanner.at_end():
        if match := scanner.take(_VARIABLE):
            name, names = _unquoted(match[1]), _names(match[3])
            if name in states:
                raise scanner.error(f"{name!r} is declared twice")
            if len(names) != int(match[2]):
                raise scanner.error(f"{name!r} declares {match[2]} states but names {len(names)}")
            states[name] = names
        elif match := scanner.take(_TABLE):
            name, parents = _unquoted(match[1]), _names(match[2] or "")
            if unknown := [member for member in (name, *parents) if member not in states]:
                raise scanner.error(f"{listed(unknown)} has not been declared")
            if name in rows or len(set(parents)) < len(parents):
                raise scanner.error(f"{name!r} has two tables, or the same parent twice")
            rows[name] = _parse_rows(scanner, name, parents, states)
            edges += ((parent, name) for parent in parents)
        else:
            raise scanner.unexpected("a whole variable or probability block")
    if missing := [name for name in states if name not in rows]:
        raise scanner.error(f"the file ends with no table for {listed(missing)}")
    if not states:
        raise scanner.error("there are no variables")
    with located(str(path)):
        return _Bounds(DAG(edges, states), rows)


def _parse_rows(
    scanner: _Scanner, name: str, parents: list[str], states: dict[str, list[str]]
) -> dict[tuple[State, ...], list[float]]:
    rows: dict[tuple[State, ...], list[float]] = {}
    allowed = [set(states[parent]) for parent in parents]
    while not scanner.take(_CLOSE):
        if not (match := scanner.take(_ROW)):
            raise scanner.unexpected(f"a row of {name!r}, or }}")
        text = match[1] or ""
        key = tuple([_unquoted(text)] if len(parents) == 1 else _names(text))
        if len(key) != len(parents) or not all(map(set.__contains__, allowed, key)):
            raise scanner.error(f"a row of {name!r} must name a state of each of {parents}")
        if key in rows:
            raise scanner.error(f"{name!r} has the row {key} twice")
        try:
            rows[key] = [float(word) for word in match[2].replace(",", " ").split()]
        except ValueError as error:
            raise scanner.error(str(error)) from None
        if len(rows[key]) != len(states[name]):
            raise scanner.error(f"a row of {name!r} needs {len(states[name])} numbers")
    if len(rows) != np.prod([len(states[parent]) for parent in parents], dtype=object):
        raise scanner.error(f"{name!r} lacks a row for some states of its parents")
    return rows


def _unquoted(name: str) -> str:
    return name.strip().strip('"')


def _names(text: str) -> list[str]:
    names = text.split(",") if "," in text else re.findall(r'"[^"]*"|\S+', text)
    return [_unquoted(name) for name in names if name.strip()]


def render(network: CredalNetwork) -> tuple[str, str]:
    """The texts of the files of lower and of upper bounds."""
    common.check_exportable(network, _FORM)
    for node in network.dag:
        _check_intervals(network, node)
    dag = common.with_plain_names(network.dag, _FORM)
    tables = [network.rows(node) for node in network.dag]
    return (
        _text(dag, [[row.lower for row in rows] for rows in tables]),
        _text(dag, [[row.upper for row in rows] for rows in tables]),
    )


def _check_intervals(network: CredalNetwork, node: Variable) -> None:
    for position, row in enumerate(network.rows(node)):
        if isinstance(row, Intervals):
            continue
        A, b = row.halfspaces()
        if (Intervals(row.lower, row.upper).upper_expectation(A) > b + 1e-9).any():
            raise ValueError(
                f"{_FORM} holds only probability intervals, which would widen the set of "
                f"{common.row_name(network.dag, node, position)}. Write .json or .uai, or widen "
                "such rows yourself with `Intervals(row.lower, row.upper)`."
            )


def _text(dag: DAG, tables: list[list[Floats]]) -> str:
    def joined(names: tuple[State, ...]) -> str:
        return ", ".join(map(str, names))

    lines = ['network "credalnet" {', "}"]
    for node, states in dag.states.items():
        kind = f"  type discrete[{len(states)}] {{{joined(states)}}};"
        lines += [f"variable {node} {{", kind, "}"]
    for node, table in zip(dag, tables, strict=True):
        parents = dag.parents(node)
        lines.append(f"probability ({node}{' | ' if parents else ''}{joined(parents)}) {{")
        for key, row in zip(dag.configurations(parents), table, strict=True):
            lines.append(f"  {f'({joined(key)})' if key else 'table'} {common.numerals(row)};")
        lines.append("}")
    return "\n".join(lines) + "\n"
