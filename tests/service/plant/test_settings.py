import pytest

from softassay.errors import InvalidInputError
from softassay.plant.settings import load_plant_settings

SOURCE = {"opcua_source_url": "opc.tcp://127.0.0.1:1", "opcua_source_nodes": "ns=2;s={tag}"}
LOGIN = {"opcua_source_user": "u", "opcua_source_password": "hunter2"}
OPEN = {"opcua_port": 4840, "opcua_host": "0.0.0.0"}


def test_the_protocols_stay_on_loopback_when_http_does_not(monkeypatch):
    monkeypatch.setenv("SOFTASSAY_HOST", "0.0.0.0")
    monkeypatch.setenv("SOFTASSAY_MODBUS_CLIENTS", "127.0.0.2,127.0.1.0/24")
    settings = load_plant_settings(modbus_port=502, opcua_port=4840)
    assert (str(settings.modbus_host), str(settings.opcua_host)) == ("127.0.0.1", "127.0.0.1")
    assert list(map(str, settings.modbus_clients)) == ["127.0.0.2/32", "127.0.1.0/24"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (OPEN, "anyone on the network"),
        (OPEN | {"opcua_certificate": __file__, "opcua_private_key": __file__}, "anyone on the network"),
        ({"opcua_user": "u", "opcua_password": "hunter2"}, "also needs SOFTASSAY_OPCUA_CERTIFICATE"),
        ({"opcua_user": "u"}, "also needs SOFTASSAY_OPCUA_PASSWORD"),
        (SOURCE | LOGIN, "could be read on the network"),
        (SOURCE | {"opcua_source_url": "opc.tcp://u:hunter2@127.0.0.1:1"}, "no user or password"),
        (SOURCE | {"opcua_source_url": "127.0.0.1:1"}, "opc.tcp://HOST:PORT"),
        (SOURCE | {"opcua_source_nodes": "ns=2;s=TI101"}, "which nodes hold the tags"),
        ({"modbus_word_order": "big"}, "SOFTASSAY_MODBUS_WORD_ORDER: .*'high-first' or 'low-first'"),
        ({"opcua_certificate": "absent.der"}, "SOFTASSAY_OPCUA_CERTIFICATE: Path"),
    ],
)
def test_unsafe_or_incomplete_settings_are_refused_without_showing_a_password(options, message):
    with pytest.raises(InvalidInputError, match=message) as refusal:
        load_plant_settings(**options)
    assert "hunter2" not in str(refusal.value)


def test_a_risk_can_be_accepted():
    accepted = {"opcua_allow_anyone": True, "opcua_source_allow_plain_password": True}
    assert "hunter2" not in repr(load_plant_settings(**OPEN, **SOURCE, **LOGIN, **accepted))
