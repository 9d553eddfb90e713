"""The playground's conversations: one episode each, played an instruction at a time.

A conversation is its list of turns. The services forget an episode that has been quiet for a while, or that
they lost in a restart, and it is then played again from the start.
"""

import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from lcn_sen.errors import AccessError, ConflictError, NotFoundError, ServiceError
from lcn_sen.records import TaskRef
from lcn_sen_services.dashboard.backends import Backends
from lcn_sen_services.turns import InstructedEpisode, Turn

MAX_CONVERSATIONS, MAX_TURNS, IDLE_SECONDS = 200, 100, 30 * 60
MAX_OPEN = 8
"""How many conversations keep their episode open. Each holds one of the orchestrator's streams."""
EPISODE = 1


class _Game(InstructedEpisode):
    """An episode on the environment server, with the orchestrator's agent in it, after `earlier` turns."""

    def __init__(self, backends: Backends, task: TaskRef, seed: int, earlier: Sequence[Turn] = ()) -> None:
        with ExitStack() as opened:
            episodes = backends.environment.open(task, seed, range(EPISODE, EPISODE + 1))
            opened.callback(episodes.close)
            super().__init__(episodes, opened.enter_context(backends.orchestrator.play()), seed)
            if any(self.play(turn.instruction).actions != turn.actions for turn in earlier):
                raise ConflictError(
                    "the episode no longer goes as it did, as with new weights or a level that does not "
                    "follow its seed; reset the world"
                )
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()


@dataclass
class Conversation:
    task: TaskRef
    seed: int
    id: str = field(default_factory=lambda: secrets.token_urlsafe(12))
    turns: tuple[Turn, ...] = ()
    commands: tuple[str, ...] = ()
    """The instructions that can come next."""
    mission: str = ""
    mission_refusal: str = ""
    used: float = field(default_factory=time.monotonic)
    _game: _Game | None = None
    _busy: threading.Lock = field(default_factory=threading.Lock)

    def look(self, backends: Backends) -> None:
        """Find the first commands, and check the mission. The world can be drawn though the agent is away."""
        with suppress(ServiceError, AccessError), closing(_Game(backends, self.task, self.seed)) as game:
            self.commands, self.mission = tuple(game.commands), game.mission
            self.mission_refusal = game.give_mission()

    def try_out(self, backends: Backends, instruction: str) -> Turn:
        """What would come of the instruction. It is played in an episode of its own."""
        _check_not_over(turns := self.turns)
        with closing(_Game(backends, self.task, self.seed, turns)) as game:
            return game.play(instruction)

    def say(self, backends: Backends, instruction: str) -> None:
        """If a service fails, the conversation stays as it was."""
        if not self._busy.acquire(blocking=False):
            raise ConflictError("the agent is still busy with the last instruction")
        try:
            _check_not_over(self.turns)
            turn = None
            if self._game:
                with suppress(ServiceError, NotFoundError, ConflictError):
                    turn = self._play(backends, instruction)
            self.turns += (turn or self._play(backends, instruction),)
        finally:
            self._busy.release()

    def rest(self) -> None:
        """Close its episode, unless that is in use."""
        if self._game and self._busy.acquire(blocking=False):
            game, self._game = self._game, None
            self._busy.release()
            if game:
                game.close()

    def _play(self, backends: Backends, instruction: str) -> Turn:
        game, self._game = self._game or _Game(backends, self.task, self.seed, self.turns), None
        with ExitStack() as on_failure:
            on_failure.callback(game.close)
            turn, self.commands = game.play(instruction), tuple(game.commands)
            if not turn.has_ended:
                on_failure.pop_all()
                self._game = game
        return turn


def _check_not_over(turns: Sequence[Turn]) -> None:
    if turns and turns[-1].has_ended:
        raise ConflictError("the episode is over; reset the world to go on")
    if len(turns) >= MAX_TURNS:
        raise ConflictError(f"a conversation has at most {MAX_TURNS} instructions; reset the world")


class Conversations:
    """When there are too many, the one that has gone unused for longest makes way."""

    def __init__(self) -> None:
        self._all, self._lock = OrderedDict[str, Conversation](), threading.Lock()

    def start(self, task: TaskRef, seed: int) -> Conversation:
        conversation = Conversation(task, seed)
        with self._lock:
            self._all[conversation.id] = conversation
        return self.use(conversation.id)

    def use(self, conversation_id: str) -> Conversation:
        with self._lock:
            found, now = self._all.get(conversation_id), time.monotonic()
            if found and now - found.used < IDLE_SECONDS:
                found.used = now
                self._all.move_to_end(conversation_id)
            latest_first = list(reversed(self._all.values()))
            for place, conversation in enumerate(latest_first):
                if place >= MAX_CONVERSATIONS or now - conversation.used >= IDLE_SECONDS:
                    del self._all[conversation.id]
            found = self._all.get(conversation_id)
            still_open = min(MAX_OPEN, len(self._all))
        for conversation in latest_first[still_open:]:
            conversation.rest()
        if found is None:
            raise NotFoundError("this conversation has expired, or never was; reset the world")
        return found
