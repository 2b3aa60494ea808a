"""Small random problems, and their answers by brute force."""

import itertools

import numpy as np
import pandas as pd
from scipy.optimize import linprog

import credalnet as cn
from credalnet.solvers import Query, choose_solver


def random_dag(rng, n, most_states=2, most_parents=2):
    edges = []
    for child in range(1, n):
        count = min(child, rng.integers(0 if rng.random() < 0.15 else 1, most_parents + 1))
        edges += [(f"V{p}", f"V{child}") for p in rng.choice(child, count, replace=False)]
    return cn.DAG(edges, {f"V{i}": int(rng.integers(2, most_states + 1)) for i in range(n)})


def random_data(rng, dag, n_rows):
    data = {}
    for node in dag.topological_order:
        *parents, size = dag.shape(dag.family(node))
        table = rng.dirichlet(np.full(size, 1.5), parents).cumsum(axis=-1)
        rows = table[tuple(data[parent] for parent in dag.parents(node))]
        data[node] = (rng.random((n_rows, 1)) > rows[..., :-1]).sum(axis=1)
    return pd.DataFrame(data)


def random_vertex_network(rng, dag, imprecise_rows=8, zeros=False):
    """Rows are segments or points, so that the members are few enough to list."""
    keys = [(node, key) for node in dag for key in dag.configurations(dag.parents(node))]
    imprecise = rng.permutation(len(keys))[:imprecise_rows]
    tables = {node: {} for node in dag}
    for at, (node, key) in enumerate(keys):
        size = len(dag.states[node])
        points = rng.dirichlet(np.full(size, 3.0), 2 if at in imprecise else 1)
        if zeros and rng.random() < 0.25:
            points[:, rng.integers(size)] = 0
        tables[node][key] = cn.Vertices(points / points.sum(axis=1, keepdims=True))
    return cn.CredalNetwork(dag, tables)


def random_network_with_zeros(rng, dag):
    """Rows of every kind, many of which can give a state probability zero."""

    def row(size):
        points = rng.dirichlet(np.ones(size), 3) * (rng.random((3, size)) < 0.7)
        points[points.sum(axis=1) == 0, 0] = 1
        points /= points.sum(axis=1, keepdims=True)
        kinds = [
            cn.Precise(points[0]),
            cn.Contaminated(points[0], 0.1),
            cn.Vertices(points),
            cn.Halfspaces(*cn.Vertices(points[:2]).halfspaces()),
            cn.Intervals(points[:2].min(axis=0), points[:2].max(axis=0)),
        ]
        return kinds[rng.integers(len(kinds))]

    tables = {
        node: {key: row(len(dag.states[node])) for key in dag.configurations(dag.parents(node))}
        for node in dag
    }
    return cn.CredalNetwork(dag, tables)


def too_wide_to_sum_over():
    """Every two of 24 causes have an effect; and the evidence of all those effects."""
    causes = list(range(24))
    effects = list(itertools.combinations(causes, 2))
    edges = [(cause, effect) for effect in effects for cause in effect]
    dag = cn.DAG(edges, dict.fromkeys(causes + effects, 2))
    tables = dict.fromkeys(effects, cn.Contaminated([0.5, 0.5], 0.001))
    network = cn.CredalNetwork(dag, tables | dict.fromkeys(causes, cn.Precise([0.9, 0.1])))
    return network, dict.fromkeys(effects, 0)


def random_question(rng, dag, n_targets, n_hidden=0):
    nodes = [dag.nodes[i] for i in rng.permutation(len(dag))]
    observed = nodes[n_targets + n_hidden :]
    return nodes[:n_targets], {node: int(rng.integers(len(dag.states[node]))) for node in observed}


def joint(dag, tables, targets, evidence):
    """P(targets, evidence), flattened."""
    number = {node: i for i, node in enumerate(dag)}
    operands = []
    for node in dag:
        operands += [tables[node], [number[v] for v in dag.family(node)]]
    for node, state in evidence.items():
        operands += [np.eye(len(dag.states[node]))[dag.index(node, state)], [number[node]]]
    return np.einsum(*operands, [number[v] for v in targets]).ravel()


def vertex_posteriors(network, targets, evidence):
    """The posterior of each extreme member that gives the evidence a positive probability."""
    dag = network.dag
    choices = [
        [
            np.reshape(rows, dag.shape(dag.family(node)))
            for rows in itertools.product(*(row.vertices() for row in network.rows(node)))
        ]
        for node in dag
    ]
    members = (dict(zip(dag, tables, strict=True)) for tables in itertools.product(*choices))
    joints = np.array([joint(dag, tables, targets, evidence) for tables in members])
    joints = joints[joints.sum(axis=1) > 0]
    return joints / joints.sum(axis=1, keepdims=True)


def undominated(posteriors):
    """The columns that no other column exceeds in every row."""
    beats = (posteriors[:, :, None] > posteriors[:, None, :] * (1 + 1e-9)).all(axis=0)
    return np.flatnonzero(~beats.any(axis=0))


def maximal_by_vertices(network, targets, evidence):
    options = list(network.dag.configurations(targets))
    return {options[i] for i in undominated(vertex_posteriors(network, targets, evidence))}


def maximal_by_pairs(network, targets, evidence):
    """Put every pair to a dominance solver. States must be named by their positions."""
    options = list(network.dag.configurations(targets))
    observed = {node: column for column, node in enumerate(evidence)}
    rows = np.array([list(evidence.values())], dtype=int)

    def dominates(*pair):
        query = Query(tuple(targets), observed, rows, pair=pair, threshold=1e-9)
        return choose_solver("dominance", network, query).run(network, query).outer > 1e-9

    return {b for b in options if not any(dominates(a, b) for a in options if a != b)}


def best_actions(posteriors, loss, criterion):
    """The actions that a criterion keeps, over the convex hull of the given distributions."""
    risks = loss @ posteriors.T
    least, most = risks.min(axis=1), risks.max(axis=1)

    def e_admissible(own):
        ones = np.ones((1, len(own)))
        return linprog(0 * own, own - risks, np.zeros(len(risks)), ones, [1]).status == 0

    kept = {
        "maximality": lambda: [not (own - risks > 1e-9).all(axis=1).any() for own in risks],
        "e-admissibility": lambda: [e_admissible(own) for own in risks],
        "interval-dominance": lambda: least <= most.min() + 1e-9,
        "gamma-maximin": lambda: most <= most.min() + 1e-9,
        "gamma-maximax": lambda: least <= least.min() + 1e-9,
    }[criterion]()
    return tuple(np.flatnonzero(kept).tolist())


def tuples(found):
    return {tuple(configuration.values()) for configuration in found}


def summary(targets, configurations):
    columns = zip(*configurations, strict=True)
    return {v: tuple(sorted(set(column))) for v, column in zip(targets, columns, strict=True)}
