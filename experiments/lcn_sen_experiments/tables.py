"""The tables of the docs, from the raw results."""

import json
from pathlib import Path
from typing import Any

from lcn_sen_experiments import drill_tables, level_tables, mission_tables
from lcn_sen_experiments.markdown import Runs, percent, spread, success, table


def tables(folder: Path) -> dict[str, str]:
    def read(name: str) -> Any:
        return json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))

    default, paper = read("networks-default"), read("networks-paper")
    return {
        "generated": _generated(read("generated-default")),
        "levels": level_tables.beside_the_bot(read("levels-default"), read("bot")),
        **{name: level_tables.scores(read(f"{name}-default")) for name in ("minigrid", "mazes", "babyai")},
        "free form": mission_tables.verdicts(read("missions-default")["free_form"], "Kind"),
        "languages": mission_tables.verdicts(read("languages-multilingual")["rows"], "Language"),
        "missions": mission_tables.babyai_and_time(read("missions-default")),
        "views": level_tables.views(read("views-default")),
        "chains": level_tables.chains(read("chains-default")),
        "untold": level_tables.untold(read("untold-default")),
        "rules": level_tables.rules(read("rules-default")),
        "strays": level_tables.strays(read("strays-default")["cases"]),
        "skills": _skills(default["skills"]),
        "sen": _sen(default, paper),
        "lcn": _lcn(default, paper),
        "kills": drill_tables.kills(read("kills")),
        "soak": drill_tables.soak(read("soak")),
        "queries": drill_tables.queries(read("queries")),
    }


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
        ["Verb", "Success %"], [[verb, percent(each[verb] for each in scores)] for verb in scores[0]]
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
    every_verb = (percent(default[f"{part}, every verb"]) for part in ("lcn", "lcn, held-out phrasings"))
    rows.append(["Any verb, qualifiers, two objects: exactly the subgoals that fit", *every_verb, "", ""])
    return table(["%", "`default`", "`default`, held out", "`paper`", "`paper`, held out"], rows)
