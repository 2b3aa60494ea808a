"""The generic solver against the fast paths, and how often three nested priors disagree.

The folder must hold MULAN's ARFF and XML files for flags and emotions.
"""

import argparse
import functools
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold

import credalnet as cn
from credalnet.models import MNCC, NCC, chain_dag
from credalnet.preprocessing import EqualFrequencyBins
from credalnet.solvers import Query, choose_solver


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def header(title, *columns):
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def folds(X):
    return KFold(10, shuffle=True, random_state=0).split(X)


def cross_validated_sets(classifier, X, Y):
    parts = [classifier.fit(X.iloc[a], Y.iloc[a]).predict_set(X.iloc[b]) for a, b in folds(X)]
    return np.concatenate(parts)


def against_fast_paths(data):
    header(
        "Ten folds of fit and predict_set",
        *("Data", "Classifier", "Fast path, s", "Generic, s", "Ratio", "Rows that differ"),
    )
    problems = [("wine", "NCC", NCC(), *load_wine(return_X_y=True, as_frame=True))]
    for name, coupling in itertools.product(("flags", "emotions"), ("decoupled", "linked")):
        problems.append((name, f"MNCC, {coupling}", MNCC(coupling=coupling), *data[name]))
    for name, title, classifier, X, Y in problems:
        classifier.fit(X, Y).predict_set(X)  # Loads the compiled code.
        fast, fast_time = timed(cross_validated_sets, classifier, X, Y)
        slow, slow_time = timed(cross_validated_sets, classifier.set_params(solver="generic"), X, Y)
        differ = (fast != slow).reshape(len(X), -1).any(axis=1).sum()
        ratio = slow_time / fast_time
        line(name, title, f"{fast_time:.2f}", f"{slow_time:.1f}", f"{ratio:.0f}", differ)


def single_ratios(data):
    header(
        "One dominance ratio under the decoupled prior",
        *("Data", "Theorem 1, ms", "Global IDM, ms", "Largest difference of log ratios"),
    )
    for name, (X, Y) in data.items():
        classifier = MNCC().fit(X, Y)
        labels = Y.to_dict("records")
        questions = [(*labels[i : i + 2], classifier.evidence(X.iloc[[i]])) for i in range(50)]
        ratios, times = [], []
        for solver in ("mncc", "global-idm"):
            ask = functools.partial(cn.dominance, classifier.network_, solver=solver)
            ask(*questions[0])
            results, seconds = timed(list, itertools.starmap(ask, questions))
            ratios.append([max(result.log_ratio, -1e9) for result in results])
            times.append(f"{1000 * seconds / len(questions):.1f}")
        line(name, *times, f"{np.ptp(ratios, axis=0).max():.0e}")


def label_sets(network, labels, codes):
    """Each label's maximal states, for rows of state positions."""
    dag = network.dag
    observed = {v: codes.columns.get_loc(dag.column(v)) for v in dag if v not in labels}
    query = Query(tuple(labels), observed, codes.to_numpy())
    answer = choose_solver("maximality", network, query).run(network, query)
    states = answer.states()
    if not answer.exact.all():
        raise RuntimeError("Some rows ran out of time, so the counts would not be exact.")
    return states


def three_priors(data):
    header(
        "Rows whose label sets depend on the prior",
        *("Data", "Rows", "Undecided: linked", "decoupled", "local"),
        *("Linked differs from decoupled", "Decoupled differs from local"),
    )
    for name, (X, Y) in data.items():
        bins = EqualFrequencyBins().fit(X)
        codes = pd.DataFrame(bins.transform(X).astype(int), columns=X.columns)
        states = {column: list(range(len(names))) for column, names in bins.states_.items()}
        parts = []
        for train, test in folds(X):
            linked, decoupled = (
                MNCC(coupling=c, states=states).fit(codes.iloc[train], Y.iloc[train]).network_
                for c in ("linked", "decoupled")
            )
            networks = linked, decoupled, linked.replace(prior="local")
            parts.append([label_sets(n, list(Y.columns), codes.iloc[test]) for n in networks])
        sets = np.concatenate(parts, axis=1)
        if (sets[:-1] > sets[1:]).any():
            raise RuntimeError(f"The label sets of {name} are not nested as their priors are.")
        undecided = sets.all(axis=3).any(axis=2).sum(axis=1)
        line(name, len(X), *undecided, *(sets[:-1] != sets[1:]).any(axis=(2, 3)).sum(axis=1))


def learned_chain(length, n_states, n_rows=300):
    rng = np.random.default_rng(0)
    dag, columns = chain_dag(length, n_states), [np.zeros(n_rows, dtype=int)]
    for _ in dag:
        table = rng.dirichlet(np.ones(n_states), n_states).cumsum(axis=1)[:, :-1]
        columns.append((rng.random((n_rows, 1)) > table[columns[-1]]).sum(axis=1))
    return cn.learn(dag, pd.DataFrame(dict(zip(dag, columns[1:], strict=True))), prior="local")


def chains():
    header(
        "The summary of a chain's maximal sequences",
        *("Steps", "States", "Undecided steps", "Chain, ms", "Generic, ms", "Equal and exact"),
    )
    for length, n_states in [(10, 4), (100, 2), (100, 4), (400, 2)]:
        network = learned_chain(length, n_states)
        results = [
            cn.maximal(network, network.dag.nodes, solver=solver, time_limit=120)
            for solver in ("chain", "generic")
        ]
        (fast, fast_time), (slow, slow_time) = (timed(getattr, r, "states") for r in results)
        undecided = sum(len(states) > 1 for states in fast.values())
        agree = fast == slow and all(result.exact for result in results)
        times = f"{1000 * fast_time:.0f}", f"{1000 * slow_time:.0f}"
        line(length, n_states, undecided, *times, "yes" if agree else "no")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.filterwarnings("ignore", ".*categor", cn.CredalWarning)
    data = {name: cn.read_dataset(folder / f"{name}.arff") for name in ("flags", "emotions")}
    against_fast_paths(data)
    single_ratios(data)
    three_priors(data)
    chains()


if __name__ == "__main__":
    main()
