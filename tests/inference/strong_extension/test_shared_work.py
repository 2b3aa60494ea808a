"""Work that is split among threads covers what one thread would have done."""

import copy
import math
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from credalnet._inference.query import Deadline, Query
from credalnet._inference.strong_extension import ratio_program, rows, schedule
from credalnet._inference.strong_extension.circuit import CircuitBuilder
from credalnet._inference.strong_extension.clock import OutOfTimeError
from credalnet._inference.strong_extension.crew import Crew
from credalnet._inference.strong_extension.local_search import LocalSearch
from credalnet._inference.strong_extension.plan import plan
from credalnet._inference.strong_extension.proof import Proof
from credalnet._inference.strong_extension.ratio_program import RatioProgram
from tests.inference.strong_extension.test_branch_and_bound import NEVER, SEEDS, any_rows, diagnosis

NO_CLIMBING = SimpleNamespace(climb=lambda goal: None)


@pytest.fixture
def stalled():
    """A schedule for two threads, whose two goals have nothing yet but a root of ratios each."""
    product, goal, _ = diagnosis(0)
    work, goals = schedule.Schedule(product, Query((), n_jobs=2), NEVER, NEVER), []
    for _ in range(2):
        goals.append(copy.copy(goal))
        goals[-1].offer(30.0, product.centre())
        work._accounts[goals[-1]] = schedule._Account(1.0, {work._ratios: 0.0}, 0.0)
    while work._ratios.refining:
        work._ratios.refine(goals)
    return work, goals


def test_a_thread_turns_to_another_goal_before_it_takes_a_second_choice(stalled):
    work, goals = stalled
    for goal in goals:
        assert work._first_work(goals, spare=False).args[:2] == (work._ratios, goal)
        tree = work._ratios._trees[goal]
        tree.held, tree.waiting = tree.waiting, []
    assert work._first_work(goals, spare=False) is None
    assert work._first_work(goals, spare=True).func == work._prove


@pytest.mark.parametrize("by_branching", [False, True])
def test_proofs_are_favoured_only_for_what_they_gained_themselves(stalled, by_branching):
    work, (goal, _) = stalled
    account, tree = work._accounts[goal], work._ratios._trees[goal]

    def advance(*_):
        goal.certify(29.0)
        if by_branching:
            tree.waiting[0].level = 29.0

    account.proofs = SimpleNamespace(advance=advance)
    work._prove(goal, account, 1)
    assert (account.favour > 1) == by_branching


@pytest.mark.parametrize("case", [any_rows, diagnosis])
@pytest.mark.parametrize("most_listed", [0, 32])
def test_a_proof_in_parts_finds_the_least_member(case, most_listed, monkeypatch):
    """With no climbing, a branch that no part visits would be a member that is never found."""
    monkeypatch.setattr(rows, "_MAX_LISTED", most_listed)
    most_parts = 0
    for seed in SEEDS:
        product, goal, least = case.__wrapped__(seed)
        if not math.isfinite(least):
            continue
        goal, builder = copy.copy(goal), CircuitBuilder(product, plan(product, NEVER), NEVER)
        LocalSearch(builder, NEVER).start([goal])
        proof, rng = Proof(goal, builder, n_jobs=6), np.random.default_rng(seed)
        while not proof.complete:
            rng.shuffle(proof._idle)
            proof.advance(3, NO_CLIMBING)
            most_parts = max(most_parts, proof.n_parts)
        assert goal.outer == goal.inner == pytest.approx(least, abs=1e-8), seed
    assert most_parts > 2


@pytest.mark.parametrize(("widest", "faint"), [(999, 0), (4, 0.3)])
def test_a_crew_computes_the_same_program(widest, faint, monkeypatch):
    monkeypatch.setattr(ratio_program, "_NUMBERS_PER_TASK", 20)
    crew, done = Crew(NEVER), threading.Event()

    def assist():
        while not done.is_set():
            crew.assist()

    helper = threading.Thread(target=assist)
    helper.start()
    try:
        for product in (diagnosis(seed)[0] for seed in SEEDS):
            order = plan(product, NEVER)
            alone = RatioProgram(product, order, widest, NEVER, faint=faint)
            together = RatioProgram(product, order, widest, NEVER, faint=faint, crew=crew)
            np.testing.assert_allclose(together.template.values, alone.template.values, rtol=1e-11)
    finally:
        done.set()
        helper.join()


def test_an_assistants_error_reaches_the_thread_that_shared_the_task():
    crew, taken = Crew(NEVER), threading.Event()

    def task():
        if threading.current_thread() is threading.main_thread():
            taken.wait()
        else:
            taken.set()
            raise OutOfTimeError

    with ThreadPoolExecutor(1) as pool:
        helper = pool.submit(crew.assist, 10)
        with pytest.raises(OutOfTimeError):
            crew.share([task, task])
    assert isinstance(helper.exception(), OutOfTimeError)


def test_a_task_that_is_never_finished_holds_nobody_past_the_deadline():
    crew, taken, released = Crew(Deadline(0.05)), threading.Event(), threading.Event()

    def task():
        if threading.current_thread() is threading.main_thread():
            taken.wait()
        else:
            taken.set()
            released.wait()

    helper = threading.Thread(target=crew.assist, args=(0.3,))
    helper.start()
    with pytest.raises(OutOfTimeError):
        crew.share([task, task])
    released.set()
    helper.join()
