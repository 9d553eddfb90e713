"""Plays missions and counts the verdicts."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from lcn_sen import Agent, InputError, Lcn, Sen
from lcn_sen.roles import Executor, Planner
from lcn_sen.training.weights import weights_file
from lcn_sen_experiments.free_form.cases import Case, read_cases, set_up
from lcn_sen_experiments.free_form.judge import fault, violation
from lcn_sen_experiments.free_form.recording import Recording, summary

Verdict = Literal["right", "refused", "wrong", "unfinished"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Outcome(NamedTuple):
    verdict: Verdict
    detail: str
    """The refusal, or the fault and what happened."""


def play(lcn: Planner, sen: Executor, case: Case, seed: int = 0) -> Outcome:
    level, observation, meaning = set_up(case, seed)
    agent, recording = Agent(lcn, sen), Recording(level)
    agent.reset(seed)
    refusal, has_ended, is_out_of_steps = None, False, False
    while not (has_ended or is_out_of_steps):
        try:
            action = agent.act(observation | {"mission": case.mission})
        except InputError as error:
            refusal = str(error)
            break
        if has_ended := agent.finished:
            break
        observation, _, has_ended, is_out_of_steps, _ = level.step(action)
        recording.add(action)
    moments = recording.moments
    if found := violation(meaning, moments):
        return Outcome("wrong", f"{found}: {summary(moments)}")
    if refusal is not None:
        return Outcome("refused" if meaning.plans else "right", refusal)
    found = fault(meaning, moments)
    if not has_ended and (meaning.plans or found):
        return Outcome("unfinished", summary(moments))
    return Outcome("wrong", f"{found}: {summary(moments)}") if found else Outcome("right", summary(moments))


def measure_free_form(path: Path, weights: Path | None = None, seed: int = 0) -> dict[str, Any]:
    """A network that the folder `weights` lacks is the shipped one. `misses` lists all that was not right."""
    cases = read_cases(path)
    lcn = Lcn.load(weights_file(weights, "default", "lcn"))
    sen = Sen.load(weights_file(weights, "default", "sen"))
    played = [(case, play(lcn, sen, case, seed)) for case in cases]
    return {
        "weights": {"lcn": lcn.version, "sen": sen.version},
        "seed": seed,
        "totals": _totals([outcome for _, outcome in played]),
        "kinds": {
            kind: _totals([outcome for case, outcome in played if case.kind == kind])
            for kind in sorted({case.kind for case in cases})
        },
        "misses": [
            case._asdict() | outcome._asdict() for case, outcome in played if outcome.verdict != "right"
        ],
    }


def _totals(outcomes: list[Outcome]) -> dict[str, int]:
    counts = Counter(outcome.verdict for outcome in outcomes)
    return {"missions": len(outcomes), **{verdict: counts[verdict] for verdict in VERDICTS}}
