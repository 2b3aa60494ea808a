"""Lets threads that are idle join in the long computation of another."""

from __future__ import annotations

import queue
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait

from ..query import Deadline
from .clock import OutOfTimeError

_IDLE_SECONDS = 0.002


class Crew:
    """Tasks that any of a query's threads may take. It starts no threads of its own."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline
        # In Python 3.11, `SimpleQueue.get` can miss its timeout if another thread takes its item.
        self._waiting: queue.Queue[tuple[Callable[[], None], Future[None]]] = queue.Queue()

    def share(self, tasks: Iterable[Callable[[], None]]) -> None:
        """Do some tasks with whichever threads `assist`, and raise the first of their errors."""
        futures: list[Future[None]] = []
        for task in tasks:
            futures.append(Future())
            self._waiting.put((task, futures[-1]))
        self.assist(0.0)
        while wait(futures, _IDLE_SECONDS).not_done:
            if self._deadline.passed:
                raise OutOfTimeError
        for future in futures:
            future.result()

    def assist(self, patience: float = _IDLE_SECONDS) -> None:
        """Do waiting tasks, until none has come for so many seconds."""
        while True:
            try:
                task, future = self._waiting.get(timeout=patience)
            except queue.Empty:
                return
            try:
                task()
            except BaseException as error:
                future.set_exception(error)
                raise
            future.set_result(None)
