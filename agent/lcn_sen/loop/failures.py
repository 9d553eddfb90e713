"""Why an episode failed, as far as the agent's own views and actions show."""

from typing import NamedTuple

from lcn_sen.goals.instruction import Instruction
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.observation.tiles import LAVA
from lcn_sen.records import Cause
from lcn_sen.skills import EventType
from lcn_sen.success import LastStep
from lcn_sen.vocabulary import Action
from lcn_sen.world import World
from lcn_sen.world.cells import SQUARES

_PAST_TENSE = {
    EventType.PICKED_UP: "picked up",
    EventType.PUT_DOWN: "put down",
    EventType.OPENED: "opened",
    EventType.UNPACKED: "opened",
    EventType.CLOSED: "closed",
    EventType.DID_NOT_OPEN: "tried",
    EventType.CROSSED: "went through",
    EventType.STEPPED_ON: "stepped on",
    EventType.TOGGLED: "toggled",
}


class Failure(NamedTuple):
    cause: Cause
    reason: str
    step: int
    """How many actions had been taken when things went wrong."""


def out_of_steps(steps: int, aim: str = "") -> Failure:
    return Failure(Cause.OUT_OF_STEPS, f"I ran out of steps at {steps:,}{aim and f' while {aim}'}", steps)


def failure_of(episode: EpisodeState, last: LastStep, last_action: int) -> Failure:
    """An agent that refuses its mission explores instead, so the episode may still end in another way."""
    failure = _ending_of(episode, last, last_action)
    if not episode.refusal:
        return failure
    if episode.waits_if_refused:
        return Failure(Cause.REFUSED, episode.refusal, 0)
    if last.terminated:
        return failure._replace(
            reason=f"{failure.reason}, after I had refused the mission: {episode.refusal}"
        )
    return Failure(Cause.REFUSED, f"{episode.refusal}; {failure.reason}", 0)


def _ending_of(episode: EpisodeState, last: LastStep, last_action: int) -> Failure:
    world, mission = episode.world, episode.mission
    underfoot = world.code_at(world.cell)
    if obstacle := episode.obstacle:
        return Failure(*obstacle)
    if last.terminated and world.tile_at(world.cell) == LAVA:
        return Failure(Cause.LAVA, "I walked into lava", world.step)
    is_step = last_action == Action.FORWARD and all(event.type is EventType.REACHED for event in world.events)
    if (
        last.terminated
        and is_step
        and last.reward < min(0, last.usual_reward)
        and underfoot not in SQUARES
        and not (world.cell in world.things and world.contacts.events)
    ):
        return Failure(Cause.COLLISION, "I walked into an obstacle", world.step)
    was_rewarded = max([last.reward, *last.earlier_rewards]) > 0
    if last.terminated:
        how = "without success" if was_rewarded else "unrewarded"
        reason = f"the level ended the episode {how}{_when(world, last_action)}"
        return Failure(Cause.ENDED, reason, world.step)
    if isinstance(mission, Instruction):
        # Its count of steps includes the pauses between instructions.
        doing = "after I had done what was asked" if mission.is_done else f"while {episode.aim()}"
        return Failure(Cause.OUT_OF_STEPS, f"I ran out of steps {doing}", world.step)
    if mission and mission.is_done:
        lack = "did not end" if was_rewarded else "gave no reward"
        reason = f"I did the mission as I read it, but the level {lack}"
        return Failure(Cause.NOT_PAID, reason, mission.met_at[-1])
    return out_of_steps(world.step, episode.aim())


def _when(world: World, last_action: int) -> str:
    for event, thing, _ in world.events + world.contacts.events:
        if interaction := _PAST_TENSE.get(event):
            return f" when I {interaction} the {thing.target}"
    return " when I said that I was done" if last_action == Action.DONE else ""
