"""Enums, text and repeated fields."""

import re
from collections.abc import Callable, Iterable, Sequence, Sized
from enum import Enum
from functools import lru_cache
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from lcn_sen.errors import InputError
from lcn_sen.limits import MAX_NAME
from lcn_sen.vocabulary import OpenEnum

Member = TypeVar("Member", bound=Enum)
Open = TypeVar("Open", bound=OpenEnum)
Sent = TypeVar("Sent")
Read = TypeVar("Read")
Small = TypeVar("Small", bound=Message)

REMEMBERED, _LONGEST_REMEMBERED = 8192, 512
_SURROGATES = re.compile(r"[\ud800-\udfff]")


class Numbering(Generic[Member]):
    """Pairs an enum's members with the contract's numbers, by name. 0 stands for None.

    With no contract, a member's number is its place. `more` are further members with their numbers.
    """

    def __init__(
        self,
        members: Iterable[Member],
        contract: Any = None,
        prefix: str = "",
        more: Iterable[tuple[int, Member]] = (),
    ) -> None:
        self._members = {
            contract.Value(f"{prefix}_{member.name}") if contract else place: member
            for place, member in enumerate(members, 1)
        } | dict(more)
        self._numbers = {None: 0} | {member: number for number, member in self._members.items()}

    def write(self, member: Member | None) -> Any:
        return self._numbers[member]

    def read(self, number: int, field: str) -> Member:
        if number not in self._members:
            raise InputError(f"{field}: {f'{number} is not a known value' if number else 'is required'}")
        return self._members[number]

    def read_optional(self, number: int, field: str) -> Member | None:
        return self.read(number, field) if number else None

    def read_known(self, numbers: Iterable[int]) -> tuple[Member, ...]:
        """Leaves out what only a later release knows."""
        return tuple(self._members[number] for number in numbers if number in self._members)


class OpenNumbering(Numbering[Open]):
    """A member travels as its number in `field`, and a level's own name as text in `field`_name."""

    def __init__(self, members: type[Open], field: str) -> None:
        super().__init__(members)
        self._enum, self._field, self._name_field = members, field, f"{field}_name"

    def fields(self, value: Open | None) -> dict[str, Any]:
        return {self._name_field: value} if value and value.is_own else {self._field: self.write(value)}

    def read_from(self, message: Message) -> Open | None:
        number, name = getattr(message, self._field), getattr(message, self._name_field)
        if number and name:
            raise InputError(f"{self._name_field}: goes in place of `{self._field}`, not with it")
        return self.named(name, self._name_field) if name else self.read_optional(number, self._field)

    def named(self, name: str, field: str) -> Open:
        try:
            return self._enum(name)
        except ValueError:
            raise InputError(f"{field}: a name has 1 to {MAX_NAME} printable characters") from None


def check_length(field: str, values: Sized, limit: int) -> None:
    if len(values) > limit:
        raise InputError(f"{field}: its length is {len(values):,}, but may be at most {limit:,}")


def check_range(field: str, value: int, low: int, high: int) -> None:
    if not low <= value <= high:
        raise InputError(f"{field}: must be from {low} to {high:,}")


def write_text(text: str) -> str:
    """Replace lone surrogates, which a message cannot hold. LCN reads the result in the same way."""
    return _SURROGATES.sub("\ufffd", text)


def read_each(field: str, messages: Sequence[Sent], read: Callable[[Sent], Read], limit: int) -> list[Read]:
    check_length(field, messages, limit)
    values: list[Read] = []
    try:
        for message in messages:
            values.append(read(message))
    except InputError as error:
        raise InputError(f"{field}[{len(values)}].{error}") from None
    return values


def remembering(kind: type[Small], read: Callable[[Small], Read]) -> Callable[[Small], Read]:
    """Cache `read` by a message's bytes. For small messages that recur, that is quicker than reading."""
    read_bytes = lru_cache(REMEMBERED)(lambda data: read(kind.FromString(data)))

    def recall(message: Small) -> Read:
        data = message.SerializeToString()
        return read_bytes(data) if len(data) <= _LONGEST_REMEMBERED else read(message)

    return recall
