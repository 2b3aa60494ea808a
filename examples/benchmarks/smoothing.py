"""Bound one hidden state of a hidden Markov model given all its observations.

Usage: python examples/benchmarks/smoothing.py [--seeds FIRST STOP] [--tolerance GAP] [ROWS ...]

Each model has 50 steps and random tables, and is asked about its first, middle and last-but-four
step. A gap is the largest distance between an inner bound and its outer bound, over all states.
"""

import argparse
import itertools
import time

import numpy as np

import credalnet as cn
from credalnet._inference.strong_extension import clock

N_STEPS, TARGETS, SECONDS = 50, (0, 25, 45), 5

CASES = [(6, 0.01, 0.7), (6, 0.02, 0), (10, 0.01, 0), (10, 0.02, 0.7), (8, 0.05, 0.5)]
"""The number of states, the imprecision, and the least probability that a state is kept."""


def contaminated(p, epsilon, rng):
    return cn.Contaminated(p, epsilon)


def intervals(p, epsilon, rng):
    """Every probability has an interval of width epsilon."""
    return cn.Intervals(np.maximum(p - epsilon / 2, 0), np.minimum(p + epsilon / 2, 1))


def vertices(p, epsilon, rng):
    """Four random distributions near the row."""
    return cn.Vertices(p + 2 * epsilon * (rng.dirichlet(np.full(len(p), 0.3), 4) - p))


ROWS = {kind.__name__: kind for kind in (contaminated, intervals, vertices)}


def hidden_markov(kind, n_states, epsilon, stay, seed):
    """A network, and observations drawn from the tables that its rows are made around."""
    rng = np.random.default_rng(seed)
    moves, shows = rng.dirichlet(np.ones(n_states), (2, n_states))
    moves, start = stay * np.eye(n_states) + (1 - stay) * moves, np.full(n_states, 1 / n_states)
    evidence, chances = {}, start
    for step in range(N_STEPS):
        state = rng.choice(n_states, p=chances)
        evidence[f"seen{step}"], chances = int(rng.choice(n_states, p=shows[state])), moves[state]
    edges = [*itertools.pairwise(range(N_STEPS)), *enumerate(evidence)]
    dag = cn.DAG(edges, dict.fromkeys([*range(N_STEPS), *evidence], n_states))
    moves, shows = (tuple(kind(p, epsilon, rng) for p in table) for table in (moves, shows))
    tables = {node: shows if node in evidence else moves for node in dag}
    return cn.CredalNetwork(dag, {**tables, 0: kind(start, epsilon, rng)}), evidence


def measure(network, target, evidence, tolerance):
    """The gap, the widest inner interval, and the seconds taken."""
    started = time.monotonic()
    found = cn.posterior(network, target, evidence, time_limit=SECONDS, tolerance=tolerance)
    gap = max((found.inner_lower - found.lower).max(), (found.upper - found.inner_upper).max())
    return gap, (found.inner_upper - found.inner_lower).max(), time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 3), metavar=("FIRST", "STOP"))
    parser.add_argument("--tolerance", type=float, help="stop at this gap, and not at the limit")
    arguments = parser.parse_args()
    clock.PATIENT = True  # Compiling is not timed.
    network, evidence = hidden_markov(contaminated, *CASES[0], seed=0)
    cn.posterior(network, 0, evidence, time_limit=0)
    print("| Rows | States | Epsilon | Stay | Widest interval | Gap at most 0.02 ", end="")
    print("| Median gap | Largest gap | Median time | Longest time |\n" + "|---" * 10 + "|")
    for name, case in itertools.product(arguments.rows, CASES):
        models = (hidden_markov(ROWS[name], *case, seed) for seed in range(*arguments.seeds))
        gaps, widths, seconds = np.transpose(
            [measure(net, at, seen, arguments.tolerance) for net, seen in models for at in TARGETS]
        )
        cells = [name, *case, f"{widths.max():.2f}", f"{(gaps <= 0.02).sum()} of {len(gaps)}"]
        cells += [f"{summary(gaps):.2g}" for summary in (np.median, np.max)]
        cells += [f"{summary(seconds):.1f} s" for summary in (np.median, np.max)]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
