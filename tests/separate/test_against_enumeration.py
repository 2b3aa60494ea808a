import os

import numpy as np
import pytest

import credalnet as cn
from tests.separate import oracle

SEEDS = range(int(os.environ.get("CREDALNET_SEEDS", 80)))


def check_expectation(rng, network, joints, targets, evidence, solver):
    gamble = rng.normal(size=network.dag.shape(targets))
    values = oracle.expectations(joints, targets, gamble, evidence)
    if not len(values):
        with pytest.raises(cn.ImpossibleEvidenceError):
            cn.expectation(network, targets, gamble, evidence, solver=solver)
        return
    found = cn.expectation(network, targets, gamble, evidence, solver=solver)
    assert found.exact
    assert (found.lower, found.upper) == pytest.approx((values.min(), values.max()), abs=1e-9)
    for witness, value in [
        (found.lower_witness(), found.inner_lower),
        (found.upper_witness(), found.inner_upper),
    ]:
        assert oracle.is_member(network, witness)
        attained = oracle.expectations(oracle.joint_of(witness), targets, gamble, evidence)
        assert attained == pytest.approx([value], abs=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_expectation(seed):
    check_expectation(*oracle.random_case(seed), solver="strong")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("complete", [False, True])
def test_dominance(seed, complete):
    rng, network, joints, targets, evidence = oracle.random_case(seed, n_targets=1 + seed % 3)
    if complete:
        evidence = {v: evidence.get(v, 0) for v in network.dag if v not in targets}
    a, b = ({v: int(rng.integers(len(network.dag.states[v]))) for v in targets} for _ in "ab")
    if not oracle.with_evidence(joints, [], evidence).any():
        with pytest.raises(cn.ImpossibleEvidenceError):
            cn.dominance(network, a, b, evidence)
        return
    found = cn.dominance(network, a, b, evidence, solver="strong")
    ratios = oracle.ratios(joints, a, b, evidence)
    assert found.exact
    assert found.ratio == pytest.approx(ratios.min() if len(ratios) else float(a == b), rel=1e-9)
    assert oracle.is_member(network, found.witness())
    if len(ratios):
        attained = oracle.ratios(oracle.joint_of(found.witness()), a, b, evidence)
        assert attained == pytest.approx([found.inner_ratio], rel=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("solver", ["2u", "strong"])
def test_binary_polytree(seed, solver):
    case = oracle.random_case(seed, n=3 + seed % 5, n_targets=1, most_states=2, polytree=True)
    check_expectation(*case, solver=solver)


@pytest.mark.parametrize("seed", SEEDS)
def test_polytree(seed):
    check_expectation(*oracle.random_case(seed, most_states=4, polytree=True), solver="strong")
