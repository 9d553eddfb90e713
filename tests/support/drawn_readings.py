"""Levels of minigrid from drawings, and readings made by hand to play on them."""

from types import SimpleNamespace

from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Door, Goal, Key, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv

from lcn_sen import Agent
from lcn_sen.readings import EVERY, Mention, Reading, Relation, State, Step
from lcn_sen.vocabulary import Action, Color, Kind, Verb

PIECES = {
    "#": Wall,
    "~": Lava,
    "*": Goal,
    **dict.fromkeys("r1", lambda: Ball("red")),
    "p": lambda: Ball("purple"),
    "o": lambda: Ball("green"),
    **dict.fromkeys("g2", lambda: Key("green")),
    "e": lambda: Key("grey"),
    **dict.fromkeys("y3", lambda: Box("yellow")),
    "b": lambda: Box("blue", Key("red")),
    "k": lambda: Key("red"),
    "G": lambda: Door("green", is_locked=True),
    "E": lambda: Door("grey", is_locked=True),
    "Y": lambda: Door("yellow"),
    "R": lambda: Door("red"),
    "B": lambda: Door("blue", is_open=True),
}
ROOM = """
    ###########
    #..#.....g#
    #..Y.e....#
    #..#......#
    ####..@..p#
    #..#......#
    #..G...yr.#
    #..#......#
    ###########
"""
ROOMS = """
    #############
    #r..#...#...#
    #...Y.@.R.1.#
    #k..#..b#..p#
    ######B######
    #....e......#
    #############
"""
TWO_LOCKS = """
    ###########
    #.#.....#.#
    #.E.g.e.G.#
    #.#..@..#.#
    #####Y#####
    ###.....###
    ###########
"""
CORRIDORS = """
    #########
    #...#...#
    #.#.#.#.#
    #.#.@.#.#
    #.#####.#
    #...#...#
    #########
"""
GAPS = "###########  #..#...#..#  #....@.#..#  #..#......#  #..#...#..#  ###########"


class Drawn(MiniGridEnv):
    """Nothing ends it but a goal square or lava. It lists each deed with its thing's letter."""

    pieces = PIECES

    def __init__(self, drawing, heading):
        self._rows, self._heading, self.deeds, self.letters = drawing.split(), heading, [], {}
        size = {"width": len(self._rows[0]), "height": len(self._rows)}
        super().__init__(MissionSpace(lambda: "as read"), max_steps=400, **size)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        for y, row in enumerate(self._rows):
            for x, letter in enumerate(row):
                if letter == "@":
                    self.agent_pos, self.agent_dir = (x, y), self._heading
                elif letter != ".":
                    self.put_obj(piece := self.pieces[letter](), x, y)
                    self.letters |= (
                        {piece: letter, piece.contains: "contents"} if piece.contains else {piece: letter}
                    )

    def step(self, action):
        (x, y), held = self.front_pos, self.carrying
        faced = self.grid.get(x, y)
        was_open = getattr(faced, "is_open", None)
        result = super().step(action)
        if self.carrying and not held:
            self.deeds.append(f"take {self.letters[faced]}")
        elif held and not self.carrying:
            around = [self.grid.get(*cell) for cell in [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]]
            self.deeds += [f"{self.letters[held]} by {self.letters[piece]}" for piece in around if piece]
            self.deeds.append(f"drop {self.letters[held]}")
        elif was_open != getattr(faced, "is_open", None):
            self.deeds.append(f"{'close' if was_open else 'open'} {self.letters[faced]}")
        elif faced and action == Action.TOGGLE and faced.type == "box":
            self.deeds.append(f"unpack {self.letters[faced]}")
        elif action <= Action.FORWARD and (faced := self.grid.get(*self.front_pos)) and faced.type != "wall":
            self.deeds.append(f"face {self.letters[faced]}")
        return result


def reader_of(*steps, avoided=()):
    return SimpleNamespace(read=lambda missions: [Reading(steps, avoided)] * len(missions))


def play(env, planner, executor, seed=0):
    """Until the agent says that it has finished. Return whether it did, or else the reward."""
    agent, (seen, _) = Agent(planner, executor), env.reset(seed=seed)
    agent.reset(seed)
    while True:
        action = agent.act(seen)
        if agent.finished:
            return True
        seen, reward, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            return reward > 0


def thing(number, name="", **traits):
    words = name.split()
    kind, color = (next((member for member in enum if member in words), None) for enum in (Kind, Color))
    return Mention(number, kind, color, **traits)


def related(number, name, relation, other=None, **traits):
    return thing(number, name, relation=relation, related=other, **traits)


def go(target, **more):
    return Step(Verb.GO_TO, target, **more)


def take(target, **more):
    return Step(Verb.PICK_UP, target, **more)


def open_(target, **more):
    return Step(Verb.OPEN, target, **more)


DOOR, KEY, LOCKED_DOOR = thing(1, "door"), thing(2, "key"), thing(1, "door", state=State.LOCKED)
BALLS, BOX = thing(3, "ball", amount=EVERY), thing(4, "yellow box")
MATCHING = go(related(1, "", Relation.MATCHES))
