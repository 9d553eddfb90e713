"""What minigrid's wrappers return, given to an agent in process and behind Play."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation
from minigrid import wrappers
from minigrid.core.world_object import Goal, Wall
from minigrid.envs import EmptyEnv

from lcn_sen import Agent, InputError, VectorAgent
from lcn_sen.api.v1.orchestrator_pb2 import PlayRequest
from lcn_sen.api.v1.orchestrator_pb2_grpc import OrchestratorServiceStub
from lcn_sen.interface.checks import ViewReader
from raw import channel_to

LEVEL = "BabyAI-BlockedUnlockPickup-v0"
EQUAL_TO_SYMBOLS = {
    "pixels of 5": lambda env: wrappers.RGBImgPartialObsWrapper(env, 5),
    "pixels of 8": wrappers.RGBImgPartialObsWrapper,
    "pixels of 13 alone": lambda env: wrappers.ImgObsWrapper(wrappers.RGBImgPartialObsWrapper(env, 13)),
    "the image alone": wrappers.ImgObsWrapper,
    "a view of 9": lambda env: wrappers.ViewSizeWrapper(env, 9),
    "a view of 11": lambda env: wrappers.ViewSizeWrapper(env, 11),
}


@pytest.fixture(scope="module", params=["in process", "remote"])
def agent(request, lcn, sen):
    if request.param == "in process":
        yield Agent(lcn, sen)
    else:
        with request.getfixturevalue("stack")["orchestrator"].client() as client, client.play() as remote:
            yield remote


def play(agent, env, seed=70_000, **settings):
    seen, _ = env.reset(seed=seed)
    agent.reset()
    actions, ended = [], False
    while not ended:
        actions.append(agent.act(seen, mission=env.unwrapped.mission, **settings))
        seen, reward, terminated, truncated, _ = env.step(actions[-1])
        ended = terminated or truncated
    return reward > 0, actions


@pytest.mark.parametrize("level", [LEVEL, "MiniGrid-ObstructedMaze-1Dlhb-v0", "MiniGrid-DoorKey-8x8-v0"])
@pytest.mark.parametrize("name", EQUAL_TO_SYMBOLS)
def test_a_wrapper_changes_no_action(agent, level, name):
    expected = play(agent, gymnasium.make(level))
    assert expected[0]
    assert play(agent, EQUAL_TO_SYMBOLS[name](gymnasium.make(level))) == expected


@pytest.mark.parametrize(("size", "tile"), [(3, 15), (5, 7), (5, 9), (9, 5), (11, 5)])
def test_other_view_sizes_are_solved_alike_from_symbols_and_pixels(agent, size, tile):
    env = gymnasium.make("MiniGrid-KeyCorridorS4R3-v0", agent_view_size=size)
    expected, pixels = play(agent, env), wrappers.RGBImgPartialObsWrapper(env, tile)
    assert expected[0]
    assert play(agent, pixels) == play(agent, pixels, view_size=size) == expected


def test_a_wrong_view_size_is_refused(agent):
    env = wrappers.RGBImgPartialObsWrapper(gymnasium.make(LEVEL), 5)
    with pytest.raises(InputError, match="not a view of 5 cells"):
        play(agent, env, view_size=5)
    with pytest.raises(InputError, match="view_size: must be one of 3, 5"):
        play(agent, env, view_size=4)


@pytest.mark.parametrize(
    ("wrap", "named"),
    [
        (wrappers.FlatObsWrapper, "FlatObsWrapper"),
        (wrappers.OneHotPartialObsWrapper, "OneHotPartialObsWrapper"),
        (wrappers.SymbolicObsWrapper, "SymbolicObsWrapper"),
        (wrappers.RGBImgObsWrapper, "RGBImgObsWrapper"),
        (wrappers.DictObservationSpaceWrapper, "DictObservationSpaceWrapper"),
        (lambda env: wrappers.RGBImgPartialObsWrapper(env, 4), "tile_size from 5"),
        (lambda env: FrameStackObservation(wrappers.ImgObsWrapper(env), 2), "stacks frames"),
    ],
)
@pytest.mark.parametrize(
    "level", ["MiniGrid-DoorKey-5x5-v0", "MiniGrid-DoorKey-16x16-v0", "MiniGrid-Unlock-v0"]
)
def test_what_it_cannot_take_names_the_wrapper(agent, level, wrap, named):
    with pytest.raises(InputError, match=named):
        agent.act(wrap(gymnasium.make(level)).reset(seed=0)[0])


def test_in_pixels_a_wall_is_told_from_a_goal_square_by_what_it_hides():
    env = gymnasium.make("MiniGrid-Empty-8x8-v0").unwrapped
    env.reset(seed=0)
    env.see_through_walls = False
    env.grid.vert_wall(4, 0, obj_type=lambda: Wall("blue"))
    env.grid.set(2, 2, Goal("red"))
    picture = env.get_frame(tile_size=8, agent_pov=True)
    np.testing.assert_array_equal(ViewReader().read(picture), env.gen_obs()["image"])


def test_in_pixels_a_pillar_that_passed_for_a_goal_square_is_given_up(agent):
    class Pillar(EmptyEnv):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.grid.set(2, 1, Wall("blue"))
            self.mission = "go to the goal"

    assert play(agent, wrappers.RGBImgPartialObsWrapper(Pillar(size=6)))[0]


@pytest.mark.parametrize("name", ["pixels of 8", "the whole grid", "a view of 9"])
def test_play_takes_an_image_with_its_shape(stack, lcn, sen, name):
    env = EQUAL_TO_SYMBOLS.get(name, wrappers.FullyObsWrapper)(gymnasium.make(LEVEL))
    _, actions = play(Agent(lcn, sen), env)
    seen = [env.reset(seed=70_000)[0], *(env.step(action)[0] for action in actions[:-1])]
    requests = (
        PlayRequest(
            image=observation["image"].tobytes(),
            shape=observation["image"].shape,
            mission=observation["mission"],
        )
        for observation in seen
    )
    with channel_to(stack["orchestrator"].address) as channel:
        assert [answer.action for answer in OrchestratorServiceStub(channel).Play(requests)] == actions


def test_a_ragged_image_is_refused(agent, lcn, sen):
    ragged = {"image": [[1], [1, 2]]}
    with pytest.raises(InputError, match=r"image: .* rows of equal length"):
        agent.act(ragged)
    with pytest.raises(InputError, match=r"row 0: image: .* rows of equal length"):
        VectorAgent(lcn, sen, 2).act([ragged] * 2)
