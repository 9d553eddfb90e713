"""Task files with drawings, lava, goal squares, boxes with contents, other room sizes and missions."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lcn_sen import InputError
from lcn_sen.observation import tiles
from lcn_sen.runtime.seeding import derive
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_env.gifs import LONGEST_SIDE, save_gif
from lcn_sen_env.references import defined_task, named_task_or_file
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_env.tasks.task_file import parse_task

TEXT = '''name = "cellar"
max_steps = 50
drawing = """
  #######
  #>B.D.#
  #~..#G#
  #######
"""
[legend]
B = "grey box with red key"
D = "locked red door"
'''
ROOMS = """
name = "rooms"
max_steps = 200
room_size = [6, 9]
start = [0, 0]
goal = { room = [0, 1], object = "goal" }
rooms = [
  { at = [0, 0], objects = ["blue box with red key"], lava = 3 },
  { at = [0, 1], objects = ["green goal"] },
]
doors = [{ between = [[0, 0], [0, 1]], color = "red", locked = true }]
"""


def after(task, actions):
    episodes = LocalEnvironment().open(reference(task), 0, range(1, 2))
    seen = [episodes.step(np.array(["<>^pdt".index(action)])) for action in actions]
    assert not any(observation.ended[0] for observation in seen[:-1])
    return seen[-1].rewards[0], seen[-1].terminated[0]


def test_a_goal_square_is_rewarded_and_lava_and_other_squares_end_the_episode():
    task = parse_task(TEXT, "test")
    assert after(task, "tp^^t^^>^") == (1, True)
    assert after(task, ">^") == (0, True)
    other = parse_task('goal = "red key"\n' + TEXT.replace("#~..", "#G.."), "test")
    assert after(other, ">^") == (0, True)
    assert after(other, "p^dtp") == (1, True)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  #", "\t#").replace("#\n", "#  \n"),
        lambda text: text.replace("  #", "#").replace('"""\n#', '"""\n\n#').replace(".", " "),
        lambda text: text.replace("grey box with red key", "Gray  BOX holding a red key"),
        lambda text: text.replace("locked red door", "red locked door").replace("D", "X"),
        lambda text: text.replace(">B", ">e\u0301").replace("B =", '"\u00e9" ='),
    ],
)
def test_a_drawing_as_users_save_it_is_the_same_task(tmp_path, edit):
    (tmp_path / "task.toml").write_bytes(edit(TEXT).encode())
    task = load_task(tmp_path / "task.toml")
    assert task.digest() == parse_task(TEXT, "test").digest()
    assert defined_task(reference(task).definition, "test") == task


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#~..#G#", "#~.?#G#", "line 6, column 6: '\\?' is not in the legend"),
        ("#~..#G#", "#~.#G#", "line 6, column 9: this line has 6 cells, but most have 7"),
        ("#~..#G#", "#~..#G##", "line 6, column 10: this line has 8 cells"),
        ("#~..#G#", "#~^.#G#", "line 6, column 5: this is a second start"),
        ("#>B", "#.B", "no start"),
        ("#G#", "#.#", "no goal square"),
        (">B.D.", ">B.D~", "line 6, column 8: unsolvable.*keeps off lava"),
        (
            "with red key",
            "with blue key",
            "line 6, column 8: .*door at line 5, column 7 is locked and no red key",
        ),
        ("max_steps = 50", "max_steps = 4", "max_steps: unsolvable"),
        ("max_steps = 50", 'max_steps = 50\ngoal = "blue ball"', "goal: the drawing holds no blue ball"),
        ("max_steps = 50", "max_steps = 50\nstart = [0, 0]", "start: does not go with a `drawing`"),
        ("grey box with", "grey ball with", "legend.B: .*only a box can hold"),
        ("[legend]", '[legend]\nmission = "go"', "move `mission` above"),
        ("max_steps = 50", 'max_steps = 50\ngoal = "red door"', "the red door cannot be the goal"),
        ("#>B.D.#", "D>B..##", "keeps off lava"),
        ("B =", "BB =", "one character"),
        ("B =", "v =", "marks the agent's start"),
        ("#######\n", "#" * 1001 + "\n", "cells"),
    ],
)
def test_a_mistake_in_a_drawing_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_task(TEXT.replace(old, new), "test")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lava = 3", "lava = 8", r"rooms\[0\].lava: at most 7"),
        ("[6, 9]", "4", "room_size: .*from 5 to 34"),
        ("with red key", "with blue key", "no red key can be reached"),
        ('"green goal"', '"lava"', "lava = 3"),
        ('object = "goal"', 'object = "red goal"', "holds no red goal"),
    ],
)
def test_a_mistake_in_rooms_is_named(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_task(ROOMS.replace(old, new), "test")


@given(st.integers(5, 12), st.integers(5, 34), st.integers(0, 4), st.integers(1, 8))
def test_the_fullest_room_that_is_accepted_can_be_drawn(width, height, doors, objects):
    floor = (width - 2) * (height - 2)
    objects = max(0, min(objects, floor // 2 - doors))
    lava = min(floor // 4, floor // 2 - doors - objects)
    others = [(0, 1), (1, 0), (2, 1), (1, 2)][:doors]
    rooms = [{"at": [1, 1], "objects": ["goal", *["red ball"] * 7][:objects], "lava": lava}]
    rooms += [{"at": place, "objects": ["goal"]} for place in others]
    fields = {"name": "full", "max_steps": 99, "room_size": [width, height], "start": [1, 1], "rooms": rooms}
    fields["goal"] = {"room": others[0] if others else [1, 1], "object": "goal"}
    fields["doors"] = [
        {"between": [[1, 1], place], "color": color}
        for place, color in zip(others, ("red", "blue", "grey", "green"), strict=False)
    ]
    levels = MultiRoom(defined_task(json.dumps(fields), "test"), 20)
    levels.reset(derive(1, np.arange(20)))
    assert (np.count_nonzero(levels.grids.cells == tiles.LAVA, axis=1) == lava).all()


def test_spaces_at_the_end_of_a_line_are_floor():
    assert parse_task('name = "a"\nmax_steps = 9\ndrawing = ">  \\n#  \\n##G"', "test").size == (3, 3)


def test_a_task_that_needs_nothing_new_is_defined_as_in_release_1():
    fields = json.loads(reference(load_task("three-room")).definition)
    assert set(fields) == set("format name max_steps start goal shuffle_colors opened_by rooms doors".split())  # noqa: SIM905
    assert set(fields["rooms"][0]) == {"at", "objects"}


@pytest.mark.parametrize("text", [TEXT, ROOMS])
def test_the_paper_recipe_refuses_what_it_has_no_words_for(loop, text):
    with pytest.raises(InputError, match="has words only for keys, balls, boxes and doors"):
        loop.start(reference(parse_task(text, "test")), episodes=1, recipe="paper")


def test_a_mission_is_told_unless_it_is_withheld(tmp_path, solve):
    (path := tmp_path / "task.toml").write_text('mission = "reach the goal"\n' + ROOMS)
    assert solve(named_task_or_file(path), 1)[1][0].mission == "reach the goal"
    assert solve(named_task_or_file(path, missions=False), 1)[1][0].mission == ""


def test_a_gif_of_a_long_drawing_shows_the_part_around_the_agent(tmp_path, solve):
    run, (episode,) = solve(f'name = "long"\nmax_steps = 200\ndrawing = "~>{"." * 80}G{"#" * 400}"', 1)
    save_gif(tmp_path / "long.gif", run, episode)
    with Image.open(tmp_path / "long.gif") as gif:
        first = np.array(gif.convert("RGB"))
        gif.seek(gif.n_frames - 1)
        last = np.array(gif.convert("RGB"))
    assert first.shape[1] == LONGEST_SIDE
    (red, green, _), is_green = first[1, 6].tolist(), (last[:12, :, 1] > 200) & (last[:12, :, 0] < 100)
    assert red > green > 100
    assert is_green.any()
