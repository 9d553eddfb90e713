"""What happened in a level, step by step, as the simulator has it."""

from dataclasses import dataclass

from lcn_sen.vocabulary import Action
from lcn_sen_experiments.free_form.level import SceneLevel, distance
from lcn_sen_experiments.free_form.notation import Interaction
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


class Recording:
    def __init__(self, level: SceneLevel) -> None:
        self._level = level
        self.moments = [self._now()]
        self._last_floor = level.agent_cell

    def add(self, action: int) -> None:
        """Record the step that the level has just taken."""
        level, before = self._level, self.moments[-1]
        is_unpacked = action == Action.TOGGLE and before.faced and kind_of(before.faced) == "box"
        if is_unpacked and (inside := level.named[before.faced or ""].contains):
            # Minigrid does not tell a box's content where it now lies.
            inside.cur_pos = tuple(level.front_pos)
        self.moments.append(now := self._now())
        interactions = now.interactions
        if is_unpacked and before.faced:
            interactions.append(Interaction("unpack", before.faced))
        if now.held and not before.held:
            interactions.append(Interaction("pick", now.held))
        if before.held and not now.held:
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

    def _now(self) -> Moment:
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
        )


def interactions_in(moments: list[Moment]) -> list[Interaction]:
    return [interaction for moment in moments for interaction in moment.interactions]


def spell(interaction: Interaction) -> str:
    """Write an interaction in the notation."""
    return (
        "goal"
        if interaction.verb == "goal"
        else f"{interaction.verb} {interaction.thing}" + f" by {interaction.by}" * bool(interaction.by)
    )


def summary(moments: list[Moment]) -> str:
    last, interactions = moments[-1], "; ".join(map(spell, interactions_in(moments)[:16])) or "no interaction"
    return f"{interactions}; after {len(moments) - 1} steps faces {last.faced}, holds {last.held}"
