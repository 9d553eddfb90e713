"""Random names for a scene's new types and colors.

A mission writes {solid}, {solid:a} for "an anvil", or {solid:s} for the plural. {solid2} is a second type of
that role. No level knows the words for {absent} and {nohue}.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random
from unittest.mock import patch

from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX

_POOLS = {
    # Walked on, and stays.
    "ground": "sand/sand mud/mud ice/ice grass/grass water/water moss/moss gravel/gravel puddle carpet rug "
    "spike trap pressure_plate oil_slick lily_pad",
    # Vanishes when it is stepped on.
    "loot": "coin gem star pellet berry/berries cherry/cherries crumb token pearl acorn leaf/leaves seed "
    "ruby/rubies gold_nugget power_up",
    # Can be carried.
    "item": "hammer book lantern bottle sword parcel torch/torches apple umbrella wrench/wrenches map ring "
    "knife/knives brush/brushes magic_wand first_aid_kit",
    "solid": "tree statue pillar fountain anvil cactus/cacti tower well post fence furnace bush/bushes "
    "obelisk street_lamp totem_pole",
    # Solid, and changes its state when it is toggled.
    "lever": "lever button switch/switches valve crank dial lamp beacon generator terminal light alarm "
    "control_panel fuse_board",
    # Slides away from the agent that walks into it.
    "crate": "crate barrel boulder cart block sled trolley keg wagon log hay_bale ice_cube",
    # Solid, and takes what is dropped on it.
    "place": "table altar shelf/shelves pedestal counter desk tray stand bench/benches scale drop_zone "
    "loading_dock",
    "hue": "orange pink brown white black cyan teal magenta silver beige maroon turquoise olive dark_brown "
    "sky_blue",
    "absent": "piano dragon ladder bicycle mirror tent wizard elevator trumpet candle vending_machine",
    "nohue": "crimson indigo lilac amber bronze navy ivory",
}
ROLES = tuple(role for role in _POOLS if role not in ("hue", "absent", "nohue"))
Names = dict[str, str]
"""The word for each placeholder, with its plural after a slash unless that only adds an s."""


def draw_names(seed: str) -> Names:
    random, names = Random(seed), {}
    for role, pool in _POOLS.items():
        names[role], names[f"{role}2"] = random.sample(pool.split(), 2)
    return names


def role_of(kind: str) -> str:
    return kind.removesuffix("2")


def table_name(names: Names, word: str) -> str:
    """Return what minigrid's tables call a kind or a color of a scene."""
    return names.get(word, word).partition("/")[0]


def fill(text: str, names: Names) -> str:
    def word(found: re.Match[str]) -> str:
        if found[1] not in names:
            return found[0]
        one, _, several = names[found[1]].replace("_", " ").partition("/")
        article = "an" if one[0] in "aeiou" else "a"
        return {None: one, "s": several or f"{one}s", "a": f"{article} {one}"}[found[2]]

    return re.sub(r"\{(\w+)(?::([sa]))?\}", word, text)


@contextmanager
def registered(names: Names) -> Iterator[None]:
    """Add the names to minigrid's tables, which the whole process shares, for this long only."""
    with patch.dict(OBJECT_TO_IDX), patch.dict(COLOR_TO_IDX):
        for word in names:
            if role_of(word) in (*ROLES, "hue"):
                table = COLOR_TO_IDX if role_of(word) == "hue" else OBJECT_TO_IDX
                table.setdefault(table_name(names, word), max(table.values()) + 1)
        yield
