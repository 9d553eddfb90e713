"""The shipped networks, told about a level's own types, rooms and earlier actions."""

from functools import partial

import numpy as np
import pytest

from lcn_sen import Agent, InputError
from lcn_sen.limits import MAX_TILES
from lcn_sen.vocabulary import Action, Lexicon
from own_tiles import Talk

YARD = """
    ###########
    #c..t....z#
    #.....P...#
    #.l..@...c#
    #...O..d..#
    #c......T.#
    #x..y..r..#
    ###########
"""
HOUSE = """
    #################
    #...#...#...#...#
    #.@.Y...R...B.t.#
    #k.o#...#...#...#
    #################
"""
TWINS = "#########  #.r...1.#  #.......#  #l..@..m#  #.......#  #########"


@pytest.fixture
def talk(lcn, sen):
    return partial(Talk, lcn, sen)


@pytest.mark.parametrize("heading", range(4))
@pytest.mark.parametrize(
    ("text", "deeds"),
    [
        ("collect all the coins", ["step c"] * 3),
        ("collect coins until none is left", ["step c"] * 3),
        ("collect two coins", ["step c"] * 2),
        ("press the blue lever", ["toggle l"]),
        ("toggle the lever three times", ["toggle l"] * 3),
        ("step on the pink pressure plate", ["step P"]),
        ("stand on the plate", ["step P"]),
        ("go to the red tile, then to the blue tile", ["step x", "step z"]),
        ("push the boulder", ["bump O"]),
        ("push the box", ["bump y"]),
        ("inspect the tree", []),
        ("if you see 3 coins, toggle the lever, otherwise push the boulder", ["toggle l"]),
        ("if you see 4 coins, toggle the lever, otherwise push the boulder", ["bump O"]),
        ("open the lever", ["toggle l"]),
        ("toggle the yellow box to see what is inside", ["unpack y"]),
        ("pick up the dark teal gem", ["take d"]),
        ("put the gem on the table", ["take d", "d on T"]),
        ("chop the tree", ["toggle t", "bump t"]),
        ("if you saw a red ball, toggle the lever, otherwise push the boulder", ["toggle l"]),
        ("if you saw a purple key, toggle the lever, otherwise push the boulder", ["bump O"]),
        (
            "Thought: I could push the boulder later, but the gem comes first. Action: pick up the gem",
            ["take d"],
        ),
        ("<think>maybe the box, or the lever</think> step on the red tile", ["step x"]),
    ],
)
def test_it_does_what_was_asked_and_nothing_else(talk, text, deeds, heading):
    played = talk(YARD, heading)
    assert played.say(text) == "finished"
    assert played.did("step", "bump", "toggle", "take", "unpack", "on") == deeds


@pytest.mark.parametrize("heading", range(4))
def test_compass_sides_come_from_the_direction(talk, heading):
    played = talk(YARD, heading)
    assert played.say("stand south of the tree") == "finished"
    assert played.cell == (4, 2)
    assert played.say("put the ball east of the tree") == "finished"
    assert played.cell_of("r") == (5, 1)
    assert played.say("push the boulder east") == "finished"
    assert played.cell_of("O") == (5, 4)


def test_without_a_direction_it_says_that_it_has_no_compass(talk):
    played = talk(YARD)
    played.agent.reset()
    played.agent.observe(played.seen | {"direction": None}, mission="")
    assert played.say("stand south of the tree") == "failed"
    assert "cannot tell where south is" in played.agent.reason


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("pick up the tree", "cannot lift the green tree"),
        ("collect the pressure plate", "cannot lift the pink pressure plate"),
        ("step on the table", "cannot step on the grey table"),
        ("put the ball on the tree", "cannot put anything on the green tree"),
        ("push the tree east", "tried to push the green tree, and nothing changed"),
        ("open the table", "tried to open the grey table, and nothing changed"),
        ("pick up the small coin", "cannot tell which is meant by 'small'"),
        ("drop the gem you're holding", "I am holding no gem"),
        ("go to the sand", "there is no sand"),
        ("go back to the previous room", "no previous room"),
        ("go to the next room", "no next room"),
        ("pick up the ball I dropped", "no ball that I dropped"),
    ],
)
def test_what_cannot_be_done_fails_with_the_reason(talk, text, reason):
    played = talk(YARD.replace("y", "."))
    assert played.say(text) == "failed"
    assert reason in played.agent.reason


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("go to the lava", "'lava'"),
        ("use factory", "'factory'"),
        ("go to the красный ball", "'красный'"),
        ("不要 pick up the red ball", "'不要'"),
        ("go to the 🟡 ball", "'🟡'"),
        ("pick up the ball 🚫", "'🚫'"),
        ("move forward fifty steps", "'fifty'"),
        ("pick up everything", "'everything'"),
        ("go to the door at (3,4)", "'3'"),
        ("eat the box", "'eat'"),
        ("move forward -2 steps", "'-2'"),
        ("pick up the gem with your teeth", "'teeth'"),
        ("go to the tree in 2 moves", "'moves'"),
        ("mop the red tile", "'mop'"),
        ("go north 3 steps and drop the ball", "'go'"),
    ],
)
def test_a_refusal_quotes_the_words_at_fault(talk, text, fault):
    with pytest.raises(InputError, match=fault):
        talk(YARD).say(text)


@pytest.mark.parametrize("ground", "sf")
def test_it_finds_out_what_can_be_crossed(talk, ground):
    played = talk("#########  #@.ts..*#  #..ts...#  #..ss...#  #########".replace("s", ground))
    played.say("go to the goal")
    assert played.cell == (7, 1)


def test_it_goes_round_what_it_has_not_tried_and_what_is_forbidden(talk):
    for text, tiles in [("go to the ball", "s"), ("go to the ball without stepping on the red tiles", "x")]:
        played = talk("#########  #@.ss..r#  #..ss...#  #..ss...#  #.......#  #########".replace("s", tiles))
        assert (played.say(text), played.did("step")) == ("finished", [])


def test_it_lifts_an_unknown_thing_out_of_the_only_way(talk):
    played = talk("#########  #...#...#  #@..d..r#  #...#...#  #########")
    assert played.say("pick up the ball") == "finished"
    assert played.did("take") == ["take d", "take r"]


def test_hedges_are_walls_to_it_once_it_has_tried_one(talk):
    played = talk("HHHHHHHHH  H@.H..HrH  H..H..H.H  H.......H  HHHHHHHHH")
    assert played.say("pick up the ball") == "finished"
    assert played.say("pick up the key") == "failed"
    assert len(played.did("bump")) <= 1


def test_evidence_overrules_minigrid_s_ways(talk):
    played = talk("#######  #a...a#  #..@..#  #.a...#  #######")
    assert played.say("collect all the red balls") == "finished"
    assert played.did("step") == ["step a"] * 3


def test_keys_of_new_colors_are_told_apart(talk):
    played = talk("###########  #...#.#...#  #.@.J.I.r.#  #i.j#.#...#  ###########")
    assert played.say("pick up the ball") == "finished"
    assert played.did("open") == ["open J", "open I"]
    assert played.did("take")[0] == "take j"


@pytest.mark.parametrize(
    ("door", "tool", "status"),
    [
        ("I", "pink key", "finished"),
        ("I", "dark teal key", "failed"),
        ("I", "ball", "failed"),
        ("G", "green key", "finished"),
        ("G", "pink key", "failed"),
        ("G", "ball", "failed"),
    ],
)
def test_a_door_is_unlocked_with_what_was_named_or_not_at_all(talk, door, tool, status):
    played = talk(f"#######  #g.r#.#  #.@.{door}.#  #i.j#.#  #######")
    assert played.say(f"unlock the door with the {tool}") == status
    assert bool(played.did("open")) is (status == "finished")
    assert status == "finished" or f"with the {tool}" in played.agent.reason


def test_a_type_without_a_name_has_a_label_that_it_answers_to(talk):
    played = talk("######  #@..?#  #....#  ######")
    assert "I see a color 9 type 77 (3 ahead)." in played.agent.describe()
    assert played.say("toggle the color 9 type 77 (3 ahead)") == "finished"
    assert played.did("toggle") == ["toggle ?"]


def test_a_state_is_told_and_picks_out_its_thing(talk):
    played = talk(TWINS)
    played.say("toggle the eastern lever")
    assert "a blue lever in state 1 (1 ahead)" in played.agent.describe()
    assert played.say("go to the western lever", "toggle the lever in state 1") == "finished"
    assert played.did("toggle") == ["toggle m"] * 2


@pytest.mark.parametrize(("place", "letter"), [("2 ahead, 2 left", "r"), ("2 ahead, 2 right", "1")])
def test_a_position_picks_out_one_twin(talk, place, letter):
    played = talk(TWINS, heading=3)
    assert f"a red ball ({place})" in played.agent.describe()
    assert played.say(f"pick up the red ball ({place})") == "finished"
    assert played.did("take") == [f"take {letter}"]


@pytest.mark.parametrize("drawing", [YARD, HOUSE])
def test_every_command_that_it_offers_is_finished(talk, drawing):
    commands = talk(drawing).agent.commands()
    assert len(commands) > 5
    assert {text: talk(drawing).say(text) for text in commands} == dict.fromkeys(commands, "finished")


def test_the_next_room_is_a_new_one_while_there_is_one(talk):
    played, rooms = talk(HOUSE), []
    for text in [*["go to the next room"] * 4, "go back to the previous room", "return to the first room"]:
        assert played.say(text) == "finished"
        rooms.append(played.cell[0] // 4)
    assert rooms == [1, 2, 3, 2, 3, 0]


def test_rooms_that_gaps_join_are_entered_in_turn(talk):
    played, rooms = talk(HOUSE.replace("Y", ".").replace("R", ".").replace("B", ".")), []
    for text in [*["go to the next room"] * 3, "go back to the first room"]:
        assert played.say(text) == "finished"
        rooms.append(played.cell[0] // 4)
    assert rooms == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("text", "room", "is_held"),
    [
        ("take the red key to the next room", 1, True),
        ("bring the red key through the yellow door", 1, True),
        ("put the red key in the next room", 1, False),
        ("carry the key to the room with the tree", 3, True),
    ],
)
def test_a_thing_arrives_where_it_is_sent(talk, text, room, is_held):
    played = talk(HOUSE)
    assert played.say(text) == "finished"
    assert bool(played.level.carrying) is is_held
    assert (played.cell if is_held else played.cell_of("k"))[0] // 4 == room


def test_all_things_are_carried_to_one_room(talk):
    played = talk("#############  #...#.r.#...#  #...Y.@.R...#  #...#.1.#...#  #############")
    assert played.say("carry all the balls to the next room") == "finished"
    assert played.cell_of("r")[0] // 4 == played.cell_of("1")[0] // 4 != 1


def test_this_room_limits_the_things(talk):
    played = talk("#########  #c.c#...#  #.@.Y.c.#  #...#.r.#  #########")
    assert played.say("collect all the coins in this room") == "finished"
    assert (played.did("step", "open"), played.say("pick up the ball in this room")) == (
        ["step c"] * 2,
        "failed",
    )


def test_a_name_may_end_in_one_of_minigrid_s_nouns(lcn):
    (reading,) = lcn.read(
        ["grab the golden key and go to the trap door"], Lexicon(("golden key", "trap door"))
    )
    assert reading.sentences() == ["pick up a golden key", "go to a trap door"]


def test_exploring_makes_progress_and_then_says_that_nothing_is_left(talk):
    played, seen = talk(HOUSE), []
    while played.say("explore") == "finished" and len(seen) < 9:
        seen.append(played.agent.describe())
    assert played.agent.reason == "there is nothing left to explore within my reach"
    assert 3 <= len(set(seen)) == len(seen) <= 4
    played = talk(HOUSE)
    assert played.say("explore the other rooms") == "finished"
    assert "nothing is left to explore" in played.agent.reason
    assert "tree" in played.agent.describe()


def test_it_knows_its_earlier_actions(talk):
    played = talk(TWINS)
    played.say("pick up the western ball", "drop it", "go to the eastern lever")
    assert played.say("pick up the ball I dropped") == "finished"
    assert played.level.letters[played.level.carrying] == "r"
    played = talk("#########  #.#...#.#  #.Y.@.R.#  #.#...#.#  #########")
    assert played.say("open the red door", "close it", "open a door you haven't opened yet") == "finished"
    assert played.did("open") == ["open R", "open Y"]


@pytest.mark.parametrize(
    ("text", "actions"),
    [
        ("turn left", [Action.LEFT]),
        ("turn around", [Action.RIGHT] * 2),
        ("move forward twice", [Action.FORWARD] * 2),
        ("turn right, then take 1 step forward", [Action.RIGHT, Action.FORWARD]),
    ],
)
def test_an_action_by_name_is_that_action(talk, text, actions):
    played = talk(TWINS)
    assert (played.say(text), played.actions) == ("finished", actions)


def test_a_step_forward_fails_at_a_wall_and_is_not_taken_into_lava(talk):
    played = talk("#####  #@.~#  #####")
    assert (played.say("move forward 2 steps"), played.actions) == ("failed", [Action.FORWARD])
    played = talk("####  #@.#  ####")
    assert (played.say("move forward 2 steps"), played.actions) == ("failed", [Action.FORWARD] * 2)


def test_an_episode_may_show_944_kinds_of_tile_of_its_own(lcn, sen):
    agent, count = Agent(lcn, sen), 0

    def show(many):
        nonlocal count
        image = np.full((7, 7, 3), (1, 0, 0), np.uint8)
        image[:, :4] = np.array(
            [(11 + (count + n % many) // 8, (count + n % many) % 8, 0) for n in range(28)]
        ).reshape(7, 4, 3)
        count += many
        agent.observe(image, Action.DONE)

    while count < MAX_TILES - 80:
        show(16)
    assert "type 128" in agent.describe()
    with pytest.raises(InputError, match="at most 944 kinds of tile"):
        show(1)


@pytest.mark.parametrize("name", ["power up", "add on", "button b", "lever 2"])
def test_a_name_that_ends_in_no_noun_is_read_like_any_other(lcn, name):
    texts = [f"step on the green {name}", f"put the grey ball next to the yellow {name}"]
    assert [reading.sentences() for reading in lcn.read(texts, Lexicon((name,)))] == [[it] for it in texts]
