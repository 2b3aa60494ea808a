"""Fitted models as versioned JSON, which runs no code when it is loaded."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from credalnet._files.document import located, read_document, write_document
from credalnet._files.names import decode_name, encode_name
from credalnet._preparation.codes import Feature
from credalnet._preparation.encoding import Encoder
from credalnet._text import listed

from .chain import CredalChain
from .fitting import Learner
from .multilabel import MNBC, MNCC
from .relevance import BinaryRelevanceNBC, BinaryRelevanceNCC
from .single import NBC, NCC
from .tally import Tally
from .targets import Targets

FORMAT, VERSION = "credalnet model", 1

_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (NCC, NBC, MNCC, MNBC, BinaryRelevanceNCC, BinaryRelevanceNBC, CredalChain)
}


def save_model(model: Learner, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, with its bins, features and counts, atomically.

    The file is JSON, compressed if the name ends in ``.gz``. `load_model` reads it.
    """
    if _KINDS.get(type(model).__name__) is not type(model):
        raise TypeError(f"save_model takes one of {listed(_KINDS)}; got {type(model).__name__}.")
    model._require_fit()
    encoder, targets, tally = model._encoder, model._targets, model._tally
    # The prior is the fitted one, even if set_params has changed the parameters since.
    fitted = model._prior | model.network_.arguments()
    parameters = {k: fitted[k] if k in model._prior else v for k, v in model.get_params().items()}
    features = [
        {"name": encode_name(f.name), "states": encode_name(f.states), "cuts": f.cuts}
        for f in encoder.features
    ]
    content = {
        "model": type(model).__name__,
        "parameters": {name: _encode_option(value) for name, value in parameters.items()},
        "columns": encode_name(encoder.columns),
        "columns_named": encoder.named,
        "features": features,
        "labels": encode_name(targets.names),
        "labels_named": targets.named,
        "single_column": targets.flat,
        "classes": encode_name(tuple(targets.classes.tolist())),
        "class_type": targets.classes.dtype.name if targets.classes.dtype.kind in "biuf" else None,
        "parents": model._parents,
        "label_counts": _numbers(tally.alone),
        "joint_counts": _numbers(tally.joint),
    }
    write_document(path, FORMAT, VERSION, content)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save_model` wrote. It predicts as the saved one did.

    Raises
    ------
    FormatError
        If the file is not such a model, is damaged, or is from a later release.
    """
    content = read_document(path, FORMAT, VERSION)
    with located(str(path)):
        if content["model"] not in _KINDS:
            raise ValueError(f"the model is {content['model']!r}, not one of {listed(_KINDS)}")
        parameters = {name: _decode_option(v) for name, v in content["parameters"].items()}
        model = _KINDS[content["model"]](**parameters)
        features = tuple(map(_decode_feature, content["features"]))
        columns = decode_name(content["columns"])
        if strange := {feature.name for feature in features} - set(columns):
            raise ValueError(f"the features {listed(strange)} are not among the columns")
        model._encoder = Encoder(columns, bool(content["columns_named"]), features)
        classes = np.array(decode_name(content["classes"]), content["class_type"] or object)
        labels, flags = decode_name(content["labels"]), ("labels_named", "single_column")
        named, flat = (bool(content[flag]) for flag in flags)
        model._targets = Targets(labels, named, classes, flat)
        model._parents = parents = tuple(content["parents"])
        if len(set(parents) & set(range(len(labels)))) != len(parents):
            raise ValueError("`parents` must hold distinct positions of labels")
        sizes = (*(len(f.states) for f in features), *[len(classes)] * len(model._parents))
        alone, joint = (np.array(content[k], dtype=float) for k in ("label_counts", "joint_counts"))
        shape = len(labels), len(classes)
        if alone.shape != shape or joint.shape != (*shape, sum(sizes)):
            raise ValueError("the counts do not match the labels and the features' states")
        model._adopt(Tally(sizes, alone, joint))
    return model


def _numbers(counts: Any) -> Any:
    whole = not (counts % 1).any() and counts.max(initial=0) < 2**53
    return (counts.astype(np.int64) if whole else counts).tolist()


def _encode_option(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"mapping": [[encode_name(k), _encode_option(v)] for k, v in value.items()]}
    if isinstance(value, list | set | range | np.ndarray | pd.Index | pd.Series):
        return {"list": encode_name(tuple(value))}
    return encode_name(value)


def _decode_option(value: Any) -> Any:
    if isinstance(value, dict) and "mapping" in value:
        return {decode_name(k): _decode_option(v) for k, v in value["mapping"]}
    if isinstance(value, dict) and "list" in value:
        return list(decode_name(value["list"]))
    return decode_name(value)


def _decode_feature(content: dict[str, Any]) -> Feature:
    name, states, cuts = (
        decode_name(content["name"]),
        decode_name(content["states"]),
        content["cuts"],
    )
    if cuts is not None:
        cuts = tuple(map(float, cuts))
        if len(cuts) != len(states) - 1 or not (np.diff([-np.inf, *cuts, np.inf]) > 0).all():
            raise ValueError(f"the cuts of {name!r} must increase, and be one fewer than its bins")
    return Feature(name, states, cuts)
