"""Splits a mission into clauses of one command each, and orders them. What a clause means is left to LCN.

>>> split_mission("open a door after you go to the key and pick up a ball")
[('go to the key', 'pick up a ball'), ('open a door',)]
>>> split_mission("Pick up the red key. Put it next to the box.")
[('pick up the red key',), ('put the red key next to the box',)]
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from lcn_sen.errors import InputError
from lcn_sen.vocabulary import Kind
from lcn_sen.words import COLOR_WORDS, GENERAL_NOUNS, KIND_NOUNS, KIND_WORDS, plain

MAX_MISSION_CHARACTERS = 10_000
MAX_CLAUSES = 100

_COLOR = "|".join([*COLOR_WORDS, "gray"])
_NOUN = "|".join([*KIND_WORDS, *sorted(GENERAL_NOUNS)])
_SIDE = r"(?:on|to|at) (?:your|the) (?:left|right)(?: hand)?(?: side)?"
_PLACE = rf"(?:{_SIDE}|(?:in front|ahead|left|right) of you|behind you|straight ahead)"
_MENTION = re.compile(
    r"\b(?:(?:the|an?|any|some|that|this|your) )?(?P<side>(?:left|right|front) )?"
    rf"(?P<name>(?:(?:{_COLOR}) )?(?:{_NOUN}|goal(?! is\b)(?: square)?)|(?:{_COLOR}) (?:one|square))\b"
    rf"(?P<trait>(?: (?:that is|thats|which is))? (?:{_COLOR})\b)?"
    rf"(?P<place>(?: (?:that is|thats|which is))? {_PLACE})?"
)
_DOOR = re.compile(rf"\b({'|'.join(KIND_NOUNS[Kind.DOOR])})")
_IT = re.compile(r"(?<!appreciate )(?<!love )(?<!about )\bit\b(?! (is|would|doesnt|does|possible)\b)")
_LOOKING = re.compile(r"\b(look (a?round|about)|(scan|survey|explore|search) (the|this) room)\b")

_LIST_MARK = re.compile(r"(?:^|(?<=\s))(?:(?:step )?\(?\d{1,3}[.):]|step \w+:|^\s*\(?[a-z]\))", re.MULTILINE)
_WRAPPED = re.compile(rf"\b(the|an?|to|up|your|of|you|next|on|in|and|{_COLOR}) *\r?\n *(?=[a-z])")
"""A line that ends in mid-phrase."""
_ORDER_WORDS = (
    r"first(?:ly)?|second(?:ly)?|third(?:ly)?|fourth|fifth|sixth|seventh|eighth|ninth|tenth|next(?! to\b)|now"
    r"|last(?:ly)?(?: of all)?|finally|also|to (?:start|begin)(?: with)?|to finish|at the end|later|and"
)
_OPENING = re.compile(rf"^(?:(?:first of all|{_ORDER_WORDS})\b[ ,]*)+")
_THEN = re.compile(
    r"\b(?:then|afterwards?|after (?:that|this|which)|(?:and|,) (?:finally|lastly|next(?! to\b))"
    r"|(?:when|once|after) (?:you are|youre|that is|thats) (?:done|finished))\b"
)
_SUBORDINATE = re.compile(
    r"\b(?P<order>after|before|once|when(?= you(?:ve| have)))(?: you(?: have|ve)?\b|(?= \w+ing\b))"
    r"|\b(?P<first>but first)\b"
)
_EARLIER = re.compile(r"^(?:but )?before (?:that|this|doing (?:that|so))\b|^but first\b")
_BASE_FORMS = {
    form: forms[0]
    for forms in map(
        str.split,
        (
            *("pick picked picking", "open opened opening", "go gone going went", "put putting"),
            *("take taken taking took", "get got gotten getting", "grab grabbed grabbing"),
            *("drop dropped dropping", "close closed closing", "shut shutting", "move moved moving"),
            *("place placed placing", "set setting", "find found finding", "reach reached reaching"),
            *("walk walked walking", "fetch fetched fetching", "unlock unlocked unlocking"),
            *("look looked looking", "collect collected collecting"),
        ),
    )
    for form in forms[1:]
}
_MEANS = re.compile(
    rf"\b(?:use|using) (?:it|(?:the|a|that|your) (?:(?:{_COLOR}) )?key)(?: to|,)? (?=open|unlock)"
    rf"|(?<=door) (?:with|using) (?:it|(?:the|a|that|your) (?:(?:{_COLOR}) )?key)\b"
    rf"|^(?:traverse the rooms to|find the opening and) | from the (?:{_COLOR}) room\b"
)
"""Advice on how to get there. The agent finds keys and ways by itself."""
_PLEASANTRIES = frozenset(
    """a agent all alright and are be bye can cheers continue do done easy everything few following for
    friend go good goodbye great have hello help here heres hey hi i instructions is it job list luck many me
    mission morning much my need nice now of ok okay our perfect plan please ready robot so some steps task
    tasks thank thanks that thats the there these things this to today very want we welcome well what will
    work would you your youre""".split()  # noqa: SIM905
)
_LETTING_GO = re.compile(r"\b(put|place|drop|set|lay|leave|release|let go|close|shut|move|aside|way)\b")
_DESCRIBING = re.compile(r"^(there is|theres|(you (will |can |should )?|youll |do you )?(see|notice))\b")
_TAKING = re.compile(r"\b(pick|grab|take|fetch|collect|lift|get(?! to\b))\b")
_ANCHOR = re.compile(r" (next to|beside|near|by) .*")


class _Clause(NamedTuple):
    text: str
    joined: bool = False
    """Whether a bare "and" ties it to the clause before."""


def split_mission(text: str) -> list[tuple[str, ...]]:
    """The stages in the order they must be done. The clauses of one stage may be done in any order.

    Clauses are in lower case. A text that asks for nothing, such as "Thanks!", has no stages.
    """
    if len(text) > MAX_MISSION_CHARACTERS:
        raise InputError(f"the mission is too long: the limit is {MAX_MISSION_CHARACTERS:,} characters")
    return list(_stages(text))


@lru_cache(maxsize=1024)
def _stages(text: str) -> tuple[tuple[str, ...], ...]:
    stages: list[list[str]] = []
    referents, latest = _Referents(), 0
    for sentence in _sentences(text):
        sentence, is_earlier = _EARLIER.subn("", sentence)
        own: list[list[str]] = []
        for part in _THEN.split(sentence):
            spoken, is_reversed = _halves(part)
            first, second = (referents.stages_of(half) for half in spoken)
            # "Open the door. After you open the door, ..." asks for it once.
            if first and second and first[-1:] == (own or stages)[-1:] and not is_reversed:
                first.pop()
            own += second + first if is_reversed else first + second
        if own:
            latest = latest if is_earlier else len(stages)
            stages[latest:latest] = own
        if sum(map(len, stages)) > MAX_CLAUSES:
            raise InputError(f"the mission is too long: the limit is {MAX_CLAUSES} clauses")
    return tuple(map(tuple, stages))


def _sentences(text: str) -> Iterator[str]:
    unlisted = _LIST_MARK.sub(".", plain(text))
    for sentence in re.split(r"[.!?;\r\n\u2022\u3002]", _WRAPPED.sub(_unwrap, unlisted)):
        commas = re.sub(r":|\s[-*]+\s|[\u2013\u2014]", ",", sentence.replace("&", " and "))
        yield " ".join(re.findall(r"[^\W_]+|,", commas)).replace(" ,", ",").strip(", ")


def _unwrap(match: re.Match[str]) -> str:
    line = match.string[: match.end(1)].rpartition("\n")[2]
    is_whole = match[1] == "you" or (match[1] in ("up", "next") and _names_something(line))
    return match[0] if is_whole else f"{match[1]} "


def _halves(part: str) -> tuple[tuple[str, str], bool]:
    """The two sides of an "after" or "before" as spoken, and whether the second is to be done first."""
    part = _trim(part)
    if not (link := _SUBORDINATE.search(part)):
        return (part, ""), False
    main, rest = part[: link.start()], part[link.end() :].strip(", ")
    rest = re.sub(r"(?:^|(?<=and ))\w+", lambda verb: _BASE_FORMS.get(verb[0], verb[0]), rest)
    is_before = link["order"] == "before"
    if _names_something(main):
        return (main, rest), not is_before
    fronted, comma, main = rest.partition(",")
    if not comma and (mention := _MENTION.search(rest)):
        anchor = _ANCHOR.match(rest, mention.end()) and _MENTION.search(rest, mention.end())
        end = (anchor or mention).end()
        fronted, main = rest[:end], rest[end:]
    return (fronted, main), is_before


def _trim(text: str) -> str:
    return re.sub(r"(?:[ ,]+(?:and|but))?[ ,]*$", "", _OPENING.sub("", text.strip(", ")))


def _names_something(text: str) -> bool:
    is_named = _MENTION.search(text) or _IT.search(text) or _LOOKING.search(text)
    return bool(is_named) and not _is_pleasantry(text)


def _is_pleasantry(text: str) -> bool:
    return _PLEASANTRIES.issuperset(text.replace(",", " ").split())


def _clauses(text: str) -> list[_Clause]:
    """Cut at commas and "and", wherever each side is a command of its own."""
    pieces = ["", *re.split(r"(,? and |, )", _MEANS.sub("", _trim(text)))]
    clauses: list[_Clause] = []
    lead, joined = "", False
    for link, piece in zip(pieces[::2], pieces[1::2], strict=True):
        if not lead:
            joined = link == " and "
        if _is_pleasantry(piece):
            continue
        if not _names_something(piece):
            lead += link + piece
        elif clauses and not lead and _continues(clauses[-1].text, piece):
            clauses[-1] = clauses[-1]._replace(text=clauses[-1].text + link + piece)
        else:
            clauses.append(_Clause(_trim(lead + link + piece), joined))
            lead = ""
    if lead and clauses:
        clauses[-1] = clauses[-1]._replace(text=clauses[-1].text + lead)
    elif _trim(lead):
        clauses.append(_Clause(_trim(lead)))
    return clauses


def _continues(before: str, piece: str) -> bool:
    """Whether the two are one request, as are "find the key" and "pick it up"."""
    if _MENTION.search(piece) or _LOOKING.search(piece) or _LETTING_GO.search(piece):
        return False
    return bool(_MENTION.search(before)) and not _LETTING_GO.search(before)


class _Referents:
    """What has been said so far, which gives "it" a meaning and a bare noun its verb."""

    def __init__(self) -> None:
        self._things: list[str] = []
        self._last = ""

    def stages_of(self, text: str) -> list[list[str]]:
        stages: list[list[str]] = []
        clauses = _clauses(text)
        for clause, following in zip(clauses, [*clauses[1:], _Clause("")], strict=False):
            said = self._with_verb(clause.text)
            resolved = self._resolve(said)
            leans = resolved != said or bool(re.search(r"\b(use|using|with) it\b", text))
            # "Put the key and the ball next to the box."
            shared = _ANCHOR.search(following.text) if _MENTION.match(following.text) else None
            if shared and _LETTING_GO.search(said) and not _ANCHOR.search(said):
                resolved += shared[0]
            self._note(resolved)
            if _DESCRIBING.match(said) and not _IT.search(said):
                continue
            if stages and clause.joined and not leans:
                stages[-1].append(resolved)
            else:
                stages.append([resolved])
        return stages

    def _with_verb(self, clause: str) -> str:
        """Complete the second half of "open the red door, then the blue door"."""
        own, earlier = _MENTION.match(clause), _MENTION.search(self._last)
        if not (own and earlier):
            return clause
        verb = self._last[: earlier.start()]
        if own.end() == len(clause):
            return verb + clause + self._last[earlier.end() :]
        return verb + clause if _ANCHOR.match(clause, own.end()) else clause

    def _resolve(self, clause: str) -> str:
        if not (it := _IT.search(clause)):
            return clause
        before, after = clause[: it.start()], clause[it.end() :]
        things = self._things
        if _MENTION.search(before):
            if not re.search(r"\b(to|beside|near|by) $", before):
                return clause
        elif re.search(r"\b(open|close|shut|unlock|through)\b", clause):
            things = [thing for thing in things if _DOOR.search(thing)] or things
        elif _LETTING_GO.search(clause) or _TAKING.search(clause):
            things = [thing for thing in things if not _DOOR.search(thing)] or things
        return before + things[-1] + after if things else clause

    def _note(self, clause: str) -> None:
        self._last = clause
        if mention := _MENTION.search(clause):
            name = mention["name"] + (mention["trait"] or "")
            # Once it has been handled, a thing is no longer where it was.
            if not _DOOR.search(name) and (_TAKING.search(clause) or _LETTING_GO.search(clause)):
                self._things.append(f"the {name}")
            else:
                self._things.append(f"the {mention['side'] or ''}{name}{mention['place'] or ''}")
