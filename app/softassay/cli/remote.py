"""The service, as commands reach it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from softassay.errors import InvalidInputError, NotFoundError, SoftassayError, UnavailableError
from softassay.schemas.statuses import KINDS

if TYPE_CHECKING:
    import httpx

Url = Annotated[
    str | None,
    typer.Option(
        "--url",
        envvar="SOFTASSAY_URL",
        metavar="URL",
        show_default="http://127.0.0.1:8000",
        help="The service. If it needs a key, put that in SOFTASSAY_KEY.",
    ),
]

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_CONNECT_SECONDS, _ANSWER_SECONDS = 10.0, 60.0


class Remote:
    """Turns a refusal into a `SoftassayError`, and silence into an `UnavailableError`."""

    def __init__(self, client: "httpx.Client") -> None:
        self._client = client
        self.url = str(client.base_url.copy_with(username=None, password=None)).rstrip("/")

    def call(self, method: str, path: str, *, patient: bool = False, **request: Any) -> Any:
        """Return the answer's JSON. A `patient` call is one whose time grows with the data."""
        with self.stream(method, path, patient=patient, **request) as response:
            if response.status_code == 204:
                return None
            response.read()
            return response.json()

    def every(self, path: str) -> list[Any]:
        """Return the items of all pages."""
        items: list[Any] = []
        while True:
            page = self.call("GET", path, params={"offset": len(items), "limit": 1000})
            items += page["items"]
            if not page["items"] or len(items) >= page["total"]:
                return items

    @contextmanager
    def stream(
        self, method: str, path: str, *, patient: bool = True, **request: Any
    ) -> Iterator["httpx.Response"]:
        """Yield a successful response whose body is still to be read."""
        import httpx

        timeout = httpx.Timeout(None if patient else _ANSWER_SECONDS, connect=_CONNECT_SECONDS)
        try:
            with self._client.stream(method, path, timeout=timeout, **request) as response:
                self._check(response)
                yield response
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "[SSL" in str(error):
                raise SoftassayError(
                    f"Cannot make a secure connection to {self.url} ({error}). Check that it serves https, "
                    "and name the plant's certificate authority in SSL_CERT_FILE."
                ) from None
            raise UnavailableError(
                f"Cannot reach softassay at {self.url} ({error}). Start it in another terminal with "
                "`softassay serve`, or give its address with --url or SOFTASSAY_URL."
            ) from None
        except httpx.RequestError as error:
            raise UnavailableError(
                f"The connection to {self.url} broke off ({str(error) or type(error).__name__}). "
                "Check that the service still runs, and try again."
            ) from None

    def _check(self, response: "httpx.Response") -> None:
        is_ours = "x-request-id" in response.headers
        if response.is_success and is_ours:
            return
        if not is_ours or "problem+json" not in response.headers.get("content-type", ""):
            moved = f" and points to {response.headers['location']}" if response.has_redirect_location else ""
            raise UnavailableError(
                f"What answers at {self.url} is not softassay: it says {response.status_code} "
                f"{response.reason_phrase}{moved}. Check --url or SOFTASSAY_URL, and any proxy."
            )
        response.read()
        raise KINDS.get(response.status_code, SoftassayError).from_data(response.json())


@contextmanager
def connect(url: str | None) -> Iterator[Remote]:
    """Yield the service at `url`, by default the one that `softassay serve` would start here."""
    import httpx

    url = (url or "").strip() or f"127.0.0.1:{os.environ.get('SOFTASSAY_PORT') or 8000}"
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise typer.BadParameter("Write it like http://plant-pc:8000.", param_hint="--url")
    key = os.environ.get("SOFTASSAY_KEY", "").strip().strip("\"'")
    if not (key.isascii() and key.isprintable()):
        raise InvalidInputError("SOFTASSAY_KEY holds characters that no key has. Copy the key again.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # Loading the certificate authorities takes longer than a call, and plain HTTP needs none.
    verify = address.scheme == "https"
    try:
        # An office's proxy cannot reach this machine's loopback, and must not see its key or data.
        direct = httpx.HTTPTransport(verify=verify) if _LOOPBACK.fullmatch(address.host) else None
        client = httpx.Client(base_url=address, headers=headers, transport=direct, verify=verify)
    except OSError as error:
        raise InvalidInputError(f"SSL_CERT_FILE must name a file of PEM certificates ({error}).") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        raise InvalidInputError(
            "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must each be empty or an http:// or https:// address, "
            "and NO_PROXY a list of hosts."
        ) from None
    with client:
        yield Remote(client)


def model_path(name: str, *rest: object) -> str:
    """Return the path of a model, or of something under it."""
    if not name.strip(".") or "/" in name:
        raise NotFoundError(f"There is no model named {name!r}.", "no_model")
    return "/".join(["/models", quote(name, safe=""), *map(str, rest)])


@contextmanager
def attached(paths: Sequence[Path]) -> Iterator[list[tuple[str, tuple[str, IO[bytes]]]]]:
    """Yield files as the parts of a form, which httpx sends without holding them in memory."""
    with ExitStack() as stack:
        parts = []
        for path in paths:
            if not path.is_file():
                raise InvalidInputError(f"{path} is not a file. Save the data as one, and name that.")
            try:
                file: IO[bytes] = stack.enter_context(path.open("rb"))
            except OSError as error:
                raise InvalidInputError(
                    f"Cannot read {path}: {error.strerror}. Close it in any other program."
                ) from None
            parts.append(("file", (path.name.encode(errors="replace").decode(), file)))
        yield parts


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the options that were not set, so that the service's defaults hold."""
    return {name: value for name, value in fields.items() if value is not None and value not in ([], {})}
