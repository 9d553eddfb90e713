"""What an agent says of its episode."""

from lcn_sen.api.v1 import orchestrator_pb2 as pb
from lcn_sen.interface.rows import Report, Status
from lcn_sen.rpc.wire.fields import Numbering, write_text

STATUSES = Numbering(Status, pb.PlayResponse.Status, "STATUS")


def write_report(report: Report) -> pb.PlayResponse:
    status, reason, sentence, is_finished = report
    return pb.PlayResponse(
        status=STATUSES.write(status), reason=write_text(reason), sentence=sentence, finished=is_finished
    )


def read_report(message: pb.PlayResponse) -> Report:
    return Report(STATUSES.read(message.status, "status"), message.reason, message.sentence, message.finished)
