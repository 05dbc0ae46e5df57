"""Readings from the plant's own OPC UA server."""

import asyncio
import logging
import time
import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node
from asyncua.common.subscription import DataChangeNotif, Subscription
from asyncua.crypto import security_policies
from asyncua.crypto.uacrypto import CertProperties
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from softassay.errors import InvalidInputError, UnavailableError
from softassay.plant import opcua_certificates as certificates
from softassay.plant.settings import PlantSettings
from softassay.serving.live import Live, Reading
from softassay.serving.live.readings import CUT_OFF
from softassay.serving.live.watch import needs_of
from softassay.serving.sensors import Sensors
from softassay.serving.served import Served
from softassay.signals.values import Value

log = logging.getLogger(__name__)

_TIMEOUT = 10.0
_SESSION_MS = 60_000
_RETRY_NODES_SECONDS = 10.0
_MOST_NODES_A_CALL = 100


class LineTag(NamedTuple):
    """A plant tag, and the line that its readings are for. Without one they serve every line."""

    tag: str
    line: str = ""

    def __str__(self) -> str:
        return f"{self.tag} of line {self.line}" if self.line else self.tag


class _Client(Client):
    def get_subscription_revised_params(
        self, params: ua.CreateSubscriptionParameters, results: ua.CreateSubscriptionResult
    ) -> None:
        """Note the pace that the server granted. asyncua would ask for 45 s between signs of life."""
        params.RequestedPublishingInterval = results.RevisedPublishingInterval
        params.RequestedMaxKeepAliveCount = results.RevisedMaxKeepAliveCount


class SourceSetup:
    """Where the tags are and how to connect. Building it reads the files, and so checks them."""

    def __init__(self, settings: PlantSettings) -> None:
        self.settings = settings
        self._listed = _read_tags(settings.opcua_source_tags) if settings.opcua_source_tags else {}
        self._pattern, self._passed_over = settings.opcua_source_nodes or "", set[str]()
        if self._pattern:
            _node_id(self._pattern.replace("{tag}", "tag"), "SOFTASSAY_OPCUA_SOURCE_NODES")
        self._identity = certificates.identity_of(settings)
        path = settings.opcua_source_certificate
        self._peer = certificates.read_certificate(path) if path else None

    def nodes(self, active: Mapping[str, Served]) -> dict[LineTag, ua.NodeId]:
        """Return each tag's node: those listed and, by the pattern, those that sensors in service use."""
        texts = {LineTag(tag): text for tag, text in self._listed.items() if "{line}" not in text}
        read = {served: frozenset(needs_of(served).plant_tags) for served in active.values()}
        alike = Counter((served.version.name, tags) for served, tags in read.items())
        for served, tags in read.items():
            own = {tag: self._pattern.replace("{tag}", tag) for tag in tags if self._pattern} | self._listed
            if alike[served.version.name, tags] > 1 and not any("{line}" in own.get(tag, "") for tag in tags):
                # One furnace's tags would pass for those of all its sisters.
                if served.key not in self._passed_over:
                    log.warning("No node is read for %s, as none is its line's own. Use {line}.", served.key)
                self._passed_over.add(served.key)
                continue
            for tag, text in own.items():
                if "{line}" not in text:
                    texts[LineTag(tag)] = text
                elif served.feed:
                    texts[LineTag(tag, served.feed)] = text.replace("{line}", served.feed)
        return {tag: ua.NodeId.from_string(text) for tag, text in texts.items()}

    async def client(self) -> Client:
        """Return a client that is not yet connected."""
        settings = self.settings
        client = _Client(str(settings.opcua_source_url), _TIMEOUT, watchdog_intervall=_TIMEOUT)
        client.name = client.description = "softassay"
        client.application_uri = self._identity.uri if self._identity else certificates.default_uri()
        client.session_timeout = _SESSION_MS
        if self._identity and self._peer:
            await client.set_security(
                getattr(security_policies, f"SecurityPolicy{settings.opcua_source_policy}"),
                self._identity.certificate,
                self._identity.private_key,
                server_certificate=CertProperties(self._peer),
            )
        if settings.opcua_source_user and settings.opcua_source_password:
            client.set_user(settings.opcua_source_user)
            client.set_password(settings.opcua_source_password.get_secret_value())
        return client


class OpcuaSource:
    """Stores the subscribed tags' present values at a steady pace, while the connection proves alive.

    A subscription reports only changes, so a tag at rest would otherwise seem to have stopped. Readings
    take our clock, because the plant's may be wrong by more than a tag's hold.
    """

    def __init__(self, setup: SourceSetup, sensors: Sensors, live: Live) -> None:
        self._setup, self._sensors, self._live = setup, sensors, live
        self._seconds = setup.settings.opcua_source_seconds

    async def follow(self) -> None:
        """Connect and store readings until that fails. Then store a gap, lest the last values stand."""
        feed = _Feed(await self._setup.client())
        try:
            await feed.client.connect()
        except (OSError, UaError) as error:
            raise ConnectionError(
                f"Cannot connect ({str(error) or 'no answer'}). Check the URL, the user and the policy, and "
                "for an encrypted connection that the certificate is that server's and that it trusts ours."
            ) from None
        try:
            await feed.open(self._seconds)
            log.info("Connected to %s.", self._setup.settings.opcua_source_url)
            await self._relay(feed)
        except Exception as error:
            log.warning("The connection to %s was lost: %r", self._setup.settings.opcua_source_url, error)
            await self._store(dict.fromkeys(feed.values, CUT_OFF))
        finally:
            await feed.client.disconnect()

    async def _relay(self, feed: "_Feed") -> None:
        active, retry_at = None, 0.0
        while True:
            if active is not self._sensors.active or time.monotonic() >= retry_at:
                active, retry_at = self._sensors.active, time.monotonic() + _RETRY_NODES_SECONDS
                await feed.drop_dead_nodes()
                await feed.watch(self._setup.nodes(active))
            await asyncio.sleep(self._seconds)
            await feed.check()
            await self._store(dict(feed.values))

    async def _store(self, values: Mapping[LineTag, Value]) -> None:
        by_line = defaultdict[str, dict[str, Value]](dict)
        for (tag, line), value in values.items():
            by_line[line][tag] = value
        # The service logs an outage itself, and it is no reason to leave the plant's server.
        with suppress(UnavailableError):
            await self._live.record([Reading(own, line=line) for line, own in by_line.items()])


class _Feed:
    """One connection's subscription, and the latest value of each tag."""

    _subscription: Subscription

    def __init__(self, client: Client) -> None:
        self.client = client
        self.values: dict[LineTag, Value] = {}
        self._latest: dict[ua.NodeId, Value] = {}
        self._tags: defaultdict[ua.NodeId, set[LineTag]] = defaultdict(set)
        self._watched: dict[ua.NodeId, int] = {}
        self._heard: set[ua.NodeId] = set()
        self._absent: dict[str, str] = {}
        self._ended = False

    async def open(self, seconds: float) -> None:
        interval = min(seconds / 2, 1.0) * 1000
        self._subscription = await self._subscribe(interval)
        if (granted := self._subscription.parameters.RequestedPublishingInterval) != interval:
            await self._subscription.delete()
            self._subscription = await self._subscribe(granted)
        self._id, self._opened = self._subscription.subscription_id, time.monotonic()

    async def _subscribe(self, interval_ms: float) -> Subscription:
        # The server must show a sign of life every few seconds; asyncua's own default is many minutes.
        beats = max(round(_TIMEOUT * 1000 / 2 / max(interval_ms, 1)), 1)
        parameters = ua.CreateSubscriptionParameters(interval_ms, 10 * beats, beats, 0, True, 0)
        return await self.client.create_subscription(parameters, self)

    async def drop_dead_nodes(self) -> None:
        """Stop watching a node that changed without a word, as one does that is deleted and made again."""
        quiet, self._heard = [node for node in self._watched if node not in self._heard], set()
        for part in _in_parts(quiet):
            found = await self.client.read_attributes(map(self.client.get_node, part))
            for node, data in zip(part, found, strict=True):
                value = _as_value(data.Value and data.Value.Value, data.StatusCode)
                if node not in self._heard and repr(value) != repr(self._latest.get(node)):  # NaN equals NaN
                    self._note(node, value)
                    with suppress(UaStatusCodeError):
                        await self._subscription.unsubscribe(self._watched.pop(node))

    async def watch(self, wanted: Mapping[LineTag, ua.NodeId]) -> None:
        """Subscribe to the nodes that are not yet watched, and log the tags that the server lacks."""
        namespaces, absent = await self.client.get_namespace_array(), {}
        for tag, node in wanted.items():
            uri = getattr(node, "NamespaceUri", None)
            if uri and uri not in namespaces:
                absent[str(tag)] = f"no namespace {uri}"
                continue
            node = ua.NodeId(node.Identifier, ua.Int16(namespaces.index(uri)) if uri else node.NamespaceIndex)
            self._tags[node].add(tag)
            if node in self._latest:
                self.values[tag] = self._latest[node]
        for part in _in_parts([node for node in self._tags if node not in self._watched]):
            results = await self._subscription.subscribe_data_change(
                [self.client.get_node(node) for node in part],
                sampling_interval=self._subscription.parameters.RequestedPublishingInterval,
            )
            for node, result in zip(part, results, strict=True):
                if isinstance(result, ua.StatusCode):
                    absent |= dict.fromkeys(map(str, self._tags[node]), f"{node.to_string()}, {result.name}")
                else:
                    self._watched[node] = result
        if absent and absent != self._absent:
            log.warning(
                "The plant's OPC UA server lacks %d tags.", len(absent), extra={"fields": {"tags": absent}}
            )
        self._absent = absent

    async def check(self) -> None:
        """Raise unless the values can be taken as the present ones."""
        state = await self.client.nodes.server_state.read_value()
        if state != ua.ServerState.Running:
            raise ConnectionError(f"The server is not running; its state is {state}.")
        silence = time.monotonic() - (self._subscription.last_publish_at or self._opened)
        pace = self._subscription.parameters
        beat = max(pace.RequestedPublishingInterval * pace.RequestedMaxKeepAliveCount / 1000, _TIMEOUT)
        # asyncua replaces a silent subscription by itself, but does not say which nodes it lost in that.
        if self._ended or self._subscription.subscription_id != self._id or silence > 2 * beat:
            raise ConnectionError("The subscription has stopped.")

    def datachange_notification(self, node: Node, val: object, data: DataChangeNotif) -> None:
        self._heard.add(node.nodeid)
        self._note(node.nodeid, _as_value(val, data.monitored_item.Value.StatusCode))

    def status_change_notification(self, _status: ua.StatusChangeNotification) -> None:
        self._ended = True

    def _note(self, node: ua.NodeId, value: Value) -> None:
        self._latest[node] = value
        self.values |= dict.fromkeys(self._tags[node], value)


def _in_parts(nodes: list[ua.NodeId]) -> list[list[ua.NodeId]]:
    return [nodes[start : start + _MOST_NODES_A_CALL] for start in range(0, len(nodes), _MOST_NODES_A_CALL)]


def _as_value(value: object, status: ua.StatusCode | None) -> Value:
    """Whatever the server does not call Good is a gap: an Uncertain value is often just the last one."""
    if status is not None and not status.is_good():
        return None
    if isinstance(value, ua.LocalizedText):
        return value.Text
    if isinstance(value, bool | str):
        return value
    return float(value) if isinstance(value, int | float) else None


def _node_id(text: object, where: str) -> str:
    if isinstance(text, str):
        with suppress(UaError):
            ua.NodeId.from_string(text)
            return text
    raise InvalidInputError(
        f'{where}: {text!r} is not a node id such as "ns=2;s=Line1.TI101". Put a tag with a dot in quotes.'
    )


def _read_tags(path: Path) -> dict[str, str]:
    form = 'Write one line for each tag, as UTF-8: "furnace_temp" = "ns=2;s=Line1.TI101"'
    try:
        listed = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error}. {form}") from None
    if not listed:
        raise InvalidInputError(f"{path} lists no tag. {form}")
    return {tag: _node_id(text, f"{path}, tag {tag!r}") for tag, text in listed.items()}
