"""A large room is extended from its edge, and is the same as one that is surveyed anew."""

import pytest
from minigrid.core.world_object import Ball, Lava, Wall
from minigrid.envs import EmptyEnv

from lcn_sen import Agent, SentenceWrapper
from lcn_sen.world.grid_map import survey_room
from lcn_sen.world.thing_map import HALL_CELLS
from lcn_sen_env import level_reference


class Hall(EmptyEnv):
    def __init__(self, obstacles):
        super().__init__(size=60, agent_start_pos=(20, 20))
        self.obstacles = obstacles

    def _gen_grid(self, width, height):
        super()._gen_grid(width, height)
        self.put_obj(Ball("red"), 22, 20)
        for number in range(self.obstacles):
            self.place_obj((Wall, Lava)[number % 2]())


@pytest.mark.parametrize("obstacles", [0, 150])
def test_a_hall_is_extended_to_what_a_new_survey_finds(lcn, sen, obstacles):
    agent, env, halls = Agent(lcn, sen), Hall(obstacles), []
    seen, _ = env.reset(seed=0)
    for _ in range(150):
        seen, *_ = env.step(agent.act(seen))
        world = agent._local._lockstep.episodes[0].world
        floor, _, edge, _, span = survey_room(world.maps.codes[0], world.size, world.cell)
        assert (world.room().floor, set(map(tuple, world.room().edge))) == (set(floor), set(map(tuple, edge)))
        assert world.is_rectangle(world.cell) == (span > 0)
        halls += [world.room()] * (len(floor) > HALL_CELLS)
    assert len(halls) > 50 > 5 > len(set(halls))


def test_in_a_hall_it_knows_that_it_is_in_the_room_already(lcn, sen):
    env = SentenceWrapper(Hall(0), Agent(lcn, sen), max_steps=120)
    env.reset(seed=0)
    env.step("go to the purple key")
    *_, info = env.step("go to the room with the red ball")
    assert (info["status"], len(info["actions"]) <= 1) == ("finished", True)


def test_it_does_not_walk_to_look_past_cells_that_are_off_limits(loop):
    run = loop.finish(loop.start(level_reference("MiniGrid-MemoryS13-v0", True), episodes=40))
    assert (run.successes, run.env_steps / 40 < 18) == (40, True)
