import re

from playwright.sync_api import expect

from browsing import PHONE, button, colors_in, picture
from lcn_sen_env import reference
from lcn_sen_env.tasks.task_file import parse_task
from waiting import eventually

GREEN, FAILURE = "#3ecf72", "#ff3b47"


def test_the_player_follows_the_keyboard_and_highlights_the_sentence(visit, dashboard, solved_run):
    trajectory = dashboard.api.get(f"trajectories/{solved_run.id}-2").json()
    attempts, steps = trajectory["attempts"], len(trajectory["actions"])
    page = visit(dashboard, f"episode?id={trajectory['id']}")

    def check(step, attempt):
        expect(page.locator("#position")).to_have_text(f"Step {step} of {steps}")
        expect(page.locator("[aria-current] .words")).to_have_text(attempts[attempt]["sentence"])
        return picture(page, "#grid"), picture(page, "#view")

    start = check(0, 0)
    expect(page.locator("#mission")).to_be_hidden()
    page.keyboard.press("Shift+ArrowRight")
    assert not set(check(attempts[1]["first_step"] + 1, 1)) & set(start)
    # The picture of a sentence's last action still goes with that sentence.
    page.keyboard.press("ArrowLeft")
    check(attempts[1]["first_step"], 0)
    expect(page.locator("#carrying")).to_have_text(attempts[0]["sentence"].removeprefix("pick up the "))
    page.keyboard.press("End")
    check(steps, -1)
    page.keyboard.press("Home")
    assert check(0, 0) == start
    page.get_by_label("Speed").select_option("16")
    page.locator("#sentences button").nth(2).click()
    check(attempts[2]["first_step"] + 1, 2)
    page.keyboard.press("Space")
    check(steps, -1)


def test_an_abandoned_sentence_is_not_shown_as_a_failure(visit, archive):
    badge = visit(archive, "episode?id=-odd-1").locator("#sentences .badge")
    expect(badge).to_have_text("abandoned")
    expect(badge).to_have_attribute("title", re.compile("^Not a failure"))


def test_a_long_drawing_is_shown_around_the_agent_with_its_lava_and_goal(visit, dashboard, stack):
    task = parse_task(f'name = "long"\nmax_steps = 200\ndrawing = "~<{"." * 80}G{"#" * 400}"', "test")
    with stack["orchestrator"].client() as orchestrator:
        *_, run = orchestrator.watch(orchestrator.start(reference(task), episodes=1, fresh=True).id)
    page = visit(dashboard, f"episode?id={run.id}-1")
    grid, lava, goal = page.locator("#grid"), "#ff8a2a", "#3ecf72"
    expect(grid).to_have_attribute("height", "23")
    assert colors_in(page) & {lava, goal} == {lava}
    page.get_by_role("slider").press("End")
    eventually(lambda: colors_in(page) & {lava, goal} == {goal})


def test_a_failed_episode_tells_why_and_where_and_ticks_its_goals(visit, dashboard, failed_run):
    stored = dashboard.api.get(f"trajectories/{failed_run.id}-1").json()
    page, met = visit(dashboard, f"episode?id={stored['id']}"), stored["goals"][0]["step"]
    expect(page.locator("#outcome")).to_contain_text(
        "Failed (not found): there is no purple ball in any room"
    )
    expect(page.locator("#limit")).to_have_text("40 steps")
    expect(page.locator("#goal")).to_have_text("go to the goal")
    expect(page.locator("#sentences .badge").last).to_have_text("failed")
    expect(page.get_by_label("Where it went wrong")).to_be_visible()
    first, second = page.locator(".goals li").all()
    expect(second).to_have_text("go to the purple ball · never met")
    button(first, f"step {met}").click()
    expect(first).to_have_class("met")
    page.keyboard.press("ArrowLeft")
    expect(first).not_to_have_class("met")
    assert FAILURE not in colors_in(page)
    button(page.locator("#outcome"), f"step {stored['failed_at']}").click()
    expect(page.locator("#caption")).to_have_text(stored["reason"])
    assert FAILURE in colors_in(page)


def test_a_win_beyond_the_mission_is_marked_and_counted(visit, dashboard, run_of):
    run = run_of("find the purple ball")
    page = visit(dashboard, f"episode?id={run.id}-1")
    expect(page.locator("#outcome")).to_contain_text("It went beyond its mission.")
    page.goto(f"{dashboard.url}/run?id={run.id}")
    expect(page.get_by_text("It went beyond the mission to win 2 episodes.")).to_be_visible()


def test_a_failure_of_release_1_says_that_it_has_no_cause(visit, archive):
    page = visit(archive, "episode?id=plain-1")
    expect(page.locator("#outcome")).to_have_text("Failed after 3 steps. It was stored without a cause.")
    expect(page.locator("#goal")).to_contain_text(
        re.compile(r"pick up the \w+ ball \(the agent was not told")
    )


def test_the_map_holds_only_what_has_been_seen_and_the_address_holds_the_step(visit, dashboard, failed_run):
    page = visit(dashboard, f"episode?id={failed_run.id}-1")
    page.get_by_label("Only its map").check()
    assert GREEN not in colors_in(page)
    page.keyboard.press("End")
    assert GREEN in colors_in(page)
    expect(page).to_have_url(re.compile("step=40$"))
    page.reload()
    expect(page.locator("#position")).to_have_text("Step 40 of 40")


def test_a_refused_mission_is_told_and_can_be_selected_whole_on_a_phone(visit, dashboard, run_of):
    mission = "could you please sing me a long and cheerful song about the sea"
    run = run_of(mission, max_steps=7)
    page = visit(dashboard, f"episode?id={run.id}-1&step=3", viewport=PHONE)
    expect(page.locator("#outcome")).to_contain_text(
        re.compile(r"Failed \(out of steps\).*had refused the mission")
    )
    expect(page.locator("#facts")).to_contain_text("mission refused")
    page.locator("#sentences button").first.click()
    expect(page.locator("[aria-current] .badge")).to_have_text("refused")
    expect(page.locator("#caption")).to_have_text(mission)
    assert page.locator("#caption").evaluate("text => text.scrollWidth <= text.clientWidth")
    page.get_by_role("link", name="Its run").click()
    expect(page.locator(".run")).to_contain_text("mission refused")
    expect(page.locator(".run")).not_to_contain_text("with missions")
