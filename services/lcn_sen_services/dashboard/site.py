"""The pages and their files. All are read at the start, so no request ever leads to the disk."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from string import Template

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from lcn_sen.records import Cause
from lcn_sen_services.dashboard.access import may_write

_FOLDER = Path(__file__).parent
_PAGES = {
    "overview": "/",
    "trajectories": "/trajectories",
    "episode": "/episode",
    "run": "/run",
    "playground": "/playground",
}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def build_site() -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for name, path in _PAGES.items():
        router.add_api_route(path, _page(name), methods=["GET", "HEAD"], name="get_page")
    for file in (_FOLDER / "static").iterdir():
        if file.suffix in _MEDIA_TYPES:
            router.add_api_route(f"/static/{file.name}", _asset(file), name="get_asset")
    return router


def _page(name: str) -> Callable[[Request], Response]:
    frame, player, main = (
        (_FOLDER / "pages" / f"{part}.html").read_text("utf-8") for part in ("frame", "player", name)
    )
    main = Template(main).substitute(
        player=player, causes="".join(f"<option>{cause}</option>" for cause in Cause)
    )

    def answer(request: Request) -> Response:
        rights = "write" if may_write(request) and not request.app.state.backends.is_read_only() else "read"
        return HTMLResponse(
            Template(frame).substitute(name=name, title=name.title(), main=main, rights=rights)
        )

    return answer


def _asset(file: Path) -> Callable[[], Awaitable[Response]]:
    content = file.read_bytes()

    async def answer() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return answer
