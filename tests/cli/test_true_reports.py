"""On a user's level, the commands and the services report what a plain Gymnasium loop would."""

import json
import re
import textwrap
import threading
from contextlib import chdir, closing
from pathlib import Path

import gymnasium
import minari
import numpy as np
import psutil
import pytest
from minigrid.core.world_object import Goal, Key, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv
from PIL import Image, ImageSequence

import odd_levels
from invoking import as_json, invoke
from lcn_sen import InputError, Loop
from lcn_sen.levels.playback import stored_playback
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen.storage import AgeQuery, Query, RunQuery
from lcn_sen_cli.datasets import collection
from lcn_sen_env import LocalEnvironment, level_reference
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_memory import open_store
from waiting import eventually


def settings(**values):
    return [f"--env-arg={name}={json.dumps(value)}" for name, value in values.items()]


def episodes_of(store, run_id):
    return sorted(store.trajectories(Query(run_id=run_id, limit=1000)).items, key=lambda it: it.episode)


def plain_loop(level, episodes, **values):
    """Whether each episode ended on the goal square, and its return."""
    env, results = gymnasium.make(level, disable_env_checker=True, **values), []
    for episode in episodes:
        env.reset(seed=int(derive(0, Stream.LEVEL, episode.episode)[0]))
        steps = [env.step(int(action)) for action in episode.actions]
        assert [step[2] or step[3] for step in steps].index(True) == len(steps) - 1
        is_on_goal = isinstance(env.unwrapped.grid.get(*env.unwrapped.agent_pos), Goal)
        results.append((is_on_goal, sum(step[1] for step in steps)))
    return results


@pytest.fixture(scope="module")
def services(stack, tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    own = {"import": "odd_levels", "allow_env_arg": "each_step,on_goal,sealed,fault,mission,num_objs"}
    with chdir(Path(odd_levels.__file__).parent):
        environment = ServiceProcess("environment", folder, level_seconds=2, level_mib=256, **own)
    with environment, ServiceProcess("store", folder, store=f"sqlite:///{folder / 'store'}") as store:
        peers = stack.services | {"environment": environment.ready(), "store": store.ready()}
        addresses = {f"{name}_address": peer.address for name, peer in peers.items()}
        with ServiceProcess("orchestrator", folder, **addresses) as orchestrator:
            yield peers | {"orchestrator": orchestrator.ready()}


@pytest.fixture(params=["in process", "served"])
def where(request, tmp_path):
    """The options that have `eval` play there, and its store."""
    url, options = f"sqlite:///{tmp_path / 'memory.sqlite'}", []
    if request.param == "served":
        services = request.getfixturevalue("services")
        url, options = f"grpc://{services['store'].address}", ["--server", services["orchestrator"].address]
    with closing(open_store(url)) as store:
        yield [*options, "--store", url], store


@pytest.mark.filterwarnings("ignore:.*ReseedWrapper")
@pytest.mark.parametrize(
    ("level", "values", "successes"),
    [
        ("Odd-Room-v0", {"each_step": -1, "on_goal": 0}, 6),
        ("Odd-Bonus-v0", {"sealed": True}, 0),
        ("Odd-Bonus-v0", {}, 6),
        ("Odd-Closing-v0", {}, 3),
        ("Odd-Reseeded-v0", {}, 6),
    ],
)
def test_eval_reports_what_a_plain_loop_does(where, level, values, successes):
    options, store = where
    (score,) = as_json("eval", f"odd_levels:{level}", *settings(**values), "--episodes=6", *options)["levels"]
    episodes = episodes_of(store, score["run_id"])
    plain = plain_loop(level, episodes, **values)
    assert [(episode.success, episode.episode_return) for episode in episodes] == plain
    assert (score["successes"], score["success_rule"], score["refused"]) == (successes, "ending", 0)
    assert score["mean_return"] == pytest.approx(np.mean([total for _, total in plain]))


@pytest.mark.parametrize(("rule", "successes"), [("return", 2), ("terminated", 0), ("none", None)])
def test_another_rule_may_be_chosen(where, rule, successes):
    options, store = where
    printed = as_json(
        "eval", "Odd-Bonus-v0", *settings(sealed=True), "--episodes=2", "--success", rule, *options
    )
    assert (printed["successes"], printed["success_rule"]) == (successes, rule)
    episodes = episodes_of(store, printed["levels"][0]["run_id"])
    assert [episode.cause is not None for episode in episodes] == [rule == "terminated"] * 2


def test_a_run_says_how_it_was_judged():
    printed = invoke("run", "Odd-Room-v0", *settings(flag="is_success"), "--episodes=2").stdout
    assert "Solved 0 of 2 episodes" in printed
    assert "The mean return was 1.000" in printed
    assert "(--success flag)" in printed
    assert "Solved" not in invoke("run", "Odd-Room-v0", "--success=none", "--episodes=2").stdout
    assert "--success is for levels" in invoke("run", "three-room", "--success=none").stderr


def test_refusals_are_counted_and_a_refused_order_is_an_error(where):
    options, _ = where
    command = ["eval", "Odd-Room-v0", *settings(mission="pick up the khaki ball"), "--episodes=3", *options]
    printed = as_json(*command)
    assert (printed["refused"], printed["levels"][0]["refused"], printed["successes"]) == (3, 3, 3)
    assert "khaki" in printed["refusal"]
    assert "refused in 3 of 3 episodes" in invoke(*command).stdout
    result = invoke("eval", "BabyAI-GoToRedBall-v0", "--mission", "pick up the khaki ball", *options)
    assert (result.exit_code, result.stdout, "khaki" in result.stderr) == (2, "", True)


def test_independent_episodes_are_the_same_in_order_and_side_by_side(store):
    runs = [
        as_json("run", "Odd-Room-v0", "--no-missions", "--fresh", "--episodes=20", *option)["run_id"]
        for option in ([], ["--independent"])
    ]
    assert [store.get_run(run).task.is_sequential for run in runs] == [True, False]
    first, second = ([(it.actions, it.playback) for it in episodes_of(store, run)] for run in runs)
    assert first == second


@pytest.mark.parametrize(
    ("kind", "name", "patch", "mean_return"),
    [(MiniGridEnv, "_reward", lambda self: 10, 10), (Key, "can_pickup", Wall.can_pickup, 0)],
)
def test_a_patched_level_of_minigrid_s_is_stepped_by_its_own_code(
    monkeypatch, kind, name, patch, mean_return
):
    command = ["eval", "MiniGrid-DoorKey-5x5-v0", "--episodes=2"]
    assert 0.5 < as_json(*command)["mean_return"] < 1
    monkeypatch.setattr(kind, name, patch)
    assert as_json(*command)["mean_return"] == mean_return


def test_a_resumed_run_plays_on_a_level_that_has_seen_the_earlier_episodes(loop, store):
    run, _ = loop.advance(loop.start(level_reference("Odd-Closing-v0"), episodes=6))
    later = Loop(loop.planner, loop.executor, LocalEnvironment(), store)
    assert (run.episodes, later.finish(run).successes) == (1, 3)


def test_a_run_is_not_resumed_on_an_edited_level_or_without_its_episodes(loop, store, monkeypatch):
    run = loop.start(level_reference("Odd-Room-v0"), episodes=9)
    run, _ = loop.advance(loop.advance(run)[0])
    loop.release(run)
    with monkeypatch.context() as patch:
        patch.setattr(odd_levels.Room, "furnish", lambda self: self.put_obj(Lava(), 4, 1))
        with pytest.raises(InputError, match="no longer plays its episode 1 as it was stored"):
            loop.advance(run)
    store.delete(ids=[f"{run.id}-2"])
    with pytest.raises(InputError, match="does not hold episode 2"):
        loop.advance(run)


def test_a_run_survives_the_loss_of_its_environment_server(services):
    with services["orchestrator"].client() as orchestrator, services["store"].client() as store:
        begun = orchestrator.start("Odd-Closing-v0", episodes=20, fresh=True)
        stages = orchestrator.watch(begun.id)
        assert next(run for run in stages if run.episodes >= 4).episodes < 20
        services["environment"].kill()
        with chdir(Path(odd_levels.__file__).parent):
            services["environment"].start()
        *_, run = stages
        assert (run.state, run.successes) == ("finished", 3)
        assert len(plain_loop("Odd-Closing-v0", episodes_of(store, run.id))) == 20


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("hang", r"failed in reset.*took over 2.05 s.*odd_levels.py, line"),
        ("hang in C", "took over 2.05 s"),
        ("swell", "MemoryError.*256 MiB"),
        ("exit", "died with the exit code 7"),
    ],
)
def test_a_faulty_level_fails_its_own_run_with_the_cause(services, fault, cause):
    with services["orchestrator"].client() as orchestrator:
        *_, run = orchestrator.watch(
            orchestrator.start("Odd-Faulty-v0", episodes=3, env_args={"fault": fault}).id
        )
    assert (run.state, run.episodes) == ("failed", 1)
    assert re.search(cause, run.error)


def test_others_are_served_while_many_levels_hang(services):
    def hang(row):
        with closing(row), pytest.raises(InputError, match="took over"):
            row.step(np.array([0]), {0: 2})

    with services["environment"].client() as client:
        rows = [client.open("Odd-Faulty-v0", 0, range(1, 2)) for _ in range(9)]
        others = [client.open(task, 0, range(1, 2)) for task in ("Odd-Room-v0", "BabyAI-GoToObj-v0")]
        threads = [threading.Thread(target=hang, args=(row,)) for row in rows]
        for thread in threads:
            thread.start()
        for row in others:
            with closing(row):
                row.step(np.array([0]), {0: 2})
        assert client.task("three-room").rooms == 3
        assert all(thread.is_alive() for thread in threads)
        for thread in threads:
            thread.join()
    helpers = psutil.Process(services["environment"].child.pid).children()
    eventually(lambda: not any(helper.children() for helper in helpers))


def test_a_server_imports_a_module_once_and_closes_its_levels(tmp_path, monkeypatch):
    source = """
        import gymnasium, pathlib
        from odd_levels import Room

        class Tidy(Room):
            def close(self):
                pathlib.Path("closed").write_text(str(self.step_count))

        gymnasium.register("Tidy-v0", Tidy, kwargs={"each_step": 1})
    """
    (module := tmp_path / "tidy.py").write_text(textwrap.dedent(source))
    monkeypatch.setenv("PYTHONPATH", str(Path(odd_levels.__file__).parent), prepend=":")
    monkeypatch.chdir(tmp_path)
    with ServiceProcess("environment", tmp_path, **{"import": "tidy"}) as server:
        client = server.ready().client()
        module.write_text("half saved (")
        with client, closing(client.open("Tidy-v0", 0, range(1, 2))) as row:
            assert row.step(np.array([0])).rewards.tolist() == [1]
        eventually(lambda: Path("closed").exists() and Path("closed").read_text() == "1")


def has_lantern(path):
    with Image.open(path) as gif:
        pictures = (np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif))
        return all((abs(picture - odd_levels.PINK).max(-1) < 50).sum() > 400 for picture in pictures)


def test_an_episode_is_drawn_without_its_level_s_code(store, tmp_path, monkeypatch):
    log, gif = tmp_path / "log", tmp_path / "episode.gif"
    run_id = as_json("run", "Odd-Lit-v0", *settings(log=str(log)), "--episodes=1")["run_id"]
    exported, url = tmp_path / "export.jsonl", f"sqlite:///{tmp_path / 'other.sqlite'}"
    invoke("trajectories", "export", exported)
    invoke("trajectories", "import", exported, "--store", url)
    log.unlink()
    monkeypatch.delitem(gymnasium.registry, "Odd-Lit-v0")
    shown = as_json("trajectories", "show", f"{run_id}-1", "--gif", gif, "--store", url)
    assert (shown["episode_return"], has_lantern(gif), log.exists()) == (1, True, False)


def test_an_older_record_is_drawn_only_with_the_settings_that_are_allowed(loop, tmp_path):
    log, gif, url = tmp_path / "log", tmp_path / "episode.gif", f"sqlite:///{tmp_path / 'old.sqlite'}"
    level = level_reference("Odd-Lit-v0", env_args={"log": str(log)}, independent=True)
    run, (episode,) = loop.advance(loop.start(level, episodes=1))
    with closing(open_store(url)) as old:
        old.commit(run, [episode.model_copy(update={"playback": b""})])
    log.unlink()
    command = ["trajectories", "show", episode.id, "--gif", gif, "--store", url]
    refused = invoke(*command)
    assert (refused.exit_code, "--allow-env-arg log" in refused.stderr, log.exists()) == (2, True, False)
    assert invoke(*command, "--allow-env-arg", "log").exit_code == 0
    assert has_lantern(gif)


def test_a_damaged_playback_is_refused(loop):
    run, (episode,) = loop.advance(loop.start(level_reference("Odd-Lit-v0"), episodes=1))
    for change in ({"playback": episode.playback[:20]}, {"playback": b"junk"}, {"actions": "0"}):
        with pytest.raises(InputError, match="playback: it is damaged"):
            stored_playback(run, episode.model_copy(update=change))


def test_sentences_that_do_not_replay_are_not_called_the_solution():
    command = ["run", "Odd-Sweets-v0", "--no-missions", "--fresh", "--episodes=5"]
    assert as_json(*command)["trajectory"] == ["pick up every red ball"]
    printed = as_json(*(command := [*command, "--env-arg=fresh=1"]))
    assert (printed["successes"] > 0, printed["replays"], printed["trajectory"]) == (True, 0, [])
    assert "no solution that replays" in invoke(*command).stdout


def test_a_short_fresh_run_does_not_displace_a_proven_solution(loop, store):
    level = level_reference("MiniGrid-RedBlueDoors-6x6-v0")
    proven = loop.finish(loop.start(level, episodes=30))
    for seed in (1, 2):
        last = loop.finish(loop.start(level, episodes=2, seed=seed, fresh=True))
    store.delete_old(AgeQuery(before=last.created.replace(year=2199)))
    recalled = {"is_recalled": True}
    assert loop.start(level, episodes=1).knowledge == proven.knowledge | recalled != last.knowledge | recalled
    longer = loop.finish(loop.start(level, episodes=30, seed=3, fresh=True))
    assert (
        loop.start(level, episodes=1).knowledge == longer.knowledge | recalled != proven.knowledge | recalled
    )


def test_a_level_with_other_actions_is_refused(store):
    result = invoke("run", "Odd-Moves-v0")
    assert (result.exit_code, "MoveActionWrapper" in result.stderr) == (2, True)
    assert store.runs(RunQuery()).items == []


@pytest.fixture
def collect(minari_folder, monkeypatch):
    """Collects in shards of two episodes, and stops after the first of them if it is to be `cut`."""
    monkeypatch.setattr("lcn_sen_cli.datasets.settings.GROUP_EPISODES", 2)

    def collect(*arguments, cut=False):
        def stop(*_, **__):
            raise KeyboardInterrupt

        with monkeypatch.context() as patch:
            if cut:
                patch.setattr("rich.progress.Progress.update", stop)
            return invoke("collect", *arguments, "--dataset=odd-v0")

    return collect


def stored_successes():
    dataset = minari.load_dataset("odd-v0")
    return [about["success"] for about in dataset.storage.get_episode_metadata(dataset.episode_indices)]


def test_a_collection_keeps_one_level_across_its_shards_and_a_resume(collect):
    assert collect("Odd-Closing-v0", "--episodes=6", cut=True).exit_code == 130
    assert "going on after 2 of 6" in collect("Odd-Closing-v0", "--episodes=6").stderr
    assert stored_successes() == [True] * 3 + [False] * 3
    dataset = minari.load_dataset("odd-v0")
    env = dataset.recover_environment()
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(6)), strict=True):
        env.reset(seed=about["seed"])
        assert [env.step(action)[1] for action in episode.actions] == episode.rewards.tolist()


def test_time_outs_with_a_positive_return_are_no_successes_to_collect(collect, monkeypatch):
    monkeypatch.setattr(collection, "MAX_LEFT_OUT", 4)
    assert "gave up after 4" in collect("Odd-Bonus-v0", *settings(sealed=True), "--only-successes").stderr


@pytest.mark.parametrize("options", [[], ["--independent"]])
def test_a_collection_is_not_resumed_on_an_edited_level(collect, monkeypatch, options):
    collect("Odd-Room-v0", "--episodes=4", *options, cut=True)
    monkeypatch.setattr(odd_levels.Room, "furnish", lambda self: self.put_obj(Lava(), 4, 1))
    result = collect("Odd-Room-v0", "--episodes=4", *options)
    assert (result.exit_code, "no longer plays episode" in result.stderr) == (2, True)
    assert len(stored_successes()) == 2


def test_a_dataset_holds_what_the_agent_saw_of_an_unseeded_level(collect, monkeypatch):
    shown, generate = [], odd_levels.Unseeded.gen_obs

    def note(self):
        shown.append((observation := generate(self))["image"])
        return observation

    monkeypatch.setattr(odd_levels.Unseeded, "gen_obs", note)
    monkeypatch.setattr("lcn_sen_cli.datasets.minari_files.reference_scores", lambda *_: {})
    assert collect("Odd-Unseeded-v0", "--episodes=6").exit_code == 0
    stored = [image for episode in minari.load_dataset("odd-v0") for image in episode.observations["image"]]
    rest = iter(shown)
    assert all(any(np.array_equal(image, seen) for seen in rest) for image in stored)
    # Three more instances only show that the level works, and what its spaces are.
    assert len(shown) <= len(stored) + 3
