"""A tree-augmented naive credal classifier, built on credalnet's public interface alone.

pgmpy learns the tree, the global IDM quantifies it, and the generic solvers classify. Run this
file to compare it with the naive credal classifier on data that scikit-learn ships.
"""

import warnings

import numpy as np
import pandas as pd
from pgmpy.estimators import TreeSearch
from sklearn import datasets
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import StratifiedKFold

import credalnet as cn
from credalnet import metrics
from credalnet.models import NCC
from credalnet.preprocessing import EqualFrequencyBins
from credalnet.solvers import Query, choose_solver

CLASS = "class"


class TreeAugmentedNCC(ClassifierMixin, BaseEstimator):
    """Each feature has the class and at most one other feature as parents.

    The parameters are those of `credalnet.models.NCC`.
    """

    def __init__(self, s=1.0, epsilon=0.0, bins=4):
        self.s = s
        self.epsilon = epsilon
        self.bins = bins

    def fit(self, X, y):
        self.bins_ = EqualFrequencyBins(self.bins).fit(X)
        self.classes_, classes = np.unique(y, return_inverse=True)
        sizes = {f"x{i}": len(states) for i, states in enumerate(self.bins_.states_.values())}
        data = pd.DataFrame(self.bins_.transform(X), columns=list(sizes)).assign(**{CLASS: classes})

        # pgmpy takes no gaps, so the tree search sees a gap as one more state.
        search = TreeSearch(data.fillna(-1).astype(int), root_node="x0", n_jobs=1)
        tree = search.estimate("tan", class_node=CLASS, show_progress=False)
        # It also leaves out constant features, so every feature is joined to the class here.
        edges = [(CLASS, feature) for feature in sizes] + list(tree.edges)

        dag = cn.DAG(edges, states={CLASS: len(self.classes_), **sizes})
        self.network_ = cn.learn(dag, data, s=self.s, epsilon=self.epsilon)
        return self

    def _solve(self, task, X):
        """Ask about all the rows in one query. A missing value is -1, and becomes hidden."""
        rows = np.nan_to_num(self.bins_.transform(X), nan=-1).astype(int)
        query = Query((CLASS,), {f"x{i}": i for i in range(rows.shape[1])}, rows)
        return choose_solver(task, self.network_, query).run(self.network_, query)

    def predict(self, X):
        """The most probable class under the BDeu prior."""
        return self.classes_[self._solve("map", X).configurations[:, 0]]

    def predict_set(self, X):
        """Which classes are maximal: an array of bool, of shape (n_rows, n_classes)."""
        answer = self._solve("maximality", X)
        kept = answer.states()[:, 0]
        if not answer.exact.all():
            message = f"{(~answer.exact).sum()} rows ran out of time and may keep extra classes."
            warnings.warn(message, cn.CredalWarning, stacklevel=2)
        return kept


def cross_validated(classifier, X, y, folds=10):
    """The accuracy of `predict`, then the determinacy, u65 and u80 of `predict_set`."""
    best, sets = np.empty_like(y), np.empty((len(y), len(np.unique(y))), dtype=bool)
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y):
        fitted = clone(classifier).fit(X[train], y[train])
        best[test], sets[test] = fitted.predict(X[test]), fitted.predict_set(X[test])
    return (best == y).mean(), metrics.determinacy(sets), metrics.u65(y, sets), metrics.u80(y, sets)


def main():
    print("| Data | Classifier | epsilon | Accuracy | Determinacy | u65 | u80 |")
    print("|---|---|---|---|---|---|---|")
    for name in ("iris", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        for epsilon in (0.0, 0.05):
            for model in (NCC, TreeAugmentedNCC):
                scores = (f"{100 * x:.1f}" for x in cross_validated(model(epsilon=epsilon), X, y))
                print(f"| {name} | {model.__name__} | {epsilon:g} | {' | '.join(scores)} |")


if __name__ == "__main__":
    main()
