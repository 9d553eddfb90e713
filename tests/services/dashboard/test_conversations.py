from contextlib import closing
from unittest.mock import Mock

import pytest

from lcn_sen.errors import ConflictError, NotFoundError
from lcn_sen.rpc.addresses import SERVICES
from lcn_sen_env import load_task, reference
from lcn_sen_services.dashboard import conversations
from lcn_sen_services.dashboard.backends import Backends

TASK = reference(load_task("three-room"))
SCRIPT = ("grab a key", "sing", "open a door", "put it down", "pick it up")


@pytest.fixture
def backends(stack):
    with closing(Backends({name: stack[name].address for name in SERVICES}, "", None)) as backends:
        yield backends


@pytest.mark.parametrize("loss", ["rest", "session", "stream"])
def test_a_conversation_goes_on_as_it_would_have_after_the_services_forget_it(backends, loss):
    steady, broken = (conversations.Conversation(TASK, 3) for _ in range(2))
    for text in SCRIPT:
        steady.say(backends, text)
        broken.say(backends, text)
        game = broken._game
        lose = {
            "rest": broken.rest,
            "session": game._episodes.close,
            "stream": game._agent._remote._stream.close,
        }
        lose[loss]()
    assert broken.turns == steady.turns
    assert [turn.status for turn in steady.turns] == ["finished", "refused", *["finished"] * 3]
    steady.rest()
    broken.rest()


def test_one_that_cannot_be_played_again_says_so_and_stays_as_it_was(backends):
    conversation = conversations.Conversation(TASK, 3)
    conversation.say(backends, "grab a key")
    conversation.rest()
    conversation.turns = before = (conversation.turns[0]._replace(actions=[0]),)
    with pytest.raises(ConflictError, match="no longer goes as it did"):
        conversation.say(backends, "put it down")
    assert conversation.turns == before


def test_conversations_are_bounded_and_expire(backends, monkeypatch):
    for name, value in (("MAX_CONVERSATIONS", 2), ("MAX_OPEN", 1), ("MAX_TURNS", 1)):
        monkeypatch.setattr(conversations, name, value)
    held = conversations.Conversations()
    first = held.start(TASK, 0)
    first.say(backends, "look around")
    with pytest.raises(ConflictError, match="at most 1 instructions"):
        first.say(backends, "look around")
    second = held.start(TASK, 0)
    assert first._game is None
    held.use(first.id)
    third = held.start(TASK, 0)
    third.used -= conversations.IDLE_SECONDS
    for gone in (third, second):
        with pytest.raises(NotFoundError, match="expired"):
            held.use(gone.id)
    assert held.use(first.id) is first
    first.used -= conversations.IDLE_SECONDS
    first._game = game = Mock()
    with pytest.raises(NotFoundError):
        held.use(first.id)
    game.close.assert_called_once()


def test_an_episode_that_has_ended_takes_no_more(dashboard):
    started = dashboard.api.post("conversations", json={"task": "BabyAI-GoToLocal-v0", "seed": 1}).json()
    path, mission = f"conversations/{started['id']}/instructions", started["replay"]["goal"]
    answer = dashboard.api.post(path, json={"instruction": mission}).json()
    assert (answer["has_ended"], answer["turns"][0]["reason"]) == (True, "the level has given its reward")
    assert len(answer["replay"]["frames"]) == answer["turns"][0]["steps"] + 1
    assert dashboard.api.post(path, json={"instruction": mission}).status_code == 409
    trial = dashboard.api.post(path.replace("instructions", "trials"), json={"instruction": mission})
    assert trial.status_code == 409


@pytest.mark.parametrize("text", ["go to the purple ball", "pick up the purple ball", "sing"])
def test_a_trial_foretells_a_turn_and_changes_nothing(dashboard, text):
    started = dashboard.api.post("conversations", json={"task": "MiniGrid-Fetch-8x8-N3-v0"}).json()
    path = f"conversations/{started['id']}"
    before = dashboard.api.post(f"{path}/instructions", json={"instruction": "look around"}).json()
    trial = dashboard.api.post(f"{path}/trials", json={"instruction": text}).json()
    assert dashboard.api.get(path).json() == before
    assert dashboard.api.post(f"{path}/instructions", json={"instruction": text}).json()["turns"][-1] == trial
