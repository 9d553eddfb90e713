"""A copy of the package gains verbs, a kind and a qualifier, and runs this file as a script."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

import lcn_sen
import lcn_sen_env
from lcn_sen import Color, InputError, Kind, Lcn, Qualifier, Sen, Subgoal, Target, Verb
from lcn_sen.lcn.config import ReaderConfig
from lcn_sen.lcn.reader.learner import ReaderLearner
from lcn_sen.paper.lcn.config import LcnConfig
from lcn_sen.paper.lcn.learner import LcnLearner
from lcn_sen.practice import Verdict
from lcn_sen.rpc.wire.subgoals import read_subgoal, write_subgoal
from lcn_sen.sen.config import SenConfig
from lcn_sen.sen.learner import SenLearner
from lcn_sen.skills.abilities import ALL
from lcn_sen.training import checkpoints
from lcn_sen.training.weights import Card, read_weights
from lcn_sen.vocabulary import EVERYTHING, OBJECTS, Action, AgentVerb
from lcn_sen_env.practice.one_room import OneRoom

RELEASED = Path(__file__).parent / "released"
CPU = torch.device("cpu")
RESUMED = {"sen": "1", "lcn": "2/paper"}
INSERTIONS = [
    ("vocabulary.py", '    DROP = "drop"\n', '    LIFT = "lift"\n    KICK = "kick"\n'),
    ("vocabulary.py", '    FLOOR = "floor"\n', '    PIT = "pit"\n'),
    ("vocabulary.py", '    NEAREST = "nearest to you"\n', '    FAR = "far from you"\n'),
    (
        "skills/table.py",
        'phrasings=Phrasings("drop_there", share=2),\n        ),\n',
        "        Skill(Verb.LIFT, PORTABLE_KINDS, EventType.PICKED_UP),\n"
        '        Skill(Verb.KICK, (Kind.BOX,), EventType.UNPACKED, phrasings=Phrasings("kick")),\n',
    ),
    ("lcn/grammar/verbs.toml", "Those three are optional.\n", 'kick = ["kick {it}", "boot {it}"]\n'),
]


def digest(parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()


def played(sen):
    rooms, states, trace = OneRoom(200, skills=sen.abilities), [b""] * 200, []
    rooms.reset(np.arange(200, dtype=np.uint64))
    for draws in np.random.default_rng(0).random((20, 200)):
        actions, states = sen.act(rooms.views(), rooms.subgoals(), states, draws)
        trace += [*states, rooms.step(actions).tobytes()]
    return digest(trace)


def resumed(folder, model):
    path = checkpoints.checkpoint_in(folder, model)
    card, _ = read_weights(path, model)
    if model == "sen":
        learner = SenLearner(card.settings(SenConfig, path), OneRoom, card.seed, CPU, card.abilities(path))
    else:
        learner = LcnLearner(card.settings(LcnConfig, path), OneRoom, card.seed, CPU)
    return read_weights(checkpoints.train(learner, card, folder, resume=True), model)[0].version


def what_released_weights_do(folder):
    shutil.copytree(RELEASED, folder)
    sentences = ["open a door", "put the key on your left next to a box", "go to the goal", "look around"]
    found = {model: resumed(folder / part, model) for model, part in RESUMED.items()}
    for recipe in ("default", "paper"):
        sen, lcn = Sen.pretrained(recipe), Lcn.pretrained(recipe)
        answers = lcn.ground(2 * sentences, [EVERYTHING] * 4 + [OBJECTS[:3]] * 4)
        found[recipe] = repr([sen.version, lcn.version, sen.abilities, played(sen), answers])
    return found | {"spaces": repr(gymnasium.make("LcnSen/OneRoom-v0").observation_space)}


def what_the_additions_do(folder):
    box, refusals = Target.parse("red box"), []
    new = [
        Subgoal(Verb.KICK, box),
        Subgoal(Verb.GO_TO, Target(Kind.PIT, Color.GREY)),
        Subgoal(Verb.GO_TO, box._replace(qualifier=Qualifier.FAR)),
    ]
    for subgoal in new:
        assert read_subgoal(write_subgoal(subgoal)) == subgoal
        with pytest.raises(InputError) as refusal:
            Sen.pretrained().act(np.ones((1, 7, 7), np.uint8), [subgoal], [b""], [0.5])
        refusals.append(str(refusal.value))

    rooms = OneRoom(2000, skills="all")
    rooms.reset(np.arange(2000, dtype=np.uint64))
    kicking = rooms.subgoals()[:, 0] == len(Verb)
    verdicts = set(rooms.step(np.full(2000, Action.TOGGLE))[kicking].tolist())

    learners = {
        "sen": SenLearner(SenConfig(skills="all", width=16, envs=16, frames=1), OneRoom, 0, CPU),
        "lcn": ReaderLearner(ReaderConfig(width=16, episodes=1, corpus_sentences=1000), 0, CPU),
    }
    for model, learner in learners.items():
        config = learner.config
        about = {"config": config.model_dump(), "vocabulary": getattr(learner, "vocabulary", ())}
        checkpoints.train(learner, Card(model=model, recipe="default", seed=0, command="", **about), folder)
    sen, lcn = Sen.load(folder / "sen.safetensors"), Lcn.load(folder / "lcn.safetensors")
    sen.act(np.ones((3, 7, 7), np.uint8), new, [b""] * 3, [0.5] * 3)
    lcn.ground(["kick the red box"], [EVERYTHING])
    return {"refusals": refusals, "verdicts": sorted(verdicts), "sen": sen.abilities, "lcn": lcn.abilities}


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return what_released_weights_do(tmp_path_factory.mktemp("before") / "released")


@pytest.fixture(scope="module")
def copy(before, tmp_path_factory):
    """Made after `before`, so that it has Numba's cache, as an edited checkout would."""
    folder = tmp_path_factory.mktemp("copy")
    for package in (lcn_sen, lcn_sen_env):
        shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
    for name, line, addition in INSERTIONS:
        path = folder / "lcn_sen" / name
        text = path.read_text("utf-8")
        assert line in text
        path.write_text(text.replace(line, line + addition), "utf-8")
    subprocess.run(
        [sys.executable, __file__, folder], env=os.environ | {"PYTHONPATH": str(folder)}, check=True
    )
    return folder


@pytest.fixture(scope="module")
def after(copy):
    return json.loads((copy / "found.json").read_text())


def test_released_weights_load_act_and_resume_to_the_bit_as_before(before, after):
    assert after["released"] == before


def test_released_weights_refuse_what_was_added(after):
    for word, refusal in zip(("kick", "pit", "far from you"), after["refusals"], strict=True):
        assert f"these weights do not know {word!r}" in refusal


def test_an_entry_in_the_table_is_enough_to_draw_and_judge_a_verb(after):
    assert after["verdicts"] == [
        Verdict.PLAYING,
        Verdict.SUCCESS,
        Verdict.WRONG_OBJECT,
        Verdict.WASTED_ACTION,
    ]


def test_new_weights_list_what_was_added_and_lcn_only_what_has_words(after):
    verbs, kinds, qualifiers = map(list, ALL)
    assert after["sen"] == [[*verbs, "lift", "kick"], [*kinds, "pit"], [*qualifiers, "far from you"]]
    assert after["lcn"] == [[*verbs, "kick", *AgentVerb], kinds, qualifiers]


@pytest.mark.parametrize(("kind", "verb"), [(Sen, "lift"), (Lcn, "kick")])
def test_this_release_names_the_verb_that_it_lacks(copy, kind, verb):
    with pytest.raises(InputError, match=f"its verbs include '{verb}', which this release lacks"):
        kind.load(copy / "new" / f"{kind.__name__.lower()}.safetensors")


if __name__ == "__main__":
    torch.set_num_threads(1)
    here = Path(sys.argv[1])
    found = {"released": what_released_weights_do(here / "released"), **what_the_additions_do(here / "new")}
    (here / "found.json").write_text(json.dumps(found))
