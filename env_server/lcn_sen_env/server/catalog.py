"""The tasks that a server offers. It runs only the simulator and minigrid's unchanged levels itself."""

from collections.abc import Collection
from contextlib import closing, suppress
from functools import lru_cache
from typing import NamedTuple

from lcn_sen.api.v1 import common_pb2
from lcn_sen.errors import InputError, NotFoundError, checking
from lcn_sen.levels.env_args import parse_env_args
from lcn_sen.records import TaskRef
from lcn_sen.rpc.wire.fields import check_length
from lcn_sen.rpc.wire.records import RULES
from lcn_sen.success import SuccessRule
from lcn_sen_env.environment import HostedEpisodes, open_episodes
from lcn_sen_env.levels.loading import suggestion_for, users_ids
from lcn_sen_env.levels.originals import is_minigrids, is_users, minigrids_specs
from lcn_sen_env.levels.registry import Level, Measures, checked, measure, named_level, playable
from lcn_sen_env.references import defined_task, is_level_name, reference
from lcn_sen_env.server.isolation import IsolatedEpisodes, LevelProcess, Sandbox
from lcn_sen_env.tasks.task_file import MAX_FILE_BYTES, Task, built_in_task, parse_task


class Offer(NamedTuple):
    """A task that has been checked."""

    task: Task | Level
    reference: TaskRef
    measures: Measures
    sandbox: Sandbox | None = None
    """Where it has to run, if not in the server."""

    def open(self, seed: int, episodes: range) -> HostedEpisodes:
        if self.sandbox and isinstance(self.task, Level):
            return IsolatedEpisodes(self.sandbox, self.task, seed, episodes)
        return open_episodes(self.task, seed, episodes)


class Catalog:
    """Checks the tasks that clients ask for. Its constructor tries each of the operator's levels."""

    def __init__(self, sandbox: Sandbox, allowed_env_args: Collection[str] = ()) -> None:
        self._sandbox, self._allowed_env_args = sandbox, frozenset(allowed_env_args)
        self._own_ids: list[str] = []
        """What the operator's modules register or patch."""
        self.playable_own_ids: list[str] = []
        if sandbox.modules:
            self._try_own_levels()

    def offer(self, source: common_pb2.TaskSource) -> Offer:
        task = _read_task(source, self._own_ids)
        if not isinstance(task, Level):
            return offer_of(task)
        # A setting reaches the level's constructor, where it may name a path or a grid of any size.
        for name in sorted(task.env_args.keys() - self._allowed_env_args):
            raise InputError(
                f"task.env_args: this server does not take {name}; it needs --allow-env-arg {name}"
            )
        # With the wrong settings, even one of minigrid's levels looks for a free cell for ever.
        is_safe = not task.env_args and task.name not in self._own_ids
        with checking(f"task.{source.WhichOneof('source')}: "):
            if is_safe and (is_minigrids(task.name) or not self._sandbox.modules):
                return offer_of(task)
            return _isolated_offer(self._sandbox, task.name, source.SerializeToString(deterministic=True))

    def _try_own_levels(self) -> None:
        process = LevelProcess(self._sandbox)
        try:
            self._own_ids = process.call("listing the levels", len(minigrids_specs()), _own_ids)
            for level_id in self._own_ids:
                process = LevelProcess(self._sandbox) if process.failure else process
                with suppress(InputError):
                    self.playable_own_ids += process.call(level_id, 1, playable, [level_id])
        finally:
            process.close()


def offer_of(task: Task | Level) -> Offer:
    if isinstance(task, Level):
        return Offer(level := checked(task), reference(level), measure(task))
    return Offer(
        task, reference(task), Measures(task.max_steps, len(task.rooms), *task.size, bool(task.mission))
    )


@lru_cache(1024)
def _isolated_offer(sandbox: Sandbox, name: str, source: bytes) -> Offer:
    with closing(LevelProcess(sandbox)) as process:
        return process.call(name, 1, _offer_for, source)._replace(sandbox=sandbox)


def _offer_for(source: bytes) -> Offer:
    """The source is read again, since what an id means depends on the modules that have been imported."""
    return offer_of(_read_task(common_pb2.TaskSource.FromString(source)))


def _own_ids() -> list[str]:
    return sorted({*users_ids(), *filter(is_users, minigrids_specs())})


def _read_task(source: common_pb2.TaskSource, own_ids: Collection[str] = ()) -> Task | Level:
    form = source.WhichOneof("source")
    if form is None:
        raise InputError("task: one of name, toml and json is required")
    check_length(f"task.{form}", getattr(source, form).encode(), MAX_FILE_BYTES)
    if form == "name" and (is_level_name(source.name) or source.name in own_ids):
        with checking("task.env_args: "):
            env_args = parse_env_args(source.env_args)
        rule = RULES.read_optional(source.success_rule, "task.success_rule") or SuccessRule.AUTO
        with checking("task.name: "):
            level = named_level(
                source.name, source.missions if source.HasField("missions") else None, env_args
            )
        return level.changed(success=rule, independent=source.independent, full_view=source.full_view)
    for field, _ in reversed(source.ListFields()[1:]):
        raise InputError(f"task.{field.name}: goes only with a level's id in `name`")
    if form == "toml":
        return parse_task(source.toml.removeprefix("\ufeff"), "task.toml")
    if form == "json":
        return defined_task(source.json, "task.json")
    try:
        return built_in_task(source.name)
    except NotFoundError as error:
        raise NotFoundError(f"task.name: {error} or a level{suggestion_for(source.name)}") from None
