"""The error for evidence that no member allows."""

from collections.abc import Mapping

from credalnet._errors import ImpossibleEvidenceError
from credalnet._network import CredalNetwork
from credalnet._types import Variable

_SHOWN = 8


def impossible(network: CredalNetwork, evidence: Mapping[Variable, int]) -> ImpossibleEvidenceError:
    """An error that names the evidence, given by the positions of its states."""
    named = [f"{node}={network.dag.states[node][x]!r}" for node, x in evidence.items()]
    rest = f" and {len(named) - _SHOWN:,} more" if len(named) > _SHOWN else ""
    return ImpossibleEvidenceError(
        f"The evidence {', '.join(named[:_SHOWN])}{rest} is impossible: it has probability zero "
        "in every member."
    )
