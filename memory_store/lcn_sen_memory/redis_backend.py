"""The deployed database: Redis 7.0 or later. Records are fields of one hash, beside the sorted sets.

A write is planned in Python and applied by one script, unless another write has come between. A process that
loses such a race has the next turn, or a long job in another process could starve it.
"""

import random
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import redis

from lcn_sen.errors import AccessError, ExhaustedError, InputError, UnavailableError
from lcn_sen.storage import Capacity, Fullness
from lcn_sen_memory.backend import BUSY_SECONDS, END, SCHEMA_VERSION, Changes, Reader, Result
from lcn_sen_memory.space import capacity_of

_META, _RECORDS, _SET_PREFIX = "{lcn-sen}:meta", "{lcn-sen}:records", "{lcn-sen}:shelf:"
_TURN = "{lcn-sen}:turn"
_CHUNK = 1000
"""Lua can unpack only a few thousand arguments at once."""
_READ_SECONDS, _WRITE_SECONDS = 5, BUSY_SECONDS
"""Socket timeouts. A lost reply blocks this process's writes that long, which runs must outlast."""

# The flags make a full Redis refuse the script before it starts, rather than in the middle.
_APPLY = """#!lua flags={flags}
if (redis.call('GET', KEYS[2]) or ARGV[3]) ~= ARGV[3] then return 0 end
if (redis.call('HGET', KEYS[1], 'revision') or '0') ~= ARGV[1] then
  redis.call('SET', KEYS[2], ARGV[3], 'PX', 1000)
  return 0
end
redis.call('DEL', KEYS[2])
redis.call('HINCRBY', KEYS[1], 'revision', 1)
redis.call('HSET', KEYS[1], 'format', ARGV[2])
local at = 4
while at <= #ARGV do
  local command, key, last = ARGV[at], ARGV[at + 1], at + 2 + tonumber(ARGV[at + 2])
  local arguments = {{}}
  for index = at + 3, last do
    if command == 'ZADD' then arguments[#arguments + 1] = '0' end
    arguments[#arguments + 1] = ARGV[index]
  end
  redis.call(command, key, unpack(arguments))
  at = last + 1
end
return 1
"""
# Not MULTI, which a full Redis refuses.
_SIZES = """#!lua flags=no-cluster,no-writes
local sizes = {}
for index, key in ipairs(KEYS) do sizes[index] = redis.call('ZCARD', key) end
return sizes
"""
_EMPTY_WRITE = "#!lua flags=no-cluster\nreturn 0"


class RedisBackend:
    def __init__(self, url: str) -> None:
        try:
            _check_url(url)
            self._redis: Any = redis.Redis.from_url(url, socket_timeout=_READ_SECONDS)
            # A large commit keeps Redis busy for longer than a read should ever wait.
            self._writer: Any = redis.Redis.from_url(url, socket_timeout=_WRITE_SECONDS)
            where: Any = self._redis.connection_pool.make_connection()
        except (TypeError, ValueError, redis.RedisError):
            # The cause could quote a password.
            raise InputError(
                "a Redis URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss://, "
                "where DB is a number and the password is percent-encoded"
            ) from None
        self.name = f"Redis at {where.host}:{where.port}"
        self._lock = threading.Lock()
        self._hint = ""
        self._token = uuid.uuid4().hex
        self._sizes = self._redis.register_script(_SIZES)
        self._apply = self._writer.register_script(_APPLY.format(flags="no-cluster"))
        self._apply_when_full = self._writer.register_script(_APPLY.format(flags="no-cluster,allow-oom"))
        with self.read():
            self._revision()

    def close(self) -> None:
        self._redis.close()
        self._writer.close()

    def weaknesses(self) -> list[str]:
        """The settings under which Redis may lose acknowledged writes."""
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        # Managed servers often forbid CONFIG.
        with suppress(redis.RedisError):
            actual = self._redis.config_get(*wanted)
            return [f"{name} is not {value}" for name, value in wanted.items() if actual.get(name) != value]
        return []

    def capacity(self) -> Capacity:
        with self.read():
            with suppress(redis.ResponseError):
                memory = self._redis.info("memory")
                if limit := memory.get("maxmemory") or memory.get("total_system_memory"):
                    used = memory["used_memory"] - memory.get("mem_not_counted_for_evict", 0)
                    return capacity_of(used, limit - used, limit)
            # If INFO is forbidden, Redis's own refusal at the limit is all there is to go by.
            try:
                self._redis.eval(_EMPTY_WRITE, 0)
            except redis.OutOfMemoryError:
                return Capacity(0, 0, Fullness.FULL)
            return Capacity(0, 0, Fullness.OK)

    @contextmanager
    def read(self) -> Iterator[Reader]:
        try:
            yield self
        except redis.AuthenticationError:
            raise AccessError(f"{self.name}: the user name or password is missing or wrong") from None
        except redis.OutOfMemoryError:
            raise ExhaustedError(f"{self.name} is full; delete trajectories or raise its maxmemory") from None
        except redis.RedisError as error:
            raise UnavailableError(f"{self.name}: {error}{self._hint}") from None

    def write(self, plan: Callable[[Reader, Changes], Result]) -> Result:
        give_up, has_lost = time.monotonic() + BUSY_SECONDS, False
        while time.monotonic() < give_up:
            # The lock only saves retries: this process's threads would invalidate one another's plans.
            with self._lock, self.read():
                revision, changes = self._revision(), Changes()
                try:
                    result = plan(self, changes)
                except InputError:
                    if self._revision() == revision:
                        raise
                    continue
                if has_lost and not changes:
                    self._redis.delete(_TURN)
                if not changes or self._is_applied(changes, revision):
                    return result
            has_lost = True
            time.sleep(random.uniform(0, 0.02))
        raise UnavailableError(f"{self.name}: other writers kept it busy for {BUSY_SECONDS} s")

    def get(self, names: Sequence[str]) -> list[bytes | None]:
        return [data for chunk in _chunks(names) for data in self._redis.hmget(_RECORDS, chunk)]

    def ranges(
        self,
        set_names: Sequence[str],
        limit: int,
        low: str = "",
        high: str = END,
        *,
        descending: bool = False,
    ) -> list[list[str]]:
        bounds = (f"({high}", f"[{low}") if descending else (f"[{low}", f"({high}")
        pipeline = self._redis.pipeline(transaction=False)
        for set_name in set_names:
            pipeline.zrange(_SET_PREFIX + set_name, *bounds, desc=descending, bylex=True, offset=0, num=limit)
        return [[entry.decode() for entry in entries] for entries in pipeline.execute()]

    def sizes(self, set_names: Sequence[str]) -> list[int]:
        return [
            size
            for chunk in _chunks(set_names)
            for size in self._sizes([_SET_PREFIX + name for name in chunk])
        ]

    def now(self) -> float:
        seconds, microseconds = self._redis.time()
        return float(seconds + microseconds / 1e6)

    def _is_applied(self, changes: Changes, revision: int) -> bool:
        apply = self._apply_when_full if changes.makes_room else self._apply
        try:
            is_applied = apply([_META, _TURN], [revision, SCHEMA_VERSION, self._token, *_commands(changes)])
        except redis.ConnectionError:
            self._hint = " (it went away in a write, as Redis does when its disk is full; see its log)"
            raise
        self._hint = ""
        return bool(is_applied)

    def _revision(self) -> int:
        version, revision = self._redis.hmget(_META, "format", "revision")
        if version is not None and int(version) != SCHEMA_VERSION:
            raise InputError(
                f"{self.name}: store format {int(version)}; this release reads format {SCHEMA_VERSION}"
            )
        return int(revision or 0)


def _check_url(url: str) -> None:
    """Reject what redis-py misreads: a bad path, or a password with an unescaped "/", "?" or "#"."""
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna")
    if not (host and re.fullmatch(r"(/[0-9]+)?/?", parts.path)) or "@" in parts.query or "#" in url:
        raise ValueError


def _chunks(items: Sequence[Result]) -> Iterator[Sequence[Result]]:
    return (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))


def _commands(changes: Changes) -> Iterator[str | bytes | int]:
    """Flatten the changes for `_APPLY`: each command's name, key, argument count and arguments."""
    records = changes.records.items()
    commands: list[tuple[str, str, Sequence[str | bytes]]] = [
        ("HSET", _RECORDS, [part for name, data in records if data is not None for part in (name, data)]),
        ("HDEL", _RECORDS, [name for name, data in records if data is None]),
        *(("ZADD", _SET_PREFIX + set_name, entries) for set_name, entries in changes.added.items()),
        *(("ZREM", _SET_PREFIX + set_name, entries) for set_name, entries in changes.removed.items()),
    ]
    for command, key, arguments in commands:
        for chunk in _chunks(arguments):
            yield from (command, key, len(chunk), *chunk)
