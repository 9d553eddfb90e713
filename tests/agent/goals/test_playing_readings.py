"""Readings made by hand are played on levels of minigrid, and judged by what happened there."""

from types import SimpleNamespace

import gymnasium
import pytest

from drawn_readings import (
    BALLS,
    BOX,
    CORRIDORS,
    DOOR,
    GAPS,
    MATCHING,
    ROOM,
    ROOMS,
    Drawn,
    go,
    open_,
    play,
    reader_of,
    related,
    take,
    thing,
)
from lcn_sen import Agent, InputError
from lcn_sen.readings import EVERY, Mention, Relation, Step
from lcn_sen.skills.abilities import UNDECLARED
from lcn_sen.vocabulary import Kind, Qualifier, Verb


@pytest.mark.parametrize("heading", range(4))
@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ([go(BALLS)], ["face r", "face 1", "face p"]),
        ([take(BALLS), Step(Verb.PUT_NEXT_TO, BALLS, thing(4, "box"))], ["r by b", "1 by b", "p by b"]),
        ([take(thing(1, "red ball", amount=2))], ["take r", "take 1"]),
        ([open_(thing(1, "door", amount=EVERY))], ["open Y", "open R"]),
        ([Step(Verb.PUT_NEXT_TO, thing(1, "grey key"), BALLS)], ["e by r", "e by 1", "e by p"]),
    ],
)
def test_several_things_are_done_one_by_one(sen, steps, wanted, heading):
    env = Drawn(ROOMS, heading)
    assert play(env, reader_of(*steps), sen)
    assert set(wanted) <= set(env.deeds)
    assert not any(interaction.startswith("close") for interaction in env.deeds)


@pytest.mark.parametrize("heading", range(4))
def test_closing_every_door_leaves_none_open(sen, heading):
    env = Drawn(ROOMS, heading)
    assert play(env, reader_of(Step(Verb.CLOSE, thing(1, "door", amount=EVERY))), sen)
    assert not any(getattr(piece, "is_open", False) for piece in env.letters)


@pytest.mark.parametrize(
    "target",
    [
        thing(1, "ball", amount=3),
        thing(1, "blue ball", amount=EVERY),
        related(1, "ball", Relation.NEAR, thing(2, "blue box")),
        related(1, "ball", Relation.BEHIND, thing(2, "yellow door")),
    ],
)
def test_what_is_not_there_is_never_reported_done(sen, target):
    assert not play(Drawn(ROOM, 0), reader_of(go(target)), sen)


@pytest.mark.parametrize("heading", range(4))
def test_what_is_to_be_avoided_is_left_alone(sen, heading):
    env = Drawn("#########  #p@.Y..r#  #...#...#  #...#...#  #...R...#  #########", heading)
    avoided = thing(2, "purple"), thing(3, "yellow door")
    assert play(env, reader_of(take(thing(1, "ball")), avoided=avoided), sen)
    assert [interaction for interaction in env.deeds if not interaction.startswith("face")] == [
        "open R",
        "take r",
    ]


def test_a_step_that_names_a_thing_overrules_its_avoidance(sen):
    steps = open_(thing(1, "red door")), take(thing(2, "purple ball"))
    env = Drawn(ROOMS, 2)
    assert play(env, reader_of(*steps, avoided=(thing(3, "door", is_other=True),)), sen)
    assert "open Y" not in env.deeds


def test_to_go_to_a_thing_is_no_leave_to_touch_it(sen):
    env, door = Drawn("#########  #.@.Y..r#  #...#...#  #...R...#  #########", 0), thing(1, "yellow door")
    assert play(env, reader_of(go(door), take(thing(2, "ball")), avoided=(door,)), sen)
    assert "open Y" not in env.deeds


def test_the_key_that_unlocked_a_door_is_not_the_other_key(sen):
    env = Drawn("#########  #.@g#...#  #...G..e#  #########", 0)
    assert play(env, reader_of(open_(DOOR), take(thing(2, "key", is_other=True))), sen)
    assert env.carrying.color == "grey"


@pytest.mark.parametrize(("drawing", "is_goal"), [("#@.r.*#", True), ("#@.o.*#", False)])
def test_a_green_thing_is_the_goal_square_only_if_nothing_else_is_green(sen, drawing, is_goal):
    env = Drawn(f"#######  {drawing}  #.....#  #######", 0)
    assert play(env, reader_of(go(thing(1, "green"))), sen)
    assert (tuple(env.agent_pos) == (5, 1)) is is_goal


@pytest.mark.parametrize(
    "target", [thing(1, "red ball", is_other=True), related(1, "", Relation.SAME_COLOR, thing(2, "ball"))]
)
def test_the_other_of_two_twins_is_the_one_that_is_not_at_hand(sen, target):
    env = Drawn("#########  #r@.Y...#  #...#.1.#  #########", 0)
    assert play(env, reader_of(take(target)), sen)
    assert env.letters[env.carrying] == "1"


def test_it_arrives_with_what_it_was_to_bring(sen):
    env = Drawn("###########  #p@.g#....#  #....G...y#  #....#....#  ###########", 0)
    assert play(env, reader_of(take(thing(1, "ball")), go(BOX)), sen)
    assert env.carrying.type == "ball"


def test_a_goal_square_waits_its_turn(sen):
    env = Drawn("#######  #@.*.r#  #.....#  #######", 0)
    assert play(env, reader_of(take(thing(1, "ball")), go(thing(2, "goal"))), sen)
    assert "take r" in env.deeds


def place(verb, kind, side=None):
    return Step(verb, Mention(9, kind, qualifier=side))


@pytest.mark.parametrize(
    ("drawing", "heading", "steps", "end"),
    [
        (ROOM, 3, [place(Verb.WALK, Kind.FLOOR, Qualifier.LEFT)], (4, 4)),
        (ROOM, 3, [place(Verb.WALK, Kind.FLOOR), place(Verb.WALK, Kind.FLOOR, Qualifier.RIGHT)], (8, 1)),
        ("#######  #@..~.#  #######", 2, [place(Verb.WALK, Kind.FLOOR, Qualifier.BEHIND)], (3, 1)),
        (CORRIDORS, 3, [place(Verb.FOLLOW, Kind.CORRIDOR, Qualifier.LEFT)], (3, 5)),
        (CORRIDORS, 2, [place(Verb.FOLLOW, Kind.CORRIDOR, Qualifier.BEHIND)], (5, 5)),
        (CORRIDORS, 0, [place(Verb.FOLLOW, Kind.CORRIDOR)], (5, 5)),
        ("########  #@.#####  #......#  #..###.#  ########", 3, [place(Verb.FOLLOW, Kind.CORRIDOR)], (6, 3)),
        (GAPS, 3, [place(Verb.PASS, Kind.GAP, Qualifier.LEFT)], (2, 2)),
        (GAPS, 3, [place(Verb.PASS, Kind.GAP, Qualifier.RIGHT)], (8, 3)),
        (ROOMS, 0, [Step(Verb.PASS, thing(1, "red door"))] * 2, (7, 2)),
        (GAPS, 2, [place(Verb.PASS, Kind.GAP)], (2, 2)),
    ],
)
def test_a_side_is_as_the_agent_stands_when_the_step_begins(sen, drawing, heading, steps, end):
    env = Drawn(drawing, heading)
    assert play(env, reader_of(*steps), sen)
    assert tuple(env.agent_pos) == end


@pytest.mark.parametrize(("side", "cell"), [(Qualifier.LEFT, (2, 1)), (Qualifier.BEHIND, (1, 2))])
def test_a_thing_is_dropped_on_the_side_named(sen, side, cell):
    env, ball = Drawn("#####  #...#  #.@r#  #...#  #####", 0), thing(1, "ball")
    assert play(
        env, reader_of(take(ball), Step(Verb.DROP, ball, Mention(2, Kind.FLOOR, qualifier=side))), sen
    )
    assert env.grid.get(*cell).type == "ball"


@pytest.mark.parametrize("size", ["S7", "S9", "S11", "S13", "S13Random", "S17Random"])
def test_the_memory_levels_reward(sen, size):
    env = gymnasium.make(f"MiniGrid-Memory{size}-v0")
    for seed in range(70_000, 70_008):
        agent, (seen, _), has_ended = Agent(reader_of(MATCHING), sen), env.reset(seed=seed), False
        while not has_ended:
            seen, reward, *endings, _ = env.step(agent.act(seen))
            has_ended = any(endings)
        assert reward > 0


@pytest.mark.parametrize(
    "step",
    [
        Step(Verb.UNPACK, BOX),
        take(related(1, "key", Relation.INSIDE, BOX)),
        place(Verb.PASS, Kind.GAP),
        take(DOOR),
    ],
)
def test_a_step_beyond_the_weights_is_refused(sen, step):
    older = SimpleNamespace(abilities=UNDECLARED, act=sen.act)
    with pytest.raises(InputError, match="mission: these weights are not trained to"):
        play(Drawn(ROOM, 0), reader_of(step), older)
