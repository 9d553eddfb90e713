"""Stored episodes as animations."""

import textwrap
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from lcn_sen.errors import InputError
from lcn_sen.levels.playback import Playback, read_playback, stored_playback
from lcn_sen.observation.tiles import Bytes
from lcn_sen.records import Run, Trajectory
from lcn_sen_env.environment import open_episodes, replayed
from lcn_sen_env.levels.originals import is_users
from lcn_sen_env.levels.registry import Level
from lcn_sen_env.recording import scenes_of
from lcn_sen_env.references import defined_task
from lcn_sen_env.simulator.drawing import draw_scene

CAPTION_HEIGHT = 52
LONGEST_SIDE = 720
MOST_CELLS = 60
"""The most cells shown along a side. Of a larger grid, the part around the agent is shown."""
FRAME_MILLISECONDS = 140
MAX_FRAMES = 1000

_MARGIN = 8
_MISSION_SIZE, _MISSION_LINE_HEIGHT, _MISSION_LINES = 15, 19, 6


def save_gif(path: Path, run: Run, trajectory: Trajectory, allowed_env_args: Collection[str] = ()) -> None:
    """Draw a stored episode, captioned with its mission and the sentence under way."""
    playback = stored_playback(run, trajectory) or _played_again(run, trajectory, allowed_env_args)
    tile_size = max(4, min(24, LONGEST_SIDE // min(MOST_CELLS, max(playback.replay.cells.shape))))
    least_width = 480 if run.task.is_level else 320
    steps = len(trajectory.actions)
    stride = max(1, -(-steps // MAX_FRAMES))
    frames = []
    for step, scene in enumerate(scenes_of(playback)):
        if step % stride == 0 or step == steps:
            begun = [attempt for attempt in trajectory.attempts if attempt.first_step <= step]
            sentence = f"{len(begun)}. {begun[-1].sentence}" if begun else ""
            status = f"{trajectory.task}, episode {trajectory.episode}, step {step}"
            picture = draw_scene(scene.around_agent(MOST_CELLS), tile_size)
            frame = _captioned(picture, least_width, trajectory.mission, sentence, status)
            # A palette takes a quarter of the memory, and a long episode has a thousand frames.
            frames.append(frame.convert("P", palette=Image.Palette.ADAPTIVE))
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [10 * FRAME_MILLISECONDS]
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _played_again(run: Run, trajectory: Trajectory, allowed_env_args: Collection[str]) -> Playback:
    task, number = defined_task(run.task.definition, run.task.name), trajectory.episode
    # The record may be a stranger's, and a setting of a user's level may name a file.
    if isinstance(task, Level) and is_users(task.name):
        for name in sorted(task.env_args.keys() - set(allowed_env_args)):
            raise InputError(
                f"to draw this episode, {task.name} has to be made with {name}={task.env_args[name]!r:.200}; "
                f"if you trust that, add --allow-env-arg {name}"
            )
    with closing(open_episodes(task, run.seed, range(number, number + 1))) as episode:
        return read_playback(replayed(episode, trajectory.actions))


def _captioned(picture: Bytes, least_width: int, mission: str, sentence: str, status: str) -> Image.Image:
    height, width, _ = picture.shape
    frame_width = max(width, least_width)
    characters = 2 * (frame_width - 2 * _MARGIN) // _MISSION_SIZE
    lines = textwrap.wrap(mission, characters, max_lines=_MISSION_LINES)
    top = len(lines) * _MISSION_LINE_HEIGHT + _MARGIN if lines else 0
    frame = Image.new("RGB", (frame_width, top + height + CAPTION_HEIGHT))
    frame.paste(Image.fromarray(picture), ((frame_width - width) // 2, top))
    pen = ImageDraw.Draw(frame)
    for number, line in enumerate(lines):
        place = _MARGIN, _MARGIN // 2 + number * _MISSION_LINE_HEIGHT
        pen.text(place, line, fill="khaki", font=ImageFont.load_default(_MISSION_SIZE))
    pen.text((_MARGIN, top + height + 5), sentence, fill="white", font=ImageFont.load_default(20))
    pen.text((_MARGIN, top + height + 32), status, fill="silver", font=ImageFont.load_default(13))
    return frame
