"""Data preparation for discrete classifiers: bins, feature selection and rare labels."""

from credalnet._preparation.rare import drop_rare_labels
from credalnet._preparation.transformers import CFS, EqualFrequencyBins

__all__ = ["CFS", "EqualFrequencyBins", "drop_rare_labels"]
