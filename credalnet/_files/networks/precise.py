"""Bayesian networks in BIF and XMLBIF, through pgmpy."""

import re
from collections import Counter
from xml.etree import ElementTree

from credalnet._errors import FormatError
from credalnet._files.source import FilePath
from credalnet._network import CredalNetwork, Member
from credalnet._network.pgmpy import from_pgmpy
from credalnet._text import listed

from . import common


def parse_bif(path: FilePath, text: str) -> CredalNetwork:
    """Read a BIF file whose rows sum to one."""
    bare = re.sub(r'//.*|"', " ", text)
    if bare.count("{") > bare.count("}"):
        line = text.rstrip().count("\n") + 1
        raise FormatError(f"{path}, line {line}: the file ends inside a block.")
    declared = re.findall(r"\bvariable\s([^{}]{1,999})\{[^{}]*+\{([^{}]*+)\}", bare)
    sizes = {name.strip().lower(): len(_items(states)) for name, states in declared}
    counts = Counter(name.strip().lower() for name, _ in declared)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise FormatError(f"{path} declares {listed(twice)} twice, if letter case is ignored.")
    families = re.findall(r"\bprobability\s*+\(([^()]*+)\)", bare)
    shapes = ([sizes.get(name.lower(), 1) for name in _items(family)] for family in families)
    common.check_cells(path, shapes)
    # pgmpy ends a block only at a brace that is the last character of its line.
    return _through_pgmpy(path, re.sub(r"\}(?!\s*+;)[ \t]*+\n?", "}\n", text), "BIF")


def parse_xmlbif(path: FilePath, text: str) -> CredalNetwork:
    """Read an XMLBIF file."""
    if "<!ENTITY" in text:
        raise FormatError(f"{path} defines XML entities, which a network may not.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FormatError(f"{path} is not valid XML: {error}.") from None
    for element in root.iter():
        element.text = element.text and element.text.strip()
        # Properties are of no use here, and pgmpy fails on those that are not key=value.
        element[:] = [child for child in element if child.tag != "PROPERTY"]
    return _through_pgmpy(path, ElementTree.tostring(root, "unicode"), "XMLBIF")


def render(network: CredalNetwork, form: str) -> str:
    """The text of a precise network, in "BIF" or "XMLBIF"."""
    from pgmpy import readwrite

    title = f"One {form} file"
    common.check_exportable(network, title)
    values = [common.precise_table(network, node, title) for node in network.dag]
    dag = common.with_plain_names(network.dag, title)
    tables = {
        node: table.reshape(dag.shape(dag.family(node)))
        for node, table in zip(dag, values, strict=True)
    }
    return str(getattr(readwrite, f"{form}Writer")(Member(dag, tables).to_pgmpy()))


def _items(text: str) -> list[str]:
    parts = re.split("[,|]", text) if re.search("[,|]", text) else text.split()
    return [part.strip() for part in parts]


def _through_pgmpy(path: FilePath, text: str, form: str) -> CredalNetwork:
    from pgmpy import readwrite

    try:
        network = from_pgmpy(getattr(readwrite, f"{form}Reader")(string=text).get_model())
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        hint = ""
        if form == "BIF" and "not equal to 1" in str(error):
            hint = " If it holds pyAgrum's lower or upper bounds, give both files."
        problem = str(error).rstrip(".")
        raise FormatError(f"{path} is not a valid {form} network: {problem}.{hint}") from error
    if not len(network.dag):
        raise FormatError(f"{path} declares no variables.")
    return network
