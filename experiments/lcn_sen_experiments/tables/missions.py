"""The tables of how LCN reads missions."""

from typing import Any

from lcn_sen_experiments.free_form.measure import VERDICTS
from lcn_sen_experiments.markdown import table


def verdicts(rows: dict[str, dict[str, int]], title: str) -> str:
    def shares(counts: dict[str, int]) -> list[str]:
        return [f"{100 * counts[verdict] / counts['missions']:.1f}" for verdict in VERDICTS]

    header = [title, "Missions", *(f"{verdict.capitalize()} %" for verdict in VERDICTS)]
    return table(header, [[name, counts["missions"], *shares(counts)] for name, counts in rows.items()])


def babyai_and_time(results: dict[str, Any]) -> str:
    count, distinct, misses = (results["babyai"][name] for name in ("missions", "distinct", "misses"))
    rows = [
        [f"BabyAI's missions read right, of {count:,} ({distinct:,} different)", f"{count - len(misses):,}"],
        ["Milliseconds for a mission of three clauses", f"{results['milliseconds']:.1f}"],
    ]
    return table(["Measure", "Result"], rows)
