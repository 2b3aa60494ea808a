"""Bound a cause given many findings, and report the gap that is left.

Usage: python examples/benchmarks/diagnosis.py NETWORK_FOLDER QUERIES.json [PART ...]

The folder has the networks of the bnlearn repository as NAME.bif.gz. Each query has a network, an
epsilon, a target and evidence, and the outer and inner bounds that an earlier solver found. A gap
is the largest distance between an inner bound and its outer bound, over all states.
"""

import argparse
import functools
import json
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from multilinear import scip_lower_bound

import credalnet as cn
from credalnet._inference.strong_extension import clock

EPSILON, FRESH_SEED = 0.02, 1


@functools.cache
def network(folder, name):
    return cn.contaminate(cn.read_network(folder / f"{name}.bif.gz"), EPSILON)


def gap(found):
    return max((found.inner_lower - found.lower).max(), (found.upper - found.inner_upper).max())


def random_diagnoses(net, count, seed):
    """A random root, given up to ten random leaves in states drawn from the network."""
    dag, rng = net.dag, np.random.default_rng(seed)
    leaves = [v for v in sorted(dag) if dag.parents(v) and not dag.children(v)]
    for _ in range(count):
        states = {}
        for node in dag.topological_order:
            row = net.row(node, {parent: states[parent] for parent in dag.parents(node)})
            states[node] = dag.states[node][rng.choice(row.n_states, p=row.probabilities)]
        evidence = {leaves[i]: states[leaves[i]] for i in rng.permutation(len(leaves))[:10]}
        roots = sorted(v for v in dag.ancestral_set(evidence) if not dag.parents(v))
        yield roots[rng.integers(len(roots))], evidence


def random_queries(folder, name, count, seed):
    for target, evidence in random_diagnoses(network(folder, name), count, seed):
        yield {"network": name, "target": target, "evidence": evidence}


def posterior(folder, query, **options):
    net = network(folder, query["network"])
    return cn.posterior(net, query["target"], query["evidence"], **options)


def solve(folder, query, **options):
    """A reference query's answer and time, after a check against the bounds that came with it."""
    assert query["epsilon"] == EPSILON
    started = time.monotonic()
    found = posterior(folder, query, **options)
    seconds = time.monotonic() - started
    for ours, theirs in [("lower", "inner_lower"), ("inner_upper", "upper")]:
        assert (getattr(found, ours) <= np.add(query[theirs], 1e-8)).all()
    for ours, theirs in [("upper", "inner_upper"), ("inner_lower", "lower")]:
        assert (getattr(found, ours) >= np.subtract(query[theirs], 1e-8)).all()
    return found, seconds


def solve_in_worker(folder, query, **options):
    clock.PATIENT = True
    return solve(folder, query, **options)[1]


def print_gaps(queries, answer):
    """How many queries reach each of two gaps in time, and what is left of the others."""
    lines = pd.DataFrame(
        {
            "network": query["network"],
            "coarse": gap(answer(query, time_limit=2)),
            "fine": gap(answer(query, time_limit=1)),
        }
        for query in queries
    )
    print(
        "| Network | At most 0.01 in 2 s | Largest gap | At most 0.001 in 1 s |\n|---|---|---|---|"
    )
    for name, own in [*lines.groupby("network", sort=False), ("All", lines)]:
        coarse, fine = (own.coarse <= 0.01).sum(), (own.fine <= 0.001).sum()
        print(
            f"| {name} | {coarse} of {len(own)} | {own.coarse.max():.2g} | {fine} of {len(own)} |"
        )


def reference(folder, queries):
    """The given queries, on which the solver was tuned."""
    print_gaps(queries, lambda query, **options: solve(folder, query, **options)[0])


def fresh(folder, queries):
    """Twelve more on each of their networks."""
    names = dict.fromkeys(query["network"] for query in queries)
    drawn = [one for name in names for one in random_queries(folder, name, 12, FRESH_SEED)]
    print_gaps(drawn, functools.partial(posterior, folder))


def scip(folder, queries):
    """Each network's first query. SCIP has all its time for one bound, and our inner bound."""
    print("| Network | Gap after 2 s | SCIP's, on one bound |\n|---|---|---|")
    for name, query in {query["network"]: query for query in reversed(queries)}.items():
        found, _ = solve(folder, query, time_limit=2)
        state = found.inner_lower.idxmax()
        net = network(folder, name)
        theirs = scip_lower_bound(net, query["target"], state, query["evidence"], seconds=2)
        print(f"| {name} | {gap(found):.2g} | {found.inner_lower[state] - theirs:.2g} |")


def wide(folder, _):
    """Three random queries on each of three wider networks."""
    print("| Network | Gaps after 5 s | Outer widths |\n|---|---|---|")
    for name in ("andes", "water", "pathfinder"):
        queries = random_queries(folder, name, 3, seed=0)
        results = [posterior(folder, query, time_limit=5, tolerance=1e-4) for query in queries]
        gaps = ", ".join(f"{gap(found):.2g}" for found in results)
        widths = ", ".join(f"{(found.upper - found.lower).max():.2g}" for found in results)
        print(f"| {name} | {gaps} | {widths} |")


def hard_tolerance(folder, query):
    """The gap that one thread reaches in a few seconds, or 0 if it proves the query.

    A search that is told its tolerance gets there sooner, so a second run aims a little lower.
    """
    first = gap(solve(folder, query, time_limit=2)[0])
    return first and gap(solve(folder, query, time_limit=4, tolerance=0.7 * first)[0])


def threads(folder, queries):
    """The time to a hard gap, added up over each network's queries that have one.

    The ceiling is what the machine gains by answering a query twice at once, in two processes.
    """

    def timings(query, **options):
        one, two = (solve(folder, query, n_jobs=n, **options)[1] for n in (1, 2))
        other = pool.submit(solve_in_worker, folder, query, **options)
        return one, two, (solve(folder, query, **options)[1] + other.result()) / 4

    lines = []
    with ProcessPoolExecutor(1) as pool:
        for query in queries:
            if tolerance := hard_tolerance(folder, query):
                pool.submit(solve_in_worker, folder, query, time_limit=0).result()
                lines.append(
                    (query["network"], *timings(query, tolerance=tolerance, time_limit=30))
                )
    lines = pd.DataFrame(lines, columns=["network", "one", "two", "shared"])
    print("| Network | Queries | One thread | Two threads | Ratio | Ceiling |\n" + "|---" * 6 + "|")
    for name, own in [*lines.groupby("network", sort=False), ("All", lines)]:
        one, two, shared = own[["one", "two", "shared"]].sum()
        print(
            f"| {name} | {len(own)} | {one:.1f} s | {two:.1f} s "
            f"| {one / two:.2f} | {one / shared:.2f} |"
        )


def main():
    parts = {part.__name__: part for part in (reference, fresh, scip, wide, threads)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    arguments = parser.parse_args()
    queries = json.loads(arguments.queries.read_text())
    clock.PATIENT = True  # Compiling is not timed.
    solve(arguments.folder, queries[0], time_limit=0)
    for name in arguments.parts:
        parts[name](arguments.folder, queries)
        print(flush=True)


if __name__ == "__main__":
    main()
