import subprocess
import sys

import numpy as np
import torch

from lcn_sen.lcn.reader import cpu_inference
from lcn_sen.lcn.reader.cpu_inference import FrozenReader
from lcn_sen.training.weights import arrays_of

TEXTS = ["go", "grab teh red key , then open its door", "put a ball next to the box and " * 12, "zzyzx"]


def test_the_frozen_reader_gives_the_network_s_probabilities(lcn, monkeypatch):
    monkeypatch.setattr(cpu_inference, "WARINESS", 0)
    network, missions = lcn.network, [text.split() for text in TEXTS]
    arrays = arrays_of(network.state_dict())
    frozen = FrozenReader(network.config, network.vocabulary, network.abilities, arrays, None)
    for tokens, (states, chances) in zip(missions, frozen.score(missions), strict=True):
        places = torch.arange(0, len(tokens), 2)
        with torch.no_grad():
            plain, scores = (output[0, 1:-1] for output in network(network.words([tokens])))
            links = network.link_scores(plain[places], torch.zeros_like(places), places)
        np.testing.assert_allclose(states, plain, atol=1e-4)
        np.testing.assert_allclose(chances, network.by_tag(scores).softmax(2), atol=1e-4)
        ours = frozen.link_chances(states[::2].copy(), places.numpy())
        np.testing.assert_allclose(ours, links.softmax(2), atol=1e-4)


def test_a_mission_is_scored_the_same_in_any_batch(lcn):
    network, missions = lcn.model.network, [text.split() for text in TEXTS]
    for tokens, together in zip(missions, network.score(missions), strict=True):
        assert np.array_equal(network.score([tokens])[0].probabilities, together.probabilities)


def test_the_shipped_agent_plays_without_importing_torch():
    program = """
import sys
from lcn_sen_cli import main
main(["eval", "BabyAI-GoToLocal-v0", "--episodes=2", "--device=cpu"], standalone_mode=False)
assert "torch" not in sys.modules
"""
    assert "2 of 2" in subprocess.check_output([sys.executable, "-c", program], text=True)
