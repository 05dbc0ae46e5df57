"""The protocols' configuration, read from SOFTASSAY_* environment variables."""

from ipaddress import IPv4Address
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    DirectoryPath,
    Field,
    FilePath,
    IPvAnyAddress,
    IPvAnyNetwork,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode

from softassay.errors import InvalidInputError
from softassay.settings import Settings, from_environment

WordOrder = Literal["high-first", "low-first"]
Policy = Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss"]
_LOOPBACK = IPv4Address("127.0.0.1")


def _listed(given: Any) -> Any:
    return given.replace(",", " ").split() if isinstance(given, str) else given


_Host = Annotated[IPvAnyAddress, BeforeValidator(lambda given: _LOOPBACK if given == "localhost" else given)]
_Port = Annotated[int, Field(ge=1, le=65535)]

# A setting, and those without which it would silently do nothing or be unsafe.
_NEEDS = {
    "opcua_certificate": ("opcua_private_key",),
    "opcua_private_key": ("opcua_certificate",),
    "opcua_user": ("opcua_password",),
    "opcua_password": ("opcua_user", "opcua_certificate"),
    "opcua_trusted_clients": ("opcua_certificate",),
    "opcua_source_tags": ("opcua_source_url",),
    "opcua_source_nodes": ("opcua_source_url",),
    "opcua_source_certificate": ("opcua_source_url", "opcua_certificate"),
    "opcua_source_user": ("opcua_source_password",),
    "opcua_source_password": ("opcua_source_url", "opcua_source_user"),
}


def variable(field: str) -> str:
    """Return the environment variable that sets a field."""
    return f"SOFTASSAY_{field.upper()}"


class PlantSettings(BaseSettings):
    """docs/protocols.md explains these. The hosts do not follow --host, as keys guard only HTTP."""

    model_config = Settings.model_config

    publish_seconds: float = Field(1.0, ge=0.05, le=5)

    modbus_port: _Port | None = None
    modbus_host: _Host = _LOOPBACK
    modbus_clients: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(_listed)] = ()
    modbus_word_order: WordOrder = "high-first"
    modbus_bad_value: Literal["nan", "max"] = "nan"

    opcua_port: _Port | None = None
    opcua_host: _Host = _LOOPBACK
    opcua_certificate: FilePath | None = None
    opcua_private_key: FilePath | None = None
    opcua_user: str | None = None
    opcua_password: SecretStr | None = None
    opcua_trusted_clients: DirectoryPath | None = None
    opcua_allow_anyone: bool = False

    opcua_source_url: str | None = None
    opcua_source_tags: FilePath | None = None
    opcua_source_nodes: str | None = None
    opcua_source_seconds: float = Field(5.0, ge=0.05, le=30)
    opcua_source_certificate: FilePath | None = None
    opcua_source_policy: Policy = "Basic256Sha256"
    opcua_source_user: str | None = None
    opcua_source_password: SecretStr | None = None
    opcua_source_allow_plain_password: bool = False

    @model_validator(mode="after")
    def _complete_and_safe(self) -> Self:
        for field, needs in _NEEDS.items():
            if getattr(self, field) and (absent := [each for each in needs if not getattr(self, each)]):
                raise InvalidInputError(
                    f"{variable(field)} also needs {' and '.join(map(variable, absent))}."
                )
        checks_clients = self.opcua_password or self.opcua_trusted_clients
        if self.opcua_port and not (self.opcua_host.is_loopback or checks_clients or self.opcua_allow_anyone):
            raise InvalidInputError(
                f"On {self.opcua_host} anyone on the network could read the estimates over OPC UA. Run "
                "`softassay certificate`, then set SOFTASSAY_OPCUA_USER and SOFTASSAY_OPCUA_PASSWORD, or "
                "SOFTASSAY_OPCUA_TRUSTED_CLIENTS. To accept the risk, set SOFTASSAY_OPCUA_ALLOW_ANYONE=true."
            )
        if self.opcua_source_url:
            _check_url(self.opcua_source_url)
            self._check_source()
        return self

    def _check_source(self) -> None:
        if not self.opcua_source_tags and "{tag}" not in (self.opcua_source_nodes or ""):
            raise InvalidInputError(
                "Say which nodes hold the tags: set SOFTASSAY_OPCUA_SOURCE_TAGS to a file that lists them, "
                "or SOFTASSAY_OPCUA_SOURCE_NODES to a pattern such as ns=2;s=Line1.{tag}"
            )
        protected = self.opcua_source_certificate or self.opcua_source_allow_plain_password
        if self.opcua_source_password and not protected:
            raise InvalidInputError(
                "The password for the plant's OPC UA server could be read on the network. Set "
                "SOFTASSAY_OPCUA_SOURCE_CERTIFICATE to that server's certificate, so that the connection is "
                "encrypted. To accept the risk, set SOFTASSAY_OPCUA_SOURCE_ALLOW_PLAIN_PASSWORD=true."
            )


def load_plant_settings(**options: Any) -> PlantSettings:
    """Read the protocols' settings."""
    return from_environment(PlantSettings, options)


def _check_url(url: str) -> None:
    """The messages do not repeat the URL, which may hold a password."""
    if "@" in url:
        raise InvalidInputError(
            "SOFTASSAY_OPCUA_SOURCE_URL must hold no user or password. Set SOFTASSAY_OPCUA_SOURCE_USER and "
            "SOFTASSAY_OPCUA_SOURCE_PASSWORD."
        )
    try:
        parts = urlsplit(url)
        usable = parts.scheme == "opc.tcp" and parts.hostname and parts.port
    except ValueError:
        usable = False
    if not usable:
        raise InvalidInputError(
            "Write SOFTASSAY_OPCUA_SOURCE_URL as opc.tcp://HOST:PORT, with any path after it."
        )
