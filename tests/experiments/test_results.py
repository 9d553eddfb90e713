import json
from pathlib import Path

import pytest
from PIL import Image

from lcn_sen.training.weights import read_weights, shipped
from lcn_sen_experiments.reproduction import plots
from lcn_sen_experiments.reproduction.cells import Results
from lcn_sen_experiments.reproduction.grid import FULL, ONE_ROOM, jobs, shipped_weights
from lcn_sen_experiments.reproduction.methods import PRETRAINED, TUNED
from lcn_sen_experiments.reproduction.report import Report
from lcn_sen_experiments.reproduction.runner import unfinished
from lcn_sen_experiments.reproduction.tuning import CANDIDATES, TASKS_OF
from lcn_sen_experiments.shipped import versions
from lcn_sen_experiments.tables import tables

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "experiments" / "results"


def test_the_docs_show_the_raw_results():
    page = "".join(
        (ROOT / "docs" / name).read_text("utf-8")
        for name in ("results.md", "level-scores.md", "missions.md", "operations.md")
    )
    assert [name for name, table in tables(RESULTS).items() if table not in page] == []


@pytest.mark.parametrize("path", sorted(RESULTS.glob("*-*.json")), ids=lambda path: path.stem)
def test_the_results_are_those_of_the_shipped_weights(path):
    _, recipe = path.stem.split("-")
    if recipe == "multilingual":
        # Its card is enough, and loading it would download the encoder.
        wanted = versions("default") | {"lcn": read_weights(shipped(recipe, "lcn"), "lcn")[0].version}
    else:
        wanted = versions(recipe)
    assert json.loads(path.read_text())["weights"] == wanted


@pytest.fixture(scope="module")
def reproduced():
    return Results(RESULTS / "reproduction")


def test_the_reproduction_page_shows_the_raw_results(reproduced):
    report = Report(list(jobs(FULL)), reproduced)
    page = (ROOT / "docs" / "reproduction.md").read_text("utf-8")
    rows = report.tables()["Table I"].splitlines()
    left_out = [row for row in rows if row not in page]
    assert all(row.count("| 0 of ") == 4 for row in left_out)
    assert report.headline() in (ROOT / "README.md").read_text("utf-8")
    drawn = {path.stem: Image.open(path).text["Source"] for path in reproduced.folder.glob("*.png")}
    measured = {cell.experiment for cell in reproduced.figures} & set(plots.PLOTS)
    assert drawn == {experiment: plots.digest(report, experiment) for experiment in measured}


def test_the_reproduced_cells_are_the_full_grid_with_the_shipped_weights(reproduced):
    # As docs/reproduction.md says, `elements` was measured on the paper's subgoals alone.
    assert set(reproduced.figures) == {
        cell._replace(task=ONE_ROOM) if cell.experiment == "elements" else cell for cell, _ in jobs(FULL)
    }
    for cell, figures in reproduced.figures.items():
        # It also says that these two were measured with the LCN of 0.2.0.
        older = {"lcn": "385cb3ac6d3f9366"} if cell.experiment in ("parts", "elements") else {}
        assert figures.get("weights", {}) == shipped_weights(cell) | older


def test_elements_trained_on_the_paper_s_subgoals_are_not_taken_for_those_on_every_verb(reproduced):
    planned = [job for job in jobs(FULL) if job.cell.experiment == "elements"]
    assert unfinished(planned, reproduced) == planned
    assert not any(Report(planned, reproduced).runs("elements").values())


def test_a_cell_depends_only_on_the_weights_that_it_uses():
    def users(*models):
        cells = [job.cell for job in jobs(FULL) if tuple(shipped_weights(job.cell)) == models]
        return {cell.method if cell.experiment == "table" else cell.experiment for cell in cells}

    assert users("lcn") == {"elements"}
    assert users("sen") == {"FLAT", "embeddings"}
    assert users("lcn", "sen") == {"LCN-SEN default", "LCN-SEN paper", "LCN-SEN paper, guided", "parts"}


@pytest.mark.parametrize("learner", TUNED)
def test_a_baseline_has_the_settings_that_did_best_and_with_them_masters_its_small_task(reproduced, learner):
    def late_success(name, task):
        return {
            CANDIDATES[cell.method][1]: figures["late_successes"] / (cell.budget / 10)
            for cell, figures in reproduced.figures.items()
            if (cell.experiment, cell.task) == ("tuning", task) and CANDIDATES[cell.method][0] == name
        }

    tried = late_success(learner, TASKS_OF[learner][-1])
    assert (len(tried), tried[TUNED[learner]]) == (6, max(tried.values()))
    untrained = PRETRAINED.get(learner, learner)
    assert late_success(untrained, TASKS_OF[untrained][0])[TUNED[untrained]] >= 0.95
