"""The simulator and its tasks. Importing this package registers their Gymnasium ids.

>>> gymnasium.make("LcnSen/NineRoom-v0")
>>> gymnasium.make_vec("LcnSen/OneRoom-v0", num_envs=256, pixels=True)
>>> gymnasium.make("LcnSen/TaskFile-v0", task="my-task.toml")
"""

import gymnasium

from lcn_sen_env.environment import LocalEnvironment
from lcn_sen_env.levels.loading import import_levels
from lcn_sen_env.references import level_reference, reference
from lcn_sen_env.tasks.task_file import BUILT_IN, load_task

__all__ = ["LocalEnvironment", "import_levels", "level_reference", "load_task", "reference"]

for _id, _task in {
    "LcnSen/OneRoom-v0": None,
    "LcnSen/TaskFile-v0": "three-room",
    **{gymnasium_id: name for name, gymnasium_id in BUILT_IN.items()},
}.items():
    gymnasium.register(
        _id,
        entry_point="lcn_sen_env.gymnasium_envs:RoomsEnv",
        vector_entry_point="lcn_sen_env.gymnasium_envs:RoomsVectorEnv",
        kwargs={"task": _task},
    )
