"""Choosing a network's format: by content when reading, and by name when writing."""

import re
from contextlib import ExitStack
from pathlib import Path

from credalnet._errors import FormatError
from credalnet._files.atomic import atomic_path
from credalnet._files.source import FilePath, compressed, read_text, uncompressed_name
from credalnet._network import CredalNetwork
from credalnet._text import listed

from . import common, native, precise, pyagrum, uai

_SUFFIXES = {".json": "json", ".uai": "uai", ".bif": "bif"} | dict.fromkeys(
    [".xmlbif", ".bifxml", ".xml"], "xmlbif"
)
_FORMATS = ["json", "uai", "v-credal", "h-credal", "bayes", "bif-pair", "bif", "xmlbif"]
_FIRST_WORD = re.compile(r"(?:\s++|(?:#|//)[^\n]*+|/\*.*?\*/)*+([{<\[]|[\w-]*)", re.S)
_HALF_OF_PAIR = re.compile(r"(|.*[-_.])(min|max|lower|upper)(\.bif(?:\.\w+)?)")


def read_network(
    path: FilePath | tuple[FilePath, FilePath], upper: FilePath | None = None
) -> CredalNetwork:
    """Read a network. The format is recognised from the content.

    The formats are credalnet's JSON, CREMA's UAI (V-CREDAL, H-CREDAL and BAYES), pyAgrum's pair
    of BIF files, and precise BIF and XMLBIF. Files may be compressed with gzip, bzip2 or xz.

    Parameters
    ----------
    path : path-like
    upper : path-like, optional
        pyAgrum's file of upper bounds, when `path` has the lower ones. It is found without this
        if the names end in ``-min.bif`` and ``-max.bif``, or ``-lower.bif`` and ``-upper.bif``.

    Returns
    -------
    CredalNetwork
        The variables and states of a UAI file are integers, and those of a BIF file strings.

    Raises
    ------
    FormatError
        If the file is malformed. The message names the place.
    TooLargeError
        If it is past a limit on size.

    See Also
    --------
    write_network
    """
    if pair := _given_pair(path, upper):
        return pyagrum.read(*pair)
    assert not isinstance(path, tuple)
    if (pair := _named_pair(path)) and all(half.is_file() for half in pair):
        return pyagrum.read(*pair)
    text = read_text(path, common.MAX_BYTES)
    first = match[1] if (match := _FIRST_WORD.match(text)) else ""
    if not text.strip():
        raise FormatError(f"{path} is empty.")
    if first in ("{", "["):
        return native.parse(path, text)
    if first == "<":
        return precise.parse_xmlbif(path, text)
    if first in ("network", "variable"):
        return precise.parse_bif(path, text)
    if first.upper() in ("V-CREDAL", "H-CREDAL", "BAYES") or _suffix(path) == ".uai":
        return uai.parse(path, text)
    raise FormatError(
        f"{path} is not a network in JSON, UAI, BIF or XMLBIF: it begins {text.lstrip()[:30]!r}."
    )


def write_network(
    network: CredalNetwork,
    path: FilePath | tuple[FilePath, FilePath],
    upper: FilePath | None = None,
    *,
    format: str | None = None,
) -> None:
    """Write a network atomically: if that fails, an older file is left as it was.

    Only JSON keeps everything. Another format refuses a network whose probabilities it would
    change, and warns if it drops names or counts.

    Parameters
    ----------
    network : CredalNetwork
    path : path-like
        Its suffix gives the format: ``.json``, ``.uai``, ``.bif`` or ``.xmlbif``, perhaps followed
        by ``.gz``, ``.bz2`` or ``.xz``. A name such as ``flood-min.bif`` writes pyAgrum's pair, of
        which the other is ``flood-max.bif``.
    upper : path-like, optional
        Where to write the upper bounds of a pair, when `path` is for the lower ones.
    format : str, optional
        One of "json", "uai", "v-credal", "h-credal", "bayes", "bif-pair", "bif" and "xmlbif".
        "uai" is V-CREDAL, unless the vertices are too many or every set is `Halfspaces`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from credalnet import DAG, Intervals
    >>> net = CredalNetwork(DAG(states={"Coin": 2}), {"Coin": Intervals([0.4, 0.4], [0.6, 0.6])})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_network(net, pathlib.Path(folder, "coin.json"))
    ...     read_network(pathlib.Path(folder, "coin.json")).row("Coin")
    Intervals([0.4, 0.4], [0.6, 0.6])
    """
    if not isinstance(network, CredalNetwork):
        raise TypeError(f"The network comes first, then the path; got {type(network).__name__}.")
    if format is not None and (format := format.lower()) not in _FORMATS:
        raise ValueError(f"There is no format {format!r}; the formats are {listed(_FORMATS)}.")
    if pair := _given_pair(path, upper):
        if format not in (None, "bif-pair"):
            raise ValueError(f"Two paths are for the format 'bif-pair', not {format!r}.")
        return _write_pair(network, pair)
    assert not isinstance(path, tuple)
    if format in (None, "bif-pair") and (pair := _named_pair(path)):
        return _write_pair(network, pair)
    match format or _SUFFIXES.get(_suffix(path)):
        case "json":
            native.write(network, path)
        case "bif-pair":
            raise ValueError("Give a pair of paths, or one that ends in -min.bif.")
        case "bif" | "xmlbif" as form:
            _write_texts({path: precise.render(network, form.upper())})
        case None:
            raise ValueError(
                f"The name {path} does not say which format to write. End it in one of "
                f"{listed(_SUFFIXES)}, or set `format=`."
            )
        case form:
            _write_texts({path: uai.render(network, None if form == "uai" else form.upper())})


def _suffix(path: FilePath) -> str:
    return uncompressed_name(path).suffix.lower()


def _given_pair(path: object, upper: FilePath | None) -> tuple[Path, Path] | None:
    paths = [*(path if isinstance(path, tuple | list) else [path]), *([upper] if upper else [])]
    if len(paths) == 2:
        return Path(paths[0]), Path(paths[1])
    if isinstance(path, tuple | list):
        raise ValueError(f"Give one path, or two for lower and upper bounds; got {len(paths)}.")
    return None


def _named_pair(path: FilePath) -> tuple[Path, Path] | None:
    """The files of lower and upper bounds, if the name is that of one of them."""
    path = Path(path)
    if not (match := _HALF_OF_PAIR.fullmatch(path.name)):
        return None
    words = ("min", "max") if match[2] in ("min", "max") else ("lower", "upper")
    lower, upper = (path.with_name(match[1] + word + match[3]) for word in words)
    return lower, upper


def _write_pair(network: CredalNetwork, paths: tuple[Path, Path]) -> None:
    if paths[0].resolve() == paths[1].resolve():
        raise ValueError(f"The lower and upper bounds need different files; got {paths[0]} twice.")
    _write_texts(dict(zip(paths, pyagrum.render(network), strict=True)))


def _write_texts(texts: dict[FilePath, str]) -> None:
    """No file is replaced until all have been written."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(atomic_path(path)).write_bytes(compressed(path, text.encode()))
