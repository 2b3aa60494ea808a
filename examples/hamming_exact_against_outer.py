"""Compare the exact maximal set under Hamming loss with its outer approximation, on random trees.

    python examples/hamming_exact_against_outer.py

Each node has a probability drawn uniformly from [0, 1], widened by the imprecision on both sides
and clipped to [0, 1].
"""

import _experiments as ex
import numpy as np
import pandas as pd

import credalnet as cn

LABELS = [2, 4, 6, 8, 10]
IMPRECISIONS = [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.45]
MEASURES = {
    "differs": "Trees where the approximation is not exact (%)",
    "surplus": "Its sequences that are not maximal (%)",
}


def surplus(rng, n_labels, imprecision):
    """The share of the outer approximation's sequences that are not maximal, on one tree."""
    centre = rng.random(2**n_labels - 1)
    tree = cn.ProbabilityTree((centre - imprecision).clip(0), (centre + imprecision).clip(max=1))
    return 1 - len(cn.hamming_maximal(tree)) / 2 ** pd.isna(cn.hamming_partial(tree)).sum()


def main():
    parser = ex.parser(__doc__)
    parser.add_argument("--trees", type=int, default=300, help="trees for each setting")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    shares = np.array(
        [
            [[surplus(rng, m, width) for _ in range(arguments.trees)] for width in IMPRECISIONS]
            for m in LABELS
        ]
    )
    means = {"differs": 100 * (shares > 0).mean(axis=2), "surplus": 100 * shares.mean(axis=2)}

    figure, (axes,) = ex.panels(1, 2, (8.5, 3.4))
    for ax, (key, title) in zip(axes, MEASURES.items(), strict=True):
        table = pd.DataFrame(means[key], pd.Index(LABELS, name="Labels"), IMPRECISIONS)
        ex.print_table(f"{title}, by imprecision", table.rename(columns=str).reset_index())
        for m, values, style in zip(LABELS, means[key], ex.LINES, strict=False):
            ax.plot(IMPRECISIONS, values, label=f"{m} labels", **style)
        ax.set(title=title, xlabel="imprecision")
    ax.legend()
    ex.save(figure, arguments, "hamming-exact-against-outer.png")


if __name__ == "__main__":
    main()
