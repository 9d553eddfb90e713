"""Imported by the fork server alone. It imports the operator's modules once, for all levels' processes."""

import json
import os
import sys
from contextlib import suppress

from lcn_sen.errors import InputError
from lcn_sen_env.levels.loading import import_levels
from lcn_sen_env.server.isolation import PRELOAD

os.dup2(2, 1)
sys.path[:], _modules = json.loads(os.environ[PRELOAD])
# A level's process will try again, and report the cause.
with suppress(InputError):
    import_levels(*_modules)
