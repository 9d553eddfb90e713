"""How well and how fast the shipped LCN reads missions."""

import time
from itertools import product
from statistics import median
from typing import Any

from lcn_sen import Color, Lcn
from lcn_sen.training.weights import shipped
from lcn_sen_experiments.free_form import TUNING, measure_free_form
from lcn_sen_experiments.scores.babyai_missions import measure_babyai_missions

BABYAI_MISSIONS = 10_000
LANGUAGES = ("French", "Spanish", "German", "Chinese")


def measure_missions() -> dict[str, Any]:
    played, lcn = measure_free_form(TUNING.with_name("held_out.tsv")), Lcn.pretrained()
    return {
        "free_form": {**played["kinds"], "Total": played["totals"]},
        "babyai": measure_babyai_missions(lcn, BABYAI_MISSIONS),
        "milliseconds": _milliseconds(lcn),
    }


def measure_languages() -> dict[str, Any]:
    folder = shipped("multilingual", "lcn").parent
    played = {name: measure_free_form(TUNING.with_name(f"{name.lower()}.tsv"), folder) for name in LANGUAGES}
    rows = {
        f"{name}, {kind}": counts
        for name, results in played.items()
        for kind, counts in results["kinds"].items()
    }
    return {"weights": played[LANGUAGES[0]]["weights"], "rows": rows}


def _milliseconds(lcn: Lcn) -> float:
    times = []
    for key, door, ball in product(Color, repeat=3):
        mission = f"Pick up the {key} key, open the {door} door and then put the {ball} ball next to a box."
        began = time.perf_counter()
        lcn.read([mission])
        times.append(time.perf_counter() - began)
    return 1000 * median(times)
