from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import numpy as np
import pytest

from lcn_sen import InputError
from lcn_sen.observation import tiles
from lcn_sen.records import Attempt, Line, Outcome
from lcn_sen.vocabulary import Subgoal, Target
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_env.simulator import grid
from lcn_sen_experiments import EXPERIMENTS
from lcn_sen_experiments.reproduction import Played, Trial, agents, plots
from lcn_sen_experiments.reproduction.cells import Cell, Job, Product, Results
from lcn_sen_experiments.reproduction.grid import FULL, QUICK, jobs, run_cell
from lcn_sen_experiments.reproduction.guided import GuidedSource
from lcn_sen_experiments.reproduction.methods import METHODS, ONLY_ON
from lcn_sen_experiments.reproduction.paths import fewest_steps
from lcn_sen_experiments.reproduction.report import Report, zero_bound
from lcn_sen_experiments.reproduction.runner import run_jobs, unfinished
from lcn_sen_experiments.reproduction.trials import score
from lcn_sen_experiments.shipped import networks


def test_the_grid_has_every_row_with_its_seeds_and_the_command_names_every_experiment():
    cells = [job.cell for job in jobs(FULL)]
    assert len(cells) == len(set(cells))
    assert {cell.experiment for cell in cells} == set(EXPERIMENTS)

    def seeds(method, task):
        return sum(cell[:3] == ("table", method, task) for cell in cells)

    assert len(METHODS) == 12 + len(ONLY_ON)
    assert min(seeds(method, "five-room") for method in METHODS if method not in ONLY_ON) == 3
    for method, task in ONLY_ON.items():
        assert {cell.task for cell in cells if cell[:2] == ("table", method)} == {task}
        assert seeds(method, task) == seeds(method.partition(",")[0], task)
    assert seeds("LCN-SEN paper", "random-nine-room") == 5


def test_every_kind_of_cell_runs_and_is_reported(tmp_path):
    tiny = QUICK._replace(episodes={"three-room": 4}, curve_frames=2000, element_frames=8000, levels=2)
    skipped = {"tuning": "SHAPING 0.001 0.9", "elements": "everything", "parts": "no recovery"}
    chosen = [
        job for job in jobs(tiny) if skipped.get(job.cell.experiment, job.cell.method) == job.cell.method
    ]
    with ThreadPoolExecutor(1) as thread:
        assert not run_jobs(chosen, Results(tmp_path), partial(thread.submit, run_cell), 1, print)
    report = Report(chosen, Results(tmp_path))
    tables = report.tables()
    assert [title for title, table in tables.items() if "not run" in table] == ["Tuning"]
    assert "| LCN-SEN default | 100.00 (1 × 4) |" in tables["Table I"]  # noqa: RUF001
    assert "| HIRO-PRE | 0 of 1 × 4 (< 53)<br>*39 ± 17* |" in tables["Table I"]  # noqa: RUF001
    assert [path.name for path in plots.draw_plots(report, tmp_path)] == ["curves.png", "embeddings.png"]


PRETRAINING, TEST, OTHER = (Cell("table", name, "three-room", 0, 1) for name in ("first", "second", "other"))
JOBS = [Job(TEST, PRETRAINING), Job(OTHER), Job(PRETRAINING)]


def run(folder, failing=None):
    def play(cell, weights):
        played.append((cell, weights))
        if cell == failing:
            raise RuntimeError("diverged")
        return Product({"name": cell.method}, b"weights" if cell == PRETRAINING else None)

    played, results = [], Results(folder)
    with ThreadPoolExecutor(2) as threads:
        failures = run_jobs(unfinished(JOBS, results), results, partial(threads.submit, play), 2, print)
    return dict(played), list(failures)


def test_finished_cells_are_skipped_and_weights_reach_the_cells_that_need_them(tmp_path):
    assert run(tmp_path, failing=TEST) == ({PRETRAINING: None, OTHER: None, TEST: b"weights"}, [TEST])
    assert run(tmp_path) == ({TEST: b"weights"}, [])
    assert run(tmp_path) == ({}, [])
    assert Results(tmp_path).figures == {job.cell: {"name": job.cell.method} for job in JOBS}


def test_a_failed_pretraining_stops_only_its_dependents_and_lost_weights_are_made_again(tmp_path):
    assert run(tmp_path, failing=PRETRAINING) == ({PRETRAINING: None, OTHER: None}, [PRETRAINING])
    run(tmp_path, failing=TEST)
    Results(tmp_path).weights_file(PRETRAINING).unlink()
    assert run(tmp_path) == ({PRETRAINING: None, TEST: b"weights"}, [])


def test_a_score_counts_early_and_late_episodes_and_refuses_a_short_run():
    trial = Trial(load_task("three-room"), 200, 0)
    figures = score(lambda _: Played([number >= 91 for number in range(1, 201)], 7), trial)
    assert list(figures.values()) == [200, 110, 91, 10, 20, 7]
    assert score(lambda _: Played(np.arange(200) >= 90, np.int64(7)), trial) == figures
    for wrong in (None, Played([-0.1] * 200, 7), Played(7, [True] * 200)):
        with pytest.raises(InputError, match="must return Played"):
            score(lambda _, wrong=wrong: wrong, trial)
    with pytest.raises(InputError, match="played 1 episodes, not 200"):
        score(lambda _: Played([True], 7), trial)


def test_the_bound_on_a_zero_is_the_rule_of_three():
    assert zero_bound(30_000) == pytest.approx(3 / 30_000, rel=0.01)


@pytest.mark.parametrize(("row", "steps"), [("..o", 3), (".D.o", 5), ("k.L.o", 12), (".L.o", -1)])
def test_the_search_finds_the_fewest_steps(row, steps):
    """In a corridor, facing east. The key has to be dropped behind: two turns each way."""
    codes = {
        ".": tiles.EMPTY,
        "o": tiles.BALL,
        "k": tiles.KEY,
        "D": tiles.CLOSED_DOOR,
        "L": tiles.LOCKED_DOOR,
    }
    grids = grid.Grids(1, len(row) + 1, 1)
    grids.layout(0)[:, 0] = [codes[mark] for mark in "." + row]
    goal = grid.position_of(len(row), 0, grids.stride)
    assert fewest_steps(grids.cells[0], grids.agents[0], goal, grids.stride) == steps


class TestAblations:
    @pytest.fixture
    def without(self, lcn, sen, store, solve):
        def without(part, task, episodes, executor=sen):
            loop = agents.AblatedLoop(lcn, executor, LocalEnvironment(), store, part and f"no {part}")
            return solve(task, episodes, using=loop, seed=70, fresh=True)

        return without

    def test_uniform_exploring_finds_nothing_soon(self, without):
        assert without("exploration", "nine-room", 3)[0].successes == 0

    def test_an_unshortened_solution_keeps_its_detours(self, without):
        assert len(without("shortening", "five-room", 1)[0].solution) > 9

    def test_without_recoloring_nothing_is_replayed_in_other_colors(self, without):
        assert without("recoloring", "random-nine-room", 4)[0].replays == 0
        assert without(None, "random-nine-room", 4)[0].replays == 3

    def test_without_recovery_a_replay_ends_at_its_first_miss(self, without, sen):
        class Clumsy:
            def act(self, views, subgoals, states, draws):
                actions, states = sen.act(views, subgoals, states, draws)
                return np.where(draws < 0.15, (1000 * draws).astype(np.int64) % 4, actions), states

        def went_on(part):
            replays = [
                episode for episode in without(part, "three-room", 40, Clumsy())[1] if episode.replayed
            ]
            misses = [
                [attempt.outcome is Outcome.MISSED for attempt in replay.attempts] for replay in replays
            ]
            assert any(map(any, misses))
            return any(any(missed[:-1]) for missed in misses)

        assert went_on(None)
        assert not went_on("recovery")


class TestGuided:
    @pytest.fixture
    def play(self, store):
        def play(variant, sentences):
            task = load_task("three-room").model_copy(update={"shuffle_colors": True})
            loop = agents.AblatedLoop(*networks("paper"), LocalEnvironment(), store, variant)
            run = loop.start(reference(task), episodes=64 * 9, seed=70, recipe="paper", fresh=True)
            # So late in a run, the last 64 episodes are one batch.
            later = {"episodes": 64 * 8, "solution": tuple(map(Line, sentences))}
            store.commit(run, [])
            return loop.advance(run.model_copy(update=later))[1]

        return play

    def test_it_keeps_at_a_sentence_until_it_takes_effect(self):
        source, last = GuidedSource(["open the red door", "pick up the red box"], Random(0)), None
        for sentence, thing, outcome in [
            ("open the red door", None, Outcome.REFUSED),
            ("open the door", "grey door", Outcome.LOCKED),
            ("pick up the grey object", None, Outcome.REFUSED),
            ("open the door", "blue door", Outcome.LOCKED),
            ("pick up the blue object", "blue key", Outcome.DONE),
            ("open the blue door", "blue door", Outcome.TIMED_OUT),
            ("open the door", "blue door", Outcome.DONE),
            ("pick up the red box", None, Outcome.REFUSED),
            ("pick up the box", None, Outcome.REFUSED),
            ("open the red door", None, Outcome.REFUSED),
        ]:
            assert str(source.next_goal((), last)) == sentence
            last = Attempt(sentence, thing and Subgoal.on(Target.parse(thing)), 0, outcome)

    def test_with_nothing_stored_it_acts_as_the_paper_recipe(self, play):
        assert [episode.actions for episode in play("guided", [])] == [
            episode.actions for episode in play(None, [])
        ]

    def test_it_solves_more_episodes_whose_colors_have_changed(self, play):
        stored = 2 * ["pick up the red key", "open the red door"] + ["pick up the purple ball"]
        guided, plain = (
            sum(episode.success for episode in play(variant, stored)) for variant in ("guided", None)
        )
        assert guided > 1.5 * plain > 0
