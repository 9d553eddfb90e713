"""A grpcio server with nothing of ours in it. It answers an empty call, until its input closes."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

SERVICE, METHOD = "Bare", "Call"


def serve(address: str) -> None:
    server = grpc.server(ThreadPoolExecutor(8))
    empty: grpc.RpcMethodHandler[bytes, bytes] = grpc.unary_unary_rpc_method_handler(
        lambda request, context: b""
    )
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE, {METHOD: empty})])
    server.add_insecure_port(address)
    server.start()
    sys.stdin.read()


if __name__ == "__main__":
    serve(sys.argv[1])
