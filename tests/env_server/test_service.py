import gymnasium
import numpy as np
import pytest
from grpc import StatusCode
from gymnasium.utils.env_checker import check_env, data_equivalence

from lcn_sen.errors import ExhaustedError, NotFoundError
from lcn_sen.observation import tiles
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_env.tasks.task_file import BUILT_IN
from lcn_sen_experiments.processes import ServiceProcess
from raw import call, channel_to, status_of
from waiting import eventually

OPENING = {"task": {"name": "three-room"}, "rows": 2}


@pytest.fixture
def channel(stack):
    with channel_to(stack["environment"].address) as opened:
        yield opened


@pytest.fixture
def client(stack):
    with stack["environment"].client() as opened:
        yield opened


def test_the_built_in_tasks_are_listed_with_their_specs(client):
    specs = {spec.task.name: spec for spec in client.tasks()}
    assert {name: spec.gymnasium_id for name, spec in specs.items()} == BUILT_IN
    assert specs["nine-room"][2:4] == (load_task("nine-room").max_steps, 9)
    assert specs["nine-room"].task == reference(load_task("nine-room"))


def test_a_task_file_s_text_is_a_task(channel, pytestconfig):
    path = pytestconfig.rootpath / "examples" / "side-room.toml"
    text = "\ufeff" + path.read_text().replace("\n", "\r\n")
    spec = call(channel, "environment", "GetTask", task={"toml": text}).spec
    assert spec.task.digest == load_task(path).digest()


def test_a_long_dotted_key_is_refused(channel):
    refusal = status_of(channel, "environment", "GetTask", task={"toml": "a." * 16_000 + "a = 1"})
    assert refusal == (
        StatusCode.INVALID_ARGUMENT,
        "task.toml: line 1: a dotted key may have at most 8 parts",
    )


def test_a_name_never_reads_a_path_or_imports_a_module(client, tmp_path, pytestconfig):
    for name in (
        str(pytestconfig.rootpath / "examples" / "side-room.toml"),
        "../tasks/three-room",
        "this:Zen-v0",
    ):
        with pytest.raises(NotFoundError, match=r"task\.name: "):
            client.task(name)


def test_a_retried_open_or_step_is_not_applied_twice(channel):
    def step(sequence, actions):
        return call(channel, "environment", "Step", session_id="retried", sequence=sequence, actions=actions)

    first, second = (call(channel, "environment", "Open", session_id="retried", **OPENING) for _ in range(2))
    assert first == second
    assert step(1, [0, 0]) == step(1, [0, 0])
    for sequence, actions in [(1, [1, 1]), (3, [1, 1]), (0, [0, 0])]:
        refusal = status_of(
            channel, "environment", "Step", session_id="retried", sequence=sequence, actions=actions
        )
        assert refusal == (StatusCode.FAILED_PRECONDITION, "sequence: the session's next step is number 2")
    first.observation.ClearField("names")
    assert step(2, [1, 1]).observation == first.observation
    for _ in range(2):
        call(channel, "environment", "Close", session_id="retried")
    assert status_of(channel, "environment", "Render", session_id="retried")[0] is StatusCode.NOT_FOUND


def test_sessions_are_bounded_and_expire(tmp_path):
    service = ServiceProcess("environment", tmp_path, max_sessions=1, idle_seconds=2)
    with service, service.ready().client(patience=0) as client:
        first = client.open("three-room", 0, range(1, 2))
        with pytest.raises(ExhaustedError, match="sessions are open already"):
            [client.open("three-room", 0, range(1, 2)) for _ in range(3)]
        eventually(lambda: service.metric("lcn_sen_sessions") == 0)
        with pytest.raises(NotFoundError, match="expired"):
            first.step(np.zeros(1, int))
        assert len(client.open("three-room", 0, range(1, 2)).observe().views) == 1


def test_a_stored_episode_can_be_drawn_again(client, solve):
    run, (trajectory,) = solve("three-room", 1, seed=3)
    cells, frames = client.replay(run.task, run.seed, 1, trajectory.actions)
    episode = LocalEnvironment().open(run.task, run.seed, range(1, 2))
    cells = cells.copy()
    for frame, action in zip(frames[1:], trajectory.actions, strict=True):
        assert np.array_equal(frame.view, episode.step(np.array([int(action)])).views[0])
        cells.flat[list(frame.changes)] = list(frame.changes.values())
        assert np.array_equal(cells, episode.levels.grids.layout(0))
    assert frames[-1].view[tiles.AGENT_X, tiles.AGENT_Y] > tiles.HANDS


def test_a_served_gymnasium_env_passes_gymnasium_s_checks(stack):
    with gymnasium.make("LcnSen/ThreeRoom-v0", server=stack["environment"].address) as env:
        check_env(env.unwrapped, skip_render_check=True)
        assert env.reset(seed=0)[0] in env.observation_space


def test_a_served_vector_env_is_the_local_one(stack):
    local, served = (
        gymnasium.make_vec("LcnSen/ThreeRoom-v0", 3, pixels=True, server=server)
        for server in (None, stack["environment"].address)
    )
    assert data_equivalence(local.reset(seed=1), served.reset(seed=1), exact=True)
    for actions in np.random.default_rng(0).integers(7, size=(load_task("three-room").max_steps + 5, 3)):
        assert data_equivalence(local.step(actions), served.step(actions), exact=True)
    served.close()
