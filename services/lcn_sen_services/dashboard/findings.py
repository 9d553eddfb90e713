"""What a run has learned, with pictures of the things that it names, and why its episodes failed."""

from base64 import b64encode
from collections import Counter
from contextlib import suppress

from lcn_sen.clients.store import StoreClient
from lcn_sen.errors import InputError
from lcn_sen.knowledge import stored
from lcn_sen.knowledge.revisions import stated_in_run
from lcn_sen.knowledge.sentences import noun
from lcn_sen.levels.playback import pictured_sorts
from lcn_sen.model.terms import Sort
from lcn_sen.records import Cause, Run
from lcn_sen.storage import Query
from lcn_sen.vocabulary import Color, Kind
from lcn_sen_services.dashboard.responses import Failures, Findings, Rule

PICTURED_EPISODES = 12
"""Pictures come from so many of the episodes that first showed the rules, and from the latest."""


def findings_of(run: Run, store: StoreClient) -> Findings:
    standing = run.rules
    # Earlier releases stored only the knowledge, and that of an imported run may be anything.
    with suppress(InputError):
        standing = standing or tuple(
            rule for rule, *_ in stated_in_run(stored.read(run.knowledge), run.episodes)
        )
    rules = [Rule(**rule._asdict()) for rule in standing]
    rules += (
        Rule(**rule._asdict(), dropped_after=episodes) for rule, episodes in reversed(run.dropped_rules)
    )
    return Findings(
        rules=list(map(str, standing)),
        evidence=rules,
        pictures=_pictures(run, rules, store),
        failures=_failures(run, store),
    )


def _pictures(run: Run, rules: list[Rule], store: StoreClient) -> dict[str, str]:
    text, pictures = "\n".join(rule.sentence for rule in rules), dict[str, str]()
    firsts = sorted({rule.episode for rule in rules} - {0})[:PICTURED_EPISODES]
    for episode in (*firsts, run.episodes) if rules else ():
        trajectory = store.get_trajectory(f"{run.id}-{episode}")
        with suppress(InputError, ValueError):
            for (kind, color, state), picture in pictured_sorts(
                trajectory.playback if trajectory else b""
            ).items():
                sort = Sort(Kind(kind), Color(color), state)
                for name in {noun(sort), noun(sort.in_any_color)}:
                    if name in text:
                        pictures.setdefault(name, b64encode(picture).decode())
    return pictures


def _failures(run: Run, store: StoreClient) -> list[Failures]:
    counts = Counter(
        {
            cause: store.count(Query(run_id=run.id, success=False, cause=cause)).at_least
            for cause in (None, *Cause)
        }
    )
    counts[None] -= counts.total() - counts[None]
    return [Failures(cause=cause, count=count) for cause, count in (+counts).most_common()]
