"""Expands the templates of this folder's lists.

In a template, `(a|b|)` is one of a, b and nothing, `<name>` is an entry of that list, and `{name}` is
filled in by the caller. A sign before a word marks it for a tag: `*` as the template's own, `^` as a
second one, and `!` as what cannot be understood.
"""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from random import Random
from typing import Any, TypeAlias

from lcn_sen.lcn.tags import LARGEST_SPELT, Detail, Tag
from lcn_sen.lcn.tokens import KIND_FLAG, tokens_of
from lcn_sen.paper.lcn.phrasings import GRAMMAR
from lcn_sen.readings import EVERY


@dataclass(eq=False, slots=True)
class Word:
    text: str
    mark: str = ""
    tags: dict[str, Tag] = field(default_factory=dict)
    links: "dict[str, Word | None]" = field(default_factory=dict)

    @property
    def is_tagged(self) -> bool:
        return bool(self.tags.get("verb") or self.tags.get("noun"))


Words: TypeAlias = list[Word]
Slot: TypeAlias = Words | Callable[[], Words]
"""What fills a `{name}`. A function is called when its place is reached, so it knows what came before."""
_Part: TypeAlias = tuple[str, Any]
"""A parsed piece of a template: (mark, word), ("(", choices), ("<", list name) or ("{", slot name)."""

_ORDERING = re.compile(r"\b(first|start|begin|step one)\b")
_ACTIONS = re.compile(r"(go forward|move over|look around) and")


def _read_lists() -> dict[str, Any]:
    lists: dict[str, Any] = {"break": ["\n"]}
    for path in sorted(Path(__file__).parent.glob("*.toml")):
        for name, entry in tomllib.loads(path.read_text("utf-8")).items():
            lists |= (
                {f"{name}.{key}": templates for key, templates in entry.items()}
                if isinstance(entry, dict)
                else {name: entry}
            )
    frames = [frame for frame in GRAMMAR["frames"] if not _ACTIONS.match(frame)]
    lists["frames"] = [frame for frame in frames if not _ORDERING.search(frame)]
    lists["opening_frames"] += [frame for frame in frames if _ORDERING.search(frame)]
    lists["doing_frames"] += GRAMMAR["ing_frames"]
    lists["fillers"] = [word for word in GRAMMAR["fillers"] if word != "first"]
    return lists


LISTS = _read_lists()
_EVEN = {"frames", "fillers", "common", "names"}


class Templates:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.is_plain = False
        """Whether to take the first of every list and of every choice."""

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def say(self, name: str, **slots: Slot) -> Words:
        return self._expand(self._entry(name), slots, [])

    def fill(self, template: str, **slots: Slot) -> Words:
        return self._expand(_parse(template), slots, [])

    def odd_word(self) -> str:
        """Make up a word that looks English, and that the network does not know."""
        first, second = self.rng.choices(all_words(), k=2)
        return first[: self.rng.randint(2, 4)] + second[-self.rng.randint(2, 5) :]

    def own_name(self, names: str = "names") -> str:
        """Draw what a level calls one of its types or, from the list `hues`, one of its colors."""
        if names == "names" and self.chance(0.05):
            return f"{self.odd_word()} {self.say('heads')[0].text}"
        return (
            self.odd_word()
            if self.chance(0.4)
            else self.rng.choice(self.fill(self.rng.choice(LISTS[names]))).text
        )

    def number(self, detail: Detail, owner: Word, least: int = 2) -> Words:
        """Write a number that is a detail of `owner`."""
        value = least + self.rng.randint(0, self.rng.choice([2, 5, 5, LARGEST_SPELT, 120]))
        is_spelt = 0 < value <= LARGEST_SPELT and self.chance(
            0.6 if detail in (Detail.COUNT, Detail.TIMES) else 0.2
        )
        text = LISTS["spelt"][value - 1] if is_spelt else str(value)
        if self.chance(0.02):
            # The reader refuses these, but only if they are tagged.
            text = self.rng.choice([f"-{value}", f"{value}.5", f"{value}.{self.rng.randrange(100)}"])
        elif self.chance(0.05):
            text, value, is_spelt = self.say("vague_number")[0].text, EVERY, True
        return [
            Word(text, tags={"noun": detail, "amount": value if is_spelt else 1}, links={"related": owner})
        ]

    def _entry(self, name: str) -> list[_Part]:
        entries, draw = LISTS[name], 0 if self.is_plain else self.rng.random()
        return _parse(entries[int(len(entries) * (draw if name in _EVEN else draw**1.5))])

    def _expand(self, parts: list[_Part], slots: Mapping[str, Slot], words: Words) -> Words:
        for sign, value in parts:
            if sign == "(":
                self._expand(value[0 if self.is_plain else int(len(value) * self.rng.random())], slots, words)
            elif sign == "<":
                self._expand(self._entry(value), slots, words)
            elif sign != "{":
                words.append(Word(self.odd_word() if value is None else value, sign))
            elif value == "name":
                words.append(Word(KIND_FLAG + self.own_name()))
            else:
                words += slot() if callable(slot := slots[value]) else slot
        return words


def marked(words: Words, sign: str = "*") -> Word | None:
    """Return the first word marked with `sign`, and unmark it so that no outer template takes it too."""
    for word in words:
        if word.mark == sign:
            word.mark = ""
            return word
    return None


@cache
def all_words() -> list[str]:
    return sorted({word for entries in LISTS.values() for word in re.findall("[a-z]{4,}", str(entries))})


@cache
def _parse(template: str) -> list[_Part]:
    (parts,) = _choices(iter(re.findall(r"[()|]|[^ ()|]+", template)))
    return parts


def _choices(pieces: Iterator[str]) -> list[list[_Part]]:
    choices: list[list[_Part]] = [[]]
    for piece in pieces:
        if piece == ")":
            break
        if piece == "|":
            choices.append([])
        elif piece == "(":
            choices[-1].append(("(", _choices(pieces)))
        elif piece.endswith("{odd}"):
            choices[-1].append((piece.removesuffix("{odd}"), None))
        elif len(piece) > 1 and piece[0] in "<{":
            choices[-1].append((piece[0], piece[1:-1]))
        else:
            mark = piece[0] if len(piece) > 1 and piece[0] in "*^!" else ""
            choices[-1] += [(mark, token) for token in tokens_of(piece.removeprefix(mark))]
    return choices
