"""`--workers`: processes that share a run's batches."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager

from click.testing import CliRunner

from lcn_sen import Loop
from lcn_sen.loop.default_recipe import DefaultRecipe
from lcn_sen.runs import sharing
from lcn_sen_cli import main, workers
from lcn_sen_cli.local_loops import Setup, local_loop
from lcn_sen_env import LocalEnvironment, level_reference, load_task, reference
from lcn_sen_memory import open_store


@contextmanager
def with_a_worker():
    setup = Setup("default", None, "cpu", 1, ("lcn_sen_experiments.scores.mazes",))
    with closing(open_store("sqlite:///:memory:")) as store, local_loop(store, setup, 2) as loop:
        deadline = time.monotonic() + 120
        while not loop.workers and time.monotonic() < deadline:
            time.sleep(0.05)
        assert len(loop.workers) == 1
        yield loop


def played(loop, task, episodes):
    kept = []
    run = loop.finish(
        loop.start(task, episodes=episodes, seed=7, fresh=True), lambda _, batch: kept.extend(batch)
    )
    return [each.model_dump(exclude={"id", "run_id", "created"}) for each in (run, *kept)]


def test_a_shared_run_is_the_run_of_one_process_even_if_the_worker_dies(
    lcn, sen, monkeypatch, capsys, new_processes
):
    monkeypatch.setattr(sharing, "SMALLEST_SHARE", 1)
    # Batches stay small for long while there is something to learn.
    usual = DefaultRecipe.batch_size
    monkeypatch.setattr(DefaultRecipe, "batch_size", lambda *given: max(4, usual(*given)))
    cases = [
        (reference(load_task("random-nine-room")), 60),
        (level_reference("BabyAI-BossLevel-v0"), 30),
        # Its rule changes with every episode, so the agent goes on learning from the shared batches.
        (level_reference("MiniGrid-Fetch-5x5-N2-v0"), 32),
    ]
    with with_a_worker() as shared:
        alone, handed_out, submit = (
            Loop(lcn, sen, LocalEnvironment(), shared.memory),
            [],
            shared.workers.submit,
        )
        monkeypatch.setattr(shared.workers, "submit", lambda *call: handed_out.append(call) or submit(*call))
        for task, episodes in cases:
            handed_out.clear()
            assert played(shared, task, episodes) == played(alone, task, episodes)
            assert sum(len(share) for _, (share,) in handed_out) >= 10

        (worker,) = new_processes()
        monkeypatch.setattr(shared.workers, "submit", lambda *call: (submit(*call), worker.kill())[0])
        assert played(shared, *cases[2]) == played(alone, *cases[2])
        assert (len(shared.workers), capsys.readouterr().err.count("A worker died")) == (0, 1)


def test_no_worker_outlives_its_loop(new_processes):
    setup = Setup("default", None, "cpu", 1, ())
    with closing(open_store("sqlite:///:memory:")) as store, local_loop(store, setup, 2):
        (worker,) = new_processes()
    assert worker.exitcode == -signal.SIGTERM


def test_eval_names_a_worker_that_dies_with_whole_levels(monkeypatch):
    spawn = multiprocessing.get_context("spawn")
    monkeypatch.setattr(workers, "spawned", lambda count: ProcessPoolExecutor(count, spawn, os._exit, (1,)))
    result = CliRunner().invoke(main, ["eval", "--workers", "2"])
    assert (result.exit_code, "a worker died" in result.stderr) == (1, True)
