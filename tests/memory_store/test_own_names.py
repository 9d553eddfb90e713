"""Attempts with the agent's verbs, on a level's own kinds and colors."""

from invoking import as_json, invoke
from lcn_sen import Color, Kind, Subgoal, Target
from lcn_sen.records import Attempt, Outcome, Trajectory
from lcn_sen.storage import RunQuery
from lcn_sen.vocabulary import TILE, AgentVerb
from lcn_sen_memory.json_lines import every, export_lines, records_of
from samples import a_run, an_episode, ids

COIN = Target(Kind("gold coin"), Color("pink"))
SUBGOALS = Subgoal(AgentVerb.PUT_ON, COIN, Target(TILE, Color.RED)), Subgoal(AgentVerb.TURN_LEFT)
RUN, ATTEMPTS = a_run(), tuple(Attempt(str(subgoal), subgoal, 0, Outcome.DONE) for subgoal in SUBGOALS)
EPISODE = Trajectory(**dict(an_episode(RUN, 1)) | {"attempts": ATTEMPTS})


def test_they_are_stored_whole_and_found_by_their_words(store):
    store.commit(RUN, [EPISODE])
    stored = store.get_trajectory(EPISODE.id)
    assert stored == EPISODE
    verb, target, _ = stored.attempts[0].subgoal
    assert verb is AgentVerb.PUT_ON
    assert target.kind is COIN.kind
    assert ids(store, words="pink gold coin") == [EPISODE.id]


def test_they_are_exported_imported_and_shown(empty_store, tmp_path):
    (store := empty_store("sqlite")).commit(RUN, [EPISODE])
    lines = b"".join(export_lines(records_of(store, every(store.runs, RunQuery()))))
    (path := tmp_path / "backup.jsonl").write_bytes(lines)
    assert invoke("trajectories", "import", path).exit_code == 0
    assert invoke("trajectories", "export", "-").stdout_bytes == lines
    assert "put the pink gold coin on the red tile" in str(as_json("trajectories", "show", EPISODE.id))
