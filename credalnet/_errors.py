"""The errors and the warning that callers may want to catch by type."""

import inspect
import warnings


class CredalError(ValueError):
    """The root of credalnet's own errors."""


class SolverError(CredalError):
    """No solver accepts the query, or the named one declines it."""


class ImpossibleEvidenceError(CredalError):
    """Every member of the network gives the evidence probability zero."""


class TooLargeError(CredalError):
    """The work would pass a stated limit on memory, and was not started."""


class FormatError(CredalError):
    """A file is malformed or ambiguous. The message names the place."""


class CredalWarning(UserWarning):
    """The data have a feature that changes how the answer should be read."""


def warn(message: str, category: type[Warning] = CredalWarning) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "credalnet":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
