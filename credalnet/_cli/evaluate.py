"""``credalnet evaluate``: cross-validate the credal classifiers and their precise counterparts."""

import json
from pathlib import Path
from typing import Any, Literal

import click

from credalnet._cli.common import INPUT, data_options, progress, read_data
from credalnet._preparation.targets import Targets
from credalnet.evaluation import Evaluation, cross_validate
from credalnet.models import MNBC, MNCC, NBC, NCC, BinaryRelevanceNBC, BinaryRelevanceNCC

_SHOWN = ("accuracy", "u65", "u80", "determinacy")
_PROTOCOLS = {
    "fold": "Prepared inside each fold",
    "paper": "Prepared before the folds, as in the paper",
}


@click.command(context_settings={"show_default": True})
@click.argument("data", type=INPUT)
@click.option(
    "--protocol",
    type=click.Choice(list(_PROTOCOLS)),
    default="fold",
    help="Fit bins and features inside each fold, or as the paper does: on all the data, after "
    "dropping rare labels.",
)
@click.option("--folds", type=click.IntRange(min=2), default=10, help="Number of folds.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Seed of the shuffle.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object of fractions.")
@click.option("-s", "--s", type=float, default=1.0, help="Equivalent sample size.")
@click.option("--epsilon", type=float, default=0.0, help="Weight of the uniform prior.")
@click.option("--bins", type=int, default=4, help="Bins for each numeric column.")
@click.option(
    "--features",
    type=click.Choice(["cfs", "all"]),
    default="cfs",
    help="Select features by correlation, or keep them all.",
)
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Folds to run at once.")
@data_options
def evaluate(
    data: Path,
    protocol: Literal["fold", "paper"],
    folds: int,
    seed: int,
    as_json: bool,
    s: float,
    epsilon: float,
    bins: int,
    features: Literal["cfs", "all"],
    jobs: int,
    **described: Any,
) -> None:
    """Cross-validate the classifiers on DATA.

    Labels get MNCC, MNBC and one NCC and NBC for each label. A column of classes gets NCC and NBC.
    """
    X, Y = read_data(data, **described)
    estimators: dict[str, Any] = {"ncc": NCC(s=s, epsilon=epsilon), "nbc": NBC(s=s)}
    if Targets.of(Y).classes is None:
        estimators = {
            "mncc": MNCC(s=s, epsilon=epsilon),
            "ncc": BinaryRelevanceNCC(s=s, epsilon=epsilon),
            "mnbc": MNBC(s=s),
            "nbc": BinaryRelevanceNBC(s=s),
        }
    with progress(description="Folds", total=folds, unit="folds") as bar:
        result = cross_validate(
            estimators,
            X,
            Y,
            folds=folds,
            seed=seed,
            protocol=protocol,
            bins=bins,
            features=features,
            n_jobs=jobs,
            on_fold=bar.update,
        )
    if as_json:
        scores = {name: row.dropna().to_dict() for name, row in result.scores.iterrows()}
        click.echo(json.dumps(scores, indent=2))
        return
    rows = _part(len(result.truth), len(Y))
    targets = f"labels: {_part(result.truth.shape[1], Y.shape[1])}"
    if result.classes is not None:
        targets = f"classes: {len(result.classes):,}"
    kept = _part(round(result.n_features.mean()), X.shape[1])
    click.echo(f"{data.name} (rows: {rows}; {targets}; features: {kept})")
    click.echo(f"{_PROTOCOLS[protocol]}. {folds} folds, seed {seed}, s = {s:g}.\n")
    click.echo(score_table(result))


def score_table(result: Evaluation) -> str:
    """The main scores as percentages, with a column for each estimator."""
    scopes = ("joint", "marginal")
    names = {f"{scope}_{name}": f"{scope} {name}" for scope in scopes for name in _SHOWN}
    if result.classes is not None:
        names = {f"marginal_{name}": name for name in _SHOWN}
    table = result.scores[[*names, "incorrectness", "completeness"]].rename(columns=names)
    table = table.rename(index=str.upper).T
    return table.to_string(float_format="{:.2%}".format, na_rep="-", col_space=8)


def _part(used: int, given: int) -> str:
    return f"{used:,}" if used == given else f"{used:,} of {given:,}"
