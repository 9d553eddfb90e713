"""The web dashboard and its JSON API. It reaches the system only through the gRPC clients."""

from lcn_sen_services.dashboard.server import serve_dashboard

__all__ = ["serve_dashboard"]
