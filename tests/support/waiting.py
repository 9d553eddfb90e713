import time

GIVE_UP_SECONDS = 120
"""Only keeps a broken test from hanging."""


def eventually(check):
    """Return the first true result of `check`."""
    give_up = time.monotonic() + GIVE_UP_SECONDS
    while not (result := check()):
        assert time.monotonic() < give_up, "it never came about"
        time.sleep(0.02)
    return result
