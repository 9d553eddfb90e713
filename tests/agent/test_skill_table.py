import pytest

from lcn_sen import Color, InputError, Kind, Qualifier, Sen, Subgoal, Target, Verb
from lcn_sen.api.v1 import common_pb2 as pb
from lcn_sen.rpc.wire.subgoals import read_abilities, write_abilities
from lcn_sen.skills import SKILLS
from lcn_sen.skills.abilities import ALL, PAPER
from lcn_sen.vocabulary import AgentVerb

KEY, DOOR = Target.parse("red key"), Target.parse("red door")
LEFT_KEY, GOAL = KEY._replace(qualifier=Qualifier.LEFT), Target(Kind.GOAL, Color.GREEN)


def test_every_verb_has_a_skill():
    assert list(SKILLS) == [*AgentVerb, *Verb]


@pytest.mark.parametrize("enum", [Verb, Kind, Color, Qualifier])
def test_the_contract_names_every_code(enum):
    prefix = enum.__name__.upper()
    named = [(f"{prefix}_{member.name}", code) for code, member in enumerate(enum, 1)]
    named += [(f"VERB_{verb.name}", code) for code, verb in enumerate(AgentVerb, 101) if enum is Verb]
    assert getattr(pb, enum.__name__).items()[1:] == named


def test_the_paper_s_weights_know_two_verbs_and_no_qualifiers():
    assert Sen.pretrained("paper").abilities == (("pick up", "open"), ("key", "ball", "box", "door"), ())


@pytest.mark.parametrize(
    ("abilities", "subgoal", "message"),
    [
        (PAPER, Subgoal(Verb.PICK_UP, LEFT_KEY), "nothing else"),
        (ALL._replace(verbs=PAPER.verbs), Subgoal(Verb.CLOSE, DOOR), "do not know 'close'"),
        (ALL._replace(kinds=PAPER.kinds), Subgoal(Verb.GO_TO, GOAL), "do not know 'goal'"),
        (ALL._replace(qualifiers=()), Subgoal(Verb.PUT_NEXT_TO, KEY, LEFT_KEY), "qualifiers are none"),
        (ALL, Subgoal(Verb.CLOSE, KEY), "not trained to close the red key$"),
        (ALL, Subgoal(Verb.CLOSE), "not trained to close$"),
        (ALL, Subgoal(Verb.LOOK_AROUND, KEY), "not trained"),
        (ALL, Subgoal(Verb.GO_TO, KEY, DOOR), "not trained"),
        (ALL, Subgoal(Verb.PUT_NEXT_TO, KEY, GOAL), "not trained"),
        (ALL, Subgoal(Verb.PUT_DOWN, LEFT_KEY), "leave out the qualifier"),
    ],
)
def test_a_subgoal_outside_the_abilities_is_refused_with_the_cause(abilities, subgoal, message):
    with pytest.raises(InputError, match=message):
        abilities.check(subgoal)


def test_the_verbs_that_only_a_newer_server_has_are_skipped():
    newer = pb.Models.Model(abilities=write_abilities(PAPER))
    newer.abilities.verbs.append(99)
    assert read_abilities(newer) == PAPER
