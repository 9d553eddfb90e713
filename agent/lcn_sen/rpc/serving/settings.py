"""Where a server listens, and whom it admits."""

import errno
import hmac
import ipaddress
import os
import socket
import ssl
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from lcn_sen.errors import InputError
from lcn_sen.rpc.credentials import checked_token, read_pem


class Rights(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Settings:
    port: int
    host: str = "127.0.0.1"
    metrics_port: int = 0
    """0 turns the metrics off."""
    token: str = field(default="", repr=False)
    read_token: str = field(default="", repr=False)
    allow_anonymous: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_calls: int = 256
    max_streams: int = 128
    silence_seconds: float = 60
    """How long a stream may wait for a request, or for its client to read an answer."""
    supervised: bool = False
    """Whether to stop when standard input closes, as it does if `lcn-sen up` dies."""

    def __post_init__(self) -> None:
        for name in ("token", "read_token"):
            object.__setattr__(self, name, checked_token(getattr(self, name)))
        if self.read_token and self.token in ("", self.read_token):
            raise InputError("a read-only token needs a different full token beside it (LCN_SEN_TOKEN)")
        if not (
            self.token or self.allow_anonymous or all(address.is_loopback for address in self._addresses())
        ):
            raise InputError(
                f"refusing to listen on {self.host} without a token: set LCN_SEN_TOKEN, "
                "or pass --allow-anonymous if something else keeps strangers out"
            )
        if self.tls_cert or self.tls_key:
            self._check_certificate()

    @property
    def address(self) -> str:
        return join_address(self.host, self.port)

    def rights_of(self, token: str) -> Rights:
        given = token.encode(errors="replace")
        if not self.token or hmac.compare_digest(given, self.token.encode()):
            return Rights.WRITE
        is_reader = self.read_token and hmac.compare_digest(given, self.read_token.encode())
        return Rights.READ if is_reader else Rights.NONE

    def _addresses(self) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
        try:
            return [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(self.host, None)]
        except (OSError, UnicodeError):
            raise InputError(f"--host: {self.host!r} is not an address or a known name") from None

    def _check_certificate(self) -> None:
        if not (self.tls_cert and self.tls_key):
            raise InputError("TLS needs both --tls-cert and --tls-key")
        read_pem(self.tls_cert)
        read_pem(self.tls_key)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
        except ssl.SSLError:
            raise InputError(f"{self.tls_key} is not the unencrypted key of {self.tls_cert}") from None


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def check_port_is_free(host: str, port: int, purpose: str) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OverflowError:
        raise InputError(f"{purpose} cannot use port {port}: ports end at 65535") from None
    except OSError as error:
        cause = "the port is taken" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise InputError(f"{purpose} cannot listen on {join_address(host, port)}: {cause}") from None
