"""The sets of minigrid's levels that `lcn-sen eval --suite` plays."""

from lcn_sen_env.levels.originals import minigrids_specs

_PREFIXES = {"minigrid": "MiniGrid-", "babyai": "BabyAI-"}
_LEFT_OUT = ("MiniGrid-WFC-", "MiniGrid-Playground-")
"""The first cannot be built from minigrid's wheel, and the second gives no reward."""


def suite_ids(suite: str) -> list[str]:
    ids = (level_id for level_id in minigrids_specs() if level_id.startswith(_PREFIXES[suite]))
    return sorted(level_id for level_id in ids if not level_id.startswith(_LEFT_OUT))


def newest(level_id: str) -> str:
    """Return the id of the level's latest version. minigrid drops the old id when it mends a level."""
    name = level_id.rpartition("-v")[0]
    versions = (spec for spec in minigrids_specs().values() if spec.name == name)
    return max(versions, key=lambda spec: spec.version or 0).id
