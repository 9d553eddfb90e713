"""The tables that the docs show, made from the raw results."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from lcn_sen_experiments.free_form.measure import VERDICTS
from lcn_sen_experiments.kill_drill import KINDS
from lcn_sen_experiments.markdown import Runs, percent, table
from lcn_sen_experiments.tables import learning
from lcn_sen_experiments.tables import levels as level_tables


def tables(folder: Path) -> dict[str, str]:
    """Return each table as Markdown, by its name."""
    read = partial(_read, folder)
    suites = {name: read(f"{name}-default") for name in ("minigrid", "babyai", "mazes", "untold", "views")}
    return {
        "suites": level_tables.totals(suites),
        "exceptions": level_tables.exceptions(suites),
        "levels": level_tables.beside_the_bot(read("levels-default"), read("bot")),
        "learning": learning.solved({"Tuned on": read("cases-default"), "Unseen": read("unseen-default")}),
        "ppo": learning.beside_ppo(read("cases-default"), read("ppo")),
        "xland": learning.xland(read("xland-default")["sets"]),
        "rules": level_tables.rules(read("rules-default")),
        "strays": level_tables.action_noise(read("strays-default")["cases"]),
        "sen": _sen(read("networks-default"), read("networks-paper")),
        "missions": _verdicts(read("missions-default")["free_form"], read("names-default")),
        "kills": _kills(read("kills")),
    }


def _read(folder: Path, name: str) -> Any:
    results = json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
    return {key: value for key, value in results.items() if key not in ("commit", "weights")}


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


def _kills(results: dict[str, Any]) -> str:
    columns = {
        **{kind.capitalize(): sum(results[kind].values()) for kind in KINDS},
        "Runs": results["runs"],
        "Finished": results["runs_finished"],
        "Same as in process": results["runs_as_in_process"],
        "Trajectories": results["episodes_wanted"] + results["direct_writes"],
        "Lost": results["lost"],
        "Doubled": results["doubled"],
        "Not asked for": results["unasked"],
    }
    return table(list(columns), [[f"{value:,}" for value in columns.values()]])


def _verdicts(stock: dict[str, Any], own: dict[str, Any]) -> str:
    totals = {
        "MiniGrid's objects": stock["Total"],
        "Random new types, rooms, the past and positions": own["own_types"]["Total"],
        "Commands that echo `describe()` among twins": own["echoes"]["Total"],
        "Entries of `commands()`": own["commands"]["Total"],
        "Single verbs on random new types": own["subgoals"]["Total"],
    }
    rows = [
        [
            name,
            f"{counts['missions']:,}",
            *(f"{100 * counts[verdict] / counts['missions']:.1f}" for verdict in VERDICTS),
        ]
        for name, counts in totals.items()
    ]
    return table(["", "Missions", *(f"{verdict.capitalize()} %" for verdict in VERDICTS)], rows)
