import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

import grpc
import numpy as np
import pytest
import torch

from lcn_sen import InputError, Lcn, ServiceError, Subgoal, Target, Verb
from lcn_sen.clients import CLIENTS, LcnClient
from lcn_sen.errors import ConflictError
from lcn_sen.limits import GROUND_AT_ONCE, MAX_BATCH, MAX_MESSAGE_BYTES, MAX_MISSION
from lcn_sen.observation import tiles
from lcn_sen.rpc.wire.subgoals import write_room
from lcn_sen.sen.config import SEN_RECIPES
from lcn_sen.sen.networks import build_network
from lcn_sen.skills import abilities_of
from lcn_sen.skills.abilities import ALL, PAPER, Abilities
from lcn_sen.training.weights import VERSION_LENGTH, arrays_of, read_weights, shipped, write_weights
from lcn_sen.vocabulary import EVERYTHING, PAPER_SUBGOALS, encode_subgoals
from lcn_sen_env import LocalEnvironment, load_task, reference
from lcn_sen_experiments.processes import ServiceProcess
from raw import call, channel_to, status_of
from waiting import eventually

ROOM = (Target.parse("red key"), Target.parse("red door"), Target.parse("blue door"))
VIEWS = LocalEnvironment().open(reference(load_task("three-room")), 0, range(1, 25)).observe().views
GOALS = encode_subgoals(PAPER_SUBGOALS)
DRAWS = np.full(24, 0.5)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("weights")


@pytest.fixture(scope="module")
def servers(folder):
    with ExitStack() as running:
        started = {
            name: running.enter_context(
                ServiceProcess(name, folder, weights=folder, batch_delay_ms=20, device="cpu")
            )
            for name in ("lcn", "sen")
        }
        yield {name: server.ready() for name, server in started.items()}


def ask(client):
    """Return the version that answered."""
    if client.service.name == "lcn":
        assert client.ground(["open a door"], [ROOM])[0].probabilities
    else:
        client.act(VIEWS[:1], GOALS[:1])
    return client.model_version


def publish(folder, name, seed):
    card, tensors = read_weights(shipped("default", name), name)
    write_weights(folder / f"{name}.safetensors", card.model_copy(update={"seed": seed}), tensors)
    return read_weights(folder / f"{name}.safetensors", name)[0].version


def numbers_in(states):
    return np.array([np.frombuffer(state[:-VERSION_LENGTH], np.int16) for state in states]) / 2**15


def test_concurrent_requests_are_merged_and_a_bad_one_spoils_no_other(servers, sen):
    def act(row):
        rows, views = slice(row, row + 1), tiles.to_pixels(VIEWS) if row % 2 else VIEWS
        if row % 5 == 0:
            with pytest.raises(InputError, match="draws"):
                client.act(views[rows], GOALS[rows], draws=np.array([np.nan]))
        return client.act(views[rows], GOALS[rows], draws=DRAWS[rows])

    server = servers["sen"]
    with server.client() as client, ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(act, list(range(24)) * 4))
    actions, states = sen.act(VIEWS, GOALS, [b""] * 24, DRAWS)
    assert [action for (action,), _ in answers] == actions.tolist() * 4
    assert numbers_in([state for _, (state,) in answers]) == pytest.approx(numbers_in(states * 4), abs=1e-4)
    assert server.metric("lcn_sen_batch_requests_sum") > server.metric("lcn_sen_batch_requests_count")


def test_merged_sentences_get_their_own_answers(servers):
    def ground(subgoal):
        return client.ground([str(subgoal), "dance"], [(subgoal.target,), ROOM])

    server = servers["lcn"]
    with server.client() as client, ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(ground, PAPER_SUBGOALS * 4))
    assert [list(first.probabilities) for first, _ in answers] == [[each] for each in PAPER_SUBGOALS * 4]
    assert server.metric("lcn_sen_batch_requests_sum") > server.metric("lcn_sen_batch_requests_count")


VAGUE = ["put something next to something" + "!" * (row % 32) + "." * (row // 32) for row in range(MAX_BATCH)]


def test_a_reply_beyond_the_message_limit_is_refused_and_was_made_in_turns(servers):
    server, room = servers["lcn"], write_room(EVERYTHING)
    instructions = [{"sentence": sentence, "room": room} for sentence in VAGUE]
    before = [server.metric(f"lcn_sen_batch_rows_{total}") for total in ("sum", "count")]
    with channel_to(server.address) as channel:
        code, message = status_of(channel, "lcn", "Ground", instructions=instructions)
    assert (code.name, message.partition(":")[0]) == ("INVALID_ARGUMENT", "instructions")
    rows, passes = (
        np.array([server.metric(f"lcn_sen_batch_rows_{total}") for total in ("sum", "count")]) - before
    )
    assert rows == passes * GROUND_AT_ONCE < MAX_BATCH


def test_the_client_gets_such_answers_in_parts(servers, lcn):
    sentences, rooms = [*VAGUE[:800], "open a door"], [EVERYTHING] * 801
    with servers["lcn"].client() as client:
        assert client.ground(sentences, rooms) == lcn.ground(sentences, rooms)


MISSION = "pick up the red key, then open the red door"
LONGEST = MISSION.ljust(MAX_MISSION)


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_served_readings_are_those_in_process_however_many_and_long(servers, recipe):
    pairs = [f"{first}, then {second}" for first in PAPER_SUBGOALS for second in PAPER_SUBGOALS]
    missions = [*pairs, *(f"{each}." for each in pairs), LONGEST, "", "a" * (MAX_MESSAGE_BYTES + 1), MISSION]
    assert len(missions) > MAX_BATCH
    local = Lcn.pretrained(recipe)
    with servers["lcn"].client(recipe=recipe, timeout=60) as client:
        assert (client.read(missions), client.model_version) == (local.read(missions), local.version)


def test_missions_that_come_together_get_their_own_readings(servers, lcn):
    missions = list(map(str, PAPER_SUBGOALS * 4))
    with servers["lcn"].client() as client, ThreadPoolExecutor(24) as pool:
        asked = [
            (pool.submit(client.read, [each]), pool.submit(client.ground, [each], [EVERYTHING]))
            for each in missions
        ]
    assert [reading.result() for reading, _ in asked] == [lcn.read([each]) for each in missions]
    assert [list(each.result()[0].probabilities) for _, each in asked] == [
        [subgoal] for subgoal in PAPER_SUBGOALS * 4
    ]


def test_a_large_request_is_read_in_turns(servers):
    server, missions = servers["lcn"], [LONGEST, LONGEST, LONGEST * 2, *[MISSION] * 200]
    before = server.metric("lcn_sen_batch_rows_count")
    with channel_to(server.address) as channel:
        readings = call(channel, "lcn", "Read", missions=missions).readings
    sentences = ["pick up the red key", "open the red door"]
    assert [each.sentences for each in readings] == [sentences, sentences, [], *[sentences] * 200]
    assert server.metric("lcn_sen_batch_rows_count") == before + 5


def test_another_service_at_the_address_is_a_service_error():
    other = grpc.server(ThreadPoolExecutor(1))
    address = f"127.0.0.1:{other.add_insecure_port('127.0.0.1:0')}"
    other.start()
    with LcnClient(address) as client, pytest.raises(ServiceError, match="another service"):
        client.pinned().read([MISSION])
    other.stop(None)


def test_all_the_parts_of_a_reading_come_from_the_same_weights(servers, folder, monkeypatch):
    def parts_with_new_weights_between(missions):
        yield missions[:1]
        new = publish(folder, "lcn", seed=4)
        eventually(lambda: ask(other) == new)
        yield missions[1:]

    monkeypatch.setattr("lcn_sen.clients.policies.parts_of", parts_with_new_weights_between)
    with servers["lcn"].client() as client, servers["lcn"].client() as other:
        old = ask(client)
        client.read([MISSION, LONGEST])
        assert client.model_version == old != other.model_version


def test_a_long_unknown_word_is_compared_with_no_other(lcn, monkeypatch):
    monkeypatch.setattr(import_module("nltk.metrics"), "edit_distance", None)
    for word in ("z" * 400, "\u3316" * 400):
        assert lcn.ground([word], [ROOM])[0].refusal
        assert "I do not know the word" in Lcn.pretrained("paper").ground([word], [ROOM])[0].refusal


@pytest.mark.parametrize("name", ["lcn", "sen"])
def test_new_weights_load_without_dropping_a_request_and_a_bad_file_changes_nothing(servers, folder, name):
    def keep_asking():
        with servers[name].client(patience=0) as own:
            while not done.is_set():
                versions.append(ask(own))

    done, versions = threading.Event(), []
    with servers[name].client(patience=0) as client, ThreadPoolExecutor(1) as pool:
        episode = client.pinned()
        old, asking = ask(episode), pool.submit(keep_asking)
        try:
            eventually(lambda: versions)
            new = publish(folder, name, seed=1)
            eventually(lambda: new in versions or asking.done())
            (folder / f"{name}.safetensors").write_bytes(b"half a file")
            assert "not a safetensors file" in eventually(lambda: client.models().load_error)
        finally:
            done.set()
        asking.result()
        assert list(dict.fromkeys(versions)) == [old, new]
        assert (ask(episode), ask(client), client.is_ready()) == (old, new, True)
        newest = publish(folder, name, seed=2)
        eventually(lambda: ask(client) == newest)
        assert client.models().load_error == ""


def test_a_pinned_client_asks_once_what_its_weights_know_and_keeps_to_them(servers, folder):
    def asked():
        return servers["sen"].metric("lcn_sen_calls_total", code="OK")

    few = Abilities(ALL.verbs[:3], ALL.kinds, ())
    card = read_weights(shipped("default", "sen"), "sen")[0].declaring(few)
    with servers["sen"].client() as client:
        assert client.pinned("paper").abilities == PAPER
        with pytest.raises(InputError, match="recipe: "):
            abilities_of(client.pinned("other"))
        episode, old = client.pinned(), ask(client)
        assert episode.abilities == ALL
        before = asked()
        assert [episode.abilities for _ in range(20)] == [ALL] * 20
        assert asked() < before + 20
        tensors = build_network(SEN_RECIPES["default"], few, to_restore=True).state_dict()
        write_weights(folder / "sen.safetensors", card, arrays_of(tensors))
        eventually(lambda: client.abilities == few)
        assert (episode.abilities, ask(episode), client.pinned().abilities) == (ALL, old, few)
        with pytest.raises(InputError, match="do not know 'close'; their verbs are pick up, open, go to"):
            client.act(VIEWS[:1], [Subgoal(Verb.CLOSE, ROOM[1])])


def test_a_state_keeps_to_the_weights_that_made_it(servers, folder, stack):
    with servers["sen"].client() as client:
        _, states = client.act(VIEWS, GOALS)
        old, new = client.model_version, publish(folder, "sen", seed=3)
        eventually(lambda: ask(client) == new)
        client.act(VIEWS, GOALS, states)
        assert client.model_version == old
        _, states = client.act(VIEWS, GOALS)
    with stack["sen"].client() as elsewhere, pytest.raises(ConflictError, match=f"states: .*{new}"):
        elsewhere.act(VIEWS, GOALS, states)


@pytest.mark.parametrize("name", ["lcn", "sen"])
def test_calls_spread_over_replicas_and_outlast_one(servers, stack, name):
    def calls():
        return np.array([each.metric("lcn_sen_calls_total", code="OK") for each in replicas])

    replicas = servers[name], stack[name]
    target = "ipv4:" + ",".join(each.address for each in replicas)
    with CLIENTS[name](target, recipe="paper", patience=60) as client:
        before = calls()
        eventually(lambda: ask(client) and all(calls() > before))
        before, versions = calls(), set()
        # SEN's calls keep to one replica for as long as a stream lives.
        eventually(lambda: [versions.add(ask(client)) for _ in range(5)] and all(calls() >= before + 10))
        servers[name].kill()
        assert {ask(client) for _ in range(10)} == versions


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_asking_for_an_absent_gpu_is_an_error(tmp_path):
    with ServiceProcess("sen", tmp_path, device="cuda") as server:
        assert server.child.wait() == 2
    assert "torch finds no GPU" in server.log.read_text()
    assert "Traceback" not in server.log.read_text()


@pytest.mark.gpu
def test_the_servers_agree_on_the_gpu_with_the_cpu(tmp_path, lcn, sen):
    with ServiceProcess("sen", tmp_path, device="cuda") as server, server.ready().client() as client:
        assert client.models().device == "cuda"
        for views in (VIEWS, tiles.to_pixels(VIEWS)):
            there, here = (numbers_in(each.act(views, GOALS, [b""] * 24, DRAWS)[1]) for each in (client, sen))
            assert there == pytest.approx(here, abs=1e-4)
    with ServiceProcess("lcn", tmp_path, device="cuda") as server, server.ready().client() as client:
        there, here = (each.ground(["open a door"], [ROOM])[0].probabilities for each in (client, lcn))
        assert (client.models().device, there) == ("cuda", pytest.approx(here, abs=1e-4))
