"""Whether what happened is what a mission meant. Each function gives a fault, or None if it finds none."""

from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from lcn_sen_experiments.free_form.level import distance
from lcn_sen_experiments.free_form.names import role_of
from lcn_sen_experiments.free_form.notation import KINDS, Interaction, Meaning
from lcn_sen_experiments.free_form.recording import Moment, interactions_in, spell
from lcn_sen_experiments.free_form.scenes import COMPASS, color_of, kind_of

SLACK = 3
"""Steps allowed after the last interaction: enough to step through a door just opened, and no more."""
_HANDLING = ("pick", "put", "drop", "on", "carry", "leave")
_STATES = ("near", "in", "carry", "leave", "tour")
_CONTACTS = ("step", "push", "toggle")
Plan = tuple[Interaction, ...]


def violation(meaning: Meaning, moments: list[Moment]) -> str | None:
    """Find a forbidden interaction, which is a fault whether or not the agent ever finishes."""
    for interaction in interactions_in(moments):
        # A try that changes nothing is not held against "do not touch".
        touch = Interaction("touch", "" if interaction.verb in ("push", "toggle") else interaction.thing)
        if not meaning.plans or {interaction, touch} & meaning.forbidden:
            return f"must not {spell(interaction)}"
    return None


def fault(meaning: Meaning, moments: list[Moment]) -> str | None:
    """Find the fault in an ended episode. With several plans, it is that of the one followed farthest."""
    if not meaning.plans:
        return "set off unasked" if any(moment.agent != moments[0].agent for moment in moments) else None
    faults = []
    for plan in meaning.plans:
        if len(times := _times(plan, moments)) < len(plan):
            faults.append((len(times), f"did not {spell(plan[len(times)])} in its turn"))
            continue
        found = [*_ending(plan, moments), *_undone(plan, times, moments), *_unasked(plan, meaning, moments)]
        found += _surplus(plan, times, moments)
        if not found:
            return None
        faults.append((len(plan), found[0]))
    return max(faults)[1]


def _is_done(interaction: Interaction, moments: list[Moment], time: int) -> bool:
    (verb, thing, _, side), now = interaction, moments[time]
    if side:
        return _is_done(interaction._replace(side=""), moments, time) and _is_from_side(interaction, now)
    if verb == "go":
        role = role_of(kind_of(thing))
        is_on = now.cells.get(thing) == now.agent or Interaction("step", thing) in now.interactions
        return (is_on and role in KINDS["step"]) or (now.faced == thing and role != "tile")
    if verb == "do":
        return ",".join(moment.action for moment in moments[1 : time + 1][-thing.count(",") - 1 :]) == thing
    if verb == "explore":
        return now.cells_seen > moments[0].cells_seen
    if verb in _STATES:
        return interaction in now.states
    if interaction.verb in ("open", "close") and interaction not in moments[time].interactions:
        # A door that has been as asked from the start needs no interaction.
        return all(
            (interaction.thing in moment.open_doors) == (interaction.verb == "open")
            for moment in moments[: time + 1]
        )
    return interaction in moments[time].interactions


def _is_from_side(interaction: Interaction, now: Moment) -> bool:
    (verb, thing, by, _), (x, y) = interaction, COMPASS[interaction.side]
    if verb not in ("put", "near"):
        return now.heading == (-x, -y)
    at, center = (now.cells[thing], now.cells[by]) if verb == "put" else (now.agent, now.cells[thing])
    return at == (center[0] + x, center[1] + y)


def _times(plan: Plan, moments: list[Moment]) -> list[int]:
    """Return when each interaction was first done in order, up to the first that was not done."""
    times = [0]
    for interaction in plan:
        first = times[-1] + (interaction.verb in (*_CONTACTS, "do"))
        time = next(
            (time for time in range(first, len(moments)) if _is_done(interaction, moments, time)), None
        )
        if time is None:
            break
        times.append(time)
    return times[1:]


def _ending(plan: Plan, moments: list[Moment]) -> Iterator[str]:
    last, slack = plan[-1], 0 if plan[-1].verb in ("go", "do", *_STATES) else SLACK
    if not any(_is_done(last, moments, time) for time in range(len(moments))[-slack - 1 :]):
        yield f"did not end on {spell(last)}"
    facing = list(takewhile(lambda moment: moment.faced == last.thing, reversed(moments)))
    if last.verb == "go" and (opening := Interaction("open", last.thing)) in set(
        interactions_in(facing)
    ) - set(plan):
        yield f"was not asked to {spell(opening)}"


def _undone(plan: Plan, times: list[int], moments: list[Moment]) -> Iterator[str]:
    """Yield the interactions that were undone, unless the rest of the mission required that."""
    end = moments[-1]
    for place, (verb, thing, by, _) in enumerate(plan):
        later = plan[place + 1 :]
        changed = {step.thing for step in later if step.verb != "go"}
        if verb == "pick":
            needed_a_key = moments[times[place]].locked_doors != end.locked_doors
            needed_hands = needed_a_key or any(step.verb in (*_HANDLING, "unpack") for step in later)
            lasts = needed_hands or end.held == thing
        elif verb in ("open", "close"):
            lasts = thing in changed or (thing in end.open_doors) == (verb == "open")
        elif verb == "put" and not {thing, by} & changed:
            lasts = {thing, by} <= end.cells.keys() and distance(end.cells[thing], end.cells[by]) == 1
        elif verb == "on":
            lasts = end.held != thing
        else:
            lasts = True
        if not lasts:
            yield f"undid {spell(plan[place])}"


def _unasked(plan: Plan, meaning: Meaning, moments: list[Moment]) -> Iterator[str]:
    """Yield the interactions neither asked for nor needed. Doors and boxes may be opened in a search."""
    end, plan = moments[-1], tuple(step._replace(side="") for step in plan)
    keys = {f"{color_of(door)}_key" for door in moments[0].locked_doors - end.locked_doors}
    handled = keys | {step.thing for step in plan if step.verb in _HANDLING}
    passed_over = {option for choice in meaning.choices if choice & set(plan) for option in choice}
    for interaction in interactions_in(moments):
        is_unasked = {
            "pick": interaction.thing not in handled,
            "close": interaction.thing not in end.open_doors,
            "open": interaction in passed_over,
            "unpack": interaction in passed_over,
            "goal": True,
        }
        if is_unasked.get(interaction.verb) and interaction not in plan:
            yield f"was not asked to {spell(interaction)}"


def _surplus(plan: Plan, times: list[int], moments: list[Moment]) -> Iterator[str]:
    """Yield what was done too often. Loot on the way may be taken, unless the mission is about loot."""
    if plan[0].verb == "do":
        taken = times[0] if plan[1:] else len(moments) - 1
        if taken != len(plan[0].thing.split(",")):
            yield f"took other actions than {plan[0].thing}"
    loot = {name for name in moments[0].cells if role_of(kind_of(name)) == "loot"}
    asked = Counter(step.thing for step in plan if step.verb in _CONTACTS or step.thing in loot)
    for thing in Counter(step.thing for step in interactions_in(moments) if step.verb == "change") - asked:
        if thing not in loot or loot & asked.keys():
            yield f"changed {thing} more often than asked"
