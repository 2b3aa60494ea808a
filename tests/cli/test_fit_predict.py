import io
import os
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import credalnet as cn
from credalnet import models
from credalnet._files.datasets import arff, grid, parquet


@pytest.fixture
def data(run):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 40))
    frame = pd.DataFrame(
        {
            "key": [f"{i:03}" for i in range(40)],
            "size": (a + rng.normal(size=40)).round(2),
            "zip": np.where(rng.random(40) < 0.2 + 0.6 * b, "01234", "98765"),
            "région": rng.choice(["NA", "EU"], 40),
            "count": a + b + rng.integers(2, size=40),
            "flag": rng.random(40) < 0.2 + 0.6 * a,
            "zeta": a,
            "alpha": b,
        }
    )
    frame.to_csv("train.csv", index=False)
    assert run("fit train.csv --labels alpha,zeta --id key -o model.json").exit_code == 0
    return frame


def table(text, **options):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, **options)


def expected(frame):
    X, Y = frame.iloc[:, 1:-2], frame.iloc[:, -2:]
    return models.MNCC().fit(X, Y).predict_partial(X).astype("string").fillna("*").values.tolist()


def test_predictions_equal_the_library_and_keep_order_names_and_identifiers(run, data):
    result = run("predict model.json train.csv --id key")
    found = table(result.stdout)
    assert (list(found), result.stderr) == (["key", "zeta", "alpha"], "")
    assert found["key"].tolist() == data["key"].tolist()
    assert found.iloc[:, 1:].values.tolist() == expected(data)
    assert set(found["zeta"]) == {"0", "1", "*"}


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.parquet", "new.arff"])
def test_every_block_of_any_format_is_typed_as_in_training(run, data, monkeypatch, name):
    for module in (arff, grid, parquet):
        monkeypatch.setattr(module, "BLOCK_ROWS", 1 if name == "new.csv" else 7)
    new = data.iloc[:, 5:0:-1].rename(columns=str.upper)
    new["RÉGION"] = new["RÉGION"].str.lower()
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    new.to_excel("new.xlsx", index=False)
    new.to_parquet("new.parquet")
    kinds = ["{True,False}", "{3,2,1,0}", "string", "{98765,01234}", "real"]
    header = "".join(f"@attribute {c} {kind}\n" for c, kind in zip(new, kinds, strict=True))
    rows = new.to_csv(index=False, header=False)
    Path("new.arff").write_text(f"@relation r\n{header}@data\n{rows}", encoding="utf-8")
    result = run(f"predict model.json {name}")
    assert (table(result.stdout).values.tolist(), result.stderr) == (expected(data), "")


def test_rows_are_answered_before_the_file_ends(run, data, monkeypatch):
    monkeypatch.setattr(grid, "BLOCK_ROWS", 10)
    Path("bad.csv").write_text(
        Path("train.csv").read_text("utf-8") + "x,big,1,EU,1,True,0,0\n", "utf-8"
    )
    result = run("predict model.json bad.csv")
    assert (len(table(result.stdout)), result.exit_code) == (40, 1)
    assert "line 42: 'size' holds numbers" in result.stderr
    Path("out.csv").write_text("old")
    assert run("predict model.json bad.csv -o out.csv").exit_code == 1
    assert Path("out.csv").read_text() == "old"


def test_unseen_categories_warn_once(run, data, monkeypatch):
    monkeypatch.setattr(grid, "BLOCK_ROWS", 10)
    data.assign(zip=data["key"]).to_csv("new.csv", index=False)
    (line,) = run("predict model.json new.csv").stderr.splitlines()
    assert line.startswith("Warning: ")
    assert "'zip'" in line


def test_formulas_stay_text(run, data):
    keys = ["=1+1", "+1", "-2+3", "@SUM(A1)", "-5", "a=b"]
    frame = data[:6].assign(key=keys, zeta=["=a", "-b"] * 3)
    frame.rename(columns={"zeta": "=class"}).to_csv("odd.csv", index=False)
    run("fit odd.csv --labels =class --id key -o odd.json")
    run("predict odd.json odd.csv --id key -o out.tsv")
    found = table(Path("out.tsv").read_text(), sep="\t")
    assert found["key"].tolist() == ["'=1+1", "'+1", "'-2+3", "'@SUM(A1)", "-5", "a=b"]
    assert found["'=class"].str.startswith("'").all()


def test_single_label(run, data):
    data.to_csv("classes.csv", index=False)
    assert "NCC" in run("fit classes.csv --labels count --ignore key,flag -s 3 -o m.json").stdout
    X, y = data.drop(columns=["key", "flag", "count"]), data["count"]
    clf = models.NCC(s=3).fit(X, y)
    sets = ["|".join(map(str, clf.classes_[row])) for row in clf.predict_set(X)]
    assert table(run("predict m.json classes.csv").stdout).to_dict("list") == {"count": sets}
    best = table(run("predict m.json classes.csv --precise").stdout)["count"]
    assert best.astype(int).tolist() == clf.predict(X).tolist()


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("--model ncc --epsilon 0.1 --labels -2", "BinaryRelevanceNCC"),
        ("--model MNBC --cfs --bins 3 --labels -2", "MNBC"),
        ("--model nbc --labels -2", "BinaryRelevanceNBC"),
        ("--model chain --labels -2", "CredalChain"),
        ("--labels alpha", "MNCC"),
    ],
)
def test_other_models(run, data, options, name):
    run(f"fit train.csv --id key -o m.json {options}")
    clf = models.load_model("m.json")
    assert type(clf).__name__ == name
    found = table(run("predict m.json train.csv --precise").stdout).astype(int)
    np.testing.assert_array_equal(found, clf.predict(data))


def test_a_sparse_file(run):
    header = "".join(f"@attribute {name}\n" for name in ["y {0,1}", "w real", "v {1,0}", "u {p,q}"])
    rows = "{0 1,1 2.5}\n{2 0,3 q}\n{0 1,1 1,2 ?}\n{3 q}\n" * 3 + "{}\n"
    Path("s.arff").write_text(f"@relation 's: -C 1'\n{header}@data\n{rows}")
    run("fit s.arff -o m.json")
    X, Y = cn.read_dataset("s.arff")
    partial = models.MNCC().fit(X, Y).predict_partial(X).astype("string").fillna("*")
    assert table(run("predict m.json s.arff").stdout).values.tolist() == partial.values.tolist()


def test_a_model_that_was_fitted_on_an_array(run, data):
    X, Y = data[["size", "count"]], data[["zeta", "alpha"]].to_numpy()
    clf = models.MNBC(features=[1]).fit(X.to_numpy(), Y)
    models.save_model(clf, "m.json")
    X.to_csv("new.csv", index=False)
    found = table(run("predict m.json new.csv").stdout).astype(int)
    np.testing.assert_array_equal(found, clf.predict(X.to_numpy()))
    assert "matched by position" in run("predict m.json train.csv").stderr


def test_columns_that_are_no_features(run, data):
    data.assign(day=pd.Timestamp("2020-01-01"), note=np.nan).to_parquet("d.parquet")
    assert "'day' was left out" in run("fit d.parquet --labels zeta,alpha --id key -o m").stderr
    data.assign(note="text").to_csv("new.csv", index=False)
    assert table(run("predict m new.csv").stdout).values.tolist() == expected(data)


def test_a_file_without_rows_gives_a_header(run, data):
    data[:0].to_csv("none.csv", index=False)
    assert run("predict model.json none.csv").stdout == "zeta,alpha\n"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes")
def test_a_pipe_is_written_to_and_not_replaced(run, data):
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    run("predict model.json train.csv -o pipe")
    reader.join(30)
    assert table(received[0]).values.tolist() == expected(data)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv -o m", "'absent.csv' does not exist"),
        ("fit train.csv --labels alpha", "Missing option '-o'"),
        ("fit train.csv -o m", "does not say which columns are labels"),
        ("fit train.csv --labels alpha,count -o m", "the label 'count'"),
        ("fit train.csv --labels alpha --id key -s -1 -o m", "s must be"),
        ("fit train.csv --labels alpha --id alpha -o m", "both the identifier and a label"),
        ("fit train.csv --labels alpha --encoding nope -o m", "no text encoding named 'nope'"),
        ("fit train.csv --labels alpha --model nbc --epsilon 0.1 -o m", "credal models"),
        ("fit train.csv --labels alpha -o train.csv", "also an input"),
        ("fit train.csv --labels alpha -o no/m", "folder does not exist"),
        ("predict train.csv model.json", "not a whole credalnet model file"),
        ("predict model.json few.csv", "no column 'size', which the model needs"),
        ("predict model.json infinite.csv", "line 2: 'size' is infinite"),
        ("predict model.json train.csv --id nope", "no column 'nope'"),
        ("predict model.json train.csv -o out.xlsx", "not as .xlsx"),
        ("predcit", "No such command"),
        ("--nope", "No such option"),
    ],
)
def test_a_mistake_gives_one_line(run, data, line, message):
    data.drop(columns="size").to_csv("few.csv", index=False)
    data.assign(size=np.inf).to_csv("infinite.csv", index=False)
    result = run(line)
    (error,) = result.stderr.splitlines()
    assert message in error
    assert (result.exit_code > 0, result.stdout) == (True, "")


def test_a_row_of_gaps_is_not_dropped_silently(run, data):
    header, first, second, *_ = Path("train.csv").read_text("utf-8").splitlines()
    empty = "," * header.count(",")
    Path("gap.csv").write_text("\n".join([header, first, empty, second]), "utf-8")
    Path("padded.csv").write_text("\n".join([empty, header, first, "", second, empty]), "utf-8")
    gap, padded = run("predict model.json gap.csv"), run("predict model.json padded.csv")
    assert gap.stdout == padded.stdout
    assert "gap.csv, line 3" in gap.stderr
    assert not padded.stderr
    assert not run("predict model.json gap.csv --id key").stderr
