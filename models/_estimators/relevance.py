"""Binary relevance: one naive classifier for each label."""

from typing import Any

from credalnet._inference.query import Query
from credalnet._learning import IDMNetwork
from credalnet._types import Floats

from .distributed import by_partition
from .labels import ExplainingMultilabel, Multilabel
from .tally import Tally
from .targets import Targets


class _BinaryRelevance(Multilabel):
    """One network, with a disconnected naive part for each label."""

    def _build(self, targets: Targets, tally: Tally) -> tuple[IDMNetwork, Query]:
        return self._network(tally, {})

    @by_partition
    def predict_proba(self, X: Any) -> Floats:
        """The BDeu posterior that each label is 1: ``(n_rows, n_labels)``.

        After a fit on a one-dimensional y it has a column for each of the two classes.
        """
        posterior = self._bdeu_posterior(X)
        return posterior[:, 0] if self._targets.flat else posterior[:, :, 1].copy()


class BinaryRelevanceNBC(_BinaryRelevance):
    """One naive Bayes classifier for each label. Its parameters are those of `NBC`."""


class BinaryRelevanceNCC(_BinaryRelevance, ExplainingMultilabel):
    """One naive credal classifier for each label. Its parameters are those of `NCC`.

    The labels are independent, so its partial vectors are exact under Hamming loss too.

    Examples
    --------
    >>> from credalnet.models import swiss_example
    >>> X, Y = swiss_example(merged=True)
    >>> BinaryRelevanceNCC().fit(X, Y).predict_partial(X[:1])
       German  French  Italian
    0       1    <NA>     <NA>
    """
