"""One clause: a verb in some form, with its things."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

from lcn_sen.lcn.grammar.nouns import Thing, noun_of, pluralize
from lcn_sen.lcn.grammar.templates import LISTS, Templates, Word, Words, marked
from lcn_sen.lcn.grammar.things import Things
from lcn_sen.lcn.tags import Detail, Noun, SpecialVerb, Tag, kinds_for
from lcn_sen.readings import EVERY, Relation, State
from lcn_sen.skills import SKILLS
from lcn_sen.skills.abilities import SIDES
from lcn_sen.vocabulary import (
    COLORS,
    NAMED_ACTIONS,
    OBJECT_KINDS,
    PLACE_KINDS,
    PORTABLE_KINDS,
    ROOM,
    THING_KINDS,
    AgentVerb,
    AnyVerb,
    Compass,
    Kind,
    Verb,
)

Form: TypeAlias = Literal["base", "s", "ing", "past", "have", "done", "whole", "last"]
"""With "last", the verb follows its thing, as in "door open"."""

_SPARE = "_"
"""Marks an "it" that is left out if the verb allows that."""
_OPENING = (Kind.DOOR, Kind.BOX)
_WAYS = (
    "(forward|straight|ahead)",
    "(right|to the right|to your right)",
    "(back|backwards)",
    "(left|to the left|to your left)",
)
_ROOMS = (State.NEXT, State.NEXT, State.NEXT, State.FIRST, State.FIRST, State.PREVIOUS, State.UNVISITED)
_CARRYING = ("carry", "carry_through", "carry_to_room")
_DOUBLED = {
    "grab",
    "drop",
    "step",
    "nab",
    "snag",
    "grip",
    "bag",
    "hop",
    "jog",
    "stop",
    "pop",
    "plop",
    "slam",
    "drag",
    "scan",
    "slip",
    "spin",
    "tag",
    "chop",
    "flip",
    "tap",
    "ram",
}


@dataclass
class Act:
    verb: AnyVerb
    target: Thing | None = None
    anchor: Thing | None = None
    unlocks: bool = False
    key: Thing | None = None
    """The key or other thing that the agent holds while doing it."""
    carries: bool = False
    side: Compass | None = None
    is_repeated: bool = False


class Clause(NamedTuple):
    words: Words
    verb_words: Words
    """The words that are tagged as verbs, in the order in which they are to be done."""


def joined(first: Clause, link: Words, second: Clause) -> Clause:
    return Clause(first.words + link + second.words, first.verb_words + second.verb_words)


class Commands:
    def __init__(self, templates: Templates, things: Things) -> None:
        self.templates, self.things, self._rng = templates, things, templates.rng
        self._say, self._fill, self._chance = templates.say, templates.fill, templates.chance

    def clause(self, act: Act, form: Form = "base") -> Clause:
        if act.key and act.target and form == "base":
            return self._with_key(act, act.key, act.target)
        entry, verb = self._entry(act, form)
        may_omit = form == "base"
        if f"{entry}_{form}" in LISTS:
            entry, form = f"{entry}_{form}", "base"
        elif self._may_go_unnamed(act, entry):
            entry = f"{entry}_alone"
        verb_word, more = Word(""), list[Word]()
        target = partial(self._target, act, verb_word, more, may_omit=may_omit)
        first = target() if form == "last" and act.target and not entry.endswith("_alone") else []
        words = self._say(
            entry,
            it=list if first else target,
            anchor=lambda: self._anchor(act, verb_word, more),
            way=lambda: self._way(verb_word),
            room=lambda: self._room(act, verb_word),
            side=lambda: self._say(f"compass.{act.side}"),
            away=lambda: self._say(f"compass.{_opposite(act.side)}"),
            n=lambda: self.templates.number(Detail.TIMES, verb_word),
        )
        own = marked(words) or words[0]
        if rooms := marked(words, "^"):
            rooms.tags, verb_word.links["target"] = (
                {"noun": ROOM, "state": State.UNVISITED, "amount": EVERY},
                rooms,
            )
        if entry != "move_forward_times" and not more:
            words += self._times(act, own)
        for word in words:
            if word.links.get("related") is verb_word:
                word.links["related"] = own
        # With no "it", "get to the door" asks only to go there.
        is_omitting = (
            own is words[0] and own.text in LISTS["omitting"] and (entry, own.text) != ("carry", "get")
        )
        if (spare := marked(words, _SPARE)) and is_omitting:
            words.remove(spare)
        if entry.endswith("_alone"):
            expected = self.expected(act.verb)
            verb_word.links["target"] = noun_of(expected)
        if not words[0].tags and words[0].text.isalpha():
            words[0].text = inflected(words[0].text, form)
        if entry == "go_to_tersely" and words[1].text in ("open", "close"):
            words.insert(1, Word("to"))
        # People often say twice over that a door is to be passed, and mean once.
        is_given = verb is Verb.PASS and {"back", "again", "return"}.isdisjoint(word.text for word in words)
        for word in (own, *more):
            word.tags = {
                "verb": verb,
                "unlocks": act.unlocks,
                "is_given": is_given,
                "carries": entry in _CARRYING,
                "side": act.side,
                **word.tags,
            }
            word.links = verb_word.links | word.links
        self._note(act, own)
        return Clause((self._fill("you") if form == "done" else first) + words, [own, *more])

    def elided(self, act: Act, share_with_to: float = 0.5) -> Clause:
        """Write a clause that leaves out its verb, as in "and then the blue door"."""
        assert act.target is not None
        words = self.things.name(act.target, self.expected(act.verb), is_placing=bool(act.anchor))
        head = act.target.word
        assert head is not None
        own = head
        if act.verb is Verb.GO_TO and self._chance(share_with_to):
            own = Word("to")
            words.insert(0, own)
        own.tags, own.links["target"] = {"verb": act.verb, "unlocks": act.unlocks, **own.tags}, head
        if act.anchor:
            words += self._say("link") + self._anchor(act, own, [])
        self._note(act, own)
        return Clause(words + self._times(act, own), [own])

    def _times(self, act: Act, verb_word: Word) -> Words:
        if not act.is_repeated:
            return []
        if self._chance(0.5):
            return self._say("times", n=partial(self.templates.number, Detail.TIMES, verb_word))
        text, times = self._rng.choice([("once", 1), ("twice", 2), ("twice", 2), ("twice", 2), ("thrice", 3)])
        return [Word(text, tags={"noun": Detail.TIMES, "amount": times}, links={"related": verb_word})]

    def unknown(self) -> Clause:
        """A request that the agent cannot carry out."""
        name = self._rng.choice(["unknown_verb"] * 6 + ["unknown_alone"] * 3 + ["unknown_place"] * 2)
        kinds = PORTABLE_KINDS if name == "unknown_place" else OBJECT_KINDS
        thing = (self._chance(0.5) and self.things.latest(kinds)) or self.things.new(kinds)
        thing.is_plain = True
        words = self._say(
            name,
            it=lambda: self.things.name(thing, self.things.latest(kinds), is_placing=True),
            anchor=lambda: self.things.name(self.things.new([Kind.BALL, Kind.BOX, Kind.GOAL])),
        )
        fault = marked(words, "!")
        # After a verb that it knows, a noun at fault is a thing that it does not.
        (fault or words[0]).tags["verb"] = (
            SpecialVerb.UNKNOWN_THING if fault and name == "unknown_alone" else SpecialVerb.UNKNOWN
        )
        if name == "unknown_place":
            words[0].tags["verb"], words[0].links["target"] = Verb.PUT_NEXT_TO, thing.word
        return Clause(words, [])

    def motion(self) -> Clause:
        if self._chance(0.55) and (
            verbs := [verb for verb in NAMED_ACTIONS if verb in self.things.abilities.verbs]
        ):
            return self.clause(Act(self._rng.choice(verbs), is_repeated=self._chance(0.25)))
        words = self._say("motion")
        words[0].tags["verb"] = SpecialVerb.MOTION
        return Clause(words, words[:1])

    def expected(self, verb: AnyVerb) -> Thing | None:
        """What a pronoun after this verb stands for."""
        things = self.things
        if SKILLS[verb].holds_target and things.held:
            return things.held
        latest = things.latest(_OPENING if verb in (Verb.OPEN, Verb.UNPACK) else kinds_for(verb))
        return latest or next((thing for thing in things.named[-1:] if thing.kind is None), None)

    def _entry(self, act: Act, form: Form) -> tuple[str, Tag]:
        """Return the name of the list of wordings to use, and the verb that they are tagged as."""
        verb, phrasings = act.verb, SKILLS[act.verb].phrasings
        assert phrasings is not None
        if act.unlocks or act.carries:
            return "unlock" if act.unlocks else "carry", verb
        if act.side:
            return f"{phrasings.entry}_side", verb
        if isinstance(verb, AgentVerb):
            return self._agent_entry(act, phrasings.entry)
        if self.templates.is_plain or not act.target:
            return phrasings.entry, verb
        if act.target.name and verb is Verb.PASS:
            return "cross", verb
        if verb is Verb.OPEN and act.target.kind is Kind.DOOR and not act.target.name and self._chance(0.04):
            return "open_door", verb
        if verb is Verb.PUT_DOWN and act.target is self.things.held and form == "base" and self._chance(0.25):
            return "put_down_held", verb
        if verb is Verb.UNPACK and self._chance(0.6):
            return "open", Verb.OPEN
        if verb is Verb.PUT_NEXT_TO and form != "whole" and self._chance(0.15):
            return "carry", verb
        if act.target.kind is Kind.GOAL and form not in ("done", "whole") and self._chance(0.25):
            return ("pass", Verb.PASS) if not act.target.word and self._chance(0.15) else ("go_to_goal", verb)
        is_terse = verb is Verb.GO_TO and form == "base" and self.things.is_terse and self._chance(0.15)
        return "go_to_tersely" if is_terse else phrasings.entry, verb

    def _agent_entry(self, act: Act, entry: str) -> tuple[str, Tag]:
        verb, name = act.verb, act.target.name if act.target else ""
        if verb is AgentVerb.CARRY and not act.anchor:
            return "carry_to_room" if self._chance(0.55) else "put_in_room", verb
        if self.templates.is_plain:
            return entry, verb
        if verb is AgentVerb.CARRY and self._chance(0.25):
            return "put_behind", verb
        # A key or a door is used in a way of its own.
        if (
            verb is AgentVerb.INTERACT
            and act.target
            and (name or act.target.kind in (Kind.BALL, Kind.BOX))
            and self._chance(0.85)
        ):
            return "use", SpecialVerb.USE
        if verb is AgentVerb.TURN_RIGHT and self._chance(0.3):
            return "turn_around", SpecialVerb.TURN_AROUND
        others = {
            AgentVerb.TOGGLE: ("toggle_switch", 0.3 * is_switch(name)),
            AgentVerb.EXPLORE: ("explore_all", 0.45),
            AgentVerb.MOVE_FORWARD: ("move_forward_times", 0.7 * act.is_repeated),
        }
        other, share = others.get(AgentVerb(verb), ("", 0))
        return other if self._chance(share) else entry, verb

    def _room(self, act: Act, verb_word: Word) -> Words:
        rng, things = self._rng, self.things
        state = rng.choice(_ROOMS[-1:] * 3 + _ROOMS[:1] if act.verb is AgentVerb.EXPLORE else _ROOMS)
        traits: list[tuple[str, Tag]] = [
            ("relation", Relation.HOLDS),
            ("relation", Relation.HOLDS),
            ("compass", rng.choice(list(Compass))),
            ("color", rng.choice(COLORS)),
            ("qualifier", rng.choice(SIDES)),
        ]
        name, value = (
            rng.choice(traits) if self._chance(0.28) and not self.templates.is_plain else ("state", state)
        )
        inside = things.new(THING_KINDS)
        inside.is_plain = True
        words = self._say(
            f"room.{state if name == 'state' else name}",
            it=lambda: things.name(inside),
            before=lambda: self._say(str(value) if name == "color" else f"before.{value}"),
            after=lambda: self._say(f"after.{value}"),
            side=lambda: self._say(f"compass.{value}"),
        )
        noun = marked(words) or words[-1]
        noun.links["related"] = inside.word
        if act.target and act.target.word:
            things.note(act.target)
        noun.tags, verb_word.links["anchor" if act.target else "target"] = (
            {"noun": ROOM, name: value},
            noun,
        )
        return words

    def _may_go_unnamed(self, act: Act, entry: str) -> bool:
        expected = self.expected(act.verb)
        is_clear = act.target is expected or (act.verb is not Verb.GO_TO and not expected)
        is_door = act.target is not None and act.target.kind is Kind.DOOR
        share = 0.45 * is_door if act.verb is Verb.PASS else 0.02 if act.verb is Verb.OPEN else 0.1
        return f"{entry}_alone" in LISTS and is_clear and not self.templates.is_plain and self._chance(share)

    def _target(self, act: Act, verb_word: Word, more: Words, *, may_omit: bool) -> Words:
        things, thing, expected = self.things, act.target, self.expected(act.verb)
        assert thing is not None
        skill, is_plain = SKILLS[act.verb], self.templates.is_plain
        if thing.kind is Kind.FLOOR:
            return self._side(thing.kind, verb_word, "target")
        may_omit &= act.verb not in (Verb.GO_TO, Verb.PASS, Verb.MOVE_ASIDE) and not (is_plain or act.side)
        if thing is expected and may_omit and self._chance(0.4 if things.is_terse else 0.12):
            things.note(thing)
            verb_word.links["target"] = thing.word
            return [Word("it", _SPARE)]
        if not (expected or thing.word or is_plain) and self._chance(0.1 if skill.holds_target else 0.05):
            return [Word("it", _SPARE * (may_omit and self._chance(0.3)))]
        if skill.holds_target and not (thing.word or is_plain) and self._chance(0.04 if act.anchor else 0.2):
            return self._in_hand(thing, verb_word)
        if expected and not (expected.is_plural or is_plain) and self._chance(0.004):
            return [Word(self._rng.choice(["them", "both"]), tags={"verb": SpecialVerb.UNKNOWN_THING})]
        is_new, is_placing = thing.word is None, skill.holds_target
        if is_new and not (is_plain or thing.is_plain or thing.kind in PLACE_KINDS) and self._chance(0.11):
            return self._coordinated(act, thing, verb_word, more)
        words = things.name(thing, expected, is_placing=is_placing)
        verb_word.links["target"] = thing.word
        return words

    def _in_hand(self, thing: Thing, verb_word: Word) -> Words:
        if self._chance(0.5):
            words = self._say("in_hand")
            thing.kind, thing.name, thing.word = None, "", marked(words)
        else:
            thing.is_plain = True
            words = self.things.name(thing, is_placing=True) + self._say("held")
        assert thing.word is not None
        thing.word.tags = {"noun": Noun.OBJECT} | thing.word.tags | {"state": State.HELD}
        verb_word.links["target"] = thing.word
        self.things.note(thing)
        return words

    def _coordinated(self, act: Act, first: Thing, verb_word: Word, more: Words) -> Words:
        """Several things for one verb: both, either, or the second in place of the first."""
        things, draw, is_placing = self.things, self._rng.random(), SKILLS[act.verb].holds_target
        is_either, is_corrected = draw < 0.45, draw > 0.9
        kinds = [kind for kind in kinds_for(act.verb) if kind not in PLACE_KINDS]
        others = [
            things.new([first.kind] if first.kind and self._chance(0.6) else kinds)
            for _ in range(1 + self._chance(0.12))
        ]
        for other in others:
            other.name = first.name if other.kind is first.kind and self._chance(0.6) else other.name
        is_shared = (
            not is_corrected
            and all((other.kind, other.name) == (first.kind, first.name) for other in others)
            and self._chance(0.4)
        )
        words = self._fill("(either|||)" if is_either else "(both|||||)" if not is_corrected else "")
        for index, thing in enumerate((first, *others)):
            is_last, thing.is_plain = index == len(others), True
            if index:
                link = (
                    "<corrected>"
                    if is_corrected
                    else "(<or>|<or>|<or>|<or>|<or>|<or>|<or>|<or>|/)"
                    if is_either
                    else "(and|and|and|&|as well as|plus|and also|then|and then)"
                )
                words += self._fill(link if is_last or self._chance(0.3) else ",")
            thing.color = thing.color or (self._rng.choice(COLORS) if is_shared else None)
            if is_shared and not is_last:
                words += things.color_alone(thing)
                things.note(thing)
            else:
                before = (first, *others)[index - 1] if index else self.expected(act.verb)
                words += things.name(thing, None if is_shared else before, is_placing=is_placing)
            head = thing.word
            assert head is not None
            if (
                is_shared
                and is_last
                and not thing.is_plural
                and (thing.name or head.text in (*Kind, "tile"))
                and self._chance(0.4)
            ):
                pluralize(head)
            if not index or is_corrected:
                verb_word.links["target"] = head
            else:
                head.tags["is_alternative"], head.links["target"] = is_either, head
                more.append(head)
        act.target = others[-1]
        return words + (self._say("or_after") if is_either and self._chance(0.15) else [])

    def _anchor(self, act: Act, verb_word: Word, more: Words) -> Words:
        things, anchor = self.things, act.anchor
        assert anchor is not None
        if anchor.kind in PLACE_KINDS:
            return self._side(anchor.kind, verb_word, "anchor")
        if anchor is act.target:
            anchor = things.new(OBJECT_KINDS)
        words = things.name(anchor, things.latest(OBJECT_KINDS, act.target))
        verb_word.links["anchor"] = anchor.word
        if not self.templates.is_plain and not more and self._chance(0.04):
            other = things.new(OBJECT_KINDS)
            words += self._say("or") + things.name(other, anchor)
            assert other.word is not None
            other.word.tags["is_alternative"], other.word.links["anchor"] = True, other.word
            more.append(other.word)
        if act.target and act.target.word:
            things.note(act.target)
        return words

    def _side(self, kind: Kind, verb_word: Word, link: str) -> Words:
        side, noun = self._rng.choice(SIDES), self._say(kind)
        noun[0].tags, verb_word.links[link] = {"noun": kind, "qualifier": side, "is_definite": True}, noun[0]
        return self._fill("the") + noun + self._say(f"after.{side}")

    def _way(self, verb_word: Word) -> Words:
        turns = self._rng.randrange(len(SIDES))
        words = self._fill(_WAYS[turns])
        words[-1].tags, verb_word.links["target"] = {"noun": Kind.FLOOR, "qualifier": SIDES[turns]}, words[-1]
        return words

    def _with_key(self, act: Act, key: Thing, door: Thing) -> Clause:
        """Write "open the door with the key", which also asks to pick the key up unless that is done."""
        things, opening = self.things, list[Word]()
        held = self.expected(Verb.PUT_DOWN)

        def opens() -> Words:
            clause = self.clause(Act(act.verb, door, unlocks=act.unlocks))
            opening.extend(clause.verb_words)
            return clause.words

        names: dict[str, float] = {"instrument": 8} if act.verb in (Verb.OPEN, Verb.PASS) else {"having": 1}
        if act.verb is Verb.OPEN:
            names |= {"key_on_door": 2.5, "key_alone": 2 * (things.latest([Kind.DOOR]) in (door, None))}
        (name,) = self._rng.choices(list(names), list(names.values()))
        # "Use the lever to open the door" asks for no pickup.
        key.name = key.name if key.word or name == "having" else ""
        key.is_plain, key.is_for_door = key.is_plain or self._chance(0.7), key.kind is Kind.KEY
        is_left_out = key is held and name == "key_on_door" and self._chance(0.25)
        words = self._say(
            name,
            open=opens,
            key=lambda: [] if is_left_out else things.name(key, held),
            door=lambda: things.name(door, things.latest([Kind.DOOR])),
        )
        if unlocking := marked(words, "^"):
            unlocking.tags["verb"], unlocking.links["target"] = Verb.OPEN, door.word
            opening.append(unlocking)
        taking = marked(words) or (key.word if key.word in words else None)
        for word in opening:
            word.tags["unlocks"] = word.tags["verb"] is Verb.OPEN
            if word.tags["unlocks"]:
                word.links["anchor"] = key.word
        if taking:
            taking.tags, taking.links["target"] = (
                {"verb": Verb.PICK_UP, "is_given": True, **taking.tags},
                key.word,
            )
        things.held = key
        return Clause(words, [taking, *opening] if taking else opening)

    def _note(self, act: Act, verb_word: Word) -> None:
        is_finding = verb_word.text in ("find", "locate") and act.target and act.target.kind is not Kind.DOOR
        if act.verb is Verb.PICK_UP or act.carries:
            self.things.held = act.target if act.target and act.target.word else None
        elif is_finding or SKILLS[act.verb].holds_target or act.verb is Verb.MOVE_ASIDE:
            self.things.held = None


def is_switch(name: str) -> bool:
    """To push one of these is to toggle it."""
    return name in LISTS["switch_name"][0].strip("()").split("|")


def _opposite(side: Compass | None) -> Compass:
    sides = list(Compass)
    return sides[sides.index(side or Compass.EAST) - 2]


def inflected(verb: str, form: Form) -> str:
    if form == "s":
        return verb + ("es" if verb.endswith(("o", "s", "ch", "sh")) else "s")
    if form not in ("ing", "past", "have"):
        return verb
    if irregular := LISTS.get(f"irregular.{verb}"):
        return str(irregular.split()[("ing", "past", "have").index(form)])
    stem = verb + verb[-1] if verb in _DOUBLED else verb.removesuffix("e")
    return stem + "ing" if form == "ing" else (stem + "ed").replace("ryed", "ried")
