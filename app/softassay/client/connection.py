"""Requests to the service, with every way in which one can fail raised as one of our errors."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from softassay.client.frames import as_body
from softassay.errors import InvalidInputError, NotFoundError, SoftassayError, UnavailableError
from softassay.schemas.statuses import KINDS

# Every process of softassay imports this module, so httpx is imported only where it is used.
if TYPE_CHECKING:
    import httpx

_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_CONNECT_SECONDS, _ANSWER_SECONDS = 10.0, 60.0


class Connection:
    """By default the address and the key are those of SOFTASSAY_URL and SOFTASSAY_KEY."""

    def __init__(self, url: str | None = None, key: str | None = None) -> None:
        self._client = _open(
            url or os.environ.get("SOFTASSAY_URL", ""), key or os.environ.get("SOFTASSAY_KEY", "")
        )
        self.url = str(self._client.base_url.copy_with(username=None, password=None)).rstrip("/")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self._client.close()

    def call(self, method: str, path: str, *, patient: bool = False, **request: Any) -> Any:
        """Return the answer's JSON. A `patient` call is one whose time grows with the data."""
        with self.stream(method, path, patient=patient, **request) as response:
            if response.status_code == 204:
                return None
            response.read()
            return response.json()

    def every(self, path: str, **query: Any) -> list[Any]:
        """Return the items of all pages."""
        items: list[Any] = []
        while True:
            page = self.call("GET", path, params=query | {"offset": len(items), "limit": 1000})
            items += page["items"]
            if not page["items"] or len(items) >= page["total"]:
                return items

    @contextmanager
    def stream(
        self, method: str, path: str, *, patient: bool = True, **request: Any
    ) -> Iterator["httpx.Response"]:
        """Yield a successful response whose body is still to be read."""
        import httpx

        if "json" in request:
            request["content"] = as_body(request.pop("json"))
            request["headers"] = {"Content-Type": "application/json", **request.get("headers", {})}
        patient = patient or "wait" in dict(request.get("params") or {})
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
                f"Cannot reach softassay at {self.url} ({error}).", "unreachable"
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
                f"{response.reason_phrase}{moved}. Check the address, and any proxy.",
                "not_softassay",
            )
        response.read()
        raise KINDS.get(response.status_code, SoftassayError).from_data(response.json())


def _open(url: str, key: str) -> "httpx.Client":
    """Without a `url`, it is the service that `softassay serve` would start here."""
    import httpx

    url = url.strip() or f"127.0.0.1:{os.environ.get('SOFTASSAY_PORT') or 8000}"
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise InvalidInputError("Write the service's address like http://plant-pc:8000.", "bad_url")
    key = key.strip().strip("\"'")
    if not (key.isascii() and key.isprintable()):
        raise InvalidInputError("The key holds characters that no key has. Copy it again.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    # Loading the certificate authorities takes longer than a call, and plain HTTP needs none.
    verify = address.scheme == "https"
    try:
        # An office's proxy cannot reach this machine's loopback, and must not see its key or data.
        direct = httpx.HTTPTransport(verify=verify) if _LOOPBACK.fullmatch(address.host) else None
        return httpx.Client(base_url=address, headers=headers, transport=direct, verify=verify)
    except OSError as error:
        raise InvalidInputError(f"SSL_CERT_FILE must name a file of PEM certificates ({error}).") from None
    except (ImportError, ValueError, httpx.InvalidURL):
        raise InvalidInputError(
            "HTTP_PROXY, HTTPS_PROXY and ALL_PROXY must each be empty or an http:// or https:// address, "
            "and NO_PROXY a list of hosts."
        ) from None


def model_path(name: str, *rest: object) -> str:
    """Return the path of a model, or of something under it."""
    if not name.strip(".") or "/" in name:
        raise NotFoundError(f"There is no model named {name!r}.", "no_model")
    return "/".join(["/models", quote(name, safe=""), *map(str, rest)])
