"""Follow incorrectness and completeness as training labels go missing at random.

    python examples/missing_labels.py DATA_FOLDER

Each label has its own naive credal classifier. Only training labels are hidden.
"""

import _experiments as ex
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from credalnet.evaluation import cross_validate
from credalnet.models import BinaryRelevanceNCC

SIZES = [0, 0.5, 1, 2, 5]
MISSING = [0, 20, 40, 60, 80]
MEASURES = ["incorrectness", "completeness"]


class HideLabels(BaseEstimator):
    """Fit a classifier after hiding a percentage of the labels, the same for any classifier."""

    def __init__(self, classifier, percent, seed):
        self.classifier, self.percent, self.seed = classifier, percent, seed

    def fit(self, X, Y):
        order = np.random.default_rng(self.seed).permutation(Y.size).reshape(Y.shape)
        self.classifier_ = clone(self.classifier).fit(
            X, Y.mask(order < Y.size * self.percent / 100)
        )
        return self

    def predict_set(self, X):
        return self.classifier_.predict_set(X)


def measure(X, Y, seed, jobs):
    """Features are not selected, because selection would see the hidden labels."""
    models = {
        (s, percent): HideLabels(BinaryRelevanceNCC(s=s), percent, seed)
        for s in SIZES
        for percent in MISSING
    }
    scores = cross_validate(models, X, Y, features="all", seed=seed, n_jobs=jobs).scores
    return 100 * scores[MEASURES].set_axis(pd.MultiIndex.from_tuples(models))


def measure_all(description, measure):
    """Read the command line, and average a table of scores over shuffles of each data set."""
    parser = ex.parser(description, ["emotions", "yeast", "scene"])
    parser.add_argument("--shuffles", type=int, default=1, help="cross-validations to average")
    arguments = parser.parse_args()
    results = {
        name: sum(measure(X, Y, seed, arguments.jobs) for seed in range(arguments.shuffles))
        / arguments.shuffles
        for name, X, Y in ex.data_sets(arguments)
    }
    return arguments, results


def main():
    arguments, results = measure_all(__doc__, measure)
    ex.print_table(
        "Incorrectness / completeness (%), by the share of labels missing",
        [
            {"Data set": name, "s": f"{s:g}"}
            | {f"{p}%": "{:.1f} / {:.1f}".format(*scores.loc[s, p]) for p in MISSING}
            for name, scores in results.items()
            for s in SIZES
        ],
    )
    figure, axes = ex.panels(2, len(results), (3 * len(results), 5.2), sharex=True)
    for column, (name, scores) in zip(axes.T, results.items(), strict=True):
        for ax, key in zip(column, MEASURES, strict=True):
            for s, style in zip(SIZES, ex.LINES, strict=False):
                ax.plot(MISSING, scores.loc[s, key], label=f"s = {s:g}", **style)
            ax.set(ylabel=f"{key} (%)")
        column[0].set(title=name)
        column[1].set(xlabel="training labels missing (%)", xticks=MISSING)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=len(SIZES))
    ex.save(figure, arguments, "missing-labels.png")


if __name__ == "__main__":
    main()
