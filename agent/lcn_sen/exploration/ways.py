"""Ideas for reaching more of the level: to search, to look again, and to open what is shut."""

from collections.abc import Iterator
from itertools import product

from lcn_sen.exploration.prospects import Idea, Prospects
from lcn_sen.goals.goal import SEARCH, SURVEY
from lcn_sen.knowledge.regression import task_of
from lcn_sen.model.firings import toggling
from lcn_sen.model.terms import (
    END,
    ENTERS,
    LAVA,
    LOCKED_STATE,
    PENALTY,
    PUSHES,
    Happens,
    Role,
    Rule,
    Sort,
    Task,
    Test,
    Trigger,
)
from lcn_sen.observation.tiles import UNSEEN
from lcn_sen.vocabulary import AgentVerb, Kind, Verb
from lcn_sen.world.cells import FREE, LOCKED, PORTABLE, SQUARES
from lcn_sen.world.motion import Motion

USES = 6
"""How often one rule is used in an episode to open a way."""
NEW_SWITCH_TRIES = 2
"""After each of so many first toggles of a thing, all is looked at again."""


def survey(now: Prospects) -> Iterator[Idea]:
    """Where episodes are too short to see all, each takes the doors that earlier ones took least."""
    world, situation, tries = now.world, now.situation, {}
    if situation.is_searched or _has_found_all(now):
        return
    for cell in world.room().doors if now.knowledge.episodes and not world.is_in_doorway else ():
        trigger = Trigger(Verb.PASS, Sort.of((door := world.things[cell]).target))
        if door not in situation.done.get(trigger, ()) and now.is_safe(toggling(situation.sort(door))):
            tries[trigger, door] = now.tries(trigger, situation.place)
    if len(fewest := [offer for offer in tries if tries[offer] == min(tries.values())]) < len(tries):
        yield Idea(offers=fewest)
    yield Idea(search=SURVEY)


def open_doors(now: Prospects) -> Iterator[Idea]:
    """A whole grid leaves nothing to search for, so no door is opened on the way."""
    for sort, doors in now.sorts().items() if now.world.sees_all else ():
        if sort.kind is Kind.DOOR and sort.state and now.is_safe(trigger := toggling(sort)):
            yield Idea(
                offers=[(trigger, door) for door in doors if door not in now.situation.done.get(trigger, ())]
            )


def look_again(now: Prospects, *, only_at_doors: bool = False) -> Iterator[Idea]:
    """What it has touched may have opened what was in the way, and a new switch may have changed anything."""
    world, touch = now.world, now.observer.last_touched
    if not touch or now.used[key := (look_again, touch.step)]:
        return
    lacks_goal = any(
        sort.kind is Kind.GOAL and sort not in now.situation.found for sort in now.knowledge.census
    )
    is_shut_out = not only_at_doors and (now.was_blocked or lacks_goal or now.situation.is_locked_out)
    cells = [
        cell
        for cell in (*world.scenery, *world.things)
        if (code := world.code_at(cell)) in LOCKED
        or (is_shut_out and code not in (UNSEEN, *FREE, *PORTABLE, *SQUARES))
        if world.seen_at(cell) < touch.step
    ]
    is_new = touch.trigger.verb is AgentVerb.TOGGLE and now.model.tries(touch.trigger) <= NEW_SWITCH_TRIES
    if cells or (is_new and not only_at_doors):
        now.observer.fade(cells or None)
        yield Idea(search=SURVEY, key=key)


def look_everywhere(now: Prospects, occasion: int | None = None) -> Iterator[Idea]:
    key = look_everywhere, bool(now.observer.last_touched) if occasion is None else occasion
    if not now.used[key]:
        now.observer.fade(None)
        yield Idea(search=SURVEY, key=key)


def open_ways(now: Prospects) -> Iterator[Idea]:
    for rule in now.model.rules():
        is_deadly = (
            rule.effect == END
            and rule.trigger.verb is AgentVerb.STEP_ON
            and rule.applies(now.situation.facts)
        )
        for remedy in (
            fact.denied.action for fact in rule.conditions if is_deadly and fact.test is Test.NEVER
        ):
            if remedy and now.is_allowed(remedy):
                yield Idea(now.steps(Task(remedy)), key=(open_ways, remedy), is_committed=True)
    rules = [rule for rule in now.model.rules() if _opens_way(rule, now)]
    for rule in sorted(rules, key=lambda rule: (now.used[rule[:2]], not rule.is_sure, -rule.hits)):
        if (
            now.used[rule[:2]] < (USES if rule.is_sure else 1)
            and not now.used[key := (rule[:3], now.observer.progress)]
        ):
            now.used[rule[:2]] += 1
            yield Idea(now.steps(task_of(rule)), key=key, is_committed=True)


def try_keys(now: Prospects) -> Iterator[Idea]:
    """A search that is not just a survey has the planner try boxes and unlikely keys."""
    doors = [door for door in now.world.things.values() if door.code in LOCKED]
    if doors and (offer := (Trigger(Verb.OPEN, Sort(Kind.DOOR)), doors[0])) not in now.blocked:
        yield Idea(offers=[offer], search=SEARCH)


def doubt_scenery(now: Prospects) -> Iterator[Idea]:
    """Deadly ground and colored walls may be passable, at least with the right thing held or done."""
    tiles = dict.fromkeys(now.world.scenery.values())
    for tile in tiles:
        now.world.beliefs.doubt(tile)
    now.world.settle_roles()
    now.observer.traits.meet(tiles)
    steps = (Trigger(AgentVerb.STEP_ON, sort) for sort in now.sorts() if sort.kind is not Kind.GOAL)
    deadly = [step for step in steps if step.target == LAVA or now.ends(step)]
    remedies = (*now.holding_each(), *now.unlocking(), None) if deadly else ()
    for stepping, fact in product(deadly, remedies):
        if not now.model.tries(stepping, fact):
            task = Task(stepping, (fact,) if fact and fact.test is Test.HOLDING else ())
            yield Idea(now.steps(task), key=(stepping, fact), is_committed=True)


def _has_found_all(now: Prospects) -> bool:
    """Whether it has seen as many of each thing as every episode has had."""
    counts, found = now.knowledge.counts, now.situation.found
    sorts = [sort for sort in now.knowledge.census if sort.kind is not Kind.DOOR]
    is_known = bool(sorts) and not now.world.beliefs.is_stock and not now.situation.is_locked_out
    return is_known and all(sort in counts and found[sort] >= counts[sort] for sort in sorts)


def _opens_way(rule: Rule, now: Prospects) -> bool:
    effect, target, things = rule.effect, rule.trigger.target, now.situation.things(rule.trigger.target)
    if not (things and now.is_allowed(rule.trigger)) or now.model.rule(rule.trigger, END, rule.common):
        return False
    if now.model.rule(rule.trigger, PENALTY, rule.common) and not now.was_blocked:
        return False
    if effect.role is Role.ELSEWHERE:
        return (
            not effect.subject
            or effect.subject.kind in ("wall", "lava")
            or bool(now.situation.things(effect.subject))
        )
    if target.kind is Kind.DOOR:
        # The planner fetches keys by itself.
        is_keyed = rule.trigger.verb is Verb.OPEN and any(fact.test is Test.HOLDING for fact in rule.common)
        return (
            effect.happens in (Happens.BECOMES, Happens.ENTERS)
            and target.state == LOCKED_STATE
            and not is_keyed
        )
    if effect == ENTERS:
        return any(fact.test in (Test.DID, Test.HOLDING) for fact in rule.conditions)
    if effect == PUSHES:
        # Pushing cannot be undone, so it is for what fills a gap.
        return any(
            now.world.way_on(thing.cell or 0, heading) == heading for thing in things for heading in (0, 1)
        )
    return effect.word == Motion.JUMP or (
        effect.happens is Happens.BECOMES and things[-1].code not in PORTABLE
    )
