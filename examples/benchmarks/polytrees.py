"""Time 2U on binary polytrees of growing size, with every leaf observed.

Usage: python examples/benchmarks/polytrees.py
"""

import time

import numpy as np

import credalnet as cn


def polytree(n):
    """Each variable is joined to one of the three before it, in a random direction."""
    rng = np.random.default_rng(n)
    pairs = [(max(j - int(rng.integers(1, 4)), 0), j) for j in range(1, n)]
    dag = cn.DAG([pair[:: rng.choice([1, -1])] for pair in pairs], dict.fromkeys(range(n), 2))
    tables = {
        node: {
            given: cn.Contaminated(rng.dirichlet([1, 1]), 0.05)
            for given in dag.configurations(dag.parents(node))
        }
        for node in dag
    }
    return cn.CredalNetwork(dag, tables)


def main():
    cn.posterior(polytree(10), 0)
    print("| Variables | Solver | Exact | Time | For each variable |\n|---|---|---|---|---|")
    for n in (100, 1_000, 10_000, 30_000):
        network = polytree(n)
        evidence = {node: 0 for node in range(1, n) if not network.dag.children(node)}
        started = time.process_time()
        found = cn.posterior(network, 0, evidence)
        seconds = time.process_time() - started
        print(
            f"| {n:,} | {found.solver} | {found.exact} | {seconds:.3f} s "
            f"| {1e6 * seconds / n:.0f} µs |"
        )


if __name__ == "__main__":
    main()
