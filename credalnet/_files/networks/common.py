"""Limits on the size of a network, and checks on what another program's format can hold."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from credalnet._errors import TooLargeError, warn
from credalnet._files import document
from credalnet._files.source import FilePath
from credalnet._graph import DAG
from credalnet._learning import IDMNetwork
from credalnet._network import CredalNetwork
from credalnet._sets import CredalSet
from credalnet._text import listed
from credalnet._types import Floats, State, Variable

MAX_BYTES = document.MAX_BYTES
MAX_CELLS = 20_000_000
"""Probabilities in all the tables together."""
MAX_STATES = 100_000

_KEEPS_ALL = "A .json file keeps everything."
_KEYWORDS = {
    "default", "discrete", "network", "probability", "property", "table", "type", "variable",
}  # fmt: skip


def check_cells(place: FilePath, shapes: Iterable[Sequence[int]]) -> None:
    """Refuse tables of these shapes before anything of their size is made."""
    total = 0
    for shape in shapes:
        total += math.prod(itertools.islice((size for size in shape if size != 1), 64))
        if total > MAX_CELLS:
            raise TooLargeError(
                f"{place}: the tables would hold more than {MAX_CELLS:,} probabilities, which "
                "is the limit."
            )


def network_of(dag: DAG, rows: Mapping[Variable, Sequence[CredalSet]]) -> CredalNetwork:
    """The network whose ``rows(node)`` are these."""
    tables = {
        node: dict(zip(dag.configurations(dag.parents(node)), rows[node], strict=True))
        for node in dag
    }
    return CredalNetwork(dag, tables)


def row_name(dag: DAG, node: Variable, position: int) -> str:
    """One row of a table, for a message."""
    parents = dag.parents(node)
    states = next(itertools.islice(dag.configurations(parents), position, None))
    given = ", ".join(f"{p!r}={state!r}" for p, state in zip(parents, states, strict=True))
    return f"variable {node!r}" + (f" given {given}" if given else "")


def numerals(numbers: Floats) -> str:
    """Numbers separated by spaces, in full precision."""
    return " ".join(map(repr, (numbers.ravel() + 0.0).tolist()))


def warn_of_loss(form: str, what: str) -> None:
    """Say what a format does not keep."""
    warn(f"{form} {what}. {_KEEPS_ALL}")


def check_exportable(network: CredalNetwork, form: str) -> None:
    """Other programs' formats hold one set for each row, and nothing else."""
    if not network.separately_specified:
        raise ValueError(
            f"{form} cannot hold the global IDM, which ties the rows together. {_KEEPS_ALL} To "
            "write the wider network without ties, pass `network.replace(prior='local')`."
        )
    if isinstance(network, IDMNetwork):
        warn_of_loss(form, "keeps the credal sets but not the counts behind them")
    if readers := [node for node in network.dag if network.dag.column(node) != node]:
        warn_of_loss(form, f"does not say which data column is read by {listed(readers, 3)}")


def precise_table(network: CredalNetwork, node: Variable, form: str) -> Floats:
    """The node's probabilities, one row for each configuration of its parents."""
    for position, row in enumerate(network.rows(node)):
        if (row.upper - row.lower).max() > 1e-12:
            raise ValueError(
                f"{form} holds only precise probabilities, and those of "
                f"{row_name(network.dag, node, position)} are not. Write .json or .uai, or for "
                "pyAgrum's pair of files a name that ends in -min.bif."
            )
    return np.array([row.lower for row in network.rows(node)])


def with_plain_names(dag: DAG, form: str) -> DAG:
    """The same graph, in the same order, under names that every reader of BIF takes."""
    changes: list[tuple[Any, str]] = []

    def plain(names: Sequence[State], *, variables: bool) -> list[str]:
        result, taken = [], set()
        for name in names:
            text = re.sub(r"\W+", "_", str(name), flags=re.ASCII)
            text = text if text == name else text.strip("_")
            may_stand = re.fullmatch(r"[A-Za-z_]\w*" if variables else r"[A-Za-z_]\w*|\d+", text)
            text = text if may_stand and text not in _KEYWORDS else f"_{text}"
            # pgmpy takes variables that differ only in case for the same.
            while (key := text.lower() if variables else text) in taken:
                text += "_"
            taken.add(key)
            result.append(text)
        changes.extend(pair for pair in zip(names, result, strict=True) if pair[0] != pair[1])
        return result

    new = dict(zip(dag, plain(dag.nodes, variables=True), strict=True))
    states = {new[node]: plain(dag.states[node], variables=False) for node in dag}
    if changes:
        shown = ", ".join(f"{old!r} became {text!r}" for old, text in changes[:3])
        warn_of_loss(form, f"has only plain words for names, so {len(changes):,} changed: {shown}")
    return DAG([(new[parent], new[child]) for parent, child in dag.edges], states)
