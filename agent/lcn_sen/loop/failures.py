"""Why an episode failed, as far as the agent's own views and actions show."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from lcn_sen.exploration import experiments
from lcn_sen.goals.blockers import Blockers
from lcn_sen.goals.goal import Goal
from lcn_sen.goals.instruction import Instruction
from lcn_sen.goals.obstacles import blockers_of
from lcn_sen.loop.episode import EpisodeState
from lcn_sen.model.locks import OTHER_KEY, chances_by
from lcn_sen.model.terms import SUCCESS, Role
from lcn_sen.observation.tiles import LAVA
from lcn_sen.records import Cause
from lcn_sen.skills import EventType
from lcn_sen.success import LastStep
from lcn_sen.vocabulary import Action, Kind
from lcn_sen.world import Thing, World
from lcn_sen.world.cells import BOXES, DOORS, LOCKED, OPEN, PORTABLE, SQUARES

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
    """What stopped the agent, or else how the episode ended. The reason tells both, and any refusal."""
    ending, refusal = _ending_of(episode, last, last_action), episode.refusal
    if refusal and episode.waits_if_refused:
        failure = Failure(Cause.REFUSED, refusal, 0)
    elif obstacle := episode.obstacle:
        failure = Failure(*obstacle)
    else:
        failure = (ending.cause is Cause.OUT_OF_STEPS and _dead_end(episode)) or ending
    if last.terminated and failure is not ending:
        return failure._replace(reason=f"{failure.reason}; then {ending.reason}")
    if refusal and failure.cause is not Cause.REFUSED:
        why = refusal.removeprefix("mission: ")
        return failure._replace(reason=f"{failure.reason}, after I had refused the mission: {why}")
    return failure


def _dead_end(episode: EpisodeState) -> Failure | None:
    """Why more steps would not have helped an agent that was exploring. None if it had somewhere to go."""
    world, goals, mission, step = episode.world, episode.goals, episode.mission, episode.explored_at
    is_replaying = goals.is_guided and goals.guide is not mission
    if not goals.has_explored or is_replaying or goals.is_opening_way or episode.is_finished:
        return None
    blockers = Blockers(world, episode.locks, episode.observer.traits.harmful)
    if not blockers.is_all_seen or any(map(blockers.is_in_reach, _leads(episode, blockers))):
        return None
    if mission and all(_is_barred(goal, blockers, world) for goal in mission.next_goals()):
        return Failure(*mission.obstacle(), max([step, *mission.met_at]))
    if goals.is_guided:
        return None
    squares = [
        cell
        for cell, thing in world.things.items()
        if thing.code in SQUARES and not goals.avoided[thing.tile]
    ]
    if cells := blockers.on_way_to(squares):
        reason = "I can find no way to the goal"
    else:
        # Any thing may be the rewarded one, while a key is only a means.
        far = ([cell] for cell, thing in world.things.items() if thing.target.kind is not Kind.KEY)
        cells = [*blockers.of_search(), *chain(*map(blockers.on_way_to, far))]
        reason = "I have searched all that I can reach"
    if not cells and episode.refusal:
        return Failure(Cause.REFUSED, f"{episode.refusal}; {reason}, and then ran out of steps", 0)
    shut = (door for door in world.things.values() if door.code in DOORS and door.code not in OPEN)
    if not cells and (not _is_out_of_ideas(episode) or any(map(blockers.is_in_reach, shut))):
        return None
    clauses = blockers.clauses(cells) or ", and have found no way out and nothing more to try"
    return Failure(blockers.cause(cells, Cause.NO_WAY), reason + clauses, step)


def _leads(episode: EpisodeState, blockers: Blockers) -> Iterator[Thing]:
    """The things that are still to be tried, or that may bring success or open a way."""
    now = episode.goals.explorer.now
    ideas = (*experiments.try_things(now), *experiments.try_endings(now))
    yield from (thing for idea in ideas for _, thing in idea.offers)
    for rule in now.model.rules():
        if rule.effect == SUCCESS or rule.effect.role is Role.ELSEWHERE:
            done = now.situation.done.get(rule.trigger, ())
            yield from (thing for thing in now.situation.things(rule.trigger.target) if thing not in done)
    things = list(filter(None, (*now.world.things.values(), now.world.carried)))
    doors = [door for door in things if blockers.on_way_to([door.cell], must_open=True) == [door.cell]]
    if colors := [door.code - LOCKED.start for door in doors]:
        chances, boxes = chances_by(now.model)[colors].max(0), episode.boxes
        for thing in things:
            is_hiding = thing.code in BOXES and not (boxes.seem_empty or thing.is_among(boxes.named))
            if is_hiding or (thing.code in PORTABLE and chances[thing.code - PORTABLE.start] >= OTHER_KEY):
                yield thing


def _is_barred(goal: Goal, blockers: Blockers, world: World) -> bool:
    """Whether a thing that the goal needs is unseen or out of reach."""
    is_unseen = any(things.targets and not things.only for things in (goal.target, goal.anchor))
    return is_unseen or bool(blockers_of(goal, blockers, world))


def _is_out_of_ideas(episode: EpisodeState) -> bool:
    """Whether the explorer has no idea left, or has come to the last one, which only repeats things."""
    keys = episode.goals.explorer.now.used
    return episode.controller.stuck_since is not None or any(
        isinstance(key, tuple) and key[0] is experiments.try_anything for key in keys
    )


def _ending_of(episode: EpisodeState, last: LastStep, last_action: int) -> Failure:
    world, mission = episode.world, episode.mission
    underfoot = world.code_at(world.cell)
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
