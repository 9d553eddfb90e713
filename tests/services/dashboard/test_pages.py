import math
import re

import pytest
import redis
from playwright.sync_api import expect

from browsing import button
from filling import filled
from lcn_sen_experiments.processes import ServiceProcess, free_port
from waiting import eventually


def test_the_overview_shows_health_and_marks_a_curve_s_milestones(visit, archive):
    page = visit(archive)
    expect(page.locator("#services .badge")).to_have_text(["healthy"] * 5)
    card = page.get_by_label("Run plain")
    expect(card).to_contain_text("run plain")
    expect(card).to_contain_text("33.33% solved")
    expect(card).to_contain_text(f"seed {2**63 - 1}")
    assert len(card.locator(".success .trace").get_attribute("points").split()) == 45
    for kind, episode in (("first-success", 3), ("first-replay", 6)):
        across = card.locator(f".curve .{kind} circle").get_attribute("cx")
        assert float(across.removesuffix("%")) == pytest.approx(100 * math.log(episode, 45))
        height = card.locator(f".curve .{kind} circle").get_attribute("cy")
        assert float(height.removesuffix("%")) == pytest.approx(100 - 100 / 3)
    page.get_by_label("State").select_option("finished")
    page.reload()
    expect(page.locator(".run")).to_have_count(1)
    card.get_by_role("link", name="episode 3").click()
    expect(page.locator("h1")).to_have_text("three-room, episode 3")


def test_the_overview_warns_of_a_filling_store(visit, dashboard, stack):
    with redis.Redis.from_url(stack.redis.url) as admin, filled(admin, 0.85):
        tile = visit(dashboard).get_by_label("Store", exact=True)
        expect(tile.locator(".badge")).to_have_text("nearly full")
        expect(tile).to_contain_text(re.compile(r"\d+% of [\d.]+ MiB used.*trajectories delete --before"))
        assert tile.locator("progress").evaluate("bar => bar.position") > 0.8


def test_a_run_is_resumed_followed_live_and_cancelled(visit, dashboard, endless_run):
    card = visit(dashboard).get_by_label(f"Run {endless_run.id}")
    before = card.locator(".score").text_content()
    button(card, "Resume").click()
    expect(card.locator(".score")).not_to_have_text(before)
    expect(button(card, "Cancel")).to_be_focused()
    button(card, "Cancel").click()
    expect(card.locator(".badge")).to_have_text("cancelled")
    assert dashboard.api.get(f"runs/{endless_run.id}").json()["state"] == "cancelled"


def test_the_read_only_token_is_offered_no_changes(visit, archive):
    expect(button(visit(archive), "Resume")).to_be_visible()
    page = visit(archive, token=archive.read_token)
    expect(page.locator(".run")).to_have_count(2)
    expect(button(page, "Resume")).to_be_hidden()
    page.get_by_role("link", name="Playground").click()
    expect(page.get_by_text("cannot start or cancel")).to_be_visible()
    expect(button(page, "Start run")).to_be_hidden()


def test_a_dashboard_that_holds_the_read_only_token_offers_no_changes(visit, start_dashboard, tmp_path):
    peers = {f"{name}_address": f"127.0.0.1:{free_port()}" for name in ("lcn", "sen", "environment", "store")}
    with ServiceProcess("orchestrator", tmp_path, token="full", read_token="read", **peers) as orchestrator:
        writer, reader = (
            start_dashboard(token=token, orchestrator_address=orchestrator.address)
            for token in ("full", "read")
        )
        eventually(lambda: '"listening"' in orchestrator.log.read_text())
        expect(visit(writer.ready()).get_by_role("link", name="New run")).to_be_visible()
        refused = reader.ready().api.post("runs", json={"task": "three-room"})
        assert (refused.status_code, "read-only" in refused.json()["error"]) == (403, True)
        eventually(lambda: 'data-rights="read"' in reader.api.get(f"{reader.url}/").text)
        page = visit(reader)
        expect(page.get_by_text("read-only", exact=True)).to_be_visible()
        expect(page.get_by_role("link", name="New run")).to_be_hidden()


def test_a_form_on_another_site_cannot_resume_a_run(visit, dashboard, endless_run):
    page = visit(dashboard, "healthz")
    page.goto("about:blank")
    target = f"{dashboard.url}/api/v1/runs/{endless_run.id}/resume"
    page.set_content(f'<form method="post" action="{target}"><button>Go</button></form>')
    with page.expect_response(target) as answer:
        button(page, "Go").click()
    assert answer.value.status == 403
    assert dashboard.api.get(f"runs/{endless_run.id}").json()["state"] == "cancelled"


@pytest.mark.parametrize(
    ("path", "place"),
    [
        ("", ".run .notice:visible"),
        ("trajectories?run_id=-odd", ".task"),
        ("episode?id=-odd-1", ".words"),
        ("episode?id=-odd-1", "#mission"),
        ("run?id=-odd", "#solution"),
    ],
)
def test_stored_text_stays_text_and_fits_a_narrow_window(visit, archive, markup, path, place):
    page = visit(archive, path, viewport={"width": 360, "height": 700})
    expect(page.locator(place)).to_contain_text(markup)
    assert page.locator("main img").count() == 0
    assert page.locator("html").evaluate("root => root.scrollWidth") <= 360


@pytest.mark.parametrize(
    ("path", "service"),
    [
        ("trajectories", "store"),
        ("episode?id=any-1", "store"),
        ("run?id=any", "store"),
        ("playground", "environment"),
    ],
)
def test_a_page_names_the_service_that_is_down(visit, lonely, path, service):
    expect(visit(lonely, path).get_by_role("alert")).to_contain_text(f"{service} service at")


def test_the_overview_tells_of_an_empty_store_its_death_and_its_return(visit, start_dashboard, tmp_path):
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{tmp_path / 'store.sqlite'}") as store:
        dashboard = start_dashboard(store_address=store.address)
        store.ready()
        expect(visit(dashboard.ready(), "trajectories").get_by_text("No trajectories yet")).to_be_visible()
        page = visit(dashboard)
        expect(page.get_by_text("No runs yet")).to_be_visible()
        hinted = dashboard.api.get("services").json()["services"][0]["address"]
        expect(page.locator("#no-runs code")).to_contain_text(f"--server {hinted}")
        expect(page.get_by_label("SEN", exact=True)).to_contain_text("unreachable")
        store.kill()
        expect(page.get_by_role("alert")).to_contain_text("store service at")
        expect(page.get_by_text("No runs yet")).to_be_hidden()
        store.start()
        expect(page.get_by_text("No runs yet")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
        dashboard.kill()
        expect(page.locator("#runs-notice")).to_contain_text("server does not answer")


def test_a_run_s_page_shows_what_it_learned_and_groups_its_failures(visit, dashboard, solved_run, failed_run):
    page = visit(dashboard, f"run?id={solved_run.id}")
    expect(page.locator("#rules")).to_contain_text(
        re.compile(r"picking up the \w+ ball wins the episode.*held 3 of 3 times.*key of its color")
    )
    expect(page.locator("#solution li")).to_have_text([line.sentence for line in solved_run.solution])
    page.goto(f"{dashboard.url}/run?id={failed_run.id}")
    expect(page.locator("#failures li")).to_have_text(["not found2"])
    page.get_by_role("link", name="not found").click()
    expect(page.get_by_label("Cause")).to_have_value("not found")
    expect(page.locator("#rows tr")).to_have_count(2)
