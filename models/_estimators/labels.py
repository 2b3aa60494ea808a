"""What the multilabel estimators share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from credalnet._hamming import Sequences, hamming_maximal
from credalnet._hamming.models import HALF
from credalnet._inference.query import Query
from credalnet._learning import IDMNetwork
from credalnet._preparation.codes import Codes
from credalnet._text import listed
from credalnet._types import Bools, Floats, Ints

from .._naive.topology import replicated_dag
from .credal import CredalClassifier
from .distributed import by_partition
from .explaining import Explaining
from .explanation import Explanation
from .predicting import Classifier
from .tally import Tally
from .targets import Targets


class HammingPrediction(NamedTuple):
    """What `predict_hamming` returns."""

    partial: pd.DataFrame
    exact: Bools


class Multilabel(Classifier):
    """Binary labels, each with its own replica of every feature."""

    @property
    def labels_(self) -> list[Any]:
        """The names of the labels, in the user's order: positions if y had none."""
        self._require_fit()
        return list(self._targets.names)

    def _learn_targets(self, y: Any, weights: Floats | None, classes: Any) -> Targets:
        return Targets.of_labels(y, weights, classes)

    def _label_position(self, label: Any, option: str) -> int:
        """A label given by name, or else by position."""
        names = self._targets.names
        if label in names:
            return names.index(label)
        if isinstance(label, int | np.integer) and 0 <= label < len(names):
            return int(label)
        raise ValueError(f"`{option}` names {label!r}, but the labels are {listed(names)}.")

    def _network(
        self,
        tally: Tally,
        links: Mapping[tuple[Any, Any], Floats],
        cut: Iterable[Any] | None = None,
        extra: Mapping[tuple[Any, Any], Floats] | None = None,
    ) -> tuple[IDMNetwork, Query]:
        """The network with these edges between labels, and these further binary replicas."""
        labels, features = self._targets.names, self._encoder.features
        counts: dict[Any, Floats] = dict(zip(labels, tally.alone, strict=True))
        counts |= {child: table for (_, child), table in links.items()}
        replicas: dict[Any, Any] = dict.fromkeys(extra or (), (0, 1))
        observed: dict[Any, int] = {}
        for column, (feature, tables) in enumerate(zip(features, tally.by_column(), strict=False)):
            for label, table in zip(labels, tables, strict=True):
                node = feature.name, label
                replicas[node], observed[node], counts[node] = feature.states, column, table
        dag = replicated_dag(dict.fromkeys(labels, (0, 1)), list(links), replicas)
        counts.update(extra or {})
        network = IDMNetwork(dag, counts, s=self.s, cut=cut, epsilon=self.epsilon)
        return network, Query(labels, observed, np.empty((0, len(features)), dtype=np.int32))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        return tags


class CredalMultilabel(Multilabel, CredalClassifier):
    """Sets of sequences of labels."""

    @by_partition
    def predict_set(self, X: Any) -> Bools:
        """Whether some maximal sequence has label l in state c: ``(n_rows, n_labels, 2)``."""
        return self._maximal_states(X)

    @by_partition
    def predict_partial(self, X: Any) -> pd.DataFrame:
        """1 or 0 where all maximal sequences agree on a label, and ``<NA>`` elsewhere."""
        table = self._read(X).table
        return self._partial(self._maximal_states(table), table.index)

    def maximal_sequences(self, x: Any) -> Iterator[tuple[int, ...]]:
        """Iterate lazily over one row's maximal sequences, under 0/1 loss."""
        query = self._row_query(x)
        solver = self._solver(self._task, query)
        answer = solver.run(self.network_, query)

        def sequences() -> Iterator[tuple[int, ...]]:
            warned = False
            for sequence in answer.configurations(0):
                unproved = solver.guarantee == "exact" and not answer.exact[0]
                if not warned and (warned := unproved or answer.impossible[0]):
                    self._warn({"unproved": unproved, "impossible": int(answer.impossible[0])})
                yield sequence

        return sequences()

    def is_maximal(self, X: Any, Y: Any) -> Bools:
        """Whether each row's sequence in Y is maximal: ``(n_rows,)``."""
        codes = self._read(X)
        sequences = self._sequences(Y, len(codes.table))

        def contains(answer: Any, rows: slice) -> Bools:
            return answer.contains(sequences[rows])[:, None]

        return self._solve(codes, self._task, contains, (), bool)[:, 0].copy()

    @by_partition
    def predict_intervals(self, X: Any) -> Floats:
        """The lower and upper posterior that each label is 1: ``(n_rows, n_labels, 2)``."""
        return self._intervals(X)[:, :, 1].copy()

    def predict_hamming(self, X: Any) -> HammingPrediction:
        """Partial vectors under Hamming loss, from each label's posterior interval.

        Returns
        -------
        partial : DataFrame
            1 where the lower probability is above one half, 0 where the upper is below, and
            ``<NA>`` elsewhere. Its completions include every maximal sequence.
        exact : ndarray of bool, shape (n_rows,)
            Where they are known to include no other. Elsewhere the row is an outer approximation,
            and `hamming_maximal` gives the set itself.
        """
        codes = self._read(X)
        kept, exact = self._hamming_states(codes)
        return HammingPrediction(self._partial(kept, codes.table.index), exact)

    def hamming_maximal(self, x: Any) -> Sequences:
        """One row's maximal sequences under Hamming loss."""
        evidence = self.evidence(x)
        return hamming_maximal(self.network_, self.labels_, evidence, time_limit=self.time_limit)

    def _hamming_states(self, codes: Codes) -> tuple[Bools, Bools]:
        exact = np.empty(len(codes.table), dtype=bool)

        def states(answer: Any, rows: slice) -> Bools:
            exact[rows] = answer.exact
            return answer.lower[..., ::-1] <= HALF

        kept = self._solve(codes, "marginals", states, (2,), bool, threshold=HALF)
        independent = not any(map(self.network_.dag.parents, self.labels_))
        return kept, exact & ((kept.all(axis=2).sum(axis=1) < 2) | independent)

    @by_partition
    def critical_s(self, X: Any) -> Floats:
        """A confidence score: the s up to which each label stays decided, to 0.01%.

        The shape is ``(n_rows, n_labels)``. It is 0 where even s = 1e-6 leaves the label undecided.
        """
        return self._critical_s(X)

    def _sequences(self, Y: Any, n_rows: int) -> Ints:
        sequences = self._targets.encode(Targets.checked_length(Y, n_rows))
        for row, label in np.argwhere(sequences < 0)[:1]:
            raise ValueError(f"Row {row} of Y lacks {self.labels_[label]!r}, so it is no sequence.")
        return sequences

    def _partial(self, kept: Bools, index: pd.Index) -> pd.DataFrame:
        columns = [
            pd.arrays.IntegerArray(each[:, 1].astype(np.int8), each.all(axis=1))
            for each in kept.swapaxes(0, 1)
        ]
        return pd.DataFrame(dict(zip(self.labels_, columns, strict=True)), index=index)


class ExplainingMultilabel(CredalMultilabel, Explaining):
    """Sets of sequences, with the reasons for them."""

    def explain(self, x: Any, label: Any = None, *, sequence: Any = None) -> Explanation:
        """Say why a label is undecided or decided in one row, or a sequence rejected or kept.

        Parameters
        ----------
        x : mapping, Series, list or table of one row
        label : optional
            By name or position. By default, the first undecided label.
        sequence : list or mapping, optional
            A state for each label, in place of `label`.
        """
        self._require_fit()
        if sequence is None:
            position = None if label is None else self._label_position(label, "label")
            return self._explain(x, position, None)
        if label is not None:
            raise ValueError("Give a label or a sequence, not both.")
        row = pd.DataFrame([dict(sequence)]) if hasattr(sequence, "keys") else [list(sequence)]
        return self._explain(x, None, tuple(self._sequences(row, 1)[0].tolist()))
