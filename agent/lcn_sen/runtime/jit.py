"""Numba's compiler with this project's settings.

Numba's cache notices a change to a function's own file only: after editing a function that another
file calls, run `make clean`.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def uncounted_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile without reference counting, for a kernel that makes and returns no array or list.

    Where small kernels pass rows to one another, that counting takes half of the time.
    """
    return kernel(function, _nrt=False)


def kernel(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    compiled = numba.njit(nogil=True, error_model="numpy", fastmath={"contract"}, **options)(function)
    # Raised where neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Callable[P, R], compiled)
