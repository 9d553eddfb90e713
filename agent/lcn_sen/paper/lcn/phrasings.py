"""Draws instructions, and what each of them fits, from the grammar in `phrasings.toml`."""

import tomllib
import zlib
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from lcn_sen.language.words import COLOR_WORDS, KIND_NOUNS, plural
from lcn_sen.vocabulary import OBJECTS, Color, Kind, Subgoal, Target

Detail: TypeAlias = Literal["exact", "kind", "color", "any"]
"""What an instruction tells of its object: both color and kind, one of them, or neither."""


GRAMMAR = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_NOUNS = GRAMMAR["nouns"]
_COLOR_NAMES = {color: [word for word in COLOR_WORDS if COLOR_WORDS[word] is color] for color in Color}
_TELLING_WORDS = {
    "don't",
    *(action.split()[0] for verb in ("pick_up", "open", "unsupported") for action in GRAMMAR[verb]),
}
"""Words that would change a sentence's meaning as filler."""
_FILLER_WORDS = [
    word
    for frame in GRAMMAR["frames"] + GRAMMAR["ing_frames"]
    for word in frame.split()
    if word not in {"{do}", *_TELLING_WORDS}
]


class Instruction(NamedTuple):
    sentence: str
    fits: tuple[Target, ...] = ()
    """The things that it may be carried out on, wherever they are. Empty if no subgoal carries it out."""


class Phrasebook:
    """Training and held-out phrasings are disjoint.

    Held out are one in ten of the pairs of action and noun phrase, and some whole frames.
    `noisy` adds filler words, which serves training but no longer reads as English.
    """

    def __init__(self, seed: int, *, held_out: bool = False, noisy: bool = False) -> None:
        self._random = Random(seed)
        self._held_out, self._noisy = held_out, noisy

    def instruction(self, target: Target, detail: Detail) -> Instruction:
        """A request for `target`, or for anything that shares the told details with it."""
        is_door = target.kind is Kind.DOOR
        nouns = _NOUNS[detail] + (_NOUNS["exact_door"] if is_door and detail == "exact" else [])
        fits = tuple(
            other
            for other in OBJECTS
            if (other.kind is Kind.DOOR) == is_door
            and (other.kind is target.kind or detail in ("color", "any"))
            and (other.color is target.color or detail in ("kind", "any"))
        )
        verb = Subgoal.on(target).verb
        return Instruction(self._sentence(verb.name.lower(), nouns, target), fits)

    def unsupported(self, target: Target) -> Instruction:
        """A sentence of known words that no subgoal carries out."""
        is_door = target.kind is Kind.DOOR
        right_verb, wrong_verb = ("open", "pick_up") if is_door else ("pick_up", "open")
        named = _NOUNS["exact"] + _NOUNS["kind"]
        verb, nouns = self._random.choices(
            [
                ("unsupported", named + _NOUNS["color"] + _NOUNS["any"]),
                (wrong_verb, named),
                (right_verb, _NOUNS["several"]),
                (right_verb, ["", "it", "that"]),
            ],
            weights=[12, 5, 2, 1],
        )[0]
        return Instruction(self._sentence(verb, nouns, target))

    def _sentence(self, verb: str, nouns: list[str], target: Target) -> str:
        frame, action, noun = self._shape(verb, nouns)
        sentence = frame.format(do=action.format(it=self._phrase(noun, target)))
        return self._garbled(sentence, action in GRAMMAR[f"{verb}_whole"])

    def _phrase(self, noun: str, target: Target) -> str:
        color = self._mostly_first(_COLOR_NAMES[target.color])
        kind = self._mostly_first(KIND_NOUNS[target.kind])
        return noun.format(c=color, k=kind, ks=plural(kind))

    def _garbled(self, sentence: str, is_whole: bool) -> str:
        words = sentence.split()
        if self._noisy and not is_whole:
            words = [*self._chatter(), *words, *self._chatter()]
        while self._noisy and self._random.random() < 0.25:
            words.insert(self._random.randint(0, len(words)), self._random.choice(GRAMMAR["fillers"]))
        return " ".join(words)

    def _chatter(self) -> list[str]:
        """Filler words around a command, so that LCN copes with frames that the grammar lacks."""
        if self._random.random() >= 0.2:
            return []
        return self._random.choices(_FILLER_WORDS, k=self._random.randint(1, 5))

    def _shape(self, verb: str, nouns: list[str]) -> tuple[str, str, str]:
        pick = self._random.choice
        while True:
            roll = self._random.random()
            if roll < 0.15:
                frame, action = "{do}", pick(GRAMMAR[f"{verb}_whole"])
            elif roll < 0.23 and verb != "unsupported":
                frame = pick(GRAMMAR["ing_frames"])
                action = pick(GRAMMAR[f"{verb}_ing"])
            else:
                frame, action = self._frame(), self._mostly_first(GRAMMAR[verb], share=0.15)
            noun = self._mostly_first(nouns, share=0.15)
            is_plainest = action == GRAMMAR[verb][0] and verb != "unsupported"
            is_new_pair = zlib.crc32(f"{action}|{noun}".encode()) % 10 == 0 and not is_plainest
            if (is_new_pair or frame in GRAMMAR["held_out_frames"]) == self._held_out:
                return frame, action, noun

    def _frame(self) -> str:
        if self._held_out and self._random.random() < 0.1:
            return str(self._random.choice(GRAMMAR["held_out_frames"]))
        frame = "{do}"
        for chance in (0.6, 0.2):
            if self._random.random() < chance:
                frame = self._random.choice(GRAMMAR["frames"]).format(do=frame)
        return frame

    def _mostly_first(self, options: Sequence[str], share: float = 0.6) -> str:
        return options[0] if self._random.random() < share else self._random.choice(options)
