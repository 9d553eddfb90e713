"""When a database counts as nearly full, and as full."""

from lcn_sen.storage import Capacity, Fullness

COMMIT_BYTES = 8 * 2**20
"""The store is full when less than this is free, since a large commit would be refused."""
WARNING_SHARE = 0.8
WARNING_BYTES = 256 * 2**20
"""It is nearly full when less than this is free: other files can fill the disk of a small store."""


def capacity_of(used: int, free: int, medium: int) -> Capacity:
    """Judge the fullness from sizes in bytes. A small `medium` (memory or disk) gets smaller margins."""
    limit = used + free
    if free < min(COMMIT_BYTES, medium / 10):
        return Capacity(used, limit, Fullness.FULL)
    if used >= WARNING_SHARE * limit or free < min(WARNING_BYTES, (1 - WARNING_SHARE) * medium):
        return Capacity(used, limit, Fullness.NEARLY_FULL)
    return Capacity(used, limit, Fullness.OK)
