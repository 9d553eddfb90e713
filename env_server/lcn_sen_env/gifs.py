"""Stored episodes as animations."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lcn_sen.records import Run, Trajectory
from lcn_sen.tiles import Bytes
from lcn_sen_env.environment import LocalEnvironment

CAPTION_HEIGHT = 52
LONGEST_SIDE = 720
FRAME_MILLISECONDS = 140
MAX_FRAMES = 1000


def save_gif(path: Path, run: Run, trajectory: Trajectory) -> None:
    """Play a stored episode again and draw it, each frame captioned with the sentence under way."""
    episode = LocalEnvironment().open(run.task, run.seed, range(trajectory.episode, trajectory.episode + 1))
    grids = episode.levels.grids
    tile_size = max(4, min(24, LONGEST_SIDE // max(grids.width, grids.height)))
    steps = len(trajectory.actions)
    stride = max(1, -(-steps // MAX_FRAMES))
    frames = []
    for step in range(steps + 1):
        if step % stride == 0 or step == steps:
            begun = [attempt for attempt in trajectory.attempts if attempt.first_step <= step]
            sentence = f"{len(begun)}. {begun[-1].sentence}" if begun else ""
            status = f"{trajectory.task}, episode {trajectory.episode}, step {step}"
            frames.append(_captioned(episode.render(0, tile_size), sentence, status))
        if step < steps:
            episode.step(np.array([int(trajectory.actions[step])]))
    durations = [FRAME_MILLISECONDS] * (len(frames) - 1) + [10 * FRAME_MILLISECONDS]
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)


def _captioned(picture: Bytes, sentence: str, status: str) -> Image.Image:
    height, width, _ = picture.shape
    frame = Image.new("RGB", (max(width, 320), height + CAPTION_HEIGHT))
    frame.paste(Image.fromarray(picture), ((frame.width - width) // 2, 0))
    pen = ImageDraw.Draw(frame)
    pen.text((8, height + 5), sentence, fill="white", font=ImageFont.load_default(20))
    pen.text((8, height + 32), status, fill="silver", font=ImageFont.load_default(13))
    return frame
