"""Configuration, read from SOFTASSAY_* environment variables."""

from typing import Any, Literal, TypeVar
from zoneinfo import ZoneInfo

from platformdirs import user_data_path
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from softassay.errors import InvalidInputError

S = TypeVar("S", bound=BaseSettings)

MEGABYTE = 2**20


def file_url(path: str) -> str:
    """Return the URL of a SQLite file. Only what would be misread is escaped, so people can read it too."""
    return "sqlite:///" + path.replace("%", "%25").replace("?", "%3F")


def sqlite_url(file: str = "softassay.db") -> str:
    """Return the URL of a SQLite file in the user's data folder."""
    return file_url(str(user_data_path("softassay", appauthor=False) / file))


class Settings(BaseSettings):
    """Every setting of the service; docs/configuration.md explains them."""

    model_config = SettingsConfigDict(env_prefix="SOFTASSAY_", frozen=True, env_ignore_empty=True)

    database_url: str = Field(default_factory=sqlite_url, repr=False)
    database_timeout: PositiveFloat = 10.0
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    timezone: str = "UTC"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_upload_bytes: PositiveInt = 4096 * MEGABYTE
    max_request_bytes: PositiveInt = 64 * MEGABYTE
    max_columns: PositiveInt = 5000
    max_batch_rows: PositiveInt = 100_000
    max_queued_jobs: PositiveInt = 1000

    concurrent_fits: PositiveInt = 1
    takeover_seconds: float = Field(10.0, ge=2)
    upkeep_quiet_seconds: NonNegativeFloat = 5.0
    child_niceness: int = Field(10, ge=0, le=19)
    child_idle_seconds: NonNegativeFloat = 600.0

    reading_retention_days: PositiveFloat = 90.0
    estimate_retention_days: PositiveFloat = 730.0
    accounts_seconds: PositiveFloat = 60.0

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, OSError):  # a region, such as Europe, is a folder
            raise ValueError(f"{name!r} is not a time zone; use a name such as Europe/Berlin") from None
        return name


def load_settings(**options: Any) -> Settings:
    """Read the service's settings."""
    return from_environment(Settings, options)


def from_environment(kind: type[S], options: dict[str, Any]) -> S:
    """Read the environment. Command-line `options` that are not None come first."""
    try:
        return kind(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = [f"SOFTASSAY_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()]
        raise InvalidInputError(" ".join(faults)) from None
