"""The stored cause of a failure, on levels whose drawing shows what stops the agent."""

import gymnasium
import pytest
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Door, Wall
from minigrid.wrappers import FullyObsWrapper

from lcn_sen import Agent
from lcn_sen.records import Cause
from lcn_sen_env import level_reference
from own_tiles import OwnLevel, Talk

# G, E and K are locked doors that are green, grey and red, and g, e and k their keys. The ball r is red.
NO_KEY = "########  #...#..#  #.@.G.*#  #...#.r#  ########"
BOTH_SIDES = "###########  #..#...#..#  #..E.@.G.r#  #..#...#.*#  ###########"
SECOND_DOOR = "###########  #.....|..r#  #@....G...#  #.....|..*#  ##E########  #.........#  ###########"
KEY_PAST_LAVA = "##########  #g~...#..#  #.~.@.G.r#  #.~...#.*#  ##########"
KEY_PAST_ITS_DOOR = "#########  #...|.g.#  #.@.G..r#  #...|..*#  #########"
KEY_PAST_OTHER_DOOR = "############  #.g|...#...#  #..E.@.G.r.#  #..|...#..*#  ############"
CROSSED_KEYS = "############  #.g|...|.e.#  #..E.@.G.r.#  #..|...|..*#  ############"
CHAIN = "###########  #...|e.|..#  #.@.G..E.r#  #...|..|.*#  ###########"
CHAIN_HALF_OPEN = "###########  #g..|..|..#  #.@.G..E.r#  #...|..|.*#  ###########"
LAVA = "##########  #..#..~..#  #..E@.~.r#  #..#..~.*#  ##########"
DOOR_PAST_LAVA = "########  #g.~.#.#  #@.~.G.#  #..~.#.#  ########"
WALLED_IN = "########  #...#..#  #p@.#.*#  #...#.r#  ########"
BALL = "go to the red ball"
NO_GREEN_KEY = "I have found no key that opens the green door"


class Glass(Wall):
    def see_behind(self):
        return True


class Level(OwnLevel):
    pieces = OwnLevel.pieces | {"|": Glass, "K": lambda: Door("red", is_locked=True)}

    def __init__(self, drawing, mission, limit, **_):
        super().__init__(drawing, 0)
        self.mission, self.max_steps = mission, limit
        self.observation_space["mission"] = MissionSpace(lambda: mission)

    def gen_obs(self):
        return super(OwnLevel, self).gen_obs()


@pytest.fixture
def play(loop):
    def play(drawing, mission, limit=120, episodes=3):
        """By the third episode the agent has tried lava, and has stopped trusting a mission that fails."""
        settings, played = {"drawing": drawing, "mission": mission or "unused", "limit": limit}, []
        gymnasium.register("Blocked-v0", Level, kwargs=settings)
        run = loop.start(level_reference("Blocked-v0", missions=bool(mission)), episodes=episodes, seed=70)
        loop.finish(run, lambda _, batch: played.extend(batch))
        return played

    yield play
    gymnasium.registry.pop("Blocked-v0")


@pytest.mark.parametrize("mission", [BALL, "", "eat the ball"], ids=["mission", "none", "refused"])
@pytest.mark.parametrize(
    ("drawing", "cause", "why"),
    [
        (NO_KEY, Cause.NO_KEY, NO_GREEN_KEY),
        (BOTH_SIDES, Cause.NO_KEY, "I have found no key that opens the grey door or the green door"),
        (SECOND_DOOR, Cause.NO_KEY, NO_GREEN_KEY),
        (KEY_PAST_LAVA, Cause.NO_KEY, "the green key for the green door is behind lava"),
        (KEY_PAST_ITS_DOOR, Cause.NO_KEY, "the green key for the green door is behind that door"),
        (
            KEY_PAST_OTHER_DOOR,
            Cause.NO_KEY,
            "the green key for the green door is behind the grey door, "
            "and I have found no key that opens the grey door",
        ),
        (
            CROSSED_KEYS,
            Cause.NO_KEY,
            "the green key for the green door is behind the grey door, "
            "and the grey key for the grey door is behind the green door",
        ),
        (CHAIN, Cause.NO_KEY, NO_GREEN_KEY),
        (CHAIN_HALF_OPEN, Cause.NO_KEY, "I have found no key that opens the grey door"),
        (LAVA, Cause.NO_WAY, "lava is in the way"),
        (LAVA.replace("~", "|"), Cause.NO_WAY, "a wall is in the way"),
        (LAVA.replace("~", "t"), Cause.NO_WAY, "the green type 22 is in the way"),
    ],
)
def test_the_cause_is_what_blocks_the_way(play, drawing, mission, cause, why):
    for episode in play(drawing, mission)[1:]:
        reason, _, refusal = episode.reason.partition(", after I had refused the mission: ")
        assert (episode.cause, reason.partition(", and ")[2]) == (cause, why)
        assert ("'eat'" in refusal) == ("eat" in mission)


@pytest.mark.parametrize(
    ("drawing", "mission", "cause", "reason"),
    [
        (BOTH_SIDES, "open the green door", Cause.NO_KEY, "locked, and I have found no key that opens it"),
        (BOTH_SIDES, "go to the ball behind the green door", Cause.NO_KEY, f"reach, and {NO_GREEN_KEY}"),
        (KEY_PAST_LAVA, "open the green door", Cause.NO_KEY, "and the green key for it is behind lava"),
        (KEY_PAST_LAVA, "pick up the key", Cause.NO_WAY, "pick up a key, and lava is in the way"),
        (DOOR_PAST_LAVA, "open the green door", Cause.NO_WAY, "the green door, and lava is in the way"),
        (CHAIN, "open the grey door", Cause.NO_KEY, f"open the grey door, and {NO_GREEN_KEY}"),
        (KEY_PAST_ITS_DOOR, "go to the blue box", Cause.NOT_FOUND, "blue box in any room that I can reach"),
        (WALLED_IN, BALL, Cause.NOT_FOUND, "there is no red ball in any room that I can reach"),
        (WALLED_IN, "", Cause.NO_WAY, "no way out and nothing more to try"),
        (
            WALLED_IN,
            "eat the ball",
            Cause.REFUSED,
            "searched all that I can reach, and then ran out of steps",
        ),
    ],
)
def test_the_cause_depends_on_what_was_asked(play, drawing, mission, cause, reason):
    episode = play(drawing, mission, episodes=2)[-1]
    assert (episode.cause, episode.reason[-len(reason) :]) == (cause, reason)


@pytest.mark.parametrize("mission", ["go to the goal", "", "eat the ball"])
@pytest.mark.parametrize(
    ("drawing", "limit"),
    [
        ("###########  #.#g..#...#  #.E.@.G..*#  #.#...#...#  ###########", 10),
        ("###########  #.#b..#...#  #.E.@.K..*#  #.#...#...#  ###########", 7),
        ("###########  #.#......~#  #.E.@....*#  #.#......~#  ###########", 4),
    ],
    ids=["key", "key in a box", "open way"],
)
def test_an_agent_with_somewhere_to_go_ran_out_of_steps(play, drawing, mission, limit):
    assert {(each.cause, each.failed_at) for each in play(drawing, mission, limit)} == {
        (Cause.OUT_OF_STEPS, limit)
    }


def test_a_key_of_another_color_is_somewhere_to_go(solve):
    task = '''
        name = "other-key"
        max_steps = 16
        opened_by = { red = "blue" }
        drawing = """
          #########
          #k....#.#
          #....>D.#
          #.....#G#
          #########
        """
        [legend]
        k = "blue key"
        D = "locked red door"
    '''
    assert solve(task, 1)[1][0].cause is Cause.OUT_OF_STEPS


def test_a_dead_end_is_dated_by_the_end_of_the_search(play):
    assert all(0 < episode.failed_at < 30 for episode in play(LAVA.replace("~", "t"), "")[1:])


def test_an_ending_is_told_after_what_stopped_the_mission(play):
    (episode,) = play(LAVA, BALL, episodes=1)
    assert episode.cause is Cause.NO_WAY
    assert episode.reason.endswith("lava is in the way; then I walked into lava")


def test_a_whole_grid_shows_which_door_is_in_the_way(lcn, sen):
    level, agent = FullyObsWrapper(Level(BOTH_SIDES, BALL, 100)), Agent(lcn, sen)
    seen, _ = level.reset(seed=0)
    while agent.status != "failed":
        seen, _, _, truncated, _ = level.step(agent.act(seen))
        assert not truncated
    assert agent.reason == f"I can find no way to {BALL}, and {NO_GREEN_KEY}"


def test_each_instruction_has_its_own_blocker(lcn, sen):
    talk = Talk(lcn, sen, "###########  #p.t...#..#  #..E.@.G.r#  #..t...#..#  ###########")
    assert talk.say("go to the purple ball") == "failed"
    assert talk.agent.reason.endswith("purple ball, and I have found no key that opens the grey door")
    assert talk.say("open the green door") == "failed"
    assert talk.agent.reason == "the green door is locked, and I have found no key that opens it"


def test_a_key_just_taken_for_a_door_out_of_reach_does_not_hang_the_planner(play):
    drawing = """
        #############
        #...#@..|...#
        #...E...G...#
        #...#..k|..p#
        #|G|##G###.##
        #...#...|..y#
        #...#...K...#
        #...#..*|g..#
        #############
    """
    assert play(drawing, "go to the goal", episodes=1)[0].cause is Cause.NO_KEY


def test_an_agent_that_has_left_a_door_shut_is_not_shut_in(loop):
    played = []
    run = loop.start(level_reference("MiniGrid-GoToDoor-5x5-v0", missions=False), episodes=4)
    loop.finish(run, lambda _, batch: played.extend(batch))
    assert {episode.cause for episode in played} & {Cause.OUT_OF_STEPS, Cause.NO_WAY} == {Cause.OUT_OF_STEPS}


def test_a_door_that_the_search_has_opened_is_not_denied(play):
    (episode,) = play("#######  #@..Y.#  #...#.#  #######", "go to the open door", episodes=1)
    assert episode.reason.startswith("before my search there was no open door")
