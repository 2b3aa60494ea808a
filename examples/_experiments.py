"""What the experiments in this folder share: the data sets, the command line and the output."""

import argparse
import sys
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import credalnet as cn

DATA_SETS = ["emotions", "scene", "flags", "genbase", "yeast", "medical", "imdb", "enron", "cal500"]
MOST_ROWS = 8792
"""The size of the paper's IMDB. MEKA's has 121,000 rows, and is sampled down to it."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
LINES = [
    {"color": colour, "marker": marker, "markersize": 4}
    for colour, marker in zip(
        ["black", BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY], "os^Dv<>", strict=True
    )
]


def parser(description, data_sets=None, figures=True):
    """A command line with a data folder, if there are data sets to choose from."""
    result = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    if data_sets:
        result.add_argument("folder", type=Path, help="the folder of ARFF and XML files")
        result.add_argument("--only", nargs="+", choices=data_sets, default=data_sets)
        result.add_argument("--jobs", type=int, default=1, help="folds to run at once")
    if figures:
        result.add_argument("--figures", type=Path, default=Path("figures"), help="where to save")
    return result


def data_sets(arguments):
    """Yield the name, features and labels of each chosen data set that is in the folder."""
    warnings.simplefilter("ignore", cn.CredalWarning)
    paths = sorted(arguments.folder.glob("*.arff*"), reverse=True)
    files = {path.name.split(".")[0].lower(): path for path in paths}
    if not files.keys() & arguments.only:
        sys.exit(f"{arguments.folder} has no ARFF file for any of: {', '.join(arguments.only)}.")
    for name in arguments.only:
        print(name if name in files else f"{name}: no file, skipped", file=sys.stderr)
        if name in files:
            # The first column of genbase names the protein.
            X, Y = cn.read_dataset(files[name], id="protein" if name == "genbase" else None)
            rows = np.sort(np.random.default_rng(0).permutation(len(Y))[:MOST_ROWS])
            yield name, X.iloc[rows], Y.iloc[rows]


def print_table(title, rows):
    """Print a DataFrame, or a list of dicts, as Markdown."""
    table = pd.DataFrame(rows)
    if table.empty:
        return
    print(f"\n### {title}\n")
    for row in [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]:
        print("| " + " | ".join(map(_cell, row)) + " |")


def _cell(value):
    if isinstance(value, float):
        return "-" if pd.isna(value) else f"{value:.1f}"
    return str(value)


def panels(rows, columns, size, **shared):
    """A figure and its grid of axes."""
    plt.switch_backend("agg")
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    return plt.subplots(rows, columns, figsize=size, squeeze=False, layout="constrained", **shared)


def save(figure, arguments, name):
    arguments.figures.mkdir(parents=True, exist_ok=True)
    figure.savefig(arguments.figures / name, dpi=130)
    print(f"Saved {arguments.figures / name}", file=sys.stderr)
