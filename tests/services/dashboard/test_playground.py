import re

import pytest
from playwright.sync_api import expect

from browsing import PHONE, button, picture
from lcn_sen.storage import RunQuery


def say(page, text):
    turns = page.locator("#turns > li")
    before = turns.count()
    page.get_by_label("Instruction", exact=True).fill(text)
    button(page, "Carry out").click()
    expect(turns).to_have_count(before + 1)
    return turns.first


def world_field(page, name):
    return page.locator(f"#world [name={name}]")


def shown(page, dashboard):
    """The conversation that the page's address names."""
    conversation = re.search(r"conversation=([\w-]+)", page.evaluate("location.search"))[1]
    return dashboard.api.get(f"conversations/{conversation}").json()


def draw(page, old, new):
    """Edit the task file and draw it. Return the editor."""
    editor = page.locator("#task-file")
    editor.fill(editor.input_value().replace(old, new))
    with page.expect_response("**/conversations"):
        button(page, "Draw it").click()
    return editor


@pytest.fixture
def editing(visit, dashboard):
    page = visit(dashboard, "playground?task=file", viewport={"width": 1280, "height": 600})
    expect(page.locator("#grid")).to_be_visible()
    return page


def test_the_world_stays_between_instructions_until_it_is_reset(visit, dashboard):
    page = visit(dashboard, "playground")
    page.get_by_label("Speed").select_option("16")
    expect(say(page, "look around, then grab a key")).to_contain_text(
        "finishedRead aslook around; pick up a key"
    )
    expect(page.locator("#carrying")).to_contain_text("key")
    expect(say(page, "put it down")).to_contain_text(re.compile(r"Read asput down the \w+ key"))
    expect(say(page, "open a door").locator(".badge")).to_have_text("finished")
    expect(say(page, "get the yellow ball")).to_contain_text(re.compile("failed.*there is no yellow ball"))
    page.reload()
    expect(page.locator("#turns > li")).to_have_count(4)
    button(page, "Reset the world").click()
    expect(page.locator("#position")).to_have_text("Step 0 of 0")
    expect(page.locator("#turns > li")).to_have_count(0)


def test_an_expired_conversation_keeps_its_world_and_a_search_that_pays_is_no_success(visit, dashboard):
    page = visit(dashboard, "playground?conversation=gone&task=BabyAI-OpenDoor-v0&seed=1")
    expect(page.get_by_text("That conversation has expired")).to_be_visible()
    expect(page).to_have_url(re.compile(r"conversation=[\w-]{16}&task=BabyAI-OpenDoor-v0&seed=1$"))
    expect(say(page, "pick up a key")).to_contain_text(re.compile("failed.*own goal was met first"))
    assert button(page, "Pause").evaluate("button => button.scrollHeight <= button.clientHeight")


def test_the_suggestions_are_the_agent_s_commands_and_the_level_s_goal(visit, dashboard):
    page = visit(dashboard, "playground?task=MiniGrid-DoorKey-6x6-v0")
    suggested = page.locator("#suggestions button")
    expect(suggested.last).to_contain_text("use the key to open the door")
    assert suggested.all_text_contents()[:-1] == shown(page, dashboard)["commands"][:8] != []
    suggested.first.click()
    expect(page.locator("#turns .badge")).to_have_text(["finished"])
    suggested.first.dispatch_event("click", {"detail": 2})
    suggested.filter(has_text="use the key").click()
    expect(page.locator("#turns .badge")).to_have_text(["finished"] * 2)
    expect(page.locator("#steps-left")).to_contain_text("The episode is over")


def test_no_suggestion_loses_a_level_that_ends_on_done_or_a_toggle(visit, dashboard):
    page = visit(dashboard, "playground?task=MiniGrid-GoToDoor-6x6-v0&seed=1")
    expect(say(page, "look around").locator(".badge")).to_have_text("finished")
    expect(say(page, "Drop it")).to_contain_text(re.compile("failed.*I am holding no object"))
    suggested = page.locator("#suggestions button")
    expect(suggested.last).to_have_text(shown(page, dashboard)["mission"])
    assert any(command.startswith("open") for command in shown(page, dashboard)["commands"])
    expect(suggested.filter(has_text=re.compile("^(open|pass)"))).to_have_count(0)
    suggested.last.click()
    expect(page.locator("#turns > li").first).to_contain_text("the level has given its reward")


def test_imported_levels_are_offered_before_minigrid_s(visit, dashboard):
    page = visit(dashboard)
    tasks = dashboard.api.get("tasks").json()
    page.route("**/tasks", lambda route: route.fulfill(json=tasks | {"levels": [*tasks["levels"], "Own-v0"]}))
    page.get_by_role("link", name="Playground").first.click()
    expect(world_field(page, "task").locator("optgroup").first.locator("option")).to_have_text(["Own-v0"])


def test_the_focus_stays_with_the_suggestions(visit, dashboard):
    page = visit(dashboard, "playground?task=MiniGrid-DoorKey-6x6-v0")
    suggested = page.locator("#suggestions button")
    suggested.first.press("Enter")
    expect(page.locator("#turns > li")).to_have_count(1)
    expect(suggested.first).to_be_visible()
    expect(page.get_by_role("group", name="What to do next")).to_be_focused()
    page.keyboard.press("Tab")
    expect(suggested.first).to_be_focused()


@pytest.mark.parametrize("size", [PHONE, {"width": 667, "height": 375}])
def test_on_a_phone_the_grid_is_in_sight_while_the_agent_acts(visit, dashboard, size):
    page = visit(dashboard, "playground?task=file", viewport=size)
    page.locator("#suggestions button").first.click()
    expect(page.locator("#turns > li")).to_have_count(1)
    expect(page.locator("#grid")).to_be_in_viewport(ratio=0.99)
    turn = say(page, "open the door")
    expect(page.locator("#grid")).to_be_in_viewport(ratio=0.99)
    if size is PHONE:
        expect(turn).to_be_in_viewport(ratio=0.99)
    assert page.locator("html").evaluate("root => root.scrollWidth") <= size["width"]


@pytest.mark.parametrize(("field", "key"), [("task", "ArrowDown"), ("seed", "ArrowUp")])
def test_an_arrow_key_draws_another_world_only_after_enter(visit, dashboard, field, key):
    page = visit(dashboard, "playground")
    say(page, "look around")
    world_field(page, field).press(key)
    expect(page.get_by_text("Press Enter to draw that world")).to_be_visible()
    say(page, "turn left")
    assert len(shown(page, dashboard)["turns"]) == 2
    world_field(page, field).press("Enter")
    expect(page.locator("#turns > li")).to_have_count(0)
    assert str(shown(page, dashboard)[field]) == world_field(page, field).input_value()


def test_an_instruction_waits_for_the_world_of_the_seed_that_was_just_typed(visit, dashboard):
    page, held = visit(dashboard, "playground"), []
    expect(page.locator("#grid")).to_be_visible()
    page.route("**/conversations", lambda route: held.append(route))
    world_field(page, "seed").fill("7")
    with page.expect_request("**/conversations"):
        page.get_by_label("Instruction", exact=True).fill("turn left")
    button(page, "Carry out").click()
    with page.expect_response("**/conversations"):
        held[0].continue_()
    expect(page.locator("#turns strong")).to_have_text("turn left")
    conversation = shown(page, dashboard)
    assert (conversation["seed"], len(conversation["turns"])) == (7, 1)


def test_a_reader_may_talk_and_on_a_phone_sees_the_refusal_of_a_long_instruction(visit, archive):
    page = visit(archive, "playground", token=archive.read_token, viewport=PHONE)
    text = "<b>look around</b>, " * 25 + "then sing"
    turn = say(page, text)
    expect(turn.locator("strong")).to_have_text(text)
    expect(turn.locator(".badge")).to_have_text("refused")
    expect(turn.locator("dd")).to_be_in_viewport(ratio=0.9)
    assert page.locator("html").evaluate("root => root.scrollWidth") <= PHONE["width"]


def test_a_task_file_is_edited_drawn_and_run(visit, dashboard):
    page = visit(dashboard, "playground")
    expect(page.locator("#grid")).to_be_visible()
    page.get_by_label("World").get_by_label("Task").first.select_option("Your own task file")
    editor = page.locator("#task-file")
    text = editor.input_value()
    editor.fill(text.replace("~.G", "?.G"))
    button(page, "Draw it").click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"drawn\. task\.toml.*line 7.*column"))
    editor.fill(text.replace("red", "blue"))
    button(page, "Draw it").click()
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(say(page, "pick up the blue key").locator(".badge")).to_have_text("finished")
    button(page, "Draw it").click()
    expect(page.locator("#turns > li")).to_have_count(0)
    expect(page.locator("#grid")).to_be_in_viewport(ratio=0.9)
    page.get_by_label("Episodes").fill("2")
    button(page, "Start a run of it").click()
    expect(page.locator(".run")).to_contain_text(re.compile("my-mazefinished.*100% solved"))
    expect(page.locator("#paper")).to_be_disabled()


def test_the_editor_numbers_its_lines_as_errors_do(editing):
    editor = draw(editing, "max_steps = 300", "\n" * 40 + "max_steps = ?")
    expect(editing.get_by_role("alert")).to_contain_text("line 42")
    numbers = editing.locator("#line-numbers")
    assert numbers.text_content().split() == [str(n + 1) for n in range(editor.input_value().count("\n") + 1)]
    editor.evaluate("editor => editor.scrollTo(0, 300)")
    expect(numbers).to_have_js_property("scrollTop", 300)


def test_after_a_failed_drawing_the_old_world_takes_no_instructions(editing):
    draw(editing, "~.G", "?.G")
    expect(editing.locator("#say")).to_be_disabled()
    expect(editing.locator("#suggestions button")).to_have_count(0)
    editing.reload()
    expect(editing.get_by_role("alert")).to_contain_text("could not be drawn")
    draw(editing, "?.G", "~.G")
    expect(say(editing, "turn left").locator(".badge")).to_have_text("finished")


def test_a_task_file_s_mission_is_shown_checked_and_suggested(editing):
    draw(editing, "max_steps", 'mission = "eat the <b>key</b>"\nmax_steps')
    expect(editing.locator("#mission strong")).to_have_text("eat the <b>key</b>")
    expect(editing.get_by_role("alert")).to_contain_text("The agent refuses the mission.")
    expect(editing.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    draw(editing, "eat the <b>key</b>", "unlock the door")
    expect(button(editing, "unlock the door")).to_be_visible()
    expect(editing.get_by_role("alert")).to_have_count(0)


def test_a_shared_address_has_its_task_file_even_once_it_has_expired(editing, visit, dashboard):
    text = draw(editing, "my-maze", "shared").input_value()
    say(editing, "turn left")
    address = editing.evaluate("location.href")
    other = visit(dashboard, "playground?task=file")
    draw(other, "my-maze", "another")
    other.goto(address)
    expect(other.locator("#turns > li")).to_have_count(1)
    expect(other.locator("#task-file")).to_have_value(text)
    other.goto(re.sub(r"conversation=[\w-]+", "conversation=gone", address))
    expect(other.get_by_text("That conversation has expired")).to_be_visible()
    assert shown(other, dashboard)["task"] == "shared"
    other.locator("#task-file").fill(f"{text}# not drawn yet")
    other.reload()
    expect(other.locator("#task-file")).to_have_value(f"{text}# not drawn yet")


def test_a_run_of_a_task_file_has_the_world_s_seed_and_its_errors_are_in_sight(editing):
    editor = editing.locator("#task-file")
    text = editor.input_value()
    editor.fill(text.replace("~.G", "?.G"))
    button(editing, "Start a run of it").click()
    expect(editing.get_by_role("alert")).to_contain_text(re.compile("could not be started.*line 7"))
    expect(editing.get_by_role("alert")).to_be_in_viewport(ratio=0.9)
    expect(editor).to_be_in_viewport()
    editor.fill(text)
    editing.get_by_label("Episodes").fill("1")
    world_field(editing, "seed").fill("41")
    button(editing, "Start a run of it").click()
    expect(editing.locator(".run")).to_contain_text("seed 41")


def test_run_cards_outlast_a_reload_in_their_order(visit, dashboard):
    page = visit(dashboard, "playground")
    section = page.get_by_label("New run")
    section.get_by_label("Episodes").fill("1")
    for count, task in enumerate(("three-room", "five-room"), 1):
        section.get_by_label("Task").select_option(task)
        button(section, "Start run").click()
        expect(page.locator(".run")).to_have_count(count)
    page.reload()
    expect(page.locator(".run h3")).to_have_text(["five-room", "three-room"])


def test_resetting_the_world_leaves_the_choice_of_missions(visit, dashboard):
    page = visit(dashboard, "playground")
    page.get_by_label("New run").get_by_label("Task").select_option("BabyAI-GoToLocal-v0")
    page.get_by_label("Give the missions").uncheck()
    say(page, "turn left")
    button(page, "Reset the world").click()
    expect(page.locator("#turns > li")).to_have_count(0)
    expect(page.get_by_label("Give the missions")).not_to_be_checked()


def test_new_run_lands_on_its_form_which_offers_no_paper_recipe_for_a_level(visit, dashboard):
    page = visit(dashboard, viewport=PHONE)
    page.get_by_role("link", name="New run").click()
    expect(page.locator("#grid")).to_be_visible()
    expect(button(page, "Start run")).to_be_in_viewport()
    section = page.get_by_label("New run")
    section.get_by_label("Recipe").select_option("paper")
    section.get_by_label("Task").select_option("BabyAI-GoToLocal-v0")
    expect(section.get_by_label("Recipe")).to_have_value("default")
    expect(page.locator("#paper")).to_be_disabled()


def test_suggestions_move_nothing_as_they_come(visit, dashboard):
    page, held = visit(dashboard, "playground"), []
    page.route("**/trials", lambda route: held.append(route))
    with page.expect_request("**/trials"):
        page.reload()
    before = button(page, "Start run").bounding_box()
    page.unroute("**/trials")
    expect(page.locator("#suggestions > span")).to_have_count(0)
    assert page.locator("#suggestions > button").count() > 4
    assert button(page, "Start run").bounding_box() == before


def test_the_playground_starts_and_cancels_a_run(visit, dashboard, stack):
    page = visit(dashboard, "playground")
    expect(page.locator("#steps-left")).to_contain_text("steps left")
    section = page.get_by_label("New run")
    section.get_by_label("Task").select_option("five-room")
    section.get_by_label("Episodes").fill("500000")
    section.get_by_label("Ignore earlier runs").check()
    button(section, "Start run").click()
    button(section, "Cancel").dblclick(delay=200)
    button(section, "Start run").dispatch_event("click", {"detail": 2})
    expect(section.locator(".badge")).to_have_text("cancelled")
    with stack["store"].client() as store:
        (run,) = store.runs(RunQuery(limit=1)).items
    assert (run.task.name, run.episodes_wanted, run.state) == ("five-room", 500000, "cancelled")
    dashboard.api.post(f"runs/{run.id}/resume")
    expect(section.locator(".badge")).not_to_have_text("cancelled")
    dashboard.api.post(f"runs/{run.id}/cancel")
    expect(section.locator(".badge")).to_have_text("cancelled")


def test_a_run_on_a_level_is_started_listed_and_played_with_its_mission(visit, dashboard):
    page = visit(dashboard, "playground")
    section = page.get_by_label("New run")
    missions = section.get_by_label("Give the missions")
    expect(missions).to_be_hidden()
    section.get_by_label("Task").select_option("MiniGrid-DoorKey-5x5-v0")
    expect(missions).to_be_visible()
    expect(missions).not_to_be_checked()
    section.get_by_label("Task").select_option("BabyAI-GoToLocal-v0")
    section.get_by_label("Episodes").fill("3")
    button(section, "Start run").click()
    card = section.locator(".run")
    expect(card).to_contain_text(re.compile(r"finished.*with missions.*0\.\d+ mean return"))
    expect(card.locator(".exploring, .first-replay, details:visible")).to_have_count(0)
    card.get_by_role("link", name="Episodes").click()
    link = page.locator("#rows a").first
    trajectory = dashboard.api.get(f"trajectories/{link.text_content()}").json()
    assert trajectory["mission"].startswith("go to ")
    expect(page.locator("#rows tr").first).to_contain_text(re.compile(f"instructed.*{trajectory['mission']}"))
    link.click()
    expect(page.locator("#mission strong")).to_have_text(trajectory["mission"])
    expect(page.locator("#sentences .badge:not(.reward)")).to_have_text(
        [each["outcome"] for each in trajectory["attempts"]]
    )
    start = picture(page, "#grid")
    page.keyboard.press("End")
    assert picture(page, "#grid") != start
