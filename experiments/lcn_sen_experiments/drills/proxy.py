"""A TCP proxy on loopback that balances connections as a Kubernetes Service does, and breaks them on request.

>>> with Proxy(server.port) as proxy, StoreClient(proxy.address) as store:
...     proxy.swallow()
"""

import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Self

from lcn_sen_experiments.processes import free_port

_HOST = "127.0.0.1"


@dataclass(eq=False)
class _Link:
    client: socket.socket
    server: socket.socket
    swallows: bool = False

    def cut(self) -> None:
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Each connection goes to one of the `ports` that accept it, at random. A caller may add to them."""

    def __init__(self, *ports: int) -> None:
        self.ports, self.port = list(ports), free_port()
        self.address = f"{_HOST}:{self.port}"
        self.swallowed = 0
        """How many pieces of replies were dropped."""
        self._links, self._rng = set[_Link](), Random(0)
        self._listener = socket.create_server((_HOST, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self) -> None:
        """End the open connections, whatever is on its way."""
        for link in self._links.copy():
            link.cut()

    def swallow(self) -> None:
        """Make the open connections drop all replies but still carry requests. New ones work normally."""
        for link in self._links.copy():
            link.swallows = True

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client:
            for port in self._rng.sample(self.ports, len(self.ports)):
                with suppress(OSError), socket.create_connection((_HOST, port)) as server:
                    self._carry(_Link(client, server))
                    return

    def _carry(self, link: _Link) -> None:
        self._links.add(link)
        replies = threading.Thread(target=self._pass_on, args=(link, link.server, link.client), daemon=True)
        replies.start()
        self._pass_on(link, link.client, link.server)
        replies.join()
        self._links.remove(link)

    def _pass_on(self, link: _Link, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                if link.swallows and source is link.server:
                    self.swallowed += 1
                else:
                    sink.sendall(data)
        link.cut()
