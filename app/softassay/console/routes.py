"""Serves the console's files. They hold no data, so they need no key."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

# Stated here because Python asks the Windows registry, which may call a script `text/plain`.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_STATIC = Path(__file__).with_name("static")
_FILES = {
    path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*") if path.suffix in _MEDIA_TYPES
} | {"plotly.js": Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))}

# plotly adds an empty <style> and fills it through the CSS object model. This is the hash of no text.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self' data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    # The browser keeps each file and asks whether it has changed, so an upgrade never mixes old and new.
    "Cache-Control": "no-cache",
}


@router.get("/")
def console_page(request: Request) -> Response:
    """The one page. Its scripts choose what to show from the address's fragment."""
    return console_file(request, "index.html")


@router.get("/console/{name:path}")
def console_file(request: Request, name: str) -> Response:
    """A script, style sheet or image."""
    if (path := _FILES.get(name)) is None:
        raise HTTPException(404, "The console has no such file; it starts at /")
    response = FileResponse(
        path, headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix], stat_result=path.stat()
    )
    if (etag := response.headers["ETag"]) in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=_HEADERS | {"ETag": etag})
    return response
