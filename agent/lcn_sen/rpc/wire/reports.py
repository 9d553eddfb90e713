"""What an agent says of its episode."""

from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.interface.rows import Report, Status
from lcn_sen.rpc.wire.fields import Numbering, write_text

_STATUSES = Numbering(Status, pb.PlayResponse.Status, "STATUS")


def write_report(report: Report) -> pb.PlayResponse:
    status, reason, sentence, is_finished = report
    return pb.PlayResponse(
        status=_STATUSES.write(status), reason=write_text(reason), sentence=sentence, finished=is_finished
    )


def read_report(message: pb.PlayResponse) -> Report:
    """A server of release 1 gives no status."""
    status = _STATUSES.read_optional(message.status, "status")
    otherwise = Status.FINISHED if message.finished else Status.WORKING
    return Report(status or otherwise, message.reason, message.sentence, message.finished)
