"""How well the agent follows missions about new types, its own descriptions and its own list of commands."""

import re
from collections.abc import Callable
from random import Random
from typing import Any

from lcn_sen import Agent
from lcn_sen.vocabulary import Action
from lcn_sen_experiments.free_form import TUNING, measure_free_form
from lcn_sen_experiments.free_form.cases import Case, meaning_now, set_up
from lcn_sen_experiments.free_form.level import SceneLevel
from lcn_sen_experiments.free_form.measure import ANYTHING, Episode, Outcome, play, tally
from lcn_sen_experiments.free_form.names import ROLES, fill
from lcn_sen_experiments.free_form.notation import KINDS
from lcn_sen_experiments.free_form.scenes import COMPASS, color_of, kind_of, row_of_rooms
from lcn_sen_experiments.shipped import networks

_COLORS = ("red", "green", "blue", "purple", "yellow", "grey", "hue", "hue2")
_KINDS = ("key", "ball", "box", "tile", *ROLES)
_VERBS = {"go to": "go", "pick up": "pick", "step on": "step", "toggle": "toggle", "open": "open"}
_VERBS |= {"close": "close", "pass through": "through", "put down": "drop", "unpack": "unpack"}
_VERBS |= {"walk into": "push", "come next to": "near"}

_ACTIONS = {
    "turn left": "do left",
    "turn right": "do right",
    "move forward": "do forward",
    "explore": "explore",
}
_DESCRIBED = re.compile(r"\ban? ((?:(?!\ban? )[^.,()])+ (\([^)]*\)))")
_SUBGOALS = {
    # The words, their meaning, and the kinds of X and of Y.
    "step on": ("step on the X", "step X", KINDS["step"], _KINDS),
    "step on, side": ("step on the X from the SIDE", "step X from SIDE", KINDS["step"], _KINDS),
    "walk into": ("walk into the X", "push X", ("crate", "solid"), _KINDS),
    "walk into, side": ("walk into the X from the SIDE", "push X from SIDE", ("crate", "solid"), _KINDS),
    "next to": ("come next to the X", "near X", ROLES, _KINDS),
    "next to, side": ("come next to the X from the SIDE", "near X from SIDE", ROLES, _KINDS),
    "toggle": ("toggle the X", "toggle X", ("lever",), _KINDS),
    "toggle, side": ("toggle the X from the SIDE", "toggle X from SIDE", ("lever",), _KINDS),
    "keep off": ("go to the X, and keep off the Y", "go X; !step Y", ("solid", "item"), KINDS["step"]),
    "put on": ("put the X on the Y", "put X on Y", KINDS["pick"], ("place",)),
    "put on, side": ("put the X on the Y from the SIDE", "put X on Y from SIDE", KINDS["pick"], ("place",)),
    "put by": ("put the X next to the Y", "put X by Y", KINDS["pick"], ROLES),
    "put by, side": ("put the X SIDE of the Y", "put X by Y from SIDE", KINDS["pick"], ROLES),
    "carry": ("carry the X to the next room", "carry X to 2_room", KINDS["pick"], _KINDS),
}


def measure_own_types() -> dict[str, Any]:
    results = {
        name: measure_free_form(TUNING.with_name(f"{name}.tsv")) for name in ("own_types", "impossible")
    }
    results["echoes"] = measure_commands(_echoes, max_earlier=1)
    results["commands"] = measure_commands(lambda episode: episode.agent.commands(), max_earlier=3)
    results["subgoals"] = measure_subgoals()
    figures = {name: {**played["kinds"], "Total": played["totals"]} for name, played in results.items()}
    return figures | {"impossible_finished": results["impossible"]["finished"]}


def measure_subgoals(count: int = 200, seed: int = 0) -> dict[str, Any]:
    """Play `count` tasks for each subgoal."""
    played = []
    for kind, (mission, means, *kinds) in _SUBGOALS.items():
        for number in range(count):
            random = Random(f"{seed} {kind} {number}")
            x, y = map("{}_{}".format, random.sample(_COLORS, 2), map(random.choice, kinds))
            # The first distractor differs from the target in its color only.
            others = [f"{random.choice(_COLORS)}_{kind_of(x)}", *_things(random, random.randint(0, 2))]
            plan = " ".join([x, f"{y}*6" if kind == "keep off" else y, *sorted({*others} - {x, y})])
            if kind == "carry":
                plan += f" | {random.choice(_COLORS)}_door {random.choice(('open', 'shut'))} |"
            side = random.choice(list(COMPASS))
            said = _with(mission, _words(x), _words(y, plural=kind == "keep off"), side)
            case = Case(plan, kind, said, _with(means, x, y, side))
            played.append(
                (case, play(*networks("default"), case, random.getrandbits(31), row_of_rooms(plan)))
            )
    return tally(played)


def measure_commands(
    offer: Callable[[Episode], list[str]], max_earlier: int, count: int = 500, seed: int = 0
) -> dict[str, Any]:
    """Give one of the commands that `offer` lists, after up to `max_earlier` others, in `count` levels."""
    random = Random(seed)
    played: list[tuple[Case, Outcome]] = []
    while len(played) < count:
        door, things = f"{random.choice(_COLORS)}_door", _things(random, 5)
        plan, start = (
            " ".join(f"{thing}*{random.randint(2, 3)}" for thing in things[2:]),
            random.randint(0, 1),
        )
        if start:
            west, east = (f"{door}_{twin} {random.choice(('open', 'shut'))}" for twin in (1, 2))
            plan = f"{things[0]}*2 | {west} | {plan} | {east} | {things[1]}*2"
        level_seed = random.getrandbits(31)
        with set_up(Case(plan, "", "", "none"), level_seed, row_of_rooms(plan, start)) as (level, _):
            episode = Episode(Agent(*networks("default")), level, level_seed)
            episode.agent.observe(episode.observation)
            for action in random.choices((Action.LEFT, Action.RIGHT, Action.FORWARD), k=random.randint(0, 8)):
                episode.step(action)
                episode.agent.observe(episode.observation, action)
            said: list[str] = []
            for _ in range(random.randint(0, max_earlier)):
                if offered := offer(episode):
                    said.append(random.choice(offered))
                    if not episode.follow(said[-1], ANYTHING).is_finished:
                        # The action that it advised last was not taken.
                        episode.agent.observe(episode.observation, Action.DONE)
            if offered := offer(episode):
                text = random.choice(offered)
                means = meaning_of(text, level)
                outcome = Outcome("wrong", "it names nothing that is there, or has a wording of its own")
                outcome = episode.follow(text, meaning_now(means, level)) if means else outcome
                case = Case(plan, means.partition(" ")[0] or "unknown", text, means)
                played.append((case, outcome._replace(said=" >> ".join([*said, text]))))
    return tally(played)


def _echoes(episode: Episode) -> list[str]:
    """List commands about one of several twins, in the very words of `describe`."""
    echoes: list[str] = []
    for words, position in _DESCRIBED.findall(episode.agent.describe()):
        # What is described at a wrong place still counts, as a miss.
        name = _named(position, episode.level)
        verbs = ["go to"]
        if name and kind_of(name) == "door":
            verbs.append("close" if episode.level.named[name].is_open else "open")
        elif name:
            verbs += (verb for verb in ("pick up", "step on") if kind_of(name) in KINDS[_VERBS[verb]])
            verbs += ["toggle"] * (kind_of(name) in ("lever", "box"))
        echoes += (f"{verb} the {words}" for verb in verbs)
    return echoes


def meaning_of(command: str, level: SceneLevel) -> str:
    """Write in the notation what a command means in the level as it really is, or return ""."""
    if command == "enter the next room":
        # From a doorway, both of its rooms are next.
        (x, y), reach = level.agent_cell, level.scene.room_size - 1 if level.room_at(level.agent_cell) else 1
        rooms = [
            room for at in (x - reach, x + reach) if (room := level.room_at((at, y))) in level.scene.names
        ]
        return f"in {'/'.join(map(str, rooms))}" * bool(rooms)
    if found := re.fullmatch("put (.+) (next to|on) (.+)", command):
        thing, anchor = _named(found[1], level, is_held=True), _named(found[3], level)
        return f"put {thing} {'on' if found[2] == 'on' else 'by'} {anchor}" if thing and anchor else ""
    if not (found := re.fullmatch(f"({'|'.join(_VERBS)}) (.+)", command)):
        return _ACTIONS.get(command, "")
    verb = _VERBS[found[1]]
    if not (things := _named(found[2], level, is_held=verb == "drop")):
        return ""
    first = things.partition("/")[0]
    if verb in ("toggle", "open") and kind_of(first) == "box":
        verb = "unpack"
    elif verb == "push" and kind_of(first) in KINDS["step"]:
        verb = "step"
    elif verb == "toggle" and kind_of(first) == "door":
        verb = "close" if level.named[first].is_open else "open"
    return f"{verb} {things}" if kind_of(first) in KINDS[verb] else ""


def _named(words: str, level: SceneLevel, is_held: bool = False) -> str:
    """Return the thing at the position that the words give, or else all the things that they fit."""
    if position := re.search(r"\(.*\)", words):
        return "/".join(name for name, at in level.cells().items() if level.position(at) == position[0])
    names = [name for name in level.named if f" {fill(_words(name), level.names)}" in words]
    held = [name for name in names if is_held and level.named[name] is level.carrying]
    return "/".join(held or names)


def _things(random: Random, count: int) -> list[str]:
    return random.sample([f"{color}_{kind}" for color in _COLORS for kind in _KINDS], count)


def _words(name: str, plural: bool = False) -> str:
    """Return a thing's color and kind, with placeholders."""
    color, kind = color_of(name), kind_of(name)
    noun = f"{{{kind}{':s' * plural}}}" if kind in ROLES else kind + "s" * plural
    return f"{{{color}}} {noun}" if color.startswith("hue") else f"{color} {noun}"


def _with(template: str, x: str, y: str, side: str) -> str:
    return template.replace("X", x).replace("Y", y).replace("SIDE", side)
