"""Drawn levels with types and colors of their own, and an agent to talk to in them."""

from minigrid.core.world_object import Ball, Door, Floor, Key, WorldObj

from drawn_readings import PIECES, Drawn
from lcn_sen import Agent, Names
from lcn_sen.vocabulary import Action

TYPES = {20: "coin", 21: "sand", 22: "tree", 23: "Pressure_Plate", 24: "lever", 25: "gem", 26: "hedge"}
TYPES |= {27: "boulder", 28: "table", 29: "fog"}
PINK, TEAL = 6, 7
NAMES = Names.of(TYPES, {PINK: "pink", TEAL: "dark teal"})


class Own(WorldObj):
    def __init__(self, number, color=4, walks=False, lifts=False, hides=False):
        super().__init__("ball", "grey")
        self.type, self.symbol, self.state = TYPES.get(number, "unnamed"), (number, color), 0
        self.can_overlap, self.can_pickup, self.see_behind = lambda: walks, lambda: lifts, lambda: not hides

    def encode(self):
        return (*self.symbol, self.state)

    def toggle(self, env, pos):
        self.state ^= self.type == "lever"


def recolored(piece, color):
    stock = piece.encode
    piece.encode = lambda: (stock()[0], color, stock()[2])
    return piece


class Apple(Ball):
    """MiniGrid's ball to look at, but it is eaten by walking on it."""

    can_overlap, can_pickup = (lambda _: True), (lambda _: False)


OWN_PIECES = {
    "c": lambda: Own(20, walks=True),
    "s": lambda: Own(21, walks=True),
    "t": lambda: Own(22, 1),
    "P": lambda: Own(23, PINK, walks=True),
    **dict.fromkeys("lm", lambda: Own(24, 2)),
    "d": lambda: Own(25, TEAL, lifts=True),
    "H": lambda: Own(26, 1, hides=True),
    "O": lambda: Own(27, 5),
    "T": lambda: Own(28, 5),
    "f": lambda: Own(29, 5, walks=True, hides=True),
    "?": lambda: Own(77, 9),
    "a": lambda: Apple("red"),
    "x": lambda: Floor("red"),
    "z": lambda: Floor("blue"),
    "i": lambda: recolored(Key("blue"), PINK),
    "j": lambda: recolored(Key("purple"), TEAL),
    "I": lambda: recolored(Door("blue", is_locked=True), PINK),
    "J": lambda: recolored(Door("purple", is_locked=True), TEAL),
}


class OwnLevel(Drawn):
    """Coins and apples vanish underfoot, a boulder can be pushed, and a table takes what is dropped on it."""

    pieces = PIECES | OWN_PIECES

    def gen_obs(self):
        return super().gen_obs() | {"names": NAMES}

    def step(self, action):
        ahead, beyond = tuple(self.front_pos), tuple(self.front_pos + self.dir_vec)
        letter = self.letters.get(faced := self.grid.get(*ahead))
        if action == Action.FORWARD and letter not in (None, "#"):
            self.deeds.append(f"{'step' if faced.can_overlap() else 'bump'} {letter}")
            if is_pushed := letter == "O" and not self.grid.get(*beyond):
                self.grid.set(*beyond, faced)
            if letter in "ca" or is_pushed:
                self.grid.set(*ahead, None)
        elif action == Action.TOGGLE and isinstance(faced, Own):
            self.deeds.append(f"toggle {letter}")
        elif action == Action.DROP and letter == "T" and self.carrying:
            self.deeds.append(f"{self.letters[self.carrying]} on T")
            self.carrying = None
        return super().step(action)


class Talk:
    def __init__(self, lcn, sen, drawing, heading=0):
        self.level, self.agent = OwnLevel(drawing, heading), Agent(lcn, sen)
        self.seen, self.actions = self.level.reset(seed=0)[0], []
        self.level.max_steps = 2000
        self.agent.observe(self.seen, mission="")

    def say(self, *texts):
        """Play each instruction to its end. Return the last one's status."""
        for text in texts:
            self.agent.instruct(text)
            self.actions, has_ended = [], False
            while not has_ended and len(self.actions) < 300:
                action = self.agent.act(self.seen, mission="")
                if self.agent.status != "working":
                    self.agent.observe(self.seen, Action.DONE, mission="")
                    break
                self.actions.append(action)
                self.seen, _, has_ended, _, _ = self.level.step(action)
                self.agent.observe(self.seen, mission="") if has_ended else None
        return self.agent.status

    def did(self, *verbs):
        return [deed for deed in self.level.deeds if any(f" {verb} " in f" {deed} " for verb in verbs)]

    @property
    def cell(self):
        return tuple(map(int, self.level.agent_pos))

    def cell_of(self, letter):
        grid, letters = self.level.grid, self.level.letters
        at = next(at for at, piece in enumerate(grid.grid) if piece and letters[piece] == letter)
        return at % grid.width, at // grid.width
