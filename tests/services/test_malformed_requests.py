"""Every method gets a sound request with some of its fields spoiled."""

import copy
import re
from contextlib import ExitStack
from functools import cache

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode
from hypothesis import given, settings
from hypothesis import strategies as st

from lcn_sen.rpc.addresses import SERVICES
from lcn_sen.rpc.wire.records import write_run, write_time, write_trajectory
from lcn_sen.sen import odometry
from lcn_sen.training.weights import VERSION_LENGTH
from lcn_sen_experiments.processes import ServiceProcess
from raw import call, channel_to, methods_of, status_of
from samples import NOW, a_run, an_episode

KEY, TASK = {"kind": 1, "color": 1}, {"name": "three-room"}
SUBGOAL = {"verb": 1, "target": KEY}
RUN, EPISODE = write_run(a_run()), write_trajectory(an_episode(a_run(), 1))
VIEWS = {"format": 3, "data": bytes(48) + b"\1"}
SOUND = {
    "Ground": {"instructions": [{"sentence": "take the key", "room": {"objects": [KEY]}}]},
    "Read": {"missions": ["take the key, then open the door"]},
    "Describe": {"subgoals": [SUBGOAL]},
    "Act": {"views": VIEWS, "subgoals": [SUBGOAL], "states": [b""], "draws": [0.5]},
    "GetTask": {"task": TASK},
    "Open": {"task": TASK, "session_id": "opened"},
    "Step": {"session_id": "held", "sequence": 1, "actions": [0]},
    "Render": {"session_id": "held", "tile_size": 8},
    "Replay": {"task": TASK, "actions": "012"},
    "StartRun": {"task": TASK, "episodes": 1},
    "FollowInstruction": {"task": TASK, "instruction": "dance"},
    "Play": {"image": bytes([1, 0, 0] * 49), "mission": "go to a key"},
    "Commit": {"run": RUN, "trajectories": [EPISODE]},
    "Import": {"records": [{"run": RUN}, {"trajectory": EPISODE}], "last": True},
    "EnqueueRun": {"run": write_run(a_run("queued"))},
    "GetBestTrajectory": {"name": "maze"},
    "ListTrajectories": {"words": "red", "since": write_time(NOW)},
    "DeleteOld": {"before": write_time(NOW)},
    "ClaimRun": {"lease": "mine", "seconds": 1},
    "RenewLease": {"run_id": "queued", "lease": "mine", "seconds": 1},
}
"""The other methods are sound with no fields."""

TEXTS = ["", " ", "\0", "é\U0010ffff", "../../x", "os:Env-v0", "[" * 20_000, '{"a": 1e999}', "1" * 70_000]
BAD = {
    Field.TYPE_STRING: TEXTS,
    Field.TYPE_BYTES: [b"", b"\xff", b"\xff" * 49, b"\xff" * 147, bytes(49 * 1025)],
    Field.TYPE_ENUM: [0, -1, 2, 5, 99],
    Field.TYPE_BOOL: [True, False],
    Field.TYPE_DOUBLE: [-1.0, 1e-320, 1.0, 1e300, float("inf"), float("nan")],
    Field.TYPE_UINT32: [0, 7, 1025, 2**32 - 1],
    Field.TYPE_UINT64: [0, 2**63 - 1, 2**63, 2**64 - 1],
    Field.TYPE_INT32: [-(2**31), 2**31 - 1],
    Field.TYPE_INT64: [-(2**63), -1, 2**37, 2**63 - 1],
}
BAD_MAPS = {
    (Field.TYPE_UINT32, Field.TYPE_UINT64): [{0: 0}, {0: 2**64 - 1}, {2**32 - 1: 1}],
    (Field.TYPE_UINT32, Field.TYPE_STRING): [
        {0: "coin"},
        {2**32 - 1: "coin"},
        *({11: text} for text in TEXTS),
    ],
    (Field.TYPE_STRING, Field.TYPE_STRING): [{text: "1"} for text in TEXTS]
    + [{"size": text} for text in TEXTS],
}
REFUSALS = {StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND, StatusCode.FAILED_PRECONDITION}
METHODS = [
    (name, method) for name in SERVICES for method, each in methods_of(name).items() if each.input_type.fields
]


def spoilings(described, path=()):
    """Each way to spoil a message: a path of fields, and a value or a number of copies."""
    for field in described.fields:
        place = (*path, field)
        if field.message_type and field.message_type.GetOptions().map_entry:
            types = tuple(part.type for part in field.message_type.fields)
            yield from ((place, value) for value in BAD_MAPS[types])
            continue
        if field.is_repeated:
            yield from ((place, range(copies)) for copies in (0, 2, 1025))
        if field.message_type:
            yield place, None
            yield from spoilings(field.message_type, place)
        else:
            yield from ((place, value) for value in BAD[field.type])


def spoil(message, path, value):
    for field in path[:-1]:
        message = getattr(message, field.name)
        if field.is_repeated:
            message = message[-1] if message else message.add()
    name = path[-1].name
    if value is None:
        message.ClearField(name)
    elif isinstance(value, dict):
        getattr(message, name).update(value)
    elif path[-1].is_repeated:
        values = (
            copy.deepcopy(getattr(message, name)[:1]) * len(value) if isinstance(value, range) else [value]
        )
        message.ClearField(name)
        getattr(message, name).extend(values)
    else:
        setattr(message, name, value)


@pytest.fixture(scope="module")
def channels(stack, tmp_path_factory):
    """Writes go to a store of their own, whose runs nobody plays."""
    folder = tmp_path_factory.mktemp("malformed")
    with ExitStack() as held:
        store = held.enter_context(ServiceProcess("store", folder, store="sqlite:///:memory:"))
        services = stack.services | {"store": store}
        peers = {f"{name}_address": each.address for name, each in services.items()}
        services["orchestrator"] = held.enter_context(
            ServiceProcess("orchestrator", folder, workers=0, **peers)
        )
        opened = {
            name: held.enter_context(channel_to(each.ready().address)) for name, each in services.items()
        }
        call(opened["environment"], "environment", "Open", task=TASK, session_id="held")
        yield opened


def answer(channels, name, method, spoiled):
    request = GetMessageClass(methods_of(name)[method].input_type)(**SOUND.get(method, {}))
    for path, value in spoiled:
        spoil(request, path, value)
    status = status_of(channels[name], name, method, request)
    if method == "Open":
        call(channels[name], name, "Close", session_id=request.session_id)
    return status


@cache
def spoilings_of(name, method):
    return list(spoilings(methods_of(name)[method].input_type))


def names_a_field(name, method, message):
    described = methods_of(name)[method].input_type
    fields = {field.name for path, _ in spoilings_of(name, method) for field in path}
    fields |= {each.name for each in described.oneofs} | {"record"}
    own = re.sub(r"^\w+ service at \S+ ", "", message)
    return bool(fields & set(re.findall(r"\w+", own.partition(": ")[0]))) and ": " in own


@pytest.mark.parametrize(("name", "method"), METHODS)
def test_each_bad_value_is_taken_or_refused_by_name(channels, name, method):
    if method in SOUND and method not in ("RenewLease", "GetBestTrajectory"):
        assert answer(channels, name, method, []) == (StatusCode.OK, "")
    wrong = []
    for path, value in spoilings_of(name, method):
        code, message = answer(channels, name, method, [(path, value)])
        if code is not StatusCode.OK and not (code in REFUSALS and names_a_field(name, method, message)):
            wrong.append(
                f"{'.'.join(each.name for each in path)} = {value!r:.30}: {code.name} {message:.150}"
            )
    assert not wrong, "\n".join(wrong)


@settings(max_examples=300)
@given(data=st.data())
def test_no_mix_of_bad_values_is_a_fault(channels, data):
    name, method = data.draw(st.sampled_from(METHODS))
    ways = st.sampled_from(spoilings_of(name, method))
    code, message = answer(channels, name, method, data.draw(st.lists(ways, min_size=2, max_size=4)))
    # Many copies of a long text can pass the limit on a message's size.
    assert code in {StatusCode.OK, *REFUSALS} or "message larger than max" in message, message


@given(
    place=st.integers(4, 200), number=st.sampled_from([b"\0\0\xc0\x7f", b"\0\0\x80\xff", b"\xff\xff\x7f\x7f"])
)
def test_a_state_with_nan_or_a_huge_number_is_refused(channels, place, number):
    """Only the paper's network has a state of floats."""
    request = SOUND["Act"] | {"recipe": "paper"}
    (state,) = call(channels["sen"], "sen", "Act", **request).states
    spoiled = state[: 4 * place] + number + state[4 * place + 4 :]
    code, message = status_of(channels["sen"], "sen", "Act", **request | {"states": [spoiled]})
    assert (code, message[:8]) == (StatusCode.INVALID_ARGUMENT, "states: ")


@pytest.mark.parametrize("number", [-(2**15), -1, 2**15 - 1])
def test_a_compact_state_is_refused_if_its_odometer_is_spoiled_and_otherwise_gives_a_policy(channels, number):
    (state,) = call(channels["sen"], "sen", "Act", **SOUND["Act"]).states
    count = (len(state) - VERSION_LENGTH) // 2

    def with_first(numbers):
        spoiled = number.to_bytes(2, "little", signed=True) * numbers + state[2 * numbers :]
        return SOUND["Act"] | {"states": [spoiled]}

    answer = call(channels["sen"], "sen", "Act", **with_first(count - odometry.FIELDS))
    assert sum(answer.probabilities) == pytest.approx(1)
    code, message = status_of(channels["sen"], "sen", "Act", **with_first(count))
    assert (code, message[:8]) == (StatusCode.INVALID_ARGUMENT, "states: ")


@pytest.mark.parametrize(
    ("name", "method", "change", "field"),
    [
        ("lcn", "Ground", {"instructions": [{}] * 1025}, "instructions"),
        ("lcn", "Ground", {"instructions": [{}, {"sentence": "a" * 401}]}, "instructions[1].sentence"),
        (
            "lcn",
            "Ground",
            {"instructions": [{"room": {"objects": [KEY] * 101}}]},
            "instructions[0].room.objects",
        ),
        (
            "lcn",
            "Describe",
            {"subgoals": [{"verb": 1, "target": {"kind": 1, "color": 9}}]},
            "subgoals[0].target.color",
        ),
        ("lcn", "Read", {"missions": [""] * 1025}, "missions"),
        ("sen", "Act", {"subgoals": [SUBGOAL] * 1025}, "subgoals"),
        ("sen", "Act", {"views": {"format": 2, "data": bytes(100)}}, "views.data"),
        ("environment", "Open", {"rows": 1025}, "rows"),
        ("environment", "Replay", {"actions": "0" * 10_001}, "actions"),
        ("environment", "GetTask", {"task": {"toml": "#" * 65_537}}, "task.toml"),
        ("store", "Commit", {"trajectories": [EPISODE] * 1025}, "trajectories"),
        ("store", "ListTrajectories", {"limit": 1001}, "limit"),
        ("store", "Delete", {"ids": ["a"] * 1001}, "ids"),
        ("orchestrator", "StartRun", {"episodes": 10_000_001}, "episodes"),
        ("orchestrator", "ListRuns", {"query": {"state": 9}}, "query.state"),
        ("orchestrator", "FollowInstruction", {"instruction": "a" * 401}, "instruction"),
        ("orchestrator", "Play", {"image": bytes(148)}, "image"),
        ("orchestrator", "Play", {"mission": " " * 10_001}, "mission"),
        ("orchestrator", "Play", {"seed": 2**63}, "seed"),
    ],
)
def test_input_just_past_a_limit_is_refused(channels, name, method, change, field):
    code, message = status_of(channels[name], name, method, **SOUND.get(method, {}) | change)
    assert (code, message.partition(": ")[0]) == (StatusCode.INVALID_ARGUMENT, field)
