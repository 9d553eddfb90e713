from collections import Counter

import numpy as np
import pytest

from lcn_sen import InputError
from lcn_sen.observation import tiles
from lcn_sen.runtime.seeding import derive
from lcn_sen.vocabulary import Action, Color, Kind, Target, contents_from_counts, contents_of
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_env.simulator import grid
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_env.tasks.task_file import BUILT_IN, parse_task

TWO_ROOMS = """
name = "two"
max_steps = 20
start = [0, 0]
goal = { room = [1, 0], object = "red box" }
rooms = [{ at = [0, 0], objects = ["red box", "blue key"] }, { at = [1, 0], objects = ["red box"] }]
doors = [{ between = [[0, 0], [1, 0]], color = "green" }]
"""
RED_BOX = tiles.BOX


def drawn(task, count=1):
    levels = MultiRoom(task, count)
    levels.reset(derive(7, np.arange(count)))
    return levels


def face(levels, x, y):
    """Put the agent west of a cell, looking at it."""
    levels.grids.agents[0, [grid.POSITION, grid.HEADING]] = grid.position_of(x - 1, y, levels.grids.stride), 0


def find(levels, code):
    return np.argwhere(levels.grids.layout(0) == code).tolist()


def names(levels):
    return [str(thing) for thing in contents_from_counts(levels.counts()[0])]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_object_and_door_can_be_reached_without_moving_anything(name):
    levels = drawn(load_task(name), 100)
    for row in range(100):
        layout = levels.grids.layout(row)
        is_door = (layout >= tiles.CLOSED_DOOR) & (layout < tiles.WALL)
        reached, touched = [levels.grids.pose(row)[:2]], set()
        for x, y in reached:
            for cell in {(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)} - touched:
                touched.add(cell)
                if layout[cell] == tiles.EMPTY or is_door[cell]:
                    reached.append(cell)
        assert set(map(tuple, np.argwhere((layout >= tiles.KEY) & (layout < tiles.WALL)))) <= touched


def test_positions_and_headings_are_drawn_anew():
    levels = drawn(load_task("three-room"), 2000)
    assert len({levels.grids.pose(row) for row in range(2000)}) == 5 * 5 * 4
    doors = Counter(int(levels.grids.layout(row)[6].argmin()) for row in range(2000))
    assert sorted(doors) == [1, 2, 3, 4, 5]
    assert min(doors.values()) > 330


def test_shuffled_colors_are_one_permutation_of_the_whole_level():
    plain, shuffled = drawn(load_task("nine-room")), drawn(load_task("random-nine-room"), 200)

    def parts_played_by_colors(layout):
        cells = [
            (x // 6, y // 6, *divmod(int(code) - tiles.KEY, 6)) for (x, y), code in np.ndenumerate(layout)
        ]
        return sorted(
            sorted(cell[:3] for cell in cells if cell[3] == color and 0 <= cell[2] < 6) for color in range(6)
        )

    for row in range(20):
        assert parts_played_by_colors(shuffled.grids.layout(row)) == parts_played_by_colors(
            plain.grids.layout(0)
        )
    assert len(np.unique(shuffled.counts(), axis=0)) > 60


def test_a_doorway_belongs_to_the_room_just_left():
    levels = drawn(parse_task(TWO_ROOMS, "test"))
    face(levels, *find(levels, tiles.CLOSED_DOOR + 1)[0])
    west, east = ["blue key", "red box", "green door"], ["red box", "green door"]
    script = [(Action.TOGGLE, west), (Action.FORWARD, west), (Action.FORWARD, east)]
    script += [(Action.LEFT, east), (Action.LEFT, east), (Action.FORWARD, east)]
    script += [(Action.LEFT, east), (Action.LEFT, east), (Action.FORWARD, east)]
    for action, expected in script:
        levels.step([action])
        assert names(levels) == expected


def test_only_the_goal_object_is_rewarded_and_a_carried_one_is_not_counted():
    levels = drawn(parse_task(TWO_ROOMS, "test"))
    lookalike, goal = find(levels, RED_BOX)
    face(levels, *lookalike)
    assert not levels.step([Action.PICKUP])[0][0]
    assert names(levels) == ["blue key", "green door"]
    levels.step([Action.DROP])
    assert names(levels) == ["blue key", "red box", "green door"]
    face(levels, *goal)
    assert levels.step([Action.PICKUP])[0][0]


def test_a_twin_put_where_the_destroyed_goal_lay_is_not_rewarded():
    levels = drawn(parse_task(TWO_ROOMS, "test"))
    lookalike, goal = find(levels, RED_BOX)
    face(levels, *lookalike)
    levels.step([Action.PICKUP])
    face(levels, *goal)
    for action in (Action.TOGGLE, Action.DROP, Action.PICKUP):
        assert not levels.step([action])[0][0]


def test_an_episode_stops_at_its_step_limit():
    levels = drawn(parse_task(TWO_ROOMS, "test"))
    assert [bool(levels.step([Action.LEFT])[1][0]) for _ in range(20)] == [False] * 19 + [True]
    pose = levels.grids.pose(0)
    levels.step([Action.LEFT])
    assert levels.grids.pose(0) == pose


def test_a_level_depends_on_its_seed_and_number_and_not_on_its_batch():
    task, environment = reference(load_task("nine-room")), LocalEnvironment()
    alone = environment.open(task, 3, range(5, 6)).levels.grids.cells[0]
    assert np.array_equal(environment.open(task, 3, range(1, 9)).levels.grids.cells[4], alone)
    assert not any(
        np.array_equal(other, alone) for other in environment.open(task, 4, range(1, 9)).levels.grids.cells
    )


def test_the_first_observation_counts_the_start_room():
    expected = [*map(Target.parse, ["red key", "blue key", "green ball"]), Target(Kind.DOOR, Color.RED)]
    assert contents_from_counts(drawn(load_task("three-room")).counts()[0]) == contents_of(expected)


@pytest.mark.parametrize("actions", [[7], [-1], [0, 1], [0.5], []])
def test_bad_actions_are_refused(actions):
    with pytest.raises(InputError, match="actions"):
        drawn(load_task("three-room")).step(actions)
