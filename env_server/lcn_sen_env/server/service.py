"""The environment service. `environment.proto` is its contract."""

import asyncio
import io
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
from PIL import Image
from prometheus_client import Counter, Gauge
from pydantic import TypeAdapter

from lcn_sen.api.v1 import common_pb2
from lcn_sen.api.v1 import environment_pb2 as pb
from lcn_sen.errors import InputError, checking
from lcn_sen.limits import MAX_BATCH, MAX_SEED
from lcn_sen.records import Actions, Identifier
from lcn_sen.rpc.serving import Servicer
from lcn_sen.rpc.wire.fields import check_length
from lcn_sen.rpc.wire.records import write_task
from lcn_sen.rpc.wire.views import check_format, write_observation
from lcn_sen_env.environment import LocalEpisodes, replayed
from lcn_sen_env.levels.registry import Level, level_ids
from lcn_sen_env.server.catalog import Catalog, Offer, offer_of
from lcn_sen_env.server.isolation import MAX_PROCESSES
from lcn_sen_env.server.sessions import Session, Sessions, Terms
from lcn_sen_env.tasks.task_file import BUILT_IN, built_in_task

_SESSIONS = Gauge("lcn_sen_sessions", "Open sessions of the environment server.")
_STEPS = Counter("lcn_sen_env_steps", "Actions that the environment server was sent.")
_IDENTIFIER: TypeAdapter[str] = TypeAdapter(Identifier)
_ACTIONS: TypeAdapter[str] = TypeAdapter(Actions)


class EnvironmentServicer(Servicer):
    # A thread waits for each level that hangs, and the other callers still need theirs.
    threads = Servicer.threads + 2 * MAX_PROCESSES

    def __init__(self, max_sessions: int, idle_seconds: float, catalog: Catalog) -> None:
        self._catalog, self._stepping = catalog, ThreadPoolExecutor(self.threads, "step")
        self._sessions = Sessions(max_sessions, idle_seconds)
        _SESSIONS.set_function(self._sessions.__len__)
        # Compiles the simulator and loads the renderer, so that no call waits for that.
        trial = LocalEpisodes(built_in_task(next(iter(BUILT_IN))), 0, range(1, 2))
        write_observation(trial.step(np.zeros(1, np.int64), {0: 2}), common_pb2.VIEW_FORMAT_PIXELS)

    def tend(self) -> None:
        self._sessions.expire()

    def list_tasks(self, request: pb.ListTasksRequest) -> pb.ListTasksResponse:
        specs = (_spec(offer_of(built_in_task(name))) for name in BUILT_IN)
        return pb.ListTasksResponse(
            specs=specs, level_ids=sorted({*level_ids(), *self._catalog.playable_own_ids})
        )

    def get_task(self, request: pb.GetTaskRequest) -> pb.GetTaskResponse:
        return pb.GetTaskResponse(spec=_spec(self._catalog.offer(request.task)))

    def open(self, request: pb.OpenRequest) -> pb.OpenResponse:
        check_format("view_format", request.view_format)
        if request.rows > MAX_BATCH:
            raise InputError(f"rows: at most {MAX_BATCH:,}")
        with checking("session_id: "):
            session_id = _IDENTIFIER.validate_python(request.session_id or secrets.token_hex(16))
        offer, first = self._catalog.offer(request.task), request.first_episode or 1
        numbers = range(first, first + (request.rows or 1))
        seen = self._sessions.open(session_id, Terms(offer, request.seed, numbers, request.view_format))
        return pb.OpenResponse(
            session_id=session_id,
            observation=write_observation(seen, request.view_format, with_names=True),
            idle_seconds=self._sessions.idle_seconds,
        )

    async def step(self, request: pb.StepRequest) -> pb.StepResponse:
        check_length("actions", request.actions, MAX_BATCH)
        check_length("restarts", request.restarts, MAX_BATCH)
        session = self._sessions.use(request.session_id)
        # Handing a quick step to a thread would take longer than the step.
        if session.steps_quickly and not request.restarts:
            return _step(session, request)
        return await asyncio.get_running_loop().run_in_executor(self._stepping, _step, session, request)

    def render(self, request: pb.RenderRequest) -> pb.RenderResponse:
        picture = self._sessions.use(request.session_id).render(request.row, request.tile_size or 32)
        png = io.BytesIO()
        Image.fromarray(picture).save(png, "PNG")
        return pb.RenderResponse(png=png.getvalue())

    def close(self, request: pb.CloseRequest) -> pb.CloseResponse:
        self._sessions.close(request.session_id)
        return pb.CloseResponse()

    def replay(self, request: pb.ReplayRequest) -> pb.ReplayResponse:
        with checking("actions: "):
            actions = _ACTIONS.validate_python(request.actions)
        if request.episode > MAX_SEED:
            raise InputError(f"episode: must be at most {MAX_SEED}")
        number, offer = request.episode or 1, self._catalog.offer(request.task)
        with closing(offer.open(request.seed, range(number, number + 1))) as episode:
            return replayed(episode, actions)


def _step(session: Session, request: pb.StepRequest) -> pb.StepResponse:
    seen = session.step(request.sequence, request.actions[:], dict(request.restarts))
    _STEPS.inc(len(request.actions))
    written = write_observation(seen, session.terms.view_format, with_names=bool(request.restarts))
    return pb.StepResponse(observation=written)


def _spec(offer: Offer) -> pb.TaskSpec:
    task, (max_steps, rooms, width, height, *_) = offer.task, offer.measures
    is_built_in = task.name in BUILT_IN and task == built_in_task(task.name)
    return pb.TaskSpec(
        task=write_task(offer.reference),
        gymnasium_id=task.name if isinstance(task, Level) else BUILT_IN[task.name] if is_built_in else "",
        max_steps=max_steps,
        rooms=rooms,
        width=width,
        height=height,
    )
