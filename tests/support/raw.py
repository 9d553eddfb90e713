"""Calls as a stranger makes them, from the contracts alone."""

import grpc
from google.protobuf import descriptor_pool, message_factory

import lcn_sen.clients  # noqa: F401  (loads the contracts)
from lcn_sen.rpc.addresses import SERVICES


def methods_of(name):
    return descriptor_pool.Default().FindServiceByName(SERVICES[name].contract).methods_by_name


def channel_to(address):
    return grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


def call(channel, name, method, request=None, /, *, metadata=(), **fields):
    """`request` is a message or bytes, and else is made of `fields`. A stream comes back as an iterator."""
    described = methods_of(name)[method]
    if request is None:
        request = message_factory.GetMessageClass(described.input_type)(**fields)
    data = request if isinstance(request, bytes) else request.SerializeToString()
    sends, gets = (
        "stream" if is_stream else "unary"
        for is_stream in (described.client_streaming, described.server_streaming)
    )
    stub = getattr(channel, f"{sends}_{gets}")(
        f"/{SERVICES[name].contract}/{method}",
        response_deserializer=message_factory.GetMessageClass(described.output_type).FromString,
    )
    return stub(iter([data]) if described.client_streaming else data, timeout=120, metadata=metadata)


def status_of(*arguments, **fields):
    """The code and message of `call`, or of a stream's first answer."""
    try:
        answer = call(*arguments, **fields)
        if isinstance(answer, grpc.Call):
            next(answer)
            answer.cancel()
    except grpc.RpcError as error:
        return error.code(), error.details()
    return grpc.StatusCode.OK, ""
