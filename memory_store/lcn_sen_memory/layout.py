"""Where each record and its index entries go. A change that old records need changes `SCHEMA_VERSION`.

Records, as zlib-compressed JSON: `run/ID`, `trajectory/ID` and `lease/RUN`.

Sorted sets, where TASK, KEY, WORD and SENTENCE are hashes, and OUTCOME is "solved" or "failed":

    runs, runs/TASK                  "TIME RUN"; also with /STATE
    played/KEY                       the same, for runs that have an episode
    queue                            the same, for runs that are waiting or leased
    tasks                            each task's name
    all/OUTCOME                      "TIME RUN EPISODE"
    task/TASK/OUTCOME                the same
    run/RUN/OUTCOME                  the same
    all/failed/CAUSE                 the same, for the failures that have a cause; also by task and run
    said/TASK/OUTCOME/SENTENCE       the same, for the trajectories that hold a sentence or mission
    word/WORD                        the names of the `said` sets whose sentence holds a word
    solutions/KEY                    "SENTENCES TIME RUN EPISODE"
    episodes/RUN                     "EPISODE SUCCESS REPLAYED STEPS"
    news                             "CURSOR RECORD", the change feed
    deleting                         "RUN", for runs that are gone but whose episodes are not yet

During an import there are also the record `import`, and:

    staged/NAME                      the import's own records and sets, named as above
    import/records                   "ORDER NAME", for each of those records
    import/shelves                   the name of each of those sets

Numbers are padded with zeros, so that entries sort by them.
"""

import hashlib
import unicodedata
import zlib
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from lcn_sen.errors import InputError, explain
from lcn_sen.language.words import words_of
from lcn_sen.records import Cause, Run, RunState, Summary, Trajectory
from lcn_sen_memory.backend import Reader

Model = TypeVar("Model", bound=BaseModel)

QUEUE, TASKS, CHANGE_FEED, DELETING = "queue", "tasks", "news", "deleting"
IMPORT, STAGED, STAGED_RECORDS, STAGED_SETS = "import", "staged/", "import/records", "import/shelves"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def pack(record: BaseModel) -> bytes:
    return zlib.compress(record.model_dump_json().encode(), 3)


def unpack(kind: type[Model], name: str, data: bytes) -> tuple[Model, int]:
    """The record, and its size as JSON."""
    try:
        text = zlib.decompress(data)
        return _parsed(kind, text), len(text)
    except (zlib.error, ValueError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"the stored record {name} cannot be read: {cause}") from None


def _parsed(kind: type[Model], text: bytes) -> Model:
    if kind is not Run or not isinstance(fields := from_json(text), dict):
        return kind.model_validate_json(text)
    # The knowledge was checked on its way in, and checking it takes longer than all the rest.
    knowledge = fields.pop("knowledge", None)
    return kind.model_validate(fields).model_copy(update={"knowledge": knowledge})


def fetch(reader: Reader, kind: type[Model], name: str) -> Model | None:
    # Ids are ASCII, and neither database can encode every string.
    (data,) = reader.get([name]) if name.isascii() else (None,)
    return None if data is None else unpack(kind, name, data)[0]


@lru_cache(maxsize=4096)
def tag(text: str) -> str:
    composed = unicodedata.normalize("NFC", text)
    return hashlib.blake2b(composed.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def asked_tag(text: str) -> str:
    """Hash a key or task name from a caller. It is cut short, since normalizing a long text is slow."""
    return tag(text[:1000])


def stamp(time: datetime) -> str:
    return f"{(time - _EPOCH) // timedelta(microseconds=1):016d}"


def outcome(success: bool) -> str:
    return "solved" if success else "failed"


def cause_set(set_name: str, cause: Cause) -> str:
    """Name the subset of a sorted set of failures that have this cause."""
    return f"{set_name}/{cause.name.lower()}"


def run_entry(run: Run) -> str:
    return f"{stamp(run.created)} {run.id}"


def run_set(task: str | None = None, state: RunState | None = None) -> str:
    return "runs" + (f"/{asked_tag(task)}" if task is not None else "") + (f"/{state}" if state else "")


def played_set(key: str) -> str:
    return f"played/{asked_tag(key)}"


def solution_set(key: str) -> str:
    return f"solutions/{asked_tag(key)}"


def task_set(task: str, success: bool) -> str:
    return f"task/{tag(task)}/{outcome(success)}"


def run_sets(run: Run) -> set[str]:
    listed = {run_set(task, state) for task in (None, run.task.name) for state in (None, run.state)}
    return listed | ({played_set(run.key)} if run.episodes else set())


def run_name(entry: str) -> str:
    return f"run/{entry.split()[1]}"


def trajectory_name(entry: str) -> str:
    *_, run_id, episode = entry.split()
    return f"trajectory/{run_id}-{int(episode)}"


def summary_entry(summary: Summary) -> str:
    return f"{summary.episode:08d} {summary.success:d} {summary.replayed:d} {summary.steps}"


def summary_from(run_id: str, entry: str) -> Summary:
    episode, success, replayed, steps = map(int, entry.split())
    return Summary(
        run_id=run_id, episode=episode, success=bool(success), replayed=bool(replayed), steps=steps
    )


class Said(NamedTuple):
    set_name: str
    word_sets: tuple[str, ...]


def word_set(word: str) -> str:
    return f"word/{tag(word)}"


@lru_cache(maxsize=4096)
def _said(task: str, success: bool, sentence: str) -> Said:
    words = tuple(map(word_set, sorted(set(words_of(sentence)))))
    return Said(f"said/{tag(task)}/{outcome(success)}/{tag(''.join(words))}", words)


class IndexEntries(NamedTuple):
    """A trajectory's places in the indexes."""

    name: str
    entry: str
    set_names: tuple[str, ...]
    said: tuple[Said, ...]
    solution: tuple[str, str] | None
    """For a success: the sorted set of its key's solutions, and its entry there."""

    @classmethod
    def of(cls, trajectory: Trajectory) -> "IndexEntries":
        entry = f"{stamp(trajectory.created)} {trajectory.run_id} {trajectory.episode:08d}"
        ending = outcome(trajectory.success)
        solution = solution_set(trajectory.key), f"{len(trajectory.solution):05d} {entry}"
        set_names: tuple[str, ...] = (
            f"all/{ending}",
            task_set(trajectory.task, trajectory.success),
            f"run/{trajectory.run_id}/{ending}",
        )
        if cause := trajectory.cause:
            set_names += tuple(cause_set(set_name, cause) for set_name in set_names)
        return cls(
            f"trajectory/{trajectory.id}",
            entry,
            set_names,
            tuple(
                {
                    _said(trajectory.task, trajectory.success, sentence)
                    for sentence in trajectory.all_sentences
                }
            ),
            solution if trajectory.success else None,
        )

    def places(self) -> list[tuple[str, str]]:
        set_names = (*self.set_names, *(said.set_name for said in self.said))
        return [(set_name, self.entry) for set_name in set_names] + ([self.solution] if self.solution else [])
