"""Bound queries on networks that are too wide for a circuit.

Usage: python examples/benchmarks/wide_networks.py [--seconds 10] [NETWORK ...]

A cell has the width of the widest outer interval and, in brackets, that of the widest inner one,
if a member could be evaluated. The exact width lies between them.
"""

import argparse
from importlib.resources import files

import numpy as np
from diagnosis import random_diagnoses

import credalnet as cn
from credalnet._inference.strong_extension import clock


def with_random_tables(edges, n_states, rng):
    dag = cn.DAG(edges)
    dag = dag.with_states(dict.fromkeys(dag, n_states))
    tables = {
        node: {
            given: rng.dirichlet(np.ones(n_states))
            for given in dag.configurations(dag.parents(node))
        }
        for node in dag
    }
    return cn.CredalNetwork(dag, tables)


def grid(rng, n=30):
    """Binary variables, each below its upper and its left neighbour."""
    edges = [(v - n, v) for v in range(n, n * n)] + [(v - 1, v) for v in range(n * n) if v % n]
    return with_random_tables(edges, 2, rng)


def dense(rng, n=300):
    """Binary variables, each with three parents among all those before it."""
    edges = [(int(u), v) for v in range(n) for u in rng.permutation(v)[:3]]
    return with_random_tables(edges, 2, rng)


RANDOM = {"grid": grid, "dense": dense}
NAMES = ("barley", "mildew", "diabetes", "munin1", "link", *RANDOM)


def precise_network(name):
    if name in RANDOM:
        return RANDOM[name](np.random.default_rng(0))
    return cn.read_network(files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz")


def widths(network, target, evidence, seconds):
    found = cn.posterior(network, target, evidence, time_limit=seconds, tolerance=1e-3)
    outer, inner = (found.upper - found.lower).max(), (found.inner_upper - found.inner_lower).max()
    assert not inner < 0
    return f"{outer:.2g}" + ("" if np.isnan(inner) else f" ({inner:.2g})")


def line(name, seconds):
    """The leaf with most ancestors, a parent of it given that leaf, and three random diagnoses."""
    precise = precise_network(name)
    dag, diagnoses = precise.dag, list(random_diagnoses(precise, 3, seed=0))
    leaf = max(sorted(dag), key=lambda node: len(dag.ancestral_set([node])))
    finding = {leaf: dag.states[leaf][len(dag.states[leaf]) // 2]}
    wide, narrow = cn.contaminate(precise, 0.02), cn.contaminate(precise, 0.001)
    cells = [widths(wide, leaf, {}, seconds), widths(wide, dag.parents(leaf)[0], finding, seconds)]
    for network in (wide, narrow):
        cells.append(", ".join(widths(network, *query, seconds) for query in diagnoses))
    return f"| {name} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("networks", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--seconds", type=float, default=10)
    arguments = parser.parse_args()
    clock.PATIENT = True  # Compiling is not timed.
    print("| Network | Prediction | Parent, given its child | Diagnoses | The same at 0.001 |")
    print("|---" * 5 + "|")
    for name in arguments.networks:
        print(line(name, arguments.seconds), flush=True)


if __name__ == "__main__":
    main()
