"""The map as it stood when a step began, and whether enough of it has been seen to choose a thing."""

from enum import IntEnum
from functools import cached_property

from lcn_sen.goals.goal import SURVEY, Goal, looking_around
from lcn_sen.model.locks import Locks
from lcn_sen.world import Room, Thing, World
from lcn_sen.world.cells import DOORS, STEPS, Pose
from lcn_sen.world.distances import Distances


class Effort(IntEnum):
    """How far the search has gone for one step."""

    BEGUN = 0
    SKIRTED = 1
    """All has been seen that can be from outside the cells that are off limits."""
    SURVEYED = 2
    """All that can be reached has been seen."""
    EXHAUSTED = 3
    """Boxes and unlikely keys have not helped either, so looser meanings get their turn."""


class UndecidedError(Exception):
    """More has to be seen before a choice. `goals` lead there."""

    def __init__(self, *goals: Goal) -> None:
        self.goals = goals


class Scene:
    """What the agent does during the step changes nothing here. A thing found later counts as first seen."""

    def __init__(self, world: World, locks: Locks) -> None:
        self.world, self.locks, self.effort = world, locks, Effort.BEGUN
        self.pose, self.floor, self.held = Pose(world.cell, world.heading), world.floor_cell(), world.carried
        self.step, self.first_event, self.entries = world.step, len(world.history), len(world.entries)
        self.cells_seen = world.cells_seen
        self.is_unclear = False
        """Whether several things fit a mention that only a trait tells apart."""
        self._then = {thing: (cell, thing.code, thing.tile) for cell, thing in world.things.items()}
        self._distances: dict[int, Distances] = {}
        self._measured_at = world.step

    @cached_property
    def was_whole(self) -> bool:
        """Whether the step's room had been seen whole when this was first asked."""
        return self.world.room_of(self.floor).is_whole

    def cell_of(self, thing: Thing) -> int:
        """Where the thing lay when the step began. For what was in hand, where it first lay."""
        cell = self._then[thing][0] if thing in self._then else thing.origin
        return self.pose.cell if cell is None else cell

    def code_of(self, thing: Thing) -> int:
        return self._then[thing][1] if thing in self._then else thing.first_code

    def tile_of(self, thing: Thing) -> int:
        return self._then[thing][2] if thing in self._then else thing.tile

    def distances(self, start: int) -> Distances:
        if self._measured_at != self.world.step:
            self._distances, self._measured_at = {}, self.world.step
        if start not in self._distances:
            self._distances[start] = Distances(self.world, start)
        return self._distances[start]

    def from_start(self) -> Distances:
        return self.distances(self.world.start.cell)

    def before(self, door: Thing) -> int:
        """The cell on the door's near side, from where the mission was given."""
        return min((self.cell_of(door) + step for step in STEPS), key=self.from_start().to)

    def beyond(self, door: Thing) -> int:
        return 2 * self.cell_of(door) - self.before(door)

    def far_side(self, door: Thing) -> int:
        """The cell behind the door, from where the step began. From its doorway, that is the one ahead."""
        cell = self.cell_of(door)
        near = min((cell + step for step in STEPS), key=self.distances(self.pose.cell).to)
        return self.floor if cell == self.pose.cell else 2 * cell - near

    def floor_at(self, thing: Thing) -> int:
        return self.before(thing) if thing.code in DOORS else self.cell_of(thing)

    def room_of(self, thing: Thing) -> Room:
        return self.world.room_of(self.floor_at(thing))

    def need_room(self, floor: int | None = None) -> None:
        """Put off a choice until the room of that cell, or else of the step's beginning, has been seen."""
        floor = self.floor if floor is None else floor
        if self.effort < Effort.SURVEYED and not self.world.room_of(floor).is_whole:
            raise UndecidedError(looking_around(floor), SURVEY)

    def need_survey(self) -> None:
        if self.effort < Effort.SURVEYED:
            raise UndecidedError(SURVEY)
