"""What a practice episode may do to SEN besides its room: move things, swap its actions, narrow its view."""

from lcn_sen.observation.tiles import BALL, EMPTY, KEY, PORTABLE_COUNT, VIEW, Bytes
from lcn_sen.practice import Verdict
from lcn_sen.runtime.jit import kernel
from lcn_sen.vocabulary import Action
from lcn_sen_env.practice import judging
from lcn_sen_env.practice.judging import EPISODE_FIELDS, IS_FRUGAL, SHUNS_SQUARES
from lcn_sen_env.practice.one_room_levels import ACTION_NOISE, MOTION, SIGHTS, TERRAIN
from lcn_sen_env.practice.targets import ANCHOR, DIRECTION, NONE, TARGET
from lcn_sen_env.simulator import grid, rooms
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SEES_THROUGH_WALLS, SIGHT, Flags, Ints
from lcn_sen_env.simulator.rng import Rng, below, chance
from lcn_sen_env.simulator.rooms import Room

MAX_MOVERS = 6
# The percentages of episodes with each disturbance. They are low, since most levels have none.
MOVING_PERCENT, NOISY_PERCENT, FRUGAL_PERCENT, SEE_THROUGH_PERCENT = 12, 12, 30, 8
# Further fields of an episode. MOVER is the tile code of what moves, and their positions begin at MOVERS.
NOISE_PERCENT, MOVER, MOVER_COUNT, MOVERS = range(EPISODE_FIELDS, EPISODE_FIELDS + 4)
FIELDS = MOVERS + MAX_MOVERS

_NOISE_ACTIONS = tuple(map(int, (Action.LEFT, Action.RIGHT, Action.DONE)))
_FORWARD = int(Action.FORWARD)


@kernel
def draw_view(agent: Ints, vary: Flags, random: Rng) -> None:
    draw = below(random, 100) if vary[SIGHTS] else 100
    agent[SIGHT] = 3 if draw < 4 else 5 if draw < 14 else VIEW
    agent[SEES_THROUGH_WALLS] = vary[SIGHTS] and chance(random, SEE_THROUGH_PERCENT)


@kernel
def draw(cells: Bytes, agent: Ints, room: Room, episode: Ints, vary: Flags, random: Rng) -> None:
    """Draw an episode's moving objects, stricter rules and action noise, after its room and subgoal."""
    space = rooms.empty_count(cells, room, agent[POSITION])
    if vary[MOTION] and space >= 6 and chance(random, MOVING_PERCENT):
        mover = BALL + below(random, 6) if chance(random, 70) else KEY + below(random, PORTABLE_COUNT)
        if mover not in (KEY + episode[TARGET], KEY + episode[ANCHOR], agent[CARRIED]):
            episode[MOVER], episode[MOVER_COUNT] = mover, 1 + below(random, min(MAX_MOVERS, space // 3))
            for index in range(MOVERS, MOVERS + episode[MOVER_COUNT]):
                episode[index] = rooms.free_cell(cells, room, agent[POSITION], random)
                cells[episode[index]] = mover
    episode[SHUNS_SQUARES] = vary[TERRAIN]
    # Only some episodes punish wasted actions. If all did, SEN would stop trying to pick up and toggle.
    episode[IS_FRUGAL] = vary[MOTION] and (episode[MOVER_COUNT] > 0 or chance(random, FRUGAL_PERCENT))
    # A random turn would change what a side means, so subgoals with a side get no action noise.
    if (
        vary[ACTION_NOISE]
        and episode[DIRECTION] == NONE
        and not episode[IS_FRUGAL]
        and chance(random, NOISY_PERCENT)
    ):
        episode[NOISE_PERCENT] = 5 + below(random, 20)


@kernel
def play(
    cells: Bytes, agent: Ints, room: Room, episode: Ints, skill: Ints, action: int, random: Rng
) -> Verdict:
    """`judging.play`, with action noise and moving objects."""
    if episode[NOISE_PERCENT] and chance(random, episode[NOISE_PERCENT]):
        action = _NOISE_ACTIONS[below(random, len(_NOISE_ACTIONS))]
    ahead = agent[POSITION] + grid.toward(agent[HEADING], room[3])
    if episode[MOVER_COUNT] and action == _FORWARD and cells[ahead] == EMPTY:
        # What moves into the way at the last moment stops the agent, but does no harm.
        _move(cells, agent, room, episode, random)
        return (
            judging.play(cells, agent, room, episode, skill, action)
            if cells[ahead] == EMPTY
            else Verdict.PLAYING
        )
    verdict = judging.play(cells, agent, room, episode, skill, action)
    _move(cells, agent, room, episode, random)
    return verdict


@kernel
def _move(cells: Bytes, agent: Ints, room: Room, episode: Ints, random: Rng) -> None:
    for index in range(MOVERS, MOVERS + episode[MOVER_COUNT]):
        here = episode[index]
        there = here + (below(random, 3) - 1) * room[3] + below(random, 3) - 1
        is_free = cells[there] == EMPTY and there != agent[POSITION] and rooms.is_inside(room, there)
        if is_free and cells[here] == episode[MOVER]:
            cells[here], cells[there], episode[index] = EMPTY, episode[MOVER], there
