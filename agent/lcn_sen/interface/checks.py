"""Checks what a caller hands to an agent, be that in process or behind a `Play` stream."""

import operator
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_GRID_SIDE, MAX_MISSION, MAX_SEED
from lcn_sen.observation import tiles, views
from lcn_sen.observation.names import NO_NAMES, Names
from lcn_sen.observation.pixels import PixelReader
from lcn_sen.observation.tiles import AGENT_X, AGENT_Y, VIEW, Bytes
from lcn_sen.observation.whole_grids import AGENT_TYPE, GridReader, is_whole_grid
from lcn_sen.vocabulary import Action, Compass

Seen: TypeAlias = Mapping[str, Any] | NDArray[Any]
"""What a level returns: a dict with an `image` or, under `ImgObsWrapper`, the image alone."""

NO_EPISODE = "reward: no episode is under way; `end` comes once, after `act`"
_ONE_HOT_CHANNELS = 20
"""The channels of a one-hot view. It has more if a level has added types or colors."""
_AGENT_RED = 200
"""Every picture shows the agent, whose red is at least this bright. No symbolic view has such a number."""
_STOCK_HANDS = frozenset(tiles.SYMBOLS[tiles.HANDS :, 0].tolist())
_DIRECTIONS = range(len(Compass))


class ViewReader:
    """Turns one episode's images into 7x7x3 symbols, whichever of MiniGrid's wrappers they came through."""

    def __init__(self, view_size: int | None = None) -> None:
        is_known = view_size is None or (isinstance(view_size, Integral) and view_size in views.VIEW_SIZES)
        if not is_known:
            raise InputError(f"view_size: must be one of {', '.join(map(str, views.VIEW_SIZES))}")
        self._view_size = view_size
        self._pixels, self._grids = PixelReader(), GridReader()
        self.grid: Bytes | None = None
        """The last image, if that was a whole grid for the agent to plan on."""

    def read(self, observation: Seen, action: int | None = None) -> Bytes:
        """Return the observation's symbols. `action` is the one that led to it."""
        image, self.grid = _image_of(observation), None
        if self._view_size in (None, VIEW) and are_plain_views(image[None]):
            return image.astype(np.uint8, order="C")
        with checking("image: "):
            if is_whole_grid(image):
                self.grid = image.astype(np.uint8) if max(image.shape) <= MAX_GRID_SIDE else None
                return self._grids.read(image, action)
            _check_shape(image)
            if _is_picture(image):
                return views.fitted(self._pixels.read(image.astype(np.uint8), self._view_size, action))
            if len(image) not in ([self._view_size] if self._view_size else views.VIEW_SIZES):
                sides = self._view_size or "3, 5, 7, 9 or 11"
                raise InputError(f"a view must have {sides} cells a side, not the shape {image.shape}")
            tiles.from_symbolic(image)
            return views.fitted(image.astype(np.uint8, order="C"))

    def names(self, observation: Seen, package: str = "minigrid") -> Names:
        """Call it after `read`. Pictures do not say which name goes with which thing."""
        fields = observation if isinstance(observation, Mapping) else {}
        given = fields["names"] if isinstance(fields.get("names"), Names) else Names.of_minigrid(package)
        types, colors, _ = NO_NAMES if self._pixels.has_read else given
        return Names.of(dict(types), dict(colors), fields.get("action_count", given.action_count))

    def direction(self, observation: Seen) -> int | None:
        """Call it after `read`. A `direction` that is none of MiniGrid's means something else."""
        given: Any = observation.get("direction") if isinstance(observation, Mapping) else None
        with suppress(TypeError):
            if (direction := operator.index(given)) in _DIRECTIONS:
                return direction
        return self._grids.heading


def are_plain_views(images: NDArray[Any]) -> bool:
    """Whether each is a usual 7x7 view. That cannot fail the checks, which take far longer than this."""
    if images.shape[1:] != (VIEW, VIEW, 3) or images.dtype != np.uint8:
        return False
    types = images.tobytes()[::3]
    hands, corners = (types[x * VIEW + y :: VIEW * VIEW] for x, y in ((AGENT_X, AGENT_Y), (VIEW - 1, 0)))
    return (
        _STOCK_HANDS.issuperset(hands)
        and AGENT_TYPE not in types
        and not (VIEW - 1 in corners and any(map(_holds_coordinates, images)))
    )


def plain_batch(images: NDArray[Any]) -> Bytes | None:
    """A batch of any type of number as bytes, if all are plain views."""
    with suppress(InputError):
        symbols = _whole_numbers(images).astype(np.uint8, order="C")
        if are_plain_views(symbols) and np.array_equal(symbols, images):
            return symbols
    return None


def mission_of(observation: Seen, mission: str | None = None) -> str:
    """Return `mission` if it is given, and otherwise the observation's."""
    if mission is None:
        mission = observation.get("mission", "") if isinstance(observation, Mapping) else ""
    if not isinstance(mission, str):
        advice = "; remove DictObservationSpaceWrapper" if isinstance(mission, list | np.ndarray) else ""
        raise InputError(f"mission: must be text, not {type(mission).__name__}{advice}")
    return mission


def _image_of(observation: Seen) -> NDArray[np.integer]:
    if isinstance(observation, Mapping) and "image" in observation:
        image = tiles.checked_array("image", observation["image"])
    elif isinstance(observation, np.ndarray):
        image = observation
    else:
        raise InputError(
            "observation: must be the dict that a level returns, with its `image`, or that image"
        )
    if image.ndim == 1:
        raise InputError("image: it is flat; remove FlatObsWrapper or FlattenObservation")
    if image.ndim != 3 or not image.size:
        raise InputError(
            f"image: must be one view, of 3 axes, not of the shape {image.shape}; give it one environment's "
            "observation, and remove any wrapper that stacks frames or drops colors"
        )
    return _whole_numbers(image)


def _whole_numbers(image: NDArray[Any]) -> NDArray[np.integer]:
    if image.dtype.kind == "f" and np.all((np.abs(image) < 2**15) & (image == np.rint(image))):
        return image.astype(np.int16)
    if image.dtype.kind not in "iu":
        raise InputError(
            f"image: must hold integers, not these {image.dtype} values; remove the wrapper that scales it"
        )
    return image


def _check_shape(image: NDArray[np.integer]) -> None:
    width, height, channels = image.shape
    if channels >= _ONE_HOT_CHANNELS and image.max() == 1:
        raise InputError("it is one-hot; remove OneHotPartialObsWrapper")
    if channels != 3:
        raise InputError(
            f"its last axis must have 3 channels, but its shape is {image.shape}; remove the wrapper that "
            "reorders or joins them, such as VecTransposeImage"
        )
    if _holds_coordinates(image):
        raise InputError("it holds coordinates, and no colors; remove SymbolicObsWrapper")
    if width != height:
        raise InputError(
            f"a view is square, not {width}x{height}; remove RGBImgObsWrapper, or what resizes it"
        )


def _is_picture(image: NDArray[np.integer]) -> bool:
    return len(image) > views.VIEW_SIZES[-1] and bool(image.max() >= _AGENT_RED)


def _holds_coordinates(image: NDArray[np.integer]) -> bool:
    return bool(image[-1, 0, 0] == len(image) - 1 and (image[:, 0, 0] == np.arange(len(image))).all())


def checked_action(action: Any) -> int | None:
    """An array or a tensor of one whole number will do."""
    with suppress(TypeError):
        if action is None or 0 <= (action := operator.index(action)) < len(Action):
            return cast(int | None, action)
    raise InputError(f"last_action: must be a whole number from 0 to {len(Action) - 1}")


def checked_reward(reward: Any) -> float:
    if not (isinstance(reward, Real) and abs(float(reward)) <= float(np.finfo(np.float32).max)):
        raise InputError(f"reward: must be a finite number that fits a float32, not {str(reward)[:40]}")
    return float(reward)


def checked_seed(seed: int) -> int:
    if not (isinstance(seed, Integral) and 0 <= seed <= MAX_SEED):
        raise InputError(f"seed: must be from 0 to {MAX_SEED}")
    return int(seed)


def checked_instruction(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(f"instruction: must be text, not {type(text).__name__}")
    if len(text) > MAX_MISSION:
        raise InputError(f"instruction: it is too long: the limit is {MAX_MISSION:,} characters")
    if not text.strip():
        raise InputError("instruction: it has no words")
    return text
