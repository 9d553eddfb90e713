"""Users' own levels, in process and through the environment server."""

import json
import random
import sys
from contextlib import chdir
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec, WrapperSpec

import user_levels
from lcn_sen import Agent
from lcn_sen.errors import InputError, NotFoundError
from lcn_sen.levels.env_args import format_env_args, parse_env_args
from lcn_sen.observation import tiles
from lcn_sen.records import TaskRef
from lcn_sen.runtime.seeding import Stream, derive
from lcn_sen_env import LocalEnvironment, import_levels, level_reference
from lcn_sen_env.levels import hosted
from lcn_sen_env.levels.compiled import can_be_compiled
from lcn_sen_env.levels.registry import import_and_find_level
from lcn_sen_experiments.processes import ServiceProcess

HALL = "user_levels:User-Hall-v0"
ACTIONS = np.random.default_rng(0).integers(3, size=(30, 3))


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    settings = {"import": "user_levels", "allow_env_arg": "size,fails_in mission"}
    with chdir(Path(user_levels.__file__).parent):
        server = ServiceProcess("environment", tmp_path_factory.mktemp("own"), **settings)
    with server, server.ready().client() as opened:
        yield opened


@pytest.fixture(params=["in process", "served"])
def environment(request):
    return request.getfixturevalue("client") if request.param == "served" else LocalEnvironment()


@pytest.fixture
def module(tmp_path, monkeypatch):
    """`module(name, text)` writes one that can be imported."""
    monkeypatch.syspath_prepend(tmp_path)
    modules, ids = set(sys.modules), set(gymnasium.registry)
    yield lambda name, text: (tmp_path / f"{name}.py").write_text(text)
    for name in {path.stem for path in tmp_path.glob("*.py")} - modules:
        sys.modules.pop(name, None)
    for level_id in set(gymnasium.registry) - ids:
        del gymnasium.registry[level_id]


def stored(**definition):
    return TaskRef(
        name="x", digest="x", definition=json.dumps({"missions": True} | definition), is_level=True
    )


@pytest.mark.parametrize("level_id", ["User-Hall-v0", "user/Hall-v0", "User-Slippery-v0", "User-Timed-v0"])
def test_an_episode_is_the_one_that_gymnasium_makes(environment, level_id):
    hosted = environment.open(level_reference(f"user_levels:{level_id}"), 7, range(3, 4))
    env = gymnasium.make(level_id, disable_env_checker=True)
    env.reset(seed=int(derive(7, Stream.LEVEL, 3)[0]))
    for action in ACTIONS[:, :1]:
        seen, (raw, *result, _) = hosted.step(action), env.step(action[0])
        assert np.array_equal(seen.views[0], tiles.from_symbolic(raw["image"]))
        assert [seen.rewards[0], seen.terminated[0], seen.truncated[0]] == pytest.approx(result)
        assert seen.missions == ("go to the goal",)
        if seen.ended[0]:
            break
    assert seen.truncated[0] == (level_id == "User-Timed-v0")


def test_draws_from_global_generators_depend_on_the_episode_alone(environment):
    level = level_reference("User-Windy-v0")
    before = random.getstate(), np.random.get_state()
    batch, alone = LocalEnvironment().open(level, 1, range(1, 4)), environment.open(level, 1, range(2, 3))
    in_batch = [batch.step(actions).views[1] for actions in ACTIONS]
    np.testing.assert_equal((random.getstate(), np.random.get_state()), before)
    np.testing.assert_equal([alone.step(actions[1:2]).views[0] for actions in ACTIONS], in_batch)
    calm = LocalEnvironment().open(level_reference(HALL), 1, range(2, 3))
    assert not np.array_equal([calm.step(actions[1:2]).views[0] for actions in ACTIONS], in_batch)


def test_the_digest_covers_the_settings_but_not_their_order_or_the_module():
    def digest(name=HALL, **env_args):
        return level_reference(name, env_args=env_args).digest

    assert digest() == digest("User-Hall-v0")
    assert digest(size=8, holds=True) == digest(holds=True, size=8)
    assert len({digest(), digest(size=8), digest(size=9), digest(holds=1), digest(holds=True)}) == 5
    released = level_reference("MiniGrid-DoorKey-8x8-v0")
    assert released == level_reference("minigrid:MiniGrid-DoorKey-8x8-v0", env_args={})
    assert released.definition == '{"format":1,"level":"MiniGrid-DoorKey-8x8-v0","missions":false}'
    assert released.digest == "b449705b423bce0a"


def test_minigrid_s_class_under_a_user_s_id_or_with_another_view_is_stepped_by_minigrid(monkeypatch):
    spec = EnvSpec("MiniGrid-Empty-9x9-v0", "minigrid.envs:EmptyEnv", kwargs={"size": 9})
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    levels = (
        import_and_find_level(spec.id),
        import_and_find_level("MiniGrid-Empty-5x5-v0", env_args={"agent_view_size": 9}),
    )
    assert [(can_be_compiled(level), level.missions) for level in levels] == [(False, True), (False, False)]


def test_a_bare_image_is_a_level_with_no_mission():
    assert LocalEnvironment().open(level_reference("User-Bare-v0"), 0, range(1, 2)).observe().missions == (
        "",
    )


@pytest.mark.parametrize(
    ("symbol", "on_the_grid", "in_hands"),
    [
        ((42, 9, 7), (2, 5, 0), (6, 5, 0)),
        ((10, 0, 0), (2, 5, 0), (6, 5, 0)),
        ((5, 9, 0), (5, 5, 0), (5, 5, 0)),
        ((7, 2, 200), (7, 2, 0), (7, 2, 0)),
        ((4, 9, 2), (4, 5, 2), (6, 5, 0)),
        ((4, 1, 7), (4, 1, 1), (6, 5, 0)),
        ((9, 2, 1), (9, 0, 0), (6, 5, 0)),
        ((8, 9, 1), (8, 5, 0), (6, 5, 0)),
    ],
)
def test_a_cell_that_minigrid_lacks_is_read_as_the_nearest_one(symbol, on_the_grid, in_hands):
    view = np.full((7, 7, 3), (1, 0, 0), np.uint8)
    view[0, 0] = view[3, 6] = symbol
    read = tiles.to_symbolic(tiles.from_symbolic(view))
    assert (tuple(read[0, 0]), tuple(read[3, 6])) == (on_the_grid, in_hands)


@pytest.mark.parametrize("holds", [False, True])
def test_an_agent_in_a_user_s_loop_takes_unknown_objects_for_obstacles(lcn, sen, holds):
    env, agent = user_levels.Hall(holds=holds), Agent(lcn, sen)
    observation, reward, ended = env.reset(seed=70)[0], 0, [False]
    while not any(ended):
        observation, reward, *ended, _ = env.step(agent.act(observation))
    assert reward > 0


def test_an_unknown_object_is_drawn_as_a_wall(client):
    picture = LocalEnvironment().open(level_reference(HALL), 0, range(1, 2)).render(0, 8)
    assert np.array_equal(client.open(HALL, 0, range(1, 2)).render(0, 8), picture)
    assert client.replay(HALL, 0, 1, "012").cells[3, 1] == tiles.GREY_WALL


@pytest.mark.parametrize(
    ("name", "env_args", "message"),
    [
        ("nowhere.at_all:Maze-v0", {}, "there is no module nowhere.at_all"),
        ("user levels:User-Hall-v0", {}, "neither a module's name nor a file's"),
        ("user_levels:User-Hal-v0", {}, "registers no level 'User-Hal-v0'; did you mean User-Hall-v0"),
        ("User-Counter-v0", {}, "it has no `action_space`"),
        ("User-Flat-v0", {}, "remove FlatObsWrapper"),
        ("User-Unfinished-v0", {}, "No module named 'user_levels_to_come'"),
        ("User-Empty-v0", {"agent_view_size": 13}, "a view of 13 cells"),
        (HALL, {"max_steps": 10_001}, "step limit of 10,001, but .* at most 10,000"),
        (HALL, {"fails_in": "reset"}, r"reset\(seed=0\): KeyError: 'no floor' \(user_levels.py, line \d+\)$"),
        (HALL, {"sise": 8}, "unexpected keyword argument 'sise'$"),
        (HALL, {"mission": 3}, "its mission must be text"),
        (HALL, {"size": {8}}, "env_args: size must be JSON"),
        (HALL, {"render_mode": "human"}, "render_mode is not a setting"),
    ],
)
def test_what_cannot_be_played_is_explained(name, env_args, message):
    with pytest.raises(InputError, match=message):
        level_reference(name, env_args=env_args)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("import absent_library", r"No module named 'absent_library' \(broken.py, line 1\)"),
        ("def", r"SyntaxError: .*broken.py, line 1"),
        ("raise SystemExit(3)", "SystemExit: 3"),
    ],
)
def test_a_module_that_fails_is_explained(module, text, message):
    module("broken", text)
    with pytest.raises(InputError, match=f"the module broken cannot be imported: .*{message}"):
        level_reference("broken:Maze-v0")


def test_a_batch_in_which_a_step_raised_moves_no_more(environment):
    seed = derive(0, Stream.LEVEL, 2)[0]
    batch = environment.open(level_reference(HALL, env_args={"fails_in": f"step {seed}"}), 0, range(1, 4))
    for _ in range(2):
        with pytest.raises(InputError, match=rf"failed in step 1 after reset\(seed={seed}\): KeyError"):
            batch.step(ACTIONS[0])


@pytest.mark.parametrize(
    ("name", "env_args", "message"),
    [(HALL, {"reward": "nan"}, "a reward of nan"), ("User-Endless-v0", {}, "did not end at our step limit")],
)
def test_an_episode_that_could_not_be_stored_is_stopped(monkeypatch, name, env_args, message):
    batch = LocalEnvironment().open(level_reference(name, env_args=env_args), 0, range(1, 4))
    monkeypatch.setattr(hosted, "MAX_STEPS", len(ACTIONS))
    with pytest.raises(InputError, match=message):
        list(map(batch.step, ACTIONS))


def test_a_stored_record_imports_nothing_until_its_module_is_named(module):
    module("lazy_code", "from user_levels import Hall, Windy")
    module("lazy_front", "def __getattr__(name):\n import lazy_code\n return getattr(lazy_code, name)")
    module("lazy", "import gymnasium, lazy_front")
    __import__("lazy")
    gymnasium.register("Lazy-Entry-v0", "lazy_code:Hall")
    gymnasium.register("Lazy-Attribute-v0", "lazy_front:Hall")
    wrappers = (WrapperSpec("Windy", "lazy_code:Windy", {}),)
    gymnasium.register("Lazy-Wrapper-v0", user_levels.Hall, additional_wrappers=wrappers)
    lazy = [stored(level=f"Lazy-{way}-v0") for way in ("Entry", "Attribute", "Wrapper")]
    for task in [*lazy, stored(level="Maze-v0", module="lazy_code"), stored(level="lazy_code:User-Hall-v0")]:
        with pytest.raises(NotFoundError):
            LocalEnvironment().open(task, 0, range(1, 2))
    assert "lazy_code" not in sys.modules
    import_levels("lazy")
    assert all(LocalEnvironment().open(task, 0, range(1, 2)) for task in lazy)


def test_a_server_plays_only_what_its_operator_imported(client):
    assert {"User-Hall-v0", "BabyAI-Open-v0"} <= set(client.level_ids())
    assert "User-Counter-v0" not in client.level_ids()
    with pytest.raises(NotFoundError, match=r"not loaded here.* --import this"):
        client.task("this:Maze-v0")
    with pytest.raises(InputError, match="No module named 'user_levels_to_come'"):
        client.task("User-Unfinished-v0")
    with pytest.raises(NotFoundError, match="not a MiniGrid level"):
        client.task("Ant-v5")


def test_a_server_takes_only_the_settings_that_its_operator_allows(client):
    settings = {"size": 9, "mission": "8"}
    spec = client.task(HALL, env_args=settings)
    assert (spec.task, spec.width) == (level_reference(HALL, env_args=settings), 9)
    forbidden = level_reference(HALL, env_args={"max_steps": 5})
    for ask in (
        lambda: client.task(HALL, env_args={"max_steps": 5}),
        lambda: client.open(forbidden, 0, range(1, 2)),
        lambda: client.replay(forbidden, 0, 1, ""),
    ):
        with pytest.raises(InputError, match="it needs --allow-env-arg max_steps"):
            ask()
    with pytest.raises(InputError, match="only with a level's id"):
        client.task("three-room", env_args=settings)


def test_settings_keep_their_types_as_text():
    given = {"a": 8, "b": 8.0, "c": True, "d": None, "e": "8", "f": "[False"}
    assert repr(parse_env_args(format_env_args(given))) == repr(given)
    assert parse_env_args({"color": "red", "mission": ""}) == {"color": "red", "mission": ""}


def test_a_level_registered_with_a_wrapper_or_another_view_is_played(loop):
    for level in (
        level_reference("User-Overhead-v0"),
        level_reference("User-Empty-v0", None, {"agent_view_size": 5}),
    ):
        assert loop.finish(loop.start(level, episodes=3)).successes == 3
