"""Memory settings for a process that is ours alone. The library never changes them by itself."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
WHILE_PLAYING = 500_000
"""More objects than a batch's maps hold, so that the collector never goes through them."""


def tune_allocation(young_objects: int = 50_000) -> None:
    """Make the garbage collector wait for `young_objects` new objects, and malloc keep freed memory."""
    # By default the collector spends a tenth of a run, and of its imports, on objects that are still in use.
    gc.set_threshold(young_objects, 20)
    if platform.libc_ver()[0] == "glibc":
        # By default each batch's arrays go back to the kernel, and the next batch faults them in again.
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, 512 * 2**20)
        libc.mallopt(_MMAP_THRESHOLD, 32 * 2**20)
