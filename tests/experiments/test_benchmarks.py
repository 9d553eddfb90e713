"""That the benchmarks measure and judge. How fast anything is, no test says."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcn_sen_cli import main
from lcn_sen_experiments.benchmarks import agents, babyai, datasets, loops, runs, simulator
from lcn_sen_experiments.benchmarks.measuring import Effort, Figure, in_turns
from lcn_sen_experiments.benchmarks.report import Report

ROOT = Path(__file__).parents[2]


def test_probes_take_turns_and_the_first_round_is_dropped():
    calls = iter(range(100))
    assert in_turns(Effort(2, 0, 0), calls.__next__, calls.__next__) == [[2, 4], [3, 5]]


@pytest.mark.parametrize(
    ("theirs", "bound", "shown"),
    [
        ([[1, 2, 30]], {"at_least": 3}, "2 (1 to 30) | 3 | ≥ 3, met"),
        ([[2.5]], {"at_least": 3}, "2.5 | 2.4 | ≥ 3, **missed**"),
        ([[2.5]], {"at_most": 2}, "2.5 | 2.4 | ≤ 2, **missed**"),
        ([], {"at_least": 3}, "not installed |  | ≥ 3"),
    ],
)
def test_the_ratio_of_the_medians_is_judged(theirs, bound, shown):
    figure = Figure.beside("Work", "s", [5, 6, 1000], "a peer", theirs, **bound)
    assert Report(machine={}, figures=[figure]).tables()[0].endswith(f"| 6 (5 to 1,000) | a peer | {shown} |")


def test_the_command_measures_both_sides(monkeypatch):
    monkeypatch.setattr(simulator, "LEVELS", 4)
    monkeypatch.setattr(simulator, "LARGE_BATCH", 64)
    monkeypatch.setattr(agents, "ROWS", 2)
    monkeypatch.setattr(agents, "STEPS", 8)
    result = CliRunner().invoke(main, ["bench", "simulator", "sb3", "agents", "serving", "--quick", "--json"])
    figures = json.loads(result.stdout)["figures"]
    assert len(figures) == 17
    for figure in figures:
        assert figure["ours"][0] > 0
        if figure["against"] != "EnvPool":
            assert figure["ratio"] == figure["ours"][0] / figure["theirs"][0]


def test_the_agent_and_the_bot_play_the_same_number_of_episodes(monkeypatch):
    played, play = [], babyai.bot.play
    monkeypatch.setattr(babyai.bot, "play", lambda *level: played.append(level) or play(*level))
    figure = next(babyai.measure(Effort(1, 0, episodes=4)))
    assert (figure.work, len(set(played))) == ("2 whole BossLevel episodes", 2)
    assert figure.ratio == figure.ours[0] / figure.theirs[0]


def test_a_loop_with_the_agent_is_timed_beside_the_bot_and_eval_and_in_a_hall(monkeypatch):
    for name, steps in {"EARLY": 2, "LATE": 6, "AROUND": 2}.items():
        monkeypatch.setattr(loops, name, steps)
    figures = list(loops.measure(Effort(1, 0, episodes=2)))
    assert [figure.against for figure in figures] == ["the bot"] * 2 + ["a loop with `Agent`", "at step 2"]
    assert all(figure.ratio == figure.ours[0] / figure.theirs[0] > 0 for figure in figures)


def test_collecting_is_timed_and_weighed_in_both_formats(monkeypatch):
    monkeypatch.setattr(datasets, "_LENGTHS", {babyai.LEVEL: 1})
    *rates, size = datasets.measure(Effort(1, 0, episodes=2))
    assert [figure.against for figure in rates] == ["`eval`", "BabyAI's bot", "`eval`"]
    assert 0 < size.ours[0] < size.theirs[0]


def test_a_run_in_process_is_timed_inside_and_outside_its_networks(tmp_path):
    outside = []
    assert runs._in_process(tmp_path, 2, outside) > 0
    assert 0 < outside[0] < 100


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("experiments/results/bench/*.json")), ids=lambda path: path.stem
)
def test_the_performance_page_shows_the_raw_results(path):
    page = (ROOT / "docs" / "performance.md").read_text("utf-8")
    comparisons, *_ = Report.model_validate_json(path.read_bytes()).tables()
    assert comparisons in page
