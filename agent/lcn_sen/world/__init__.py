"""The only reader of views: a map of the cells seen, the things on it, and what happens to them."""

from lcn_sen.world.mapping import GridMaps
from lcn_sen.world.state import World
from lcn_sen.world.things import Event, Room, Thing

__all__ = ["Event", "GridMaps", "Room", "Thing", "World"]
