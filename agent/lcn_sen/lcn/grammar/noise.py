"""What hasty typing does to a mission. The words that carry tags stay, however they are misspelt."""

import re
from collections.abc import Container
from random import Random
from string import ascii_lowercase

from lcn_sen.lcn.grammar.templates import Templates, Word, Words
from lcn_sen.lcn.tokens import FLAGS, MARKS, strongest

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEIGHBORS = {
    letter: "".join(near[max(0, column - 1) : column + 2] for near in _KEYBOARD[max(0, row - 1) : row + 2])
    for row, letters in enumerate(_KEYBOARD)
    for column, letter in enumerate(letters)
}
_OMISSIBLE = {"the", "to", "a", "up", "is", "of"}
"""Words that a hasty typist may leave out."""
_SOUNDS = re.findall(
    r"(\w+)>(\w+)",
    "x>ks x>cks ck>k ck>c ke>ck c>k k>c ee>ea ee>i ey>ee ey>y oo>o oo>ou or>our or>ore ll>l ow>o le>el "
    "ur>er oa>o ue>oo xt>x ough>u s>z al>ol",
)
"""Spellings that sound alike."""
_SLIPS = {
    "you": "u|ya|yu",
    "your": "ur|you|youre|yr",
    "to": "too|2|t|ti|ot|tp",
    "then": "than|them|thn|the",
    "and": "n|an|nd|ans|ad",
    "the": "teh|da|th|he|de|then|they",
    "through": "thru|threw|though|thorough|trough",
    "with": "w|wit|whit|wth",
    "key": "kee|ki|kay|keys|keey",
    "door": "dor|dore|dooor|doer|doors",
    "blue": "blu|blew",
    "red": "read|rad|rd",
    "ball": "bal|bawl|boll",
    "pick": "pic|pik|pikc",
    "open": "opn|oppen|ope|opem",
    "it": "its|ti|ot",
    "up": "op|uo|pu|ip",
    "where": "were|wher",
    "goal": "gole|gol",
}


def garbled(words: Words, rng: Random, known: Container[str], haste: float) -> Words:
    """Add typing errors to about the share `haste` of the words. An error seldom gives a `known` word."""
    templates, typed = Templates(rng), list[Word]()
    for word in words:
        draw = rng.random() / haste if haste else 1
        is_tagged, is_mark = word.is_tagged, word.text in MARKS
        if draw >= 1 or _is_exact(word) or (typed and _is_exact(typed[-1]) and 0.62 <= draw < 0.7):
            pass
        elif is_mark or (draw < 0.25 and word.text in _OMISSIBLE and not is_tagged):
            if not is_mark or draw < 0.3:
                continue
        elif draw < 0.62:
            is_slip = word.text in _SLIPS and rng.random() < 0.2
            word.text = (
                rng.choice(_SLIPS[word.text].split("|")) if is_slip else misspelt(word.text, rng, known)
            )
        elif draw < 0.7 and typed and typed[-1].text not in MARKS:
            _run_together(typed, word)
            continue
        elif draw < 0.72 and len(word.text) > 3:
            cut = rng.randint(1, len(word.text) - 1)
            word.text, rest = word.text[:cut], word.text[cut:]
            typed += [word, Word(rest)]
            continue
        elif draw < 0.74 and not is_tagged:
            typed.append(Word(word.text))
        elif draw < 0.8:
            typed.append(Word(rng.choice(",,,.\n\n")))
        else:
            typed += templates.say(rng.choice(["fillers", "more_fillers"]))
        typed.append(word)
    return _with_single_marks(typed)


def _is_exact(word: Word) -> bool:
    """A name's typo is mended before the network sees it, and a number's would be another number."""
    return word.text[0] in FLAGS or word.text[-1].isdecimal()


def misspelt(word: str, rng: Random, known: Container[str]) -> str:
    if len(word) < 3 or not word.isalpha():
        return word
    text = word
    if rng.random() < 0.15 and (sounds := [pair for pair in _SOUNDS if pair[0] in word]):
        spelling, alike = rng.choice(sounds)
        text = word.replace(spelling, alike, 1)
        return word if text in known else text
    for _ in range(1 + (len(word) > 4 and rng.random() < 0.15)):
        at, draw = rng.randrange(rng.random() < 0.7, len(text)), rng.random()
        letter = rng.choice(_NEIGHBORS.get(text[at], "e") if rng.random() < 0.7 else ascii_lowercase)
        if draw < 0.3:
            text = text[:at] + text[at + 1 :]
        elif draw < 0.55 and at:
            text = text[: at - 1] + text[at] + text[at - 1] + text[at + 1 :]
        elif draw < 0.75:
            text = (
                text[:at]
                + (rng.choice("aeiou") if text[at] in "aeiou" and draw < 0.65 else letter)
                + text[at + 1 :]
            )
        else:
            text = text[: at + 1] + (text[at] if draw < 0.87 else letter) + text[at + 1 :]
    return word if text in known else text


def _run_together(typed: Words, word: Word) -> None:
    """Append `word` with no space before it. A verb and a noun can merge, but two of either cannot."""
    last = typed[-1]
    if not word.is_tagged:
        last.text += word.text
    elif not last.is_tagged or not (last.tags.get("noun") or word.tags.get("verb")):
        word.text = typed.pop().text + word.text
        if last.is_tagged:
            word.tags, word.links = word.tags | last.tags, word.links | last.links
        typed.append(word)
    else:
        typed.append(word)


def _with_single_marks(words: Words) -> Words:
    kept: Words = []
    for word in words:
        if word.text in MARKS and kept and kept[-1].text in MARKS:
            kept[-1].text = strongest(kept[-1].text, word.text)
        else:
            kept.append(word)
    return kept
