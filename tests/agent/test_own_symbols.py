"""A level's own types, names and directions, on their way from its observations to the agent's rows."""

from contextlib import chdir, closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from grpc import StatusCode
from minigrid import wrappers

import own_types
from invoking import as_json
from lcn_sen import Agent, Color, InputError, Kind, Lcn, Names, SentenceWrapper, Subgoal, Target, VectorAgent
from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.api.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from lcn_sen.interface.checks import ViewReader
from lcn_sen.interface.local_rows import LocalRows
from lcn_sen.observation.names import NO_NAMES
from lcn_sen.rpc.wire.views import read_observation
from lcn_sen.vocabulary import Action, AgentVerb, Lexicon
from lcn_sen_env import LocalEnvironment, level_reference, load_task, reference
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_services.orchestrator.peers import Peers
from lcn_sen_services.orchestrator.play_stream import PlayStream
from lcn_sen_services.turns import InstructedEpisode
from own_types import GEM, PINK, POST, Mine
from raw import call, channel_to, status_of

ACTIONS = [Action.PICKUP, Action.FORWARD, Action.LEFT, Action.DROP, Action.RIGHT, Action.PICKUP]
SOUTH, HANDS, AHEAD = 1, (3, 6), (3, 5)
COINS = Names.of({20: "coin"}, {})


def views_of(env):
    reader = ViewReader()
    return [reader.read(env.reset(seed=0)[0]), *(reader.read(env.step(act)[0], act) for act in ACTIONS)]


@pytest.fixture
def heard(monkeypatch):
    """The turns that local rows observe, and the names that come with their instructions."""
    heard, observe, instruct = [], LocalRows.observe, LocalRows.instruct
    monkeypatch.setattr(LocalRows, "observe", lambda rows, turn: (heard.append(turn), observe(rows, turn)))
    monkeypatch.setattr(LocalRows, "instruct", lambda *given: heard.append(given[-1]) or instruct(*given))
    return heard


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with chdir(Path(own_types.__file__).parent):
        started = ServiceProcess("environment", tmp_path_factory.mktemp("own"), **{"import": "own_types"})
    with started:
        yield started.ready()


@pytest.fixture(params=["in process", "served"])
def environment(request):
    if request.param == "in process":
        yield LocalEnvironment()
    else:
        with request.getfixturevalue("server").client() as client:
            yield client


@pytest.mark.parametrize(
    "wrap", [lambda env: env, wrappers.FullyObsWrapper, lambda env: wrappers.ViewSizeWrapper(env, 11)]
)
def test_every_type_color_and_state_is_read_as_itself(wrap):
    env = Mine()
    expected = [env.reset(seed=0)[0]["image"], *(env.step(action)[0]["image"] for action in ACTIONS)]
    assert [expected[1][HANDS].tolist(), expected[2][AHEAD].tolist()] == [[GEM, PINK, 0], [POST, 2, 7]]
    np.testing.assert_array_equal(views_of(wrap(Mine())), expected)


@pytest.mark.parametrize("size", [5, 8, 32])
def test_in_pixels_own_types_are_told_apart_and_keep_their_numbers(size):
    env = wrappers.RGBImgPartialObsWrapper(Mine(), size)
    seen, expected = np.array(views_of(env)), np.array(views_of(Mine()))
    gem, post = seen[0, 3, 5].copy(), seen[0, 3, 4].copy()
    assert 10 < gem[0] != post[0] > 10
    assert post[1] == 2
    is_gem, is_post = expected[..., 0] == GEM, expected[..., 0] == POST
    expected[is_gem], expected[is_post] = gem, post
    np.testing.assert_array_equal(seen, expected)
    np.testing.assert_array_equal(views_of(env), expected)
    env.reset(seed=0)
    assert ViewReader().read(env.step(Action.PICKUP)[0])[HANDS][0] > 10


def test_too_many_pictures_are_refused():
    reader, picture = ViewReader(), wrappers.RGBImgPartialObsWrapper(Mine()).reset(seed=0)[0]["image"]
    rng = np.random.default_rng(0)
    pictures = [np.vstack([rng.integers(256, size=(48, 56, 3)), picture[48:]]) for _ in range(6)]
    with pytest.raises(InputError, match="over 245 tile pictures"):
        list(map(reader.read, pictures))


@pytest.mark.parametrize(
    ("wrap", "is_named", "direction"),
    [
        (lambda env: env, True, SOUTH),
        (wrappers.ImgObsWrapper, True, None),
        (lambda env: wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env)), True, SOUTH),
        (wrappers.RGBImgPartialObsWrapper, False, SOUTH),
    ],
)
def test_an_episode_begins_with_its_names_and_direction(lcn, sen, heard, wrap, is_named, direction):
    Agent(lcn, sen).observe(wrap(Mine()).reset(seed=0)[0])
    VectorAgent(lcn, sen, 2).observe(gymnasium.vector.SyncVectorEnv([lambda: wrap(Mine())] * 2).reset()[0])
    for turn in heard:
        assert set(turn.names) == {Names.of_minigrid() if is_named else NO_NAMES}
        assert set(turn.directions) == {direction}
    assert Names.of_minigrid().kind(GEM) == "rough gem"


def test_an_observation_may_bring_its_names_which_instructions_then_use(lcn, sen, heard):
    agent, seen = Agent(lcn, sen), Mine().reset(seed=0)[0]
    agent.instruct("go to the key")
    agent.observe(seen | {"names": COINS})
    agent.instruct("go to the key")
    VectorAgent(lcn, sen, 2).observe({"image": np.stack([seen["image"]] * 2), "names": COINS})
    assert [heard[0], heard[1].names, heard[2], heard[3].names] == [
        Names.of_minigrid(),
        [COINS],
        COINS,
        [COINS] * 2,
    ]


def test_a_remote_agent_sends_symbols_names_and_direction(stack, heard, monkeypatch):
    seen = Mine().reset(seed=0)[0]
    with stack["lcn"].client() as lcn, stack["sen"].client() as sen, stack["orchestrator"].client() as client:
        stream = PlayStream(Peers(lcn, sen, None, None))
        monkeypatch.setattr("lcn_sen.clients.agent._Stream.ask", lambda _, request: stream.answer(request))
        with client.play() as agent:
            agent.instruct("go to the key")
            agent.observe(seen)
    turn = heard[-1]
    assert [heard[0], *turn.names, *turn.directions] == [Names.of_minigrid(), Names.of_minigrid(), SOUTH]
    np.testing.assert_array_equal(turn.views[0], seen["image"])


@pytest.mark.parametrize(
    "fields", [{"names": {"types": {256: "a"}}}, {"names": {"colors": {9: "a" * 65}}}, {"direction": 4}]
)
def test_play_bounds_names_and_directions(stack, fields):
    request = pb.PlayRequest(image=Mine().reset(seed=0)[0]["image"].tobytes(), **fields)
    with channel_to(stack["orchestrator"].address) as channel:
        failure = OrchestratorServiceStub(channel).Play(iter([request])).exception()
    assert failure.code() is StatusCode.INVALID_ARGUMENT
    assert failure.details().startswith(next(iter(fields)))


def test_commands_are_the_same_by_every_way(stack, lcn, sen):
    seen, local, agents = Mine().reset(seed=0)[0], Agent(lcn, sen), VectorAgent(lcn, sen, 2)
    with stack["orchestrator"].client() as client, client.play() as remote, client.play_batch(2) as remotes:
        assert local.commands() == remote.commands() == []
        for one, many in ((local, agents), (remote, remotes)):
            one.observe(seen, mission="")
            many.observe([seen] * 2, mission="")
        env = SentenceWrapper(Mine(), Agent(lcn, sen))
        first = env.reset(seed=0)[1]["commands"]
        assert first == local.commands() == remote.commands() == agents.commands(1) == remotes.commands(1)
    assert env.step("go to the key")[-1]["commands"] == env.agent.commands() != []
    assert env.step("go to the goal")[-1]["commands"] == []


def test_an_environment_gives_symbols_names_and_directions(environment, lcn, sen, heard):
    expected, turns = views_of(Mine()), [1, 1, 1, 0, 0, 1, 1]
    with closing(environment.open(level_reference("Own-Mine-v0"), 0, range(1, 2))) as episodes:
        seen = [episodes.observe(), *(episodes.step(np.array([action])) for action in ACTIONS)]
        seen.append(episodes.step(np.array([0]), {0: 2}))
        InstructedEpisode(episodes, Agent(lcn, sen), 0)
    np.testing.assert_array_equal([each.symbols[0] for each in seen], [*expected, expected[0]])
    assert [each.directions[0] for each in seen] == [*turns, SOUTH]
    assert {(each.names.kind(GEM), each.names.color(PINK)) for each in seen} == {("rough gem", "pink")}
    assert [*heard[0].names, *heard[0].directions] == [seen[0].names, SOUTH]
    np.testing.assert_array_equal(heard[0].views[0], expected[0])


@pytest.mark.parametrize("task", [level_reference("BabyAI-GoToLocal-v0"), reference(load_task("three-room"))])
def test_stock_tasks_give_directions_and_no_symbols(environment, task):
    with closing(environment.open(task, 0, range(1, 9))) as episodes:
        first, seen = episodes.observe(), episodes.step(np.full(8, Action.RIGHT))
    assert list(seen.directions) == [(direction + 1) % 4 for direction in first.directions]
    assert (len(seen.directions), seen.symbols, seen.names) == (8, None, NO_NAMES)


def test_the_symbolic_format_holds_the_real_symbols_and_names_travel_once(server):
    with channel_to(server.address) as channel:
        opened = call(channel, "environment", "Open", task={"name": "Own-Mine-v0"})
        stepped = call(channel, "environment", "Step", session_id=opened.session_id, sequence=1, actions=[3])
    np.testing.assert_array_equal(read_observation(stepped.observation).views[0], views_of(Mine())[1])
    assert opened.observation.names.types[GEM] == "rough gem"
    assert (stepped.observation.HasField("names"), stepped.observation.symbols) == (False, b"")


def test_lcn_takes_a_lexicon_and_describes_own_things(stack, lcn):
    lexicon, mission = Lexicon(("coin",), ("pink",)), "pick up the pink coin"
    subgoal = Subgoal(AgentVerb.STEP_ON, Target(Kind("coin"), Color("pink")))
    with stack["lcn"].client() as client:
        (served,), (local,) = client.read([mission], lexicon), lcn.read([mission], lexicon)
        assert (served.steps, served.refusal) == (local.steps, local.refusal)
        assert client.describe([subgoal]) == ["step on the pink coin"]
        for bad in (Lexicon(("a",) * 257), Lexicon(("a" * 65,)), Lexicon(colors=("\n",))):
            with pytest.raises(InputError, match=r"lexicon\."):
                client.read([mission], bad)


def test_the_read_command_takes_names(monkeypatch):
    given, read = [], Lcn.read
    monkeypatch.setattr(Lcn, "read", lambda *arguments: given.append(arguments[2]) or read(*arguments))
    as_json("read", "--type", "GoldCoin", "--type", "sand", "--color", "Pink", "go to the key")
    assert given == [Lexicon(("gold coin", "sand"), ("pink",))]


@pytest.mark.parametrize(
    ("verb", "target", "words"),
    [
        ("VERB_STEP_ON", {"kind": "KIND_KEY"}, "verb: SEN is not trained to step on the red key"),
        ("VERB_PICK_UP", {"kind_name": "coin"}, "target: SEN is not trained to pick up the red coin"),
        ("VERB_PICK_UP", {"kind_name": "a" * 65}, "target.kind_name: a name has 1 to 64"),
        ("VERB_PICK_UP", {"kind": "KIND_KEY", "color_name": "pink"}, "target.color_name: goes in place of"),
    ],
)
def test_sen_refuses_the_agent_s_verbs_and_own_names(stack, verb, target, words):
    subgoal = {"verb": verb, "target": {"color": "COLOR_RED"} | target}
    with channel_to(stack["sen"].address) as channel:
        code, message = status_of(channel, "sen", "Act", subgoals=[subgoal])
    assert (code, message.startswith(f"subgoals[0].{words}")) == (StatusCode.INVALID_ARGUMENT, True)


def test_a_room_holds_no_own_things(stack):
    room = {"objects": [{"kind_name": "coin", "color": "COLOR_RED"}]}
    with channel_to(stack["lcn"].address) as channel:
        code, message = status_of(
            channel, "lcn", "Ground", instructions=[{"sentence": "get it", "room": room}]
        )
    assert (code, "objects[0].kind_name" in message) == (StatusCode.INVALID_ARGUMENT, True)
