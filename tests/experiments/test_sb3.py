import re
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import NatureCNN
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from lcn_sen.errors import InputError
from lcn_sen_experiments.sb3 import make_sb3_env, mission_features

ROOT = Path(__file__).parents[2]
ONE_ROOM, LEVEL = "LcnSen/OneRoom-v0", "BabyAI-GoToLocal-v0"


def single_env(task, space, **settings):
    def encoded(seen):
        forms = {"mission": mission_features, "subgoal": np.int64}
        return {name: forms.get(name, np.asarray)(value) for name, value in seen.items()}

    env = gymnasium.make("LcnSen/TaskFile-v0", task=None if task == ONE_ROOM else task, **settings)
    return Monitor(gymnasium.wrappers.TransformObservation(env, encoded, space))


@pytest.mark.parametrize(
    ("task", "pixels"), [(ONE_ROOM, False), (ONE_ROOM, True), ("three-room", False), (LEVEL, False)]
)
def test_each_row_acts_like_sb3_s_own_vector_env_around_a_monitor(task, pixels):
    ours = make_sb3_env(task, 3, pixels=pixels)
    theirs = DummyVecEnv([lambda: single_env(task, ours.observation_space, pixels=pixels)] * 3)
    # With a seed for each row, the two draw the same levels.
    ours.env_method("reset", seed=list(theirs.seed(5)))
    theirs.reset()
    assert data_equivalence(ours.reset(), dict(theirs.reset()))
    steps = [
        (ours.step(actions), theirs.step(actions))
        for actions in np.random.default_rng(0).integers(7, size=(400, 3))
    ]
    # Compared only now, to show that no later step changed what an earlier one returned.
    truncations = []
    for (seen, *rest, infos), (expected, *expected_rest, expected_infos) in steps:
        assert data_equivalence((seen, *rest), (dict(expected), *expected_rest))
        for info, other in zip(infos, expected_infos, strict=True):
            assert bool(info) == ("episode" in other)
            if info:
                assert data_equivalence(info["terminal_observation"], other["terminal_observation"])
                assert ours.observation_space.contains(info["terminal_observation"])
                assert info["episode"] == pytest.approx(
                    other["episode"] | {"t": info["episode"]["t"]}, abs=1e-6
                )
                assert info["is_success"] == (other["episode"]["r"] > 0)
                assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
                truncations.append(info["TimeLimit.truncated"])
    assert True in truncations
    assert False in truncations or task == "three-room"


def test_what_a_wrapper_writes_into_an_info_stays_in_its_row_and_step():
    envs = make_sb3_env("nine-room", 2)
    envs.reset()
    steps = [envs.step(np.zeros(2, int))[3] for _ in range(3)]
    steps[1][0]["mine"] = 1
    assert steps == [[{}, {}], [{"mine": 1}, {}], [{}, {}]]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize("task", ["LcnSen/ThreeRoom-v0", ONE_ROOM, LEVEL])
def test_ppo_trains_and_convolves_only_pixels(task, pixels):
    envs = make_sb3_env(task, 2, pixels=pixels)
    model = PPO("MultiInputPolicy", envs, n_steps=66, batch_size=66, n_epochs=1, seed=0, device="cpu")
    before = model.policy.parameters_to_vector()
    assert not np.array_equal(model.learn(1).policy.parameters_to_vector(), before)
    assert isinstance(model.policy.features_extractor.extractors["image"], NatureCNN) == pixels
    if task == LEVEL:
        assert len(model.ep_info_buffer) == len(model.ep_success_buffer) >= 2
        assert max(evaluate_policy(model, envs, 2, return_episode_rewards=True)[1]) <= 64


def test_the_seed_decides_the_training():
    def trained(env_seed):
        model = PPO(
            "MultiInputPolicy", make_sb3_env(ONE_ROOM, 4), n_steps=16, n_epochs=1, seed=0, device="cpu"
        )
        if env_seed:
            model.get_env().seed(env_seed)
        return model.learn(1).policy.parameters_to_vector()

    assert np.array_equal(trained(None), trained(None))
    assert not np.array_equal(trained(None), trained(1))


def test_dqn_trains_through_sb3_s_wrappers_and_frames_are_drawn():
    envs = make_sb3_env(LEVEL, 2, render_mode="rgb_array")
    wrapped = VecNormalize(VecFrameStack(envs, 2))
    model = DQN(
        "MultiInputPolicy", wrapped, buffer_size=200, learning_starts=120, seed=0, device="cpu"
    ).learn(140)
    assert model.replay_buffer.timeouts.any()
    assert all(torch.isfinite(weights).all() for weights in model.policy.parameters())
    assert envs.render().shape == (512, 256, 3)


def test_missions_and_settings_reach_a_level():
    silent, told = (make_sb3_env("MiniGrid-Fetch-5x5-N2-v0", missions=missions) for missions in (None, True))
    assert not silent.reset()["mission"].any()
    assert told.reset()["mission"].any()
    short = make_sb3_env("MiniGrid-Empty-8x8-v0", env_args={"max_steps": 1})
    short.reset()
    assert short.step(np.zeros(1, int))[3][0]["TimeLimit.truncated"]
    with pytest.raises(InputError, match="go with a `task`"):
        make_sb3_env(ONE_ROOM, missions=True)


def test_babyai_s_missions_have_features_of_their_own():
    colors = "red", "green", "blue", "purple", "yellow", "grey"
    things = [f"the {color} {kind}" for color in colors for kind in ("key", "ball", "box", "door")]
    missions = [f"{verb} {thing}" for verb in ("go to", "pick up", "open") for thing in things]
    missions += [f"put {one} next to {other}" for one in things for other in things]
    assert len({mission_features(mission).tobytes() for mission in missions}) == len(missions)


def test_the_page_s_example_runs(capsys):
    _, code = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "gymnasium.md").read_text(), re.DOTALL)
    exec(code.replace("150_000", "1").replace("num_envs=32", "num_envs=4"), {})
    assert 0 <= float(capsys.readouterr().out) <= 1


def test_the_ppo_example_learns(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", "MiniGrid-Empty-5x5-v0", "--steps=16000", "--test-episodes=32"])
    runpy.run_path(str(ROOT / "examples" / "ppo_with_sb3.py"))
    before, after = map(float, re.findall(r"mean return (.*)", capsys.readouterr().out))
    assert after > before + 0.2
