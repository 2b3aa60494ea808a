"""Running many queries on threads, within one time limit."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from credalnet._decisions.clock import Clock
from credalnet._inference.query import Deadline, Query, make_query
from credalnet._network import CredalNetwork

Item = TypeVar("Item")
Result = TypeVar("Result")

_TIME_LIMIT = 30.0

_OVERTIME = 0.3
"""For so many seconds past the limit, items are still begun. A quick one may need no more."""

_RECENT = 8
"""The usual overrun is the mean of so many calls."""


def batch_query(
    network: CredalNetwork, targets: Any, evidence: Any, time_limit: float | None, **options: Any
) -> Query:
    """`make_query`, with the longer default time limit of a question that takes many queries."""
    limit = _TIME_LIMIT if time_limit is None else time_limit
    return make_query(network, targets, evidence, limit, **options)


def on_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int,
    progress: bool,
    unit: str = "query",
) -> list[Result]:
    """Each item's result, in order, with a progress bar if one is wanted."""

    def collected(results: Iterable[Result]) -> list[Result]:
        if not progress:
            return list(results)
        from tqdm.auto import tqdm

        return list(tqdm(results, total=len(items), unit=unit))

    if n_jobs == 1:
        return collected(map(work, items))
    pool = ThreadPoolExecutor(n_jobs)
    try:
        return collected(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def in_time(
    work: Callable[[Item, float], Result],
    items: Sequence[Item],
    is_open: Callable[[Result], bool],
    unreached: Callable[[Item], Result],
    query: Query,
    progress: bool,
) -> list[Result]:
    """Call ``work(item, seconds)`` for each item, within the query's time limit in all.

    Each gets an equal share of the time that is left, less what the calls so far have overrun
    theirs by. What the easy ones leave goes to a second attempt at those that stayed open, if that
    gives them much more time than they had. The time that a first call spends on compiling a solver
    is not taken from the others. Items for which no time is left get the `unreached` result.
    """
    clock, lock = Clock(query.time_limit), threading.Lock()
    results: dict[int, Result] = {}
    granted = dict.fromkeys(range(len(items)), 0.0)
    overruns: deque[float] = deque(maxlen=_RECENT)
    overtime: Deadline | None = None
    waiting = 0

    def attempt(at: int) -> None:
        nonlocal waiting, overtime
        with lock:
            share = min(1, query.n_jobs / waiting)
            waiting -= 1
            if overtime is None and results and clock.passed:
                overtime = Deadline(_OVERTIME)
            # The first call also pays for imports.
            usual = statistics.fmean(overruns) if len(results) > _RECENT else 0.0
        if overtime and overtime.passed:
            return
        with clock.share(share) as seconds:
            seconds, began = max(seconds - usual, seconds / 100), time.monotonic()
            if at not in results or seconds > 2 * granted[at]:
                granted[at], results[at] = seconds, work(items[at], seconds)
                with lock:
                    overruns.append(max(time.monotonic() - began - seconds, 0.0))

    for _ in range(2):
        pending = [at for at in granted if at not in results or is_open(results[at])]
        if waiting := len(pending):
            on_threads(attempt, pending, query.n_jobs, progress)
    return [results[at] if at in results else unreached(items[at]) for at in granted]
