"""Print each stored task's best solution, and the latest episodes that dealt with a red key.

Usage: python query_trajectories.py [HOST:PORT]
"""

import sys

from lcn_sen.clients import StoreClient
from lcn_sen.storage import Query

with StoreClient(*sys.argv[1:]) as store:
    for task, runs, solved, failed in store.statistics().tasks:
        print(f"{task}: {runs} runs, {solved} solved episodes, {failed} failed")
        if best := store.best_of_task(task):
            print("  " + ", ".join(best.sentences))
    for trajectory in store.trajectories(Query(words="red key", success=True, limit=5)).items:
        print(f"{trajectory.id}: {len(trajectory.actions)} steps")
