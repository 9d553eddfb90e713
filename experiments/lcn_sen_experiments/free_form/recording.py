"""What happened in a level, step by step, as the simulator has it."""

from dataclasses import dataclass

from lcn_sen.vocabulary import Action
from lcn_sen_experiments.free_form.level import SceneLevel, distance
from lcn_sen_experiments.free_form.names import role_of
from lcn_sen_experiments.free_form.notation import KINDS, Interaction
from lcn_sen_experiments.free_form.scenes import Cell, kind_of


@dataclass(frozen=True)
class Moment:
    agent: Cell
    faced: str | None
    held: str | None
    cells: dict[str, Cell]
    open_doors: frozenset[str]
    locked_doors: frozenset[str]
    interactions: list[Interaction]
    """The interactions of the step that led here."""
    action: str
    heading: Cell
    cells_seen: int
    states: set[Interaction]
    """What holds now: `near`, `in`, `carry`, `leave` and `tour`."""


class Recording:
    def __init__(self, level: SceneLevel) -> None:
        self._level = level
        self._visited: set[str] = set()
        self.moments = [self._now("")]
        self._last_floor = level.agent_cell

    def add(self, action: int) -> None:
        """Record the step that the level has just taken."""
        level, before = self._level, self.moments[-1]
        is_unpacked = action == Action.TOGGLE and before.faced and kind_of(before.faced) == "box"
        if is_unpacked and (inside := level.named[before.faced or ""].contains):
            # Minigrid does not tell a box's content where it now lies.
            inside.cur_pos = tuple(level.front_pos)
        self.moments.append(now := self._now(Action(action).name.lower()))
        interactions = now.interactions
        if is_unpacked and before.faced:
            interactions.append(Interaction("unpack", before.faced))
        if now.held and not before.held:
            interactions.append(Interaction("pick", now.held))
        if before.faced and level.scene.has_own_types:
            interactions += _contacts(before.faced, before, now)
        if before.held and not now.held and before.faced:
            interactions.append(Interaction("on", before.held, before.faced))
        elif before.held and not now.held:
            beside = [name for name, at in now.cells.items() if distance(at, now.cells[before.held]) == 1]
            interactions += [
                Interaction("drop", before.held),
                *(Interaction("put", before.held, name) for name in beside),
            ]
        interactions += (Interaction("open", name) for name in now.open_doors - before.open_doors)
        interactions += (Interaction("close", name) for name in before.open_doors - now.open_doors)
        if now.agent == now.cells.get("goal"):
            interactions.append(Interaction("goal", "goal"))
        doorways = {now.cells[name]: name for name in now.open_doors}
        if now.agent not in doorways:
            if before.agent in doorways and now.agent != self._last_floor:
                interactions.append(Interaction("through", doorways[before.agent]))
            self._last_floor = now.agent

    def _now(self, action: str) -> Moment:
        level = self._level
        names = {id(thing): name for name, thing in level.named.items()}
        doors = {name: thing for name, thing in level.named.items() if kind_of(name) == "door"}
        return Moment(
            level.agent_cell,
            names.get(id(level.grid.get(*level.front_pos))),
            names.get(id(level.carrying)),
            level.cells(),
            frozenset(name for name, door in doors.items() if door.is_open),
            frozenset(name for name, door in doors.items() if door.is_locked),
            [],
            action,
            (int(level.dir_vec[0]), int(level.dir_vec[1])),
            len(level.seen),
            self._states(names.get(id(level.carrying), "")),
        )

    def _states(self, held: str) -> set[Interaction]:
        level, cells = self._level, self._level.cells().items()
        states = {Interaction("near", name) for name, at in cells if distance(at, level.agent_cell) == 1}
        states |= {Interaction("leave", name, level.room_at(at) or "") for name, at in cells}
        if room := level.room_at(level.agent_cell):
            self._visited.add(room)
            states |= {Interaction("in", room), Interaction("carry", held, room)}
        return states | {Interaction("tour", "")} if len(self._visited) == level.num_cols else states


def _contacts(faced: str, before: Moment, now: Moment) -> list[Interaction]:
    """Return what a step did to the thing ahead. `change` tells an effect from a try that had none."""
    verb, role = "", role_of(kind_of(faced))
    if now.action == "forward":
        verb = "step" if role in KINDS["step"] else "push"
    elif now.action == "toggle":
        verb = "toggle"
    if role not in KINDS.get(verb, ()):
        return []
    has_changed = now.cells.get(faced) != before.cells[faced] or (verb, role) == ("toggle", "lever")
    return [Interaction(verb, faced), *[Interaction("change", faced)] * has_changed]


def interactions_in(moments: list[Moment]) -> list[Interaction]:
    return [interaction for moment in moments for interaction in moment.interactions]


def spell(interaction: Interaction) -> str:
    """Write an interaction in the notation."""
    verb, thing, by, side = interaction
    link = {"put": "by", "on": "on", "carry": "to", "leave": "in"}.get(verb)
    words = ("put" if verb == "on" else verb, thing != verb and thing, link, by, side and f"from {side}")
    return " ".join(word for word in words if word)


def summary(moments: list[Moment]) -> str:
    last, interactions = moments[-1], "; ".join(map(spell, interactions_in(moments)[:16])) or "no interaction"
    return f"{interactions}; after {len(moments) - 1} steps faces {last.faced}, holds {last.held}"
