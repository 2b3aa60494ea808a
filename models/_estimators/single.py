"""The naive credal and naive Bayes classifiers."""

from typing import Any

import numpy as np
import pandas as pd

from credalnet._inference.query import Query
from credalnet._learning import IDMNetwork
from credalnet._types import Bools, Floats

from .._naive.topology import naive_dag
from .distributed import by_partition
from .explaining import Explaining
from .explanation import Explanation
from .predicting import Classifier
from .tally import Tally
from .targets import Targets


class _Naive(Classifier):
    """The naive topology."""

    @property
    def target_name_(self) -> Any:
        """The class variable of `network_`: y's name, or "class"."""
        self._require_fit()
        return self._query.targets[0]

    def _learn_targets(self, y: Any, weights: Floats | None, classes: Any) -> Targets:
        return Targets.of_classes(y, weights, classes)

    def _build(self, targets: Targets, tally: Tally) -> tuple[IDMNetwork, Query]:
        states = {feature.name: feature.states for feature in self._encoder.features}
        name = targets.names[0] if targets.named else "class"
        while name in states:
            name = f"{name}_"
        dag = naive_dag(name, states, {name: targets.classes.tolist(), **states})
        counts = {f: table[0] for f, table in zip(states, tally.by_column(), strict=True)}
        network = IDMNetwork(dag, {name: tally.alone[0], **counts}, s=self.s, epsilon=self.epsilon)
        observed = {feature: column for column, feature in enumerate(states)}
        return network, Query((name,), observed, np.empty((0, len(states)), dtype=np.int32))

    @by_partition
    def predict_proba(self, X: Any) -> Floats:
        """The posterior of each class under the BDeu prior: ``(n_rows, n_classes)``."""
        return self._bdeu_posterior(X)[:, 0]


class NBC(_Naive):
    """The naive Bayes classifier with the BDeu prior: the precise counterpart of `NCC`.

    Its parameters are those of `NCC` without `epsilon`; `solver` names a solver of the MAP.
    """


class NCC(_Naive, Explaining):
    """The naive credal classifier (Zaffalon, 2001), under the global IDM.

    Parameters
    ----------
    s : float, default=1.0
        Equivalent sample size. Larger values leave more undecided; 0 is maximum likelihood.
    epsilon : float, default=0.0
        The weight of the uniform prior in a restricted prior set, which softens zero counts.
    bins : int or mapping, default=4
        Text, booleans, categoricals and whole numbers with at most 20 distinct values are
        categories. Other columns are cut into this many equal-frequency bins. A mapping gives,
        for some columns, a number of bins, a list of cuts or ``"categorical"``.
    states : mapping, optional
        The categories of some columns, which then exist even if training never shows them.
    features : list or "cfs", optional
        The columns to use, or correlation-based selection on the training rows. All by default.
    solver : str, default="auto"
        The solver of `predict_set`.
    time_limit : float, default=10
        Seconds for each row, for solvers that search.
    n_jobs : int, default=1
        Threads; -1 is all cores.

    Attributes
    ----------
    network_ : IDMNetwork
    classes_ : ndarray
    features_ : list
        The columns in use.
    states_ : dict
        Each of those columns' categories, or None if it is cut into bins.
    bins_ : dict
        The cuts of each binned column.

    Examples
    --------
    >>> X = [["sunny"]] * 4 + [["rainy"]] * 3 + [["foggy"]]
    >>> clf = NCC().fit(X, ["walk"] * 4 + ["drive"] * 4)
    >>> clf.predict_partial([["sunny"], ["foggy"]]).tolist()
    ['walk', <NA>]
    """

    @by_partition
    def predict_set(self, X: Any) -> Bools:
        """Which classes no other dominates: ``(n_rows, n_classes)``, in the order of `classes_`."""
        return self._maximal_states(X)[:, 0]

    @by_partition
    def predict_partial(self, X: Any) -> pd.Series:
        """The class where only one is maximal, and ``<NA>`` elsewhere."""
        table = self._read(X).table
        kept = self._maximal_states(table)[:, 0]
        best = (
            pd.Series(self.classes_)
            .convert_dtypes()
            .take(kept.argmax(axis=1))
            .set_axis(table.index)
        )
        return best.where(kept.sum(axis=1) == 1).rename(self.target_name_)

    @by_partition
    def predict_intervals(self, X: Any) -> Floats:
        """The lower and upper posterior of each class: ``(n_rows, n_classes, 2)``."""
        return self._intervals(X)[:, 0]

    @by_partition
    def critical_s(self, X: Any) -> Floats:
        """A confidence score: the s up to which each row keeps a single class, to 0.01%.

        It is 0 for a row that even s = 1e-6 leaves undecided.
        """
        return self._critical_s(X)[:, 0]

    def explain(self, x: Any, candidate: Any = None) -> Explanation:
        """Say why one row is undecided or decided, or why a candidate class is rejected or kept."""
        name = self.target_name_
        given = None if candidate is None else (self.network_.dag.index(name, candidate),)
        return self._explain(x, None, given)
