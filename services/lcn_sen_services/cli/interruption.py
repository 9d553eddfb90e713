"""Stopping a command that runs for long."""

import _thread
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

RETRY_SECONDS = 0.2


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Either signal ends the block with `KeyboardInterrupt`.

    An interrupt that lands in a finalizer or a callback from C may be dropped, so it is sent until it
    works. NumPy, Numba and pydantic may also turn it into an error of their own.
    """
    is_asked, over, report = False, Event(), sys.unraisablehook

    def on_signal(number: int, _: object) -> None:
        nonlocal is_asked
        is_repeat, is_asked = is_asked and number == signal.SIGTERM, True
        # While an exception is being handled, the first interrupt may well be cleaning up.
        if not (is_repeat and (sys.exception() or over.is_set())):
            raise KeyboardInterrupt

    def repeat() -> None:
        while not over.wait(RETRY_SECONDS):
            if is_asked:
                _thread.interrupt_main(signal.SIGTERM)

    def on_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is not KeyboardInterrupt:
            report(dropped)

    heeded = [signal.SIGTERM] + [signal.SIGINT] * (signal.getsignal(signal.SIGINT) != signal.SIG_IGN)
    before, sys.unraisablehook = {each: signal.signal(each, on_signal) for each in heeded}, on_dropped
    repeater = Thread(target=repeat, daemon=True)
    try:
        repeater.start()
        yield
    except Exception:
        if is_asked:
            raise KeyboardInterrupt from None
        raise
    finally:
        over.set()
        repeater.join()
        sys.unraisablehook = report
        for each, handler in before.items():
            signal.signal(each, handler)
