import sys
from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import regexp_tokenize

from lcn_sen.language.words import plain, words_of
from lcn_sen.lcn.grammar.missions import with_words, write_mission
from lcn_sen.lcn.grammar.noise import garbled
from lcn_sen.lcn.reader import reader
from lcn_sen.lcn.reader.spelling import Spelling
from lcn_sen.lcn.tokens import tokens_of
from lcn_sen.limits import MAX_CLAUSES, MAX_MISSION
from lcn_sen.skills.abilities import ALL
from lcn_sen_experiments.scores.babyai_missions import is_right, measure_babyai_missions, missions

# Each line is a mission, "=", and its sentences.
KINDS = {
    "hasty": """
        pick up the yelow kye = pick up the yellow key
        opne blue dorr = open the blue door
        get red key open red door with key = pick up the red key; unlock the red door with the red key
        find blue ball grab it go to grey box = go to the blue ball; pick up the blue ball; go to the grey box
        go to red door open = go to the red door; open the red door
        um could you just grab the redball thx = pick up the red ball
        key then door then goal = pick up a key; open a door; go to the goal
        turn left, get the key and turn around = turn left; pick up a key; turn right; turn right
        Pick up the key, the red one. = pick up the red key
        take key go left open door walk to green point = pick up a key; open a door; go to the green goal
        fetch key/open door/go to goal = pick up a key; open a door; go to the goal
        snag the crimson sphere = pick up the red ball
    """,
    "order": """
        take the red ball and walk to the blue door = pick up the red ball; go to the blue door
        Open the door before you get the key. = open a door; pick up a key
        Before you open the door, get the key. = pick up a key; open a door
        Once you've picked up the key, open the door. = pick up a key; open a door
        Open the door after picking up the key. = pick up a key; open a door
        Open the door, but first get the key. = pick up a key; open a door
        Open the door, but get the key first. = pick up a key; open a door
        Go to a box, but only after you open a door. = open a door; go to a box
        Go to a box. Open the door. Before that, get a key. = go to a box; pick up a key; open a door
        Get the key. After you get the key, open the door. = pick up a key; open a door
        open the red door after the blue one = open the blue door; open the red door
        open the red door then the blue door = open the red door; open the blue door
        Open and close the red door. = open the red door; close the red door
        put a key and a ball next to a box = put a key next to a box; put a ball next to that box
    """,
    "lists": r"""
        1. Get a key\n2) Open a door\nStep 3: look around = pick up a key; open a door; look around
        Tasks:\n- get a key\n* open a door\n• go to a box = pick up a key; open a door; go to a box
        a. get a key\nb. open a door\niii. go to a box = pick up a key; open a door; go to a box
        pick up\nthe red\nkey\nopen a door = pick up the red key; open a door
    """,
    "means": """
        open the door with the blue key = pick up the blue key; unlock a door with the blue key
        get the key and use it to open the door = pick up a key; unlock a door
        grab the red key so you can unlock the red door = pick up the red key; unlock the red door
        take the key to the door and open it = pick up a key; go to a door; open that door
        go to the door with the key in hand = pick up a key; go to a door
        next to the grey box, put the red ball = put the red ball next to the grey box
        open the red door or the blue one = open the red door, or open the blue door
        go to the box or open the door = go to a box, or open a door
    """,
    "references": """
        get a red key and put it next to the box = pick up the red key; put the red key next to a box
        Get a key. Open a door. Drop it. = pick up a key; open a door; put down that key
        Open a door. Get a key. Close it. = open a door; pick up a key; close that door
        Go to a box. Put a key next to it. = go to a box; put a key next to that box
        Get a key. Go to a box. Drop it. = pick up a key; go to a box; put that key next to that box
        There is a blue ball behind you. Pick it up. = pick up the blue ball behind you
        Go through a red door and shut it behind you = pass through the red door; close the red door
        go to a box or the red key, get the red key = go to a box, or go to the red key; pick up the red key
        go to a ball, then get any ball except that one = go to a ball; pick up the other ball
        go to the blue key, then to the other one = go to the blue key; go to the other key
        open the door, walk through and enter the next room = open a door; pass through that door
        go through a door and come back through it = pass through a door; pass through that door
    """,
    "traits": """
        go to the door that is locked = go to a locked door
        grab the key beside the red box = pick up the key nearest to the red box
        head to the closest ball = go to the ball nearest to you
        pick up the key that opens the blue door = pick up the key for the blue door
        get any key except the grey one = pick up a key but not the grey key
        visit all the boxes = go to every box
        open both doors = open two doors
        take the ball behind the red door = pick up the ball behind the red door
        grab the red door's key = pick up the key for the red door
        fetch the ball's twin = pick up the object that matches a ball
        go to the same thing in the other room = go to the object that matches one elsewhere
        get the ball of the same color as the box = pick up the ball of the same color as a box
    """,
    "places": """
        stand in front of the red door = go to the red door
        go to the red door in front of you = go to the red door in front of you
        get the key and step next to the box = pick up a key; go to a box
        walk up to the ball = go to a ball
        get over to the red door = go to the red door
        go through the door to the goal = pass through a door; go to the goal
        unlock the door that leads to the green square = unlock a door
        get close to the blue box = go to the blue box
    """,
    "verbs": """
        open the yellow box = unpack the yellow box
        go through the gap on your left = pass through the gap on your left
        follow the corridor on your right = follow the corridor on your right
        walk forward until you hit a wall = walk across the floor in front of you
        drop the key on the floor behind you = drop a key on the floor behind you
        go to the red ball but don't pick it up = go to the red ball; leave the red ball alone
        get the ball but don't touch the red key = pick up a ball; leave the red key alone
    """,
    "minigrid": """
        avoid the lava and get to the green goal square = go to the green goal
        find the opening and get to the green goal square = go to the green goal
        traverse the rooms to get to the goal = go to the goal
        use the key to open the door and then get to the goal = pick up a key; unlock a door; go to the goal
        go to the matching object at the end of the hallway = go to the object that matches one elsewhere
        you must fetch a purple key = pick up the purple key
        put the red box near the grey key = put the red box next to the grey key
    """,
}


def read(lcn, mission):
    (reading,) = lcn.read([mission])
    return reading


@pytest.mark.parametrize("kind", KINDS)
def test_what_people_write_is_read(lcn, kind):
    wanted = dict(line.strip().split(" = ") for line in KINDS[kind].strip().splitlines())
    readings = lcn.read([mission.replace("\\n", "\n") for mission in wanted])
    assert (
        dict(
            zip(
                wanted,
                ("; ".join(reading.sentences()) or reading.refusal for reading in readings),
                strict=True,
            )
        )
        == wanted
    )


@pytest.mark.parametrize(
    "mission",
    [
        "is the blue door open?",
        "where did you put the key",
        "how do i open the door",
        "don't pick up the red ball",
        "dont use the key on the door",
        "do not get the key and open the door",
        "keep away from the grey box",
        "there is a key and a door",
        "I opened the red door",
        "Hello! Here are a few things to do. Thank you very much.",
    ],
)
def test_questions_prohibitions_and_chatter_start_no_step(lcn, mission):
    reading = read(lcn, mission)
    assert (reading.steps, bool(reading.refusal)) == ((), True)


@pytest.mark.parametrize(
    ("mission", "words"),
    [
        ("get the key, then pick up the banana", "'banana' in"),
        ("pick up the orange ball", "'orange' in"),
        ("open the second door", "'second' in"),
        ("pick up the red key and throw it", "'throw' in"),
        ("put the ball to the left of the box", "'left' in"),
        ("open the door, then head north", "'head' in"),
        ("pick up the red door", "cannot pick up the red door"),
        ("pick it up", "what 'pick' in 'pick it up' is about"),
        ("pick up all the balls or the key", "one is several things"),
        ("pick up the ball next to each box", "cannot tell a thing by every box"),
        ("open the red door but don't go through it, then get the ball", "'go' in"),
        ("\ufdfa" * 9000, "too long"),
        ("?!", "no words"),
        ("", "no words"),
    ],
    ids=lambda text: text[:30],
)
def test_a_refusal_names_the_words_at_fault(lcn, mission, words):
    assert words in read(lcn, mission).refusal


def test_a_reading_that_is_unsure_is_refused(lcn, monkeypatch):
    network = lcn.model.network
    monkeypatch.setattr(network, "config", network.config.model_copy(update={"sure": 1.0}))
    reading = reader.MissionReader(network).read(["gte teh gren bal"])[0]
    assert reading.refusal.startswith("I am not sure how to read '")
    assert (reading.steps, reading.confidence < 1) == ((), True)


def test_how_a_mission_was_typed_or_saved_makes_no_difference(lcn):
    forms = [
        "GET THE GRAY KEY. Open a door",
        "\ufeffget  the \u201cgrey\u201d key!!\r\nopen\ta\u00a0do\u200bor\n",
    ]
    assert {reading.steps for reading in lcn.read(forms)} == {
        read(lcn, "get the grey key. open a door").steps
    }


def test_a_long_paragraph(lcn):
    paragraph = """Hi there! First, look around. Then pick up the red key. Next, open the red door.
    After that, put it down. Walk over to the green box and move it out of the way. Now close the door.
    When you're done, grab a ball; set it beside the grey box. Finally, get to the goal. Good luck!"""
    assert read(lcn, paragraph).sentences() == [
        "look around",
        "pick up the red key",
        "open the red door",
        "put down the red key",
        "go to the green box",
        "move aside the green box",
        "close the red door",
        "pick up a ball",
        "put that ball next to the grey box",
        "go to the goal",
    ]


def test_babyais_missions_are_read_as_their_trees(lcn):
    assert measure_babyai_missions(lcn, 400, first_seed=70_000)["misses"] == []


def test_another_missions_reading_does_not_pass_for_a_tree(lcn):
    drawn = [mission for mission in missions(40, 70_000) if " after you " in mission.text]
    changed = [mission.text.replace(" after you ", ", then ") for mission in drawn]
    assert drawn
    assert not any(map(is_right, lcn.read(changed), drawn))


def test_the_limits(lcn):
    assert len(read(lcn, "open a door. " * MAX_CLAUSES).steps) == MAX_CLAUSES
    assert "100 clauses" in read(lcn, "open a door. " * (MAX_CLAUSES + 1)).refusal
    assert "10,000 characters" in read(lcn, " " * (MAX_MISSION + 1)).refusal


@pytest.mark.parametrize("filler", ["\n", ",", "a", "-a", "it, ", "the key ", "\u0f73", "\u0301\u0316"])
def test_filler_is_read_in_linear_time(lcn, filler, monkeypatch):
    """At this length, anything quadratic would not end within many minutes."""
    monkeypatch.setattr(reader, "MAX_MISSION", 10**6)
    reading = read(lcn, "go to the red ball " + filler * (100_000 // len(filler)) + " x")
    assert bool(reading.steps) != bool(reading.refusal)


WORDS = ["go", "to", "the", "it", "key", "red", "door", "next", "put", "not", "and", "one", "other", "for"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=30))
def test_any_text_gets_steps_or_a_refusal(lcn, words):
    reading = read(lcn, " ".join(words))
    assert bool(reading.sentences()) != bool(reading.refusal)
    assert 0 <= reading.confidence <= 1


def test_the_grammar_writes_what_the_tokenizer_reads():
    rng = Random(0)
    for _ in range(2000):
        words = garbled(write_mission(rng, with_words(ALL)).words, rng, (), 0)
        texts = [word.text for word in words]
        assert tokens_of(" ".join(texts)) == ["grey" if text == "gray" else text for text in texts]
        assert all(other in words for word in words for other in word.links.values() if other)


def test_words_are_nltk_s_whatever_the_characters():
    """The paper splits sentences with nltk."""
    for first in range(0, 0x32000, 0x1000):
        text = "Gray " + "a".join(map(chr, range(first, first + 0x1000)))
        assert words_of(text) == ("grey", *regexp_tokenize(plain(text), r"[^\W_]+")[1:])


def test_new_words_do_not_fill_the_memory():
    spelling, words = Spelling(["key"], 6000), (f"{number:024}" for number in range(30_000))
    before = sys.getallocatedblocks()
    spelling.bags(list(islice(words, 10_000)))
    first = sys.getallocatedblocks() - before
    spelling.bags(list(words))
    assert sys.getallocatedblocks() - before < 1.5 * first
