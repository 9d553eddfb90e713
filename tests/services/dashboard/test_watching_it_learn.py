"""A run's page and the player, for a level with objects, mechanics and rewards of its own."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import mechanisms
from browsing import PHONE, button, colors_in
from lcn_sen.records import Cause
from lcn_sen_experiments.processes import ServiceProcess
from samples import a_run, an_episode

ORCHARD = Path(__file__).parents[3] / "examples" / "orchard.py"
APPLE_RED, STOCK_BLUE = "#ff1d2b", "#4c8dff"


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """A store with a run of each level. Each has its own process, since it adds to minigrid's tables."""
    folder, ids = tmp_path_factory.mktemp("learned"), {}
    url = f"sqlite:///{folder / 'store.sqlite'}"
    with ServiceProcess("store", folder, store=url) as store:
        for name, level in (("orchard", ORCHARD), ("rewired", f"{mechanisms.__file__}:Rewired")):
            command = [Path(sys.executable).with_name("lcn-sen"), "run", level, "--episodes", "30"]
            ids[name] = json.loads(subprocess.check_output([*command, "--store", url, "--json"]))["run_id"]
        yield store.ready(), ids


@pytest.fixture(scope="module")
def dashboard(learned, start_lasting_dashboard):
    return start_lasting_dashboard(store_address=learned[0].address).ready()


@pytest.fixture
def look_at(learned, dashboard, visit):
    return lambda path, **options: visit(dashboard, path.format(**learned[1]), **options)


def test_a_rule_shows_its_things_and_its_evidence_and_leads_to_the_step_that_showed_it(look_at):
    page = look_at("run?id={orchard}")
    apples, lever, mushroom = (
        page.locator("#rules li").filter(has_text=words) for words in ("of 0.5", "opens the", "costs 1")
    )
    expect(lever.locator(".thing")).to_have_text(["yellow lever", "blue door"])
    expect(lever.locator(".badge")).to_have_text("sure")
    expect(mushroom).to_contain_text("unsure held 1 of 1 time")
    assert APPLE_RED in colors_in(apples, "canvas") - colors_in(mushroom, "canvas")
    assert STOCK_BLUE in colors_in(lever, "canvas >> nth=1")
    expect(page.locator("#dropped-rules")).to_be_hidden()
    # The first episode pulled the lever before it had every apple.
    win = page.locator("#rules li").filter(has_text="every red apple and then toggling")
    expect(win.get_by_role("link")).to_have_text(re.compile(r"episode [2-9],"))

    mushroom.get_by_role("link").click()
    expect(page.locator("#caption")).to_contain_text("pick up the purple mushroom")
    expect(page.locator("#marks .badge")).to_have_text(["experiment", "-1"])
    expect(page.locator("#reward")).to_contain_text("-1 · return")
    bars = [page.locator(f"#rewards .{kind}").get_attribute("d").count("M") for kind in ("gains", "losses")]
    assert bars == [page.locator("#sentences .reward.good").count(), 1]
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#marks .reward")).to_have_count(0)

    page = look_at("episode?id={orchard}-30")
    expect(page.locator("#sentences .reward")).to_have_text(["+0.5", "+0.5", re.compile(r"\+0\.[89]")])
    expect(page.locator("#player").get_by_text("experiment")).to_have_count(0)


def test_a_dropped_rule_says_when_and_the_curve_shows_the_return_and_the_judge(look_at):
    page = look_at("run?id={rewired}")
    dropped = page.locator("#dropped li").filter(has_text="green box opens")
    expect(dropped).to_contain_text(re.compile(r"dropped after episode (1[3-9]|2\d)"))
    expect(page.locator("#rules")).to_contain_text("purple box opens")
    expect(page.locator("#card")).to_contain_text("Success is judged by the level's own is_success")
    mean = float(page.locator(".score .return strong").text_content())
    top, height = (
        page.locator("text.return").last.text_content(),
        page.locator(".return .tip").get_attribute("cy"),
    )
    assert float(top) * (1 - float(height.removesuffix("%")) / 100) == pytest.approx(mean, abs=1e-3)


def test_on_a_phone_the_grid_is_in_sight_behind_a_link_to_a_step_and_after_choosing_one(look_at):
    page = look_at("episode?id={orchard}-1&step=9", viewport=PHONE)
    for part in ("#grid", "#caption"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.locator("#sentences button").last.click()
    expect(page.locator("#grid")).to_be_in_viewport(ratio=0.99)
    page = look_at("run?id={orchard}", viewport=PHONE)
    expect(page.locator("#rules li")).to_have_count(4)
    assert page.locator("html").evaluate("root => root.scrollWidth") <= PHONE["width"]


def test_the_focus_stays_while_a_run_s_counts_change_and_its_causes_swap(learned, look_at):
    def commit(*causes):
        run = a_run("live", episodes=len(played) + len(causes), first_success_episode=1)
        batch = [an_episode(run, len(played) + at, 0, cause=cause) for at, cause in enumerate(causes, 1)]
        played.extend(batch)
        client.commit(run, batch)

    with learned[0].client() as client:
        played = []
        commit(Cause.LAVA, Cause.LAVA, Cause.NO_KEY)
        page = look_at("run?id=live")
        for name in ("no key", "episode 1"):
            page.get_by_role("link", name=name).focus()
            commit(Cause.NO_KEY, Cause.NO_KEY)
            expect(page.locator("#failures li").first).to_have_text(f"no key{len(played) - 2}")
            expect(page.get_by_role("link", name=name)).to_be_focused()
        button(page, "Cancel").focus()
        client.commit(a_run("live", episodes=len(played), state="finished"), [])
        expect(page.locator(".run header")).to_be_focused()


def test_a_card_s_error_goes_once_the_service_is_back(learned, start_dashboard, visit, stack, tmp_path):
    store, _ = learned
    with store.client() as client:
        client.commit(a_run("halted", episodes=0, state="cancelled"), [])
    peers = {f"{name}_address": stack[name].address for name in ("lcn", "sen", "environment")}
    with ServiceProcess("orchestrator", tmp_path, store_address=store.address, workers=0, **peers) as boss:
        dashboard = start_dashboard(store_address=store.address, orchestrator_address=boss.address)
        boss.ready().kill()
        page = visit(dashboard.ready(), "run?id=halted")
        button(page, "Resume").click()
        expect(page.get_by_role("alert")).to_contain_text("orchestrator service at")
        boss.start()
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(".run header .badge")).to_have_text("cancelled")
