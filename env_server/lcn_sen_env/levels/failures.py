"""Reports what a level's code raises as the user's mistake, with the line that raised it."""

import inspect
import re
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lcn_sen.errors import InputError

OLD_GYM = "a level for the old `gym` plays from its own environment, through examples/play_old_gym.py"
_ADVICE = {
    r"No module named 'gym(_minigrid)?\b|the old Gym|must inherit from the gymnasium.Env.*gym\.": OLD_GYM,
    r"must inherit from the gymnasium.Env(?!.*gym\.)": "name what returns one environment",
    r"attempted relative import": "name it as package.module:NAME, from the folder that holds the package",
    r"required (positional|keyword-only) argument": "give a setting as --env-arg NAME=VALUE",
}
_LONGEST_CAUSE = 500
_LIBRARIES = (
    "<frozen",
    str(Path(__file__).parents[1]),
    str(Path(inspect.getfile(InputError)).parent),
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
)


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(f"{subject}: {_described(error)}") from error


def _described(error: BaseException) -> str:
    # Gymnasium raises a constructor's TypeError anew, with all the level's settings in the message.
    if isinstance(error, TypeError) and isinstance(error.__cause__, TypeError):
        error = error.__cause__
    cause = f"{type(error).__name__}: {str(error)[:_LONGEST_CAUSE]}".removesuffix(": ").removeprefix(
        "InputError: "
    )
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return (
        cause + place + "".join(f"; {advice}" for sign, advice in _ADVICE.items() if re.search(sign, cause))
    )
