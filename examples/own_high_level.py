"""Drive the agent by sentences, from a high level that sees only text.

Usage: python own_high_level.py                  with a few rules
       python own_high_level.py --model NAME     with a chat model, which needs the package transformers
"""

import argparse

import gymnasium
import minigrid  # noqa: F401 (registers the levels)

from lcn_sen import SentenceWrapper

TASK = "You command a robot in a grid world. Answer with one short command, such as: go to the red ball"

parser = argparse.ArgumentParser()
parser.add_argument("--model", help="a chat model on the Hugging Face hub, or a folder")
parser.add_argument("--episodes", type=int, default=3)
arguments = parser.parse_args()


def by_rules(chat):
    latest = chat[-1]["content"]
    if "locked" in latest:
        return "open the door" if "I am holding" in latest else "pick up the key"
    return "go to the goal" if "open" in latest else "look around"


def by_model(name):
    from transformers import pipeline

    generate = pipeline("text-generation", name)
    return lambda chat: generate(chat, max_new_tokens=16, do_sample=False)[0]["generated_text"][-1]["content"]


choose = by_model(arguments.model) if arguments.model else by_rules
env, successes = SentenceWrapper(gymnasium.make("MiniGrid-DoorKey-8x8-v0")), 0
for seed in range(arguments.episodes):
    seen, _ = env.reset(seed=seed)
    chat = [{"role": "system", "content": f"{TASK}\nYour mission: {seen['mission']}"}]
    # A refused sentence takes no step of the level, so the turns need a limit of their own.
    for _ in range(8):
        chat.append({"role": "user", "content": f"{seen['outcome']}\n{seen['description']}".strip()})
        chat.append({"role": "assistant", "content": choose(chat)})
        seen, reward, terminated, truncated, _ = env.step(chat[-1]["content"])
        print(f"> {chat[-1]['content']}\n{seen['outcome']}")
        if terminated or truncated:
            successes += reward > 0
            break
print(f"Solved {successes} of {arguments.episodes}.")
