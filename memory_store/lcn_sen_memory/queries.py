"""Answers queries from the indexes. The work grows with the page, not with what is stored."""

import heapq
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice

from lcn_sen.errors import InputError
from lcn_sen.language.search_terms import Clause, clauses_of, match_in
from lcn_sen.language.words import words_of
from lcn_sen.limits import MAX_PAGE
from lcn_sen.records import Run, Summary, Trajectory
from lcn_sen.storage import Matches, Page, Query, RunQuery, TaskStatistics
from lcn_sen_memory import layout
from lcn_sen_memory.backend import END, Reader, records_in
from lcn_sen_memory.layout import Model, tag

PAGE_BYTES = 3 * 2**20
"""Keeps an answer within the 4 MiB that gRPC clients accept by default."""
ALL = 2**31

_EXAMINED_BYTES = 2 * PAGE_BYTES
"""The most that one page reads, so that a filter which rejects most records cannot hold up the store."""
_BLOCK, _LARGEST_BLOCK = 32, 2048
"""Entries read at once. Blocks grow, so that a short page reads little and a long one makes few calls."""
_MANY_MISSIONS = 5000
"""From this many candidates on, a search for a subgoal passes over the solved missions of several steps."""
_FEW_FAILURES = 500
"""Up to this many failures are all read for a search, whatever their words."""
_MERGED_CLAUSES, _MERGES_PER_RECORD = 3, 50
"""The clauses of a search that are looked up, and the entries that can be merged in the time of one read."""
_TOKEN = re.compile(r"\d{16}(\.[A-Za-z0-9_-]+){1,2}")


def runs(reader: Reader, query: RunQuery) -> Page[Run]:
    entries = newest_first(reader, [layout.run_set(query.task, query.state)], "", _resume_at(query.page))
    return _page(reader, Run, layout.run_name, entries, query.limit)


def trajectories(reader: Reader, query: Query) -> Page[Trajectory]:
    # The index knows a sentence's words, but not their order.
    is_wanted = partial(match_in, text=query.about) if query.about and query.about.strip() else None
    return _page(reader, Trajectory, layout.trajectory_name, _entries(reader, query), query.limit, is_wanted)


def count(reader: Reader, query: Query) -> Matches:
    query = query.model_copy(update={"limit": MAX_PAGE, "page": None})
    if query.about:
        page = trajectories(reader, query)
        return Matches(len(page.items), page.next_page is None)
    if query.words or query.since or query.until:
        found = len(list(islice(_entries(reader, query), MAX_PAGE + 1)))
        return Matches(min(found, MAX_PAGE), found <= MAX_PAGE)
    return Matches(sum(reader.sizes(_scope(reader, query)[1])), True)


def latest_run(reader: Reader, key: str) -> Run | None:
    (last,) = reader.ranges([layout.played_set(key)], 1, descending=True)
    return layout.fetch(reader, Run, layout.run_name(last[0])) if last else None


def best(reader: Reader, key: str) -> Trajectory | None:
    (first,) = reader.ranges([layout.solution_set(key)], 1)
    return layout.fetch(reader, Trajectory, layout.trajectory_name(first[0])) if first else None


def episodes(reader: Reader, run_id: str, after: int, limit: int) -> list[Summary]:
    (entries,) = reader.ranges([f"episodes/{run_id}"], limit, f"{after + 1:08d}")
    return [layout.summary_from(run_id, entry) for entry in entries]


def summaries_of(reader: Reader, run_id: str, numbers: Sequence[int]) -> dict[int, Summary]:
    """Read at least the stored summaries of these sorted episode numbers, skipping wide gaps."""
    if not numbers:
        return {}
    if (span := numbers[-1] - numbers[0] + 1) <= 4 * len(numbers):
        return {summary.episode: summary for summary in episodes(reader, run_id, numbers[0] - 1, span)}
    half = len(numbers) // 2
    return summaries_of(reader, run_id, numbers[:half]) | summaries_of(reader, run_id, numbers[half:])


def task_statistics(reader: Reader) -> list[TaskStatistics]:
    (names,) = reader.ranges([layout.TASKS], ALL)
    columns = (
        [layout.run_set(name) for name in names],
        *([layout.task_set(name, success) for name in names] for success in (True, False)),
    )
    return [TaskStatistics(*row) for row in zip(names, *map(reader.sizes, columns), strict=True)]


def newest_first(reader: Reader, set_names: Sequence[str], low: str = "", high: str = END) -> Iterator[str]:
    """Merge sorted sets lazily, in descending order and without duplicates."""

    def onward(set_name: str, block: list[str]) -> Iterator[str]:
        size = _BLOCK
        yield from block
        while len(block) == size:
            size = min(4 * size, _LARGEST_BLOCK)
            (block,) = reader.ranges([set_name], size, low, block[-1], descending=True)
            yield from block

    first_blocks = reader.ranges(set_names, _BLOCK, low, high, descending=True)
    return (entry for entry, _ in groupby(heapq.merge(*map(onward, set_names, first_blocks), reverse=True)))


def _outcomes(query: Query) -> list[str]:
    wanted = (
        success
        for success in (True, False)
        if query.success in (None, success) and not (success and query.cause)
    )
    return list(map(layout.outcome, wanted))


def _scope(reader: Reader, query: Query) -> tuple[str | None, list[str]]:
    """Return the task's tag, if known, and the sorted sets that match all filters but times and texts."""
    task = None if query.task is None else tag(query.task)
    scope = f"task/{task}" if task else "all"
    if query.run_id is not None:
        run = layout.fetch(reader, Run, f"run/{query.run_id}")
        if run is None or task not in (None, tag(run.task.name)):
            return None, []
        task, scope = tag(run.task.name), f"run/{run.id}"
    set_names = [f"{scope}/{outcome}" for outcome in _outcomes(query)]
    return task, [
        layout.cause_set(set_name, query.cause) for set_name in set_names
    ] if query.cause else set_names


def _entries(reader: Reader, query: Query) -> Iterator[str]:
    low = layout.stamp(query.since) if query.since else ""
    high = min(layout.stamp(query.until) if query.until else END, _resume_at(query.page))
    task, set_names = _scope(reader, query)
    words, about = ((text or "").strip() for text in (query.words, query.about))
    if not ((words or about) and set_names):
        return newest_first(reader, set_names, low, high)
    if query.run_id is not None:
        # Sentences are indexed by task and not by run, so look only at the time in which the run wrote.
        ends = [reader.ranges(set_names, 1, descending=way) for way in (False, True)]
        span = [entry for end in ends for entries in end for entry in entries]
        low, high = max(low, min(span, default=END)), min(high, max(span, default="") + END)
    index = _WordIndex(reader, task, _outcomes(query))
    required = [list(index.sets_saying([{word} for word in words_of(words)]))] if words else []
    if about:
        # LCN's reading of a mission is not indexed, and a failure may have no subgoal that says the same.
        failed = [set_name for set_name in set_names if not set_name.endswith(layout.outcome(True))]
        unindexed = failed if sum(reader.sizes(failed)) <= _FEW_FAILURES else []
        required += [[*candidates, *unindexed] for candidates in index.sets_about(about)]
    if not all(required):
        return iter(())
    required += [set_names] if query.cause else []
    merged = groupby(
        heapq.merge(*(newest_first(reader, names, low, high) for names in required), reverse=True)
    )
    entries = (entry for entry, copies in merged if len(list(copies)) == len(required))
    return (entry for entry in entries if query.run_id in (None, entry.split()[1]))


class _WordIndex:
    """Names the sorted sets of the sentences that a search has to look at. It reads each word once."""

    def __init__(self, reader: Reader, task: str | None, outcomes: list[str]) -> None:
        self._reader, self._outcomes = reader, outcomes
        self._prefix = f"said/{task}/" if task else ""
        self._holding: dict[str, list[str]] = {}

    def sets_saying(self, words: list[set[str]]) -> set[str]:
        """Those that hold all the words, each in any of its forms."""
        new = list(set[str]().union(*words).difference(self._holding))
        found = self._reader.ranges(list(map(layout.word_set, new)), ALL, self._prefix, self._prefix + END)
        self._holding.update(zip(new, found, strict=True))
        by_word = [set[str]().union(*(self._holding[form] for form in forms)) for forms in words]
        return _with_outcome(set.intersection(*by_word) if words else set(), self._outcomes)

    def sets_about(self, text: str) -> list[list[str]]:
        """For each of a search's rarest clauses, those that may hold it."""
        rarest = sorted(map(self._candidates, clauses_of(text)))[:_MERGED_CLAUSES]
        return [set_names for size, set_names in rarest if size <= _MERGES_PER_RECORD * rarest[0][0]] or [[]]

    def _candidates(self, clause: Clause) -> tuple[int, list[str]]:
        """Return the number of entries too."""
        set_names = list(self.sets_saying(clause.spellings()))
        sizes = dict(zip(set_names, self._reader.sizes(set_names), strict=True))
        if clause.is_subgoal and sizes:
            # Missions such as "open a door and go to a box" would bury the episodes that open a box. One that
            # was solved need not be read, since each of its steps is also in the index as a subgoal.
            compound = self.sets_saying([{"and", "then", "after"}]).intersection(sizes)
            solved = _with_outcome(compound, [layout.outcome(True)])
            if sum(sizes[set_name] for set_name in solved) >= _MANY_MISSIONS:
                sizes = {set_name: size for set_name, size in sizes.items() if set_name not in solved}
        return sum(sizes.values()), list(sizes)


def _with_outcome(said_sets: set[str], outcomes: list[str]) -> set[str]:
    return {set_name for set_name in said_sets if set_name.split("/")[2] in outcomes}


def _resume_at(page: str | None) -> str:
    if page and not _TOKEN.fullmatch(page):
        raise InputError("page: this is not the `next_page` of an earlier answer")
    return page.replace(".", " ") if page else END


def _page(
    reader: Reader,
    kind: type[Model],
    name_of: Callable[[str], str],
    entries: Iterator[str],
    limit: int,
    is_wanted: Callable[[Model], object] | None = None,
) -> Page[Model]:
    """Read one page of records. It may end early, if `is_wanted` rejects many."""
    most = MAX_PAGE if is_wanted else limit
    listed = list(islice(entries, most + 1))
    names = [name_of(entry) for entry in listed[:most]]
    items: list[Model] = []
    taken = kept = examined = 0
    for name, data in zip(names, records_in(reader, names), strict=True):
        if data is not None:
            item, size = layout.unpack(kind, name, data)
            if taken and (examined := examined + size) > _EXAMINED_BYTES:
                break
            if not is_wanted or is_wanted(item):
                kept += size
                if len(items) == limit or (items and kept > PAGE_BYTES):
                    break
                items.append(item)
        taken += 1
    return Page(items, listed[taken - 1].replace(" ", ".") if taken < len(listed) else None)
