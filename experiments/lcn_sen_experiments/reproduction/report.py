"""The tables of the reproduction. A cell that has not been run says so."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, median

from lcn_sen_experiments.markdown import NOT_RUN, Runs, percent, spread, success, table
from lcn_sen_experiments.reproduction import published, tuning
from lcn_sen_experiments.reproduction.cells import Job, Results
from lcn_sen_experiments.reproduction.grid import EVERY_VERB, ONE_ROOM
from lcn_sen_experiments.reproduction.methods import ONLY_ON
from lcn_sen_experiments.reproduction.published import TEST_EPISODES
from lcn_sen_experiments.reproduction.trials import EARLY_EPISODES

_rounded = partial(percent, digits=1)


class Report:
    """The tables for those `jobs` that have results."""

    def __init__(self, jobs: Sequence[Job], results: Results) -> None:
        self._runs = defaultdict[tuple[str, str, str], Runs](list)
        self._methods = defaultdict[str, dict[str, None]](dict)
        self.budgets = {job.cell.experiment: job.cell.budget for job in jobs}
        self._tasks = [task for task in TEST_EPISODES if any(job.cell.task == task for job in jobs)]
        for cell, _ in jobs:
            self._methods[cell.experiment][cell.method] = None
            if cell in results.figures:
                self._runs[cell.experiment, cell.method, cell.task].append(results.figures[cell])

    def runs(self, experiment: str) -> dict[str, Runs]:
        """Return the runs of an experiment on the one-room tasks, by method."""
        task = EVERY_VERB if experiment == "elements" else ONE_ROOM
        return {method: self._runs[experiment, method, task] for method in self._methods[experiment]}

    def tables(self) -> dict[str, str]:
        return {
            "Table I": self._table_one(),
            "Shortest paths": self._paths(),
            "Tuning": self._tuning(),
            "One-room learning": self._curves(),
            "Linear probes": self._on_one_room(
                "embeddings", "Network", {"Color %": "color", "Kind %": "kind"}
            ),
            "Element randomization": self._on_one_room(
                "elements",
                "Held fixed",
                {
                    "Its own rooms": "own_rooms",
                    "Unseen rooms": "unseen_rooms",
                    **{task: task for task in TEST_EPISODES},
                },
            ),
            "The default recipe's parts, first episodes": self._parts(_early),
            "The default recipe's parts, whole run": self._parts(_whole),
            "The default recipe's parts, steps": self._parts(_steps, "Steps an episode"),
        }

    def headline(self) -> str:
        """Return the README's table."""
        paper, default = (
            [self._runs["table", f"LCN-SEN {recipe}", task] for task in self._tasks]
            for recipe in ("paper", "default")
        )
        rows = [
            ["Episodes", *(f"{TEST_EPISODES[task]:,}" for task in self._tasks)],
            ["The paper, success %", *published.LCN_SEN],
            ["Our `paper` recipe, success %", *map(success, paper)],
            ["Our default recipe, success %", *map(success, default)],
            [
                "Its first success",
                *(spread([run["first_success_episode"] for run in runs]) for runs in default),
            ],
        ]
        return table(["", *self._tasks], rows)

    def _table_one(self) -> str:
        def cell(method: str, task: str) -> str:
            if ONLY_ON.get(method, task) != task:
                return ""
            theirs = dict(zip(TEST_EPISODES, published.SUCCESS.get(method, ()), strict=False)).get(task)
            return _whole(self._runs["table", method, task]) + (f"<br>*{theirs}*" if theirs else "")

        rows = [[method, *(cell(method, task) for task in self._tasks)] for method in self._methods["table"]]
        return table(["Success %", *self._tasks], rows)

    def _paths(self) -> str:
        found = [
            [count for run in self._runs["paths", "search", task] for count in run["steps"]]
            for task in self._tasks
        ]
        ours = [
            f"{min(steps)} to {max(steps)}, median {median(steps):g}" if steps else NOT_RUN for steps in found
        ]
        return table(["Steps", *self._tasks], [["Ours", *ours], ["The paper", *published.STEPS[: len(ours)]]])

    def _tuning(self) -> str:
        def cell(method: str, task: str) -> str:
            runs = self._runs["tuning", method, task]
            whole = _rounded(run["successes"] / run["episodes"] for run in runs)
            last_tenth = _rounded(run["late_successes"] / (run["episodes"] // 10) for run in runs)
            return f"{whole} ({last_tenth})" if runs else NOT_RUN

        rows = [
            [name, task, *(cell(method, task) for method, (of, _) in tuning.CANDIDATES.items() if of == name)]
            for name, tasks in tuning.TASKS_OF.items()
            for task in tasks
        ]
        settings = (f"{candidate.learning_rate}, {candidate.discount}" for candidate in tuning.SETTINGS)
        return table(["Learner", "Task", *settings], rows)

    def _curves(self) -> str:
        def at(runs: Runs, share: float) -> str:
            return _rounded(run["curve"][max(0, round(share * len(run["curve"])) - 1)] for run in runs)

        shares = (0.1, 0.25, 0.5, 1.0)
        rows = [
            [method, len(runs), *(at(runs, share) for share in shares)]
            for method, runs in self.runs("curves").items()
        ]
        frames = self.budgets.get("curves", 0)
        return table(["Success %", "Seeds", *(f"{share * frames / 1e6:g}M frames" for share in shares)], rows)

    def _on_one_room(self, experiment: str, title: str, columns: dict[str, str]) -> str:
        rows = [
            [method, len(runs), *(_rounded(run[field] for run in runs) for field in columns.values())]
            for method, runs in self.runs(experiment).items()
        ]
        return table([title, "Seeds", *columns], rows)

    def _parts(self, cell: Callable[[Runs], str], title: str = "Success %") -> str:
        sources = {"all parts": ("table", "LCN-SEN default")} | {
            name: ("parts", name) for name in self._methods["parts"]
        }
        rows = [
            [name, *(cell(self._runs[experiment, method, task]) for task in self._tasks)]
            for name, (experiment, method) in sources.items()
        ]
        return table([title, *self._tasks], rows)


def zero_bound(trials: int) -> float:
    """Return the 95% upper bound on a success rate, given no success in `trials` trials."""
    return float(1 - 0.05 ** (1 / trials))


def _whole(runs: Runs) -> str:
    return _success([run["successes"] for run in runs], runs[0]["episodes"]) if runs else NOT_RUN


def _early(runs: Runs) -> str:
    return _success([run["early_successes"] for run in runs], EARLY_EPISODES) if runs else NOT_RUN


def _steps(runs: Runs) -> str:
    return f"{fmean(run['env_steps'] / run['episodes'] for run in runs):.0f}" if runs else NOT_RUN


def _success(counts: list[int], episodes: int) -> str:
    budget = f"{len(counts)} × {episodes:,}"  # noqa: RUF001
    if not any(counts):
        return f"0 of {budget} (< {100 * zero_bound(len(counts) * episodes):.2g})"
    digits = 3 if fmean(counts) < episodes / 1000 else 2
    return f"{percent((count / episodes for count in counts), digits)} ({budget})"
