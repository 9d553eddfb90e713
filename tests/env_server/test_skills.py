import numpy as np
import pytest

from lcn_sen.observation import tiles
from lcn_sen.practice import Randomization, Verdict
from lcn_sen.runtime.seeding import derive
from lcn_sen.skills.abilities import ALL, Abilities
from lcn_sen.vocabulary import OBJECT_KINDS, Action, Qualifier, Verb, contents_from_counts, decode_subgoal
from lcn_sen_env.practice import disturbances, judging, targets
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.practice.one_room_levels import MAX_SIZE
from lcn_sen_env.simulator import grid

CODES = {"#": tiles.GREY_WALL, ".": tiles.EMPTY, "k": tiles.KEY, "b": tiles.BOX, "_": tiles.OPEN_DOOR}
CODES |= {"~": tiles.LAVA, "G": tiles.GOAL}
ACTIONS = dict(zip("<>^pdt", Action, strict=False))
KEY, BALL, BOX, DOOR, NONE = 0, 6, 12, 18, targets.NONE
EAST, SOUTH, NORTH = 0, 1, 3


def test_every_verb_and_qualifier_is_drawn_about_things_that_are_there():
    practice = OneRoom(2000, skills="all")
    practice.reset(derive(1, np.arange(2000)))
    subgoals = [decode_subgoal(tuple(row)) for row in practice.subgoals().tolist()]
    assert {subgoal.verb for subgoal in subgoals} == set(Verb)
    assert {subgoal.target.qualifier for subgoal in subgoals if subgoal.target} == {None, *Qualifier}
    for subgoal, counts in zip(subgoals, practice.counts(), strict=True):
        ALL.check(subgoal)
        last = subgoal.second or subgoal.target
        if subgoal.verb not in (Verb.LOOK_AROUND, Verb.PUT_DOWN) and last.kind in OBJECT_KINDS:
            assert last._replace(qualifier=None) in contents_from_counts(counts)


def test_rooms_ask_for_nothing_beyond_the_abilities_given():
    few = Abilities(ALL.verbs[:3], ALL.kinds[:4], ALL.qualifiers[:1])
    practice = OneRoom(1000, skills=few)
    practice.reset(derive(1, np.arange(1000)))
    subgoals = {decode_subgoal(tuple(row)) for row in practice.subgoals().tolist()}
    assert {subgoal.verb for subgoal in subgoals} == set(few.verbs)
    for subgoal in subgoals:
        few.check(subgoal)


@pytest.mark.parametrize("element", [None, "terrain", "motion", "view", "strays"])
def test_each_new_element_is_drawn_unless_it_is_switched_off(element):
    practice = OneRoom(1000, Randomization(**{element: False} if element else {}), skills="all")
    practice.reset(derive(1, np.arange(1000)))
    needs_none = practice.subgoals()[:, 0] != 1 + list(Verb).index(Verb.FOLLOW)
    drawn = {
        "terrain": (practice.grids.cells[needs_none] == tiles.LAVA).any(),
        "motion": practice._episodes[:, disturbances.MOVER_COUNT].any(),
        "view": (practice.grids.agents[:, grid.SIGHT] < tiles.VIEW).any(),
        "strays": practice._episodes[:, disturbances.NOISE_PERCENT].any(),
    }
    assert [name for name, is_drawn in drawn.items() if not is_drawn] == [element] * bool(element)


def play(floor, subgoal, actions, carried):
    """The agent stands at the west end of a 3x3 room's middle row, facing east."""
    practice = OneRoom(1)
    stride = practice.grids.stride
    top = left = MAX_SIZE - 1
    rows = [f"#{row}".ljust(6, "#") for row in ("", *floor.split(), "")]
    practice.grids.layout(0)[left : left + 6, top : top + 5] = np.array(
        [[CODES[c] for c in row] for row in rows]
    ).T
    start = grid.position_of(left + 1, top + 2, stride)
    practice.grids.agents[0, [grid.POSITION, grid.HEADING, grid.CARRIED]] = start, 0, carried
    episode = practice._episodes[0]
    episode[: targets.PLACE] = list(Verb).index(subgoal[0]), *subgoal[1:], start
    episode[[judging.VERDICT, judging.WIDTH, judging.HEIGHT, judging.FIRST_CARRIED]] = 0, 5, 5, carried
    episode[[judging.SHUNS_SQUARES, judging.IS_FRUGAL]] = True
    episode[targets.PLACE] = start + 1 - stride
    verdicts = [practice.step([ACTIONS[action]])[0] for action in actions]
    assert not any(verdicts[:-1])
    return verdicts[-1]


@pytest.mark.parametrize(
    ("floor", "subgoal", "actions", "carried", "verdict"),
    [
        ("... ..k ...", (Verb.GO_TO, KEY, NONE, NONE), "^", tiles.EMPTY, Verdict.SUCCESS),
        ("k.. ... k..", (Verb.GO_TO, KEY, NONE, SOUTH), "<>>", tiles.EMPTY, Verdict.SUCCESS),
        ("k.. ... k..", (Verb.PICK_UP, KEY, NONE, NORTH), ">p", tiles.EMPTY, Verdict.WRONG_OBJECT),
        ("... ..b ...", (Verb.PUT_NEXT_TO, BALL, BOX, NONE), "d", tiles.BALL, Verdict.SUCCESS),
        ("..b ... ...", (Verb.PUT_NEXT_TO, BALL, BOX, NONE), "d", tiles.BALL, Verdict.BAD_DROP),
        ("... ..._ ...", (Verb.PUT_DOWN, BALL, NONE, NONE), "<d", tiles.BALL, Verdict.SUCCESS),
        ("... ..._ ...", (Verb.PUT_DOWN, BALL, NONE, NONE), "^d", tiles.BALL, Verdict.BAD_DROP),
        ("... ..b_ ...", (Verb.MOVE_ASIDE, BOX, NONE, NONE), "^p<d", tiles.EMPTY, Verdict.SUCCESS),
        ("... .b. ...", (Verb.MOVE_ASIDE, BOX, NONE, NONE), "pd", tiles.EMPTY, Verdict.BAD_DROP),
        ("... ..._ ...", (Verb.CLOSE, DOOR, NONE, NONE), "^^t", tiles.EMPTY, Verdict.SUCCESS),
        ("... ... ...", (Verb.LOOK_AROUND, NONE, NONE, NONE), "<<<", tiles.EMPTY, Verdict.SUCCESS),
        ("... .~k ...", (Verb.GO_TO, KEY, NONE, NONE), "^", tiles.EMPTY, Verdict.UNSAFE_STEP),
        ("... .Gk ...", (Verb.GO_TO, KEY, NONE, NONE), "^", tiles.EMPTY, Verdict.UNSAFE_STEP),
        ("... .#k ...", (Verb.GO_TO, KEY, NONE, NONE), "^", tiles.EMPTY, Verdict.WASTED_ACTION),
        (".k. ... ..k", (Verb.PICK_UP, KEY, NONE, targets.NEAREST), "^<p", tiles.EMPTY, Verdict.SUCCESS),
        (
            ".k. ... ..k",
            (Verb.PICK_UP, KEY, NONE, targets.NEAREST),
            "^^>p",
            tiles.EMPTY,
            Verdict.WRONG_OBJECT,
        ),
        ("... .b. ...", (Verb.UNPACK, BOX, NONE, NONE), "t", tiles.EMPTY, Verdict.SUCCESS),
        ("... .b. ...", (Verb.PICK_UP, BOX, NONE, NONE), "t", tiles.EMPTY, Verdict.WRONG_OBJECT),
        ("... ...._ ...", (Verb.PASS, targets.GAP, NONE, EAST), "^^^^", tiles.EMPTY, Verdict.SUCCESS),
        ("... ...._ ...", (Verb.PASS, targets.GAP, NONE, NORTH), "^^^^", tiles.EMPTY, Verdict.LEFT_ROOM),
        ("##. ... ###", (Verb.FOLLOW, targets.CORRIDOR, NONE, EAST), "^^<^", tiles.EMPTY, Verdict.SUCCESS),
        ("#.# ... ###", (Verb.FOLLOW, targets.CORRIDOR, NONE, EAST), "^", tiles.EMPTY, Verdict.SUCCESS),
        ("### ... ###", (Verb.FOLLOW, targets.CORRIDOR, NONE, EAST), "^<<^", tiles.EMPTY, Verdict.WRONG_WAY),
        ("... ..~ ...", (Verb.WALK, targets.FLOOR, NONE, EAST), "^", tiles.EMPTY, Verdict.SUCCESS),
        ("... ... ...", (Verb.WALK, targets.FLOOR, NONE, SOUTH), "^", tiles.EMPTY, Verdict.WRONG_WAY),
        ("... ... ...", (Verb.DROP, BALL, targets.FLOOR, SOUTH), ">d", tiles.BALL, Verdict.SUCCESS),
        ("... ... ...", (Verb.DROP, BALL, targets.FLOOR, SOUTH), "d", tiles.BALL, Verdict.BAD_DROP),
    ],
)
def test_verdicts(floor, subgoal, actions, carried, verdict):
    assert play(floor, subgoal, actions, carried) == verdict
