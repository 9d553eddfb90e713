"""The levels of the minigrid package, in process and through the server, against minigrid itself."""

import threading

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
import pytest
from grpc import StatusCode
from gymnasium.utils.env_checker import check_env, data_equivalence

from lcn_sen.errors import ExhaustedError, InputError, NotFoundError
from lcn_sen.observation import tiles
from lcn_sen_env import LocalEnvironment, level_reference
from lcn_sen_env.levels.registry import generate, import_and_find_level, level_ids
from lcn_sen_env.server import catalog, sessions
from lcn_sen_env.server.sessions import Sessions, Terms
from lcn_sen_experiments.processes import ServiceProcess
from raw import call, channel_to, status_of
from raw_episodes import RawEpisode, assert_alike


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with ServiceProcess("environment", tmp_path_factory.mktemp("levels")) as started:
        yield started.ready()


@pytest.fixture
def client(server):
    with server.client() as opened:
        yield opened


@pytest.fixture(params=["in process", "served"])
def environment(request):
    return request.getfixturevalue("client") if request.param == "served" else LocalEnvironment()


@pytest.mark.parametrize("level_id", ["BabyAI-GoToLocal-v0", "BabyAI-BossLevel-v0", "MiniGrid-LavaGapS5-v0"])
def test_hosted_episodes_are_minigrid_s_step_by_step(environment, level_id):
    hosted = environment.open(level_reference(level_id, missions=True), 7, range(3, 7))
    raws = [RawEpisode(level_id, 7, episode) for episode in range(3, 7)]
    assert_alike(hosted.observe(), raws)
    for step, actions in enumerate(np.random.default_rng(0).integers(6, size=(120, 4))):
        restarts = {step % 3: 100 + step} if step % 35 == 34 else {}
        for raw, action in zip(raws, actions, strict=True):
            raw.step(action)
        for row, episode in restarts.items():
            raws[row] = RawEpisode(level_id, 7, episode)
        assert_alike(hosted.step(actions, restarts), raws)
    assert np.array_equal(hosted.render(3, 8), raws[3].env.get_frame(tile_size=8))
    hosted.close()


def test_every_level_with_seven_actions_can_be_played_and_drawn_in_silence(capsys):
    registered = {name for name in gymnasium.registry if name.startswith(("BabyAI-", "MiniGrid-"))}
    assert all("-WFC-" in name or "-Dynamic-" in name for name in registered - set(level_ids()))
    for level_id in level_ids():
        episode = LocalEnvironment().open(level_reference(level_id), 0, range(1, 2))
        (mission,) = episode.step(np.array([2])).missions
        assert bool(mission) == level_id.startswith("BabyAI-")
        assert episode.scene(0).cells.max() < tiles.HANDS
    assert capsys.readouterr().out == ""


def test_a_user_s_own_levels_still_print(capsys):
    level_reference("BabyAI-GoToLocal-v0")
    for seed in range(30):
        gymnasium.make("BabyAI-GoToLocal-v0").reset(seed=seed)
    assert "Sampling rejected" in capsys.readouterr().out


def test_a_seed_on_which_minigrid_never_places_the_agent_is_drawn_again():
    assert generate("BabyAI-SynthS5R2-v0", 1741)[1]["mission"]


def test_the_digest_covers_the_id_and_the_missions():
    choices = [(name, flag) for name in ("BabyAI-Open-v0", "BabyAI-GoTo-v0") for flag in (True, False)]
    assert len({level_reference(*choice).digest for choice in choices}) == 4
    assert level_reference("BabyAI-Open-v0") == level_reference("BabyAI-Open-v0", missions=True)


@pytest.mark.parametrize(
    ("level_id", "message"),
    [
        ("BabyAI-GoToLocl-v0", "did you mean BabyAI-GoToLocal-v0"),
        ("BabyAI-Unlock-v0", "did you mean BabyAI-Unlock-v1"),
        ("BossLevel", "did you mean BabyAI-BossLevel-v0"),
        ("CartPole-v1", "not a"),
        # It lacks imageio or, once the xland extra has brought that, its pictures.
        ("MiniGrid-WFC-MazeSimple-v0", r"failed in reset.*(minigrid\[wfc\]|SimpleMaze\.png)"),
    ],
)
def test_what_cannot_be_played_is_explained(client, level_id, message):
    for find in (level_reference, client.task):
        with pytest.raises(InputError, match=message):
            find(level_id)


def test_the_server_lists_and_describes_levels(client):
    assert client.level_ids() == list(level_ids())
    spec = client.task("MiniGrid-DoorKey-8x8-v0")
    assert spec == (level_reference("MiniGrid-DoorKey-8x8-v0"), "MiniGrid-DoorKey-8x8-v0", 640, 0, 8, 8)
    assert client.task("BabyAI-BossLevel-v0")[2:4] == (0, 9)


def test_a_request_may_withhold_missions_only_on_a_level(server):
    with channel_to(server.address) as channel:
        opened = call(channel, "environment", "Open", task={"name": "BabyAI-Open-v0", "missions": False})
        assert opened.observation.missions == [""]
        for task, code in [
            ({"name": "three-room", "missions": True}, StatusCode.INVALID_ARGUMENT),
            ({"json": '{"level": "BabyAI-Open-v0"}'}, StatusCode.INVALID_ARGUMENT),
            ({"json": '{"level": "this:Zen-v0", "missions": true}'}, StatusCode.NOT_FOUND),
        ]:
            found, message = status_of(channel, "environment", "Open", task=task)
            assert (found, message[:5]) == (code, "task.")


def test_a_replay_draws_minigrid_s_grid(client):
    actions = np.random.default_rng(1).integers(6, size=80).tolist()
    cells, frames = client.replay("BabyAI-PickupLoc-v0", 2, 5, "".join(map(str, actions)))
    raw, cells = RawEpisode("BabyAI-PickupLoc-v0", 2, 5), cells.copy()
    for frame, action in zip(frames[1:], actions, strict=True):
        raw.step(action)
        cells.flat[list(frame.changes)] = list(frame.changes.values())
        assert np.array_equal(tiles.to_symbolic(cells), raw.env.grid.encode())
        assert frame[:3] == (*raw.env.agent_pos, raw.env.agent_dir)


def test_a_served_level_is_a_gymnasium_env(server):
    settings = {"task": "BabyAI-GoToObj-v0", "server": server.address}
    with gymnasium.make("LcnSen/TaskFile-v0", **settings) as env:
        check_env(env.unwrapped, skip_render_check=True)
    served = gymnasium.make_vec("LcnSen/TaskFile-v0", 2, **settings)
    local = gymnasium.make_vec("LcnSen/TaskFile-v0", 2, task=settings["task"])
    assert data_equivalence(local.reset(seed=1), served.reset(seed=1), exact=True)
    served.close()


def test_levels_that_would_not_fit_are_refused_before_they_are_made(monkeypatch):
    monkeypatch.setattr(sessions, "MAX_BYTES", 2**20)
    monkeypatch.delattr(catalog, "open_episodes")
    with pytest.raises(ExhaustedError, match="too large"):
        Sessions(10, 60).open(
            "big", Terms(catalog.offer_of(import_and_find_level("BabyAI-GoTo-v0")), 0, range(1, 101), 0)
        )


def test_slow_openings_are_bounded_and_hold_up_no_other_session(monkeypatch):
    level, held = catalog.offer_of(import_and_find_level("BabyAI-GoToObj-v0")), Sessions(10, 60)
    open_episodes = catalog.open_episodes
    large = Terms(level, 0, range(1, sessions.LARGE_BATCH + 2), 0)
    begun, release = threading.Semaphore(0), threading.Event()

    def slowly(task, seed, episodes):
        if episodes == large.episodes:
            begun.release()
            release.wait(60)
        return open_episodes(task, seed, episodes)

    monkeypatch.setattr(catalog, "open_episodes", slowly)
    names = [f"slow-{number}" for number in range(sessions.MAX_LARGE_BATCHES)]
    threads = [threading.Thread(target=held.open, args=(name, large)) for name in names]
    for thread in threads:
        thread.start()
        assert begun.acquire(timeout=60)
    assert len(held.open("small", Terms(level, 0, range(1, 2), 0)).views) == 1
    for name, cause in [("another", "large batches"), (names[0], "busy")]:
        with pytest.raises(ExhaustedError, match=cause):
            held.open(name, large)
    release.set()
    for thread in threads:
        thread.join()
    assert len(held.open(names[0], large).views) == len(large.episodes)
    with pytest.raises(NotFoundError):
        held.use("another")
