import numpy as np
import pytest

import credalnet as cn
from tests.linked import oracle
from tests.support import reference

# Far more than any of these needs, so that a loaded machine does not fail them.
PATIENCE = 120


@pytest.mark.parametrize("seed", range(30))
def test_expectations_against_the_full_joint(seed):
    network = oracle.random_network(seed)
    dag, rng = network.dag, np.random.default_rng(seed)
    target, *others = rng.permutation(dag.nodes).tolist()
    evidence = {v: int(rng.choice(dag.states[v])) for v in others[: rng.integers(3)]}
    gamble = rng.normal(0, 3, len(dag.states[target]))
    result = cn.expectation(network, target, gamble, evidence, time_limit=0.5)
    objective = oracle.mean(dag, target, gamble, evidence)
    assert result.lower <= oracle.least_found(network, objective) + 1e-10
    assert result.upper >= -oracle.least_found(network, lambda t: -objective(t)) - 1e-10
    for witness, value in [
        (result.lower_witness(), result.inner_lower),
        (result.upper_witness(), result.inner_upper),
    ]:
        assert oracle.value_at_witness(network, witness, objective) == pytest.approx(
            value, abs=1e-9
        )


@pytest.mark.parametrize("seed", range(30))
def test_dominance_against_the_full_joint(seed):
    network = oracle.random_network(seed)
    asked = oracle.random_pair(network, seed, hide=0.5)
    result = cn.dominance(network, *asked, time_limit=0.5)
    oracle.check_ratio_witness(network, result, *asked)
    found = oracle.least_found(network, oracle.log_ratio(network.dag, *asked))
    assert result.log_ratio <= found + 1e-10
