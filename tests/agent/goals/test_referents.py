"""Which things a mission means, judged by what the agent does in the level."""

import pytest

from drawn_readings import (
    BOX,
    DOOR,
    KEY,
    LOCKED_DOOR,
    MATCHING,
    ROOM,
    ROOMS,
    TWO_LOCKS,
    Drawn,
    go,
    open_,
    play,
    reader_of,
    related,
    take,
    thing,
)
from lcn_sen.readings import EVERY, Relation, State, Step
from lcn_sen.vocabulary import Qualifier, Verb

CASES = {
    # The drawing, the steps, what must happen in order and end the episode, and what must not happen.
    "in order": (
        ROOM,
        [take(thing(1, "purple ball")), go(thing(2, "yellow door"))],
        "take p, face Y",
        "open Y",
    ),
    "unlock": (ROOM, [open_(DOOR, unlocks=True)], "open G", "open Y"),
    "unlock what is only shut": (
        "#######  #@..#.#  #...Y.#  #######",
        [open_(DOOR, unlocks=True)],
        "open Y",
        "close Y",
    ),
    "unlock and open": (ROOM, [open_(DOOR, unlocks=True), open_(DOOR)], "open G", "close G"),
    "go to it and unlock it": (ROOM, [go(DOOR), open_(DOOR, unlocks=True)], "face G, open G", "open Y"),
    "locked": (ROOM, [go(LOCKED_DOOR)], "face G", "take g"),
    "once locked": (
        ROOM,
        [open_(LOCKED_DOOR), Step(Verb.PASS, LOCKED_DOOR), Step(Verb.CLOSE, LOCKED_DOOR)],
        "open G, close G",
        "open Y",
    ),
    "unlocked": (ROOM, [open_(thing(1, "door", state=State.UNLOCKED))], "open Y", "open G"),
    "open": (ROOMS, [Step(Verb.CLOSE, thing(1, "door", state=State.OPEN))], "close B", "open Y, open R"),
    "a door to close": (ROOMS, [Step(Verb.CLOSE, DOOR)], "close B", "open Y, open R"),
    "still closed": (
        ROOMS,
        [open_(thing(2, "red door")), go(thing(1, "door", state=State.CLOSED))],
        "face Y",
        "",
    ),
    "all that is held": (
        ROOM,
        [take(KEY), Step(Verb.PUT_DOWN, thing(5, state=State.HELD, amount=EVERY))],
        "drop .",
        "",
    ),
    "to what is held": (ROOM, [take(BOX), go(BOX)], "take y, drop y", ""),
    "each with its own": (
        TWO_LOCKS,
        [
            take(thing(2, "key", amount=2)),
            open_(related(1, "door", Relation.FITS, thing(2, "key", amount=2))),
        ],
        "take ., open ., take ., open .",
        "open Y",
    ),
    "held": (ROOM, [take(KEY), Step(Verb.PUT_DOWN, thing(5, state=State.HELD))], "drop .", "take p"),
    "nearest": (ROOM, [take(thing(1, "key", qualifier=Qualifier.NEAREST))], "take e", "take g"),
    "nearest by then": (
        ROOM,
        [go(thing(2, "purple ball")), take(thing(1, "key", qualifier=Qualifier.NEAREST))],
        "take g",
        "take e",
    ),
    "nearest on foot": (
        "#######  #r#@..#  #.###.#  #.....#  ####.p#  #######",
        [take(thing(1, "ball", qualifier=Qualifier.NEAREST))],
        "take p",
        "take r",
    ),
    "farthest": (ROOMS, [take(related(1, "ball", Relation.FAR, thing(2, "red key")))], "take p", "take 1"),
    "farthest from the agent": (
        "#########  #p.@#...#  #...Y..r#  #########",
        [go(related(1, "ball", Relation.FAR))],
        "face r",
        "",
    ),
    "beside": (ROOM, [take(related(1, "ball", Relation.NEAR, BOX))], "take r", "take p"),
    "near a door": (
        ROOM,
        [take(related(1, "key", Relation.NEAR, thing(2, "yellow door")))],
        "take e",
        "take g",
    ),
    "nested": (
        ROOM,
        [take(related(1, "key", Relation.NEAR, related(2, "ball", Relation.NEAR, thing(3, "green key"))))],
        "take g",
        "take e",
    ),
    "the related thing is kept": (
        "#######  #3...y#  #.@..r#  #p....#  #######",
        [go(related(1, "red ball", Relation.NEAR, BOX)), go(thing(2, "purple ball")), take(BOX)],
        "take y",
        "take 3",
    ),
    "its key": (ROOM, [take(related(2, "key", Relation.FITS, DOOR))], "take g", "take e"),
    "its door": (
        TWO_LOCKS,
        [go(thing(2, "grey key")), go(related(1, "door", Relation.FITS, KEY))],
        "face E",
        "",
    ),
    "a key for later": (ROOM, [take(KEY), open_(DOOR, unlocks=True)], "take g, open G", "take e"),
    "a door for the key": (TWO_LOCKS, [take(thing(2, "grey key")), open_(DOOR)], "open E", "open Y, open G"),
    "behind": (
        ROOMS,
        [take(related(1, "red ball", Relation.BEHIND, thing(2, "red door")))],
        "take 1",
        "open Y",
    ),
    "behind it": (
        ROOMS,
        [Step(Verb.PASS, thing(1, "yellow door")), take(related(2, "ball", Relation.BEHIND, DOOR))],
        "take r",
        "open R",
    ),
    "in another room": (
        "#########  #r..#...#  #.@.Y..1#  #########",
        [take(related(2, "ball", Relation.BEHIND, DOOR))],
        "take 1",
        "take r",
    ),
    "inside": (ROOMS, [take(related(1, "key", Relation.INSIDE, thing(2, "box")))], "take contents", "take k"),
    "unpack": (ROOM, [Step(Verb.UNPACK, BOX)], "unpack y", ""),
    "same color": (ROOM, [take(related(2, "key", Relation.SAME_COLOR, LOCKED_DOOR))], "take g", "take e"),
    "same kind": (ROOM, [take(related(1, "", Relation.SAME_KIND, thing(2, "red ball")))], "take p", "take r"),
    "matches by color": (ROOM, [go(related(1, "door", Relation.MATCHES, BOX))], "face Y", "open Y"),
    "matches that one": (
        ROOMS,
        [
            go(related(1, "ball", Relation.NEAR, thing(3, "red key"))),
            take(related(2, "", Relation.MATCHES, thing(1))),
        ],
        "face r, take 1",
        "take r",
    ),
    "matches in the next room": (
        "###########  #y..#.p...#  #.@.R...3.#  #...#.r..e#  ###########",
        [MATCHING],
        "face 3",
        "",
    ),
    "matches what a closet shows": (
        "###########  #r..#.p...#  #...R..@1.#  #...#.y..e#  ###########",
        [MATCHING],
        "open R, face 1",
        "",
    ),
    "matches beside twins": (
        "#############  #g..#####y.3#  #.@.........#  #...#####2.p#  #############",
        [take(MATCHING.target)],
        "take 2",
        "take g, take y, take 3",
    ),
    "matching door": (
        "###########  ######.####  #r..##R####  #.@.....Y.#  #...#######  ###########",
        [open_(related(1, "door", Relation.MATCHES))],
        "open R",
        "open Y",
    ),
    "exception": (ROOM, [take(thing(1, "ball", exceptions=(thing(2, "purple"),)))], "take r", "take p"),
    "exception by its neighbor": (
        ROOM,
        [take(thing(1, "ball", exceptions=(related(2, "", Relation.NEAR, BOX),)))],
        "take p",
        "take r",
    ),
    "the other": (
        ROOM,
        [go(thing(1, "purple ball")), go(thing(2, "ball", is_other=True))],
        "face p, face r",
        "",
    ),
    "or": (
        ROOM,
        [
            open_(thing(1, "red door")),
            open_(thing(2, "yellow door"), is_alternative=True),
            Step(Verb.CLOSE, DOOR),
        ],
        "open Y, close Y",
        "open G",
    ),
}


def in_order(wanted, interactions):
    remaining = iter(interactions)
    return all(
        any(interaction.startswith(beginning.rstrip(".")) for interaction in remaining)
        for beginning in wanted
    )


@pytest.mark.parametrize("name", CASES)
def test_the_things_meant_are_the_things_used(sen, name):
    drawing, steps, wanted, unwanted = CASES[name]
    for heading in range(4):
        env = Drawn(drawing, heading)
        assert play(env, reader_of(*steps), sen, heading)
        assert in_order(wanted.split(", "), env.deeds)
        assert in_order(wanted.split(", ")[-1:], env.deeds[-1:])
        assert set(unwanted.split(", ")).isdisjoint(env.deeds)
