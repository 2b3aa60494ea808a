import math

import numpy as np
import pytest

import credalnet as cn
from credalnet._decisions.clock import Clock
from credalnet._decisions.robust import _bracket
from tests.decisions import oracle

COIN = cn.DAG(states={"C": 2})


@pytest.mark.parametrize(("s", "robust"), [(0, True), (1, True), (5, False), (9, False)])
def test_the_critical_s_of_one_variable_is_its_lead(s, robust):
    found = cn.robustness(cn.IDMNetwork(COIN, {"C": [9, 4]}, s=s))
    assert (found.configuration, found.parameter, found.exact) == ({"C": 0}, "s", True)
    assert bool(found) == found.robust == robust
    assert found.critical == pytest.approx(5, rel=1e-6)


def test_a_tie_and_a_sure_thing():
    tie = cn.robustness(cn.IDMNetwork(COIN, {"C": [4, 4]}))
    assert (tie.robust, tie.critical, tie.exact) == (False, 0, True)
    sure = cn.robustness(cn.IDMNetwork(cn.DAG(states={"C": 1}), {"C": [4]}))
    assert (sure.robust, sure.critical, sure.exact) == (True, math.inf, True)


@pytest.mark.parametrize("row", [cn.Precise([0.8, 0.2]), cn.Contaminated([0.8, 0.2], 0.5)])
def test_the_critical_epsilon_of_one_variable(row):
    found = cn.robustness(cn.CredalNetwork(COIN, {"C": row}))
    assert (found.parameter, found.robust) == ("epsilon", isinstance(row, cn.Precise))
    assert found.critical == pytest.approx(0.6 / 1.6, abs=1e-6)


def test_precise_rows_beside_contaminated_ones_stay_precise():
    dag = cn.DAG([("C", "F")], {"C": 2, "F": 2})
    tables = {"C": cn.Contaminated([0.8, 0.2], 0.1), "F": {0: [0.5, 0.5], 1: [0.5, 0.5]}}
    found = cn.robustness(cn.CredalNetwork(dag, tables), "C", {"F": 0})
    assert found.critical == pytest.approx(0.6 / 1.6, abs=1e-6)


@pytest.mark.parametrize(("prior", "hidden"), [("global", 0), ("local", 0), ("local", 1)])
@pytest.mark.parametrize("seed", range(3))
def test_the_map_is_alone_just_below_the_critical_s_and_not_above(seed, prior, hidden):
    rng = np.random.default_rng(seed)
    dag = oracle.random_dag(rng, 4)
    network = cn.learn(dag, oracle.random_data(rng, dag, 200), prior=prior)
    targets, evidence = oracle.random_question(rng, dag, 2, hidden)
    found = cn.robustness(network, targets, evidence)
    assert found.exact
    assert found.configuration == cn.most_probable(network, targets, evidence)
    below, above = (
        oracle.maximal_by_pairs(network.replace(s=found.critical * factor), targets, evidence)
        for factor in (0.999, 1.001)
    )
    assert below == {tuple(found.configuration.values())}
    assert above > below


def test_undecided_probes_leave_an_enclosure():
    low, high = _bracket(lambda s: None if 2 < s < 3 else s <= 2, math.inf, Clock(math.inf))
    assert (low, high) == pytest.approx((2, 3), abs=1e-5)
    assert low <= 2 < 3 <= high


def test_with_no_time_the_value_is_only_enclosed():
    found = cn.robustness(cn.IDMNetwork(COIN, {"C": [9, 4]}), time_limit=0)
    assert not found.exact
    assert found.critical <= 5 <= found.critical_upper


def test_networks_with_no_nested_family_are_refused():
    with pytest.raises(ValueError, match="restricted prior"):
        cn.robustness(cn.IDMNetwork(COIN, {"C": [9, 4]}, epsilon=0.1))
    with pytest.raises(ValueError, match="'C' has Vacuous"):
        cn.robustness(cn.CredalNetwork(COIN, {"C": cn.Vacuous(2)}))
