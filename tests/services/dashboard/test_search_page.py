import io
import re
from functools import partial

import pytest
from playwright.sync_api import expect

from browsing import PHONE, button
from lcn_sen_experiments.processes import ServiceProcess
from lcn_sen_memory.json_lines import import_lines
from samples import a_run, an_episode, at


@pytest.fixture
def dashboard_over(start_dashboard, tmp_path):
    """Starts a dashboard over a store that holds these records."""
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{tmp_path / 'store.sqlite'}") as store:

        def dashboard_over(records):
            dashboard = start_dashboard(store_address=store.address)
            with store.ready().client() as client:
                client.restore(records)
            return dashboard.ready()

        yield dashboard_over


def press(control):
    control.focus()
    control.press("Enter")


def test_trajectories_are_paged_and_back_returns_to_the_same_page(visit, archive):
    page = visit(archive, "trajectories?run_id=plain")
    ids = page.locator("#rows a")
    for newest in (45, 25):
        expect(ids).to_have_text([f"plain-{newest - at}" for at in range(20)])
        button(page, "Older →").click()
    expect(ids).to_have_count(5)
    expect(button(page, "Older →")).to_be_disabled()
    ids.first.click()
    expect(page.locator("h1")).to_have_text("three-room, episode 5")
    page.go_back()
    expect(ids).to_have_count(5)
    button(page, "← Newer").click()
    expect(ids.first).to_have_text("plain-25")


def test_on_a_phone_a_page_starts_at_its_top_and_back_returns_to_the_place(visit, archive):
    page = visit(archive, "trajectories?run_id=plain", viewport=PHONE)
    link, older = partial(page.get_by_role, "link", exact=True), button(page, "Older →")
    older.click()
    expect(link(name="plain-25")).to_be_in_viewport()
    opened = link(name="plain-12")
    opened.scroll_into_view_if_needed()
    place = opened.bounding_box()
    opened.click()
    expect(page.locator("h1")).to_have_text("three-room, episode 12")
    page.go_back()
    expect(opened).to_be_focused()
    assert opened.bounding_box() == pytest.approx(place, abs=1)
    page.go_back()
    expect(link(name="plain-26")).to_be_in_viewport()
    expect(older).to_be_focused()


def test_the_keyboard_goes_on_from_the_top_of_the_last_page_and_the_first(visit, archive):
    page = visit(archive, "trajectories?run_id=plain")
    first = page.locator("#rows a").first
    for turn, newest in (("Older →", 25), ("Older →", 5), ("← Newer", 25), ("← Newer", 45)):
        press(button(page, turn))
        expect(first).to_have_text(f"plain-{newest}")
        page.keyboard.press("Tab")
        expect(first).to_be_focused()


def test_the_overview_is_paged_in_the_same_way(visit, dashboard_over):
    runs = [a_run(f"r{number}", f"task {number}", 0, created=at(number)) for number in range(16)]
    page = visit(dashboard_over(runs), viewport=PHONE)
    press(button(page, "Older →"))
    expect(page.get_by_text("task 7", exact=True)).to_be_in_viewport()
    expect(page.get_by_role("region", name="Runs")).to_be_focused()
    page.go_back()
    expect(page.get_by_text("task 15", exact=True)).to_be_attached()
    expect(button(page, "Older →")).to_be_in_viewport()


def test_a_match_behind_many_near_misses_is_on_the_first_page_with_its_words_marked(visit, dashboard_over):
    run = a_run(episodes=2500)
    near_misses = [an_episode(run, number, 0, "open a door and go to a box") for number in range(2, 2501)]
    rare = an_episode(run, 1, 0, "\U0001f511 <b> Unpack the red box")
    page = visit(dashboard_over([run, rare, *near_misses]), "trajectories?about=open+the+box")
    expect(page.locator("#rows .tried")).to_have_text(rare.attempts[0].sentence)
    expect(page.locator("#rows mark")).to_have_text(["Unpack", "box"])
    expect(page.locator("#total")).to_have_text("1 episode")


def test_an_export_takes_the_form_as_it_stands(visit, archive):
    page = visit(archive, "trajectories?about=unicorn")
    expect(page.get_by_text("No trajectories match")).to_be_visible()
    page.get_by_label("About").fill("red key")
    page.get_by_label("Outcome").select_option("Solved")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    rows = download.value.path().read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["plain-45", "plain-30", "plain-15"]


def test_a_search_is_in_local_time_and_is_what_gets_exported(visit, archive):
    page = visit(archive, "trajectories", timezone_id="Asia/Tokyo")
    page.get_by_label("Task").select_option("three-room")
    page.get_by_label("Outcome").select_option("Failed")
    page.get_by_label("About").fill("red key")
    page.get_by_label("From").fill("2026-01-01T19:00")
    page.get_by_label("Before").fill("2026-01-02T10:00")
    button(page, "Search").click()
    expect(page.locator("#rows a")).to_have_text(["plain-20", "plain-10"])
    expect(page.get_by_label("From")).to_have_value("2026-01-01T19:00")
    # Beside the two episodes, a CSV has its header, and JSON Lines their run and the end line.
    for name, file, lines in (("CSV", "trajectories.csv", 3), ("JSON Lines", "trajectories.jsonl", 4)):
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Export {name}").click()
        assert download.value.suggested_filename == file
        assert len(download.value.path().read_text().splitlines()) == lines
    page.get_by_label("About").fill("unicorn")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No trajectories match")).to_be_visible()


def test_the_address_holds_the_search_and_the_page(visit, archive):
    page = visit(archive, "trajectories")
    about, first = page.get_by_label("About"), page.locator("#rows a").first
    about.fill("a blue door")
    button(page, "Search").click()
    expect(page.locator("#total")).to_have_text("36 episodes")
    button(page, "Older →").click()
    expect(first).to_have_text("plain-19")
    page.reload()
    expect(first).to_have_text("plain-19")
    expect(visit(archive, page.url.removeprefix(f"{archive.url}/")).locator("#rows a")).to_have_count(16)
    button(page, "Search").click()
    expect(first).to_have_text("plain-44")
    about.fill("keys")
    button(page, "Search").click()
    expect(first).to_have_text("plain-45")
    page.go_back()
    page.go_back()
    expect(first).to_have_text("plain-19")
    expect(about).to_have_value("a blue door")
    expect(page.locator("#pager")).to_contain_text("Page 2")


def test_a_color_goes_with_its_thing_and_the_match_is_shown(visit, dashboard, failed_run):
    page = visit(dashboard, f"trajectories?run_id={failed_run.id}&about=purple+balls")
    expect(page.locator("#rows mark")).to_have_text(["purple ball"] * 2)
    expect(page.locator("#rows .tried").first).to_contain_text("take the red key, then find the purple ball,")
    page.get_by_label("About").fill("red ball")
    button(page, "Search").click()
    expect(page.locator("#hint")).to_contain_text("About “red ball”")
    page.goto(f"{dashboard.url}/trajectories?run_id={failed_run.id}&words=red+ball")
    expect(page.locator("#rows tr")).to_have_count(2)
    expect(page.get_by_label("Exact words")).to_have_value("red ball")


def test_a_pasted_run_id_is_found_and_an_empty_result_names_its_filter(visit, archive):
    page = visit(archive, "trajectories")
    page.get_by_label("Run").fill(" plain\u00a0")
    button(page, "Search").click()
    expect(page.locator("#total")).to_have_text("45 episodes")
    page.get_by_label("Cause").select_option("lava")
    button(page, "Search").click()
    expect(page.locator("#hint")).to_have_text("Nothing stored matches Cause “lava”.")
    page.goto(f"{archive.url}/trajectories?run_id=-odd&success=false")
    expect(page.locator("#hint")).to_contain_text("Without Outcome “Failed”: 1 episode.")


def test_an_export_with_the_store_down_says_so(visit, start_dashboard, archive, tmp_path):
    with ServiceProcess("store", tmp_path, store=f"sqlite:///{tmp_path / 'store.sqlite'}") as store:
        dashboard = start_dashboard(store_address=store.address)
        with store.ready().client() as client:
            import_lines(client, io.BytesIO(archive.api.get("trajectories.jsonl").content))
        page = visit(dashboard.ready(), "trajectories")
        expect(page.locator("#rows tr")).to_have_count(20)
        store.kill()
        page.get_by_role("link", name="Export CSV").click()
        expect(page.get_by_role("alert")).to_contain_text("The export could not begin. store service at")


def test_a_phone_s_list_keeps_every_column(visit, dashboard, failed_run):
    page = visit(dashboard, f"trajectories?run_id={failed_run.id}", viewport=PHONE)
    row = page.locator("#rows tr").first
    expect(row).to_contain_text(re.compile("failed not found.*instructed.*purple ball", re.DOTALL))
    boxes = [cell.bounding_box() for cell in row.locator("td").all()]
    assert [0 < box["x"] < box["x"] + box["width"] <= PHONE["width"] for box in boxes] == [True] * 7
