"""Cuts a text into sentences and clauses, and puts them in the order of doing."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lcn_sen.errors import InputError
from lcn_sen.goals.clauses.mentions import ANCHOR, COLOR, IT, LETTING_GO, MENTION, NOUN, Piece
from lcn_sen.goals.clauses.referents import Referents
from lcn_sen.limits import MAX_CHARACTERS
from lcn_sen.words import plain

MAX_MISSION_CHARACTERS = 10_000
MAX_CLAUSES = 100

_LOOKING = re.compile(r"\b(look (a?round|about)|(scan|survey|explore|search) (the|this) room)\b")

_LIST_MARK = re.compile(
    r"(?:^|(?<=\s))(?:step \d+\b[.):]?|step \w+:|\(?\d{1,3}[.):]|\(?[a-z]\)"
    r"|^[^\S\n]*+\(?(?:[a-z]|[ivx]+)[.)])",
    re.MULTILINE,
)
_REWORDINGS = {
    rf"\b(?:the|an?) ({NOUN})[,.] +the ({COLOR}) one\b": r"the \2 \1",
    r"\b(open|close|shut|pick up) and (?:then )?(open|close|shut|drop) ([\w ]+)": r"\1 \3 then \2 it",
    r"(?s)\b((?:open|through)\b.{0,200}?\b(?:close|shut) (?:it|the (?:\w+ )?door)) behind you\b": r"\1",
    r"\bbut (?!first)([\w ]{1,200}) first\b": r"but first \1",
    r"\b(?:but )?only (?=after|once|when)": "",
}
_WRAPPED = re.compile(rf"\b(the|an?|to|up|your|of|you|next|on|in|and|{COLOR}) *\r?\n *(?=[a-z])")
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
    rf"\b(?:use|using) (?:it|(?:the|a|that|your) (?:(?:{COLOR}) )?key)(?: to|,)? (?=open|unlock)"
    rf"|(?<=door) (?:with|using) (?:it|(?:the|a|that|your) (?:(?:{COLOR}) )?key)\b"
    rf"|^(?:traverse the rooms to|find the opening and) | from the (?:{COLOR}) room\b"
)
"""Advice on how to get there. The agent finds keys and ways by itself."""
_PLEASANTRIES = frozenset(
    """a agent all alright and are be bye can cheers continue do done easy everything few following for
    friend go good goodbye great have hello help here heres hey hi i instructions is it job list luck many me
    mission morning much my need nice now of ok okay our perfect plan please ready robot so some steps task
    tasks thank thanks that thats the there these things this to today very want we welcome well what will
    work would you your youre""".split()  # noqa: SIM905
)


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
    referents, latest, count = Referents(), 0, 0
    for sentence in filter(None, _sentences(text)):
        sentence, is_earlier = _EARLIER.subn("", sentence)
        own: list[list[str]] = []
        for part in _THEN.split(sentence):
            spoken, is_reversed = _halves(part)
            clauses = [_clauses(half) for half in spoken]
            count += sum(map(len, clauses))
            # Each clause looks back over the earlier ones. Up to half may only describe or repeat.
            _check_count(count // 2)
            first, second = map(referents.stages_of, spoken, clauses)
            # "Open the door. After you open the door, ..." asks for it once.
            if first and second and first[-1:] == (own or stages)[-1:] and not is_reversed:
                first.pop()
            own += second + first if is_reversed else first + second
        referents.end_sentence()
        if own:
            latest = latest if is_earlier else len(stages)
            stages[latest:latest] = own
            _check_count(sum(map(len, stages)))
    return tuple(map(tuple, stages))


def _check_count(clauses: int) -> None:
    if clauses > MAX_CLAUSES:
        raise InputError(f"the mission is too long: the limit is {MAX_CLAUSES} clauses")


def _sentences(text: str) -> Iterator[str]:
    unlisted = _LIST_MARK.sub(".", plain(text))
    text = _WRAPPED.sub(_unwrap, unlisted)
    for pattern, plainer in _REWORDINGS.items():
        text = re.sub(pattern, plainer, text)
    for sentence in re.split(r"[.!?;\r\n\u2022\u3002]", text):
        commas = re.sub(r":|\s[-*]+\s|[\u2013\u2014]", ",", sentence.replace("&", " and "))
        yield " ".join(re.findall(r"[^\W_]+|,", commas)).replace(" ,", ",").strip(", ")


def _unwrap(match: re.Match[str]) -> str:
    line = match.string[match.string.rfind("\n", 0, match.end(1)) + 1 : match.end(1)]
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
    if not comma and (mention := MENTION.search(rest)):
        anchor = ANCHOR.match(rest, mention.end()) and MENTION.search(rest, mention.end())
        end = (anchor or mention).end()
        fronted, main = rest[:end], rest[end:]
    return (fronted, main), is_before


def _trim(text: str) -> str:
    return re.sub(r"(?<![ ,])(?:[ ,]++(?:and|but))?[ ,]*+$", "", _OPENING.sub("", text.strip(", ")))


def _names_something(text: str) -> bool:
    is_named = MENTION.search(text) or IT.search(text) or _LOOKING.search(text)
    return bool(is_named) and not _is_pleasantry(text)


def _is_pleasantry(text: str) -> bool:
    return "go to it" not in text and _PLEASANTRIES.issuperset(text.replace(",", " ").split())


def _clauses(text: str) -> list[Piece]:
    """Cut at commas and "and", wherever each side is a command of its own."""
    pieces = ["", *re.split(r"(,? and |, )", _MEANS.sub("", _trim(text)))]
    clauses: list[Piece] = []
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
            clauses.append(Piece(_trim(lead + link + piece), joined))
            lead = ""
    if lead and clauses:
        clauses[-1] = clauses[-1]._replace(text=clauses[-1].text + lead)
    elif _trim(lead):
        clauses.append(Piece(_trim(lead)))
    return clauses


def _continues(before: str, piece: str) -> bool:
    """Whether the two are one request, as are "find the key" and "pick it up"."""
    if len(before) > MAX_CHARACTERS:
        # LCN will refuse it anyway, and it must not be searched again for every piece.
        return False
    if ANCHOR.search(before) and MENTION.fullmatch(piece):
        # "Next to the ball and the box" is ambiguous. Left whole, it is refused.
        return True
    if MENTION.search(piece) or _LOOKING.search(piece) or LETTING_GO.search(piece):
        return False
    return bool(MENTION.search(before)) and not LETTING_GO.search(before)
