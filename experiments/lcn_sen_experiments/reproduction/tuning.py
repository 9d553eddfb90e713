"""Each learner on a small task, under each of a few settings."""

from functools import partial

from lcn_sen_env import load_task
from lcn_sen_env.tasks.task_file import BUILT_IN, Task
from lcn_sen_experiments.reproduction.baselines.learning import Settings
from lcn_sen_experiments.reproduction.cells import Cell, Product
from lcn_sen_experiments.reproduction.methods import PRETRAINED, ROOM_GOALS, TUNED, learn
from lcn_sen_experiments.reproduction.trials import Trial, score

SETTINGS = [Settings(rate, discount) for rate in (3e-4, 1e-3, 3e-3) for discount in (0.9, 0.97)]
TASKS_OF = {
    "VANILLA-RL": ["one ball"],
    "OC4": ["one ball"],
    "HIRO": ["one door"],
    "SHAPING": ["one lock", "three-room"],
    "OC4-PRE": ["three-room"],
    "OC4-PRE lenient": ["three-room"],
    ROOM_GOALS: ["three-room"],
    "HIRO-PRE": ["three-room"],
}
"""Each learner's tasks. It should master a small one, and the last one chooses its settings."""
CANDIDATES = {
    f"{name} {settings.learning_rate} {settings.discount}": (
        name,
        settings._replace(temperature=TUNED.get(name, settings).temperature),
    )
    for name in TASKS_OF
    for settings in SETTINGS
}


def small_task(name: str) -> Task:
    """A ball that lies beside two other things, behind a door, or behind a locked door."""
    if name == "one ball":
        steps, rooms, doors = 40, [["red key", "grey box", "purple ball"]], []
    else:
        steps, rooms = 100, [["red key"], ["purple ball"]]
        doors = [{"between": [[0, 0], [1, 0]], "color": "red", "locked": name == "one lock"}]
    return Task.model_validate(
        {
            "name": name,
            "max_steps": steps,
            "start": [0, 0],
            "goal": {"room": [len(doors), 0], "object": "purple ball"},
            "rooms": [{"at": [column, 0], "objects": objects} for column, objects in enumerate(rooms)],
            "doors": doors,
        }
    )


def try_settings(cell: Cell, weights: bytes | None, device: str) -> Product:
    name, settings = CANDIDATES[cell.method]
    method = partial(learn, name=name, told=name in PRETRAINED, settings=settings)
    task = load_task(cell.task) if cell.task in BUILT_IN else small_task(cell.task)
    return Product(score(method, Trial(task, cell.budget, cell.seed, weights, device)))
