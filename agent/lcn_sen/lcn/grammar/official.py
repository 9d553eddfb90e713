"""Missions in the words of BabyAI, of MiniGrid and of the agent itself."""

from dataclasses import replace

from lcn_sen.lcn.grammar.commands import Clause, joined
from lcn_sen.lcn.grammar.stories import BABYAI_VERBS, Stories
from lcn_sen.lcn.grammar.templates import Word, marked
from lcn_sen.lcn.tags import Noun
from lcn_sen.readings import Relation
from lcn_sen.vocabulary import (
    COLORS,
    Color,
    Kind,
    Verb,
)

_GOAL = "*get to the green ^goal square"
_TO_GOAL = (Verb.GO_TO, Kind.GOAL, Color.GREEN)


class Official(Stories):
    def mission(self, most_clauses: int) -> Clause:
        if self._chance(0.1):
            return self._minigrid()
        if self._chance(0.4) or most_clauses < 4:
            return self._commands.clause(self.act(self.verb(), []))
        self._things.own_share = self._things.located_share = 0
        first = self._babyai_part()
        if self._chance(0.25):
            return first
        second = self._babyai_part()
        if self._chance(0.5):
            return joined(first, self._fill(", then"), second)
        return Clause(
            first.words + self._fill("after you") + second.words, second.verb_words + first.verb_words
        )

    def _babyai_part(self) -> Clause:
        first, *more = (
            self._commands.clause(replace(self.act(self._rng.choice(BABYAI_VERBS), []), side=None))
            for _ in range(self._rng.randint(1, 2))
        )
        return joined(first, self._fill("and"), more[0]) if more else first

    def _minigrid(self) -> Clause:
        """Write one of MiniGrid's fixed missions, which the rest of the grammar would seldom produce."""
        color, other = self._rng.choices(COLORS, k=2)
        missions: dict[str, list[tuple[Verb, Kind | None, Color | None]]] = {
            f"(avoid the lava and|) {_GOAL}": [_TO_GOAL],
            f"*find the ^opening and {_GOAL}": [(Verb.GO_TO, Kind.GAP, None), _TO_GOAL],
            f"(*get|go *get|*fetch|go *fetch|you must *fetch) a {color} ^ball": [
                (Verb.PICK_UP, Kind.BALL, color)
            ],
            "*go to the matching ^object at the end of the hallway": [(Verb.GO_TO, None, None)],
            f"*get the {color} ^key {{room}} , *unlock the {color} ^door and *go to the ^goal": [
                (Verb.PICK_UP, Kind.KEY, color),
                (Verb.OPEN, Kind.DOOR, color),
                (Verb.GO_TO, Kind.GOAL, None),
            ],
        }
        self._templates.is_plain = False
        template, steps = self._rng.choice(list(missions.items()))
        room = Word("room", tags={"noun": Kind.DOOR, "color": other, "is_definite": True})
        words, order = self._fill(template, room=[*self._fill(f"from the {other}"), room]), []
        for verb, kind, hue in steps:
            verb_word, noun = marked(words), marked(words, "^")
            assert verb_word is not None
            assert noun is not None
            verb_word.tags, verb_word.links["target"] = {"verb": verb, "unlocks": verb is Verb.OPEN}, noun
            noun.tags = {"noun": kind or Noun.OBJECT, "color": hue, "is_definite": kind is not Kind.BALL}
            if kind in (None, Kind.KEY):
                noun.tags["relation"], noun.links["related"] = (
                    (Relation.BEHIND, room) if kind else (Relation.MATCHES, None)
                )
            order.append(verb_word)
        return Clause(words, order)
