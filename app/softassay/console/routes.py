"""Serves the console's files, which hold no data and need no key."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from softassay.console.policy import content_security_policy

router = APIRouter(include_in_schema=False)

# Stated here because Python asks the Windows registry, which may call a script `text/plain`.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_STATIC = Path(__file__).with_name("static")
_PLOTLY = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
_FILES = {
    path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _MEDIA_TYPES
} | {"plotly.js": _PLOTLY}


@router.get("/")
def console_page(request: Request) -> Response:
    """The one page. Its scripts choose what to show from the address's fragment."""
    return console_file(request, "index.html")


@router.get("/console/{name:path}")
def console_file(request: Request, name: str) -> Response:
    """A script, style sheet or image."""
    if (path := _FILES.get(name)) is None:
        raise HTTPException(404, "The console has no such file; it starts at /")
    # The browser keeps each file and asks whether it has changed, so an upgrade never mixes old and new.
    headers = {"Cache-Control": "no-cache", "Content-Security-Policy": content_security_policy(_PLOTLY)}
    response = FileResponse(
        path, headers=headers, media_type=_MEDIA_TYPES[path.suffix], stat_result=path.stat()
    )
    if (etag := response.headers["ETag"]) in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers | {"ETag": etag})
    return response
