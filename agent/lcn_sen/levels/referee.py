"""Judges the episodes of a Gymnasium environment. It looks inside the level, so the agent never uses it."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

import gymnasium

from lcn_sen.errors import InputError
from lcn_sen.interface.checks import Seen, ViewReader
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y
from lcn_sen.success import Judgement, LastStep, SuccessRule, checked_flag
from lcn_sen.vocabulary import Action

_ENDINGS = {8: "goal", 9: "lava"}
_FLAGS = ("is_success", "success")
_FLAG_SET_TO_TRUE = re.compile(r"""(\[["'](is_)?success["']\] *=|["'](is_)?success["']:) *True""")


class _Step(NamedTuple):
    """What one layer of the environment returned."""

    is_move: bool
    reward: float
    terminated: bool
    truncated: bool


class Referee:
    """Call `begin` after each reset of the environment, and take every step through `step`."""

    def __init__(self, env: gymnasium.Env[Any, Any], rule: str = SuccessRule.AUTO) -> None:
        if rule not in list(SuccessRule):
            raise InputError(f"success: must be one of {', '.join(SuccessRule)}")
        kinds = [kind for layer in layers(env) for kind in type(layer).__mro__]
        if any(kind.__name__ == "MoveActionWrapper" for kind in kinds):
            raise InputError(
                "MoveActionWrapper gives the actions other meanings than the agent's; remove that wrapper"
            )
        self._layers: list[Any] = list(layers(env))[::-1]
        """The innermost first."""
        self._rule = SuccessRule(rule)
        if self._rule is SuccessRule.AUTO and any(map(_flags_its_wins, kinds)):
            self._rule = SuccessRule.FLAG
        self.begin()

    def begin(self) -> None:
        self._flag: Any = None
        self._entered: str | None = None
        self._logs: list[list[_Step]] = [[] for _ in self._layers]

    def step(self, action: int, seen: Seen) -> tuple[Any, Any, bool, bool, Any]:
        """Step the environment, and note what each of its layers returns.

        `seen` is its last observation, which tells what the agent enters if it has no grid of its own.
        """
        is_unknown = action == Action.FORWARD and not _has_grid(self._layers[0])
        self._entered = _ending_ahead(seen) if is_unknown else None
        # A wrapper in between would hide a layer's attributes, so its `step` is replaced for this call.
        own_steps = [vars(layer).get("step") for layer in self._layers]
        for layer, log in zip(self._layers, self._logs, strict=True):
            layer.step = partial(_logged_step, layer.step, log, action == Action.FORWARD)
        try:
            observation, reward, terminated, truncated, info = self._layers[-1].step(action)
        finally:
            for layer, own_step in zip(self._layers, own_steps, strict=True):
                del layer.step
                if own_step:
                    layer.step = own_step
        flags = (info.get(name) for name in _FLAGS) if isinstance(info, Mapping) else ()
        self._flag = next((flag for flag in flags if flag is not None), self._flag)
        return observation, reward, terminated, truncated, info

    def judgement(self) -> Judgement:
        """Judge the episode that has just ended."""
        rule, episode_return = self._rule, sum(step.reward for step in self._logs[-1])
        if rule is SuccessRule.AUTO:
            rule = SuccessRule.ENDING if self._flag is None else SuccessRule.FLAG
        if rule is SuccessRule.FLAG:
            name = "unless you choose the success rule 'ending', the level's success flag"
            success = bool(checked_flag(name, self._flag))
        elif rule in (SuccessRule.RETURN, SuccessRule.NONE):
            success = episode_return > 0
        elif rule is SuccessRule.ENDING:
            success = self._last_step().is_success
        else:
            step = self._last_step()
            success = step.terminated and not step.truncated
        return Judgement(success, rule, episode_return)

    def _last_step(self) -> LastStep:
        """The last step as seen by the innermost layer that ended the episode, before reward wrappers."""
        ended = [log for log in self._logs if log and (log[-1].terminated or log[-1].truncated)]
        log, level = ended[0], grid_level(self._layers[0]) or self._layers[0]
        if not any(step.reward for step in log):
            # A level without rewards may leave its task to a wrapper, which unlike a bonus waits for the end.
            log = next(filter(_rewards_only_the_end, ended), log)
        *earlier, last = log
        is_late = getattr(level, "step_count", 0) >= getattr(level, "max_steps", float("inf"))
        underfoot, goals = _underfoot(level)
        return LastStep(
            last.reward,
            [step.reward for step in earlier],
            last.terminated,
            last.truncated or is_late,
            self._entered or underfoot,
            [step.reward for step in earlier if step.is_move],
            goals == 1,
        )


def layers(env: gymnasium.Env[Any, Any]) -> Iterator[gymnasium.Env[Any, Any]]:
    """The wrappers from the outermost in, and then the level."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


def grid_level(env: Any, depth: int = 2) -> Any:
    """The environment if it has MiniGrid's grid, or else the one level that it holds, or else None."""
    if _has_grid(env):
        return env
    held = (value.unwrapped for value in vars(env).values() if isinstance(value, gymnasium.Env) and depth)
    found = {id(level): level for inner in held if (level := grid_level(inner, depth - 1)) is not None}
    return found.popitem()[1] if len(found) == 1 else None


def _has_grid(env: Any) -> bool:
    return hasattr(getattr(env, "grid", None), "grid") and hasattr(env, "agent_pos")


def _ending_ahead(seen: Seen) -> str | None:
    # A picture may be unreadable without its view's size, which only the agent is told.
    with suppress(InputError):
        return _ENDINGS.get(ViewReader().read(seen).item(AGENT_X, AGENT_Y - 1, 0))
    return None


def _logged_step(
    step: Callable[..., Any], log: list[_Step], is_move: bool, *arguments: Any, **settings: Any
) -> Any:
    result = step(*arguments, **settings)
    if len(result) != 5:
        raise InputError(f"its step() returns {len(result)} values, as in the old Gym, and not Gymnasium's 5")
    log.append(_Step(is_move, float(result[1]), bool(result[2]), bool(result[3])))
    return result


def _rewards_only_the_end(log: list[_Step]) -> bool:
    return len(log) > 1 and log[-1].reward > 0 >= max(step.reward for step in log[:-1])


def _underfoot(level: Any) -> tuple[str, int]:
    """The type of what the agent stands on, and how many cells have that type."""
    if not _has_grid(level):
        return "", 0
    grid, (x, y) = level.grid, level.agent_pos
    if not (0 <= x < grid.width and 0 <= y < grid.height and (cell := grid.get(x, y))):
        return "", 0
    return cell.type, sum(other.type == cell.type for other in grid.grid if other)


@cache
def _flags_its_wins(kind: type) -> bool:
    """Whether its `step` sets a flag to `True`. Its failures may have none, so no episode need show this."""
    with suppress(KeyError, OSError, TypeError):
        return bool(_FLAG_SET_TO_TRUE.search(inspect.getsource(vars(kind)["step"])))
    return False
