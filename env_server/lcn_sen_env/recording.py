"""Turns an episode's scenes into a playback, and a playback into scenes."""

from collections.abc import Iterator

import numpy as np

from lcn_sen.api.v1.environment_pb2 import ReplayResponse
from lcn_sen.levels.playback import Playback
from lcn_sen_env.simulator.drawing import Scene


class Recorder:
    def __init__(self, first: Scene, goal: str, max_steps: int) -> None:
        width, height = first.cells.shape
        self.playback = ReplayResponse(
            width=width, height=height, cells=first.cells.tobytes(), goal=goal, max_steps=max_steps
        )
        self._before, self._numbers = first._replace(pictures={}, sorts={}), {b"": 0}
        self._sorts: set[tuple[str, str, int]] = set()
        self.add(first)

    def add(self, scene: Scene, reward: float = 0.0) -> None:
        before, (width, height) = self._before, self._before.cells.shape
        if scene.cells.shape != (width, height):
            # A level that swaps its grid for one of another size is shown as far as the first one reaches.
            cells = np.pad(scene.cells, ((0, width), (0, height)))[:width, :height]
            pictures = {(x, y): look for (x, y), look in scene.pictures.items() if x < width and y < height}
            scene = scene._replace(cells=cells, pictures=pictures)
        x, y = min(max(scene.x, 0), width - 1), min(max(scene.y, 0), height - 1)
        frame = self.playback.frames.add(x=x, y=y, heading=scene.heading, view=scene.view.tobytes())
        frame.carried_look, frame.reward = self._number(scene.carried), reward
        for sort in sorted(scene.sorts.keys() - self._sorts) if scene.sorts is not before.sorts else ():
            kind, color, state = sort
            self.playback.sorts.add(type=kind, color=color, state=state, look=self._number(scene.sorts[sort]))
            self._sorts.add(sort)
        if scene.cells is not before.cells:
            for cell in np.flatnonzero(scene.cells != before.cells).tolist():
                frame.changes[cell] = scene.cells.item(cell)
        if scene.pictures is not before.pictures:
            for x, y in sorted({cell for cell, _ in scene.pictures.items() ^ before.pictures.items()}):
                frame.looks[x * height + y] = self._number(scene.pictures.get((x, y), b""))
        self._before = scene

    def _number(self, picture: bytes) -> int:
        if picture not in self._numbers:
            self._numbers[picture] = len(self._numbers)
            self.playback.pictures.append(picture)
        return self._numbers[picture]


def scenes_of(playback: Playback) -> Iterator[Scene]:
    """Yield the scenes in order. They share their arrays, so each is valid only until the next."""
    cells, pictures = playback.replay.cells.copy(), dict[tuple[int, int], bytes]()
    for frame, changed in zip(playback.replay.frames, playback.pictures, strict=True):
        cells.flat[list(frame.changes)] = list(frame.changes.values())
        pictures.update((divmod(cell, cells.shape[1]), picture) for cell, picture in changed.items())
        yield Scene(cells, frame.x, frame.y, frame.heading, frame.view, pictures)
