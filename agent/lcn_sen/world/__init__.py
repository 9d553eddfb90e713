"""The only reader of views: a map of the cells seen, the things on it, and what happens to them."""

from lcn_sen.world.grid_map import GridMaps
from lcn_sen.world.state import Happening, Room, Thing, World

__all__ = ["GridMaps", "Happening", "Room", "Thing", "World"]
