"""Tables of the raw results: all of them in full, and those that the docs show."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from lcn_sen_experiments.benchmarks.report import Report
from lcn_sen_experiments.markdown import Runs, percent, spread, success, table
from lcn_sen_experiments.tables import drills as drill_tables
from lcn_sen_experiments.tables import levels as level_tables
from lcn_sen_experiments.tables import missions as mission_tables


def tables(folder: Path) -> dict[str, str]:
    """Return every table as Markdown, by its title."""
    read = partial(_read, folder)
    default, paper = read("networks-default"), read("networks-paper")
    titled = {
        "MiniGrid": level_tables.scores(read("minigrid-default")),
        "Mazes": level_tables.scores(read("mazes-default")),
        "BabyAI": level_tables.scores(read("babyai-default")),
        "With no mission": level_tables.no_mission(read("untold-default")),
        "View sizes": level_tables.views(read("views-default")),
        "Beside the bot": level_tables.beside_the_bot(read("levels-default"), read("bot")),
        "Levels with a rule to find": level_tables.rules(read("rules-default")),
        "Random task files": _generated(read("generated-default")),
        "Long chains": level_tables.chains(read("chains-default")),
        "Action noise": level_tables.action_noise(read("strays-default")["cases"]),
        "SEN": _sen(default, paper),
        "SEN's verbs": _skills(default["skills"]),
        "LCN on single sentences": _lcn(default, paper),
        "Missions": mission_tables.verdicts(read("missions-default")["free_form"], "Kind"),
        "BabyAI's missions": mission_tables.babyai_and_time(read("missions-default")),
        "Other languages": mission_tables.verdicts(read("languages-multilingual")["rows"], "Language"),
        "Faults": drill_tables.kills(read("kills")),
        "Load": drill_tables.soak(read("soak")),
        "Queries": drill_tables.queries(read("queries")),
        **{
            f"bench/{path.name}": "\n\n".join(Report.model_validate_json(path.read_bytes()).tables())
            for path in sorted(folder.glob("bench/*.json"))
        },
    }
    return {title: f"## {title}\n\n{text}" for title, text in titled.items()}


def in_the_docs(folder: Path) -> dict[str, str]:
    read = partial(_read, folder)
    suites = {name: read(f"{name}-default") for name in ("minigrid", "babyai", "mazes", "untold", "views")}
    return {
        "suites": level_tables.totals(suites),
        "exceptions": level_tables.exceptions(suites),
        "levels": level_tables.beside_the_bot_in_brief(read("levels-default"), read("bot")),
        "rules": level_tables.rules(read("rules-default")),
        "strays": level_tables.action_noise(read("strays-default")["cases"]),
        "sen": _sen(read("networks-default"), read("networks-paper")),
        "missions": mission_tables.verdicts({"Total": read("missions-default")["free_form"]["Total"]}, ""),
        "kills": drill_tables.kills(read("kills")),
    }


def _read(folder: Path, name: str) -> Any:
    return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))


def _generated(results: dict[str, Runs]) -> str:
    rows = [
        [
            family,
            success(runs),
            spread([run["first_success_episode"] for run in runs]),
            spread([run["sentences"] for run in runs]),
            f"{sum(run['sentences'] == run['fewest_sentences'] for run in runs)} of {len(runs)}",
        ]
        for family, runs in results.items()
        if family != "weights"
    ]
    return table(["Family", "Success %", "First success", "Sentences", "Shortest found"], rows)


def _sen(default: dict[str, Runs], paper: dict[str, Runs]) -> str:
    measures = [
        ("Success", "sen", "success"),
        ("Success on the weakest of the 24 subgoals", "sen", "weakest_subgoal"),
        ("Touched a wrong object", "sen", "wrong_object"),
        ("Success if mistakes are allowed", "sen, mistakes allowed", "success"),
    ]
    rows = [
        [label, *(percent(score[field] for score in results[part]) for results in (default, paper))]
        for label, part, field in measures
    ]
    return table(["%", "`default`", "`paper`"], rows)


def _skills(scores: Runs) -> str:
    return table(
        ["Verb", "Success %"], [[verb, percent(score[verb] for score in scores)] for verb in scores[0]]
    )


def _lcn(default: dict[str, Any], paper: dict[str, Any]) -> str:
    measures = {
        "exact": "Exact instruction: right subgoal",
        "executed": "Exact instruction: carried out by SEN with no mistake",
        "vague_mass": "Vague instruction: probability on what fits",
        "vague_even": "Vague instruction: all shares within 5 points of equal",
        "absent_refused": "Absent object: refused",
        "unsupported_refused": "Unsupported request: refused",
    }
    columns = [results[part] for results in (default, paper) for part in ("lcn", "lcn, held-out phrasings")]
    rows = [
        [label, *(percent(score[field] for score in scores) for scores in columns)]
        for field, label in measures.items()
    ]
    return table(["%", "`default`", "`default`, held out", "`paper`", "`paper`, held out"], rows)
