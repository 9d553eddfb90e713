"""Play a level that is written for `gym` and `gym_minigrid`, with the agent behind `lcn-sen up`.

Run it where the level runs. It needs only grpcio, so it writes the few fields of `Play` by hand.

Usage: python play_old_gym.py LEVEL [EPISODES] [HOST:PORT]
LEVEL is an id, module:Id-v0, module:Class or module:function.
"""

import pkgutil
import queue
import struct
import sys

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
    image, mission = obs["image"].astype("uint8"), obs.get("mission", "").encode()
    requests.put(message((1, image.tobytes()), (2, mission), *((8, side) for side in image.shape), *fields))
    return answer[1] if (answer := next(answers))[:1] == b"\x08" else 0


level, episodes, server = sys.argv[1:] + [None, 20, "localhost:50050"][len(sys.argv) - 1 :]
sys.path.append("")
env = pkgutil.resolve_name(level)() if level.rpartition(":")[2].isidentifier() else gym.make(level)
requests = queue.Queue()
play = grpc.insecure_channel(server).stream_stream("/lcn_sen.api.v1.OrchestratorService/Play")
answers, tables = play(iter(requests.get, None)), ((1, OBJECT_TO_IDX), (2, COLOR_TO_IDX))
for episode in range(1, int(episodes) + 1):
    obs = obs[0] if isinstance(obs := env.reset(), tuple) else obs  # From gym 0.26 on, with an info.
    names = [
        (kind, message((1, number), (2, name.encode())))
        for kind, table in tables
        for name, number in table.items()
    ]
    names = message(*names, (3, min(env.action_space.n, 7)))
    fields, total, endings = [(3, True), (16, names), (17, obs.get("direction", 0))], 0, ()
    while not any(endings):
        obs, reward, *endings, info = env.step(ask(obs, *fields))
        fields, total = [(13, float(reward))], total + reward
    flags = [(14, info[name]) for name in ("success", "is_success") if info.get(name) is not None]
    is_late = any(endings[1:]) or info.get("TimeLimit.truncated") or env.step_count >= env.max_steps
    ask(obs, (6, float(reward)), (7, is_late), *flags)
    print(f"episode {episode}: return {total:.3f} after {env.step_count} steps")
requests.put(None)
