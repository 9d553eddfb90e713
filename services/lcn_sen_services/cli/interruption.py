"""Stopping a command that runs for long."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer

RETRY_SECONDS = 0.05


@contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """Python drops an interrupt that lands in a finalizer or in a callback from C, as when Numba loads
    a kernel. Such a one is sent again.
    """
    before, report = signal.signal(signal.SIGTERM, signal.default_int_handler), sys.unraisablehook
    retry: Timer | None = None

    def on_dropped(dropped: "sys.UnraisableHookArgs") -> None:
        nonlocal retry
        if dropped.exc_type is KeyboardInterrupt:
            # Later, since this hook would drop it too.
            retry = Timer(RETRY_SECONDS, signal.raise_signal, [signal.SIGTERM])
            retry.start()
        else:
            report(dropped)

    sys.unraisablehook = on_dropped
    try:
        yield
    finally:
        if retry:
            retry.cancel()
        sys.unraisablehook = report
        signal.signal(signal.SIGTERM, before)
