"""Alarms, their webhook, and the accounts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_SUMS = (
    *("running", "stopped", "covered", "good", "recomputed", "valued", "bounded", "metered"),
    *("judged", "over", "maybe_over", "area", "area_lower", "area_upper"),
    *("volume", "mass", "mass_lower", "mass_upper"),
)


def _by_sensor(table: str, key: list[str], *columns: sa.Column[Any], **options: Any) -> None:
    op.create_table(
        table,
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["model"], ["models.name"], name=f"fk_{table}_model", ondelete="CASCADE"),
        **options,
    )


def upgrade() -> None:
    _by_sensor(
        "events",
        ["id"],
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("start", sa.DateTime, nullable=False),
        sa.Column("raised", sa.DateTime),
        sa.Column("end", sa.DateTime, index=True),
        sa.Column("ended_by", sa.Text),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("level", sa.Double),
        sa.Column("peak", sa.Double),
        sa.Column("peak_time", sa.DateTime),
        sa.Column("unit", sa.Text),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("acknowledged", sa.JSON),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_events_model", "events", ["model"])
    op.create_table(
        "webhook",
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("given_up", sa.Integer, nullable=False),
        sa.Column("last_delivered", sa.DateTime),
        sa.Column("last_error", sa.Text),
        sa.PrimaryKeyConstraint("url", name="pk_webhook"),
    )
    op.create_table(
        "messages",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("event", sa.BigInteger, index=True),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_messages"),
        sqlite_autoincrement=True,
    )
    _by_sensor(
        "recomputed",
        ["model", "line", "published"],
        sa.Column("published", sa.Double, nullable=False, index=True),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("until", "time", "bias")),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("quality", sa.Text, nullable=False),
        *(sa.Column(name, sa.Double) for name in ("value", "lower", "upper")),
        *(sa.Column(name, sa.JSON) for name in ("label", "reasons")),
    )
    _by_sensor("books", ["model", "line"], sa.Column("record", sa.JSON, nullable=False))
    _by_sensor(
        "quarters",
        ["model", "line", "start", "version"],
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("unit", sa.Text),
        *(sa.Column(name, sa.Double, nullable=False) for name in _SUMS),
    )
