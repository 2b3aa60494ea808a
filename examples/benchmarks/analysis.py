"""The analyst's queries: a table of cases against a loop, sensitivity on alarm, and wide gates.

Usage: python examples/benchmarks/analysis.py [FOLDER with bnlearn's alarm.bif.gz]
"""

import gc
import itertools
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import credalnet as cn
from credalnet._inference.strong_extension import clock

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data/bnlearn")


def timed(function, *arguments, **options):
    gc.collect()
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def sample(precise, n_cases, seed):
    """Draw cases from a Bayesian network."""
    rng, dag, drawn = np.random.default_rng(seed), precise.dag, {}
    for node in dag.topological_order:
        rows = precise.tables[node][tuple(drawn[parent] for parent in dag.parents(node))]
        drawn[node] = (rng.random((n_cases, 1)) > rows.cumsum(axis=-1)[..., :-1]).sum(axis=1)
    return pd.DataFrame({v: np.array(dag.states[v], dtype=object)[drawn[v]] for v in dag})


def cases_against_a_loop(name, precise, net, target, observed, gaps=0.0, n_cases=1000):
    cases = sample(precise, n_cases, 0)[observed]
    cases = cases.mask(np.random.default_rng(0).random(cases.shape) < gaps)
    cn.posterior_table(net, target, cases[:20])
    rows = cases.to_dict("records")
    loop, each = timed(lambda: [cn.posterior(net, target, row) for row in rows])
    line = f"{name}: {len(cases.drop_duplicates())} distinct cases; loop {loop:.2f} s"
    for n_jobs in (1, 2):
        seconds, table = timed(cn.posterior_table, net, target, cases, n_jobs=n_jobs)
        assert (table.lower <= np.concatenate([one.inner_lower for one in each]) + 1e-9).all()
        assert (table.inner_lower >= np.concatenate([one.lower for one in each]) - 1e-9).all()
        line += f"; {n_jobs} threads {seconds:.3f} s ({loop / seconds:.1f}x)"
    print(f"{line}; {table.exact.mean():.0%} exact")


def random_model(seed):
    """A loopy network of 20 variables, one of its members, and the variables in a random order."""
    rng = np.random.default_rng(seed)
    edges = [(i, j) for j in range(1, 20) for i in rng.permutation(range(j)[-6:])[:2].tolist()]
    dag = cn.DAG(edges, {v: int(rng.integers(2, 4)) for v in range(20)})
    rows = {v: dag.configurations(dag.parents(v)) for v in dag}
    tables = {v: {pa: rng.dirichlet([1] * len(dag.states[v])) for pa in rows[v]} for v in dag}
    centre = cn.CredalNetwork(dag, tables)
    member = cn.probability(centre, {0: 0}).lower_witness()
    return member, cn.contaminate(centre, 0.05), rng.permutation(20).tolist()


def tables_of_cases():
    net = runpy.run_path(str(Path(__file__).parents[1] / "debris_flow.py"))["valley"]
    precise = cn.probability(net, {"RoadHit": "yes"}).upper_witness()
    sensors = ["Forecast", "Piezometer", "Survey", "Turbidity"]
    records = ["Season", "Burnt", "WetWeek", "DamFull"]
    cases_against_a_loop("4 findings", precise, net, "RoadHit", sensors)
    cases_against_a_loop("6 findings", precise, net, "RoadHit", sensors + records[:2])
    cases_against_a_loop("8 findings", precise, net, "RoadHit", sensors + records)
    cases_against_a_loop("8, a fifth missing", precise, net, "RoadHit", sensors + records, 0.2)
    unseen = {"Rain", "Soil", "Runoff", "Landslide", "Supply", "Flow"}
    everything = [node for node in net.dag if node not in unseen]
    cases_against_a_loop("14 findings", precise, net, "Runoff", everything)
    # The second of these takes a hundred times as long for each case, so it has fewer.
    for seed, n_cases in enumerate([1000, 100, 1000, 1000]):
        precise, net, (target, *others) = random_model(seed)
        cases_against_a_loop(f"random {seed}", precise, net, target, others[:10], n_cases=n_cases)


def sensitivity_of_alarm():
    alarm = cn.read_network(FOLDER / "alarm.bif.gz")
    net, dag = cn.contaminate(alarm, 0.02), alarm.dag
    precise = cn.probability(alarm, {"HISTORY": "TRUE"}).lower_witness()
    leaves = [node for node in dag if not dag.children(node)][:10]
    for seed, cause in enumerate(["HYPOVOLEMIA", "INTUBATION", "PULMEMBOLUS"]):
        evidence, event = sample(precise, 1, seed)[leaves].iloc[0], {cause: dag.states[cause][0]}
        seconds, table = timed(cn.sensitivity, net, event, evidence, tolerance=0.01)
        print(f"alarm, {cause}: {seconds:.1f} s; first {table.index[0]}; gap {table.gap.max():.3f}")


def wide_gates():
    noisy = cn.NoisyOr(dict.fromkeys(range(40), (0.5, 0.7)), leak=(0, 0.01))
    for name, n, gate in [("noisy-OR of 40", 40, noisy), ("3 of 30", 30, cn.AtLeast(3))]:
        dag = cn.DAG([(i, "Y") for i in range(n)], dict.fromkeys([*range(n), "Y"], 2))
        for rate, (target, evidence) in itertools.product(
            [1e-2, 1e-6], [("Y", None), (0, {"Y": 1})]
        ):
            roots = {
                i: cn.Intervals({1: (rate * (1 + i / 10), rate * (2 + i / 10))}) for i in range(n)
            }
            nets = (cn.CredalNetwork(dag, roots | {"Y": gate}) for _ in range(5))
            runs = [timed(cn.posterior, net, target, evidence) for net in nets]
            seconds = np.median([seconds for seconds, _ in runs])
            asked, exact = f"P({target} | {evidence})", runs[0][1].exact
            print(f"{name} at {rate:g}, {asked}: {seconds:.3f} s, exact {exact}")


if __name__ == "__main__":
    clock.PATIENT = True  # Compile before anything is timed.
    wide_gates()
    tables_of_cases()
    sensitivity_of_alarm()
