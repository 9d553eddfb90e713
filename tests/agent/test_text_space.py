from contextlib import closing

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory

from lcn_sen import SentenceWrapper
from lcn_sen.interface.text_space import AnyText
from lcn_sen.limits import MAX_MISSION


def text_game():
    return SentenceWrapper(gymnasium.make("minigrid:BabyAI-GoToLocal-v0"))


def test_the_wrapper_s_texts_come_through_shared_memory():
    plain = SyncVectorEnv([text_game] * 2)
    with closing(AsyncVectorEnv([text_game] * 2)) as envs:
        first, _ = envs.reset(seed=1)
        assert first == plain.reset(seed=1)[0]
        commands = first["mission"][0], "拿起钥匙"
        second, *_ = envs.step(commands)
    assert second == plain.step(commands)[0]
    assert [outcome.split(":")[0] for outcome in second["outcome"]] == ["finished", "refused"]
    assert first["outcome"] == ("", "")


def test_a_text_that_is_too_long_is_cut_short_and_spares_its_neighbors():
    memory = create_shared_memory(space := AnyText(), 3)
    texts = read_from_shared_memory(space, memory, 3)
    for row, text in ((0, "a\0b"), (2, "half a pair: \ud83d"), (1, "🔑" * (MAX_MISSION + 1))):
        write_to_shared_memory(space, row, text, memory)
    assert tuple(texts) == ("a\0b", "🔑" * MAX_MISSION, "half a pair: \ud83d")
