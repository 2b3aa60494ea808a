"""What all the estimators share in learning: from raw rows to counts to a network."""

from __future__ import annotations

import copy
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from credalnet._inference.query import Query, checked_time_limit
from credalnet._learning import IDMNetwork
from credalnet._learning.learn import checked_weights
from credalnet._learning.prior import checked_strength
from credalnet._preparation.columns import Columns, refuse_empty
from credalnet._preparation.encoding import Encoder
from credalnet._text import listed
from credalnet._types import Floats, Ints

from . import distributed
from .tally import Tally
from .targets import Targets


class Learner(ClassifierMixin, BaseEstimator, ABC):
    """Fitting, adding to and merging counts. A subclass supplies the topology."""

    s: float
    epsilon: float = 0.0
    bins: Any
    states: Mapping[Any, Any] | None
    features: Any
    solver: str
    time_limit: float | None
    n_jobs: int | None

    _encoder: Encoder
    _targets: Targets
    _parents: tuple[int, ...]
    _tally: Tally
    _query: Query
    network_: IDMNetwork

    @abstractmethod
    def _learn_targets(self, y: Any, weights: Floats | None, classes: Any) -> Targets:
        """The names and classes of the targets."""

    @abstractmethod
    def _build(self, targets: Targets, tally: Tally) -> tuple[IDMNetwork, Query]:
        """The network of some counts, and the query that predicts, with no rows yet."""

    def _choose_parents(self, labels: Ints, weights: Floats | None) -> tuple[int, ...]:
        """The labels that other labels depend on."""
        return ()

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Count the training rows and build the network.

        Parameters
        ----------
        X : array-like, sparse matrix, DataFrame or Dask DataFrame of shape (n_rows, n_features)
            Numbers, text or categories. A gap drops out of its own feature's counts only.
        y : array-like of shape (n_rows,) or (n_rows, n_labels)
            NaN, None, ``"?"`` and ``"*"`` are missing. A row counts wherever it is informative.
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.
        """
        return self._add_rows(X, y, sample_weight, None, first=True)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows to the counts.

        The first call fixes the bins, states, features, classes and superclass, unless they are
        given. With those equal, the result is that of one `fit` on all the rows.

        Parameters
        ----------
        classes : array-like, optional
            For a single label, all the classes that will occur.
        """
        return self._add_rows(X, y, sample_weight, classes, not hasattr(self, "network_"))

    def merge(self, other: Self) -> Self:
        """A new estimator with the counts of both, which must agree in everything else."""
        self._require_fit()
        if type(other) is not type(self):
            raise TypeError(f"Cannot merge {type(other).__name__} into {type(self).__name__}.")
        other._require_fit()
        mine, theirs = self._layout(), other._layout()
        for what in mine:
            if mine[what] != theirs[what]:
                raise ValueError(
                    f"Cannot merge models that differ in {what}: {mine[what]!r:.200} against "
                    f"{theirs[what]!r:.200}. Give both the same `bins`, `states`, `features` "
                    "and `superclass`."
                )
        merged: Self = copy.copy(self).set_params(**self._prior)
        merged._adopt(self._tally + other._tally)
        return merged

    def _layout(self) -> dict[str, Any]:
        """Everything that must agree for counts to add."""
        return {
            "their priors": self._prior,
            "their labels": self._targets.names,
            "their classes": self._targets.classes.tolist(),
            "their features": self.features_,
            **{
                f"the bins or states of {f.name!r}": f.cuts or f.states
                for f in self._encoder.features
            },
            "their superclass or order": [self._targets.names[i] for i in self._parents],
        }

    def _add_rows(self, X: Any, y: Any, sample_weight: Any, classes: Any, first: bool) -> Self:
        checked_strength(self.s, self.epsilon)
        checked_time_limit(self.time_limit)
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y, sample_weight = distributed.gathered(y), distributed.gathered(sample_weight)
        table = distributed.Partitions(X) if distributed.is_dask(X) else Columns(X)
        refuse_empty(len(table), len(table.names))
        y = Targets.checked_length(y, len(table))
        weights = checked_weights(sample_weight, len(table))
        if first and weights is not None and not weights.any():
            raise ValueError("Every sample_weight is zero, so there is nothing to learn from.")

        # Work on a copy, so that a failure leaves this estimator as it was.
        new = copy.copy(self)
        if first:
            new._targets = self._learn_targets(y, weights, classes)
        labels = new._targets.encode(y, weights)
        if first:
            new._parents = new._choose_parents(labels, weights)
            new._encoder = self._learn_encoder(table, labels, weights)
        if isinstance(table, Columns):
            tally = new._count(table, labels, weights)
        else:
            tally = table.total(new._count, labels, weights)
        new._adopt(tally if first else self._tally + tally)
        self.__dict__ = new.__dict__
        return self

    def _learn_encoder(
        self, table: Columns | distributed.Partitions, labels: Ints, weights: Floats | None
    ) -> Encoder:
        by_cfs = isinstance(self.features, str)
        if by_cfs and self.features != "cfs":
            raise ValueError(f"features must be a list of columns or 'cfs'; got {self.features!r}.")
        options = self.bins, self.states, None if by_cfs else self.features, weights
        if isinstance(table, Columns):
            encoder = Encoder.fit(table, *options, self.n_jobs)
        elif by_cfs:
            raise ValueError("features='cfs' needs X in memory. Select on a sample, and list them.")
        else:
            encoder = table.encoder(*options)
        if not by_cfs:
            return encoder
        from credalnet._preparation.cfs import select_features

        if weights is not None:
            raise ValueError(
                "features='cfs' cannot use sample_weight. Select first, and list them."
            )
        chosen = select_features(encoder.transform(table), labels)
        return dataclasses.replace(encoder, features=tuple(encoder.features[k] for k in chosen))

    def _count(self, X: Any, labels: Ints, weights: Floats | None) -> Tally:
        codes = self._encoder.read(X, type(self).__name__)
        n_states = len(self._targets.classes)
        tally = Tally.count(codes, labels, n_states, self._parents, weights, self.n_jobs)
        codes.warn_of_unseen()
        return tally

    def _adopt(self, tally: Tally) -> None:
        """Set everything that follows from the counts."""
        self._tally = tally
        # set_params may change these later, without a new fit.
        self._prior = {k: v for k, v in vars(self).items() if k in ("s", "epsilon", "coupling")}
        self.network_, self._query = self._build(self._targets, tally)
        # scikit-learn tells multilabel estimators by their row of classes for each label.
        classes, n_labels = self._targets.classes, len(self._targets.names)
        self.classes_ = classes if self._targets.flat else np.tile(classes, (n_labels, 1))
        self.n_features_in_ = len(self._encoder.columns)
        self.features_ = [feature.name for feature in self._encoder.features]
        self.states_ = {
            f.name: list(f.states) if f.cuts is None else None for f in self._encoder.features
        }
        self.bins_ = {f.name: list(f.cuts) for f in self._encoder.features if f.cuts is not None}
        self.__dict__.pop("feature_names_in_", None)
        if self._encoder.named and all(isinstance(name, str) for name in self._encoder.columns):
            self.feature_names_in_ = np.array(self._encoder.columns, dtype=object)

    def _require_fit(self) -> None:
        from sklearn.exceptions import NotFittedError

        if not hasattr(self, "network_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    def _one_row(self, x: Any) -> Any:
        """A mapping, Series, list or table of one row, as a table."""
        if isinstance(x, Mapping | pd.Series):
            x = pd.DataFrame([dict(x)])
            if not self._encoder.named and set(x.columns) == set(self._encoder.columns):
                x = x[list(self._encoder.columns)]
        elif not hasattr(x, "tocsr") and np.ndim(x) == 1:
            x = x[None] if isinstance(x, np.ndarray) else [x]
        elif x is not None and np.ndim(x) == 1:
            x = x.reshape(1, -1)
        if np.shape(x)[:1] != (1,):
            raise ValueError(
                f"Expected one row of {listed(self.features_)}; got shape {np.shape(x)}."
            )
        return x

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags
