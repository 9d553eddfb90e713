"""Draws instructions, and what each of them fits, from the grammar in `phrasings.toml`."""

import tomllib
import zlib
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple, TypeAlias

from lcn_sen.language.words import COLOR_WORDS, KIND_NOUNS, plural
from lcn_sen.vocabulary import OBJECTS, Color, Kind, Qualifier, Subgoal, Target, Verb

Detail: TypeAlias = Literal["exact", "kind", "color", "any"]
"""What an instruction tells of its object: both color and kind, one of them, or neither."""


def read_grammar(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


GRAMMAR = read_grammar("phrasings")
_NOUNS = GRAMMAR["nouns"]
_COLOR_NAMES = {color: [word for word in COLOR_WORDS if COLOR_WORDS[word] is color] for color in Color}


class Instruction(NamedTuple):
    sentence: str
    fits: tuple[Target, ...] = ()
    """The things that it may be carried out on, wherever they are."""
    verb: Verb | None = None
    """None if no subgoal carries it out."""
    qualifier: Qualifier | None = None
    anchors: tuple[Target, ...] = ()
    anchor_qualifier: Qualifier | None = None


class Phrasebook:
    """Training and held-out phrasings are disjoint.

    Held out are one in ten of the pairs of action and noun phrase, and some whole frames.
    `noisy` adds stray words, which serves training but no longer reads as English.
    """

    grammar = GRAMMAR
    telling_words = frozenset(
        {
            "don't",
            *(action.split()[0] for verb in ("pick_up", "open", "unsupported") for action in GRAMMAR[verb]),
        }
    )
    """Those that would change a sentence's meaning as stray words."""

    def __init__(self, seed: int, *, held_out: bool = False, noisy: bool = False) -> None:
        self._random = Random(seed)
        self._held_out, self._noisy = held_out, noisy
        frames = " ".join(self.grammar["frames"] + self.grammar["ing_frames"])
        self._stray_words = [word for word in frames.split() if word not in {"{do}", *self.telling_words}]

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
        return Instruction(self._sentence(verb.name.lower(), nouns, target), fits, verb)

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
        return self._garbled(sentence, action in self.grammar[f"{verb}_whole"])

    def _phrase(self, noun: str, target: Target, is_plain: bool = False) -> str:
        share = 1 if is_plain else 0.6
        color = self._mostly_first(_COLOR_NAMES[target.color], share)
        kind = self._mostly_first(self._kind_nouns(target.kind), share)
        return noun.format(c=color, k=kind, ks=plural(kind))

    def _kind_nouns(self, kind: Kind) -> list[str]:
        return list(KIND_NOUNS[kind])

    def _garbled(self, sentence: str, is_whole: bool) -> str:
        words = sentence.split()
        if self._noisy and not is_whole:
            words = [*self._chatter(), *words, *self._chatter()]
        while self._noisy and self._random.random() < 0.25:
            words.insert(self._random.randint(0, len(words)), self._random.choice(self.grammar["fillers"]))
        return " ".join(words)

    def _chatter(self) -> list[str]:
        """Stray words around a command, so that LCN copes with frames that the grammar lacks."""
        if self._random.random() >= 0.2:
            return []
        return self._random.choices(self._stray_words, k=self._random.randint(1, 5))

    def _shape(self, verb: str, nouns: list[str]) -> tuple[str, str, str]:
        pick = self._random.choice
        while True:
            roll = self._random.random()
            if roll < 0.15:
                frame, action = "{do}", pick(self.grammar[f"{verb}_whole"])
            elif roll < 0.23 and verb != "unsupported":
                frame = pick(self.grammar["ing_frames"])
                action = pick(self.grammar[f"{verb}_ing"])
            else:
                frame, action = self._frame(), self._mostly_first(self.grammar[verb], share=0.15)
            noun = self._mostly_first(nouns, share=0.15)
            is_plainest = action == self.grammar[verb][0] and verb != "unsupported"
            is_new_pair = zlib.crc32(f"{action}|{noun}".encode()) % 10 == 0 and not is_plainest
            if (is_new_pair or frame in self.grammar["held_out_frames"]) == self._held_out:
                return frame, action, noun

    def _frame(self) -> str:
        if self._held_out and self._random.random() < 0.1:
            return str(self._random.choice(self.grammar["held_out_frames"]))
        frame = "{do}"
        for chance in (0.6, 0.2):
            if self._random.random() < chance:
                frame = self._random.choice(self.grammar["frames"]).format(do=frame)
        return frame

    def _mostly_first(self, options: list[str], share: float = 0.6) -> str:
        return options[0] if self._random.random() < share else self._random.choice(options)
