"""Logs, as one JSON object per line on stderr, and the metrics that all servers have."""

import logging
import sys

import structlog
from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics, start_http_server

from lcn_sen.rpc.serving.settings import Settings, check_port_is_free

log = structlog.get_logger()

CALLS = Counter("lcn_sen_calls", "Calls that have ended, by status.", ["service", "method", "code"])
CALL_SECONDS = Histogram(
    "lcn_sen_call_seconds",
    "How long calls took, streams of answers aside.",
    ["service", "method"],
    buckets=(0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
UNDER_WAY = Gauge("lcn_sen_calls_under_way", "Calls being answered or waiting to be.", ["service", "kind"])
READY = Gauge("lcn_sen_ready", "1 while the service can work.", ["service"])


def start_logs(service: str, level: str) -> None:
    structlog.configure(
        processors=[
            lambda _, __, event: {"service": service, **event},
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def start_metrics(service: str, settings: Settings) -> None:
    if settings.metrics_port:
        check_port_is_free(settings.host, settings.metrics_port, f"the {service} service's metrics")
        disable_created_metrics()
        start_http_server(settings.metrics_port, settings.host)
