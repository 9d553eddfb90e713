"""Plays missions and counts the verdicts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from lcn_sen import Agent, InputError, Lcn, Sen
from lcn_sen.roles import Executor, Planner
from lcn_sen.training.weights import weights_file
from lcn_sen_experiments.free_form.cases import IN_VIEW, Case, read_cases, set_up
from lcn_sen_experiments.free_form.judge import fault, violation
from lcn_sen_experiments.free_form.level import SceneLevel
from lcn_sen_experiments.free_form.names import fill
from lcn_sen_experiments.free_form.notation import Meaning
from lcn_sen_experiments.free_form.recording import Recording, summary
from lcn_sen_experiments.free_form.scenes import Scene

Verdict = Literal["right", "refused", "wrong", "unfinished"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
ANYTHING = Meaning([], may_refuse=True)
"""For an earlier instruction, whose verdict is not used."""


class Outcome(NamedTuple):
    verdict: Verdict
    detail: str
    """The refusal, or the fault and what happened."""
    said: str = ""
    """The mission with its placeholders filled in."""
    reading: str = ""
    is_finished: bool = False
    """Whether the agent reported that."""


class Episode:
    """An agent in a level that has been laid out, with a record of what happens."""

    def __init__(self, agent: Agent, level: SceneLevel, seed: int) -> None:
        self.agent, self.level, self._seed = agent, level, seed
        self.observation, self._recording = level.gen_obs(), Recording(level)
        self._has_ended = self._is_out_of_steps = False
        agent.reset(seed)

    def step(self, action: int) -> None:
        self.observation, _, self._has_ended, self._is_out_of_steps, _ = self.level.step(action)
        self._recording.add(action)

    def follow(self, text: str, meaning: Meaning, *, is_mission: bool = False) -> Outcome:
        """Play an instruction, or the level's mission, to its end, and judge only what happens meanwhile."""
        agent, first, has_own_types = self.agent, len(self._recording.moments) - 1, bool(self.level.names)
        reading, refusal, is_finished, failure = "", None, False, ""
        try:
            if has_own_types:
                # Only `instruct` tells how a text was read.
                reading = "; ".join(agent.instruct(text))
            if is_mission:
                agent.reset(self._seed)
            while not (self._has_ended or self._is_out_of_steps):
                action = agent.act(self.observation | {"mission": text if is_mission else ""})
                failure = f"failed, {agent.reason}: " if has_own_types and agent.status == "failed" else ""
                if (is_finished := agent.finished) or failure:
                    break
                self.step(action)
        except InputError as error:
            refusal = str(error)
        return Outcome(
            *self._judge(meaning, first, refusal, is_finished, failure), text, reading, is_finished
        )

    def _judge(
        self, meaning: Meaning, first: int, refusal: str | None, is_finished: bool, failure: str
    ) -> tuple[Verdict, str]:
        start, *later = self._recording.moments[first:]
        moments, has_ended = [replace(start, interactions=[]), *later], is_finished or self._has_ended
        story = failure + summary(moments)
        if meaning.may_refuse and (refusal is not None or failure):
            return "right", refusal or story
        if meaning.may_refuse and not meaning.plans:
            return ("wrong", f"did something else: {story}") if has_ended else ("unfinished", story)
        if found := violation(meaning, moments):
            return "wrong", f"{found}: {story}"
        if refusal is not None:
            return "refused" if meaning.plans else "right", refusal
        found = fault(meaning, moments)
        if not has_ended and (meaning.plans or found):
            return "unfinished", story
        return ("wrong", f"{found}: {story}") if found else ("right", story)


def play(lcn: Planner, sen: Executor, case: Case, seed: int = 0, scene: Scene | None = None) -> Outcome:
    with set_up(case, seed, scene) as (level, meaning):
        episode = Episode(Agent(lcn, sen), level, seed)
        if not level.names:
            return episode.follow(case.mission, meaning, is_mission=True)
        texts = fill(case.mission, level.names).split(" >> ")
        for turn, text in enumerate(texts):
            texts[turn] = IN_VIEW.sub(
                lambda found: level.position(level.cells()[found[2]]) * (found[1] == "at"), text
            )
            is_last = turn == len(texts) - 1
            outcome = episode.follow(
                texts[turn], meaning if is_last else ANYTHING, is_mission=len(texts) == 1
            )
            if not (is_last or outcome.is_finished):
                verdict: Verdict = "unfinished" if outcome.reading else "refused"
                outcome = outcome._replace(verdict=verdict, detail=f"in turn {turn + 1}: {outcome.detail}")
                break
        return outcome._replace(said=" >> ".join(texts))


def measure_free_form(path: Path, weights: Path | None = None, seed: int = 0) -> dict[str, Any]:
    """A network that the folder `weights` lacks is the shipped one. `misses` lists all that was not right."""
    cases = read_cases(path)
    lcn = Lcn.load(weights_file(weights, "default", "lcn"))
    sen = Sen.load(weights_file(weights, "default", "sen"))
    played = [(case, play(lcn, sen, case, seed)) for case in cases]
    return {"weights": {"lcn": lcn.version, "sen": sen.version}, "seed": seed, **tally(played)}


def tally(played: list[tuple[Case, Outcome]]) -> dict[str, Any]:
    """`finished` counts the agent's reports, where a refusal was right, and `falsely` those not borne out."""
    finished = [outcome for case, outcome in played if "refuse" in case.means and outcome.is_finished]
    return {
        "totals": _totals([outcome for _, outcome in played]),
        "finished": {"all": len(finished), "falsely": _totals(finished)["wrong"]},
        "kinds": {
            kind: _totals([outcome for case, outcome in played if case.kind == kind])
            for kind in sorted({case.kind for case, _ in played})
        },
        "misses": [
            case._asdict() | outcome._asdict() for case, outcome in played if outcome.verdict != "right"
        ],
    }


def report(results: dict[str, Any], show: bool) -> str:
    miss = "{verdict} [{scene}, {kind}] {said!r}\n    read as {reading!r}\n    means {means}\n    {detail}"
    lines = [miss.format(**case) for case in results["misses"] if show]
    lines.append(f"{'kind':<14}{'missions':>9}" + "".join(f"{verdict:>15}" for verdict in VERDICTS))
    for kind, totals in [*results["kinds"].items(), ("all", results["totals"])]:
        shares = "".join(
            f"{totals[verdict]:>7}{totals[verdict] / totals['missions']:>8.1%}" for verdict in VERDICTS
        )
        lines.append(f"{kind:<14}{totals['missions']:>9}{shares}")
    if results["finished"]["all"]:
        lines.append(
            "finished {all} that it may refuse, {falsely} of them falsely".format(**results["finished"])
        )
    return "\n".join(lines)


def _totals(outcomes: list[Outcome]) -> dict[str, int]:
    counts = Counter(outcome.verdict for outcome in outcomes)
    return {"missions": len(outcomes), **{verdict: counts[verdict] for verdict in VERDICTS}}
