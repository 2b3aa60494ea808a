"""Solve the CREPO queries exactly, and time that against pgmpy's precise inference.

Usage: python examples/benchmarks/crepo.py NETWORK_FOLDER QUERIES.csv

The table has one line for each state of each query, with the columns network, target, observed
(variables that are in state 0), state, lower and upper. The figures are those of the run with the
median ratio.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination

import credalnet as cn
from credalnet._inference.strong_extension import clock

N_RUNS = 7


def timed(function, *arguments, **options):
    started = time.process_time()
    return function(*arguments, **options), time.process_time() - started


def measure(path, target, evidence, expected):
    """One query on a network that was just read, so that nothing about it is cached."""
    network = cn.read_network(path)
    found, ours = timed(cn.posterior, network, target, evidence)
    precise = VariableElimination(found[0].lower_witness().to_pgmpy())
    _, theirs = timed(precise.query, [target], evidence, show_progress=False)
    error = np.abs(found.to_frame().loc[expected.index, expected.columns] - expected).max(axis=None)
    return {"exact": found.exact, "error": error, "credalnet": ours, "pgmpy": theirs}


def ratio(results):
    return results["credalnet"].sum() / results["pgmpy"].sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("queries", type=Path)
    arguments = parser.parse_args()
    clock.PATIENT = True  # Compiling is not timed.
    table = pd.read_csv(arguments.queries, dtype={"observed": str}).fillna({"observed": ""})
    queries = [
        (
            arguments.folder / name,
            int(target),
            dict.fromkeys(map(int, observed.split()), 0),
            lines.set_index("state")[["lower", "upper"]],
        )
        for (name, target, observed), lines in table.groupby(["network", "target", "observed"])
    ]
    for query in queries[:20]:  # Both libraries load code on first use.
        measure(*query)
    runs = [pd.DataFrame([measure(*query) for query in queries]) for _ in range(N_RUNS)]
    runs.sort(key=ratio)
    results = runs[N_RUNS // 2]
    ours, theirs = results["credalnet"], results["pgmpy"]
    print("| Measure | Value |\n|---|---|")
    print(f"| Queries proved exact | {results['exact'].sum()} of {len(results)} |")
    print(f"| Largest error | {results['error'].max():.1e} |")
    print(f"| Total time, credalnet | {ours.sum():.2f} s |")
    print(f"| Total time, pgmpy on one member | {theirs.sum():.2f} s |")
    print(f"| Ratio of total times | {ratio(results):.2f} |")
    print(f"| The same in all runs | {ratio(runs[0]):.2f} to {ratio(runs[-1]):.2f} |")
    print(f"| Median ratio | {(ours / theirs).median():.2f} |")
    print(f"| Slowest query | {1000 * ours.max():.0f} ms |")


if __name__ == "__main__":
    main()
