from contextlib import suppress
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcn_sen import InputError
from lcn_sen.goals.clauses import MAX_CLAUSES, MAX_MISSION_CHARACTERS, split_mission, splitting
from lcn_sen.words import plain, tokenize, words_of


def stages(text):
    return " > ".join(" & ".join(stage) for stage in split_mission(text))


def test_every_shape_of_babyai_mission_comes_apart_word_for_word():
    random = Random(0)
    colors = ["", "red ", "grey "]
    places = ["", " on your left", " on your right", " in front of you", " behind you"]

    def thing():
        parts = (["a ", "the "], colors, ["key", "ball", "box", "door", "object"], places)
        return "".join(map(random.choice, parts))

    def clause():
        verb = random.choice(["go to", "pick up", "open", "put"])
        return f"{verb} {thing()}" + (f" next to {thing()}" if verb == "put" else "")

    for sizes in list(product((1, 2), repeat=2)) * 500:
        first, second = (tuple(clause() for _ in range(size)) for size in sizes)
        if random.random() < 0.1:
            second = first
        one, other = " and ".join(first), " and ".join(second)
        assert split_mission(one) == [first]
        assert split_mission(f"{one}, then {other}") == [first, second]
        assert split_mission(f"{one} after you {other}") == [second, first]


@pytest.mark.parametrize(
    "text",
    [
        "find the key and pick it up",
        "go ahead and open the door",
        "find and open the red door",
        "go to the ball and grab it",
        "open the door and go through it",
        "the red key, pick it up",
        "the goal is to open the door",
        "open a door, it doesnt matter which",
        "open the door when you can",
        "open the door and dance",
        "dance",
        "pick it up",
        "put the key next to the ball and the box",
        "close the door behind you",
    ],
)
def test_a_single_request_stays_whole(text):
    assert split_mission(text) == [(text,)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Open the door before you get the key.", "open the door > get the key"),
        ("Before you open the door, get the key.", "get the key > open the door"),
        ("After you get the key, open the door.", "get the key > open the door"),
        ("after you put a key next to a box open the door", "put a key next to a box > open the door"),
        ("Once you've picked up the key, open the door.", "pick up the key > open the door"),
        ("Open the door after picking up the key.", "pick up the key > open the door"),
        ("Open the door, but first get the key.", "get the key > open the door"),
        ("Go to a box. Open the door. Before that, get a key.", "go to a box > get a key > open the door"),
        ("Get the key. After you get the key, open the door.", "get the key > open the door"),
        ("get a key, open a door, and go to a box", "get a key > open a door > go to a box"),
        ("1. Get a key\n2) Open a door\r\nStep 3: look around", "get a key > open a door > look around"),
        ("Tasks:\n- get a key\n* open a door\n\u2022 go to a box", "get a key > open a door > go to a box"),
        ("pick up\nthe red\nkey\nput the ball\tdown", "pick up the red key > put the ball down"),
        ("Get the key.\nOpen the door", "get the key > open the door"),
        ("open the red door then the blue door", "open the red door > open the blue door"),
        ("put a key and a ball next to a box", "put a key next to a box & put a ball next to a box"),
        ("use the key to open the door and then get to the goal", "open the door > get to the goal"),
        (
            "get the red key from the blue room, unlock the red door and go to the goal",
            "get the red key > unlock the red door & go to the goal",
        ),
        ("a. get a key\nb. open a door\niii. go to a box", "get a key > open a door > go to a box"),
        ("Step 1 - get a key\nStep 2 - open a door", "get a key > open a door"),
        ("Go to a box, but only after you open a door.", "open a door > go to a box"),
        ("Open the door, but get the key first.", "get the key > open the door"),
        ("Open and close the red door.", "open the red door > close the red door"),
        ("Pick up the key, the red one.", "pick up the red key"),
        ("Hello! Here are a few things to do. Thank you very much.", ""),
        ("", ""),
    ],
)
def test_clauses_come_in_the_order_of_doing(text, expected):
    assert stages(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("get a red key and put it next to the box", "get a red key > put the red key next to the box"),
        ("Get the key on your left. Drop it.", "get the key on your left > drop the key"),
        ("Go to the left door. Open it.", "go to the left door > open the left door"),
        ("Get a key. Open a door. Drop it.", "get a key > open a door > drop the key"),
        ("Open a door. Get a key. Close it.", "open a door > get a key > close the door"),
        ("Go to a box. Put a key next to it.", "go to a box > put a key next to the box"),
        ("There is a blue ball behind you. Pick it up.", "pick the blue ball behind you up"),
        ("get the key and use it to open the door", "get the key > open the door"),
        ("Get a key. Go to a box. Drop it.", "get a key > go to a box > drop the key"),
        ("Get a key. Go to a box. Put it by it.", "get a key > go to a box > put the key by the box"),
        ("Get a key. Find a box and put it by a ball.", "get a key > find a box > put the box by a ball"),
        ("Use the red key to open a door. Drop it.", "open a door > drop the red key"),
        ("Drop the key. Then go to it.", "drop the key > go to the key"),
        ("Go through a red door and shut it behind you", "go through a red door > shut the red door"),
        (
            "Get a red ball. Drop the ball. Get the blue one.",
            "get a red ball > drop the red ball > get the blue ball",
        ),
        ("Get a key. Find a ball and pick it up.", "get a key > find a ball and pick it up"),
    ],
)
def test_it_is_the_last_thing_that_suits_the_verb(text, expected):
    assert stages(text) == expected


def test_a_long_paragraph():
    paragraph = """Hi there! First, look around. Then pick up the red key. Next, open the red door.
    After that, put it down. Walk over to the green box and move it out of the way. Now close the door.
    When you're done, grab a ball; set it beside the grey box. Finally, get to the goal. Good luck!"""
    assert [clause for (clause,) in split_mission(paragraph)] == [
        "look around",
        "pick up the red key",
        "open the red door",
        "put the red key down",
        "walk over to the green box",
        "move the green box out of the way",
        "close the red door",
        "grab a ball",
        "set the ball beside the grey box",
        "get to the goal",
    ]


def test_the_limits():
    assert len(split_mission("open a door. " * MAX_CLAUSES)) == MAX_CLAUSES
    with pytest.raises(InputError, match="100 clauses"):
        split_mission("open a door. " * (MAX_CLAUSES + 1))
    with pytest.raises(InputError, match="10,000 characters"):
        split_mission(" " * (MAX_MISSION_CHARACTERS + 1))


@pytest.mark.parametrize("filler", ["\n", "\r\n", ",", ":", "it, ", "up\nx ", "\u0f73", "\u0301\u0316"])
def test_filler_is_read_in_linear_time(filler, monkeypatch):
    """At this length, anything quadratic would not end within many minutes."""
    monkeypatch.setattr(splitting, "MAX_MISSION_CHARACTERS", 10**6)
    with suppress(InputError):
        assert split_mission("go to the red ball " + filler * (200_000 // len(filler)) + " x")


@pytest.mark.parametrize("text", ["see " + "x " * 150 + "a key, " + "key, " * 1900, "see key. " * 1000])
def test_clauses_that_only_describe_are_limited_too(text):
    with pytest.raises(InputError, match="100 clauses"):
        split_mission(text)


def test_a_long_clause_is_not_copied_into_those_after_it():
    text = "x " * 2500 + "get a key, " + "ball, " * 90
    assert len(stages(text)) < 2 * len(text)


@given(st.text(st.characters(categories=["L", "Zs"]), max_size=12))
def test_the_quick_way_to_split_a_sentence_gives_nltk_s_words(text):
    assert list(words_of(text)) == [word.replace("gray", "grey") for word in tokenize(plain(text))]
