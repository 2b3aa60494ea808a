import math

import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from tests.linked import oracle
from tests.support import reference


def dominance(network, a, b, evidence=None, **options):
    return cn.dominance(network, a, b, evidence, solver="global-idm", **options)


@pytest.mark.parametrize("case", reference("global-idm"), ids=lambda case: case["name"])
def test_reference_ratios(case):
    network = oracle.reference_network(case)
    for query in case["dominance"]:
        asked = query["a"], query["b"], query["evidence"]
        result = dominance(network, *asked)
        assert result.exact
        assert result.ratio == pytest.approx(query["inf_ratio"], abs=1e-7)
        assert result.dominates == (query["inf_ratio"] > 1)
        oracle.check_ratio_witness(network, result, *asked)


@pytest.mark.parametrize("coupling", ["linked", "decoupled"])
@pytest.mark.parametrize("case", reference("swiss"), ids=lambda case: case["name"])
def test_swiss_ratios(case, coupling):
    labels, features = ["C1", "C2", "C3"], range(len(case["x"]))
    rows = pd.concat([pd.DataFrame(case["Y"], columns=labels), pd.DataFrame(case["X"])], axis=1)
    ties = [("C1", "C2"), ("C1", "C3")]
    replicas = [(f, label) for f in features for label in labels]
    dag = cn.DAG(ties + [(r[1], r) for r in replicas], columns={r: r[0] for r in replicas})
    network = cn.learn(dag, rows, s=case["s"], cut=ties if coupling == "decoupled" else None)
    evidence = {r: case["x"][r[0]] for r in replicas}
    for pair, expected in case["inf_ratio"].items():
        a, b = (dict(zip(labels, map(int, bits), strict=True)) for bits in pair.split("/"))
        result = dominance(network, a, b, evidence)
        assert result.exact
        assert result.ratio == pytest.approx(expected[coupling], rel=1e-6, abs=1e-6), pair
        assert result.dominates == (expected[coupling] > 1)


@pytest.mark.parametrize("seed", range(40))
def test_nothing_hidden_against_the_full_joint(seed):
    network = oracle.random_network(seed)
    asked = oracle.random_pair(network, seed)
    result = dominance(network, *asked)
    assert result.exact
    oracle.check_ratio_witness(network, result, *asked)
    if result.ratio > 0:
        found = oracle.least_found(network, oracle.log_ratio(network.dag, *asked))
        assert result.log_ratio <= found + 1e-10
