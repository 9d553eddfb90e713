"""The rules of the one-room tasks: when a subgoal is carried out, and what is a mistake."""

from lcn_sen.jit import kernel
from lcn_sen.practice import Verdict
from lcn_sen.skills import Event
from lcn_sen.tiles import AGENT_X, AGENT_Y, CLOSED_DOOR, GOAL, KEY, Bytes
from lcn_sen_env.practice import targets
from lcn_sen_env.practice.one_room_levels import LARGEST_HALL
from lcn_sen_env.practice.rules import EVENT, FREES_HANDS, HOLDS_TARGET, allows
from lcn_sen_env.practice.targets import SUBGOAL_FIELDS, TARGET, is_meant
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, Ints
from lcn_sen_env.simulator.rooms import Room

# An episode's fields, after its subgoal's. BROUGHT is where the agent put down what it came with, which
# never counts as the target, and ORIGIN where it took the target from. From SEEN on, there is a bit mask
# for each row of the room.
VERDICT, STEPS, WIDTH, HEIGHT, FIRST_CARRIED, BROUGHT, ORIGIN, SEEN = range(
    SUBGOAL_FIELDS, SUBGOAL_FIELDS + 8
)
EPISODE_FIELDS = SEEN + LARGEST_HALL


@kernel
def play(cells: Bytes, agent: Ints, room: Room, episode: Ints, skill: Ints, action: int) -> Verdict:
    here = agent[POSITION]
    ahead = here + grid.toward(agent[HEADING], room[3])
    faced = cells[ahead]
    effect = grid.act(cells, agent, room[3], action)
    if effect == grid.PICKED:
        if not is_meant(episode, TARGET, room, ahead, faced) or ahead == episode[BROUGHT]:
            return Verdict.WRONG_OBJECT
        episode[ORIGIN] = ahead
        return _verdict_on(skill, Event.PICKED_UP.value)
    if effect == grid.DROPPED:
        return _dropped(cells, room, episode, skill, here, ahead)
    if effect > grid.DROPPED:
        if not (is_meant(episode, TARGET, room, ahead, faced) and rooms.is_inside(room, here)):
            return Verdict.WRONG_OBJECT
        if effect != grid.REFUSED:
            return _verdict_on(skill, Event.CLOSED.value if effect == grid.CLOSED else Event.OPENED.value)
        if not allows(skill, Event.OPENED.value):
            return Verdict.WRONG_OBJECT
        # Trying a lock with what the agent brought is all that can be asked.
        return Verdict.SUCCESS if agent[CARRIED] == episode[FIRST_CARRIED] else Verdict.PLAYING
    if effect == grid.MOVED and grid.is_door(cells[here]) and not rooms.is_inside(room, ahead):
        is_through = skill[EVENT] == Event.CROSSED and is_meant(episode, TARGET, room, here, cells[here])
        return Verdict.SUCCESS if is_through else Verdict.LEFT_ROOM
    return Verdict.SUCCESS if _stands_right(cells, agent, room, episode, skill[EVENT]) else Verdict.PLAYING


@kernel
def _verdict_on(skill: Ints, event: int) -> Verdict:
    """For an event that happened to the target."""
    if event == skill[EVENT]:
        return Verdict.SUCCESS
    return Verdict.PLAYING if allows(skill, event) else Verdict.WRONG_OBJECT


@kernel
def _dropped(cells: Bytes, room: Room, episode: Ints, skill: Ints, here: int, place: int) -> Verdict:
    if skill[EVENT] == Event.PUT_BESIDE:
        is_right = cells[place] == KEY + episode[TARGET] and targets.is_by_anchor(episode, room, cells, place)
        return Verdict.SUCCESS if is_right else Verdict.BAD_DROP
    if cells[place] == episode[FIRST_CARRIED]:
        episode[BROUGHT] = place
    may_drop = (skill[FREES_HANDS] > 0 or allows(skill, Event.PUT_DOWN.value)) and place != episode[ORIGIN]
    if not (may_drop and rooms.is_safe_place(cells, room, here, place)):
        return Verdict.BAD_DROP
    is_target = skill[HOLDS_TARGET] > 0 or episode[ORIGIN] > 0
    return Verdict.SUCCESS if is_target and skill[EVENT] == Event.PUT_DOWN else Verdict.PLAYING


@kernel
def _stands_right(cells: Bytes, agent: Ints, room: Room, episode: Ints, event: int) -> bool:
    here = agent[POSITION]
    ahead = here + grid.toward(agent[HEADING], room[3])
    if event == Event.REACHED:
        place = here if episode[TARGET] >= targets.FIRST_GOAL else ahead
        return is_meant(episode, TARGET, room, place, cells[place])
    if event == Event.CROSSED:
        is_blocked = KEY <= cells[ahead] < CLOSED_DOOR and not rooms.is_inside(room, ahead)
        return is_blocked and cells[here] < GOAL and is_meant(episode, TARGET, room, here, cells[here])
    return event == Event.SAW_ROOM and look(agent, room, episode)


@kernel
def look(agent: Ints, room: Room, episode: Ints) -> bool:
    """Note what is in view. Return whether all of the room and its walls has been, corners aside."""
    corner, width, height, stride = room
    if not rooms.is_inside(room, agent[POSITION]):
        return False
    # Nothing inside a room hides anything, so this is the whole rectangle of the view.
    y, x = divmod(agent[POSITION] - corner, stride)
    heading = agent[HEADING]
    left, top = x - (0, AGENT_X, AGENT_Y, AGENT_X)[heading], y - (AGENT_X, 0, AGENT_X, AGENT_Y)[heading]
    columns = (127 << left + AGENT_Y) >> AGENT_Y
    is_complete = True
    for row in range(height):
        if top <= row <= top + AGENT_Y:
            episode[SEEN + row] |= columns
        wanted = (1 << width) - 1 if 0 < row < height - 1 else (1 << width - 1) - 2
        is_complete &= wanted & ~episode[SEEN + row] == 0
    return is_complete
