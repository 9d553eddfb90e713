"""All that the agent knows of the episode under way."""

from lcn_sen.loop.chart import START, Chart, Door, Place, Wall
from lcn_sen.loop.monitor import Crossed, Event, Picked, Tried
from lcn_sen.records import Attempt, Outcome
from lcn_sen.vocabulary import Contents, Kind, Subgoal, Target


class Journey:
    def __init__(self, room: Contents) -> None:
        self.place = START
        self.carried: Target | None = None
        self.chart = Chart(rooms={START: room})
        self.lying: dict[Place, Contents] = {START: room}
        """What each room held when the agent was last in it."""
        self.opened: set[Wall] = set()
        self.attempts: list[Attempt] = []
        self.deeds: list[Subgoal] = []
        """Every pickup and every door crossed, whether or not it was the one meant."""

    @property
    def room(self) -> Contents:
        return self.lying[self.place]

    def see(self, room: Contents, carried: Target | None) -> None:
        self.chart.rooms.setdefault(self.place, room)
        self.lying[self.place], self.carried = room, carried

    def note(self, event: Event, rewarded: bool) -> None:
        if isinstance(event, Picked | Crossed):
            self.deeds.append(Subgoal.on(event.thing))
        match event:
            case Picked(thing) if rewarded:
                self.chart.goal = self.place, thing
            case Picked(thing):
                if first_seen := self.chart.rooms[self.place].count(thing):
                    is_sure = first_seen == 1 == self.room.count(thing) and self.carried != thing
                    spot = self.place, thing
                    self.chart.picks[spot] = self.chart.picks.get(spot, 0) + (1 if is_sure else 0.5)
            case Tried(color, heading, was_locked, opened, carried):
                door = Door.at(self.place, heading, color)
                if was_locked and opened:
                    door = door._replace(locked=True, key=carried)
                elif was_locked:
                    door = door._replace(locked=True, refused=(carried,) if carried else ())
                earlier = self.chart.doors.get(door.wall)
                self.chart.doors[door.wall] = door.joined(earlier) if earlier else door
                if opened:
                    self.opened.add(door.wall)
            case Crossed(color, heading):
                door = Door.at(self.place, heading, color)
                self.chart.doors.setdefault(door.wall, door)
                self.opened.add(door.wall)
                self.place = door.beyond(self.place)

    def unblocking(self) -> Subgoal | None:
        """After two timeouts running, suspect that something put down here is in the way."""
        recent = self.attempts[-2:]
        if len(recent) < 2 or any(attempt.outcome is not Outcome.TIMED_OUT for attempt in recent):
            return None
        tried = {attempt.subgoal for attempt in recent}
        first_seen = self.chart.rooms[self.place]
        movable = [
            thing for thing in self.room if thing.kind is not Kind.DOOR and Subgoal.on(thing) not in tried
        ]
        movable.sort(key=lambda thing: thing in first_seen and (self.place, thing) not in self.chart.picks)
        return Subgoal.on(movable[0]) if movable else None
