"""The decorators of all compiled kernels, and everything that relies on numba's private parts.

Importing this module imports numba. Each private part has a fallback that is only slower.
"""

import contextlib
import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from types import CodeType, FunctionType
from typing import Any

import numba

try:
    from numba.core.caching import FunctionCache
    from numba.core.cpu import CPUTargetOptions
except ImportError:
    FunctionCache = CPUTargetOptions = object  # type: ignore[misc,assignment]

_may_compile = ContextVar("may_compile", default=True)


class NotCachedError(Exception):
    """Within `only_from_cache`, a kernel would have to be compiled."""


def _callees(function: Any) -> Iterator[Any]:
    """The plain functions behind the compiled ones that a function names."""
    code: CodeType = function.__code__
    named = (function.__globals__.get(name) for name in code.co_names)
    return (value.py_func for value in named if hasattr(value, "py_func"))


class _ForgivingCache(FunctionCache):
    """numba's cache, for which a damaged or unwritable file is only a miss."""

    def load_overload(self, *arguments: Any) -> Any:
        try:
            # Loading begins with half a second of preparation, which an empty index does not need.
            found = super().load_overload(*arguments) if self._cache_file._load_index() else None
        except Exception:  # Unpickling a damaged file can raise anything.
            found = None
            with contextlib.suppress(Exception):
                self.flush()
        if found is None and not _may_compile.get():
            raise NotCachedError
        return found

    def save_overload(self, *arguments: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(*arguments)

    def _index_key(self, *arguments: Any) -> Any:
        """numba notices changes in a kernel's own file; add those of the helpers that it calls."""
        seen, waiting = set(), [self._py_func]
        while waiting:
            seen.add(function := waiting.pop())
            waiting += set(_callees(function)) - seen
        sources = sorted(map(inspect.getsource, filter(None, set(map(inspect.getmodule, seen)))))
        return super()._index_key(*arguments), hashlib.sha256(repr(sources).encode()).hexdigest()


def _if_known(**options: bool) -> dict[str, Any]:
    """Those of some private options that this version of numba has."""
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def _cached(**options: Any) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        # The first error means that no folder is writable; the second, that numba has changed.
        with contextlib.suppress(RuntimeError, TypeError, OSError):
            compiled._cache = _ForgivingCache(function)
        return compiled

    return decorate


_LEAN = _if_known(_nrt=False, no_cfunc_wrapper=True)

kernel = _cached()
"""Compiles a function on first use and caches it on disk, if it can. It runs without the GIL."""

lean_kernel = _cached(**_LEAN)
"""A `kernel` that allocates nothing, and so need not count references to its arrays."""

helper = numba.njit(
    error_model="numpy", **_if_known(no_cfunc_wrapper=True, no_cpython_wrapper=True)
)
"""A function that only kernels call. It is cached within them."""

lean_helper = numba.njit(error_model="numpy", **_LEAN, **_if_known(no_cpython_wrapper=True))
"""A `helper` that allocates nothing."""

merged = numba.njit(
    error_model="numpy", **_LEAN, **_if_known(no_cpython_wrapper=True, forceinline=True)
)
"""A `lean_helper` in an inner loop, where passing arrays would cost more than its work."""

inlined = numba.njit(inline="always")
"""A small function that is copied into the kernels that call it."""


def has_cache(compiled: Any) -> bool:
    """Whether there is a folder in which a kernel can be cached."""
    return isinstance(getattr(compiled, "_cache", None), _ForgivingCache)


def is_cached(compiled: Any) -> bool:
    """Whether a kernel's cache has anything in it. This loads none of it."""
    try:
        return bool(compiled._cache._cache_file._load_index())
    except Exception:  # Unpickling a damaged file can raise anything.
        return False


@contextlib.contextmanager
def only_from_cache() -> Iterator[None]:
    """Make kernels that have a cache raise `NotCachedError` instead of compiling."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


def interpreted(compiled: Any) -> Callable[..., Any]:
    """A kernel as plain Python, with every helper that it calls as plain Python too."""
    function = getattr(compiled, "py_func", compiled)
    names = dict(function.__globals__)
    names.update({callee.__name__: interpreted(callee) for callee in _callees(function)})
    return FunctionType(function.__code__, names)
