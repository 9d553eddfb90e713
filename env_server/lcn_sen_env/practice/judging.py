"""The rules of the one-room tasks: when a subgoal is carried out, and what is a mistake."""

from lcn_sen.observation.tiles import GOAL, KEY, LAVA, Bytes
from lcn_sen.practice import Verdict
from lcn_sen.runtime.jit import kernel
from lcn_sen.skills import EventType
from lcn_sen.vocabulary import Action
from lcn_sen_env.practice import targets
from lcn_sen_env.practice.one_room_levels import GREAT_HALL
from lcn_sen_env.practice.rules import EVENT, FREES_HANDS, HOLDS_TARGET, IS_DIRECTED, TRIES_LOCK, allows
from lcn_sen_env.practice.targets import DIRECTION, SUBGOAL_FIELDS, TARGET, is_meant
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SIGHT, Ints
from lcn_sen_env.simulator.rooms import Room

# An episode's fields, after its subgoal's. BROUGHT is where the agent put down what it came with, which
# never counts as the target, and ORIGIN where it took the target from. SHUNS_SQUARES makes it a mistake
# to step on a goal square that is not the target, and IS_FRUGAL to take an action that changes nothing. From
# SEEN on, there is a bit mask for each row of the room.
VERDICT, STEPS, WIDTH, HEIGHT, FIRST_CARRIED, BROUGHT, ORIGIN, SHUNS_SQUARES, IS_FRUGAL, SEEN = range(
    SUBGOAL_FIELDS, SUBGOAL_FIELDS + 10
)
EPISODE_FIELDS = SEEN + GREAT_HALL
_RIGHT = int(Action.RIGHT)


@kernel
def play(cells: Bytes, agent: Ints, room: Room, episode: Ints, skill: Ints, action: int) -> Verdict:
    here = agent[POSITION]
    ahead = here + grid.toward(agent[HEADING], room[3])
    faced = cells[ahead]
    effect = grid.act(cells, agent, room[3], action)
    if effect == grid.NOTHING and action > _RIGHT and episode[IS_FRUGAL]:
        return Verdict.WASTED_ACTION
    if effect == grid.MOVED and (faced == LAVA or (faced >= GOAL and episode[SHUNS_SQUARES])):
        is_target = skill[EVENT] == EventType.REACHED and is_meant(episode, TARGET, room, ahead, faced)
        return Verdict.SUCCESS if is_target else Verdict.UNSAFE_STEP
    if skill[IS_DIRECTED]:
        return _directed(cells, agent, room[3], episode, skill[EVENT], effect)
    if effect == grid.EMPTIED_BOX and is_meant(episode, TARGET, room, ahead, faced):
        return _verdict_on(skill, EventType.UNPACKED.value)
    if effect == grid.PICKED:
        if not is_meant(episode, TARGET, room, ahead, faced) or ahead == episode[BROUGHT]:
            return Verdict.WRONG_OBJECT
        episode[ORIGIN] = ahead
        return _verdict_on(skill, EventType.PICKED_UP.value)
    if effect == grid.DROPPED:
        return _dropped(cells, room, episode, skill, here, ahead)
    if effect > grid.DROPPED:
        if not (is_meant(episode, TARGET, room, ahead, faced) and rooms.is_inside(room, here)):
            return Verdict.WRONG_OBJECT
        if effect != grid.REFUSED:
            return _verdict_on(
                skill, EventType.CLOSED.value if effect == grid.CLOSED else EventType.OPENED.value
            )
        if not skill[TRIES_LOCK]:
            return Verdict.WRONG_OBJECT
        # Trying a lock with what the agent brought is all that can be asked.
        return Verdict.SUCCESS if agent[CARRIED] == episode[FIRST_CARRIED] else Verdict.PLAYING
    if effect == grid.MOVED and not (rooms.is_inside(room, here) or rooms.is_inside(room, ahead)):
        is_crossing = skill[EVENT] == EventType.CROSSED or skill[EVENT] == EventType.PASSED_GAP
        is_through = is_crossing and is_meant(episode, TARGET, room, here, cells[here])
        return Verdict.SUCCESS if is_through else Verdict.LEFT_ROOM
    return Verdict.SUCCESS if _stands_right(cells, agent, room, episode, skill[EVENT]) else Verdict.PLAYING


@kernel
def _directed(cells: Bytes, agent: Ints, stride: int, episode: Ints, event: int, effect: int) -> Verdict:
    """The verdict for a skill that names a direction. In a corridor, DIRECTION turns with each bend."""
    here, heading = agent[POSITION], agent[HEADING]
    if effect == grid.DROPPED:
        return (
            Verdict.SUCCESS
            if event == EventType.PUT_THERE and heading == episode[DIRECTION]
            else Verdict.BAD_DROP
        )
    if effect > grid.MOVED:
        return Verdict.WRONG_OBJECT
    if effect == grid.MOVED and (event == EventType.PUT_THERE or heading != episode[DIRECTION]):
        return Verdict.WRONG_WAY
    if effect == grid.MOVED and event == EventType.CORRIDOR_ENDED:
        episode[DIRECTION] = targets.way_on(cells, stride, here, heading)
        if episode[DIRECTION] == targets.NONE:
            return Verdict.SUCCESS
    is_blocked = heading == episode[DIRECTION] and not grid.is_free(
        cells[here + grid.toward(heading, stride)]
    )
    return Verdict.SUCCESS if is_blocked and event != EventType.PUT_THERE else Verdict.PLAYING


@kernel
def _verdict_on(skill: Ints, event: int) -> Verdict:
    """The verdict on an event that happened to the target."""
    if event == skill[EVENT]:
        return Verdict.SUCCESS
    return Verdict.PLAYING if allows(skill, event) else Verdict.WRONG_OBJECT


@kernel
def _dropped(cells: Bytes, room: Room, episode: Ints, skill: Ints, here: int, place: int) -> Verdict:
    if skill[EVENT] == EventType.PUT_BESIDE:
        is_right = cells[place] == KEY + episode[TARGET] and targets.is_by_anchor(episode, room, cells, place)
        return Verdict.SUCCESS if is_right else Verdict.BAD_DROP
    if cells[place] == episode[FIRST_CARRIED]:
        episode[BROUGHT] = place
    may_drop = (skill[FREES_HANDS] > 0 or allows(skill, EventType.PUT_DOWN.value)) and place != episode[
        ORIGIN
    ]
    if not (may_drop and rooms.is_safe_place(cells, room, here, place)):
        return Verdict.BAD_DROP
    is_target = skill[HOLDS_TARGET] > 0 or episode[ORIGIN] > 0
    return Verdict.SUCCESS if is_target and skill[EVENT] == EventType.PUT_DOWN else Verdict.PLAYING


@kernel
def _stands_right(cells: Bytes, agent: Ints, room: Room, episode: Ints, event: int) -> bool:
    here = agent[POSITION]
    ahead = here + grid.toward(agent[HEADING], room[3])
    if event == EventType.REACHED:
        place = here if episode[TARGET] >= targets.FIRST_GOAL else ahead
        return is_meant(episode, TARGET, room, place, cells[place])
    if event == EventType.CROSSED:
        behind = here - grid.toward(agent[HEADING], room[3])
        is_blocked = not grid.is_free(cells[ahead]) and rooms.is_inside(room, behind)
        return is_blocked and cells[here] < GOAL and is_meant(episode, TARGET, room, here, cells[here])
    return event == EventType.SAW_ROOM and look(agent, room, episode)


@kernel
def look(agent: Ints, room: Room, episode: Ints) -> bool:
    """Note what is in view. Return whether all of the room and its walls has been, corners aside."""
    corner, width, height, stride = room
    if not rooms.is_inside(room, agent[POSITION]):
        return False
    # These rooms have no inner walls, so this is the whole rectangle of the view.
    y, x = divmod(agent[POSITION] - corner, stride)
    heading, depth = agent[HEADING], agent[SIGHT] - 1
    left, top = (
        x - (0, depth // 2, depth, depth // 2)[heading],
        y - (depth // 2, 0, depth // 2, depth)[heading],
    )
    columns = ((2 << depth) - 1 << left + depth) >> depth
    is_complete = True
    for row in range(height):
        if top <= row <= top + depth:
            episode[SEEN + row] |= columns
        wanted = (1 << width) - 1 if 0 < row < height - 1 else (1 << width - 1) - 2
        is_complete &= wanted & ~episode[SEEN + row] == 0
    return is_complete
