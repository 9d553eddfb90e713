"""Steps minigrid's own levels on arrays. minigrid still draws each episode, so seeds keep their meaning."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from lcn_sen.observation import tiles
from lcn_sen.observation.tiles import EMPTY, GOAL, LAVA, VIEW, Bytes
from lcn_sen.observation.whole_grids import with_agent
from lcn_sen.runtime.jit import uncounted_kernel
from lcn_sen.success import SuccessRule
from lcn_sen.vocabulary import Action
from lcn_sen_env.levels.hosted import HostedLevel, MiniGridEnv
from lcn_sen_env.levels.obstacles import Obstacles
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.levels.registry import Level, measure, start
from lcn_sen_env.levels.rules import Rules, Thing, knows_rules, rules_of
from lcn_sen_env.simulator import grid, missions
from lcn_sen_env.simulator.drawing import Scene, scene_in
from lcn_sen_env.simulator.grid import CARRIED, HEADING, POSITION, SEES_THROUGH_WALLS, Flags, Grids, Ints

STEPS, MAX_STEPS = range(2)
_HANDS = 0
"""The index of the carried box's contents. It is a cell of the margin, which holds nothing else."""


def can_be_compiled(level: Level) -> bool:
    """Whether arrays can step the level. Never a user's, whose code may change any rule."""
    return level.success is SuccessRule.AUTO and not is_users(level.name) and _usual_rules(level) is not None


@lru_cache(1024)
def _usual_rules(level: Level) -> Rules | None:
    """Return the rules of a trial episode, or None if arrays cannot step the level.

    The actions and the number of obstacles are the same in every episode.
    """
    episode = start(level, seed=0)
    env = episode.env
    is_usual = episode.is_bare and env.agent_view_size == VIEW and env.max_steps > 0
    return rules_of(env) if is_usual and knows_rules(env) else None


class CompiledLevels:
    """Implements `lcn_sen_env.levels.episodes.Levels`."""

    def __init__(self, level: Level, count: int) -> None:
        measures, rules = measure(level), _usual_rules(level)
        assert rules
        self.grids = grids = Grids(count, measures.width, measures.height)
        self._has_full_view = level.full_view
        self._actions = np.array(rules.actions, np.int64)
        self._obstacles = None if rules.obstacles is None else Obstacles(grids, len(rules.obstacles))
        self._clocks = np.zeros((count, 2), np.int64)
        self._contents = np.zeros_like(grids.cells)
        self._missions = np.zeros((count, missions.FIELDS), np.int64)
        self._marks = np.zeros((count, 2, grids.cells.shape[1]), np.uint8)
        ys, xs = np.mgrid[: measures.height, : measures.width].reshape(2, -1) + grid.MARGIN
        self._positions: list[int] = (ys * grids.stride + xs).tolist()
        """Each cell's position in our grid, in the order in which minigrid lists the cells."""

    def put(self, row: int, episode: HostedLevel) -> None:
        grids, env, rules = self.grids, episode.env, rules_of(episode.env)
        placed = {at: thing for at, thing in zip(self._positions, env.grid.grid, strict=True) if thing}
        grids.layout(row)[:], self._contents[row] = EMPTY, EMPTY
        grids.cells[row, list(placed)] = [_code(thing) for thing in placed.values()]
        things = {thing: at for at, thing in placed.items()}
        agent = self._position(*env.agent_pos), env.agent_dir, EMPTY, bool(env.see_through_walls)
        grids.agents[row, [POSITION, HEADING, CARRIED, SEES_THROUGH_WALLS]] = agent
        for thing, at in things.items():
            if thing.contains:
                self._contents[row, at] = _code(thing.contains)
        self._clocks[row] = 0, env.max_steps
        self._put_mission(row, env, rules, things)
        if self._obstacles:
            self._obstacles.put(row, [things[obstacle] for obstacle in rules.obstacles or ()], env.np_random)

    def step(self, actions: Ints, rewards: NDArray[np.float64], terminated: Flags, truncated: Flags) -> None:
        grids, taken = self.grids, self._actions[actions]
        is_blocked = self._obstacles.move(~(terminated | truncated)) if self._obstacles else None
        state = grids.cells, grids.agents, grids.stride, self._contents, self._missions, self._marks
        _step(*state, self._clocks, taken, rewards, terminated, truncated)
        if is_blocked is not None:
            crashes = is_blocked & (taken == Action.FORWARD)
            rewards[crashes], terminated[crashes] = -1, True

    def judgements(self) -> tuple[()]:
        return ()

    def sights(self) -> tuple[Bytes, None, bytes]:
        return self.grids.views(), None, self.grids.directions()

    def whole_grids(self) -> list[tuple[int, Bytes]]:
        rows = range(len(self._clocks)) if self._has_full_view else ()
        return [
            (row, with_agent(tiles.to_symbolic(self.grids.layout(row)), *self.grids.pose(row)))
            for row in rows
        ]

    def scene(self, row: int) -> Scene:
        return scene_in(self.grids, row)

    def _put_mission(self, row: int, env: MiniGridEnv, rules: Rules, things: dict[Thing, int]) -> None:
        mission, marks = self._missions[row], self._marks[row]
        mission[:] = marks[:] = 0
        for stage, clauses in enumerate(rules.stages):
            for number, clause in enumerate(clauses, 2 * stage):
                fields = mission[missions.fields_of(number) :]
                fields[missions.CHECK], fields[missions.IS_STRICT] = clause.check, clause.is_strict
                fields[missions.HELD] = missions.EMPTY_HANDS
                for field, cell in enumerate(clause.cells, missions.CELL):
                    fields[field] = self._position(*cell)
                for which, members in enumerate(clause.sets):
                    marks[:, [things[member] for member in members]] |= missions.bit_of(number, which)
        mission[missions.IN_HANDS] = missions.EMPTY_HANDS

    def _position(self, x: int, y: int) -> int:
        return self._positions[y * self.grids.width + x]


def _code(thing: Thing) -> int:
    return _code_of_symbol(thing.encode())


@lru_cache
def _code_of_symbol(symbol: tuple[int, int, int]) -> int:
    return int(tiles.cells_from_symbolic(np.array(symbol)))


@uncounted_kernel
def _step(
    cells: Bytes,
    agents: Ints,
    stride: int,
    contents: Bytes,
    mission_fields: Ints,
    marks: Bytes,
    clocks: Ints,
    actions: Ints,
    rewards: NDArray[np.float64],
    terminated: Flags,
    truncated: Flags,
) -> None:
    for row in range(len(cells)):
        if terminated[row] or truncated[row]:
            continue
        action, effect = actions[row], grid.act(cells[row], agents[row], stride, actions[row])
        position = agents[row, POSITION]
        ahead = position + grid.toward(agents[row, HEADING], stride)
        if effect == grid.PICKED:
            contents[row, _HANDS] = contents[row, ahead]
        elif effect == grid.DROPPED:
            contents[row, ahead] = contents[row, _HANDS]
        elif effect == grid.EMPTIED_BOX:
            cells[row, ahead], contents[row, ahead] = contents[row, ahead], EMPTY
        status = missions.judge(
            mission_fields[row], marks[row], cells[row], stride, position, ahead, action, effect
        )
        entered = cells[row, position] if effect == grid.MOVED else EMPTY
        is_won = status == missions.SUCCESS or (status == missions.GOES_ON and entered >= GOAL)
        clocks[row, STEPS] += 1
        if is_won:
            rewards[row] = 1 - 0.9 * (clocks[row, STEPS] / clocks[row, MAX_STEPS])
        terminated[row] = is_won or status == missions.FAILURE or entered == LAVA
        truncated[row] = clocks[row, STEPS] >= clocks[row, MAX_STEPS]
