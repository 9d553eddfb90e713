"""What each kind of tile is believed to allow in this episode, and the role that follows from that."""

from collections import Counter
from collections.abc import Set

from lcn_sen.observation import tiles
from lcn_sen.observation.names import Names
from lcn_sen.observation.tiles import BALL, FLOOR, GOAL, KEY, OPAQUE_WARY, ROLE_COUNT
from lcn_sen.observation.views import CLEAR
from lcn_sen.vocabulary import COLORS, TILE, Action, Color, Kind, Lexicon, Target
from lcn_sen.world.cells import DOORS, PORTABLE, SQUARES, WALLS
from lcn_sen.world.grid_map import IS_THING, TARGETS
from lcn_sen.world.legend import first_role
from lcn_sen.world.mapping import GridMaps

STOCK_TRIES, NOISY_TRIES = 3, 6
"""The failed tries that settle a belief about a stock tile, and under action noise. Else one will do."""


class Beliefs:
    """Tiles go by their numbers."""

    def __init__(self, maps: GridMaps, row: int, names: Names) -> None:
        self._maps, self._row, self._names = maps, row, names
        self.action_count = names.action_count
        self._targets: dict[int, Target] = {}
        """The tiles that have been met and are not in `TARGETS`, or that have been tried in vain."""
        self._named: dict[int, Target] = {}
        self._allows: dict[tuple[int, Action], bool] = {}
        self._refusals: Counter[tuple[int, Action]] = Counter()
        self.vanishes: dict[int, bool] = {}
        """Whether stepping on a tile takes it, once one has been looked at afterwards."""
        self.pushable: set[int] = set()
        self._shunned: dict[str, tuple[Set[int], Set[int]]] = {}
        self.has_motions = False
        """Whether some tile carries the agent on."""
        self._keyed: set[int] = set()
        """The stock keys and doors that have been met."""
        self.is_stale = False
        """Whether `assign_roles` has work to do."""

    @property
    def is_stock(self) -> bool:
        """Whether all that has been met is one of SEN's things, and acts as MiniGrid's does."""
        return not self._targets

    @property
    def lexicon(self) -> Lexicon:
        """The level's names, and the labels of what has been met and has none."""
        (kinds, colors), met = self._names.lexicon, self._targets.values()
        kinds += tuple(str(kind) for kind, _, _ in met if kind.is_own and kind is not TILE)
        colors += tuple(str(color) for _, color, _ in met if color.is_own)
        return Lexicon(tuple(dict.fromkeys(kinds)), tuple(dict.fromkeys(colors)))

    def target_of(self, tile: int) -> Target | None:
        """None for a wall, lava or an empty cell."""
        if target := TARGETS.get(tile):
            if tile not in self._keyed and target.kind in (Kind.KEY, Kind.DOOR):
                self._keyed.add(tile)
                self.is_stale |= not self.is_stock
            return target
        if tile not in self._targets and IS_THING[self._maps.legends.roles.item(self._row, tile)]:
            self.doubt(tile)
        return self._targets.get(tile)

    def name_of(self, tile: int) -> Target:
        if not (name := self._named.get(tile) or TARGETS.get(tile)):
            kind, color, _ = self._maps.legends.symbol(self._row, tile)
            name = self._named[tile] = Target(self._names.kind(kind), self._names.color(color))
        return name

    def doubt(self, tile: int) -> None:
        """Stop taking it that the tile acts as MiniGrid's does. Lava or a wall then counts as a thing."""
        if tile not in self._targets:
            self._targets[tile], self.is_stale = self.name_of(tile), True

    def expect(self, tile: int, action: Action, works: bool) -> None:
        """Believe what the rules say of a tile, without trying it."""
        if self._allows.get((tile, action)) != works:
            self._allows[tile, action] = works
            is_usual = works and action is Action.PICKUP and tile in PORTABLE
            if not is_usual and tile < ROLE_COUNT and self._role(tile, {}) != tile:
                self.doubt(tile)
            self.is_stale |= not self.is_stock

    def expect_motion(self, tile: int, code: int) -> None:
        self._maps.legends.motions[self._row, tile] = code
        self.has_motions = bool(self._maps.legends.motions[self._row].any())

    def state_of(self, tile: int) -> int:
        return self._maps.legends.symbol(self._row, tile)[2]

    def allows(self, tile: int, action: Action) -> bool | None:
        """Whether one can step on it, lift it or drop a thing on it. None until that has been tried."""
        return self._allows.get((tile, action)) if action < self.action_count else False

    def is_ground(self, tile: int) -> bool:
        """Whether to go to it is to stand on it."""
        is_walkable = self._allows.get(
            (tile, Action.FORWARD), self._first_role(tile) in range(FLOOR, SQUARES.stop)
        )
        return is_walkable and not self.vanishes.get(tile)

    def note(self, tile: int, action: Action, has_worked: bool, is_noisy: bool = False) -> bool:
        """Take in a try. Return whether it has settled that the tile does not allow the action."""
        key = tile, action
        if self._allows.get(key) in (True, has_worked):
            return False
        is_stock = self._first_role(tile) != tiles.WARY and action is not Action.DROP
        self._refusals[key] += not has_worked
        if not has_worked and self._refusals[key] < (
            NOISY_TRIES if is_noisy else STOCK_TRIES if is_stock else 1
        ):
            return False
        self.expect(tile, action, has_worked)
        return not has_worked

    def note_vanishing(self, tile: int, has_vanished: bool) -> None:
        self.vanishes[tile], self.is_stale = has_vanished, True

    def shun(self, reason: str, wary: Set[int], forbidden: Set[int]) -> None:
        """Keep off the `wary` tiles where there is another way, and off the `forbidden` ones in any case."""
        self.is_stale |= self._shunned.get(reason) != (wary, forbidden)
        self._shunned[reason] = wary, forbidden

    def assign_roles(self) -> dict[int, int]:
        """Bring the map up to date. Return the roles that have changed."""
        roles, hues, self.is_stale = self._maps.legends.roles[self._row], self._stand_in_colors(), False
        changed = {tile: role for tile in self._targets if (role := self._role(tile, hues)) != roles[tile]}
        if changed:
            self._maps.set_roles(self._row, changed)
        return changed

    def _first_role(self, tile: int) -> int:
        return tile if tile < ROLE_COUNT else first_role(*self._maps.legends.symbol(self._row, tile))

    def _role(self, tile: int, hues: dict[Color, Color]) -> int:
        first, color = self._first_role(tile), self.name_of(tile).color
        is_wary, is_forbidden = (any(tile in pair[at] for pair in self._shunned.values()) for at in (0, 1))
        hue = COLORS.index(hues.get(color, Color.GREY) if color.is_own else color)
        walks = self._allows.get((tile, Action.FORWARD), FLOOR <= first < GOAL or None)
        lifts = self._allows.get((tile, Action.PICKUP), first in PORTABLE or None)
        if first in DOORS or first in SQUARES or (lifts and first in PORTABLE):
            # The stock tile of the same type and state, in that color.
            return first - (first - KEY) % len(COLORS) + hue
        if lifts:
            return BALL + hue
        opacity = (OPAQUE_WARY - tiles.WARY) * (not CLEAR[self._maps.legends.roles.item(self._row, tile)])
        if is_forbidden or (walks is False and lifts is False) or (first in WALLS and not walks):
            return tiles.SOLID + opacity
        is_plain = walks and not (opacity or is_wary or self.vanishes.get(tile))
        return FLOOR if is_plain else tiles.WARY + opacity

    def _stand_in_colors(self) -> dict[Color, Color]:
        """Keys and doors of a level's own colors borrow stock colors that no other key or door has."""
        keyed = [target for target in self._targets.values() if target.kind in (Kind.KEY, Kind.DOOR)]
        taken = {target.color for target in (*keyed, *map(TARGETS.__getitem__, self._keyed))}
        own = dict.fromkeys(target.color for target in keyed if target.color.is_own)
        return dict(zip(own, (color for color in COLORS if color not in taken), strict=False))
