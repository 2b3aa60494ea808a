"""The joint probabilities of a query's targets and evidence, as a function of the prior."""

from typing import NamedTuple

import numpy as np

from credalnet._errors import TooLargeError
from credalnet._learning import IDMNetwork
from credalnet._learning.junction import CliqueTooLargeError
from credalnet._network import Member
from credalnet._text import listed
from credalnet._types import Floats, Ints

from .circuit import Circuit, Table
from .factors import Factor, factors_of
from .layout import Frame, layout_of
from .polytope import Mixture, Polytope
from .witness import Limit, member

_SIDE = -1
"""The axis that chooses between the two configurations of a dominance query."""


class Point(NamedTuple):
    """A prior, and the probabilities of the rows that it leaves with no weight and no counts."""

    mixture: Mixture
    free: Floats


class Problem:
    """A circuit whose inputs are ``theta = (counts + p[:n_inputs]) / (totals + p[rows])``.

    Here p holds the probabilities of the polytope's events. The outputs are proportional to the
    probabilities of the targets' joint states, or of a given pair of them, with the evidence.
    The states of a variable that the query does not tell apart are lumped into one.

    Attributes
    ----------
    polytope : Polytope
    circuit : Circuit
    counts, totals, rows : ndarray of shape (n_inputs,)
    row_starts, row_of, factor_of : ndarray of int
        The first input of each row, and the row and the factor of each input.
    conditional : ndarray of bool
        Whether the input's factor has parents. If not, its row has all the prior weight.
    likelihoods : list of ndarray of int
        The inputs that the circuit uses, for each factor whose own state is given.
    start : Point
        A member in which the last output is positive.
    """

    def __init__(
        self, network: IDMNetwork, frame: Frame, pair: tuple[tuple[int, ...], ...] | None = None
    ) -> None:
        self._network, self._layout = network, (layout := layout_of(network))
        self._sides = np.array([frame.states, frame.states])
        varies = frame.hidden.copy()
        if pair is None:
            asked = frame.targets[layout.sizes[frame.targets] > 1]
            varies[asked] = True
        else:
            self._sides[:, frame.targets] = pair
            asked = np.flatnonzero(self._sides[0] != self._sides[1])
        self._varies = varies
        self._factors = factors_of(layout, frame, asked)
        variables = sorted({v for factor in self._factors for v in factor.scope})
        self._states = {v: self._distinguished(v) for v in variables}
        self.polytope = self._polytope()

        self.likelihoods: list[Ints] = []
        tables, counts, widths = [], [], []
        n_inputs = 0
        for factor in self._factors:
            lumped = self._lumped(factor)
            positions = n_inputs + np.arange(lumped.size).reshape(lumped.shape)
            tables.append(self._sliced(factor, positions))
            if not varies[list(factor.heads)].all():
                self.likelihoods.append(tables[-1].positions.ravel())
            counts.append(lumped.ravel())
            n_rows = int(np.prod(lumped.shape[: len(factor.parents)]))
            widths.append(np.full(n_rows, lumped.size // n_rows))
            n_inputs += lumped.size
        kept = (_SIDE,) if pair else tuple(asked.tolist())
        self.circuit = Circuit(n_inputs, tables, kept)

        # The polytope has the factors' scopes first, so input k is event k, and then their rows.
        width = np.concatenate(widths)
        self.counts = np.concatenate(counts)
        self.row_starts = np.cumsum(width) - width
        self.row_of = np.arange(len(width)).repeat(width)
        self.factor_of = np.arange(len(counts)).repeat([len(c) for c in counts])
        self.totals = np.add.reduceat(self.counts, self.row_starts)[self.row_of]
        self.conditional = np.array([bool(f.parents) for f in self._factors])[self.factor_of]
        self.rows = n_inputs + self.row_of
        nodes = layout.node_of[variables]
        atom = (self._sides[0] != self._sides[1])[nodes].astype(int)
        self.start = Point(Mixture.at(atom), 1 / width[self.row_of])

    def _distinguished(self, variable: int) -> list[int]:
        """The states that the query names, then one that stands for the rest."""
        node, size = self._layout.node_of[variable], self._layout.sizes[variable]
        if self._varies[node]:
            return list(range(size))
        named = dict.fromkeys(self._sides[:, node].tolist())
        return list(named | dict.fromkeys(range(3)))[: min(size, len(named) + 1)]

    def _polytope(self) -> Polytope:
        number = {v: i for i, v in enumerate(self._states)}
        scopes = [f.scope for f in self._factors] + [f.parents for f in self._factors]
        sizes = [len(states) for states in self._states.values()]
        try:
            return Polytope(sizes, [tuple(number[v] for v in scope) for scope in scopes])
        except CliqueTooLargeError as error:
            nodes = self._layout.node_of[np.array(list(number))[list(error.clique)]]
            names = [self._layout.dag.nodes[node] for node in nodes]
            raise TooLargeError(
                f"The global IDM ties {listed(names)} in one clique, and this query's cliques are "
                "too large for memory. The local IDM (prior='local') encloses the answer."
            ) from None

    def _lumped(self, factor: Factor) -> Floats:
        counts = factor.counts
        for axis, v in enumerate(factor.scope):
            states = self._states[v]
            if states != list(range(counts.shape[axis])):
                rest = np.delete(counts, states[:-1], axis).sum(axis, keepdims=True)
                counts = np.concatenate([counts.take(states[:-1], axis), rest], axis)
        return counts

    def _sliced(self, factor: Factor, positions: Ints) -> Table:
        """The inputs that agree with the evidence."""
        nodes = self._layout.node_of[list(factor.scope)].tolist()
        axes = tuple(node for node in nodes if self._varies[node])
        a = tuple(slice(None) if self._varies[node] else 0 for node in nodes)
        differs = [self._sides[0, node] != self._sides[1, node] for node in nodes]
        if not any(differs):
            return Table(axes, positions[a])
        b = tuple(1 if different else at for different, at in zip(differs, a, strict=True))
        return Table((_SIDE, *axes), np.array([positions[a], positions[b]]))

    def theta(self, p: Floats, free: Floats) -> Floats:
        """The circuit's inputs, from the events' probabilities. Both may be batches, axis 0."""
        masses = self.totals + p[..., self.rows]
        theta = np.array(np.broadcast_to(free, masses.shape))
        cells = self.counts + p[..., : len(self.counts)]
        return np.divide(cells, masses, out=theta, where=masses > 0)

    def log_outputs(self, theta: Floats) -> Floats:
        """The logarithms of the outputs, for each row of a batch of inputs."""
        size, outputs = self.circuit.batch_size, self.circuit.outputs
        parts = (theta[i : i + size].T for i in range(0, len(theta), size))
        return np.concatenate([self.circuit.log_values(part)[outputs].T for part in parts])

    def member(self, point: Point) -> Member:
        """The member of the whole network at a point."""
        mixture, layout = point.mixture, self._layout
        atoms = np.tile(self._sides[1, layout.node_of], (len(mixture.atoms), 1))
        for (v, states), codes in zip(self._states.items(), mixture.atoms.T, strict=True):
            atoms[:, v] = np.array(states)[codes]
        limits = []
        for k in np.unique(self.factor_of[self.totals == 0]):
            factor = self._factors[k]
            table = np.zeros(factor.counts.shape)
            cells = np.ix_(*(self._states[v] for v in factor.scope))
            table[cells] = point.free[self.factor_of == k].reshape(table[cells].shape)
            limits.append(Limit(factor.scope, len(factor.heads), table))
        # The weight that makes t positive must be negligible beside the outputs, however small.
        theta = self.theta(self.polytope.probabilities(mixture), point.free)
        outputs = self.log_outputs(theta[None])
        weight = 1e-16 * np.exp(outputs[outputs > -np.inf].min())
        return member(self._network, Mixture(mixture.weights, atoms), limits, weight)
