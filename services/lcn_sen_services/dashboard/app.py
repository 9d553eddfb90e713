"""The dashboard as an ASGI application."""

from fastapi import FastAPI

from lcn_sen_services.dashboard.telemetry import Measured


def build_app() -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(Measured)

    @app.get("/healthz")
    async def check_liveness() -> dict[str, str]:
        return {"status": "ok"}

    return app
