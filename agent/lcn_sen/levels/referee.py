"""Judges the episodes of a Gymnasium environment. It looks inside the level, so the agent never uses it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import gymnasium

from lcn_sen.errors import InputError
from lcn_sen.success import Judgement, LastStep, SuccessRule

_FLAGS = ("is_success", "success")


class Referee:
    """Call `begin` after each reset of the environment, and `note` after each step."""

    def __init__(self, env: gymnasium.Env[Any, Any], rule: str = SuccessRule.AUTO) -> None:
        if rule not in list(SuccessRule):
            raise InputError(f"success: must be one of {', '.join(SuccessRule)}")
        if any(kind.__name__ == "MoveActionWrapper" for layer in layers(env) for kind in type(layer).__mro__):
            raise InputError(
                "MoveActionWrapper gives the actions other meanings than the agent's; remove that wrapper"
            )
        self._env, self._rule = env, SuccessRule(rule)
        self._logs = [_StepLog(layer) for layer in layers(env)][::-1]
        """One log for each layer, the innermost first."""
        self.begin()

    def begin(self) -> None:
        self._flag: Any = None
        self._return = 0.0
        for log in self._logs:
            log.begin()

    def note(self, reward: float, info: Any) -> None:
        """Take what the outermost wrapper returned."""
        self._return += reward
        flags = (info.get(name) for name in _FLAGS) if isinstance(info, Mapping) else ()
        self._flag = next((flag for flag in flags if flag is not None), self._flag)

    def judgement(self) -> Judgement:
        """Judge the episode that has just ended."""
        rule = self._rule
        if rule is SuccessRule.AUTO:
            rule = SuccessRule.ENDING if self._flag is None else SuccessRule.FLAG
        if rule is SuccessRule.FLAG:
            success = self._checked_flag()
        elif rule in (SuccessRule.RETURN, SuccessRule.NONE):
            success = self._return > 0
        else:
            step = self._last_step()
            success = step.is_success if rule is SuccessRule.ENDING else step.terminated
        return Judgement(success, rule, self._return)

    def _checked_flag(self) -> bool:
        """A level may set its flag only when it is true."""
        if getattr(self._flag, "size", 1) != 1 or self._flag not in (None, False, True):
            raise InputError(
                f"the level's success flag must be true or false, not {str(self._flag)[:40]!r}; "
                "to do without it, choose the success rule 'ending'"
            )
        return bool(self._flag)

    def _last_step(self) -> LastStep:
        """The last step as seen by the innermost layer that ended the episode, before reward wrappers."""
        log = next((log for log in self._logs if any(log.ending)), self._logs[-1])
        level: Any = self._env.unwrapped
        underfoot = level.grid.get(*level.agent_pos) if hasattr(level, "grid") else None
        earlier = log.rewards[:-1] or log.rewards_before
        return LastStep(log.rewards[-1], earlier, *log.ending, getattr(underfoot, "type", ""))


def layers(env: gymnasium.Env[Any, Any]) -> Iterator[gymnasium.Env[Any, Any]]:
    """The wrappers from the outermost in, and then the level."""
    yield env
    if isinstance(env, gymnasium.Wrapper):
        yield from layers(env.env)


class _StepLog:
    """Takes the place of one layer's `step`. A wrapper in between would hide that layer's attributes."""

    def __init__(self, layer: Any) -> None:
        self._step = vars(layer).get("step") or partial(type(layer).step, layer)
        self.rewards: list[float] = []
        self.rewards_before: list[float] = []
        """An earlier episode's rewards. They reveal a step cost when this episode has only one step."""
        self.ending = False, False
        layer.step = self

    def begin(self) -> None:
        self.rewards, self.rewards_before = [], self.rewards[:-1] or self.rewards_before
        self.ending = False, False

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        result = self._step(*arguments, **settings)
        self.rewards.append(float(result[1]))
        self.ending = bool(result[2]), bool(result[3])
        return result
