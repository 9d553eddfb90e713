"""The tables of the fault drill and the load tests."""

from statistics import median
from typing import Any

from lcn_sen_experiments.kill_drill import KINDS
from lcn_sen_experiments.markdown import table


def kills(results: dict[str, Any]) -> str:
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


def soak(results: dict[str, Any]) -> str:
    minutes, length = (2, 5, 8, 10), results["samples_per_minute"]
    rows = [
        [
            name,
            *(f"{service[field]:,}" for field in ("calls", "refused", "faults")),
            *(f"{median(service['mebibytes'][(at - 1) * length : at * length]):.0f}" for at in minutes),
        ]
        for name, service in results["services"].items()
    ]
    return table(["Service", "Calls", "Refused", "Faults", *(f"MiB in minute {at}" for at in minutes)], rows)


def queries(results: dict[str, Any]) -> str:
    def cells(sizes: dict[str, list[float]]) -> list[str]:
        (_, few, _), (_, many, _) = sizes.values()
        return [f"{few:.2f}", f"{many:.2f}", f"{many / few:.2f}"]

    rows = [
        [label, *(cell for timings in results.values() for cell in cells(timings[label]))]
        for label in next(iter(results.values()))
    ]
    header = [title for name in results for title in (f"{name}, 10,000", "1,000,000", "Ratio")]
    return table(["Milliseconds", *header], rows)
