"""A connection for each session of the environment service, which keeps the session to one replica.

That holds both for an address that stands for several replicas, and behind a balancer of TCP connections.
"""

import threading
import time
from collections.abc import Callable
from weakref import WeakSet

from lcn_sen.api.v1 import environment_pb2_grpc
from lcn_sen.clients.channel import Channel
from lcn_sen.clients.streams import Streams

REUSE_SECONDS = 10.0
"""A connection takes new sessions for this long, so that the load moves over the replicas."""
_ANY_ONE_REPLICA = {"pick_first": {"shuffleAddressList": True}}


class SessionConnection:
    def __init__(self, channel: Channel) -> None:
        self.channel, self.made = channel, time.monotonic()
        self.stub = environment_pb2_grpc.EnvironmentServiceStub(channel)  # type: ignore[arg-type]
        self.step = Streams(self.stub.Step, self.stub.StepStream)


class SessionConnections:
    """`connect` takes a balancing policy of gRPC's. A connection that is not given back ends once unused."""

    def __init__(self, connect: Callable[[object], Channel]) -> None:
        self._connect = connect
        self._lock, self._is_closed = threading.Lock(), False
        self._idle, self._channels = list[SessionConnection](), WeakSet[Channel]()

    def take(self) -> SessionConnection:
        with self._lock:
            self._idle = [
                connection for connection in self._idle if time.monotonic() - connection.made < REUSE_SECONDS
            ]
            if self._idle:
                return self._idle.pop()
            self._channels.add(channel := self._connect(_ANY_ONE_REPLICA))
            if self._is_closed:
                channel.close()
            return SessionConnection(channel)

    def give_back(self, connection: SessionConnection) -> None:
        with self._lock:
            self._idle.append(connection)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for channel in self._channels:
                channel.close()
