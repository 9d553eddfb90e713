"""Random actions on random levels, beside the real minigrid."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import RGBImgPartialObsWrapper

from lcn_sen.observation import tiles, views
from lcn_sen.runtime.seeding import derive
from lcn_sen_env.practice.one_room import OneRoom
from lcn_sen_env.simulator import grid
from lcn_sen_env.simulator.drawing import draw_scene, scene_in
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SEES_THROUGH_WALLS, SIGHT, Grids
from lcn_sen_env.tasks import layouts
from lcn_sen_env.tasks.multi_room import MultiRoom
from lcn_sen_env.tasks.task_file import BUILT_IN, load_task, parse_task

seeds = st.integers(0, 2**32)


class Twin(MiniGridEnv):
    """A real MiniGrid level copied from one of our grids."""

    def __init__(self, grids, **settings):
        self.source = grids
        super().__init__(
            MissionSpace(lambda: ""), width=grids.width, height=grids.height, max_steps=10**6, **settings
        )
        self.reset()
        self.carrying = WorldObj.decode(*tiles.SYMBOLS[grids.agents[0, CARRIED]].tolist())
        self.pixels = RGBImgPartialObsWrapper(self)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        for (x, y), code in np.ndenumerate(self.source.layout(0)):
            self.grid.set(x, y, tiles.to_object(code))
        x, y, self.agent_dir = self.source.pose(0)
        self.agent_pos = x, y


def assert_equal(grids, twin):
    view, seen = grids.views()[0], twin.gen_obs()
    np.testing.assert_array_equal(tiles.to_symbolic(view), seen["image"])
    np.testing.assert_array_equal(tiles.from_symbolic(seen["image"]), view)
    np.testing.assert_array_equal(tiles.to_pixels(view), twin.pixels.observation(seen)["image"])
    np.testing.assert_array_equal(tiles.to_symbolic(grids.layout(0)), twin.grid.encode())
    assert grids.pose(0) == (*twin.agent_pos, twin.agent_dir)


def random_actions(random, count):
    return random.choice(7, count, p=[0.14, 0.14, 0.3, 0.14, 0.1, 0.16, 0.02])


@given(seeds)
def test_cluttered_grids_of_every_tile_match(seed):
    random = np.random.default_rng(seed)
    width, height = random.integers(3, 12, 2).tolist()
    grids = Grids(1, width, height)
    cells = random.integers(tiles.EMPTY, tiles.HANDS, (width - 2, height - 2))
    cells[random.random(cells.shape) < random.random()] = tiles.EMPTY
    grids.layout(0)[1:-1, 1:-1] = cells
    x, y = random.integers(1, width - 1), random.integers(1, height - 1)
    grids.layout(0)[x, y] = tiles.EMPTY
    grids.agents[0, [POSITION, HEADING]] = grid.position_of(x, y, grids.stride), random.integers(4)
    grids.agents[0, CARRIED] = random.choice([tiles.EMPTY, *range(tiles.KEY, tiles.BALL)])
    twin = Twin(grids)
    for action in random_actions(random, 120):
        grid.act(grids.cells[0], grids.agents[0], grids.stride, action)
        twin.step(action)
        assert_equal(grids, twin)


def test_every_key_on_every_locked_door_matches():
    for carried in [tiles.EMPTY, *range(tiles.KEY, tiles.CLOSED_DOOR)]:
        for door in range(tiles.LOCKED_DOOR, tiles.OPEN_DOOR):
            grids = Grids(1, 5, 3)
            grids.layout(0)[1:4, 1] = tiles.EMPTY, door, tiles.EMPTY
            grids.agents[0, [POSITION, CARRIED]] = grid.position_of(1, 1, grids.stride), carried
            twin = Twin(grids)
            for action in (5, 5, 5, 2, 4):
                grid.act(grids.cells[0], grids.agents[0], grids.stride, action)
                twin.step(action)
                assert_equal(grids, twin)


@given(seeds, st.sampled_from([None, *BUILT_IN]))
def test_our_tasks_match(seed, name):
    levels = MultiRoom(load_task(name), 1) if name else OneRoom(1, strict=False)
    levels.reset(derive(seed))
    twin = Twin(levels.grids)
    for action in random_actions(np.random.default_rng(seed), 60):
        ended = np.any(levels.step([action]))
        twin.step(action)
        assert_equal(levels.grids, twin)
        if ended:
            break
    np.testing.assert_array_equal(draw_scene(scene_in(levels.grids, 0), 8), twin.get_frame(tile_size=8))


@given(seeds, st.sampled_from([3, 5, 7]), st.booleans())
def test_small_views_and_views_through_walls_match(seed, size, sees_through):
    rooms = OneRoom(1, skills="all")
    rooms.reset(derive(seed))
    rooms.grids.agents[0, [SIGHT, SEES_THROUGH_WALLS]] = size, sees_through
    twin = Twin(rooms.grids, agent_view_size=size, see_through_walls=sees_through)
    np.testing.assert_array_equal(
        rooms.views()[0], tiles.from_symbolic(views.fitted(twin.gen_obs()["image"]))
    )


DRAWN = """
name = "drawn"
max_steps = 999
shuffle_colors = true
legend = { a = "red box with blue key", b = "red box with grey box", c = "red box", D = "locked blue door" }
drawing = '''
    #######
    #a.bc.#
    #b@aD.#
    #.a.~G#
    #######'''
"""
ROOMS = """
name = "rooms"
max_steps = 999
room_size = [5, 6]
start = [0, 0]
goal = { room = [0, 0], object = "goal" }
[[rooms]]
at = [0, 0]
objects = ["red box with red ball", "red box with blue key", "red box", "goal"]
lava = 1
"""


@given(seeds, st.sampled_from([DRAWN, ROOMS]))
def test_boxes_with_contents_lava_and_goal_squares_match(seed, text):
    levels = MultiRoom(parse_task(text, "test"), 1)
    levels.reset(derive(seed))
    twin = Twin(levels.grids)
    for piece in levels._tracked[0]:
        y, x = np.array(divmod(piece[layouts.AT], levels.grids.stride)) - grid.MARGIN
        twin.grid.get(x, y).contains = WorldObj.decode(*tiles.SYMBOLS[piece[layouts.CONTENTS]].tolist())
    for action in random_actions(np.random.default_rng(seed), 150):
        (rewarded,), _ = levels.step([action])
        _, reward, terminated, _, _ = twin.step(action)
        assert_equal(levels.grids, twin)
        assert (rewarded, levels.terminated()[0]) == (reward > 0, terminated)
        if terminated:
            break
