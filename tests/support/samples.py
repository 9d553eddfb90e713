"""Made-up records."""

from datetime import UTC, datetime, timedelta

from lcn_sen import Subgoal, Target, Verb
from lcn_sen.records import Attempt, Line, Outcome, Run, TaskRef, Trajectory
from lcn_sen.storage import Query
from lcn_sen.vocabulary import Qualifier
from lcn_sen_memory.json_lines import every

NOW = datetime(2026, 1, 2, 3, 4, 5, 678901, tzinfo=UTC)
BALL = Target.parse("red ball")


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def a_run(run_id="a", task="maze", episodes=1, **fields):
    task = TaskRef(name=task, digest=task.encode().hex()[:60], definition="{}")
    defaults = {"recipe": "default", "seed": 0, "created": NOW, "episodes_wanted": 5000}
    return Run(id=run_id, task=task, episodes=episodes, **(defaults | fields))


def an_episode(run, episode, sentences=2, said="'); DROP TABLE runs; --", **fields):
    """It failed if its solution has no `sentences`."""
    subgoal = Subgoal(Verb.PUT_NEXT_TO, BALL, BALL._replace(qualifier=Qualifier.LEFT))
    return Trajectory(
        run_id=run.id,
        episode=episode,
        task=run.task.name,
        key=run.key,
        success=sentences > 0,
        replayed=False,
        solution=(Line("open the red door", (BALL,)),) * sentences,
        attempts=(Attempt(said, subgoal, 0, Outcome.DONE), Attempt("", None, 2, Outcome.REFUSED)),
        **({"created": at(episode), "actions": "0125"} | fields),
    )


def fill(store, run, lengths):
    """Commit one episode for each length of solution."""
    run = run.model_copy(update={"episodes": len(lengths)})
    store.commit(run, [an_episode(run, number, length) for number, length in enumerate(lengths, start=1)])
    return run


def ids(store, **filters):
    return [each.id for each in every(store.trajectories, Query(**filters))]
