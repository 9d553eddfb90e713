import gymnasium
import numpy as np
import pytest
from minigrid.wrappers import RGBImgPartialObsWrapper

from lcn_sen import InputError, Sen, Subgoal, Target, Verb
from lcn_sen.observation import tiles
from lcn_sen.practice import Randomization
from lcn_sen.runtime.seeding import derive, uniform
from lcn_sen.sen.evaluation import evaluate_sen, evaluate_skills
from lcn_sen.vocabulary import encode_subgoals
from lcn_sen_env.practice.one_room import OneRoom


def test_the_shipped_default_sen_meets_its_targets(sen):
    score = evaluate_sen(sen, OneRoom, 10_000, seed=70)
    assert score.success >= 0.998
    assert score.weakest_subgoal >= 0.99
    assert score.wrong_object < 0.005


def test_the_shipped_default_sen_knows_every_verb(sen):
    def calm_rooms(count, _, *rest):
        return OneRoom(count, Randomization(terrain=False, motion=False, view=False, strays=False), *rest)

    calm, disturbed = (evaluate_skills(sen, rooms, 12_000, seed=70) for rooms in (calm_rooms, OneRoom))
    assert set(calm) == set(Verb)
    assert min(calm.values()) >= 0.99
    # Moving objects make a few episodes impossible.
    assert min(disturbed.values()) >= 0.97


def test_the_shipped_paper_sen_has_learned():
    assert evaluate_sen(Sen.pretrained("paper"), OneRoom, 2000, seed=70).success > 0.94


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_pixels_symbols_and_tile_codes_give_the_same_actions(recipe):
    sen, practice = Sen.pretrained(recipe), OneRoom(200)
    practice.reset(derive(70, np.arange(200)))
    forms = [lambda codes: codes, tiles.to_symbolic, tiles.to_pixels]
    states = [[b""] * 200 for _ in forms]
    for step in range(10):
        answers = [
            sen.act(form(practice.views()), practice.subgoals(), state, uniform(step, np.arange(200)))
            for form, state in zip(forms, states, strict=True)
        ]
        actions, states = zip(*answers, strict=True)
        assert actions[0].tolist() == actions[1].tolist() == actions[2].tolist()
        practice.step(actions[0])


def test_it_picks_up_objects_in_the_real_minigrid_from_pixels(sen):
    env = RGBImgPartialObsWrapper(gymnasium.make("BabyAI-PickupDist-v0"))
    solved = []
    for seed in range(60):
        observation, _ = env.reset(seed=seed)
        if not env.unwrapped.check_objs_reachable(raise_exc=False):
            continue  # Moving an object out of the way is not among SEN's skills.
        try:
            subgoals = encode_subgoals(
                [Subgoal.on(Target.parse(" ".join(observation["mission"].split()[3:])))]
            )
        except InputError:
            continue
        states, reward, ended = [b""], 0, False
        while not ended:
            actions, states = sen.act(
                observation["image"][None],
                subgoals,
                states,
                uniform(seed, len(solved), env.unwrapped.step_count),
            )
            observation, reward, terminated, truncated, _ = env.step(actions[0])
            ended = terminated or truncated
        solved.append(reward > 0)
    assert len(solved) > 10
    assert all(solved)


RED_KEY = Target.parse("red key")
GOOD = {
    "views": np.ones((1, 7, 7), np.uint8),
    "subgoals": encode_subgoals([Subgoal.on(RED_KEY)]),
    "states": [b""],
    "draws": np.zeros(1),
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"views": np.ones((1, 5, 5), np.uint8)}, "views: must be"),
        ({"views": np.full((1, 7, 7), 200, np.uint8)}, "views: tile codes"),
        ({"views": np.full((1, 7, 7, 3), 77, np.uint8)}, "no MiniGrid cell"),
        ({"subgoals": encode_subgoals([Subgoal(Verb.OPEN, RED_KEY)])}, "not trained to open"),
        ({"states": [b"junk"]}, "does not come from these weights"),
        ({"states": []}, "equally many"),
    ],
)
def test_bad_input_is_refused(sen, change, message):
    with pytest.raises(InputError, match=message):
        sen.act(**GOOD | change)


def test_a_state_from_other_weights_is_refused(sen):
    _, states = Sen.pretrained("paper").act(**GOOD)
    with pytest.raises(InputError, match=sen.version):
        sen.act(**GOOD | {"states": states})
