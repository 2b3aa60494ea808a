"""Prebuilt models: topologies and scikit-learn estimators."""

import lazy_loader

if __name__ != "credalnet.models":
    # numba's cache records module names, so a second name for this package would corrupt it.
    raise ImportError(f"Import this package as 'credalnet.models', not as {__name__!r}.")

# Every query loads this package's solvers, and most need no estimator or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
