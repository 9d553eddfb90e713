"""Readings on the wire, and the parts in which missions travel."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcn_sen import Color, Kind, Qualifier, Verb
from lcn_sen.api.v1 import common_pb2
from lcn_sen.api.v1 import lcn_pb2 as pb
from lcn_sen.limits import MAX_MISSION
from lcn_sen.readings import EVERY, Condition, Mention, Reading, Relation, State, Step
from lcn_sen.rpc.mission_parts import READ_AT_ONCE, parts_of
from lcn_sen.rpc.wire.readings import read_reading, write_reading
from lcn_sen.rpc.wire.subgoals import VERBS
from lcn_sen.vocabulary import ROOM, AgentVerb, Compass


def few(strategy):
    return st.lists(strategy, max_size=3).map(tuple)


def mentions(levels=3):
    inner = {}
    if levels > 1:
        inner = {"related": st.none() | mentions(levels - 1), "exceptions": few(mentions(levels - 1))}
    traits = {"qualifier": Qualifier, "state": State, "relation": Relation, "compass": Compass}
    traits |= {"kind": [*Kind, ROOM, Kind("gold coin")], "color": [*Color, Color("orange")]}
    return st.builds(
        Mention,
        number=st.integers(-1, 1000),
        amount=st.integers(EVERY, 1000),
        is_other=st.booleans(),
        offset=st.none() | st.tuples(st.integers(-9, 9), st.integers(-9, 9)),
        state_number=st.none() | st.integers(0, 255),
        trait=st.text(max_size=9),
        **{name: st.none() | st.sampled_from(members) for name, members in traits.items()},
        **{"related": st.none(), "exceptions": st.just(())} | inner,
    )


THINGS = st.none() | mentions()
SIDES, CONDITIONS = (
    st.none() | st.sampled_from(Compass),
    st.none() | st.builds(Condition, mentions(1), st.booleans()),
)
STEPS = st.builds(
    Step,
    st.sampled_from([*Verb, *AgentVerb]),
    THINGS,
    THINGS,
    st.booleans(),
    st.booleans(),
    SIDES,
    CONDITIONS,
)


@given(st.builds(Reading, few(STEPS), few(mentions()), st.floats(0, 1), st.text()))
def test_a_reading_travels_whole_with_its_sentences(reading):
    message = pb.Reading.FromString(write_reading(reading).SerializeToString())
    assert (read_reading(message), message.sentences) == (reading, reading.sentences())


@pytest.mark.parametrize(
    ("ours", "theirs"), [(Reading, pb.Reading), (Step, pb.Reading.Step), (Mention, pb.Mention)]
)
def test_the_contract_has_every_field(ours, theirs):
    assert set(ours._fields) == set(theirs.DESCRIPTOR.fields_by_name) - {
        "sentences",
        "kind_name",
        "color_name",
    }


@pytest.mark.parametrize(
    ("ours", "theirs"), [(State, pb.Mention.State), (Relation, pb.Mention.Relation), (Compass, pb.Compass)]
)
def test_the_contract_names_each_member_at_its_place(ours, theirs):
    names = [f"{ours.__name__.upper()}_{member.name}" for member in ours]
    assert theirs.items()[1:] == [(name, place) for place, name in enumerate(names, 1)]


def test_the_contract_names_each_of_the_agent_s_verbs():
    assert [common_pb2.Verb.Name(VERBS.write(verb)) for verb in AgentVerb] == [
        f"VERB_{verb.name}" for verb in AgentVerb
    ]


@given(st.lists(st.tuples(st.sampled_from([0, 1, 70, 5000, 10_000, 10_001, 30_000]), st.integers(1, 200))))
def test_parts_are_bounded_and_keep_all_that_matters_in_order(runs):
    missions = [mission for length, copies in runs for mission in ["a" * length] * copies]
    parts = parts_of(missions)
    assert [len(each) for part in parts for each in part] == [
        min(len(each), MAX_MISSION + 1) for each in missions
    ]
    for part in parts:
        assert len(part) == 1 or (len(part) <= READ_AT_ONCE and sum(map(len, part)) <= MAX_MISSION)
