"""The planner, executor and environment, in process and behind gRPC. The memory has a suite of its own."""

from contextlib import ExitStack, closing

import numpy as np
import pytest

from lcn_sen import Color, InputError, Kind, Subgoal, Target, Verb
from lcn_sen.limits import MAX_CLAUSES, MAX_MISSION
from lcn_sen.observation import tiles
from lcn_sen.skills import abilities_of
from lcn_sen.skills.abilities import ALL, UNDECLARED
from lcn_sen.vocabulary import PAPER_SUBGOALS, Action, encode_subgoals
from lcn_sen_env import LocalEnvironment, load_task, reference

TASK = reference(load_task("three-room"))
ROOM = tuple(map(Target.parse, ["red key", "red door", "blue door"]))
GOALS = encode_subgoals(PAPER_SUBGOALS[:4])
DRAWS = np.array([0, 0.3, 0.6, 0.999])


@pytest.fixture(params=["local", "remote"])
def role(request, lcn, sen):
    local = {"lcn": lcn, "sen": sen, "environment": LocalEnvironment()}
    with ExitStack() as clients:
        if request.param == "local":
            yield local.get
        else:
            yield lambda name: clients.enter_context(request.getfixturevalue("stack")[name].client())


@pytest.fixture(scope="module")
def views():
    return LocalEnvironment().open(TASK, 0, range(1, 5)).observe().views


def test_a_planner_answers_each_sentence_in_order_with_a_distribution_or_a_refusal(role):
    sentences = ["open a door", "take the ball", "open a door", "", "Grab the KEY!"]
    vague, absent, again, empty, exact = role("lcn").ground(sentences, [ROOM] * 5)
    halves = {Subgoal.on(door): 0.5 for door in ROOM[1:]}
    assert vague.probabilities == again.probabilities == pytest.approx(halves, abs=0.01)
    assert exact == ({Subgoal.on(ROOM[0]): 1}, "")
    assert all(each.refusal and not each.probabilities for each in (absent, empty))


def test_a_planner_understands_its_own_sentences(role):
    planner = role("lcn")
    rooms = [(subgoal.target,) for subgoal in PAPER_SUBGOALS]
    answers = planner.ground(planner.describe(PAPER_SUBGOALS), rooms)
    assert [list(each.probabilities) for each in answers] == [[subgoal] for subgoal in PAPER_SUBGOALS]
    assert planner.ground([], []) == planner.describe([]) == []


def test_a_reader_answers_each_mission_in_order_with_steps_or_a_refusal(role):
    mission, reader = "pick up the red key, then open the red door", role("lcn")
    first, empty, again, other = reader.read([mission, "", mission, "go to the blue ball"])
    assert [(step.verb, step.target.kind, step.target.color) for step in first.steps] == [
        (Verb.PICK_UP, Kind.KEY, Color.RED),
        (Verb.OPEN, Kind.DOOR, Color.RED),
    ]
    assert (first, first.refusal, other.sentences()) == (again, "", ["go to the blue ball"])
    assert 0.5 < first.confidence <= 1
    assert empty.refusal
    assert not empty.steps
    assert reader.read([]) == []


def test_a_reader_refuses_a_mission_just_past_a_limit(role):
    longest = ["go to a key".ljust(MAX_MISSION), ", then ".join(["go to a key"] * MAX_CLAUSES)]
    readings = role("lcn").read([*longest, longest[0] + " ", longest[1] + ", then go to a box"])
    assert [bool(each.refusal) for each in readings] == [False, False, True, True]


def test_a_character_that_cannot_be_encoded_is_no_letter(role, lcn):
    planner, sentences = role("lcn"), ["open the red door\ud800", "open the \udcff red door", "\udcff"]
    assert planner.ground(sentences, [ROOM] * 3) == lcn.ground(sentences, [ROOM] * 3)
    assert planner.read(sentences) == lcn.read(sentences)


def test_a_nul_is_read_as_a_space(role):
    planner, sentences = role("lcn"), ["open the\0red door\0", "open the red door"]
    assert [reading.sentences() for reading in planner.read(sentences)] == [["open the red door"]] * 2
    assert planner.ground(sentences, [ROOM] * 2) == [({Subgoal.on(ROOM[1]): 1}, "")] * 2


def test_a_planner_names_an_argument_of_the_wrong_form(role):
    planner = role("lcn")
    for texts, fault in [
        (["go", None], r"\[1\]: must be text, not NoneType"),
        ([["go"]], r"\[0\]: must be text, not list"),
        ("go", ": must be a list of texts, not str"),
        (None, ": must be a list of texts, not NoneType"),
    ]:
        with pytest.raises(InputError, match=f"missions{fault}"):
            planner.read(texts)
        with pytest.raises(InputError, match=f"sentences{fault}"):
            planner.ground(texts, [ROOM] * 2)
    for rooms in (None, [None], [("red key",)], ROOM[:1], [], [ROOM] * 2):
        with pytest.raises(InputError, match="rooms: "):
            planner.ground(["open a door"], rooms)


def test_an_executor_keeps_nothing_between_calls(role, views):
    executor = role("sen")
    actions, states = executor.act(views, GOALS, [b""] * 4, DRAWS)
    assert executor.act(views, GOALS, states, DRAWS)[1] != states
    again = executor.act(views, GOALS, [b""] * 4, DRAWS)
    assert (again[0].tolist(), again[1]) == (actions.tolist(), states)


@pytest.mark.parametrize("form", [tiles.to_symbolic, tiles.to_pixels])
def test_an_executor_takes_every_form_of_view(role, sen, views, form):
    actions, _ = role("sen").act(form(views), GOALS, [b""] * 4, DRAWS)
    assert actions.tolist() == sen.act(views, GOALS, [b""] * 4, DRAWS)[0].tolist()


def test_an_executor_says_what_it_knows(role):
    assert abilities_of(role("sen")) == role("sen").abilities == ALL
    assert abilities_of(object()) == UNDECLARED


def test_an_executor_names_what_it_refuses(role, views):
    executor, good = role("sen"), {"views": views, "subgoals": GOALS, "states": [b""] * 4, "draws": DRAWS}
    for field, value in [
        ("views", views[:3]),
        ("views", views[:, :5]),
        ("views", views + 200),
        ("views", [*views[:3], views[3, :5]]),
        ("views", None),
        ("draws", [0, 0, 0, [0, 0]]),
        ("subgoals", encode_subgoals([Subgoal(Verb.PUT_NEXT_TO, ROOM[0])] * 4)),
        ("states", [b"foreign"] * 4),
        ("draws", DRAWS + 1),
    ]:
        with pytest.raises(InputError, match=f"{field}: "):
            executor.act(**(good | {field: value}))


def test_a_level_depends_on_its_seed_and_number_alone(role):
    actions = np.random.default_rng(0).integers(7, size=(load_task("three-room").max_steps, 3))
    alone = LocalEnvironment().open(TASK, 7, range(6, 7))
    with closing(role("environment").open(TASK, 7, range(5, 8))) as batch:
        for row in actions:
            for ours, theirs in zip(batch.step(row)[:5], alone.step(row[1:2])[:5], strict=True):
                assert (ours[1:2].tolist(), ours.dtype) == (theirs.tolist(), theirs.dtype)
        assert np.array_equal(batch.render(1, 8), alone.render(0, 8))
        assert batch.observe().truncated.all()
        seen = batch.step(actions[0], restarts={2: 9})
    assert seen.ended.tolist() == [True, True, False]
    assert np.array_equal(seen.views[2], LocalEnvironment().open(TASK, 7, range(9, 10)).observe().views[0])


def test_a_bad_step_moves_nothing(role):
    with closing(role("environment").open(TASK, 0, range(1, 3))) as batch:
        for actions in ([0], [0, 7], [0, -1], [0.5, 1]):
            with pytest.raises(InputError, match="actions"):
                batch.step(np.array(actions))
        with pytest.raises(InputError, match="restarts"):
            batch.step(np.array([0, 0]), restarts={2: 1})
        first = batch.observe().views
        assert np.array_equal(batch.step(np.full(2, max(Action))).views, first)
