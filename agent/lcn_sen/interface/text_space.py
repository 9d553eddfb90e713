"""Gymnasium's space for missions, instructions and descriptions. It works in `AsyncVectorEnv` too.

That class reads its shared memory once, before any episode, and hands out deep copies of what it read.
Arrays are views and so keep up, but a plain `Text` is read as strings. This space is read as a view.
"""

import ctypes
import multiprocessing
import string
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector.utils import create_shared_memory, read_from_shared_memory, write_to_shared_memory

from lcn_sen.limits import MAX_MISSION

_BYTES_PER_CHARACTER = 4
"""At most, in UTF-8."""


class AnyText(spaces.Text):
    """It holds text in any script, though its samples are ASCII."""

    def __init__(self) -> None:
        super().__init__(MAX_MISSION, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


class _Slot(ctypes.Structure):
    _fields_ = (("length", ctypes.c_int32), ("text", ctypes.c_ubyte * (MAX_MISSION * _BYTES_PER_CHARACTER)))


class _SharedTexts(Sequence[str]):
    def __init__(self, slots: Any) -> None:
        self._slots = slots

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return tuple(self)[row]
        slot = self._slots[row]
        return ctypes.string_at(slot.text, slot.length).decode(errors="surrogatepass")

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)


@create_shared_memory.register(AnyText)
def _create(space: AnyText, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.Array(_Slot, n)


@read_from_shared_memory.register(AnyText)
def _read(space: AnyText, shared_memory: Any, n: int = 1) -> Any:
    return _SharedTexts(shared_memory.get_obj())


@write_to_shared_memory.register(AnyText)
def _write(space: AnyText, index: int, value: str, shared_memory: Any) -> None:
    """A text that is too long for the space is cut short."""
    slot, encoded = shared_memory.get_obj()[index], value[: space.max_length].encode(errors="surrogatepass")
    slot.text[: len(encoded)], slot.length = encoded, len(encoded)
