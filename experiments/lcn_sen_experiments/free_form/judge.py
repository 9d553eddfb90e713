"""Whether what happened is what a mission meant. Each function gives a fault, or None if it finds none."""

from collections.abc import Iterator
from itertools import takewhile

from lcn_sen_experiments.free_form.level import distance
from lcn_sen_experiments.free_form.notation import Interaction, Meaning
from lcn_sen_experiments.free_form.recording import Moment, interactions_in, spell
from lcn_sen_experiments.free_form.scenes import color_of

SLACK = 3
"""Steps allowed after the last interaction: enough to step through a door just opened, and no more."""
_HANDLING = ("pick", "put", "drop")
Plan = tuple[Interaction, ...]


def violation(meaning: Meaning, moments: list[Moment]) -> str | None:
    """Find a forbidden interaction, which is a fault whether or not the agent ever finishes."""
    for interaction in interactions_in(moments):
        if not meaning.plans or {interaction, Interaction("touch", interaction.thing)} & meaning.forbidden:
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
        if not found:
            return None
        faults.append((len(plan), found[0]))
    return max(faults)[1]


def _is_done(interaction: Interaction, moments: list[Moment], time: int) -> bool:
    if interaction.verb == "go":
        return moments[time].faced == interaction.thing
    if interaction.verb in ("open", "close") and interaction not in moments[time].interactions:
        # A door that has been as asked from the start needs no interaction.
        return all(
            (interaction.thing in moment.open_doors) == (interaction.verb == "open")
            for moment in moments[: time + 1]
        )
    return interaction in moments[time].interactions


def _times(plan: Plan, moments: list[Moment]) -> list[int]:
    """Return when each interaction was first done in order, up to the first that was not done."""
    times = [0]
    for interaction in plan:
        time = next(
            (time for time in range(times[-1], len(moments)) if _is_done(interaction, moments, time)), None
        )
        if time is None:
            break
        times.append(time)
    return times[1:]


def _ending(plan: Plan, moments: list[Moment]) -> Iterator[str]:
    last, slack = plan[-1], 0 if plan[-1].verb == "go" else SLACK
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
    for place, (verb, thing, by) in enumerate(plan):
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
        else:
            lasts = True
        if not lasts:
            yield f"undid {spell(plan[place])}"


def _unasked(plan: Plan, meaning: Meaning, moments: list[Moment]) -> Iterator[str]:
    """Yield the interactions neither asked for nor needed. Doors and boxes may be opened in a search."""
    end = moments[-1]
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
