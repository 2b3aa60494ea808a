"""The errors and the warning that callers may want to catch by type."""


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
