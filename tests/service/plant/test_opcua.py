"""Our server with all its security on; it also stands in for a plant's server that is as strict."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography import x509

from softassay.errors import ConflictError, InvalidInputError
from softassay.plant import board, opcua_certificates, opcua_server, opcua_source
from softassay.plant.opcua_source import SourceSetup
from softassay.plant.settings import PlantSettings
from tests.service.harness import PATIENCE, free_port
from tests.service.plant_data import INPUTS

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """A certificate and its key for each party."""
    folder = tmp_path_factory.mktemp("certificates")
    return {who: opcua_certificates.create(folder / who, ["127.0.0.1"]) for who in ("server", "dcs", "other")}


@pytest.fixture(scope="module")
async def url(module_rig, pairs, tmp_path_factory):
    trusted = tmp_path_factory.mktemp("trusted")
    (trusted / "dcs.der").write_bytes(pairs["dcs"][0].read_bytes())
    certificate, key = pairs["server"]
    settings = PlantSettings(
        opcua_certificate=certificate,
        opcua_private_key=key,
        opcua_user="dcs",
        opcua_password="sësame",
        opcua_trusted_clients=trusted,
    )
    url = f"opc.tcp://127.0.0.1:{free_port()}"
    async with opcua_server.serving(module_rig.board, opcua_server.Admission(settings), url):
        yield url


@pytest.fixture(scope="module")
def client_of(url, pairs):
    async def build(who="dcs", user="dcs", password="sësame"):
        client = Client(url, PATIENCE, watchdog_intervall=PATIENCE)
        client.application_uri = opcua_certificates.default_uri()
        if who:
            await client.set_security(SecurityPolicyBasic256Sha256, *pairs[who])
        if user:
            client.set_user(user)
            client.set_password(password)
        return client

    return build


@pytest.fixture(scope="module")
async def dcs(client_of):
    async with await client_of() as client:
        yield client


async def read(client, node):
    found = await client.get_node(f"ns=2;s={node}").read_data_value(raise_on_bad_status=False)
    return found.Value.Value, found.StatusCode.name


async def test_uncertain_keeps_its_value_and_only_bad_is_null(module_rig, dcs, name):
    module_rig.add(name)
    await module_rig.board.publish()
    assert await read(dcs, f"{name}/Value") == (None, "BadNoCommunication")
    for change, status, reasons in (
        ({}, "Good", ""),
        ({"O2": None}, "UncertainSubNormal", "missing: O2"),
        ({"temp": 780.0}, "UncertainEngineeringUnitsExceeded", "outside_envelope: temp"),
        ({"temp": 9000.0}, "BadOutOfRange", "far_outside_envelope: temp"),
        ({"temp": None, "CO": None}, "BadSensorFailure", "missing: temp, CO; too_much_missing: temp, CO"),
    ):
        await module_rig.send(INPUTS | change)
        estimate = await module_rig.live.current(name)
        assert (estimate.value is None) == status.startswith("Bad")
        for field in ("value", "lower", "upper"):
            assert await read(dcs, f"{name}/{field.title()}") == (getattr(estimate, field), status)
        assert await read(dcs, f"{name}/Reasons") == (reasons, "Good")
        assert await read(dcs, f"{name}/Heartbeat") == (module_rig.board.heartbeat, "Good")
    found = await dcs.get_node(f"ns=2;s={name}/Value").read_data_value(raise_on_bad_status=False)
    assert found.SourceTimestamp == estimate.time


async def test_a_subscriber_sees_a_stall_a_deletion_and_a_return(module_rig, dcs, name, monkeypatch):
    module_rig.add(name)
    await module_rig.send(INPUTS)
    await read(dcs, f"{name}/Value")
    async with await dcs.create_subscription(20) as changes:
        await changes.subscribe_data_change(dcs.get_node(f"ns=2;s={name}/Value"))

        async def until(status):
            async with asyncio.timeout(PATIENCE):
                return await anext(
                    each async for each in changes if each.data.monitored_item.Value.StatusCode.name == status
                )

        first = await until("Good")
        with monkeypatch.context() as stall:
            stall.setattr(board, "time", SimpleNamespace(time=lambda: time.time() + board.LIFETIME + 1))
            assert (await until("BadDeviceFailure")).value is None
        module_rig.delete(name)
        assert (await until("BadOutOfService")).value is None
        module_rig.add(name)
        await module_rig.board.publish()
        assert (await until("Good")).value == first.value


@pytest.mark.parametrize(("kind", "band"), [(ua.DeadbandType.Absolute, 0.5), (ua.DeadbandType.Percent, 6)])
async def test_a_deadband_holds_back_small_moves_and_no_change_of_status(module_rig, dcs, name, kind, band):
    """The estimate is about 8.5, and moves by a tenth of CO's move."""
    module_rig.add(name)
    dead = {"temp": None, "CO": None}
    steps = [
        ({}, "Good"),
        ({"CO": 21.0}, None),
        ({"CO": 21.0, "O2": None}, "UncertainSubNormal"),
        ({"CO": 21.5}, "Good"),
        ({"CO": 30.0}, "Good"),
        (dead, "BadSensorFailure"),
        ({"CO": 30.0}, "Good"),
    ]
    await module_rig.send(INPUTS | dead)
    await read(dcs, f"{name}/Value")
    async with await dcs.create_subscription(10) as changes, asyncio.timeout(PATIENCE):
        await changes.deadband_monitor(dcs.get_node(f"ns=2;s={name}/Value"), band, kind)
        assert (await anext(changes)).data.monitored_item.Value.StatusCode.is_bad()
        for change, status in steps:
            await module_rig.send(INPUTS | change)
            shown = await read(dcs, f"{name}/Value")
            if status:
                reported = await anext(changes)
                assert (reported.value, reported.data.monitored_item.Value.StatusCode.name) == shown
                assert shown[1] == status


async def test_a_classifier_has_a_label_and_no_value(module_rig, dcs, name):
    module_rig.add(name, "alarm")
    await module_rig.send(INPUTS | {"temp": 940.0, "CO": 12.0})
    found = [await read(dcs, f"{name}/{each}") for each in ("Value", "Label", "Class", "LimitStatus")]
    assert found == [(None, "BadNoData"), ("under", "Good"), (1, "Good"), (1, "Good")]


async def test_nothing_can_be_written_or_added(module_rig, dcs, name):
    module_rig.add(name)
    await module_rig.send(INPUTS)
    before = await read(dcs, f"{name}/Value")
    with pytest.raises(ua.UaStatusCodeError, match=r"BadUserAccessDenied|BadNotWritable"):
        await dcs.get_node(f"ns=2;s={name}/Value").write_value(0.0)
    with pytest.raises(ua.UaStatusCodeError, match="BadUserAccessDenied"):
        await dcs.nodes.objects.add_folder(2, "mine")
    with pytest.raises(ua.UaStatusCodeError, match="BadServiceUnsupported"):
        await dcs.uaclient.register_server(ua.RegisteredServer(ServerNames=[ua.LocalizedText("mine")]))
    assert await read(dcs, f"{name}/Value") == before


async def test_every_endpoint_is_encrypted_and_session_tokens_cannot_be_guessed(dcs):
    endpoints = await dcs.get_endpoints()
    assert {each.SecurityMode.name for each in endpoints} == {"SignAndEncrypt"}
    assert {token.TokenType.name for each in endpoints for token in each.UserIdentityTokens} == {"UserName"}
    assert len(dcs.uaclient.session.authentication_token.Identifier) == 32


@pytest.mark.parametrize(
    "change", [{"password": "wrong"}, {"user": "admin"}, {"user": None}, {"who": "other"}, {"who": None}]
)
async def test_a_stranger_is_refused(client_of, change):
    with pytest.raises(
        ua.UaError, match=r"BadUserAccessDenied|BadIdentityTokenRejected|No matching endpoints"
    ):
        await (await client_of(**change)).connect()


def test_a_plain_channel_is_refused_even_with_the_password(pairs):
    certificate, key = pairs["server"]
    admission = opcua_server.Admission(
        PlantSettings(
            opcua_certificate=certificate, opcua_private_key=key, opcua_user="a", opcua_password="b"
        )
    )
    assert admission.get_user(None, "a", "b", None) is None
    assert admission.get_user(None, "a", "b", pairs["other"][0].read_bytes()) is not None


async def test_client_mode_logs_in_only_to_the_server_whose_certificate_it_was_given(url, pairs, monkeypatch):
    def plan(server):
        return SourceSetup(
            PlantSettings(
                opcua_certificate=pairs["dcs"][0],
                opcua_private_key=pairs["dcs"][1],
                opcua_source_url=url,
                opcua_source_nodes="ns=2;s={tag}",
                opcua_source_certificate=pairs[server][0],
                opcua_source_policy="Aes256Sha256RsaPss",
                opcua_source_user="dcs",
                opcua_source_password="sësame",
            )
        )

    async with await plan("server").client() as client:
        assert (await client.get_namespace_array())[2] == "urn:softassay:sensors"
    # A server that cannot decrypt the greeting says nothing.
    monkeypatch.setattr(opcua_source, "_TIMEOUT", 0.5)
    with pytest.raises(ConnectionError, match="trusts ours"):
        await opcua_source.OpcuaSource(plan("other"), None, None).follow()


def test_our_certificate_names_an_organisation_and_is_no_authority(tmp_path):
    path, _ = opcua_certificates.create(tmp_path, [], "Müllwerk Nord")
    certificate = x509.load_der_x509_certificate(path.read_bytes())
    certificate.verify_directly_issued_by(certificate)
    assert "O=Müllwerk Nord" in certificate.subject.rfc4514_string()
    assert not certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca


def test_unusable_certificates_are_explained_and_none_is_overwritten(pairs):
    certificate, key = pairs["server"]
    for files, message in (
        ((key, key), "not a certificate"),
        ((certificate, certificate), "must be a private key"),
        ((certificate, pairs["dcs"][1]), "is not the key of"),
    ):
        with pytest.raises(InvalidInputError, match=message):
            opcua_server.Admission(PlantSettings(opcua_certificate=files[0], opcua_private_key=files[1]))
    with pytest.raises(ConflictError, match="already holds"):
        opcua_certificates.create(certificate.parent, [])
