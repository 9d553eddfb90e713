"""The orchestrator's Play stream, on real minigrid levels."""

import signal
from contextlib import ExitStack
from queue import SimpleQueue

import gymnasium
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
import pytest
from grpc import RpcError, StatusCode
from hypothesis import given
from hypothesis import strategies as st

from lcn_sen import Agent
from lcn_sen.api.v1.orchestrator_pb2 import PlayRequest
from lcn_sen.api.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from lcn_sen.errors import ConflictError, ExhaustedError, InputError, UnavailableError
from lcn_sen.observation import tiles
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_services.orchestrator import play_stream
from lcn_sen_services.orchestrator.peers import Peers
from raw import channel_to
from waiting import eventually

FIRST = gymnasium.make("BabyAI-GoToObj-v0").reset(seed=0)[0]
REQUEST = PlayRequest(image=FIRST["image"].tobytes(), mission=FIRST["mission"])


@pytest.fixture(scope="module")
def remote(stack):
    with stack["orchestrator"].client() as client, client.play() as agent:
        yield agent


@pytest.fixture
def start_orchestrator(stack, tmp_path):
    settings = {f"{name}_address": each.address for name, each in stack.services.items()} | {"workers": 0}
    with ExitStack() as held:
        yield lambda **own: held.enter_context(
            ServiceProcess("orchestrator", tmp_path, **settings, **own)
        ).ready()


def streams(service):
    return service.metric("lcn_sen_calls_under_way", kind="stream")


def played(agent, level, seed, **changes):
    env, steps = gymnasium.make(level), []
    seen, _ = env.reset(seed=seed)
    agent.reset(seed)
    for _ in range(40):
        steps.append((agent.act(seen | changes), agent.sentence, agent.finished))
        seen, *_ = env.step(steps[-1][0])
    return steps


@pytest.mark.parametrize(
    ("level", "changes"), [("BabyAI-GoToLocal-v0", {}), ("MiniGrid-DoorKey-8x8-v0", {"mission": ""})]
)
def test_the_served_agent_is_the_agent_in_process(remote, lcn, sen, level, changes):
    episodes = [played(remote, level, seed, **changes) for seed in (1, 2)]
    assert episodes == [played(Agent(lcn, sen), level, seed, **changes) for seed in (1, 2)]
    assert any(finished for steps in episodes for *_, finished in steps) == (not changes)


def test_the_served_agent_hears_of_replaced_actions_and_of_an_episode_s_end(stack, lcn, sen):
    def advice(agent, is_told=True):
        env, advised, rng = gymnasium.make("MiniGrid-DoorKey-8x8-v0"), [], np.random.default_rng(70)
        # Several episodes, since in most the agent notices every replaced action untold.
        for seed in range(70, 78):
            (seen, _), taken, has_ended = env.reset(seed=seed), None, False
            agent.reset(seed)
            while not has_ended:
                advised.append(agent.act(seen | {"mission": ""}, last_action=taken if is_told else None))
                taken = int(rng.integers(7)) if rng.random() < 0.5 else advised[-1]
                seen, reward, terminated, truncated, _ = env.step(taken)
                has_ended = terminated or truncated
            agent.end(seen | {"mission": ""}, reward, truncated=truncated, last_action=taken)
        return advised, agent.solution

    with stack["orchestrator"].client() as client, client.play() as remote:
        advised, solution = advice(remote)
    assert (advised, solution) == advice(Agent(lcn, sen))
    assert advised != advice(Agent(lcn, sen), is_told=False)[0]
    assert solution[-1] == "go to the green goal"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mission": "fetch the zeppelin"}, "orchestrator service .*: mission: .*zeppelin"),
        ({"mission": "go to a key. " * 1000}, "mission: its length"),
        ({"mission": None}, "mission: must be text"),
        ({"image": np.full((7, 7, 3), 200)}, "image: .*no MiniGrid cell"),
        ({"image": FIRST["image"].astype(int) + 256}, "image: .*no MiniGrid cell"),
        ({"image": np.zeros((56, 56, 3), np.uint8)}, "image: a view must have 3, 5"),
    ],
)
def test_a_bad_observation_is_named_and_the_agent_can_be_used_again(remote, changes, message):
    with pytest.raises(InputError, match=message):
        remote.act(FIRST | changes)
    assert remote.act(FIRST) in range(7)


@given(
    seed=st.integers(0, 2**32), mission=st.sampled_from(["", "open a door, then put a ball next to a key"])
)
def test_views_that_contradict_one_another_are_no_fault(remote, seed, mission):
    random = np.random.default_rng(seed)
    views = np.where(
        random.random((12, 7, 7)) < random.random(),
        tiles.EMPTY,
        random.integers(tiles.HANDS, size=(12, 7, 7)),
    )
    views[:, tiles.AGENT_X, tiles.AGENT_Y] = tiles.HANDS + random.integers(2, size=12)
    remote.reset()
    for image in tiles.to_symbolic(views):
        assert remote.act({"image": image, "mission": mission}) in range(7)


def test_an_episode_s_length_is_bounded(stack, monkeypatch):
    monkeypatch.setattr(play_stream, "MAX_STEPS", 3)
    with stack["lcn"].client() as lcn, stack["sen"].client() as sen:
        stream = play_stream.PlayStream(Peers(lcn, sen, None, None))
        for request in (
            REQUEST,
            PlayRequest(image=REQUEST.image),
            PlayRequest(image=REQUEST.image, new_episode=True),
        ):
            stream.answer(request)
            request = PlayRequest(image=request.image, mission=request.mission)
            stream.answer(request)
            stream.answer(request)
            with pytest.raises(ConflictError, match=r"^new_episode: "):
                stream.answer(request)


def test_open_streams_are_bounded_hold_no_thread_and_do_not_prevent_a_stop(start_orchestrator):
    service = start_orchestrator(max_streams=12)
    with service.client(patience=0) as client:
        *agents, late = (client.play() for _ in range(13))
        for agent in agents:
            agent.act(FIRST)
        with pytest.raises(ExhaustedError, match="12 streams"):
            late.act(FIRST)
        assert client.follow("grab a key", "three-room").actions
        agents.pop().close()
        eventually(lambda: streams(service) == 11)
        late.act(FIRST)
        assert service.kill(signal.SIGTERM) == 0
        with pytest.raises(UnavailableError, match="orchestrator service"):
            late.act(FIRST)
    assert "Traceback" not in service.log.read_text()


def test_a_silent_stream_ends_and_only_a_new_episode_opens_another(start_orchestrator):
    service = start_orchestrator(silence_seconds=1)
    with service.client(patience=60) as client, client.play() as agent, client.play() as other:
        first = agent.act(FIRST)
        other.act(FIRST)
        eventually(lambda: streams(service) == 0)
        with pytest.raises(UnavailableError, match="no request for 1 s"):
            other.act(FIRST)
        agent.reset()
        assert agent.act(FIRST) == first
    with channel_to(service.address) as channel:
        requests = SimpleQueue()
        with pytest.raises(RpcError) as failure:
            next(OrchestratorServiceStub(channel).Play(iter(requests.get, None), timeout=60))
        requests.put(None)
    assert (failure.value.code(), failure.value.details()) == (
        StatusCode.DEADLINE_EXCEEDED,
        "no request for 1 s",
    )


def test_each_action_has_a_deadline(stack):
    service = stack["orchestrator"]
    timing_out = pytest.raises(UnavailableError, match=r"no answer within 0\.2 s")
    with (
        service.client(timeout=0.2, patience=0) as client,
        client.play() as agent,
        service.frozen(),
        timing_out,
    ):
        agent.act(FIRST)
