"""How SEN is told what the planner has chosen, and when a subgoal ends. A script stands in for SEN."""

import pytest

from lcn_sen.control.controller import SLACK
from lcn_sen.planning.selection import MAX_FAILURES
from lcn_sen.records import Outcome
from lcn_sen.skills.abilities import ALL, PAPER, UNDECLARED
from lcn_sen.vocabulary import Action, Verb
from lcn_sen.world.cells import distance
from scripted import NORTH, Episode, carry_out, goal

RED_BALL = goal(Verb.PICK_UP, "red ball")
DIRECTIONS = {Verb.WALK, Verb.FOLLOW, Verb.PASS}
ROOM = "#######  #.....#  #@p..r#  #.....#  #######"
MAZE = """
    #########
    #@....#r#
    #####.#.#
    #...#.#.#
    #.#.#.#.#
    #.#.....#
    #########
"""


def verbs(episode):
    return [subgoal.verb for subgoal, _ in episode.attempts]


def for_the_ball_at(steps, drawing, **settings):
    """An episode whose goal is the one red ball that lies so many steps away."""
    episode = Episode(drawing, RED_BALL, **settings)
    (ball,) = (thing for cell, thing in episode.world.things.items() if distance(0, cell) == steps)
    episode.goals.left = [RED_BALL._replace(things=(ball,))]
    return episode


def test_in_a_plain_room_the_thing_is_named_and_no_direction_is_given():
    assert Episode(ROOM, RED_BALL).attempt() == ("pick up the red ball", Outcome.DONE)


@pytest.mark.parametrize(
    ("steps", "sentence", "letter"),
    [(2, "pick up the red ball on your left", "r"), (3, "pick up the red ball on your right", "1")],
)
def test_twins_are_told_apart_by_their_side(steps, sentence, letter):
    episode = for_the_ball_at(steps, "######  #r..1#  #.@..#  ######", heading=NORTH)
    assert (episode.attempt(), episode.handled) == ((sentence, Outcome.DONE), [f"take {letter}"])


def test_of_twins_in_a_row_the_first_is_the_nearest_and_the_second_needs_directions():
    drawing = "########  #@.r..1#  #......#  ########"
    near, far = for_the_ball_at(2, drawing).play(), for_the_ball_at(5, drawing).play()
    assert [str(subgoal) for subgoal, _ in near.attempts] == ["pick up the red ball nearest to you"]
    assert (near.handled, far.handled) == (["take r"], ["take 1"])
    assert verbs(far)[0] in DIRECTIONS


def test_a_maze_is_searched_by_directions_that_each_cover_several_steps():
    episode = Episode(MAZE, RED_BALL).play()
    assert str(episode.attempts[0][0]) == "follow the corridor in front of you"
    assert (episode.handled, set(verbs(episode)[:-1]) <= DIRECTIONS) == (["take r"], True)
    assert episode.level.step_count >= 3 * len(episode.attempts)
    assert not {Outcome.MISSED, Outcome.TIMED_OUT} & {outcome for _, outcome in episode.attempts}


def test_a_gap_in_a_wall_is_named():
    episode = Episode("########  #@..#.r#  #...#..#  #......#  #...#..#  ########", RED_BALL).play()
    assert (episode.is_solved, Verb.PASS in verbs(episode)) == (True, True)


def test_in_a_corridor_the_place_for_a_blocker_is_given_as_a_side():
    episode = Episode("########  #@..p.r#  ##.#####  ########", RED_BALL).play()
    assert (episode.handled, Verb.DROP in verbs(episode)) == (["take p", "drop p", "take r"], True)


def test_a_search_ends_when_the_thing_comes_into_view():
    episode = Episode("######  #r..@#  ######", RED_BALL).play()
    assert verbs(episode) == [Verb.LOOK_AROUND, Verb.PICK_UP]
    assert episode.level.step_count == 5


def test_a_subgoal_times_out_and_is_then_led_by_directions():
    def idle_at_first(level, subgoal):
        return carry_out(level, subgoal) if level.step_count else ()

    episode = Episode(ROOM, RED_BALL, script=idle_at_first)
    assert episode.attempt() == ("pick up the red ball", Outcome.TIMED_OUT)
    assert episode.level.step_count == 4 + SLACK
    assert (episode.play().handled, verbs(episode)[1] in DIRECTIONS) == (["take r"], True)


def test_taking_the_wrong_thing_fails_the_subgoal_at_once_and_the_goal_is_still_met():
    def grab_at_first(level, subgoal):
        return carry_out(level, subgoal) if level.step_count else [Action.PICKUP]

    episode = Episode(ROOM, RED_BALL, script=grab_at_first)
    assert (episode.attempt()[1], episode.level.step_count) == (Outcome.MISSED, 1)
    assert episode.play().handled == ["take p", "drop p", "take r"]


def test_leaving_the_room_fails_the_subgoal():
    episode = Episode("#######  #.r#..#  #@.B..#  #######", RED_BALL, script=lambda *_: [Action.FORWARD] * 9)
    assert (episode.attempt()[1], episode.level.step_count) == (Outcome.MISSED, 3)


def test_a_subgoal_is_cut_short_by_the_end_of_the_episode():
    episode = Episode("#####  #..r#  #@*.#  #####", RED_BALL, script=lambda *_: [Action.FORWARD])
    assert episode.attempt()[1] is Outcome.CUT_SHORT


def test_a_thing_at_which_sen_keeps_failing_is_given_up():
    episode = for_the_ball_at(1, "####  #@r#  ####", script=lambda *_: ()).play()
    assert (verbs(episode).count(Verb.PICK_UP), episode.has_ended) == (MAX_FAILURES, False)


@pytest.mark.parametrize(
    "abilities",
    [
        UNDECLARED,
        PAPER,
        ALL._replace(verbs=(*UNDECLARED.verbs, Verb.WALK)),
        UNDECLARED._replace(kinds=PAPER.kinds),
    ],
    ids=["undeclared", "paper", "walks", "no squares"],
)
@pytest.mark.parametrize(
    "drawing",
    [
        "#######  #@.~.r#  #..~..#  #.....#  #######",
        "########  #@..p.r#  ##.#####  ########",
        "#########  #...#..g#  #r.pG.@.#  #...#...#  #########",
        "#########  #g.Y.@.G#  #######r#  #########",
        "#######  #@.*.r#  #######",
    ],
)
def test_an_executor_is_sent_no_subgoal_that_it_lacks(drawing, abilities):
    """`attempt` checks each one."""
    assert Episode(drawing, RED_BALL, abilities=abilities).play().attempts


@pytest.mark.parametrize(("abilities", "side"), [(ALL, " behind you"), (PAPER, "")])
def test_from_a_doorway_the_room_is_named_by_its_side_if_the_executor_knows_sides(abilities, side):
    episode = Episode("########  #..r#..#  #..@B..#  #...#..#  ########", RED_BALL, abilities=abilities)
    for action in [Action.LEFT] * 4 + [Action.FORWARD]:
        episode.act(action)
    assert str(episode.controller.begin()) == f"pick up the red ball{side}"


def test_where_an_executor_takes_no_directions_it_is_told_the_thing_itself():
    episode = Episode("#######  #@.~.r#  #..~..#  #.....#  #######", RED_BALL, abilities=UNDECLARED)
    assert episode.attempt() == ("pick up the red ball", Outcome.DONE)
