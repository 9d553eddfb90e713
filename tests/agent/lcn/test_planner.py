from pathlib import Path

import pytest

from lcn_sen import Color, InputError, Kind, Lcn, Target, Verb
from lcn_sen.lcn.evaluation import evaluate_lcn
from lcn_sen.paper.lcn.phrasings import Phrasebook
from lcn_sen.skills import SKILLS
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import (
    EVERYTHING,
    PLACE_KINDS,
    Subgoal,
    contents_of,
)
from lcn_sen_env.practice.one_room import OneRoom

ROOM = contents_of(
    map(Target.parse, ["red door", "blue door", "red key", "grey key", "red ball", "green box"])
)


@pytest.fixture(scope="module")
def released():
    return Lcn.load(
        Path(__file__).parents[2] / "compatibility" / "released" / "1" / "shipped" / "lcn.safetensors"
    )


def ground(lcn, sentence, room=ROOM):
    ((shares, refusal),) = lcn.ground([sentence], [room])
    return {str(goal.target): share for goal, share in shares.items()}, refusal


@pytest.mark.parametrize("held_out", [False, True])
def test_the_shipped_default_lcn_meets_its_targets(lcn, sen, held_out):
    score = evaluate_lcn(lcn, sen, OneRoom, 4000, seed=70, held_out=held_out)
    assert score.exact >= 0.999
    assert score.vague_mass >= 0.99
    assert score.vague_even >= 0.99
    assert score.absent_refused >= 0.999
    assert score.unsupported_refused >= 0.97
    assert score.executed >= 0.995


def test_the_shipped_paper_lcn_has_learned(sen):
    assert evaluate_lcn(Lcn.pretrained("paper"), sen, OneRoom, 1000, seed=70, held_out=False).exact >= 0.98


def test_held_out_phrasings_are_not_trained_on():
    def shapes(held_out):
        phrasebook = Phrasebook(0, held_out=held_out)
        return {phrasebook._shape("open", ["the {c} {k}", "a {c} {k}"]) for _ in range(20_000)}

    assert shapes(True)
    assert not shapes(True) & shapes(False)


def test_it_understands_all_that_it_says_even_in_a_room_that_holds_everything(lcn):
    def named(kinds):
        places = [Target(kind, Color.GREY, side) for kind in kinds if kind in PLACE_KINDS for side in SIDES]
        things = [thing for thing in lcn.abilities.things if thing.kind in kinds]
        return places + [
            thing._replace(qualifier=qualifier)
            for thing in things
            for qualifier in (None, *lcn.abilities.qualifiers)
        ]

    goals = [
        Subgoal(verb, target, anchor)
        for verb in Verb
        for target in named(SKILLS[verb].targets) or [None]
        for anchor in named(SKILLS[verb].anchors) or [None]
    ]
    answers = lcn.ground(lcn.describe(goals), [EVERYTHING] * len(goals))
    assert [goal for goal, (shares, _) in zip(goals, answers, strict=True) if shares != {goal: 1.0}] == []


def test_the_paper_lcn_refuses_the_other_verbs():
    assert "the action 'close'" in ground(Lcn.pretrained("paper"), "close the red door")[1]


@pytest.mark.parametrize(
    "sentence",
    [
        "PICK UP THE GREY KEY",
        "  pick-up   the gray key!! ",
        "Pick up the \u201cgrey\u201d key.",
        "pick\u00a0up the gr\u200bey\tkey\r\n",
    ],
)
def test_case_punctuation_spacing_and_gray_make_no_difference(lcn, sentence):
    assert ground(lcn, sentence) == ground(lcn, "pick up the grey key") == ({"grey key": 1.0}, "")


@pytest.mark.parametrize(
    ("sentence", "meant"),
    [
        ("open a door", ["red door", "blue door"]),
        ("pick up a red object", ["red key", "red ball"]),
        ("open something red", ["red door"]),
        ("Could you grab one of the keys for me?", ["red key", "grey key"]),
        ("I\u2019d like you to fetch the green box, please", ["green box"]),
        ("open a door, it doesn't matter which", ["red door", "blue door"]),
        ("All right, open the red door", ["red door"]),
        ("open the rde door", ["red door"]),
        ("pick up a key that is not red", ["grey key"]),
        ("open any door except the blue one", ["red door"]),
        ("pick up the ball next to the box", ["red ball"]),
        ("open the green box", ["green box"]),
        ("take the grey key to the red door", ["grey key"]),
        ("pick up anything", ["red key", "grey key", "red ball", "green box"]),
    ],
)
def test_what_fits_gets_equal_shares(lcn, sentence, meant):
    assert ground(lcn, sentence)[0] == pytest.approx(dict.fromkeys(meant, 1 / len(meant)), abs=0.01)


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("pick up the purple key", "there is no purple key in this room"),
        ("pick up something yellow", "there is no yellow object to pick up in this room"),
        ("pick up the banana", "do not know the word 'banana'"),
        ("open the rde door", "did you mean 'red'"),
        ("pick up 2 keys", "do not know the word '2'"),
        ("don\u2019t open the red door", "negation"),
        ("pick up a key that is not red", "negation"),
        ("open any door except the blue one", "negation"),
        ("open the nearest door", "where an object is"),
        ("put the red key next to the purple box", "there is no purple box in this room"),
        ("take the red key next to the green box", "where an object is"),
        ("pick up the key next to the box", "where an object is"),
        ("lock the red door", "the action 'lock'"),
        ("pick up the red key and open the red door", "more than one"),
        ("pick up a red object and a key", "more than one"),
        ("open the locked door", "apart by 'locked'"),
        ("open the unlocked door", "apart by"),
        ("open the door that is open", "apart by"),
        ("pick up the nearby ball", "apart by 'nearby'"),
        ("open the second door", "where an object is"),
        ("open the door by the red one", "where an object is"),
        ("pick up the red key and throw it", "the action 'throw'"),
        ("walk past the red ball", "cannot represent that request"),
        ("open the green box", "cannot represent that request"),
        ("pick up the red door", "cannot represent that request"),
        ("is the red door open?", "cannot represent that request"),
        ("pick up all the keys", "cannot represent that request"),
        ("?!", "no words"),
        ("open " * 41, "too long"),
    ],
)
def test_screening_says_why_it_refuses(released, sentence, reason):
    shares, refusal = ground(released, sentence)
    assert not shares
    assert reason in refusal


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("pick up the purple key", "there is no purple key in this room"),
        ("pick up something yellow", "there is no yellow object to pick up in this room"),
        ("put the red key next to the purple box", "there is no purple box in this room"),
        ("put the green box next to a box", "only one green box"),
        ("pick up the banana", "'banana'"),
        ("don\u2019t open the red door", "asks for nothing"),
        ("is the red door open?", "asks for nothing"),
        ("open the nearest door", "do not show which is the door nearest to you"),
        ("open the locked door", "do not show which is a locked door"),
        ("pick up the key next to the box", "do not show which"),
        ("pick up all the keys", "do not show which"),
        ("lock the red door", "cannot carry out 'lock'"),
        ("pick up the red key and open the red door", "more than one"),
        ("open the red door or the blue door", "more than one"),
        ("pick up the red door", "cannot pick up the red door"),
        ("follow the corridor", "on which side"),
        ("?!", "no words"),
        ("open " * 41, "too long"),
    ],
)
def test_a_refusal_says_why(lcn, sentence, reason):
    shares, refusal = ground(lcn, sentence)
    assert not shares
    assert reason in refusal


def test_one_bad_sentence_does_not_spoil_its_batch(lcn):
    answers = lcn.ground(["", "open the blue door", "open the green door"], [ROOM] * 3)
    assert [bool(answer.probabilities) for answer in answers] == [False, True, False]


def test_a_room_lists_no_gap(lcn):
    with pytest.raises(InputError, match="a gap is none"):
        lcn.ground(["open a door"], [(Target(Kind.GAP, Color.GREY),)])
