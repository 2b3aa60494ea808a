"""Gap and time of the generic solvers for the global IDM.

Usage: python examples/benchmarks/global_idm.py [--time-limit SECONDS] [--diagnosis ROWS]
"""

import argparse
import dataclasses
import gzip
import json
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

import credalnet as cn
from credalnet._inference.global_idm import expansion
from credalnet._inference.strong_extension import clock
from credalnet.models import MNCC
from credalnet.solvers import Query, solvers

REFERENCE = Path(__file__).resolve().parents[2] / "tests" / "reference" / "global-idm.json"
DIAGNOSED = ("alarm", "insurance", "hailfinder", "hepar2", "win95pts")
QUERIES = {
    "asia": ("lung", {"xray": "yes", "dysp": "yes"}),
    "sachs": ("Akt", {"P38": "LOW", "Jnk": "HIGH"}),
    "child": ("Disease", {"LowerBodyO2": "<5", "CO2Report": ">=7.5", "XrayReport": "Oligaemic"}),
}


def timed(function, *args, **kwargs):
    start = time.process_time()
    return function(*args, **kwargs), time.process_time() - start


def gap(result):
    return max((result.inner_lower - result.lower).max(), (result.upper - result.inner_upper).max())


def width(result):
    return (result.upper - result.lower).max()


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def sampled(name, n_rows, seed=0):
    """A network that pgmpy ships, and rows drawn from it."""
    from pgmpy.readwrite import BIFReader

    packed = (files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz").read_bytes()
    model = BIFReader(string=gzip.decompress(packed).decode()).get_model()
    dag, rng, codes = cn.DAG(model), np.random.default_rng(seed), {}
    for node in dag.topological_order:
        rows = np.moveaxis(model.get_cpds(node).values, 0, -1)
        cumulative = rows[tuple(codes[parent] for parent in dag.parents(node))].cumsum(axis=-1)
        codes[node] = (rng.random((n_rows, 1)) > cumulative[..., :-1]).sum(axis=1)
    return dag, pd.DataFrame({node: np.array(dag.states[node])[codes[node]] for node in dag})


def standard_networks(time_limit):
    for name, (target, evidence) in QUERIES.items():
        dag, rows = sampled(name, 5000)
        for n_rows in (50, 500, 5000):
            network = cn.learn(dag, rows[:n_rows])
            untied = network.replace(prior="local")
            local = cn.posterior(untied, target, evidence, time_limit=time_limit)
            result, seconds = timed(cn.posterior, network, target, evidence, time_limit=time_limit)
            yield (
                *(name, f"{n_rows:,}", "yes" if result.exact else "no", f"{gap(result):.0e}"),
                *(f"{seconds:.2f}", f"{width(result):.4f}"),
                f"{width(local):.4f}" + ("" if local.exact else " (outer)"),
            )


def reference_networks(time_limit):
    found = {"Ratios, nothing hidden": [], "Posteriors": []}
    for case in json.loads(REFERENCE.read_text()):
        dag = cn.DAG(case["edges"], states=case["states"])
        network = cn.learn(dag, pd.DataFrame(case["rows"], columns=dag.nodes), s=case["s"])
        options = {"solver": "global-idm", "time_limit": time_limit}
        for q in case["dominance"]:
            result, seconds = timed(cn.dominance, network, q["a"], q["b"], q["evidence"], **options)
            found["Ratios, nothing hidden"].append((result.inner_ratio - result.ratio, seconds))
        for q in case["posterior"]:
            result, seconds = timed(cn.posterior, network, q["target"], q["evidence"], **options)
            found["Posteriors"].append((gap(result), seconds))
    for name, runs in found.items():
        gaps, seconds = np.transpose(runs)
        milliseconds = np.median(seconds) * 1e3, seconds.max() * 1e3
        yield name, len(runs), f"{gaps.max():.0e}", *(f"{ms:,.1f}" for ms in milliseconds)


def threshold_tests():
    """Pairs that differ in one to three labels, on data with the shape of flags."""
    solver = next(s for s in solvers("dominance") if s.name == "global-idm")
    rng = np.random.default_rng(0)
    for n_features in (19, 700):
        Y = rng.integers(2, size=(194, 7))
        X = (Y[:, rng.integers(7, size=n_features)] + (rng.random((194, n_features)) < 0.45)) % 2
        model = MNCC(coupling="linked").fit(X, Y)
        network, labels = model.network_, tuple(model.labels_)
        queries = []
        for x, a in zip(X, Y, strict=True):
            evidence = network.dag.encode(model.evidence(x))
            b = a ^ np.isin(range(7), rng.integers(7, size=3))
            columns = {node: i for i, node in enumerate(evidence)}
            pair = tuple(a.tolist()), tuple(b.tolist())
            queries.append(Query(labels, columns, np.array([list(evidence.values())]), pair=pair))
        solver.run(network, queries[0])
        for name, threshold in (("Side of 1", 1e-9), ("Exact ratio", None)):
            asked = (dataclasses.replace(query, threshold=threshold) for query in queries)
            ms = np.array([timed(solver.run, network, query)[1] for query in asked]) * 1e3
            yield (
                f"{len(network.dag):,}",
                name,
                *(f"{f(ms):.2f}" for f in (np.median, np.mean, max)),
            )


def diagnoses(name, n_rows, n_queries, seed=0):
    """Learned networks, each with a root to diagnose and up to ten leaves of a further row."""
    dag, rows = sampled(name, n_rows + n_queries, seed)
    network, rng = cn.learn(dag, rows[:n_rows]), np.random.default_rng(seed)
    leaves = [node for node in dag if not dag.children(node)]
    for _, row in rows[n_rows:].iterrows():
        findings = rng.permutation(leaves)[:10].tolist()
        causes = [node for node in dag.ancestral_set(findings) if not dag.parents(node)]
        yield network, causes[rng.integers(len(causes))], row[findings].to_dict()


def beyond(result, other):
    """The most by which one result's bounds lie outside another's."""
    return max((other.lower - result.lower).max(), (result.upper - other.upper).max(), 0)


def diagnosis(time_limit, n_rows, n_queries, seed):
    everything = []
    for name in DIAGNOSED:
        runs = []
        for network, target, evidence in diagnoses(name, n_rows, n_queries, seed):
            untied = network.replace(prior="local")
            result, local, again = (
                cn.posterior(one, target, evidence, time_limit=time_limit)
                for one in (network, untied, untied)
            )
            noise = max(beyond(again, local), beyond(local, again))
            runs.append((gap(result), width(result), width(local), beyond(result, local), noise))
        everything += runs
        yield summary(name, runs)
    yield summary("all", everything)


def summary(name, runs):
    gaps, widths, local_widths, *excesses = np.transpose(runs)
    medians = (f"{np.median(values):.2g}" for values in (gaps, widths, local_widths))
    largest = (f"{values.max():.1g}" for values in excesses)
    return name, f"{(gaps <= 0.02).sum()} of {len(gaps)}", *medians, *largest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--diagnosis", type=int, metavar="ROWS", help="run only the diagnoses")
    parser.add_argument("--queries", type=int, default=6, help="diagnoses for each network")
    parser.add_argument("--seed", type=int, default=0, help="of the rows and the diagnoses")
    parser.add_argument("--cpu-clock", action="store_true", help="count limits in CPU time")
    options = parser.parse_args()
    clock.PATIENT = True
    # Compiling is not timed.
    expansion.KERNELS.ready()
    cn.posterior(cn.CredalNetwork(cn.DAG(states={0: 3}), {0: [0.2, 0.3, 0.5]}), 0)
    if options.cpu_clock:
        time.monotonic = time.process_time
    time_limit = options.time_limit
    if options.diagnosis:
        print_table(
            ["Network", "Within 0.02", "Gap", "Width", "Width, local", "Beyond local", "Noise"],
            diagnosis(time_limit, options.diagnosis, options.queries, options.seed),
        )
        return
    print_table(["Nodes", "Question", "Median ms", "Mean ms", "Worst ms"], threshold_tests())
    print_table(
        ["Queries", "Number", "Largest gap", "Median ms", "Worst ms"],
        reference_networks(time_limit),
    )
    print_table(
        ["Network", "Rows", "Exact", "Gap", "Seconds", "Width, global", "Width, local"],
        standard_networks(time_limit),
    )


if __name__ == "__main__":
    main()
