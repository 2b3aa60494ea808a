"""The tree solver for Hamming loss against the same O(3^m) pass in plain numpy.

Run ``python examples/benchmarks/hamming_tree.py [DATA]``. With a multilabel data set, it also
times the classifiers on its first 200 rows, after fitting them on the rest.
"""

import functools
import sys
import timeit

import numpy as np

import credalnet as cn


def plain_numpy(lower, upper):
    """Backward induction on arrays (nodes, partial vectors), then one fold for each label."""
    m = len(lower).bit_length()
    values = np.zeros((2**m, 1))
    for depth in reversed(range(m)):
        low, high = (bound[2**depth - 1 : 2 ** (depth + 1) - 1, None] for bound in (lower, upper))
        zero, gain = values[::2], values[1::2] - values[::2]
        options = [(zero - r / 2, gain + r) for r in (-1, 1, 0)]
        values = np.hstack([base + np.minimum(low * g, high * g) for base, g in options])
    beaten = values > 1e-9
    for label in range(m):
        beaten = beaten.reshape(2**label, 3, -1)
        beaten = beaten[:, 1::-1] | beaten[:, 2:]
    return np.argwhere(~beaten.reshape([2] * m))


def main():
    print("| Labels | Undecided | Solver, s | Plain numpy, s | Times faster |\n" + "|---" * 5 + "|")
    for m, radius in [(14, 0.3), (14, 0.01), (16, 0.3), (18, 0.3)]:
        centre = np.random.default_rng(0).random(2**m - 1)
        if radius > 0.1:  # The worst case: no label is decided, so none can be left out.
            centre = 0.25 + centre / 2
        bounds = (centre - radius).clip(0, 1), (centre + radius).clip(0, 1)
        tree = cn.ProbabilityTree(*bounds)
        found = cn.hamming_maximal(tree)
        assert found.exact
        ours = min(timeit.repeat(functools.partial(cn.hamming_maximal, tree), number=1, repeat=3))
        row = f"| {m} | {cn.hamming_partial(tree).isna().sum()} | {ours:.3f} |"
        if m > 16:
            print(row, "not run | |")
            continue
        assert np.array_equal(found, plain_numpy(*bounds))
        plain = min(timeit.repeat(functools.partial(plain_numpy, *bounds), number=1, repeat=3))
        print(row, f"{plain:.3f} | {plain / ours:.1f} |")


def classifiers(path):
    X, Y = cn.read_dataset(path)
    print("\n| ms a row | predict_hamming | predict_intervals | hamming_maximal | critical_s |")
    print("|---" * 5 + "|")
    for kind in (cn.models.BinaryRelevanceNCC, cn.models.MNCC, cn.models.CredalChain):
        clf = kind().fit(X[200:], Y[200:])
        clf.predict_hamming(X[:20])
        jobs = [
            (functools.partial(clf.predict_hamming, X[:200]), 200),
            (functools.partial(clf.predict_intervals, X[:200]), 200),
            (lambda clf=clf: [clf.hamming_maximal(X.iloc[row]) for row in range(10)], 10),
            (
                functools.partial(clf.critical_s, X[: 2 if kind is cn.models.CredalChain else 200]),
                None,
            ),
        ]
        times = [
            1e3 * timeit.timeit(job, number=1) / (rows or len(job.args[0])) for job, rows in jobs
        ]
        print(f"| {kind.__name__} |", " | ".join(f"{ms:,.2f}" for ms in times), "|")


if __name__ == "__main__":
    main()
    for data in sys.argv[1:]:
        classifiers(data)
