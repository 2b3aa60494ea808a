"""Slow, literal versions of feature selection and of the scores."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, product


def entropy(values):
    return -sum(n / len(values) * math.log(n / len(values)) for n in Counter(values).values())


def symmetrical_uncertainty(x, y):
    pairs = [(a, b) for a, b in zip(x, y, strict=True) if a >= 0 and b >= 0]
    total = entropy([a for a, _ in pairs]) + entropy([b for _, b in pairs])
    if total == 0:
        return 0.0
    return 2 * (total - entropy(pairs)) / total * len(pairs) / sum(a >= 0 for a in x)


def cfs(columns, label):
    relevance = [symmetrical_uncertainty(label, column) for column in columns]
    between = [[symmetrical_uncertainty(a, b) for b in columns] for a in columns]
    useful = [j for j, r in enumerate(relevance) if r > 1e-10]

    def merit(subset):
        redundancy = sum(between[a][b] for a, b in combinations(subset, 2))
        total = sum(relevance[j] for j in subset)
        return round(total / math.sqrt(len(subset) + 2 * redundancy), 10) if subset else 0

    path, best = [], []
    while len(path) < min(len(useful), len(best) + 5):
        path = max(([*path, j] for j in useful if j not in path), key=merit)
        best = max(best, path, key=merit)
    for j in sorted(useful, key=lambda j: -round(relevance[j], 10)):
        if j not in best and all(between[k][j] <= relevance[j] + 1e-10 for k in best):
            best = [*best, j]
    return set(best)


def joint_discount(truth, sets):
    """List every answer on the known labels, and pay 1/k if the truth is among the k."""
    known = [i for i, value in enumerate(truth) if value >= 0]
    answers = list(product(*([c for c in (0, 1) if sets[i][c]] for i in known)))
    return Fraction(tuple(truth[i] for i in known) in answers, len(answers))
