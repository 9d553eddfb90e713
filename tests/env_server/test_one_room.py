import numpy as np
import pytest

from lcn_sen.observation import tiles
from lcn_sen.practice import PAPER_ELEMENTS, Randomization, Verdict
from lcn_sen.runtime.seeding import derive
from lcn_sen.vocabulary import PAPER_SUBGOALS, Action, Verb, encode_subgoals
from lcn_sen_env.practice import one_room, targets
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator import grid

ELEMENTS = list(PAPER_ELEMENTS)
CORNER = 7
LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, _ = Action


def drawn(count=600, **settings):
    practice = OneRoom(count, Randomization(**settings))
    practice.reset(derive(1, np.arange(count)))
    return practice


def varieties(practice):
    """How many different values each element takes."""
    episodes, counts = practice._episodes, practice.counts().astype(int)
    is_door = episodes[:, one_room.TARGET] >= tiles.PORTABLE_COUNT
    sizes = episodes[:, [one_room.WIDTH, one_room.HEIGHT]].tolist()
    poses, outside = {}, set()
    for row, (width, height) in enumerate(sizes):
        poses.setdefault((width, height), set()).add(practice.grids.pose(row))
        layout = practice.grids.layout(row).copy()
        layout[CORNER : CORNER + width, CORNER : CORNER + height] = tiles.EMPTY
        outside.add(int(((layout >= tiles.KEY) & (layout < tiles.WALL)).sum()))
    return {
        "positions": max(map(len, poses.values())),
        "distractors": len(set(counts[:, :18].sum(1) - ~is_door)),
        "doors": len(set(counts[:, 18:].sum(1) - is_door)),
        "carried": len(set(practice.grids.agents[:, grid.CARRIED])),
        "size": len(poses),
        "beyond": len(outside),
    }


@pytest.mark.parametrize("fixed", [None, *ELEMENTS])
def test_each_element_varies_unless_it_is_switched_off(fixed):
    found = varieties(drawn(**({fixed: False} if fixed else {})))
    assert [element for element in ELEMENTS if found[element] == 1] == ([fixed] if fixed else [])


def test_every_subgoal_is_drawn_and_its_target_is_in_the_room():
    practice = drawn()
    which = (practice.subgoals()[:, None] == encode_subgoals(PAPER_SUBGOALS)).all(2).argmax(1)
    assert set(which) == set(range(24))
    assert practice.counts()[np.arange(600), which].all()
    assert practice._episodes[:, one_room.WIDTH].max() == 8


CODES = {
    "#": tiles.GREY_WALL,
    ".": tiles.EMPTY,
    "k": tiles.KEY,
    "b": tiles.BOX,
    "D": tiles.CLOSED_DOOR,
    "L": tiles.LOCKED_DOOR,
    "_": tiles.OPEN_DOOR,
}
RED_KEY, RED_DOOR = 0, 18


def play(middle_row, target, actions, carried=tiles.EMPTY, strict=True):
    """The agent stands at the west end of a 3x3 room's middle row, facing east."""
    practice = OneRoom(1, strict=strict)
    rows = ["#########", "#...#...#", f"#.{middle_row}", "#...#...#", "#########"]
    practice.grids.layout(0)[CORNER : CORNER + 9, CORNER : CORNER + 5] = np.array(
        [[CODES[c] for c in row] for row in rows]
    ).T
    practice.grids.agents[0, :3] = grid.position_of(CORNER + 1, CORNER + 2, practice.grids.stride), 0, carried
    fields = [one_room.VERDICT, one_room.TARGET, one_room.WIDTH, one_room.HEIGHT, one_room.FIRST_CARRIED]
    practice._episodes[0, fields] = Verdict.PLAYING, target, 5, 5, carried
    verb = list(Verb).index(Verb.OPEN if target == RED_DOOR else Verb.PICK_UP)
    practice._episodes[0, [targets.VERB, targets.ANCHOR, targets.DIRECTION]] = (
        verb,
        targets.NONE,
        targets.NONE,
    )
    verdicts = [practice.step([action])[0] for action in actions]
    assert not any(verdicts[:-1])
    return verdicts[-1]


@pytest.mark.parametrize(
    ("row", "target", "actions", "carried", "verdict"),
    [
        ("k.#...#", RED_KEY, [PICKUP], tiles.EMPTY, Verdict.SUCCESS),
        ("bk#...#", RED_KEY, [PICKUP], tiles.EMPTY, Verdict.WRONG_OBJECT),
        ("bk#...#", RED_KEY, [TOGGLE], tiles.EMPTY, Verdict.WRONG_OBJECT),
        ("..D...#", RED_KEY, [FORWARD, FORWARD, TOGGLE], tiles.EMPTY, Verdict.WRONG_OBJECT),
        (".._k..#", RED_KEY, [FORWARD] * 3 + [PICKUP], tiles.EMPTY, Verdict.WRONG_OBJECT),
        (".._...#", RED_KEY, [FORWARD] * 4, tiles.EMPTY, Verdict.LEFT_ROOM),
        ("k.#...#", RED_KEY, [LEFT, DROP, RIGHT, PICKUP], tiles.BALL, Verdict.SUCCESS),
        ("k.#...#", RED_KEY, [LEFT, DROP, PICKUP], tiles.KEY, Verdict.WRONG_OBJECT),
        ("..D...#", RED_KEY, [FORWARD, DROP], tiles.BALL, Verdict.BAD_DROP),
        ("..D...#", RED_DOOR, [LEFT, DROP], tiles.BALL, Verdict.BAD_DROP),
        ("..D...#", RED_DOOR, [FORWARD, FORWARD, TOGGLE, FORWARD, FORWARD], tiles.EMPTY, Verdict.SUCCESS),
        (".._...#", RED_DOOR, [FORWARD] * 4, tiles.EMPTY, Verdict.SUCCESS),
        ("..L...#", RED_DOOR, [FORWARD, FORWARD, TOGGLE, FORWARD, FORWARD], tiles.KEY, Verdict.SUCCESS),
        ("..L...#", RED_DOOR, [FORWARD, FORWARD, TOGGLE], tiles.KEY + 1, Verdict.SUCCESS),
        ("k.#...#", RED_KEY, [LEFT] * one_room.MAX_STEPS, tiles.EMPTY, Verdict.TIMED_OUT),
    ],
)
def test_verdicts(row, target, actions, carried, verdict):
    assert play(row, target, actions, carried) == verdict


def test_without_strictness_a_mistake_does_not_end_the_episode():
    assert play("bk#...#", RED_KEY, [TOGGLE, FORWARD, PICKUP], strict=False) == Verdict.SUCCESS
