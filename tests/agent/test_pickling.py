"""An agent can be sent to a worker, in the middle of an episode too."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

from going_on import go_on
from lcn_sen import Agent, Lcn, Sen, VectorAgent

FIRST_STEPS = 6


def test_a_copy_in_a_spawned_process_acts_the_same(lcn, sen):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        for agent, mission in (
            (Agent(lcn, sen), None),
            (Agent(lcn, sen), ""),
            (VectorAgent(lcn, sen, 2), None),
        ):
            terms = mission, go_on(agent, mission, [], FIRST_STEPS), 22
            theirs = pool.submit(go_on, agent, *terms).result()
            assert theirs == go_on(agent, *terms)


def test_the_paper_s_networks_keep_their_abilities():
    for role in (Lcn.pretrained("paper"), Sen.pretrained("paper")):
        twin = pickle.loads(pickle.dumps(role))
        assert (twin.abilities, twin.version, twin.recipe) == (role.abilities, role.version, role.recipe)
