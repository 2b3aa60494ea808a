"""The decoupled MNCC by its definition: every pair of sequences, and a search over each t."""

import itertools

import numpy as np

_EDGE = np.logspace(-14, -3, 40)
_GRID = np.concatenate([_EDGE, np.linspace(2e-3, 1 - 2e-3, 400), 1 - _EDGE[::-1]])


def _least(function):
    grid = _GRID
    for _ in range(3):
        values = function(grid) + 0 * grid
        at = values.argmin()
        grid = np.linspace(grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)], 101)
    return values.min()


class Oracle:
    """X and Y are float arrays with NaN for gaps. Label 0 is the superclass."""

    def __init__(self, X, Y, x, s):
        self.X, self.Y, self.x, self.s = X, Y, x, s
        self.q = Y.shape[1]
        self.g = {
            (i, b): _least(lambda t, i=i, b=b: self._features(i, 1 - b, b, t))
            for i in range(1, self.q)
            for b in (0, 1)
        }

    def _child(self, parent, child, rival, candidate, t):
        def probability(pair, mass, agreeing):
            rows = (parent == pair[0]) & ~np.isnan(child)
            return ((child[rows] == pair[1]).sum() + agreeing) / (rows.sum() + mass)

        low = probability(rival, self.s * (1 - t), 0)
        return low / probability(candidate, self.s * t, self.s * t)

    def _features(self, i, a, b, t):
        ratio = 1.0
        for column, value in zip(self.X.T, self.x, strict=True):
            if not np.isnan(value):
                ratio = ratio * self._child(self.Y[:, i], column, (a, value), (b, value), t)
        return ratio

    def ratio(self, a, b):
        root, differing = self.Y[:, 0], [i for i in range(1, self.q) if a[i] != b[i]]

        def rest(t):
            if a[0] == b[0]:
                ratio = 1.0
                for i in differing:
                    n = [((root == a[0]) & (self.Y[:, i] == c[i])).sum() for c in (a, b)]
                    ratio = ratio * n[0] / (n[1] + self.s * t)
                return ratio
            ratio = ((root == a[0]).sum() + self.s * (1 - t)) / ((root == b[0]).sum() + self.s * t)
            for i in range(1, self.q):
                ratio = ratio * self._child(root, self.Y[:, i], (a[0], a[i]), (b[0], b[i]), t)
            return ratio * self._features(0, a[0], b[0], t)

        return _least(rest) * np.prod([self.g[i, b[i]] for i in differing])

    def maximal(self):
        sequences = list(itertools.product((0, 1), repeat=self.q))
        return [b for b in sequences if not any(self.ratio(a, b) > 1 + 1e-8 for a in sequences)]


def random_problem(seed, q=None, gaps=None):
    """Small correlated data in which every label has both states; features have states 0 to 2."""
    rng = np.random.default_rng(seed)
    n, m = rng.choice([6, 12, 30, 80]), rng.integers(1, 4)
    q = q or rng.integers(1, 5)
    Y = (rng.random((n, q)) < 0.2 + 0.5 * rng.random((n, 1))).astype(float)
    X = rng.integers(0, 2, (n, m)) + Y[:, rng.integers(q, size=m)] * (rng.random((n, m)) < 0.5)
    x = X[rng.integers(n)].copy()
    if seed % 3 == 0 if gaps is None else gaps:
        for array in (X, Y, x):
            array[rng.random(array.shape) < 0.2] = np.nan
    Y[0], Y[1] = 0, 1
    options = {
        "s": rng.choice([0.5, 1.0, 1.0, 2.0, 5.0]),
        "states": dict.fromkeys(range(m), (0, 1, 2)),
    }
    return X, Y, x, options
