"""An OPC UA server that can only be read."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.common.node import Node
from asyncua.common.utils import ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.monitored_item_service import MonitoredItemService, MonitoredItemValues
from asyncua.server.server import Server
from asyncua.server.user_managers import UserManager
from asyncua.ua.status_codes import StatusCodes

from softassay.errors import InvalidInputError
from softassay.loops import repeating
from softassay.plant import opcua_certificates as certificates
from softassay.plant.board import Board, Signal
from softassay.plant.opcua_nodes import NAMESPACE, data_values, variables
from softassay.plant.settings import PlantSettings

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.1
_ENCRYPTED = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


class Admission(UserManager):
    """Who may connect. Building it reads the certificates, and so checks them."""

    def __init__(self, settings: PlantSettings) -> None:
        self.identity = certificates.identity_of(settings)
        self.login = None
        if settings.opcua_password:
            self.login = _joined(settings.opcua_user, settings.opcua_password.get_secret_value())
        self._trusted = None
        if folder := settings.opcua_trusted_clients:
            files = [
                path for path in folder.iterdir() if path.suffix.lower() in (".der", ".pem", ".crt", ".cer")
            ]
            if not files:
                raise InvalidInputError(f"{folder} holds no certificate. Put the clients' .der files there.")
            self._trusted = set(map(certificates.read_certificate, files))

    def get_user(
        self,
        iserver: InternalServer,  # noqa: ARG002 (asyncua's signature)
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        """Admit a reader. `certificate` is the channel's; asyncua always lets a plain channel open."""
        if self.identity and not certificate:
            refusal = "its connection is not encrypted"
        elif self._trusted is not None and not any(map(certificate.startswith, self._trusted)):
            # A client may append its issuers' certificates to its own.
            refusal = "its certificate is not in SOFTASSAY_OPCUA_TRUSTED_CLIENTS"
        elif self.login and not secrets.compare_digest(_joined(username, password), self.login):
            refusal = "its user or password is wrong"
        else:
            return User(UserRole.User)
        log.warning("An OPC UA client was refused: %s.", refusal)
        return None


def _joined(user: str | None, password: str | None) -> bytes:
    return repr((user, password)).encode()


class _Core(InternalServer):
    def register_external_session(self, session: InternalSession) -> None:
        """asyncua counts its tokens up from 1000, and a token is all that it takes to join a session."""
        session.auth_token = ua.ByteStringNodeId(ua.ByteString(secrets.token_bytes(32)))
        super().register_external_session(session)

    def register_server(self, *_arguments: Any, **_options: Any) -> None:
        """This is no discovery server, and asyncua would take registrations without a session."""
        raise ServiceError(StatusCodes.BadServiceUnsupported)


def _passes_deadband(_service: object, values: MonitoredItemValues, asked: ua.DataChangeFilter) -> bool:
    """Only a number whose status stays the same can be held back (OPC 10000-4, 7.17.2)."""
    old, new = values.get_old_datavalue(), values.get_current_datavalue()
    if old is None or new is None or old.StatusCode != new.StatusCode or not asked.DeadbandType:
        return True
    before, now = (each.Value and each.Value.Value for each in (old, new))
    if not (isinstance(before, int | float) and isinstance(now, int | float)):
        return bool(before != now)
    scale = abs(before) / 100 if asked.DeadbandType == ua.DeadbandType.Percent else 1
    return abs(now - before) > float(asked.DeadbandValue) * scale


# asyncua's own test also holds back changes of status, and fails on a null. It offers no way to pass another.
MonitoredItemService._is_deadband_exceeded = _passes_deadband  # type: ignore[method-assign, assignment]


class _Mirror:
    """Keeps the nodes equal to the board. They outlast their sensor, so subscribers see it turn Bad."""

    def __init__(self, server: Server, folder: Node, board: Board) -> None:
        self._server, self._folder, self._board = server, folder, board
        self._shown: dict[str, Signal] = {}
        self._nodes: dict[str, dict[str, ua.NodeId]] = {}
        self._updating = asyncio.Lock()

    async def update(self) -> None:
        async with self._updating:
            # Of two blocks with one name the later counts: the earlier is a deleted sensor's.
            for name, block in {block.key: block for block in self._board.blocks}.items():
                signal, shown = self._board.signal(block), self._shown.get(name)
                if signal is shown or signal == shown:
                    continue
                if name not in self._nodes:
                    self._nodes[name] = await self._add(signal)
                for variable, value in data_values(signal).items():
                    await self._server.write_attribute_value(self._nodes[name][variable], value)
                self._shown[name] = signal
                # Nothing above gives way, and HTTP shares this event loop.
                await asyncio.sleep(0)

    async def before_read(self, event: ServerItemCallback, _dispatcher: object) -> None:
        """A read must not depend on the loop that serves subscribers having had its turn."""
        if event.is_external:
            await self.update()

    async def _add(self, signal: Signal) -> dict[str, ua.NodeId]:
        name, index = signal.block.key, self._folder.nodeid.NamespaceIndex
        # No model's name holds a slash or a colon, so no two sensors can share an id.
        sensor = await self._folder.add_object(
            ua.NodeId(ua.String(name), index), ua.QualifiedName(name, index)
        )
        nodes = {}
        for title, variable in variables(signal).items():
            nodes[title] = ua.NodeId(ua.String(f"{name}/{title}"), index)
            await sensor.add_variable(
                nodes[title],
                ua.QualifiedName(title, index),
                ua.Variant(),
                datatype=ua.NodeId(ua.Int32(variable.kind.value)),
            )
        return nodes


@asynccontextmanager
async def serving(board: Board, admission: Admission, url: str) -> AsyncIterator[None]:
    """Answer OPC UA clients at `url`."""
    server = Server(_Core(admission))
    server.name = server.manufacturer_name = "softassay"
    server.product_uri, server.application_type = "urn:softassay", ua.ApplicationType.Server
    await server.init()
    await server.set_build_info(
        server.product_uri, server.name, server.name, version("softassay"), "0", datetime.now(UTC)
    )
    await server.set_application_uri(
        admission.identity.uri if admission.identity else certificates.default_uri()
    )
    server.set_endpoint(url)
    server.set_security_policy(_ENCRYPTED if admission.identity else [ua.SecurityPolicyType.NoSecurity])
    server.set_identity_tokens([ua.UserNameIdentityToken if admission.login else ua.AnonymousIdentityToken])
    if admission.identity:
        await server.load_certificate(admission.identity.certificate)
        await server.load_private_key(admission.identity.private_key)
    index = ua.Int16(await server.register_namespace(NAMESPACE))
    folder = await server.nodes.objects.add_folder(
        ua.NodeId(ua.Int32(1), index), ua.QualifiedName("Sensors", index)
    )
    mirror = _Mirror(server, folder, board)
    server.subscribe_server_callback(CallbackType.PreRead, mirror.before_read)
    await mirror.update()
    async with server, repeating(mirror.update, _LOOK_SECONDS, "Updating the OPC UA nodes"):
        yield
