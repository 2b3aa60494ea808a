"""The UAI files of CREMA: V-CREDAL (vertices), H-CREDAL (halfspaces) and BAYES."""

import bisect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from credalnet._errors import FormatError, TooLargeError
from credalnet._files.document import located
from credalnet._files.source import FilePath
from credalnet._graph import DAG
from credalnet._network import CredalNetwork
from credalnet._sets import CredalSet, Halfspaces, Precise, Vacuous, Vertices
from credalnet._types import Floats, Ints, Variable

from . import common

_SHORTHAND = re.compile(r"(?i)AND|N?OR|NOT|XOR|LIST|NOISY-?(OR|AND|MAX)")


class _Tokens:
    """The words of a file, with their lines."""

    def __init__(self, path: FilePath, text: str) -> None:
        self._path, self._words, self._ends = path, list[str](), list[int]()
        self.position = 0
        for line in text.split("\n"):
            if not line.lstrip().startswith(("#", "//")):
                self._words += line.split()
            self._ends.append(len(self._words))

    def place(self, position: int | None = None) -> str:
        """Where a word is; by default the last that was taken."""
        position = self.position - 1 if position is None else position
        return f"{self._path}, line {bisect.bisect_right(self._ends, position) + 1}"

    def error(self, problem: str, position: int | None = None) -> FormatError:
        return FormatError(f"{self.place(position)}: {problem}.")

    def take(self, count: int, what: str) -> list[str]:
        left = len(self._words) - self.position
        if count > left:
            raise self.error(
                f"the file ends too soon: {count:,} more value(s) are needed for {what}, and "
                f"{left:,} are left"
            )
        self.position += count
        return self._words[self.position - count : self.position]

    def integer(self, what: str, least: int = 0, most: int = 10**18) -> int:
        (word,) = self.take(1, what)
        if _SHORTHAND.fullmatch(word):
            raise self.error(f"the shorthand {word} is not supported; write the table out")
        if not re.fullmatch("[0-9]{1,30}", word):
            raise self.error(f"{what} must be a whole number; got {word[:30]!r}")
        if not least <= int(word) <= most:
            raise self.error(f"{what} must be between {least:,} and {most:,}; got {word}")
        return int(word)

    def numbers(self, what: str) -> Floats:
        """A count, and that many numbers."""
        words = self.take(self.integer(f"the size of {what}"), what)
        values = np.array(list(map(_number, words)))
        if not np.isfinite(values).all():
            bad = int(np.isfinite(values).argmin())
            problem = f"{what} must hold finite numbers; got {words[bad][:30]!r}"
            raise self.error(problem, self.position - len(words) + bad)
        return values

    def finish(self) -> None:
        if self.position < len(self._words):
            extra = self._words[self.position][:30]
            raise self.error(f"{extra!r} follows the last table", self.position)

    @contextmanager
    def checking(self, dag: DAG, node: Variable, row: int, position: int) -> Iterator[None]:
        """Add the place to the complaint of a credal set."""
        try:
            yield
        except ValueError as error:
            place = f"{self.place(position)}, {common.row_name(dag, node, row)}"
            raise FormatError(f"{place}: {error}") from None


def _number(word: str) -> float:
    try:
        return math.nan if "_" in word else float(word)
    except ValueError:
        return math.nan


def block_rows(shape: Sequence[int]) -> Ints:
    """For each block of a credal table, its row's position when the last parent is fastest.

    CREMA permutes the configurations twice between first-parent-fastest and last-parent-fastest
    numbering, which cancels only if the parents' sizes read the same in both directions.
    """
    shape = [size for size in shape if size > 1]
    turned = np.arange(math.prod(shape)).reshape(shape).ravel(order="F")
    return turned[turned]


def parse(path: FilePath, text: str) -> CredalNetwork:
    """Read any of the three types. Variables and states are integers."""
    tokens = _Tokens(path, text)
    (kind,) = tokens.take(1, "the type")
    if kind.upper() not in _READERS:
        raise tokens.error(f"the type is {kind[:30]!r}; it must be V-CREDAL, H-CREDAL or BAYES")
    dag = _read_graph(tokens)
    rows = {node: _READERS[kind.upper()](tokens, dag, node) for node in dag}
    tokens.finish()
    return common.network_of(dag, rows)


def _read_graph(tokens: _Tokens) -> DAG:
    n = tokens.integer("the number of variables", 1, common.MAX_CELLS)
    sizes = [
        tokens.integer(f"the number of states of variable {i}", 1, common.MAX_STATES)
        for i in range(n)
    ]
    if tokens.integer("the number of scopes") != n:
        raise tokens.error(f"the number of scopes must equal the number of variables, {n}")
    scopes: dict[int, list[int]] = {}
    for _ in range(n):
        length = tokens.integer("the length of a scope", 1, n)
        scope = [tokens.integer("a variable in a scope", 0, n - 1) for _ in range(length)]
        if len(set(scope)) < length:
            raise tokens.error(f"the scope of variable {scope[-1]} lists a variable twice")
        if scope[-1] in scopes:
            raise tokens.error(f"variable {scope[-1]} has two scopes (the child comes last)")
        scopes[scope[-1]] = scope
    common.check_cells(tokens.place(), ([sizes[i] for i in scope] for scope in scopes.values()))
    edges = [(parent, child) for child in range(n) for parent in scopes[child][:-1]]
    with located(tokens.place()):
        return DAG(edges, dict(enumerate(sizes)))


def _read_vertices(tokens: _Tokens, dag: DAG, node: Variable) -> list[CredalSet]:
    *shape, size = dag.shape(dag.family(node))
    rows: dict[int, CredalSet] = {}
    for row in map(int, block_rows(shape)):
        start = tokens.position
        values = tokens.numbers(f"a list of vertices of variable {node}")
        with tokens.checking(dag, node, row, start):
            if not values.size or values.size % size:
                raise ValueError(f"{values.size} numbers are not vertices of {size} states.")
            rows[row] = Vertices(values.reshape(-1, size))
    return [rows[row] for row in range(len(rows))]


def _read_halfspaces(tokens: _Tokens, dag: DAG, node: Variable) -> list[CredalSet]:
    *shape, size = dag.shape(dag.family(node))
    order, start = block_rows(shape), tokens.position + 1
    width = len(order) * size
    A = tokens.numbers(f"the matrix of variable {node}")
    b = tokens.numbers(f"the vector of variable {node}")
    if A.size != b.size * width:
        raise tokens.error(
            f"the matrix of variable {node} has {A.size} numbers, but {b.size} constraints on "
            f"{width} probabilities need {b.size * width}",
            start - 1,
        )
    runs = A.reshape(b.size, len(order), size)
    members: dict[int, list[int]] = {}
    for i, constraint in enumerate(runs):
        blocks = np.flatnonzero(constraint.any(axis=1)).tolist()
        if len(blocks) > 1:
            problem = f"a constraint of variable {node} ties several configurations of its parents"
            raise tokens.error(problem, start + i * width)
        if blocks:
            members.setdefault(blocks[0], []).append(i)
        elif b[i] < 0:
            problem = f"the sets of variable {node} are empty: a constraint says 0 <= {b[i]}"
            raise tokens.error(problem, start + i * width)
    rows: list[CredalSet] = [Vacuous(size)] * len(order)
    for block, chosen in members.items():
        with tokens.checking(dag, node, int(order[block]), start + chosen[0] * width):
            rows[order[block]] = Halfspaces(runs[chosen, block], b[chosen])
    return rows


def _read_probabilities(tokens: _Tokens, dag: DAG, node: Variable) -> list[CredalSet]:
    shape, start = dag.shape(dag.family(node)), tokens.position + 1
    values = tokens.numbers(f"the table of variable {node}")
    if values.size != math.prod(shape):
        problem = f"the table of variable {node} has {values.size} numbers, not {math.prod(shape)}"
        raise tokens.error(problem, start - 1)
    rows: list[CredalSet] = []
    for row, probabilities in enumerate(values.reshape(-1, shape[-1])):
        with tokens.checking(dag, node, row, start + row * shape[-1]):
            rows.append(Precise(probabilities))
    return rows


_READERS: dict[str, Callable[[_Tokens, DAG, Variable], list[CredalSet]]] = {
    "V-CREDAL": _read_vertices,
    "H-CREDAL": _read_halfspaces,
    "BAYES": _read_probabilities,
}


def render(network: CredalNetwork, kind: str | None) -> str:
    """The text of a file. With no type: vertices, unless there are too many or all the sets
    were given as halfspaces.
    """
    dag = network.dag
    common.check_exportable(network, "A UAI file")
    is_numbered = all(type(node) is int for node in dag) and set(dag) == set(range(len(dag)))
    nodes = list(range(len(dag))) if is_numbered else dag.nodes
    named = (s for node in dag for i, s in enumerate(dag.states[node]) if repr(s) != str(i))
    if not is_numbered or any(True for _ in named):
        common.warn_of_loss(
            "A UAI file", "has no names: variables and states are numbered in their order"
        )
    if kind is not None:
        return _text(network, nodes, kind)
    if not all(isinstance(row, Halfspaces) for node in dag for row in network.rows(node)):
        try:
            return _text(network, nodes, "V-CREDAL")
        except TooLargeError:
            pass
    return _text(network, nodes, "H-CREDAL")


def _text(network: CredalNetwork, nodes: Sequence[Variable], kind: str) -> str:
    number = {node: i for i, node in enumerate(nodes)}
    scopes = ([number[member] for member in network.dag.family(node)] for node in nodes)
    header: list[Sequence[object]] = [[kind], [len(nodes)], network.dag.shape(nodes), [len(nodes)]]
    header += ([len(scope), *scope] for scope in scopes)
    parts, size = [" ".join(map(str, line)) for line in header], 0
    for node in nodes:
        for table in _tables(network, node, kind):
            parts.append("\n".join([f"\n{table.size}", *map(common.numerals, table)]))
            size += len(parts[-1])
            if size > common.MAX_BYTES:
                raise _too_large(kind, node)
    return "\n".join(parts) + "\n"


def _tables(network: CredalNetwork, node: Variable, kind: str) -> Iterator[Floats]:
    """The matrices that a variable has in a file."""
    *shape, size = network.dag.shape(network.dag.family(node))
    blocks = [network.rows(node)[row] for row in block_rows(shape)]
    if kind == "BAYES":
        yield common.precise_table(network, node, "A BAYES file")
    elif kind == "V-CREDAL":
        yield from (block.vertices() for block in blocks)
    else:
        from scipy.linalg import block_diag

        matrices, vectors = zip(*(block.halfspaces() for block in blocks), strict=True)
        b = np.concatenate(vectors)
        if len(b) * len(blocks) * size > common.MAX_BYTES // len("0.0 "):
            raise _too_large(kind, node)
        yield from (block_diag(*matrices), b[None])


def _too_large(kind: str, node: Variable) -> TooLargeError:
    return TooLargeError(
        f"In {kind} the table of {node!r} would take the file past the limit of "
        f"{common.MAX_BYTES // 2**20} MB. Write a .json file."
    )
