"""A level's own objects are drawn as the level draws them."""

from contextlib import chdir
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

import own_types
from browsing import colors_in
from lcn_sen_env import level_reference
from lcn_sen_env.recording import scenes_of
from lcn_sen_env.simulator.drawing import draw_scene
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_services.dashboard.responses import Replay

PINK = "#ff80c0"


def test_the_grid_the_view_and_the_hands_show_them(stack, start_dashboard, visit, tmp_path):
    with chdir(Path(own_types.__file__).parent):
        server = ServiceProcess("environment", tmp_path, **{"import": "own_types"})
    with server, server.ready().client() as client:
        playback = client.review(level_reference("Own-Mine-v0"), 0, 1, "304")
        assert list(map(bool, playback.carried)) == [False, True, True, False]
        first = next(scenes_of(playback))
        assert not np.array_equal(draw_scene(first), draw_scene(first._replace(pictures={})))

        addresses = {
            "environment_address": server.address,
            "orchestrator_address": stack["orchestrator"].address,
        }
        dashboard = start_dashboard(**addresses).ready()
        page = visit(dashboard, "playground?task=Own-Mine-v0")
        expect(page.locator("#suggestions button").nth(1)).to_be_visible()
        assert PINK in colors_in(page) & colors_in(page, "#view")

        page.evaluate(
            "async (shown) => (await import(document.querySelector('script[type=module]').src"
            ".replace('playground.js', 'player.js'))).showEpisode(shown, 1)",
            {"replay": Replay.of(playback).model_dump(), "actions": "304", "attempts": []},
        )
        expect(page.locator("#carrying")).to_have_text("one of the level's own objects")
        assert PINK in colors_in(page) & colors_in(page, "#view")
