"""The drill can tell when something is wrong. `tests/services/test_replicas.py` tries its cluster."""

from functools import partial

import pytest

from lcn_sen_experiments import kill_drill
from lcn_sen_experiments.drills.audit import audit
from lcn_sen_memory.change_feed import announcing


def test_the_audit_counts_what_is_lost_doubled_unasked_or_different(solve, store):
    def faults(runs, written):
        found = audit(store, runs, written)
        return found["runs"] - found["runs_as_in_process"], found["lost"], found["doubled"], found["unasked"]

    def store_again(name, reader, changes):
        (changes.records[name],) = reader.get([name])

    run, (first, second) = solve("three-room", 2, fresh=True)
    assert faults([run], []) == faults([], [first, second]) == (0, 0, 0, 0)
    assert faults([run.model_copy(update={"seed": 1})], []) == (1, 0, 0, 0)
    assert faults([], [first.model_copy(update={"actions": "6"})]) == (0, 1, 0, 1)
    store.backend.write(announcing(partial(store_again, f"trajectory/{first.id}")))
    store.delete(ids=[second.id])
    store.commit(run.model_copy(update={"env_steps": 0}), [])
    assert faults([run], []) == (1, 1, 1, 0)


def test_an_interrupted_drill_goes_on_with_its_unfinished_round(tmp_path, monkeypatch):
    def play(folder, numbers):
        played.append(numbers.start)
        if played == [0, 50]:
            raise KeyboardInterrupt
        return {"kills": {"sen": len(numbers)}, "runs": 2}

    played = []
    monkeypatch.setattr(kill_drill, "_round", play)
    with pytest.raises(KeyboardInterrupt):
        kill_drill.drill(tmp_path, 110)
    assert kill_drill.drill(tmp_path, 110) == {"kills": {"sen": 110}, "runs": 6}
    assert played == [0, 50, 50, 100]
