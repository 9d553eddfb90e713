"""All that the agent has learned of one task, and how episodes add to it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple, NoReturn, Self, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError, model_validator

from lcn_sen.errors import InputError, explain
from lcn_sen.knowledge import locks
from lcn_sen.knowledge.locks import LockCount
from lcn_sen.knowledge.routes import Layout, Step, route
from lcn_sen.knowledge.search import shortenings
from lcn_sen.knowledge.traces import MAX_DEEDS, Ending, Interaction, Rule, Trace, fitting, is_place
from lcn_sen.skills import Abilities, EventType
from lcn_sen.vocabulary import THING_INDEX, Color, Target

T = TypeVar("T")

MAX_TRACES, TRACES_OF_A_BATCH = 100, 25
CREDIBLE, SAFE, HASTY = 0.75, 0.97, 0.4
"""A rule is shortened down to this chance of paying: normally, after failures, and when time ran out."""
WORTH_A_TRY = 0.03
"""The chance of paying from which leaving out one more deed is tried."""
TOLERATED_LOSSES = 0.04
MAX_UNPAID = 6
"""After this many unpaid episodes in a row, the solution is dropped."""
MAX_SEARCHES = 8
"""How many episodes may leave a route that often runs out of steps, to look for a shorter one."""


class Experience(NamedTuple):
    """One episode with no mission."""

    ending: Ending
    has_replayed: bool
    """Whether the sentences that it was given paid."""
    recolored: frozenset[Target]
    """The things of the sentences that it found in other colors."""
    fits_route: bool | None
    """Whether its rooms were those of the route. None if it could not tell."""
    is_surprise: bool
    """Whether they paid before the last one, or in other colors with no route to explain those."""
    trace: Callable[[], Trace]
    layout: Callable[[], Layout | None]
    """Both are worked out only for the few episodes that teach something."""


def worked_out(batch: Sequence[Experience]) -> list[Experience]:
    """For another process, without the episodes. What `Knowledge.after` may ask of them is worked out now."""
    last_paid = max((at for at, each in enumerate(batch) if each.ending is Ending.PAID), default=None)
    return [
        each._replace(
            trace=partial(_given, each.trace())
            if at == last_paid or at >= len(batch) - TRACES_OF_A_BATCH
            else _left_behind,
            layout=partial(_given, each.layout()) if at == last_paid else _left_behind,
        )
        for at, each in enumerate(batch)
    ]


def _given(value: T) -> T:
    return value


def _left_behind() -> NoReturn:
    raise AssertionError("only a batch's last episodes, and its last paid one, teach more than their counts")


class Knowledge(BaseModel, frozen=True):
    format: Literal[2] = 2
    locks: tuple[LockCount, ...] = ()
    traces: tuple[Trace, ...] = ()

    rule: Rule = ()
    """The solution's deeds, without the way between them."""
    fallback: Rule = ()
    """With more of the paid episode's deeds, for when the rule does not pay."""
    trial: Rule = ()
    """The rule less one deed, if the next episode is to try that."""
    is_settled: bool = False
    """Whether no deed of the rule is still in doubt."""
    drops: int = 0
    """How many solutions have stopped working. After one has, no older one is recalled."""
    wins: int = 0
    losses: int = 0
    """Both since the rule last changed."""
    unpaid_in_a_row: int = 0
    was_proved: bool = False
    """Whether a solution has paid so often that it cannot have been luck."""

    layout: Layout | None = None
    recolored: tuple[Target, ...] = ()
    """The layout's things that have turned up in other colors."""
    route_fits: int = 0
    route_misfits: int = 0
    searches: int = 0

    @classmethod
    def read(cls, stored: JsonValue) -> Self:
        try:
            if isinstance(stored, dict) and stored.get("format") == 1:
                return cls(locks=_Chart.model_validate(stored).locks())
            return cls.model_validate(stored or {})
        except ValidationError as error:
            problem = f"the stored exploration memory cannot be read: {explain(error)}"
            raise InputError(f"{problem}. A fresh run (--fresh) does without it") from None

    def written(self) -> JsonValue:
        return {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        """An imported run's knowledge may be anything."""
        layout = self.layout or Layout((), (), ())
        rooms = [
            *layout.whole,
            *(room for _, room in layout.places),
            *(end or 0 for door in layout.doors for end in door[:2]),
        ]
        spots = [each for trace in self.traces for each in (*trace.tried, *trace.untried)]
        counts = [
            *(value for _, value in self if isinstance(value, int)),
            *(count for each in self.locks for count in each[2:]),
            *(each.steps for each in self.traces),
        ]
        things = [
            *(thing for thing, _ in spots),
            *(each for room in layout.rooms for each in room),
            *(each for trace in self.traces for each in trace.seen),
        ]
        if not (
            all(0 <= room < len(layout.rooms) for room in rooms)
            and all(thing in THING_INDEX for thing in things)
            and all(is_place(place) for _, place in spots)
            and all(0 <= count < 2**53 for count in counts)
            and all(each.thing in locks.CANDIDATES for each in self.locks)
            and all(0 <= each.final_deeds <= len(each.deeds) <= MAX_DEEDS for each in self.traces)
            and all(fitting(deed.target) for deed in (*self.rule, *self.fallback, *self.trial))
            and len(self.traces) <= MAX_TRACES
        ):
            raise ValueError("its parts do not fit together")
        return self

    @property
    def has_fixed_rooms(self) -> bool:
        return self.route_misfits <= self.route_fits // 4

    @property
    def is_reliable(self) -> bool:
        return self.is_settled and self.losses <= TOLERATED_LOSSES * self.wins

    @property
    def solution_holds(self) -> bool:
        """Whether it has worked more often than not, or is a first one that has yet to be tried."""
        if self.wins or self.losses:
            return self.wins > self.losses
        is_first = not self.drops and all(trace.ending is not Ending.PAID for trace in self.traces[:-1])
        return is_first or (bool(self.traces) and self.traces[-1].confirmed == self.rule)

    @property
    def seeks_shortcut(self) -> bool:
        is_late = sum(each.ending is Ending.OUT_OF_STEPS for each in self.traces[-20:]) >= 3
        has_doors = self.has_fixed_rooms and self.layout is not None and len(self.layout.rooms) > 1
        return is_late and has_doors and self.losses > 2 + 0.1 * self.wins and self.searches < MAX_SEARCHES

    def steps(self, rule: Rule) -> tuple[Step, ...]:
        """With the way between the deeds or, where rooms change, just the keys and doors that never did."""
        steps = route(self.layout, rule) if self.layout else ()
        if not steps or self.has_fixed_rooms:
            return steps or tuple(Step(0, deed, deed) for deed in rule)
        paid = [set(each.deeds) for each in self.traces if each.ending is Ending.PAID]
        kept, key = [], []
        for step in steps:
            if step.serves:
                kept.append(step)
            elif step.unlocks and step.deed.event is EventType.PICKED_UP:
                key = [step]
            elif step.unlocks:
                unlocking = [*key, step._replace(deed=Interaction(EventType.OPENED, step.deed.target))]
                kept += unlocking if all(each.deed in done for each in unlocking for done in paid) else []
                key = []
        return tuple(kept)

    def with_locks(self, counts: Sequence[LockCount]) -> Self:
        return self.model_copy(update={"locks": locks.including(self.locks, counts)}) if counts else self

    def after(self, batch: Sequence[Experience], had_solution: bool, abilities: Abilities) -> Self:
        known = self._counting(batch, had_solution)
        is_routine = not any(each.is_surprise for each in batch)
        is_routine &= known.has_fixed_rooms == self.has_fixed_rooms and known.unpaid_in_a_row < MAX_UNPAID
        if known.is_reliable and is_routine:
            return known
        paid, recent = [each for each in batch if each.ending is Ending.PAID], batch[-TRACES_OF_A_BATCH:]
        if all(each.ending is not Ending.PAID for each in recent):
            recent = [*paid[-1:], *recent]
        traces = (*known.traces, *(each.trace() for each in recent))
        if had_solution and known.unpaid_in_a_row >= MAX_UNPAID:
            # If it had proved itself, the level has changed, and the older evidence is void.
            stale = len(traces) - MAX_UNPAID if known.was_proved else 0
            unpaid = tuple(each for each in traces[max(0, stale) :] if each.ending is not Ending.PAID)
            return type(self)(locks=known.locks, traces=unpaid[-MAX_TRACES:], drops=known.drops + 1)
        known = known.model_copy(update={"traces": traces[-MAX_TRACES:]})
        if any(each.ending is Ending.PAID for each in known.traces):
            known = known._with_rule(abilities)
        return known._with_layout(paid[-1]) if paid and known.rule else known

    def _counting(self, batch: Sequence[Experience], had_solution: bool) -> Self:
        is_replay = had_solution and not (self.trial or self.seeks_shortcut)
        wins = sum(each.has_replayed for each in batch) * is_replay
        is_paid = [each.ending is Ending.PAID for each in reversed(batch)]
        unpaid = is_paid.index(True) if any(is_paid) else self.unpaid_in_a_row + len(batch) * is_replay
        recolored = frozenset(self.recolored).union(*(each.recolored for each in batch if each.has_replayed))
        return self.model_copy(
            update={
                "wins": self.wins + wins,
                "losses": self.losses + len(batch) * is_replay - wins,
                "unpaid_in_a_row": unpaid,
                "was_proved": self.was_proved or self.wins + wins >= MAX_UNPAID,
                "recolored": tuple(sorted(recolored)),
                "route_fits": self.route_fits + sum(each.fits_route is True for each in batch),
                "route_misfits": self.route_misfits + sum(each.fits_route is False for each in batch),
                "searches": self.searches + self.seeks_shortcut,
            }
        )

    def _with_rule(self, abilities: Abilities) -> Self:
        if not (found := shortenings(self.traces, abilities)):
            return self
        is_late = self.traces[-1].ending is Ending.OUT_OF_STEPS and not self.traces[-1].refuted
        wanted = HASTY if is_late else SAFE if self.unpaid_in_a_row >= 2 else CREDIBLE
        best = max(chance for _, chance in found)
        at, safe = (
            max(at for at, each in enumerate(found) if each[1] >= best * share) for share in (wanted, SAFE)
        )
        rule, (shorter, chance) = found[at][0], found[at + 1] if at + 1 < len(found) else ((), 0.0)
        shorter = shorter if chance >= WORTH_A_TRY else self._untried_omission(rule)
        has_paid = not self.unpaid_in_a_row and any(each.confirmed == rule for each in self.traces)
        update = {
            "rule": rule,
            "fallback": found[safe][0] if len(rule) > 1 or self.losses else rule,
            "trial": shorter if has_paid else (),
            "is_settled": not shorter,
        }
        return self.model_copy(update=update | ({} if rule == self.rule else {"wins": 0, "losses": 0}))

    def _untried_omission(self, rule: Rule) -> Rule:
        """Evidence can mislead, as when a deed out of turn spoils an episode. So each deed gets a trial."""
        refuted = [each.refuted for each in self.traces]
        for at in range(len(rule) - 1):
            before, after = rule[:at], rule[at + 1 :]
            if not any(
                each in (before + after, (*before, Interaction(EventType.REACHED, rule[at].target), *after))
                for each in refuted
            ):
                return before + after
        return ()

    def _with_layout(self, episode: Experience) -> Self:
        if (layout := episode.layout()) is None:
            return self
        old, new = (route(each, self.rule) if each else () for each in (self.layout, layout))
        if old and len(old) <= len(new or old) and (episode.has_replayed or self.losses <= self.wins):
            return self
        counts = {"wins": 0, "losses": 0} if len(new) < len(old) else {}
        return self.model_copy(update={"layout": layout, "recolored": ()} | counts)


class _Chart(BaseModel):
    """Format 1 was a map of one layout. What it says of locks carries over."""

    doors: tuple[tuple[JsonValue, JsonValue, Color, bool, Target | None, tuple[Target, ...]], ...] = ()

    def locks(self) -> tuple[LockCount, ...]:
        opened = [LockCount(color, key, 1, 0) for _, _, color, _, key, _ in self.doors if key]
        refused = [LockCount(door[2], thing, 0, 1) for door in self.doors for thing in door[5]]
        return locks.including(opened, refused)
