import re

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
    conversation = re.search(r"conversation=([\w-]+)", page.url)[1]
    commands = dashboard.api.get(f"conversations/{conversation}").json()["commands"]
    assert suggested.all_text_contents()[:-1] == commands[:8] != []
    suggested.first.click()
    expect(page.locator("#turns .badge")).to_have_text(["finished"])
    suggested.first.dispatch_event("click", {"detail": 2})
    suggested.last.click()
    expect(page.locator("#turns .badge")).to_have_text(["finished"] * 2)
    expect(page.locator("#steps-left")).to_contain_text("The episode is over")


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


def test_the_playground_starts_and_cancels_a_run(visit, dashboard, stack):
    section = visit(dashboard, "playground").get_by_label("New run")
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
    expect(card).to_contain_text(re.compile(r"finished.*with missions.*mean return 0\.\d\d"))
    expect(card.locator(".exploring, .first-replay, details:visible")).to_have_count(0)
    card.get_by_role("link", name="Episodes").click()
    link = page.locator("#rows a").first
    trajectory = dashboard.api.get(f"trajectories/{link.text_content()}").json()
    assert trajectory["mission"].startswith("go to ")
    expect(page.locator("#rows tr").first).to_contain_text(re.compile(f"instructed.*{trajectory['mission']}"))
    link.click()
    expect(page.locator("#mission strong")).to_have_text(trajectory["mission"])
    expect(page.locator("#sentences .badge")).to_have_text(
        [each["outcome"] for each in trajectory["attempts"]]
    )
    start = picture(page, "#grid")
    page.keyboard.press("End")
    assert picture(page, "#grid") != start
