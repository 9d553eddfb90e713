"""Tokens and PEM files, as servers and clients read them."""

import re
from pathlib import Path

from lcn_sen.errors import InputError


def checked_token(token: str | None) -> str:
    """Return the token without the line break that a secret's file often ends in. No error quotes it."""
    token = (token or "").strip()
    if not re.fullmatch(r"[!-~]{0,1000}", token):
        raise InputError("a token is at most 1,000 printable ASCII characters, with no spaces")
    return token


def read_pem(path: Path) -> bytes:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if b"-----BEGIN " not in data:
        raise InputError(f"{path}: not a PEM file")
    return data
