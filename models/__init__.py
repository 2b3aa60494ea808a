"""Prebuilt models: topologies and scikit-learn estimators."""

if __name__ != "credalnet.models":
    # numba's cache records module names, so a second name for this package would corrupt it.
    raise ImportError(f"Import this package as 'credalnet.models', not as {__name__!r}.")
