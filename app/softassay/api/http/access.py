"""Who may call which route."""

import asyncio
import ipaddress
import re
from collections.abc import Mapping

from softassay.errors import ForbiddenError, UnauthenticatedError
from softassay.roles import Role
from softassay.store import keys
from softassay.store.database import Database
from softassay.store.keys import Key

LOCAL_ACTOR = "local"

# The console's own files hold no data: it asks for a key and sends it with each call.
_PUBLIC = re.compile(r"/|/health|/ready|/docs|/openapi\.json|/v2/health/(live|ready)|/(static|console)/.*")
_PLANT = re.compile(
    r"/predict(/file)?|/readings(/file)?|/v2/models/.+/infer|/models/[^/]+/events/[^/]+/acknowledge"
)
# These are questions with a body. They store nothing.
_QUESTIONS = re.compile(r"/models/[^/]+/(what-if|advice)")
_ADMIN_READS = ("/backup", "/webhook")
_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip", b"via"}
_RANK = {role: rank for rank, role in enumerate(Role)}


def is_loopback(host: str) -> bool:
    """Say whether a listening address can be reached from this machine alone."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def role_for(method: str, path: str) -> Role | None:
    """Return the least role that may make this request; a route that nobody listed needs `admin`."""
    if method in ("GET", "HEAD"):
        if _PUBLIC.fullmatch(path):
            return None
        return Role.ADMIN if path in _ADMIN_READS else Role.READ
    if method == "POST" and _QUESTIONS.fullmatch(path):
        return Role.READ
    return Role.PLANT if method == "POST" and _PLANT.fullmatch(path) else Role.ADMIN


class Access:
    """Checks requests against the keys, which it holds in memory."""

    def __init__(self, database: Database, host: str) -> None:
        self._database = database
        self._exposed = not is_loopback(host)
        self._keys: dict[str, Key] = {}
        self._rereading = asyncio.Lock()

    def refresh(self) -> None:
        """Read the keys again."""
        with self._database.read() as connection:
            self._keys = {key.digest: key for key in keys.every(connection)}

    async def admit(self, method: str, path: str, headers: Mapping[bytes, bytes]) -> str:
        """Return the caller's name for the audit trail, or refuse the request."""
        needed = role_for(method, path)
        if not self._needs_key:
            _refuse_foreign_sites(headers)
            return LOCAL_ACTOR
        if needed is None:
            return ""
        key = await self._key(headers.get(b"authorization", b""))
        if _RANK[key.role] < _RANK[needed]:
            raise ForbiddenError(f"This needs a key with the role `{needed}`; yours has `{key.role}`.")
        return f"{key.name} ({key.id})"

    async def role_of(self, headers: Mapping[bytes, bytes]) -> Role:
        """Return what an admitted caller may do."""
        return (await self._key(headers.get(b"authorization", b""))).role if self._needs_key else Role.ADMIN

    @property
    def _needs_key(self) -> bool:
        # Revoked keys count: revoking the last one must not open the service.
        return self._exposed or bool(self._keys)

    async def _key(self, authorization: bytes) -> Key:
        scheme, _, secret = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise UnauthenticatedError("The service needs a key.", "no_key")
        digest = keys.digest(secret.strip())
        if digest not in self._keys:
            # It may have been made a moment ago. Wrong keys queue here, so they cannot crowd the database.
            async with self._rereading:
                await asyncio.to_thread(self.refresh)
        key = self._keys.get(digest)
        if key is None or key.revoked:
            raise UnauthenticatedError("This key is unknown or revoked. `softassay keys create` makes one.")
        return key


def _refuse_foreign_sites(headers: Mapping[bytes, bytes]) -> None:
    """Keep web pages from using a visitor's browser, and callers a proxy, to reach a service without keys."""
    host = headers.get(b"host", b"")
    remedy = "Call it as localhost, or run `softassay keys create` and send the key."
    if not _LOOPBACK_HOST.fullmatch(host):
        raise ForbiddenError(f"Without keys the service refuses a foreign Host header. {remedy}")
    if not _PROXY_HEADERS.isdisjoint(headers):
        raise ForbiddenError(
            f"Without keys the service refuses a request that came through a proxy. {remedy}"
        )
    if headers.get(b"origin", b"http://" + host) != b"http://" + host:
        raise ForbiddenError(f"Without keys the service refuses a foreign Origin header. {remedy}")
