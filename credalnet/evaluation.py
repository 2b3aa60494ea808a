"""Cross-validation of credal and precise classifiers, and their comparison over data sets."""

from credalnet._evaluation.comparison import ranks, signed_rank
from credalnet._evaluation.cross_validation import cross_validate
from credalnet._evaluation.result import Evaluation

__all__ = ["Evaluation", "cross_validate", "ranks", "signed_rank"]
