"""The JSON API's conversations. Nothing is stored, so the read-only token will do."""

from itertools import accumulate, groupby
from typing import Annotated, Literal, TypeAlias

from fastapi import APIRouter, Depends, Path, Request
from pydantic import Field

from lcn_sen.limits import MAX_MISSION
from lcn_sen_services.dashboard import conversations, requests, responses
from lcn_sen_services.dashboard.backends import Backends, GivenBackends
from lcn_sen_services.turns import Turn as PlayedTurn
from lcn_sen_services.turns import task_with_missions

router = APIRouter()


class NewConversation(requests.World):
    pass


class NewTurn(requests.RequestModel, strict=True):
    instruction: str = Field(max_length=MAX_MISSION)
    """Anything that a mission may say. "It" may be a thing of an earlier one."""


class Turn(responses.ResponseModel):
    instruction: str
    reading: list[str]
    """How LCN read it. Empty if it was refused."""
    status: Literal["finished", "failed", "refused", "working"]
    """It is "working" if 1,000 steps were not enough."""
    reason: str
    first_step: int
    """How many actions came before it."""
    steps: int


class Subgoal(responses.ResponseModel):
    sentence: str
    first_step: int


class Conversation(responses.ResponseModel):
    id: str
    task: str
    is_level: bool
    """Whether it is played as a level is, which the `paper` recipe cannot do."""
    seed: int
    mission: str
    """The level's or the task file's. Empty if it has none, or if the agent was away at the start."""
    mission_refusal: str
    """Why the agent refuses that mission, if it does."""
    turns: list[Turn]
    subgoals: list[Subgoal]
    """What SEN was given, in order."""
    description: str
    """What the agent holds, sees and remembers. Empty before the first instruction."""
    commands: list[str]
    """Instructions that can be carried out now, as far as the agent can tell. A trial shows for sure."""
    has_ended: bool
    """Whether the level has ended the episode."""
    actions: str
    """As in a trajectory."""
    replay: responses.Replay


async def _conversations(request: Request) -> conversations.Conversations:
    held: conversations.Conversations = request.app.state.conversations
    return held


_Conversations: TypeAlias = Annotated[conversations.Conversations, Depends(_conversations)]
_Id: TypeAlias = Annotated[str, Path(max_length=100)]


@router.post("/conversations", status_code=201)
def start_conversation(world: NewConversation, backends: GivenBackends, held: _Conversations) -> Conversation:
    """Draw a level, in which the agent waits for instructions."""
    conversation = held.start(task_with_missions(backends.environment, world.source()), world.seed)
    conversation.look(backends)
    return _answer(backends, conversation)


@router.get("/conversations/{conversation_id}")
def get_conversation(conversation_id: _Id, backends: GivenBackends, held: _Conversations) -> Conversation:
    """A conversation as it stands. It expires after 30 minutes without use."""
    return _answer(backends, held.use(conversation_id))


@router.post("/conversations/{conversation_id}/instructions")
def instruct(
    conversation_id: _Id, turn: NewTurn, backends: GivenBackends, held: _Conversations
) -> Conversation:
    """Play until the agent has finished or failed. A refusal is no error."""
    conversation = held.use(conversation_id)
    conversation.say(backends, turn.instruction)
    return _answer(backends, conversation)


@router.post("/conversations/{conversation_id}/trials")
def try_instruction(
    conversation_id: _Id, turn: NewTurn, backends: GivenBackends, held: _Conversations
) -> Turn:
    """What would come of an instruction. The conversation stays as it is."""
    conversation = held.use(conversation_id)
    first_step = sum(len(earlier.actions) for earlier in conversation.turns)
    return _turn(conversation.try_out(backends, turn.instruction), first_step)


def _turn(played: PlayedTurn, first_step: int) -> Turn:
    return Turn.model_validate(played._asdict() | {"first_step": first_step, "steps": len(played.actions)})


def _answer(backends: Backends, conversation: conversations.Conversation) -> Conversation:
    task, seed, played = conversation.task, conversation.seed, conversation.turns
    turns, subgoals = [], []
    for turn, step in zip(
        played, accumulate((len(earlier.actions) for earlier in played), initial=0), strict=False
    ):
        turns.append(_turn(turn, step))
        for sentence, steps in groupby(enumerate(turn.sentences, step), key=lambda pair: pair[1]):
            subgoals += [Subgoal(sentence=sentence, first_step=next(steps)[0])] if sentence else []
    actions = "".join(str(action) for turn in played for action in turn.actions)
    return Conversation(
        id=conversation.id,
        task=task.name,
        is_level=task.is_level,
        seed=seed,
        mission=conversation.mission,
        mission_refusal=conversation.mission_refusal,
        turns=turns,
        subgoals=subgoals,
        description=played[-1].description if played else "",
        commands=list(conversation.commands),
        has_ended=bool(played) and played[-1].has_ended,
        actions=actions,
        replay=responses.Replay.of(backends.environment.review(task, seed, conversations.EPISODE, actions)),
    )
