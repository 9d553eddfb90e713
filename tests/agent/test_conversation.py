"""Instructions, reports and copies, in process and over Play, on real minigrid levels."""

import copy
from contextlib import ExitStack

import gymnasium
import minigrid
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from minigrid.wrappers import RGBImgPartialObsWrapper

from drawn_readings import ROOM, ROOMS, Drawn
from lcn_sen import Agent, InputError, SentenceWrapper
from lcn_sen.vocabulary import Action

CELL = "#######  #..r..#  #.@...#  #...y.#  #######"
LOCKED = "########  #e.p#..#  #.@.G.r#  #..y#..#  ########"
MOAT = "########  #..~...#  #@.~.r.#  #..~...#  ########"


@pytest.fixture(params=["in process", "over Play"])
def agent(request, lcn, sen):
    with ExitStack() as held:
        if request.param == "in process":
            yield Agent(lcn, sen)
        else:
            client = held.enter_context(request.getfixturevalue("stack")["orchestrator"].client())
            yield held.enter_context(client.play())


class Talk:
    def __init__(self, agent, drawing, heading=0):
        self.agent, self.env = agent, Drawn(drawing, heading)
        self.seen, _ = self.env.reset(seed=0)
        agent.reset()

    def say(self, text):
        """The deeds until the agent has finished or failed, less what it only faced on the way."""
        self.agent.instruct(text)
        self.env.deeds, began = [], self.env.step_count
        while self.agent.status == "working":
            self.seen, _, terminated, truncated, _ = self.env.step(self.agent.act(self.seen))
            assert (terminated, truncated) == (False, False)
        self.steps = self.env.step_count - began
        return [deed for deed in self.env.deeds if not deed.startswith("face")]

    def faced(self):
        return self.env.letters.get(self.env.grid.get(*self.env.front_pos))


def test_it_means_what_earlier_instructions_were_about(agent):
    talk = Talk(agent, ROOM)
    assert talk.say("go to the purple ball") == []
    assert talk.say("pick it up") == ["take p"]
    assert talk.say("go to the yellow door") == []
    assert talk.say("open it") == ["open Y"]
    assert "p by y" in talk.say("put it next to the box")
    assert talk.say("now take the other ball") == ["take r"]
    assert talk.say("drop it")[-1] == "drop r"
    assert (agent.status, agent.finished) == ("finished", True)


@pytest.mark.parametrize("heading", range(4))
def test_it_is_the_very_thing_and_not_its_twin(agent, heading):
    talk = Talk(agent, ROOMS, heading)
    talk.say("go to the red ball behind the red door")
    assert talk.faced() == "1"
    talk.say("go to the yellow door")
    assert talk.say("pick up the ball")[-1] == "take 1"


def test_it_is_what_the_agent_was_told_to_take_though_a_search_made_it_swap(agent):
    talk = Talk(agent, LOCKED.replace("e.p#", "p.g#"))
    talk.say("pick up the purple ball")
    assert "drop p" in talk.say("go to the blue door")
    assert agent.instruct("put it next to the box") == ["put the purple ball next to a box"]


def test_a_failure_names_what_was_forbidden(agent):
    talk = Talk(agent, "########  #.@.p.r#  ########")
    talk.say("go to the red ball but don't touch the purple ball")
    assert agent.reason.endswith("; I was told to keep away from the purple ball")


def test_a_step_that_was_observed_is_not_taken_in_again_and_its_action_may_be_an_array(lcn, sen):
    talk = Talk(agent := Agent(lcn, sen), ROOM)
    agent.act(talk.seen, mission="")
    for action in (0, 0, 3, 3):
        talk.seen, *_ = talk.env.step(action)
        agent.observe(talk.seen, np.array(action), mission="")
        agent.act(talk.seen, torch.tensor(action), mission="")
    assert agent._rows._lockstep._steps.tolist() == [4]


def test_the_map_carries_over(agent):
    talk = Talk(agent, ROOMS)
    talk.say("go to the purple ball")
    talk.say("go to the grey key")
    talk.say("go to the red key")
    assert talk.say("go to the purple ball") == []
    assert talk.steps <= 18


def test_sides_are_as_the_agent_stands_when_it_is_told(agent):
    talk = Talk(agent, "#######  #..r..#  #y.@.e#  #..p..#  #######")
    talk.say("go to the box")
    talk.say("go to the ball on your left")
    assert talk.faced() == "p"


def test_what_is_so_already_takes_no_deed_and_a_finished_agent_waits(agent):
    talk = Talk(agent, ROOM)
    talk.say("open the yellow door and pick up the grey key")
    for text in ("pick up the grey key", "open the yellow door"):
        assert (talk.say(text), talk.steps) == ([], 1)
    assert {agent.act(talk.seen) for _ in range(5)} == {Action.DONE}


@pytest.mark.parametrize(
    ("drawing", "text", "reason"),
    [
        (CELL, "pick up the purple key", "there is no purple key in any room that I can reach"),
        (CELL, "put the ball next to a door", "there is no door in any room that I can reach"),
        (CELL, "go to two balls", "there is no other ball in any room that I can reach"),
        (LOCKED, "open the green door", "the green door is locked, and I have found no key that opens it"),
        (
            LOCKED,
            "go to the red ball",
            "there is no red ball in any room that I can reach, "
            "and I have found no key that opens the green door",
        ),
        (MOAT, "pick up the red ball", "I can find no way to pick up the red ball, and lava is in the way"),
    ],
)
def test_it_says_why_it_has_failed_long_before_the_step_limit(agent, drawing, text, reason):
    talk = Talk(agent, drawing)
    talk.say(text)
    assert (agent.status, agent.reason, agent.finished) == ("failed", reason, False)
    assert talk.steps < 50
    assert agent.act(talk.seen) in range(7)


def test_a_failure_is_over_once_the_thing_appears_or_another_is_asked_for(agent):
    talk = Talk(agent, CELL)
    talk.say("pick up the green key")
    talk.env.put_obj(key := minigrid.core.world_object.Key("green"), 5, 1)
    talk.env.letters[key], statuses = "g", []
    for _ in range(60):
        talk.seen, *_ = talk.env.step(agent.act(talk.seen))
        statuses.append(agent.status)
    assert list(dict.fromkeys(statuses))[-2:] == ["working", "finished"]
    talk.say("go to the blue door")
    assert talk.say("go to the red ball") == []
    assert agent.status == "finished"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("eat the ball", "instruction: .*'eat'"),
        (" ", "no words"),
        (None, "must be text"),
        ("a" * 10_001, "too long"),
    ],
)
def test_a_refused_instruction_changes_nothing(agent, text, cause):
    talk = Talk(agent, ROOM)
    for deeds in ([], ["take p"]):
        agent.instruct("pick it up" if deeds else "go to the purple ball")
        with pytest.raises(InputError, match=cause):
            agent.instruct(text)
        talk.env.deeds = []
        while agent.status == "working":
            talk.seen, *_ = talk.env.step(agent.act(talk.seen))
        assert talk.env.deeds[-1] == (deeds or ["face p"])[0]


def test_an_instruction_overrides_the_mission_until_reset(agent):
    env = gymnasium.make("BabyAI-GoToLocal-v0")
    seen, _ = env.reset(seed=70_000)
    agent.act(seen)
    agent.instruct("look around")
    agent.act(seen | {"mission": "eat the zeppelin"})
    assert agent.reason == "I am trying to look around"
    agent.reset(None)
    agent.act(seen)
    assert agent.reason.startswith("I am trying to go to")


def test_it_describes_what_it_holds_sees_and_remembers(agent):
    talk = Talk(agent, ROOMS)
    assert agent.describe() == "I have seen nothing yet."
    agent.observe(talk.seen, mission="")
    assert agent.describe() == (
        "My hands are empty. I see a closed red door (2 ahead), a blue box (1 ahead, 1 right) and an open "
        "blue door (2 right). I have not seen all of this room. I have not looked behind the red door."
    )
    talk.say("pick up the purple ball, then go to the grey key")
    told = agent.describe()
    assert told.startswith("I am holding a purple ball. I see ")
    assert "a grey key (1 ahead)" in told
    assert "2 red balls" in told.partition("In other rooms I remember")[2]


def test_describing_and_observing_change_no_action(agent):
    def actions(is_curious):
        env, taken = gymnasium.make("BabyAI-BossLevel-v0"), []
        seen, _ = env.reset(seed=70_003)
        agent.reset(1)
        for _ in range(60):
            if is_curious:
                agent.observe(seen)
                agent.describe()
            taken.append(agent.act(seen))
            seen, *_ = env.step(taken[-1])
        return taken

    assert actions(True) == actions(False)


def test_the_probabilities_are_those_that_actions_are_drawn_from(agent):
    seen, counts = Drawn(ROOM, 0).reset(seed=0)[0], np.zeros(7)
    for seed in range(150):
        agent.reset(seed)
        counts[agent.act(seen, mission="look around")] += 1
    assert agent.probabilities.sum() == pytest.approx(1, abs=1e-5)
    assert counts / 150 == pytest.approx(agent.probabilities, abs=0.13)
    assert 0 < agent.probabilities.min() <= agent.probabilities.max() < 1


def test_an_ended_episode_s_status_is_the_level_s_verdict(agent):
    talk = Talk(agent, MOAT)
    for _ in range(2):
        agent.act(talk.seen, Action.FORWARD, mission="go to the ball")
        talk.seen, reward, *_ = talk.env.step(Action.FORWARD)
    agent.end(talk.seen, reward, last_action=Action.FORWARD)
    assert (agent.status, agent.reason) == ("failed", "I walked into lava")


@pytest.mark.parametrize(
    ("level", "mission"),
    [
        ("BabyAI-BossLevel-v0", None),
        ("BabyAI-UnblockPickup-v0", None),
        ("MiniGrid-Dynamic-Obstacles-8x8-v0", None),
        ("MiniGrid-KeyCorridorS3R2-v0", ""),
        ("MiniGrid-Fetch-5x5-N2-v0", ""),
    ],
)
def test_a_deep_copy_acts_as_the_original_would(lcn, sen, level, mission):
    env, agent, history, copies = RGBImgPartialObsWrapper(gymnasium.make(level)), Agent(lcn, sen), [], {}

    def go_on(agent, seen, reward):
        return agent.act(seen, mission=mission) if reward is None else agent.end(seen, reward)

    for seed in range(70_000, 70_003):
        (seen, _), has_ended = env.reset(seed=seed), False
        while not has_ended:
            if len(history) % 29 == 3:
                copies[len(history)] = copy.deepcopy(agent)
            history.append((seen, None, action := go_on(agent, seen, None)))
            seen, reward, terminated, truncated, _ = env.step(action)
            has_ended = terminated or truncated
        history.append((seen, reward, go_on(agent, seen, reward)))
    for step, twin in copies.items():
        later = history[step : step + 60]
        assert [go_on(twin, *each[:2]) for each in later] == [each[2] for each in later]


def test_a_copy_shares_the_weights_and_has_a_conversation_of_its_own(lcn, sen):
    class Counted:
        def act(self, *request):
            self.calls += 1
            return sen.act(*request)

    executor = Counted()
    executor.calls = 0
    talk = Talk(Agent(lcn, executor), ROOM)
    talk.say("go to the purple ball")
    other, before = copy.deepcopy(talk), executor.calls
    assert other.say("pick it up") == ["take p"]
    assert executor.calls > before
    assert talk.agent.describe().startswith("My hands are empty.")
    assert talk.say("pick it up") == ["take p"]


def test_a_level_s_actions_can_be_sentences(agent):
    env = SentenceWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0"), agent)
    seen, _ = env.reset(seed=70_000)
    assert (seen["outcome"], seen["mission"][:11]) == ("", "use the key")
    said = ["拿起钥匙", "go to the purple ball", "pick up the key", "open the door", "go to the goal"]
    steps = [env.step(each) for each in said]
    assert [info["status"] for *_, info in steps] == ["refused", "failed", *["finished"] * 3]
    assert all(seen in env.observation_space for seen, *_ in steps)
    assert steps[1][0]["outcome"].startswith("failed: there is no purple ball")
    assert steps[2][0]["description"].startswith("I am holding a yellow key.")
    assert [terminated for _, _, terminated, *_ in steps] == [False] * 4 + [True]
    taken = sum(len(info["actions"]) for *_, info in steps)
    assert sum(reward for _, reward, *_ in steps) == pytest.approx(1 - 0.9 * taken / 640)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step("look around")


def test_the_wrapper_sums_rewards_stops_in_time_and_passes_gymnasium_s_checks(lcn, sen):
    level = gymnasium.wrappers.TransformReward(Drawn(ROOMS, 0), lambda _: 0.5)
    env = SentenceWrapper(level, Agent(lcn, sen), max_steps=3)
    env.reset(seed=0)
    seen, reward, *_ = env.step("pick up the red key")
    assert (reward, seen["outcome"]) == (1.5, "working: I am trying to pick up the red key")
    env = SentenceWrapper(gymnasium.make("BabyAI-GoToLocal-v0"), Agent(lcn, sen))
    with pytest.warns(UserWarning, match="different from the unwrapped"):
        check_env(env, skip_render_check=True, skip_close_check=True)


@pytest.mark.parametrize(
    ("level", "text", "outcome"),
    [
        ("BabyAI-OpenDoor-v0", "pick up a key", "failed: the level's own goal was met first"),
        (
            "MiniGrid-Dynamic-Obstacles-8x8-v0",
            "pick up the blue ball",
            "failed: I can find no blue ball now",
        ),
    ],
)
def test_an_outcome_is_that_of_the_instruction_and_fits_what_is_in_view(lcn, sen, level, text, outcome):
    env = SentenceWrapper(gymnasium.make(level), Agent(lcn, sen))
    env.reset(seed=1)
    assert env.step(text)[0]["outcome"].startswith(outcome)


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize("seed", [2, 7, 9, 22, 27, 29, 51, 79, 86])
def test_the_wrapper_solves_the_level_s_own_mission_whole_or_clause_by_clause(agent, lcn, seed, is_whole):
    env = SentenceWrapper(gymnasium.make("BabyAI-BossLevel-v0"), agent)
    mission = env.reset(seed=seed)[0]["mission"]
    for command in [mission] if is_whole else lcn.read([mission])[0].sentences():
        _, reward, terminated, _, info = env.step(command)
        assert info["status"] == "finished"
        if terminated:
            break
    assert reward > 0


def game_of(agent, drawing, mission):
    level = Drawn(drawing, 0)
    level.mission = mission
    env = SentenceWrapper(level, agent)
    env.reset(seed=0)

    def say(command):
        level.deeds = []
        assert env.step(command)[-1]["status"] == "finished"
        return [deed for deed in level.deeds if not deed.startswith("face")]

    return level, say


def test_only_a_step_of_the_mission_that_is_still_to_do_opens_an_open_door_anew(agent):
    _, say = game_of(agent, ROOMS, "open the blue door, then go to the grey key")
    assert say("open the blue door") == ["close B", "open B"]
    assert say("open the blue door") == []
    _, say = game_of(agent, ROOMS, "go to the grey key")
    assert say("open the blue door") == []


def test_the_mission_s_sides_are_as_at_the_start_and_other_sides_as_the_agent_stands(agent):
    level, say = game_of(agent, "#######  #..r..#  #y.@.e#  #..p..#  #######", "go to the ball on your left")
    for command, ball in (("go to the ball on your right", "r"), ("go to the ball on your left", "r")):
        say("go to the box")
        say(command)
        assert level.letters[level.grid.get(*level.front_pos)] == ball


def test_a_search_for_one_step_spares_the_box_that_a_later_one_names(agent):
    level = Drawn(CELL, 0)
    level.mission = "go to the purple key, then pick up the yellow box"
    env = SentenceWrapper(level, agent)
    env.reset(seed=0)
    assert env.step("go to the purple key")[-1]["status"] == "failed"
    assert "unpack y" not in level.deeds


@pytest.mark.parametrize("level", ["GoToDoor-6x6", "GoToObject-8x8-N2"])
def test_a_level_that_ends_on_done_hears_it_only_at_the_thing_of_its_mission(agent, level):
    env = SentenceWrapper(gymnasium.make(f"MiniGrid-{level}-v0"), agent)
    thing = env.reset(seed=1)[0]["mission"].removeprefix("go to ")
    commands = env.step("look around")[-1]["commands"]
    other = next(text for text in commands if text.startswith("go to") and thing not in text)
    for text in (other, "turn left"):
        *_, terminated, _, info = env.step(text)
        assert (info["status"], terminated) == ("finished", False)
    assert env.step(next(text for text in info["commands"] if f"go to {thing} (" in text))[-1]["is_success"]


@pytest.mark.parametrize(("mission", "endings"), [("", [True]), ("eat a zeppelin", [False, True])])
def test_without_a_mission_that_it_can_read_the_wrapper_still_says_done(lcn, sen, mission, endings):
    level = gymnasium.make("MiniGrid-GoToDoor-6x6-v0")
    level = gymnasium.wrappers.TransformObservation(level, lambda seen: seen | {"mission": mission}, None)
    env = SentenceWrapper(level, Agent(lcn, sen))
    env.reset(seed=1)
    assert [env.step(text)[2] for text in ("turn left", "go to the red door")[: len(endings)]] == endings


@pytest.mark.parametrize("seed", range(4))
def test_with_done_actions_each_step_of_the_mission_is_confirmed_and_no_other(lcn, sen, monkeypatch, seed):
    monkeypatch.setattr("minigrid.envs.babyai.core.verifier.use_done_actions", "1")
    env = SentenceWrapper(gymnasium.make("BabyAI-OpenTwoDoors-v0"), Agent(lcn, sen))
    first, second = lcn.read([env.reset(seed=seed)[0]["mission"]])[0].sentences()
    for text in ("look around", first.replace("open", "go to"), first, "turn left"):
        assert not env.step(text)[2]
    assert env.step(second)[-1]["is_success"]


def test_with_empty_hands_what_takes_a_held_thing_fails_at_once(agent):
    talk = Talk(agent, ROOM)
    for text in ("drop it", "put what you hold next to the box"):
        assert (talk.say(text), talk.steps) == ([], 1)
        assert (agent.status, agent.reason) == ("failed", "I am holding no object")
    assert talk.say("drop whatever you hold, then pick up the purple ball") == ["take p"]
    assert (talk.say("drop it")[-1], agent.status) == ("drop p", "finished")
    assert (talk.say("drop it"), agent.status) == ([], "failed")
