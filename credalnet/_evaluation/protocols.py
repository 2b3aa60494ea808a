"""Preparing data once for all the estimators of a fold."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from credalnet._errors import CredalWarning
from credalnet._files.datasets.read import DeclaredStates
from credalnet._preparation.cfs import select_features
from credalnet._preparation.columns import Columns
from credalnet._preparation.encoding import Encoder
from credalnet._preparation.rare import frequent_part
from credalnet._preparation.targets import Targets
from credalnet._preparation.transformers import with_gaps
from credalnet._types import Bools, Ints


@dataclass(frozen=True)
class Preparation:
    """Binning, then feature selection."""

    bins: Any
    features: str

    def __post_init__(self) -> None:
        if self.features not in ("cfs", "all"):
            raise ValueError(f"features must be 'cfs' or 'all', not {self.features!r}.")

    def apply(self, table: Columns, targets: Targets, train: Bools) -> pd.DataFrame:
        """Fit on the training rows, and encode all the rows as integers with declared states."""
        encoder = Encoder.fit(
            table, self.bins, weights=None if train.all() else train.astype(float)
        )
        # A category that only held-out rows show is a gap, which is to be expected of folds.
        with warnings.catch_warnings(action="ignore", category=CredalWarning):
            codes, features = encoder.transform(table), encoder.features
        if self.features == "cfs":
            kept = select_features(codes[train], targets.codes[train])
            if kept.size:
                codes, features = codes.take(kept, axis=1), tuple(features[j] for j in kept)
        values = with_gaps(codes) if codes.min() < 0 else codes
        frame = pd.DataFrame(values, columns=[feature.name for feature in features], copy=False)
        frame.attrs["states"] = DeclaredStates(
            {f.name: list(range(len(f.states))) for f in features}
        )
        return frame


def prepare_as_the_paper(
    table: Columns, targets: Targets, preparation: Preparation
) -> tuple[pd.DataFrame, Targets]:
    """Drop rare labels and empty rows; then bin all numbers and select, on all the data."""
    rows: Ints = np.arange(len(table))
    if targets.classes is None:
        rows, labels = frequent_part(targets.codes)
        targets = targets.take(slice(None), labels)
    if isinstance(preparation.bins, int | np.integer):
        # Cutting a column of two values would change nothing.
        bins = {
            feature.name: preparation.bins
            for j, feature in enumerate(Encoder.fit(table, preparation.bins).features)
            if feature.cuts is not None
            or (
                len(feature.states) > 2
                and table.is_numeric(j)
                and feature.name not in table.declared
            )
        }
        preparation = replace(preparation, bins=bins or preparation.bins)
    frame = preparation.apply(table, targets, np.isin(np.arange(len(table)), rows))
    return frame.iloc[rows], targets.take(rows)
