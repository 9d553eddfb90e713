"""Reports what a level's code raises as the user's mistake, with the line that raised it."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lcn_sen.errors import InputError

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
    cause = f"{type(error).__name__}: {str(error)[:_LONGEST_CAUSE]}".removesuffix(": ")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
    return f"{cause} ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else cause
