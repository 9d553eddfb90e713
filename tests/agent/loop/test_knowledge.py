from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcn_sen.loop import palettes
from lcn_sen.loop.chart import Chart, Door
from lcn_sen.loop.explorer import shortest_solution
from lcn_sen.loop.knowledge import Knowledge
from lcn_sen.loop.locks import PORTABLE, Locks
from lcn_sen.loop.paper_recipe import related
from lcn_sen.vocabulary import COLORS, OBJECTS, Color, Kind, Target, contents_of
from lcn_sen_env import load_task

rooms = st.lists(st.sampled_from(OBJECTS), max_size=6).map(contents_of)
any_palette = st.permutations(COLORS).map(lambda order: dict(zip(COLORS, order, strict=True)))


def chart_of(name):
    task = load_task(name)
    chart = Chart(goal=(task.goal.room, task.goal.object))
    for room in task.rooms:
        doors = [Target(Kind.DOOR, door.color) for door in task.doors if room.at in door.between]
        chart.rooms[room.at] = contents_of([*room.objects, *doors])
    for door in task.doors:
        near, far = sorted(door.between)
        chart.doors[near, far] = Door(
            near, far, door.color, door.locked, task.key_for(door.color) if door.locked else None
        )
    return chart


@given(rooms, any_palette)
def test_matching_finds_exactly_the_palettes_that_fit(room, palette):
    def repainted(palette):
        return contents_of(palettes.repaint(thing, palette) for thing in room)

    fits = [
        repainted(dict(zip(COLORS, order, strict=True))) == repainted(palette)
        for order in permutations(COLORS)
    ]
    assert palettes.matching(room, repainted(palette)) == sum(fit << bit for bit, fit in enumerate(fits))


@given(st.integers(0, 3), any_palette)
def test_memory_lines_up_with_an_episode_in_another_heading_and_other_colors(turns, palette):
    known = chart_of("nine-room")
    stored = Knowledge.model_validate_json(Knowledge().including(known).model_dump_json())
    path = [(0, 0), (1, 0), (1, 1)]
    glimpse = Chart(
        {place: known.rooms[place] for place in path},
        {wall: door for wall, door in known.doors.items() if set(wall) <= set(path)},
    )
    assert stored.recall(glimpse.transformed(turns, palette)) == known.transformed(turns, palette)


def test_what_is_seen_overrules_memory():
    known = chart_of("three-room")
    seen = Chart({(0, 0): known.rooms[0, 0], (1, 0): contents_of(map(Target.parse, ["red door"]))})
    seen.doors[(0, 0), (1, 0)] = known.doors[(0, 0), (1, 0)]
    assert seen.over(known) == seen


@pytest.mark.parametrize(("name", "length"), [("three-room", 5), ("five-room", 9), ("nine-room", 13)])
def test_the_shortest_solution_over_a_full_chart(name, length):
    assert len(shortest_solution(chart_of(name))) == length


def door(color, key, *refused):
    return Door((0, 0), (0, 1), Color(color), True, Target.parse(key), tuple(map(Target.parse, refused)))


def likeliest(doors, color):
    chances = Locks(doors, PORTABLE).chances(Color(color))
    return str(max(chances, key=chances.get)), chances


def test_with_no_experience_everything_is_as_likely_to_open_a_door():
    assert list(likeliest([], "red")[1].values()) == pytest.approx([1 / 18] * 18)


def test_one_opened_door_generalizes_to_other_colors():
    assert likeliest([door("red", "red key")], "green")[0] == "green key"
    assert likeliest([door("red", "red ball")], "green")[0] == "green ball"


def test_keys_of_another_color_are_believed_in_just_as_readily():
    doors = [door("red", "blue key", "red key")]
    assert likeliest(doors, "red")[0] == "blue key"
    chances = likeliest(doors, "green")[1]
    assert chances[Target.parse("green key")] < chances[Target.parse("grey key")] / 5


def test_the_paper_s_related_words():
    assert related("open the red door") == ["open the door", "open the red object"]
