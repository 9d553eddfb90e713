"""What a search finds in an episode's sentences, and which words it marks."""

import pytest

from lcn_sen.language.search_terms import clauses_of, match_in
from lcn_sen.language.words import words_of
from lcn_sen.records import MissionGoal
from samples import a_run, an_episode

LOCKED_ROOM = "get the red key from the blue room, unlock the red door and go to the goal"


def marked(text, mission, tried="look around", **fields):
    """The sentence that matched, with brackets around its parts."""
    if not (match := match_in(an_episode(a_run(), 1, 0, tried, mission=mission, **fields), text)):
        return None
    sentence, parts = match
    for start, end in reversed(parts):
        sentence = f"{sentence[:start]}[{sentence[start:end]}]{sentence[end:]}"
    return sentence


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Take red keys!", "[get the red key] from the blue room"),
        ("blue room", "get the red key from the [blue room]"),
        ("key from the blue room", "get the red [key from the blue room]"),
        ("open the box", "[unpack] the grey [box] behind you"),
        ("unpack boxes", "go to a door and [open a box]"),
        ("opened gray crates", "[unpack the grey box]"),
        ("open door", "[unlock] the red [door]"),
        ("picking up a ball", "you must [fetch a ball]"),
        ("pick the key up, please", "[pick up a key]"),
        ("pick up something red", "[grab the red] ball"),
        ("step on the goal", "[go to] the green [goal]"),
        ("go to the green square", "avoid the lava and [get to the green] goal [square]"),
        ("drop the key", "[put down] the red [key]"),
        ("place ball beside key", "[put] the red [ball next to] the blue [key]"),
        ("next to the key", "put the ball [close to the key]"),
        ("blue key", "put the red ball next to the [blue key]"),
        ("take the ball", "[take] the key and the [ball]"),
        ("red key", "take the [red], green and blue [keys]"),
        ("blue key", "take the red [key] and the [blue] one"),
        ("red key", "take the [key] that is [red] and a ball"),
        ("key, red", "take the [red key]"),
        ("take the boxes", "[pick up] all of the [boxes]"),
        ("blue key red ball", "put the [red ball] next to the [blue key]"),
        ("red coin blue gem", "the [blue gem], then the [red coin]"),
        ("collect orange berries", "[pick up the orange berry]"),
        ("zombie", "walk into the [zombies]"),
        ("water plant", "[water the plant] by the tree"),
        ("chest", "toggle the pink [chest]"),
        ("the open door", "go to the [open door]"),
        ("closed door", "go to the [closed door]"),
        ("grey", "open the [GRAY] door"),
        ("open", "go to a key after you [open] a door"),
        ("left", "open the door on your [left]"),
        ("then", "open a door, [then] go to a key"),
        ("object", "pick up an [object]"),
        ("gold coin", "step on the red [gold]_[coin]"),
        ("clé rouge", "\U0001f511 Straße: prends la [cle\u0301 rouge]"),
    ],
)
def test_what_was_meant_is_found_and_marked(text, expected):
    sentence = expected.replace("[", "").replace("]", "")
    assert marked(text, sentence) == expected
    # The index is asked for these words, so they must not rule the sentence out.
    assert all(forms & set(words_of(sentence)) for one in clauses_of(text) for forms in one.spellings())


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("blue key", LOCKED_ROOM),
        ("red room", LOCKED_ROOM),
        ("red goal", LOCKED_ROOM),
        ("go to the door", LOCKED_ROOM),
        ("take the goal", "use the key to open the door and then get to the goal"),
        ("open the box", "open the door and go to the box"),
        ("open the box", "open the door next to the box"),
        ("open the box", "open the door and kick the box"),
        ("open the box", "open the door, the box is behind it"),
        ("open the box", "open the door but do not open the box"),
        ("open the box", "go to the open door and the box"),
        ("open the door", "go to the open door"),
        ("close the door", "stay close to the door"),
        ("unpack", "open the door"),
        ("unlock the door", "open the door"),
        ("take the ball", "take the key between the box and the ball"),
        ("take the key", "take the ball using the key"),
        ("put the key", "put the ball next to the key"),
        ("ball next to key", "put the key next to the ball"),
        ("put ball next to key", "put the ball next to a box and put a box next to the key"),
        ("key on your left", "pick up the key and open the door on your left"),
        ("orange key", "put the orange coin next to the key"),
        ("pink coin", "put the orange coin next to the pink gem"),
        ("red key", "go to the key, red door and ball"),
        ("water the tree", "water the plant by the tree"),
        ("box", "toggle the pink chest"),
        ("red key and blue ball", "pick up the red key"),
        ("?", "why?"),
    ],
)
def test_nothing_else_is_found(text, sentence):
    assert marked(text, sentence) is None


def test_a_mission_is_found_by_what_lcn_made_of_it():
    goals = (MissionGoal("go to a box", 3), MissionGoal("unpack that box", None))
    assert marked("open the box", "find a crate and open it", goals=goals) == "[unpack] that [box]"
    assert marked("take the box", "get the box opened", goals=goals) is None
    assert marked("open the box", "walk over and open the box", goals=goals) == "walk over and [open the box]"


def test_several_things_may_be_in_several_sentences_but_one_is_preferred():
    assert marked("door, red key", "open a door", "take a red key") == "open a [door]; take a [red key]"
    assert marked("door, red key", "open a door", "put a red key by a door") == "put a [red key] by a [door]"
