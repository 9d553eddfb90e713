"""Play a level that is written for `gym` and `gym_minigrid`, with the agent behind `lcn-sen up`.

Run it where the level runs. It needs only grpcio, so it writes the few fields of `Play` by hand.

Usage: python play_old_gym.py LEVEL [EPISODES] [HOST:PORT]
LEVEL is an id, or module:NAME or file.py:NAME, where NAME is an id, a class or a function.
"""

import importlib
import queue
import struct
import sys
from pathlib import Path

import grpc
import gym
from gym_minigrid.minigrid import COLOR_TO_IDX, OBJECT_TO_IDX


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(*fields):
    """Encode (number, value) pairs. The numbers are those in protos/lcn_sen/api/v1/orchestrator.proto."""
    return b"".join(
        varint(number << 3 | 2) + varint(len(value)) + value
        if isinstance(value, bytes)
        else varint(number << 3 | 1) + struct.pack("<d", value)
        if isinstance(value, float)
        else varint(number << 3) + varint(int(value))
        for number, value in fields
    )


def ask(obs, *fields):
    """Send an observation. The answer begins with its action, unless that is 0."""
    obs = obs if isinstance(obs, dict) else {"image": obs}
    image, mission = obs["image"].astype("uint8"), obs.get("mission", "").encode()
    fields = (*fields, *((8, side) for side in image.shape), (17, obs.get("direction", 0)))
    requests.put(message((1, image.tobytes()), (2, mission), *fields))
    return answer[1] if (answer := next(answers))[:1] == b"\x08" else 0


level, episodes, server = sys.argv[1:] + [None, 20, "localhost:50050"][len(sys.argv) - 1 :]
source, _, name = (level or sys.exit(__doc__)).rpartition(":")
sys.path += ["", str(Path(source).parent)]
module = importlib.import_module((Path(source).stem if source.endswith(".py") else source) or "gym_minigrid")
env, requests = getattr(module, name)() if hasattr(module, name) else gym.make(name), queue.Queue()
play = grpc.insecure_channel(server).stream_stream("/lcn_sen.api.v1.OrchestratorService/Play")
answers, tables = play(iter(requests.get, None)), enumerate((OBJECT_TO_IDX, COLOR_TO_IDX), 1)
names = [(field, message((1, table[key]), (2, key.encode()))) for field, table in tables for key in table]
for episode in range(1, int(episodes) + 1):
    obs = obs[0] if isinstance(obs := env.reset(), tuple) else obs  # From gym 0.26 on, with an info.
    fields, rewards, endings = [(3, True), (16, message(*names, (3, min(env.action_space.n, 7))))], [], ()
    while not any(endings):
        obs, reward, *endings, info = env.step(ask(obs, *fields))
        fields, rewards = [(13, float(reward))], [*rewards, reward]
    flags = [(14, info[key]) for key in ("success", "is_success") if info.get(key) is not None]
    if limit := getattr(env, "max_steps", 0):
        flags.append((7, len(rewards) >= limit or any(endings[1:]) or "TimeLimit.truncated" in info))
    ask(obs, (6, float(reward)), *flags)
    print(f"episode {episode}: return {sum(rewards):.3f} after {len(rewards)} steps")
requests.put(None)
