import asyncio
from datetime import UTC, datetime

import pytest
from asyncua import Server, ua

from softassay.errors import InvalidInputError
from softassay.loops import repeating
from softassay.plant import opcua_source
from softassay.plant.opcua_source import OpcuaSource, SourceSetup
from softassay.plant.settings import PlantSettings
from tests.service.api.test_lines import Sisters
from tests.service.harness import free_port
from tests.service.plant.rig import eventually
from tests.service.plant_data import INPUTS

pytestmark = pytest.mark.anyio


async def plant_server(port, namespaces, values):
    server = Server()
    await server.init()
    server.disable_clock()
    server.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
    index = [await server.register_namespace(uri) for uri in namespaces][-1]
    nodes = {
        tag: await server.nodes.objects.add_variable(ua.NodeId(f"Line1.{tag}", index), tag, value)
        for tag, value in values.items()
    }
    return server, nodes


async def test_subscribed_tags_become_readings_across_a_restart_of_the_plants_server(
    rig, tmp_path, caplog, monkeypatch
):
    monkeypatch.setattr(opcua_source, "_RETRY_NODES_SECONDS", 0.2)
    rig.add("dxn")
    served, port, tags = rig.sensors.active["dxn"], free_port(), tmp_path / "tags.toml"
    tags.write_text("temp = 'nsu=urn:plant;s=Line1.TI101'\r\ngone = 'ns=2;i=7'\r\n", encoding="utf-8-sig")
    settings = PlantSettings(
        opcua_source_url=f"opc.tcp://127.0.0.1:{port}",
        opcua_source_tags=tags,
        opcua_source_nodes="nsu=urn:plant;s=Line1.{tag}",
        opcua_source_seconds=0.05,
    )

    async def shows(**change):
        """Wait until the live estimate is that of these values."""
        expected = served.estimate(INPUTS | change, datetime.now(UTC))

        async def reached():
            found = await rig.live.current("dxn")
            return (found.value, found.reasons) == (expected.value, expected.reasons) and found

        return await eventually(reached)

    values = {"TI101": 915.0, "O2": 8.0, "CO": 20, "line": "A"}
    server, nodes = await plant_server(port, ["urn:plant"], values)
    async with repeating(OpcuaSource(SourceSetup(settings), rig.sensors, rig.live).follow, 0.05, "Reading"):
        async with server:
            first = await shows()
            assert first.quality == "good"

            async def is_renewed_at_rest():
                return (await rig.live.current("dxn")).time > first.time

            await eventually(is_renewed_at_rest)
            await nodes["TI101"].write_value(900.0)
            await nodes["O2"].write_value(
                ua.DataValue(8.0, ua.StatusCode(ua.StatusCodes.UncertainLastUsableValue))
            )
            assert (await shows(temp=900.0, O2=None)).quality == "uncertain"

            await nodes["O2"].delete()
            await nodes["TI101"].delete()
            await shows(temp=None, O2=None)
            for tag in ("O2", "TI101"):
                nodes[tag] = await server.nodes.objects.add_variable(nodes[tag].nodeid, tag, values[tag])
            await shows()
            await nodes["TI101"].write_value(905.0)
            await shows(temp=905.0)
        assert (await shows(**dict.fromkeys(INPUTS))).quality == "bad"

        server, _ = await plant_server(port, ["urn:added", "urn:plant"], values | {"line": "B"})
        async with server:
            assert (await shows(line="B")).quality == "good"
        await shows(**dict.fromkeys(INPUTS))
    assert caplog.text.count("was lost") == 2
    assert any("gone" in getattr(record, "fields", {}).get("tags", ()) for record in caplog.records)


async def test_a_server_that_publishes_more_slowly_than_asked_keeps_its_connection(rig, caplog, monkeypatch):
    """Its interval is longer than our patience for one that is as quick as we ask."""
    monkeypatch.setattr(opcua_source, "_TIMEOUT", 0.5)
    rig.add("dxn")
    server, _ = await plant_server(port := free_port(), ["urn:plant"], INPUTS)
    subscriptions = server.iserver.subscription_service
    create = subscriptions.create_subscription

    def revising(asked, *others, **options):
        asked.RequestedPublishingInterval = 600
        return create(asked, *others, **options)

    subscriptions.create_subscription = revising
    settings = PlantSettings(
        opcua_source_url=f"opc.tcp://127.0.0.1:{port}",
        opcua_source_nodes="ns=2;s=Line1.{tag}",
        opcua_source_seconds=0.05,
    )
    async with (
        server,
        repeating(OpcuaSource(SourceSetup(settings), rig.sensors, rig.live).follow, 0.05, "Reading"),
    ):
        await asyncio.sleep(3)
        assert (await rig.live.current("dxn")).quality == "good"
        assert "was lost" not in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no tag"),
        ("temp,ns=2;s=TI101", "one line for each tag"),
        ('temp = "TI101"', "'temp': 'TI101' is not a node id"),
        ('line1.temp = "ns=2;s=TI101"', "a tag with a dot in quotes"),
    ],
)
def test_a_faulty_tag_file_is_explained(tmp_path, text, message):
    (tags := tmp_path / "tags.toml").write_text(text)
    with pytest.raises(InvalidInputError, match=message):
        SourceSetup(PlantSettings(opcua_source_url="opc.tcp://127.0.0.1:1", opcua_source_tags=tags))


def test_each_line_reads_its_own_nodes_and_never_a_sister_s(client, service, tmp_path, caplog):
    sisters, tags = Sisters(client, line="line"), tmp_path / "tags.toml"
    active = {each.key: each for each in service.services.sensors.load(sisters.name, 1).each_line()}

    def nodes(**settings):
        setup = SourceSetup(PlantSettings(opcua_source_url="opc.tcp://127.0.0.1:4840", **settings))
        return {tag: node.Identifier for tag, node in setup.nodes(active).items()}

    tags.write_text(f"'{sisters.a}' = 'ns=2;s=Bunker'", encoding="utf-8")
    assert nodes(opcua_source_nodes="ns=2;s=L{line}.{tag}", opcua_source_tags=tags) == {
        (sisters.a, ""): "Bunker",
        (sisters.b, "1"): f"L1.{sisters.b}",
        (sisters.b, "2"): f"L2.{sisters.b}",
    }
    assert nodes(opcua_source_nodes="ns=2;s=L1.{tag}") == {}
    assert "Use {line}" in caplog.text
