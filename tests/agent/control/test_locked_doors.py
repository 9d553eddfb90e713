"""The practice rooms and the controller judge a locked door alike."""

import numpy as np
import pytest

from lcn_sen.observation import tiles
from lcn_sen.planning.intents import Intent
from lcn_sen.practice import Verdict
from lcn_sen.records import Outcome
from lcn_sen.skills import SKILLS
from lcn_sen.vocabulary import OBJECTS, Action, Kind, Target, Verb
from lcn_sen_env.practice import judging, targets
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.practice.one_room_levels import RIM
from lcn_sen_env.simulator import grid
from scripted import Episode, goal

GREEN_DOOR, GREY_DOOR = Target.parse("green door"), Target.parse("grey door")
DOOR_VERBS = [verb for verb in Verb if Kind.DOOR in SKILLS[verb].targets]


def in_practice(verb, door):
    """The verdict on trying a locked green door with empty hands."""
    practice = OneRoom(1)
    practice.grids.layout(0)[RIM + 1 : RIM + 3, RIM + 1] = tiles.EMPTY, tiles.LOCKED_DOOR + 1
    practice.grids.agents[0, grid.POSITION] = grid.position_of(RIM + 1, RIM + 1, practice.grids.stride)
    episode = practice._episodes[0]
    episode[: targets.START] = list(Verb).index(verb), OBJECTS.index(door), targets.NONE, targets.NONE
    episode[[judging.VERDICT, judging.WIDTH, judging.HEIGHT, judging.FIRST_CARRIED]] = 0, 3, 3, tiles.EMPTY
    return practice.step(np.array([Action.TOGGLE]))[0]


def in_play(verb, door, monkeypatch):
    """The outcome of the same."""
    drawing = "#E###  #.@G#  #####"
    episode = Episode(drawing, goal(Verb.PICK_UP, "ball"), script=lambda *_: [Action.TOGGLE])
    for _ in range(4):
        episode.act(Action.LEFT)
    (thing,) = episode.world.alike[door]
    monkeypatch.setattr("lcn_sen.control.navigation.Navigator.step_toward", lambda *_: Intent(verb, thing))
    return episode.attempt()[1]


@pytest.mark.parametrize("verb", DOOR_VERBS)
def test_only_a_skill_that_opens_may_try_its_locked_target(verb, monkeypatch):
    judged = in_practice(verb, GREEN_DOOR), in_play(verb, GREEN_DOOR, monkeypatch)
    assert SKILLS[verb].tries_lock == (verb is Verb.OPEN)
    assert judged == (
        (Verdict.SUCCESS, Outcome.LOCKED) if verb is Verb.OPEN else (Verdict.WRONG_OBJECT, Outcome.MISSED)
    )


@pytest.mark.parametrize("verb", DOOR_VERBS)
def test_trying_another_locked_door_is_a_mistake(verb, monkeypatch):
    judged = in_practice(verb, GREY_DOOR), in_play(verb, GREY_DOOR, monkeypatch)
    assert judged == (Verdict.WRONG_OBJECT, Outcome.MISSED)
