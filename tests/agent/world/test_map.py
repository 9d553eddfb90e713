import numpy as np
import pytest

from lcn_sen.observation import tiles
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Action
from lcn_sen.world import GridMaps, World, mapping
from lcn_sen.world.cells import distance_along
from lcn_sen_env.levels.registry import generate


class Mapper:
    def __init__(self, view):
        self.maps, self.steps = GridMaps(1), -1
        self.world = World(self.maps, 0)
        self.see(Action.DONE, view)

    def see(self, action, view):
        views = (tiles.from_symbolic(view) if view.ndim == 3 else view)[np.newaxis].copy()
        (report,), changes = self.maps.advance(
            np.arange(1), np.array([action]), views, np.ones(1, bool), np.zeros(1, bool)
        )
        self.steps += 1
        self.world.update(self.steps, report, changes)


def wander(level, seed, noise):
    """Act at random, and tell the map of another action than the one taken in a share of the steps."""
    env, observation = generate(level, seed)
    start, forward, right = np.array(env.agent_pos), env.dir_vec, env.right_vec
    mapper, rng = Mapper(observation["image"]), np.random.default_rng(seed)
    for action in rng.choice([0, 1, 2, 2, 2, 3, 4, 5], 1000).tolist():
        mapper.see(int(rng.integers(7)) if rng.random() < noise else action, env.step(action)[0]["image"])

    def place(cell):
        return tuple(start + distance_along(0, 0, cell) * forward + distance_along(1, 0, cell) * right)

    return env, mapper.world, place


@pytest.mark.parametrize(
    ("level", "noise"),
    [
        ("BabyAI-BossLevel-v0", 0),
        ("BabyAI-KeyInBox-v0", 0),
        ("MiniGrid-KeyCorridorS3R3-v0", 0),
        ("BabyAI-BossLevel-v0", 0.1),
        ("BabyAI-GoToLocal-v0", 0.1),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_after_random_actions_the_map_is_the_level(level, seed, noise):
    env, world, place = wander(level, seed, noise)
    truth = tiles.cells_from_symbolic(env.grid.encode())
    cells = {*world.things, *world.room().floor}
    assert len(cells) > 3
    assert {cell: world.code_at(cell) for cell in cells} == {cell: truth[place(cell)] for cell in cells}
    assert {cell: thing.code for cell, thing in world.things.items()}.items() <= {
        cell: truth[place(cell)] for cell in cells
    }.items()
    assert place(world.cell) == tuple(env.agent_pos)
    assert (world.carried and world.carried.target.kind) == (env.carrying and env.carrying.type)
    assert world.has_action_noise == bool(noise)


def floor(*things):
    view = np.full((7, 7), tiles.EMPTY, np.uint8)
    view[3, 6] = tiles.HANDS
    for x, y, code in things:
        view[x, y] = code
    return view


def test_events_come_from_the_views_whatever_action_was_told():
    mapper = Mapper(lying := floor((3, 5, tiles.KEY), (4, 5, tiles.BOX)))
    mapper.see(Action.LEFT, floor((3, 6, tiles.HANDS + 1), (4, 5, tiles.BOX)))
    mapper.see(Action.DONE, lying)
    assert [
        (event, str(thing.target), second and str(second.target))
        for event, thing, second in mapper.world.history
    ] == [
        (EventType.PICKED_UP, "red key", None),
        (EventType.PUT_DOWN, "red key", None),
        (EventType.PUT_BESIDE, "red key", "red box"),
    ]
    assert mapper.world.heading == 0


def test_a_map_grows_with_the_walk_and_is_begun_again_past_its_limit():
    mapper = Mapper(floor((0, 6, tiles.BALL)))
    (ball,) = mapper.world.things
    for _ in range(200):
        mapper.see(Action.FORWARD, floor())
    assert (mapper.world.cell, mapper.world.code_at(ball), mapper.world.was_lost) == (200, tiles.BALL, False)
    for _ in range(mapping.LARGEST_SIDE):
        mapper.see(Action.FORWARD, floor())
    assert (mapper.world.things, mapper.world.was_lost) == ({}, True)
    assert mapper.world.size == (mapping.LARGEST_SIDE, mapping.FIRST_SIDE)


def test_a_view_that_fits_no_action_begins_the_map_again():
    mapper = Mapper(floor((3, 3, tiles.BALL), *((x, 0, tiles.GREY_WALL) for x in range(7))))
    mapper.see(Action.FORWARD, floor(*((x, y, tiles.LAVA) for x in range(7) for y in range(6))))
    assert (mapper.world.was_lost, mapper.world.things) == (True, {})


def test_maps_that_grow_in_different_directions_stay_narrow():
    maps, flags, views = mapping.GridMaps(2), np.zeros(2, bool), np.stack([floor(), floor()])
    for actions in [(Action.DONE, Action.RIGHT), *[(Action.FORWARD, Action.FORWARD)] * 200]:
        maps.advance(np.arange(2), np.array(actions), views, flags, flags)
    assert (maps.sizes, maps.codes.shape) == ([(256, 32), (32, 256)], (2, 256 * 32))
