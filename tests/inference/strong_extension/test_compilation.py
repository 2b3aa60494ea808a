"""How the kernels get compiled when the cache is empty."""

import io
import math
import threading
from types import SimpleNamespace

import pytest

from credalnet._compiled import NotCachedError, _may_compile
from credalnet._inference.query import Deadline
from credalnet._inference.strong_extension import clock, compilation


@pytest.fixture
def machine(monkeypatch):
    """An empty cache, and processes that end when the test says so."""
    state = SimpleNamespace(cached=False, exit_code=None, processes=[], compiled_in=[])

    def compile_group():
        if not state.cached and not _may_compile.get():
            raise NotCachedError
        if not state.cached:
            state.compiled_in.append(threading.current_thread())

    def start(command, stdin, **_):
        state.processes.append(
            SimpleNamespace(poll=lambda: state.exit_code, stdin=stdin, stdout=io.BytesIO())
        )
        return state.processes[-1]

    monkeypatch.setattr(clock, "PATIENT", False)
    monkeypatch.setattr(compilation, "has_cache", lambda _: True)
    monkeypatch.setattr(compilation.subprocess, "Popen", start)
    state.group = compilation.Compilation(compile_group)
    return state


def test_one_other_process_compiles_while_queries_go_on(machine):
    assert not machine.group.ready()
    assert not machine.group.wait(Deadline(0))
    machine.cached, machine.exit_code = True, 0
    assert machine.group.ready()
    assert (len(machine.processes), machine.compiled_in) == (1, [])


def test_a_later_group_is_compiled_next_without_being_asked_for(machine):
    later = compilation.Compilation(machine.group._compile, after=machine.group)
    assert not machine.group.ready()
    first, second = machine.processes
    assert second.stdin is first.stdout
    assert first.stdout.closed
    assert not later.ready()
    machine.cached, machine.exit_code = True, 0
    assert later.ready()
    assert len(machine.processes) == 2


@pytest.mark.parametrize("cached", [True, False])
def test_loading_is_put_off_only_once_and_compiling_never(machine, cached, monkeypatch):
    monkeypatch.setattr(compilation.Compilation, "_unloaded_until", None)
    monkeypatch.setattr(compilation, "is_cached", lambda _: cached)
    machine.cached, first = cached, SimpleNamespace(passed=False)
    machine.group.postpone(first)
    assert not machine.group.wait(Deadline(0.01))
    assert len(machine.processes) == (not cached)
    first.passed = True
    machine.group.postpone(Deadline(math.inf))
    assert machine.group.ready() == cached


@pytest.mark.parametrize("trouble", ["the process fails", "there is no cache"])
def test_a_thread_compiles_if_no_process_can(machine, trouble, monkeypatch):
    machine.exit_code = 1
    monkeypatch.setattr(compilation, "has_cache", lambda _: trouble == "the process fails")
    assert not machine.group.ready()
    assert machine.group.wait(Deadline(math.inf))
    (thread,) = machine.compiled_in
    assert thread.daemon
