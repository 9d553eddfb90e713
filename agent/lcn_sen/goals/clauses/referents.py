"""Fills in what a clause leaves to the ones before it."""

import re

from lcn_sen.goals.clauses.mentions import ANCHOR, COLOR, IT, LETTING_GO, MENTION, NOUN, Piece
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.vocabulary import Kind
from lcn_sen.words import KIND_NOUNS

_DOOR = re.compile(rf"\b({'|'.join(KIND_NOUNS[Kind.DOOR])})")
_COLOR_AFTER = re.compile(rf" (the )?({COLOR})")
_DESCRIBING = re.compile(r"^(there is|theres|(you (will |can |should )?|youll |do you )?(see|notice))\b")
_TAKING = re.compile(r"\b(pick|grab|take|fetch|collect|lift|get(?! to\b))\b")
_DELIVERING = re.compile(r"\b(put|place|drop|set|lay|leave|release|let go|bring|carry)\b")
_FINDING = re.compile(r"\b(find|locate|look for)\b")
_KEY_USED = re.compile(rf"\b(?:use|using|with) (?:the|a|that|your) ((?:(?:{COLOR}) )?key)\b")


class Referents:
    """What has been said so far, which gives "it" a meaning and a bare noun its verb."""

    def __init__(self) -> None:
        self._things: list[str] = []
        self._last = self._held = ""
        self._colors: dict[str, str] = {}
        """For each noun, its last color in an earlier sentence."""
        self._new_colors: dict[str, str] = {}

    def end_sentence(self) -> None:
        self._colors |= self._new_colors

    def stages_of(self, text: str, clauses: list[Piece]) -> list[list[str]]:
        stages: list[list[str]] = []
        uses_it = bool(re.search(r"\b(use|using|with) it\b", text))
        for clause, following in zip(clauses, [*clauses[1:], Piece("")], strict=False):
            said = self._with_verb(clause.text)
            # Twice, for "put it next to it".
            resolved = self._resolve(self._resolve(said))
            leans = resolved != said or uses_it
            # "Put the key and the ball next to the box."
            shared = ANCHOR.search(following.text) if MENTION.match(following.text) else None
            if shared and LETTING_GO.search(said) and not ANCHOR.search(said):
                resolved += shared[0]
            resolved = MENTION.sub(self._complete, resolved)
            self._note(resolved)
            if _DESCRIBING.match(said) and not IT.search(said):
                continue
            if stages and clause.joined and not leans:
                stages[-1].append(resolved)
            else:
                stages.append([resolved])
        if used := _KEY_USED.search(text):
            self._held = f"the {used[1]}"
        return stages

    def _complete(self, mention: re.Match[str]) -> str:
        """After a red ball, "the ball" is that one, and "the blue one" is a ball."""
        said, noun = mention[0], re.search(rf"\b({NOUN})\b", "".join(self._things[-1:]))
        if noun and re.fullmatch(rf"the ({COLOR}) one", said):
            return said.removesuffix("one") + noun[1]
        color = self._colors.get(said.removeprefix("the "))
        is_bare = said.startswith("the ") and not _COLOR_AFTER.match(mention.string, mention.end())
        return f"the {color} {mention['name']}" if color and is_bare else said

    def _with_verb(self, clause: str) -> str:
        """Complete the second half of "open the red door, then the blue door"."""
        own, earlier = MENTION.match(clause), MENTION.search(self._last)
        if not (own and earlier):
            return clause
        verb = self._last[: earlier.start()]
        if own.end() == len(clause):
            return verb + clause + self._last[earlier.end() :]
        return verb + clause if ANCHOR.match(clause, own.end()) else clause

    def _resolve(self, clause: str) -> str:
        if not (it := IT.search(clause)):
            return clause
        before, after = clause[: it.start()], clause[it.end() :]
        things = self._things
        if MENTION.search(before):
            if not re.search(r"\b(to|beside|near|by) $", before):
                return clause
        elif re.search(r"\b(open|close|shut|unlock|through)\b", clause):
            things = [thing for thing in things if _DOOR.search(thing)] or things
        elif self._held and _DELIVERING.search(before):
            things = [self._held]
        elif LETTING_GO.search(clause) or _TAKING.search(clause):
            things = [thing for thing in things if not _DOOR.search(thing)] or things
        return before + things[-1] + after if things else clause

    def _note(self, clause: str) -> None:
        # Later clauses may repeat it, and LCN refuses a longer one anyway.
        self._last = clause if len(clause) <= MAX_CHARACTERS else ""
        if mention := MENTION.search(clause):
            name = mention["name"] + (mention["trait"] or "")
            # Once it has been handled, a thing is no longer where it was.
            if not _DOOR.search(name) and (_TAKING.search(clause) or LETTING_GO.search(clause)):
                self._things.append(f"the {name}")
                self._held = "" if LETTING_GO.search(clause) or ANCHOR.search(clause) else f"the {name}"
            else:
                self._held = "" if _FINDING.search(clause) and not _DOOR.search(name) else self._held
                self._things.append(f"the {mention['side'] or ''}{name}{mention['place'] or ''}")
            if named := re.search(rf"\b({COLOR}) ({NOUN})\b", self._things[-1]):
                self._new_colors[named[2]] = named[1]
