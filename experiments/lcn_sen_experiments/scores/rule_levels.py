"""Five families of levels with a rule to find and no mission. Importing this registers them.

>>> gymnasium.make("Rules-Order-v0", rule=3).unwrapped.rule.sentences

`rule` seeds the rule, and each episode draws a new layout. The agent is told neither the rule nor the family.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import combinations
from random import Random
from typing import Any

import gymnasium
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Door, Goal, Key
from minigrid.minigrid_env import MiniGridEnv

from lcn_sen.vocabulary import COLORS, OBJECTS, PORTABLE_KINDS, Action, Color, Kind, Target

SIZE, MAX_STEPS = 8, 150
_CLASSES = {Kind.KEY: Key, Kind.BALL: Ball, Kind.BOX: Box}


@dataclass
class Rule:
    """What a level rewards. Numbers index `things`. The goal square is rewarded only if all this holds."""

    things: list[Target]
    order: list[int] = field(default_factory=list)
    """To be picked up in this order."""
    mistakes: str = "pass"
    """What a pickup out of turn does: "pass" (nothing), "spoil" (if the thing is in `order`) or "end"."""
    beside: tuple[int, int] | None = None
    """The first is put next to the second, and stays there."""
    either_way: bool = False
    """Whether the second may as well be put next to the first."""
    held: int | None = None
    fatal: list[int] = field(default_factory=list)
    """Picking one up ends the episode."""
    key: tuple[Color, int] | None = None
    """A door before the goal square, and what opens it. Trying anything else ends the episode."""
    has_goal: bool = True
    """Without a goal square, the reward comes as soon as the rule holds."""
    colors_vary: bool = False

    @property
    def sentences(self) -> int:
        """The fewest sentences that state the solution."""
        interactions = len(self.order) + (self.beside is not None) + (self.held is not None)
        return interactions + 2 * (self.key is not None) + self.has_goal


def _things(rng: Random) -> Rule:
    """Draw a rule's things. One rule in four has a thing of each kind, in new colors every episode."""
    if rng.random() < 0.25:
        return Rule([Target(kind, Color.RED) for kind in rng.sample(PORTABLE_KINDS, 3)], colors_vary=True)
    return Rule(rng.sample([thing for thing in OBJECTS if thing.kind in PORTABLE_KINDS], rng.randint(4, 5)))


def _order(rng: Random) -> Rule:
    rule = _things(rng)
    rule.order, rule.mistakes = [0, 1, 2][: rng.randint(2, 3)], rng.choice(["pass", "spoil", "end"])
    rule.has_goal = rule.mistakes == "pass" or rng.random() < 0.5
    return rule


def _beside(rng: Random) -> Rule:
    rule = _things(rng)
    rule.beside, also = (0, 1), rng.choice(["nothing", "picked", "held"])
    rule.order, rule.held = [2] * (also == "picked"), 2 if also == "held" else None
    rule.either_way = rng.random() < 0.5
    return rule


def _held(rng: Random) -> Rule:
    rule = _things(rng)
    rule.order, rule.held = [0, 1][: rng.randint(0, 2)], 2
    return rule


def _fatal(rng: Random) -> Rule:
    rule = _things(rng)
    rule.order, rule.has_goal = [0, 1], rng.random() < 0.5
    rule.fatal = list(range(2, len(rule.things)))[: 2 if rule.has_goal else 3]
    return rule


def _other_key(rng: Random) -> Rule:
    door, *others = rng.sample(COLORS, 5)
    things = [Target(Kind.KEY, color) for color in (*others[: rng.randint(2, 4)], door)]
    return Rule(things, key=(door, 0))


FAMILIES: dict[str, Callable[[Random], Rule]] = {
    "Order": _order,
    "Beside": _beside,
    "Held": _held,
    "Fatal": _fatal,
    "OtherKey": _other_key,
}


def draw_rule(family: str, rule: int) -> Rule:
    return FAMILIES[family](Random(f"{family} {rule}"))


class RuleLevel(MiniGridEnv):  # type: ignore[misc]
    def __init__(self, family: str, rule: int = 0, **settings: Any) -> None:
        self.rule = draw_rule(family, rule)
        width = SIZE + 3 * (self.rule.key is not None)
        super().__init__(MissionSpace(lambda: ""), width=width, height=SIZE, max_steps=MAX_STEPS, **settings)

    def _gen_grid(self, width: int, height: int) -> None:
        rule, self.grid, self.mission = self.rule, Grid(width, height), ""
        self.grid.wall_rect(0, 0, width, height)
        self._progress, self._is_spoiled, self._was_put = 0, False, False
        if rule.key:
            self.grid.vert_wall(SIZE - 1, 0)
            self.put_obj(Door(rule.key[0].value, is_locked=True), SIZE - 1, self._rand_int(1, SIZE - 1))
        self._things = [
            _CLASSES[kind]((self._rand_elem(COLORS) if rule.colors_vary else color).value)
            for kind, color, _ in rule.things
        ]
        *cells, goal = self._cells_apart(len(self._things) + 1)
        for thing, cell in zip(self._things, cells, strict=True):
            self.put_obj(thing, *cell)
        if rule.has_goal:
            self.put_obj(Goal(), width - 2 if rule.key else goal[0], goal[1])
        self.place_agent(size=(SIZE - 1, SIZE))

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        rule, carried, faced = self.rule, self.carrying, self.grid.get(*self.front_pos)
        is_over = False
        if rule.key and action == Action.TOGGLE and isinstance(faced, Door) and faced.is_locked:
            faced.is_locked = carried is not self._things[rule.key[1]]
            is_over = faced.is_locked
            action = Action.DONE if is_over else action
        observation, reward, terminated, truncated, info = super().step(action)
        if self.carrying and not carried:
            is_over = self._pick_up(self._things.index(self.carrying))
        elif carried and not self.carrying and self._things.index(carried) in (rule.beside or ()):
            self._was_put = rule.either_way or self._things.index(carried) == 0
        if not rule.has_goal and self._holds():
            reward, terminated = self._reward(), True
        return observation, reward * self._holds(), terminated or is_over, truncated, info

    def _pick_up(self, thing: int) -> bool:
        """Return whether that ends the episode."""
        rule, awaited = self.rule, self.rule.order[self._progress :]
        if awaited[:1] == [thing]:
            self._progress += 1
        elif awaited:
            self._is_spoiled |= rule.mistakes == "spoil" and thing in awaited
            return rule.mistakes == "end" or thing in rule.fatal
        return thing in rule.fatal

    def _holds(self) -> bool:
        rule = self.rule
        if rule.beside:
            pair = [self._things[index] for index in rule.beside]
            is_near = sum(abs(a - b) for a, b in zip(*(thing.cur_pos for thing in pair), strict=True)) == 1
            if self.carrying in pair or not (self._was_put and is_near):
                return False
        is_held = rule.held is None or self.carrying is self._things[rule.held]
        return is_held and self._progress == len(rule.order) and not self._is_spoiled

    def _cells_apart(self, count: int) -> list[list[int]]:
        """Draw cells apart, so that no thing is out of reach, already in its place or blocking the door."""
        while True:
            cells: list[list[int]] = self.np_random.integers(
                1, [SIZE - 1 - bool(self.rule.key), SIZE - 1], (count, 2)
            ).tolist()
            if all(max(abs(a[0] - b[0]), abs(a[1] - b[1])) > 1 for a, b in combinations(cells, 2)):
                return cells


for _family in FAMILIES:
    gymnasium.register(f"Rules-{_family}-v0", f"{__name__}:RuleLevel", kwargs={"family": _family})
