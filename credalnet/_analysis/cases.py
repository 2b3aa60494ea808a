"""A table of cases as one array, so that equal cases are found without visiting each."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from credalnet._errors import warn
from credalnet._graph import DAG
from credalnet._inference.evidence import SoftFinding, evidence_by_variable, read_evidence
from credalnet._inference.query import equal_rows
from credalnet._text import listed
from credalnet._types import Ints, Variable

Findings = tuple[dict[Variable, int], dict[Variable, SoftFinding]]

GAP = -1
"""The code of a variable that is not observed. Soft findings count down from it."""

_ABSENT = object()
"""A cell that is blank or left out. None will not do, because it can be a state."""


@dataclass(frozen=True)
class Cases:
    """The findings of some cases.

    Attributes
    ----------
    nodes : tuple
        The variables that may be observed.
    codes : ndarray of int, shape (n_cases, n_nodes)
        A state's position, `GAP`, or ``GAP - 1 - i`` for the soft finding i.
    soft : list of SoftFinding
    """

    nodes: tuple[Variable, ...]
    codes: Ints
    soft: list[SoftFinding]

    def findings(self, case: int) -> Findings:
        """One case's known states and soft findings."""
        pairs = list(zip(self.nodes, self.codes[case].tolist(), strict=True))
        known = {node: code for node, code in pairs if code > GAP}
        return known, {node: self.soft[GAP - 1 - code] for node, code in pairs if code < GAP}

    def distinct(self) -> tuple["Cases", Ints]:
        """Each case once, and the position there of every case."""
        firsts, which = equal_rows(self.codes)
        return replace(self, codes=self.codes[firsts]), which

    def keeping(self, needed: Callable[[Findings], set[Variable]]) -> "Cases":
        """Only the findings that are needed, which may depend on no more than what is observed."""
        firsts, which = equal_rows(np.sign(self.codes - GAP))
        wanted = (needed(self.findings(first)) for first in firsts)
        kept = np.array([[node in nodes for node in self.nodes] for nodes in wanted], dtype=bool)
        kept = kept.reshape(len(firsts), len(self.nodes))
        return replace(self, codes=np.where(kept[which], self.codes, GAP))


def read_cases(dag: DAG, targets: tuple[Variable, ...], cases: Any) -> tuple[list[Hashable], Cases]:
    """The cases' names, and their findings."""
    names, columns = _columns(cases)
    usable = {*dag, *map(dag.column, dag)} - {*targets, *map(dag.column, targets)}
    if ignored := [column for column in columns if column not in usable]:
        warn(f"The columns {listed(ignored)} are ignored: each is a target, or no variable at all.")
    codes: dict[Variable, Ints] = {}
    soft: dict[bytes, tuple[int, SoftFinding]] = {}

    def code_of(node: Variable, cell: Any) -> int:
        known, uncertain = read_evidence(dag, {node: cell})
        if node not in uncertain:
            return known.get(node, GAP)
        finding = uncertain[node]
        return soft.setdefault(finding.ends.tobytes(), (GAP - 1 - len(soft), finding))[0]

    # A variable's own column overrides the data column that it reads.
    for column in sorted(filter(usable.__contains__, columns), key=dag.__contains__):
        for node in evidence_by_variable(dag, {column: None}):
            own = codes.setdefault(node, np.full(len(names), GAP))
            for cell, places in _grouped(columns[column]):
                blank = isinstance(cell, str) and not cell.strip() and cell not in dag.states[node]
                try:
                    if not (blank or cell is _ABSENT):
                        own[places] = code_of(node, cell)
                except ValueError as error:
                    raise ValueError(f"In the case {names[places[0]]!r}: {error}") from None
    table = np.array(list(codes.values()), dtype=np.int64).reshape(len(codes), len(names)).T
    return names, Cases(tuple(codes), table, [finding for _, finding in soft.values()])


def _columns(cases: Any) -> tuple[list[Hashable], dict[Any, Sequence[Any]]]:
    """The cases' names, and the cells of each column."""
    if isinstance(cases, Mapping) and all(
        np.iterable(cells) and not isinstance(cells, str) for cells in cases.values()
    ):
        cases = pd.DataFrame(cases, dtype=object)
    if isinstance(cases, pd.DataFrame):
        if cases.columns.has_duplicates:
            twice = cases.columns[cases.columns.duplicated()][0]
            raise ValueError(f"The cases have more than one column named {twice!r}.")
        cells = cases.to_numpy(object).T.tolist()
        return cases.index.tolist(), dict(zip(cases.columns, cells, strict=True))
    if isinstance(cases, list | tuple) and all(isinstance(case, Mapping) for case in cases):
        columns = dict.fromkeys(column for case in cases for column in case)
        return list(range(len(cases))), {c: [one.get(c, _ABSENT) for one in cases] for c in columns}
    raise TypeError(f"cases is a DataFrame or a list of mappings; got {type(cases).__name__}.")


def _grouped(cells: Sequence[Any]) -> list[tuple[Any, list[int]]]:
    """Each different cell, with its positions."""
    places: dict[Hashable, list[int]] = defaultdict(list)
    for place, cell in enumerate(cells):
        try:
            places[math.nan if type(cell) is float and math.isnan(cell) else cell].append(place)
        except TypeError:  # A list of states cannot be hashed.
            places[_ABSENT, place].append(place)
    return [(cells[own[0]], own) for own in places.values()]
